#include "io/input/dataset.h"

#include "base/numbers.h"
#include "io/input/conventions.h"
#include "io/input/listing.h"
#include "io/input/storage.h"

#include <hdf5_hl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Hdf5Scope *scope;
    hid_t id;
} Variable;

typedef struct {
    const DataFile *file;
    Hdf5Scope scope;
    hid_t root, id;
    int mark; // what the scope held before the dataset
    CellType type;
    Packing packing;
} Dataset;

static bool is_dataset(hid_t group, const char *name) {
    hid_t id = H5Dopen2(group, name, H5P_DEFAULT);
    return id >= 0 && H5Dclose(id) >= 0;
}

static herr_t list_link(hid_t root, const char *name, const H5L_info_t *link, void *listing) {
    if (link->type == H5L_TYPE_HARD && is_dataset(root, name))
        listing_add(listing, name, strlen(name));
    return 0;
}

static Status refuse_name(const DataFile *file, hid_t root, Error *error) {
    if (file->dataset)
        TRY(storage_check_link(file, root, error));
    Listing listing = {.spelling.word = file->dataset};
    // The list is only advice, so a damaged file may cut it short.
    (void)H5Lvisit(root, H5_INDEX_NAME, H5_ITER_INC, list_link, &listing);
    return listing_refuse(&listing, file, "dataset", error);
}

// None is marked as float32, so that cells are unpacked in float64.
static Status read_attribute(void *context, const char *name, Attribute *attribute, Error *error) {
    (void)error; // the scope has it
    const Variable *variable = context;
    Hdf5Scope *scope = variable->scope;
    htri_t exists = H5Aexists(variable->id, name);
    TRY(hdf5_check(scope, exists));
    attribute->exists = exists;
    if (!exists)
        return STATUS_OK;
    int mark = scope->count;
    hid_t id, type, space;
    TRY(hdf5_hold(scope, H5Aopen(variable->id, name, H5P_DEFAULT), &id));
    TRY(hdf5_hold(scope, H5Aget_type(id), &type));
    TRY(hdf5_hold(scope, H5Aget_space(id), &space));
    H5T_class_t kind = H5Tget_class(type);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    hdf5_release(scope, mark);
    if (kind == H5T_STRING && count == 1) {
        Text text = {0};
        Status status = hdf5_read_text(scope, variable->id, name, &text);
        (void)snprintf(attribute->text, sizeof attribute->text, "%s", text_string(&text));
        text_free(&text);
        return status;
    }
    if ((kind != H5T_INTEGER && kind != H5T_FLOAT) || count < 1 || count > MOST_ATTRIBUTE_NUMBERS)
        return STATUS_OK;
    attribute->count = (int)count;
    return hdf5_read_numbers(scope, variable->id, name, H5T_NATIVE_DOUBLE, attribute->numbers,
                             attribute->count);
}

// The kind is 0 unless the cells are real numbers.
static Status find_type(Hdf5Scope *scope, hid_t id, CellType *type) {
    hid_t stored;
    TRY(hdf5_hold(scope, H5Dget_type(id), &stored));
    H5T_class_t kind = H5Tget_class(stored); // h5py stores bool as an enumeration
    *type = (CellType){.size = (int)H5Tget_size(stored)};
    if (kind == H5T_INTEGER || kind == H5T_ENUM)
        type->kind = H5Tget_sign(stored) == H5T_SGN_NONE ? 'u' : 'i';
    else if (kind == H5T_FLOAT)
        type->kind = 'f';
    return STATUS_OK;
}

static Status read_coordinate(Dataset *dataset, hid_t scale, StoredAxis *axis) {
    Hdf5Scope *scope = &dataset->scope;
    char path[1024];
    TRY(hdf5_check(scope, H5Iget_name(scale, path, sizeof path)));
    if (!*axis->name && strrchr(path, '/'))
        conventions_name_axis(axis, strrchr(path, '/') + 1);
    int rank;
    hsize_t extents[H5S_MAX_RANK] = {0};
    CellType type;
    TRY(hdf5_extents(scope, scale, &rank, extents));
    TRY(find_type(scope, scale, &type));
    if (rank != 1 || !type.kind || axis->size < 1 || extents[0] != (hsize_t)axis->size)
        return STATUS_OK;
    hsize_t start = 0, step = (extents[0] - 1) / MOST_COORDINATES + 1;
    hsize_t count = (extents[0] - 1) / step + 1;
    Attributes attributes = {read_attribute, &(Variable){scope, scale}};
    double *values = memory_new(count, sizeof *values);
    Status status = hdf5_read_block(scope, scale, &start, &step, &count, H5T_NATIVE_DOUBLE, values);
    if (status == STATUS_OK)
        status =
            conventions_read_coordinate(&attributes, values, (int64_t)count, axis, scope->error);
    free(values);
    return status;
}

static herr_t keep_first_scale(hid_t dataset, unsigned axis, hid_t scale, void *kept) {
    (void)dataset;
    (void)axis;
    *(hid_t *)kept = scale;
    return H5Iinc_ref(scale) < 0 ? -1 : 1;
}

// Copying a dataset to another file breaks its references to scales. The axis then has none.
static Status describe_axis(Dataset *dataset, unsigned index, StoredAxis *axis) {
    char label[LONGEST_AXIS_NAME + 1] = "";
    if (H5DSget_label(dataset->id, index, label, sizeof label) > 0)
        conventions_name_axis(axis, label);
    hid_t scale = H5I_INVALID_HID;
    if (H5DSiterate_scales(dataset->id, index, NULL, keep_first_scale, &scale) <= 0)
        return STATUS_OK;
    TRY(hdf5_hold(&dataset->scope, scale, &scale));
    return H5DSis_scale(scale) > 0 ? read_coordinate(dataset, scale, axis) : STATUS_OK;
}

static Status describe_axes(Dataset *dataset, Stored *stored) {
    Hdf5Scope *scope = &dataset->scope;
    hsize_t extents[H5S_MAX_RANK] = {0};
    TRY(hdf5_extents(scope, dataset->id, &stored->rank, extents));
    for (int i = 0; i < stored->rank; i++)
        stored->axes[i].size = extents[i] > INT64_MAX ? 0 : (int64_t)extents[i];
    if (!strncmp(dataset->file->dataset, GIVEN_GROUP "/", sizeof GIVEN_GROUP))
        return STATUS_OK; // it is read as it was given
    bool is_result = H5Aexists(dataset->root, "cusim_version") > 0 &&
                     is_dataset(dataset->root, "time") && stored->rank > 1 &&
                     !strchr(dataset->file->dataset + 1, '/');
    stored->frames = is_result ? FRAMES_FIRST : FRAMES_SPARE;
    for (int i = 0; !is_result && i < stored->rank; i++)
        TRY(describe_axis(dataset, (unsigned)i, &stored->axes[i]));
    if (!is_result)
        return STATUS_OK;
    // A result may end in a frame that is not complete; its time axis never does.
    hid_t time;
    int rank;
    TRY(hdf5_hold(scope, H5Dopen2(dataset->root, "time", H5P_DEFAULT), &time));
    TRY(hdf5_extents(scope, time, &rank, extents));
    stored->axes[0].size = least(stored->axes[0].size, (int64_t)extents[0]);
    return STATUS_OK;
}

static Status open_checked(Dataset *dataset, Stored *stored, Error *error) {
    const DataFile *file = dataset->file;
    Hdf5Scope *scope = &dataset->scope;
    TRY(hdf5_open(scope, &dataset->root));
    if (!file->dataset || !is_dataset(dataset->root, file->dataset))
        return refuse_name(file, dataset->root, error);
    dataset->mark = scope->count;
    TRY(hdf5_hold(scope, H5Dopen2(dataset->root, file->dataset, H5P_DEFAULT), &dataset->id));
    TRY(find_type(scope, dataset->id, &dataset->type));
    Attributes attributes = {read_attribute, &(Variable){scope, dataset->id}};
    Attribute matlab = {0};
    TRY(read_attribute(attributes.variable, "MATLAB_class", &matlab, error));
    if (!dataset->type.kind || !strcmp(matlab.text, "char") ||
        H5Aexists(dataset->id, "MATLAB_object_decode") > 0)
        return error_at(error, file->place, "`%s` in %s does not hold real numbers", file->dataset,
                        file->path);
    if (H5Aexists(dataset->id, "MATLAB_empty") > 0) // its cells are then its shape
        return error_at(error, file->place, "`%s` in %s is empty", file->dataset, file->path);
    stored->is_reversed = matlab.exists;
    TRY(describe_axes(dataset, stored));
    return conventions_read_packing(file, &attributes, &dataset->type, NAN, &dataset->packing,
                                    error);
}

// HDF5's own failures do not know the config's line.
static Status at_place(const Dataset *dataset, Status status, Error *error) {
    return status == STATUS_OK ? STATUS_OK
                               : error_at(error, dataset->file->place, "%s", error->message);
}

static Status dataset_open(void *state, const DataFile *file, const Mapping *mapping,
                           Stored *stored, Error *error) {
    (void)mapping;
    Dataset *dataset = state;
    *dataset =
        (Dataset){.file = file, .scope = hdf5_begin("read", file->path, STATUS_INPUT, error)};
    return at_place(dataset, open_checked(dataset, stored, error), error);
}

static Status size_cache(Dataset *dataset, const Block *layer) {
    Hdf5Scope *scope = &dataset->scope;
    hid_t creation, access;
    TRY(hdf5_hold(scope, H5Dget_create_plist(dataset->id), &creation));
    int filters = H5Pget_nfilters(creation);
    TRY(hdf5_check(scope, filters));
    if (filters == 0)
        return STATUS_OK;
    hsize_t extents[H5S_MAX_RANK];
    size_t chunk[H5S_MAX_RANK];
    TRY(hdf5_check(scope, H5Pget_chunk(creation, layer->rank, extents)));
    for (int i = 0; i < layer->rank; i++)
        chunk[i] = extents[i];
    size_t bytes = block_cache_size(layer, chunk, (size_t)dataset->type.size);
    hdf5_release(scope, dataset->mark); // a cache is sized only when its dataset is first opened
    TRY(hdf5_hold(scope, H5Pcreate(H5P_DATASET_ACCESS), &access));
    TRY(hdf5_check(scope, H5Pset_chunk_cache(access, CHUNK_CACHE_SLOTS, bytes, 1)));
    return hdf5_hold(scope, H5Dopen2(dataset->root, dataset->file->dataset, access), &dataset->id);
}

static Status dataset_prepare(void *state, const Block *layer, Error *error) {
    Dataset *dataset = state;
    dataset->scope.error = error;
    return at_place(dataset, size_cache(dataset, layer), error);
}

static Status dataset_read(void *state, const Block *block, double *values, Error *error) {
    Dataset *dataset = state;
    hsize_t start[H5S_MAX_RANK], count[H5S_MAX_RANK];
    for (int i = 0; i < block->rank; i++) {
        start[i] = (hsize_t)block->start[i];
        count[i] = (hsize_t)block->count[i];
    }
    dataset->scope.error = error;
    TRY(at_place(dataset, storage_check_sources(&dataset->scope, dataset->id, block), error));
    Status status = hdf5_read_block(&dataset->scope, dataset->id, start, NULL, count,
                                    H5T_NATIVE_DOUBLE, values);
    if (status != STATUS_OK) {
        storage_blame_filter(dataset->file, dataset->id, error);
        return at_place(dataset, status, error);
    }
    conventions_unpack(&dataset->packing, values, block_cells(block));
    return STATUS_OK;
}

static void dataset_close(void *state) {
    hdf5_end(&((Dataset *)state)->scope);
}

const Format dataset_format = {sizeof(Dataset), dataset_open, dataset_prepare, dataset_read,
                               dataset_close};

// Before 2016 the library did not sign its files.
bool dataset_is_netcdf(const DataFile *file) {
    Error ignored; // reading the file as HDF5 will meet it again
    Hdf5Scope scope = hdf5_begin("read", file->path, STATUS_INPUT, &ignored);
    hid_t root;
    bool is_netcdf =
        hdf5_open(&scope, &root) == STATUS_OK &&
        (H5Aexists(root, "_NCProperties") > 0 ||
         (mapping_is_named(file, ".nc .nc4 .cdf") && H5Aexists(root, "cusim_version") == 0)) &&
        !(file->dataset && storage_is_virtual(root, file->dataset));
    hdf5_end(&scope);
    return is_netcdf;
}
