// The settings that decide a run's results, as a result stores them: PATH=VALUE, one a line.
#ifndef CUSIM_IO_RESULT_SETTINGS_H
#define CUSIM_IO_RESULT_SETTINGS_H

#include "base/text.h"
#include "model/program.h"

void settings_write(const Program *program, Text *text);

// Describes how the program's settings differ from the stored ones; appends nothing if they do not.
void settings_compare(const char *stored, const Program *program, Text *changes);

#endif
