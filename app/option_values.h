// Readers for the values of options. Each returns false unless the whole text is well formed.
#ifndef CUSIM_APP_OPTION_VALUES_H
#define CUSIM_APP_OPTION_VALUES_H

#include <stdbool.h>
#include <stdint.h>

bool option_integer(const char *text, int64_t *value);

// One to `most` whole numbers with commas between them. Returns how many, or 0.
int option_integers(const char *text, int64_t *values, int most);

// Positive seconds, from "90s", "1.5h", "1h30m", or as Slurm prints them: [[DAYS-]H:]MM:SS.
bool option_duration(const char *text, double *seconds);

// "LOW,HIGH" or "LOW:HIGH", finite and rising.
bool option_range(const char *text, double range[2]);

#endif
