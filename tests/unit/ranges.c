// The stretches of random conditions, against trying every index.
#include "plan/ranges.h"

#include "model/arithmetic.h"
#include "model/ops.h"
#include "plan/bounds.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

enum { BEGIN = -700, END = 900, TRIALS = 1500 };

static Program program;

static int draw(int count) {
    static uint64_t draws;
    return (int)(cusim_philox(3, draws++, 0).low % (uint64_t)count);
}

static NodeId add(Op op, Type type, NodeId a, NodeId b, NodeId c) {
    return graph_add(&program.graph, (Node){.op = op, .type = type, .operand = {a, b, c}});
}

static NodeId constant(Type type, double value) {
    return graph_add(&program.graph, (Node){.op = OP_CONSTANT, .type = type, .real = value});
}

static NodeId position(Type type) {
    return add(OP_CAST, type, add(OP_INDEX, TYPE_INT, 0, 0, 0), 0, 0);
}

static NodeId draw_condition(Type type, int depth);

static NodeId draw_real(Type type, int depth) {
    static const Op ops[] = {OP_NEGATE, OP_ABS,    OP_ADD,  OP_SUBTRACT, OP_MULTIPLY, OP_MOD,
                             OP_MIN,    OP_MAX,    OP_FMA,  OP_DIVIDE,   OP_SQRT,     OP_FLOOR,
                             OP_ROUND,  OP_SELECT, OP_SIGN, OP_CEIL,     OP_SIN};
    static const double numbers[] = {0, -0.0, 1, -0.25, 77, -300, 512.5, 0x1p100, INFINITY, NAN};
    if (depth == 0)
        return draw(2) ? position(type) : constant(type, numbers[draw(COUNT_OF(numbers))]);
    Op op = ops[draw(COUNT_OF(ops))];
    NodeId operands[MAX_OPERANDS] = {0};
    for (int k = 0; k < op_info(op)->arity; k++)
        operands[k] = op == OP_SELECT && k == 0 ? draw_condition(type, depth - 1)
                                                : draw_real(type, draw(depth));
    return add(op, type, operands[0], operands[1], operands[2]);
}

static NodeId draw_condition(Type type, int depth) {
    static const Op ops[] = {OP_LESS, OP_LESS_EQUAL, OP_EQUAL, OP_NOT_EQUAL};
    NodeId a = draw_real(type, depth), b = draw_real(type, depth / 2);
    NodeId test = add(ops[draw(COUNT_OF(ops))], TYPE_BOOL, a, b, 0);
    if (draw(4) > 0)
        return test;
    NodeId other = add(OP_NOT, TYPE_BOOL, draw_condition(type, depth / 2), 0, 0);
    return add(draw(2) ? OP_AND : OP_OR, TYPE_BOOL, test, other, 0);
}

static void stretches_are_those_of_the_values(void **state) {
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        NodeId condition = draw_condition(trial % 2 ? TYPE_F32 : TYPE_F64, 1 + trial % 4);
        double *values = range_values(&program, condition, 0, BEGIN, END);
        Stretches found = range_stretches(&program, condition, 0, BEGIN, END);
        int64_t counts[2] = {0}, lengths[2] = {0};
        for (int i = 0; i < END - BEGIN; i++) {
            bool holds = values[i] != 0;
            counts[holds] += i == 0 || values[i] != values[i - 1];
            lengths[holds]++;
            assert_true(spans_hold(holds ? found.range.holds : found.range.fails, BEGIN + i));
        }
        assert_memory_equal(found.counts, counts, sizeof counts);
        assert_true(counts[true] > 2 || spans_length(found.range.holds) == lengths[true]);
        free(values);
        program_free(&program);
    }
}

static void a_distance_is_settled_far_from_its_point(void **state) {
    (void)state;
    NodeId gap = add(OP_SUBTRACT, TYPE_F64, position(TYPE_F64), constant(TYPE_F64, 50), 0);
    NodeId near =
        add(OP_LESS, TYPE_BOOL, add(OP_ABS, TYPE_F64, gap, 0, 0), constant(TYPE_F64, 3), 0);
    Bounds *bounds = bounds_new(&program.graph, near);
    bool holds;
    assert_true(bounds_settle(bounds, 53, INT32_MAX, &holds) && !holds);
    assert_true(bounds_settle(bounds, 48, 53, &holds) && holds);
    assert_false(bounds_settle(bounds, 0, 100, &holds));
    bounds_free(bounds);
    program_free(&program);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(stretches_are_those_of_the_values),
                                       cmocka_unit_test(a_distance_is_settled_far_from_its_point)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
