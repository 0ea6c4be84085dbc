#include "model/lower/walls.h"

#include "base/numbers.h"
#include "model/lower/bind.h"
#include "model/lower/boundary.h"
#include "model/lower/expand.h"
#include "model/lower/families.h"
#include "model/lower/ghost_reads.h"
#include "model/lower/settings.h"
#include "model/lower/views.h"
#include "model/lower/wall_terms.h"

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
    USES_FIELD | USES_NOISE | USES_SCALAR | USES_SERIES | USES_WALLED,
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
    boundary_describe(lowering, &named->boundary, &lowering->model->boundary, &words);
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

static WallFormulas formulas_of(const Wall *wall, const Coefficients *coefficients) {
    return (WallFormulas){wall->kind, coefficients->g.expression,
                          coefficients->transfer.expression};
}

WallFormulas walls_of_field(const Lowering *lowering, int field, int axis, int side) {
    return formulas_of(boundary_wall(lowering->model, field, axis, side),
                       &lowering->walls->coefficients[field][axis][side]);
}

// These two take the walls from slot `first` on. At a corner the later axis wins.
static ExprId with_held_nodes(Expressions *expressions, int first, ExprId value) {
    for (int side = 2 * first; side < 2 * expressions->wall_count; side++) {
        int axis = expressions->walls[side / 2].axis;
        WallFormulas wall = expressions->walls[side / 2].sides[side % 2];
        if (wall_holds_nodes(expressions->grid, wall.kind, axis))
            value = expression_apply(expressions, OP_SELECT,
                                     wall_is_at(expressions, axis, side % 2), wall.g, value);
    }
    return value;
}

static ExprId within_walls(Expressions *expressions, int first, ExprId value) {
    for (int slot = first; slot < expressions->wall_count; slot++)
        value = expression_add(expressions,
                               (Node){.op = (Op)EXPR_WALLED, .operand = {value}, .slot = slot});
    return value;
}

static Status bind_definition(Lowering *lowering, Symbol *symbol) {
    Expressions *expressions = &lowering->expressions;
    const ModelBoundary *boundary = lowering->model->definition_walls[symbol->index];
    const char *setting = lowering_string(lowering, "definitions.%s.boundary", symbol->name);
    if (!lowering->grid_known)
        return error_at(lowering->error, symbol->place,
                        "'%.80s' has walls of its own, so no constant can use it", symbol->name);
    Coefficients coefficients[AXES][2] = {0};
    TRY(boundary_check_definition(lowering, symbol->name, boundary));
    TRY(bind_boundary(lowering, boundary, setting, coefficients));
    int first = expressions->wall_count;
    for (int axis = 0; axis < expressions->grid->dimensions; axis++) {
        const Wall *own = boundary->walls[axis];
        if (!expressions->grid->periodic[axis] &&
            (own[0].kind != WALL_UNSET || own[1].kind != WALL_UNSET))
            *APPEND(expressions->walls, expressions->wall_count) =
                (AxisWalls){axis,
                            {formulas_of(&own[0], &coefficients[axis][0]),
                             formulas_of(&own[1], &coefficients[axis][1])}};
    }
    symbol->value =
        within_walls(expressions, first, with_held_nodes(expressions, first, symbol->value));
    // The analysis of stability leaves out the walls.
    symbol->symbolic = within_walls(expressions, first, symbol->symbolic);
    Text words = {0};
    boundary_describe(lowering, boundary, NULL, &words);
    settings_add(lowering, setting, text_string(&words));
    text_free(&words);
    return STATUS_OK;
}

void walls_attach(Lowering *lowering) {
    const ModelBoundary *const *boundaries = lowering->model->definition_walls;
    int count = 0;
    Symbol *definitions = symbols_of_kind(lowering, SYMBOL_DEFINITION, &count);
    for (int i = 0; boundaries && i < count; i++)
        definitions[i].finish = boundaries[i] ? bind_definition : NULL;
}

// The first layer outside has constants of its own, so its bits do not depend on the reach.
static void add_deeper_terms(Expressions *expressions, const WallFormulas *wall,
                             const Context *context, ExprId terms[2]) {
    int axis = context->wall_axis;
    ExprId index = expression_add(expressions, (Node){.op = OP_INDEX, .slot = axis, .integer = 1});
    ExprId last = expression_number(expressions, (double)expressions->grid->size[axis] - 1);
    ExprId depth = context->wall_side ? expression_binary(expressions, OP_SUBTRACT, index, last)
                                      : expression_binary(expressions, OP_NEGATE, index, NO_NODE);
    ExprId deeper[2] = {terms[0], terms[1]};
    wall_terms(expressions, wall, wall_distance(expressions, axis, depth), deeper);
    ExprId first =
        expression_binary(expressions, OP_EQUAL, depth, expression_number(expressions, 1));
    for (int i = 0; i < 2; i++)
        if (terms[i] != deeper[i])
            terms[i] = expression_apply(expressions, OP_SELECT, first, terms[i], deeper[i]);
}

static Status lower_side(Lowering *lowering, const Context *context, int owner, int reach,
                         Side *side) {
    Expressions *expressions = &lowering->expressions;
    int axis = context->wall_axis;
    WallFormulas wall = walls_of_field(lowering, owner, axis, context->wall_side);
    IndexMap map = wall_index_map(wall.kind, lowering->model->node_centred);
    if (map != MAP_NONE)
        *side = (Side){.map = map};
    ExprId terms[2], distance = wall_distance(expressions, axis, expression_number(expressions, 1));
    if (!wall_terms(expressions, &wall, distance, terms))
        return STATUS_OK;
    if (reach > 1)
        add_deeper_terms(expressions, &wall, context, terms);
    const Coefficients *coefficients =
        &lowering->walls->coefficients[owner][axis][context->wall_side];
    const Source *source = wall.g ? coefficients->g.source : coefficients->transfer.source;
    NodeId nodes[2];
    lowering->operations = 0; // a cell reads few sides
    TRY(expand_roots(lowering, context,
                     (Root[]){{.expression = terms[0], .source = source},
                              {.expression = terms[1], .source = source}},
                     2, context->type, nodes, NULL));
    *side = (Side){map, map == MAP_NONE ? NO_NODE : nodes[0], nodes[1]};
    return STATUS_OK;
}

static Context wall_context(const Lowering *lowering, Reached reached, int side) {
    return (Context){.type = lowering->program->precision,
                     .time_offset = reached.time_offset,
                     .ends_step = reached.ends_step,
                     .on_wall = true,
                     .wall_axis = side / 2,
                     .wall_side = side % 2};
}

Status walls_first_layer(Lowering *lowering, int field, Reached reached, int number, Side *side) {
    Context context = wall_context(lowering, reached, number);
    int64_t operations = lowering->operations;
    *side = (Side){.map = lowering->program->grid.periodic[number / 2] ? MAP_WRAP : MAP_NONE};
    TRY(lower_side(lowering, &context, field, 1, side));
    lowering->operations = operations;
    return STATUS_OK;
}

static Status lower_view(Lowering *lowering, ViewUse use, const Footprint *footprints, View *view) {
    const Program *program = lowering->program;
    NodeId zero = typed_as(&lowering->typed, typed_number(&lowering->typed, 0), program->precision);
    view->field = use.field;
    for (int i = 0; i < 2 * AXES; i++) {
        Context context = wall_context(lowering, use.reached, i);
        Side *side = &view->sides[i / 2][i % 2];
        *side = program->grid.periodic[i / 2] ? (Side){.map = MAP_WRAP} : (Side){.beta = zero};
        int reach = use.owner == NO_OWNER ? 0 : footprints[use.owner].depth[READS_ALL][i].cells;
        if (use.owner != NO_OWNER && i < 2 * program->grid.dimensions)
            reach = (int)greatest(reach, lowering->sampled_reach[use.owner]);
        if (reach > 0)
            TRY(lower_side(lowering, &context, use.owner, reach, side));
        side->beta = use.is_homogeneous && side->beta ? zero : side->beta;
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
