#include "model/lower/footprint.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

// By expression: how far past the walls it is evaluated.
typedef struct {
    bool reached;
    Footprint footprint;
} Extent;

static void widen_overhang(Overhang *overhang, Overhang other) {
    if (other.cells > overhang->cells)
        *overhang = other;
}

static void widen(Footprint *footprint, const Footprint *other) {
    for (int axis = 0; axis < AXES; axis++) {
        for (int side = 0; side < 2; side++) {
            widen_overhang(&footprint->all[axis][side], other->all[axis][side]);
            widen_overhang(&footprint->unfiltered[axis][side], other->unfiltered[axis][side]);
        }
    }
}

static void reach(Extent *extent, const Footprint *footprint) {
    if (!extent->reached)
        *extent = (Extent){true, *footprint};
    widen(&extent->footprint, footprint);
}

// The search of a condition for tests of the index, at one wall.
typedef struct {
    const Expressions *expressions;
    int axis, side;
    int visits_left; // keeps the time linear
} Guard;

enum { MOST_GUARD_VISITS = 48 };

static int narrow_by_comparison(const Guard *guard, Node test, bool outcome, int cells) {
    bool index_first = expression_is_constant(guard->expressions, test.operand[1]);
    Node index = expression_node(guard->expressions, test.operand[!index_first]);
    Node bound = expression_node(guard->expressions, test.operand[index_first]);
    if (index.op != OP_INDEX || index.slot != guard->axis || bound.op != OP_CONSTANT)
        return cells;
    double last = (double)guard->expressions->grid->size[guard->axis] - 1;
    double limit = guard->side ? bound.real - last : -bound.real; // in cells past the wall
    if (!(limit <= cells))
        return cells;
    limit = fmax(limit, -LONGEST_REACH);
    if (test.op == OP_EQUAL || test.op == OP_NOT_EQUAL)
        return (test.op == OP_EQUAL) == outcome ? (int)floor(limit) : cells - (limit == cells);
    bool index_is_lower = index_first == outcome, strict = (test.op == OP_LESS) == outcome;
    if (index_is_lower != guard->side)
        return cells;
    return (int)(strict ? ceil(limit) - 1 : floor(limit));
}

// Of the cells up to `cells` past the wall, the farthest where a condition may have this outcome.
static int narrow(Guard *guard, ExprId condition, bool outcome, int cells) {
    Node node = expression_node(guard->expressions, condition);
    if (!expression_uses(guard->expressions, condition, USES_IX << guard->axis) ||
        guard->visits_left-- <= 0)
        return cells;
    switch ((int)node.op) {
    case EXPR_MARK: return narrow(guard, node.operand[0], outcome, cells);
    case OP_NOT: return narrow(guard, node.operand[0], !outcome, cells);
    case OP_AND:
    case OP_OR: {
        int first = narrow(guard, node.operand[0], outcome, cells);
        bool needs_both = (node.op == OP_AND) == outcome;
        int second = narrow(guard, node.operand[1], outcome, needs_both ? first : cells);
        return needs_both || second > first ? second : first;
    }
    case OP_LESS:
    case OP_LESS_EQUAL:
    case OP_EQUAL:
    case OP_NOT_EQUAL: return narrow_by_comparison(guard, node, outcome, cells);
    default: return cells;
    }
}

// How far an operand's cells lie past one wall, given how far those of its user do.
static int operand_cells(const Expressions *expressions, ExprId id, int operand, int axis, int side,
                         bool filters, int cells) {
    Node node = expression_node(expressions, id);
    const Grid *grid = expressions->grid;
    Guard guard = {expressions, axis, side, MOST_GUARD_VISITS};
    switch ((int)node.op) {
    case EXPR_SHIFT: return cells + (side ? node.offset[axis] : -node.offset[axis]);
    case EXPR_STENCIL: {
        const Stencil *stencil = &expressions->stencils[node.slot];
        bool counts = filters || stencil->derivative > 0;
        return cells + (!counts ? 0 : side ? stencil->high[axis] : -stencil->low[axis]);
    }
    case EXPR_REDUCE: {
        int64_t cell[AXES];
        cell_locate(grid->size, node.integer, cell);
        int64_t margin = side ? grid->size[axis] - 1 - cell[axis] : cell[axis];
        return node.slot == REGION_CELL ? -(int)least(margin, LONGEST_REACH) : 0;
    }
    case OP_SELECT: return operand ? narrow(&guard, node.operand[0], operand == 1, cells) : cells;
    case OP_AND:
    case OP_OR: return narrow(&guard, id, node.op == OP_AND, cells);
    default: return cells;
    }
}

static void pass_down(const Expressions *expressions, ExprId id, Extent *extents) {
    Node node = expression_node(expressions, id);
    for (int i = 0; i < MAX_OPERANDS && node.operand[i]; i++) {
        Footprint footprint = extents[id].footprint;
        for (int axis = 0; axis < AXES; axis++) {
            for (int side = 0; side < 2; side++) {
                int *all = &footprint.all[axis][side].cells;
                int *unfiltered = &footprint.unfiltered[axis][side].cells;
                *all = operand_cells(expressions, id, i, axis, side, true, *all);
                *unfiltered = operand_cells(expressions, id, i, axis, side, false, *unfiltered);
            }
        }
        reach(&extents[node.operand[i]], &footprint);
    }
}

void footprint_measure(const Lowering *lowering, Footprint *footprints) {
    const Expressions *expressions = &lowering->expressions;
    Extent *extents = memory_new((size_t)expressions->graph.count, sizeof *extents);
    for (int root = 0; root < lowering->root_count; root++) {
        Footprint whole_grid;
        for (int axis = 0; axis < AXES; axis++)
            for (int side = 0; side < 2; side++)
                whole_grid.all[axis][side] = whole_grid.unfiltered[axis][side] =
                    (Overhang){0, root};
        reach(&extents[lowering->roots[root].expression], &whole_grid);
    }
    for (int field = 0; field < lowering->program->state_count; field++)
        footprints[field] = (Footprint){0};
    for (ExprId id = expressions->graph.count - 1; id > NO_NODE; id--) {
        Node node = expression_node(expressions, id);
        if (extents[id].reached && (int)node.op == EXPR_FIELD)
            widen(&footprints[node.slot], &extents[id].footprint);
        else if (extents[id].reached)
            pass_down(expressions, id, extents);
    }
    free(extents);
}
