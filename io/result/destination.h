// The files that a run writes, and the lock that keeps a second run away from them.
// Calls are collective unless they say otherwise.
#ifndef CUSIM_IO_RESULT_DESTINATION_H
#define CUSIM_IO_RESULT_DESTINATION_H

#include "base/memory.h"
#include "io/result/draft.h"
#include "io/result/layout.h"

typedef struct {
    Arena arena;
    DraftName result, checkpoint;
    const char *lock_path;
    int lock; // a descriptor on rank 0, else -1
    bool owns_drafts;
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

// Not collective. Gives the run of the result that is there now: empty if there is none, if it
// cannot be read, or on any rank but 0.
void destination_read_run_id(const Destination *destination, char run_id[RUN_ID_SIZE]);

// Before a checkpoint is written: renames the file that has its name, unless that is a checkpoint
// of this run. An empty `run_id` is no run's.
MUST_CHECK Status destination_protect_checkpoint(const Destination *destination, const char *run_id,
                                                 const Notes *notes, Error *error);

// Leaves any file but a checkpoint of this run.
MUST_CHECK Status destination_remove_checkpoint(const Destination *destination, const char *run_id,
                                                Error *error);

// Not collective.
void destination_release(Destination *destination);

#endif
