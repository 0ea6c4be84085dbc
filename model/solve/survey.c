// Formulas are tried on made-up fields at some cells, as one tests an identity at random points.
#include "model/solve/survey.h"

#include "base/numbers.h"
#include "model/arithmetic.h"
#include "model/lower/views.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SAMPLES = 100, MOST_TRIAL_WORK = 1 << 22 };

double moment_link_low(const int32_t offset[AXES], int axis) {
    return -0.5 * offset[axis] * (offset[axis] - 1);
}

double moment_link_high(const int32_t offset[AXES], int axis) {
    return -0.5 * offset[axis] * (offset[axis] + 1);
}

static double bend(double distance) {
    return distance > 0 ? distance * distance * (distance * distance - 1) / 12 : 0;
}

double moment_bend_low(const int32_t offset[AXES], int axis) {
    return bend(-offset[axis]);
}

double moment_bend_high(const int32_t offset[AXES], int axis) {
    return bend(offset[axis]);
}

// The axis of a node that is an index plus a constant, or -1.
static int index_axis(const Graph *graph, NodeId id, int64_t *shift) {
    const Node *node = &graph->nodes[id];
    for (*shift = 0; node->op == OP_ADD && graph->nodes[node->operand[1]].op == OP_CONSTANT;
         node = &graph->nodes[node->operand[0]])
        *shift += graph->nodes[node->operand[1]].integer;
    return node->op == OP_INDEX ? node->slot : -1;
}

static bool is_comparison(const Node *node) {
    return node->op >= OP_LESS && node->op <= OP_NOT_EQUAL;
}

// Whether a node compares an index with a constant that lies near a wall, or beyond it.
static bool is_rim_test(const Lowering *lowering, const Node *node) {
    const Graph *graph = lowering->typed.graph;
    for (int k = 0; is_comparison(node) && k < 2; k++) {
        const Node *bound = &graph->nodes[node->operand[1 - k]];
        int64_t shift;
        int axis = index_axis(graph, node->operand[k], &shift);
        if (axis >= 0 && bound->op == OP_CONSTANT)
            return !lowering->program->grid.periodic[axis] &&
                   (bound->integer - shift < UNIFORM_RIM ||
                    bound->integer - shift >= lowering->program->grid.size[axis] - UNIFORM_RIM);
    }
    return false;
}

bool survey_is_uniform(const Linear *linear, const NodeId *roots, int count) {
    const Graph *graph = linear->lowering->typed.graph;
    NodeId *needed = graph_needed(graph, roots, count, true, &count);
    bool is_uniform = true;
    int64_t shift;
    for (int i = 0; i < count; i++) {
        const Node *node = &graph->nodes[needed[i]];
        is_uniform &= node->op != OP_LOAD || linear_is_load(linear, node);
        for (int k = 0; k < MAX_OPERANDS && index_axis(graph, needed[i], &shift) < 0; k++)
            is_uniform &= index_axis(graph, node->operand[k], &shift) < 0 ||
                          is_rim_test(linear->lowering, node);
    }
    free(needed);
    return is_uniform;
}

bool survey_is_steady(const Linear *linear, const NodeId *roots, int count) {
    const Lowering *lowering = linear->lowering;
    const Graph *graph = lowering->typed.graph;
    NodeId *needed = graph_needed(graph, roots, count, true, &count);
    bool is_steady = true;
    for (int i = 0; i < count; i++) {
        const Node *node = &graph->nodes[needed[i]];
        int field = node->op == OP_LOAD ? lowering->views[node->slot].field : -1;
        if (field < 0)
            is_steady &= node->operand[0] || node->op == OP_CONSTANT || node->op == OP_INDEX;
        else if (field != linear->field)
            is_steady &= field < lowering->program->state_count &&
                         !fields_have(lowering->assigned, field) &&
                         !fields_have(lowering->timed_walls, field);
    }
    free(needed);
    return is_steady;
}

// Evaluates a formula at cells.
typedef struct {
    const Linear *linear;
    bool is_rough; // fields and conditions change at random from cell to cell; else they are smooth
    NodeId *needed;
    int count;
    Value *values; // by place in `needed`, from 1
} Trial;

static Trial trial_open(const Linear *linear, NodeId root, bool is_rough) {
    Trial trial = {linear, .is_rough = is_rough};
    trial.needed = graph_needed(linear->lowering->typed.graph, &root, 1, false, &trial.count);
    trial.values = memory_new((size_t)trial.count + 1, sizeof(Value));
    return trial;
}

static void trial_close(Trial *trial) {
    free(trial->needed);
    free(trial->values);
}

static double random_fraction(int64_t key, int64_t first, int64_t second) {
    return cusim_fraction(cusim_philox((uint64_t)key, (uint64_t)first, (uint64_t)second).low);
}

static int64_t cell_number(const Grid *grid, const int64_t cell[AXES], const int32_t offset[AXES]) {
    int64_t number = 0;
    for (int axis = AXES - 1; axis >= 0; axis--)
        number =
            number * grid->size[axis] + cusim_wrap(cell[axis] + offset[axis], grid->size[axis]);
    return number;
}

// The linear field is 1 at `unit`, an offset from the cell, and 0 elsewhere.
static Value made_up(const Trial *trial, const Node *node, const int64_t cell[AXES],
                     const int32_t *unit, const Value operands[MAX_OPERANDS]) {
    const Lowering *lowering = trial->linear->lowering;
    if (node->op == OP_CONSTANT && type_is_real(node->type))
        return (Value){.real = node->real};
    if (node->type == TYPE_INT || node->type == TYPE_BOOL)
        return (Value){.integer = node->op == OP_INDEX ? cell[node->slot] : node->integer};
    if (linear_is_load(trial->linear, node))
        return (Value){.real = memcmp(node->offset, unit, sizeof node->offset) == 0};
    bool varies = node->op == OP_LOAD || node->op == OP_FILTER;
    int64_t place = varies ? cell_number(&lowering->program->grid, cell, node->offset) : 0;
    int key = node->op == OP_LOAD ? lowering->views[node->slot].field : node->slot;
    double change = trial->is_rough ? random_fraction(key, place, operands[0].integer) - 0.5 : 0;
    return (Value){.real = (float)(0.5 + change / 2)};
}

// A test that only a few cells pass would be missed, so in a rough trial each passes half the time.
static double trial_run(Trial *trial, const int64_t cell[AXES], const int32_t *unit) {
    const Lowering *lowering = trial->linear->lowering;
    const Node *nodes = lowering->typed.graph->nodes, *node = nodes;
    for (int i = 0; i < trial->count; i++) {
        node = &nodes[trial->needed[i]];
        Value operands[MAX_OPERANDS] = {{0}}, *value = &trial->values[1 + i];
        for (int k = 0; k < MAX_OPERANDS && node->op != OP_FILTER; k++)
            operands[k] =
                trial->values[1 + expression_find(trial->needed, trial->count, node->operand[k])];
        if (node->op <= OP_LOOKUP)
            *value = made_up(trial, node, cell, unit, operands);
        else if (trial->is_rough && is_comparison(node) && !is_rim_test(lowering, node))
            value->integer =
                random_fraction(node->op, operands[0].integer, operands[1].integer) < 0.5;
        else
            *value = node_apply(node, nodes[node->operand[0]].type, operands);
    }
    Value result = trial->values[trial->count];
    return type_is_real(node->type) ? result.real : (double)result.integer;
}

// Some samples lie at the walls, unless `margin` keeps them away.
static void choose_cell(const Grid *grid, int sample, int margin, int64_t cell[AXES]) {
    for (int axis = 0; axis < AXES; axis++) {
        int64_t last = grid->size[axis] - 1, rim = least(margin, last / 2);
        double share = 1.5 * random_fraction(axis, sample, 0) - 0.25;
        cell[axis] = greatest(rim, least((int64_t)(share * (double)(last + 1)), last - rim));
    }
}

// Whether the coefficient from a cell to the one at an offset is that of the way back.
static bool is_returned(Trial *trial, const int64_t cell[AXES], const int32_t offset[AXES]) {
    const Grid *grid = &trial->linear->lowering->program->grid;
    int64_t other[AXES];
    int32_t back[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        other[axis] = cell[axis] + offset[axis];
        back[axis] = -offset[axis];
        if (!grid->periodic[axis] && (other[axis] < 0 || other[axis] >= grid->size[axis]))
            return true;
        other[axis] = cusim_wrap(other[axis], grid->size[axis]);
    }
    double there = trial_run(trial, cell, offset), here = trial_run(trial, other, back);
    double rounding = term_rounding((Terms){.type = trial->linear->lowering->program->precision});
    return !(fabs(there - here) > 64 * rounding * fabs(there));
}

static void survey_shape(const Linear *linear, Survey *survey) {
    const Lowering *lowering = linear->lowering;
    Trial trial = trial_open(linear, linear->root, true);
    survey->is_compact = survey->is_symmetric = true;
    const Node **loads = NULL;
    int count = 0;
    for (int i = 0; i < trial.count; i++) {
        const Node *node = &lowering->typed.graph->nodes[trial.needed[i]];
        if (node->op == OP_FILTER)
            survey->is_compact = survey->is_symmetric = false;
        if (!linear_is_load(linear, node))
            continue;
        *APPEND(loads, count) = node;
        survey->is_compact &=
            abs(node->offset[0]) + abs(node->offset[1]) + abs(node->offset[2]) <= 1;
    }
    int64_t samples = least(MOST_SAMPLES, MOST_TRIAL_WORK / (1 + (int64_t)count * trial.count));
    survey->is_symmetric &= samples > 0;
    for (int sample = 0; sample < samples && survey->is_symmetric; sample++) {
        int64_t cell[AXES];
        choose_cell(&lowering->program->grid, sample, 0, cell);
        for (int i = 0; i < count; i++)
            survey->is_symmetric &= is_returned(&trial, cell, loads[i]->offset);
    }
    free(loads);
    trial_close(&trial);
}

enum { STRENGTH_SAMPLES = 16 };

// The size of the mean of two moments at each sample.
static void sample_moments(const Linear *linear, LinearWeight *low, LinearWeight *high, int axis,
                           double sizes[STRENGTH_SAMPLES]) {
    Terms in = {&linear->lowering->typed, TYPE_F64};
    NodeId first = linear_moment(linear, low, axis), second = linear_moment(linear, high, axis);
    Trial trial = trial_open(linear, term_scaled(in, term_sum(in, first, second), 0.5), false);
    for (int sample = 0; sample < STRENGTH_SAMPLES; sample++) {
        int64_t cell[AXES];
        choose_cell(&linear->lowering->program->grid, sample, UNIFORM_RIM, cell);
        sizes[sample] = fabs(trial_run(&trial, cell, (int32_t[AXES]){0}));
    }
    trial_close(&trial);
}

// Each sample has one vote, which it shares among the axes. The grid breaks a tie.
static void survey_strengths(const Linear *linear, Survey *survey) {
    const Grid *grid = &linear->lowering->program->grid;
    double links[AXES][STRENGTH_SAMPLES] = {{0}}, bends[AXES][STRENGTH_SAMPLES] = {{0}};
    int votes = 0;
    for (int axis = 0; axis < grid->dimensions; axis++) {
        sample_moments(linear, moment_link_low, moment_link_high, axis, links[axis]);
        sample_moments(linear, moment_bend_low, moment_bend_high, axis, bends[axis]);
        for (int sample = 0; sample < STRENGTH_SAMPLES; sample++)
            votes += (2 * bends[axis][sample] > links[axis][sample]) -
                     (2 * bends[axis][sample] < links[axis][sample]);
    }
    survey->is_fourth_order = votes > 0;
    votes = 0;
    for (int sample = 0; sample < STRENGTH_SAMPLES; sample++) {
        double own[AXES], total = 0;
        for (int axis = 0; axis < AXES; axis++)
            total += own[axis] =
                survey->is_fourth_order ? sqrt(bends[axis][sample]) : links[axis][sample];
        bool counts = total > 0 && isfinite(total);
        votes += counts;
        for (int axis = 0; axis < AXES && counts; axis++)
            survey->strength[axis] += own[axis] / total;
    }
    for (int axis = 0; axis < grid->dimensions && votes == 0; axis++) {
        double ratio = grid->spacing[0] / grid->spacing[axis];
        survey->strength[axis] = ratio * ratio;
    }
}

Survey survey_operator(const Linear *linear) {
    Survey survey = {0};
    survey_shape(linear, &survey);
    survey_strengths(linear, &survey);
    return survey;
}
