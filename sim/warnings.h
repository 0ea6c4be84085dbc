// The warnings of a simulation, kept until its caller takes them.
#ifndef CUSIM_SIM_WARNINGS_H
#define CUSIM_SIM_WARNINGS_H

#include "base/text.h"

#include <stdbool.h>

enum { MOST_WARNINGS = 64 };

// A ring of the latest. A zeroed one is empty.
typedef struct {
    Text texts[MOST_WARNINGS];
    size_t added, taken;
} Warnings;

// For cusim_run_options.on_note. Each lowering repeats its warnings, so known ones are dropped.
void warnings_note(void *warnings, bool is_warning, const char *place, const char *message);

const char *warnings_take(Warnings *warnings); // or NULL
void warnings_free(Warnings *warnings);

#endif
