// A model as its config states it: the structure is checked, but no expression is parsed yet.
// A zeroed member is one that the config leaves out.
#ifndef CUSIM_MODEL_MODEL_H
#define CUSIM_MODEL_MODEL_H

#include "base/memory.h"
#include "model/data.h"
#include "model/integrator.h"
#include "model/points.h"

// A number, or the text of an expression. It is absent if place.file is NULL.
typedef struct {
    const char *text; // NULL for a number
    double number;
    Place place;
} Formula;

typedef struct {
    const Formula *items;
    int count; // a single number counts as a list of one
    Place place;
} Formulas;

typedef struct {
    const char *name;
    Formula value;
} NamedFormula;

typedef struct {
    const NamedFormula *items;
    int count;
} NamedFormulas;

// Data is inline (`cells`), in a file (`path`), or absent.
typedef struct {
    Shape shape; // of inline data
    const Formula *cells;
    const char *path, *dataset, *type;
    Formula frame, missing;
    Formula column; // its text is a name
    Formulas size;  // of an array
    Header header;
    bool is_fortran, holds_positions;
    Place place;
} ModelData;

typedef enum {
    WALL_UNSET,
    WALL_ZERO,
    WALL_CONSTANT,
    WALL_PERIODIC,
    WALL_NEAREST,
    WALL_REFLECT,
    WALL_MIRROR,
    WALL_VALUE,
    WALL_GRADIENT, // "no_flux" leaves g absent
} WallKind;

typedef struct {
    WallKind kind;
    Formula g, transfer;
    bool names_axis; // set by a key such as `z` or `z_min`, so the grid must have that axis
    Place place;
} Wall;

// [axis][0 low, 1 high], after the most specific key has won.
typedef struct {
    Wall walls[AXES][2];
} ModelBoundary;

typedef struct {
    const char *name;
    ModelData data; // or `size` and `value`
    Formulas size;
    Formula value;
    bool normalize;
    Place place;
} ModelArray;

typedef struct {
    const char *name, *units, *description;
    Formulas over;   // the names of a family's indices
    Formula initial; // or `data`
    ModelData data;
    ModelBoundary boundary;
    Place place;
} ModelField;

typedef struct {
    const char *name;
    ModelArray at;
    Interpolation interpolation;
    Formula image;
    Place place;
} ModelPoints;

typedef struct {
    Formula equation, unknown; // the second is a name
    Formula tolerance, iterations, mean;
} ModelSolve;

// A statement's text, a solve, or an inner loop if `repeat` is present.
typedef struct ModelStatement {
    Formula text, repeat;
    Formula until, every;    // of a loop. With `every` alone, `repeat` is 1
    const ModelSolve *solve; // or NULL. `text` is then its equation
    const struct ModelStatement *body;
    int body_count;
} ModelStatement;

typedef struct {
    const char *name;
    Formulas fields; // names
    Formula every, interval, from;
    Formula points; // a name
    Formulas region[AXES], stride;
    Formulas mean; // names of axes
    Place place;
} ModelRecord;

typedef struct {
    Arena arena;                     // owns all that the model points to
    const char *path;                // of the config
    const char *text;                // UTF-8, includes expanded
    const char *overrides;           // PATH=VALUE, one a line
    const char *inputs;              // likewise, the absolute path of each data file
    const char *const *config_files; // the config's path and those that it includes, up to a NULL
    const char *title;

    // These are set by whoever has read the config.
    const GivenArray *given;
    int given_count;
    bool is_driven;          // by a caller, who may set fields, and decides when it ends
    const double *own_start; // in place of time.start, or NULL
    const ReadArray *known;  // in place of their files
    int known_count;

    Formulas size, spacing, length, origin;
    bool node_centred, single_precision;
    Formula seed;
    NamedFormulas parameters, definitions, indices;
    const ModelBoundary *const *definition_walls; // by definition: its own, or NULL
    NamedFormulas scalars;
    Formulas functions;
    const ModelArray *arrays;
    int array_count;
    const ModelField *fields;
    int field_count;
    const ModelPoints *points;
    int point_set_count;
    ModelBoundary boundary;
    Formulas equations;
    const ModelStatement *update;
    int update_count;

    struct {
        Formula steps, end, dt, dt_every, start, until;
        int integrator; // of `integrators`
        const ModelStatement *each_stage;
        int each_stage_count;
        bool allow_unstable;
    } time;
    struct {
        const char *file; // never NULL: the default is filled in
        Formula every, interval;
        Formulas fields; // names
        Formulas stride;
    } output;
    const ModelRecord *records;
    int record_count;
    struct {
        Formula every, interval;
        NamedFormulas values;
        bool allow_nonfinite;
    } diagnostics;
    struct {
        bool present;
        Formula every, minutes;
    } checkpoint;
    Formulas expect;
} Model;

#endif
