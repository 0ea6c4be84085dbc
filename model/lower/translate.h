// Translates a parsed formula, whose names have their values, into an expression, and checks that
// it fits the place where it is written.
#ifndef CUSIM_MODEL_LOWER_TRANSLATE_H
#define CUSIM_MODEL_LOWER_TRANSLATE_H

#include "model/lower/site.h"

// What a formula may depend on.
typedef struct {
    unsigned forbidden;               // uses
    const char *rule;                 // what to tell a user who breaks it
    int fields_before, series_before; // the first that it may not read
} Restriction;

extern const Restriction restriction_constant, restriction_definition, restriction_step,
    restriction_sample;

// Binds the subexpression that ends at item `root`. Its names must have been resolved. It sees
// the indices in Lowering.bindings.
MUST_CHECK Status translate_part(Lowering *lowering, const Source *source, int root,
                                 const Restriction *restriction, ExprId *value);
MUST_CHECK Status translate_source(Lowering *lowering, const Source *source,
                                   const Restriction *restriction, ExprId *value);
MUST_CHECK Status translate_constant(Lowering *lowering, const Source *source, double *value);

bool translate_uses_dt(const Lowering *lowering, const Source *source, int root);

// Binds a subexpression that must also be the same in every cell, for `what`, such as "time.dt".
MUST_CHECK Status translate_uniform(Lowering *lowering, const Source *source, int root,
                                    const Restriction *restriction, const char *what,
                                    ExprId *value);

// The symbolic form of a subexpression that has been translated to `plain`.
ExprId translate_symbolic(Lowering *lowering, const Source *source, int root, ExprId plain);

#endif
