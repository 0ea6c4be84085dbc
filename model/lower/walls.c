#include "model/lower/walls.h"

#include "model/lower/bind.h"
#include "model/lower/boundary.h"
#include "model/lower/expand.h"
#include "model/lower/families.h"
#include "model/lower/ghost_reads.h"
#include "model/lower/settings.h"
#include "model/lower/views.h"

#include <limits.h>
#include <math.h>

// Each is NO_NODE if the wall lacks it.
typedef struct {
    Root g, transfer;
} Coefficients;

struct Walls {
    Coefficients coefficients[MOST_FIELDS][AXES][2];
    int nonzero_sides; // where the top-level boundary has a g other than 0
};

static const Restriction restriction_wall = {
    USES_FIELD | USES_NOISE | USES_SCALAR | USES_SERIES,
    "a boundary may use only parameters, the time and the position", INT_MAX, INT_MAX};

static Status bind_coefficient(Lowering *lowering, const Formula *formula, const char *setting,
                               Root *root) {
    if (!formula_given(formula))
        return STATUS_OK;
    TRY(bind_formula(lowering, formula, setting, &restriction_wall, root));
    double value = 0;
    if (expression_is_constant(&lowering->expressions, root->expression))
        TRY(translate_constant(lowering, root->source, &value));
    return STATUS_OK;
}

// Sides that one key set share their formulas, which are bound once.
static Status bind_boundary(Lowering *lowering, const ModelBoundary *boundary, const char *setting,
                            Coefficients coefficients[AXES][2]) {
    const Wall *last = NULL;
    Coefficients bound = {0};
    for (int i = 0; i < 2 * lowering->program->grid.dimensions; i++) {
        const Wall *wall = &boundary->walls[i / 2][i % 2];
        if (wall->kind == WALL_UNSET)
            continue;
        if (!last || !wall->g.text || wall->g.text != last->g.text) {
            bound = (Coefficients){0};
            TRY(bind_coefficient(lowering, &wall->g, setting, &bound.g));
            TRY(bind_coefficient(lowering, &wall->transfer, setting, &bound.transfer));
        }
        coefficients[i / 2][i % 2] = bound;
        last = wall;
    }
    return STATUS_OK;
}

static Status bind_field(Lowering *lowering, int field, Coefficients inherited[AXES][2]) {
    Walls *walls = lowering->walls;
    const ModelField *named = &lowering->model->fields[field];
    const char *setting = lowering_string(lowering, "fields.%s.boundary", named->name);
    for (int i = 0; i < 2 * AXES; i++)
        walls->coefficients[field][i / 2][i % 2] = inherited[i / 2][i % 2];
    lowering->bindings = families_bindings(lowering, field);
    TRY(bind_boundary(lowering, &named->boundary, setting, walls->coefficients[field]));
    lowering->bindings = NULL;
    for (int i = 0; i < 2 * AXES; i++) {
        const Coefficients *side = &walls->coefficients[field][i / 2][i % 2];
        if (expression_uses(&lowering->expressions, side->g.expression, USES_TIME) ||
            expression_uses(&lowering->expressions, side->transfer.expression, USES_TIME))
            fields_add(&lowering->timed_walls, field);
    }
    Text words = {0};
    boundary_describe(lowering, field, &words);
    settings_add(lowering, setting, text_string(&words));
    lowering->fields[field].boundary = lowering_keep(lowering, text_string(&words));
    text_free(&words);
    return STATUS_OK;
}

Status walls_bind(Lowering *lowering) {
    lowering->walls = arena_new(&lowering->scratch, 1, sizeof *lowering->walls);
    Coefficients inherited[AXES][2] = {0};
    TRY(bind_boundary(lowering, &lowering->model->boundary, "boundary", inherited));
    for (int side = 0; side < SIDES; side++) {
        ExprId g = inherited[side / 2][side % 2].g.expression;
        Node node = expression_node(&lowering->expressions, g);
        lowering->walls->nonzero_sides |= (g && (node.op != OP_CONSTANT || node.real != 0)) << side;
    }
    for (int field = 0; field < lowering->model->field_count; field++)
        TRY(bind_field(lowering, field, inherited));
    return STATUS_OK;
}

// alpha and beta for du/dn + h u = g, between a cell and its mirror image `distance` away.
static void robin_terms(Expressions *expressions, const Coefficients *coefficients, ExprId distance,
                        ExprId terms[2]) {
    ExprId one = expression_number(expressions, 1);
    ExprId g = coefficients->g.expression, h = coefficients->transfer.expression;
    terms[0] = one;
    terms[1] = g ? expression_binary(expressions, OP_MULTIPLY, distance, g)
                 : expression_number(expressions, 0);
    if (!h)
        return;
    ExprId half =
        expression_binary(expressions, OP_MULTIPLY, distance, expression_number(expressions, 0.5));
    ExprId loss = expression_binary(expressions, OP_MULTIPLY, h, half);
    ExprId divisor = expression_binary(expressions, OP_ADD, one, loss);
    terms[0] = expression_binary(expressions, OP_DIVIDE,
                                 expression_binary(expressions, OP_SUBTRACT, one, loss), divisor);
    terms[1] = expression_binary(expressions, OP_DIVIDE, terms[1], divisor);
}

// The first layer outside has constants of its own, so its bits do not depend on the reach.
static void gradient_terms(Expressions *expressions, const Coefficients *coefficients,
                           const Context *context, int reach, ExprId terms[2]) {
    const Grid *grid = expressions->grid;
    int axis = context->wall_axis;
    double spacing = grid->spacing[axis], gap = grid->node_centred ? 0 : 0.5;
    robin_terms(expressions, coefficients, expression_number(expressions, 2 * (1 - gap) * spacing),
                terms);
    if (reach == 1)
        return;
    ExprId index = expression_add(expressions, (Node){.op = OP_INDEX, .slot = axis, .integer = 1});
    ExprId last = expression_number(expressions, (double)grid->size[axis] - 1);
    ExprId depth = context->wall_side ? expression_binary(expressions, OP_SUBTRACT, index, last)
                                      : expression_binary(expressions, OP_NEGATE, index, NO_NODE);
    ExprId cells =
        expression_binary(expressions, OP_SUBTRACT, depth, expression_number(expressions, gap));
    ExprId deeper[2];
    robin_terms(expressions, coefficients,
                expression_binary(expressions, OP_MULTIPLY, cells,
                                  expression_number(expressions, 2 * spacing)),
                deeper);
    ExprId first =
        expression_binary(expressions, OP_EQUAL, depth, expression_number(expressions, 1));
    for (int i = 0; i < 2; i++)
        if (terms[i] != deeper[i])
            terms[i] = expression_apply(expressions, OP_SELECT, first, terms[i], deeper[i]);
}

static IndexMap index_map(WallKind kind, bool node_centred) {
    switch (kind) {
    case WALL_PERIODIC: return MAP_WRAP;
    case WALL_NEAREST: return MAP_NEAREST;
    case WALL_MIRROR: return MAP_MIRROR;
    case WALL_REFLECT: return MAP_REFLECT;
    case WALL_VALUE:
    case WALL_GRADIENT: return node_centred ? MAP_MIRROR : MAP_REFLECT;
    default: return MAP_NONE;
    }
}

static Status lower_side(Lowering *lowering, const Context *context, int owner, int reach,
                         Side *side) {
    Expressions *expressions = &lowering->expressions;
    const Wall *wall =
        boundary_wall(lowering->model, owner, context->wall_axis, context->wall_side);
    const Coefficients *coefficients =
        &lowering->walls->coefficients[owner][context->wall_axis][context->wall_side];
    ExprId g = coefficients->g.expression;
    IndexMap map = index_map(wall->kind, lowering->model->node_centred);
    if (map != MAP_NONE)
        *side = (Side){.map = map};
    bool insulated = wall->kind == WALL_GRADIENT && g == expression_number(expressions, 0);
    if (!coefficients->transfer.expression && (!g || insulated))
        return STATUS_OK;

    ExprId terms[2] = {expression_number(expressions, -1), g};
    if (wall->kind == WALL_VALUE)
        terms[1] =
            expression_binary(expressions, OP_MULTIPLY, expression_number(expressions, 2), g);
    else if (wall->kind == WALL_GRADIENT)
        gradient_terms(expressions, coefficients, context, reach, terms);
    const Source *source = g ? coefficients->g.source : coefficients->transfer.source;
    NodeId nodes[2];
    lowering->operations = 0; // a cell reads few sides
    TRY(expand_roots(lowering, context,
                     (Root[]){{terms[0], source, false}, {terms[1], source, false}}, 2,
                     context->type, nodes, NULL));
    *side = (Side){map, map == MAP_NONE ? NO_NODE : nodes[0], nodes[1]};
    return STATUS_OK;
}

static Status lower_view(Lowering *lowering, ViewUse use, const Footprint *footprints, View *view) {
    const Program *program = lowering->program;
    NodeId zero = typed_as(&lowering->typed, typed_number(&lowering->typed, 0), program->precision);
    view->field = use.field;
    for (int i = 0; i < 2 * AXES; i++) {
        Context context = {.type = program->precision,
                           .time_offset = use.time_offset,
                           .on_wall = true,
                           .wall_axis = i / 2,
                           .wall_side = i % 2};
        Side *side = &view->sides[i / 2][i % 2];
        *side = program->grid.periodic[i / 2] ? (Side){.map = MAP_WRAP} : (Side){.beta = zero};
        int reach = use.owner == NO_OWNER ? 0 : footprints[use.owner].depth[READS_ALL][i].cells;
        if (reach > 0)
            TRY(lower_side(lowering, &context, use.owner, reach, side));
    }
    return STATUS_OK;
}

Status walls_finish(Lowering *lowering) {
    Program *program = lowering->program;
    Footprint footprints[MOST_FIELDS];
    lowering->work = 0;
    TRY(footprint_measure(lowering, lowering->roots, lowering->root_count, false, footprints));
    TRY(ghost_reads_check(lowering, footprints, lowering->walls->nonzero_sides));
    View *views = arena_new(&program->arena, (size_t)program->view_count, sizeof *views);
    program->views = views;
    for (int view = 0; view < program->view_count; view++)
        TRY(lower_view(lowering, lowering->views[view], footprints, &views[view]));
    return STATUS_OK;
}
