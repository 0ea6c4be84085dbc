#include "io/input.h"

#include "io/hdf5.h"
#include "io/input/binary.h"
#include "io/input/dataset.h"
#include "io/input/esri.h"
#include "io/input/foreign.h"
#include "io/input/given.h"
#include "io/input/image.h"
#include "io/input/netcdf.h"
#include "io/input/numpy.h"
#include "io/input/positions.h"
#include "io/input/storage.h"
#include "io/input/stream.h"
#include "io/input/table.h"

// The signature is at the start, or after a user block whose size is a power of two.
static bool is_hdf5(const Mapping *mapping) {
    for (size_t offset = 0; offset < mapping->length; offset = offset ? 2 * offset : 512)
        if (mapping_has(mapping, offset, "\x89HDF\r\n\x1A\n"))
            return true;
    return false;
}

static const Format *signed_format(const DataFile *file, const Mapping *mapping) {
    if (mapping_has(mapping, 0, NUMPY_MAGIC))
        return &numpy_format;
    if (mapping_has(mapping, 0, IMAGE_MAGIC))
        return &image_format;
    if (mapping_has(mapping, 0, "CDF\x01") || mapping_has(mapping, 0, "CDF\x02") ||
        mapping_has(mapping, 0, "CDF\x05"))
        return &netcdf_format;
    if (is_hdf5(mapping))
        return dataset_is_netcdf(file) ? &netcdf_format : &dataset_format;
    return esri_is_grid(mapping) ? &esri_format : NULL;
}

// The contents decide. The name only picks the reader that will say what is wrong with them.
static Status find_format(const DataFile *file, const Mapping *mapping, const Format **format,
                          Error *error) {
    *format = signed_format(file, mapping);
    if (*format && file->type)
        return error_at(error, file->place,
                        "`type` is for raw cells, and %s has a header of its own", file->path);
    if (*format || file->type) {
        *format = *format ? *format : &raw_format;
        return STATUS_OK;
    }
    TRY(foreign_refuse(file, mapping, error));
    if (mapping_is_named(file, ".h5"))
        *format = &dataset_format;
    else if (mapping_is_named(file, ".npy"))
        *format = &numpy_format;
    else if (!mapping_is_binary(mapping))
        *format = &table_format;
    else
        return error_at(error, file->place,
                        "%s is not a NumPy, HDF5, netCDF, PNG or UTF-8 text file; if it holds raw "
                        "cells, give their type, as in type = \"<f4\"",
                        file->path);
    return STATUS_OK;
}

static Status check_keys(const DataFile *file, const Format *format, Error *error) {
    if (format != &dataset_format && format != &netcdf_format && (file->dataset || file->has_frame))
        return error_at(error, file->place, "`%s` is for HDF5 and netCDF files, and %s is neither",
                        file->dataset ? "dataset" : "frame", file->path);
    if (format != &table_format && (file->has_column || file->header != HEADER_UNSTATED))
        return error_at(error, file->place, "`%s` is for text tables, and %s is not one",
                        file->has_column ? "column" : "header", file->path);
    return STATUS_OK;
}

static Status open_unlocked(const DataFile *file, DataStream **stream, Shape *shape, Error *error) {
    *stream = NULL;
    if (file->given.cells) {
        TRY(check_keys(file, &given_format, error));
        return stream_open(file, &given_format, (Mapping){0}, stream, shape, error);
    }
    Mapping mapping;
    const Format *format;
    TRY(mapping_open(file, &mapping, error));
    Status status = find_format(file, &mapping, &format, error);
    if (status == STATUS_OK)
        status = check_keys(file, format, error);
    if (status == STATUS_OK && format == &table_format && file->position_axes && !file->has_column)
        format = &positions_format;
    if (status == STATUS_OK)
        return stream_open(file, format, mapping, stream, shape, error);
    mapping_close(&mapping);
    return status;
}

// The netCDF library takes one thread at a time, and so may HDF5.
static Status input_open(const DataFile *file, DataStream **stream, Shape *shape, Error *error) {
    hdf5_lock();
    Status status = open_unlocked(file, stream, shape, error);
    hdf5_unlock();
    return status;
}

static Status input_read(DataStream *stream, const Box *box, double *values, Error *error) {
    hdf5_lock();
    Status status = stream_read(stream, box, values, error);
    hdf5_unlock();
    return status;
}

static void input_close(DataStream *stream) {
    hdf5_lock();
    stream_close(stream);
    hdf5_unlock();
}

bool input_lies_in(const char *path, const char *dataset, const char *other) {
    hdf5_lock();
    bool lies = storage_lies_in(path, dataset, other);
    hdf5_unlock();
    return lies;
}

const DataReader input_reader = {input_open, input_read, input_close};
