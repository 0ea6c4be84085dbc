#include "io/input/binary.h"

#include "base/memory.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

uint64_t binary_bits(const char *bytes, int size, bool big_endian) {
    uint64_t bits = 0;
    uint32_t narrow;
    if (size == 8 && big_endian == HOST_IS_BIG_ENDIAN)
        return *(uint64_t *)memcpy(&bits, bytes, sizeof bits);
    if (size == 4 && big_endian == HOST_IS_BIG_ENDIAN)
        return *(uint32_t *)memcpy(&narrow, bytes, sizeof narrow);
    for (int i = 0; i < size; i++)
        bits = bits << 8 | (unsigned char)bytes[big_endian ? i : size - 1 - i];
    return bits;
}

static bool is_real_type(char kind, long size) {
    bool fits_word = size == 1 || size == 2 || size == 4 || size == 8;
    if (kind == 'f')
        return (fits_word && size > 1) || size == (long)sizeof(long double);
    return kind == 'b' ? size == 1 : (kind == 'i' || kind == 'u') && fits_word;
}

const char *binary_parse_type(const char *text, CellType *type) {
    char order = *text && strchr("<>|=", *text) ? *text++ : '=';
    if (!*text || !isdigit((unsigned char)text[1]))
        return NULL;
    char *end;
    long size = strtol(text + 1, &end, 10);
    if (!is_real_type(*text, size))
        return NULL;
    *type = (CellType){*text, (int)size, order == '>' || (order != '<' && HOST_IS_BIG_ENDIAN)};
    return end;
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
    bool reversed = big_endian != HOST_IS_BIG_ENDIAN;
    union {
        char bytes[sizeof(long double)];
        long double value;
    } number;
    for (size_t i = 0; i < sizeof number.bytes; i++)
        number.bytes[i] = item[reversed ? sizeof number.bytes - 1 - i : i];
    return (double)number.value;
}

double binary_value(const CellType *type, const char *item) {
    int size = type->size;
    if (size > 8)
        return from_long_double(item, type->big_endian);
    union {
        uint64_t bits;
        int64_t whole;
        double value;
    } wide = {binary_bits(item, size, type->big_endian)};
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)wide.bits};
    switch (type->kind) {
    case 'b': return wide.bits != 0;
    case 'u': return (double)wide.bits;
    case 'i': wide.bits <<= 64 - 8 * size; return (double)(wide.whole >> (64 - 8 * size));
    default: return size == 2 ? from_half(wide.bits) : size == 4 ? narrow.value : wide.value;
    }
}

int64_t binary_length(const Binary *binary) {
    int64_t bytes = binary->type.size;
    for (int i = 0; i < binary->stored->rank; i++)
        if (__builtin_mul_overflow(bytes, binary->stored->axes[i].size, &bytes))
            return -1;
    return bytes;
}

Status binary_read(void *state, const Block *block, double *values, Error *error) {
    (void)error;
    const Binary *binary = state;
    const StoredAxis *axes = binary->stored->axes;
    int last = binary->stored->rank - 1, size = binary->type.size;
    int64_t rows = block_cells(block) / block->count[last];
    for (int64_t row = 0; row < rows; row++) {
        int64_t first = block->start[last], stride = axes[last].size, rest = row;
        for (int i = last - 1; i >= 0; stride *= axes[i--].size) {
            first += (block->start[i] + rest % block->count[i]) * stride;
            rest /= block->count[i];
        }
        const char *cells = binary->mapping->bytes + binary->start + first * size;
        for (int64_t i = 0; i < block->count[last]; i++)
            *values++ = binary_value(&binary->type, cells + i * size);
    }
    // In Fortran order the next block lies on the same pages.
    if (!binary->stored->is_reversed)
        mapping_release(binary->mapping);
    return STATUS_OK;
}

// Takes NumPy's names, such as "float32", as well as its codes.
static bool parse_raw_type(const char *text, CellType *type) {
    static const char *const names[][2] = {{"bool", "b1"},    {"int8", "i1"},    {"int16", "i2"},
                                           {"int32", "i4"},   {"int64", "i8"},   {"uint8", "u1"},
                                           {"uint16", "u2"},  {"uint32", "u4"},  {"uint64", "u8"},
                                           {"float16", "f2"}, {"float32", "f4"}, {"float64", "f8"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(text, names[i][0]))
            text = names[i][1];
    const char *end = binary_parse_type(text, type);
    return end && !*end;
}

static Status raw_open(void *state, const DataFile *file, const Mapping *mapping, Stored *stored,
                       Error *error) {
    Binary *binary = state;
    *binary = (Binary){.mapping = mapping, .stored = stored};
    if (!parse_raw_type(file->type, &binary->type))
        return error_at(
            error, file->place,
            "`type` cannot be \"%.60s\"; it takes a real type of NumPy, such as \"<f4\", "
            "\">f8\", \"<i2\" or \"u1\"",
            file->type);
    if (file->wanted.dimensions == 0)
        return error_at(error, file->place, "the raw cells of %s have no shape: add `size`",
                        file->path);
    stored->rank = file->wanted.dimensions;
    stored->is_reversed = file->is_fortran;
    double cells = 1;
    for (int axis = 0; axis < stored->rank; axis++) {
        stored->axes[file->is_fortran ? axis : stored->rank - 1 - axis].size =
            file->wanted.size[axis];
        cells *= (double)file->wanted.size[axis];
    }
    int64_t needed = binary_length(binary), present = (int64_t)mapping->length;
    bool is_record = needed > 0 && present - 8 == needed;
    if (needed != present)
        return error_at(error, file->place,
                        "%s has %lld bytes, but %.0f cells of type \"%s\" take %.0f%s", file->path,
                        (long long)present, cells, file->type, cells * binary->type.size,
                        is_record ? "; if Fortran wrote it, open it with access='stream'" : "");
    return STATUS_OK;
}

const Format raw_format = {.state_size = sizeof(Binary), .open = raw_open, .read = binary_read};
