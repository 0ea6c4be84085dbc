// Finds how near to a wall a condition lets a read come, as `where interior` does.
#ifndef CUSIM_MODEL_LOWER_GUARDS_H
#define CUSIM_MODEL_LOWER_GUARDS_H

#include "model/lower/lowering.h"

// Layers of cells are counted outward from the outermost one at a wall, which is layer 0.
typedef struct {
    Lowering *lowering;
    int axis, side;
    bool thorough;     // any function of position is tried cell by cell, beyond tests of the index
    int harmless;      // from this layer inward, no guarded read passes the wall
    int margins[AXES]; // how far past the other walls the condition is evaluated
} Guard;

// The outermost layer, up to `layer`, where a condition may have this outcome.
int guard_narrow(const Guard *guard, ExprId condition, bool outcome, int layer);

#endif
