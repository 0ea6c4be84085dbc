#include "base/workspace.h"

#include "base/memory.h"
#include "base/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// A scheduler sends these to every process of a job. That must not look like a program's failure.
static const int stop_signals[] = {SIGUSR1, SIGTERM, SIGINT, SIGHUP};

// Its read returns only if this process has died without workspace_close.
static char guard_script[] = "trap '' USR1 TERM INT HUP; read -r _; "
                             "command -p rm -rf -- \"$0\"; kill -s KILL 0";

// The inherited variables, with the folder as the place for temporary files.
static char **environment_with(char *tmpdir) {
    char **variables = NULL;
    int count = 0;
    *APPEND(variables, count) = tmpdir;
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "TMPDIR=", strlen("TMPDIR=")) != 0)
            *APPEND(variables, count) = *variable;
    *APPEND(variables, count) = NULL;
    return variables;
}

static bool prepare(posix_spawnattr_t *settings, pid_t group) {
    sigset_t blocked;
    bool ready = !sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        ready = ready && !sigaddset(&blocked, stop_signals[i]);
    return ready && !posix_spawnattr_setsigmask(settings, &blocked) &&
           !posix_spawnattr_setpgroup(settings, group) &&
           !posix_spawnattr_setflags(settings, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
}

// An `input` of -1 is empty. Returns an errno, or 0.
static int spawn(const Workspace *workspace, char *const *arguments, int input, const char *log,
                 pid_t *process) {
    posix_spawn_file_actions_t files;
    posix_spawnattr_t settings;
    int failure = posix_spawn_file_actions_init(&files);
    if (failure)
        return failure;
    failure = posix_spawnattr_init(&settings);
    if (!failure) {
        Text tmpdir = {0};
        text_printf(&tmpdir, "TMPDIR=%s", workspace->folder.bytes);
        char **variables = environment_with(tmpdir.bytes);
        bool ready =
            prepare(&settings, workspace->guard) &&
            !(input < 0 ? posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0)
                        : posix_spawn_file_actions_adddup2(&files, input, 0)) &&
            !posix_spawn_file_actions_addopen(&files, 1, log, O_WRONLY | O_CREAT, 0600) &&
            !posix_spawn_file_actions_adddup2(&files, 1, 2);
        failure = ready
                      ? posix_spawn(process, arguments[0], &files, &settings, arguments, variables)
                      : ENOMEM;
        free(variables);
        text_free(&tmpdir);
        (void)posix_spawnattr_destroy(&settings); // these fail only on a bug
    }
    (void)posix_spawn_file_actions_destroy(&files);
    return failure;
}

static Status make_folder(Text *folder, Error *error) {
    const char *own = getenv("TMPDIR");
    const char *const places[] = {own && *own ? own : "/tmp", "/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        text_printf(folder, "%s/cusim-XXXXXX", places[i]);
        if (mkdtemp(folder->bytes))
            return STATUS_OK;
        text_clear(folder);
    }
    return error_set(error, STATUS_MACHINE, "cannot make a folder to compile in, under %s: %s",
                     places[0], strerror(errno));
}

static int start_guard(Workspace *workspace) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    char *const arguments[] = {"/bin/sh", "-c", guard_script, workspace->folder.bytes, NULL};
    pid_t guard;
    int failure = spawn(workspace, arguments, ends[0], "/dev/null", &guard);
    (void)close(ends[0]); // nothing is ever written to the pipe
    if (failure) {
        (void)close(ends[1]);
        return failure;
    }
    workspace->guard = guard;
    workspace->lifeline = ends[1];
    return 0;
}

Status workspace_open(Workspace *workspace, Error *error) {
    TRY(make_folder(&workspace->folder, error));
    int failure = start_guard(workspace);
    if (!failure)
        return STATUS_OK;
    workspace_close(workspace);
    return error_set(error, STATUS_MACHINE, "cannot run /bin/sh: %s", strerror(failure));
}

Status workspace_start(const Workspace *workspace, char *const *arguments, const char *log,
                       pid_t *process, Error *error) {
    int failure = spawn(workspace, arguments, -1, log, process);
    return failure ? error_set(error, STATUS_MACHINE, "cannot run %s: %s", arguments[0],
                               strerror(failure))
                   : STATUS_OK;
}

// `target` is as for kill. It can only have ended already.
static void end_and_reap(pid_t target) {
    (void)kill(target, SIGKILL);
    while (waitpid(target, NULL, 0) > 0 || errno == EINTR)
        continue;
}

Status workspace_wait(pid_t process, int *outcome, Error *error) {
    static const struct timespec nap = {.tv_nsec = 2000000};
    for (*outcome = 0; waitpid(process, outcome, WNOHANG) == 0;) {
        if (stop_check(error) != STATUS_OK) {
            end_and_reap(process);
            return STATUS_STOPPED;
        }
        (void)nanosleep(&nap, NULL); // a signal only shortens it
    }
    return STATUS_OK;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

void workspace_close(Workspace *workspace) {
    if (workspace->guard) {
        end_and_reap(-workspace->guard);
        (void)close(workspace->lifeline);
    }
    // A program that is dying can still add a file. What cannot be removed is only litter.
    for (int tries = 0; workspace->folder.length && tries < 3; tries++)
        if (nftw(workspace->folder.bytes, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0)
            break;
    text_free(&workspace->folder);
    *workspace = (Workspace){0};
}
