// The families of kernels that make a sweep in one pass. Each kernel is a module of its own. The
// contracts are those of Backend.
#ifndef CUSIM_KERNELS_CUDA_FUSED_H
#define CUSIM_KERNELS_CUDA_FUSED_H

#include "kernels/cuda/gpu.h"

// The name of the kernel in its module.
#define FUSED_KERNEL_NAME "fused"

typedef struct FusedFamily FusedFamily;

// A family's kernel starts with this.
typedef struct {
    const FusedFamily *family;
} Fused;

struct FusedFamily {
    // Each offer's kernel is a Fused, for the caller to free. A name that is another family's gets
    // no offer.
    void (*plan)(Gpu *gpu, const Sweep *sweep, const Wish *wish, Offers *offers);
    void (*describe)(const Fused *fused, Text *line);
    GpuModule *(*module)(Fused *fused); // for whole passes
    Status (*fit)(Fused *fused, int64_t remaining, int *depth, Error *error);
    Status (*launch)(Fused *fused, const Launch *launch, Error *error);
    void (*free)(Fused *fused);
};

// One keeps a few fields in registers, for many steps. The other keeps planes of many fields in
// shared memory.
extern const FusedFamily stream_family, ring_family;

// Reads a name such as "stream 4,1,32" into `numbers`, leaving those past its end at 0. Returns
// false if it is not `family` and at most `count` small numbers.
bool fused_read_name(const char *name, const char *family, int *numbers, int count);

#endif
