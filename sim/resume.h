// --resume: what an earlier run left, and getting its newest state back. Calls are collective.
#ifndef CUSIM_SIM_RESUME_H
#define CUSIM_SIM_RESUME_H

#include "io/checkpoint.h"
#include "io/result/history.h"
#include "kernels/engine.h"
#include "sim/blow_up.h"

typedef enum {
    RESUME_NO_FILE,
    RESUME_FINISHED, // nothing is left to do
    RESUME_AFRESH,   // no full state was saved
    RESUME_STATE,
} ResumeKind;

// Plain data, the same on every rank. A zeroed Resume has found no file.
typedef struct {
    ResumeKind kind;
    History history;
    bool has_checkpoint;
    CheckpointHeader checkpoint;
    int64_t step;  // of the saved state, or where the run has finished
    ResultEnd end; // set by loading, as is the watch
    BlowUpWatch watch;
} Resume;

// Of the saved state. Its time is known only for a varying step.
Instant resume_instant(const Resume *resume);

// Looks at the files without changing the result. A changed model is STATUS_INPUT.
MUST_CHECK Status resume_survey(const Destination *destination, const Program *program,
                                const Provenance *provenance, Resume *resume, Error *error);

// If a state does not fit the packed fields of the engine, these two open it again with whole ones,
// from its `options`. It is NULL if that fails.

// For RESUME_STATE: loads the engine, and the `reference` unless that is NULL. If the checkpoint
// proves to be damaged, it falls back to the last full frame, or to RESUME_AFRESH.
MUST_CHECK Status resume_load(Resume *resume, const Destination *destination,
                              const Program *program, const EngineOptions *options, Engine **engine,
                              Engine *reference, Error *error);

// For RESUME_FINISHED, if the run has a checkpoint or full frames: loads the state of its last
// step.
MUST_CHECK Status resume_load_last(Resume *resume, const Destination *destination,
                                   const Program *program, const EngineOptions *options,
                                   Engine **engine, Error *error);

#endif
