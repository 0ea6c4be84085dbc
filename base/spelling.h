// Finds the known word that a misspelt one was most likely meant to be.
#ifndef CUSIM_BASE_SPELLING_H
#define CUSIM_BASE_SPELLING_H

#include <stddef.h>

// Start from `{.word = word}`. `nearest` stays NULL while no candidate is plausibly near.
typedef struct {
    const char *word;
    const char *nearest;
    int cost;
} Spelling;

// Of candidates that are equally near, the first is kept.
void spelling_consider(Spelling *spelling, const char *candidate);

// The same over an array; NULL if none is near.
const char *spelling_nearest(const char *word, const char *const *candidates, size_t count);

#endif
