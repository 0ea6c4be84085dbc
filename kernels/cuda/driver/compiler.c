#include "kernels/cuda/driver/compiler.h"

#include "base/c_locale.h"
#include "base/memory.h"
#include "base/stop.h"
#include "kernels/cache.h"
#include "kernels/cpu/cores.h"
#include "kernels/cuda/driver/handlers.h"
#include "kernels/cuda/nvrtc_folders.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

enum { OLDEST_MAJOR = 11, LATER_MAJORS = 3, LOG_BYTES = 3000, STACK_BYTES = 64 << 20 };

// NVRTC opens its built-ins by name, which fails outside the loader's path unless they are open.
static void preload_builtins(const GpuCompiler *compiler, int major, int minor) {
    const char *slash = strrchr(compiler->path, '/');
    if (!slash)
        return;
    Text path = {0};
    text_append(&path, compiler->path, (size_t)(slash - compiler->path));
    text_printf(&path, "/libnvrtc-builtins.so.%d.%d", major, minor);
    (void)dlopen(text_string(&path), RTLD_NOW | RTLD_LOCAL); // if it is needed, the compile says so
    text_free(&path);
}

static Status check(const GpuCompiler *compiler, nvrtcResult result, Error *error) {
    if (result == NVRTC_SUCCESS)
        return STATUS_OK;
    return error_set(error, STATUS_MACHINE, "NVRTC failed: %s",
                     compiler->nvrtcGetErrorString(result));
}

static Status load(GpuCompiler *compiler, int *major, int *minor, Error *error) {
    void *library = dlopen(compiler->path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return error_set(error, STATUS_MACHINE, "cannot load NVRTC: %s", dlerror());
#define FIND(name) TRY(library_find(library, "NVRTC", #name, &compiler->name, error));
    NVRTC_FUNCTIONS(FIND)
    TRY(check(compiler, compiler->nvrtcVersion(major, minor), error));
    preload_builtins(compiler, *major, *minor);
    compiler->loaded = true;
    return STATUS_OK;
}

// The file's size and date stand for its version, which only loading it would tell.
static bool find_in_folders(GpuCompiler *compiler, const char *folders, const char *name) {
    for (size_t length; *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        struct stat file;
        int needed =
            snprintf(compiler->path, sizeof compiler->path, "%.*s/%s", (int)length, folders, name);
        if (length == 0 || needed >= (int)sizeof compiler->path || stat(compiler->path, &file))
            continue;
        (void)snprintf(compiler->identity, sizeof compiler->identity, "%s %lld %lld", name,
                       (long long)file.st_size, (long long)file.st_mtime);
        return true;
    }
    return false;
}

static bool find_by_loading(GpuCompiler *compiler, const char *name) {
    int major, minor;
    Error ignored;
    (void)snprintf(compiler->path, sizeof compiler->path, "%s", name);
    if (load(compiler, &major, &minor, &ignored) != STATUS_OK)
        return false;
    (void)snprintf(compiler->identity, sizeof compiler->identity, "NVRTC %d.%d", major, minor);
    return true;
}

static bool find_major(GpuCompiler *compiler, const char *folders, int major) {
    char name[32];
    (void)snprintf(name, sizeof name, "libnvrtc.so.%d%s", major, major == 11 ? ".2" : "");
    return find_in_folders(compiler, folders, name) || find_by_loading(compiler, name);
}

static const char *advise_pip(int major) {
    if (major == 12)
        return "; if pip installed cusim, its extra `cuda12` will do";
    return major > 12 ? "; if pip installed cusim, its extra `cuda` will do" : "";
}

// A driver runs machine code from any toolkit of its own major version, but none of a later one.
Status gpu_compiler_find(GpuCompiler *compiler, int driver_version, Error *error) {
    *compiler = (GpuCompiler){0};
    const char *loader_path = getenv("LD_LIBRARY_PATH");
    const char *roots[] = {getenv("CUDA_HOME"), getenv("CUDAToolkit_ROOT"), getenv("CUDA_PATH"),
                           CUSIM_CUDA_ROOT, "/usr/local/cuda"};
    Text folders = {0};
    text_printf(&folders, "%s:%s", loader_path ? loader_path : "", nvrtc_folders_get());
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (roots[i] && *roots[i])
            text_printf(&folders, ":%s/lib64:%s/lib", roots[i], roots[i]);
    int wanted = driver_version / 1000, found = 0;
    for (int major = wanted; major >= OLDEST_MAJOR && !found; major--)
        found = find_major(compiler, text_string(&folders), major) ? major : 0;
    for (int major = wanted + 1; major <= wanted + LATER_MAJORS && !found; major++)
        found = find_major(compiler, text_string(&folders), major) ? major : 0;
    text_free(&folders);
    if (found > wanted)
        return error_set(error, STATUS_MACHINE,
                         "the NVIDIA driver is for CUDA %d, and cannot run what NVRTC %d compiles: "
                         "install a driver for CUDA %d, or the CUDA Toolkit %d and set CUDA_HOME%s",
                         wanted, found, found, wanted, advise_pip(wanted));
    if (found)
        return STATUS_OK;
    return error_set(error, STATUS_MACHINE,
                     "NVRTC, the CUDA Toolkit's compiler, was not found: this driver needs "
                     "libnvrtc.so.%d or older; install the CUDA Toolkit %d, and set CUDA_HOME%s",
                     wanted, wanted, advise_pip(wanted));
}

// The latest architecture that NVRTC knows, of those whose PTX a GPU can run.
static Status find_target(const GpuCompiler *compiler, int architecture, int *target,
                          Error *error) {
    int count;
    TRY(check(compiler, compiler->nvrtcGetNumSupportedArchs(&count), error));
    int *known = memory_new((size_t)count, sizeof *known);
    Status status = check(compiler, compiler->nvrtcGetSupportedArchs(known), error);
    *target = 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= architecture && known[i] > *target)
            *target = known[i];
    free(known);
    if (status == STATUS_OK && !*target)
        return error_set(error, STATUS_MACHINE,
                         "%s no longer compiles for sm_%d: install an older CUDA Toolkit, and set "
                         "CUDA_HOME",
                         compiler->path, architecture);
    return status;
}

static Status report_log(const GpuCompiler *compiler, nvrtcProgram program, nvrtcResult result,
                         int architecture, Error *error) {
    size_t size;
    TRY(check(compiler, compiler->nvrtcGetProgramLogSize(program, &size), error));
    char *log = memory_new(size + 1, 1);
    Status status = check(compiler, compiler->nvrtcGetProgramLog(program, log), error);
    if (status == STATUS_OK)
        status = error_set(error, STATUS_MACHINE, "NVRTC cannot compile for sm_%d (%s):\n%.*s",
                           architecture, compiler->nvrtcGetErrorString(result), LOG_BYTES, log);
    free(log);
    return status;
}

static Status take_image(const GpuCompiler *compiler, nvrtcProgram program, bool is_ptx,
                         Text *image, Error *error) {
    size_t size;
    TRY(check(compiler,
              (is_ptx ? compiler->nvrtcGetPTXSize : compiler->nvrtcGetCUBINSize)(program, &size),
              error));
    char *bytes = memory_new(size, 1);
    Status status =
        check(compiler, (is_ptx ? compiler->nvrtcGetPTX : compiler->nvrtcGetCUBIN)(program, bytes),
              error);
    text_append(image, bytes, size);
    free(bytes);
    return status;
}

// Under --fmad=false, PTX names the rounding of each operation, so the driver fuses none either.
static const char *const fixed_options[] = {"--std=c++17",      "--fmad=false",
                                            "--ftz=false",      "--prec-div=true",
                                            "--prec-sqrt=true", "--disable-warnings"};

// NVRTC cannot be interrupted, so it runs on a thread that a stop can leave behind. That thread
// uses nothing but its Job, which the last of the two to let go frees.
typedef struct {
    GpuCompiler compiler;
    Text source;
    int architecture;
    pthread_t thread;
    Text image;
    Status status;
    Error error;
    atomic_int holders;
} Job;

static void release_job(Job *job) {
    if (atomic_fetch_sub(&job->holders, 1) > 1)
        return;
    text_free(&job->source);
    text_free(&job->image);
    free(job);
}

static Status compile(Job *job, Error *error) {
    const GpuCompiler *compiler = &job->compiler;
    int known;
    TRY(find_target(compiler, job->architecture, &known, error));
    bool is_ptx = known != job->architecture;
    char target[48];
    (void)snprintf(target, sizeof target, "--gpu-architecture=%s_%d", is_ptx ? "compute" : "sm",
                   known);
    const char *options[1 + COUNT_OF(fixed_options)] = {target};
    memcpy(options + 1, fixed_options, sizeof fixed_options);
    nvrtcProgram program;
    TRY(check(compiler,
              compiler->nvrtcCreateProgram(&program, text_string(&job->source), "cusim.cu", 0, NULL,
                                           NULL),
              error));
    nvrtcResult result = compiler->nvrtcCompileProgram(program, COUNT_OF(options), options);
    Status status = result == NVRTC_SUCCESS
                        ? take_image(compiler, program, is_ptx, &job->image, error)
                        : report_log(compiler, program, result, job->architecture, error);
    result = compiler->nvrtcDestroyProgram(&program);
    return status == STATUS_OK ? check(compiler, result, error) : status;
}

static void *work(void *context) {
    Job *job = context;
    c_locale_use();
    job->status = compile(job, &job->error);
    release_job(job);
    return NULL;
}

// The default stack is only 2 MiB under `ulimit -s unlimited`, which is common on clusters.
static Status start_thread(Job *job, Error *error) {
    pthread_attr_t settings;
    int failure = pthread_attr_init(&settings);
    if (!failure) {
        failure = pthread_attr_setstacksize(&settings, STACK_BYTES);
        failure = failure ? failure : pthread_create(&job->thread, &settings, work, job);
        (void)pthread_attr_destroy(&settings); // fails only on a bug
    }
    if (!failure)
        return STATUS_OK;
    job->holders--;
    return error_set(error, STATUS_MACHINE, "cannot start a thread for NVRTC: %s",
                     strerror(failure));
}

// Lets go of the job, and takes its image.
static Status finish_job(Job *job, Text *image, Error *error) {
    static const struct timespec nap = {.tv_nsec = 1000000};
    Status status = STATUS_OK;
    while (status == STATUS_OK && pthread_tryjoin_np(job->thread, NULL) == EBUSY) {
        handlers_restore();
        status = stop_ends_process() ? stop_check(error) : STATUS_OK;
        (void)nanosleep(&nap, NULL); // a signal only shortens it
    }
    if (status != STATUS_OK)
        (void)pthread_detach(job->thread); // fails only on a bug
    else if ((status = job->status) != STATUS_OK)
        *error = job->error;
    else
        text_append(image, text_string(&job->image), job->image.length);
    release_job(job);
    return status;
}

static Status start_job(GpuCompiler *compiler, const Text *source, int architecture, Job **started,
                        Error *error) {
    int major, minor;
    TRY(stop_check(error));
    if (!compiler->loaded)
        TRY(load(compiler, &major, &minor, error));
    Job *job = memory_new(1, sizeof *job);
    job->compiler = *compiler;
    job->architecture = architecture;
    job->holders = 2;
    text_append(&job->source, text_string(source), source->length);
    Status status = start_thread(job, error);
    if (status == STATUS_OK)
        *started = job;
    else
        release_job(job);
    return status;
}

// How one source gets its image, unless the cache has it.
typedef struct {
    Text key;
    Job *job;
    const Compilation *twin; // an earlier one of the same source
} Order;

static Status place_order(GpuCompiler *compiler, int architecture, Compilation *wanted, int number,
                          Order *order, Error *error) {
    const Text *source = wanted[number].source;
    for (order->twin = wanted; order->twin < wanted + number; order->twin++)
        if (order->twin->source->length == source->length &&
            memcmp(order->twin->source->bytes, source->bytes, source->length) == 0)
            return STATUS_OK;
    order->twin = NULL;
    text_printf(&order->key, "%s\nsm_%d\n", compiler->identity, architecture);
    for (size_t i = 0; i < COUNT_OF(fixed_options); i++)
        text_printf(&order->key, "%s\n", fixed_options[i]);
    text_append(&order->key, text_string(source), source->length);
    if (cache_find(&order->key, &wanted[number].image))
        return STATUS_OK;
    return start_job(compiler, source, architecture, &order->job, error);
}

static Status collect_order(const Order *order, Text *image, Error *error) {
    if (order->twin)
        text_append(image, text_string(&order->twin->image), order->twin->image.length);
    if (!order->job)
        return STATUS_OK;
    TRY(finish_job(order->job, image, error));
    cache_store(&order->key, image);
    return STATUS_OK;
}

Status gpu_compiler_run(GpuCompiler *compiler, int architecture, Compilation *wanted, int count,
                        Error *error) {
    Order *orders = memory_new((size_t)count, sizeof *orders);
    Status status = STATUS_OK;
    int placed = 0, running = 0, cores = cores_share();
    handlers_guard();
    for (int i = 0; i < count; i++) {
        for (; status == STATUS_OK && placed < count && running < cores; placed++) {
            status = place_order(compiler, architecture, wanted, placed, &orders[placed], error);
            running += orders[placed].job != NULL;
        }
        Error later;
        Status own = collect_order(&orders[i], &wanted[i].image, status ? &later : error);
        status = status ? status : own;
        running -= orders[i].job != NULL;
        text_free(&orders[i].key);
    }
    handlers_release();
    free(orders);
    return status;
}
