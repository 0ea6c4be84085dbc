#include "io/input.h"

#include "base/memory.h"
#include "io/input/dataset.h"
#include "io/input/numpy.h"
#include "io/input/table.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef enum { FORMAT_NUMPY, FORMAT_TABLE, FORMAT_HDF5 } Format;

struct DataStream {
    Format format;
    Mapping mapping;
    NumpyArray array;
    Table table;
    Dataset dataset;
};

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && !strcasecmp(dot, extension);
}

// The signature is at the start, or after a user block whose size is a power of two.
static bool is_hdf5(const Mapping *mapping) {
    for (size_t offset = 0; offset < mapping->length; offset = offset ? 2 * offset : 512)
        if (mapping_has(mapping, offset, "\x89HDF\r\n\x1A\n"))
            return true;
    return false;
}

// The contents decide. The name only picks the reader that will say what is wrong with them.
static Status find_format(const DataFile *file, const Mapping *mapping, Format *format,
                          Error *error) {
    static const struct {
        const char *signature, *advice;
    } foreign[] = {
        {"PK\x03\x04", "a zip archive, such as .npz or .xlsx: use numpy.save, or export CSV"},
        {"\xD0\xCF\x11\xE0", "an Excel workbook: export it as CSV"},
        {"\x1F\x8B", "compressed: unpack it first"},
        {"CDF\x01", "classic netCDF: convert it with `nccopy -k nc4`"},
        {"CDF\x02", "classic netCDF: convert it with `nccopy -k nc4`"},
    };
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        if (mapping_has(mapping, 0, foreign[i].signature))
            return error_at(error, file->place, "%s is %s", file->path, foreign[i].advice);
    if (mapping_has(mapping, 0, NUMPY_MAGIC))
        *format = FORMAT_NUMPY;
    else if (is_hdf5(mapping) || has_extension(file->path, ".h5"))
        *format = FORMAT_HDF5;
    else
        *format = has_extension(file->path, ".npy") ? FORMAT_NUMPY : FORMAT_TABLE;
    if (*format != FORMAT_HDF5 && (file->dataset || file->has_frame))
        return error_at(error, file->place, "`%s` is for HDF5 files, and %s is not one",
                        file->dataset ? "dataset" : "frame", file->path);
    return STATUS_OK;
}

static Status open_format(const DataFile *file, DataStream *stream, Shape *shape, Error *error) {
    TRY(mapping_open(file, &stream->mapping, error));
    TRY(find_format(file, &stream->mapping, &stream->format, error));
    if (stream->format == FORMAT_NUMPY)
        return numpy_open(file, &stream->mapping, &stream->array, shape, error);
    if (stream->format == FORMAT_TABLE)
        return table_open(file, &stream->mapping, &stream->table, shape, error);
    mapping_close(&stream->mapping);
    return dataset_open(file, &stream->dataset, shape, error);
}

static void input_close(DataStream *stream) {
    if (!stream)
        return;
    dataset_close(&stream->dataset);
    table_close(&stream->table);
    mapping_close(&stream->mapping);
    free(stream);
}

static Status input_open(const DataFile *file, DataStream **stream, Shape *shape, Error *error) {
    *stream = memory_new(1, sizeof **stream);
    Status status = open_format(file, *stream, shape, error);
    if (status != STATUS_OK) {
        input_close(*stream);
        *stream = NULL;
    }
    return status;
}

static Status input_read(DataStream *stream, const Box *box, double *values, Error *error) {
    if (box_cells(box) == 0)
        return STATUS_OK;
    if (stream->format == FORMAT_TABLE)
        return table_read(&stream->table, box, values, error);
    if (stream->format == FORMAT_HDF5)
        return dataset_read(&stream->dataset, box, values, error);
    numpy_read(&stream->array, box, values);
    return STATUS_OK;
}

const DataReader input_reader = {input_open, input_read, input_close};
