// Finds the fields that are +0 outside some spans, such as the memory of a PML, and has them stored
// only within those.
//
// It supposes that every field is +0 everywhere, and follows constants through all stores. Wherever
// a store may then give anything else, the field's spans grow, until none does.
#ifndef CUSIM_PLAN_PACKING_H
#define CUSIM_PLAN_PACKING_H

#include "model/program.h"

// Sets Field.is_packed where that saves at least half. Fields that pass buffers to one another get
// the same spans. Not packed: any field of a 1D grid, one that is 0 everywhere, one that a stage
// with a filter stores, and those of matmul and data stages.
void packing_find(Program *program);

#endif
