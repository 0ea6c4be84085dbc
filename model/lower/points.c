#include "model/lower/points.h"

#include "base/numbers.h"
#include "model/lower/array_sources.h"
#include "model/lower/arrays.h"
#include "model/lower/bind.h"
#include "model/lower/calls.h"
#include "model/lower/expand.h"
#include "model/lower/inputs.h"
#include "model/lower/settings.h"
#include "model/lower/stored.h"

#include <inttypes.h>
#include <math.h>

static Status count_rows(Lowering *lowering, const char *setting, const Shape *shape,
                         PointSet *set) {
    static const char *const columns[] = {"x", "x and y", "x, y and z"};
    int dimensions = lowering->program->grid.dimensions;
    bool is_list = dimensions == 1 && shape_squeeze(shape).dimensions <= 1;
    if (!is_list && (shape->size[0] != dimensions || shape->size[2] != 1))
        return error_at(lowering->error, set->place,
                        "%.200s has the shape %s, but on this %dD grid each point needs a row with "
                        "its %s%s",
                        setting, inputs_shape_words(lowering, shape), dimensions,
                        columns[dimensions - 1],
                        shape->size[1] == dimensions ? "; it may need transposing" : "");
    set->count = (int64_t)inputs_cells(shape) / dimensions;
    if (set->count > MOST_POINTS)
        return error_at(lowering->error, set->place,
                        "%.200s has %" PRId64 " points, past the limit of %d", setting, set->count,
                        MOST_POINTS);
    return STATUS_OK;
}

static Status bind_image(Lowering *lowering, const ModelPoints *written, PointSet *set) {
    const char *setting = lowering_string(lowering, "points.%s.image", set->name);
    int64_t image = 0;
    TRY(bind_whole(lowering, &written->image, setting, -1, 1, &image));
    set->has_image = formula_given(&written->image);
    set->image = (double)image;
    if (set->has_image)
        settings_add(lowering, setting, lowering_string(lowering, "%d", (int)image));
    return STATUS_OK;
}

static Status bind_set(Lowering *lowering, const ModelPoints *written, PointSet *set) {
    *set = (PointSet){.name = lowering_keep(lowering, written->name),
                      .is_injected = set->is_injected,
                      .interpolation = written->interpolation,
                      .place = lowering_keep_place(lowering, written->at.place)};
    Array at = {.setting = lowering_string(lowering, "points.%s.at", set->name)};
    TRY(array_sources_read(lowering, &written->at, &at));
    TRY(count_rows(lowering, at.setting, &at.shape, set));
    TRY(arrays_compute(lowering, &written->at, &at));
    set->positions = at.values;
    settings_add(lowering, lowering_string(lowering, "points.%s.interpolation", set->name),
                 set->interpolation == INTERPOLATION_SINC ? "sinc" : "linear");
    TRY(bind_image(lowering, written, set));
    return calls_check_points(lowering, set);
}

void points_declare(Lowering *lowering) {
    lowering->points = arena_new(&lowering->program->arena,
                                 (size_t)lowering->model->point_set_count, sizeof(PointSet));
}

Status points_bind(Lowering *lowering) {
    const Model *model = lowering->model;
    Program *program = lowering->program;
    for (int i = 0; i < model->point_set_count; i++)
        TRY(bind_set(lowering, &model->points[i], &lowering->points[i]));
    program->points = lowering->points;
    program->point_set_count = model->point_set_count;
    return STATUS_OK;
}

Status points_find(Lowering *lowering, const Formula *name, const char *setting, int *set) {
    const char *word = name->text ? name->text : "";
    const Symbol *symbol = symbols_named(lowering, word);
    if (!symbol)
        return error_at(lowering->error, name->place, "%.200s: unknown points '%.80s'%s", setting,
                        word, symbols_suggest(lowering, word, 1U << SYMBOL_POINTS));
    if (symbol->kind != SYMBOL_POINTS)
        return error_at(lowering->error, name->place,
                        "%.200s: '%.80s' is %s, but a set of points is needed", setting, word,
                        symbol_kind_words(symbol));
    *set = symbol->index;
    return STATUS_OK;
}

// A stencil that reaches as far past each wall as the points do, for the checks of the walls.
static int overhang_stencil(Lowering *lowering, const PointSet *set) {
    const Grid *grid = &lowering->program->grid;
    Tap *taps = arena_new(&lowering->scratch, 2, sizeof *taps);
    taps[0].weight = taps[1].weight = 1;
    for (int64_t point = 0; point < set->count; point++) {
        Box box = points_support(set, grid, point);
        for (int axis = 0; axis < AXES; axis++) {
            taps[0].offset[axis] = (int32_t)least(taps[0].offset[axis], box.begin[axis]);
            taps[1].offset[axis] =
                (int32_t)greatest(taps[1].offset[axis], box.end[axis] - grid->size[axis]);
        }
    }
    return expression_add_stencil(&lowering->expressions, (Stencil){.filter = {taps, 2}});
}

static Status prepare_value(Lowering *lowering, PointSet *set, int overhang, Root *root) {
    Expressions *expressions = &lowering->expressions;
    Facts facts = expression_facts(expressions, root->expression);
    if (facts.uses & USES_NOISE)
        return source_error(root->source, NOWHERE, lowering->error,
                            "%s cannot be sampled at points: store it in a field first",
                            facts.uses & USES_INJECT ? "inject" : "noise");
    if (facts.uses & USES_PREVIOUS)
        return source_error(root->source, NOWHERE, lowering->error,
                            "this reads the previous sample, which a record lacks");
    if (facts.uses & USES_WALLED) {
        set->stays_inside = true;
        TRY(points_check(set, expressions->grid, lowering->error));
    }
    Root read = *root;
    read.expression = expression_add(
        expressions,
        (Node){.op = (Op)EXPR_STENCIL, .operand = {root->expression}, .slot = overhang});
    TRY(stored_rewrite_root(lowering, &read));
    root->expression = expression_node(expressions, read.expression).operand[0];

    // All walls that a point could be read through are lowered, so that moving it compiles nothing.
    facts = expression_facts(expressions, root->expression);
    int64_t reach = 0;
    for (int axis = 0; axis < AXES; axis++)
        reach = greatest(reach, greatest(-facts.low[axis], facts.high[axis]));
    for (int field = 0; field < lowering->program->state_count; field++)
        if (fields_have(facts.fields, field))
            lowering->sampled_reach[field] =
                (int)greatest(lowering->sampled_reach[field], reach + points_width(set) / 2);
    return STATUS_OK;
}

Status points_add_sampling(Lowering *lowering, int set, const Root *values, int count,
                           int64_t every, int64_t from, int *sampling) {
    Program *program = lowering->program;
    Root *roots = arena_copy(&lowering->scratch, values, (size_t)count, sizeof *roots);
    int overhang = overhang_stencil(lowering, &program->points[set]);
    bool reads_time = false;
    for (int i = 0; i < count; i++) {
        TRY(prepare_value(lowering, &lowering->points[set], overhang, &roots[i]));
        Facts facts = expression_facts(&lowering->expressions, roots[i].expression);
        reads_time |= facts.uses & USES_TIME || fields_meet(facts.fields, lowering->timed_walls);
    }
    NodeId *nodes = arena_new(&program->arena, (size_t)count, sizeof *nodes);
    Stages stages = {0};
    for (int i = 0; i < program->before_entry.count; i++)
        stages_add(&stages, program->before_entry.stages[i]);
    lowering->operations = lowering->work = 0;
    Status status = expand_roots(lowering, &(Context){.type = TYPE_F64, .anywhere = true}, roots,
                                 count, TYPE_F64, nodes, &stages);
    bool reduces = stages.count > program->before_entry.count;
    program->before_entry = stages_finish(lowering, &stages);
    *sampling = program->sampling_count;
    *APPEND(lowering->samplings, program->sampling_count) = (Sampling){
        set, nodes, count, every, from, reduces, reads_time && schedule_varies(&program->schedule)};
    return status;
}
