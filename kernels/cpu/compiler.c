#include "kernels/cpu/compiler.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/workspace.h"
#include "kernels/cache.h"
#include "kernels/cpu/cores.h"

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// No flag may change a result, so these follow those of $CC and undo them. Those on errno and traps
// let selects and square roots vectorise, and -fno-tree-ter keeps the order that order.c chose.
static const char common_flags[] =
    "-std=c11 -fno-fast-math -fno-unsafe-math-optimizations -fno-single-precision-constant "
    "-ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd -fno-tree-ter "
#if defined(__x86_64__)
    "-march=native -mprefer-vector-width=512 -mfpmath=sse "
#else
    "-mcpu=native "
#endif
    "-fPIC -shared -pipe -w";

// A wrapper script can still add flags after those.
static const char arithmetic_check[] =
    "#if defined __FAST_MATH__ || __FINITE_MATH_ONLY__ || __FLT_EVAL_METHOD__ % 16 || "
    "(defined __GCC_IEC_559 && !__GCC_IEC_559)\n"
    "#error the compiler is given flags that change floating-point results: set CC to a plain one\n"
    "#endif\n"
    "#line 1\n";

static const size_t largest_file = (size_t)1 << 30;

static bool is_program(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && access(path, X_OK) == 0;
}

static bool find_program(const char *name, size_t length, Text *path) {
    text_clear(path);
    if (memchr(name, '/', length)) {
        text_append(path, name, length);
        return is_program(text_string(path));
    }
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/usr/bin:/bin"; *folders; folders += *folders == ':') {
        size_t span = strcspn(folders, ":");
        text_clear(path);
        text_printf(path, "%.*s/%.*s", (int)span, folders, (int)length, name);
        if (span && is_program(text_string(path)))
            return true;
        folders += span;
    }
    return false;
}

// The program's file stands for its version: asking it would take longer than a short run.
static Status identify(Compiler *compiler, Error *error) {
    const char *path = text_string(&compiler->path);
    char resolved[PATH_MAX];
    struct stat facts;
    if (!realpath(path, resolved) || stat(resolved, &facts) != 0)
        return error_set(error, STATUS_MACHINE, "cannot examine %s: %s", path, strerror(errno));
    text_printf(&compiler->identity, "%s %lld %lld\n", resolved, (long long)facts.st_size,
                (long long)facts.st_mtime);
    cores_add_signature(&compiler->identity);
    return STATUS_OK;
}

Status compiler_find(Compiler *compiler, Error *error) {
    const char *chosen = getenv("CC");
    chosen = chosen ? chosen + strspn(chosen, " \t") : "";
    if (*chosen) {
        size_t length = strcspn(chosen, " \t");
        text_add(&compiler->options, chosen + length);
        if (find_program(chosen, length, &compiler->path))
            return identify(compiler, error);
        return error_set(error, STATUS_MACHINE,
                         "no C compiler: CC names %.*s, which is not a program here", (int)length,
                         chosen);
    }
    static const char *const names[] = {"cc", "gcc", "clang"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (find_program(names[i], strlen(names[i]), &compiler->path))
            return identify(compiler, error);
    return error_set(error, STATUS_MACHINE,
                     "no C compiler: cc, gcc and clang are not on PATH; install one, or set CC");
}

void compiler_free(Compiler *compiler) {
    text_free(&compiler->path);
    text_free(&compiler->options);
    text_free(&compiler->identity);
}

// One library on its way.
typedef struct {
    Text flags, key, binary;
    Text source, output, log; // paths, once it is started
    pid_t process;
} Job;

static Status write_source(const Library *library, const Job *job, Error *error) {
    Text source = {0};
    text_add(&source, arithmetic_check);
    text_append(&source, library->source.bytes, library->source.length);
    Status status = file_replace(job->source.bytes, source.bytes, source.length, error);
    text_free(&source);
    return status;
}

static Status start_compiler(const Compiler *compiler, Workspace *workspace, Library *library,
                             int number, Job *job) {
    if (!workspace->guard)
        TRY(workspace_open(workspace, &library->error));
    text_printf(&job->source, "%s/kernels%d.c", workspace->folder.bytes, number);
    text_printf(&job->output, "%s/kernels%d.so", workspace->folder.bytes, number);
    text_printf(&job->log, "%s/kernels%d.log", workspace->folder.bytes, number);
    TRY(write_source(library, job, &library->error));
    char **arguments = NULL, *rest = NULL;
    int count = 0;
    *APPEND(arguments, count) = compiler->path.bytes;
    for (char *word = strtok_r(job->flags.bytes, " \t", &rest); word;
         word = strtok_r(NULL, " \t", &rest))
        *APPEND(arguments, count) = word;
    char *const files[] = {job->source.bytes, "-o", job->output.bytes, "-lm", NULL};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        *APPEND(arguments, count) = files[i];
    Status status =
        workspace_start(workspace, arguments, job->log.bytes, &job->process, &library->error);
    free(arguments);
    return status;
}

static Status finish_compiler(const Compiler *compiler, Job *job, Error *error) {
    int status;
    TRY(workspace_wait(job->process, &status, error));
    if (status == 0 && file_read(job->output.bytes, largest_file, &job->binary, error) == STATUS_OK)
        return STATUS_OK;
    Text log = {0};
    if (file_read(job->log.bytes, largest_file, &log, error) != STATUS_OK)
        text_clear(&log);
    while (log.length && log.bytes[log.length - 1] == '\n')
        log.bytes[--log.length] = '\0';
    error_fill(error, STATUS_MACHINE, (Place){0}, "the C compiler %s failed (%s %d)%s%.2000s",
               compiler->path.bytes, WIFSIGNALED(status) ? "signal" : "exit code",
               WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status),
               log.length ? ":\n" : "", text_string(&log));
    text_free(&log);
    return STATUS_MACHINE;
}

// Some flags link in start-up code that makes the loading thread flush subnormals to zero.
static void open_library(Library *library, const char *path) {
    fenv_t modes;
    bool saved = fegetenv(&modes) == 0;
    library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | (library->openmp ? RTLD_NODELETE : 0));
    if (!saved || fesetenv(&modes) != 0)
        abort(); // they cannot fail where there is a floating-point unit
    if (!library->handle)
        error_fill(&library->error, STATUS_MACHINE, (Place){0}, "cannot load compiled kernels: %s",
                   dlerror());
}

// A file in memory works where the cache and /tmp may not hold programs.
static void load_from_memory(Library *library, const Text *binary) {
    int file = memfd_create("cusim-kernels", MFD_CLOEXEC);
    if (file < 0)
        return;
    // The loader knows a library by its path, and file numbers come again: so each path differs.
    static _Atomic int loads;
    Text path = {0};
    text_add(&path, "/proc/self/fd/");
    for (int bits = ++loads; bits; bits /= 2)
        text_add(&path, bits % 2 ? "./" : "/");
    text_printf(&path, "%d", file);
    if (write(file, binary->bytes, binary->length) == (ssize_t)binary->length)
        open_library(library, path.bytes);
    (void)close(file); // the mapping holds it
    text_free(&path);
}

static void free_job(Job *job) {
    Text *const texts[] = {&job->flags,  &job->key,    &job->binary,
                           &job->source, &job->output, &job->log};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        text_free(texts[i]);
}

// Loads a library from the cache, or else starts to compile it.
static void start_job(const Compiler *compiler, Workspace *workspace, Library *library, int number,
                      Job *job) {
    library->is_tried = true;
    text_printf(&job->flags, "%s %s %s%s", text_string(&compiler->options), common_flags,
                library->is_quick ? "-Og" : "-O2", library->openmp ? " -fopenmp" : "");
    text_printf(&job->key, "%s%s\n", compiler->identity.bytes, job->flags.bytes);
    text_append(&job->key, library->source.bytes, library->source.length);
    if (cache_find(&job->key, &job->binary))
        load_from_memory(library, &job->binary);
    text_clear(&job->binary);
    if (!library->handle && start_compiler(compiler, workspace, library, number, job) != STATUS_OK)
        job->process = 0;
}

static Status finish_job(const Compiler *compiler, Library *library, Job *job, Error *error) {
    if (finish_compiler(compiler, job, &library->error) == STATUS_OK) {
        cache_store(&job->key, &job->binary);
        load_from_memory(library, &job->binary);
        if (!library->handle)
            open_library(library, job->output.bytes);
    } else if (library->error.kind == STATUS_STOPPED) {
        *error = library->error;
        return STATUS_STOPPED;
    }
    return STATUS_OK;
}

Status compiler_build(const Compiler *compiler, Library *libraries, int count, Error *error) {
    Job *jobs = memory_new((size_t)count, sizeof *jobs);
    Workspace workspace = {0};
    Status status = STATUS_OK;
    // Jobs are awaited in order, so a few more than the cores keep those busy behind a long one.
    int most = 2 * cores_share() + 2, running = 0;
    for (int started = 0, finished = 0; finished < count && status == STATUS_OK; finished++) {
        for (; started < count && running < most; started++) {
            if (!libraries[started].is_tried)
                start_job(compiler, &workspace, &libraries[started], started, &jobs[started]);
            running += jobs[started].process != 0;
        }
        running -= jobs[finished].process != 0;
        if (jobs[finished].process)
            status = finish_job(compiler, &libraries[finished], &jobs[finished], error);
    }
    workspace_close(&workspace);
    for (int i = 0; i < count; i++)
        free_job(&jobs[i]);
    free(jobs);
    return status;
}

Status library_find(const Library *library, const char *name, void *function, Error *error) {
    if (!library->handle) {
        *error = library->error;
        return STATUS_MACHINE;
    }
    void *address = dlsym(library->handle, name);
    if (!address)
        return error_set(error, STATUS_MACHINE, "the compiled kernels lack %s", name);
    memcpy(function, &address, sizeof address);
    return STATUS_OK;
}

void library_free(Library *library) {
    if (library->handle)
        (void)dlclose(library->handle); // then it merely stays
    text_free(&library->source);
}
