// What the files of the engine share.
//
// A rank whose device has failed keeps the first failure, and goes on like an idle rank: it skips
// the device but still takes part in every message. engine_settle then tells all ranks, so none is
// left waiting.
#ifndef CUSIM_KERNELS_ENGINE_STATE_H
#define CUSIM_KERNELS_ENGINE_STATE_H

#include "base/ranks.h"
#include "kernels/engine.h"
#include "kernels/engine/partition.h"
#include "kernels/engine/pool.h"
#include "kernels/engine/tasks.h"

enum { EXTRACTS_IN_FLIGHT = 32 };

// Each sample in flight has the fence of its slot. These follow.
enum {
    FENCE_PACE = SAMPLES_IN_FLIGHT, // and the next
    FENCE_SNAPSHOT = FENCE_PACE + 2,
    FENCE_HALO,
    FENCE_ENTRIES,
    FENCE_SCALARS,
    FENCE_EXTRACTS, // one for each in flight
    FENCE_LOAD = FENCE_EXTRACTS + EXTRACTS_IN_FLIGHT,
};
_Static_assert((int)FENCE_LOAD < (int)FENCES, "the back ends have too few fences");

typedef struct {
    Evaluator *evaluator;
    double *rows;
    int64_t first_step;
    int row_count;

    // A clock has a state if the step varies, or if scalars are worked out ahead.
    bool has_state;
    double *scalars; // by number, of which only those count
    Evaluator *dt, *ahead;
    double *next;   // by Program.ahead
    double landing; // the next time that a step must land on, or NaN if it is not known yet
    double times[CLOCK_ROWS]; // by row, if the step varies
} ClockTable;

typedef struct {
    Evaluator *evaluator; // of the series, then `until`, then the expectations
    double *results;      // of the last sample collected
    double *previous;     // the series of the last scheduled one
    bool *expectation_holds;
    double *slots;       // Program.scalar_count values for each sample in flight
    double *clock_slots; // likewise, the state of the clock
    Instant instants[SAMPLES_IN_FLIGHT];
    int oldest, count;
    bool knows_steady; // the scalars of Program.steady are set, on the host too
    Sample collected;
} Samples;

// Where the device leaves the entries of one record.
typedef struct {
    char *slots;
    size_t slot_bytes;
    int slot_count, newest, in_flight;
    bool holds_subtotals; // ranks share its means
    double *means;        // then: those of the entry that was collected last
} Ring;

typedef struct {
    Ring *rings; // by record
    RecordEntry queue[EXTRACTS_IN_FLIGHT];
    int oldest, count;
    void *target; // for the Launch of the entry that is being submitted
    bool wants_subtotals;
} Extracts;

// The entries of one sampling are numbered as they are taken.
typedef struct {
    void *rows; // a ring on the device
    int row_count;
    // Of those from `first` on, the host has all instants, and the values up to `fetched`.
    int64_t first, given, fetched, fenced, taken;
    Instant *instants;
    int64_t instant_room;
    double *values;
    int64_t value_room;
    int64_t latest, next_step; // the step of the last entry, or -1; the first that may get one
} EntryQueue;

// A buffer whose halos are being refreshed.
typedef struct {
    Buffer *buffer;
    HaloGrowth growth;
} Refresh;

// The way to the neighbour in one direction.
typedef struct {
    int rank;           // or NO_RANK, if nothing ever goes that way
    size_t start, room; // of its slot in the outbox, in bytes
    char *link;         // the neighbour's own slots for this rank, if the device can write there
    size_t bytes[2];    // of the present exchange, by HaloPart
    char token;         // received on a link
} Route;

// Slots lie in the order of the routes. For each, the inbox has `inbox_count` that take turns, and
// the staging has one for each HaloPart.
typedef struct {
    Route routes[DIRECTIONS];
    void *outbox, *inbox; // on the device
    void *staging;        // on the host, or NULL if MPI takes the device's memory
    size_t inbox_count, turn;
    bool overlap; // the interior is computed while messages travel
    Parcel *parcels;
    int parcel_count;
    Refresh *refreshes; // NULL on a rank that exchanges nothing
    int count;
} Halos;

typedef struct Levels Levels;

struct Engine {
    const Program *program; // as planned
    Program planned;
    const Backend *backend;
    Device *device;
    DeviceFacts device_facts;
    EngineFacts facts;
    Partition partition;
    PlanRequest request;
    Plan plan;
    double steps_to_pay; // as in Tuner
    Layout *layouts;     // by shape
    Arena arena;

    Pool pool;
    int buffer_count, *shape_counts;     // in all, and by shape
    Buffer **fields, **next, **snapshot; // by field; `next` is empty between tasks
    void **in, **out;
    int spare_count; // plain buffers beyond those that the plan needs, for loans
    Buffer *bare;    // a list of those whose cells have been freed

    int64_t step;
    int64_t paces;
    double *scalars;          // the host's copy; whole with several ranks, and after scalars_fetch
    bool scalars_are_fetched; // and no launch has set one since
    double *fetched;          // from allocate_host
    ClockTable clock;
    Samples samples;
    Extracts extracts;
    Halos halos;
    Levels *levels; // by multigrid

    PointSpread *spreads; // by set
    void *terms;          // on the device: those of all spreads
    EntryQueue *queues;   // by sampling

    Status status;
    Error failure, later_failure;
    bool halted;
    Error halt;
};

static inline bool engine_works(const Engine *engine) {
    return engine->status == STATUS_OK && !engine->partition.idle;
}

// Nobody waits for a single rank, so it can stop at a failure.
static inline bool engine_goes_on(const Engine *engine) {
    return engine->status == STATUS_OK || ranks_count() > 1;
}

// Calls a member of Backend, with all its arguments but the first and the last.
#define ON_DEVICE(engine, member, ...)                                                             \
    do {                                                                                           \
        if (engine_works(engine))                                                                  \
            (engine)->status =                                                                     \
                (engine)->backend->member((engine)->device, __VA_ARGS__, &(engine)->failure);      \
    } while (0)

// Calls a function of base/ranks.h, with all its arguments but the last.
#define ON_RANKS(engine, function, ...)                                                            \
    engine_note(engine, function(__VA_ARGS__, &(engine)->later_failure))

// Keeps the outcome of a call that was given `later_failure`, unless a failure came before it.
static inline void engine_note(Engine *engine, Status status) {
    if (status != STATUS_OK && engine->status == STATUS_OK) {
        engine->status = status;
        engine->failure = engine->later_failure;
    }
}

// Every rank calls this alike when the model cannot go on. The step that is under way is finished,
// and engine_advance then fails with STATUS_NUMBERS and the first such message.
#define ENGINE_HALT(engine, ...)                                                                   \
    do {                                                                                           \
        if (!(engine)->halted)                                                                     \
            error_fill(&(engine)->halt, STATUS_NUMBERS, (Place){0}, __VA_ARGS__);                  \
        (engine)->halted = true;                                                                   \
    } while (0)

// Ends a collective call: gives every rank the same outcome.
MUST_CHECK static inline Status engine_settle(Engine *engine, Error *error) {
    if (engine->status != STATUS_OK)
        *error = engine->failure;
    return ranks_agree(engine->status, error);
}

static inline void engine_wait(Engine *engine, int fence) {
    bool reached;
    ON_DEVICE(engine, check_fence, fence, true, &reached);
}

// What setting up works on, in order.
typedef enum {
    MILESTONE_DEVICE,
    MILESTONE_PLAN,
    MILESTONE_BUDGET,
    MILESTONE_KERNELS,
    MILESTONE_MEMORY
} Milestone;

typedef struct {
    const Program *program;
    const EngineOptions *options;
    const Notes *notes;
    Partition partition;
    const Backend *backend;
    bool frugal; // as in PlanRequest
    bool no_tables;

    // Set by the attempt.
    Milestone reached; // where it failed, if it did
    int buffer_count, table_count;
} Attempt;

// open.c: engine_open for one back end.
MUST_CHECK Status engine_attempt(Attempt *attempt, Engine **engine, Error *error);

// run.c: runs a routine once, at the current step.
void run_routine(Engine *engine, int routine);
// Takes an entry at the current step.
void run_entry(Engine *engine, int sampling);
// Makes steps from the current one with a routine, unless the run halts.
void run_steps(Engine *engine, const Sequence *step, int64_t steps);

// steps.c: the work of engine_advance.
void steps_make(Engine *engine, int64_t steps);

// mail.c
double mail_bytes(const Engine *engine); // on the device
void mail_open(Engine *engine);

// halo.c. halo_begin starts to fetch what is stale of some footprints, by field or NULL, and
// returns how far from the block's sides a launch must wait for that; halo_finish ends it.
// Plan.halo and Plan.halo_fields must allow for them.
Footprint halo_begin(Engine *engine, const Footprint *wanted);
void halo_finish(Engine *engine);

// clock.c
void clock_open(Engine *engine);
void clock_close(ClockTable *clock);
// Takes its state from the host's copy of the scalars.
void clock_reset(Engine *engine, double time);
// The row of the current step, in a table that also has the `steps - 1` after it.
int clock_find_row(Engine *engine, int steps);
// Works out the row of the step `row` steps on from the state, and gives the device such rows.
void clock_fill_row(Engine *engine, int row);
void clock_hand_over(Engine *engine, int count);
// Copies those scalars that are the clock's state from one whole set into another.
void clock_copy_state(const Engine *engine, const double *from, double *to);

// scalars.c
void scalars_open(Engine *engine);
// Waits for the device's scalars, and puts them in the host's copy.
void scalars_fetch(Engine *engine);
void scalars_store(Engine *engine, const Task *task, uint64_t pass);
bool scalars_break(Engine *engine, const Task *task, uint64_t pass);

// multigrid.c
void multigrid_plan(Engine *engine);
double multigrid_bytes(const Engine *engine);
void multigrid_open(Engine *engine);
void multigrid_close(Engine *engine);
void multigrid_describe(const Engine *engine, Text *text);
void multigrid_run(Engine *engine, const Stage *stage);
// A multigrid is ready from its MULTIGRID_COARSEN until the state is replaced.
bool multigrid_is_ready(const Engine *engine, int number);
void multigrid_forget(Engine *engine);

// data.c: fills the owned cells of a buffer from a data stage.
void data_fill(Engine *engine, const Stage *stage, void *buffer);

// extract.c. extracts_bytes is what the rings take of the memory that buffers use too.
double extracts_bytes(const Engine *engine);
void extracts_open(Engine *engine);
void extracts_reset(Engine *engine);

// cones.c
void cones_open(Engine *engine);
void cones_close(Engine *engine);
// Whether this rank has any tile to run for the next pass.
bool cones_have_work(const Engine *engine, const ConeJob *job, int depth);
// Launches the cones of a pass, and takes the entries that are due before its last iteration.
void cones_launch(Engine *engine, const ConeJob *job, const Launch *pass, ConeMode mode);
void cones_take_entry(Engine *engine, int sampling, const Launch *launch);

// queue.c
void queues_open(Engine *engine);
void queues_close(Engine *engine);
void queues_reset(Engine *engine);
// Puts the fence up to which entries are fetched.
void queues_fence(Engine *engine);
// The first step that has no entry yet and should, or INT64_MAX.
int64_t queue_next_due(const Engine *engine, int sampling);
// Makes room for entries that are about to be launched, and returns the row of the first. That one
// is `first` steps on. Those within a pass have rows of the clock.
int queue_add(Engine *engine, int sampling, int first, int count, bool in_pass);

// sample.c
void samples_open(Engine *engine);
void samples_reset(Engine *engine, const double *last_series);

#endif
