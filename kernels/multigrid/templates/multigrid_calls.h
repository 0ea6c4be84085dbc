// The levels of a multigrid hierarchy, and the tasks that run on them. The engine and every back
// end include this text.
//
// A level holds, in float32, an operator that couples each cell to its face neighbours:
//     (A x)[i] = loss[i] x[i] + the sum over the faces of link[i, face] (x[i] - x[neighbour])
// The loss is a mass, plus for each axis a leak into walls and held cells. None is negative.
#ifndef CUSIM_KERNELS_MULTIGRID_CALLS_H
#define CUSIM_KERNELS_MULTIGRID_CALLS_H

#ifndef CUSIM_MODEL_ARITHMETIC_H
#include "model/arithmetic.h"
#endif

// The arrays of a level: three vectors, and then the coefficients in the order of Multigrid.
enum { ARRAY_RIGHT, ARRAY_GUESS, ARRAY_OTHER_GUESS, ARRAY_LINKS };
#define ARRAY_LINK(axis, side) (ARRAY_LINKS + 2 * (axis) + (side))
#define ARRAY_LEAK(dimensions, axis) (ARRAY_LINKS + 2 * (dimensions) + (axis))
#define ARRAY_MASS(dimensions) (ARRAY_LINKS + 3 * (dimensions))
#define ARRAY_LOSS(dimensions) (ARRAY_MASS(dimensions) + 1)
#define ARRAY_INVERSE(dimensions) (ARRAY_MASS(dimensions) + 2) // of the diagonal, or 0
#define ARRAY_COUNT(dimensions) (ARRAY_MASS(dimensions) + 3)
// Once the next level is made, the weights of the transfers replace stored leaks and masses.
#define ARRAY_SHARE ARRAY_LEAK
#define ARRAY_OWN_SHARE ARRAY_MASS

// Constant coefficients differ only this near to the ends of an axis, on every level. Along y and
// z, all the rows between those are of one class, and share their storage.
enum { CLASS_RIM = 4, CLASSES = 2 * CLASS_RIM + 1 };

// Cell (x, y, z) of array n is element origin + n * step + x + y * pitch + z * plane.
typedef struct {
    int64_t origin, step, pitch, plane;
} Strides;

// Rows of more than this many cells lie on lines, with x = 0 at a multiple of 4 floats.
enum { LONGEST_LOOSE_ROW = 28 };

// A row has four spare cells between it and the next. Where x wraps, those beside a guess hold a
// copy of the cell at its other end.
typedef struct {
    Strides vectors, coefficients;
    int64_t begin, end; // of its memory
    int size[3];
    bool halves[3]; // the next level pairs the cells of this axis; an odd last one stays alone
    bool periodic[3];
    bool wraps[3];   // periodic, and held whole; otherwise halos continue a periodic axis
    bool is_uniform; // its coefficients are stored by class
} GridLevel;

typedef enum {
    LEVEL_COPY_IN,  // `from` arrays, starting at `to`, from the source
    LEVEL_COPY_OUT, // `to` arrays, starting at `from`, to the target
    LEVEL_DELIVER,  // a last sweep, into the target, with 0 in held cells
    LEVEL_START,    // a sweep from zero, into ARRAY_GUESS
    LEVEL_RELAX,    // a sweep
    LEVEL_RESTRICT, // the residual of `from` on the level above becomes the right side
    LEVEL_PROLONG,  // adds `from` of the level below to `to`
    LEVEL_COARSEN,  // links, leaks and mass from the level above
    LEVEL_FINISH,   // loss and inverse
    // With stored coefficients, these take the place of LEVEL_RESTRICT and LEVEL_PROLONG.
    LEVEL_WEIGH,    // sets the shares
    LEVEL_RESIDUAL, // of `from`, into `to`
    LEVEL_COLLECT,  // `from` of the level above becomes the right side
    LEVEL_INTERPOLATE,
} LevelAction;

enum { LEVEL_ACTIONS = LEVEL_INTERPOLATE + 1 };

// It has no padding, so tasks can be compared whole.
typedef struct {
    int begin[3], end[3]; // the cells that it writes
    float weight;         // of a sweep. If a new right side has one, ARRAY_GUESS is started too
    short action, level, from, to;
    short by_class; // 1 if y and z count classes
    short spare;    // for the back end
} LevelTask;

// Cells outside the hierarchy: a field, or a message.
typedef struct {
    void *cells;
    Strides strides;
    bool is_double;
} Outside;

// What tasks work on.
typedef struct {
    float *memory;
    const GridLevel *levels;
    int dimensions;
    Outside source, target;
} LevelScene;

PORTABLE int class_of(int index, int size) {
    return size <= CLASSES || index < CLASS_RIM ? index
           : index < size - CLASS_RIM           ? CLASS_RIM
                                                : index - (size - CLASSES);
}

// An index of that class.
PORTABLE int class_member(int number, int size) {
    return size <= CLASSES || number <= CLASS_RIM ? number : number + (size - CLASSES);
}

#endif
