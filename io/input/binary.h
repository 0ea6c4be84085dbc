// Cells of one binary type, packed in a file.
#ifndef CUSIM_IO_INPUT_BINARY_H
#define CUSIM_IO_INPUT_BINARY_H

#include "io/input/format.h"

enum { HOST_IS_BIG_ENDIAN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };

typedef struct {
    char kind; // 'b', 'i', 'u' or 'f', as in NumPy
    int size;
    bool big_endian;
} CellType;

// Reads a code such as "<f4", and returns its end, or NULL if it is not that of a real type.
const char *binary_parse_type(const char *text, CellType *type);
double binary_value(const CellType *type, const char *item);
// An unsigned number of up to 8 bytes.
uint64_t binary_bits(const char *bytes, int size, bool big_endian);

// The state of a format whose cells follow any header.
typedef struct {
    const Mapping *mapping;
    const Stored *stored;
    size_t start;
    CellType type;
} Binary;

// The bytes that the cells take, or -1 if they are too many to count.
int64_t binary_length(const Binary *binary);
MUST_CHECK Status binary_read(void *state, const Block *block, double *values, Error *error);

// A file that holds nothing but cells, of the type and shape that the config gives.
extern const Format raw_format;

#endif
