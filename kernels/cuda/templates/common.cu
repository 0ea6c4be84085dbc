// Shared by the one-step kernels. The generator has defined real, Index, DIMENSIONS, the sizes NX,
// NY and NZ, the strides PITCH and PLANE, and two sets of axes, as bits: CUT for those that
// ranks cut, and ENDLESS for those of them that are periodic, which halos continue.

#define METHOD static __device__ __forceinline__

constexpr int VECTOR_CELLS = VECTOR_BYTES / sizeof(real);

template <int WIDTH> struct alignas(WIDTH * sizeof(real)) Vector { real cells[WIDTH]; };

typedef Vector<VECTOR_CELLS> Chunk;

// Every kernel starts with this. It lets the next one be set up while this one runs.
PORTABLE void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// A kernel that writes to pinned memory holds up the stream for less time than a copy does.
extern "C" __global__ void copy_scalars(const ScalarCopy copy) {
    await_previous_kernel();
    for (int i = threadIdx.x; i < copy.count; i += blockDim.x)
        copy.to[i] = copy.from[i];
}
