// Loads modules and launches their kernels. A real cubin loads too, but does not launch.
#include "tests/emulator/emulator.h"

#include "base/memory.h"
#include "base/text.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_ARGUMENT_BYTES = 4096, PLAIN_SHARED_BYTES = 48 << 10, REGISTERS = 64 };

struct CUmod_st {
    const Elf64_Ehdr *image; // which the caller keeps
    void *library;           // NULL for a real cubin
    void **variables;
    int variable_count;
    int file;
    size_t shared_bytes; // static and dynamic: the size of its thread-local memory
    Arena arena;
};

struct CUfunc_st {
    CUmodule module;
    const EmulatedKernel *kernel;
    unsigned shared_bytes;
};

static size_t thread_local_bytes(const Elf64_Ehdr *header) {
    const Elf64_Phdr *segments = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
    for (int i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_TLS)
            return segments[i].p_memsz;
    return 0;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    EMULATOR_CALL;
    const Elf64_Ehdr *header = image;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) // real PTX needs a real driver
        return strstr(image, "\n.target sm_") ? CUDA_ERROR_JIT_COMPILER_NOT_FOUND
                                              : CUDA_ERROR_INVALID_IMAGE;
    CUmodule loaded = *module = memory_new(1, sizeof **module);
    loaded->image = header;
    if (header->e_machine == EM_CUDA)
        return CUDA_SUCCESS;
    size_t bytes = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    loaded->shared_bytes = thread_local_bytes(header);
    loaded->file = memfd_create("kernels", MFD_CLOEXEC);
    if (write(loaded->file, image, bytes) != (ssize_t)bytes)
        return CUDA_ERROR_OUT_OF_MEMORY;
    Text path = {0};
    text_printf(&path, "/proc/%d/fd/%d", (int)getpid(), loaded->file); // a debugger can open this
    loaded->library = dlopen(text_string(&path), RTLD_NOW | RTLD_LOCAL);
    text_free(&path);
    if (!loaded->library)
        emulator_fail("%s", dlerror());
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod) {
    EMULATOR_CALL;
    stream_drain_all();
    for (int i = 0; i < hmod->variable_count; i++)
        memory_disown(hmod->variables[i]);
    free(hmod->variables);
    bool failed = hmod->library && (dlclose(hmod->library) || close(hmod->file));
    arena_free(&hmod->arena);
    free(hmod);
    return failed ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    EMULATOR_CALL;
    Text symbol = {0};
    text_printf(&symbol, "emulated_%s", name);
    const EmulatedKernel *kernel = hmod->library ? dlsym(hmod->library, symbol.bytes) : NULL;
    text_free(&symbol);
    *hfunc = arena_new(&hmod->arena, 1, sizeof **hfunc);
    **hfunc = (struct CUfunc_st){hmod, kernel, PLAIN_SHARED_BYTES};
    return hmod->library && !kernel ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}

// Variables are hidden, so only the full table of symbols has them.
static const Elf64_Sym *find_symbol(const Elf64_Ehdr *header, const char *name) {
    const char *image = (const char *)header;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        const Elf64_Sym *symbols = (const Elf64_Sym *)(image + table->sh_offset);
        for (size_t i = 0; table->sh_type == SHT_SYMTAB && i < table->sh_size / sizeof *symbols;
             i++)
            if (strcmp(image + sections[table->sh_link].sh_offset + symbols[i].st_name, name) == 0)
                return &symbols[i];
    }
    return NULL;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name) {
    EMULATOR_CALL;
    const Elf64_Sym *symbol = find_symbol(hmod->image, name);
    struct link_map *map = NULL;
    if (!symbol || (hmod->library && dlinfo(hmod->library, RTLD_DI_LINKMAP, &map)))
        return CUDA_ERROR_NOT_FOUND;
    *bytes = symbol->st_size;
    void *start =
        map ? (void *)(map->l_addr + symbol->st_value) : arena_new(&hmod->arena, *bytes, 1);
    memory_adopt(*APPEND(hmod->variables, hmod->variable_count) = start, *bytes);
    *dptr = (CUdeviceptr)start;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
    EMULATOR_CALL;
    *pi = attrib == CU_FUNC_ATTRIBUTE_NUM_REGS ? REGISTERS : 0;
    if (attrib == CU_FUNC_ATTRIBUTE_PTX_VERSION)
        *pi = (int)emulator_setting("EMULATOR_ARCHITECTURE", 90);
    return hfunc ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
    EMULATOR_CALL;
    if (attrib != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
        value > emulator_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN))
        return CUDA_ERROR_INVALID_VALUE;
    hfunc->shared_bytes = (unsigned)value;
    return CUDA_SUCCESS;
}

typedef struct {
    _Alignas(16) char argument[MOST_ARGUMENT_BYTES];
    CUfunction function;
    Machine machine;
    unsigned shared_bytes;
} Grid;

// Static shared memory lies on either side of the dynamic, of which only a part is in use.
static void run_poisoned(Grid *grid, char *all, char *dynamic) {
    char *after = dynamic + MOST_SHARED_BYTES + SHARED_GUARD_BYTES;
    char *guard = dynamic + grid->shared_bytes;
    memset(all, 0xFF, (size_t)(guard + SHARED_GUARD_BYTES - all));
    memset(after, 0xFF, (size_t)(all + grid->function->module->shared_bytes - after));
    block_run(grid->function->kernel, &grid->machine, grid->argument);
    if (guard[0] != (char)0xFF || memcmp(guard, guard + 1, SHARED_GUARD_BYTES - 1) != 0)
        emulator_fail("a kernel wrote past its %u bytes of shared memory", grid->shared_bytes);
}

// Blocks run forward and backward by turns.
static void perform_launch(void *work) {
    static unsigned launches;
    Grid *grid = work;
    char *dynamic = grid->function->kernel->dynamic_shared(), *all;
    if (dlinfo(grid->function->module->library, RTLD_DI_TLS_DATA, &all) || !all)
        emulator_fail("cannot find a module's shared memory");
    Triple size = grid->machine.grid_size;
    uint64_t count = (uint64_t)size.x * size.y * size.z;
    bool backward = __builtin_parity(++launches);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t number = backward ? count - 1 - i : i;
        grid->machine.block =
            (Triple){number % size.x, number / size.x % size.y, number / size.x / size.y};
        run_poisoned(grid, all, dynamic);
    }
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra) {
    EMULATOR_CALL;
    if (!f->kernel)
        return CUDA_ERROR_NOT_SUPPORTED;
    Triple blocks = {config->gridDimX, config->gridDimY, config->gridDimZ};
    Triple threads = {config->blockDimX, config->blockDimY, config->blockDimZ};
    if (blocks.x - 1 >= INT32_MAX || blocks.y - 1 >= 65535 || blocks.z - 1 >= 65535 ||
        (uint64_t)threads.x * threads.y * threads.z - 1 >= 1024 || threads.z > 64 || extra ||
        config->sharedMemBytes > f->shared_bytes ||
        f->kernel->argument_bytes > MOST_ARGUMENT_BYTES ||
        (config->numAttrs && emulator_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) < 9))
        return CUDA_ERROR_INVALID_VALUE;
    Grid grid = {.function = f,
                 .machine = {.block_size = threads, .grid_size = blocks},
                 .shared_bytes = config->sharedMemBytes};
    memcpy(grid.argument, kernelParams[0], f->kernel->argument_bytes);
    stream_submit(config->hStream, perform_launch, &grid, sizeof grid);
    return CUDA_SUCCESS;
}
