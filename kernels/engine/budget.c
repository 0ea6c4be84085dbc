// Counts buffers, and the bytes of halos. It assumes that no two fields share one, which is the
// worst case.
#include "kernels/engine/tasks.h"

#include "base/numbers.h"

#include <math.h>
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

static int sequence_peak(const Counter *counter, const Sequence *sequence) {
    const Program *program = counter->program;
    int64_t peak = count_set(counter, sequence->live);
    for (const Task *task = sequence->tasks; task < sequence->tasks + sequence->count; task++) {
        if (task_is(task, STAGE_REPEAT)) {
            peak = greatest(peak, sequence_peak(counter, &task->body));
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
    int64_t step = greatest(sequence_peak(&counter, &plan->routines[ROUTINE_STEP]),
                            sequence_peak(&counter, &plan->routines[ROUTINE_PLAIN_STEP]));
    // A frame holds its temporaries, and the old values of the fields that steps replace.
    int temporaries = 0, replaced = 0;
    for (int i = 0; i < program->output_count; i++) {
        int field = program->outputs[i];
        temporaries += field >= program->state_count && plan->shapes[field] == shape;
        replaced += field < program->state_count && counter.changed[field];
    }
    int64_t between = 0, others = 0; // the former may run while a frame is held
    for (int routine = 0; routine < ROUTINE_RECORDS + program->record_count; routine++) {
        int peak = sequence_peak(&counter, &plan->routines[routine]);
        if (routine == ROUTINE_TABLES || routine == ROUTINE_START || routine == ROUTINE_FRAME)
            others = greatest(others, peak);
        else if (routine != ROUTINE_STEP && routine != ROUTINE_PLAIN_STEP)
            between = greatest(between, peak + temporaries);
    }
    for (int i = 0; i < program->hold_count; i++)
        others = greatest(others, sequence_peak(&counter, &plan->holds[i]));
    free(counter.changed);
    return (BufferCount){
        .plain = (int)greatest(others, greatest(step, between)),
        .overlapped = (int)greatest(others, greatest(step + temporaries, between) + replaced)};
}

// Follows one round of some tasks. `fresh` is by field, and so is the scratch after it.
static double round_halo_bytes(const Supplier *supplier, const Sequence *sequence,
                               Footprint *fresh) {
    const Program *program = supplier->program;
    Footprint *before = fresh + program->field_count;
    double bytes = 0;
    for (const Task *task = sequence->tasks; task < sequence->tasks + sequence->count; task++) {
        if (task_is(task, STAGE_REPEAT)) {
            double rounds = ceil((double)task->stage->repeat.count / sequence_depth(&task->body));
            bytes += round_halo_bytes(supplier, &task->body, fresh);
            if (rounds > 1)
                bytes += (rounds - 1) * round_halo_bytes(supplier, &task->body, fresh);
        }
        if (!task->halos)
            continue;
        const int *sources = task_sources(task, program, task->depth);
        for (int field = 0; field < program->field_count; field++) {
            HaloGrowth growth = {fresh[field], fresh[field]};
            footprint_join(&growth.wanted, &task_halos(task, program, task->depth)[field]);
            bytes += partition_halo_bytes(supplier->partition, program, field, &growth);
            before[field] = growth.wanted;
        }
        for (int field = 0; field < program->field_count; field++)
            fresh[field] = sources[field] >= 0 ? before[sources[field]] : (Footprint){0};
    }
    return bytes;
}

double plan_halo_bytes(const Sequence *step, const Supplier *supplier) {
    Footprint *fresh = memory_new(2 * (size_t)supplier->program->field_count, sizeof *fresh);
    (void)round_halo_bytes(supplier, step, fresh); // in which constant fields travel too
    double bytes = round_halo_bytes(supplier, step, fresh);
    free(fresh);
    return bytes / sequence_depth(step);
}
