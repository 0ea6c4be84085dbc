// Derivatives as finite differences.
#ifndef CUSIM_MODEL_LOWER_DIFFERENCES_H
#define CUSIM_MODEL_LOWER_DIFFERENCES_H

#include "model/lower/lowering.h"

typedef enum {
    DIFFERENCE_FIRST, // these two are centred
    DIFFERENCE_SECOND,
    DIFFERENCE_FORWARD, // the first derivative half a cell on
    DIFFERENCE_BACKWARD,
    DIFFERENCE_KINDS
} Difference;

enum { HIGHEST_ORDER = 16 };

// The order of accuracy is even, from 2 to HIGHEST_ORDER.
ExprId differences_apply(Lowering *lowering, Difference kind, int axis, int order, ExprId operand);

#endif
