// Runs a program on one back end, over this rank's block of the grid. Calls are collective and come
// from the main thread, unless they say otherwise.
#ifndef CUSIM_KERNELS_ENGINE_H
#define CUSIM_KERNELS_ENGINE_H

#include "base/text.h"
#include "kernels/heritage.h"
#include "kernels/strided.h"
#include "model/record.h"

typedef struct Engine Engine;

// How long candidate kernels are timed: for at most a tenth of the run, in full, or not at all.
typedef enum { TUNE_AUTO, TUNE_ON, TUNE_OFF } Tuning;

enum { MOST_THREADS = 4096, MOST_DEVICE = 4095, MOST_FUSED = 1000000, MOST_RANKS = 1000000 };

typedef struct {
    const char *backend; // "auto", "cuda", "cpu" or "reference"
    int device;          // -1 for this rank's own
    int threads;         // 0 for this rank's share of the cores
    int fuse;            // the most iterations in a pass; 0 to choose
    int split[AXES];     // blocks along each axis, or all 0 to choose
    int ranks;           // that the split is for, or 0 for any. A plan alone may be for absent ones
    bool always_overlap; // for tests: computes the interior while halos travel, even on one host
    Tuning tune;         // changes speed only
    int64_t first_step;  // at which the run starts or resumes;
    int64_t likely_steps; // from there on, if a varying step makes their number unknown; or 0; and
    double most_seconds;  // that it may last, or 0: these bound what TUNE_AUTO spends
    int candidate;        // for tests: takes the tuner's candidate of this number, from 1, untimed
    bool plan_only;       // for engine_describe and engine_emit: compiles and allocates nothing
    bool overlap_frames;  // a snapshot will be held while steps go on, if there is room for that
    bool whole_fields;    // none is packed, so that engine_load takes any state
    Heritage *heritage;   // or NULL. For one rank, and engines that differ in their program alone
} EngineOptions;

typedef struct {
    const char *backend, *device;
    int gpu;             // its number, or -1
    Box owned;           // empty on a rank that the grid is too thin for
    int split[AXES];     // blocks along each axis
    int depth;           // steps in a pass: advancing by multiples of it is fastest
    bool overlap_frames; // granted
    int candidate_count; // if EngineOptions.candidate is set
    double bytes, free_bytes;
    bool ranks_are_absent; // so this is the plan of the busiest, on a machine with room for it
    double halo_bytes;     // that the busiest rank receives in a step
} EngineFacts;

typedef struct {
    double compile, update, reduce; // seconds
} EngineTimes;

// Describes every back end and its devices, or why it cannot be used. Not collective.
void engine_list_devices(Text *text);

// Chooses a back end, plans, compiles and allocates. A grid that cannot fit is STATUS_INPUT.
// A failure is the same on every rank. The program must outlive the engine.
MUST_CHECK Status engine_open(const Program *program, const EngineOptions *options,
                              const Notes *notes, Engine **engine, Error *error);
void engine_close(Engine *engine);

const EngineFacts *engine_facts(const Engine *engine);
void engine_describe(const Engine *engine, Text *plan);
void engine_emit(const Engine *engine, Text *source);

// Sets the initial values, at step 0. A failure is the same on every rank.
MUST_CHECK Status engine_start(Engine *engine, Error *error);

// After engine_start, for a run whose length is unknown: gives the steps that it would take at its
// first dt, if EngineOptions.likely_steps that large would have kernels timed, and else 0.
MUST_CHECK Status engine_foresee(Engine *engine, int64_t *likely_steps, Error *error);

// Whether some field is packed. Then engine_load fails with STATUS_MACHINE if that field is not +0
// outside its spans, as may happen if another version, with other last bits, saved it.
bool engine_packs(const Engine *engine);
bool engine_packs_field(const Engine *engine, int field);

// Or, to resume: load every owned cell of every state field, from dense boxes in the program's
// precision (not collective), then give the instant, the values of Program.saved, and the series
// for previous(), or NULL.
MUST_CHECK Status engine_load(Engine *engine, int field, const Box *box, const void *cells,
                              Error *error);
void engine_resume(Engine *engine, Instant at, const double *saved, const double *last_series);

// Submits steps. A varying step makes fewer if it lands on an interval or on time.end.
// STATUS_NUMBERS means that the model cannot go on, as when its dt is not positive: the
// engine is then between two steps, and still works.
MUST_CHECK Status engine_advance(Engine *engine, int64_t steps, Error *error);

// Where the steps submitted so far end. Not collective.
Instant engine_now(const Engine *engine);

// Gives the values of Program.saved. It waits for all work, if there are any.
MUST_CHECK Status engine_saved_scalars(Engine *engine, double *values, Error *error);

// Waits for the work submitted before the previous call, so that the device stays busy but the
// host is never far ahead of it.
MUST_CHECK Status engine_pace(Engine *engine, Error *error);

// Waits for all work.
MUST_CHECK Status engine_times(Engine *engine, EngineTimes *times, Error *error);

enum { SAMPLES_IN_FLIGHT = 64 };

// Valid until the next engine_collect.
typedef struct {
    int64_t step;
    double time, dt; // dt is the last that was worked out, not cut short
    const double *series;
    bool until_holds;
    const bool *expectation_holds;
} Sample;

// Submits a sample of the current step. Fewer than SAMPLES_IN_FLIGHT may be uncollected, and none
// if Program.sample_reads_previous.
MUST_CHECK Status engine_sample(Engine *engine, Error *error);

// Sets the series for previous(), or none with NULL. No sample may be uncollected.
void engine_set_previous(Engine *engine, const double *series);

// Gives the oldest uncollected sample, or NULL if there is none, or it is not ready and not to be
// waited for. With several ranks, it is always ready.
MUST_CHECK Status engine_collect(Engine *engine, bool wait, const Sample **sample, Error *error);

// Submits the current step's entry of a record that is taken on a lattice. If there is no room for
// it, older ones must be collected first. Every rank finds the same, without a message.
bool engine_can_extract(const Engine *engine, int record);
MUST_CHECK Status engine_extract(Engine *engine, int record, Error *error);

// Gives the oldest of those entries, of any record, as engine_collect gives a sample. It is valid
// until the next call of either function. Each item of an entry goes to one rank.
MUST_CHECK Status engine_collect_extract(Engine *engine, bool wait, const RecordEntry **entry,
                                         Error *error);

// engine_advance takes an entry of each Sampling at the steps that it reaches at which one is due.
// This takes one at the current step, unless that has one.
MUST_CHECK Status engine_take_entry(Engine *engine, int sampling, Error *error);

// The oldest come first, and every rank gets them whole. They are valid until the engine next moves
// on, or takes or collects an entry of that sampling.
typedef struct {
    int64_t count;
    const Instant *instants;
    const double *values; // by entry, then by value, then by point
} Entries;

// Gives the uncollected entries. Unless it is to wait for `all`, it may leave out those of the last
// engine_advance, so that the device stays busy. Starting or resuming drops any that are left.
MUST_CHECK Status engine_collect_entries(Engine *engine, int sampling, bool all, Entries *entries,
                                         Error *error);

// Holds the current step's fields for engine_read: the outputs, or the state. There is one
// snapshot at a time. Steps may go on under one of a frame if EngineFacts.overlap_frames.
typedef enum { SNAPSHOT_FRAME, SNAPSHOT_STATE } SnapshotKind;
MUST_CHECK Status engine_snapshot(Engine *engine, SnapshotKind kind, Error *error);
void engine_release(Engine *engine);

// Copies a box of owned cells from the snapshot, dense, in the program's precision, with every
// NaN the one quiet NaN. Not collective, and a second thread may call it.
MUST_CHECK Status engine_read(Engine *engine, int field, const Box *box, void *cells, Error *error);

// The rest is for an engine that shares its thread and its device with a host program.

// Between these, the thread is bound to the engine's device, as calls need it to be. Opening
// enters, and closing leaves. Neither is collective, and either may be repeated.
void engine_enter(Engine *engine);
void engine_leave(Engine *engine);

// The owned cells of a field, in the device's memory.
typedef struct {
    Strided cells;
    struct Buffer *buffer;
} Loan;

// Waits for the cells of a state field that is not packed, and keeps them as they are until they
// are taken back. `compact` ones have no padding. Taking them back is not collective.
MUST_CHECK Status engine_lend(Engine *engine, int field, bool compact, Loan *loan, Error *error);
MUST_CHECK Status engine_take_back(Engine *engine, Loan *loan, Error *error);

// Just before closing an engine with no loans: leaves its device's parts to EngineOptions.heritage.
void engine_bequeath(Engine *engine);

// Frees the buffers that are not on loan. Only taking back and closing may follow. Not collective.
void engine_shed(Engine *engine);

// After a state field has been loaded: sets the nodes that its walls hold. Needs Program.holds.
MUST_CHECK Status engine_hold_nodes(Engine *engine, int field, Error *error);

// Sets the owned cells of a state field that is not packed, from the GPU's memory.
MUST_CHECK Status engine_load_strided(Engine *engine, int field, const Strided *cells,
                                      Error *error);

#endif
