// The node for a read of a definition that has walls of its own. Offsets are constants, so each
// cell that reads past a wall knows where the image lies, and the read is a choice by the cell's
// index. Most images are values that the cell reads anyway.
#ifndef CUSIM_MODEL_LOWER_WALLED_H
#define CUSIM_MODEL_LOWER_WALLED_H

#include "model/lower/lowering.h"

enum { NO_SIDE = -1 };

typedef struct WalledRead {
    Lowering *lowering;
    AxisWalls walls;
    ExprId formula;
    int offset; // along the walls' axis
    Type real;
    // Gives an expression's node at another offset along that axis, or else on the wall at a side
    // (footprint.h). NO_NODE if it is not ready.
    NodeId (*fetch)(const struct WalledRead *read, ExprId expression, int offset, int side);
    void *context;
} WalledRead;

// Whether the wall that the read passes, if any, has a value that far out.
bool walled_reaches(const WalledRead *read);

// NO_NODE until all that it fetches is ready.
NodeId walled_node(const WalledRead *read);

#endif
