#include "io/result/scales.h"

#include "base/memory.h"

#include <hdf5_hl.h>
#include <stdlib.h>

static Status refer_to(Hdf5Scope *scope, hid_t dataset, hobj_ref_t *reference) {
    return hdf5_check(scope, H5Rcreate(reference, dataset, ".", H5R_OBJECT, H5I_INVALID_HID));
}

static Status write_list(Hdf5Scope *scope, hid_t dataset, const char *name, hid_t type,
                         const void *items, int count) {
    hid_t space, attribute;
    TRY(hdf5_hold(scope, H5Screate_simple(1, &(hsize_t){(hsize_t)count}, NULL), &space));
    TRY(hdf5_hold(scope, H5Acreate2(dataset, name, type, space, H5P_DEFAULT, H5P_DEFAULT),
                  &attribute));
    return hdf5_check(scope, H5Awrite(attribute, type, items));
}

Status scale_make(Hdf5Scope *scope, hid_t dataset, const char *name, Scale *scale) {
    TRY(hdf5_check(scope, H5DSset_scale(dataset, name)));
    return refer_to(scope, dataset, &scale->dataset);
}

Status scales_attach(Hdf5Scope *scope, hid_t dataset, Scale *const *scales, int rank) {
    hobj_ref_t reference;
    TRY(refer_to(scope, dataset, &reference));
    hvl_t lists[H5S_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        Scale *scale = scales[axis];
        *APPEND(scale->uses, scale->use_count) = (ScaleUse){reference, axis};
        lists[axis] = (hvl_t){1, &scale->dataset};
    }
    hid_t type;
    TRY(hdf5_hold(scope, H5Tvlen_create(H5T_STD_REF_OBJ), &type));
    return write_list(scope, dataset, DIMENSION_LIST, type, lists, rank);
}

Status scale_finish(Hdf5Scope *scope, hid_t file, const Scale *scale) {
    if (scale->use_count == 0)
        return STATUS_OK;
    hid_t dataset, type;
    TRY(hdf5_hold(scope, H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, &scale->dataset),
                  &dataset));
    TRY(hdf5_hold(scope, H5Tcreate(H5T_COMPOUND, sizeof(ScaleUse)), &type));
    TRY(hdf5_check(scope,
                   H5Tinsert(type, "dataset", offsetof(ScaleUse, dataset), H5T_STD_REF_OBJ)));
    TRY(hdf5_check(scope,
                   H5Tinsert(type, "dimension", offsetof(ScaleUse, dimension), H5T_NATIVE_INT)));
    return write_list(scope, dataset, REFERENCE_LIST, type, scale->uses, scale->use_count);
}

void scale_free(Scale *scale) {
    free(scale->uses);
    *scale = (Scale){0};
}
