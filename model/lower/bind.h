// Turns syntax into expressions, and checks that each fits the place where it is written.
#ifndef CUSIM_MODEL_LOWER_BIND_H
#define CUSIM_MODEL_LOWER_BIND_H

#include "model/lower/lowering.h"

#define LARGEST_WHOLE (INT64_C(1) << 53)

// What a formula may depend on.
typedef struct {
    unsigned forbidden;               // uses
    const char *rule;                 // what to tell a user who breaks it
    int fields_before, series_before; // the first that it may not read
} Purpose;

extern const Purpose purpose_constant, purpose_definition, purpose_step, purpose_sample;

// Binds the subexpression that ends at item `root`. Its names must have been resolved.
MUST_CHECK Status bind_part(Lowering *lowering, const Source *source, int root,
                            const Purpose *purpose, ExprId *value);
MUST_CHECK Status bind_resolved(Lowering *lowering, const Source *source, const Purpose *purpose,
                                ExprId *value);
MUST_CHECK Status bind_resolved_constant(Lowering *lowering, const Source *source, double *value);

// These parse and resolve too. A constant is finite. An absent formula leaves `value` as it is.
MUST_CHECK Status bind_formula(Lowering *lowering, const Formula *formula, const char *setting,
                               const Purpose *purpose, Root *root);
MUST_CHECK Status bind_constant(Lowering *lowering, const Formula *formula, const char *setting,
                                double *value);
MUST_CHECK Status bind_whole(Lowering *lowering, const Formula *formula, const char *setting,
                             int64_t low, int64_t high, int64_t *value);

// Whether a value is within rounding of a whole number.
bool bind_nearly_whole(double value);
MUST_CHECK Status bind_check_whole(Lowering *lowering, const Source *source, int at,
                                   const char *what, double value, int64_t low, int64_t high,
                                   int64_t *whole);
MUST_CHECK Status bind_check_positive(Lowering *lowering, const Source *source, double value);

// One item being bound, after its operands.
enum { MOST_ARGUMENTS = 1 + AXES };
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
// Refuses to move operand 0 to other cells if it holds noise.
MUST_CHECK Status site_check_movable(const Site *site);

// These always fail.
MUST_CHECK Status bind_missing_axis(Lowering *lowering, const Source *source, const Item *item,
                                    int axis);
MUST_CHECK Status bind_needs_constant(Lowering *lowering, const Source *source, const Item *item);

#endif
