#include "kernels/cell.h"

#include "base/numbers.h"
#include "kernels/emit.h"
#include "plan/guards.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { NAME_BYTES = 24 };

static const char *const axis_names[AXES] = {"x", "y", "z"};

typedef struct {
    Text *out;
    const Program *program;
    CellLoad *load;
    void *context;
    bool has_filters; // their values are given
} Writer;

static void emit_moved_cell(Text *out, const Node *load, const char *const cell[AXES]) {
    for (int axis = 0; axis < AXES; axis++) {
        text_printf(out, ", %s", cell[axis]);
        if (load->offset[axis])
            text_printf(out, " %c %d", load->offset[axis] < 0 ? '-' : '+', abs(load->offset[axis]));
    }
    text_add(out, ")");
}

void cell_load_moved(Text *out, const Program *program, const Node *load,
                     const char *const cell[AXES], void *context) {
    (void)program, (void)context;
    text_printf(out, "view_%d(at", load->slot);
    emit_moved_cell(out, load, cell);
}

void cell_load_anywhere(Text *out, const Program *program, const Node *load,
                        const char *const cell[AXES], void *context) {
    bool is_own = !load->offset[0] && !load->offset[1] && !load->offset[2] && cell == axis_names;
    (is_own ? cell_load_inside : cell_load_moved)(out, program, load, cell, context);
}

void cell_load_inside(Text *out, const Program *program, const Node *load,
                      const char *const cell[AXES], void *context) {
    (void)context;
    text_printf(out, "CELL_HELD(at, %d", program->views[load->slot].field);
    emit_moved_cell(out, load, cell);
}

static void emit_nodes(const Writer *writer, const Roots *roots, const char *const cell[AXES],
                       int depth);

int cell_run_length(const Filter *filter, int first) {
    const int32_t *start = filter->taps[first].offset;
    int length = 1;
    for (; first + length < filter->tap_count; length++) {
        const int32_t *next = filter->taps[first + length].offset;
        if (next[0] != start[0] + length || next[1] != start[1] || next[2] != start[2])
            break;
    }
    return length;
}

// The sum starts at -0, which makes the first fma a plain product.
static void emit_filter(const Writer *writer, NodeId id, const char *const cell[AXES], int depth) {
    const Node *node = &writer->program->graph.nodes[id];
    const Filter *filter = &writer->program->filters[node->slot];
    const char *type = emit_type(node->type);
    int runs = 0, indent = 4 * depth;
    for (int tap = 0; tap < filter->tap_count; tap += cell_run_length(filter, tap))
        runs++;
    char names[AXES][NAME_BYTES];
    for (int axis = 0; axis < AXES; axis++)
        (void)snprintf(names[axis], NAME_BYTES, "%s%d", axis_names[axis], id);

    Text *out = writer->out;
    text_printf(out, "%*sv%d = -0.0F;\n", indent, "", id);
    text_printf(out, "%*sfor (int run = 0; run < %d; run++) {\n", indent, "", runs);
    text_printf(out, "%*s    const TapRun taps = runs_%d[run];\n", indent, "", node->slot);
    text_printf(out, "%*s    for (int tap = 0; tap < taps.count; tap++) {\n", indent, "");
    text_printf(out, "%*s        const Index %s = %s + taps.x + tap, %s = %s + taps.y, ", indent,
                "", names[0], cell[0], names[1], cell[1]);
    text_printf(out, "%s = %s + taps.z;\n", names[2], cell[2]);
    emit_nodes(writer, &(Roots){(NodeId[]){node->operand[0]}, 1},
               (const char *const[]){names[0], names[1], names[2]}, depth + 2);
    text_printf(out, "%*s        v%d = fma%s(%s_weights_%d[taps.first + tap], v%d, v%d);\n", indent,
                "", id, node->type == TYPE_F32 ? "f" : "", type, node->slot, node->operand[0], id);
    text_printf(out, "%*s    }\n%*s}\n", indent, "", indent, "");
}

static void emit_expression(const Writer *writer, const Node *node, const char *const cell[AXES]) {
    Text *out = writer->out;
    switch (node->op) {
    case OP_INDEX: text_add(out, cell[node->slot]); break;
    case OP_STEP: text_add(out, "at->step"); break;
    case OP_PASS: text_add(out, "at->pass"); break;
    case OP_CLOCK: text_printf(out, "at->clock[%d]", node->slot); break;
    case OP_SCALAR: text_printf(out, "at->scalars[%d]", node->slot); break;
    case OP_INJECT: text_printf(out, "CELL_INJECTED(at, %d)", node->slot); break;
    case OP_LOAD: writer->load(out, writer->program, node, cell, writer->context); break;
    default: {
        char names[MAX_OPERANDS][NAME_BYTES];
        for (int i = 0; i < MAX_OPERANDS; i++)
            (void)snprintf(names[i], NAME_BYTES, "v%d", node->operand[i]);
        emit_operation(out, node, (const char *const[]){names[0], names[1], names[2]});
    }
    }
}

// Gives a node its value. If `declares`, it is a new variable.
static void emit_node(const Writer *writer, NodeId id, bool declares, const char *const cell[AXES],
                      int depth) {
    const Node *node = &writer->program->graph.nodes[id];
    if (node->op == OP_FILTER) {
        if (declares)
            text_printf(writer->out, "%*s%s v%d;\n", 4 * depth, "", emit_type(node->type), id);
        emit_filter(writer, id, cell, depth);
        return;
    }
    text_printf(writer->out, "%*s", 4 * depth, "");
    if (declares)
        text_printf(writer->out, "const %s ", emit_type(node->type));
    text_printf(writer->out, "v%d = ", id);
    emit_expression(writer, node, cell);
    text_add(writer->out, ";\n");
}

// Writes the waiting nodes that are under one guard, and returns how many others still wait.
static int emit_branch(const Writer *writer, NodeId guard, const NodeId *guards, NodeId *waiting,
                       int count, const char *const cell[AXES], int depth) {
    Text *out = writer->out;
    int left = 0;
    for (const NodeId *id = waiting; id < waiting + count; id++)
        if (guards[*id] == guard)
            text_printf(out, "%*s%s v%d = 0;\n", 4 * depth, "",
                        emit_type(writer->program->graph.nodes[*id].type), *id);
        else
            left++;
    if (left == count)
        return count;
    text_printf(out, "%*sif (v%d) {\n", 4 * depth, "", guard);
    left = 0;
    for (int i = 0; i < count; i++)
        if (guards[waiting[i]] == guard)
            emit_node(writer, waiting[i], false, cell, depth + 1);
        else
            waiting[left++] = waiting[i];
    text_printf(out, "%*s}\n", 4 * depth, "");
    return left;
}

// Guarded nodes wait until a select needs one of them, so that they share a branch.
static void emit_nodes(const Writer *writer, const Roots *roots, const char *const cell[AXES],
                       int depth) {
    const Graph *graph = &writer->program->graph;
    int count, waiting = 0; // those that wait move to the front of `needed`
    NodeId *needed = graph_needed(graph, roots->nodes, roots->count, false, &count);
    NodeId *guards = guards_find(writer->program, roots->nodes, roots->count);
    for (int i = 0; i < count; i++) {
        NodeId id = needed[i];
        const Node *node = &graph->nodes[id];
        if (node->op == OP_FILTER && writer->has_filters)
            continue;
        if (guards[id]) {
            needed[waiting++] = id;
            continue;
        }
        if (node->op == OP_SELECT && guards[node->operand[1]])
            waiting = emit_branch(writer, node->operand[0], guards, needed, waiting, cell, depth);
        emit_node(writer, id, true, cell, depth);
    }
    free(guards);
    free(needed);
}

void cell_emit_values(Text *out, const Program *program, const Roots *roots, CellLoad *load,
                      void *context) {
    emit_nodes(&(Writer){out, program, load, context, false}, roots, axis_names, 1);
}

void cell_emit_after_filters(Text *out, const Program *program, const Roots *roots) {
    emit_nodes(&(Writer){out, program, cell_load_anywhere, NULL, true}, roots, axis_names, 1);
}

static void emit_outside_test(Text *out, const Grid *grid, int axis, int side) {
    text_printf(out, "%s %s %" PRId64, axis_names[axis], side ? ">=" : "<",
                side ? grid->size[axis] : 0);
}

// Returns the value past one wall, if the cell is there. A mapped side has `inside` by now.
static void emit_wall(const Writer *writer, const Side *wall, int axis, int side) {
    Text *out = writer->out;
    text_add(out, "    if (");
    emit_outside_test(out, &writer->program->grid, axis, side);
    text_add(out, ") {\n");
    emit_nodes(writer, &(Roots){(NodeId[]){wall->alpha, wall->beta}, 2}, axis_names, 2);
    if (wall->map == MAP_NONE)
        text_printf(out, "        return v%d;\n    }\n", wall->beta);
    else
        text_printf(out, "        return fma%s(v%d, inside, v%d);\n    }\n",
                    writer->program->precision == TYPE_F32 ? "f" : "", wall->alpha, wall->beta);
}

static void emit_mapped_index(Text *out, const Grid *grid, const Side sides[2], int axis) {
    static const char *const maps[] = {[MAP_WRAP] = "wrap",
                                       [MAP_NEAREST] = "nearest",
                                       [MAP_REFLECT] = "reflect",
                                       [MAP_MIRROR] = "mirror"};
    text_add(out, "    const Index mapped = ");
    for (int side = 0; side < 2; side++) {
        if (sides[side].map == MAP_NONE)
            continue;
        emit_outside_test(out, grid, axis, side);
        text_printf(out, " ? (Index)cusim_%s(%s, %" PRId64 ") : ", maps[sides[side].map],
                    axis_names[axis], grid->size[axis]);
    }
    text_printf(out, "%s;\n", axis_names[axis]);
}

// One function an axis: each resolves its own, and calls that of the axis before.
static void emit_view_axis(const Writer *writer, int slot, int axis, unsigned cut) {
    Text *out = writer->out;
    const Grid *grid = &writer->program->grid;
    const View *view = &writer->program->views[slot];
    const Side *sides = view->sides[axis];
    bool last = axis == grid_slab_axis(grid);
    text_printf(out, "PORTABLE real view_%d%s(const Context *at, Index x, Index y, Index z) {\n",
                slot, last ? "" : axis_names[axis]);
    for (int side = 0; side < 2; side++)
        if (sides[side].map == MAP_NONE)
            emit_wall(writer, &sides[side], axis, side);
    const char *cell[AXES] = {"x", "y", "z"};
    if (!(cut >> axis & 1 && grid->periodic[axis])) {
        emit_mapped_index(out, grid, sides, axis);
        cell[axis] = "mapped";
    }
    if (axis == 0)
        text_printf(out, "    const real inside = CELL_HELD(at, %d", view->field);
    else
        text_printf(out, "    const real inside = view_%d%s(at", slot, axis_names[axis - 1]);
    text_printf(out, ", %s, %s, %s);\n", cell[0], cell[1], cell[2]);
    for (int side = 0; side < 2; side++)
        if (sides[side].map != MAP_NONE && sides[side].alpha)
            emit_wall(writer, &sides[side], axis, side);
    text_add(out, "    return inside;\n}\n\n");
}

static void emit_runs(Text *out, const Filter *filter, int slot) {
    text_printf(out, "CELL_TABLE TapRun runs_%d[] = {\n", slot);
    for (int first = 0, end; first < filter->tap_count; first = end) {
        end = first + cell_run_length(filter, first);
        const int32_t *offset = filter->taps[first].offset;
        text_printf(out, "    {%d, %d, %d, %d, %d},\n", offset[0], offset[1], offset[2], first,
                    end - first);
    }
    text_add(out, "};\n");
}

static void emit_weights(Text *out, const Filter *filter, int slot, Type type) {
    char name[2 * NAME_BYTES];
    (void)snprintf(name, sizeof name, "%s_weights_%d", emit_type(type), slot);
    double *weights = memory_new((size_t)filter->tap_count, sizeof *weights);
    for (int tap = 0; tap < filter->tap_count; tap++)
        weights[tap] = filter->taps[tap].weight;
    emit_list(out, type, name, weights, filter->tap_count);
    free(weights);
}

void cell_emit_support(Text *out, const Program *program, unsigned cut, const Roots *roots) {
    const Writer writer = {out, program, cell_load_anywhere, NULL, false};
    bool *viewed = memory_new((size_t)program->view_count, sizeof *viewed);
    unsigned *filter_types = memory_new((size_t)program->filter_count, sizeof *filter_types);
    if (program->filter_count)
        text_add(out, "typedef struct {\n    int x, y, z, first, count;\n} TapRun;\n\n");
    int count;
    NodeId *needed = graph_needed(&program->graph, roots->nodes, roots->count, true, &count);
    for (int i = 0; i < count; i++) {
        const Node *node = &program->graph.nodes[needed[i]];
        if (node->op == OP_LOAD && !viewed[node->slot]) {
            viewed[node->slot] = true;
            for (int axis = 0; axis < program->grid.dimensions; axis++)
                emit_view_axis(&writer, node->slot, axis, cut);
        } else if (node->op == OP_FILTER && !(filter_types[node->slot] >> node->type & 1)) {
            if (!filter_types[node->slot])
                emit_runs(out, &program->filters[node->slot], node->slot);
            filter_types[node->slot] |= 1U << node->type;
            emit_weights(out, &program->filters[node->slot], node->slot, node->type);
        }
    }
    free(needed);
    free(filter_types);
    free(viewed);
}
