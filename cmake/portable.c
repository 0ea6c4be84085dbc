// For the portable wheel, Wheel.cmake has the linker put these in place of the C library's symbols.
#include <stdio.h>

// Debian's static HDF5 was compiled for programs, so it expects the streams in its own binary.
#define COPY(name)                                                                                 \
    extern FILE *real_##name __asm__("__real_" #name);                                             \
    FILE *own_##name __asm__("__wrap_" #name);                                                     \
    __attribute__((constructor)) static void copy_##name(void) {                                   \
        own_##name = real_##name;                                                                  \
    }

COPY(stdin)
COPY(stdout)
COPY(stderr)

// glibc 2.35 gave hypot a new version, which alone would shut out RHEL 9. The values are the same.
double old_hypot(double x, double y);
#ifdef __aarch64__
__asm__(".symver old_hypot, hypot@GLIBC_2.17");
#else
__asm__(".symver old_hypot, hypot@GLIBC_2.2.5");
#endif

double own_hypot(double x, double y) __asm__("__wrap_hypot");
double own_hypot(double x, double y) {
    return old_hypot(x, y);
}
