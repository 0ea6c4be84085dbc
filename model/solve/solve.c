#include "model/solve/solve.h"

#include "base/numbers.h"
#include "model/lower/expand.h"
#include "model/solve/compact.h"
#include "model/solve/krylov.h"
#include "model/solve/series.h"

#include <math.h>

// Steps that are lost in x's rounding end a solve only once the residual has fallen this far, which
// tells them from a stall.
static const double least_progress = 1e-3;

// How much more than the grid's own Laplacian an operator may magnify rounding, as by its jumps.
static const double worst_contrast = 1e3;

// Past this, float64's rounding of the equation itself shows in a float32 field.
static const double greatest_jump = 0x1p29;

// A random right side has about 1 / sqrt(cells) of its norm along any one vector. A probe must
// leave less than this share of that, so it misses a freedom at most about this often.
static const double probe_ceiling = 0.01;
enum { PROBE_ITERATIONS = 200 };

enum { MEAN_ROUNDINGS = 16 }; // in the sum of a run, at worst

static const char *const free_regions =
    "regions that nothing joins or holds, or cells in which the equation is empty";

static int64_t most_iterations(const System *system) {
    return greatest(system->solve->iterations, PROBE_ITERATIONS);
}

// The share of b that rounding may leave in the residual. If it leaves more, x has grown along a
// vector that A takes to 0, and is no solution.
static double worst_rounding(const System *system) {
    const Grid *grid = &system->lowering->program->grid;
    double length = 0, spacing = INFINITY;
    for (int axis = 0; axis < grid->dimensions; axis++) {
        length = fmax(length, (double)grid->size[axis] * grid->spacing[axis]);
        spacing = fmin(spacing, grid->spacing[axis]);
    }
    double condition = length / spacing * (length / spacing);
    condition *= system->survey.is_fourth_order ? condition : 1;
    return worst_contrast * condition * term_rounding(system->cells);
}

// Where the signs rule out such a vector, a larger jump may magnify the rounding further.
static NodeId ceiling_of(const System *system) {
    Terms in = system->numbers;
    NodeId high = term_size(in, system_number(system, NUMBER_HIGHEST_DIAGONAL));
    NodeId low = term_size(in, system_number(system, NUMBER_LOWEST_DIAGONAL));
    NodeId contrast = term_of(in, OP_MAX, term_ratio(in, high, low), term_ratio(in, low, high));
    NodeId is_safe = term_of(in, OP_AND, term_not(in, system_number(system, NUMBER_DOUBT)),
                             term_of(in, OP_LESS, contrast, term_number(in, greatest_jump)));
    double usual = worst_rounding(system);
    return term_of(in, OP_MAX, term_number(in, fmax(least_progress, usual)),
                   term_where(in, is_safe, term_scaled(in, contrast, usual)));
}

static int series_scalar(const System *system, SolveSeries series) {
    Lowering *lowering = system->lowering;
    return lowering_find_saved_scalar(
        lowering,
        lowering_string(lowering, "%s.%s", lowering->fields[system->statement->fields[0]].name,
                        solve_series_names[series]));
}

static void fail_if(const System *system, NodeId condition, bool tells_progress, const char *what,
                    const char *advice, Stages *stages) {
    Lowering *lowering = system->lowering;
    const char *whole = lowering_string(lowering, "the solve for %s %s", system->solve->name, what);
    const Failure failure = {lowering_keep_place(lowering, system->statement->source->place),
                             lowering_keep(lowering, whole), lowering_keep(lowering, advice),
                             tells_progress ? series_scalar(system, SOLVE_ITERATIONS) : -1,
                             series_scalar(system, SOLVE_RESIDUAL)};
    terms_break(lowering, stages, condition, &failure);
}

static void check_mean(const System *system, Stages *stages) {
    Terms in = system->numbers;
    NodeId leak = system_number(system, NUMBER_LEAK);
    if (system_floats(system))
        fail_if(system, term_is_positive(in, leak), false, "has a `mean` that it cannot keep",
                "adding a constant to the field changes the equation, through a wall, a held cell "
                "or a term, so the equation sets the mean itself. Remove `mean`",
                stages);
    else
        fail_if(system,
                term_of(in, OP_AND, term_of(in, OP_LESS_EQUAL, leak, term_number(in, 0)),
                        term_is_positive(in, system_number(system, NUMBER_UNKNOWNS))),
                false, "needs a `mean`",
                "adding a constant to the field changes nothing in the equation, so it has no "
                "single solution. Add mean = 0, or hold the field at a wall",
                stages);
}

// Returns whether the solve may need a probe.
static bool set_up(System *system, Stages *stages) {
    Stages own = {0}, *into = system->is_steady ? &own : stages;
    bool may_doubt = compact_measure(system, into);
    check_mean(system, into);
    compact_set_up(system, into);
    if (system->is_steady) {
        Stage once = terms_loop(system->lowering, &own, 1);
        once.repeat.sets_up = 1 + system->multigrids[system->multigrid_count - 1];
        stages_add(stages, once);
    }
    return may_doubt;
}

// The greatest power of two that is at most x (Rump, 2009).
static NodeId power_of_two(Terms in, NodeId x) {
    NodeId large = term_scaled(in, x, 0x1p52 + 1);
    return term_difference(in, large, term_scaled(in, large, 1 - 0x1p-53));
}

// What the iterations start from.
typedef struct {
    NodeId guess;
    double tolerance, progress;
    NodeId ceiling;
    int64_t limit;
} Start;

// b less its mean. Of a constant that would leave the mean's rounding, which A cannot reach.
static NodeId centred(const System *system, NodeId b) {
    Terms in = system->cells;
    if (!system_floats(system))
        return b;
    NodeId rest = system_without_sum(system, b, system_number(system, NUMBER_RIGHT_SUM));
    NodeId noise = term_scaled(in, term_size(in, b), MEAN_ROUNDINGS * term_rounding(in));
    return term_choice(in, term_of(in, OP_LESS_EQUAL, term_size(in, rest), noise),
                       term_number(in, 0), rest);
}

// b is scaled to about 1, so that no norm overflows or vanishes, whatever the units.
static void iterate(const System *system, const Start *start, Stages *stages) {
    Lowering *lowering = system->lowering;
    Terms in = system->cells, numbers = system->numbers;
    int right = system_field(system, VECTOR_RIGHT);
    NodeId b = term_field(lowering, right), zero = term_number(in, 0);
    terms_reduce(
        lowering, stages,
        TERMS_LIST(
            Reduction,
            reduction_of(REDUCE_MAX, system_slot(system, NUMBER_LARGEST_RIGHT), term_size(in, b)),
            reduction_of(REDUCE_SUM, system_slot(system, NUMBER_RIGHT_SUM),
                         system_floats(system) ? b : NO_NODE),
            reduction_of(REDUCE_SUM, system_slot(system, NUMBER_SOLUTION_SUM),
                         system_floats(system) ? term_where(in, system->unknown, start->guess)
                                               : NO_NODE)));
    double range = in.type == TYPE_F32 ? 0x1p120 : 0x1p960;
    NodeId largest = system_number(system, NUMBER_LARGEST_RIGHT);
    NodeId unit =
        term_of(numbers, OP_MAX, term_of(numbers, OP_MIN, largest, term_number(in, range)),
                term_number(in, 1 / range));
    unit = term_choice(numbers, term_is_positive(numbers, largest), power_of_two(numbers, unit),
                       term_number(in, 1));
    terms_set(lowering, stages,
              TERMS_LIST(ScalarStore,
                         {system_slot(system, NUMBER_SCALE),
                          term_of(numbers, OP_DIVIDE, term_number(in, 1), unit)},
                         {system_slot(system, NUMBER_TOLERANCE), term_number(in, start->tolerance)},
                         {system_slot(system, NUMBER_LIMIT), term_number(in, (double)start->limit)},
                         {system_slot(system, NUMBER_ITERATIONS), zero},
                         {system_slot(system, NUMBER_SETTLED), zero},
                         {system_slot(system, NUMBER_PROGRESS), term_number(in, start->progress)},
                         {system_slot(system, NUMBER_CEILING), start->ceiling}));
    NodeId scale = system_number(system, NUMBER_SCALE);
    b = centred(system, b);
    // A free constant stays out of x, or its rounding would swamp a small solution.
    NodeId guess = start->guess;
    if (system_floats(system))
        guess = term_difference(in, guess,
                                term_ratio(numbers, system_number(system, NUMBER_SOLUTION_SUM),
                                           system_number(system, NUMBER_UNKNOWNS)));
    terms_store(lowering, stages,
                TERMS_LIST(Store, {right, term_product(in, b, scale)},
                           {system_field(system, VECTOR_SOLUTION),
                            term_where(in, system->unknown, term_product(in, guess, scale))}));
    krylov_iterate(system, most_iterations(system), stages);
}

static NodeId relative_residual(const System *system) {
    Terms in = system->numbers;
    return term_of(in, OP_SQRT,
                   term_ratio(in, system_number(system, NUMBER_RESIDUAL_SQUARED),
                              system_number(system, NUMBER_RIGHT_SQUARED)),
                   NO_NODE);
}

// An operator that leaves more than a constant free cannot reach a random right side. One is tried
// after a run's first solve, where the signs of the coefficients leave a doubt.
static Status probe(const System *system, Stages *stages) {
    Lowering *lowering = system->lowering;
    Terms in = system->numbers;
    Root noise = {expression_add(&lowering->expressions, (Node){.op = OP_UNIFORM}),
                  .source = system->statement->source};
    Box grid = grid_box(&lowering->program->grid);
    double share = 1 / sqrt((double)box_cells(&grid)), tolerance = least_progress * share;
    double ceiling = fmax(probe_ceiling, worst_rounding(system)) * share;
    NodeId right = NO_NODE;
    Start start = {term_number(in, 0), tolerance, tolerance, term_number(in, ceiling),
                   most_iterations(system)};
    TRY(expand_roots(lowering, &(Context){.type = system->cells.type}, &noise, 1,
                     system->cells.type, &right, NULL));
    right = term_where(system->cells, system->unknown,
                       term_difference(system->cells, right, term_number(in, 0.5)));
    Stages body = {0};
    terms_break(lowering, &body,
                term_of(in, OP_OR, system_number(system, NUMBER_PROBED),
                        term_not(in, system_number(system, NUMBER_DOUBT))),
                NULL);
    terms_store(lowering, &body, TERMS_LIST(Store, {system_field(system, VECTOR_RIGHT), right}));
    iterate(system, &start, &body);
    fail_if(
        system, term_not(in, krylov_has_converged(system)), false, "has no single solution",
        lowering_string(lowering,
                        "it did not converge for a random right side. Look for %s. If there are "
                        "none, raise `iterations` above %lld",
                        free_regions, (long long)most_iterations(system)),
        &body);
    terms_set(lowering, &body,
              TERMS_LIST(ScalarStore, {system_slot(system, NUMBER_PROBED), term_number(in, 1)}));
    stages_add(stages, terms_loop(lowering, &body, 1));
    return STATUS_OK;
}

// The series are set even if the solve has failed, and the field only if it has not.
static void conclude(const System *system, NodeId mean, Stages *stages) {
    Lowering *lowering = system->lowering;
    Terms in = system->cells, numbers = system->numbers;
    NodeId unit =
        term_of(numbers, OP_DIVIDE, term_number(in, 1), system_number(system, NUMBER_SCALE));
    NodeId solution = term_product(in, system_vector(system, VECTOR_SOLUTION), unit);
    ScalarStore shift = {0};
    int field = system->statement->fields[0];
    if (solve_series_count(lowering->model, lowering->fields[field].name) > SOLVE_SHIFT)
        shift = (ScalarStore){series_scalar(system, SOLVE_SHIFT), term_number(in, 0)};
    if (system_floats(system)) {
        NodeId sum = term_step(numbers, system_number(system, NUMBER_RIGHT_SUM), unit,
                               system_number(system, NUMBER_RESIDUAL_SUM));
        if (system_centres_early(system))
            sum = term_sum(numbers, sum, system_number(system, NUMBER_TAKEN_SUM));
        shift.value =
            term_difference(numbers, shift.value,
                            term_ratio(numbers, sum, system_number(system, NUMBER_TOTAL_WEIGHT)));
        NodeId own = term_ratio(numbers, system_number(system, NUMBER_SOLUTION_SUM),
                                system_number(system, NUMBER_UNKNOWNS));
        solution = term_sum(in, solution,
                            term_difference(numbers, mean, term_product(numbers, own, unit)));
    }
    terms_set(lowering, stages,
              TERMS_LIST(ScalarStore,
                         {series_scalar(system, SOLVE_ITERATIONS),
                          system_number(system, NUMBER_ITERATIONS)},
                         {series_scalar(system, SOLVE_RESIDUAL), relative_residual(system)},
                         shift));
    fail_if(system, term_not(numbers, krylov_is_finite(system)), true, "met NaN or infinity",
            lowering_string(lowering, "look at the fields that it reads, and for %s", free_regions),
            stages);
    fail_if(system, term_not(numbers, krylov_has_converged(system)), true, "did not converge",
            lowering_string(lowering,
                            "the tolerance is %g. Raise that or `iterations`, or look for %s",
                            system->solve->tolerance, free_regions),
            stages);
    terms_store(lowering, stages,
                TERMS_LIST(Store, {context_field(&system->context, field),
                                   term_choice(in, system->unknown, solution, system->present)}));
}

static const char *title_of(const System *system) {
    Lowering *lowering = system->lowering;
    return lowering_keep(
        lowering,
        lowering_string(lowering, "solve for %s by %s with %s, set up %s", system->solve->name,
                        krylov_name(system),
                        system->multigrid_count > 1 ? "two multigrid factors" : "multigrid",
                        system->is_steady ? "once" : "each time"));
}

Status solve_lower(Lowering *lowering, const Statement *statement, const Context *context,
                   Stages *stages) {
    System system;
    NodeId mean = NO_NODE;
    if (statement->solve->mean.expression)
        TRY(expand_roots(lowering, context, &statement->solve->mean, 1, TYPE_F64, &mean, stages));
    TRY(system_open(lowering, context, statement, stages, &system));
    Stages body = {0};
    bool may_doubt = set_up(&system, &body);
    iterate(&system,
            &(Start){system.present, system.solve->tolerance, least_progress, ceiling_of(&system),
                     system.solve->iterations},
            &body);
    conclude(&system, mean, &body);
    Status status = may_doubt ? probe(&system, &body) : STATUS_OK;
    Stage whole = terms_loop(lowering, &body, 1);
    whole.repeat.title = title_of(&system);
    stages_add(stages, whole);
    return status;
}
