// Records the settings that a resumed run must share with the run that it continues. Results hold
// these strings, so their form must never change.
#ifndef CUSIM_MODEL_LOWER_SETTINGS_H
#define CUSIM_MODEL_LOWER_SETTINGS_H

#include "model/lower/lowering.h"

// Appends a formula in canonical form: its text if it has one, or else its number.
void settings_spell(Text *out, const char *text, double number);

// A long value is replaced by its hash.
void settings_add(Lowering *lowering, const char *path, const char *value);
void settings_add_number(Lowering *lowering, const char *path, double number);
void settings_add_source(Lowering *lowering, const Source *source);

// Adds the grid, the time axis, and the parameters and definitions that bear on the results, and
// hands the list to the program.
void settings_finish(Lowering *lowering);

#endif
