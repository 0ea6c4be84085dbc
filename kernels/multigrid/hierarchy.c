#include "kernels/multigrid/hierarchy.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

_Static_assert((int)CLASS_RIM == (int)UNIFORM_RIM, "classes must tell the rim's cells apart");

// Computing a level of this many cells takes about as long as the messages that would share it out.
enum { MOST_REPLICATED_CELLS = 16384 };

enum { LINE_FLOATS = 16, SPARE_CELLS = 4 };

// Sweeps smooth only along the strongest links, so only those axes may be halved. Halving weakens
// an axis fourfold, and this ratio keeps the others nearest to it.
static const double least_halved_strength = 0.45;

// Fills in `halves`, and returns whether there is any axis to halve.
static bool choose_axes(GridLevel *level, double strength[AXES]) {
    double strongest = 0;
    bool any = false;
    for (int axis = 0; axis < AXES; axis++)
        strongest = fmax(strongest, level->size[axis] > 1 ? strength[axis] : 0);
    for (int axis = 0; axis < AXES; axis++) {
        level->halves[axis] =
            level->size[axis] > 1 && !(strength[axis] < least_halved_strength * strongest);
        strength[axis] /= level->halves[axis] ? 4 : 1;
        any |= level->halves[axis];
    }
    return any;
}

static void list_levels(Hierarchy *hierarchy, const Multigrid *multigrid, Arena *arena) {
    GridLevel *levels = NULL, level = {.is_uniform = multigrid->uniform[0] != NO_NODE};
    double strength[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        level.size[axis] = (int)hierarchy->grid.size[axis];
        level.periodic[axis] = hierarchy->grid.periodic[axis];
        strength[axis] = multigrid->strength[axis];
    }
    for (bool more = true; more;) {
        more = choose_axes(&level, strength);
        *APPEND(levels, hierarchy->count) = level;
        for (int axis = 0; axis < AXES; axis++)
            level.size[axis] = (level.size[axis] + level.halves[axis]) >> level.halves[axis];
    }
    hierarchy->levels = arena_copy(arena, levels, (size_t)hierarchy->count, sizeof *levels);
    free(levels);
}

static Strides add_arrays(Hierarchy *hierarchy, const Box *box, int count) {
    int64_t start = box->begin[0] - cusim_wrap(box->begin[0], 4);
    int64_t unit = box_extent(box, 0) > LONGEST_LOOSE_ROW ? LINE_FLOATS : 1;
    Strides strides = {.pitch = round_up(box->end[0] - start + SPARE_CELLS, unit)};
    strides.plane = strides.pitch * box_extent(box, 1);
    strides.step = round_up(strides.plane * box_extent(box, 2), LINE_FLOATS) + LINE_FLOATS;
    strides.origin = hierarchy->floats + LINE_FLOATS - start - box->begin[1] * strides.pitch -
                     box->begin[2] * strides.plane;
    hierarchy->floats += count * strides.step;
    return strides;
}

static void lay_out(Hierarchy *hierarchy, int number) {
    GridLevel *level = &hierarchy->levels[number];
    int count = ARRAY_COUNT(hierarchy->grid.dimensions) - ARRAY_LINKS;
    for (int axis = 0; axis < AXES; axis++)
        level->wraps[axis] =
            level->periodic[axis] && !(hierarchy->cut[axis] && number < hierarchy->split_count);
    Box held = hierarchy_held(hierarchy, number, &hierarchy->block, LEVEL_HALO);
    Box classes = hierarchy_classes(hierarchy, number);
    level->begin = hierarchy->floats;
    level->vectors = add_arrays(hierarchy, &held, ARRAY_LINKS);
    level->coefficients = add_arrays(hierarchy, level->is_uniform ? &classes : &held, count);
    level->end = hierarchy->floats += LINE_FLOATS; // reads may pass the last row's spare cells
}

Hierarchy hierarchy_new(const Grid *grid, const Multigrid *multigrid, const Box *block,
                        unsigned cut, Arena *arena) {
    Hierarchy hierarchy = {.grid = *grid, .block = *block};
    list_levels(&hierarchy, multigrid, arena);
    for (int axis = 0; axis < AXES; axis++)
        hierarchy.cut[axis] = cut >> axis & 1;
    for (int level = 0; level < hierarchy.count; level++) {
        Box whole = hierarchy_whole(&hierarchy, level);
        hierarchy.split_count += cut && box_cells(&whole) > MOST_REPLICATED_CELLS;
    }
    for (int level = 0; level < hierarchy.count && box_cells(block) > 0; level++)
        lay_out(&hierarchy, level);
    return hierarchy;
}

Box hierarchy_whole(const Hierarchy *hierarchy, int level) {
    const int *size = hierarchy->levels[level].size;
    return (Box){.end = {size[0], size[1], size[2]}};
}

Box hierarchy_owned(const Hierarchy *hierarchy, int level, const Box *block) {
    Box box = *block;
    for (const GridLevel *above = hierarchy->levels; above < hierarchy->levels + level; above++)
        for (int axis = 0; axis < AXES; axis++) {
            box.begin[axis] = divide_up(box.begin[axis], 1 + above->halves[axis]);
            box.end[axis] = divide_up(box.end[axis], 1 + above->halves[axis]);
        }
    return box;
}

Box hierarchy_held(const Hierarchy *hierarchy, int level, const Box *block, int margin) {
    Box whole = hierarchy_whole(hierarchy, level), box = hierarchy_owned(hierarchy, level, block);
    if (level >= hierarchy->split_count)
        return whole;
    for (int axis = 0; axis < AXES; axis++) {
        box.begin[axis] -= margin;
        box.end[axis] += margin;
        if (!hierarchy->cut[axis] || !hierarchy->grid.periodic[axis]) {
            box.begin[axis] = greatest(box.begin[axis], 0);
            box.end[axis] = least(box.end[axis], whole.end[axis]);
        }
    }
    return box;
}

Box hierarchy_classes(const Hierarchy *hierarchy, int level) {
    const int *size = hierarchy->levels[level].size;
    int margin = hierarchy->cut[0] && hierarchy->grid.periodic[0] ? LEVEL_HALO : 0;
    return (Box){{-margin}, {size[0] + margin, least(size[1], CLASSES), least(size[2], CLASSES)}};
}

static void add_size(const Hierarchy *hierarchy, int level, Text *text) {
    for (int axis = 0; axis < hierarchy->grid.dimensions; axis++)
        text_printf(text, "%s%d", axis ? " x " : "", hierarchy->levels[level].size[axis]);
}

void hierarchy_describe(const Hierarchy *hierarchy, Text *text) {
    enum { SHOWN = 3 };
    text_printf(text, "%d level%s (", hierarchy->count, hierarchy->count == 1 ? "" : "s");
    for (int level = 0; level < hierarchy->count; level++) {
        if (level >= SHOWN && level < hierarchy->count - 1)
            continue;
        text_add(text, level == 0 ? "" : level > SHOWN ? ", ..., " : ", ");
        add_size(hierarchy, level, text);
    }
    text_add(text, ")");
    if (hierarchy->split_count > 0)
        text_printf(text, ", %d of them cut among the ranks", hierarchy->split_count);
    text_printf(text, ", %s coefficients, ", hierarchy->levels->is_uniform ? "constant" : "stored");
    text_add_size(text, (double)hierarchy->floats * sizeof(float));
}
