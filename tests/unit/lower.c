// The shape of lowered programs, on which the speed of the kernels depends.
#include "model/lower.h"

#include "base/text.h"
#include "io/config.h"
#include "io/input.h"
#include "tests/support/scratch.h"

#include <stdlib.h>
#include <string.h>

static Program program;

#define PLANE "grid = { size = [40, 30]; };"
#define SOLID "grid = { size = [40, 30, 20]; };"
#define TIMED(settings) "time = { steps = 9; " settings " };"
#define STEPS TIMED("dt = 1;")

// Lowers float32 fields u, v and c, with the rest of a config.
static void lower(const char *rest) {
    Text text = {0};
    text_printf(&text, "precision = \"float32\"; fields = { u = { }; v = { }; c = { }; }; %s",
                rest);
    text_add(&text, strstr(rest, "boundary") ? "" : "boundary = \"zero\";");
    Model model = {0};
    Error error;
    program_free(&program);
    Status status = config_parse("a.cfg", text.bytes, text.length, NULL, 0, NULL, &model, &error);
    if (status == STATUS_OK)
        status = model_lower(&model, &input_reader, NULL, &program, &error);
    arena_free(&model.arena);
    text_free(&text);
    if (status != STATUS_OK)
        fail_msg("%s", error.message);
}

static const Node *node(NodeId id) {
    return &program.graph.nodes[id];
}

static const Node *first_value(void) {
    return node(program.step.stages[0].map.stores[0].value);
}

// Counts the nodes of the first stage with ops in a range. Negation is free on every target.
static int count_ops(Op first, Op last) {
    const Stage *stage = &program.step.stages[0];
    NodeId roots[8];
    for (int i = 0; i < stage->map.count; i++)
        roots[i] = stage->map.stores[i].value;
    int count = 0, found = 0;
    NodeId *needed = graph_needed(&program.graph, roots, stage->map.count, true, &count);
    for (int i = 0; i < count; i++) {
        Op op = node(needed[i])->op;
        found += op >= first && op <= last && op != OP_NEGATE;
    }
    free(needed);
    return found;
}

static void stencils_take_one_operation_a_term(void **state) {
    (void)state;
    static const struct {
        const char *config;
        int operations;
    } cases[] = {
        {PLANE STEPS "arrays = { w = ([.2, .5, -.8], [-.3, .6, -.9], [.4, .7, .1]); };"
                     "update = \"u = correlate(u, w) / 3.1\";",
         9},
        {PLANE STEPS "equations = \"du/dt = 0.2 * laplacian(u)\";", 5},
        {PLANE STEPS "update = \"u = u + 0.2*(u[1] + u[-1] + u[0,1] + u[0,-1] - 4*u)\";", 5},
        {PLANE STEPS "update = \"u = (u[1] + u[-1] + u[0,1] + u[0,-1]) / 4\";", 4},
        {PLANE STEPS "update = \"u = laplacian(laplacian(u))\";", 12},
        {PLANE STEPS "update = \"u = v + c\";", 1},
        {PLANE STEPS "update = \"u = 3*v + c^3\";", 4},
        {SOLID STEPS "equations = \"du/dt = 0.1 * laplacian(u)\";", 7},
        {SOLID STEPS "update = \"u, v = 2*u - v + c * laplacian(u, 8), u\";", 27},
        {PLANE STEPS "equations = (\"du/dt = 0.2 * laplacian(u) - u*v^2 + 0.04*(1 - u)\","
                     "\"dv/dt = 0.1 * laplacian(v) + u*v^2 - 0.1*v\");",
         13},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        lower(cases[i].config);
        assert_int_equal(program.step.count, 1);
        assert_int_equal(count_ops(OP_FILTER, OP_COUNT), cases[i].operations);
    }
}

// Checks that the first value is a chain of weighted loads in memory order, and sums the weights.
static long double chain_weight(void) {
    long double sum = 0;
    int later = INT32_MAX;
    for (const Node *link = first_value();; link = node(link->operand[2])) {
        const Node *load = node(link->operand[1]);
        assert_int_equal(load->op, OP_LOAD);
        int place = (load->offset[2] * 100 + load->offset[1]) * 100 + load->offset[0];
        assert_true(place < later);
        later = place;
        sum += node(link->operand[0])->real;
        if (link->op == OP_MULTIPLY)
            return sum;
        assert_int_equal(link->op, OP_FMA);
    }
}

static void rounded_weights_still_conserve(void **state) {
    (void)state;
    lower(SOLID STEPS "equations = \"du/dt = 0.1 * laplacian(u)\";");
    assert_true(chain_weight() == 1);
    lower(PLANE STEPS "equations = \"du/dt = 0.013 * laplacian(u, 6) - 0.007 * ddx(u)\";");
    assert_true(chain_weight() == 1);
    lower(SOLID STEPS "update = \"u = 0.3 * laplacian(u, 8)\";");
    assert_true(chain_weight() == 0);
}

static void a_tiny_increment_is_added_last(void **state) {
    (void)state;
    lower(PLANE STEPS "equations = \"du/dt = 1e-6 * laplacian(u)\";");
    assert_int_equal(first_value()->op, OP_ADD);
    assert_int_equal(node(first_value()->operand[1])->op, OP_LOAD);
}

static void other_divisions_are_true_ones(void **state) {
    (void)state;
    lower(PLANE STEPS "update = \"u, v, c = (u[1] + u + u[-1]) / 3, v / 3, (c + ddx(c)) / 3\";");
    assert_int_equal(count_ops(OP_DIVIDE, OP_DIVIDE), 3);
}

static void index_tests_stay_in_ints(void **state) {
    (void)state;
    lower(PLANE STEPS "update = \"u = v where interior && mod(ix + iy, 2) == 0 && ix < 7.5\";");
    assert_int_equal(first_value()->op, OP_SELECT);
    assert_int_equal(count_ops(OP_CAST, OP_CAST), 0);
}

static void functions_of_time_are_clock_columns(void **state) {
    (void)state;
    lower(PLANE STEPS "update = \"u = u * exp(-t^2) + v * exp(-t^2)\";");
    assert_int_equal(program.clock_count, 1);
    lower(PLANE STEPS "update = \"u = u^0.5 * (-1)^(ix + iy) / u^11\";");
    assert_int_equal(count_ops(OP_POW, OP_POW), 0);
}

static int count_wide_operations(void) {
    int count = 0, found = 0;
    NodeId *needed =
        graph_needed(&program.graph, &program.step.stages[0].map.stores[0].value, 1, true, &count);
    for (int i = 0; i < count; i++)
        found += node(needed[i])->type == TYPE_F64 && node(needed[i])->operand[0];
    free(needed);
    return found;
}

static void functions_of_position_are_rounded_once(void **state) {
    (void)state;
    lower(PLANE STEPS "update = \"u = u * exp(-0.3 * (x - 0.1*t) * y)\";");
    const Node *factor = node(first_value()->operand[1]);
    assert_int_equal(factor->op, OP_CAST);
    assert_int_equal(node(factor->operand[0])->op, OP_EXP);
    assert_int_equal(node(factor->operand[0])->type, TYPE_F64);
}

static void masked_amplitudes_need_no_float64(void **state) {
    (void)state;
#define ADDING(term) PLANE STEPS "update = \"u = u[1] + " term "\";"
    static const char *const configs[] = {
        ADDING("(ix == 3 && iy == 4) * sin(t)"),
        ADDING("v * (-0.3 * (ix == 3) * (iy == 4) * sin(t) * exp(-t) / 7)"),
        ADDING("((ix == 3) - (ix == 4)) * sin(t)"),
        ADDING("(ix < 3 ? 0.1 : iy < 4 ? sin(t) : 0.3)"),
        ADDING("v * x + ix / nx"),
    };
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        lower(configs[i]);
        assert_int_equal(count_wide_operations(), 0);
    }
}

static void small_loops_are_unrolled(void **state) {
    (void)state;
    lower(PLANE STEPS "update = { repeat = 4; update = (\"u = v[1]\", \"v = u[1]\"); };");
    assert_int_equal(program.step.count, 8);
    lower(PLANE STEPS "update = { repeat = 5; update = (\"u = v[1]\", \"v = u[1]\"); };");
    assert_int_equal(program.step.count, 1);
    assert_int_equal(program.step.stages[0].kind, STAGE_REPEAT);
}

static void runge_kutta_needs_few_fields_and_views(void **state) {
    (void)state;
    lower(PLANE TIMED("dt = 1; integrator = \"rk2\";") "equations = \"du/dt = ddx(u) * c\";");
    assert_int_equal(program.step.count, 2);
    assert_int_equal(program.field_count, 4);
    lower(PLANE TIMED("dt = 1; integrator = \"rk4\";") "equations = \"du/dt = ddx(u) * c\";");
    assert_int_equal(program.step.count, 4);
    assert_int_equal(program.field_count, 5);
    assert_int_equal(program.view_count, 5);
}

static void standard_series_take_two_stages(void **state) {
    (void)state;
    lower(PLANE STEPS "diagnostics = { values = { level = \"mean(u)\"; }; };");
    assert_int_equal(program.sample.count, 2);
    assert_int_equal(program.sample.stages[0].reduce.count, 9);
    assert_int_equal(program.sample.stages[1].reduce.region, REGION_DIAGONAL);
}

static void the_graph_ignores_the_schedule(void **state) {
    (void)state;
#define DRIVEN PLANE "update = \"u = u[1] + mod(step, 3) * t + uniform()\";"
    lower(DRIVEN STEPS);
    Graph first = program.graph;
    program.graph = (Graph){0};
    lower(DRIVEN "time = { steps = 1e12; }; output = { every = \"2 * 7\"; };");
    assert_int_equal(program.graph.count, first.count);
    for (NodeId id = 1; id < first.count; id++)
        assert_int_equal(graph_add(&program.graph, first.nodes[id]), id);
    graph_free(&first);
}

// Results hold these strings, so a change here stops them from resuming.
static void settings_keep_their_form(void **state) {
    (void)state;
    lower("grid = { size = [4, 2]; length = \"2 * k\"; }; parameters = { k = 0.1; n = 5; };"
          "definitions = { kick = \"uniform( ) - .50\"; spare = \"1\"; }; arrays = { w = [1, 2]; };"
          "boundary = { x = \"wrap\"; y_min = { gradient = \"t * 1e0\"; transfer = 2; }; };"
          "update = { repeat = 3; update = \"u = u ** 2 + kick  where  ix > 0\"; };"
          "time = { steps = \"n\"; }; output = { every = \"n\"; fields = \"v\"; };");
    Text lines = {0};
    for (int i = 0; i < program.setting_count; i++)
        text_printf(&lines, "%s=%s\n", program.settings[i].path, program.settings[i].value);
#define WALLS ".boundary=x: periodic; y_min: gradient = t*1, transfer = 2; y_max: zero\n"
    assert_string_equal(text_string(&lines),
                        "parameters.k=0.1\n"
                        "definitions.kick=uniform()-0.5 from draw 0\n"
                        "grid.size=4, 2\n"
                        "grid.centering=cell\n"
                        "grid.spacing=0.05, 0.1\n"
                        "grid.origin=0, 0\n"
                        "precision=float32\n"
                        "seed=0\n"
                        "fields=u, v, c\n"
                        "time.dt=1\n"
                        "time.start=0\n"
                        "output.fields=v\n"
                        "output.stride=1, 1\n"
                        "arrays.w=2 x 1 x 1 values with checksum 33e6d9106c2ebe4b\n"
                        "fields.u" WALLS "fields.v" WALLS "fields.c" WALLS "fields.u.initial=0\n"
                        "fields.v.initial=0\n"
                        "fields.c.initial=0\n"
                        "update[0].repeat=3\n"
                        "update[0][0]=u=u^2+kick where ix>0\n");
    text_free(&lines);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stencils_take_one_operation_a_term),
        cmocka_unit_test(rounded_weights_still_conserve),
        cmocka_unit_test(a_tiny_increment_is_added_last),
        cmocka_unit_test(other_divisions_are_true_ones),
        cmocka_unit_test(index_tests_stay_in_ints),
        cmocka_unit_test(functions_of_time_are_clock_columns),
        cmocka_unit_test(functions_of_position_are_rounded_once),
        cmocka_unit_test(masked_amplitudes_need_no_float64),
        cmocka_unit_test(small_loops_are_unrolled),
        cmocka_unit_test(runge_kutta_needs_few_fields_and_views),
        cmocka_unit_test(standard_series_take_two_stages),
        cmocka_unit_test(the_graph_ignores_the_schedule),
        cmocka_unit_test(settings_keep_their_form),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    program_free(&program);
    return failures;
}
