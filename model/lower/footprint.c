#include "model/lower/footprint.h"

#include "base/numbers.h"
#include "model/lower/guards.h"

#include <stdlib.h>

// Stands for no read of a kind: no reach makes up for it.
enum { NO_READ = -(1 << 28) };

// By expression: how far past the walls it is evaluated.
typedef struct {
    bool reached;
    Footprint footprint;
} Extent;

static void widen(Footprint *footprint, const Footprint *other) {
    for (int kind = 0; kind < READ_KINDS; kind++)
        for (int side = 0; side < SIDES; side++)
            if (other->depth[kind][side].cells > footprint->depth[kind][side].cells)
                footprint->depth[kind][side] = other->depth[kind][side];
}

static void reach(Extent *extent, const Footprint *footprint) {
    if (!extent->reached)
        *extent = (Extent){true, *footprint};
    widen(&extent->footprint, footprint);
}

static int outward(const int low[AXES], const int high[AXES], int side) {
    return side % 2 ? high[side / 2] : -low[side / 2];
}

// The condition under which a node's value depends on an operand, or NO_NODE.
static ExprId guard_of(const Node *node, ExprId id, int operand, bool thorough, bool *outcome) {
    *outcome = node->op == OP_SELECT ? operand == 1 : node->op != OP_OR;
    if (node->op == OP_SELECT)
        return operand ? node->operand[0] : NO_NODE;
    if (node->op == OP_MULTIPLY && thorough)
        return node->operand[!operand];
    return node->op == OP_AND || node->op == OP_OR ? id : NO_NODE;
}

static void apply_guard(Lowering *lowering, ExprId id, int operand, bool thorough,
                        Footprint *footprint) {
    Node node = expression_node(&lowering->expressions, id);
    Facts facts = expression_facts(&lowering->expressions, node.operand[operand]);
    bool outcome = true;
    ExprId condition = guard_of(&node, id, operand, thorough, &outcome);
    if (!expression_uses(&lowering->expressions, condition, USES_INDEX | USES_COORDINATE))
        return;
    Guard guard = {.lowering = lowering};
    for (int side = 0; side < SIDES; side++)
        guard.margins[side / 2] =
            greatest(guard.margins[side / 2], footprint->depth[READS_ALL][side].cells);
    for (int side = 0; side < 2 * lowering->program->grid.dimensions; side++) {
        guard.axis = side / 2;
        guard.side = side % 2;
        guard.thorough =
            thorough && facts.uses & USES_FIELD && !lowering->program->grid.periodic[side / 2];
        guard.harmless = -outward(facts.low, facts.high, side);
        for (int kind = 0; kind < READ_KINDS; kind++) {
            int *cells = &footprint->depth[kind][side].cells;
            *cells = guard_narrow(&guard, condition, outcome, *cells);
        }
    }
}

// Moves a footprint from the cells of a node to those of its operand.
static void apply_reach(const Expressions *expressions, const Node *node, Footprint *footprint) {
    const Grid *grid = expressions->grid;
    for (int side = 0; side < SIDES; side++) {
        int axis = side / 2;
        const Stencil *stencil =
            (int)node->op == EXPR_STENCIL ? &expressions->stencils[node->slot] : NULL;
        if (stencil && stencil->derivative > 0 && stencil->axis == axis)
            footprint->depth[READS_PHYSICAL][side] = footprint->depth[READS_ALL][side];
        for (int kind = 0; kind < READ_KINDS; kind++) {
            int *cells = &footprint->depth[kind][side].cells;
            if (stencil && (kind != READS_UNFILTERED || stencil->derivative > 0)) {
                *cells += outward(stencil->low, stencil->high, side);
            } else if ((int)node->op == EXPR_SHIFT) {
                *cells += outward(node->offset, node->offset, side);
            } else if ((int)node->op == EXPR_REDUCE && *cells > NO_READ / 2) {
                int64_t cell[AXES];
                cell_locate(grid->size, node->integer, cell);
                int64_t margin = side % 2 ? grid->size[axis] - 1 - cell[axis] : cell[axis];
                *cells = node->slot == REGION_CELL ? -(int)least(margin, LONGEST_REACH) : 0;
            }
        }
    }
}

// A definition is evaluated only up to the walls that it names, and at the images of cells past
// them.
static void apply_walls(const Expressions *expressions, const AxisWalls *walls,
                        Footprint *footprint) {
    int size = (int)least(expressions->grid->size[walls->axis], 2 * LONGEST_REACH);
    for (int side = 2 * walls->axis; side < 2 * walls->axis + 2; side++) {
        int depth = footprint->depth[READS_ALL][side].cells;
        if (depth <= 0 || walls->sides[side % 2].kind == WALL_UNSET)
            continue;
        for (int kind = 0; kind < READ_KINDS; kind++) {
            int *own = &footprint->depth[kind][side].cells,
                *far = &footprint->depth[kind][side ^ 1].cells;
            *own = least(*own, 0);
            if (*far > NO_READ / 2)
                *far = greatest(*far, least(depth + 1 - size, 0));
        }
    }
}

// The field is read up to its extended sides, and the formula only past them. False for no cell.
static bool apply_extension(const Expressions *expressions, const Node *node, int operand,
                            Footprint *footprint, Footprint *fields) {
    unsigned passed = 0;
    for (int side = 0; side < SIDES; side++)
        passed |= (unsigned)(footprint->depth[READS_ALL][side].cells > 0) << side & node->slot;
    Footprint *own = &fields[expression_node(expressions, node->operand[0]).slot];
    *(node->operand[1] ? &own->extended_sides : &own->stale_sides) |= passed;
    for (int side = 0; side < SIDES; side++) {
        int limit = LONGEST_REACH;
        if (operand == 0 && passed >> side & 1)
            limit = 0;
        else if (operand == 1 && passed == 1U << (side ^ 1))
            limit = -(int)least(expressions->grid->size[side / 2], LONGEST_REACH);
        for (int kind = 0; kind < READ_KINDS; kind++)
            footprint->depth[kind][side].cells = least(footprint->depth[kind][side].cells, limit);
    }
    return operand == 0 || passed;
}

static Footprint whole_grid(const Root *roots, int root) {
    Footprint footprint = {0};
    for (int kind = 0; kind < READ_KINDS; kind++)
        for (int side = 0; side < SIDES; side++)
            footprint.depth[kind][side] =
                (GhostDepth){kind == READS_PHYSICAL && !roots[root].is_rate ? NO_READ : 0, root};
    return footprint;
}

Status footprint_measure(Lowering *lowering, const Root *roots, int root_count, bool thorough,
                         Footprint *footprints) {
    const Expressions *expressions = &lowering->expressions;
    ExprId *ids = memory_new((size_t)root_count, sizeof *ids);
    for (int root = 0; root < root_count; root++)
        ids[root] = roots[root].expression;
    int count = 0;
    ExprId *needed = graph_needed(&expressions->graph, ids, root_count, true, &count);
    Extent *extents = memory_new((size_t)count, sizeof *extents);
    for (int root = 0; root < root_count; root++) {
        Footprint footprint = whole_grid(roots, root);
        reach(&extents[expression_find(needed, count, ids[root])], &footprint);
    }
    for (int field = 0; field < lowering->program->state_count; field++)
        footprints[field] = (Footprint){0};
    for (int i = count - 1; i >= 0; i--) {
        Node node = expression_node(expressions, needed[i]);
        if (extents[i].reached && (int)node.op == EXPR_FIELD)
            widen(&footprints[node.slot], &extents[i].footprint);
        for (int k = 0; extents[i].reached && k < MAX_OPERANDS && node.operand[k]; k++) {
            Footprint footprint = extents[i].footprint;
            if (!fields_any(expression_facts(expressions, node.operand[k]).fields) ||
                ((int)node.op == EXPR_EXTENDED &&
                 !apply_extension(expressions, &node, k, &footprint, footprints)))
                continue;
            if ((int)node.op == EXPR_WALLED)
                apply_walls(expressions, &expressions->walls[node.slot], &footprint);
            apply_reach(expressions, &node, &footprint);
            apply_guard(lowering, needed[i], k, thorough, &footprint);
            reach(&extents[expression_find(needed, count, node.operand[k])], &footprint);
        }
    }
    free(extents);
    free(needed);
    free(ids);
    return lowering_spend(lowering, roots[0].source, count);
}
