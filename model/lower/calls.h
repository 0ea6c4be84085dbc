// The built-in functions.
#ifndef CUSIM_MODEL_LOWER_CALLS_H
#define CUSIM_MODEL_LOWER_CALLS_H

#include "model/lower/site.h"

bool calls_exists(const Source *source, const Item *name);

// Whether the name at item `at` is an argument that is not to be bound, as is the series of
// previous().
bool calls_takes_name(const Lowering *lowering, const Source *source, int at);

// Checks that a function exists, as a built-in or the user's, and takes so many arguments.
MUST_CHECK Status calls_check(const Site *site);

// For a built-in function.
MUST_CHECK Status calls_bind(const Site *site, ExprId *value);

// Refuses the name of an array or a family as the value of item `at`.
MUST_CHECK Status calls_need_value(Lowering *lowering, const Source *source, int at, ExprId value);

// Checks a set for the uses that it has so far. One that is not bound yet has no points.
MUST_CHECK Status calls_check_points(Lowering *lowering, const PointSet *set);

#endif
