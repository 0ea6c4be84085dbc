#include "model/lower/held.h"

#include "model/lower/expand.h"
#include "model/lower/footprint.h"
#include "model/lower/wall_terms.h"
#include "model/lower/walls.h"

#include <stdlib.h>

// The g that holds the nodes at a side, or NO_NODE.
static ExprId holding(const Lowering *lowering, int field, int side) {
    if (field >= lowering->program->state_count)
        return NO_NODE;
    WallFormulas wall = walls_of_field(lowering, field, side / 2, side % 2);
    bool is_own =
        lowering->model->fields[field].boundary.walls[side / 2][side % 2].kind != WALL_UNSET;
    return wall_holds_nodes(&lowering->program->grid, wall.kind, side / 2) &&
                   (is_own || fields_have(lowering->carried, field))
               ? wall.g
               : NO_NODE;
}

ExprId held_nodes(Lowering *lowering, int field) {
    ExprId any = NO_NODE;
    for (int side = 0; side < SIDES; side++) {
        if (!holding(lowering, field, side))
            continue;
        ExprId here = wall_is_at(&lowering->expressions, side / 2, side % 2);
        any = any ? expression_binary(&lowering->expressions, OP_OR, any, here) : here;
    }
    return any;
}

// A formula as it is at another time than that of the context which evaluates it.
static ExprId at_time(Expressions *expressions, ExprId formula, Reached reached) {
    if (!expression_uses(expressions, formula, USES_TIME))
        return formula;
    int count = 0;
    ExprId *needed = graph_needed(&expressions->graph, &formula, 1, true, &count);
    ExprId *later = memory_new((size_t)count + 1, sizeof *later);
    for (int i = 0; i < count; i++) {
        Node node = expression_node(expressions, needed[i]);
        for (int k = 0; k < MAX_OPERANDS; k++)
            node.operand[k] = later[1 + expression_find(needed, count, node.operand[k])];
        if ((int)node.op == EXPR_TIME)
            node = (Node){.op = node.op, .integer = 1, .real = reached.time_offset};
        else if (node.op == OP_STEP && reached.ends_step)
            node = (Node){.op = OP_ADD, .operand = {needed[i], expression_number(expressions, 1)}};
        later[1 + i] = expression_add(expressions, node);
    }
    formula = later[count];
    free(later);
    free(needed);
    return formula;
}

// At a corner the later axis wins.
ExprId held_value(Lowering *lowering, int field, ExprId value, Reached reached) {
    Expressions *expressions = &lowering->expressions;
    for (int side = 0; side < SIDES; side++) {
        ExprId g = holding(lowering, field, side);
        if (g)
            value = expression_apply(expressions, OP_SELECT,
                                     wall_is_at(expressions, side / 2, side % 2),
                                     at_time(expressions, g, reached), value);
    }
    return value;
}

static FieldSet stored_by(const Stage *stage) {
    FieldSet fields = {0};
    if (stage->kind == STAGE_DATA || stage->kind == STAGE_MATMUL)
        fields_add(&fields, stage->kind == STAGE_DATA ? stage->data.field : stage->matmul.field);
    for (int i = 0; stage->kind == STAGE_MAP && i < stage->map.count; i++)
        fields_add(&fields, stage->map.stores[i].field);
    return fields;
}

static Status hold_fields(Lowering *lowering, FieldSet stored, Reached reached, Stages *stages) {
    const Source source = {.setting = "boundary", .place = {lowering->model->path, 0}};
    int fields[MOST_FIELDS], count = 0;
    Root values[MOST_FIELDS];
    for (int field = 0; field < lowering->program->state_count; field++) {
        if (!fields_have(stored, field) || !held_nodes(lowering, field))
            continue;
        ExprId value =
            held_value(lowering, field, expression_field(&lowering->expressions, field), reached);
        fields[count] = field;
        values[count++] = (Root){.expression = value, .source = &source};
    }
    if (count == 0)
        return STATUS_OK;
    return expand_stores(lowering, &(Context){.type = lowering->program->precision}, fields, values,
                         count, stages);
}

Status held_after(Lowering *lowering, Stage stage, Reached reached, Stages *stages) {
    stages_add(stages, stage);
    return hold_fields(lowering, stored_by(&stage), reached, stages);
}

Status held_lower_holds(Lowering *lowering) {
    Program *program = lowering->program;
    program->hold_count = lowering->model->is_driven ? program->state_count : 0;
    Routine *holds = arena_new(&program->arena, (size_t)program->hold_count, sizeof *holds);
    program->holds = holds;
    for (int field = 0; field < program->hold_count; field++) {
        FieldSet alone = {0};
        fields_add(&alone, field);
        Stages stages = {0};
        lowering->operations = lowering->work = 0;
        Status status = hold_fields(lowering, alone, reached_start, &stages);
        holds[field] = stages_finish(lowering, &stages);
        TRY(status);
    }
    return STATUS_OK;
}

Status held_lower_start(Lowering *lowering, Stages *stages) {
    Routine start = lowering->program->start;
    for (int i = 0; i < start.count; i++)
        TRY(held_after(lowering, start.stages[i], reached_start, stages));
    return STATUS_OK;
}
