#include "model/points.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "model/elementary.h"

#include <inttypes.h>
#include <stdlib.h>

// In cells. A position such as 7*dx means that cell, whichever way it was rounded.
static const double snap = 1e-9;

// Hicks (2002), for a half-width of 4 cells.
static const double kaiser_shape = 6.31;

// A point's position along an axis in cells, where cell i is at i. Periodic axes are wrapped.
static double position_in_cells(const PointSet *set, const Grid *grid, int64_t point, int axis) {
    if (axis >= grid->dimensions)
        return 0;
    double size = (double)grid->size[axis];
    double position = set->positions[point * grid->dimensions + axis];
    double cells = (position - grid->origin[axis]) / grid->spacing[axis];
    cells -= grid->node_centred ? 0 : 0.5;
    if (grid->periodic[axis] && isfinite(cells))
        cells = cusim_mod(cells, size);
    if (fabs(cells - rint(cells)) <= snap + 0x1p-50 * fabs(cells))
        cells = rint(cells);
    return grid->periodic[axis] && cells == size ? 0 : cells;
}

Box points_support(const PointSet *set, const Grid *grid, int64_t point) {
    Box box;
    for (int axis = 0; axis < AXES; axis++) {
        double cells = position_in_cells(set, grid, point, axis);
        int width = cells == floor(cells) ? 1 : points_width(set);
        box.begin[axis] = (int64_t)floor(cells) - (width - 1) / 2;
        box.end[axis] = box.begin[axis] + width;
    }
    return box;
}

void points_home(const PointSet *set, const Grid *grid, int64_t point, int64_t cell[AXES]) {
    for (int axis = 0; axis < AXES; axis++)
        cell[axis] = greatest(0, (int64_t)floor(position_in_cells(set, grid, point, axis)));
}

static Status check_inside(const PointSet *set, const Grid *grid, int64_t point, int axis,
                           Error *error) {
    double cells = position_in_cells(set, grid, point, axis);
    double rim = grid->node_centred ? 0 : 0.5, last = (double)grid->size[axis] - 1;
    if (isfinite(cells) &&
        (grid->periodic[axis] || (cells >= -rim - snap && cells <= last + rim + snap)))
        return STATUS_OK;
    return error_at(error, set->place,
                    "points.%.80s: point %" PRId64 " has %c = %.10g, which is beyond a wall: the "
                    "grid runs from %.10g to %.10g",
                    set->name, point, 'x' + axis, set->positions[point * grid->dimensions + axis],
                    grid->origin[axis],
                    grid->origin[axis] + (last + 2 * rim) * grid->spacing[axis]);
}

static Status check_support(const PointSet *set, const Grid *grid, int64_t point, Error *error) {
    Box box = points_support(set, grid, point);
    const char *advice =
        set->stays_inside
            ? "where a definition with walls of its own cannot be sampled: store it in a field "
              "first"
            : "and is injected. Say how that part folds back: image = 1 for a wall that lets "
              "nothing through, -1 for one that holds the value, or 0 to drop it";
    for (int axis = 0; axis < AXES; axis++)
        if (!grid->periodic[axis] && (box.begin[axis] < 0 || box.end[axis] > grid->size[axis]))
            return error_at(
                error, set->place,
                "points.%.80s: point %" PRId64 " has a part of its weight past %c_%s, %s",
                set->name, point, 'x' + axis, box.begin[axis] < 0 ? "min" : "max", advice);
    return STATUS_OK;
}

Status points_check(const PointSet *set, const Grid *grid, Error *error) {
    for (int64_t point = 0; point < set->count; point++) {
        for (int axis = 0; axis < grid->dimensions; axis++)
            TRY(check_inside(set, grid, point, axis, error));
        if (set->stays_inside || (set->is_injected && !set->has_image))
            TRY(check_support(set, grid, point, error));
    }
    return STATUS_OK;
}

// The Bessel function I0 at 2 sqrt(y). Up to the Kaiser window's y, later terms are below rounding.
static double bessel_series(double y) {
    double sum = 1;
    for (int k = 20; k > 0; k--)
        sum = 1 + sum * (y / (k * k));
    return sum;
}

static void weigh_sinc(double fraction, double weights[WIDEST_POINT]) {
    const double widest = kaiser_shape * kaiser_shape / 4, peak = bessel_series(widest);
    // All the sines are this one, but for their signs.
    double sine = cusim_sin(M_PI * fmin(fraction, 1 - fraction));
    for (int i = 0, cell = 1 - WIDEST_POINT / 2; i < WIDEST_POINT; i++, cell++) {
        double r = fraction - cell;
        weights[i] = (cell % 2 ? -sine : sine) / (M_PI * r) *
                     bessel_series(widest * (1 - r * r / 16)) / peak;
    }
}

void points_weigh(const PointSet *set, const Grid *grid, int64_t point,
                  double weights[AXES][WIDEST_POINT]) {
    for (int axis = 0; axis < AXES; axis++) {
        double cells = position_in_cells(set, grid, point, axis), fraction = cells - floor(cells);
        weights[axis][0] = 1 - fraction;
        weights[axis][1] = fraction;
        if (fraction != 0 && set->interpolation == INTERPOLATION_SINC)
            weigh_sinc(fraction, weights[axis]);
    }
}

// A point's weights on one axis, once all are inside the grid, each over the width of its cell.
typedef struct {
    int count;
    int64_t indices[WIDEST_POINT];
    double weights[WIDEST_POINT];
} Folded;

static Folded fold_axis(const PointSet *set, const Grid *grid, int axis, const Box *support,
                        const double weights[WIDEST_POINT]) {
    Folded folded = {0};
    int64_t size = grid->size[axis], gap = !grid->node_centred;
    for (int i = 0; i < box_extent(support, axis); i++) {
        int64_t index = support->begin[axis] + i;
        double weight = weights[i];
        if (grid->periodic[axis])
            index = cusim_wrap(index, size);
        while (index < 0 || index >= size) {
            index = index < 0 ? -index - gap : 2 * (size - 1) - index + gap;
            weight *= set->image;
        }
        int at = 0;
        while (at < folded.count && folded.indices[at] != index)
            at++;
        folded.count += at == folded.count;
        folded.indices[at] = index;
        folded.weights[at] += weight;
    }
    for (int i = 0; axis < grid->dimensions && i < folded.count; i++) {
        bool is_half = grid->node_centred && grid_has_rim(grid, axis) &&
                       (folded.indices[i] == 0 || folded.indices[i] == size - 1);
        folded.weights[i] /= grid->spacing[axis] * (is_half ? 0.5 : 1);
    }
    return folded;
}

typedef struct {
    int64_t cell;
    SpreadTerm term;
} Share;

static int by_cell(const void *first, const void *second) {
    const Share *a = first, *b = second;
    if (a->cell != b->cell)
        return a->cell < b->cell ? -1 : 1;
    return (a->term.point > b->term.point) - (a->term.point < b->term.point);
}

static Share *add_shares(const PointSet *set, const Grid *grid, int64_t point, Share *next) {
    Box support = points_support(set, grid, point);
    double weights[AXES][WIDEST_POINT] = {{0}};
    points_weigh(set, grid, point, weights);
    Folded axes[AXES];
    for (int axis = 0; axis < AXES; axis++)
        axes[axis] = fold_axis(set, grid, axis, &support, weights[axis]);
    for (int z = 0; z < axes[2].count; z++)
        for (int y = 0; y < axes[1].count; y++)
            for (int x = 0; x < axes[0].count; x++) {
                int64_t row = axes[2].indices[z] * grid->size[1] + axes[1].indices[y];
                double weight = axes[2].weights[z] * axes[1].weights[y] * axes[0].weights[x];
                if (weight != 0)
                    *next++ = (Share){row * grid->size[0] + axes[0].indices[x], {weight, point}};
            }
    return next;
}

PointSpread spread_new(const PointSet *set, const Grid *grid) {
    size_t count = 0;
    for (int64_t point = 0; point < set->count; point++) {
        Box support = points_support(set, grid, point);
        count += (size_t)box_cells(&support);
    }
    Share *shares = memory_new(count, sizeof *shares), *end = shares;
    for (int64_t point = 0; point < set->count; point++)
        end = add_shares(set, grid, point, end);
    count = (size_t)(end - shares);
    qsort(shares, count, sizeof *shares, by_cell);
    PointSpread spread = {memory_new(count, sizeof(int64_t)),
                          memory_new(count + 1, sizeof(int64_t)),
                          .terms = memory_new(count, sizeof(SpreadTerm))};
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || shares[i].cell != shares[i - 1].cell)
            spread.cells[spread.count++] = shares[i].cell;
        spread.starts[spread.count] = (int64_t)i + 1;
        spread.terms[i] = shares[i].term;
    }
    free(shares);
    return spread;
}

void spread_free(PointSpread *spread) {
    free(spread->cells);
    free(spread->starts);
    free(spread->terms);
    *spread = (PointSpread){0};
}

int64_t spread_find(const PointSpread *spread, int64_t cell) {
    int64_t low = 0, high = spread->count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (spread->cells[middle] < cell)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
