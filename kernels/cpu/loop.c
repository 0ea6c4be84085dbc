#include "kernels/cpu/loop.h"

#include "base/numbers.h"
#include "model/ops.h"
#include "plan/stage.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST_COMPILED = 30000, LONGEST_JAMMED = 800 }; // nodes

static const int64_t far_away = 1000000000000000;

int loop_input(const Loop *loop, int view) {
    int input = 0;
    while (input < loop->input_count && loop->inputs[input].view != view)
        input++;
    return input;
}

static void add_result(const Program *program, Loop *loop, NodeId value) {
    // A float is folded as it is, which takes half the work.
    const Node *node = &program->graph.nodes[value];
    if (loop->stage->kind == STAGE_REDUCE && node->op == OP_CAST &&
        program->graph.nodes[node->operand[0]].type == TYPE_F32)
        value = node->operand[0];
    LoopResult result = {-1, store_renamed(program, &(Store){.value = value})};
    if (result.field < 0) {
        // Each store fills a buffer of its own, but reductions can share a value.
        result.output = loop->stage->kind == STAGE_MAP ? loop->output_count : 0;
        while (result.output < loop->output_count && loop->outputs[result.output] != value)
            result.output++;
        if (result.output == loop->output_count)
            *APPEND(loop->outputs, loop->output_count) = value;
    }
    *APPEND(loop->results, loop->result_count) = result;
}

// Finds which index a node compares with which constant, if that lies near a wall.
static bool tests_rim(const Program *program, const Node *node, int *axis, int64_t *limit) {
    if (node->op < OP_LESS || node->op > OP_NOT_EQUAL)
        return false;
    const Node *nodes = program->graph.nodes;
    int first = nodes[node->operand[0]].op == OP_INDEX;
    const Node *index = &nodes[node->operand[!first]], *constant = &nodes[node->operand[first]];
    if (index->op != OP_INDEX || constant->op != OP_CONSTANT)
        return false;
    *axis = index->slot;
    *limit = constant->integer;
    int64_t size = program->grid.size[*axis];
    return size >= 4 && (*limit <= size / 32 || *limit >= size - 1 - size / 32);
}

bool loop_is_settled(const Program *program, const Node *node, bool *outcome) {
    int axis;
    int64_t limit;
    if (!tests_rim(program, node, &axis, &limit))
        return false;
    int first = program->graph.nodes[node->operand[0]].op == OP_INDEX;
    Value operands[MAX_OPERANDS] = {{0}};
    operands[!first].integer = program->grid.size[axis] / 2;
    operands[first].integer = limit;
    *outcome = node_apply(node, TYPE_INT, operands).integer;
    return true;
}

// Past the end of a periodic axis an index wraps, so the box then stays inside the grid.
static void narrow_calm(const Program *program, const Node *node, Box *calm) {
    int axis;
    int64_t limit;
    if (!tests_rim(program, node, &axis, &limit))
        return;
    int64_t size = program->grid.size[axis];
    int own = loop_axis(&program->grid, axis);
    calm->begin[own] = greatest(calm->begin[own], limit < size / 2 ? greatest(0, limit + 1) : 0);
    calm->end[own] = least(calm->end[own], limit < size / 2 ? size : least(size, limit));
}

static bool is_slow(Op op) {
    return op_is_transcendental(op) || op == OP_UNIFORM || op == OP_NORMAL;
}

double loop_operation_cycles(const Node *node) {
    Op op = node->op;
    if (is_slow(op)) // each of its instructions waits for the last
        return op_cost(op, node->type);
    return (op == OP_LOAD ? 0.2 : 0.4) * op_cost(op, node->type);
}

// Notes the loads of `roots`, which are evaluated up to `moved` cells away, and returns the cycles.
static double survey(const Program *program, Loop *loop, const NodeId *roots, int root_count,
                     const int moved[AXES]) {
    int count;
    NodeId *needed = graph_needed(&program->graph, roots, root_count, false, &count);
    double cycles = 0;
    loop->size += count;
    for (int i = 0; i < count; i++) {
        const Node *node = &program->graph.nodes[needed[i]];
        cycles += loop_operation_cycles(node);
        loop->is_slow |= is_slow(node->op) || node->op == OP_FILTER;
        loop->weights += node->op == OP_CONSTANT && type_is_real(node->type);
        narrow_calm(program, node, &loop->calm);
        if (node->op == OP_FILTER) {
            int reach[AXES];
            const Filter *filter = &program->filters[node->slot];
            for (int axis = 0; axis < AXES; axis++) {
                reach[axis] = moved[axis];
                for (int tap = 0; tap < filter->tap_count; tap++)
                    reach[axis] = (int)greatest(reach[axis],
                                                moved[axis] + abs(filter->taps[tap].offset[axis]));
            }
            cycles += filter->tap_count * (0.5 + survey(program, loop, node->operand, 1, reach));
        } else if (node->op == OP_LOAD) {
            int input = loop_input(loop, node->slot);
            if (input == loop->input_count)
                APPEND(loop->inputs, loop->input_count)->view = node->slot;
            for (int axis = 0; axis < AXES; axis++) {
                int *reach = &loop->inputs[input].reach[loop_axis(&program->grid, axis)];
                *reach = (int)greatest(*reach, moved[axis] + abs(node->offset[axis]));
            }
        }
    }
    free(needed);
    return cycles;
}

// Jamming pays while the slices' values fit the registers, and their rows the first cache.
static int choose_jam(const Loop *loop) {
    int streamed = 0;
    bool reads_rows = false;
    for (int i = 0; i < loop->input_count; i++) {
        streamed += loop->inputs[i].reach[ALONG_SLICES] > 0;
        reads_rows |= loop->inputs[i].reach[ALONG_ROWS] > 0;
    }
    if (!streamed || loop->is_slow || loop->size > LONGEST_JAMMED)
        return 1;
    if (reads_rows ? loop->input_count > 1 && loop->cycles > 10 : streamed > 1 && loop->cycles > 50)
        return 1;
    return streamed == 1 && !reads_rows && loop->input_count <= 3 && loop->cycles < 20 ? 4 : 2;
}

Loop *loop_new(const Program *program, const Stage *stage) {
    Loop *loop = memory_new(1, sizeof *loop);
    loop->stage = stage;
    for (int axis = 0; axis < AXES; axis++) {
        loop->calm.begin[axis] = -far_away;
        loop->calm.end[axis] = far_away;
    }
    for (int i = 0; stage->kind == STAGE_MAP && i < stage->map.count; i++)
        add_result(program, loop, stage->map.stores[i].value);
    for (int i = 0; stage->kind == STAGE_REDUCE && i < stage->reduce.count; i++)
        add_result(program, loop, stage->reduce.reductions[i].value);
    loop->cycles = survey(program, loop, loop->outputs, loop->output_count, (int[AXES]){0}) +
                   0.5 * loop->output_count;
    loop->jam = choose_jam(loop);
    // Counting streams would slow a short loop, whose passes are deep enough to share them out.
    loop->streams = loop->cycles > 12 * loop->output_count ? MOST_STREAMS : 1;
    if (loop->size > LONGEST_COMPILED)
        loop->script = script_new(program, loop->outputs, loop->output_count);
    return loop;
}

void loop_free(Loop *loop) {
    if (loop->script)
        script_free(loop->script);
    free(loop->inputs);
    free(loop->outputs);
    free(loop->results);
    free(loop);
}
