#include "model/lower/stability.h"

#include "model/lower/eigen.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The most multiplications for one mode, of about a thousand that are tried.
enum { MOST_COST = 300000 };

typedef struct {
    const Lowering *lowering;
    const Statement *rates;
    int n;
    ExprId *linear; // the expressions that depend on an evolving field, operands first
    int count;
    int *row;                 // by expression: 1 + its place in `linear`, or 0
    double complex *symbols;  // by row: its response to a mode of each field. Row 0 is zero
    double complex *matrix;   // n x n
    int64_t wavelength[AXES]; // of the longest mode, in cells
} Analysis;

static int evolving_index(const Analysis *analysis, const Node *node) {
    for (int i = 0; i < analysis->n && (int)node->op == EXPR_FIELD; i++)
        if (analysis->rates[i].fields[0] == node->slot)
            return i;
    return -1;
}

static bool keeps_linear(const Expressions *expressions, const Node *node) {
    switch ((int)node->op) {
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_NEGATE:
    case EXPR_FIELD:
    case EXPR_SHIFT:
    case EXPR_STENCIL: return true;
    case OP_MULTIPLY:
        return expression_is_constant(expressions, node->operand[0]) ||
               expression_is_constant(expressions, node->operand[1]);
    case OP_DIVIDE: return expression_is_constant(expressions, node->operand[1]);
    default: return false;
    }
}

// Fills in `linear` and `row`. False if the model is not one to examine.
static bool find_linear_parts(Analysis *analysis) {
    const Expressions *expressions = &analysis->lowering->expressions;
    ExprId roots[2 * MOST_FIELDS];
    int n = analysis->n, needed = 0;
    for (int i = 0; i < n; i++) {
        roots[i] = analysis->rates[i].values[0];
        roots[n + i] = analysis->rates[i].condition;
    }
    analysis->linear = graph_needed(&expressions->graph, roots, 2 * n, true, &needed);
    double cost = 20.0 * n * n * n;
    for (int i = 0; i < needed; i++) {
        ExprId id = analysis->linear[i];
        Node node = expression_node(expressions, id);
        if (evolving_index(analysis, &node) < 0 && !analysis->row[node.operand[0]] &&
            !analysis->row[node.operand[1]] && !analysis->row[node.operand[2]])
            continue;
        if (!keeps_linear(expressions, &node))
            return false;
        cost += 4 * n;
        if ((int)node.op == EXPR_STENCIL)
            cost += 20.0 * expressions->stencils[node.slot].filter.tap_count;
        analysis->linear[analysis->count++] = id;
        analysis->row[id] = analysis->count;
    }
    for (int i = 0; i < n; i++)
        if (analysis->row[analysis->rates[i].condition])
            return false;
    return cost <= MOST_COST;
}

static double complex phase(const Analysis *analysis, const int64_t mode[AXES],
                            const int32_t offset[AXES]) {
    double turns = 0;
    for (int axis = 0; axis < AXES; axis++)
        turns += (double)mode[axis] * offset[axis] / (double)analysis->wavelength[axis];
    return cexp(2 * M_PI * I * (turns - round(turns)));
}

// What a linear expression multiplies each of its two operands by.
static void gains(const Analysis *analysis, const Node *node, const int64_t mode[AXES],
                  double complex gain[2]) {
    const Expressions *expressions = &analysis->lowering->expressions;
    double a = expression_node(expressions, node->operand[0]).real;
    double b = expression_node(expressions, node->operand[1]).real;
    gain[0] = 1;
    gain[1] = node->op == OP_SUBTRACT ? -1 : node->op == OP_MULTIPLY ? a : 1;
    switch ((int)node->op) {
    case OP_NEGATE: gain[0] = -1; break;
    case OP_MULTIPLY: gain[0] = b; break;
    case OP_DIVIDE: gain[0] = 1 / b; break;
    case EXPR_SHIFT: gain[0] = phase(analysis, mode, node->offset); break;
    case EXPR_STENCIL: {
        const Filter *filter = &expressions->stencils[node->slot].filter;
        gain[0] = 0;
        for (const Tap *tap = filter->taps; tap < filter->taps + filter->tap_count; tap++)
            gain[0] += tap->weight * phase(analysis, mode, tap->offset);
        break;
    }
    default: break;
    }
}

static double complex *symbol_of(const Analysis *analysis, ExprId id) {
    return analysis->symbols + (size_t)analysis->row[id] * (size_t)analysis->n;
}

static void fill_matrix(const Analysis *analysis, const int64_t mode[AXES]) {
    int n = analysis->n;
    for (int i = 0; i < analysis->count; i++) {
        Node node = expression_node(&analysis->lowering->expressions, analysis->linear[i]);
        double complex gain[2], *symbol = symbol_of(analysis, analysis->linear[i]);
        gains(analysis, &node, mode, gain);
        int own = evolving_index(analysis, &node);
        for (int field = 0; field < n; field++)
            symbol[field] = (field == own) + gain[0] * symbol_of(analysis, node.operand[0])[field] +
                            gain[1] * symbol_of(analysis, node.operand[1])[field];
    }
    for (int i = 0; i < n; i++)
        memcpy(analysis->matrix + (size_t)i * (size_t)n,
               symbol_of(analysis, analysis->rates[i].values[0]),
               (size_t)n * sizeof(double complex));
}

// How far the integrator's region of stability reaches in a direction.
static double stable_radius(Integrator integrator, double complex direction) {
    int order = integrator == INTEGRATOR_EULER ? 1 : integrator == INTEGRATOR_RK2 ? 2 : 4;
    double low = 0, high = 3;
    for (int turn = 0; turn < 48; turn++) {
        double radius = (low + high) / 2;
        double complex change = 0; // the amplification, less 1
        for (int power = order; power > 0; power--)
            change = radius * direction / power * (1 + change);
        *(2 * creal(change) + creal(change * conj(change)) > 0 ? &high : &low) = radius;
    }
    return low < 1e-6 ? 0 : low;
}

// The largest stable dt for one mode.
static double mode_limit(const Analysis *analysis, const int64_t mode[AXES]) {
    const Lowering *lowering = analysis->lowering;
    double limit = INFINITY;
    fill_matrix(analysis, mode);
    if (!eigen_triangulate(analysis->matrix, analysis->n))
        return limit;
    for (int i = 0; i < analysis->n; i++) {
        double complex rate = analysis->matrix[i * analysis->n + i];
        double size = cabs(rate), growth = creal(rate) / size;
        // A rate this slow may be rounding, and one that grows is the equations' own.
        if (size * lowering->program->schedule.dt < 1e-6 || growth > 1e-7)
            continue;
        double complex direction = growth > -1e-7 ? I : rate / size;
        limit = fmin(limit, stable_radius(lowering->model->time.integrator, direction) / size);
    }
    return limit;
}

static bool try_mode(const Analysis *analysis, const int64_t mode[AXES], int64_t worst[AXES],
                     double *limit) {
    double own = mode_limit(analysis, mode);
    if (!(own < *limit))
        return false;
    *limit = own;
    memcpy(worst, mode, AXES * sizeof *mode);
    return true;
}

// Tries a lattice of modes, then closes in on the worst.
static double largest_stable_dt(const Analysis *analysis) {
    static const int lattices[] = {64, 16, 8};
    int dimensions = analysis->lowering->program->grid.dimensions;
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
    for (int turn = 0; turn < 60 && fraction > 1e-6 && limit > 0; turn++) {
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
    Place place = lowering->model->time.dt.place;
    double dt = lowering->program->schedule.dt;
    if (limit == 0) {
        notes_send(lowering->notes, NOTE_WARNING, place,
                   "the equations are unstable at any dt with this integrator, which amplifies "
                   "undamped waves: set time.integrator = \"rk4\"");
    } else if (dt > limit * (1 + 1e-9)) {
        double unit = pow(10, floor(log10(limit)) - 5); // rounded down, so that it can be pasted
        notes_send(lowering->notes, NOTE_WARNING, place,
                   "the equations are unstable at dt = %g: the largest stable dt is %g", dt,
                   floor(limit * (1 + 1e-10) / unit) * unit);
    }
}

void stability_check(Lowering *lowering, const Statement *rates, int count) {
    const Grid *grid = &lowering->program->grid;
    Analysis analysis = {.lowering = lowering, .rates = rates, .n = count};
    analysis.row = memory_new((size_t)lowering->expressions.graph.count, sizeof *analysis.row);
    for (int axis = 0; axis < AXES; axis++) // between walls, half a wave fits too
        analysis.wavelength[axis] =
            grid->size[axis] * (grid->periodic[axis] || grid->size[axis] == 1 ? 1 : 2);
    if (find_linear_parts(&analysis)) {
        size_t n = (size_t)count;
        analysis.symbols = memory_new(((size_t)analysis.count + 1) * n, sizeof *analysis.symbols);
        analysis.matrix = memory_new(n * n, sizeof *analysis.matrix);
        warn(lowering, largest_stable_dt(&analysis));
    }
    free(analysis.linear);
    free(analysis.row);
    free(analysis.symbols);
    free(analysis.matrix);
}
