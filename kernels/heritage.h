// What an engine leaves to the next one of the same model, which then opens in a millisecond or
// two: its choices of kernels, and its device's streams, modules and small allocations. None of it
// bears on a bit of the results.
#ifndef CUSIM_KERNELS_HERITAGE_H
#define CUSIM_KERNELS_HERITAGE_H

#include "base/text.h"

// A zeroed Heritage is empty.
typedef struct {
    struct Precedent *choices;
    int choice_count;
    void *parts; // of a device, or NULL; the back end that takes them clears this
    void (*free_parts)(void *parts);
} Heritage;

// These two accept NULL for no heritage. The first gives NULL for an unknown key.
const char *heritage_recall(const Heritage *heritage, const char *key);
void heritage_remember(Heritage *heritage, const char *key, const char *choice);

void heritage_free(Heritage *heritage);

#endif
