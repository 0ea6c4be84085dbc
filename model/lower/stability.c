#include "model/lower/stability.h"

#include "model/lower/amplification.h"
#include "model/lower/eigen.h"

#include <math.h>
#include <string.h>

// The most multiplications for one wave, of about a thousand that are tried.
enum { MOST_COST = 300000 };

typedef struct {
    const Program *program;
    FieldSet linear;          // the fields whose whole step is analysed; none for the rates alone
    int64_t wavelength[AXES]; // of the longest mode, in cells
} Analysis;

static Probe probe_of(const Analysis *analysis, const int64_t mode[AXES]) {
    Probe probe = {.dt = analysis->program->schedule.dt};
    for (int axis = 0; axis < AXES; axis++)
        probe.wavenumber[axis] =
            2 * M_PI * remainder((double)mode[axis] / (double)analysis->wavelength[axis], 1);
    return probe;
}

// How far the integrator's region of stability reaches in a direction.
static double stable_radius(int order, double complex direction) {
    double low = 0, high = 3;
    for (int attempt = 0; attempt < 48; attempt++) {
        double radius = (low + high) / 2;
        double complex change = 0; // the amplification, less 1
        for (int power = order; power > 0; power--)
            change = radius * direction / power * (1 + change);
        *(2 * creal(change) + creal(change * conj(change)) > 0 ? &high : &low) = radius;
    }
    return low < 1e-6 ? 0 : low;
}

// The largest stable dt for one wave, from the eigenvalues of the rates.
static double limit_of_rates(const Program *program, const Probe *probe) {
    Arena arena = {0};
    WaveMatrix matrix = amplification_of_rates(program, probe, &arena);
    double limit = INFINITY;
    bool known = eigen_triangulate(matrix.entries, matrix.n);
    for (int i = 0; known && i < matrix.n; i++) {
        double complex rate = matrix.entries[i * matrix.n + i];
        double size = cabs(rate), growth = creal(rate) / size;
        // A rate this slow may be rounding, and one that grows is the equations' own.
        if (size * probe->dt < 1e-6 || growth > 1e-7)
            continue;
        double complex direction = growth > -1e-7 ? I : rate / size;
        limit = fmin(limit, stable_radius(program->step_formulas->order, direction) / size);
    }
    arena_free(&arena);
    return limit;
}

static WaveGrowth growth_at(const Analysis *analysis, Probe probe, double dt) {
    probe.dt = dt;
    return amplification_split(analysis->program, probe, analysis->linear,
                               analysis->program->step_formulas->evolving);
}

// The same by bisection, for any step, if it is less than the limit so far.
static double limit_of_step(const Analysis *analysis, const Probe *probe, double so_far) {
    // Less may be rounding, in eigenvalues that coincide.
    static const double clear_growth = 1e-5;
    double high = fmin(probe->dt, so_far * (1 - 1e-7)), low = high;
    if (so_far == 0 || !(growth_at(analysis, *probe, probe->dt).numerical > clear_growth))
        return INFINITY;
    for (int i = 0; i < 100 && growth_at(analysis, *probe, low).numerical > 0; i++) {
        high = low;
        low /= 2;
    }
    if (low == high)
        return INFINITY;
    while (high - low > 1e-8 * high) {
        double middle = (low + high) / 2;
        *(growth_at(analysis, *probe, middle).numerical > 0 ? &high : &low) = middle;
    }
    // Growth that only fades as dt shrinks has not stopped.
    return growth_at(analysis, *probe, low / 2).whole > 1e-9 &&
                   growth_at(analysis, *probe, 2 * low).whole < clear_growth
               ? 0
               : low;
}

static bool try_mode(const Analysis *analysis, const int64_t mode[AXES], int64_t worst[AXES],
                     double *limit) {
    Probe probe = probe_of(analysis, mode);
    double own = fields_any(analysis->linear) ? limit_of_step(analysis, &probe, *limit)
                                              : limit_of_rates(analysis->program, &probe);
    if (!(own < *limit))
        return false;
    *limit = own;
    memcpy(worst, mode, AXES * sizeof *mode);
    return true;
}

// Tries a lattice of modes, then closes in on the worst.
static double largest_stable_dt(const Analysis *analysis) {
    static const int lattices[] = {64, 16, 8};
    int dimensions = analysis->program->grid.dimensions;
    int lattice = lattices[dimensions - 1];
    int64_t worst[AXES] = {0};
    double limit = INFINITY;
    for (int point = 0; point < (int)pow(lattice, dimensions); point++) {
        int64_t mode[AXES] = {0};
        for (int axis = 0, rest = point; axis < dimensions; axis++, rest /= lattice)
            mode[axis] = analysis->wavelength[axis] * (rest % lattice) / lattice;
        try_mode(analysis, mode, worst, &limit);
    }
    double fraction = 0.5 / lattice;
    for (int attempt = 0; attempt < 60 && fraction > 1e-6 && limit > 0 && isfinite(limit);
         attempt++) {
        bool moved = false;
        for (int i = 0; i < 2 * dimensions; i++) {
            int64_t mode[AXES] = {worst[0], worst[1], worst[2]};
            int axis = i / 2;
            int64_t stride = (int64_t)ceil(fraction * (double)analysis->wavelength[axis]);
            mode[axis] += i % 2 ? stride : -stride;
            moved |= try_mode(analysis, mode, worst, &limit);
        }
        fraction /= moved ? 1 : 2;
    }
    return limit;
}

static void warn(const Lowering *lowering, double limit) {
    const Model *model = lowering->model;
    Place place = formula_given(&model->time.dt) ? model->time.dt.place : (Place){model->path, 0};
    double dt = lowering->program->schedule.dt;
    bool has_rates = model->equations.count > 0;
    if (limit == 0) {
        notes_send(lowering->notes, NOTE_WARNING, place, "%s",
                   has_rates && !integrators[model->time.integrator].damps_waves
                       ? "the equations are unstable at any dt with this integrator, which "
                         "amplifies undamped waves: set time.integrator = \"rk4\""
                       : "the step is unstable at any dt, as it amplifies undamped waves: use an "
                         "upwind or leapfrog scheme, or equations with \"rk4\"");
    } else if (dt > limit * (1 + 1e-9)) {
        double unit = pow(10, floor(log10(limit)) - 5); // rounded down, so that it can be pasted
        notes_send(lowering->notes, NOTE_WARNING, place,
                   "the %s unstable at dt = %g: the largest stable dt is %g",
                   has_rates ? "equations are" : "step is", dt,
                   floor(limit * (1 + 1e-10) / unit) * unit);
    }
}

// The fields whose step is linear with constant coefficients, as is that of all that they read.
static FieldSet linear_fields(const Program *program, bool rates_alone) {
    Arena arena = {0};
    Probe probe = {.dt = program->schedule.dt, .wavenumber = {1, 1, 1}};
    WaveMatrix matrix = rates_alone ? amplification_of_rates(program, &probe, &arena)
                                    : amplification_of_step(program, &probe, &arena);
    FieldSet linear = {0};
    for (int i = 0; i < matrix.n; i++)
        if (!isnan(amplification_growth(&matrix, fields_only(matrix.fields[i]),
                                        program->step_formulas->evolving)))
            fields_add(&linear, matrix.fields[i]);
    arena_free(&arena);
    return linear;
}

void stability_check(const Lowering *lowering) {
    const Program *program = lowering->program;
    const StepFormulas *formulas = program->step_formulas;
    const Grid *grid = &program->grid;
    if (!formulas->has_dt || formulas->cost > MOST_COST || program->schedule.allow_unstable ||
        schedule_varies(&program->schedule))
        return;
    Analysis analysis = {.program = program};
    if (formulas->update_count > 0)
        analysis.linear = linear_fields(program, false);
    if (!fields_within(formulas->rated, analysis.linear))
        analysis.linear = (FieldSet){0};
    if (!fields_any(analysis.linear) &&
        (!fields_any(formulas->rated) ||
         !fields_within(formulas->rated, linear_fields(program, true))))
        return;
    for (int axis = 0; axis < AXES; axis++) // between walls, half a wave fits too
        analysis.wavelength[axis] = grid->size[axis] * (grid_has_rim(grid, axis) ? 2 : 1);
    warn(lowering, largest_stable_dt(&analysis));
}
