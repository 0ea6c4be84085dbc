#include "kernels/cpu/loop.h"

#include "model/ops.h"
#include "plan/stage.h"

#include <stdlib.h>

enum { LONGEST_COMPILED = 30000, LONGEST_UNROLLED = 800 }; // nodes

// The rows that a loop reads, as a set of nodes.
typedef struct {
    const Program *program;
    Loop *loop;
    Graph rows;
} Survey;

Footprint loop_footprint(const Grid *grid, const Footprint *on_grid) {
    Footprint own = {.read = true};
    for (int axis = 0; axis < AXES; axis++) {
        own.low[loop_axis(grid, axis)] = on_grid->low[axis];
        own.high[loop_axis(grid, axis)] = on_grid->high[axis];
    }
    return own;
}

int loop_input(const Loop *loop, int view) {
    int input = 0;
    while (input < loop->input_count && loop->inputs[input].view != view)
        input++;
    return input;
}

int loop_output_field(const Loop *loop, int output) {
    for (int i = output; loop->stage->kind == STAGE_MAP && i < loop->result_count; i++)
        if (loop->results[i].output == output)
            return loop->stage->map.stores[i].field;
    return PLAIN_FIELD;
}

bool loop_reads_packed(const Program *program, const Loop *loop, int input) {
    return field_is_packed(program, program->views[loop->inputs[input].view].field) &&
           footprint_is_cell(&loop->inputs[input].reads) && !loop->fills_kept && !loop->has_filter;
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

static bool is_slow(Op op) {
    return op_is_transcendental(op) || op == OP_UNIFORM || op == OP_NORMAL;
}

double loop_operation_cycles(const Node *node) {
    Op op = node->op;
    if (is_slow(op)) // each of its instructions waits for the last
        return op_cost(op, node->type);
    return (op == OP_LOAD ? 0.2 : 0.4) * op_cost(op, node->type);
}

static void note_load(Survey *survey, const Node *node, const Footprint *moved) {
    Loop *loop = survey->loop;
    int number = loop_input(loop, node->slot);
    if (number == loop->input_count)
        APPEND(loop->inputs, loop->input_count)->view = node->slot;
    LoopInput *input = &loop->inputs[number];
    Footprint own = {0};
    footprint_add(&own, node->offset);
    own = footprint_sum(moved, &own);
    own = loop_footprint(&survey->program->grid, &own);
    footprint_join(&input->reads, &own);
    Node row = *node;
    row.offset[0] = 0;
    NodeId known = survey->rows.count;
    input->rows += graph_add(&survey->rows, row) >= known;
}

// Notes the loads of `roots`, which are evaluated at the offsets `moved`, and returns the cycles.
static double survey_nodes(Survey *survey, const NodeId *roots, int root_count,
                           const Footprint *moved) {
    const Program *program = survey->program;
    Loop *loop = survey->loop;
    int count;
    NodeId *needed = graph_needed(&program->graph, roots, root_count, false, &count);
    double cycles = 0;
    loop->size += count;
    for (int i = 0; i < count; i++) {
        const Node *node = &program->graph.nodes[needed[i]];
        cycles += loop_operation_cycles(node);
        loop->is_slow |= is_slow(node->op) || node->op == OP_FILTER;
        loop->has_tests |= node->type == TYPE_BOOL;
        loop->has_filter |= node->op == OP_FILTER;
        if (node->op == OP_LOAD)
            note_load(survey, node, moved);
        if (node->op != OP_FILTER)
            continue;
        const Filter *filter = &program->filters[node->slot];
        Footprint taps = {0};
        for (int tap = 0; tap < filter->tap_count; tap++)
            footprint_add(&taps, filter->taps[tap].offset);
        taps = footprint_sum(moved, &taps);
        cycles += filter->tap_count * (0.5 + survey_nodes(survey, node->operand, 1, &taps));
    }
    free(needed);
    return cycles;
}

// Unrolling pays while the slices' values fit the registers, and their rows the first cache.
static int choose_unroll(const Loop *loop) {
    int streamed = 0;
    bool reads_rows = false;
    for (int i = 0; i < loop->input_count; i++) {
        streamed += footprint_reach(&loop->inputs[i].reads, ALONG_SLICES) > 0;
        reads_rows |= footprint_reach(&loop->inputs[i].reads, ALONG_ROWS) > 0;
    }
    if (!streamed || loop->is_slow || loop->size > LONGEST_UNROLLED)
        return 1;
    if (reads_rows ? loop->input_count > 1 && loop->cycles > 10 : streamed > 1 && loop->cycles > 50)
        return 1;
    return streamed == 1 && !reads_rows && loop->input_count <= 4 && loop->cycles < 20 ? 4 : 2;
}

Loop *loop_new(const Program *program, const Stage *stage) {
    Loop *loop = memory_new(1, sizeof *loop);
    loop->stage = stage;
    for (int i = 0; stage->kind == STAGE_MAP && i < stage->map.count; i++) {
        add_result(program, loop, stage->map.stores[i].value);
        loop->fills_kept |= program->fields[stage->map.stores[i].field].is_kept;
    }
    for (int i = 0; stage->kind == STAGE_REDUCE && i < stage->reduce.count; i++)
        add_result(program, loop, stage->reduce.reductions[i].value);
    for (int i = 0; stage->kind == STAGE_EXTRACT && i < stage->extract.count; i++)
        *APPEND(loop->outputs, loop->output_count) = stage->extract.values[i];
    Survey survey = {program, .loop = loop};
    loop->cycles =
        survey_nodes(&survey, loop->outputs, loop->output_count, &(Footprint){.read = true}) +
        0.5 * loop->output_count;
    graph_free(&survey.rows);
    loop->unroll = choose_unroll(loop);
    // Counting streams would slow a short loop, whose passes are deep enough to share them out.
    loop->streams = loop->cycles > 12 || loop->input_count > 2 ? MOST_STREAMS : 1;
    if (loop->size > LONGEST_COMPILED)
        loop->script = script_new(program, loop->outputs, loop->output_count);
    return loop;
}

static Variant own_variant(const Loop *loop, Variant variant) {
    bool reads_rows = false;
    for (int i = 0; i < loop->input_count; i++)
        reads_rows |= footprint_reach(&loop->inputs[i].reads, ALONG_ROWS) > 0;
    variant.pitch = reads_rows ? variant.pitch : 0;
    variant.bypasses &= !loop->fills_kept;
    return loop->is_cellwise ? (Variant){0} : variant;
}

static LoopCode *find_code(const Loop *loop, Variant own) {
    for (int i = 0; i < loop->code_count; i++)
        if (loop->codes[i]->variant.pitch == own.pitch &&
            loop->codes[i]->variant.bypasses == own.bypasses)
            return loop->codes[i];
    return NULL;
}

const LoopCode *loop_find_code(const Loop *loop, Variant variant) {
    return find_code(loop, own_variant(loop, variant));
}

LoopCode *loop_add_code(Loop *loop, Variant variant) {
    variant = own_variant(loop, variant);
    LoopCode *code = find_code(loop, variant);
    if (code)
        return code;
    code = *APPEND(loop->codes, loop->code_count) = memory_new(1, sizeof *code);
    code->variant = variant;
    return code;
}

void loop_free(Loop *loop) {
    if (loop->script)
        script_free(loop->script);
    for (int i = 0; i < loop->code_count; i++) {
        free(loop->codes[i]->parts);
        free(loop->codes[i]);
    }
    free(loop->codes);
    free(loop->settled);
    free(loop->inputs);
    free(loop->outputs);
    free(loop->results);
    free(loop);
}
