#include "model/lower/records.h"

#include "base/numbers.h"
#include "model/lower/bind.h"
#include "model/lower/domain.h"
#include "model/lower/expand.h"
#include "model/lower/outputs.h"
#include "model/lower/points.h"
#include "model/lower/schedule.h"
#include "model/lower/settings.h"
#include "model/lower/stored.h"

#include <inttypes.h>
#include <string.h>

// One record being lowered.
typedef struct {
    Lowering *lowering;
    const ModelRecord *given;
    Record *record;
} Draft;

static const char *path_of(const Draft *draft, const char *key) {
    return lowering_string(draft->lowering, "records.%s.%s", draft->given->name, key);
}

static Status bind_schedule(const Draft *draft) {
    Lowering *lowering = draft->lowering;
    const ModelRecord *given = draft->given;
    Record *record = draft->record;
    const char *group = lowering_string(lowering, "records.%s", given->name);
    if (!formula_given(&given->every) && !formula_given(&given->interval))
        return error_at(lowering->error, given->place,
                        "%.200s needs `every` or `interval`, as in every = 10", group);
    TRY(schedule_bind_cadence(lowering, &given->every, &given->interval, group, &record->cadence));
    TRY(bind_whole(lowering, &given->from, path_of(draft, "from"), 0, LARGEST_WHOLE,
                   &record->from));
    settings_add(lowering, path_of(draft, "from"),
                 lowering_string(lowering, "%" PRId64, record->from));
    return STATUS_OK;
}

// Gives the first and the last index.
static Status bind_range(const Draft *draft, int axis, int64_t ends[2]) {
    Lowering *lowering = draft->lowering;
    const Grid *grid = &lowering->program->grid;
    const Formulas *range = &draft->given->region[axis];
    const char *path = path_of(draft, lowering_string(lowering, "region.i%c", axis_letter(axis)));
    int64_t size = grid->size[axis];
    ends[0] = 0;
    ends[1] = size - 1;
    if (!range->place.file)
        return STATUS_OK;
    if (axis >= grid->dimensions)
        return error_at(lowering->error, range->place, "%.200s: this %dD grid has no %c axis", path,
                        grid->dimensions, axis_letter(axis));
    if (range->count < 1 || range->count > 2)
        return error_at(lowering->error, range->place,
                        "%.200s has %d numbers: give one index, or [first, last]", path,
                        range->count);
    for (int i = 0; i < 2; i++) {
        TRY(bind_whole(lowering, &range->items[i % range->count], path, -size, size - 1, &ends[i]));
        ends[i] += ends[i] < 0 ? size : 0;
    }
    if (ends[0] > ends[1])
        return error_at(lowering->error, range->place,
                        "%.200s is empty: it runs from index %" PRId64 " back to %" PRId64, path,
                        ends[0], ends[1]);
    return STATUS_OK;
}

static Status bind_means(const Draft *draft) {
    Lowering *lowering = draft->lowering;
    const Formulas *names = &draft->given->mean;
    Lattice *lattice = &draft->record->lattice;
    int dimensions = lowering->program->grid.dimensions;
    const char *path = path_of(draft, "mean");
    for (int i = 0; i < names->count; i++) {
        const Formula *name = &names->items[i];
        int axis = name->text[0] - 'x';
        if (axis < 0 || axis >= dimensions || name->text[1])
            return error_at(lowering->error, name->place,
                            "%.200s: '%.80s' is no axis of this grid, which has %.*s", path,
                            name->text, 5 * dimensions - 2, "\"x\", \"y\", \"z\"");
        if (lattice->averaged[axis])
            return error_at(lowering->error, name->place, "%.200s names '%s' twice", path,
                            name->text);
        lattice->averaged[axis] = true;
    }
    if (lattice_terms(lattice) > MOST_MEAN_CELLS)
        return error_at(lowering->error, names->place,
                        "%.200s is over more cells than the limit of 2^36: give it a stride", path);
    return STATUS_OK;
}

// As the cells that are taken, so that another spelling of the same region can resume.
static void add_lattice_setting(const Draft *draft) {
    const Lattice *lattice = &draft->record->lattice;
    Text cells = {0};
    for (int axis = 0; axis < draft->lowering->program->grid.dimensions; axis++) {
        text_printf(&cells, "%s%si%c %" PRId64, axis ? ", " : "",
                    lattice->averaged[axis] ? "mean over " : "", axis_letter(axis),
                    lattice->first[axis]);
        if (draft->record->keeps[axis] || lattice->averaged[axis])
            text_printf(&cells, " to %" PRId64 " by %" PRId64,
                        lattice_cell(lattice, axis, lattice->count[axis] - 1),
                        lattice->stride[axis]);
    }
    settings_add(draft->lowering, path_of(draft, "region"), text_string(&cells));
    text_free(&cells);
}

static Status bind_lattice(const Draft *draft) {
    Lowering *lowering = draft->lowering;
    const ModelRecord *given = draft->given;
    Record *record = draft->record;
    Lattice *lattice = &record->lattice;
    TRY(domain_stride(lowering, &given->stride, path_of(draft, "stride"), lattice->stride));
    for (int axis = 0; axis < AXES; axis++) {
        int64_t ends[2];
        TRY(bind_range(draft, axis, ends));
        lattice->first[axis] = ends[0];
        lattice->count[axis] = 1 + (ends[1] - ends[0]) / lattice->stride[axis];
        if (lattice->count[axis] == 1) // so that no stride is longer than the grid
            lattice->stride[axis] = 1;
    }
    TRY(bind_means(draft));
    for (int axis = 0; axis < lowering->program->grid.dimensions; axis++)
        record->keeps[axis] = given->region[axis].count != 1 && !lattice->averaged[axis];
    record->type = lattice_averages(lattice) ? TYPE_F64 : lowering->program->precision;
    add_lattice_setting(draft);
    return STATUS_OK;
}

static Status bind_values(const Draft *draft, Root **roots) {
    Lowering *lowering = draft->lowering;
    const Formulas *names = &draft->given->fields;
    Record *record = draft->record;
    const char *path = path_of(draft, "fields");
    Symbol **symbols;
    TRY(outputs_list(lowering, names, path, &symbols, &record->value_count));
    if (record->value_count == 0)
        return error_at(lowering->error, names->place,
                        "%.200s is empty: name a field, or leave it out for all", path);
    Field *values =
        arena_new(&lowering->program->arena, (size_t)record->value_count, sizeof *values);
    *roots = arena_new(&lowering->scratch, (size_t)record->value_count, sizeof **roots);
    Source *listed = arena_new(&lowering->scratch, 1, sizeof *listed);
    *listed = (Source){.setting = path, .place = draft->given->place};
    Text setting = {0};
    for (int i = 0; i < record->value_count; i++) {
        const Symbol *symbol = symbols[i];
        values[i] = symbol->kind == SYMBOL_FIELD
                        ? lowering->fields[symbol->index]
                        : (Field){.name = lowering_keep(lowering, symbol->name)};
        (*roots)[i] = (Root){symbol->value, .source = symbol->source ? symbol->source : listed};
        text_printf(&setting, "%s%s", i ? ", " : "", symbol->name);
    }
    record->values = values;
    settings_add(lowering, path, text_string(&setting));
    text_free(&setting);
    return STATUS_OK;
}

// Definitions are evaluated in float64, as for a frame.
static Status lower_extract(const Draft *draft, Root *roots, Stages *stages) {
    Lowering *lowering = draft->lowering;
    const Record *record = draft->record;
    NodeId *values =
        arena_new(&lowering->program->arena, (size_t)record->value_count, sizeof *values);
    for (int i = 0; i < record->value_count; i++)
        TRY(stored_rewrite_root(lowering, &roots[i]));
    TRY(expand_roots(lowering, &(Context){.type = TYPE_F64}, roots, record->value_count,
                     record->type, values, stages));
    stages_add(stages, (Stage){.kind = STAGE_EXTRACT,
                               .extract = {values, record->value_count, &record->lattice}});
    return STATUS_OK;
}

static Status lower_sampling(const Draft *draft, const Root *roots) {
    Lowering *lowering = draft->lowering;
    Record *record = draft->record;
    const char *path = path_of(draft, "points");
    int set = 0;
    TRY(points_find(lowering, &draft->given->points, path, &set));
    for (int i = 0; i < record->value_count; i++)
        if (strcmp(record->values[i].name, "point") == 0)
            return error_at(lowering->error, draft->given->points.place,
                            "%.200s: 'point' names this record's axis, so rename the field", path);
    const PointSet *points = &lowering->program->points[set];
    settings_add(lowering, path, points->name);
    record->lattice = (Lattice){.stride = {1, 1, 1}, .count = {points->count, 1, 1}};
    record->keeps[0] = true;
    record->type = TYPE_F64;
    return points_add_sampling(lowering, set, roots, record->value_count, record->cadence.every,
                               record->from, &record->sampling);
}

static Status lower_record(const Draft *draft) {
    Lowering *lowering = draft->lowering;
    Root *roots = NULL;
    draft->record->name = lowering_keep(lowering, draft->given->name);
    lowering->operations = lowering->work = 0;
    TRY(bind_schedule(draft));
    TRY(bind_values(draft, &roots));
    if (formula_given(&draft->given->points))
        return lower_sampling(draft, roots);
    draft->record->sampling = ON_LATTICE;
    TRY(bind_lattice(draft));
    Stages stages = {0};
    Status status = lower_extract(draft, roots, &stages);
    draft->record->routine = stages_finish(lowering, &stages);
    return status;
}

Status records_lower(Lowering *lowering) {
    const Model *model = lowering->model;
    Program *program = lowering->program;
    if (model->record_count > MOST_RECORDS)
        return error_at(lowering->error, model->records[MOST_RECORDS].place,
                        "there are %d records, past the limit of %d", model->record_count,
                        MOST_RECORDS);
    Record *records = arena_new(&program->arena, (size_t)model->record_count, sizeof *records);
    program->records = records;
    program->record_count = model->record_count;
    for (int i = 0; i < model->record_count; i++) {
        lowering->reader = READER_RECORDS + i;
        TRY(lower_record(&(Draft){lowering, &model->records[i], &records[i]}));
    }
    return STATUS_OK;
}
