#include "kernels/reference/script.h"

#include "base/numbers.h"

#include <stdlib.h>

// One node. Its values are row number `line - script->lines` of the scratch memory.
typedef struct {
    Node node;                // with operands numbered by line
    Script *operand;          // of a filter, or the amount of an injection
    Script *outside[AXES][2]; // of a load: alpha and beta of the sides that it may cross
} Line;

struct Script {
    Line *lines; // line 0 stands for NO_NODE
    int count;
    int *roots;
    size_t room;
};

// What a run works with. Scripts inside this one take their scratch memory from `spare`.
typedef struct {
    const Host *host;
    const Launch *launch;
    Value *spare;
} Frame;

static int compare_ids(const void *a, const void *b) {
    return *(const NodeId *)a - *(const NodeId *)b;
}

static int line_of(NodeId id, const NodeId *needed, int count) {
    const NodeId *found = bsearch(&id, needed, (size_t)count, sizeof id, compare_ids);
    return found ? (int)(found - needed) + 1 : 0;
}

static Script *add_inner(Script *script, const Program *program, const NodeId *roots, int count) {
    Script *inner = script_new(program, roots, count);
    if (script->room < (size_t)script->count + inner->room)
        script->room = (size_t)script->count + inner->room;
    return inner;
}

static void add_inner_scripts(Script *script, const Program *program, Line *line) {
    if (line->node.op == OP_FILTER)
        line->operand = add_inner(script, program, line->node.operand, 1);
    if (line->node.op == OP_INJECT)
        line->operand = add_inner(script, program, &program->injections[line->node.slot].amount, 1);
    for (int axis = 0; line->node.op == OP_LOAD && axis < AXES; axis++)
        for (int high = 0; high < 2; high++) {
            const Side *side = &program->views[line->node.slot].sides[axis][high];
            if (side->beta)
                line->outside[axis][high] =
                    add_inner(script, program, (NodeId[]){side->alpha, side->beta}, 2);
        }
}

Script *script_new(const Program *program, const NodeId *roots, int root_count) {
    int count;
    NodeId *needed = graph_needed(&program->graph, roots, root_count, false, &count);
    Script *script = memory_new(1, sizeof *script);
    *script = (Script){.lines = memory_new((size_t)count + 1, sizeof(Line)),
                       .count = count + 1,
                       .roots = memory_new((size_t)root_count, sizeof(int)),
                       .room = (size_t)count + 1};
    for (int i = 0; i < count; i++) {
        Line *line = &script->lines[i + 1];
        line->node = program->graph.nodes[needed[i]];
        add_inner_scripts(script, program, line);
        for (int k = 0; k < MAX_OPERANDS; k++)
            line->node.operand[k] = line_of(line->node.operand[k], needed, count);
    }
    for (int i = 0; i < root_count; i++)
        script->roots[i] = line_of(roots[i], needed, count);
    free(needed);
    return script;
}

void script_free(Script *script) {
    if (!script)
        return;
    for (Line *line = script->lines; line < script->lines + script->count; line++) {
        script_free(line->operand);
        for (int side = 0; side < 2 * AXES; side++)
            script_free(line->outside[side / 2][side % 2]);
    }
    free(script->lines);
    free(script->roots);
    free(script);
}

size_t script_room(const Script *script) {
    return script->room;
}

const Value *script_result(const Script *script, int root, Cells cells, const Value *scratch) {
    return scratch + (size_t)script->roots[root] * (size_t)cells.count;
}

static Cells moved(Cells cells, const int32_t offset[AXES]) {
    for (int axis = 0; axis < AXES; axis++)
        cells.first[axis] += offset[axis];
    return cells;
}

// The last axis on which a cell needs a boundary, or -1. Halos count as inside.
static int outside_axis(const Host *host, const int64_t cell[AXES]) {
    const Box *held = &host->layout.held;
    int axis = AXES - 1;
    while (axis >= 0 && cell[axis] >= held->begin[axis] && cell[axis] < held->end[axis])
        axis--;
    return axis;
}

// Reads one cell, wherever it lies.
static double read_cell(const Frame *frame, const Line *load, Cells cell) {
    const Program *program = frame->host->setup.program;
    const View *view = &program->views[load->node.slot];
    int axis = outside_axis(frame->host, cell.first);
    if (axis < 0)
        return host_cell_value(frame->host, view->field, frame->launch->in[view->field],
                               cell.first);
    int high = cell.first[axis] >= 0;
    const Side *side = &view->sides[axis][high];
    double inside = 0;
    if (side->map != MAP_NONE) {
        Cells image = cell;
        image.first[axis] = index_map_apply(side->map, cell.first[axis], program->grid.size[axis]);
        inside = read_cell(frame, load, image);
    }
    const Script *wall = load->outside[axis][high];
    if (!wall)
        return inside;
    script_run(wall, frame->host, frame->launch, cell, frame->spare);
    double beta = script_result(wall, 1, cell, frame->spare)->real;
    if (side->map == MAP_NONE)
        return beta;
    return fma_in(program->precision, script_result(wall, 0, cell, frame->spare)->real, inside,
                  beta);
}

static void run_load(const Frame *frame, const Line *load, Cells cells, Value *out) {
    const Host *host = frame->host;
    const View *view = &host->setup.program->views[load->node.slot];
    cells = moved(cells, load->node.offset);
    for (int done = 0; done < cells.count;) {
        Cells cell = {{cells.first[0] + done, cells.first[1], cells.first[2]}, 1};
        if (outside_axis(host, cell.first) >= 0 ||
            field_is_packed(host->setup.program, view->field)) {
            out[done++].real = read_cell(frame, load, cell);
            continue;
        }
        const char *row = host_cell(host, frame->launch->in[view->field], cell.first[0],
                                    cell.first[1], cell.first[2]);
        int inside = (int)least(cells.count - done, host->layout.held.end[0] - cell.first[0]);
        for (int i = 0; i < inside; i++)
            out[done + i].real = cell_get(host, row, i);
        done += inside;
    }
}

static double rounded(Type type, double value) {
    return type == TYPE_F32 ? (float)value : value;
}

static void run_filter(const Frame *frame, const Line *line, Cells cells, Value *out) {
    const Filter *filter = &frame->host->setup.program->filters[line->node.slot];
    Type type = line->node.type;
    for (const Tap *tap = filter->taps; tap < filter->taps + filter->tap_count; tap++) {
        script_run(line->operand, frame->host, frame->launch, moved(cells, tap->offset),
                   frame->spare);
        const Value *term = script_result(line->operand, 0, cells, frame->spare);
        for (int i = 0; i < cells.count; i++)
            out[i].real = tap == filter->taps
                              ? rounded(type, tap->weight * term[i].real)
                              : fma_in(type, tap->weight, term[i].real, out[i].real);
    }
}

static void run_injection(const Frame *frame, const Line *line, Cells cells, Value *out) {
    const Program *program = frame->host->setup.program;
    const PointSpread *spread =
        &frame->host->setup.spreads[program->injections[line->node.slot].set];
    const int64_t *size = program->grid.size;
    int64_t first = (cells.first[2] * size[1] + cells.first[1]) * size[0] + cells.first[0];
    for (int i = 0; i < cells.count; i++)
        out[i].real = 0;
    for (int64_t at = spread_find(spread, first);
         at < spread->count && spread->cells[at] < first + cells.count; at++) {
        double sum = 0;
        for (int64_t term = spread->starts[at]; term < spread->starts[at + 1]; term++) {
            Cells point = {{spread->terms[term].point}, 1};
            script_run(line->operand, frame->host, frame->launch, point, frame->spare);
            sum = fma(spread->terms[term].weight,
                      script_result(line->operand, 0, point, frame->spare)->real, sum);
        }
        out[spread->cells[at] - first].real = rounded(line->node.type, sum);
    }
}

// A leaf that is the same at every cell.
static Value uniform_leaf(const Frame *frame, const Node *node) {
    const Host *host = frame->host;
    const Launch *launch = frame->launch;
    switch (node->op) {
    case OP_STEP: return (Value){.integer = launch->step};
    case OP_PASS: return (Value){.integer = launch->pass};
    case OP_SCALAR: return (Value){.real = host->scalars[node->slot]};
    case OP_CLOCK:
        return (Value){
            .real = host->clock[launch->clock_row * host->setup.program->clock_count + node->slot]};
    default:
        return type_is_real(node->type) ? (Value){.real = node->real}
                                        : (Value){.integer = node->integer};
    }
}

// Most of a stencil's work. The x86 baseline has no such instruction, and would call the library.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
__attribute__((target_clones("fma", "default"), optimize("O3")))
#endif
static void
run_fma(Type type, int count, const Value *a, const Value *b, const Value *c, Value *out) {
    for (int i = 0; i < count; i++)
        out[i].real = fma_in(type, a[i].real, b[i].real, c[i].real);
}

static void run_operation(const Script *script, const Node *node, int count, const Value *scratch,
                          Value *out) {
    const Value *a = scratch + (size_t)node->operand[0] * (size_t)count;
    const Value *b = scratch + (size_t)node->operand[1] * (size_t)count;
    const Value *c = scratch + (size_t)node->operand[2] * (size_t)count;
    Type type = node->type, operand_type = script->lines[node->operand[0]].node.type;
    if (node->op == OP_FMA)
        run_fma(type, count, a, b, c, out);
    else if (node->op == OP_MULTIPLY && type_is_real(type))
        for (int i = 0; i < count; i++)
            out[i].real = rounded(type, a[i].real * b[i].real);
    else
        for (int i = 0; i < count; i++)
            out[i] = node_apply(node, operand_type, (Value[]){a[i], b[i], c[i]});
}

void script_run(const Script *script, const Host *host, const Launch *launch, Cells cells,
                Value *scratch) {
    const Frame frame = {host, launch, scratch + (size_t)script->count * (size_t)cells.count};
    for (int number = 1; number < script->count; number++) {
        const Line *line = &script->lines[number];
        const Node *node = &line->node;
        Value *out = scratch + (size_t)number * (size_t)cells.count;
        if (node->op == OP_INDEX) {
            for (int i = 0; i < cells.count; i++)
                out[i].integer = cells.first[node->slot] + (node->slot == 0 ? i : 0);
        } else if (node->op == OP_LOAD) {
            run_load(&frame, line, cells, out);
        } else if (node->op == OP_INJECT) {
            run_injection(&frame, line, cells, out);
        } else if (node->op == OP_FILTER) {
            run_filter(&frame, line, cells, out);
        } else if (node->op == OP_LOOKUP) {
            const Value *indices = scratch + (size_t)node->operand[0] * (size_t)cells.count;
            const Lookup *lookup = &host->setup.program->lookups[node->slot];
            for (int i = 0; i < cells.count; i++)
                out[i].real =
                    lookup_value(lookup, script->lines[node->operand[0]].node.type, indices[i]);
        } else if (node->operand[0]) {
            run_operation(script, node, cells.count, scratch, out);
        } else {
            Value value = uniform_leaf(&frame, node);
            for (int i = 0; i < cells.count; i++)
                out[i] = value;
        }
    }
}
