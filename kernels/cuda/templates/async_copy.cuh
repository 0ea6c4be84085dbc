// Copies from global to shared memory that run while a thread computes. Before sm_80 they finish at
// once. Each takes 4, 8 or 16 bytes.

template <class Item>
static __device__ __forceinline__ void copy_start(Item *to, const Item *from) {
#if __CUDA_ARCH__ >= 800
    unsigned address = (unsigned)__cvta_generic_to_shared(to);
    if (sizeof(Item) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from),
                     "n"(sizeof(Item))
                     : "memory");
#else
    *to = *from;
#endif
}

// Unless the item is `present`, this reads nothing and writes zeros.
template <class Item>
static __device__ __forceinline__ void copy_start_or_clear(Item *to, const Item *from,
                                                           bool present) {
#if __CUDA_ARCH__ >= 800
    unsigned address = (unsigned)__cvta_generic_to_shared(to), bytes = present ? sizeof(Item) : 0;
    if (sizeof(Item) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from),
                     "r"(bytes)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(from),
                     "n"(sizeof(Item)), "r"(bytes)
                     : "memory");
#else
    *to = present ? *from : Item{};
#endif
}

static __device__ __forceinline__ void copies_close_group() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits until at most so many of this thread's groups are unfinished.
template <int PENDING> static __device__ __forceinline__ void copies_await() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}
