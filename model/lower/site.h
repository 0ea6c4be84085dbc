// The checks of one name, call or number in a formula, with errors that point at it.
#ifndef CUSIM_MODEL_LOWER_SITE_H
#define CUSIM_MODEL_LOWER_SITE_H

#include "model/lower/lowering.h"

#define LARGEST_WHOLE (INT64_C(1) << 53)

// Whether a value is within rounding of a whole number.
bool site_nearly_whole(double value);
MUST_CHECK Status site_check_whole(Lowering *lowering, const Source *source, int at,
                                   const char *what, double value, int64_t low, int64_t high,
                                   int64_t *whole);
MUST_CHECK Status site_check_positive(Lowering *lowering, const Source *source, double value);

// One item being bound, after its operands.
enum { MOST_ARGUMENTS = 1 + MOST_FAMILY_INDICES };
typedef struct {
    Lowering *lowering;
    const Source *source;
    const Item *item;
    int items[MOST_ARGUMENTS]; // the operands' last items, unless there are too many
    ExprId operands[MOST_ARGUMENTS];
} Site;

#define site_error(site, ...)                                                                      \
    source_error((site)->source, (site)->item->at, (site)->lowering->error, __VA_ARGS__)

// Reads an operand that must be a whole constant.
MUST_CHECK Status site_whole(const Site *site, int operand, const char *what, int64_t low,
                             int64_t high, int64_t *value);
// Likewise for an index of the array or family `name`, from 0 to below `size`.
MUST_CHECK Status site_index(const Site *site, int operand, const char *name, int64_t size,
                             int64_t *value);
// Refuses to move operand 0 to other cells if it holds noise.
MUST_CHECK Status site_check_movable(const Site *site);
// Operand 0 at another cell.
MUST_CHECK Status site_shift(const Site *site, const int32_t offset[AXES], ExprId *value);

// These always fail.
MUST_CHECK Status site_missing_axis(Lowering *lowering, const Source *source, const Item *item,
                                    int axis);
MUST_CHECK Status site_needs_constant(Lowering *lowering, const Source *source, const Item *item);

#endif
