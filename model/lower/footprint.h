// Finds how far past each wall the program reads each field.
#ifndef CUSIM_MODEL_LOWER_FOOTPRINT_H
#define CUSIM_MODEL_LOWER_FOOTPRINT_H

#include "model/lower/lowering.h"

// Side 2 * axis is the low one, and the next is the high one. A set of sides has a bit for each.
enum { SIDES = 2 * AXES };

typedef struct {
    int cells; // 0 or less if no read passes the wall
    int root;  // the one that reads furthest
} GhostDepth;

typedef enum {
    READS_ALL,
    READS_UNFILTERED, // by offsets and derivatives alone
    READS_PHYSICAL,   // in a rate, or through a derivative across the wall
    READ_KINDS
} ReadKind;

typedef struct {
    GhostDepth depth[READ_KINDS][SIDES];
    // Where a read passes the wall of an EXPR_EXTENDED, with its formula and without one.
    unsigned extended_sides, stale_sides;
} Footprint;

// Fills one footprint a state field. Cells that a test of the index leaves out read nothing. If
// `thorough`, nor do those that any function of position leaves out, or multiplies by 0.
MUST_CHECK Status footprint_measure(Lowering *lowering, const Root *roots, int root_count,
                                    bool thorough, Footprint *footprints);

#endif
