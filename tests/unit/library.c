// cusim.h, as a C program uses it. The sanitizers' build finds any leak.
#include "sim/cusim.h"
#include "tests/support/scratch.h"

#include <fenv.h>
#include <hdf5.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>

static const double start[2][3] = {{1, 2, 3}, {4, 5, 6}};
static const cusim_array array = {"start", start, .dimensions = 2, .shape = {2, 3}};
static const cusim_config config = {
    .text =
        "grid = { size = [3, 2]; }; parameters = { k = 2; }; definitions = { third = \"u / 3\"; };"
        "fields = { u = { initial = { file = \"<start>\"; }; }; }; update = \"u = k * u\";",
    .settings = {.arrays = &array, .array_count = 1}};
static const cusim_options reference = {.backend = "reference"};

// Goes through every call, and returns whether all gave what they should.
static bool use_all(void) {
    cusim_sim *sim;
    cusim_view *view = NULL;
    cusim_series series;
    double cells[2][3];
    const char *good = "k=3", *bad = "k=nothing";
    bool works =
        cusim_open(&config, &reference, &sim, NULL) == CUSIM_OK && !cusim_step(sim, 2, NULL) &&
        !cusim_lend(sim, "u", true, &view, NULL) &&
        !cusim_set(sim, &(cusim_settings){&good, 1, &array, 1}, NULL) &&
        cusim_set(sim, &(cusim_settings){&bad, 1, &array, 1}, NULL) == CUSIM_CONFIG_ERROR &&
        !cusim_step(sim, 1, NULL) && !cusim_read(sim, "third", cells, sizeof cells, NULL) &&
        cells[1][0] == 16 && !cusim_reset(sim, NULL) &&
        !cusim_write(sim, "u", cells, sizeof cells, NULL) && !cusim_sample(sim, &series, NULL) &&
        !strcmp(series.names[1], "u_max") && series.values[1] == 24;
    cusim_close(sim);
    works = works && ((const double *)view->tensor.data)[5] == 24;
    if (view)
        view->release(view);
    return works;
}

static void *use_often(void *failures) {
    for (int i = 0; i < 500; i++)
        *(int *)failures += !use_all();
    return NULL;
}

static void a_thousand_simulations_on_two_threads_leak_nothing(void **state) {
    (void)state;
    assert_true(use_all());
    size_t before = mallinfo2().uordblks;
    int failures[2] = {0};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, use_often, &failures[0]), 0);
    use_often(&failures[1]);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(failures[0] + failures[1], 0);
    assert_in_range(mallinfo2().uordblks, 0, before + (256 << 10)); // malloc keeps some for reuse
}

static void wrong_arguments_are_errors(void **state) {
    (void)state;
    cusim_sim *sim;
    cusim_error error;
    assert_int_equal(cusim_open(NULL, NULL, &sim, &error), CUSIM_CONFIG_ERROR);
    assert_null(sim);
    cusim_config wrong = config;
    wrong.settings.arrays = &(cusim_array){"start", start, .dimensions = 4};
    assert_int_equal(cusim_open(&wrong, NULL, &sim, &error), CUSIM_CONFIG_ERROR);
    assert_string_equal(error.message, "the array <start> has 4 axes, but data has 1 to 3");
    wrong = (cusim_config){.path = "a.cfg", .text = "\ngrid = 3;"};
    assert_int_equal(cusim_run(&wrong, NULL, NULL, &error), CUSIM_CONFIG_ERROR);
    assert_string_equal(error.place, "a.cfg:2");

    assert_int_equal(cusim_open(&config, &reference, &sim, &error), CUSIM_OK);
    float cells[6];
    assert_int_equal(cusim_read(sim, "u", cells, sizeof cells, &error), CUSIM_CONFIG_ERROR);
    assert_string_equal(error.message, "'u' has 48 bytes of doubles, not 24");
    assert_int_equal(cusim_write_tensor(sim, "u", &(cusim_tensor){0}, NULL), CUSIM_CONFIG_ERROR);
    assert_int_equal(cusim_attach_mpi(0, NULL), CUSIM_CONFIG_ERROR);
    cusim_close(sim);
    assert_int_equal(cusim_attach_mpi(0, NULL), CUSIM_CONFIG_ERROR); // MPI has not been started
}

static void the_callers_rounding_changes_no_bit(void **state) {
    (void)state;
    cusim_sim *sim;
    double cells[2][3];
    assert_int_equal(fesetround(FE_UPWARD), 0);
    assert_int_equal(cusim_open(&config, &reference, &sim, NULL), CUSIM_OK);
    assert_int_equal(cusim_read(sim, "third", cells, sizeof cells, NULL), CUSIM_OK);
    cusim_close(sim);
    assert_int_equal(fegetround(), FE_UPWARD);
    assert_int_equal(fesetround(FE_TONEAREST), 0);
    assert_true(cells[0][0] == 0x1.5555555555555p-2);
}

static herr_t count_error(hid_t stack, void *count) {
    (void)stack;
    return ++*(int *)count;
}

static void note_end(void *step, const cusim_summary *summary) {
    *(int64_t *)step = summary->step;
}

static void a_run_leaves_the_handler_of_hdf5(void **state) {
    (void)state;
    int count = 0;
    int64_t step = 0;
    scratch_write("a.h5", "HDF5 fails to read this");
    assert_true(H5Eset_auto2(H5E_DEFAULT, count_error, &count) >= 0);
    cusim_config brief = config;
    brief.settings.overrides = (const char *[]){"time.steps=3"};
    brief.settings.override_count = 1;
    const cusim_run_options run = {"a.h5", .force = true, .context = &step, .on_end = note_end};
    assert_int_equal(cusim_run(&brief, &reference, &run, NULL), CUSIM_OK);
    assert_int_equal(step, 3);
    assert_int_equal(count, 0);
    assert_true(H5Fclose(H5I_INVALID_HID) < 0);
    assert_int_equal(count, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thousand_simulations_on_two_threads_leak_nothing),
        cmocka_unit_test(wrong_arguments_are_errors),
        cmocka_unit_test(the_callers_rounding_changes_no_bit),
        cmocka_unit_test(a_run_leaves_the_handler_of_hdf5),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
