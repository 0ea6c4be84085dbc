// A lattice is laid over the grid, and each of its cells that holds any work is a tile, trimmed to
// that work.
#include "kernels/cones/tiles.h"

#include "model/arithmetic.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { FEW_POINTS = 16 };

_Static_assert((int)CONE_POINT_WIDTH == (int)WIDEST_POINT, "a tile takes any point");

typedef struct {
    int64_t origin[AXES];
    const int64_t *unit;
    Graph known; // the set of the cells that have work
    Box *boxes;  // in that order
    int count;
} Tiler;

static Box one_cell(const int64_t cell[AXES]) {
    return (Box){{cell[0], cell[1], cell[2]}, {cell[0] + 1, cell[1] + 1, cell[2] + 1}};
}

// The first cell of the lattice's cell that holds an index.
static int64_t tiler_floor(const Tiler *tiler, int axis, int64_t index) {
    return index - cusim_wrap(index - tiler->origin[axis], tiler->unit[axis]);
}

// Adds work within one cell of the lattice, and returns the number of its tile.
static int add_work(Tiler *tiler, Box box) {
    Node key = {.integer = tiler_floor(tiler, 0, box.begin[0]),
                .real = (double)tiler_floor(tiler, 1, box.begin[1]),
                .slot = (int32_t)(tiler_floor(tiler, 2, box.begin[2]) >> 31),
                .offset = {(int32_t)(tiler_floor(tiler, 2, box.begin[2]) & INT32_MAX)}};
    int number = graph_add(&tiler->known, key) - 1;
    if (number == tiler->count)
        *APPEND(tiler->boxes, tiler->count) = box;
    Box *tile = &tiler->boxes[number];
    for (int axis = 0; axis < AXES; axis++) {
        tile->begin[axis] = least(tile->begin[axis], box.begin[axis]);
        tile->end[axis] = greatest(tile->end[axis], box.end[axis]);
    }
    return number;
}

// Adds the owned cells of a box that may wrap, cutting it along `axis` and those below.
static void add_box(Tiler *tiler, const Grid *grid, const Box *owned, Box box, int axis) {
    if (axis < 0) {
        add_work(tiler, box);
        return;
    }
    int64_t size = grid->size[axis], begin = box.begin[axis];
    int64_t end = grid->periodic[axis] ? least(box.end[axis], begin + size) : box.end[axis];
    for (int64_t index = grid->periodic[axis] ? begin : greatest(begin, 0), count; index < end;
         index += count) {
        int64_t first = grid->periodic[axis] ? cusim_wrap(index, size) : index;
        int64_t next = tiler_floor(tiler, axis, first) + tiler->unit[axis];
        count = least(end - index, least(next, size) - first);
        if (count <= 0)
            return;
        box.begin[axis] = greatest(first, owned->begin[axis]);
        box.end[axis] = least(first + count, owned->end[axis]);
        if (box.begin[axis] < box.end[axis])
            add_box(tiler, grid, owned, box, axis - 1);
    }
}

static bool injects_set(const Cones *cones, int set) {
    const Program *program = cones->program;
    for (int i = 0; i < program->injection_count; i++)
        if (cones->injection_windows[i] >= 0 && program->injections[i].set == set)
            return true;
    return false;
}

// The cells that a point changes by the end of a pass. An image lies within the support.
static Box reached_cells(const Cones *cones, const PointSet *set, int64_t point) {
    const Grid *grid = &cones->program->grid;
    Box box = points_support(set, grid, point);
    for (int axis = 0; axis < AXES; axis++) {
        int64_t before = cones->depth - 1;
        box.begin[axis] -= cones->spread.high[axis] + before * cones->reach.high[axis];
        box.end[axis] -= cones->spread.low[axis] + before * cones->reach.low[axis];
    }
    return box;
}

// The lattice starts at the first source, so that a lone one takes the fewest tiles.
static Tiler find_source_tiles(const Cones *cones, const Box *owned) {
    const Program *program = cones->program;
    Tiler tiler = {.unit = cones->source_tile};
    bool has_origin = false;
    for (int set = 0; set < program->point_set_count; set++)
        for (int64_t point = 0, count = injects_set(cones, set) ? program->points[set].count : 0;
             point < count; point++) {
            Box box = reached_cells(cones, &program->points[set], point);
            if (!has_origin)
                memcpy(tiler.origin, box.begin, sizeof tiler.origin);
            has_origin = true;
            add_box(&tiler, &program->grid, owned, box, AXES - 1);
        }
    return tiler;
}

// `numbers`, unless it is NULL, gets each point's tile, or -1.
static Tiler find_point_tiles(const Cones *cones, const Sampling *sampling, const Box *owned,
                              int *numbers) {
    const Program *program = cones->program;
    const PointSet *set = &program->points[sampling->set];
    Tiler tiler = {.unit = cones->point_tile};
    for (int64_t point = 0; point < set->count; point++) {
        int64_t home[AXES];
        points_home(set, &program->grid, point, home);
        Box box = box_overlap(one_cell(home), owned);
        int number = box_cells(&box) == 0 ? -1 : add_work(&tiler, box);
        if (numbers)
            numbers[point] = number;
    }
    for (int axis = 0; axis < AXES; axis++) {
        int reach = cones_sampling_reach(program, sampling, axis);
        for (Box *box = tiler.boxes; box && box < tiler.boxes + tiler.count; box++) {
            box->begin[axis] -= reach;
            box->end[axis] += reach;
        }
    }
    return tiler;
}

static void tiler_free(Tiler *tiler) {
    graph_free(&tiler->known);
    free(tiler->boxes);
}

static Box widened(const Cones *cones, Box box, int iterations) {
    for (int axis = 0; axis < AXES; axis++) {
        box.begin[axis] += (int64_t)iterations * cones->reach.low[axis];
        box.end[axis] += (int64_t)iterations * cones->reach.high[axis];
    }
    return box;
}

static Box within_walls(const Grid *grid, Box box) {
    for (int axis = 0; axis < AXES; axis++)
        if (!grid->periodic[axis]) {
            box.begin[axis] = greatest(box.begin[axis], 0);
            box.end[axis] = least(box.end[axis], grid->size[axis]);
        }
    return box;
}

static ConeBox in_window(const ConeTile *tile, const Box *box) {
    ConeBox own;
    for (int axis = 0; axis < AXES; axis++) {
        own.begin[axis] = (int)(box->begin[axis] - tile->origin[axis]);
        own.end[axis] = (int)(box->end[axis] - tile->origin[axis]);
    }
    return own;
}

// Lists the sources of a set in the row of `cells` at y and z.
static void add_row_sources(const Cones *cones, const PointSpread *spread, ConeSource source,
                            const Box *cells, const int64_t row[AXES], Tiles *tiles) {
    const int64_t *size = cones->program->grid.size, *origin = tiles->tiles[tiles->count].origin;
    int64_t number =
        (cusim_wrap(row[2], size[2]) * size[1] + cusim_wrap(row[1], size[1])) * size[0];
    int64_t place =
        ((row[2] - origin[2]) * cones->window[1] + row[1] - origin[1]) * cones->window[0];
    for (int64_t x = cells->begin[0], count; x < cells->end[0]; x += count) {
        int64_t first = number + cusim_wrap(x, size[0]);
        count = least(cells->end[0] - x, number + size[0] - first);
        for (int64_t i = spread_find(spread, first);
             i < spread->count && spread->cells[i] < first + count; i++)
            *APPEND(tiles->sources, tiles->source_count) = (ConeSource){
                (int)(place + x - origin[0] + spread->cells[i] - first), source.set,
                source.first + spread->starts[i], source.first + spread->starts[i + 1]};
    }
}

static void add_sources(const Cones *cones, const PointSpread *spreads, const Box *cells,
                        Tiles *tiles) {
    ConeSource source = {0}; // with the first term of its set
    for (; source.set < cones->program->point_set_count; source.set++) {
        const PointSpread *spread = &spreads[source.set];
        if (spread->count == 0)
            continue;
        for (int64_t z = cells->begin[2]; injects_set(cones, source.set) && z < cells->end[2]; z++)
            for (int64_t y = cells->begin[1]; y < cells->end[1]; y++)
                add_row_sources(cones, spread, source, cells, (int64_t[]){0, y, z}, tiles);
        source.first += spread->starts[spread->count];
    }
}

static void add_tile(const Cones *cones, const Box *wanted, int iterations, const Box *owned,
                     const PointSpread *spreads, Tiles *tiles) {
    const Grid *grid = &cones->program->grid;
    Box window = widened(cones, *wanted, iterations), inside = within_walls(grid, window);
    ConeTile *tile = &tiles->tiles[tiles->count];
    *tile = (ConeTile){.first_source = tiles->source_count, .first_result = tiles->cells};
    for (int axis = 0; axis < AXES; axis++) {
        assert(box_extent(&window, axis) <= cones->window[axis]);
        tile->origin[axis] = window.begin[axis];
        tiles->reads_halos |=
            box_extent(owned, axis) < grid->size[axis] &&
            (inside.begin[axis] < owned->begin[axis] || inside.end[axis] > owned->end[axis]);
    }
    tile->wanted = in_window(tile, wanted);
    tile->inside = in_window(tile, &inside);
    add_sources(cones, spreads, &inside, tiles);
    tile->source_count = (int)(tiles->source_count - tile->first_source);
    tile->first_term = tile->source_count > 0 ? tiles->sources[tile->first_source].first : 0;
    tiles->cells += box_cells(wanted);
    tiles->count++;
}

static void add_points(const Cones *cones, const PointSet *set, const int *numbers, Tiles *tiles) {
    const Grid *grid = &cones->program->grid;
    for (int64_t point = 0; point < set->count; point++)
        if (numbers[point] >= 0)
            tiles->tiles[numbers[point]].point_count++;
    for (ConeTile *tile = tiles->tiles; tile < tiles->tiles + tiles->count; tile++) {
        tile->first_point = tiles->point_count;
        tiles->point_count += tile->point_count;
        tile->point_count = 0;
    }
    tiles->points = memory_new((size_t)tiles->point_count, sizeof *tiles->points);
    for (int64_t point = 0; point < set->count; point++) {
        if (numbers[point] < 0)
            continue;
        ConeTile *tile = &tiles->tiles[numbers[point]];
        ConePoint *own = &tiles->points[tile->first_point + tile->point_count++];
        Box support = points_support(set, grid, point);
        for (int axis = 0; axis < AXES; axis++) {
            own->first[axis] = (int)(support.begin[axis] - tile->origin[axis]);
            own->count[axis] = (int)box_extent(&support, axis);
        }
        own->number = point;
        points_weigh(set, grid, point, own->weights);
    }
}

Tiles tiles_new(const Cones *cones, int sampling, const Box *owned, const PointSpread *spreads) {
    const Program *program = cones->program;
    const Sampling *own = sampling == NO_SAMPLING ? NULL : &program->samplings[sampling];
    int *numbers = own ? memory_new((size_t)program->points[own->set].count, sizeof(int)) : NULL;
    Tiler tiler =
        own ? find_point_tiles(cones, own, owned, numbers) : find_source_tiles(cones, owned);
    int iterations = own ? (int)greatest(0, cones->depth - 1) : cones->depth;
    Tiles tiles = {.tiles = memory_new((size_t)tiler.count, sizeof(ConeTile))};
    for (int i = 0; i < tiler.count; i++)
        add_tile(cones, &tiler.boxes[i], iterations, owned, spreads, &tiles);
    if (own)
        add_points(cones, &program->points[own->set], numbers, &tiles);
    free(numbers);
    tiler_free(&tiler);
    return tiles;
}

void tiles_free(Tiles *tiles) {
    free(tiles->tiles);
    free(tiles->points);
    free(tiles->sources);
}

// The inputs count as one more iteration.
static double cone_cells(const Cones *cones, const Box *wanted, int iterations) {
    double cells = 0;
    for (int i = 0; i <= iterations; i++) {
        Box box = widened(cones, *wanted, i);
        cells +=
            (double)box_extent(&box, 0) * (double)box_extent(&box, 1) * (double)box_extent(&box, 2);
    }
    return cells;
}

static double tiler_work(const Cones *cones, Tiler tiler, int iterations) {
    double cells = 0;
    for (int i = 0; i < tiler.count; i++)
        cells += cone_cells(cones, &tiler.boxes[i], iterations);
    tiler_free(&tiler);
    return cells;
}

static double lone_source_work(const Cones *cones, const PointSet *set) {
    Box tile = {{0}, {1, 1, 1}};
    double count = 1;
    for (int axis = 0; axis < cones->program->grid.dimensions; axis++) {
        int64_t span = (int64_t)cones->reach.high[axis] - cones->reach.low[axis];
        int64_t cells = points_width(set) + (cones->depth - 1) * span;
        int64_t tiles = divide_up(cells, cones->source_tile[axis]);
        tile.end[axis] = divide_up(cells, tiles);
        count *= (double)tiles;
    }
    return count * cone_cells(cones, &tile, cones->depth);
}

static double source_work(const Cones *cones) {
    const Program *program = cones->program;
    double cells = 0;
    int64_t count = 0;
    for (int set = 0; set < program->point_set_count; set++)
        if (injects_set(cones, set)) {
            count += program->points[set].count;
            cells +=
                (double)program->points[set].count * lone_source_work(cones, &program->points[set]);
        }
    Box grid = grid_box(&program->grid);
    return count <= FEW_POINTS ? cells
                               : tiler_work(cones, find_source_tiles(cones, &grid), cones->depth);
}

static double sampling_work(const Cones *cones, const Sampling *sampling) {
    const Program *program = cones->program;
    int64_t count = program->points[sampling->set].count;
    Box grid = grid_box(&program->grid), tile = {{0}, {0}};
    for (int axis = 0; axis < AXES; axis++)
        tile.end[axis] = 1 + 2 * cones_sampling_reach(program, sampling, axis);
    double cells =
        count <= FEW_POINTS
            ? (double)count * cone_cells(cones, &tile, cones->depth - 1)
            : tiler_work(cones, find_point_tiles(cones, sampling, &grid, NULL), cones->depth - 1);
    // Few passes then have an entry, and it is due early in some of those.
    return sampling->every > cones->depth ? cells * cones->depth / (double)sampling->every / 2
                                          : cells;
}

double tiles_work(const Cones *cones) {
    double cells = source_work(cones);
    for (int i = 0; i < cones->sampling_count; i++)
        cells += sampling_work(cones, &cones->program->samplings[cones->samplings[i]]);
    return cells;
}
