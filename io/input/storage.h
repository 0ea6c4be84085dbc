// What an HDF5 dataset needs besides its own file: other files, and filters.
#ifndef CUSIM_IO_INPUT_STORAGE_H
#define CUSIM_IO_INPUT_STORAGE_H

#include "io/hdf5.h"
#include "io/input/format.h"

bool storage_is_virtual(hid_t root, const char *name);

// Fails if the block has cells in other files that are not there. HDF5 would give zeros for them.
MUST_CHECK Status storage_check_sources(Hdf5Scope *scope, hid_t dataset, const Block *block);

// Whether some cells of a dataset lie in the file `other`: behind a link, or in a raw file or a
// source of its own. What cannot be opened lies nowhere, and will fail when it is read.
bool storage_lies_in(const char *path, const char *dataset, const char *other);

// Fails if the wanted dataset, which cannot be opened, is a link to another file.
MUST_CHECK Status storage_check_link(const DataFile *file, hid_t root, Error *error);

// After a failed read, replaces the error if the dataset has a filter that HDF5 lacks.
void storage_blame_filter(const DataFile *file, hid_t dataset, Error *error);

#endif
