// What the attributes of a netCDF or HDF5 variable say, by the netCDF and CF conventions.
#ifndef CUSIM_IO_INPUT_CONVENTIONS_H
#define CUSIM_IO_INPUT_CONVENTIONS_H

#include "io/input/binary.h"

enum { MOST_ATTRIBUTE_NUMBERS = 64 };

// It holds numbers or text, or neither if it is of another type or too long.
typedef struct {
    bool exists, is_single; // float32
    int count;
    double numbers[MOST_ATTRIBUTE_NUMBERS];
    char text[256];
} Attribute;

// The attributes of one variable. `read` is given a zeroed attribute.
typedef struct {
    Status (*read)(void *variable, const char *name, Attribute *attribute, Error *error);
    void *variable;
} Attributes;

// How stored numbers become values.
typedef struct {
    double wrap; // what a negative number gains, if it stands for an unsigned one
    double marks[2 * MOST_ATTRIBUTE_NUMBERS];
    int mark_count;   // numbers that stand for a missing cell
    double low, high; // as do those outside these
    double scale, offset;
    bool is_scaled, is_single_product, is_single_sum;
} Packing;

// `default_fill` marks missing cells if there is no _FillValue, unless it is NaN.
MUST_CHECK Status conventions_read_packing(const DataFile *file, const Attributes *attributes,
                                           const CellType *type, double default_fill,
                                           Packing *packing, Error *error);
void conventions_unpack(const Packing *packing, double *values, int64_t count);

// Names an axis, and gives it the role that the name suggests.
void conventions_name_axis(StoredAxis *axis, const char *name);

// Only so many entries of a coordinate are looked at, evenly spread.
enum { MOST_COORDINATES = 1 << 16 };

// Takes the role and trend of an axis from its coordinate variable.
MUST_CHECK Status conventions_read_coordinate(const Attributes *attributes, const double *values,
                                              int64_t count, StoredAxis *axis, Error *error);

#endif
