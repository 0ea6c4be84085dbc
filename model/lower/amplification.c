#include "model/lower/amplification.h"

#include "model/lower/eigen.h"

#include <math.h>
#include <string.h>

typedef struct {
    const StepFormulas *formulas;
    const Probe *probe;
    Arena *arena;
    Conditions conditions;
    WaveMatrix matrix;
} Analysis;

static double complex *new_gains(Analysis *analysis) {
    return arena_new(analysis->arena, (size_t)analysis->matrix.n, sizeof(double complex));
}

static double coefficient(Analysis *analysis, int field) {
    const Tape *initial = &analysis->formulas->initials[field];
    double known = analysis->probe->cell ? analysis->probe->values[field] : NAN;
    if (initial->count == 0)
        return known;
    Response start =
        response_evaluate(initial, &analysis->conditions, analysis->arena)[initial->roots[0]];
    if (!fields_any(start.inputs) && !isnan(start.value))
        return start.value;
    return analysis->conditions.other_dt ? NAN : known;
}

// Starts a wave of its own in each of the `unknown` fields.
static void begin(Analysis *analysis, const Program *program, FieldSet unknown) {
    const Probe *probe = analysis->probe;
    Conditions *conditions = &analysis->conditions;
    WaveMatrix *matrix = &analysis->matrix;
    matrix->n = fields_count(unknown);
    *conditions = (Conditions){.grid = &program->grid,
                               .time = probe->cell ? probe->time : NAN,
                               .step = probe->cell ? (double)probe->step : NAN,
                               .dt = probe->dt,
                               .other_dt = !schedule_varies(&program->schedule) &&
                                           probe->dt != program->schedule.dt,
                               .wave_count = matrix->n};
    for (int axis = 0; axis < AXES; axis++) {
        conditions->cell[axis] = probe->cell ? (double)probe->cell[axis] : NAN;
        conditions->wavenumber[axis] = probe->wavenumber[axis];
    }
    for (int field = 0, wave = 0; field < program->state_count; field++) {
        Response *own = &conditions->fields[field];
        if (!fields_have(unknown, field)) {
            own->value = coefficient(analysis, field);
            continue;
        }
        *own = (Response){probe->cell && probe->linearize ? probe->values[field] : NAN,
                          fields_only(field), new_gains(analysis)};
        own->gains[wave] = 1;
        matrix->fields[wave++] = field;
    }
}

static Response unknown_response(Analysis *analysis) {
    Response response = {NAN, analysis->formulas->evolving, new_gains(analysis)};
    for (int wave = 0; wave < analysis->matrix.n; wave++)
        response.gains[wave] = NAN;
    return response;
}

// Sets each target's response in `targets`, where the condition holds.
static void assign(Analysis *analysis, const Assignment *assignment, bool is_rate,
                   Response *targets) {
    const Conditions *conditions = &analysis->conditions;
    Response condition = response_evaluate(&assignment->condition, conditions,
                                           analysis->arena)[assignment->condition.roots[0]];
    // Stiff rates anywhere are enough.
    if (!analysis->probe->cell && !fields_any(condition.inputs))
        condition.value = is_rate ? 1 : assignment->usual_condition;
    if (condition.value == 0)
        return;
    const Response *known = response_evaluate(&assignment->values, conditions, analysis->arena);
    for (int i = 0; i < assignment->count; i++)
        targets[assignment->fields[i]] = assignment->is_unknown || isnan(condition.value)
                                             ? unknown_response(analysis)
                                             : known[assignment->values.roots[i]];
}

static void evaluate_rates(Analysis *analysis, Response rates[MOST_FIELDS]) {
    memset(rates, 0, MOST_FIELDS * sizeof *rates);
    for (int i = 0; i < analysis->formulas->rate_count; i++)
        assign(analysis, &analysis->formulas->rates[i], true, rates);
}

// For linear rates J, each integrator gives the Taylor polynomial of exp(dt J) of its order.
static void integrate(Analysis *analysis) {
    Response start[MOST_FIELDS], rates[MOST_FIELDS], *fields = analysis->conditions.fields;
    memcpy(start, fields, sizeof start);
    for (int power = analysis->formulas->order; power > 0; power--) {
        evaluate_rates(analysis, rates);
        for (int i = 0; i < analysis->formulas->rate_count; i++) {
            int field = analysis->formulas->rates[i].fields[0];
            fields[field].inputs = start[field].inputs;
            fields_join(&fields[field].inputs, rates[field].inputs);
            fields[field].gains = new_gains(analysis);
            for (int wave = 0; wave < analysis->matrix.n; wave++)
                fields[field].gains[wave] =
                    start[field].gains[wave] +
                    (rates[field].gains && fields_any(rates[field].inputs)
                         ? analysis->probe->dt / power * rates[field].gains[wave]
                         : 0);
        }
    }
}

static WaveMatrix finish(Analysis *analysis, const Response *responses) {
    WaveMatrix *matrix = &analysis->matrix;
    size_t n = (size_t)matrix->n;
    matrix->entries = arena_new(analysis->arena, n * n, sizeof *matrix->entries);
    for (size_t row = 0; row < n; row++) {
        const Response *response = &responses[matrix->fields[row]];
        matrix->inputs[row] = response->inputs;
        if (response->gains && fields_any(response->inputs))
            memcpy(matrix->entries + row * n, response->gains, n * sizeof *matrix->entries);
    }
    return *matrix;
}

WaveMatrix amplification_of_step(const Program *program, const Probe *probe, Arena *arena) {
    const StepFormulas *formulas = program->step_formulas;
    Analysis analysis = {.formulas = formulas, .probe = probe, .arena = arena};
    begin(&analysis, program, formulas->evolving);
    integrate(&analysis);
    for (int i = 0; i < formulas->update_count; i++)
        assign(&analysis, &formulas->updates[i], false, analysis.conditions.fields);
    return finish(&analysis, analysis.conditions.fields);
}

WaveMatrix amplification_of_rates(const Program *program, const Probe *probe, Arena *arena) {
    Analysis analysis = {.formulas = program->step_formulas, .probe = probe, .arena = arena};
    Response rates[MOST_FIELDS];
    begin(&analysis, program, program->step_formulas->rated);
    evaluate_rates(&analysis, rates);
    return finish(&analysis, rates);
}

double amplification_growth(const WaveMatrix *matrix, FieldSet wanted, FieldSet among) {
    for (FieldSet before = {0}; !fields_within(wanted, before);) {
        before = wanted;
        for (int row = 0; row < matrix->n; row++)
            if (fields_have(before, matrix->fields[row]))
                fields_join(&wanted, fields_common(matrix->inputs[row], among));
    }
    int kept[MOST_FIELDS], n = 0;
    for (int row = 0; row < matrix->n; row++)
        if (fields_have(wanted, matrix->fields[row]))
            kept[n++] = row;
    Arena arena = {0};
    double complex *part = arena_new(&arena, (size_t)n * (size_t)n, sizeof *part);
    for (int i = 0; i < n * n; i++)
        part[i] = matrix->entries[kept[i / n] * matrix->n + kept[i % n]];
    double radius = n > 0 && eigen_triangulate(part, n) ? 0 : NAN;
    for (int i = 0; i < n && !isnan(radius); i++)
        radius = fmax(radius, cabs(part[i * n + i]));
    arena_free(&arena);
    return log(radius);
}

static double growth_at(const Program *program, const Probe *probe, FieldSet wanted,
                        FieldSet among) {
    Arena arena = {0};
    WaveMatrix matrix = amplification_of_step(program, probe, &arena);
    double growth = amplification_growth(&matrix, wanted, among);
    arena_free(&arena);
    return growth;
}

WaveGrowth amplification_split(const Program *program, Probe probe, FieldSet wanted,
                               FieldSet among) {
    // A double eigenvalue is found to about 1e-8, so slower growth cannot be told from none.
    static const double least_growth = 1e-7, clear_growth = 1e-4;
    double whole = growth_at(program, &probe, wanted, among), ratio = 1;
    if (!(whole > least_growth))
        return (WaveGrowth){whole, isnan(whole) ? NAN : 0};
    // dt may be far too large, so it shrinks until the growth in a step is slight.
    for (double each = INFINITY; each > clear_growth && ratio < 1e10;) {
        ratio *= 8;
        probe.dt /= 8;
        each = growth_at(program, &probe, wanted, among);
        if (isnan(each))
            return (WaveGrowth){NAN, NAN};
        if (ratio * each < whole / 2)
            return (WaveGrowth){whole, whole - fmax(0, ratio * each)};
    }
    return (WaveGrowth){whole, 0};
}
