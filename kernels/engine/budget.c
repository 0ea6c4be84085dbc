// Counts buffers. It assumes that no two fields share one, which is the worst case.
#include "kernels/engine/tasks.h"

#include "base/numbers.h"

#include <stdlib.h>

// Counts for the fields of one shape.
typedef struct {
    const Program *program;
    const int *shapes;
    int shape;
    bool *changed; // by field: it may end up in another buffer
} Counter;

static int count_set(const Counter *counter, const bool *set) {
    int count = 0;
    for (int field = 0; field < counter->program->field_count; field++)
        count += set[field] && counter->shapes[field] == counter->shape;
    return count;
}

static int block_peak(const Counter *counter, const Block *block) {
    const Program *program = counter->program;
    int64_t peak = count_set(counter, block->live);
    for (const Task *task = block->tasks; task < block->tasks + block->count; task++) {
        if (task_is(task, STAGE_REPEAT)) {
            peak = greatest(peak, block_peak(counter, &task->body));
            continue;
        }
        for (int depth = 1; depth <= task->depth; depth++) {
            const int *sources = task_sources(task, program, depth);
            int count = count_set(counter, task->needed);
            for (int field = 0; field < program->field_count; field++) {
                if (counter->shapes[field] != counter->shape)
                    continue;
                counter->changed[field] |= sources[field] != field;
                count += sources[field] == SOURCE_WRITTEN &&
                         !(task->needed[field] && task->in_place[field]);
            }
            peak = greatest(peak, count);
        }
    }
    return (int)peak;
}

BufferCount plan_count_buffers(const Plan *plan, const Program *program, int shape) {
    const Counter counter = {program, plan->shapes, shape,
                             memory_new((size_t)program->field_count, sizeof(bool))};
    int64_t step = greatest(block_peak(&counter, &plan->routines[ROUTINE_STEP]),
                            block_peak(&counter, &plan->routines[ROUTINE_PLAIN_STEP]));
    // A frame holds its temporaries, and the old values of the fields that steps replace.
    int temporaries = 0, replaced = 0;
    for (int i = 0; i < program->output_count; i++) {
        int field = program->outputs[i];
        temporaries += field >= program->state_count && plan->shapes[field] == shape;
        replaced += field < program->state_count && counter.changed[field];
    }
    int sample = block_peak(&counter, &plan->routines[ROUTINE_SAMPLE]) + temporaries;
    int64_t others = greatest(block_peak(&counter, &plan->routines[ROUTINE_START]),
                              block_peak(&counter, &plan->routines[ROUTINE_FRAME]));
    free(counter.changed);
    return (BufferCount){
        .plain = (int)greatest(others, greatest(step, sample)),
        .overlapped = (int)greatest(others, greatest(step + temporaries, sample) + replaced)};
}
