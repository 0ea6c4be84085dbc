#include "io/input/storage.h"

#include "base/file.h"
#include "io/input/foreign.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_NESTED_SOURCES = 8 };

static bool is_virtual(hid_t dataset) {
    hid_t creation = H5Dget_create_plist(dataset);
    bool found = creation >= 0 && H5Pget_layout(creation) == H5D_VIRTUAL;
    if (creation >= 0)
        (void)H5Pclose(creation); // nothing was written
    return found;
}

bool storage_is_virtual(hid_t root, const char *name) {
    hid_t dataset = H5Dopen2(root, name, H5P_DEFAULT);
    bool found = dataset >= 0 && is_virtual(dataset);
    if (dataset >= 0)
        (void)H5Dclose(dataset); // nothing was written
    return found;
}

static bool try_folder(Text *path, const char *folder, size_t length, const char *name) {
    text_clear(path);
    text_append(path, folder, length);
    text_printf(path, "%s%s", length ? "/" : "", name);
    return access(path->bytes, F_OK) == 0;
}

static bool try_beside(Text *path, const char *file, const char *name) {
    const char *slash = strrchr(file, '/');
    return try_folder(path, file, slash ? (size_t)(slash - file) + 1 : 0, name);
}

// Looks where HDF5 does, in the same order.
static bool find_source(const char *parent, const char *name, Text *path) {
    if (!strcmp(name, "."))
        return try_folder(path, "", 0, parent);
    if (*name == '/' && try_folder(path, "", 0, name))
        return true;
    name = *name == '/' ? strrchr(name, '/') + 1 : name;
    const char *prefix = getenv("HDF5_VDS_PREFIX");
    if (prefix && !strncmp(prefix, "${ORIGIN}", 9)) {
        Text below = {0};
        text_printf(&below, ".%s/%s", prefix + 9, name);
        bool found = try_beside(path, parent, below.bytes);
        text_free(&below);
        if (found)
            return true;
    }
    for (size_t length; prefix && *prefix; prefix += length + (prefix[length] == ':'))
        if (try_folder(path, prefix, length = strcspn(prefix, ":"), name))
            return true;
    char resolved[PATH_MAX];
    return try_beside(path, parent, name) || try_folder(path, "", 0, name) ||
           (realpath(parent, resolved) && try_beside(path, resolved, name));
}

// A name with %b stands for as many sources as there are. %% is a percent sign.
static bool is_pattern(char *name) {
    char *out = name;
    for (const char *at = name; *at; at++) {
        if (*at == '%' && *++at != '%')
            return true;
        *out++ = *at;
    }
    *out = '\0';
    return false;
}

// A selection without bounds may touch any block.
static bool may_touch(hid_t selection, const Block *block) {
    hsize_t low[H5S_MAX_RANK], high[H5S_MAX_RANK];
    if (!block || H5Sget_select_bounds(selection, low, high) < 0)
        return true;
    for (int i = 0; i < block->rank; i++)
        if (high[i] < (hsize_t)block->start[i] ||
            low[i] >= (hsize_t)block->start[i] + (hsize_t)block->count[i])
            return false;
    return true;
}

static Status check_sources(Hdf5Scope *scope, hid_t dataset, const Block *block, int depth);

static Status check_source(Hdf5Scope *parent, const char *home, const char *file, const char *name,
                           int depth) {
    Text path = {0};
    bool exists = find_source(home, file, &path);
    Hdf5Scope scope = hdf5_begin("read", path.bytes, STATUS_INPUT, parent->error);
    hid_t root, source;
    Status status;
    if (exists && hdf5_open(&scope, &root) == STATUS_OK &&
        hdf5_hold(&scope, H5Dopen2(root, name, H5P_DEFAULT), &source) == STATUS_OK)
        status = check_sources(&scope, source, NULL, depth + 1);
    else
        status =
            error_set(parent->error, STATUS_INPUT,
                      "%s holds a virtual dataset, but its source `%s` in %s is not found (%s): "
                      "put that beside it, or where it is whole, convert it with\n"
                      "  h5repack -l CONTI %s whole.h5",
                      parent->path, name, file, exists ? parent->error->message : "no such file",
                      foreign_argument(parent->path));
    hdf5_end(&scope);
    text_free(&path);
    return status;
}

// Cells may also lie in raw files, which HDF5 pads with zeros.
static Status check_raw_files(Hdf5Scope *scope, hid_t dataset) {
    int mark = scope->count;
    hid_t creation;
    TRY(hdf5_hold(scope, H5Dget_create_plist(dataset), &creation));
    hsize_t left = H5Dget_storage_size(dataset);
    for (int i = 0; i < H5Pget_external_count(creation); i++) {
        char name[PATH_MAX] = "";
        off_t offset;
        hsize_t size;
        struct stat facts;
        TRY(hdf5_check(
            scope, H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, &offset, &size)));
        size = size < left ? size : left;
        left -= size;
        if (size > 0 && stat(name, &facts) == 0 && (hsize_t)facts.st_size < (hsize_t)offset + size)
            return error_set(scope->error, STATUS_INPUT, "%s keeps cells in %s, which is cut short",
                             scope->path, name);
    }
    hdf5_release(scope, mark);
    return STATUS_OK;
}

// Without a block, all sources are checked.
static Status check_sources(Hdf5Scope *scope, hid_t dataset, const Block *block, int depth) {
    if (!is_virtual(dataset))
        return check_raw_files(scope, dataset);
    if (depth == MOST_NESTED_SOURCES)
        return error_set(scope->error, STATUS_INPUT,
                         "the virtual datasets of %s are nested more than %d deep", scope->path,
                         MOST_NESTED_SOURCES);
    int mark = scope->count;
    hid_t creation, selection;
    size_t count;
    char home[PATH_MAX] = ""; // a link may have led to another file
    TRY(hdf5_check(scope, H5Fget_name(dataset, home, sizeof home - 1)));
    TRY(hdf5_hold(scope, H5Dget_create_plist(dataset), &creation));
    TRY(hdf5_check(scope, H5Pget_virtual_count(creation, &count)));
    for (size_t i = 0; i < count; i++) {
        char file[PATH_MAX] = "", name[PATH_MAX] = "";
        TRY(hdf5_check(scope, H5Pget_virtual_filename(creation, i, file, sizeof file - 1)));
        TRY(hdf5_check(scope, H5Pget_virtual_dsetname(creation, i, name, sizeof name - 1)));
        TRY(hdf5_hold(scope, H5Pget_virtual_vspace(creation, i), &selection));
        if (may_touch(selection, block) && !is_pattern(file) && !is_pattern(name))
            TRY(check_source(scope, home, file, name, depth));
        hdf5_release(scope, mark + 1);
    }
    hdf5_release(scope, mark);
    return STATUS_OK;
}

Status storage_check_sources(Hdf5Scope *scope, hid_t dataset, const Block *block) {
    return check_sources(scope, dataset, block, 0);
}

typedef struct {
    const char *other;
    bool found, is_too_deep;
} Search;

static bool search_dataset(Search *search, const char *path, const char *name, int depth);

// Puts a block's number for each %b, and returns whether there was one.
static bool fill_pattern(const char *pattern, int block, Text *name) {
    bool has_number = false;
    text_clear(name);
    for (const char *at = pattern; *at; at++)
        if (*at == '%' && at[1] && *++at == 'b') {
            text_printf(name, "%d", block);
            has_number = true;
        } else {
            text_append(name, at, 1);
        }
    return has_number;
}

static void search_source(Search *search, const char *parent, hid_t creation, size_t source,
                          int depth) {
    char files[PATH_MAX] = "", names[PATH_MAX] = "";
    bool more = H5Pget_virtual_filename(creation, source, files, sizeof files - 1) >= 0 &&
                H5Pget_virtual_dsetname(creation, source, names, sizeof names - 1) >= 0;
    Text file = {0}, name = {0}, path = {0};
    for (int block = 0; more; block++) {
        more = fill_pattern(files, block, &file);
        more |= fill_pattern(names, block, &name);
        more &= find_source(parent, text_string(&file), &path) &&
                search_dataset(search, path.bytes, text_string(&name), depth + 1);
    }
    text_free(&file);
    text_free(&name);
    text_free(&path);
}

// Returns whether the dataset is there.
static bool search_dataset(Search *search, const char *path, const char *name, int depth) {
    search->is_too_deep |= depth > MOST_NESTED_SOURCES;
    Error ignored;
    Hdf5Scope scope = hdf5_begin("read", path, STATUS_INPUT, &ignored);
    hid_t root, dataset, creation;
    char home[PATH_MAX] = "";
    bool opened = !search->found && !search->is_too_deep && hdf5_open(&scope, &root) == STATUS_OK &&
                  hdf5_hold(&scope, H5Dopen2(root, name, H5P_DEFAULT), &dataset) == STATUS_OK &&
                  hdf5_hold(&scope, H5Dget_create_plist(dataset), &creation) == STATUS_OK &&
                  H5Fget_name(dataset, home, sizeof home - 1) >= 0;
    search->found |=
        opened && (file_is_same(path, search->other) || file_is_same(home, search->other));
    for (int i = 0; opened && i < H5Pget_external_count(creation); i++) {
        char raw[PATH_MAX] = "";
        search->found |=
            H5Pget_external(creation, (unsigned)i, sizeof raw - 1, raw, NULL, NULL) >= 0 &&
            file_is_same(raw, search->other);
    }
    size_t sources = 0;
    if (opened && is_virtual(dataset) && H5Pget_virtual_count(creation, &sources) >= 0)
        for (size_t i = 0; i < sources; i++)
            search_source(search, home, creation, i, depth);
    hdf5_end(&scope);
    return opened;
}

bool storage_lies_in(const char *path, const char *dataset, const char *other) {
    Search search = {.other = other};
    if (access(other, F_OK) == 0)
        search_dataset(&search, path, dataset, 0);
    return search.found;
}

Status storage_check_link(const DataFile *file, hid_t root, Error *error) {
    H5L_info_t link;
    char value[PATH_MAX];
    const char *target, *name;
    if (H5Lget_info(root, file->dataset, &link, H5P_DEFAULT) < 0 ||
        link.type != H5L_TYPE_EXTERNAL || link.u.val_size > sizeof value ||
        H5Lget_val(root, file->dataset, value, sizeof value, H5P_DEFAULT) < 0 ||
        H5Lunpack_elink_val(value, link.u.val_size, NULL, &target, &name) < 0)
        return STATUS_OK;
    return error_at(error, file->place,
                    "`%s` in %s is a link to `%s` in %s, and no dataset is found there",
                    file->dataset, file->path, name, target);
}

void storage_blame_filter(const DataFile *file, hid_t dataset, Error *error) {
    hid_t creation = H5Dget_create_plist(dataset);
    if (creation < 0)
        return;
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char name[64] = "";
        H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (filter < 0 || H5Zfilter_avail(filter) != 0)
            continue;
        error_fill(
            error, STATUS_INPUT, file->place,
            "`%s` in %s is compressed with the filter `%s` (number %d), which this HDF5 "
            "lacks: name its plug-in's folder in HDF5_PLUGIN_PATH, or convert the data with\n"
            "  python3 -c \"import h5py, numpy; numpy.save('data.npy', "
            "h5py.File('%s')['%s'])\"\n"
            "and import hdf5plugin too, if h5py lacks it as well",
            file->dataset, file->path, name, (int)filter, foreign_argument(file->path),
            foreign_argument(file->dataset));
    }
    (void)H5Pclose(creation); // nothing was written
}
