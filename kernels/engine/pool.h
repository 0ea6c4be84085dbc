// The device's buffers, shared by counting who holds each.
#ifndef CUSIM_KERNELS_ENGINE_POOL_H
#define CUSIM_KERNELS_ENGINE_POOL_H

#include "plan/footprint.h"

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Buffer {
    void *cells;
    int shape; // see Plan.shapes
    int holders;
    Footprint fresh_halo; // how far its halos agree with the neighbours' cells
    struct Buffer *next_free;
} Buffer;

// The buffer that was freed last is taken first: it is the likeliest to be in a cache.
typedef struct {
    Buffer **first_free; // by shape
} Pool;

static inline Buffer *pool_hold(Buffer *buffer) {
    if (buffer)
        buffer->holders++;
    return buffer;
}

static inline Buffer *pool_take(Pool *pool, int shape) {
    Buffer *buffer = pool->first_free[shape];
    assert(buffer); // plan_count_buffers allows for the peak
    pool->first_free[shape] = buffer->next_free;
    return pool_hold(buffer);
}

// Lets go of what a slot holds, if anything.
static inline void pool_drop(Pool *pool, Buffer **slot) {
    Buffer *buffer = *slot;
    *slot = NULL;
    if (buffer && --buffer->holders == 0) {
        buffer->next_free = pool->first_free[buffer->shape];
        pool->first_free[buffer->shape] = buffer;
    }
}

#endif
