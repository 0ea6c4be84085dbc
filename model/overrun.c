#include "model/overrun.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static bool is_outside(const TimedIndex *own, double index) {
    return !(index >= 0 && index < (double)own->extent);
}

static void describe_index(const TimedIndex *own, double index, const char *when, int64_t step,
                           Text *words) {
    text_printf(words,
                "\n%s step %" PRId64 " an index of the array '%s' is %g, which gives NaN: it "
                "must be from 0 to %" PRId64 ".",
                when, step, own->array, index, own->extent - 1);
}

// `values` are those of the indices, and then of the clock. A look-up that a condition of time
// guards leaves no NaN there.
static int find_culprit(const Program *program, const double *values) {
    bool clock_has_nan = false;
    for (int i = 0; i < program->clock_count; i++)
        clock_has_nan |= isnan(values[program->timed_index_count + i]);
    for (int i = 0; i < program->timed_index_count; i++) {
        const TimedIndex *own = &program->timed_indices[i];
        if (is_outside(own, values[i]) && (clock_has_nan || !own->in_clock))
            return i;
    }
    return -1;
}

// The times of varying steps are not kept, so those between two samples are taken to be even.
static void guess_time(Instant before, Instant now, int64_t step, double *scalars) {
    double dt = before.step >= 0 && before.step < now.step
                    ? (now.time - before.time) / (double)(now.step - before.step)
                    : 0;
    scalars[SCALAR_DT] = scalars[SCALAR_HELD_DT] = dt;
    scalars[SCALAR_TIME] = now.time - (double)(now.step - step) * dt;
    scalars[SCALAR_NEXT_TIME] = scalars[SCALAR_TIME] + dt;
}

static bool describe_timed(const Program *program, Instant before, Instant now, int64_t last,
                           Text *words) {
    int count = program->timed_index_count + program->clock_count, culprit = -1;
    NodeId *roots = memory_new((size_t)count, sizeof *roots);
    double *values = memory_new((size_t)count, sizeof *values);
    double *scalars = memory_new((size_t)program->scalar_count + TIME_SCALARS, sizeof *scalars);
    for (int i = 0; i < count; i++)
        roots[i] = i < program->timed_index_count ? program->timed_indices[i].index
                                                  : program->clock[i - program->timed_index_count];
    Evaluator *evaluator = evaluator_new(program, roots, count);
    int64_t step = greatest(before.step, 0);
    for (; step <= last && culprit < 0; step++) {
        guess_time(before, now, step, scalars);
        evaluator_run(evaluator, step, scalars, values);
        culprit = find_culprit(program, values);
    }
    if (culprit >= 0)
        describe_index(&program->timed_indices[culprit], values[culprit],
                       schedule_varies(&program->schedule) ? "Near" : "At", step - 1, words);
    evaluator_free(evaluator);
    free(scalars);
    free(values);
    free(roots);
    return culprit >= 0;
}

void overrun_describe(const Program *program, Instant before, Instant now, int64_t last,
                      Text *words) {
    if (program->timed_index_count > 0 && describe_timed(program, before, now, last, words))
        return;
    if (program->indexed_array)
        text_printf(words,
                    "\nA look-up such as that in '%s' gives NaN if an index is out of range, also "
                    "where it is read past a wall.",
                    program->indexed_array);
}

bool overrun_describe_reader(const Program *program, int reader, Instant now, Text *words) {
    bool found = false;
    for (int i = 0; i < program->timed_index_count && !found; i++) {
        const TimedIndex *own = &program->timed_indices[i];
        if (own->reader != reader)
            continue;
        double *scalars = memory_new((size_t)program->scalar_count + TIME_SCALARS, sizeof *scalars);
        double index = 0;
        Evaluator *evaluator = evaluator_new(program, &own->index, 1);
        guess_time(now, now, now.step, scalars);
        evaluator_run(evaluator, now.step, scalars, &index);
        evaluator_free(evaluator);
        free(scalars);
        found = is_outside(own, index);
        if (found)
            describe_index(own, index, "At", now.step, words);
    }
    return found;
}
