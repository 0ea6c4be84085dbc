#include "base/launcher.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { UNSET = -1 };

static long number_in(const char *name) {
    const char *value = getenv(name);
    return value && *value ? strtol(value, NULL, 10) : UNSET;
}

// Of the first of these variables that is set.
#define FIRST_NUMBER(...) first_number((const char *const[]){__VA_ARGS__, NULL})

static long first_number(const char *const *names) {
    long number = UNSET;
    while (*names && number == UNSET)
        number = number_in(*names++);
    return number;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

// An mpirun within a step passes the step's variables on. Slurm sets none of these itself.
static bool has_own_launcher(void) {
    const char *job = getenv("PMIX_NAMESPACE");
    return (job && !starts_with(job, "slurm.")) ||
           FIRST_NUMBER("OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "MPI_LOCALNRANKS",
                        "PMI_ID") != UNSET;
}

// `srun --pty bash` gives task 0 a terminal, and the other tasks end at once. A step started from
// that shell inherits SLURM_PTY_PORT, but its tasks have no terminal.
static bool is_in_slurm_shell(void) {
    if (number_in("SLURM_PTY_PORT") == UNSET || number_in("SLURM_PROCID") > 0)
        return false;
    long task = number_in("SLURM_TASK_PID");
    if (task == UNSET || task == getpid())
        return task == UNSET;
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (terminal >= 0)
        (void)close(terminal); // only opened
    return terminal >= 0;
}

// SLURM_NTASKS would be wrong: a batch script has it too, and may run the program alone.
Launched launcher_read(void) {
    long size = FIRST_NUMBER("OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE");
    long tasks = number_in("SLURM_STEP_NUM_TASKS");
    if (tasks != UNSET && !has_own_launcher())
        size = is_in_slurm_shell() ? 1 : size == UNSET ? tasks : size;
    if (size != UNSET)
        return (Launched){size > 1, size};
    long rank = FIRST_NUMBER("PMI_ID", "PMIX_RANK", "PALS_RANKID", "PMI_RANK", "ALPS_APP_PE");
    long local = FIRST_NUMBER("MPI_LOCALNRANKS", "PALS_LOCAL_SIZE");
    return (Launched){rank != UNSET, rank == UNSET ? 1 : greatest(rank + 1, local)};
}

// Open MPI 4 exports each of mpirun's options. A wrapper such as numactl shows as the command.
static bool is_bound_by_default(void) {
    static const char *const wishes[] = {"OMPI_MCA_hwloc_", "OMPI_MCA_rmaps_",
                                         "OMPI_MCA_orte_rankfile"};
    const char *command = getenv("OMPI_COMMAND");
    if (number_in("OMPI_MCA_orte_bound_at_launch") != 1 || number_in("OMPI_COMM_WORLD_SIZE") > 2 ||
        !command || strcmp(command, program_invocation_short_name) != 0)
        return false;
    for (char **variable = environ; *variable; variable++)
        for (size_t i = 0; i < COUNT_OF(wishes); i++)
            if (starts_with(*variable, wishes[i]) &&
                !starts_with(*variable, "OMPI_MCA_rmaps_base_oversubscribe="))
                return false;
    return true;
}

void launcher_undo_default_binding(void) {
    cpu_set_t cores[16];
    if (is_bound_by_default() && sched_getaffinity(getppid(), sizeof cores, cores) == 0)
        (void)sched_setaffinity(0, sizeof cores, cores); // at worst, the rank stays bound
}
