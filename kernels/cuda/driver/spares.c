#include "kernels/cuda/driver/spares.h"

#include <stdlib.h>
#include <string.h>

// On the device, and again on the host. Beyond this, allocating costs little beside the steps.
enum { MOST_SPARE_BYTES = 32 << 20 };

void *spares_take_memory(GpuRuntime *runtime, size_t bytes, bool is_pitched) {
    for (int i = 0; i < runtime->allocation_count; i++) {
        Allocation *own = &runtime->allocations[i];
        if (own->is_spare && own->bytes == bytes && own->is_pitched == is_pitched) {
            own->is_spare = false;
            return gpu_pointer(own->address);
        }
    }
    return NULL;
}

void *spares_take_pinned(GpuRuntime *runtime, size_t bytes) {
    for (Pinned *pinned = runtime->pinned; pinned; pinned = pinned->older)
        if (pinned->is_spare && pinned->bytes == bytes) {
            pinned->is_spare = false;
            return pinned->memory;
        }
    return NULL;
}

CUmodule spares_take_module(GpuRuntime *runtime, const Text *source) {
    for (int i = 0; i < runtime->module_count; i++) {
        LoadedModule *own = &runtime->modules[i];
        if (own->is_spare && !strcmp(text_string(&own->source), text_string(source))) {
            own->is_spare = false;
            return own->module;
        }
    }
    return NULL;
}

// Whether something becomes a spare, and then takes it out of the room for them.
static bool is_kept(bool *is_spare, size_t bytes, size_t *room) {
    if (*is_spare || bytes >= *room)
        return false;
    *room -= bytes;
    return *is_spare = true;
}

// Results are dropped: after a fault every call fails, and the fault has been reported.
void spares_sweep(GpuRuntime *runtime, bool keeps) {
    const Driver *driver = &runtime->driver;
    size_t room = keeps ? MOST_SPARE_BYTES : 0, host_room = room;
    for (int i = runtime->module_count; i-- > 0;) {
        LoadedModule *own = &runtime->modules[i];
        if (is_kept(&own->is_spare, 0, &room))
            continue;
        (void)driver->cuModuleUnload(own->module);
        text_free(&own->source);
        text_free(&own->image);
        *own = runtime->modules[--runtime->module_count];
    }
    for (int i = runtime->allocation_count; i-- > 0;) {
        Allocation *own = &runtime->allocations[i];
        if (is_kept(&own->is_spare, own->bytes, &room))
            continue;
        (void)driver->cuMemFree(own->address);
        *own = runtime->allocations[--runtime->allocation_count];
    }
    Pinned *kept = NULL;
    for (Pinned *own = runtime->pinned, *older; own; own = older) {
        older = own->older;
        if (is_kept(&own->is_spare, own->bytes, &host_room)) {
            own->older = kept;
            kept = own;
        } else {
            (void)driver->cuMemFreeHost(own->memory);
            free(own);
        }
    }
    runtime->pinned = kept;
}
