// Fences and phases, both events in the stream of work.
#include "kernels/cuda/driver/state.h"

Status gpu_wait(Gpu *gpu, Error *error) {
    GpuRuntime *runtime = gpu->runtime;
    return CUDA(cuStreamSynchronize, runtime->work);
}

Status gpu_wait_for_all(Device *device, Error *error) {
    const Driver *driver = &((Gpu *)device)->runtime->driver;
    return driver_check(driver, driver->cuCtxSynchronize(), "cuCtxSynchronize", error);
}

Status gpu_place_fence(Device *device, int fence, Error *error) {
    GpuRuntime *runtime = ((Gpu *)device)->runtime;
    return CUDA(cuEventRecord, runtime->fences[fence], runtime->work);
}

Status gpu_check_fence(Device *device, int fence, bool wait, bool *reached, Error *error) {
    GpuRuntime *runtime = ((Gpu *)device)->runtime;
    *reached = true;
    if (wait)
        return CUDA(cuEventSynchronize, runtime->fences[fence]);
    CUresult result = runtime->driver.cuEventQuery(runtime->fences[fence]);
    *reached = result == CUDA_SUCCESS;
    if (result == CUDA_ERROR_NOT_READY)
        return STATUS_OK;
    return driver_check(&runtime->driver, result, "cuEventQuery", error);
}

// Waits for mark `last`, and adds up the phases that end by then.
static Status count_marks(GpuRuntime *runtime, int64_t last, Error *error) {
    Timeline *line = &runtime->timeline;
    TRY(CUDA(cuEventSynchronize, line->events[last % MARKS]));
    for (; line->counted < last; line->counted++) {
        int64_t mark = line->counted % MARKS;
        float milliseconds;
        TRY(CUDA(elapsed_time, &milliseconds, line->events[mark],
                 line->events[(mark + 1) % MARKS]));
        line->seconds[line->phases[mark]] += 1e-3 * milliseconds;
    }
    return STATUS_OK;
}

// A full ring gives up a few marks at a time, so the stream never runs dry.
static Status place_mark(GpuRuntime *runtime, Phase phase, Error *error) {
    Timeline *line = &runtime->timeline;
    if (line->placed - line->counted == MARKS)
        TRY(count_marks(runtime, line->counted + 8, error));
    CUevent *event = &line->events[line->placed % MARKS];
    if (!*event)
        TRY(CUDA(cuEventCreate, event, CU_EVENT_DEFAULT));
    TRY(CUDA(cuEventRecord, *event, runtime->work));
    line->phase = line->phases[line->placed++ % MARKS] = phase;
    return STATUS_OK;
}

Status gpu_enter_phase(Device *device, Phase phase, Error *error) {
    Gpu *gpu = device;
    if (gpu->setup.plan_only || phase == gpu->runtime->timeline.phase)
        return STATUS_OK;
    return place_mark(gpu->runtime, phase, error);
}

Status gpu_phase_seconds(Device *device, double seconds[PHASE_COUNT], Error *error) {
    GpuRuntime *runtime = ((Gpu *)device)->runtime;
    TRY(place_mark(runtime, runtime->timeline.phase, error));
    TRY(count_marks(runtime, runtime->timeline.placed - 1, error));
    memcpy(seconds, runtime->timeline.seconds, sizeof runtime->timeline.seconds);
    return STATUS_OK;
}
