#include "kernels/free_memory.h"

#include "tests/support/scratch.h"

#include <math.h>

static void without_groups_the_system_decides(void **state) {
    (void)state;
    scratch_write("bare/proc/meminfo", "MemFree:  1 kB\nMemAvailable:    2000 kB\n");
    assert_true(free_memory_bytes("bare") == 2048000);
    assert_true(isinf(free_cores("bare")));
}

static void a_parent_group_of_version_2_sets_the_limit(void **state) {
    (void)state;
    scratch_write("v2/proc/meminfo", "MemAvailable: 2000 kB\n");
    scratch_write("v2/proc/self/cgroup", "0::/job/step\n");
    scratch_write("v2/sys/fs/cgroup/job/step/memory.max", "max\n");
    scratch_write("v2/sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
    scratch_write("v2/sys/fs/cgroup/job/memory.max", "9000\n");
    scratch_write("v2/sys/fs/cgroup/job/memory.current", "5000\n");
    scratch_write("v2/sys/fs/cgroup/job/memory.stat",
                  "anon 4700\ninactive_file 200\nactive_file 100\n");
    scratch_write("v2/sys/fs/cgroup/job/cpu.max", "125000 50000\n");
    assert_true(free_memory_bytes("v2") == 4300);
    assert_true(free_cores("v2") == 2.5);
}

// A container sees its own group at the top of the mount.
static void a_container_of_version_1_sets_the_limit(void **state) {
    (void)state;
    scratch_write("v1/proc/meminfo", "MemAvailable: 2000 kB\n");
    scratch_write("v1/proc/self/cgroup", "4:memory:/box/a\n3:cpu,cpuacct:/box/a\n0::/\n");
    scratch_write("v1/sys/fs/cgroup/memory/memory.limit_in_bytes", "9000\n");
    scratch_write("v1/sys/fs/cgroup/memory/memory.usage_in_bytes", "5000\n");
    scratch_write("v1/sys/fs/cgroup/memory/memory.stat",
                  "inactive_file 7\ntotal_inactive_file 200\n");
    scratch_write("v1/sys/fs/cgroup/cpu,cpuacct/box/cpu.cfs_quota_us", "-1\n");
    scratch_write("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "60000\n");
    scratch_write("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "20000\n");
    assert_true(free_memory_bytes("v1") == 4200);
    assert_true(free_cores("v1") == 3);
}

static void controllers_may_share_a_mount_in_any_order(void **state) {
    (void)state;
    scratch_write("any/proc/meminfo", "MemAvailable: 2000 kB\n");
    scratch_write("any/proc/self/cgroup", "5:cpuset:/b\n4:blkio,memory:/a:1\n3:cpuacct,cpu:/a\n");
    scratch_write("any/sys/fs/cgroup/blkio,memory/a:1/memory.limit_in_bytes", "9000\n");
    scratch_write("any/sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "200000\n");
    scratch_write("any/sys/fs/cgroup/cpu/b/cpu.cfs_quota_us", "100000\n");
    assert_true(free_memory_bytes("any") == 9000);
    assert_true(free_cores("any") == 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_groups_the_system_decides),
        cmocka_unit_test(a_parent_group_of_version_2_sets_the_limit),
        cmocka_unit_test(a_container_of_version_1_sets_the_limit),
        cmocka_unit_test(controllers_may_share_a_mount_in_any_order),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
