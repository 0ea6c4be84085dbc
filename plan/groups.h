// The ways to cut a run of map stages into groups, each of which makes one pass over memory.
//
// After merge_stages, each stage that computes waits for the neighbours of the one before it. A
// longer group saves traffic, and pays with wider halos and more values on the chip. Only a back
// end can weigh that, so this lists the groups worth asking about, and picks among them by their
// times.
#ifndef CUSIM_PLAN_GROUPS_H
#define CUSIM_PLAN_GROUPS_H

#include "plan/sweep.h"

typedef struct {
    Sweep sweep;
    int begin, end; // in the run's phases: a stage that computes, with the renames around it
    bool fused;     // else it is one phase, for the back end's general kernel
    double seconds; // an iteration; infinite if it cannot run. The caller sets this
} Group;

typedef struct {
    Group *items; // by `end`, rising
    int count, phase_count;
} Groups;

// All lies in the arena. Only a group that is the whole run has the run's iterations.
Groups groups_list(const Program *program, const Sweep *run, bool fuses, Arena *arena);

// The least seconds in which groups cover the run. `chosen` gets their numbers, the last first, and
// needs room for phase_count.
double groups_choose(const Groups *groups, int *chosen, int *chosen_count);

// For each group, the least seconds of the others in a cover that has it, in a malloc'd array.
double *groups_rest(const Groups *groups);

#endif
