// NVRTC ignores SIGXFSZ from its first compile on, and while it compiles it handles SIGINT and
// SIGTERM itself, by exiting. These give the process its own handlers back.
#ifndef CUSIM_KERNELS_CUDA_DRIVER_HANDLERS_H
#define CUSIM_KERNELS_CUDA_DRIVER_HANDLERS_H

// Before and after compiling. Threads may overlap: the first one's handlers count.
void handlers_guard(void);
void handlers_release(void);

// In between, as often as is cheap.
void handlers_restore(void);

#endif
