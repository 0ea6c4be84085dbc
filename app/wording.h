// Quantities in words, the same in every command.
#ifndef CUSIM_APP_WORDING_H
#define CUSIM_APP_WORDING_H

#include "base/text.h"
#include "model/program.h"

// Starts a line of a two-column listing.
void wording_label(Text *text, const char *label);

// A whole line of it, or nothing if `value` is NULL or empty.
void wording_setting(Text *text, const char *label, const char *value);
void wording_parameters(Text *text, const Parameter *parameters, int count);

// Starts an indented line: "  u: temperature (K)".
void wording_field(Text *text, const Field *field);

// "1 frame", "2 frames".
void wording_count(Text *text, int64_t count, const char *noun);

// "640 x 480".
void wording_size(Text *text, const int64_t size[AXES], int dimensions);

// "0.31 ms", "12.5 s", "1:02:03".
void wording_duration(Text *text, double seconds);

// "1.52 Gcell/s".
void wording_rate(Text *text, double cells_per_second);

#endif
