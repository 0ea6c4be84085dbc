#include "kernels/cuda/nvrtc_folders.h"

static const char *host_folders;

void nvrtc_folders_set(const char *folders) {
    host_folders = folders;
}

const char *nvrtc_folders_get(void) {
    return host_folders ? host_folders : "";
}
