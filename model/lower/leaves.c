#include "model/lower/leaves.h"

#include <math.h>

static const Grid *grid_of(const Lowering *lowering, const Context *context) {
    return context->grid ? context->grid : &lowering->program->grid;
}

static NodeId with_number(Typed *typed, Op op, Type real, NodeId id, double number) {
    if (op == OP_ADD && number == 0)
        return id;
    return typed_binary(typed, op, real, id, typed_number(typed, number));
}

static NodeId own_index(Typed *typed, const Grid *grid, int axis) {
    return typed_counter(typed, OP_INDEX, axis, (double)grid->size[axis] + 2 * LONGEST_REACH);
}

static NodeId step_number(Typed *typed) {
    return typed_counter(typed, OP_STEP, 0, 0x1p48);
}

// On a wall, the index is that of the outermost cell.
static NodeId index_at(Lowering *lowering, const Context *context, int axis, Position position) {
    Typed *typed = &lowering->typed;
    const Grid *grid = grid_of(lowering, context);
    double size = (double)grid->size[axis];
    int offset = position.offset[axis];
    if (context->on_wall && axis == context->wall_axis)
        return typed_number(typed, (context->wall_side ? size - 1 : 0) + offset);
    NodeId index = with_number(typed, OP_ADD, TYPE_F64, own_index(typed, grid, axis), offset);
    bool may_be_outside = offset != 0 || position.in_filter || context->on_wall;
    return grid->periodic[axis] && may_be_outside
               ? with_number(typed, OP_MOD, TYPE_F64, index, size)
               : index;
}

// Whether float32 arithmetic gives every coordinate of an axis with no rounding.
static bool coordinates_are_short(const Grid *grid, int axis) {
    int exponent = 0;
    double halves = 2 * grid->origin[axis] / grid->spacing[axis];
    return frexp(grid->spacing[axis], &exponent) == 0.5 && exponent > -64 && exponent < 64 &&
           halves == floor(halves) &&
           fabs(halves) + 2 * ((double)grid->size[axis] + 2 * LONGEST_REACH) < 0x1p24;
}

// The same operations as grid_coordinate.
static NodeId coordinate_at(Lowering *lowering, const Context *context, int axis, Position position,
                            Type real) {
    Typed *typed = &lowering->typed;
    const Grid *grid = grid_of(lowering, context);
    Type type = coordinates_are_short(grid, axis) ? real : TYPE_F64;
    double shift = context->on_wall && axis == context->wall_axis ? context->wall_side : 0.5;
    NodeId cells = with_number(typed, OP_ADD, type, index_at(lowering, context, axis, position),
                               grid->node_centred ? 0 : shift);
    NodeId length = with_number(typed, OP_MULTIPLY, type, cells, grid->spacing[axis]);
    return with_number(typed, OP_ADD, type, length, grid->origin[axis]);
}

static NodeId scalar_node(Typed *typed, int scalar) {
    return typed_add(typed, (Node){.op = OP_SCALAR, .type = TYPE_F64, .slot = scalar});
}

// A step that lands on an interval ends there exactly, which the sum might miss.
static NodeId varying_time_at(Typed *typed, double offset) {
    if (offset == 0 || offset == 1)
        return scalar_node(typed, offset == 0 ? SCALAR_TIME : SCALAR_NEXT_TIME);
    NodeId part = with_number(typed, OP_MULTIPLY, TYPE_F64, scalar_node(typed, SCALAR_DT), offset);
    return typed_binary(typed, OP_ADD, TYPE_F64, scalar_node(typed, SCALAR_TIME), part);
}

// The same operations as schedule_time.
static NodeId time_at(Lowering *lowering, const Context *context) {
    Typed *typed = &lowering->typed;
    const Schedule *schedule = &lowering->program->schedule;
    if (schedule_varies(schedule))
        return varying_time_at(typed, context->time_offset);
    NodeId steps = with_number(typed, OP_ADD, TYPE_F64,
                               typed_as(typed, step_number(typed), TYPE_F64), context->time_offset);
    NodeId elapsed = with_number(typed, OP_MULTIPLY, TYPE_F64, steps, schedule->dt);
    return with_number(typed, OP_ADD, TYPE_F64, elapsed, schedule->start);
}

// Noise is drawn in the program's precision everywhere, so all uses of a call see one value.
static NodeId noise(Lowering *lowering, const Context *context, const Node *leaf) {
    Typed *typed = &lowering->typed;
    const Grid *grid = grid_of(lowering, context);
    NodeId cell = own_index(typed, grid, grid->dimensions - 1);
    for (int axis = grid->dimensions - 2; axis >= 0; axis--) {
        NodeId size = typed_as(typed, typed_number(typed, (double)grid->size[axis]), TYPE_INT);
        NodeId before =
            typed_add(typed, (Node){.op = OP_MULTIPLY, .type = TYPE_INT, .operand = {cell, size}});
        cell = typed_add(typed, (Node){.op = OP_ADD,
                                       .type = TYPE_INT,
                                       .operand = {before, own_index(typed, grid, axis)}});
    }
    NodeId step = step_number(typed);
    NodeId pass = typed_as(typed, context->pass ? context->pass : typed_number(typed, 0), TYPE_INT);
    return typed_add(typed, (Node){.op = leaf->op,
                                   .type = lowering->program->precision,
                                   .operand = {cell, step, pass},
                                   .integer = leaf->integer});
}

static NodeId load(Lowering *lowering, const Context *context, const Node *leaf,
                   Position position) {
    Node node = {.op = OP_LOAD, .type = lowering->program->precision};
    bool neighbour = position.in_filter;
    for (int axis = 0; axis < AXES; axis++) {
        node.offset[axis] = position.offset[axis];
        neighbour |= position.offset[axis] != 0;
    }
    bool is_state = leaf->slot < lowering->program->state_count;
    int field = is_state && context->stage_fields && !leaf->integer
                    ? context->stage_fields[leaf->slot]
                    : leaf->slot;
    bool is_unknown = leaf->integer == FIELD_UNKNOWN;
    field = is_unknown ? context->unknown : field;
    Reached reached =
        is_unknown ? context->unknown_reached : (Reached){context->time_offset, false};
    node.slot = neighbour ? views_outer(lowering, field, leaf->slot, reached)
                          : views_inner(lowering, field);
    return typed_add(&lowering->typed, node);
}

static NodeId previous(Lowering *lowering, int series) {
    int *scalar = &lowering->series[series].previous_scalar;
    if (*scalar < 0)
        *scalar = lowering->program->scalar_count++;
    return scalar_node(&lowering->typed, *scalar);
}

NodeId leaves_node(Lowering *lowering, const Context *context, const Node *leaf, Position position,
                   Type real) {
    switch ((int)leaf->op) {
    case OP_CONSTANT: return typed_number(&lowering->typed, leaf->real);
    case OP_INDEX:
        return leaf->integer ? own_index(&lowering->typed, grid_of(lowering, context), leaf->slot)
                             : index_at(lowering, context, leaf->slot, position);
    case EXPR_COORDINATE: return coordinate_at(lowering, context, leaf->slot, position, real);
    case OP_STEP:
        return with_number(&lowering->typed, OP_ADD, TYPE_F64, step_number(&lowering->typed),
                           context->ends_step);
    case EXPR_TIME: return time_at(lowering, context);
    case EXPR_DT: return scalar_node(&lowering->typed, SCALAR_DT);
    case EXPR_SCALAR:
        return scalar_node(&lowering->typed,
                           leaf->integer ? context_scalar(context, leaf->slot) : leaf->slot);
    case EXPR_FIELD: return load(lowering, context, leaf, position);
    case EXPR_PREVIOUS: return previous(lowering, leaf->slot);
    case EXPR_POINT: return typed_point(&lowering->typed);
    default: return noise(lowering, context, leaf);
    }
}

NodeId leaves_outside(Lowering *lowering, const Context *context, int sides, Position position) {
    Typed *typed = &lowering->typed;
    NodeId any = NO_NODE;
    for (int side = 0; side < 2 * AXES; side++) {
        int axis = side / 2, high = side % 2, offset = position.offset[axis];
        if (!(sides >> side & 1) || !(position.in_filter || (high ? offset > 0 : offset < 0)))
            continue;
        const Grid *grid = grid_of(lowering, context);
        NodeId index = own_index(typed, grid, axis);
        NodeId edge = typed_number(typed, (double)((high ? grid->size[axis] - 1 : 0) - offset));
        NodeId past =
            typed_binary(typed, OP_LESS, TYPE_F64, high ? edge : index, high ? index : edge);
        any = any ? typed_binary(typed, OP_OR, TYPE_F64, any, past) : past;
    }
    return any;
}

NodeId leaves_is_at(Lowering *lowering, int axis, int64_t index) {
    Typed *typed = &lowering->typed;
    return with_number(typed, OP_EQUAL, TYPE_F64, own_index(typed, &lowering->program->grid, axis),
                       (double)index);
}

NodeId leaves_clock(Lowering *lowering, NodeId function) {
    Typed *typed = &lowering->typed;
    Node node = typed_node(typed, function);
    if (typed->ranges[function].whole || node.op == OP_CONSTANT)
        return function;
    function = typed_as(typed, function, TYPE_F64);
    while (lowering->known_nodes <= function)
        *APPEND(lowering->column_of_node, lowering->known_nodes) = 0;
    if (!lowering->column_of_node[function]) {
        *APPEND(lowering->clock, lowering->program->clock_count) = function;
        lowering->column_of_node[function] = lowering->program->clock_count;
    }
    NodeId column = typed_add(
        typed,
        (Node){.op = OP_CLOCK, .type = TYPE_F64, .slot = lowering->column_of_node[function] - 1});
    return node.type == TYPE_BOOL ? typed_as(typed, column, TYPE_BOOL) : column;
}
