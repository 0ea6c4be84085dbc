#include "model/overrun.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

// `values` are those of the indices, and then of the clock. A look-up that a condition of time
// guards leaves no NaN there.
static int find_culprit(const Program *program, const double *values) {
    bool clock_has_nan = false;
    for (int i = 0; i < program->clock_count; i++)
        clock_has_nan |= isnan(values[program->timed_index_count + i]);
    for (int i = 0; i < program->timed_index_count; i++) {
        const TimedIndex *own = &program->timed_indices[i];
        if (!(values[i] >= 0 && values[i] < (double)own->extent) &&
            (clock_has_nan || !own->in_clock))
            return i;
    }
    return -1;
}

void overrun_describe(const Program *program, int64_t first, int64_t last, double time,
                      Text *words) {
    if (program->timed_index_count == 0)
        return;
    int count = program->timed_index_count + program->clock_count, culprit = -1;
    NodeId *roots = memory_new((size_t)count, sizeof *roots);
    double *values = memory_new((size_t)count, sizeof *values);
    double *scalars = memory_new((size_t)program->scalar_count + TIME_SCALARS, sizeof *scalars);
    for (int i = 0; i < count; i++)
        roots[i] = i < program->timed_index_count ? program->timed_indices[i].index
                                                  : program->clock[i - program->timed_index_count];
    scalars[SCALAR_TIME] = scalars[SCALAR_NEXT_TIME] = time;
    Evaluator *evaluator = evaluator_new(program, roots, count);
    int64_t step = greatest(schedule_varies(&program->schedule) ? last - 1 : first, 0);
    for (; step <= last && culprit < 0; step++) {
        evaluator_run(evaluator, step, scalars, values);
        culprit = find_culprit(program, values);
    }
    if (culprit >= 0)
        text_printf(
            words,
            "\nAt step %" PRId64
            " an index of the array '%s' is %g, which gives NaN: it must be from 0 to %" PRId64 ".",
            step - 1, program->timed_indices[culprit].array, values[culprit],
            program->timed_indices[culprit].extent - 1);
    evaluator_free(evaluator);
    free(scalars);
    free(values);
    free(roots);
}
