// What an open GPU holds. Shared by the files of this folder alone.
#ifndef CUSIM_KERNELS_CUDA_DRIVER_STATE_H
#define CUSIM_KERNELS_CUDA_DRIVER_STATE_H

#include "kernels/cuda/driver/compiler.h"
#include "kernels/cuda/driver/driver.h"
#include "kernels/cuda/runtime.h"

#include <pthread.h>

enum { MARKS = 1024, STAGING_SLOTS = 2 };

// Timed events in a ring. Each starts a phase, which lasts until the next.
typedef struct {
    CUevent events[MARKS];
    Phase phases[MARKS];
    int64_t placed, counted;
    Phase phase;
    double seconds[PHASE_COUNT];
} Timeline;

typedef struct Pinned {
    char *memory;
    size_t bytes;
    bool is_spare; // see spares.h
    struct Pinned *older;
} Pinned;

typedef struct {
    CUdeviceptr address;
    size_t bytes;
    bool is_pitched, is_spare;
} Allocation;

typedef struct {
    CUmodule module;
    Text source;
    Text image; // the driver may load lazily, so it lasts as long as the module
    bool is_spare;
} LoadedModule;

// Takes copies to ordinary memory through pinned slots, one filling while another empties.
typedef struct {
    pthread_mutex_t lock;
    CUstream stream;
    CUevent filled[STAGING_SLOTS];
    void *memory;
    size_t slot_bytes;
} Staging;

typedef struct GpuRuntime {
    Driver driver;
    GpuCompiler compiler;
    CUdevice device;
    GpuLimits limits;
    DeviceFacts facts;
    CUcontext context;
    bool is_entered;
    CUcontext displaced; // the one that the thread had before
    CUstream work;       // all that is submitted, in order
    CUstream direct;     // copies with pinned memory, beside that work
    CUevent fences[FENCES];
    Timeline timeline;
    Staging staging;
    size_t longest_pitch;

    Allocation *allocations;
    int allocation_count;
    Pinned *_Atomic pinned; // a reading thread walks this list while it grows
    CUdeviceptr shared;     // the allocation that other processes have opened, or 0
    CUdeviceptr *opened;    // theirs
    int opened_count;
    LoadedModule *modules;
    int module_count;
    void **arrays; // by lookup: the copy of a user's array, once it is made
    Arena arena;
} GpuRuntime;

// peers.c: closes what was opened, and takes the shared allocation off the list.
void peers_leave(GpuRuntime *runtime);

// Calls the driver of the `runtime` in scope.
#define CUDA(name, ...)                                                                            \
    driver_check(&runtime->driver, runtime->driver.name(__VA_ARGS__), #name, error)

// Device addresses travel as pointers, which the host never follows.
static inline void *gpu_pointer(CUdeviceptr address) {
    return (void *)(uintptr_t)address;
}

static inline CUdeviceptr gpu_address(const void *pointer) {
    return (CUdeviceptr)(uintptr_t)pointer;
}

#endif
