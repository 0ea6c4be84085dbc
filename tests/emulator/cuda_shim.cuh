// The part of CUDA C++ that the kernels use, for a host compiler. It follows machine.h.
#define __CUDACC_RTC__ 1
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one at a time. The emulator poisons thread-local memory before each.
#define __shared__ thread_local

typedef unsigned long size_t;

static Machine *emulator;
thread_local __align__(16) char shared[MOST_SHARED_BYTES + SHARED_GUARD_BYTES];

#define threadIdx (emulator->thread)
#define blockIdx (emulator->block)
#define blockDim (emulator->block_size)
#define gridDim (emulator->grid_size)
#define warpSize 32
#define memcpy __builtin_memcpy

#define SHIM_UNARY(name)                                                                           \
    double name(double) noexcept;                                                                  \
    float name##f(float) noexcept;
#define SHIM_BINARY(name)                                                                          \
    double name(double, double) noexcept;                                                          \
    float name##f(float, float) noexcept;
// clang-format off
extern "C" {
SHIM_UNARY(fabs) SHIM_UNARY(sqrt) SHIM_UNARY(floor) SHIM_UNARY(ceil) SHIM_UNARY(rint)
SHIM_BINARY(fmod) SHIM_BINARY(copysign) SHIM_BINARY(fmin) SHIM_BINARY(fmax)
double fma(double, double, double) noexcept;
float fmaf(float, float, float) noexcept;
double ldexp(double, int) noexcept;
double frexp(double, int *) noexcept;
}
// clang-format on

#define SHIM_VECTORS(type)                                                                         \
    struct __align__(2 * sizeof(type)) type##2 {                                                   \
        type x, y;                                                                                 \
    };                                                                                             \
    struct __align__(16) type##4 {                                                                 \
        type x, y, z, w;                                                                           \
    };                                                                                             \
    inline type##2 make_##type##2(type x, type y) {                                                \
        return {x, y};                                                                             \
    }                                                                                              \
    inline type##4 make_##type##4(type x, type y, type z, type w) {                                \
        return {x, y, z, w};                                                                       \
    }
SHIM_VECTORS(int)
SHIM_VECTORS(float)
SHIM_VECTORS(double)

template <class A, class B> inline auto min(A a, B b) -> decltype(a + b) {
    return a < b ? a : b;
}

template <class A, class B> inline auto max(A a, B b) -> decltype(a + b) {
    return a > b ? a : b;
}

template <class T> inline T __ldg(const T *address) {
    return *address;
}

inline void __threadfence() {
}

inline void __syncthreads() {
    emulator->meet_block(0);
}

inline int __syncthreads_or(int vote) {
    return emulator->meet_block(vote != 0) > 0;
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
    unsigned present, votes = 0;
    const unsigned long long *offers = emulator->meet_warp(mask, vote != 0, &present);
    for (int lane = 0; lane < WARP_LANES; lane++)
        votes |= (unsigned)(offers[lane] == 1) << lane;
    return votes & present;
}

inline int __any_sync(unsigned mask, int vote) {
    return __ballot_sync(mask, vote) != 0;
}

inline int __all_sync(unsigned mask, int vote) {
    return __ballot_sync(mask, !vote) == 0;
}

inline void __syncwarp(unsigned mask = ~0U) {
    unsigned present;
    emulator->meet_warp(mask, 0, &present);
}

// Takes from `source` within this lane's group of `width`; past its ends, a lane keeps its own.
template <class T> inline T shim_shuffle(unsigned mask, T value, int source, int width) {
    int lane = emulator->lane;
    unsigned long long offer = 0;
    unsigned present;
    memcpy(&offer, &value, sizeof value);
    const unsigned long long *offers = emulator->meet_warp(mask, offer, &present);
    if (source >= 0 && source < width)
        memcpy(&value, &offers[(lane & -width) + source], sizeof value);
    return value;
}

template <class T> inline T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
    return shim_shuffle(mask, value, source & (width - 1), width);
}

template <class T> inline T __shfl_up_sync(unsigned mask, T value, int delta, int width = 32) {
    return shim_shuffle(mask, value, (emulator->lane & (width - 1)) - delta, width);
}

template <class T> inline T __shfl_down_sync(unsigned mask, T value, int delta, int width = 32) {
    return shim_shuffle(mask, value, (emulator->lane & (width - 1)) + delta, width);
}

template <class T> inline T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
    return shim_shuffle(mask, value, (emulator->lane & (width - 1)) ^ bits, width);
}

template <class T, class U> inline T atomicExch(T *address, U value) {
    T old = *address;
    *address = value;
    return old;
}

template <class T, class U> inline T atomicAdd(T *address, U value) {
    return atomicExch(address, *address + (T)value);
}

template <class T, class U> inline T atomicMin(T *address, U value) {
    return atomicExch(address, min(*address, (T)value));
}

template <class T, class U> inline T atomicMax(T *address, U value) {
    return atomicExch(address, max(*address, (T)value));
}

// The compiler's stand-in appends an export of this for each kernel.
template <auto kernel, class Argument> constexpr EmulatedKernel shim_export(void (*)(Argument)) {
    return {[](Machine *machine, const void *argument) {
                emulator = machine;
                kernel(*(const Argument *)argument);
            },
            sizeof(Argument), [] { return shared; }};
}
