// The state that the parts of lowering share.
//
// Formulas are parsed (syntax/), bound to expressions (bind, translate, calls), and then expanded
// into the program's graph (expand, linear_sum) once for each context in which they are evaluated.
#ifndef CUSIM_MODEL_LOWER_LOWERING_H
#define CUSIM_MODEL_LOWER_LOWERING_H

#include "model/lower/expression.h"
#include "model/lower/typed.h"
#include "model/syntax/parser.h"

enum {
    MOST_STATEMENTS = 10000,
    MOST_SCALARS = 256,
    MOST_OPERATIONS = 200000,
    MOST_WEIGHTS = 65536,
    LONGEST_REACH = 1024,
    DEEPEST_NESTING =
        200, // of calls, of sums over indices, and of arrays or walls that need others
};

typedef struct Stored Stored;
typedef struct Symbols Symbols;
typedef struct Array Array;
typedef struct ViewUse ViewUse;
typedef struct Walls Walls;
typedef struct Families Families;
typedef struct KnownDifference KnownDifference;

// An expression that the program evaluates, and where it was written.
typedef struct {
    ExprId expression;
    const Source *source;
    bool is_rate;
} Root;

// Whether a formula bears on the results, or only on when they are recorded and judged.
typedef enum { ROLE_MODEL, ROLE_SCHEDULE } Role;

// The value that a sum, a target or a family's member gives an index.
typedef struct Binding {
    int range; // the index's number in the model
    int64_t value;
    const struct Binding *outer;
} Binding;

// The innermost binding of an index, or NULL.
static inline const Binding *binding_find(const Binding *bindings, int range) {
    while (bindings && bindings->range != range)
        bindings = bindings->outer;
    return bindings;
}

typedef struct {
    const Model *model; // with each family as its members
    Program *program;
    const Notes *notes;
    Error *error;
    Arena scratch;

    Symbols *symbols;
    const Families *families;
    Array *arrays;
    PointSet *points; // the program's
    Walls *walls;
    Stored *stored;
    Expressions expressions;
    Typed typed;

    bool grid_known; // until then, only constants can be bound
    Role role;       // of the formulas being bound
    uint64_t seed;
    int64_t draws;                // calls for noise that have been parsed
    KnownDifference *differences; // by axis, kind and order

    const Binding *bindings; // that the formula being translated sees, innermost first
    int array_axes;          // of the array whose value it is, which may be more than the grid has
    bool in_sum;             // within a sum{}, also through calls
    int nesting;
    int64_t expanded; // work on functions and indices
    Graph calls;      // used as a set: chains of a function and its arguments
    ExprId *call_values;
    int call_count;

    Root dt_formula; // of a varying step
    Root *roots;
    int root_count;
    int solve_count;
    FieldSet assigned, timed_walls;
    FieldSet carried;      // assigned, but not everywhere before they are read
    FieldSet shares_walls; // stored noise, products and copies, which keep an inherited wall
    FieldSet originals[MOST_FIELDS]; // the fields that each is assigned a copy or a stage of
    int sampled_reach[MOST_FIELDS];  // how far past a wall a point may read each

    // A symbolic formula keeps dt as a variable, to tell what another would do.
    bool symbolic;    // formulas are being translated so
    int64_t dt_reads; // names that depend on dt, of those translated so far
    ExprId symbolic_initials[MOST_FIELDS];
    FieldSet starts_from_dt;

    // What guards.c has found: a set of questions, and their answers.
    Graph guard_questions;
    bool *guard_answers;
    int guard_answer_count;
    double guard_evaluations;

    int64_t operations, work; // spent on the routine being lowered

    // These grow, and are copied into the program at the end.
    Field *fields;
    ViewUse *views;
    Filter *filters;
    Lookup *lookups;
    TimedIndex *timed_indices;
    int reader; // of those that are added now
    Matrix *matrices;
    Injection *injections;
    Sampling *samplings;
    Multigrid *multigrids;
    ReadArray *read_arrays;
    NodeId *clock;
    Series *series;
    SavedScalar *saved;
    Setting *settings;
    int *column_of_node; // 1 + its column of the clock, or 0
    int known_nodes;
} Lowering;

static inline bool formula_given(const Formula *formula) {
    return formula->place.file != NULL;
}

// Whether the config says when samples come, as `until` and previous() need.
static inline bool model_has_own_samples(const Model *model) {
    return formula_given(&model->diagnostics.every) || formula_given(&model->diagnostics.interval);
}

static inline char axis_letter(int axis) {
    return (char)('x' + axis);
}

// The fields that depend on dt and never change.
static inline FieldSet lowering_dt_coefficients(const Lowering *lowering) {
    return fields_without(lowering->starts_from_dt, lowering->assigned);
}

// A string in the scratch arena.
const char *lowering_string(Lowering *lowering, const char *format, ...) PRINTF_LIKE(2);

// A copy in the program's arena; NULL for NULL.
const char *lowering_keep(Lowering *lowering, const char *string);
Place lowering_keep_place(Lowering *lowering, Place place);

// Parses a formula into the scratch arena, and numbers its calls for noise. An absent formula is 0.
MUST_CHECK Status lowering_parse(Lowering *lowering, const Formula *formula, const char *setting,
                                 Form form, const Source **source);

// Adds a temporary field.
int lowering_add_field(Lowering *lowering, const char *name);

// Makes a scalar part of the state, under a name that results and checkpoints use.
void lowering_save_scalar(Lowering *lowering, const char *name, int scalar);
// Adds such a scalar.
int lowering_add_saved_scalar(Lowering *lowering, const char *name);
// Does so unless there is one of that name.
int lowering_find_saved_scalar(Lowering *lowering, const char *name);

// Notes that the program evaluates an expression, so that its reads past the walls are checked.
void lowering_add_root(Lowering *lowering, Root root);

// Counts work on the routine, and refuses one that is far past the limit on operations. That stops
// an expression that grows without bound before it is finished. A term of a sum counts 1.
enum { WORK_PER_VISIT = 8 };
MUST_CHECK Status lowering_spend(Lowering *lowering, const Source *source, int64_t work);
// Always fails.
MUST_CHECK Status lowering_too_many_operations(Lowering *lowering, const Source *source);

MUST_CHECK Status lowering_check_reach(Lowering *lowering, const Source *source, int at, ExprId id);

// Refuses what cannot fit in this machine's memory; `what` starts the message.
MUST_CHECK Status lowering_check_memory(Lowering *lowering, Place place, const char *what,
                                        double bytes);

#endif
