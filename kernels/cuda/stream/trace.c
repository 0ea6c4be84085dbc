// Builds a flow by running a sweep's stages on the symbolic cells of one patch.
//
// A read that can fall outside the grid becomes a choice between reads inside it, made by where the
// patch lies. Patches start at multiples of their size, so few cells of one ever need that choice.
#include "kernels/cuda/stream/flow.h"

#include "kernels/cuda/divisor.h"
#include "kernels/cuda/stream/invariant.h"
#include "model/arithmetic.h"
#include "plan/rewrite.h"
#include "plan/stage.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    FlowValue cells[CHUNK_BYTES / sizeof(float)];
    NodeId published[CHUNK_BYTES / sizeof(float)];
} HaloRow;

// Counted from the patch's first cell, and from its slice.
typedef struct {
    int at[AXES];
} Position;

typedef struct {
    Flow *flow;
    const StreamJob *job;
    const Program *program;
    unsigned walls;
    int span[AXES]; // of a patch
    int patch_cells;
    FlowValue *cells;                                         // by field, then by cell
    FlowValue *stage_values, *side_values, *invariant_values; // by node of the program
    HaloRow *halo_rows;
    int level;
    bool shares_slice;
    const Footprint *reads; // of the stage at hand
} Tracer;

static FlowValue apply(Tracer *tracer, Op op, Type type, FlowValue a, FlowValue b, FlowValue c) {
    return flow_apply(tracer->flow, (Node){.op = op, .type = type}, (FlowValue[]){a, b, c});
}

static FlowValue test(Tracer *tracer, Op op, FlowValue a, FlowValue b) {
    return apply(tracer, op, TYPE_BOOL, a, b, (FlowValue){0});
}

static FlowValue choose(Tracer *tracer, FlowValue condition, FlowValue then, FlowValue otherwise) {
    return apply(tracer, OP_SELECT, tracer->program->precision, condition, then, otherwise);
}

static FlowValue integer(Tracer *tracer, int64_t value) {
    return flow_integer(tracer->flow, TYPE_INT, value);
}

// Each stage has its own slice index, so that no test of it waits from one level to the next.
// What is to wait takes the one that all share.
static FlowValue index_leaf(Tracer *tracer, Op op, int axis, int place, FlowFacts facts) {
    facts.varies = facts.is_slice = axis == tracer->job->axis;
    Node node = {.op = op, .type = TYPE_INT, .slot = axis, .integer = place};
    if (facts.is_slice)
        node.integer = tracer->shares_slice ? -1 : tracer->flow->stage_end_count;
    return flow_leaf(tracer->flow, node, facts);
}

// The index of a position, which may lie outside the grid.
static FlowValue raw_index(Tracer *tracer, int axis, int at) {
    double size = (double)tracer->program->grid.size[axis], slack = 1 << 16;
    FlowValue origin =
        index_leaf(tracer, FLOW_ORIGIN, axis, 0, (FlowFacts){.low = -slack, .high = size + slack});
    if (axis == tracer->job->axis || at == 0)
        return flow_shifted(tracer->flow, origin, at);
    return apply(tracer, OP_ADD, TYPE_INT, origin, integer(tracer, at), (FlowValue){0});
}

// The last patch whose cell `place` is inside the grid starts here; negative if there is none.
static int64_t last_origin(const Tracer *tracer, int axis, int place) {
    int64_t room = tracer->program->grid.size[axis] - 1 - place;
    return room < 0 ? -1 : room - room % tracer->span[axis];
}

// The index of a cell of the patch.
static FlowValue cell_index(Tracer *tracer, int axis, int place) {
    const Grid *grid = &tracer->program->grid;
    FlowFacts facts = {.high = (double)grid->size[axis] - 1};
    if (axis >= grid->dimensions)
        return integer(tracer, 0);
    if (tracer->walls >> axis & 1)
        facts = (FlowFacts){.low = place,
                            .high = fmax(0, (double)last_origin(tracer, axis, place)) + place};
    else if (!grid->periodic[axis])
        facts = (FlowFacts){.low = 1, .high = fmax(1, facts.high - 1)};
    return index_leaf(tracer, OP_INDEX, axis, place, facts);
}

static FlowValue quotient(Tracer *tracer, Type type, FlowValue dividend, FlowValue divisor) {
    Node constant = tracer->flow->graph.nodes[divisor.id];
    Inverse inverse;
    if (constant.op != OP_CONSTANT || !tracer->flow->facts[dividend.id].varies ||
        !divisor_invert(type, constant.real, &inverse))
        return apply(tracer, OP_DIVIDE, type, dividend, divisor, (FlowValue){0});
    return flow_apply(tracer->flow, (Node){.op = FLOW_SCALE, .type = type, .real = constant.real},
                      (FlowValue[MAX_OPERANDS]){dividend});
}

// A node that is neither a load nor an index, given the values of its operands.
static FlowValue translate(Tracer *tracer, Node node, const FlowValue *values) {
    bool counts_steps = tracer->job->sweep->counter == SWEEP_STEPS;
    if (node.op == OP_DIVIDE)
        return quotient(tracer, node.type, values[node.operand[0]], values[node.operand[1]]);
    if (node.operand[0])
        return flow_apply(tracer->flow, node,
                          (FlowValue[]){values[node.operand[0]], values[node.operand[1]],
                                        values[node.operand[2]]});
    if (node.op == OP_CONSTANT && !type_is_real(node.type))
        return flow_leaf(tracer->flow, node,
                         (FlowFacts){.low = (double)node.integer, .high = (double)node.integer});
    if (node.op == OP_CLOCK || node.op == OP_STEP || node.op == OP_PASS)
        node.integer = (node.op == OP_PASS) != counts_steps ? tracer->level : 0;
    return flow_leaf(tracer->flow, node, (FlowFacts){.low = -INFINITY, .high = INFINITY});
}

static FlowValue side_value(Tracer *tracer, NodeId root, Position position) {
    const Graph *graph = &tracer->program->graph;
    int count;
    NodeId *needed = graph_needed(graph, &root, 1, false, &count);
    for (int i = 0; i < count; i++) {
        const Node *node = &graph->nodes[needed[i]];
        tracer->side_values[needed[i]] =
            node->op == OP_INDEX ? raw_index(tracer, node->slot, position.at[node->slot])
                                 : translate(tracer, *node, tracer->side_values);
    }
    free(needed);
    return tracer->side_values[root];
}

static const HaloRow *find_halo_row(Tracer *tracer, const FlowValue *cells) {
    Flow *flow = tracer->flow;
    size_t bytes = (size_t)tracer->job->chunk_cells * sizeof *cells;
    for (int i = flow->halo_row_count - 1; i >= 0; i--)
        if (memcmp(tracer->halo_rows[i].cells, cells, bytes) == 0)
            return &tracer->halo_rows[i];
    Node node = {
        .op = FLOW_PUBLISH, .type = tracer->program->precision, .slot = flow->halo_row_count};
    HaloRow *halo_row = APPEND(tracer->halo_rows, flow->halo_row_count);
    memcpy(halo_row->cells, cells, bytes);
    for (; node.integer < tracer->job->chunk_cells; node.integer++)
        halo_row->published[node.integer] =
            flow_pin(flow, node, cells[node.integer], halo_row->published[0]);
    return halo_row;
}

// A field's value at a position inside the grid, from whichever thread has it.
static FlowValue fetch(Tracer *tracer, int field, Position position) {
    int width = tracer->span[0], height = tracer->span[1], streamed = tracer->job->axis;
    int x = position.at[0], y = tracer->job->sides == 2 ? position.at[1] : 0;
    int column = (int)cusim_wrap(x, width), row = (int)cusim_wrap(y, height);
    const FlowValue *cells = &tracer->cells[field * tracer->patch_cells + row * width];
    FlowValue value = cells[column];
    Node node = {.type = tracer->program->precision};
    if (y != row) {
        int place = column % tracer->job->chunk_cells;
        const HaloRow *halo_row = find_halo_row(tracer, cells + column - place);
        node.op = FLOW_HALO_ROW;
        node.slot = (y - row) / height;
        value = (FlowValue){flow_pin(tracer->flow, node, (FlowValue){halo_row->published[place], 0},
                                     halo_row->published[0]),
                            0};
    }
    if (x != column) {
        node.op = FLOW_SHUFFLE;
        node.slot = (x - column) / width;
        value = flow_apply(tracer->flow, node, (FlowValue[MAX_OPERANDS]){value});
    }
    return streamed > 0 ? flow_shifted(tracer->flow, value, position.at[streamed]) : value;
}

// One cell's read of a view.
typedef struct {
    const View *view;
    Position reader;
} Read;

static FlowValue resolve(Tracer *tracer, const Read *read, Position position, int axis);

// The value outside a wall, for the patch that starts at `origin` on the wall's axis.
static FlowValue ghost(Tracer *tracer, const Read *read, Position position, int axis,
                       const Side *side, int64_t origin) {
    if (side->map == MAP_NONE)
        return side_value(tracer, side->beta, position);
    int64_t size = tracer->program->grid.size[axis], index = origin + position.at[axis];
    Position image = position;
    image.at[axis] = (int)(index_map_apply(side->map, index, size) - origin);
    FlowValue inside = resolve(tracer, read, image, axis - 1);
    if (!side->alpha)
        return inside;
    FlowValue alpha = side_value(tracer, side->alpha, position);
    FlowValue beta = side_value(tracer, side->beta, position);
    return apply(tracer, OP_FMA, tracer->program->precision, alpha, inside, beta);
}

// Between two walls that only give values, a slice is replaced whoever reads it. All its readers
// then share one value, and their partial sums stream as they do far from the walls.
static FlowValue mask_slice(Tracer *tracer, const Side sides[2], Position position, int axis,
                            FlowValue value) {
    FlowValue index = raw_index(tracer, axis, position.at[axis]);
    FlowValue size = integer(tracer, tracer->program->grid.size[axis]);
    FlowValue below = test(tracer, OP_LESS, index, integer(tracer, 0));
    FlowValue above = test(tracer, OP_LESS_EQUAL, size, index);
    FlowValue outside = side_value(tracer, sides[1].beta, position);
    if (sides[0].beta != sides[1].beta)
        outside = choose(tracer, below, side_value(tracer, sides[0].beta, position), outside);
    return choose(tracer, test(tracer, OP_OR, below, above), outside, value);
}

// A view's value at a position that may be outside the grid on axes up to `axis`.
static FlowValue resolve(Tracer *tracer, const Read *read, Position position, int axis) {
    if (axis < 0)
        return fetch(tracer, read->view->field, position);
    FlowValue value = resolve(tracer, read, position, axis - 1);
    if (!(tracer->walls >> axis & 1) || !footprint_reach(&tracer->reads[read->view->field], axis))
        return value;
    const Side *sides = read->view->sides[axis];
    if (axis == tracer->job->axis && sides[0].map == MAP_NONE && sides[1].map == MAP_NONE)
        return mask_slice(tracer, sides, position, axis, value);
    int at = position.at[axis], high = at > read->reader.at[axis];
    int64_t size = tracer->program->grid.size[axis];
    int64_t last = last_origin(tracer, axis, read->reader.at[axis]);
    int64_t step = high ? -tracer->span[axis] : tracer->span[axis];
    for (int64_t origin = high ? last : 0;
         origin >= 0 && origin <= last && (origin + at < 0 || origin + at >= size);
         origin += step) {
        FlowValue here =
            test(tracer, OP_EQUAL, raw_index(tracer, axis, 0), integer(tracer, origin));
        value =
            choose(tracer, here, ghost(tracer, read, position, axis, &sides[high], origin), value);
    }
    return value;
}

static FlowValue trace_node(Tracer *tracer, const Node *node, Position cell) {
    if (node->op == OP_INDEX)
        return cell_index(tracer, node->slot, cell.at[node->slot]);
    if (node->op != OP_LOAD)
        return translate(tracer, *node, tracer->stage_values);
    Read read = {&tracer->program->views[node->slot], cell};
    for (int axis = 0; axis < AXES; axis++)
        cell.at[axis] += node->offset[axis];
    return resolve(tracer, &read, cell, tracer->program->grid.dimensions - 1);
}

// A neighbour's index is that neighbour's own node, so a function of it is computed once. The march
// starts early enough only for neighbours within the stage's reach.
static FlowValue trace_invariant(Tracer *tracer, const Node *node, Position cell,
                                 const Footprint *reach) {
    const Grid *grid = &tracer->program->grid;
    int axis, offset;
    if (!node_is_index(tracer->program, node, &axis, &offset) || offset < reach->low[axis] ||
        offset > reach->high[axis])
        return translate(tracer, *node, tracer->invariant_values);
    tracer->shares_slice = true;
    FlowValue index = raw_index(tracer, axis, cell.at[axis] + offset);
    tracer->shares_slice = false;
    if (!grid->periodic[axis])
        return index;
    return apply(tracer, OP_MOD, TYPE_INT, index, integer(tracer, grid->size[axis]),
                 (FlowValue){0});
}

static void trace_stage(Tracer *tracer, const Stage *stage) {
    const Program *program = tracer->program;
    int root_count, count, patch_cells = tracer->patch_cells;
    NodeId *roots = stage_roots(program, stage, &root_count);
    NodeId *needed = graph_needed(&program->graph, roots, root_count, false, &count);
    Footprint *reads = footprints_of_stage(program, stage);
    FlowValue *stored = memory_new((size_t)root_count * (size_t)patch_cells, sizeof *stored);
    Invariant *invariant = invariant_find(tracer->job, needed, count);
    Footprint reach = footprint_of_stage(program, stage);
    tracer->reads = reads;
    for (int cell = 0; cell < patch_cells; cell++) {
        Position position = {{cell % tracer->span[0], cell / tracer->span[0], 0}};
        for (const NodeId *id = needed; id < needed + count; id++) {
            const Node *node = &program->graph.nodes[*id];
            if (invariant[*id])
                tracer->invariant_values[*id] = trace_invariant(tracer, node, position, &reach);
            tracer->stage_values[*id] = invariant[*id] == INVARIANT_KEPT
                                            ? tracer->invariant_values[*id]
                                            : trace_node(tracer, node, position);
        }
        // A change of name reads like any load, so that both share one masked slice.
        for (int i = 0; i < root_count; i++)
            stored[i * patch_cells + cell] =
                roots[i] ? tracer->stage_values[roots[i]]
                         : trace_node(tracer, &program->graph.nodes[stage->map.stores[i].value],
                                      position);
    }
    for (int i = 0; i < root_count; i++)
        memcpy(&tracer->cells[stage->map.stores[i].field * patch_cells], &stored[i * patch_cells],
               (size_t)patch_cells * sizeof *stored);
    *APPEND(tracer->flow->stage_ends, tracer->flow->stage_end_count) = tracer->flow->graph.count;
    free(invariant);
    free(stored);
    free(reads);
    free(needed);
    free(roots);
}

// Adds the inputs or the results. Pipeline stages hand on one slice of all fields, so there they
// share a lag.
static void pin_patches(Tracer *tracer, Op op, const int *fields, int count, bool one_lag) {
    NodeId leader = NO_NODE;
    for (int i = 0; i < count; i++) {
        FlowValue *cells = &tracer->cells[fields[i] * tracer->patch_cells];
        leader = one_lag ? leader : NO_NODE;
        for (int cell = 0; cell < tracer->patch_cells; cell++) {
            Node node = {.op = op, .type = tracer->program->precision, .slot = i, .integer = cell};
            cells[cell] = (FlowValue){flow_pin(tracer->flow, node, cells[cell], leader), 0};
            leader = leader ? leader : cells[cell].id;
        }
    }
}

void flow_trace(Flow *flow, const StreamJob *job, const StreamShape *shape,
                const StreamResults *results, unsigned walls) {
    const Program *program = job->program;
    Tracer tracer = {.flow = flow,
                     .job = job,
                     .program = program,
                     .walls = walls,
                     .span = {shape->cells[0], shape->cells[1], 1},
                     .patch_cells = shape->cells[0] * shape->cells[1]};
    size_t node_count = (size_t)program->graph.count;
    tracer.cells =
        memory_new((size_t)program->field_count * (size_t)tracer.patch_cells, sizeof(FlowValue));
    tracer.stage_values = memory_new(node_count, sizeof(FlowValue));
    tracer.side_values = memory_new(node_count, sizeof(FlowValue));
    tracer.invariant_values = memory_new(node_count, sizeof(FlowValue));
    *flow = (Flow){.halo_row_lag = !job->is_flat};
    pin_patches(&tracer, FLOW_INPUT, job->inputs, job->input_count, shape->pipe_stages > 1);
    for (; tracer.level < shape->levels; tracer.level++)
        for (int i = 0; i < job->sweep->stage_count; i++)
            trace_stage(&tracer, &job->sweep->stages[i]);
    pin_patches(&tracer, FLOW_RESULT, results->fields, results->count, shape->pipe_stages > 1);
    *APPEND(flow->stage_ends, flow->stage_end_count) = flow->graph.count;
    free(tracer.halo_rows);
    free(tracer.invariant_values);
    free(tracer.side_values);
    free(tracer.stage_values);
    free(tracer.cells);
}
