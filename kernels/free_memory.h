#ifndef CUSIM_KERNELS_FREE_MEMORY_H
#define CUSIM_KERNELS_FREE_MEMORY_H

// The host memory that this process can still take: what the system has available, within the
// limits of its control groups. `root` is put before /proc and /sys; it is "" but in tests.
double free_memory_bytes(const char *root);

// The processor time that its control groups allow, in cores, or INFINITY.
double free_cores(const char *root);

#endif
