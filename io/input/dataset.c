#include "io/input/dataset.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/spelling.h"

#include <math.h>
#include <string.h>

typedef struct {
    Arena arena;
    Text names;
    int count;
    Spelling spelling;
} Listing;

enum { MOST_LISTED = 20 };

static bool is_dataset(hid_t group, const char *name) {
    hid_t id = H5Dopen2(group, name, H5P_DEFAULT);
    return id >= 0 && H5Dclose(id) >= 0;
}

static herr_t list_link(hid_t root, const char *name, const H5L_info_t *link, void *context) {
    Listing *listing = context;
    if (link->type != H5L_TYPE_HARD || !is_dataset(root, name))
        return 0;
    spelling_consider(&listing->spelling, arena_string(&listing->arena, name, strlen(name)));
    if (listing->count <= MOST_LISTED)
        text_printf(&listing->names, "%s%s", listing->count ? ", " : "",
                    listing->count < MOST_LISTED ? name : "...");
    listing->count++;
    return 0;
}

static Status refuse_name(const DataFile *file, hid_t root, Error *error) {
    Listing listing = {.spelling.word = file->dataset ? file->dataset : ""};
    // The list is only advice, so a damaged file may cut it short.
    (void)H5Lvisit(root, H5_INDEX_NAME, H5_ITER_INC, list_link, &listing);
    const char *names = listing.count ? text_string(&listing.names) : "none";
    if (!file->dataset)
        error_fill(error, STATUS_INPUT, file->place,
                   "%s is an HDF5 file, so add dataset = \"NAME\"; it has: %s", file->path, names);
    else if (listing.spelling.nearest)
        error_fill(error, STATUS_INPUT, file->place, "%s has no dataset `%s`; did you mean `%s`?",
                   file->path, file->dataset, listing.spelling.nearest);
    else
        error_fill(error, STATUS_INPUT, file->place, "%s has no dataset `%s`; it has: %s",
                   file->path, file->dataset, names);
    text_free(&listing.names);
    arena_free(&listing.arena);
    return STATUS_INPUT;
}

// Boxes follow one another along the slowest axis in space. A compressed chunk is unpacked whole,
// so the cache must hold one layer of chunks, or each box would unpack them again.
static Status size_cache(Dataset *dataset, const hsize_t *extents, size_t item_size, hid_t access) {
    enum { SLOTS = 100003 }; // a prime
    Hdf5Scope *scope = &dataset->scope;
    hid_t creation;
    TRY(hdf5_hold(scope, H5Dget_create_plist(dataset->id), &creation));
    int filters = H5Pget_nfilters(creation);
    TRY(hdf5_check(scope, filters));
    if (filters == 0)
        return STATUS_OK;
    hsize_t chunk[H5S_MAX_RANK];
    TRY(hdf5_check(scope, H5Pget_chunk(creation, dataset->rank, chunk)));
    size_t bytes = item_size;
    for (int i = 0; i < dataset->rank; i++)
        bytes *= i <= dataset->has_time ? chunk[i] : extents[i] + chunk[i];
    return hdf5_check(scope, H5Pset_chunk_cache(access, SLOTS, bytes, 1));
}

// A result of cusim may end in a frame that is not complete; its time axis never does.
static Status count_frames(Dataset *dataset, hid_t root, const hsize_t *extents, int64_t *frames) {
    Hdf5Scope *scope = &dataset->scope;
    const char *name = dataset->file->dataset;
    bool is_result = H5Aexists(root, "cusim_version") > 0 && is_dataset(root, "time") &&
                     dataset->rank > 1 && !strchr(name + 1, '/');
    dataset->has_time = is_result || dataset->rank > dataset->file->dimensions;
    *frames = (int64_t)extents[0];
    if (!is_result)
        return STATUS_OK;
    hid_t time;
    int rank;
    hsize_t complete[H5S_MAX_RANK] = {0};
    TRY(hdf5_hold(scope, H5Dopen2(root, "time", H5P_DEFAULT), &time));
    TRY(hdf5_extents(scope, time, &rank, complete));
    *frames = least(*frames, (int64_t)complete[0]);
    return STATUS_OK;
}

static Status choose_frame(Dataset *dataset, int64_t frames, Error *error) {
    const DataFile *file = dataset->file;
    if (!dataset->has_time && file->has_frame)
        return error_at(error, file->place,
                        "`frame` needs a time axis, but `%s` in %s has no more axes than the grid",
                        file->dataset, file->path);
    int64_t frame = file->has_frame ? file->frame : -1;
    if (dataset->has_time && (frame < -frames || frame >= frames))
        return error_at(error, file->place, "`%s` in %s has %lld frame(s), so no frame %lld",
                        file->dataset, file->path, (long long)frames, (long long)frame);
    dataset->frame = (hsize_t)(frame < 0 ? frames + frame : frame);
    return STATUS_OK;
}

// netCDF files often pack real numbers into small integers, and mark gaps by a special value.
static Status read_packing(Dataset *dataset, const char *name, double *value) {
    htri_t exists = H5Aexists(dataset->id, name);
    TRY(hdf5_check(&dataset->scope, exists));
    if (!exists)
        return STATUS_OK;
    dataset->is_packed = true;
    return hdf5_read_numbers(&dataset->scope, dataset->id, name, H5T_NATIVE_DOUBLE, value, 1);
}

static Status find_shape(Dataset *dataset, const hsize_t *extents, Shape *shape, Error *error) {
    const DataFile *file = dataset->file;
    *shape = (Shape){dataset->rank - dataset->has_time, {1, 1, 1}};
    if (shape->dimensions < 1 || shape->dimensions > AXES)
        return error_at(
            error, file->place,
            "the shape of `%s` in %s has %d axes, but data has 1 to %d after any time axis",
            file->dataset, file->path, dataset->rank, AXES);
    for (int i = dataset->has_time; i < dataset->rank; i++) {
        if (extents[i] == 0 || extents[i] > INT64_MAX)
            return error_at(error, file->place, "`%s` in %s is empty", file->dataset, file->path);
        shape_prepend(shape, (int64_t)extents[i]);
    }
    return STATUS_OK;
}

static Status open_checked(Dataset *dataset, Shape *shape, Error *error) {
    const DataFile *file = dataset->file;
    Hdf5Scope *scope = &dataset->scope;
    hid_t root, access, type;
    TRY(hdf5_open(scope, &root));
    if (!file->dataset || !is_dataset(root, file->dataset))
        return refuse_name(file, root, error);
    TRY(hdf5_hold(scope, H5Pcreate(H5P_DATASET_ACCESS), &access));
    int mark = scope->count;
    TRY(hdf5_hold(scope, H5Dopen2(root, file->dataset, H5P_DEFAULT), &dataset->id));
    TRY(hdf5_hold(scope, H5Dget_type(dataset->id), &type));
    H5T_class_t kind = H5Tget_class(type); // h5py stores bool as an enumeration
    if (kind != H5T_INTEGER && kind != H5T_FLOAT && kind != H5T_ENUM)
        return error_at(error, file->place, "`%s` in %s does not hold real numbers", file->dataset,
                        file->path);
    hsize_t extents[H5S_MAX_RANK] = {0};
    int64_t frames;
    TRY(hdf5_extents(scope, dataset->id, &dataset->rank, extents));
    TRY(count_frames(dataset, root, extents, &frames));
    TRY(find_shape(dataset, extents, shape, error));
    TRY(choose_frame(dataset, frames, error));
    TRY(read_packing(dataset, "scale_factor", &dataset->scale));
    TRY(read_packing(dataset, "add_offset", &dataset->offset));
    TRY(read_packing(dataset, "_FillValue", &dataset->missing));
    TRY(size_cache(dataset, extents, H5Tget_size(type), access));
    hdf5_release(scope, mark); // a cache is sized only when its dataset is first opened
    return hdf5_hold(scope, H5Dopen2(root, file->dataset, access), &dataset->id);
}

// HDF5's own failures do not know the config's line.
static Status at_place(const Dataset *dataset, Status status, Error *error) {
    return status == STATUS_OK ? STATUS_OK
                               : error_at(error, dataset->file->place, "%s", error->message);
}

Status dataset_open(const DataFile *file, Dataset *dataset, Shape *shape, Error *error) {
    // These leave every value as it is, even -0.
    *dataset = (Dataset){file, hdf5_begin("read", file->path, STATUS_INPUT, error), .scale = 1,
                         .offset = -0.0, .missing = NAN};
    return at_place(dataset, open_checked(dataset, shape, error), error);
}

Status dataset_read(Dataset *dataset, const Box *box, double *values, Error *error) {
    hsize_t start[AXES + 1] = {dataset->frame}, count[AXES + 1] = {1};
    for (int i = dataset->has_time; i < dataset->rank; i++) {
        int axis = dataset->rank - 1 - i;
        start[i] = (hsize_t)box->begin[axis];
        count[i] = (hsize_t)box_extent(box, axis);
    }
    dataset->scope.error = error;
    Status status = hdf5_read_block(&dataset->scope, dataset->id, start, NULL, count,
                                    H5T_NATIVE_DOUBLE, values);
    TRY(at_place(dataset, status, error));
    for (int64_t i = 0; dataset->is_packed && i < box_cells(box); i++)
        values[i] =
            values[i] == dataset->missing ? NAN : values[i] * dataset->scale + dataset->offset;
    return STATUS_OK;
}

void dataset_close(Dataset *dataset) {
    hdf5_end(&dataset->scope);
}
