// A simulation's own copy of its config, from which it is lowered again after each change.
#ifndef CUSIM_SIM_RECIPE_H
#define CUSIM_SIM_RECIPE_H

#include "model/model.h"
#include "sim/cusim.h"

// A zeroed Recipe is empty.
typedef struct {
    Arena arena;
    const char *path, *text;
    const char **overrides;
    int override_count;
    cusim_array *arrays; // each with malloc'd cells, which recipes that follow it share
    int array_count;
} Recipe;

// Makes a new recipe: the old one, with copies of the settings in place of those that they undo.
// Free it even if this fails.
MUST_CHECK Status recipe_change(const Recipe *old, const cusim_settings *settings, Recipe *recipe,
                                Error *error);

// Takes the text of a model that was read from the recipe, and the full paths of its data, so that
// neither an edit of the file nor another working directory changes it.
void recipe_pin(Recipe *recipe, const Model *model);

cusim_config recipe_config(const Recipe *recipe);

// Leaves the cells that it shares with `kept`, which may be NULL.
void recipe_free(Recipe *recipe, const Recipe *kept);

#endif
