// Chooses kernels by timing them on the device. Winners are cached by the form
// of the stages, the grid and the device, so another value of a parameter times nothing.
#ifndef CUSIM_KERNELS_ENGINE_TUNER_H
#define CUSIM_KERNELS_ENGINE_TUNER_H

#include "kernels/engine.h"
#include "kernels/engine/search.h"

typedef struct {
    Tuning mode;
    bool only_recalls;   // nothing can run, but cached winners count
    int64_t steps;       // that the run is sure or likely to make
    double most_seconds; // that it may last; 0 for no limit
    const DeviceFacts *device;
    const Stage *fill;    // from stopwatch_make_fill
    double *steps_to_pay; // lowered, on rank 0, to the steps at which a search would be made
    Heritage *heritage;   // or NULL
} Tuner;

// Collective: opens a menu for a run of stages that will be made `iterations` times, even if it
// fails. Rank 0 does the timing, and all take its winners.
MUST_CHECK Status tuner_choose(const Tuner *tuner, const Supplier *supplier, const Sweep *run,
                               double iterations, Arena *arena, Menu *menu, Error *error);

// Opens the menu with the choices that an earlier engine has made for such a run, if there are any.
// Asking the back end for every offer can take a hundred times as long.
bool tuner_inherit(const Tuner *tuner, const Supplier *supplier, const Sweep *run, Arena *arena,
                   Menu *menu);
void tuner_bequeath(const Tuner *tuner, const Supplier *supplier, const Sweep *run,
                    const Menu *menu);

#endif
