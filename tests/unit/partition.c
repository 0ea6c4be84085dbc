#include "kernels/engine/partition.h"

#include "io/config.h"
#include "io/input.h"
#include "kernels/partial.h"
#include "model/lower.h"
#include "tests/support/scratch.h"

enum { REACH = 3 };

static Program program;

static int clean_up(void **state) {
    (void)state;
    program_free(&program);
    return 0;
}

// A periodic x, and walls on the other axes. The tests set the size.
static int lower(void **state) {
    (void)state;
    static const char config[] =
        "grid = { size = [9, 9, 9]; }; fields = { u = { }; }; time = { steps = 1; };"
        "boundary = { x = \"periodic\"; y = \"zero\"; z = \"zero\"; };"
        "update = \"u = u[3, -3, 3]\";";
    Model model = {0};
    Error error;
    Status status = config_parse("test.cfg", config, strlen(config), NULL, 0, NULL, &model, &error);
    if (status == STATUS_OK)
        status = model_lower(&model, &input_reader, NULL, &program, &error);
    arena_free(&model.arena);
    return status;
}

static Partition choose(int64_t x, int64_t y, int64_t z, int ranks) {
    memcpy(program.grid.size, (int64_t[]){x, y, z}, sizeof program.grid.size);
    return partition_choose(&program, 0, ranks);
}

// What a rank sends is what its neighbour expects, but for a period along x.
static void check_messages(const Partition *partition, int rank) {
    const HaloGrowth growth = {{true, {0, -1, 0}, {1, 0, 0}}, {true, {-2, -1, 0}, {1, 3, 2}}};
    Box block = partition_block(partition, rank);
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        int other = partition_neighbour(partition, rank, direction);
        if (other == NO_RANK)
            continue;
        int back = direction_opposite(direction);
        assert_int_equal(partition_neighbour(partition, other, back), rank);
        Box theirs = partition_block(partition, other);
        Box sent = partition_halo(&block, &growth, direction, HALO_SENT);
        Box received = partition_halo(&theirs, &growth, back, HALO_RECEIVED);
        for (int axis = 0; axis < AXES; axis++) {
            int64_t shift = sent.begin[axis] - received.begin[axis];
            assert_int_equal(box_extent(&sent, axis), box_extent(&received, axis));
            assert_int_equal(axis == 0 ? shift % program.grid.size[0] : shift, 0);
        }
    }
}

static void check_blocks(const Partition *partition) {
    int64_t cells = 0;
    for (int rank = 0; rank < partition->count; rank++) {
        Box block = partition_block(partition, rank);
        int64_t last[AXES];
        for (int axis = 0; axis < AXES; axis++) {
            last[axis] = block.end[axis] - 1;
            assert_true(partition->halo_limit[axis] >= REACH);
            assert_true(partition->counts[axis] == 1 ||
                        box_extent(&block, axis) > partition->halo_limit[axis]);
        }
        assert_int_equal(block.begin[0] % SUM_RUN, 0);
        assert_int_equal(partition_owner(partition, block.begin), rank);
        assert_int_equal(partition_owner(partition, last), rank);
        check_messages(partition, rank);
        cells += box_cells(&block);
    }
    Box grid = grid_box(&program.grid), idle = partition_block(partition, partition->count);
    assert_int_equal(cells, box_cells(&grid));
    assert_int_equal(box_cells(&idle), 0);
}

static void blocks_tile_the_grid_and_agree_on_their_messages(void **state) {
    (void)state;
    for (int64_t x = 1; x < 20000; x += 1 + x / 2)
        for (int64_t y = 1; y < 3000; y = 3 * y + 1)
            for (int ranks = 1; ranks < 14; ranks++) {
                Partition partition = choose(x, y, 1 + (x + y) % 23, ranks);
                assert_in_range(partition.count, 1, ranks);
                check_blocks(&partition);
            }
}

static void expect_counts(Partition partition, int x, int y, int z) {
    assert_memory_equal(partition.counts, ((int[]){x, y, z}), sizeof partition.counts);
}

static void the_split_with_the_least_halo_wins(void **state) {
    (void)state;
    expect_counts(choose(512, 512, 512, 2), 1, 1, 2);
    expect_counts(choose(512, 512, 512, 16), 1, 4, 4);
    expect_counts(choose(4096, 4096, 4096, 64), 4, 4, 4);
    expect_counts(choose(64, 96, 2, 4), 1, 4, 1);
    expect_counts(choose(2500, 2500, 1, 4), 1, 4, 1); // x would be cut unevenly
    expect_counts(choose(9, 9, 19, 1000000), 1, 2, 4);
}

static void a_split_into_thin_blocks_is_refused(void **state) {
    (void)state;
    Partition partition;
    Error error;
    assert_int_equal(partition_make(&program, 0, (int[]){1, 2, 2}, &partition, &error), STATUS_OK);
    assert_int_equal(partition_make(&program, 0, (int[]){1, 3, 1}, &partition, &error),
                     STATUS_INPUT);
    assert_non_null(strstr(error.message, "9 cells along y into 3 blocks: each needs 4"));
    assert_int_equal(partition_make(&program, 0, (int[]){2, 1, 1}, &partition, &error),
                     STATUS_INPUT);
    assert_non_null(strstr(error.message, "each needs 1024"));
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, lower, clean_up)
    const struct CMUnitTest tests[] = {
        TEST(blocks_tile_the_grid_and_agree_on_their_messages),
        TEST(the_split_with_the_least_halo_wins),
        TEST(a_split_into_thin_blocks_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
