// Differentiates a typed formula that is linear in one field, with respect to that field's loads.
#ifndef CUSIM_MODEL_SOLVE_LINEAR_H
#define CUSIM_MODEL_SOLVE_LINEAR_H

#include "model/solve/terms.h"

// The sum over the loads of `field` of a coefficient times the load, plus terms without it.
typedef struct {
    Lowering *lowering;
    NodeId root;
    int field;
} Linear;

bool linear_is_load(const Linear *linear, const Node *node);

// Without those other terms, and with `load` in place of each load of the field.
typedef NodeId LinearLoad(void *context, Node load);
NodeId linear_part(const Linear *linear, LinearLoad *load, void *context);

// The sum of each coefficient times a function of its offset. Inside a large filter, coefficients
// are taken to be those of the cell itself.
typedef double LinearWeight(const int32_t offset[AXES], int axis);
NodeId linear_moment(const Linear *linear, LinearWeight *weight, int axis);

#endif
