// A source is most often an amplitude that varies in time, times a shape that varies in space. In
// float32, rounding the two apart leaves each cell one multiplication in float32, by a shape that
// can be stored.
#ifndef CUSIM_MODEL_LOWER_SEPARABLE_H
#define CUSIM_MODEL_LOWER_SEPARABLE_H

#include "model/lower/typed.h"

// For a float64 node that reads no field: that product, or else the node itself. The shape must be
// provably of moderate size, so that neither factor leaves float32's range while the product is
// well within it.
NodeId separable_product(Typed *typed, NodeId id);

#endif
