// The types in a ring kernel's source that stand for walls, storage and the shapes of rings. Equal
// ones are written once, so that the compiler shares their index arithmetic.
#ifndef CUSIM_KERNELS_CUDA_RING_TYPES_H
#define CUSIM_KERNELS_CUDA_RING_TYPES_H

#include "kernels/cuda/ring/shape.h"

// The N of WallsN, StorageN and RingN.
typedef struct {
    int walls, storage, ring;
    int start;           // of its ring in shared memory
    bool has_arithmetic; // its ghost cells are more than copies and zeros
    unsigned walled;     // the axes on which it is read beyond a wall, as bits
} SourceTypes;

// What the parts of the generator share.
typedef struct {
    const Gpu *gpu;
    const RingShape *shape;
    const RingSchedule *schedule;
    const Levels *levels;
    SourceTypes *sources;
    int *result_storages;
    const Interior *interior; // while its march is written, or else NULL
} RingWriter;

static inline bool writer_omits(const RingWriter *writer, int source) {
    return writer->interior && writer->interior->zeros[source];
}

// Writes the types, and fills in the writer's arrays, which are malloc'd.
void types_emit(RingWriter *writer, Text *out);

#endif
