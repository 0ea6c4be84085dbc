// Partials on the host, by kind of reduction.
#ifndef CUSIM_KERNELS_REDUCTION_H
#define CUSIM_KERNELS_REDUCTION_H

#include "kernels/partial.h"
#include "model/program.h"

static inline void reduction_merge(ReductionKind kind, Partial *total, const Partial *part) {
    if (kind == REDUCE_SUM)
        for (int i = 0; i < PARTIAL_WORDS; i++)
            total->word[i] += part->word[i];
    else if (part->word[0] > total->word[0])
        total->word[0] = part->word[0];
}

static inline double reduction_value(const Reduction *reduction, Partial total) {
    return reduction->kind == REDUCE_SUM
               ? partial_sum_of_limbs(&total, 0, LIMBS, reduction->factor, reduction->divisor)
               : partial_extreme(total.word[0], reduction->kind == REDUCE_MIN);
}

#endif
