// Stands in for NVRTC: the "cubin" is a shared object from the host's C++ compiler.
#include "base/file.h"
#include "base/memory.h"

#include <ctype.h>
#include <fcntl.h>
#include <nvrtc.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

extern const char embedded_machine_h[], embedded_cuda_shim_cuh[];

struct _nvrtcProgram {
    Text source, log, object;
    bool is_virtual; // so it has PTX, which is the same object here, but no cubin
};

// Runs the compiler on `input`. Files live in memory, so that a kill leaves nothing behind.
static bool run_compiler(const char *const *flags, const Text *input, Text *output, Text *log) {
    const char *words[32] = {EMULATOR_CXX, "-std=c++17", "-w", "-xc++", "-", "-o", "/dev/fd/9"};
    for (int count = 7; *flags; count++)
        words[count] = *flags++;
    const int targets[] = {STDIN_FILENO, STDERR_FILENO, 9};
    Text *results[] = {NULL, log, output};
    int files[COUNT_OF(targets)], outcome = -1;
    posix_spawn_file_actions_t actions;
    bool good = posix_spawn_file_actions_init(&actions) == 0;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        files[i] = memfd_create("emulator", MFD_CLOEXEC);
        good = good && posix_spawn_file_actions_adddup2(&actions, files[i], targets[i]) == 0;
    }
    pid_t child;
    good = good && pwrite(files[0], input->bytes, input->length, 0) == (ssize_t)input->length &&
           posix_spawn(&child, words[0], &actions, NULL, (char *const *)words, environ) == 0 &&
           waitpid(child, &outcome, 0) == child && outcome == 0;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        Text path = {0};
        Error error;
        text_printf(&path, "/dev/fd/%d", files[i]);
        if (results[i])
            good &= file_read(text_string(&path), (size_t)1 << 30, results[i], &error) == STATUS_OK;
        text_free(&path);
        good &= close(files[i]) == 0;
    }
    return posix_spawn_file_actions_destroy(&actions) == 0 && good;
}

// Blanks each __global__ of preprocessed source, and exports the kernel that follows it.
static void export_kernels(Text *source) {
    static const char marker[] = "__global__";
    Text exports = {0};
    for (char *at = source->bytes; (at = strstr(at, marker));) {
        memset(at, ' ', strlen(marker));
        const char *end = strchr(at, '('), *name = end;
        while (isalnum((unsigned char)name[-1]) || name[-1] == '_')
            name--;
        int length = (int)(end - name);
        text_printf(&exports,
                    "extern \"C\" __attribute__((visibility(\"default\"))) const EmulatedKernel "
                    "emulated_%.*s = shim_export<%.*s>(%.*s);\n",
                    length, name, length, name, length, name);
    }
    text_add(source, text_string(&exports));
    text_free(&exports);
}

static const int architectures[] = {75, 80, 86, 90};

nvrtcResult nvrtcGetNumSupportedArchs(int *numArchs) {
    *numArchs = COUNT_OF(architectures);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supportedArchs) {
    memcpy(supportedArchs, architectures, sizeof architectures);
    return NVRTC_SUCCESS;
}

static bool takes_target(nvrtcProgram program, const char *option) {
    if (!strstr(option, "--gpu-architecture="))
        return true;
    program->is_virtual = strstr(option, "=compute_") != NULL;
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (strtol(strchr(option, '_') + 1, NULL, 10) == architectures[i])
            return true;
    return false;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options) {
    bool contracts = true;
    for (int i = 0; i < numOptions; i++) {
        contracts &= strcmp(options[i], "--fmad=false") != 0;
        if (!takes_target(prog, options[i]))
            return NVRTC_ERROR_INVALID_OPTION;
    }
    const char *level = getenv("EMULATOR_OPTIMISATION");
    const char *const flags[] = {level ? level : "-Og",
                                 contracts ? "-ffp-contract=fast" : "-ffp-contract=off",
                                 "-march=native",
                                 "-fno-math-errno",
                                 "-fno-exceptions",
                                 "-fvisibility=hidden",
                                 "-fsanitize=alignment",
                                 "-fsanitize-undefined-trap-on-error",
                                 "-fPIC",
                                 "-pipe",
                                 "-shared",
                                 "-nostdlib",
                                 NULL};
    Text expanded = {0};
    bool good = run_compiler((const char *[]){"-E", NULL}, &prog->source, &expanded, &prog->log);
    if (good) {
        export_kernels(&expanded);
        good = run_compiler(flags, &expanded, &prog->object, &prog->log);
    }
    text_free(&expanded);
    return good ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name,
                               int numHeaders, const char *const *headers,
                               const char *const *includeNames) {
    if (numHeaders || headers || includeNames)
        return NVRTC_ERROR_INVALID_INPUT;
    *prog = memory_new(1, sizeof **prog);
    text_printf(&(*prog)->source, "%s%s#line 1 \"%s\"\n%s", embedded_machine_h,
                embedded_cuda_shim_cuh, name, src);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog) {
    text_free(&(*prog)->source);
    text_free(&(*prog)->log);
    text_free(&(*prog)->object);
    free(*prog);
    *prog = NULL;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet) {
    *logSizeRet = prog->log.length + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log) {
    memcpy(log, text_string(&prog->log), prog->log.length + 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t *ptxSizeRet) {
    *ptxSizeRet = prog->object.length;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char *ptx) {
    memcpy(ptx, text_string(&prog->object), prog->object.length);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet) {
    *cubinSizeRet = prog->is_virtual ? 0 : prog->object.length;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin) {
    return prog->is_virtual ? NVRTC_SUCCESS : nvrtcGetPTX(prog, cubin);
}

nvrtcResult nvrtcVersion(int *major, int *minor) {
    *major = EMULATOR_MAJOR;
    *minor = 0;
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) {
    return result == NVRTC_ERROR_COMPILATION ? "NVRTC_ERROR_COMPILATION" : "NVRTC_ERROR";
}
