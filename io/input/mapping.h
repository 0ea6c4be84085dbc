// A file seen as memory, so that any part of it can be read without holding the rest.
#ifndef CUSIM_IO_INPUT_MAPPING_H
#define CUSIM_IO_INPUT_MAPPING_H

#include "model/data.h"

#include <stddef.h>

typedef struct {
    const char *bytes; // with no NUL after them
    size_t length;
    bool is_mapped; // or else the bytes are the caller's own
} Mapping;

MUST_CHECK Status mapping_open(const DataFile *file, Mapping *mapping, Error *error);
// Gives back the memory of what has been read so far. The bytes stay valid.
void mapping_release(const Mapping *mapping);
void mapping_close(Mapping *mapping);

bool mapping_has(const Mapping *mapping, size_t offset, const char *bytes);
// Whether there is a NUL byte near the start.
bool mapping_is_binary(const Mapping *mapping);
// Whether the name ends in one of the extensions, as in ".h5 .hdf5", in any letter case.
bool mapping_is_named(const DataFile *file, const char *extensions);

#endif
