// Families of fields. The rest of lowering sees their members, as ordinary fields.
#ifndef CUSIM_MODEL_LOWER_FAMILIES_H
#define CUSIM_MODEL_LOWER_FAMILIES_H

#include "model/lower/site.h"

// Its members follow one another, with the last index running fastest.
typedef struct {
    const char *name;
    Place place;
    int first, count; // among the fields
    int rank;
    int ranges[MOST_FAMILY_INDICES], sizes[MOST_FAMILY_INDICES]; // of its indices
} Family;

struct Families {
    Family *items;
    int count;
};

// The indices that a field's `initial` and walls see. NULL if it is in no family.
const Binding *families_bindings(Lowering *lowering, int field);

// Binds f{i, j}.
MUST_CHECK Status families_member(const Site *site, int family, ExprId *value);

// A list of names, with the members of each family in its place.
Formulas families_spell_out(Lowering *lowering, Formulas names);

// Sets Program.families.
void families_hand_over(Lowering *lowering);

#endif
