#include "model/lower/scalars.h"

#include "model/lower/bind.h"
#include "model/lower/expand.h"
#include "model/lower/settings.h"
#include "model/lower/stored.h"

#include <math.h>

void scalars_declare(Lowering *lowering) {
    const NamedFormulas *scalars = &lowering->model->scalars;
    lowering->program->scalar_count = TIME_SCALARS;
    lowering->program->user_scalar_count = scalars->count;
    for (int i = 0; i < scalars->count; i++)
        lowering_add_saved_scalar(lowering, scalars->items[i].name);
    lowering->program->scalar_count = TIME_SCALARS + SLOTS_PER_SCALAR * scalars->count;
}

static Status check_fixed_dt(Lowering *lowering) {
    const Model *model = lowering->model;
    const Schedule *schedule = &lowering->program->schedule;
    if (formula_given(&model->time.dt_every)) // so that --set can try a fixed step
        notes_send(lowering->notes, NOTE_WARNING, model->time.dt_every.place,
                   "time.dt_every has no effect, as time.dt is a constant");
    double start = fabs(schedule->start), gap = nextafter(start, INFINITY) - start;
    if (schedule->dt >= gap)
        return STATUS_OK;
    return error_at(lowering->error, model->time.start.place,
                    "time.dt is %g, but times near time.start = %g lie %g apart in float64, so "
                    "time would stand still: count it from a nearer origin",
                    schedule->dt, schedule->start, gap);
}

Status scalars_bind_dt(Lowering *lowering) {
    Program *program = lowering->program;
    Schedule *schedule = &program->schedule;
    TRY(bind_symbol(lowering, symbols_named(lowering, "dt")));
    if (!schedule_varies(schedule))
        return check_fixed_dt(lowering);
    TRY(bind_whole(lowering, &lowering->model->time.dt_every, "time.dt_every", 1, LARGEST_WHOLE,
                   &schedule->dt_every));
    settings_add_source(lowering, lowering->dt_formula.source);
    settings_add_number(lowering, "time.dt_every", (double)schedule->dt_every);
    *APPEND(lowering->series, program->series_count) =
        (Series){.name = "dt", .previous_scalar = -1};
    lowering_save_scalar(lowering, "dt", SCALAR_DT);
    lowering_save_scalar(lowering, "dt.held", SCALAR_HELD_DT);
    return STATUS_OK;
}

Status scalars_lower_dt(Lowering *lowering, Stages *stages) {
    Program *program = lowering->program;
    if (!schedule_varies(&program->schedule))
        return STATUS_OK;
    TRY(stored_rewrite_root(lowering, &lowering->dt_formula));
    const Context context = {.type = program->precision, .fuses = true, .on_host = true};
    return expand_roots(lowering, &context, &lowering->dt_formula, 1, TYPE_F64, &program->dt,
                        stages);
}
