// Finds how far past each wall the program reads each field.
#ifndef CUSIM_MODEL_LOWER_FOOTPRINT_H
#define CUSIM_MODEL_LOWER_FOOTPRINT_H

#include "model/lower/lowering.h"

typedef struct {
    int cells; // 0 or less if no read passes the wall
    int root;  // the one that reads furthest
} Overhang;

// [axis][0 low, 1 high]. Cells that a test of the index leaves out read nothing.
typedef struct {
    Overhang all[AXES][2];
    Overhang unfiltered[AXES][2]; // by offsets and derivatives alone
} Footprint;

// Fills one footprint a state field, from the lowering's roots.
void footprint_measure(const Lowering *lowering, Footprint *footprints);

#endif
