#include "model/solve/compact.h"

#include <stdlib.h>
#include <string.h>

// A row whose sum is within this many roundings of its size is taken to sum to 0.
enum { ROW_ROUNDINGS = 8 };

// One cycle leaves a rough error, which the second factor of a fourth-order operator would magnify.
enum { FOURTH_ORDER_CYCLES = 2 };

static double whole_row(const int32_t offset[AXES], int axis) {
    (void)offset, (void)axis;
    return 1;
}

static double diagonal_only(const int32_t offset[AXES], int axis) {
    (void)axis;
    return !offset[0] && !offset[1] && !offset[2];
}

static int dimensions_of(const System *system) {
    return system->lowering->program->grid.dimensions;
}

// Coefficients that are meant to cancel may have been rounded into fields.
static NodeId row_noise(const System *system) {
    bool is_rounded = system_floats(system) && !system->is_uniform;
    return term_scaled(system->numbers, system->row_size,
                       ROW_ROUNDINGS * term_rounding(is_rounded ? system->cells : system->numbers));
}

static Star find_star(System *system, NodeId diagonal) {
    Terms in = system->numbers;
    Star star = {.mass = linear_moment(&system->linear, whole_row, 0)};
    NodeId size = term_sum(in, term_size(in, diagonal), term_size(in, star.mass));
    for (int i = 0; i < 2 * dimensions_of(system); i++) {
        star.links[i / 2][i % 2] =
            linear_moment(&system->linear, i % 2 ? moment_link_high : moment_link_low, i / 2);
        size = term_sum(in, size, term_size(in, star.links[i / 2][i % 2]));
    }
    system->row_size = size;
    star.mass = term_choice(in, term_of(in, OP_LESS, row_noise(system), term_size(in, star.mass)),
                            star.mass, term_number(in, 0));
    return star;
}

// A compact operator leaves at most a constant free if, in each row, the diagonal outweighs the
// links, or it equals their sum and none of them is 0 or of the other sign. A wall that magnifies
// the cell inside undoes that.
static NodeId find_doubt(const System *system, const Star *star, NodeId diagonal) {
    Terms in = system->numbers;
    if (!system->survey.is_compact)
        return term_number(in, 1);
    NodeId sign = term_of(in, OP_SIGN, diagonal, NO_NODE), others = row_noise(system);
    NodeId magnifies = term_number(in, 0);
    NodeId joined =
        term_not(in, term_is_positive(in, term_negative(in, term_product(in, sign, star->mass))));
    for (int i = 0; i < 2 * dimensions_of(system); i++) {
        NodeId link = term_product(in, sign, star->links[i / 2][i % 2]);
        others = term_sum(in, others, term_size(in, link));
        joined = term_of(in, OP_AND, joined,
                         term_of(in, OP_OR, term_is_positive(in, link),
                                 system_is_at_wall(system, i / 2, i % 2)));
        NodeId alpha = system->walls[i / 2][i % 2].alpha;
        if (alpha)
            magnifies = term_of(in, OP_OR, magnifies,
                                term_of(in, OP_LESS, term_number(in, 1), term_size(in, alpha)));
    }
    NodeId outweighs = term_of(in, OP_LESS, others, term_size(in, diagonal));
    return term_of(in, OP_OR, magnifies, term_not(in, term_of(in, OP_OR, outweighs, joined)));
}

static void measure(const System *system, NodeId diagonal, NodeId doubt, Stages *stages) {
    Lowering *lowering = system->lowering;
    Terms in = system->cells, numbers = system->numbers;
    NodeId unknown = system->unknown, one = term_number(in, 1);
    terms_store(
        lowering, stages,
        TERMS_LIST(Store, {system_field(system, VECTOR_DIRECTION), term_where(in, unknown, one)}));
    NodeId leak = term_difference(in, term_size(in, system_apply(system, VECTOR_DIRECTION)),
                                  row_noise(system));
    Reduction reductions[] = {
        reduction_of(REDUCE_MAX, NUMBER_LARGEST_ROW, system->row_size),
        reduction_of(REDUCE_MAX, NUMBER_HIGHEST_DIAGONAL, diagonal),
        reduction_of(REDUCE_MIN, NUMBER_LOWEST_DIAGONAL, diagonal),
        reduction_of(REDUCE_MAX, NUMBER_LEAK, leak),
        reduction_of(REDUCE_MAX, NUMBER_DOUBT, doubt),
        reduction_of(REDUCE_SUM, NUMBER_UNKNOWNS, one),
        reduction_of(REDUCE_SUM, NUMBER_TOTAL_WEIGHT, system->weight),
    };
    for (size_t i = 0; i < COUNT_OF(reductions); i++) {
        reductions[i].scalar = system_slot(system, reductions[i].scalar);
        reductions[i].value = term_where(in, unknown, reductions[i].value);
    }
    terms_reduce(lowering, stages, reductions, COUNT_OF(reductions));
    NodeId balance = term_sum(numbers, system_number(system, NUMBER_HIGHEST_DIAGONAL),
                              system_number(system, NUMBER_LOWEST_DIAGONAL));
    NodeId sign = term_choice(numbers, term_is_positive(numbers, term_negative(numbers, balance)),
                              term_number(in, -1), one);
    NodeId gain = term_ratio(numbers, sign, system_number(system, NUMBER_LARGEST_ROW));
    terms_set(lowering, stages, TERMS_LIST(ScalarStore, {system_slot(system, NUMBER_GAIN), gain}));
}

// A link that a strong flow has turned negative is raised to 0, with its opposite, which is the
// diffusion of an upwind difference. A negative mass makes waves, and its size is the best
// stand-in.
static Star second_order_factor(const System *system, Star star) {
    Terms in = system->cells;
    NodeId gain = system_number(system, NUMBER_GAIN);
    for (int axis = 0; axis < dimensions_of(system); axis++) {
        NodeId low = term_product(in, gain, star.links[axis][0]);
        NodeId high = term_product(in, gain, star.links[axis][1]);
        NodeId more = term_positive_part(in, term_negative(in, term_of(in, OP_MIN, low, high)));
        star.links[axis][0] = term_sum(in, low, more);
        star.links[axis][1] = term_sum(in, high, more);
    }
    star.mass = term_size(in, term_product(in, gain, star.mass));
    return star;
}

// With L = sqrt(b) K, the operator m + a K + b K^2 is within a factor of 3 of (m / c + L)(c + L),
// where c is the greater of a / sqrt(b) and sqrt(m). A halved row must be halved in each factor.
static void fourth_order_factors(const System *system, const Star *star, Star factors[2]) {
    Terms in = system->cells;
    NodeId gain = term_of(in, OP_DIVIDE, system_number(system, NUMBER_GAIN), system->weight);
    NodeId links = term_number(in, 0), roots = links;
    for (int axis = 0; axis < dimensions_of(system); axis++) {
        NodeId low = term_size(in, linear_moment(&system->linear, moment_bend_low, axis));
        NodeId high = term_size(in, linear_moment(&system->linear, moment_bend_high, axis));
        NodeId bend = term_product(in, term_size(in, gain), term_of(in, OP_MAX, low, high));
        NodeId root = term_of(in, OP_SQRT, bend, NO_NODE);
        factors->links[axis][0] = factors->links[axis][1] = term_product(in, root, system->weight);
        roots = term_sum(in, roots, term_scaled(in, root, 2));
        links = term_sum(in, links, term_sum(in, star->links[axis][0], star->links[axis][1]));
    }
    NodeId mass = term_size(in, term_product(in, gain, star->mass));
    NodeId larger = term_of(in, OP_MAX, term_ratio(in, term_product(in, gain, links), roots),
                            term_of(in, OP_SQRT, mass, NO_NODE));
    factors[1] = factors[0];
    factors[0].mass = term_product(in, term_ratio(in, mass, larger), system->weight);
    factors[1].mass = term_product(in, larger, system->weight);
}

// What a link loses to a wall or a held cell is a leak, but for the part that carries a flow.
static void fold_axis(const System *system, const Star *star, int axis, NodeId *coefficients) {
    Terms in = system->cells;
    int dimensions = dimensions_of(system);
    NodeId *links = &coefficients[2 * axis], *leak = &coefficients[2 * dimensions + axis];
    NodeId *mass = &coefficients[3 * dimensions];
    NodeId zero = term_number(in, 0), one = term_number(in, 1), alphas[2], at_walls[2];
    for (int side = 0; side < 2; side++) {
        const Side *wall = &system->walls[axis][side];
        alphas[side] = wall->map == MAP_NONE ? zero : wall->alpha ? wall->alpha : one;
        at_walls[side] = system_is_at_wall(system, axis, side);
    }
    *leak = zero;
    for (int side = 0; side < 2; side++) {
        NodeId link = star->links[axis][side], opposite = star->links[axis][1 - side];
        NodeId flow = term_positive_part(in, term_difference(in, link, opposite));
        if (system->walls[axis][1 - side].map == MAP_MIRROR) {
            NodeId image =
                term_where(in, at_walls[1 - side], term_product(in, opposite, alphas[1 - side]));
            link = term_positive_part(in, term_sum(in, link, image));
        }
        NodeId beside = system_is_unknown_beside(system, axis, side);
        NodeId lost = term_choice(in, at_walls[side],
                                  term_positive_part(in, term_difference(in, one, alphas[side])),
                                  term_choice(in, beside, zero, one));
        links[side] = term_choice(in, at_walls[side], zero, term_where(in, beside, link));
        if (!system->survey.is_symmetric) {
            *mass = term_step(in, *mass, lost, flow);
            link = term_positive_part(in, term_difference(in, link, flow));
        }
        *leak = term_step(in, *leak, lost, link);
    }
}

typedef struct {
    Lowering *lowering;
    int gain; // its scalar
    ScalarStore *stores;
    int count;
} Copies;

// The planner may move a user's scalar to the clock, but only where a stage reads it.
static NodeId copy_to_scalar(void *context, NodeId id) {
    Copies *copies = context;
    Terms in = {&copies->lowering->typed, TYPE_F64};
    Node node = typed_node(in.typed, id);
    if (node.op != OP_CLOCK && (node.op != OP_SCALAR || node.slot == copies->gain))
        return NO_NODE;
    int at = 0;
    while (at < copies->count && copies->stores[at].value != id)
        at++;
    if (at == copies->count)
        *APPEND(copies->stores, copies->count) =
            (ScalarStore){copies->lowering->program->scalar_count++, id};
    return term_scalar(in, copies->stores[at].scalar);
}

static void copy_scalars(const System *system, NodeId *coefficients, Stages *stages) {
    Copies copies = {system->lowering, .gain = system_slot(system, NUMBER_GAIN)};
    for (int i = 0; i < MULTIGRID_COEFFICIENTS(dimensions_of(system)); i++)
        coefficients[i] =
            term_replace(system->cells.typed, coefficients[i], copy_to_scalar, &copies);
    terms_set(system->lowering, stages, copies.stores, (size_t)copies.count);
    free(copies.stores);
}

// One that the solve has from another place in the step will do, if it is the same.
static int find_multigrid(const System *system, int factor, const NodeId *uniform) {
    Lowering *lowering = system->lowering;
    const Survey *survey = &system->survey;
    Multigrid wanted = {system->solve->name, .factor = factor,
                        .is_symmetric = survey->is_symmetric || survey->is_fourth_order,
                        .cycles = survey->is_fourth_order ? FOURTH_ORDER_CYCLES : 1};
    memcpy(wanted.strength, survey->strength, sizeof wanted.strength);
    if (uniform)
        memcpy(wanted.uniform, uniform, sizeof wanted.uniform);
    for (int i = 0; i < lowering->program->multigrid_count; i++) {
        const Multigrid *known = &lowering->multigrids[i];
        if (known->name == wanted.name && known->factor == factor &&
            memcmp(known->uniform, wanted.uniform, sizeof wanted.uniform) == 0)
            return i;
    }
    *APPEND(lowering->multigrids, lowering->program->multigrid_count) = wanted;
    return lowering->program->multigrid_count - 1;
}

// They pass through a few vectors at a time, so that set-up needs no more buffers than the solve.
static void hand_over(const System *system, int multigrid, const NodeId *coefficients,
                      Stages *stages) {
    enum { AT_ONCE = VECTOR_CORRECTION - VECTOR_SOLUTION + 1 };
    int count = MULTIGRID_COEFFICIENTS(dimensions_of(system));
    for (int first = 0; first < count; first += AT_ONCE) {
        Store stores[AT_ONCE] = {{0}};
        for (int i = 0; i < AT_ONCE && first + i < count; i++)
            stores[i] = (Store){system_field(system, VECTOR_SOLUTION + i), coefficients[first + i]};
        terms_store(system->lowering, stages, stores, AT_ONCE);
        for (int i = 0; i < AT_ONCE && first + i < count; i++)
            stages_add(stages, (Stage){.kind = STAGE_MULTIGRID,
                                       .multigrid = {MULTIGRID_TAKE, multigrid, stores[i].field, -1,
                                                     first + i}});
    }
}

static void add_factor(System *system, const Star *star, Stages *stages) {
    Terms in = system->cells;
    int dimensions = dimensions_of(system);
    NodeId coefficients[MULTIGRID_COEFFICIENTS(AXES)] = {0};
    coefficients[3 * dimensions] = star->mass;
    for (int axis = 0; axis < dimensions; axis++)
        fold_axis(system, star, axis, coefficients);
    for (int i = 0; i < MULTIGRID_COEFFICIENTS(dimensions); i++)
        coefficients[i] =
            typed_as(in.typed, term_where(in, system->unknown, coefficients[i]), in.type);
    // Classes save memory only where there are several rows. A mask's edge reaches one cell
    // further.
    bool by_class =
        system->is_uniform && dimensions > 1 &&
        survey_is_uniform(&system->linear, coefficients, MULTIGRID_COEFFICIENTS(dimensions));
    if (by_class)
        copy_scalars(system, coefficients, stages);
    int multigrid = find_multigrid(system, system->multigrid_count, by_class ? coefficients : NULL);
    system->multigrids[system->multigrid_count++] = multigrid;
    if (!by_class)
        hand_over(system, multigrid, coefficients, stages);
    stages_add(stages, (Stage){.kind = STAGE_MULTIGRID,
                               .multigrid = {MULTIGRID_COARSEN, multigrid, -1, .output = -1}});
}

bool compact_measure(System *system, Stages *stages) {
    NodeId diagonal = linear_moment(&system->linear, diagonal_only, 0);
    system->star = find_star(system, diagonal);
    NodeId doubt = find_doubt(system, &system->star, diagonal);
    measure(system, diagonal, doubt, stages);
    double value = 0;
    return !typed_is_constant(system->cells.typed, doubt, &value) || value != 0;
}

void compact_set_up(System *system, Stages *stages) {
    Star factors[2];
    if (system->survey.is_fourth_order)
        fourth_order_factors(system, &system->star, factors);
    else
        factors[0] = second_order_factor(system, system->star);
    for (int i = 0; i <= system->survey.is_fourth_order; i++)
        add_factor(system, &factors[i], stages);
}

// The rows of each factor are weighted, so the second takes a weighted vector too.
void compact_invert(const System *system, SolveVector vector, Stages *stages) {
    int input = system_field(system, vector), output = system_field(system, VECTOR_CORRECTION);
    double weight = 0;
    for (int i = 0; i < system->multigrid_count; i++, input = output) {
        if (i > 0 && !typed_is_constant(system->cells.typed, system->weight, &weight))
            terms_store(
                system->lowering, stages,
                TERMS_LIST(Store, {output, term_product(system->cells, system->weight,
                                                        term_field(system->lowering, output))}));
        stages_add(stages, (Stage){.kind = STAGE_MULTIGRID,
                                   .multigrid = {MULTIGRID_CYCLE, system->multigrids[i], input,
                                                 .output = output}});
    }
}
