#include "app/commands.h"
#include "app/report.h"
#include "app/wording.h"
#include "io/result.h"
#include "sim/load.h"

#include <inttypes.h>
#include <string.h>

static void add_grid(Text *text, const Program *program) {
    const Grid *grid = &program->grid;
    wording_label(text, "Grid");
    wording_size(text, grid->size, grid->dimensions);
    text_printf(text, " %s, %s\n", grid->node_centred ? "nodes" : "cells",
                program->precision == TYPE_F32 ? "float32" : "float64");
    for (int axis = 0; axis < grid->dimensions; axis++) {
        int64_t intervals = grid->size[axis] - (grid->node_centred && !grid->periodic[axis]);
        text_printf(text, "  %c from %.10g to %.10g, spacing %.10g%s\n", 'x' + axis,
                    grid->origin[axis],
                    grid->origin[axis] + (double)intervals * grid->spacing[axis],
                    grid->spacing[axis], grid->periodic[axis] ? ", periodic" : "");
    }
}

static void add_scalars(Text *text, const Program *program) {
    if (program->user_scalar_count == 0)
        return;
    wording_label(text, "Scalars");
    for (int i = 0; i < program->user_scalar_count; i++)
        text_printf(text, "%s%s", i ? ", " : "", program->saved[i].name);
    text_add(text, "\n");
}

static void add_fields(Text *text, const Program *program) {
    text_add(text, "Fields\n");
    for (int i = 0; i < program->state_count; i++) {
        wording_field(text, &program->fields[i]);
        text_printf(text, ", boundary %s\n", program->fields[i].boundary);
    }
    add_scalars(text, program);
}

static void add_varying_steps(Text *text, const Schedule *schedule) {
    if (!schedule_ends_by_time(schedule))
        text_printf(text, "%" PRId64 " ", schedule->steps);
    text_printf(text, "of a varying dt, from t = %.10g", schedule->start);
    if (schedule_ends_by_time(schedule))
        text_printf(text, " to %.10g", schedule->end);
    if (schedule_ends_by_time(schedule) && schedule->steps < UNBOUNDED_STEPS)
        text_printf(text, ", at most %" PRId64, schedule->steps);
}

static void add_steps(Text *text, const Program *program) {
    const Schedule *schedule = &program->schedule;
    wording_label(text, "Steps");
    if (schedule_varies(schedule))
        add_varying_steps(text, schedule);
    else
        text_printf(text, "%" PRId64 " of dt = %.10g, from t = %.10g to %.10g", schedule->steps,
                    schedule->dt, schedule->start, schedule_time(schedule, schedule->steps));
    if (program->until.holds != NO_NODE)
        text_printf(text, ", or until %s", program->until.text);
    text_add(text, "\n");
}

static void add_count(Text *text, const Program *program, Table table, const char *one,
                      const char *many) {
    int64_t count = layout_planned_entries(program, table);
    if (layout_is_foreseeable(program, table))
        text_printf(text, "%" PRId64 " %s", count, count == 1 ? one : many);
    else
        text_printf(text, "an unknown number of %s", many);
}

// As in "11 frames of u, v (64 x 64)".
static void add_table(Text *text, const Program *program, Table table) {
    const Record *record = layout_record(program, table);
    if (record)
        text_printf(text, "%s: ", record->name);
    add_count(text, program, table, record ? "entry" : "frame", record ? "entries" : "frames");
    for (int i = 0; layout_field(program, table, i); i++)
        text_printf(text, "%s %s", i ? "," : " of", layout_field(program, table, i)->name);
    Column column = layout_column(program, table, 0);
    text_add(text, column.dimensions ? " (" : " (one number");
    wording_size(text, column.size, column.dimensions);
    text_add(text, record && record_points(program, record) ? " points" : "");
    for (int axis = 0, means = 0; record && axis < AXES; axis++)
        if (record->lattice.averaged[axis])
            text_printf(text, "%s %c", means++ ? " and" : ", the mean over", 'x' + axis);
    text_add(text, ")");
}

static void add_output(Text *text, const Loaded *loaded) {
    const Program *program = &loaded->program;
    bool is_foreseeable = true;
    for (Table table = 0; table < layout_table_count(program); table++)
        is_foreseeable &= layout_is_foreseeable(program, table);
    wording_label(text, "Output");
    text_printf(text, "%s, %s ", loaded->output,
                !is_foreseeable                   ? "at least"
                : program->until.holds == NO_NODE ? "about"
                                                  : "up to");
    text_add_size(text, result_bytes(program));
    for (Table table = TABLE_FRAMES; table < layout_table_count(program); table++)
        if (layout_field(program, table, 0)) {
            text_add(text, "\n  ");
            add_table(text, program, table);
        }
    text_add(text, "\n  ");
    add_count(text, program, TABLE_SAMPLES, "sample", "samples");
    text_printf(text, " of %d series\n", program->series_count);
}

static void add_ranks(Text *text, const Grid *grid, const EngineFacts *facts) {
    int64_t counts[AXES], cells[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        counts[axis] = facts->split[axis];
        cells[axis] = box_extent(&facts->owned, axis);
    }
    wording_label(text, "Split");
    wording_size(text, counts, grid->dimensions);
    text_add(text, " ranks, with blocks of ");
    wording_size(text, cells, grid->dimensions);
    text_add(text, "\n");
    wording_label(text, "Halos");
    text_add_size(text, facts->halo_bytes);
    text_printf(text, " a step to a rank (%.0f bytes)\n", facts->halo_bytes);
}

static void add_plan(Text *text, const Grid *grid, const Engine *engine) {
    const EngineFacts *facts = engine_facts(engine);
    wording_label(text, "Back end");
    text_printf(text, "%s, on %s\n", facts->backend, facts->device);
    bool is_split = facts->split[0] * facts->split[1] * facts->split[2] > 1;
    if (is_split)
        add_ranks(text, grid, facts);
    wording_label(text, "Memory");
    text_add_size(text, facts->bytes);
    text_add(text, is_split ? " a rank" : "");
    if (!facts->ranks_are_absent) {
        text_add(text, " of ");
        text_add_size(text, facts->free_bytes);
        text_add(text, " free");
    }
    text_add(text, "\nPlan\n");
    Text plan = {0};
    engine_describe(engine, &plan);
    for (size_t i = 0; i < plan.length; i++)
        text_printf(text, "%s%c", i == 0 || plan.bytes[i - 1] == '\n' ? "  " : "", plan.bytes[i]);
    text_free(&plan);
}

static void describe(Text *text, const Loaded *loaded, const Engine *engine) {
    const Program *program = &loaded->program;
    wording_setting(text, "Title", loaded->model.title);
    add_grid(text, program);
    add_fields(text, program);
    wording_parameters(text, program->parameters, program->parameter_count);
    add_steps(text, program);
    add_output(text, loaded);
    add_plan(text, &program->grid, engine);
}

Status command_check(const Options *options, Error *error) {
    Status status = STATUS_OK;
    Loaded loaded = {0};
    Engine *engine = NULL;
    Text text = {0};
    const cusim_config config = options_config(options);
    const cusim_run_options run = {.output = options->output, .force = options->force};
    EngineOptions planning;
    TRY(load_options(&options->engine, &planning, error));
    planning.plan_only = true;
    if (options->emit)
        planning.backend = strcmp(options->emit, "c") == 0 ? "cpu" : "cuda";

    TRY_OR_CLEAN(load_run(&config, &run, &report_notes, &loaded, error));
    TRY_OR_CLEAN(engine_open(&loaded.program, &planning, &report_notes, &engine, error));
    if (options->emit)
        engine_emit(engine, &text);
    else if (!options->quiet)
        describe(&text, &loaded, engine);
    report_result(&text);
done:
    text_free(&text);
    engine_close(engine);
    loaded_free(&loaded);
    return status;
}
