#include "io/input/numpy.h"

#include "base/text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static uint64_t load_bits(const char *bytes, int size, bool big_endian) {
    uint64_t bits = 0;
    for (int i = 0; i < size; i++)
        bits = bits << 8 | (unsigned char)bytes[big_endian ? i : size - 1 - i];
    return bits;
}

static Status damaged(const DataFile *file, Error *error) {
    return error_at(error, file->place, "%s is not a NumPy file, or its header is damaged",
                    file->path);
}

// The header is a Python dict: {'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }
static const char *find_value(const char *header, const char *key) {
    const char *at = strstr(header, key);
    if (!at)
        return "";
    at += strlen(key);
    at += strspn(at, "'\" ");
    return *at == ':' ? at + 1 + strspn(at + 1, " ") : "";
}

static bool is_real_type(char kind, long size) {
    bool fits_word = size == 1 || size == 2 || size == 4 || size == 8;
    if (kind == 'f')
        return (fits_word && size > 1) || size == (long)sizeof(long double);
    return kind == 'b' ? size == 1 : (kind == 'i' || kind == 'u') && fits_word;
}

static Status parse_type(const DataFile *file, const char *at, NumpyArray *array, Error *error) {
    if (*at == '[')
        return error_at(error, file->place, "%s holds records: save one of their fields instead",
                        file->path);
    char quote = *at++;
    if ((quote != '\'' && quote != '"') || !*at || !strchr("<>|=", *at) || !at[1])
        return damaged(file, error);
    char *end;
    long size = strtol(at + 2, &end, 10);
    if (*end != quote || !is_real_type(at[1], size)) {
        const char *what = at[1] == 'c'          ? "complex numbers"
                           : at[1] == 'O'        ? "Python objects"
                           : strchr("SU", at[1]) ? "text"
                           : strchr("mM", at[1]) ? "dates or durations"
                                                 : "items of an unknown type";
        return error_at(error, file->place, "%s holds %s, not real numbers", file->path, what);
    }
    array->big_endian = *at == '>' || (*at != '<' && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    array->kind = at[1];
    array->item_size = (int)size;
    return STATUS_OK;
}

static Status parse_shape(const DataFile *file, const char *at, Shape *shape, Error *error) {
    *shape = (Shape){.size = {1, 1, 1}};
    if (*at++ != '(')
        return damaged(file, error);
    const char *tuple = at;
    for (char *end; *(at += strspn(at, " ,L")) != ')'; at = end) { // Python 2 wrote 3L
        errno = 0;
        long long extent = strtoll(at, &end, 10);
        if (end == at || extent < 0 || errno)
            return damaged(file, error);
        if (extent == 0)
            return error_at(error, file->place, "%s holds an empty array", file->path);
        shape->dimensions++;
        shape_prepend(shape, extent);
    }
    if (shape->dimensions > AXES)
        return error_at(error, file->place, "%s has the shape (%.*s), but data has at most %d axes",
                        file->path, (int)(at - tuple), tuple, AXES);
    shape->dimensions += shape->dimensions == 0;
    return STATUS_OK;
}

static Status parse_header(const DataFile *file, const char *header, NumpyArray *array,
                           Shape *shape, Error *error) {
    TRY(parse_type(file, find_value(header, "descr"), array, error));
    TRY(parse_shape(file, find_value(header, "shape"), shape, error));
    const char *order = find_value(header, "fortran_order");
    bool is_fortran = !strncmp(order, "True", 4);
    if (!is_fortran && strncmp(order, "False", 5) != 0)
        return damaged(file, error);
    int64_t bytes = array->item_size, present = (int64_t)(array->mapping->length - array->start);
    for (int i = 0; i < AXES; i++) {
        int axis = is_fortran ? AXES - 1 - i : i;
        array->stride[axis] = bytes;
        if (__builtin_mul_overflow(bytes, shape->size[axis], &bytes))
            return damaged(file, error);
    }
    if (bytes > present)
        return error_at(error, file->place,
                        "%s is cut short: it has %lld bytes of data, but its shape needs %lld",
                        file->path, (long long)present, (long long)bytes);
    return STATUS_OK;
}

Status numpy_open(const DataFile *file, const Mapping *mapping, NumpyArray *array, Shape *shape,
                  Error *error) {
    enum { VERSION_AT = 6, LENGTH_AT = 8 };
    if (mapping->length < LENGTH_AT + 4 || !mapping_has(mapping, 0, NUMPY_MAGIC))
        return damaged(file, error);
    int version = (unsigned char)mapping->bytes[VERSION_AT], width = version == 1 ? 2 : 4;
    if (version < 1 || version > 3)
        return error_at(error, file->place, "%s has the unknown NumPy format version %d",
                        file->path, version);
    size_t length = load_bits(mapping->bytes + LENGTH_AT, width, false);
    *array = (NumpyArray){.mapping = mapping, .start = LENGTH_AT + (size_t)width + length};
    if (array->start > mapping->length)
        return damaged(file, error);
    Text header = {0};
    text_append(&header, mapping->bytes + array->start - length, length);
    Status status = parse_header(file, header.bytes, array, shape, error);
    text_free(&header);
    return status;
}

static double from_half(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023);
    double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                      : ldexp(fraction, -24);
    return bits >> 15 ? -magnitude : magnitude;
}

// As in NumPy, the layout is taken to be this machine's.
static double from_long_double(const char *item, bool big_endian) {
    bool reversed = big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    union {
        char bytes[sizeof(long double)];
        long double value;
    } number;
    for (size_t i = 0; i < sizeof number.bytes; i++)
        number.bytes[i] = item[reversed ? sizeof number.bytes - 1 - i : i];
    return (double)number.value;
}

static double convert(const NumpyArray *array, const char *item) {
    int size = array->item_size;
    if (size > 8)
        return from_long_double(item, array->big_endian);
    union {
        uint64_t bits;
        int64_t whole;
        double value;
    } wide = {load_bits(item, size, array->big_endian)};
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)wide.bits};
    switch (array->kind) {
    case 'b': return wide.bits != 0;
    case 'u': return (double)wide.bits;
    case 'i': wide.bits <<= 64 - 8 * size; return (double)(wide.whole >> (64 - 8 * size));
    default: return size == 2 ? from_half(wide.bits) : size == 4 ? narrow.value : wide.value;
    }
}

void numpy_read(const NumpyArray *array, const Box *box, double *values) {
    const int64_t *stride = array->stride;
    const char *data = array->mapping->bytes + array->start;
    for (int64_t z = box->begin[2]; z < box->end[2]; z++)
        for (int64_t y = box->begin[1]; y < box->end[1]; y++)
            for (int64_t x = box->begin[0]; x < box->end[0]; x++)
                *values++ = convert(array, data + x * stride[0] + y * stride[1] + z * stride[2]);
    // In Fortran order the next box lies on the same pages.
    if (stride[0] == array->item_size)
        mapping_release(array->mapping);
}
