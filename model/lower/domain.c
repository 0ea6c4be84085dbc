#include "model/lower/domain.h"

#include "model/lower/bind.h"
#include "model/lower/schedule.h"
#include "model/lower/symbols.h"

#include <stdio.h>
#include <string.h>

// Noise has 48 bits for the cell, and no cluster holds more.
static const double most_cells = 0x1p48;

static Status check_per_axis(Lowering *lowering, const Formulas *list, const char *setting) {
    int dimensions = lowering->model->size.count;
    if (!list->place.file || list->count == 1 || list->count == dimensions)
        return STATUS_OK;
    return error_at(lowering->error, list->place,
                    "%s has %d numbers: give one, or one for each axis of this %dD grid", setting,
                    list->count, dimensions);
}

static const Formula *for_axis(const Formulas *list, int axis) {
    static const Formula absent;
    return list->count == 0 ? &absent : &list->items[list->count == 1 ? 0 : axis];
}

static Status count_statements(Lowering *lowering, const ModelStatement *statements, int count,
                               int *total) {
    for (const ModelStatement *statement = statements; statement < statements + count;
         statement++) {
        if (++*total > MOST_STATEMENTS)
            return error_at(lowering->error,
                            formula_given(&statement->repeat) ? statement->repeat.place
                                                              : statement->text.place,
                            "update passes the limit of %d statements here: use a repeat loop for "
                            "those that recur",
                            MOST_STATEMENTS);
        if (statement->body)
            TRY(count_statements(lowering, statement->body, statement->body_count, total));
    }
    return STATUS_OK;
}

Status domain_check(Lowering *lowering) {
    const Model *model = lowering->model;
    Error *error = lowering->error;
    Place file = {model->path, 0};
    if (!model->size.place.file)
        return error_at(error, file, "grid.size is required, as in grid = { size = [64, 64]; };");
    if (model->size.count < 1 || model->size.count > AXES)
        return error_at(error, model->size.place,
                        "grid.size has %d numbers: give [nx], [nx, ny] or [nx, ny, nz]",
                        model->size.count);
    if (model->spacing.count > 0 && model->length.count > 0)
        return error_at(error, model->length.place, "give grid.spacing or grid.length, not both");
    TRY(check_per_axis(lowering, &model->spacing, "grid.spacing"));
    TRY(check_per_axis(lowering, &model->length, "grid.length"));
    TRY(check_per_axis(lowering, &model->origin, "grid.origin"));
    if (model->field_count == 0)
        return error_at(error, file,
                        "fields is required, as in fields = { u = { initial = 0; }; };");
    if (model->field_count > MOST_FIELDS)
        return error_at(error, model->fields[MOST_FIELDS].place,
                        "there are %d fields, past the limit of %d", model->field_count,
                        MOST_FIELDS);
    if (model->scalars.count > MOST_SCALARS)
        return error_at(error, model->scalars.items[MOST_SCALARS].value.place,
                        "there are %d scalars, past the limit of %d", model->scalars.count,
                        MOST_SCALARS);
    int statements = 0;
    if (model->time.each_stage)
        TRY(count_statements(lowering, model->time.each_stage, model->time.each_stage_count,
                             &statements));
    if (model->update)
        TRY(count_statements(lowering, model->update, model->update_count, &statements));
    if (!model->is_driven && !formula_given(&model->time.steps) && !formula_given(&model->time.end))
        return error_at(error, formula_given(&model->time.dt) ? model->time.dt.place : file,
                        "time.steps or time.end is required, as in time = { steps = 100; };");
    lowering->program->grid = (Grid){.dimensions = model->size.count,
                                     .size = {1, 1, 1},
                                     .spacing = {1, 1, 1},
                                     .node_centred = model->node_centred};
    lowering->program->size_place = lowering_keep_place(lowering, model->size.place);
    lowering->program->schedule.dt = 1;
    return STATUS_OK;
}

static Symbol *axis_symbol(Lowering *lowering, char prefix, int axis) {
    return symbols_find(lowering, (char[]){prefix, axis_letter(axis)}, 2);
}

Status domain_attach_formulas(Lowering *lowering) {
    const Model *model = lowering->model;
    bool by_length = model->length.count > 0;
    for (int axis = 0; axis < model->size.count; axis++) {
        Symbol *size = axis_symbol(lowering, 'n', axis),
               *spacing = axis_symbol(lowering, 'd', axis);
        TRY(lowering_parse(lowering, &model->size.items[axis], "grid.size", FORM_EXPRESSION,
                           &size->source));
        const Formula *formula = for_axis(by_length ? &model->length : &model->spacing, axis);
        if (formula_given(formula))
            TRY(lowering_parse(lowering, formula, by_length ? "grid.length" : "grid.spacing",
                               FORM_EXPRESSION, &spacing->source));
        spacing->needs = by_length ? size : NULL;
    }
    if (!formula_given(&model->time.dt))
        return STATUS_OK;
    return lowering_parse(lowering, &model->time.dt, "time.dt", FORM_EXPRESSION,
                          &symbols_named(lowering, "dt")->source);
}

static Status resolve_grid(Lowering *lowering) {
    const Model *model = lowering->model;
    Grid *grid = &lowering->program->grid;
    double cells = 1;
    for (int axis = 0; axis < grid->dimensions; axis++) {
        TRY(bind_symbol(lowering, axis_symbol(lowering, 'n', axis)));
        TRY(bind_symbol(lowering, axis_symbol(lowering, 'd', axis)));
        TRY(bind_constant(lowering, for_axis(&model->origin, axis), "grid.origin",
                          &grid->origin[axis]));
        cells *= (double)grid->size[axis];
    }
    if (cells <= most_cells)
        return STATUS_OK;
    return lowering_check_memory(lowering, model->size.place, "grid.size: the grid",
                                 cells * model->field_count *
                                     (double)type_size(lowering->program->precision));
}

static Status resolve_parameters(Lowering *lowering) {
    const NamedFormulas *named = &lowering->model->parameters;
    Program *program = lowering->program;
    Parameter *parameters = arena_new(&program->arena, (size_t)named->count, sizeof *parameters);
    for (int i = 0; i < named->count; i++) {
        Symbol *symbol = symbols_named(lowering, named->items[i].name);
        TRY(bind_symbol(lowering, symbol));
        parameters[i] = (Parameter){lowering_keep(lowering, symbol->name),
                                    expression_node(&lowering->expressions, symbol->value).real};
    }
    program->parameters = parameters;
    program->parameter_count = named->count;
    return STATUS_OK;
}

static Status resolve_constants(Lowering *lowering) {
    TRY(resolve_grid(lowering));
    TRY(resolve_parameters(lowering));
    double *start = &lowering->program->schedule.start;
    TRY(bind_constant(lowering, &lowering->model->time.start, "time.start", start));
    if (lowering->model->own_start)
        *start = *lowering->model->own_start;
    return STATUS_OK;
}

Status domain_resolve(Lowering *lowering) {
    const Model *model = lowering->model;
    Status status = resolve_constants(lowering);
    const Symbol *dt = symbols_named(lowering, "dt");
    if (status != STATUS_OK && dt->resolving && !dt->resolved) {
        char *message = lowering->error->message;
        size_t length = strlen(message);
        (void)snprintf(message + length, sizeof lowering->error->message - length,
                       "\ntime.dt must be a constant here, as a parameter or another constant uses "
                       "dt. A definition may use one that varies.");
    }
    TRY(status);
    int64_t seed = 0;
    TRY(bind_whole(lowering, &model->seed, "seed", 0, LARGEST_WHOLE, &seed));
    lowering->seed = (uint64_t)seed;
    return STATUS_OK;
}

Status domain_stride(Lowering *lowering, const Formulas *list, const char *setting,
                     int64_t stride[AXES]) {
    TRY(check_per_axis(lowering, list, setting));
    for (int axis = 0; axis < AXES; axis++) {
        stride[axis] = 1;
        if (axis < lowering->program->grid.dimensions)
            TRY(bind_whole(lowering, for_axis(list, axis), setting, 1, LARGEST_WHOLE,
                           &stride[axis]));
    }
    return STATUS_OK;
}

Status domain_schedule(Lowering *lowering) {
    TRY(domain_stride(lowering, &lowering->model->output.stride, "output.stride",
                      lowering->program->stride));
    return schedule_lower(lowering);
}
