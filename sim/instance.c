#include "sim/instance.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct Lease {
    cusim_view view;
    int64_t shape[AXES], strides[AXES];
    Instance *instance;
    Loan loan;
    atomic_int holders;
    struct Lease *next;
} Lease;

Instance *instance_new(void) {
    Instance *instance = memory_new(1, sizeof *instance);
    instance->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return instance;
}

// The calls on the lock fail only on a bug.
static void lock(Instance *instance) {
    (void)pthread_mutex_lock(&instance->lock);
}

static void unlock(Instance *instance) {
    (void)pthread_mutex_unlock(&instance->lock);
}

static Status take_back_released(Instance *instance, Error *error) {
    Status status = STATUS_OK;
    for (Lease *lease = instance->released, *next; lease; lease = next) {
        next = lease->next;
        Status own = engine_take_back(instance->engine, &lease->loan, error);
        status = own == STATUS_OK ? status : own;
        instance->view_count--;
        free(lease);
    }
    instance->released = NULL;
    return status;
}

Status instance_reclaim(Instance *instance, Error *error) {
    if (!instance->released)
        return STATUS_OK;
    lock(instance);
    Status status = take_back_released(instance, error);
    unlock(instance);
    return status;
}

// Frees what no view needs, and lets go of the lock. A failure of the device can only leak.
static void wind_down(Instance *instance, bool has_heir) {
    Error ignored;
    if (instance->view_count > 0) {
        engine_enter(instance->engine);
        if (take_back_released(instance, &ignored) == STATUS_OK && instance->view_count > 0)
            engine_shed(instance->engine);
        engine_leave(instance->engine);
    }
    bool is_needed = instance->view_count > 0;
    unlock(instance);
    if (is_needed)
        return;
    if (has_heir && instance->engine)
        engine_bequeath(instance->engine);
    engine_close(instance->engine);
    loaded_free(&instance->loaded);
    free(instance);
}

void instance_retire(Instance *instance) {
    if (!instance)
        return;
    lock(instance);
    instance->is_retired = true;
    wind_down(instance, true);
}

static void release(cusim_view *view) {
    Lease *lease = view->owner;
    if (atomic_fetch_sub(&lease->holders, 1) > 1)
        return;
    Instance *instance = lease->instance;
    lock(instance);
    lease->next = instance->released;
    instance->released = lease;
    if (instance->is_retired)
        wind_down(instance, false);
    else
        unlock(instance);
}

void cusim_share(cusim_view *view) {
    atomic_fetch_add(&((Lease *)view->owner)->holders, 1);
}

Status instance_lend(Instance *instance, int field, bool compact, cusim_view **view, Error *error) {
    Loan loan;
    TRY(engine_lend(instance->engine, field, compact, &loan, error));
    const Program *program = &instance->loaded.program;
    const EngineFacts *facts = engine_facts(instance->engine);
    int dimensions = program->grid.dimensions;
    Lease *lease = memory_new(1, sizeof *lease);
    *lease = (Lease){.instance = instance, .loan = loan, .holders = 1};
    for (int axis = 0; axis < dimensions; axis++) {
        lease->shape[dimensions - 1 - axis] = box_extent(&facts->owned, axis);
        lease->strides[dimensions - 1 - axis] = loan.cells.stride[axis];
    }
    const cusim_tensor tensor = {.data = loan.cells.first,
                                 .memory = facts->gpu < 0 ? CUSIM_HOST_MEMORY : CUSIM_CUDA_MEMORY,
                                 .device = facts->gpu < 0 ? 0 : facts->gpu,
                                 .dimensions = dimensions,
                                 .type = CUSIM_FLOAT,
                                 .bits = program->precision == TYPE_F32 ? 32 : 64,
                                 .lanes = 1,
                                 .shape = lease->shape,
                                 .strides = lease->strides};
    lease->view = (cusim_view){tensor, lease, release};
    lock(instance);
    instance->view_count++;
    unlock(instance);
    *view = &lease->view;
    return STATUS_OK;
}
