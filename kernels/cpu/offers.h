// Chooses the passes that the back end offers, among the forms of the stages, the depths and the
// shapes of tiles.
#ifndef CUSIM_KERNELS_CPU_OFFERS_H
#define CUSIM_KERNELS_CPU_OFFERS_H

#include "kernels/cpu/pass.h"

typedef struct {
    Pass pass;
    Offer offer; // but for its kernel
} Choice;

// The general kernel of a map or reduce stage.
Choice offers_for_stage(const Cpu *cpu, Code *code, const Stage *stage);

// As Backend.plan_fused, in a malloc'd array.
Choice *offers_for_sweep(const Cpu *cpu, Code *code, const Sweep *sweep, const Wish *wish,
                         int *count, Text *why_not);

#endif
