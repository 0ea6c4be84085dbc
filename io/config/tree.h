// A config as libconfig has parsed it, and typed access to its values.
#ifndef CUSIM_IO_CONFIG_TREE_H
#define CUSIM_IO_CONFIG_TREE_H

#include "io/config/mend.h"
#include "model/model.h"

#include <libconfig.h>

typedef struct {
    config_t config;
    Mended mended;
    Arena *arena; // gets all that is read out of the tree
    Error *error;
} Tree;

// An entry of a group or list, or an absent one.
typedef struct {
    const config_setting_t *value; // NULL if absent
    const char *key;               // of an item, that of its list
    Place key_place;
} Entry;

// The caller frees the tree, also after a failure.
MUST_CHECK Status tree_parse(Tree *tree, const Source *source, Arena *arena, Entry *top,
                             Error *error);
void tree_free(Tree *tree);

// Only checks the syntax.
MUST_CHECK Status tree_check(const Source *source, Error *error);

bool entry_is_group(Entry entry);
bool entry_is_list(Entry entry);
Place entry_place(Entry entry);

// An absent group has no members.
int entry_member_count(Entry group);
Entry entry_member(Entry group, int index);
Entry entry_find(Entry group, const char *key);

// Any value but a list counts as a list of one, and an absent one as empty.
int entry_item_count(Entry list);
Entry entry_item(Entry list, int index);

// Fails with "`key` must be WANTED, not a list" or the like.
MUST_CHECK Status tree_refuse(Tree *tree, Entry entry, const char *wanted);

// These leave their result as it is if the entry is absent.
MUST_CHECK Status tree_group(Tree *tree, Entry entry);
MUST_CHECK Status tree_text(Tree *tree, Entry entry, const char **text);
MUST_CHECK Status tree_flag(Tree *tree, Entry entry, bool *flag);
// Gives an index into `words`, which end with NULL. Letter case is ignored.
MUST_CHECK Status tree_choice(Tree *tree, Entry entry, const char *const *words, int *choice);
// A number or a string.
MUST_CHECK Status tree_formula(Tree *tree, Entry entry, Formula *formula);
// A string, but no number.
MUST_CHECK Status tree_expression(Tree *tree, Entry entry, Formula *formula);
// A list of either of those.
MUST_CHECK Status tree_list(Tree *tree, Entry entry, Status (*read)(Tree *, Entry, Formula *),
                            Formulas *formulas);

// Whether the entry is a whole number that a double cannot hold.
bool entry_is_rounded(Entry entry);

#endif
