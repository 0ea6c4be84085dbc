// A lowered model: routines of plain stages over one expression graph. This is all that the back
// ends, the run loop and the writer know of a model.
#ifndef CUSIM_MODEL_PROGRAM_H
#define CUSIM_MODEL_PROGRAM_H

#include "base/memory.h"
#include "model/data.h"
#include "model/field_set.h"
#include "model/graph.h"
#include "model/lattice.h"
#include "model/points.h"
#include "model/schedule.h"

// Which cell inside the grid a read outside it starts from. MAP_OPEN is for kept fields alone,
// which are computed outside the grid too.
typedef enum { MAP_NONE, MAP_WRAP, MAP_NEAREST, MAP_REFLECT, MAP_MIRROR, MAP_OPEN } IndexMap;

// That cell's index on an axis of `size` cells. Not for MAP_NONE or MAP_OPEN.
int64_t index_map_apply(IndexMap map, int64_t index, int64_t size);

// The value outside one wall, in the program's precision:
//   MAP_NONE              beta
//   no alpha and no beta  inside, with no arithmetic
//   otherwise             fma(alpha, inside, beta); both are present
// A read is resolved along z, then y, then x, so x is extended first. In alpha and beta, OP_INDEX
// is the cell being read: mapped on later axes, and maybe outside on this axis and earlier ones.
// On a periodic axis it may or may not be wrapped. Their only other leaves are constants and
// OP_CLOCK.
typedef struct {
    IndexMap map;
    NodeId alpha, beta;
} Side;

// Whether a read past this side comes back from the cells beside it.
static inline bool side_folds(const Side *side) {
    return side->map == MAP_NEAREST || side->map == MAP_REFLECT || side->map == MAP_MIRROR;
}

// A field with a boundary. One field has several views when its walls are needed at several times.
typedef struct {
    int field;
    Side sides[AXES][2]; // [axis][0 low, 1 high]
} View;

enum { PACKING_UNIT = 16 };

typedef struct {
    const char *name;                // of a temporary too, for plans
    const char *units, *description; // or NULL
    const char *boundary;            // in words, for a user's field
    // Set by plan/ alone.
    bool is_table; // filled by Program.tables, and then held for the whole run
    bool is_kept;  // stored and read within one form of a stage, and never in a buffer
    // A packed field is +0 outside these spans, and its buffers hold only the cells within them: on
    // each axis, the second span follows the first with no gap. Along x, spans start at multiples
    // of PACKING_UNIT, and end at one or at the wall. A periodic axis is one whole span.
    bool is_packed;
    Spans stored[AXES];
} Field;

typedef struct {
    int32_t offset[AXES];
    double weight; // not zero, and exact in the type of the filter's node
} Tap;

// A filter too large to write out.
typedef struct {
    const Tap *taps;
    int tap_count;
} Filter;

// For OP_LOOKUP. The values are exact in the type of its node.
typedef struct {
    int64_t count;
    const double *values;
    const float *singles; // in place of `values`, for a user's array in float32
    bool is_array;        // a user's, of any size, so all kernels share one copy
} Lookup;

static inline const void *lookup_cells(const Lookup *lookup) {
    return lookup->singles ? (const void *)lookup->singles : lookup->values;
}

// A constant matrix for matmul, x fastest, exact in the program's precision.
typedef struct {
    int64_t width, height;
    const double *values;
} Matrix;

typedef struct {
    int field;
    NodeId value; // in the program's precision. A bare OP_LOAD at offset 0 is a change of name
} Store;

// The value is f64, and the same in every cell: its leaves are constants, OP_STEP, OP_PASS,
// OP_CLOCK and OP_SCALAR.
typedef struct {
    int scalar;
    NodeId value;
} ScalarStore;

// With a varying step, the first scalars tell the time. Only the host has them, so stages read them
// through the clock. Between steps, SCALAR_DT is the step last taken.
enum { SCALAR_TIME, SCALAR_NEXT_TIME, SCALAR_DT, SCALAR_HELD_DT, TIME_SCALARS };

// The user's scalars follow. Then come as many for their Runge-Kutta stages, and for their sums.
enum { SLOTS_PER_SCALAR = 3 };

// A scalar that is part of the state. The user's come first.
typedef struct {
    const char *name;
    int scalar;
} SavedScalar;

typedef enum { REDUCE_SUM, REDUCE_MIN, REDUCE_MAX } ReductionKind;

typedef struct {
    ReductionKind kind;
    NodeId value; // f64
    int scalar;
    double factor, divisor; // of a sum: the scalar is sum * factor / divisor
} Reduction;

typedef enum { REGION_GRID, REGION_DIAGONAL, REGION_CELL } Region;

typedef struct {
    bool is_field;
    int index; // of a field, or into Program.matrices
} Factor;

// A preconditioner: multigrid for an operator that links each cell to its face neighbours. It has
// these coefficients, all at least 0: the links to the low and the high side of each axis in turn,
// a leak along each axis, and a mass. The text of kernels/multigrid/templates/ fixes its bits.
#define MULTIGRID_COEFFICIENTS(dimensions) (3 * (dimensions) + 1)

enum { UNIFORM_RIM = 4 };

typedef struct {
    const char *name; // of its solve
    int factor;       // its place among that solve's
    bool is_symmetric;
    int cycles;
    double strength[AXES]; // of the links along each axis, in proportion
    // Coefficients that vary only within UNIFORM_RIM cells of a wall, from constants, OP_INDEX,
    // OP_STEP and OP_SCALAR. Otherwise these are NO_NODE, and stages hand over fields.
    NodeId uniform[MULTIGRID_COEFFICIENTS(AXES)];
} Multigrid;

typedef enum {
    MULTIGRID_TAKE,    // the input is one coefficient
    MULTIGRID_COARSEN, // makes every level from the coefficients
    MULTIGRID_CYCLE,   // the output is about the operator's inverse times the input
} MultigridAction;

// Why a run cannot go on.
typedef struct {
    Place place;
    const char *what, *advice;
    int iterations, residual; // the scalars that tell how far a solve got; the first may be -1
} Failure;

typedef struct Stage Stage;

typedef struct {
    const Stage *stages;
    int count;
} Routine;

typedef enum {
    STAGE_MAP,
    STAGE_REDUCE,
    STAGE_EXTRACT,
    STAGE_MATMUL,
    STAGE_REPEAT,
    STAGE_DATA,
    STAGE_SCALARS,
    STAGE_BREAK,
    STAGE_MULTIGRID,
} StageKind;

struct Stage {
    StageKind kind;
    const Failure *failure; // of a break that ends the run too; else NULL
    union {
        struct { // evaluates every value on the whole grid, then stores them, to distinct fields
            const Store *stores;
            int count;
            // Set by plan/ alone: other ways to the same stores, for a fused kernel. See keep.h.
            const Routine *forms;
            int form_count;
            // Likewise: if the stage injects, these are its stores, and the others have +0 for
            // each OP_INJECT. See plan/sources.h.
            const Store *injecting;
        } map;
        struct { // none of these reads another's scalar
            const Reduction *reductions;
            int count;
            Region region;
            // For REGION_CELL, that of each reduction. They are minima, and all of one value.
            const int64_t (*cells)[AXES];
        } reduce;
        struct { // evaluates values on a lattice alone, and gives them, or their means, to the host
            const NodeId *values; // f64 if they are averaged, else in the program's precision
            int count;
            const Lattice *lattice;
        } extract;
        struct { // field[y][x] starts at +0, then takes fma(left[y][k], right[k][x], it), k rising
            int field;
            Factor left, right;
            int64_t inner;
        } matmul;
        struct { // in its body, OP_PASS is count * (OP_PASS outside) + passes finished
            int64_t count;
            Routine body;
            int64_t period; // unless it is 0, the loop runs only where OP_STEP is a multiple of it
            int sets_up; // unless it is 0, the loop is skipped while multigrid sets_up - 1 is ready
            const char *title; // of a solve, whose stages are not grouped or listed; else NULL
        } repeat;
        struct {
            MultigridAction action;
            int number;
            int input, output; // fields, or -1
            int coefficient;
        } multigrid;
        struct { // evaluates every value, then stores them, to distinct scalars
            const ScalarStore *stores;
            int count;
        } scalars;
        // A break stands directly in the body of a repeat, and leaves it if this holds: a bool with
        // the leaves of a ScalarStore. The host decides, so it waits for any scalar that this
        // reads.
        NodeId condition;
        struct { // fills a field from `values`, the whole grid, or else from `file`
            int field;
            const double *values;
            DataFile file;
        } data;
    };
};

typedef struct {
    const char *name;
    NodeId value;        // f64, from constants, OP_STEP and OP_SCALAR
    int previous_scalar; // the scalar that stands for previous(name), or -1
} Series;

// The series of user field f are 4 * f + these. The user's scalars follow, and then the rest.
enum { SERIES_MIN, SERIES_MAX, SERIES_MEAN, SERIES_DIAG_MIN, SERIES_PER_FIELD };

// For OP_INJECT. A cell starts at +0 and takes fma(weight, amount, it) for each of its terms in the
// set's PointSpread, in float64. The sum is then rounded to the program's precision.
typedef struct {
    int set;       // in Program.points
    NodeId amount; // f64. It has no load, and in it OP_INDEX is the point's number
} Injection;

// Values at a set of points. An *entry* holds them all at one step. For one point, each index of
// its support along x has a column, which starts at +0 and takes fma(wz * wy, value, it) in storage
// order. The result starts at +0, and takes fma(wx, column, it) with x rising.
typedef struct {
    int set;
    const NodeId *values; // f64, evaluated as the operand of a filter is: also outside the grid
    int count;
    int64_t every, from; // it is due at the multiples of `every` from `from` on; for 0, never
    bool reduces;        // so Program.before_entry must run first
    bool reads_time; // and the step varies, so that the clock is another between steps than in one
} Sampling;

// `until` or an `expect`.
typedef struct {
    NodeId holds; // bool, from the same leaves as a series; NO_NODE for an absent `until`
    const char *text;
    Place place;
} Condition;

typedef struct {
    const char *name;
    double value;
} Parameter;

enum { MOST_FAMILY_INDICES = 4 };

// Its members follow one another among the fields, with the last index running fastest.
typedef struct {
    const char *name;
    int first, count;
    int rank, sizes[MOST_FAMILY_INDICES];
} FamilyShape;

// A user's array.
typedef struct {
    const char *name;
    Shape shape;
} ArrayShape;

// One setting that decides the results, in a form that ignores layout and comments, and that
// stays the same from release to release. A run resumes only if all are unchanged.
typedef struct {
    const char *path, *value; // such as "parameters.F" and "0.04"; neither holds a newline
    const char *libm_value;   // the value as version 0.1.0 may have recorded it, or NULL
} Setting;

enum { MOST_RECORDS = 64, ON_LATTICE = -1 };

// A further output, with a schedule of its own. See model/record.h.
typedef struct {
    const char *name;
    const Field *values; // for their names and labels
    int value_count;
    Type type; // of what it holds
    Cadence cadence;
    int64_t from;
    // At points, it has a Sampling and no routine, and its lattice is a line of the points'
    // numbers.
    int sampling;
    Lattice lattice;
    bool keeps[AXES]; // the axis is the grid's, and is neither averaged nor cut to a single index
    Routine routine;  // ends in the extract stage that makes an entry; changes no state
} Record;

// An index of a user's array that depends on the time alone, so the host can tell when it runs out.
typedef struct {
    const char *array;
    NodeId index; // whole, from the leaves of the clock
    int64_t extent;
    bool in_clock; // the whole look-up is part of the clock
    int reader;
} TimedIndex;

// What a TimedIndex serves. Record i is READER_RECORDS + i.
enum { READER_OTHER, READER_SAMPLE, READER_FRAME, READER_RECORDS };

typedef struct StepFormulas StepFormulas;

typedef struct {
    Arena arena; // owns all that the program points to, but for the graph
    Grid grid;
    Place size_place; // where the size of the grid is set
    Type precision;
    Schedule schedule;
    const DataReader *reader;

    Graph graph; // rewrite_program in plan/ must know of every NodeId that a program holds
    // The user's fields come first, and are the state. The rest are temporaries, which a routine
    // writes before it reads them.
    const Field *fields;
    int field_count, state_count;
    FieldSet assigned; // the state fields that a step may change
    const View *views;
    int view_count;
    const Filter *filters;
    int filter_count;
    const Lookup *lookups;
    int lookup_count;
    const TimedIndex *timed_indices; // plan/ leaves these out
    int timed_index_count;
    const char *indexed_array; // one whose index depends on more than the time, or NULL
    const Matrix *matrices;
    int matrix_count;
    const PointSet *points;
    int point_set_count;
    const Injection *injections;
    int injection_count;
    const Sampling *samplings;
    int sampling_count;
    const Multigrid *multigrids;
    int multigrid_count;
    // f64 functions of OP_STEP, the time's scalars and those of `ahead`, as a step begins. They are
    // always evaluated on the host. Each precedes its OP_CLOCK.
    const NodeId *clock;
    int clock_count;
    // Scalars start at 0. A routine sets one before it reads it, unless it is saved, tells the time
    // or stands for previous().
    int scalar_count;
    const SavedScalar *saved;
    int saved_count, user_scalar_count;
    // Set by plan/ alone: the scalars that the host works out ahead of the steps, each with
    // its value after a step, from the leaves of the clock. No stage but those of `start` has them.
    const ScalarStore *ahead;
    int ahead_count;

    Routine tables;       // set by plan/ alone: fills the tables, at the start and on resuming
    Routine start;        // writes every state field, at step 0
    Routine step;         // advances from OP_STEP to the next
    Routine sample;       // sets the scalars that series and conditions read; changes no state
    Routine frame;        // fills the temporaries among `outputs`; changes no state
    Routine steady;       // set by plan/ alone: the part of `sample` that no step bears on
    Routine before_entry; // sets the scalars that samplings read; changes no state
    Routine before_dt;    // sets the scalars that `dt` reads; changes no state
    NodeId dt; // a varying step before it is cut short, from the leaves of a series; or NO_NODE
    // Set by plan/ alone, if there are periods: the step without the loops that have one of them.
    Routine plain_step;
    const int64_t *periods;
    int period_count;
    // By state field, if Model.is_driven: sets the nodes that its walls hold, at the current step.
    const Routine *holds;
    int hold_count;
    const StepFormulas *step_formulas; // for model/growth.h

    const int *outputs; // the fields of a frame
    int output_count;
    int64_t stride[AXES];
    const Series *series;
    int series_count;
    bool sample_reads_previous; // inside a reduction, so a sample needs the one before it
    Condition until;
    const Condition *expectations;
    int expectation_count;
    const Record *records;
    int record_count;

    const Parameter *parameters;
    int parameter_count;
    const ArrayShape *arrays; // in the model's order
    int array_count;
    const ReadArray *read_arrays; // if Model.is_driven
    int read_array_count;
    const FamilyShape *families;
    int family_count;
    const Setting *settings; // complete on rank 0 alone
    int setting_count;
} Program;

void program_free(Program *program);

bool program_uses_previous(const Program *program);

// Stands for any field that is not packed, where only the shape of a buffer matters.
enum { PLAIN_FIELD = -1 };

static inline bool field_is_packed(const Program *program, int field) {
    return field != PLAIN_FIELD && program->fields[field].is_packed;
}

// Whether a field's buffers leave out some indices of an axis.
bool field_skips(const Program *program, int field, int axis);

// Where the stored cells of a box lie once the gaps are closed. It may be empty.
Box field_stored_box(const Program *program, int field, const Box *box);

double lookup_value(const Lookup *lookup, Type index_type, Value index);

// Evaluates nodes that do not depend on the cell, such as the clock, series and conditions.
typedef struct Evaluator Evaluator;
Evaluator *evaluator_new(const Program *program, const NodeId *roots, int root_count);
// Gives one result a root, a bool as 0 or 1. `scalars` may be NULL if no root reads one.
void evaluator_run(Evaluator *evaluator, int64_t step, const double *scalars, double *results);
// The same for roots that read OP_INDEX, at step 0.
void evaluator_run_at(Evaluator *evaluator, const int64_t cell[AXES], double *results);
// And at any step.
void evaluator_run_in_cell(Evaluator *evaluator, const int64_t cell[AXES], int64_t step,
                           const double *scalars, double *results);
// The same two for the nodes of a scalars or break stage, which take OP_CLOCK from a row.
Evaluator *evaluator_new_for_stage(const Program *program, const NodeId *roots, int root_count);
void evaluator_run_in_stage(Evaluator *evaluator, int64_t step, int64_t pass, const double *clock,
                            const double *scalars, double *results);
bool evaluator_reads_scalars(const Evaluator *evaluator);
void evaluator_free(Evaluator *evaluator);

#endif
