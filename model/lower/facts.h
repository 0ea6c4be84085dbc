// The graph of expressions, and what is known of each from its operands.
#ifndef CUSIM_MODEL_LOWER_FACTS_H
#define CUSIM_MODEL_LOWER_FACTS_H

#include "model/lower/libm_constants.h"
#include "model/model.h"
#include "model/program.h"

// An expression is a Node of a graph of its own. Arithmetic, OP_CONSTANT (`real`), OP_STEP,
// OP_UNIFORM and OP_NORMAL (`integer` is the key) mean what they do in a program. So does OP_INDEX
// if `integer` is set; otherwise it is the user's index, which wraps, and stops at a wall.
typedef NodeId ExprId;

enum { MOST_FIELDS = MOST_STATE_FIELDS };

// The `integer` of an EXPR_FIELD that a solve is for.
enum { FIELD_UNKNOWN = 2 };

enum {
    EXPR_FIELD = OP_COUNT, // field `slot`; a Runge-Kutta stage stands in for it unless `integer`
    EXPR_COORDINATE,       // along axis `slot`
    EXPR_TIME,   // if `integer`, at `real` steps from the start of the step, whatever the context
    EXPR_DT,     // a varying step if `integer`. A fixed one is a constant, but in symbolic formulas
    EXPR_SCALAR, // scalar `slot`. The user's are series `integer` - 1, and a stage stands in for
                 // them
    EXPR_PREVIOUS, // of series `slot`
    EXPR_SHIFT,    // the operand at the cell + `offset`
    EXPR_STENCIL,  // Expressions.stencils[slot] over the operand
    EXPR_REDUCE,   // offset[0] is the ReductionKind, `slot` the Region, `integer` a cell's number.
                   // A sum is multiplied by `real`, or divided if offset[1] is set
    EXPR_MARK,     // the operand, kept whole, with the uses in `slot`; it is series `integer` - 1
    EXPR_EXTENDED, // a field, but operand 1, if any, past the set of sides in `slot`
    EXPR_WALLED,   // the operand, but Expressions.walls[slot] give its value outside the grid
    EXPR_ENTRY,    // of Expressions.arrays[slot], with an operand for each index, in NumPy's order
    EXPR_NAME,     // symbol number `slot`, which has no value, as the argument of a call
    EXPR_POINT,    // the number of a point
    EXPR_INJECT,   // the operand, spread from set `slot`
};

enum {
    // A reduction hides these.
    USES_IX = 1 << 0, // and the next two bits for iy and iz
    USES_COORDINATE = 1 << 3,
    USES_FIELD = 1 << 4,
    USES_NOISE = 1 << 5,
    USES_RAW_COORDINATE = 1 << 6, // not through a rounding or a test
    USES_DDX = 1 << 7,            // and the next two bits for ddy and ddz
    // And passes these on.
    USES_GRID = 1 << 10, // its walls or neighbours, which an array's value lacks
    USES_TIME = 1 << 11,
    USES_REDUCTION = 1 << 12,
    USES_SERIES = 1 << 13,
    USES_PREVIOUS = 1 << 14,
    USES_PREVIOUS_IN_REDUCTION = 1 << 15,
    USES_DECOUPLING = 1 << 16, // a first derivative of one on the same axis
    USES_DT = 1 << 17,
    USES_STATE_SCALAR = 1 << 23,
    USES_WALLED = 1 << 24, // a definition with walls of its own
    USES_POINT = 1 << 28,  // its number. An injection hides this
    USES_INJECT = 1 << 29, // it comes with USES_NOISE, since neither can be moved

    USES_INDEX = 7 * USES_IX,
    USES_CELL = USES_INDEX | USES_COORDINATE | USES_FIELD | USES_NOISE | USES_POINT,
    USES_SCALAR = USES_REDUCTION | USES_PREVIOUS | USES_STATE_SCALAR,
};

enum {
    LARGEST_WRITTEN_STENCIL = 128, // taps; a larger one stays a loop
    LARGEST_SUM = 2048,            // parts that are collected at once, which keeps time linear
};

typedef struct {
    Filter filter;             // in memory order
    int low[AXES], high[AXES]; // its extreme offsets
    double sum, largest;       // of its weights, and of their sizes
    int derivative;            // 1 or 2, or 0 for a user's array
    int axis;                  // of a derivative
    bool staggered;            // it lies half a cell away
    bool uses_dt;              // its weights do
    int filters[2]; // 1 + its index among the program's float64 and float32 filters, or 0
} Stencil;

// g and transfer are NO_NODE if the wall lacks them.
typedef struct {
    WallKind kind;
    ExprId g, transfer;
} WallFormulas;

// A definition's walls on one axis.
typedef struct {
    int axis;
    WallFormulas sides[2];
} AxisWalls;

// The values of a user's array, x fastest. They outlive the lowering.
typedef struct {
    const char *name;
    Shape shape;
    const double *values;
    bool uses_dt;
    int lookups[2]; // 1 + its index among the program's float64 and float32 lookups, or 0
} Entries;

// The range of one of `count` indices. A single one runs through a whole row or column.
static inline int64_t entries_extent(const Entries *entries, int count, int index) {
    const int64_t *size = entries->shape.size;
    return count == 1 ? size[0] * size[1] * size[2] : size[count - 1 - index];
}

// The entry at rounded indices, or NaN.
double entries_value(const Entries *entries, const double *indices, int count);

// What is known of an expression from its operands.
typedef struct {
    unsigned uses;
    FieldSet fields;             // that it reads, in reductions too
    uint64_t scalars;            // likewise, as scalar_bit gives them
    int low[AXES], high[AXES];   // the extreme offsets that it reads, if it uses the cell
    int last_field, last_series; // 1 + the highest that it reads, or 0
    int reduction_depth;
    double loop_taps; // a cell, through the deepest nest of large stencils
    bool is_truth;
    bool vanishes; // it is a constant 0, or a multiple of one

    // A linear expression is a sum, a constant multiple, a shift or a written-out stencil.
    bool linear;
    int parts;             // how many a collection of its terms visits
    bool reads_neighbours; // it reads a field's neighbours through linear operations alone
    bool sum;              // it has several terms
    bool stencils;  // all of its terms come from stencils, so a divisor may join their weights
    bool plain;     // its terms are fields and constants
    int only_field; // 1 + the one field in a plain expression, or 0
} Facts;

typedef struct {
    Graph graph;
    Facts *facts;
    int fact_count;
    Stencil *stencils;
    int stencil_count;
    int identity; // 1 + the slot of the stencil that changes nothing, or 0
    AxisWalls *walls;
    int wall_count;
    Entries *arrays; // by number, filled in when one is first looked up
    const Grid *grid;
    LibmConstants libm;
} Expressions;

// Scalars may share a bit.
static inline uint64_t scalar_bit(int scalar) {
    return UINT64_C(1) << scalar % 64;
}

// Fills in the facts of a new expression, from those of its operands.
void facts_deduce(Expressions *expressions, ExprId id);

// Whether collecting the terms of linear expression `id` goes on into its operand.
bool expression_opens(const Expressions *expressions, ExprId id, ExprId operand);

// These two are copies, as the arrays move.
static inline Node expression_node(const Expressions *expressions, ExprId id) {
    return expressions->graph.nodes[id];
}

static inline Facts expression_facts(const Expressions *expressions, ExprId id) {
    return expressions->facts[id];
}

static inline bool expression_uses(const Expressions *expressions, ExprId id, unsigned uses) {
    return expressions->facts[id].uses & uses;
}

static inline bool expression_is_constant(const Expressions *expressions, ExprId id) {
    return id != NO_NODE && expressions->graph.nodes[id].op == OP_CONSTANT;
}

#endif
