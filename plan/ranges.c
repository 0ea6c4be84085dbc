#include "plan/ranges.h"

#include "plan/bounds.h"
#include "plan/dependence.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLES = 512 };

// Bounds on a stretch cost as much as trying about a dozen of its indices.
enum { LONGEST_TRIED = 128 };

typedef struct {
    Evaluator *evaluator;
    Bounds *bounds;
    int axis;
    Stretches found;
    bool last; // the value of the latest stretch
} Scan;

double *range_values(const Program *program, NodeId function, int axis, int64_t begin,
                     int64_t end) {
    double *values = memory_new((size_t)(end - begin), sizeof *values);
    Evaluator *evaluator = evaluator_new(program, &function, 1);
    int64_t cell[AXES] = {0};
    for (cell[axis] = begin; cell[axis] < end; cell[axis]++)
        evaluator_run_at(evaluator, cell, &values[cell[axis] - begin]);
    evaluator_free(evaluator);
    return values;
}

static void note(Range *range, bool holds, int64_t begin, int64_t end) {
    Spans *spans = holds ? &range->holds : &range->fails;
    *spans = spans_union(*spans, spans_between(begin, end));
}

static void add_stretch(Scan *scan, bool holds, int64_t begin, int64_t end) {
    int64_t *counts = scan->found.counts;
    counts[holds] += counts[false] + counts[true] == 0 || holds != scan->last;
    scan->last = holds;
    note(&scan->found.range, holds, begin, end);
}

// Halves the indices until the condition is settled on them, or they are few enough to try.
static void scan_indices(Scan *scan, int64_t begin, int64_t end) {
    bool holds;
    if (end - begin <= LONGEST_TRIED) {
        int64_t cell[AXES] = {0};
        for (int64_t index = begin; index < end; index++) {
            double value;
            cell[scan->axis] = index;
            evaluator_run_at(scan->evaluator, cell, &value);
            add_stretch(scan, value != 0, index, index + 1);
        }
    } else if (bounds_settle(scan->bounds, begin, end, &holds)) {
        add_stretch(scan, holds, begin, end);
    } else {
        scan_indices(scan, begin, begin + (end - begin) / 2);
        scan_indices(scan, begin + (end - begin) / 2, end);
    }
}

Stretches range_stretches(const Program *program, NodeId condition, int axis, int64_t begin,
                          int64_t end) {
    Scan scan = {evaluator_new(program, &condition, 1), bounds_new(&program->graph, condition),
                 .axis = axis};
    scan_indices(&scan, begin, end);
    evaluator_free(scan.evaluator);
    bounds_free(scan.bounds);
    return scan.found;
}

// The constant that a node compares the bare index with, or NULL.
static const Node *compared_constant(const Node *nodes, const Node *node) {
    const Node *a = &nodes[node->operand[0]], *b = &nodes[node->operand[1]];
    if (a->op == OP_INDEX && b->op == OP_CONSTANT)
        return b;
    return b->op == OP_INDEX && a->op == OP_CONSTANT ? a : NULL;
}

// For a condition of this coordinate alone.
static Range evaluate_range(const Program *program, NodeId id, int axis, Spans all) {
    const Node *constant = compared_constant(program->graph.nodes, &program->graph.nodes[id]);
    int64_t begin = all.begin[0], end = all.end[0];
    Range range = {0};
    if (constant && llabs(constant->integer) < INT64_MAX) {
        int64_t at = constant->integer;
        double *around = range_values(program, id, axis, at - 1, at + 2);
        note(&range, around[0] != 0, begin, at);
        note(&range, around[1] != 0, at, at + 1);
        note(&range, around[2] != 0, at + 1, end);
        free(around);
        return (Range){spans_intersection(range.holds, all), spans_intersection(range.fails, all)};
    }
    if (program->grid.size[axis] > LONGEST_EVALUATED_AXIS)
        return (Range){all, all};
    return range_stretches(program, id, axis, begin, end).range;
}

static bool is_logic(Op op) {
    return op == OP_NOT || op == OP_AND || op == OP_OR;
}

static Range combine(Op op, Range a, Range b) {
    if (op == OP_NOT)
        return (Range){a.fails, a.holds};
    if (op == OP_AND)
        return (Range){spans_intersection(a.holds, b.holds), spans_union(a.fails, b.fails)};
    return (Range){spans_union(a.holds, b.holds), spans_intersection(a.fails, b.fails)};
}

Range range_of_condition(const Program *program, NodeId condition, int axis, int64_t margin) {
    const Node *nodes = program->graph.nodes;
    Spans all = spans_between(-margin, program->grid.size[axis] + margin);
    int count;
    NodeId *needed = graph_needed(&program->graph, &condition, 1, false, &count);
    Dependence *known = dependences_find(&program->graph, needed, count);
    // By node: its place in `ranges`, for those that the condition's logic is made of.
    int *places = memory_new((size_t)condition + 1, sizeof *places), place_count = 0;
    places[condition] = ++place_count;
    for (int i = count - 1; i >= 0; i--) {
        const Node *node = &nodes[needed[i]];
        for (int k = 0; places[needed[i]] && is_logic(node->op) && node->operand[k]; k++)
            if (!places[node->operand[k]])
                places[node->operand[k]] = ++place_count;
    }
    Range *ranges = memory_new((size_t)place_count + 1, sizeof *ranges);
    for (const NodeId *id = needed; id < needed + count; id++) {
        const Node *node = &nodes[*id];
        if (!places[*id])
            continue;
        Range *range = &ranges[places[*id]];
        if (is_logic(node->op))
            *range = combine(node->op, ranges[places[node->operand[0]]],
                             ranges[places[node->operand[1]]]);
        else if (node->op == OP_CONSTANT)
            note(range, node->integer != 0, all.begin[0], all.end[0]);
        else if (!known[*id].changes && known[*id].axes == 1U << axis)
            *range = evaluate_range(program, *id, axis, all);
        else
            *range = (Range){all, all};
    }
    Range range = ranges[places[condition]];
    free(ranges);
    free(places);
    free(known);
    free(needed);
    return range;
}

// Steps of irrational shares of each axis spread the samples evenly, and miss no pattern.
double range_share(const Program *program, NodeId condition) {
    const double steps[AXES] = {sqrt(2), sqrt(3), (1 + sqrt(5)) / 2};
    Evaluator *evaluator = evaluator_new(program, &condition, 1);
    double met = 0;
    for (int sample = 1; sample <= SAMPLES; sample++) {
        int64_t cell[AXES];
        for (int axis = 0; axis < AXES; axis++)
            cell[axis] =
                (int64_t)(fmod(sample * steps[axis], 1) * (double)program->grid.size[axis]);
        double holds;
        evaluator_run_at(evaluator, cell, &holds);
        met += holds;
    }
    evaluator_free(evaluator);
    return met / SAMPLES;
}
