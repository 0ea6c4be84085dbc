#include "base/launcher.h"

#include "tests/support/scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ALONE = 0, FAILED = 255 };
typedef enum { NO_TERMINAL, TERMINAL } Session;

// A session's leader takes the first terminal that it opens.
static bool take_terminal(void) {
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    return master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0 &&
           open(ptsname(master), O_RDWR) >= 0;
}

// The least number of ranks, or ALONE, for a process with these variables and no others.
// SLURM_TASK_PID=self stands for its own id.
#define RANKS(session, ...) ranks_in(session, (char *[]){__VA_ARGS__, NULL})

static int ranks_in(Session session, char **variables) {
    pid_t child = fork();
    if (child == 0) {
        char self[48];
        (void)snprintf(self, sizeof self, "SLURM_TASK_PID=%d", (int)getpid());
        for (char **variable = environ = variables; *variable; variable++)
            *variable = strcmp(*variable, "SLURM_TASK_PID=self") ? *variable : self;
        if (setsid() < 0 || (session == TERMINAL && !take_terminal()))
            _exit(FAILED);
        Launched launched = launcher_read();
        _exit(launched.may_have_peers ? (int)launched.least_ranks : ALONE);
    }
    int outcome;
    return waitpid(child, &outcome, 0) == child && WIFEXITED(outcome) ? WEXITSTATUS(outcome)
                                                                      : FAILED;
}

#define STEP "SLURM_STEP_NUM_TASKS=4", "SLURM_PROCID=0"
#define SHELL STEP, "SLURM_PTY_PORT=40000", "SLURM_TASK_PID=1"

static void one_task_needs_no_mpi(void **state) {
    (void)state;
    assert_int_equal(RANKS(NO_TERMINAL, "SLURM_NTASKS=4", "SLURM_PROCID=0"), ALONE);
    assert_int_equal(RANKS(NO_TERMINAL, "OMPI_COMM_WORLD_SIZE=1", "PMIX_RANK=0", STEP), ALONE);
    assert_int_equal(RANKS(NO_TERMINAL, "SLURM_STEP_NUM_TASKS=1", "PMIX_RANK=0",
                           "PMIX_NAMESPACE=slurm.pmix.7.0"),
                     ALONE);
}

static void an_interactive_shell_is_no_launcher(void **state) {
    (void)state;
    assert_int_equal(RANKS(TERMINAL, SHELL), ALONE);
    assert_int_equal(RANKS(TERMINAL, SHELL, "PMI_SIZE=4", "PMI_RANK=0"), ALONE);
    assert_int_equal(RANKS(TERMINAL, SHELL, "PMIX_RANK=0", "PMIX_NAMESPACE=slurm.pmix.7.0"), ALONE);
}

static void what_that_shell_launches_has_peers(void **state) {
    (void)state;
    assert_int_equal(RANKS(NO_TERMINAL, SHELL), 4); // by srun, through a script
    assert_int_equal(RANKS(TERMINAL, STEP, "SLURM_PTY_PORT=40000", "SLURM_TASK_PID=self"), 4);
    assert_int_equal(RANKS(TERMINAL, SHELL, "OMPI_COMM_WORLD_SIZE=2"), 2);
    assert_int_equal(RANKS(TERMINAL, SHELL, "PMI_SIZE=3", "MPI_LOCALNRANKS=3"), 3);
}

static void a_rank_without_a_size_asks_mpi(void **state) {
    (void)state;
    assert_int_equal(RANKS(NO_TERMINAL, "PMI_ID=0", "SLURM_STEP_NUM_TASKS=1"), 1);
    assert_int_equal(RANKS(NO_TERMINAL, "PMIX_RANK=2"), 3);
    assert_int_equal(RANKS(NO_TERMINAL, "PMIX_RANK=5", "PMIX_NAMESPACE=prterun-a@1", STEP), 6);
    assert_int_equal(RANKS(NO_TERMINAL, "PALS_RANKID=0", "PALS_LOCAL_SIZE=8"), 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_task_needs_no_mpi),
        cmocka_unit_test(an_interactive_shell_is_no_launcher),
        cmocka_unit_test(what_that_shell_launches_has_peers),
        cmocka_unit_test(a_rank_without_a_size_asks_mpi),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
