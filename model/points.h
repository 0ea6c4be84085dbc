// Points that lie anywhere between the cells, and the weights that tie them to the grid.
#ifndef CUSIM_MODEL_POINTS_H
#define CUSIM_MODEL_POINTS_H

#include "base/error.h"
#include "model/grid.h"

typedef enum { INTERPOLATION_LINEAR, INTERPOLATION_SINC } Interpolation;

enum { MOST_POINTS = 1 << 24, WIDEST_POINT = 8 };

typedef struct {
    const char *name;
    const double *positions; // a row for each point, with a number for each axis of the grid
    int64_t count;
    Interpolation interpolation;
    bool has_image, is_injected;
    bool stays_inside; // a definition with walls of its own is sampled there
    double image;      // the factor with which a weight past a wall folds back
    Place place;
} PointSet;

// How many cells a point has on an axis, unless it lies on one.
static inline int points_width(const PointSet *set) {
    return set->interpolation == INTERPOLATION_SINC ? WIDEST_POINT : 2;
}

// Refuses a point beyond a wall, and one that has a weight past a wall where none may be.
MUST_CHECK Status points_check(const PointSet *set, const Grid *grid, Error *error);

// The rest are for sets that pass that check.

// The cells in which a point has a weight. They may pass the ends of the grid, even periodic ones.
Box points_support(const PointSet *set, const Grid *grid, int64_t point);

// The cell of the grid that a point is filed under. Its support, and the mirror images of that, lie
// within half of points_width of it.
void points_home(const PointSet *set, const Grid *grid, int64_t point, int64_t cell[AXES]);

// A weight for each index of the support, on each axis. None is 0.
void points_weigh(const PointSet *set, const Grid *grid, int64_t point,
                  double weights[AXES][WIDEST_POINT]);

typedef struct {
    double weight; // over the cell's volume
    int64_t point;
} SpreadTerm;

// The cells of the grid that injecting a set changes, with the terms of each in the points' order.
typedef struct {
    int64_t *cells;  // their numbers in storage order, rising
    int64_t *starts; // of each cell's terms, and then the end
    SpreadTerm *terms;
    int64_t count;
} PointSpread;

PointSpread spread_new(const PointSet *set, const Grid *grid);
void spread_free(PointSpread *spread);

// The place of the first cell whose number is at least `cell`, or spread->count.
int64_t spread_find(const PointSpread *spread, int64_t cell);

#endif
