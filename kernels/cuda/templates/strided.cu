// Copies cells between strides and types, a thread for each cell in turn.
#ifndef CUSIM_KERNELS_STRIDED_H
#include "kernels/strided.h"
#endif

template <typename Real> static __device__ Real load_as(const Strided &from, int64_t at) {
    const void *cells = from.first;
    if (from.kind == NUMBER_FLOAT)
        return from.bytes == 4 ? (Real)((const float *)cells)[at]
                               : (Real)((const double *)cells)[at];
    uint64_t bits = from.bytes == 1   ? ((const unsigned char *)cells)[at]
                    : from.bytes == 2 ? ((const unsigned short *)cells)[at]
                    : from.bytes == 4 ? ((const unsigned *)cells)[at]
                                      : ((const uint64_t *)cells)[at];
    int spare = 64 - 8 * from.bytes;
    return from.kind == NUMBER_SIGNED ? (Real)((int64_t)(bits << spare) >> spare) : (Real)bits;
}

extern "C" __global__ void copy_strided(const StridedCopy copy) {
    int64_t count = copy.size[0] * copy.size[1] * copy.size[2];
    for (int64_t cell = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; cell < count;
         cell += (int64_t)gridDim.x * blockDim.x) {
        int64_t row = cell / copy.size[0], z = row / copy.size[1];
        int64_t x = cell - row * copy.size[0], y = row - z * copy.size[1];
        int64_t from = x * copy.from.stride[0] + y * copy.from.stride[1] + z * copy.from.stride[2];
        int64_t to = x * copy.to.stride[0] + y * copy.to.stride[1] + z * copy.to.stride[2];
        if (copy.to.bytes == 4)
            ((float *)copy.to.first)[to] = load_as<float>(copy.from, from);
        else
            ((double *)copy.to.first)[to] = load_as<double>(copy.from, from);
    }
}
