// A program's routines as tasks, each with its kernel and what it does to buffers.
#ifndef CUSIM_KERNELS_ENGINE_TASKS_H
#define CUSIM_KERNELS_ENGINE_TASKS_H

#include "kernels/engine/cone_jobs.h"
#include "kernels/engine/tuner.h"

typedef struct Task Task;

typedef struct {
    const Task *tasks;
    int count;
    const bool *live;      // by field: whether its value is needed afterwards
    const char *not_fused; // of a loop's body: why a pass makes one iteration, or NULL
} Sequence;

// A fused sweep, or one stage of any kind. Arrays are by field.
struct Task {
    const Stage *stage;   // NULL if fused
    const Sweep *sweep;   // NULL if not
    Kernel *kernel;       // NULL for a repeat, for data, and where only names change
    Evaluator *evaluator; // of a break, and of a scalars stage that has no kernel
    Sequence body;        // of a repeat
    int depth;            // the most iterations in a launch
    ConeJob *cones;       // for its sources, and the entries within its passes; or NULL

    const bool *needed;   // whether the value from before is read, by this task or a later one
    const bool *spared;   // whether the value from after is not, if the loop goes round again
    const bool *in_place; // whether the output may be the field's own input buffer
    const int *sources;   // as from sweep_sources, for each depth in turn
    // What is read along the axes that are cut, for each depth in turn. NULL if none is.
    const Footprint *halos;
    int rows; // Offer.rows
};

enum {
    ROUTINE_TABLES,
    ROUTINE_START,
    ROUTINE_BEFORE_DT,
    ROUTINE_STEP,
    ROUTINE_PLAIN_STEP,
    ROUTINE_SAMPLE,
    ROUTINE_FRAME,
    ROUTINE_BEFORE_ENTRY,
    ROUTINE_STEADY,
    ROUTINE_RECORDS, // and one more for each record after the first
    ROUTINE_COUNT = ROUTINE_RECORDS + MOST_RECORDS
};

enum { NO_SHAPE = -1 };

typedef struct {
    Arena arena;
    Sequence routines[ROUTINE_COUNT];
    Sequence *holds;  // of Program.holds
    Kernel **kernels; // of all tasks
    int kernel_count;
    Evaluator **evaluators; // likewise
    int evaluator_count;
    int candidate_count;  // of the step; see EngineOptions.candidate
    int64_t halo[AXES];   // the deepest that any launch may touch
    int halo_fields;      // the most fields whose halos one launch reads
    ConeJob *cone_jobs;   // a list of them all
    ConeJob **entry_jobs; // by sampling: the one that only takes an entry
    int most_entries;     // of a sampling, in one pass

    // Fields whose buffers have one layout share a shape. Shape 0 is that of plain fields.
    int *shapes;       // by field; NO_SHAPE for a table that no kernel reads
    int *shape_fields; // by shape: one of its fields, or PLAIN_FIELD
    int shape_count;
} Plan;

typedef struct {
    Supplier supplier;
    Tuner tuner;
    bool frugal;   // memory is short, so each stage gets its own kernel
    int candidate; // EngineOptions.candidate
} PlanRequest;

// How many steps usually come between two samples, frames, entries, checkpoints or waits for dt.
int64_t plan_steps_in_a_row(const Program *program);

// Collective: every rank gets the same tasks and depths. Free the plan even if this fails.
MUST_CHECK Status plan_make(const PlanRequest *request, Plan *plan, Error *error);
void plan_free(Plan *plan);

// How many buffers of a shape a run needs at once: alone, and if steps go on while a frame is held.
typedef struct {
    int plain, overlapped;
} BufferCount;

BufferCount plan_count_buffers(const Plan *plan, const Program *program, int shape);

// What the busiest rank receives in a step, once the run is under way.
double plan_halo_bytes(const Sequence *step, const Supplier *supplier);

void plan_describe(const Plan *plan, const Supplier *supplier, Text *text);

static inline const int *task_sources(const Task *task, const Program *program, int depth) {
    return task->sources + (size_t)(depth - 1) * (size_t)program->field_count;
}

// The most iterations that a loop's body makes in one pass.
static inline int sequence_depth(const Sequence *sequence) {
    return sequence->count == 1 ? sequence->tasks->depth : 1;
}

static inline const Footprint *task_halos(const Task *task, const Program *program, int depth) {
    return task->halos ? task->halos + (size_t)(depth - 1) * (size_t)program->field_count : NULL;
}

static inline bool task_is(const Task *task, StageKind kind) {
    return task->stage && task->stage->kind == kind;
}

// Whether it stores no field, and makes its results in one launch.
static inline bool task_gathers(const Task *task) {
    return task_is(task, STAGE_REDUCE) || task_is(task, STAGE_EXTRACT);
}

#endif
