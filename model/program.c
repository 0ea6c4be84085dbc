#include "model/program.h"

#include "model/arithmetic.h"
#include "model/spans.h"

#include <assert.h>
#include <stdlib.h>

void program_free(Program *program) {
    graph_free(&program->graph);
    arena_free(&program->arena);
    *program = (Program){0};
}

int64_t index_map_apply(IndexMap map, int64_t index, int64_t size) {
    switch (map) {
    case MAP_WRAP: return cusim_wrap(index, size);
    case MAP_NEAREST: return cusim_nearest(index, size);
    case MAP_REFLECT: return cusim_reflect(index, size);
    default: return cusim_mirror(index, size);
    }
}

bool program_uses_previous(const Program *program) {
    for (int i = 0; i < program->series_count; i++)
        if (program->series[i].previous_scalar >= 0)
            return true;
    return false;
}

bool field_skips(const Program *program, int field, int axis) {
    return field_is_packed(program, field) &&
           spans_length(program->fields[field].stored[axis]) < program->grid.size[axis];
}

Box field_stored_box(const Program *program, int field, const Box *box) {
    Box stored = *box;
    for (int axis = 0; axis < AXES; axis++)
        if (field_skips(program, field, axis)) {
            stored.begin[axis] = spans_place(program->fields[field].stored[axis], box->begin[axis]);
            stored.end[axis] = spans_place(program->fields[field].stored[axis], box->end[axis]);
        }
    return stored;
}

double lookup_value(const Lookup *lookup, Type index_type, Value index) {
    int64_t at = cusim_nearest(type_is_real(index_type) ? (int64_t)index.real : index.integer,
                               lookup->count);
    return lookup->singles ? lookup->singles[at] : lookup->values[at];
}

// The nodes that the roots need, renumbered from 1. Except in a stage, each OP_CLOCK is replaced by
// its function.
struct Evaluator {
    Node *nodes;
    Value *values;
    NodeId *roots;
    int count, root_count;
    const int64_t *cell;
    int64_t pass;
    const double *clock;
    const Lookup *lookups;
};

static NodeId *needed_with_clocks(const Program *program, const NodeId *roots, int root_count,
                                  int *count) {
    NodeId *all = graph_needed(&program->graph, roots, root_count, false, count);
    all = memory_resize(all, 2 * (size_t)*count + 1, sizeof *all);
    for (int i = 0, direct = *count; i < direct; i++)
        if (program->graph.nodes[all[i]].op == OP_CLOCK)
            all[(*count)++] = program->clock[program->graph.nodes[all[i]].slot];
    NodeId *needed = graph_needed(&program->graph, all, *count, false, count);
    free(all);
    return needed;
}

static Evaluator *new_evaluator(const Program *program, const NodeId *roots, int root_count,
                                bool in_stage) {
    Evaluator *evaluator = memory_new(1, sizeof *evaluator);
    int count = 0;
    NodeId *needed = in_stage ? graph_needed(&program->graph, roots, root_count, false, &count)
                              : needed_with_clocks(program, roots, root_count, &count);
    NodeId *number = memory_new((size_t)program->graph.count, sizeof *number);
    evaluator->nodes = memory_new((size_t)count + 1, sizeof *evaluator->nodes);
    evaluator->values = memory_new((size_t)count + 1, sizeof *evaluator->values);
    evaluator->roots = memory_new((size_t)root_count, sizeof *evaluator->roots);
    evaluator->root_count = root_count;
    evaluator->lookups = program->lookups;
    for (int i = 0; i < count; i++) {
        Node node = program->graph.nodes[needed[i]];
        if (node.op == OP_CLOCK && !in_stage) {
            assert(program->clock[node.slot] < needed[i]);
            number[needed[i]] = number[program->clock[node.slot]];
            continue;
        }
        for (int k = 0; k < MAX_OPERANDS; k++)
            node.operand[k] = number[node.operand[k]];
        number[needed[i]] = ++evaluator->count;
        evaluator->nodes[evaluator->count] = node;
    }
    for (int i = 0; i < root_count; i++)
        evaluator->roots[i] = roots[i] ? number[roots[i]] : NO_NODE;
    free(number);
    free(needed);
    return evaluator;
}

Evaluator *evaluator_new(const Program *program, const NodeId *roots, int root_count) {
    return new_evaluator(program, roots, root_count, false);
}

Evaluator *evaluator_new_for_stage(const Program *program, const NodeId *roots, int root_count) {
    return new_evaluator(program, roots, root_count, true);
}

bool evaluator_reads_scalars(const Evaluator *evaluator) {
    bool found = false;
    for (int i = 1; i <= evaluator->count; i++)
        found |= evaluator->nodes[i].op == OP_SCALAR;
    return found;
}

static Value evaluate(const Evaluator *evaluator, const Node *node, int64_t step,
                      const double *scalars) {
    switch (node->op) {
    case OP_CONSTANT:
        return type_is_real(node->type) ? (Value){.real = node->real}
                                        : (Value){.integer = node->integer};
    case OP_INDEX: return (Value){.integer = evaluator->cell[node->slot]};
    case OP_STEP: return (Value){.integer = step};
    case OP_PASS: return (Value){.integer = evaluator->pass};
    case OP_CLOCK: return (Value){.real = evaluator->clock[node->slot]};
    case OP_SCALAR: assert(scalars); return (Value){.real = scalars[node->slot]};
    case OP_LOOKUP:
        return (Value){.real = lookup_value(&evaluator->lookups[node->slot],
                                            evaluator->nodes[node->operand[0]].type,
                                            evaluator->values[node->operand[0]])};
    default: break;
    }
    assert(node->op > OP_LOOKUP);
    Value operands[MAX_OPERANDS];
    for (int k = 0; k < MAX_OPERANDS; k++)
        operands[k] = evaluator->values[node->operand[k]];
    return node_apply(node, evaluator->nodes[node->operand[0]].type, operands);
}

void evaluator_run(Evaluator *evaluator, int64_t step, const double *scalars, double *results) {
    for (int i = 1; i <= evaluator->count; i++)
        evaluator->values[i] = evaluate(evaluator, &evaluator->nodes[i], step, scalars);
    for (int i = 0; i < evaluator->root_count; i++) {
        NodeId root = evaluator->roots[i];
        Value value = evaluator->values[root];
        results[i] = type_is_real(evaluator->nodes[root].type) ? value.real : (double)value.integer;
    }
}

void evaluator_run_at(Evaluator *evaluator, const int64_t cell[AXES], double *results) {
    evaluator_run_in_cell(evaluator, cell, 0, NULL, results);
}

void evaluator_run_in_cell(Evaluator *evaluator, const int64_t cell[AXES], int64_t step,
                           const double *scalars, double *results) {
    evaluator->cell = cell;
    evaluator_run(evaluator, step, scalars, results);
    evaluator->cell = NULL;
}

void evaluator_run_in_stage(Evaluator *evaluator, int64_t step, int64_t pass, const double *clock,
                            const double *scalars, double *results) {
    evaluator->pass = pass;
    evaluator->clock = clock;
    evaluator_run(evaluator, step, scalars, results);
}

void evaluator_free(Evaluator *evaluator) {
    if (!evaluator)
        return;
    free(evaluator->nodes);
    free(evaluator->values);
    free(evaluator->roots);
    free(evaluator);
}
