#include "model/lower/response.h"

#include <math.h>
#include <stdlib.h>

Tape response_record(const Expressions *expressions, const Stencil *stencils, const ExprId *roots,
                     int root_count, Arena *arena) {
    int count = 0, taps = 0;
    ExprId *needed = graph_needed(&expressions->graph, roots, root_count, true, &count);
    Node *nodes = arena_new(arena, (size_t)count + 1, sizeof *nodes);
    NodeId *own_roots = arena_new(arena, (size_t)root_count, sizeof *own_roots);
    for (int i = 0; i < count; i++) {
        Node node = expression_node(expressions, needed[i]);
        for (int k = 0; k < MAX_OPERANDS; k++)
            node.operand[k] = 1 + expression_find(needed, count, node.operand[k]);
        taps += (int)node.op == EXPR_STENCIL ? stencils[node.slot].filter.tap_count : 0;
        nodes[i + 1] = node;
    }
    for (int i = 0; i < root_count; i++)
        own_roots[i] = 1 + expression_find(needed, count, roots[i]);
    free(needed);
    return (Tape){nodes, count + 1, own_roots, stencils, expressions->arrays, taps};
}

static double complex phase(const Conditions *conditions, const int32_t offset[AXES]) {
    double angle = 0;
    for (int axis = 0; axis < AXES; axis++)
        angle += conditions->wavenumber[axis] * offset[axis];
    return cexp(I * angle);
}

static double leaf_value(const Node *node, const Conditions *conditions) {
    const Grid *grid = conditions->grid;
    switch ((int)node->op) {
    case OP_CONSTANT: return node->real;
    case OP_INDEX: return conditions->cell[node->slot];
    case EXPR_COORDINATE:
        return grid_coordinate(grid, node->slot, 0) +
               conditions->cell[node->slot] * grid->spacing[node->slot];
    case EXPR_TIME: return conditions->time;
    case OP_STEP: return conditions->step;
    case EXPR_DT: return conditions->dt;
    default: return NAN;
    }
}

static double fold(Op op, double a, double b) {
    return isnan(a) || isnan(b) ? NAN : op_fold(op, a, b, 0);
}

// The derivative of an op by one operand, as a centred difference.
static double slope(Op op, double a, double b, int operand) {
    double h = 1e-5 * fmax(fabs(operand ? b : a), 1e-30), da = operand ? 0 : h, db = h - da;
    return (fold(op, a + da, b + db) - fold(op, a - da, b - db)) / (2 * h);
}

// Gives a node's value, and what it multiplies the wave in each of two operands by.
static double apply(const Tape *tape, const Node *node, const Conditions *conditions,
                    const Response operands[2], double complex gain[2]) {
    double a = operands[0].value, b = operands[1].value;
    gain[0] = gain[1] = 1;
    switch ((int)node->op) {
    case EXPR_MARK: return node->slot & USES_DT && conditions->other_dt ? NAN : a;
    case EXPR_WALLED: return a;
    case EXPR_SHIFT: gain[0] = phase(conditions, node->offset); return a;
    case EXPR_STENCIL: {
        const Stencil *stencil = &tape->stencils[node->slot];
        const Tap *taps = stencil->filter.taps;
        gain[0] = stencil->uses_dt && conditions->other_dt ? NAN : 0;
        for (int i = 0; i < stencil->filter.tap_count; i++)
            gain[0] += taps[i].weight * phase(conditions, taps[i].offset);
        // Freezing a coefficient does not make its derivative 0.
        return stencil->sum == 0 && !fields_any(operands[0].inputs) ? NAN : stencil->sum * a;
    }
    case EXPR_INJECT: gain[0] = 0; return 0;
    case EXPR_REDUCE:
    case OP_SELECT: gain[0] = gain[1] = NAN; return NAN;
    case OP_ADD: break;
    case OP_SUBTRACT: gain[1] = -1; break;
    case OP_NEGATE: gain[0] = -1; break;
    case OP_MULTIPLY: gain[0] = b, gain[1] = a; break;
    case OP_DIVIDE: gain[0] = 1 / b, gain[1] = -a / b / b; break;
    default:
        for (int i = 0; i < 2; i++)
            gain[i] = fields_any(operands[i].inputs) ? slope(node->op, a, b, i) : 0;
    }
    return fold(node->op, a, b);
}

static bool is_zero(const Response *response) {
    return !fields_any(response->inputs) && response->value == 0;
}

// A small wave in an index leaves the entry as it is.
static double look_up(const Tape *tape, const Node *node, const Conditions *conditions,
                      const Response *known) {
    const Entries *entries = &tape->arrays[node->slot];
    double indices[MAX_OPERANDS];
    int count = 0;
    for (; count < MAX_OPERANDS && node->operand[count]; count++)
        indices[count] = known[node->operand[count]].value;
    return entries->uses_dt && conditions->other_dt ? NAN : entries_value(entries, indices, count);
}

static Response respond(const Tape *tape, const Node *node, const Conditions *conditions,
                        const Response *known, double complex *room) {
    if ((int)node->op == EXPR_FIELD)
        return conditions->fields[node->slot];
    if (!node->operand[0])
        return (Response){.value = leaf_value(node, conditions)};
    if ((int)node->op == EXPR_ENTRY)
        return (Response){.value = look_up(tape, node, conditions, known)};
    Response operands[2] = {known[node->operand[0]], known[node->operand[1]]};
    if (node->op == OP_SELECT && !isnan(operands[0].value))
        return known[node->operand[operands[0].value != 0 ? 1 : 2]];
    if ((node->op == OP_MULTIPLY && (is_zero(&operands[0]) || is_zero(&operands[1]))) ||
        (node->op == OP_DIVIDE && is_zero(&operands[0]) && operands[1].value != 0))
        return (Response){0};
    double complex gain[2];
    Response result = {.value = apply(tape, node, conditions, operands, gain)};
    for (int i = 0; i < MAX_OPERANDS; i++)
        fields_join(&result.inputs, known[node->operand[i]].inputs);
    if (!fields_any(result.inputs))
        return result;
    result.gains = room;
    for (int wave = 0; wave < conditions->wave_count; wave++) {
        result.gains[wave] = node->op == OP_SELECT ? NAN : 0;
        for (int i = 0; i < 2; i++)
            result.gains[wave] +=
                fields_any(operands[i].inputs) ? gain[i] * operands[i].gains[wave] : 0;
    }
    return result;
}

const Response *response_evaluate(const Tape *tape, const Conditions *conditions, Arena *arena) {
    Response *known = arena_new(arena, (size_t)tape->count, sizeof *known);
    size_t waves = (size_t)conditions->wave_count;
    double complex *gains = arena_new(arena, (size_t)tape->count * waves, sizeof *gains);
    for (int i = 1; i < tape->count; i++)
        known[i] = respond(tape, &tape->nodes[i], conditions, known, gains + (size_t)i * waves);
    return known;
}
