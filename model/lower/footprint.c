#include "model/lower/footprint.h"

#include "base/numbers.h"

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

// How far an operand's cells lie past one wall, given how far those of its user do.
static int operand_cells(const Expressions *expressions, ExprId id, int operand, int axis, int side,
                         bool filters, int cells) {
    Node node = expression_node(expressions, id);
    const Grid *grid = expressions->grid;
    unsigned guards = 0;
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
    case OP_SELECT:
        guards = operand == 1 ? expression_facts(expressions, node.operand[0]).guards : 0;
        break;
    case OP_AND: guards = expression_facts(expressions, id).guards; break;
    default: break;
    }
    return guards >> (2 * axis + side) & 1 && cells > -1 ? -1 : cells;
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
