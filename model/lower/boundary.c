#include "model/lower/boundary.h"

#include "model/lower/settings.h"

#include <string.h>

const Wall *boundary_wall(const Model *model, int field, int axis, int side) {
    const Wall *own = &model->fields[field].boundary.walls[axis][side];
    return own->kind != WALL_UNSET ? own : &model->boundary.walls[axis][side];
}

const char *boundary_side_name(int side) {
    static const char *const names[SIDES] = {"x_min", "x_max", "y_min", "y_max", "z_min", "z_max"};
    return names[side];
}

int boundary_inherited_physical_sides(const Lowering *lowering, int field) {
    const Model *model = lowering->model;
    int sides = 0;
    for (int side = 0; side < 2 * lowering->program->grid.dimensions; side++) {
        const Wall *wall = boundary_wall(model, field, side / 2, side % 2);
        if (wall == &model->boundary.walls[side / 2][side % 2] && boundary_is_physical(wall))
            sides |= 1 << side;
    }
    return sides;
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
        if ((wall->kind == WALL_PERIODIC) == periodic)
            continue;
        int yes = periodic ? 0 : i, no = periodic ? i : 0;
        return error_at(lowering->error, wall->kind == WALL_UNSET ? first->place : wall->place,
                        "the boundary is periodic at %s of '%.80s', but not at %s of '%.80s': an "
                        "axis is periodic on both sides and for every field, or not at all",
                        boundary_side_name(2 * axis + yes % 2), model->fields[yes / 2].name,
                        boundary_side_name(2 * axis + no % 2), model->fields[no / 2].name);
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

Status boundary_check_definition(Lowering *lowering, const char *name,
                                 const ModelBoundary *boundary) {
    const Grid *grid = &lowering->program->grid;
    TRY(check_axes(lowering, boundary));
    for (int side = 0; side < 2 * grid->dimensions; side++) {
        const Wall *wall = &boundary->walls[side / 2][side % 2];
        bool periodic = grid->periodic[side / 2];
        if (wall->kind != WALL_UNSET && (wall->kind == WALL_PERIODIC) != periodic)
            return error_at(
                lowering->error, wall->place,
                "the boundary of '%.80s' is %speriodic at %s, but that of the fields is%s: "
                "name only the sides that have walls",
                name, periodic ? "not " : "", boundary_side_name(side), periodic ? "" : " not");
    }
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

void boundary_describe(const Lowering *lowering, const ModelBoundary *own,
                       const ModelBoundary *inherited, Text *words) {
    int count = 2 * lowering->program->grid.dimensions;
    Text sides[2 * AXES] = {0};
    bool all_same = true;
    for (int i = 0; i < count; i++) {
        const Wall *wall = &own->walls[i / 2][i % 2];
        if (wall->kind == WALL_UNSET && !inherited)
            text_add(&sides[i], "none");
        else
            describe_wall(wall->kind == WALL_UNSET ? &inherited->walls[i / 2][i % 2] : wall,
                          &sides[i]);
        all_same &= same_text(&sides[i], &sides[0]);
    }
    if (all_same)
        text_add(words, text_string(&sides[0]));
    for (int i = 0; i < count && !all_same; i++) {
        bool whole_axis = i % 2 == 0 && same_text(&sides[i], &sides[i + 1]);
        text_printf(words, "%s%.*s: %s", i ? "; " : "", whole_axis ? 1 : 5, boundary_side_name(i),
                    text_string(&sides[i]));
        i += whole_axis;
    }
    for (int i = 0; i < count; i++)
        text_free(&sides[i]);
}
