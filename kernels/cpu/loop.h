// A map or reduce stage as a function over a box of cells: what it reads, makes and costs.
#ifndef CUSIM_KERNELS_CPU_LOOP_H
#define CUSIM_KERNELS_CPU_LOOP_H

#include "kernels/cpu/templates/cpu_calls.h"
#include "kernels/reference/script.h"

typedef struct {
    int view;
    int reach[AXES]; // the largest |offset| on each axis of a tile, filters included
} LoopInput;

// What a store or reduction takes: the output of this number, or else a field as it is.
typedef struct {
    int output, field; // one is -1
} LoopResult;

typedef struct {
    const Stage *stage;
    LoopInput *inputs;
    NodeId *outputs;
    LoopResult *results; // one for each store or reduction
    int input_count, output_count, result_count;

    int size;      // in nodes
    int weights;   // real constants
    int jam;       // slices computed together, so that they share their loads
    int streams;   // of memory that it can prefetch. With one, it always does
    bool is_slow;  // it has a filter's loop, noise, or a call of the mathematics library
    double cycles; // for a vector of cells, roughly

    // Away from the walls, tests such as `interior` have one outcome, which patches of cells
    // assume.
    Box calm; // on a tile's axes

    // A walk computes cell by cell, straight from the grid. It serves a diagonal, a single cell,
    // and a reach too long for a tile.
    bool walks;
    CellFunction *function; // once compiled
    Script *script; // for a walk that would take minutes to compile, and is interpreted instead
} Loop;

// The axis of a tile that an axis of the grid becomes.
static inline int loop_axis(const Grid *grid, int axis) {
    return grid->dimensions == 2 && axis > 0 ? 3 - axis : axis;
}

Loop *loop_new(const Program *program, const Stage *stage);
void loop_free(Loop *loop);

// Whether a node is a test that has one outcome in every calm box, and if so, which.
bool loop_is_settled(const Program *program, const Node *node, bool *outcome);

static inline bool loop_is_compiled(const Loop *loop) {
    return loop->output_count && !loop->script;
}

// The number of the input that reads a view.
int loop_input(const Loop *loop, int view);

// Cycles for a vector, where two fmas start in each.
double loop_operation_cycles(const Node *node);

#endif
