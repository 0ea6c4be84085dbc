// Where a host program has an NVRTC of its own, as Python has from pip.
#ifndef CUSIM_KERNELS_CUDA_NVRTC_FOLDERS_H
#define CUSIM_KERNELS_CUDA_NVRTC_FOLDERS_H

// Colons part the folders. The text is not copied, and no other thread may be opening a GPU.
void nvrtc_folders_set(const char *folders);
const char *nvrtc_folders_get(void); // "" at first

#endif
