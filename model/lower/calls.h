// The built-in functions.
#ifndef CUSIM_MODEL_LOWER_CALLS_H
#define CUSIM_MODEL_LOWER_CALLS_H

#include "model/lower/site.h"

bool calls_exists(const Source *source, const Item *name);

// Whether the name at item `at` is an argument that has no value of its own: a filter's array, or
// the series of previous().
bool calls_takes_name(const Source *source, int at);

MUST_CHECK Status calls_bind(const Site *site, ExprId *value);

#endif
