// Lets the ranks on one host write to each other's GPU memory, by CUDA's interprocess handles.
#include "kernels/cuda/driver/state.h"

#include <stdlib.h>

_Static_assert(sizeof(MailKey) == sizeof(CUipcMemHandle), "a key is a handle");

// Memory must outlast the mappings of other processes, and closing a device waits for no rank. So
// what closed devices shared is freed when the next one shares, or with the process.
static CUdeviceptr *retired;
static int retired_count;

bool gpu_share_mail(Device *device, void *mail, MailKey *key) {
    GpuRuntime *runtime = ((Gpu *)device)->runtime;
    while (retired_count > 0)
        (void)runtime->driver.cuMemFree(retired[--retired_count]); // its run has ended
    const char *wanted = getenv("CUSIM_GPU_PEERS");
    CUipcMemHandle handle;
    if ((wanted && strcmp(wanted, "0") == 0) ||
        runtime->driver.cuIpcGetMemHandle(&handle, gpu_address(mail)) != CUDA_SUCCESS)
        return false;
    memcpy(key, &handle, sizeof handle);
    runtime->shared = gpu_address(mail);
    return true;
}

void *gpu_open_mail(Device *device, const MailKey *key) {
    GpuRuntime *runtime = ((Gpu *)device)->runtime;
    CUipcMemHandle handle;
    CUdeviceptr address;
    memcpy(&handle, key, sizeof handle);
    if (runtime->driver.cuIpcOpenMemHandle(&address, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS) !=
        CUDA_SUCCESS)
        return NULL;
    return gpu_pointer(*APPEND(runtime->opened, runtime->opened_count) = address);
}

void peers_leave(GpuRuntime *runtime) {
    for (int i = 0; i < runtime->opened_count; i++)
        (void)runtime->driver.cuIpcCloseMemHandle(runtime->opened[i]);
    free(runtime->opened);
    for (int i = 0; i < runtime->allocation_count; i++)
        if (runtime->allocations[i].address == runtime->shared) {
            *APPEND(retired, retired_count) = runtime->shared;
            runtime->allocations[i] = runtime->allocations[--runtime->allocation_count];
        }
}
