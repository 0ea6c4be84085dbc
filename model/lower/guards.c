#include "model/lower/guards.h"

#include "model/lower/expand.h"

#include <math.h>
#include <stdlib.h>

// Keeps the time linear.
enum { MOST_VISITS = 48 };

// Operations that a model's conditions may take in all, cell by cell: about two seconds, or the
// faces of a grid of 1000^3 cells. Past that, a condition guards nothing.
static const double most_evaluations = 2e8;

static int narrow_by_comparison(const Guard *guard, Node test, bool outcome, int layer) {
    const Expressions *expressions = &guard->lowering->expressions;
    bool index_first = expression_is_constant(expressions, test.operand[1]);
    Node index = expression_node(expressions, test.operand[!index_first]);
    Node bound = expression_node(expressions, test.operand[index_first]);
    if (index.op != OP_INDEX || index.slot != guard->axis || bound.op != OP_CONSTANT)
        return layer;
    double last = (double)expressions->grid->size[guard->axis] - 1;
    double limit = guard->side ? bound.real - last : -bound.real; // as a layer
    if (!(limit <= layer))
        return layer;
    limit = fmax(limit, -LONGEST_REACH);
    if (test.op == OP_EQUAL || test.op == OP_NOT_EQUAL)
        return (test.op == OP_EQUAL) == outcome ? (int)floor(limit) : layer - (limit == layer);
    bool index_is_lower = index_first == outcome, strict = (test.op == OP_LESS) == outcome;
    if (index_is_lower != guard->side)
        return layer;
    return (int)(strict ? ceil(limit) - 1 : floor(limit));
}

static bool search_layer(Lowering *lowering, Program *own, NodeId root, bool outcome, Box box) {
    int count = 0;
    bool used[AXES] = {0}, found = false;
    NodeId *needed = graph_needed(&own->graph, &root, 1, false, &count);
    for (int i = 0; i < count; i++)
        if (own->graph.nodes[needed[i]].op == OP_INDEX)
            used[own->graph.nodes[needed[i]].slot] = true;
    free(needed);
    int64_t size[AXES], cell[AXES];
    for (int axis = 0; axis < AXES; axis++)
        size[axis] = used[axis] ? box_extent(&box, axis) : 1;
    Evaluator *evaluator = evaluator_new(own, &root, 1);
    for (int64_t i = 0; !found && i < size[0] * size[1] * size[2]; i++) {
        cell_locate(size, i, cell);
        for (int axis = 0; axis < AXES; axis++)
            cell[axis] += box.begin[axis];
        double value = 0;
        evaluator_run_at(evaluator, cell, &value);
        lowering->guard_evaluations += count;
        found = (value != 0) == outcome || lowering->guard_evaluations > most_evaluations;
    }
    evaluator_free(evaluator);
    return found;
}

// Whether a function of position has this outcome anywhere in a layer.
static bool layer_has(const Guard *guard, ExprId condition, bool outcome, int layer) {
    Lowering *lowering = guard->lowering;
    const Grid *grid = &lowering->program->grid;
    Box box = grid_box(grid);
    Node question = {.operand = {condition, guard->side, outcome}, .slot = guard->axis};
    for (int axis = 0; axis < AXES; axis++) {
        question.offset[axis] = axis == guard->axis ? layer : guard->margins[axis];
        box.begin[axis] -= guard->margins[axis];
        box.end[axis] += guard->margins[axis];
    }
    box.begin[guard->axis] = guard->side ? grid->size[guard->axis] - 1 + layer : -layer;
    box.end[guard->axis] = box.begin[guard->axis] + 1;
    NodeId id = graph_add(&lowering->guard_questions, question);
    if (id <= lowering->guard_answer_count)
        return lowering->guard_answers[id - 1];

    Program own = {.grid = *grid};
    NodeId root = NO_NODE;
    Root formula = {.expression = condition, .source = &(Source){.setting = ""}};
    bool found = lowering->guard_evaluations > most_evaluations ||
                 expand_apart(lowering, formula, &own, &root) != STATUS_OK ||
                 search_layer(lowering, &own, root, outcome, box);
    program_free(&own);
    *APPEND(lowering->guard_answers, lowering->guard_answer_count) = found;
    return found;
}

static int narrow(const Guard *guard, ExprId condition, bool outcome, int layer, int *visits);

static int narrow_by_parts(const Guard *guard, Node node, bool outcome, int layer, int *visits) {
    if (node.op == OP_MULTIPLY && guard->thorough && outcome)
        node.op = OP_AND;
    switch ((int)node.op) {
    case EXPR_MARK: return narrow(guard, node.operand[0], outcome, layer, visits);
    case OP_NOT: return narrow(guard, node.operand[0], !outcome, layer, visits);
    case OP_NEGATE:
    case OP_DIVIDE:
        return guard->thorough && outcome ? narrow(guard, node.operand[0], true, layer, visits)
                                          : layer;
    case OP_AND:
    case OP_OR: {
        int first = narrow(guard, node.operand[0], outcome, layer, visits);
        bool needs_both = (node.op == OP_AND) == outcome;
        int second = narrow(guard, node.operand[1], outcome, needs_both ? first : layer, visits);
        return needs_both || second > first ? second : first;
    }
    case OP_LESS:
    case OP_LESS_EQUAL:
    case OP_EQUAL:
    case OP_NOT_EQUAL: return narrow_by_comparison(guard, node, outcome, layer);
    default: return layer;
    }
}

static int narrow(const Guard *guard, ExprId condition, bool outcome, int layer, int *visits) {
    const Expressions *expressions = &guard->lowering->expressions;
    Facts facts = expression_facts(expressions, condition);
    unsigned wanted = guard->thorough ? USES_INDEX | USES_COORDINATE : USES_IX << guard->axis;
    if (!(facts.uses & wanted) || (*visits)++ >= MOST_VISITS)
        return layer;
    unsigned changing = USES_WALLED | USES_FIELD | USES_NOISE | USES_TIME | USES_SCALAR;
    if (!guard->thorough || facts.uses & changing || facts.loop_taps > 0)
        return narrow_by_parts(guard, expression_node(expressions, condition), outcome, layer,
                               visits);
    while (layer > guard->harmless && !layer_has(guard, condition, outcome, layer))
        layer--;
    return layer;
}

int guard_narrow(const Guard *guard, ExprId condition, bool outcome, int layer) {
    Guard quick = *guard;
    quick.thorough = false;
    layer = narrow(&quick, condition, outcome, layer, &(int){0});
    if (!guard->thorough || layer <= guard->harmless)
        return layer;
    return narrow(guard, condition, outcome, layer, &(int){0});
}
