// The slices of a tile's windows: where they lie, when they are freed, and their ghost cells.
#ifndef CUSIM_KERNELS_CPU_WINDOW_H
#define CUSIM_KERNELS_CPU_WINDOW_H

#include "kernels/cpu/job.h"

// An upper bound on the scratch that window_open takes, beside slices.
size_t window_bytes(const Job *job, const Window *window);

// `cells` are those that its writer makes.
void window_open(Tile *tile, int number, const Box *cells);

// Extends the slices that a window holds up to `end`.
void window_hold(Tile *tile, int number, int64_t end);

// Fills what ghost cells it can, now that slices [first, end) are made.
void window_fill_ghosts(Tile *tile, int number, int64_t first, int64_t end);

// Frees the slices of scratch before `end`.
void window_release(Tile *tile, int number, int64_t end);

// The address that Port.slices has for a slice of a buffer.
char *window_buffer_slice(const Tile *tile, int number, int64_t slice);

#endif
