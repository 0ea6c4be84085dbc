#include "model/solve/system.h"

#include "model/lower/expand.h"
#include "model/lower/held.h"
#include "model/lower/views.h"
#include "model/lower/walls.h"

NodeId system_is_at_wall(const System *system, int axis, int side) {
    const Grid *grid = &system->lowering->program->grid;
    return grid->periodic[axis]
               ? term_number(system->numbers, 0)
               : leaves_is_at(system->lowering, axis, side ? grid->size[axis] - 1 : 0);
}

// A `value` wall holds its nodes, so they have no rows.
static bool wall_halves_rows(const System *system, int axis, int side) {
    return system->walls[axis][side].map == MAP_MIRROR &&
           walls_of_field(system->lowering, system->statement->fields[0], axis, side).kind !=
               WALL_VALUE;
}

static Status find_walls(System *system) {
    Lowering *lowering = system->lowering;
    Terms in = system->cells;
    system->weight = term_number(in, 1);
    for (int i = 0; i < 2 * lowering->program->grid.dimensions; i++) {
        int axis = i / 2, side = i % 2;
        TRY(walls_first_layer(lowering, system->statement->fields[0],
                              system->context.unknown_reached, i, &system->walls[axis][side]));
        if (wall_halves_rows(system, axis, side))
            system->weight = term_product(in,
                                          term_choice(in, system_is_at_wall(system, axis, side),
                                                      term_number(in, 0.5), term_number(in, 1)),
                                          system->weight);
    }
    return STATUS_OK;
}

static Status expand_one(System *system, ExprId expression, Type type, NodeId *value,
                         Stages *stages) {
    Root root = {.expression = expression, .source = system->statement->source};
    return expand_roots(system->lowering, &system->context, &root, 1, type, value, stages);
}

// Any mask but one that follows the walls is stored, as every iteration reads it several times.
static Status find_unknowns(System *system, Stages *stages) {
    Lowering *lowering = system->lowering;
    Expressions *expressions = &lowering->expressions;
    Terms in = system->cells;
    int field = system->statement->fields[0];
    ExprId condition = system->statement->condition, held = held_nodes(lowering, field);
    condition = condition ? condition : expression_number(expressions, 1);
    if (held)
        condition = expression_binary(expressions, OP_AND, condition,
                                      expression_binary(expressions, OP_NOT, held, NO_NODE));
    NodeId unknown = NO_NODE;
    TRY(expand_one(system, condition, TYPE_BOOL, &unknown, stages));
    TRY(expand_one(system,
                   held_value(lowering, field, expression_field(expressions, field),
                              system->context.unknown_reached),
                   in.type, &system->present, stages));
    system->is_steady = survey_is_steady(&system->linear, &unknown, 1);
    system->stores_mask = !survey_is_uniform(&system->linear, &unknown, 1);
    terms_store(lowering, stages,
                TERMS_LIST(Store,
                           {system_field(system, VECTOR_MASK), system->stores_mask ? unknown : 0},
                           {system_field(system, VECTOR_HELD),
                            term_choice(in, unknown, term_number(in, 0), system->present)}));
    system->unknown = system->stores_mask
                          ? typed_as(in.typed, system_vector(system, VECTOR_MASK), TYPE_BOOL)
                          : unknown;
    return STATUS_OK;
}

typedef struct {
    Lowering *lowering;
    Stages *stages;
} NoiseStores;

// Noise would be drawn anew in each pass of a loop.
static NodeId store_noise(void *context, NodeId id) {
    const NoiseStores *own = context;
    Op op = typed_node(&own->lowering->typed, id).op;
    if (op != OP_UNIFORM && op != OP_NORMAL)
        return NO_NODE;
    int field = lowering_add_field(own->lowering, "noise");
    terms_store(own->lowering, own->stages, TERMS_LIST(Store, {field, id}));
    return term_field(own->lowering, field);
}

static NodeId same_load(void *context, Node load) {
    return typed_add(context, load);
}

// A large mean would take all of float32's digits, and leave none for the part that is solved for.
static void store_right(const System *system, Stages *stages) {
    Terms in = system->numbers;
    NodeId right = term_product(in, term_negative(in, system->linear.root), system->weight);
    if (system_centres_early(system)) {
        terms_reduce(system->lowering, stages,
                     TERMS_LIST(Reduction,
                                reduction_of(REDUCE_SUM, system_slot(system, NUMBER_TAKEN_SUM),
                                             term_where(in, system->unknown, right)),
                                reduction_of(REDUCE_SUM, system_slot(system, NUMBER_TOTAL_WEIGHT),
                                             term_where(in, system->unknown, system->weight))));
        NodeId share = term_ratio(in, system_number(system, NUMBER_TAKEN_SUM),
                                  system_number(system, NUMBER_TOTAL_WEIGHT));
        right = term_difference(in, right, term_product(in, share, system->weight));
    }
    terms_store(system->lowering, stages,
                TERMS_LIST(Store, {system_field(system, VECTOR_RIGHT),
                                   term_where(in, system->unknown, right)}));
}

// In float32, a small term would be lost in the weight of the cell itself, and the differences of a
// smooth field in their own rounding. So the equation is computed in float64 in either precision.
static Status find_operator(System *system, Stages *stages) {
    Lowering *lowering = system->lowering;
    Terms in = system->numbers;
    Linear *linear = &system->linear;
    system->context.type = TYPE_F64;
    TRY(expand_one(system, system->statement->values[0], TYPE_F64, &linear->root, stages));
    store_right(system, stages);
    linear->root = term_replace(in.typed, linear_part(linear, same_load, in.typed), store_noise,
                                &(NoiseStores){lowering, stages});
    system->survey = survey_operator(linear);
    linear->root = term_product(in, linear->root, system->weight);

    NodeId roots[1 + 2 * AXES] = {linear->root};
    for (int i = 0; i < 2 * AXES; i++)
        roots[1 + i] = system->walls[i / 2][i % 2].alpha;
    system->is_steady &= survey_is_steady(linear, roots, COUNT_OF(roots));
    system->is_uniform = !system->stores_mask && survey_is_uniform(linear, roots, COUNT_OF(roots));
    return STATUS_OK;
}

Status system_open(Lowering *lowering, const Context *context, const Statement *statement,
                   Stages *stages, System *system) {
    Program *program = lowering->program;
    if (!statement->solve->first_scalar) {
        statement->solve->first_scalar = program->scalar_count;
        program->scalar_count += NUMBER_COUNT;
    }
    *system = (System){.lowering = lowering,
                       .statement = statement,
                       .solve = statement->solve,
                       .context = *context,
                       .cells = {&lowering->typed, program->precision},
                       .numbers = {&lowering->typed, TYPE_F64}};
    system->context.unknown = system_field(system, VECTOR_HELD);
    system->context.unknown_reached = held_reached_in(context);
    system->linear = (Linear){lowering, .field = system->context.unknown};
    TRY(find_walls(system));
    TRY(find_unknowns(system, stages));
    return find_operator(system, stages);
}

typedef struct {
    const System *system;
    int field;
} Operand;

static NodeId load_operand(void *context, Node load) {
    const Operand *operand = context;
    const System *system = operand->system;
    load.slot = views_homogeneous(system->lowering, operand->field, system->statement->fields[0],
                                  system->context.unknown_reached);
    return typed_add(system->cells.typed, load);
}

NodeId system_apply(const System *system, SolveVector vector) {
    Operand operand = {system, system_field(system, vector)};
    return term_where(system->numbers, system->unknown,
                      linear_part(&system->linear, load_operand, &operand));
}

typedef struct {
    Terms in;
    int axis, way;
} Move;

static NodeId move_leaf(void *context, NodeId id) {
    const Move *move = context;
    Node node = typed_node(move->in.typed, id);
    if (node.op == OP_INDEX && node.slot == move->axis)
        return term_sum(move->in, id, term_number(move->in, move->way));
    node.offset[move->axis] += move->way;
    return node.op == OP_LOAD ? typed_add(move->in.typed, node) : NO_NODE;
}

NodeId system_is_unknown_beside(const System *system, int axis, int side) {
    return term_replace(system->cells.typed, system->unknown, move_leaf,
                        &(Move){system->numbers, axis, 2 * side - 1});
}

// A wall that folds a far read back, or one that varying coefficients meet, breaks the symmetry.
bool system_is_symmetric(const System *system) {
    bool is_symmetric = system->survey.is_symmetric;
    for (int i = 0; i < 2 * AXES; i++) {
        const Side *side = &system->walls[i / 2][i % 2];
        is_symmetric &= system->survey.is_compact || !side_folds(side);
        is_symmetric &=
            !wall_halves_rows(system, i / 2, i % 2) || (system->is_uniform && !side->alpha);
    }
    return is_symmetric;
}

NodeId system_without_sum(const System *system, NodeId vector, NodeId sum) {
    Terms in = system->cells;
    if (!system_floats(system))
        return vector;
    NodeId share = term_ratio(system->numbers, sum, system_number(system, NUMBER_TOTAL_WEIGHT));
    return term_where(in, system->unknown,
                      term_difference(in, vector, term_product(in, share, system->weight)));
}
