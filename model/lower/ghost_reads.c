#include "model/lower/ghost_reads.h"

#include "model/lower/boundary.h"

#include <inttypes.h>

static const Source *reader_of(const Lowering *lowering, GhostDepth depth) {
    return lowering->roots[depth.root].source;
}

static Status check_side(Lowering *lowering, int field, int side, GhostDepth depth) {
    const ModelField *named = &lowering->model->fields[field];
    const Wall *wall = boundary_wall(lowering->model, field, side / 2, side % 2);
    const Grid *grid = &lowering->program->grid;
    const Source *source = reader_of(lowering, depth);
    if (!fields_have(lowering->assigned, field) && formula_given(&wall->g) &&
        named->boundary.walls[side / 2][side % 2].kind == WALL_UNSET)
        return error_at(lowering->error, named->place,
                        "the field '%.80s' is never assigned, and %.200s reads it past %s, where "
                        "the top-level boundary gives a value meant for the fields that evolve: "
                        "give it its own, such as boundary = \"nearest\"",
                        named->name, source->setting, boundary_side_name(side));
    int64_t images = grid->size[side / 2] - grid->node_centred;
    if (boundary_is_physical(wall) && depth.cells > images)
        return source_error(source, NOWHERE, lowering->error,
                            "this reads '%.80s' %d past %s, but a value or gradient boundary has "
                            "mirror images only up to the far side, at a reach of %" PRId64,
                            named->name, depth.cells, boundary_side_name(side), images);
    return STATUS_OK;
}

// What to say of reads of one kind that pass sides with no boundary, or NULL if there are none.
static const char *describe_unset(Lowering *lowering, int field, const GhostDepth depths[SIDES],
                                  const Source **source) {
    const char *unset = NULL;
    for (int side = 2 * lowering->program->grid.dimensions - 1; side >= 0; side--) {
        if (depths[side].cells <= 0 ||
            boundary_wall(lowering->model, field, side / 2, side % 2)->kind != WALL_UNSET)
            continue;
        *source = reader_of(lowering, depths[side]);
        unset = unset ? lowering_string(lowering, "%s, %s", boundary_side_name(side), unset)
                      : boundary_side_name(side);
    }
    if (!unset)
        return NULL;
    return lowering_string(lowering,
                           "this reads '%.80s' past %s, where no boundary is set. Set boundary = "
                           "\"zero\" for 0 outside the grid, or choose \"no_flux\", \"periodic\" "
                           "or, for 0 on the wall itself, { value = 0; }",
                           lowering->model->fields[field].name, unset);
}

// A field, and all that it is a copy or a stage of.
static FieldSet lineage(const Lowering *lowering, int field) {
    FieldSet found = fields_only(field);
    for (FieldSet before = {0}; !fields_within(found, before);) {
        before = found;
        for (int other = 0; other < lowering->program->state_count; other++)
            if (fields_have(before, other))
                fields_join(&found, lowering->originals[other]);
    }
    return found;
}

// One value cannot be meant for two quantities, such as a displacement and its velocity.
static Status check_heirs(Lowering *lowering, const Footprint *footprints, int side) {
    const ModelField *fields = lowering->model->fields;
    FieldSet lineages[MOST_FIELDS] = {0};
    for (int field = 0; field < lowering->program->state_count; field++) {
        if (footprints[field].depth[READS_ALL][side].cells <= 0 ||
            fields_have(lowering->shares_walls, field) ||
            !(boundary_inherited_physical_sides(lowering, field) >> side & 1))
            continue;
        lineages[field] = lineage(lowering, field);
        for (int other = 0; other < field; other++)
            if (fields_any(lineages[other]) && !fields_meet(lineages[other], lineages[field]))
                return error_at(lowering->error, fields[field].place,
                                "the fields '%.80s' and '%.80s' are both read past %s, and both "
                                "take its value or gradient from the top-level boundary, which can "
                                "be meant for only one: give the other a boundary of its own",
                                fields[other].name, fields[field].name, boundary_side_name(side));
    }
    return STATUS_OK;
}

// `doubtful` is set if there is anything to warn of.
static Status check_all(Lowering *lowering, const Footprint *footprints, int nonzero_sides,
                        const Notes *notes, bool *doubtful) {
    int sides = 2 * lowering->program->grid.dimensions;
    const Source *source = NULL;
    for (int field = 0; field < lowering->program->state_count; field++) {
        const GhostDepth(*depth)[SIDES] = footprints[field].depth;
        for (int side = 0; side < sides; side++)
            if (depth[READS_ALL][side].cells > 0)
                TRY(check_side(lowering, field, side, depth[READS_ALL][side]));
        const char *message = describe_unset(lowering, field, depth[READS_PHYSICAL], &source);
        if (message)
            return source_error(source, NOWHERE, lowering->error, "%s", message);
        message = describe_unset(lowering, field, depth[READS_UNFILTERED], &source);
        if (message)
            source_warn(source, NOWHERE, notes, message);
        *doubtful |= message != NULL;
    }
    for (int side = 0; side < sides; side++)
        if (nonzero_sides >> side & 1)
            TRY(check_heirs(lowering, footprints, side));
    return STATUS_OK;
}

Status ghost_reads_check(Lowering *lowering, const Footprint *footprints, int nonzero_sides) {
    bool doubtful = false;
    if (check_all(lowering, footprints, nonzero_sides, NULL, &doubtful) == STATUS_OK && !doubtful)
        return STATUS_OK;
    Footprint thorough[MOST_FIELDS];
    TRY(footprint_measure(lowering, lowering->roots, lowering->root_count, true, thorough));
    return check_all(lowering, thorough, nonzero_sides, lowering->notes, &doubtful);
}
