#include "io/input/netcdf.h"

#ifdef CUSIM_NETCDF_LIBRARY

#include "io/input/conventions.h"
#include "io/input/listing.h"
#include "io/input/netcdf_library.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const Netcdf *nc;
    int group, id;
    int rank, dimensions[MOST_STORED_AXES];
    CellType type; // of kind 0 unless the cells are real numbers
    Packing packing;
} Variable;

typedef struct {
    Netcdf nc;
    bool is_open;
    int root;
    Variable variable;
} Source;

static const struct {
    char kind;
    double fill;
} TYPES[NC_MAX_ATOMIC_TYPE + 1] = {
    [NC_BYTE] = {'i', NC_FILL_BYTE},
    [NC_UBYTE] = {'u', NC_FILL_UBYTE},
    [NC_SHORT] = {'i', NC_FILL_SHORT},
    [NC_USHORT] = {'u', NC_FILL_USHORT},
    [NC_INT] = {'i', NC_FILL_INT},
    [NC_UINT] = {'u', NC_FILL_UINT},
    [NC_INT64] = {'i', (double)NC_FILL_INT64},
    [NC_UINT64] = {'u', (double)NC_FILL_UINT64},
    [NC_FLOAT] = {'f', NC_FILL_FLOAT},
    [NC_DOUBLE] = {'f', NC_FILL_DOUBLE},
};

static Status read_attribute(void *context, const char *name, Attribute *attribute, Error *error) {
    const Variable *variable = context;
    const Netcdf *nc = variable->nc;
    int group = variable->group, id = variable->id;
    nc_type type;
    size_t count;
    int code = nc->inq_att(group, id, name, &type, &count);
    if (code == NC_ENOTATT)
        return STATUS_OK;
    NETCDF_TRY(nc, code);
    attribute->exists = true;
    if (type == NC_CHAR && count < sizeof attribute->text) {
        NETCDF_TRY(nc, nc->get_att_text(group, id, name, attribute->text));
    } else if (type == NC_STRING && count == 1) {
        char *string;
        NETCDF_TRY(nc, nc->get_att_string(group, id, name, &string));
        (void)snprintf(attribute->text, sizeof attribute->text, "%s", string ? string : "");
        NETCDF_TRY(nc, nc->free_string(1, &string));
    } else if (type <= NC_MAX_ATOMIC_TYPE && TYPES[type].kind && count <= MOST_ATTRIBUTE_NUMBERS) {
        NETCDF_TRY(nc, nc->get_att_double(group, id, name, attribute->numbers));
        attribute->count = (int)count;
        attribute->is_single = type == NC_FLOAT;
    }
    return STATUS_OK;
}

// Completes a variable whose group and id are known.
static Status describe_variable(Variable *variable, Error *error) {
    const Netcdf *nc = variable->nc;
    int group = variable->group, id = variable->id, class = NC_ENUM, no_fill;
    nc_type type;
    size_t size;
    NETCDF_TRY(nc, nc->inq_var(group, id, NULL, &type, &variable->rank, NULL, NULL));
    if (variable->rank > MOST_STORED_AXES)
        return netcdf_check(nc, NC_EMAXDIMS, error);
    NETCDF_TRY(nc, nc->inq_var(group, id, NULL, NULL, NULL, variable->dimensions, NULL));
    bool is_atomic = type <= NC_MAX_ATOMIC_TYPE;
    if (!is_atomic)
        NETCDF_TRY(nc, nc->inq_user_type(group, type, NULL, NULL, &type, NULL, &class));
    if (class != NC_ENUM || type > NC_MAX_ATOMIC_TYPE || !TYPES[type].kind)
        return STATUS_OK;
    NETCDF_TRY(nc, nc->inq_type(group, type, NULL, &size));
    NETCDF_TRY(nc, nc->inq_var_fill(group, id, &no_fill, NULL));
    variable->type = (CellType){TYPES[type].kind, (int)size, HOST_IS_BIG_ENDIAN};
    // Bytes have no value to spare, unless the file was filled with it.
    double fill = is_atomic && (size > 1 || !no_fill) ? TYPES[type].fill : NAN;
    return conventions_read_packing(nc->file, &(Attributes){read_attribute, variable},
                                    &variable->type, fill, &variable->packing, error);
}

// Turns the stored cells at the start of `values` into values.
static void widen(const Variable *variable, double *values, int64_t count) {
    for (int64_t i = count - 1; i >= 0; i--)
        values[i] = binary_value(&variable->type, (const char *)values + i * variable->type.size);
    conventions_unpack(&variable->packing, values, count);
}

// Takes the axis's role and trend from the named variable, if that runs along the axis alone.
// It is looked for in the group and then in those above.
static Status try_coordinate(const Variable *owner, int dimension, const char *name,
                             StoredAxis *axis, bool *found, Error *error) {
    const Netcdf *nc = owner->nc;
    Variable variable = {.nc = nc, .group = owner->group};
    while (nc->inq_varid(variable.group, name, &variable.id) != NC_NOERR)
        if (nc->inq_grp_parent(variable.group, &variable.group) != NC_NOERR)
            return STATUS_OK;
    TRY(describe_variable(&variable, error));
    if (variable.rank != 1 || variable.dimensions[0] != dimension || !variable.type.kind)
        return STATUS_OK;
    StoredAxis described = *axis;
    if (described.role == ROLE_UNKNOWN)
        conventions_name_axis(&described, name);
    ptrdiff_t step = (axis->size - 1) / MOST_COORDINATES + 1;
    size_t start = 0, count = (size_t)((axis->size - 1) / step + 1);
    double *values = memory_new(count, sizeof *values);
    Status status;
    TRY_OR_CLEAN(netcdf_check(
        nc, nc->get_vars(variable.group, variable.id, &start, &count, &step, values), error));
    widen(&variable, values, (int64_t)count);
    TRY_OR_CLEAN(conventions_read_coordinate(&(Attributes){read_attribute, &variable}, values,
                                             (int64_t)count, &described, error));
    *axis = described;
    *found = true;
done:
    free(values);
    return status;
}

// A coordinate has its dimension's name, or else is listed in the attribute `coordinates`. Those
// may also be labels, such as the positions of stations, which must not reorder them.
static Status describe_axis(Variable *variable, int index, StoredAxis *axis, Error *error) {
    const Netcdf *nc = variable->nc;
    int dimension = variable->dimensions[index];
    char name[NC_MAX_NAME + 1];
    size_t size;
    NETCDF_TRY(nc, nc->inq_dim(variable->group, dimension, name, &size));
    axis->size = size > INT64_MAX ? 0 : (int64_t)size;
    conventions_name_axis(axis, name);
    if (axis->size == 0)
        return STATUS_OK;
    bool found = false;
    TRY(try_coordinate(variable, dimension, name, axis, &found, error));
    Attribute listed = {0};
    TRY(read_attribute(variable, "coordinates", &listed, error));
    char *rest = listed.text;
    for (const char *word; !found && (word = strtok_r(rest, " ", &rest));) {
        StoredAxis other = *axis;
        TRY(try_coordinate(variable, dimension, word, &other, &found, error));
        found = found && other.role != ROLE_UNKNOWN && other.trend != TREND_MIXED;
        *axis = found ? other : *axis;
    }
    return STATUS_OK;
}

// The list is only advice, so a damaged file may cut it short.
static void list_group(const Netcdf *nc, int group, const char *prefix, Listing *listing) {
    char name[NC_MAX_NAME + 1];
    Text path = {0};
    for (int id = 0; nc->inq_var(group, id, name, NULL, NULL, NULL, NULL) == NC_NOERR; id++) {
        text_clear(&path);
        text_printf(&path, "%s%s", prefix, name);
        listing_add(listing, path.bytes, path.length);
    }
    int count = 0;
    (void)nc->inq_grps(group, &count, NULL);
    int *groups = memory_new((size_t)count, sizeof *groups);
    (void)nc->inq_grps(group, NULL, groups);
    for (int i = 0; i < count && nc->inq_grpname(groups[i], name) == NC_NOERR; i++) {
        text_clear(&path);
        text_printf(&path, "%s%s/", prefix, name);
        list_group(nc, groups[i], path.bytes, listing);
    }
    free(groups);
    text_free(&path);
}

static bool find_variable(const char *path, Variable *variable) {
    for (;;) {
        char name[NC_MAX_NAME + 1];
        path += strspn(path, "/");
        size_t length = strcspn(path, "/");
        if (length > NC_MAX_NAME)
            return false;
        (void)snprintf(name, length + 1, "%s", path);
        path += length;
        if (!*path)
            return variable->nc->inq_varid(variable->group, name, &variable->id) == NC_NOERR;
        if (variable->nc->inq_grp_ncid(variable->group, name, &variable->group) != NC_NOERR)
            return false;
    }
}

static Status netcdf_open(void *state, const DataFile *file, const Mapping *mapping, Stored *stored,
                          Error *error) {
    Source *source = state;
    Netcdf *nc = &source->nc;
    TRY(netcdf_load(nc, file, error));
    TRY(netcdf_open_file(nc, &source->root, error));
    source->is_open = true;
    TRY(netcdf_check_length(nc, source->root, mapping->length, error));
    Variable *variable = &source->variable;
    *variable = (Variable){.nc = nc, .group = source->root};
    if (!file->dataset || !find_variable(file->dataset, variable)) {
        Listing listing = {.spelling.word = file->dataset};
        list_group(nc, source->root, "", &listing);
        return listing_refuse(&listing, file, "dataset", error);
    }
    TRY(describe_variable(variable, error));
    if (!variable->type.kind)
        return error_at(error, file->place, "`%s` in %s does not hold real numbers", file->dataset,
                        file->path);
    stored->rank = variable->rank;
    stored->frames = FRAMES_SPARE;
    for (int i = 0; i < stored->rank; i++)
        TRY(describe_axis(variable, i, &stored->axes[i], error));
    return STATUS_OK;
}

static Status netcdf_prepare(void *state, const Block *layer, Error *error) {
    const Variable *variable = &((const Source *)state)->variable;
    const Netcdf *nc = variable->nc;
    int storage;
    size_t chunk[MOST_STORED_AXES];
    NETCDF_TRY(nc, nc->inq_var_chunking(variable->group, variable->id, &storage, chunk));
    if (storage != NC_CHUNKED)
        return STATUS_OK;
    size_t bytes = block_cache_size(layer, chunk, (size_t)variable->type.size);
    return netcdf_check(
        nc, nc->set_var_chunk_cache(variable->group, variable->id, bytes, CHUNK_CACHE_SLOTS, 1),
        error);
}

static Status netcdf_read(void *state, const Block *block, double *values, Error *error) {
    const Variable *variable = &((const Source *)state)->variable;
    const Netcdf *nc = variable->nc;
    size_t start[MOST_STORED_AXES], count[MOST_STORED_AXES];
    for (int i = 0; i < block->rank; i++) {
        start[i] = (size_t)block->start[i];
        count[i] = (size_t)block->count[i];
    }
    NETCDF_TRY(nc, nc->get_vara(variable->group, variable->id, start, count, values));
    widen(variable, values, block_cells(block));
    return STATUS_OK;
}

static void netcdf_close(void *state) {
    const Source *source = state;
    if (source->is_open)
        (void)source->nc.close(source->root); // nothing was written
}

const Format netcdf_format = {sizeof(Source), netcdf_open, netcdf_prepare, netcdf_read,
                              netcdf_close};

#else

static Status netcdf_open(void *state, const DataFile *file, const Mapping *mapping, Stored *stored,
                          Error *error) {
    (void)state;
    (void)mapping;
    (void)stored;
    return error_set(error, STATUS_MACHINE,
                     "reading %s needs a cusim that was built with netCDF (Debian: libnetcdf-dev)",
                     file->path);
}

const Format netcdf_format = {.open = netcdf_open};

#endif
