// Binds look-ups in the config's arrays. Operand 0 of the site is the array's name.
#ifndef CUSIM_MODEL_LOWER_ENTRIES_H
#define CUSIM_MODEL_LOWER_ENTRIES_H

#include "model/lower/site.h"

// w{i, j}
MUST_CHECK Status entries_look_up(const Site *site, int array, ExprId *value);

// interp(w, i, j)
MUST_CHECK Status entries_interpolate(const Site *site, int array, ExprId *value);

#endif
