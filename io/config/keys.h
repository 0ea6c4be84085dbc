// The keys that each group of a config may hold.
#ifndef CUSIM_IO_CONFIG_KEYS_H
#define CUSIM_IO_CONFIG_KEYS_H

#include "io/config/tree.h"

typedef enum {
    SECTION_TOP,
    SECTION_GRID,
    SECTION_TIME,
    SECTION_OUTPUT,
    SECTION_DIAGNOSTICS,
    SECTION_CHECKPOINT,
    SECTION_FIELD,
    SECTION_DEFINITION,
    SECTION_ARRAY,
    SECTION_POINTS,
    SECTION_POSITIONS,
    SECTION_FILE,
    SECTION_SIDES,
    SECTION_WALL,
    SECTION_REPEAT,
    SECTION_RECORD,
    SECTION_REGION,
    SECTION_SOLVE,
    SECTION_COUNT
} Section;

// Refuses anything but an absent entry, or a group with keys of the section, each set once.
MUST_CHECK Status keys_check(Tree *tree, Entry group, Section section);

bool keys_contain(Section section, const char *key);

// Offers the section's keys as what a misspelt word was meant to be.
const char *keys_nearest(Section section, const char *word);

// Appends the whole paths that end in the key, as in "output.every or diagnostics.every".
void keys_add_paths(Text *text, const char *key);

#endif
