#include "kernels/engine.h"

#include "io/config.h"
#include "io/input.h"
#include "kernels/partial.h"
#include "model/lower.h"
#include "tests/support/scratch.h"

#include <stdlib.h>

#define OK(call) assert_int_equal(call, STATUS_OK)

static Program program;
static Engine *engine;
static Error error;

static int clean_up(void **state) {
    (void)state;
    engine_close(engine);
    engine = NULL;
    program_free(&program);
    return 0;
}

static void lower(const char *config) {
    clean_up(NULL);
    Model model = {0};
    OK(config_parse("test.cfg", config, strlen(config), NULL, 0, NULL, &model, &error));
    OK(model_lower(&model, &input_reader, NULL, &program, &error));
    arena_free(&model.arena);
}

static Status open_on(const char *backend, bool plan_only, bool overlap, const char *config) {
    lower(config);
    EngineOptions options = {
        .backend = backend, .device = -1, .plan_only = plan_only, .overlap_frames = overlap};
    return engine_open(&program, &options, NULL, &engine, &error);
}

static void start(const char *config) {
    OK(open_on("reference", false, true, config));
    OK(engine_start(engine, &error));
}

static double cell(int field, int64_t x, int64_t y, int64_t z) {
    double value;
    OK(engine_read(engine, field, &(Box){{x, y, z}, {x + 1, y + 1, z + 1}}, &value, &error));
    return value;
}

static void assert_plan_says(const char *words) {
    Text plan = {0};
    engine_describe(engine, &plan);
    if (!strstr(text_string(&plan), words))
        fail_msg("no '%s' in:\n%s", words, text_string(&plan));
    text_free(&plan);
}

#define ABC(update)                                                                                \
    "grid = { size = [4096, 4096]; }; time = { steps = 64; }; fields = { a = { }; b = { }; "       \
    "c = { }; }; update = (" update ");"

static void only_fields_that_need_it_get_a_second_buffer(void **state) {
    (void)state;
    static const struct {
        const char *backend, *config, *count;
        bool overlap;
    } cases[] = {
        {"reference", ABC("\"c = a + b + c\""), "3 buffers", false},
        {"reference", ABC("\"a = a[1]\", \"b = b[1]\", \"c = c[1]\""), "4 buffers", false},
        {"reference", ABC("\"a, b = b, a\""), "3 buffers", false},
        {"reference", ABC("\"a = b[1]\""), "3 buffers", false},
        {"reference", ABC("\"a = b[1]\""), "4 buffers", true},
        {"cpu", ABC("\"c = a + b + c\""), "3 buffers", false},
        {"cpu", ABC("\"a = a[1] * c\""), "4 buffers", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        OK(open_on(cases[i].backend, true, cases[i].overlap, cases[i].config));
        assert_plan_says(cases[i].count);
    }
}

static void the_plan_says_why_steps_are_not_fused(void **state) {
    (void)state;
    OK(open_on("cpu", true, false, ABC("\"a = a[1] / max(a)\"")));
    assert_plan_says("not fused: a reduction");
    OK(open_on("cpu", true, false, ABC("\"a = a[1]\"") "diagnostics = { every = 1; };"));
    assert_plan_says("follows every step");
    OK(open_on("cpu", true, false, ABC("\"a = a[1]\"")));
    assert_true(engine_facts(engine)->depth > 1);
}

static void a_varying_step_is_tuned_only_if_its_run_looks_long(void **state) {
    (void)state;
    static const struct {
        const char *end;
        int64_t steps;
    } cases[] = {{"2", 0}, {"1e12", 4000000000000}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Text config = {0};
        text_printf(&config,
                    "grid = { size = [64, 64]; }; fields = { u = { initial = 4; }; };"
                    "update = \"u = u + dt\"; time = { dt = \"1 / max(u)\"; end = %s; };",
                    cases[i].end);
        OK(open_on("cpu", false, false, text_string(&config)));
        text_free(&config);
        int64_t steps = -1;
        OK(engine_start(engine, &error));
        OK(engine_foresee(engine, &steps, &error));
        assert_int_equal(steps, cases[i].steps);
    }
}

static void a_grid_whose_bytes_overflow_is_refused(void **state) {
    (void)state;
    assert_int_equal(open_on("reference", false, false,
                             "grid = { size = [65536, 65536, 65536]; }; time = { steps = 1; };"
                             "fields = { u = { }; };"),
                     STATUS_INPUT);
    assert_non_null(strstr(error.message, "needs at least 2"));
    assert_non_null(strstr(error.message, "free"));
}

static void a_frame_keeps_its_values_while_steps_go_on(void **state) {
    (void)state;
    start("grid = { size = [9]; }; time = { steps = 9; }; update = \"u = u + 1\";"
          "fields = { u = { initial = \"ix\"; }; }; definitions = { twice = \"2*u\"; };"
          "output = { fields = [\"u\", \"twice\"]; };");
    assert_true(engine_facts(engine)->overlap_frames);
    for (int step = 0; step < 9; step += 3) {
        OK(engine_snapshot(engine, SNAPSHOT_FRAME, &error));
        OK(engine_advance(engine, 3, &error));
        assert_true(cell(program.outputs[0], 4, 0, 0) == 4 + step);
        assert_true(cell(program.outputs[1], 4, 0, 0) == 2 * (4 + step));
        engine_release(engine);
    }
}

static void the_clock_runs_past_the_end_of_its_table(void **state) {
    (void)state;
    start("grid = { size = [1]; }; time = { steps = 3000; dt = 2; }; fields = { u = { }; };"
          "update = \"u = u + t*t\";");
    OK(engine_advance(engine, 3000, &error));
    OK(engine_snapshot(engine, SNAPSHOT_STATE, &error));
    assert_true(cell(0, 0, 0, 0) == 4.0 * 2999 * 3000 * 5999 / 6);
}

static void samples_in_flight_see_the_one_before(void **state) {
    (void)state;
    start("grid = { size = [2]; }; time = { steps = 999; until = \"gain > 100\"; };"
          "fields = { u = { }; }; update = \"u = u + step\";"
          "diagnostics = { every = 1; values = { gain = \"u_max - previous(u_max)\"; }; };");
    const Sample *sample;
    for (int first = 0; first < 120; first += 60) {
        for (int i = 0; i < 60; i++) {
            OK(engine_sample(engine, &error));
            OK(engine_advance(engine, 1, &error));
        }
        for (int step = first; step < first + 60; step++) {
            OK(engine_collect(engine, true, &sample, &error));
            assert_int_equal(sample->step, step);
            assert_int_equal(partial_bits(sample->series[SERIES_PER_FIELD]),
                             partial_bits(step ? step - 1 : partial_nan()));
            assert_int_equal(sample->until_holds, step > 101);
        }
    }
    OK(engine_collect(engine, true, &sample, &error));
    assert_null(sample);
}

static void loading_parts_fields_that_shared_a_buffer(void **state) {
    (void)state;
    start("grid = { size = [1]; }; time = { steps = 9; }; update = \"u, old = u + old + step, u\";"
          "fields = { u = { initial = 1; }; old = { initial = \"u\"; }; };");
    Box all = grid_box(&program.grid);
    OK(engine_load(engine, 0, &all, &(double){100}, &error));
    OK(engine_load(engine, 1, &all, &(double){20}, &error));
    engine_resume(engine, (Instant){.step = 3}, NULL, NULL);
    OK(engine_advance(engine, 1, &error));
    OK(engine_snapshot(engine, SNAPSHOT_STATE, &error));
    assert_true(cell(0, 0, 0, 0) == 123 && cell(1, 0, 0, 0) == 100);
}

static void data_wider_than_one_piece_arrives_whole(void **state) {
    (void)state;
    Text table = {0};
    for (int i = 0; i < 600000; i++)
        text_printf(&table, "%d%c", i, i % 300000 == 299999 ? '\n' : ' ');
    scratch_write("wide.txt", text_string(&table));
    text_free(&table);
    start("grid = { size = [300000, 2]; }; time = { steps = 0; }; precision = \"float32\";"
          "fields = { u = { initial = { file = \"wide.txt\"; }; }; };"
          "diagnostics = { values = { wrong = \"sum(u != ix + nx*iy)\"; }; };");
    const Sample *sample;
    OK(engine_sample(engine, &error));
    OK(engine_collect(engine, true, &sample, &error));
    assert_true(sample->series[SERIES_PER_FIELD] == 0);
}

int main(void) {
#define TEST(name) cmocka_unit_test_teardown(name, clean_up)
    const struct CMUnitTest tests[] = {
        TEST(only_fields_that_need_it_get_a_second_buffer),
        TEST(the_plan_says_why_steps_are_not_fused),
        TEST(a_varying_step_is_tuned_only_if_its_run_looks_long),
        TEST(a_grid_whose_bytes_overflow_is_refused),
        TEST(a_frame_keeps_its_values_while_steps_go_on),
        TEST(the_clock_runs_past_the_end_of_its_table),
        TEST(samples_in_flight_see_the_one_before),
        TEST(loading_parts_fields_that_shared_a_buffer),
        TEST(data_wider_than_one_piece_arrives_whole),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
