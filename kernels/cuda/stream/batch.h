// Groups a flow's divisions and square roots, so that each group needs one branch for the rare
// operands that its quick forms get wrong. See templates/guess.cuh.
#ifndef CUSIM_KERNELS_CUDA_STREAM_BATCH_H
#define CUSIM_KERNELS_CUDA_STREAM_BATCH_H

#include "kernels/cuda/stream/flow.h"

// No member of a batch needs another in the same trip. Arrays are by node.
typedef struct {
    NodeId *first; // of its batch, or NO_NODE if it is in none
    NodeId *next;  // in its batch
    int count;
    int registers; // the most that operands take while a batch waits for its branch
} Batches;

// Of a scheduled flow.
Batches batches_find(const Flow *flow);
void batches_free(Batches *batches);

#endif
