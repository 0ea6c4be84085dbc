#include "io/input/foreign.h"

#ifdef CUSIM_NETCDF_LIBRARY

#include "base/numbers.h"
#include "io/hdf5.h"
#include "io/input/netcdf_library.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

Status netcdf_load(Netcdf *nc, const DataFile *file, Error *error) {
    nc->file = file;
    hdf5_silence(); // netCDF does so too, but keeps no note of the handler
    void *library = dlopen(CUSIM_NETCDF_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library) // a wheel meets other versions, and in all of them these functions are the same
        library = dlopen("libnetcdf.so", RTLD_NOW | RTLD_LOCAL);
    bool found = library;
#define FIND(name) found = found && (nc->name = dlsym(library, "nc_" #name));
    NETCDF_FUNCTIONS(FIND)
#undef FIND
    if (!found)
        return error_set(error, STATUS_MACHINE,
                         "reading %s needs the netCDF library (Debian: libnetcdf-dev): %s",
                         file->path, dlerror());
    return STATUS_OK;
}

void netcdf_explain(const Netcdf *nc, int code, Error *error) {
    const DataFile *file = nc->file;
    const char *cause = nc->strerror(code);
    if (strstr(cause, "Filter error")) // older versions lack some of the codes
        error_fill(error, STATUS_INPUT, file->place,
                   "%s is compressed with a filter that this HDF5 lacks: name its plug-in's folder "
                   "in HDF5_PLUGIN_PATH, or where it can be read, convert it with\n"
                   "  nccopy -F none %s plain.nc",
                   file->path, foreign_argument(file->path));
    else
        error_fill(error, STATUS_INPUT, file->place, "cannot read %s: %s%s", file->path, cause,
                   code == NC_EHDFERR ? "; it may be damaged, or open for writing" : "");
}

// The library would fetch a name that looks like a URL, and rewrites those that look like a path of
// Windows. So it is given the name of a descriptor.
Status netcdf_open_file(const Netcdf *nc, int *root, Error *error) {
    int descriptor = open(nc->file->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return netcdf_check(nc, errno, error);
    char name[32];
    (void)snprintf(name, sizeof name, "/proc/self/fd/%d", descriptor);
    int code = nc->open(name, NC_NOWRITE, root);
    (void)close(descriptor); // nothing was written
    return netcdf_check(nc, code, error);
}

// Adds up the least length of a classic file, by the grammar in the format's specification.
typedef struct {
    const Netcdf *nc;
    int root;
    int count_size, offset_size;
    double bytes;
} Tally;

enum { TAG_SIZE = 4 }; // all else is padded to this, too

static void add_counted(Tally *tally, size_t bytes) {
    tally->bytes += (double)(tally->count_size + round_up((int64_t)bytes, TAG_SIZE));
}

static Status add_attributes(Tally *tally, int variable, int count, Error *error) {
    const Netcdf *nc = tally->nc;
    add_counted(tally, TAG_SIZE);
    for (int i = 0; i < count; i++) {
        char name[NC_MAX_NAME + 1];
        nc_type type;
        size_t length, size;
        NETCDF_TRY(nc, nc->inq_attname(tally->root, variable, i, name));
        if (nc->inq_att(tally->root, variable, name, &type, &length) != NC_NOERR)
            continue; // a name that is not UTF-8 cannot be looked up
        NETCDF_TRY(nc, nc->inq_type(tally->root, type, NULL, &size));
        add_counted(tally, strlen(name));
        add_counted(tally, TAG_SIZE + length * size);
    }
    return STATUS_OK;
}

static Status add_variable(Tally *tally, int variable, Error *error) {
    const Netcdf *nc = tally->nc;
    char name[NC_MAX_NAME + 1];
    int rank, dimensions[NC_MAX_VAR_DIMS], attributes;
    nc_type type;
    size_t size;
    NETCDF_TRY(nc, nc->inq_var(tally->root, variable, name, &type, &rank, NULL, &attributes));
    if (rank > NC_MAX_VAR_DIMS)
        return netcdf_check(nc, NC_EMAXDIMS, error);
    NETCDF_TRY(nc, nc->inq_var(tally->root, variable, NULL, NULL, NULL, dimensions, NULL));
    NETCDF_TRY(nc, nc->inq_type(tally->root, type, NULL, &size));
    add_counted(tally, strlen(name));
    add_counted(tally, (size_t)rank * (size_t)tally->count_size);
    add_counted(tally, TAG_SIZE + (size_t)tally->offset_size);
    double cells = 1;
    for (int i = 0; i < rank; i++) {
        size_t length;
        NETCDF_TRY(nc, nc->inq_dim(tally->root, dimensions[i], NULL, &length));
        cells *= (double)length;
    }
    tally->bytes += cells * (double)size;
    return add_attributes(tally, variable, attributes, error);
}

Status netcdf_check_length(const Netcdf *nc, int root, size_t length, Error *error) {
    int format, dimensions, variables, attributes;
    NETCDF_TRY(nc, nc->inq_format(root, &format));
    if (format == NC_FORMAT_NETCDF4 || format == NC_FORMAT_NETCDF4_CLASSIC)
        return STATUS_OK; // HDF5 has checked it
    NETCDF_TRY(nc, nc->inq(root, &dimensions, &variables, &attributes, NULL));
    Tally tally = {nc, root, format == NC_FORMAT_CDF5 ? 8 : 4, format == NC_FORMAT_CLASSIC ? 4 : 8,
                   0};
    tally.bytes = 3 * (TAG_SIZE + tally.count_size); // the start, and those of two lists
    TRY(add_attributes(&tally, NC_GLOBAL, attributes, error));
    for (int i = 0; i < dimensions; i++) {
        char name[NC_MAX_NAME + 1];
        NETCDF_TRY(nc, nc->inq_dim(root, i, name, NULL));
        add_counted(&tally, strlen(name) + (size_t)tally.count_size);
    }
    for (int i = 0; i < variables; i++)
        TRY(add_variable(&tally, i, error));
    if (tally.bytes > (double)length)
        return error_at(error, nc->file->place,
                        "%s is cut short: it has %zu bytes, but its variables need %.0f",
                        nc->file->path, length, tally.bytes);
    return STATUS_OK;
}

#endif
