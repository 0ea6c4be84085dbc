// The planner's passes: what they make of a step, whatever its spelling.
#include "plan/passes.h"

#include "base/text.h"
#include "io/config.h"
#include "io/input.h"
#include "model/lower.h"
#include "plan/groups.h"
#include "plan/keep.h"
#include "plan/stage.h"
#include "tests/support/scratch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static Program source, program;

static int clean_up(void **state) {
    (void)state;
    program_free(&program);
    program_free(&source);
    return 0;
}

// Plans a step over the fields a, b, c and d.
static void plan(const char *boundary, const char *definitions, const char *update) {
    clean_up(NULL);
    Text text = {0};
    text_printf(&text,
                "grid = { size = [40, 30]; }; time = { steps = 9; }; boundary = \"%s\";"
                "fields = { a = { }; b = { }; c = { }; d = { }; }; definitions = { %s };"
                "update = (%s);",
                boundary, definitions, update);
    Model model = {0};
    Error error;
    Status status = config_parse("a.cfg", text.bytes, text.length, NULL, 0, NULL, &model, &error);
    if (status == STATUS_OK)
        status = model_lower(&model, &input_reader, NULL, &source, &error);
    arena_free(&model.arena);
    text_free(&text);
    if (status != STATUS_OK)
        fail_msg("%s", error.message);
    passes_run(&source, &(PassOptions){.compiles = true, .fuses = true}, &program);
}

static Sweep whole_step(void) {
    static const bool live[256] = {true, true, true, true};
    return (Sweep){program.step.stages, program.step.count, SWEEP_STEPS, live, 9};
}

static int count_computing(void) {
    int count = 0;
    for (int i = 0; i < program.step.count; i++)
        count += stage_computes(&program, &program.step.stages[i]);
    return count;
}

static int count_ops(Routine stages, Op op) {
    int found = 0;
    for (int i = 0; i < stages.count; i++) {
        int count;
        NodeId *nodes = stage_nodes(&program, &stages.stages[i], &count);
        for (int k = 0; k < count; k++)
            found += program.graph.nodes[nodes[k]].op == op;
        free(nodes);
    }
    return found;
}

static void statements_wait_only_for_neighbours(void **state) {
    (void)state;
    static const struct {
        const char *update;
        int stages;
    } cases[] = {
        {"\"a = a[1] + 1\", \"b = b[1] + 1\", \"c = c[-1] + 1\"", 1},
        {"\"b = laplacian(a)\", \"a = a + b\", \"c = a * b\"", 1},
        {"\"b = a\", \"a = b[1] + b[-1]\"", 1},
        {"\"b = a[1] + 1\", \"a = b[-1] + 1\"", 2},
        {"\"b = a[1] + 1\", \"a = b[-1] + 1\", \"d = c[1] + 1\", \"c = d[-1] + 1\"", 2},
        {"\"a = a + 1\", \"b = a\", \"c = b[1] + 1\"", 2},
        {"\"a = a + 1\", \"c = a[1] + b\", \"b = 2*d\", \"d = b[1] + 1\"", 3},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        plan("zero", "", cases[i].update);
        assert_int_equal(count_computing(), cases[i].stages);
    }
}

static void a_merged_stage_stays_short_enough_to_compile(void **state) {
    (void)state;
    Text update = {0};
    for (int i = 0; i < 5000; i++)
        text_add(&update, "\"a = a * b + 1\",");
    plan("zero", "", text_string(&update));
    text_free(&update);
    assert_in_range(program.step.count, 2, 10);
    assert_int_equal(count_ops(program.step, OP_FMA), 5000);
}

static void opposite_differences_reach_one_cell(void **state) {
    (void)state;
    static const char leapfrog[] = "\"b = b + a[1] - a\", \"a = a + b - b[-1]\"";
    int reach[AXES];
    plan("zero", "", leapfrog);
    Sweep sweep = whole_step();
    sweep_reach(&program, &sweep, reach);
    assert_memory_equal(reach, ((int[]){1, 0, 0}), sizeof reach);
    Footprint *reads = sweep_footprints(&program, &sweep, 3);
    assert_true(reads[0].low[0] == -3 && reads[0].high[0] == 3 && !reads[2].read);
    assert_true(reads[1].low[0] == -3 && reads[1].high[0] == 2);
    free(reads);
    // Past a mirror, a forward read lands behind.
    plan("mirror", "", leapfrog);
    sweep = whole_step();
    sweep_reach(&program, &sweep, reach);
    assert_int_equal(reach[0], 2);
}

static void a_shifted_quotient_is_computed_once(void **state) {
    (void)state;
    plan("reflect", "u = \"a / b\"; v = \"c / b\";",
         "\"a, c = a + laplacian(u, 4) + ddx(u*v), c + laplacian(v, 4)\"");
    const Stage *stage = program.step.stages;
    assert_int_equal(count_ops(stage_form(stage, 0), OP_DIVIDE), 18);
    assert_true(stage->map.form_count > 0);
    for (int form = 1; form <= stage->map.form_count; form++)
        assert_int_equal(count_ops(stage_form(stage, form), OP_DIVIDE), 2);
}

static void fluxes_that_share_work_are_kept_in_one_stage(void **state) {
    (void)state;
    plan("periodic", "s = \"sqrt(a * a[1] + x)\"; f = \"s * (b + b[1])\"; g = \"s * (c + c[1])\";",
         "\"b, c = b + f - f[-1], c + g - g[-1]\"");
    Routine form = stage_form(program.step.stages, 1);
    assert_int_equal(form.count, 2);
    assert_int_equal(count_ops(form, OP_SQRT), 1);
}

static void a_plain_stencil_keeps_nothing(void **state) {
    (void)state;
    plan("zero", "", "\"a, b = a + laplacian(a, 8) - a*b*b, b + ddx(a) * ddy(b)\"");
    assert_int_equal(program.step.stages->map.form_count, 0);
}

static void the_quickest_cover_is_chosen(void **state) {
    (void)state;
    plan("zero", "", "\"a = a[1] + 1\", \"a = a[1] + 2\", \"a = a[1] + 3\"");
    Sweep run = whole_step();
    Groups groups = groups_list(&program, &run, true, &program.arena);
    assert_int_equal(groups.phase_count, 3);
    for (Group *group = groups.items; group < groups.items + groups.count; group++) {
        int length = group->end - group->begin;
        assert_int_equal(group->sweep.iterations, length == 3 ? 9 : 1);
        group->seconds = length == 3 ? INFINITY : length == 2 ? 3 + group->begin : 2 + group->fused;
    }
    int chosen[3], count;
    assert_true(groups_choose(&groups, chosen, &count) == 5);
    assert_int_equal(count, 2);
    assert_true(groups.items[chosen[0]].begin == 2 && !groups.items[chosen[0]].fused);
    double *rest = groups_rest(&groups);
    assert_true(rest[chosen[0]] == 3 && rest[chosen[1]] == 2 && rest[groups.count - 1] == 0);
    free(rest);
}

int main(void) {
#define TEST(name) cmocka_unit_test_teardown(name, clean_up)
    const struct CMUnitTest tests[] = {
        TEST(statements_wait_only_for_neighbours),
        TEST(a_merged_stage_stays_short_enough_to_compile),
        TEST(opposite_differences_reach_one_cell),
        TEST(a_shifted_quotient_is_computed_once),
        TEST(fluxes_that_share_work_are_kept_in_one_stage),
        TEST(a_plain_stencil_keeps_nothing),
        TEST(the_quickest_cover_is_chosen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
