// The windows of a tile. The generator has defined real, Index, the grid's SIZE_ and WRAPS_ of each
// axis, and the sizes of kernels/cones/cones.h.
//
//      inputs          iteration 1      iteration 2
//   +-----------+
//   |           |      +---------+
//   |           |  ->  |         |  ->    +-----+
//   |           |      |         |        +-----+  wanted
//   |           |      +---------+
//   +-----------+
//
// Each field has a window, and one that a stage changes while it reads its neighbours has two,
// which take turns. Windows hold ghost cells, and do not wrap, so a stage tests for no wall.

enum { WINDOW_PLANE = WINDOW_X * WINDOW_Y, WINDOW_CELLS = WINDOW_PLANE * WINDOW_Z };

// What kernels/cell.h asks for.
typedef struct {
    int64_t step, pass;
    const double *clock, *scalars;
    const void *const *numbers; // on a CPU
    real *cells;                // of all windows
    const int *windows;         // by field: where its window starts
    Index origin[3];
    Index x, y, z; // the cell being computed, wrapped
    int place;     // and where it is in a window
} Context;

#define CELL_TABLE LIST_STORAGE
#define CELL_IN(at, window) ((at)->cells + (window))[(at)->place]
#define CELL_INJECTED(at, slot) CELL_IN(at, injection_##slot *WINDOW_CELLS)
#define CELL_HELD(at, field, X, Y, Z)                                                              \
    (&CELL_IN(                                                                                     \
        at,                                                                                        \
        (at)->windows[field_##field]))[(int)((X) - (at)->x) + (int)((Y) - (at)->y) * WINDOW_X +    \
                                       (int)((Z) - (at)->z) * WINDOW_PLANE]

PORTABLE Index wrapped(Index index, bool wraps, Index size) {
    return wraps ? (index % size + size) % size : index;
}

PORTABLE int window_place(int i, int j, int k) {
    return i + j * WINDOW_X + k * WINDOW_PLANE;
}

// Declares `at`, `x`, `y` and `z` for cell (i, j, k) of the window.
#define ENTER_CELL(tile_at)                                                                        \
    Context here = *(tile_at);                                                                     \
    const Context *at = &here;                                                                     \
    const Index x = here.x = wrapped(here.origin[0] + i, WRAPS_X, SIZE_X);                         \
    const Index y = here.y = wrapped(here.origin[1] + j, WRAPS_Y, SIZE_Y);                         \
    const Index z = here.z = wrapped(here.origin[2] + k, WRAPS_Z, SIZE_Z);                         \
    here.place = window_place(i, j, k)

PORTABLE int lesser(int a, int b) {
    return a < b ? a : b;
}

PORTABLE int greater(int a, int b) {
    return a > b ? a : b;
}

PORTABLE void exchange(int *a, int *b) {
    const int kept = *a;
    *a = *b;
    *b = kept;
}

// By the least and the greatest offset on each axis.
PORTABLE ConeBox widened(ConeBox box, int times, int x0, int x1, int y0, int y1, int z0, int z1) {
    const ConeBox wide = {
        {box.begin[0] + times * x0, box.begin[1] + times * y0, box.begin[2] + times * z0},
        {box.end[0] + times * x1, box.end[1] + times * y1, box.end[2] + times * z1}};
    return wide;
}

PORTABLE ConeBox clipped(ConeBox box, ConeBox limits) {
    for (int axis = 0; axis < DIMENSIONS; axis++) {
        box.begin[axis] = greater(box.begin[axis], limits.begin[axis]);
        box.end[axis] = lesser(box.end[axis], limits.end[axis]);
    }
    return box;
}

PORTABLE bool is_empty(ConeBox box) {
    return (box.begin[0] >= box.end[0]) | (box.begin[1] >= box.end[1]) |
           (box.begin[2] >= box.end[2]);
}

PORTABLE bool holds_cell(ConeBox box, int i, int j, int k) {
    return (i >= box.begin[0]) & (i < box.end[0]) & (j >= box.begin[1]) & (j < box.end[1]) &
           (k >= box.begin[2]) & (k < box.end[2]);
}

PORTABLE bool passes_wall(ConeBox box, ConeBox inside) {
    bool passes = false;
    for (int axis = 0; axis < DIMENSIONS; axis++)
        passes |= (box.begin[axis] < inside.begin[axis]) | (box.end[axis] > inside.end[axis]);
    return passes;
}

// The ghost cells of a box past one side, but for those past an earlier one. It may be empty.
PORTABLE ConeBox ghosts_of(ConeBox box, ConeBox inside, int side) {
    for (int axis = 0; axis < DIMENSIONS; axis++) {
        if (side > 2 * axis)
            box.begin[axis] = greater(box.begin[axis],
                                      side == 2 * axis + 1 ? inside.end[axis] : inside.begin[axis]);
        if (side == 2 * axis || side > 2 * axis + 1)
            box.end[axis] =
                lesser(box.end[axis], side == 2 * axis ? inside.begin[axis] : inside.end[axis]);
    }
    return box;
}

PORTABLE double plain_nan(double value) {
    return value == value ? value : partial_nan();
}

// Some cells in memory.
typedef struct {
    real *first; // as a source, NULL gives zeros
    int64_t pitch, plane;
} Brick;

// Whether a tile loads a field.
PORTABLE bool is_input(int field, int sampling);

// Adds weight times the values of a sampling at a cell to its columns, which are `stride` apart.
PORTABLE void add_to_columns(int sampling, const Context *tile_at, int i, int j, int k,
                             double weight, double *columns, int stride);
