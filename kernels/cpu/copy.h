// Copies cells between a buffer and a window, or between two windows. Axes are those of a tile.
#ifndef CUSIM_KERNELS_CPU_COPY_H
#define CUSIM_KERNELS_CPU_COPY_H

#include "kernels/cpu/pipeline.h"
#include "kernels/host.h"

typedef struct {
    const Window *window;
    const Port *port;
    int64_t ahead; // if not 0, the line this many bytes past each stretch of a row is prefetched
} CopyEnd;

// Where an index past the end of a periodic axis is held: in a rank's halo, or else at the far end.
int64_t copy_held_index(const Host *host, int axis, int64_t index);

// Cells that `from` does not store are +0. If `bypasses`, whole lines are stored past the caches.
void copy_cells(const Host *host, CopyEnd from, CopyEnd to, const Box *cells, bool bypasses);

// Makes this thread's stores past the caches visible to the others.
void copy_finish_bypassing(void);

#endif
