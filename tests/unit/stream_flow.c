// How much a streaming thread computes and keeps, which decides how deep it can fuse.
#include "io/config.h"
#include "io/input.h"
#include "kernels/cuda/stream/work.h"
#include "model/lower.h"
#include "tests/support/scratch.h"

enum { CELLS = 4, LEVELS = 3 };

// The work of one cell and level, far from any wall.
static TripWork work_of(const char *fields, const char *update) {
    Text config = {0}, why_not = {0};
    text_printf(&config,
                "grid = { size = [512, 512]; }; precision = \"float32\"; boundary = \"zero\";"
                "arrays = { w = { size = [5, 5]; value = \"2 + ix + 5*iy\"; }; };"
                "fields = { %s }; update = \"%s\"; time = { steps = 9; };",
                fields, update);
    Model model = {0};
    Program program = {0};
    Error error;
    assert_int_equal(
        config_parse("a.cfg", config.bytes, config.length, NULL, 0, NULL, &model, &error), 0);
    assert_int_equal(model_lower(&model, &input_reader, NULL, &program, &error), 0);
    const bool kept[] = {true, true};
    Sweep sweep = {program.step.stages, program.step.count, SWEEP_STEPS, kept, 9};
    StreamJob job;
    const Setup setup = {.program = &program};
    assert_true(stream_job_init(&job, &setup, &sweep, &why_not));
    StreamShape shape = {.cells = {CELLS, 1}, .levels = LEVELS, .pipe_stages = 1};
    StreamResults results;
    stream_results(&job, &shape, &results);
    Flow flow;
    flow_trace(&flow, &job, &shape, &results, 0);
    flow_schedule(&flow);
    TripWork work = work_count(&flow, &job);
    work.floats /= CELLS * LEVELS;
    work.registers /= CELLS * LEVELS;
    flow_free(&flow);
    program_free(&program);
    arena_free(&model.arena);
    text_free(&config);
    return work;
}

static void a_filter_keeps_one_partial_sum_for_each_row_but_one(void **state) {
    (void)state;
    TripWork work = work_of("u = { };", "u = correlate(u, w)");
    assert_true(work.floats == 25);
    assert_true(work.registers == 4);
    assert_true(work.lag == 2 * LEVELS);
}

static void holding_the_rim_costs_nothing_far_from_it(void **state) {
    (void)state;
    TripWork held = work_of("u = { };", "u = u + 0.1*laplacian(u) where interior");
    TripWork plain = work_of("u = { };", "u = u + 0.1*laplacian(u)");
    assert_true(held.instructions == plain.instructions);
    assert_true(held.registers == 2);
}

static void rows_are_kept_where_partial_results_would_take_more(void **state) {
    (void)state;
    TripWork work =
        work_of("u = { };", "u = (u*u[0, -1] - u[0, 1]) * (max(u, u[0, -1]) - u[0, 1]) * "
                            "(min(u, u[0, -1]) - u[0, 1])");
    assert_true(work.registers == 2);
}

static void a_shifted_expression_is_computed_once_a_slice(void **state) {
    (void)state;
    TripWork once = work_of("u = { };", "u = sqrt(u)");
    TripWork shifted = work_of("u = { };", "u = sqrt(u[0, -1]) + sqrt(u) + sqrt(u[0, 1])");
    assert_true(shifted.floats == once.floats + 2);
}

static void quotients_share_a_branch_unless_one_needs_another(void **state) {
    (void)state;
    assert_true(work_of("u = { };", "u = u[1] / u + sqrt(u)").branches == LEVELS);
    assert_true(work_of("u = { };", "u = sqrt(u[1] / u)").branches == 2 * LEVELS);
}

static void a_constant_divisor_takes_two_operations(void **state) {
    (void)state;
    assert_true(work_of("u = { };", "u = (u + u[1]) / 3").floats == 1 + 2);
}

static void a_function_of_position_is_computed_once_for_all_levels(void **state) {
    (void)state;
    TripWork once = work_of("u = { };", "u = u * exp(x * y)");
    TripWork each = work_of("u = { };", "u = exp(u * y)");
    assert_true(once.floats < 1 + each.floats / 2);
    assert_true(once.registers < 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_filter_keeps_one_partial_sum_for_each_row_but_one),
        cmocka_unit_test(holding_the_rim_costs_nothing_far_from_it),
        cmocka_unit_test(rows_are_kept_where_partial_results_would_take_more),
        cmocka_unit_test(a_shifted_expression_is_computed_once_a_slice),
        cmocka_unit_test(quotients_share_a_branch_unless_one_needs_another),
        cmocka_unit_test(a_constant_divisor_takes_two_operations),
        cmocka_unit_test(a_function_of_position_is_computed_once_for_all_levels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
