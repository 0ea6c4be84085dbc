// The files that a run writes, and the lock that keeps a second run away from them.
// Calls are collective unless they say otherwise.
#ifndef CUSIM_IO_RESULT_DESTINATION_H
#define CUSIM_IO_RESULT_DESTINATION_H

#include "base/memory.h"
#include "io/result/draft.h"

typedef struct {
    Arena arena;
    DraftName result, checkpoint;
    const char *lock_path;
    int lock; // a descriptor on rank 0, else -1
} Destination;

// Not collective. A symbolic link stands for the file that it points to.
Destination destination_name(const char *output);

// Takes the lock, unless it is held already, and clears away the drafts of a killed run. Only a
// claim `to_write` makes the folder. Another claims nothing if that is missing or read-only.
MUST_CHECK Status destination_claim(Destination *destination, bool to_write, const Notes *notes,
                                    Error *error);

// Renames an earlier result, and its checkpoint, to the first free number.
MUST_CHECK Status destination_set_aside(const Destination *destination, const Notes *notes,
                                        Error *error);

MUST_CHECK Status destination_remove_checkpoint(const Destination *destination, Error *error);

// Not collective.
void destination_release(Destination *destination);

#endif
