#include "kernels/cuda/ring/interior.h"

#include "plan/dependence.h"
#include "plan/ranges.h"

#include <stdlib.h>

static const double least_saving = 0.1;        // of a cell's instructions
static const double wall_instructions = 2;     // for each value that is read beyond a wall
static const double ghost_instructions = 6;    // more, if its ghost cells are filled
static const double absent_instructions = 1.5; // to find that a packed cell is not stored

// The indices between some spans, if those only line the walls. Spans that do not touch a wall,
// such as a source's, do not count: moving them must not change the kernel.
static bool find_middle(Spans spans, int64_t size, int64_t middle[2]) {
    int64_t thickest = greatest(size / 8, least(32, size / 4));
    middle[0] = 0;
    middle[1] = size;
    for (int i = 0; i < spans.count; i++) {
        if (spans.begin[i] == 0 && spans.end[i] <= thickest)
            middle[0] = spans.end[i];
        else if (spans.end[i] == size && spans.begin[i] >= size - thickest)
            middle[1] = spans.begin[i];
        else
            return false;
    }
    return true;
}

static bool narrow(Interior *interior, const Grid *grid, int axis, Spans avoided) {
    int64_t middle[2];
    if (!find_middle(avoided, grid->size[axis], middle))
        return false;
    int own = ring_axis(grid, axis);
    interior->begin[own] = (int)greatest(interior->begin[own], middle[0]);
    interior->end[own] = (int)least(interior->end[own], middle[1]);
    return true;
}

// The axis on which a field is stored only along the walls, or -1.
static int lined_axis(const Program *program, int field) {
    int64_t middle[2];
    for (int axis = 0; axis < program->grid.dimensions; axis++)
        if (field_skips(program, field, axis) &&
            find_middle(program->fields[field].stored[axis], program->grid.size[axis], middle))
            return axis;
    return -1;
}

bool interior_lacks(const Program *program, int field) {
    return lined_axis(program, field) >= 0;
}

static bool avoid_field(Interior *interior, const Program *program, int field) {
    int axis = lined_axis(program, field);
    return axis >= 0 && narrow(interior, &program->grid, axis, program->fields[field].stored[axis]);
}

static Settled settle_test(Interior *interior, const Program *program, NodeId id, Dependence on) {
    for (int axis = 0; axis < AXES && !on.changes; axis++) {
        if (on.axes != 1U << axis)
            continue;
        Range range = range_of_condition(program, id, axis, 0);
        if (narrow(interior, &program->grid, axis, range.holds))
            return IS_FALSE;
        if (narrow(interior, &program->grid, axis, range.fails))
            return IS_TRUE;
    }
    return VARIES;
}

// The operand that a select comes to, or NO_NODE.
static NodeId chosen_operand(const Node *node, const Settled *known) {
    if (node->op != OP_SELECT || known[node->operand[0]] == VARIES)
        return NO_NODE;
    return node->operand[known[node->operand[0]] == IS_TRUE ? 1 : 2];
}

static Settled settle_logic(const Node *node, const Settled *known) {
    Settled a = known[node->operand[0]], b = known[node->operand[1]];
    if (node->op == OP_NOT)
        return a == VARIES ? VARIES : a == IS_TRUE ? IS_FALSE : IS_TRUE;
    Settled decisive = node->op == OP_AND ? IS_FALSE : IS_TRUE;
    return a == decisive || b == decisive ? decisive : a == b ? a : VARIES;
}

// Fills `known`, which is by node.
static void settle_nodes(Interior *interior, const Program *program, const Level *level,
                         Settled *known) {
    int count;
    NodeId *needed =
        graph_needed(&program->graph, level->outputs, level->output_count, false, &count);
    Dependence *dependences = dependences_find(&program->graph, needed, count);
    for (const NodeId *id = needed; id < needed + count; id++) {
        const Node *node = &program->graph.nodes[*id];
        if (node->op == OP_LOAD)
            known[*id] = interior->zeros[levels_find_read(level, *id)->source] ? IS_ZERO : VARIES;
        else if (node->op == OP_NOT || node->op == OP_AND || node->op == OP_OR)
            known[*id] = settle_logic(node, known);
        else if (node->op == OP_SELECT)
            known[*id] = known[chosen_operand(node, known)];
        else if (node->type == TYPE_BOOL)
            known[*id] = settle_test(interior, program, *id, dependences[*id]);
        else
            known[*id] = VARIES;
    }
    free(dependences);
    free(needed);
}

// Counts the work that the outputs still need.
static InnerLevel what_is_left(Levels *levels, const Level *level, const Settled *known) {
    const Graph *graph = &levels->program->graph;
    const Order *order = &level->order;
    InnerLevel inner = {.values = arena_new(&levels->arena, (size_t)order->count, sizeof(Settled))};
    bool *wanted = memory_new((size_t)graph->count, sizeof *wanted);
    for (int i = 0; i < level->output_count; i++)
        wanted[level->outputs[i]] = true;
    for (int place = order->count - 1; place >= 0; place--) {
        const Placed *item = &order->items[place];
        const Node *node = &graph->nodes[item->node];
        inner.values[place] = known[item->node];
        if (!wanted[item->node] || known[item->node] != VARIES)
            continue;
        NodeId chosen = chosen_operand(node, known);
        for (int k = 0; k < MAX_OPERANDS; k++)
            wanted[chosen ? chosen : node->operand[k]] = true;
        if (!chosen)
            order_count_work(graph, item, &inner.instructions, &inner.doubles);
    }
    free(wanted);
    return inner;
}

static bool saves_enough(const Levels *levels, const Interior *interior) {
    double whole = 0, saved = 0;
    for (int i = 0; i < levels->level_count; i++) {
        whole += levels->levels[i].order.instructions + levels->levels[i].read_count;
        saved += levels->levels[i].order.instructions - interior->levels[i].instructions;
    }
    for (int i = 0; i < levels->source_count; i++) {
        const Source *source = &levels->sources[i];
        saved += interior->zeros[i] * absent_instructions + source->folds * ghost_instructions;
        for (int axis = 0; axis < AXES && source->level >= 0 && source->view >= 0; axis++)
            if (footprint_reach(&source->outside, axis) > 0 &&
                !levels->program->grid.periodic[ring_axis(&levels->program->grid, axis)]) {
                saved += wall_instructions;
                break;
            }
    }
    return saved >= least_saving * whole;
}

Levels *interior_attach(Levels *levels) {
    enum { UNBOUNDED = 1 << 29 };
    const Program *program = levels->program;
    const Grid *grid = &program->grid;
    Interior *interior = arena_new(&levels->arena, 1, sizeof *interior);
    interior->levels = arena_new(&levels->arena, (size_t)levels->level_count, sizeof(InnerLevel));
    interior->zeros = arena_new(&levels->arena, (size_t)levels->source_count, sizeof(bool));
    for (int axis = 0; axis < AXES; axis++) {
        interior->begin[ring_axis(grid, axis)] = -UNBOUNDED;
        interior->end[ring_axis(grid, axis)] = UNBOUNDED;
        if (axis < grid->dimensions && !grid->periodic[axis])
            narrow(interior, grid, axis, (Spans){0});
    }
    for (int i = 0; i < levels->result_count; i++)
        avoid_field(interior, program, levels->results[i].field);
    Settled *known = memory_new((size_t)program->graph.count, sizeof *known);
    for (int number = -1; number < levels->level_count; number++) {
        const Level *level = number < 0 ? NULL : &levels->levels[number];
        if (level) {
            settle_nodes(interior, program, level, known);
            interior->levels[number] = what_is_left(levels, level, known);
        }
        for (int i = 0; i < levels->source_count; i++) {
            int own = levels->sources[i].number;
            if (levels->sources[i].level == number)
                interior->zeros[i] = level ? known[level->outputs[own]] == IS_ZERO
                                           : avoid_field(interior, program, levels->inputs[own]);
        }
    }
    free(known);
    bool exists = true;
    for (int axis = 0; axis < AXES; axis++) {
        interior->begin[axis] += levels_halo(levels, axis);
        interior->end[axis] -= levels_halo(levels, axis);
        exists &= interior->begin[axis] < interior->end[axis];
    }
    levels->interior = exists && saves_enough(levels, interior) ? interior : NULL;
    return levels;
}
