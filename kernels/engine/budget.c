// Counts buffers. It assumes that no two fields share one, which is the worst case.
#include "kernels/engine/tasks.h"

#include "base/numbers.h"

#include <stdlib.h>

static int count_set(const Program *program, const bool *set) {
    int count = 0;
    for (int field = 0; field < program->field_count; field++)
        count += set[field];
    return count;
}

// Also marks the fields that may end up in another buffer.
static int block_peak(const Program *program, const Block *block, bool *changed) {
    int64_t peak = count_set(program, block->live);
    for (const Task *task = block->tasks; task < block->tasks + block->count; task++) {
        if (task_is(task, STAGE_REPEAT)) {
            peak = greatest(peak, block_peak(program, &task->body, changed));
            continue;
        }
        for (int depth = 1; depth <= task->depth; depth++) {
            const int *sources = task_sources(task, program, depth);
            int count = count_set(program, task->needed);
            for (int field = 0; field < program->field_count; field++) {
                changed[field] |= sources[field] != field;
                count += sources[field] == SOURCE_WRITTEN &&
                         !(task->needed[field] && task->in_place[field]);
            }
            peak = greatest(peak, count);
        }
    }
    return (int)peak;
}

BufferCount plan_count_buffers(const Plan *plan, const Program *program) {
    bool *changed = memory_new((size_t)program->field_count, sizeof *changed);
    int step = block_peak(program, &plan->routines[ROUTINE_STEP], changed);
    // A frame holds its temporaries, and the old values of the fields that steps replace.
    int temporaries = 0, replaced = 0;
    for (int i = 0; i < program->output_count; i++) {
        int field = program->outputs[i];
        temporaries += field >= program->state_count;
        replaced += field < program->state_count && changed[field];
    }
    int sample = block_peak(program, &plan->routines[ROUTINE_SAMPLE], changed) + temporaries;
    int64_t others = greatest(block_peak(program, &plan->routines[ROUTINE_START], changed),
                              block_peak(program, &plan->routines[ROUTINE_FRAME], changed));
    free(changed);
    return (BufferCount){
        .plain = (int)greatest(others, greatest(step, sample)),
        .overlapped = (int)greatest(others, greatest(step + temporaries, sample) + replaced)};
}
