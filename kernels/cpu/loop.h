// A map, reduce or extract stage as a loop over a box of cells: what it reads, makes and costs.
// Offsets and boxes are on the axes of a tile; see templates/cpu_calls.h.
#ifndef CUSIM_KERNELS_CPU_LOOP_H
#define CUSIM_KERNELS_CPU_LOOP_H

#include "kernels/cpu/templates/cpu_calls.h"
#include "kernels/reference/script.h"
#include "plan/footprint.h"

typedef struct {
    int view;
    Footprint reads; // filters included
    int rows;        // how many different ones it reads
} LoopInput;

// What a store or reduction takes: the output of this number, or else a field as it is.
typedef struct {
    int output, field; // one is -1
} LoopResult;

// A condition of position that has one outcome throughout the interior.
typedef struct {
    NodeId condition;
    bool holds;
} Settled;

// What the code of a loop assumes of the tiles that it runs on.
typedef struct {
    int64_t pitch; // of the inputs that it reads in other rows than its own; 0 if there are none
    bool bypasses; // it can store past the caches, as Context.bypass asks
} Variant;

// One compiled function, with the numbers that it is called with.
typedef struct {
    CellFunction *function;
    const void *const *numbers;
} Compiled;

static inline void compiled_call(const Compiled *compiled, Context *at) {
    at->numbers = compiled->numbers;
    compiled->function(at);
}

// A long loop is compiled in parts, which take turns on a stretch of a row.
typedef struct {
    Variant variant;
    Compiled *parts;
    int part_count;
    // How many ports, after the loop's own, pass values from one part to a later one. They hold
    // floats and doubles by turns.
    int carried;
} LoopCode;

typedef struct {
    const Stage *stage;
    LoopInput *inputs;
    NodeId *outputs;
    LoopResult *results; // one for each store or reduction
    int input_count, output_count, result_count;
    bool fills_kept; // so it also runs beyond the walls
    bool has_filter, has_tests;

    int size;      // in nodes
    int unroll;    // slices that are computed together, and share their loads: unroll-and-jam
    int streams;   // the most lines that it prefetches for each that it computes
    bool is_slow;  // it has a filter's loop, noise, or an elementary function
    double cycles; // for a vector of cells, roughly

    // Away from the walls, tests such as `ix > 0` or that of a PML have one outcome, so the
    // interior has code without them.
    Box interior;
    Settled *settled;
    int settled_count;

    // It computes cell by cell, straight from the grid. That serves a diagonal,
    // a record, and a reach too long for a tile.
    bool is_cellwise;
    Script *script; // for one that would take minutes to compile, and is interpreted instead

    LoopCode **codes;
    int code_count;
} Loop;

// The axis of a tile that an axis of the grid becomes, and the other way round.
static inline int loop_axis(const Grid *grid, int axis) {
    return grid->dimensions == 2 && axis > 0 ? 3 - axis : axis;
}

Footprint loop_footprint(const Grid *grid, const Footprint *on_grid);

Loop *loop_new(const Program *program, const Stage *stage);
void loop_free(Loop *loop);

// The code for a variant, which is empty until it is compiled.
LoopCode *loop_add_code(Loop *loop, Variant variant);
const LoopCode *loop_find_code(const Loop *loop, Variant variant);

// The number of the input that reads a view.
int loop_input(const Loop *loop, int view);

// The field that an output is stored in, or PLAIN_FIELD.
int loop_output_field(const Loop *loop, int output);

// Whether an input is a packed field that is read only in place. The loop then loads just the cells
// that the field stores. It likewise stores only those of a packed output.
bool loop_reads_packed(const Program *program, const Loop *loop, int input);

// Cycles for a vector, where two fmas start in each.
double loop_operation_cycles(const Node *node);

#endif
