// Hides some of the time that a fused kernel takes to start.

// The kernel may start while the launch before it ends. It calls this before it touches a field.
// Cones that follow it can then fill the room that its blocks leave.
static __device__ __forceinline__ void await_last_launch([[maybe_unused]] bool leads_cones) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    if (leads_cones)
        asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// A launch starts with a cold constant cache. A short kernel fills it with this, while it must wait
// anyway. Given a small number that the compiler does not know, it cannot be moved any earlier.
static __device__ __forceinline__ void fetch_numbers([[maybe_unused]] unsigned small) {
#if defined(__CUDA_ARCH__) && defined(READ_NUMBERS)
    _Pragma("unroll 1") while (small > 1 << 20) small -= small >> 2;
    if (READ_NUMBERS(small >> 20))
        __nanosleep(0);
#endif
}
