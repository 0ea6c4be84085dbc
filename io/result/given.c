#include "io/result/given.h"

#include "io/result/scales.h"

#include <stdio.h>

double given_bytes(const Provenance *provenance) {
    double bytes = 0;
    for (int i = 0; i < provenance->array_count; i++)
        bytes += given_array_bytes(&provenance->arrays[i]);
    return bytes;
}

static Status create(Hdf5Scope *scope, hid_t group, const char *name, hid_t type, int rank,
                     const hsize_t *extents, hid_t *dataset) {
    hid_t space;
    TRY(hdf5_hold(scope, H5Screate_simple(rank, extents, NULL), &space));
    return hdf5_hold(scope,
                     H5Dcreate2(group, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                     dataset);
}

// xarray needs a name for each axis. This is how netCDF marks one that has no coordinates.
static Status make_axis(Hdf5Scope *scope, hid_t group, const char *array, int axis, hsize_t extent,
                        Scale *scale) {
    Text name = {0};
    text_printf(&name, "%s-%d", array, axis);
    hid_t dataset;
    Status status = create(scope, group, name.bytes, H5T_NATIVE_FLOAT, 1, &extent, &dataset);
    text_free(&name);
    TRY(status);
    char mark[80];
    (void)snprintf(mark, sizeof mark, "This is a netCDF dimension but not a netCDF variable.%10llu",
                   (unsigned long long)extent);
    return scale_make(scope, dataset, mark, scale);
}

static Status write_array(Hdf5Scope *scope, hid_t group, const GivenArray *array,
                          Scale axes[AXES]) {
    int rank = array->shape.dimensions;
    hid_t type = array->is_float ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE, dataset;
    hsize_t extents[AXES] = {0};
    for (int i = 0; i < rank; i++) {
        extents[i] = (hsize_t)array->shape.size[rank - 1 - i];
        TRY(make_axis(scope, group, array->name, i, extents[i], &axes[i]));
    }
    TRY(create(scope, group, array->name, type, rank, extents, &dataset));
    TRY(hdf5_check(scope, H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, array->cells)));
    TRY(scales_attach(scope, dataset, (Scale *[]){&axes[0], &axes[1], &axes[2]}, rank));
    for (int i = 0; i < rank; i++)
        TRY(scale_finish(scope, group, &axes[i]));
    return STATUS_OK;
}

Status given_write(Hdf5Scope *scope, hid_t file, hid_t group_creation,
                   const Provenance *provenance) {
    if (provenance->array_count == 0)
        return STATUS_OK;
    hid_t group;
    TRY(hdf5_hold(scope, H5Gcreate2(file, GIVEN_GROUP, H5P_DEFAULT, group_creation, H5P_DEFAULT),
                  &group));
    for (int i = 0, mark = scope->count; i < provenance->array_count; i++) {
        Scale axes[AXES] = {{0}};
        Status status = write_array(scope, group, &provenance->arrays[i], axes);
        for (int axis = 0; axis < AXES; axis++)
            scale_free(&axes[axis]);
        TRY(status);
        TRY(hdf5_close(scope, mark));
    }
    return STATUS_OK;
}
