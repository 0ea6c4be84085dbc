// A fused kernel may start while the launch before it ends. It calls this before it touches a
// field.
static __device__ __forceinline__ void await_last_launch() {
#if __CUDA_ARCH__ >= 900
#ifdef READ_NUMBERS
    // The constant cache starts out cold, and this fills it meanwhile. The outcome does not matter.
    if (READ_NUMBERS)
        __nanosleep(0);
#endif
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
