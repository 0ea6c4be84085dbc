// A pass over memory: one stage, or several iterations of a sweep.
#ifndef CUSIM_KERNELS_CPU_PASS_H
#define CUSIM_KERNELS_CPU_PASS_H

#include "kernels/cpu/code.h"

typedef struct Pass Pass;

// The contracts are those of Backend.
Pass *pass_plan_stage(Cpu *cpu, Code *code, const Stage *stage, Offer *offer);
Pass *pass_plan_fused(Cpu *cpu, Code *code, const Sweep *sweep, int limit, Offer *offer,
                      Text *why_not);
void pass_describe(const Cpu *cpu, const Pass *pass, Text *line);
int pass_fit(const Pass *pass, int64_t remaining);
MUST_CHECK Status pass_launch(Cpu *cpu, Pass *pass, const Launch *launch, Error *error);
void pass_free(Pass *pass);

#endif
