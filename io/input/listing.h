// The names that a file offers, for the message that the wanted one is not among them.
#ifndef CUSIM_IO_INPUT_LISTING_H
#define CUSIM_IO_INPUT_LISTING_H

#include "base/memory.h"
#include "base/spelling.h"
#include "base/text.h"
#include "model/data.h"

// Start from `{.spelling.word = wanted}`, which may be NULL.
typedef struct {
    Spelling spelling;
    Arena arena;
    Text names;
    int count;
} Listing;

void listing_add(Listing *listing, const char *name, size_t length);

// Fails, and frees the listing. `key` is the config's key, such as "dataset".
MUST_CHECK Status listing_refuse(Listing *listing, const DataFile *file, const char *key,
                                 Error *error);

#endif
