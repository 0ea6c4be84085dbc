#include "model/lower/boundary.h"

#include "model/lower/settings.h"

#include <inttypes.h>
#include <string.h>

const Wall *boundary_wall(const Model *model, int field, int axis, int side) {
    const Wall *own = &model->fields[field].boundary.walls[axis][side];
    return own->kind != WALL_UNSET ? own : &model->boundary.walls[axis][side];
}

static const char *boundary_key(int axis, int side) {
    static const char *const keys[AXES][2] = {
        {"x_min", "x_max"}, {"y_min", "y_max"}, {"z_min", "z_max"}};
    return keys[axis][side];
}

static Status check_axes(Lowering *lowering, const ModelBoundary *boundary) {
    int dimensions = lowering->program->grid.dimensions;
    for (int axis = dimensions; axis < AXES; axis++)
        for (int side = 0; side < 2; side++)
            if (boundary->walls[axis][side].names_axis)
                return error_at(lowering->error, boundary->walls[axis][side].place,
                                "this boundary names the %c axis, which this %dD grid lacks",
                                axis_letter(axis), dimensions);
    return STATUS_OK;
}

static Status resolve_axis(Lowering *lowering, int axis) {
    const Model *model = lowering->model;
    const Wall *first = boundary_wall(model, 0, axis, 0);
    bool periodic = lowering->program->grid.periodic[axis] = first->kind == WALL_PERIODIC;
    for (int i = 0; i < 2 * model->field_count; i++) {
        const Wall *wall = boundary_wall(model, i / 2, axis, i % 2);
        if (wall->kind == WALL_VALUE && model->node_centred)
            return error_at(lowering->error, wall->place,
                            "a value boundary needs a cell grid: on a node grid, hold the rim by "
                            "ending the statement with 'where interior'");
        if ((wall->kind == WALL_PERIODIC) == periodic)
            continue;
        int yes = periodic ? 0 : i, no = periodic ? i : 0;
        return error_at(lowering->error, wall->kind == WALL_UNSET ? first->place : wall->place,
                        "the boundary is periodic at %s of '%.80s', but not at %s of '%.80s': an "
                        "axis is periodic on both sides and for every field, or not at all",
                        boundary_key(axis, yes % 2), model->fields[yes / 2].name,
                        boundary_key(axis, no % 2), model->fields[no / 2].name);
    }
    return STATUS_OK;
}

Status boundary_resolve(Lowering *lowering) {
    const Model *model = lowering->model;
    TRY(check_axes(lowering, &model->boundary));
    for (int field = 0; field < model->field_count; field++)
        TRY(check_axes(lowering, &model->fields[field].boundary));
    for (int axis = 0; axis < lowering->program->grid.dimensions; axis++)
        TRY(resolve_axis(lowering, axis));
    return STATUS_OK;
}

static void describe_wall(const Wall *wall, Text *words) {
    static const char *const kinds[] = {"zero",    "zero",   "constant", "periodic", "nearest",
                                        "reflect", "mirror", "value",    "gradient"};
    if (!formula_given(&wall->g) && !formula_given(&wall->transfer)) {
        text_add(words, wall->kind == WALL_GRADIENT ? "no_flux" : kinds[wall->kind]);
        return;
    }
    text_printf(words, "%s = ", kinds[wall->kind]);
    settings_spell(words, wall->g.text, wall->g.number);
    if (formula_given(&wall->transfer)) {
        text_add(words, ", transfer = ");
        settings_spell(words, wall->transfer.text, wall->transfer.number);
    }
}

static bool same_text(const Text *a, const Text *b) {
    return strcmp(text_string(a), text_string(b)) == 0;
}

void boundary_describe(const Lowering *lowering, int field, Text *words) {
    int count = 2 * lowering->program->grid.dimensions;
    Text sides[2 * AXES] = {0};
    bool all_same = true;
    for (int i = 0; i < count; i++) {
        describe_wall(boundary_wall(lowering->model, field, i / 2, i % 2), &sides[i]);
        all_same &= same_text(&sides[i], &sides[0]);
    }
    if (all_same)
        text_add(words, text_string(&sides[0]));
    for (int i = 0; i < count && !all_same; i++) {
        bool whole_axis = i % 2 == 0 && same_text(&sides[i], &sides[i + 1]);
        text_printf(words, "%s%.*s: %s", i ? "; " : "", whole_axis ? 1 : 5,
                    boundary_key(i / 2, i % 2), text_string(&sides[i]));
        i += whole_axis;
    }
    for (int i = 0; i < count; i++)
        text_free(&sides[i]);
}

static Status check_side(Lowering *lowering, int field, int axis, int side, Overhang overhang) {
    const ModelField *named = &lowering->model->fields[field];
    const Wall *wall = boundary_wall(lowering->model, field, axis, side);
    const Grid *grid = &lowering->program->grid;
    const Source *source = lowering->roots[overhang.root].source;
    if (!lowering->assigned[field] && formula_given(&wall->g) &&
        named->boundary.walls[axis][side].kind == WALL_UNSET)
        return error_at(lowering->error, named->place,
                        "the field '%.80s' is never assigned, and %.200s reads it past %s, where "
                        "the top-level boundary gives a value meant for the fields that evolve: "
                        "give it its own, such as boundary = \"nearest\"",
                        named->name, source->setting, boundary_key(axis, side));
    int64_t images = grid->size[axis] - grid->node_centred;
    if ((wall->kind == WALL_VALUE || wall->kind == WALL_GRADIENT) && overhang.cells > images)
        return source_error(source, NOWHERE, lowering->error,
                            "this reads '%.80s' %d past %s, but a value or gradient boundary has "
                            "mirror images only up to the far side, at a reach of %" PRId64,
                            named->name, overhang.cells, boundary_key(axis, side), images);
    return STATUS_OK;
}

Status boundary_check_reads(Lowering *lowering, int field, const Footprint *footprint) {
    const char *unset = NULL;
    const Source *source = NULL;
    for (int i = 0; i < 2 * lowering->program->grid.dimensions; i++) {
        int axis = i / 2, side = i % 2;
        if (footprint->all[axis][side].cells <= 0)
            continue;
        TRY(check_side(lowering, field, axis, side, footprint->all[axis][side]));
        if (footprint->unfiltered[axis][side].cells <= 0 ||
            boundary_wall(lowering->model, field, axis, side)->kind != WALL_UNSET)
            continue;
        source = source ? source : lowering->roots[footprint->unfiltered[axis][side].root].source;
        unset = unset ? lowering_string(lowering, "%s, %s", unset, boundary_key(axis, side))
                      : boundary_key(axis, side);
    }
    if (source)
        source_warn(
            source, NOWHERE, lowering->notes,
            lowering_string(lowering,
                            "this reads '%.80s' past %s, where no boundary is set, so it "
                            "gets 0 outside the grid. Set boundary = \"zero\" to keep "
                            "that, or choose \"no_flux\", \"periodic\" or, for 0 on the "
                            "wall itself, %s",
                            lowering->model->fields[field].name, unset,
                            lowering->model->node_centred ? "'where interior'" : "{ value = 0; }"));
    return STATUS_OK;
}
