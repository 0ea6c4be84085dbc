#include "model/lower/expression.h"

#include "base/numbers.h"
#include "model/lower/typed.h"

#include <math.h>
#include <stdlib.h>

ExprId expression_add(Expressions *expressions, Node node) {
    ExprId id = graph_add(&expressions->graph, node);
    if (id < expressions->fact_count)
        return id;
    while (expressions->fact_count <= id)
        *APPEND(expressions->facts, expressions->fact_count) = (Facts){0};
    facts_deduce(expressions, id);
    return id;
}

ExprId expression_number(Expressions *expressions, double value) {
    return expression_add(expressions, (Node){.op = OP_CONSTANT, .real = value});
}

static ExprId expression_truth(Expressions *expressions, ExprId id) {
    if (expression_facts(expressions, id).is_truth)
        return id;
    return expression_binary(expressions, OP_NOT_EQUAL, id, expression_number(expressions, 0));
}

static bool equals(const Expressions *expressions, ExprId id, double value) {
    return expression_is_constant(expressions, id) &&
           expression_node(expressions, id).real == value;
}

// Whether dividing by it and multiplying by its reciprocal give the same bits in both precisions.
static bool has_exact_reciprocal(const Expressions *expressions, ExprId id) {
    int exponent = 0;
    return expression_is_constant(expressions, id) &&
           fabs(frexp(expression_node(expressions, id).real, &exponent)) == 0.5 &&
           abs(exponent) < 120;
}

// A mask times an amplitude, such as a point source. The mask is a test of position, and the
// amplitude is the same in every cell. An absent part is 1.
typedef struct {
    ExprId mask, amplitude;
} Masked;

static bool is_mask(const Expressions *expressions, ExprId id) {
    return expression_facts(expressions, id).is_truth &&
           expression_uses(expressions, id, USES_CELL) &&
           !expression_uses(expressions, id, USES_FIELD | USES_NOISE);
}

static bool split_masked(const Expressions *expressions, ExprId id, Masked *parts) {
    Node node = expression_node(expressions, id);
    if (!expression_uses(expressions, id, USES_CELL))
        *parts = (Masked){.amplitude = id};
    else if (is_mask(expressions, id))
        *parts = (Masked){.mask = id};
    else if (node.op == OP_MULTIPLY && is_mask(expressions, node.operand[0]) &&
             !expression_uses(expressions, node.operand[1], USES_CELL))
        *parts = (Masked){node.operand[0], node.operand[1]};
    else
        return false;
    return true;
}

// Keeps a product of masks and amplitudes as one of each, so that a cell does one multiplication.
// As a mask is 0 or 1, that changes no rounding. Gives NO_NODE for any other operation.
static ExprId regroup_masked(Expressions *expressions, Op op, ExprId a, ExprId b) {
    Masked left, right;
    if ((op != OP_MULTIPLY && op != OP_DIVIDE && op != OP_NEGATE) ||
        !split_masked(expressions, a, &left) || !split_masked(expressions, b, &right) ||
        !(left.mask || right.mask) || (op == OP_DIVIDE && right.mask) ||
        (op == OP_NEGATE && !left.amplitude))
        return NO_NODE;
    ExprId one = expression_number(expressions, 1), mask = left.mask ? left.mask : right.mask;
    if (left.mask && right.mask)
        mask = expression_binary(expressions, OP_AND, left.mask, right.mask);
    ExprId amplitude = expression_binary(expressions, op, left.amplitude ? left.amplitude : one,
                                         right.amplitude || !b ? right.amplitude : one);
    if (amplitude == one)
        return mask;
    return expression_add(expressions, (Node){.op = OP_MULTIPLY, .operand = {mask, amplitude}});
}

static ExprId fold(Expressions *expressions, Op op, double a, double b) {
    double own = op_fold(op, a, b, 0);
    return expression_number(expressions, libm_constants_fold(&expressions->libm, op, a, b, own));
}

ExprId expression_apply(Expressions *expressions, Op op, ExprId a, ExprId b, ExprId c) {
    if (op == OP_SELECT || op == OP_NOT || op == OP_AND || op == OP_OR)
        a = expression_truth(expressions, a);
    if (op == OP_AND || op == OP_OR)
        b = expression_truth(expressions, b);
    if (op == OP_SELECT && expression_is_constant(expressions, a))
        return equals(expressions, a, 0) ? c : b;
    if (op == OP_DIVIDE && has_exact_reciprocal(expressions, b)) {
        op = OP_MULTIPLY;
        b = expression_number(expressions, 1 / expression_node(expressions, b).real);
    }
    if (op == OP_MULTIPLY && (equals(expressions, a, 1) || equals(expressions, b, 1)))
        return equals(expressions, a, 1) ? b : a;
    if (expression_is_constant(expressions, a) && (!b || expression_is_constant(expressions, b)))
        return fold(expressions, op, expression_node(expressions, a).real,
                    expression_node(expressions, b).real);
    ExprId masked = regroup_masked(expressions, op, a, b);
    return masked ? masked : expression_add(expressions, (Node){.op = op, .operand = {a, b, c}});
}

ExprId expression_holds(Expressions *expressions, ExprId id) {
    if (expression_facts(expressions, id).is_truth)
        return id;
    ExprId size = expression_binary(expressions, OP_ABS, id, NO_NODE);
    return expression_binary(expressions, OP_LESS, expression_number(expressions, 0), size);
}

ExprId expression_field(Expressions *expressions, int field) {
    return expression_add(expressions, (Node){.op = (Op)EXPR_FIELD, .slot = field});
}

ExprId expression_mark(Expressions *expressions, ExprId id, unsigned uses) {
    return expression_add(expressions,
                          (Node){.op = (Op)EXPR_MARK, .operand = {id}, .slot = (int32_t)uses});
}

ExprId expression_reduce(Expressions *expressions, ReductionKind kind, Region region, ExprId id) {
    return expression_add(
        expressions,
        (Node){.op = (Op)EXPR_REDUCE, .operand = {id}, .slot = region, .offset = {kind}});
}

ExprId expression_sum(Expressions *expressions, ExprId id, Op op, double number) {
    return expression_add(expressions,
                          (Node){.op = (Op)EXPR_REDUCE,
                                 .operand = {id},
                                 .slot = REGION_GRID,
                                 .offset = {REDUCE_SUM, op == OP_DIVIDE && number != 1},
                                 .real = number});
}

ExprId expression_mean(Expressions *expressions, ExprId id) {
    Box box = grid_box(expressions->grid);
    return expression_sum(expressions, id, OP_DIVIDE, (double)box_cells(&box));
}

int expression_add_stencil(Expressions *expressions, Stencil stencil) {
    for (int i = 0; i < stencil.filter.tap_count; i++) {
        const int32_t *offset = stencil.filter.taps[i].offset;
        stencil.sum += stencil.filter.taps[i].weight;
        stencil.largest = fmax(stencil.largest, fabs(stencil.filter.taps[i].weight));
        for (int axis = 0; axis < AXES; axis++) {
            stencil.low[axis] = i ? least(stencil.low[axis], offset[axis]) : offset[axis];
            stencil.high[axis] = i ? greatest(stencil.high[axis], offset[axis]) : offset[axis];
        }
    }
    *APPEND(expressions->stencils, expressions->stencil_count) = stencil;
    return expressions->stencil_count - 1;
}

ExprId expression_stencil(Expressions *expressions, int slot, ExprId id) {
    Filter filter = expressions->stencils[slot].filter;
    if (filter.tap_count == 0)
        return expression_number(expressions, 0);
    if (!expression_uses(expressions, id, USES_CELL))
        return expression_binary(expressions, OP_MULTIPLY,
                                 expression_number(expressions, expressions->stencils[slot].sum),
                                 id);
    return expression_add(expressions,
                          (Node){.op = (Op)EXPR_STENCIL, .operand = {id}, .slot = slot});
}

ExprId expression_as_filter(Expressions *expressions, ExprId id) {
    static const Tap centre = {.weight = 1};
    Facts facts = expression_facts(expressions, id);
    if (!facts.reads_neighbours || !facts.plain || facts.stencils || facts.parts >= LARGEST_SUM / 2)
        return id;
    if (!expressions->identity)
        expressions->identity =
            1 + expression_add_stencil(expressions, (Stencil){.filter = {&centre, 1}});
    return expression_stencil(expressions, expressions->identity - 1, id);
}

void expressions_free(Expressions *expressions) {
    graph_free(&expressions->graph);
    free(expressions->facts);
    free(expressions->stencils);
    free(expressions->walls);
}

static int by_id(const void *a, const void *b) {
    return *(const ExprId *)a - *(const ExprId *)b;
}

int expression_find(const ExprId *needed, int count, ExprId id) {
    if (id == NO_NODE)
        return -1;
    return (int)((const ExprId *)bsearch(&id, needed, (size_t)count, sizeof id, by_id) - needed);
}
