#include "model/graph.h"

#include "tests/support/scratch.h"

#include <math.h>
#include <stdlib.h>

static NodeId constant(Graph *graph, double value) {
    return graph_add(graph, (Node){.op = OP_CONSTANT, .type = TYPE_F64, .real = value});
}

static void equal_nodes_are_one_node(void **state) {
    (void)state;
    Graph graph = {0};
    for (int round = 0; round < 2; round++)
        for (int i = 0; i < 5000; i++)
            assert_int_equal(constant(&graph, i), i + 1);
    assert_int_not_equal(constant(&graph, -0.0), constant(&graph, 0.0));
    NodeId nan = constant(&graph, NAN);
    assert_int_equal(constant(&graph, NAN), nan);
    graph_free(&graph);
}

static void needed_nodes_come_once_and_in_order(void **state) {
    (void)state;
    Graph graph = {0};
    NodeId load = graph_add(&graph, (Node){.op = OP_LOAD});
    constant(&graph, 7);
    NodeId filter = graph_add(&graph, (Node){.op = OP_FILTER, .operand = {load}});
    NodeId sum = graph_add(&graph, (Node){.op = OP_ADD, .operand = {filter, filter}});
    const NodeId roots[] = {sum, NO_NODE, filter}, all[] = {load, filter, sum};
    for (int into_filters = 0; into_filters < 2; into_filters++) {
        int count = 0;
        NodeId *needed = graph_needed(&graph, roots, 3, into_filters, &count);
        assert_int_equal(count, 2 + into_filters);
        assert_memory_equal(needed, all + !into_filters, (size_t)count * sizeof *needed);
        free(needed);
    }
    graph_free(&graph);
}

static double apply(Op op, Type type, double a, double b, double c) {
    Value operands[] = {{.real = a}, {.real = b}, {.real = c}};
    return node_apply(&(Node){.op = op, .type = type}, type, operands).real;
}

static void operations_round_once_to_their_type(void **state) {
    (void)state;
    assert_true(apply(OP_ADD, TYPE_F32, 1, 0x1p-30, 0) == 1);
    assert_true(apply(OP_ADD, TYPE_F64, 1, 0x1p-30, 0) == 1 + 0x1p-30);
    assert_true(apply(OP_FMA, TYPE_F32, 1 + 0x1p-20, 1 - 0x1p-20, -1) == -0x1p-40);
    assert_true(signbit(apply(OP_MIN, TYPE_F64, 0.0, -0.0, 0)));
    assert_true(isnan(apply(OP_MAX, TYPE_F32, 1, NAN, 0)));

    // Through float64, this would be rounded twice, and down.
    Value large[MAX_OPERANDS] = {{.integer = (INT64_C(1) << 60) + (INT64_C(1) << 36) + 1}};
    Value cast = node_apply(&(Node){.op = OP_CAST, .type = TYPE_F32}, TYPE_INT, large);
    assert_true(cast.real == 0x1p60 + 0x1p37);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_nodes_are_one_node),
        cmocka_unit_test(needed_nodes_come_once_and_in_order),
        cmocka_unit_test(operations_round_once_to_their_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
