#include "model/growth.h"

#include "model/lower/amplification.h"

#include <math.h>

// Waves of two cells have a correlation of -1. The stencils of a point source reach -2/3, and
// a spike has 0.
static const double shortest_correlation = -0.75, spike_correlation = 0.1;

// Centred first derivatives go unstable at waves of about four cells.
static const double short_wavenumber = 0.4 * M_PI;

// An unstable wave is to blame if it explains half of the six decades.
static const double least_gain = 1e3;

bool growth_depends_on_dt(const Program *program) {
    return program->step_formulas->has_dt;
}

FieldSet growth_evolving_fields(const Program *program) {
    return program->step_formulas->evolving;
}

// The wavenumber is an estimate, so those near it are tried too.
static WaveGrowth analyse(const Program *program, const Growth *growth, Probe probe) {
    static const double scales[] = {1, 0.85, 1.15};
    WaveGrowth found = {NAN, NAN};
    for (size_t i = 0; i < COUNT_OF(scales) && program->step_formulas->complete; i++) {
        for (int axis = 0; axis < AXES; axis++)
            probe.wavenumber[axis] = fmax(-M_PI, fmin(scales[i] * growth->wavenumber[axis], M_PI));
        WaveGrowth own =
            amplification_split(program, probe, fields_only(growth->field), growth->moving);
        if (i == 0 || own.numerical > found.numerical)
            found = own;
    }
    return found;
}

static bool explains(const Growth *growth, double each_step) {
    return each_step * (double)growth->steps >= log(least_gain);
}

// A spike holds every wave, whichever is the strongest.
static bool shortest_wave_explains_spike(const Program *program, const Growth *growth,
                                         Probe probe) {
    bool found = false;
    for (int axis = 0; axis < program->grid.dimensions; axis++) {
        Growth shortest = *growth;
        shortest.wavenumber[axis] = M_PI;
        found |= growth->correlation < spike_correlation && program->grid.size[axis] > 1 &&
                 explains(growth, analyse(program, &shortest, probe).numerical);
    }
    return found;
}

// A linearisation holds for long waves too if it tells how much the field has really grown.
static bool predicts(const Growth *growth, double each_step) {
    return fabs(each_step * (double)growth->steps - growth->gain) < growth->gain / 5;
}

// A field that has saturated grows no more, so the cause shows only about the state of rest.
static WaveGrowth analyse_at_rest(const Program *program, const Growth *growth, Probe probe) {
    double rest[MOST_STATE_FIELDS];
    for (int field = 0; field < program->state_count; field++)
        rest[field] = fields_have(growth->moving, field) ? 0 : growth->values[field];
    probe.values = rest;
    return analyse(program, growth, probe);
}

bool growth_is_blow_up(const Program *program, const Growth *growth) {
    Probe probe = {
        .dt = growth->dt, .step = growth->step, .time = growth->time, .values = growth->values};
    WaveGrowth usual = analyse(program, growth, probe);
    probe.cell = growth->cell;
    WaveGrowth found = analyse(program, growth, probe);
    if (!isnan(usual.whole)) // linear, with constant coefficients but for a `where`
        return explains(growth, usual.numerical) || explains(growth, found.numerical) ||
               shortest_wave_explains_spike(program, growth, probe);
    bool trusted = !isnan(found.whole); // linear
    if (!trusted) {
        probe.linearize = true;
        found = analyse(program, growth, probe);
        trusted = predicts(growth, found.whole);
        for (int axis = 0; axis < AXES; axis++)
            trusted |= fabs(growth->wavenumber[axis]) >= short_wavenumber;
    }
    if (trusted && explains(growth, found.numerical))
        return true;
    if (found.numerical == 0 && explains(growth, found.whole)) // true growth
        return false;
    // Under a stable step, short waves that level off are a pattern, or come from a rough source.
    WaveGrowth at_rest = probe.linearize ? analyse_at_rest(program, growth, probe) : found;
    if (found.numerical == 0 && at_rest.numerical == 0 &&
        (!growth->goes_on || explains(growth, at_rest.whole)))
        return false;
    // Frozen coefficients miss what a sharp contrast does, which may be to blow up a single cell. A
    // point source makes a spike too, but not one that grows steadily and flips its neighbours'
    // signs.
    bool unexplained = growth->steady && !isnan(found.whole);
    return growth->correlation < (unexplained ? 0 : shortest_correlation);
}
