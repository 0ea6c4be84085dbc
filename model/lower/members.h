// Writes out the members of a model's families.
#ifndef CUSIM_MODEL_LOWER_MEMBERS_H
#define CUSIM_MODEL_LOWER_MEMBERS_H

#include "model/lower/families.h"

typedef struct {
    Arena arena;
    Model model; // starts as a shallow copy
    Families families;
} Members;

bool members_are_needed(const Model *model);

// The sizes of indices are formulas, and names are declared only once the fields are known. So this
// takes a lowering of its own, of the model as it is written, in which constants can be bound.
MUST_CHECK Status members_write_out(Lowering *lowering, Members *members);

// Records the indices of each family as a setting.
void members_record(Lowering *lowering);

#endif
