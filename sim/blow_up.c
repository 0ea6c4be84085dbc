#include "sim/blow_up.h"

#include "sim/peak.h"

#include <math.h>

// After a look that finds nothing, a field must grow a hundredfold to get another.
static const double millionfold = 1e6, hundredfold = 100;

static bool needs_look(const FieldSize *field) {
    return field->baseline > 0 && field->size >= field->suspicion && isfinite(field->size);
}

// A field that starts at 0 may have blown up before its first sample. So its baseline is at most
// the largest of the others that evolve, or 1 if none has one yet.
static double ceiling_of_baselines(const BlowUpWatch *watch, const Program *program) {
    double ceiling = 0;
    for (int field = 0; field < program->state_count; field++)
        if (fields_have(growth_evolving_fields(program), field))
            ceiling = fmax(ceiling, watch->fields[field].baseline);
    return ceiling > 0 ? ceiling : 1;
}

void blow_up_note(BlowUpWatch *watch, const Program *program, int64_t step, const double *series) {
    if (program->schedule.allow_unstable || !growth_depends_on_dt(program))
        return;
    double ceiling = step == 0 ? INFINITY : ceiling_of_baselines(watch, program);
    for (int field = 0; field < program->state_count; field++) {
        const double *own = series + SERIES_PER_FIELD * field;
        FieldSize *known = &watch->fields[field];
        double size = fmax(fabs(own[SERIES_MIN]), fabs(own[SERIES_MAX]));
        if (step > watch->step) {
            known->rates[1] = known->rates[0];
            known->rates[0] = (log(size) - log(known->size)) / (double)(step - watch->step);
        }
        known->size = size;
        if (known->baseline == 0 && known->size > 0 && isfinite(known->size)) {
            known->baseline = fmin(known->size, ceiling);
            known->since = watch->step;
            known->suspicion = millionfold * known->baseline;
        }
        if (needs_look(known) && !watch->suspects) {
            watch->suspects = true;
            watch->suspect_at = step;
        }
    }
    watch->step = step;
}

Status blow_up_look(BlowUpWatch *watch, const Program *program, Engine *engine, int *field,
                    Error *error) {
    FieldSet moving = {0};
    for (int i = 0; i < program->state_count; i++)
        if (watch->fields[i].size > 0 && watch->fields[i].size != watch->fields[i].baseline)
            fields_add(&moving, i);
    watch->suspects = false;
    for (*field = 0; *field < program->state_count; ++*field) {
        FieldSize *known = &watch->fields[*field];
        if (!needs_look(known))
            continue;
        double gain = log(known->size) - log(known->baseline);
        int64_t steps = watch->step - known->since;
        bool grew_since_look = known->suspicion > millionfold * known->baseline;
        Growth growth = {.field = *field,
                         .step = watch->step,
                         .steps = steps,
                         .time = watch->time,
                         .dt = watch->dt,
                         .steady = fabs(known->rates[0] - known->rates[1]) < known->rates[0] / 100,
                         .gain = gain,
                         .goes_on = grew_since_look || known->rates[0] * (double)steps >= gain / 2,
                         .moving = moving};
        double size = 0;
        TRY(peak_find(program, engine, *field, known->size / hundredfold, growth.cell, &size,
                      error));
        TRY(peak_examine(program, engine, &growth, error));
        if (growth_is_blow_up(program, &growth))
            return STATUS_OK;
        known->suspicion = hundredfold * known->size;
    }
    *field = -1;
    return STATUS_OK;
}
