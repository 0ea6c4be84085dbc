#include "kernels/cuda/fused.h"

#include <stdlib.h>

bool fused_read_name(const char *name, const char *family, int *numbers, int count) {
    size_t length = strlen(family);
    memset(numbers, 0, (size_t)count * sizeof *numbers);
    if (strncmp(name, family, length) != 0)
        return false;
    char *end = (char *)name + length;
    for (int i = 0; i < count && *end == (i ? ',' : ' '); i++)
        numbers[i] = (int)greatest(-1, least(strtol(end + 1, &end, 10), 1 << 12));
    return *end == '\0';
}
