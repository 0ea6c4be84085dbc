// The kernels that a back end offers for each group of a run of map stages, and the choice among
// them.
#ifndef CUSIM_KERNELS_ENGINE_MENU_H
#define CUSIM_KERNELS_ENGINE_MENU_H

#include "kernels/backend.h"
#include "kernels/engine/partition.h"
#include "plan/groups.h"

typedef struct {
    const Backend *backend;
    Device *device;
    const Program *program;
    int fuse; // EngineOptions.fuse
    const Partition *partition;
    const Notes *notes;
    bool host_memory; // DeviceFacts.host_memory
} Supplier;

// Added to a group that is to be taken only if nothing else can run.
enum { PROHIBITIVE_SECONDS = 1000000 };

// Arrays are by group. Group.seconds is that of the offer taken.
typedef struct {
    Groups groups;
    Offers *offers; // the likeliest first
    int *taken;
} Menu;

// One offer for one group.
typedef struct {
    int group, offer;
    double seconds; // of the quickest whole run that has it
} Candidate;

// Asks for up to `wanted` offers for each group, and takes the first of each.
Menu menu_open(const Supplier *supplier, const Sweep *run, bool fuses, int wanted, Arena *arena);
void menu_close(Menu *menu);

// Writes the offers of the quickest cover, a line each, with their seconds.
void menu_write(const Menu *menu, Text *choices);

// A menu on which those offers win. If they do not cover the run, the estimates decide the rest.
Menu menu_reopen(const Supplier *supplier, const Sweep *run, const char *choices, Arena *arena);

// The seconds of an iteration, with the offers taken.
double menu_seconds(const Menu *menu);

// All offers, the most promising first, in a malloc'd array.
Candidate *menu_rank(const Menu *menu, int *count);

// Takes an offer, as if it had been timed at `seconds`.
void menu_take(Menu *menu, Candidate candidate, double seconds);

// Collective: gives each group the seconds of the slowest rank, and the depth of the shallowest.
MUST_CHECK Status menu_agree(Menu *menu, Error *error);

static inline Offer *menu_offer(const Menu *menu, Candidate candidate) {
    return &menu->offers[candidate.group].items[candidate.offer];
}

#endif
