#include "plan/lines.h"

#include "model/ops.h"
#include "plan/dependence.h"
#include "plan/footprint.h"
#include "plan/ranges.h"
#include "plan/rewrite.h"
#include "plan/stage.h"

#include <stdlib.h>

// In instructions. Below these, the function is as quick as what would replace it.
enum { LEAST_TESTED_COST = 4, LEAST_LINE_COST = 14 };

// A line stays in the fastest cache only if it is short beside the grid, and they are few.
enum { LEAST_CELLS_EACH = 8, MOST_LINES = 96 };

enum { FARTHEST_SHARED = 16 }; // shift, between functions that share a line

// A function of one coordinate is `pattern` at the index + `shift`.
typedef struct {
    NodeId pattern;
    int shift;
    bool is_wanted; // by a root, or by a node that kernels still compute
} Finding;

typedef struct {
    Finding source;
    int axis;
} Line;

typedef struct {
    Program *program;
    int64_t margins[AXES]; // how far outside the grid kept values are computed
    Dependence *known;     // these three are by node
    Finding *findings;
    NodeId *replacements;
    Line lines[MOST_LINES];
    Lookup lookups[MOST_LINES];
    int line_count;
} Liner;

static void note_margins(const Program *program, const Stage *stage, void *context) {
    int64_t *margins = context;
    for (int form = 0; stage->kind == STAGE_MAP && form < stage->map.form_count; form++) {
        const Routine *own = &stage->map.forms[form];
        Footprint all = {.read = true};
        for (int i = 0; i < own->count; i++) {
            Footprint reads = footprint_of_stage(program, &own->stages[i]);
            reads.read = true;
            all = footprint_sum(&all, &reads);
        }
        for (int axis = 0; axis < AXES; axis++)
            if (!program->grid.periodic[axis])
                margins[axis] = greatest(margins[axis], footprint_reach(&all, axis));
    }
}

// Arithmetic in float64 runs at half the rate or less, and so do conversions.
static int cost_of(const Node *node) {
    return op_cost(node->op, node->type) * (node->type == TYPE_F64 || node->op == OP_CAST ? 2 : 1);
}

// A pattern is a node whose operands carry their shifts from its own, in Node.offset.
static Finding find_pattern(const Liner *liner, Graph *patterns, Node node) {
    int axis, shift = 0;
    if (node_is_index(liner->program, &node, &axis, &shift))
        return (Finding){
            .pattern = graph_add(patterns, (Node){.op = OP_INDEX, .type = TYPE_INT, .slot = axis}),
            .shift = shift};
    bool is_anchored = false;
    for (int k = 0; k < MAX_OPERANDS && node.operand[k]; k++) {
        const Finding *operand = &liner->findings[node.operand[k]];
        if (liner->known[node.operand[k]].axes) {
            shift = is_anchored ? shift : operand->shift;
            is_anchored = true;
            node.offset[k] = operand->shift - shift;
        }
        node.operand[k] = operand->pattern;
    }
    return (Finding){.pattern = graph_add(patterns, node), .shift = shift};
}

static NodeId apply(Graph *graph, Op op, Type type, NodeId a, NodeId b) {
    return graph_add(graph, (Node){.op = op, .type = type, .operand = {a, b}});
}

static NodeId constant(Graph *graph, Type type, int64_t value) {
    return graph_add(graph, (Node){.op = OP_CONSTANT, .type = type, .integer = value});
}

// Whether the index is in the spans. An end of `all` needs no test.
static NodeId test_spans(Program *program, int axis, Spans spans, Spans all) {
    Graph *graph = &program->graph;
    NodeId index = rewrite_index(program, axis, 0), any = NO_NODE;
    for (int i = 0; i < spans.count; i++) {
        NodeId from = NO_NODE, to = NO_NODE;
        if (spans.begin[i] > all.begin[0])
            from = apply(graph, OP_LESS_EQUAL, TYPE_BOOL, constant(graph, TYPE_INT, spans.begin[i]),
                         index);
        if (spans.end[i] < all.end[0])
            to = apply(graph, OP_LESS, TYPE_BOOL, index, constant(graph, TYPE_INT, spans.end[i]));
        NodeId own = from && to ? apply(graph, OP_AND, TYPE_BOOL, from, to) : from ? from : to;
        if (!own)
            return constant(graph, TYPE_BOOL, true);
        any = any ? apply(graph, OP_OR, TYPE_BOOL, any, own) : own;
    }
    return any ? any : constant(graph, TYPE_BOOL, false);
}

// Returns NO_NODE if the condition changes too often along its axis.
static NodeId make_tests(Liner *liner, NodeId id, int axis) {
    Program *program = liner->program;
    int64_t begin = -liner->margins[axis], end = program->grid.size[axis] - begin;
    Stretches found = range_stretches(program, id, axis, begin, end);
    Spans all = spans_between(begin, end);
    if (found.counts[true] <= 2)
        return test_spans(program, axis, found.range.holds, all);
    if (found.counts[false] > 2)
        return NO_NODE;
    return apply(&program->graph, OP_NOT, TYPE_BOOL,
                 test_spans(program, axis, found.range.fails, all), NO_NODE);
}

// Returns the number of the line that serves a function, or -1 if there is no room for another.
static int find_line(Liner *liner, NodeId id, int axis, int64_t margin) {
    const Finding *finding = &liner->findings[id];
    for (int i = 0; i < liner->line_count; i++)
        if (liner->lines[i].source.pattern == finding->pattern &&
            abs(liner->lines[i].source.shift - finding->shift) <= FARTHEST_SHARED)
            return i;
    if (liner->line_count == MOST_LINES)
        return -1;
    Program *program = liner->program;
    int64_t count = program->grid.size[axis] + 2 * margin;
    double *values = range_values(program, id, axis, -margin, count - margin);
    liner->lookups[liner->line_count] =
        (Lookup){.count = count,
                 .values = arena_copy(&program->arena, values, (size_t)count, sizeof *values)};
    free(values);
    liner->lines[liner->line_count] = (Line){*finding, axis};
    return liner->line_count++;
}

static NodeId make_lookup(Liner *liner, NodeId id, int axis) {
    Program *program = liner->program;
    Graph *graph = &program->graph;
    int margin = program->grid.periodic[axis] ? 0 : (int)liner->margins[axis] + FARTHEST_SHARED;
    int line = find_line(liner, id, axis, margin);
    if (line < 0)
        return NO_NODE;
    Type type = graph->nodes[id].type, real = type == TYPE_BOOL ? program->precision : type;
    int shift = liner->findings[id].shift - liner->lines[line].source.shift;
    NodeId value =
        graph_add(graph, (Node){.op = OP_LOOKUP,
                                .type = real,
                                .operand = {rewrite_index(program, axis, margin + shift)},
                                .slot = program->lookup_count + line,
                                .integer = liner->lookups[line].count});
    if (type == real)
        return value;
    return apply(graph, OP_NOT_EQUAL, TYPE_BOOL, value, constant(graph, real, 0));
}

// A cheaper node with the same values, or NO_NODE.
static NodeId cheapen(Liner *liner, NodeId id) {
    const Grid *grid = &liner->program->grid;
    const Dependence *own = &liner->known[id];
    Type type = liner->program->graph.nodes[id].type;
    if (own->changes || __builtin_popcount(own->axes) != 1)
        return NO_NODE;
    int axis = __builtin_ctz(own->axes);
    if (grid->size[axis] + 2 * liner->margins[axis] > LONGEST_EVALUATED_AXIS)
        return NO_NODE;
    NodeId tests =
        type == TYPE_BOOL && own->cost >= LEAST_TESTED_COST ? make_tests(liner, id, axis) : NO_NODE;
    double cells_each =
        (double)grid->size[(axis + 1) % AXES] * (double)grid->size[(axis + 2) % AXES];
    if (tests || type == TYPE_INT || own->cost < LEAST_LINE_COST || cells_each < LEAST_CELLS_EACH)
        return tests;
    return make_lookup(liner, id, axis);
}

static void survey(Liner *liner, const NodeId *needed, int count) {
    Graph patterns = {0};
    for (const NodeId *id = needed; id < needed + count; id++) {
        const Node *node = &liner->program->graph.nodes[*id];
        Dependence *own = &liner->known[*id];
        *own = dependence_of(node, liner->known);
        own->cost += cost_of(node);
        if (!own->changes)
            liner->findings[*id] = find_pattern(liner, &patterns, *node);
    }
    graph_free(&patterns);
}

static void adopt_lookups(const Liner *liner) {
    Program *program = liner->program;
    size_t before = (size_t)program->lookup_count, added = (size_t)liner->line_count;
    Lookup *lookups = arena_new(&program->arena, before + added, sizeof *lookups);
    for (size_t i = 0; i < before + added; i++)
        lookups[i] = i < before ? program->lookups[i] : liner->lookups[i - before];
    program->lookups = lookups;
    program->lookup_count += liner->line_count;
}

void lines_make(Program *program) {
    size_t nodes = (size_t)program->graph.count + 1;
    Liner liner = {program, .known = memory_new(nodes, sizeof(Dependence)),
                   memory_new(nodes, sizeof(Finding)), memory_new(nodes, sizeof(NodeId))};
    stages_visit(program, note_margins, liner.margins);
    RootList roots = {0};
    rewrite_roots(program, program->step, rewrite_list_root, &roots);
    int count;
    NodeId *needed = graph_needed(&program->graph, roots.nodes, roots.count, false, &count);
    survey(&liner, needed, count);
    for (int i = 0; i < roots.count; i++)
        liner.findings[roots.nodes[i]].is_wanted = true;
    // From the users down, so that the largest expressions are taken.
    for (int i = count - 1; i >= 0; i--) {
        Node node = program->graph.nodes[needed[i]];
        if (!liner.findings[needed[i]].is_wanted || node.op == OP_FILTER ||
            (liner.replacements[needed[i]] = cheapen(&liner, needed[i])))
            continue;
        for (int k = 0; k < MAX_OPERANDS; k++)
            liner.findings[node.operand[k]].is_wanted = true;
    }
    adopt_lookups(&liner);
    rewrite_users(&program->graph, needed, count, liner.replacements);
    program->step = rewrite_roots(program, program->step, rewrite_replace_root, liner.replacements);
    free(needed);
    free(roots.nodes);
    free(liner.replacements);
    free(liner.findings);
    free(liner.known);
}
