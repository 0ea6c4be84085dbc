// An outer loop judges the true residual, b - A x. Unless that will do, an inner one iterates until
// the residual that it carries along would do, or x stops changing. Then the outer one judges anew.
#include "model/solve/krylov.h"

#include "model/solve/compact.h"

#include <math.h>

// A start whose residual is this many times b is worse than none, and might overflow float32.
static const double worst_start = 100;

// Rounding x, and then A x, leaves a residual of up to this many roundings of each row.
static const double residual_roundings = 4;

// r is the residual, p the direction, and z what the preconditioner gives.
enum { CG_R_Z = NUMBER_METHOD, CG_Z_AP, CG_P_AP, CG_P_P, CG_AP_SUM };

// s is the shadow, v the image of the first correction and t that of the second.
enum { BI_S_R = NUMBER_METHOD, BI_OLD_S_R, BI_S_V, BI_T_R, BI_T_T, BI_Z_Z, BI_Y_Y, BI_IMAGE_SUM };

#define NUMBER(name) system_number(system, name)
#define VECTOR(name) system_vector(system, VECTOR_##name)
#define INTO(name, value)                                                                          \
    { system_field(system, VECTOR_##name), value }
#define SET(name, value)                                                                           \
    { system_slot(system, name), value }
#define STORE(...) terms_store(system->lowering, stages, TERMS_LIST(Store, __VA_ARGS__))
#define SUM(...) terms_reduce(system->lowering, stages, TERMS_LIST(Reduction, __VA_ARGS__))
#define ASSIGN(...) terms_set(system->lowering, stages, TERMS_LIST(ScalarStore, __VA_ARGS__))

static Reduction dot(const System *system, int number, NodeId a, NodeId b) {
    return reduction_of(REDUCE_SUM, system_slot(system, number),
                        term_product(system->numbers, a, b));
}

// The norm is that of the equation as it was written.
static Reduction norm(const System *system, int number, NodeId rows) {
    double weight = 0;
    if (!typed_is_constant(system->cells.typed, system->weight, &weight))
        rows = term_of(system->cells, OP_DIVIDE, rows, system->weight);
    return dot(system, number, rows, rows);
}

// Only a system that floats needs these.
static Reduction total(const System *system, int number, NodeId vector) {
    return reduction_of(REDUCE_SUM, system_slot(system, number),
                        system_floats(system) ? vector : NO_NODE);
}

static NodeId is_within(const System *system, int squared, NodeId share, int other_squared) {
    Terms in = system->numbers;
    return term_of(in, OP_LESS_EQUAL, NUMBER(squared),
                   term_product(in, term_square(in, share), NUMBER(other_squared)));
}

static NodeId meets_tolerance(const System *system) {
    return is_within(system, NUMBER_RESIDUAL_SQUARED, NUMBER(NUMBER_TOLERANCE),
                     NUMBER_RIGHT_SQUARED);
}

static NodeId is_finite(const System *system, int number) {
    return term_of(system->numbers, OP_LESS, NUMBER(number),
                   term_number(system->numbers, INFINITY));
}

static NodeId is_exhausted(const System *system) {
    return term_of(system->numbers, OP_LESS_EQUAL, NUMBER(NUMBER_LIMIT), NUMBER(NUMBER_ITERATIONS));
}

NodeId krylov_is_finite(const System *system) {
    return term_of(system->numbers, OP_AND, is_finite(system, NUMBER_RESIDUAL_SQUARED),
                   is_finite(system, NUMBER_RIGHT_SQUARED));
}

static NodeId is_only_rounding(const System *system) {
    NodeId rounding =
        term_number(system->numbers, residual_roundings * term_rounding(system->cells));
    return is_within(system, NUMBER_RESIDUAL_SQUARED, rounding, NUMBER_ROUNDING_SQUARED);
}

NodeId krylov_has_converged(const System *system) {
    Terms in = system->numbers;
    NodeId is_rounding = term_of(in, OP_AND, NUMBER(NUMBER_SETTLED), is_only_rounding(system));
    is_rounding = term_of(
        in, OP_AND, is_rounding,
        is_within(system, NUMBER_RESIDUAL_SQUARED, NUMBER(NUMBER_CEILING), NUMBER_RIGHT_SQUARED));
    return term_of(in, OP_AND, krylov_is_finite(system),
                   term_of(in, OP_OR, meets_tolerance(system), is_rounding));
}

// Counts an iteration whose step had this squared norm, and leaves the loop if it is the last. x is
// as large as at the start or as its largest step, which saves reading it.
static void end_iteration(const System *system, NodeId step, ScalarStore own, Stages *stages) {
    Terms in = system->numbers;
    NodeId size = term_of(in, OP_MAX, NUMBER(NUMBER_SOLUTION_SQUARED), step);
    double rounding = term_rounding(system->cells);
    NodeId is_lost = term_of(
        in, OP_AND, term_of(in, OP_LESS_EQUAL, step, term_scaled(in, size, rounding * rounding)),
        is_within(system, NUMBER_RESIDUAL_SQUARED, NUMBER(NUMBER_PROGRESS), NUMBER_RIGHT_SQUARED));
    ASSIGN(SET(NUMBER_ITERATIONS, term_sum(in, NUMBER(NUMBER_ITERATIONS), term_number(in, 1))),
           SET(NUMBER_SOLUTION_SQUARED, size), SET(NUMBER_STEP_SQUARED, step),
           SET(NUMBER_SETTLED, term_of(in, OP_OR, meets_tolerance(system), is_lost)), own);
    NodeId moves = term_of(in, OP_AND, term_is_positive(in, NUMBER(NUMBER_STEP_SQUARED)),
                           is_finite(system, NUMBER_RESIDUAL_SQUARED));
    NodeId ends = term_of(in, OP_OR, NUMBER(NUMBER_SETTLED), is_exhausted(system));
    terms_break(system->lowering, stages, term_of(in, OP_OR, ends, term_not(in, moves)), NULL);
}

// A p is never stored: working it out three times moves less memory.
static void conjugate_gradients(const System *system, Stages *stages) {
    Terms in = system->cells, numbers = system->numbers;
    NodeId r = VECTOR(RESIDUAL), p = VECTOR(DIRECTION), z = VECTOR(CORRECTION);
    NodeId image = system_apply(system, VECTOR_DIRECTION);
    compact_invert(system, VECTOR_RESIDUAL, stages);
    SUM(dot(system, CG_R_Z, r, z), dot(system, CG_Z_AP, z, image),
        total(system, NUMBER_RESIDUAL_SUM, r));
    NodeId beta = term_negative(numbers, term_ratio(numbers, NUMBER(CG_Z_AP), NUMBER(CG_P_AP)));
    STORE(INTO(DIRECTION, term_step(in, z, beta, p)));
    SUM(dot(system, CG_P_AP, p, image), dot(system, CG_P_P, p, p), total(system, CG_AP_SUM, image));
    NodeId alpha = term_ratio(numbers, NUMBER(CG_R_Z), NUMBER(CG_P_AP));
    NodeId back = term_negative(numbers, alpha);
    NodeId drift = term_step(numbers, NUMBER(NUMBER_RESIDUAL_SUM), back, NUMBER(CG_AP_SUM));
    STORE(INTO(SOLUTION, term_step(in, VECTOR(SOLUTION), alpha, p)),
          INTO(RESIDUAL, system_without_sum(system, term_step(in, r, back, image), drift)));
    SUM(norm(system, NUMBER_RESIDUAL_SQUARED, r));
    end_iteration(system, term_product(numbers, term_square(numbers, alpha), NUMBER(CG_P_P)),
                  (ScalarStore){0}, stages);
}

// If the system floats, the method works on A less its mean. That finds the shift which makes b
// solvable, without the null vector of A's transpose.
static void correct(const System *system, SolveVector vector, SolveVector image, Stages *stages) {
    int field = system_field(system, image);
    compact_invert(system, vector, stages);
    STORE({field, system_apply(system, VECTOR_CORRECTION)});
    if (!system_floats(system))
        return;
    SUM(total(system, BI_IMAGE_SUM, system_vector(system, image)));
    STORE({field, system_without_sum(system, system_vector(system, image), NUMBER(BI_IMAGE_SUM))});
}

// Van der Vorst (1992), preconditioned from the right.
static void stabilised_gradients(const System *system, Stages *stages) {
    Terms in = system->cells, numbers = system->numbers;
    NodeId x = VECTOR(SOLUTION), r = VECTOR(RESIDUAL), z = VECTOR(CORRECTION);
    NodeId s = VECTOR(SHADOW), v = VECTOR(IMAGE), t = VECTOR(SECOND_IMAGE);
    correct(system, VECTOR_DIRECTION, VECTOR_IMAGE, stages);
    SUM(dot(system, BI_S_V, s, v), dot(system, BI_Y_Y, z, z));
    NodeId alpha = term_ratio(numbers, NUMBER(BI_OLD_S_R), NUMBER(BI_S_V));
    STORE(INTO(SOLUTION, term_step(in, x, alpha, z)),
          INTO(RESIDUAL, term_step(in, r, term_negative(numbers, alpha), v)));
    correct(system, VECTOR_RESIDUAL, VECTOR_SECOND_IMAGE, stages);
    SUM(dot(system, BI_T_R, t, r), dot(system, BI_T_T, t, t), dot(system, BI_Z_Z, z, z),
        total(system, NUMBER_RESIDUAL_SUM, r));
    NodeId omega = term_ratio(numbers, NUMBER(BI_T_R), NUMBER(BI_T_T));
    NodeId back = term_negative(numbers, omega);
    STORE(INTO(SOLUTION, term_step(in, x, omega, z)),
          INTO(RESIDUAL,
               system_without_sum(system, term_step(in, r, back, t), NUMBER(NUMBER_RESIDUAL_SUM))));
    SUM(norm(system, NUMBER_RESIDUAL_SQUARED, r), dot(system, BI_S_R, s, r));
    NodeId step =
        term_step(numbers, term_product(numbers, term_square(numbers, alpha), NUMBER(BI_Y_Y)),
                  term_square(numbers, omega), NUMBER(BI_Z_Z));
    end_iteration(system, step, (ScalarStore)SET(BI_OLD_S_R, NUMBER(BI_S_R)), stages);
    NodeId beta = term_ratio(numbers, NUMBER(BI_S_R), term_product(numbers, NUMBER(BI_S_V), omega));
    STORE(INTO(DIRECTION, term_step(in, r, beta, term_step(in, VECTOR(DIRECTION), back, v))));
}

static bool uses_conjugate_gradients(const System *system) {
    return system_is_symmetric(system) && !system->survey.is_fourth_order;
}

const char *krylov_name(const System *system) {
    return uses_conjugate_gradients(system) ? "conjugate gradients" : "BiCGStab";
}

// Returns the residual.
static NodeId judge(const System *system, Stages *stages) {
    Terms in = system->cells;
    NodeId b = VECTOR(RIGHT), x = VECTOR(SOLUTION);
    NodeId residual = term_difference(in, b, system_apply(system, VECTOR_SOLUTION));
    SUM(total(system, NUMBER_RESIDUAL_SUM, residual), total(system, NUMBER_SOLUTION_SUM, x));
    residual = system_without_sum(system, residual, NUMBER(NUMBER_RESIDUAL_SUM));
    NodeId rounding = term_where(in, system->unknown, term_product(in, system->row_size, x));
    SUM(norm(system, NUMBER_RESIDUAL_SQUARED, residual), norm(system, NUMBER_RIGHT_SQUARED, b),
        norm(system, NUMBER_ROUNDING_SQUARED, rounding),
        dot(system, NUMBER_SOLUTION_SQUARED, x, x));
    return residual;
}

static void restart(const System *system, NodeId residual, Stages *stages) {
    Terms in = system->cells, numbers = system->numbers;
    NodeId keeps = term_of(numbers, OP_OR, term_is_positive(numbers, NUMBER(NUMBER_ITERATIONS)),
                           is_within(system, NUMBER_RESIDUAL_SQUARED,
                                     term_number(numbers, worst_start), NUMBER_RIGHT_SQUARED));
    NodeId r = term_choice(in, keeps, residual, VECTOR(RIGHT)), zero = term_number(in, 0);
    bool is_cg = uses_conjugate_gradients(system);
    STORE(INTO(SOLUTION, term_where(in, keeps, VECTOR(SOLUTION))), INTO(RESIDUAL, r),
          INTO(DIRECTION, is_cg ? zero : r), INTO(SHADOW, is_cg ? NO_NODE : r));
    ASSIGN(
        SET(NUMBER_SOLUTION_SQUARED, term_where(numbers, keeps, NUMBER(NUMBER_SOLUTION_SQUARED))),
        SET(CG_P_AP, is_cg ? zero : NO_NODE));
    if (!is_cg)
        SUM(dot(system, BI_OLD_S_R, VECTOR(RESIDUAL), VECTOR(RESIDUAL)));
}

// Before the first iteration, a residual that is not finite only spoils the start. One that meets
// the tolerance still gets an iteration, or a slow change beside large walls would never show.
void krylov_iterate(const System *system, int64_t most, Stages *stages) {
    Lowering *lowering = system->lowering;
    Terms in = system->numbers;
    Stages outer = {0}, inner = {0};
    NodeId residual = judge(system, &outer);
    NodeId has_begun = term_is_positive(in, NUMBER(NUMBER_ITERATIONS));
    NodeId is_spoilt = term_of(in, OP_AND, term_not(in, krylov_is_finite(system)), has_begun);
    NodeId is_done = term_of(in, OP_AND, krylov_has_converged(system),
                             term_of(in, OP_OR, has_begun, is_only_rounding(system)));
    terms_break(lowering, &outer,
                term_of(in, OP_OR, is_done, term_of(in, OP_OR, is_exhausted(system), is_spoilt)),
                NULL);
    restart(system, residual, &outer);
    (uses_conjugate_gradients(system) ? conjugate_gradients : stabilised_gradients)(system, &inner);
    stages_add(&outer, terms_loop(lowering, &inner, most));
    stages_add(stages, terms_loop(lowering, &outer, most + 1));
}
