// What mpirun, srun and their like tell a process, through its environment.
#ifndef CUSIM_BASE_LAUNCHER_H
#define CUSIM_BASE_LAUNCHER_H

#include <stdbool.h>

typedef struct {
    bool may_have_peers; // so MPI must be asked
    long least_ranks;    // some launchers tell a process only its own number
} Launched;

// The word of the innermost launcher.
Launched launcher_read(void);

// Unasked, Open MPI binds one or two ranks to a core each, where their threads would take turns.
// This gives them the launcher's cores back. Call it before any thread starts.
void launcher_undo_default_binding(void);

#endif
