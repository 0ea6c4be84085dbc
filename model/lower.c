#include "model/lower.h"

#include "model/lower/array_sources.h"
#include "model/lower/arrays.h"
#include "model/lower/bind.h"
#include "model/lower/boundary.h"
#include "model/lower/domain.h"
#include "model/lower/equations.h"
#include "model/lower/families.h"
#include "model/lower/held.h"
#include "model/lower/initial.h"
#include "model/lower/members.h"
#include "model/lower/outputs.h"
#include "model/lower/points.h"
#include "model/lower/records.h"
#include "model/lower/scalars.h"
#include "model/lower/settings.h"
#include "model/lower/stability.h"
#include "model/lower/step_formulas.h"
#include "model/lower/stored.h"
#include "model/lower/symbols.h"
#include "model/lower/update.h"
#include "model/lower/walls.h"

#include <stdlib.h>

static void add_state_fields(Lowering *lowering) {
    const Model *model = lowering->model;
    for (int i = 0; i < model->field_count; i++) {
        lowering_add_field(lowering, model->fields[i].name);
        lowering->fields[i].units = lowering_keep(lowering, model->fields[i].units);
        lowering->fields[i].description = lowering_keep(lowering, model->fields[i].description);
    }
    lowering->program->state_count = model->field_count;
}

static void list_arrays(Lowering *lowering) {
    Program *program = lowering->program;
    program->array_count = lowering->model->array_count;
    ArrayShape *arrays = arena_new(&program->arena, (size_t)program->array_count, sizeof *arrays);
    for (int i = 0; i < program->array_count; i++)
        arrays[i] = (ArrayShape){lowering_keep(lowering, lowering->model->arrays[i].name),
                                 lowering->arrays[i].shape};
    program->arrays = arrays;
}

// Those that nothing uses are checked too.
static Status bind_all(Lowering *lowering, SymbolKind kind) {
    int count = 0;
    Symbol *symbols = symbols_of_kind(lowering, kind, &count);
    for (int i = 0; i < count; i++)
        TRY(bind_symbol(lowering, &symbols[i]));
    return STATUS_OK;
}

static Status lower_step(Lowering *lowering, Stages *stages) {
    Step step;
    TRY(step_bind(lowering, &step));
    TRY(stored_rewrite_step(lowering, &step));
    TRY(equations_lower(lowering, &step, stages));
    TRY(update_lower(lowering, &step, stages));
    step_formulas_record(lowering, &step);
    return STATUS_OK;
}

static Status lower_routine(Lowering *lowering, Status (*lower)(Lowering *, Stages *),
                            Routine *routine) {
    Stages stages = {0};
    lowering->operations = lowering->work = 0;
    Status status = lower(lowering, &stages);
    *routine = stages_finish(lowering, &stages);
    return status;
}

static void warn_of_unused_parameters(Lowering *lowering) {
    const NamedFormulas *parameters = &lowering->model->parameters;
    for (int i = 0; i < parameters->count; i++) {
        const Symbol *symbol = symbols_named(lowering, parameters->items[i].name);
        if (!symbol->used)
            notes_send(lowering->notes, NOTE_WARNING, symbol->place,
                       "the parameter '%.80s' is unused: use it or remove it", symbol->name);
    }
}

#define HAND_OVER(lowering, member, count)                                                         \
    ((lowering)->program->member =                                                                 \
         arena_copy(&(lowering)->program->arena, (lowering)->member,                               \
                    (size_t)(lowering)->program->count, sizeof *(lowering)->member))

// After this, constants can be bound.
static Status declare(Lowering *lowering) {
    TRY(domain_check(lowering));
    TRY(symbols_declare(lowering));
    add_state_fields(lowering);
    scalars_declare(lowering);
    array_sources_start(lowering);
    walls_attach(lowering);
    TRY(boundary_resolve(lowering));
    return domain_attach_formulas(lowering);
}

static Status lower_model(Lowering *lowering) {
    Program *program = lowering->program;
    TRY(declare(lowering));
    TRY(domain_resolve(lowering));
    lowering->grid_known = true;
    symbols_reopen_functions(lowering);
    points_declare(lowering);
    TRY(scalars_bind_dt(lowering));
    TRY(bind_all(lowering, SYMBOL_ARRAY));
    TRY(bind_all(lowering, SYMBOL_RANGE));
    TRY(points_bind(lowering));
    TRY(bind_all(lowering, SYMBOL_DEFINITION));
    TRY(bind_all(lowering, SYMBOL_FUNCTION));
    members_record(lowering);
    TRY(domain_schedule(lowering));
    TRY(walls_bind(lowering));
    TRY(lower_routine(lowering, initial_lower, &program->start));
    TRY(lower_routine(lowering, lower_step, &program->step));
    TRY(lower_routine(lowering, scalars_lower_dt, &program->before_dt));
    TRY(lower_routine(lowering, held_lower_start, &program->start));
    TRY(held_lower_holds(lowering));
    lowering->reader = READER_SAMPLE;
    TRY(lower_routine(lowering, outputs_lower_sample, &program->sample));
    lowering->reader = READER_FRAME;
    TRY(lower_routine(lowering, outputs_lower_frame, &program->frame));
    TRY(records_lower(lowering));
    lowering->reader = READER_OTHER;
    TRY(walls_finish(lowering));
    stability_check(lowering);
    warn_of_unused_parameters(lowering);
    settings_finish(lowering);
    list_arrays(lowering);
    families_hand_over(lowering);
    program->assigned = lowering->assigned;
    HAND_OVER(lowering, fields, field_count);
    HAND_OVER(lowering, filters, filter_count);
    HAND_OVER(lowering, lookups, lookup_count);
    HAND_OVER(lowering, timed_indices, timed_index_count);
    HAND_OVER(lowering, matrices, matrix_count);
    HAND_OVER(lowering, injections, injection_count);
    HAND_OVER(lowering, samplings, sampling_count);
    HAND_OVER(lowering, multigrids, multigrid_count);
    HAND_OVER(lowering, clock, clock_count);
    HAND_OVER(lowering, series, series_count);
    HAND_OVER(lowering, saved, saved_count);
    HAND_OVER(lowering, read_arrays, read_array_count);
    return STATUS_OK;
}

// With no `libm`, it only writes out the members.
static Status lower_once(Members *members, const DataReader *reader, const Notes *notes,
                         LibmConstants *libm, Program *program, Error *error) {
    const Model *model = &members->model;
    *program =
        (Program){.precision = model->single_precision ? TYPE_F32 : TYPE_F64, .reader = reader};
    Lowering lowering = {.model = model,
                         .families = &members->families,
                         .program = program,
                         .notes = notes,
                         .error = error,
                         .expressions = {.grid = &program->grid},
                         .typed = {.graph = &program->graph}};
    Status status = STATUS_OK;
    if (libm) {
        lowering.expressions.libm = *libm;
        status = lower_model(&lowering);
        *libm = lowering.expressions.libm;
    } else if ((status = declare(&lowering)) == STATUS_OK) {
        status = members_write_out(&lowering, members);
    }
    symbols_free(lowering.symbols);
    expressions_free(&lowering.expressions);
    graph_free(&lowering.guard_questions);
    graph_free(&lowering.calls);
    arena_free(&lowering.scratch);
    void *arrays[] = {
        lowering.typed.ranges,   lowering.roots,       lowering.fields,        lowering.filters,
        lowering.matrices,       lowering.clock,       lowering.series,        lowering.settings,
        lowering.column_of_node, lowering.views,       lowering.guard_answers, lowering.lookups,
        lowering.timed_indices,  lowering.call_values, lowering.saved,         lowering.injections,
        lowering.samplings,      lowering.multigrids,  lowering.read_arrays};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    return status;
}

static Status lower_members(Members *members, const DataReader *reader, const Notes *notes,
                            Program *program, Error *error) {
    if (members_are_needed(&members->model)) {
        TRY(lower_once(members, reader, NULL, NULL, program, error));
        program_free(program);
    }
    LibmConstants libm = {0};
    TRY(lower_once(members, reader, notes, &libm, program, error));
    if (!libm.differs)
        return STATUS_OK;
    Program by_libm;
    Error ignored; // then no result was ever written with these constants
    libm.wanted = true;
    if (lower_once(members, reader, NULL, &libm, &by_libm, &ignored) == STATUS_OK)
        libm_constants_record(program, &by_libm);
    program_free(&by_libm);
    return STATUS_OK;
}

Status model_lower(const Model *model, const DataReader *reader, const Notes *notes,
                   Program *program, Error *error) {
    Members members = {.model = *model};
    Status status = lower_members(&members, reader, notes, program, error);
    arena_free(&members.arena);
    return status;
}
