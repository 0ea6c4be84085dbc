// A temporary folder, and the other programs that work in it. Neither outlives this process, even
// if that is killed.
#ifndef CUSIM_BASE_WORKSPACE_H
#define CUSIM_BASE_WORKSPACE_H

#include "base/text.h"

#include <sys/types.h>

// A zeroed Workspace is closed.
typedef struct {
    Text folder;
    pid_t guard;  // leads the programs' process group
    int lifeline; // the guard cleans up when this closes
} Workspace;

MUST_CHECK Status workspace_open(Workspace *workspace, Error *error);

// Starts the program at `arguments[0]`, with its output in the file `log`.
MUST_CHECK Status workspace_start(const Workspace *workspace, char *const *arguments,
                                  const char *log, pid_t *process, Error *error);

// Gives the outcome as waitpid does, or ends the program and returns STATUS_STOPPED. If SIGCHLD is
// ignored, the outcome is always 0.
MUST_CHECK Status workspace_wait(pid_t process, int *outcome, Error *error);

// Ends the programs and their children, and removes the folder with all that it holds.
void workspace_close(Workspace *workspace);

#endif
