// Compiled kernels on disk, shared by any number of jobs. Trouble with it costs only time.
#ifndef CUSIM_KERNELS_CACHE_H
#define CUSIM_KERNELS_CACHE_H

#include "base/text.h"

#include <stdbool.h>

// `key` holds all that decides the binary: source, flags, compiler version and target.
// Finds only an entry that is whole, and that nobody but the user or root can have written.
bool cache_find(const Text *key, Text *binary);
void cache_store(const Text *key, const Text *binary);

#endif
