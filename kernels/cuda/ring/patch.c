#include "kernels/cuda/ring/patch.h"

#include "kernels/cuda/divisor.h"
#include "kernels/emit.h"

#include <stdio.h>
#include <stdlib.h>

enum { NAME_BYTES = 48, MOST_HELD_BYTES = 200, MOST_REUSED_BYTES = 560 };

typedef char Name[NAME_BYTES];

// Values are named by their place in the order, so that equal levels of different stages have equal
// text.
typedef struct {
    const RingWriter *writer;
    int number, cells;
    const Level *level;
    const LevelPlan *plan;
    const Node *nodes;
    Text *out;
    int *places;  // by node
    bool *loaded; // by access
    bool reloads; // its numbers at each use
    NodeId guard; // of the open branch
    Text branch;  // its statements, which follow the declarations of its values
} PatchWriter;

static const char indent[] = "                ";

static bool is_real_number(const Node *node) {
    return type_is_real(node->type) && emit_is_number(node);
}

// Numbers that outnumber the uniform registers would be hoisted out of the march, into registers
// that then spill. An index that the compiler takes to vary has them loaded at each use.
static bool has_many_numbers(const Levels *levels) {
    const Graph *graph = &levels->program->graph;
    bool *seen = memory_new((size_t)graph->count, sizeof *seen);
    size_t bytes = 0;
    for (const Level *level = levels->levels; level < levels->levels + levels->level_count; level++)
        for (int i = 0; i < level->order.count; i++) {
            NodeId id = level->order.items[i].node;
            bytes += !seen[id] && is_real_number(&graph->nodes[id])
                         ? type_size(graph->nodes[id].type)
                         : 0;
            seen[id] = true;
        }
    free(seen);
    return bytes > MOST_HELD_BYTES;
}

// The place of the positive number that a negative one negates, or -1. Weights come in such pairs,
// and an instruction negates its operand for nothing.
static int find_opposite(const PatchWriter *patch, NodeId id) {
    const Order *order = &patch->level->order;
    const Node *own = &patch->nodes[id];
    for (int i = 0; own->real < 0 && own->slot == CONSTANT_ARGUMENT && i < order->count; i++) {
        const Node *node = &patch->nodes[order->items[i].node];
        if (node->op == OP_CONSTANT && node->type == own->type && node->slot == own->slot &&
            node->real == -own->real)
            return i;
    }
    return -1;
}

// A number that is loaded stays in a register until its last use. If there are too many for that,
// the level is cut into pieces that each load their own.
static int count_pieces(const PatchWriter *patch) {
    const Order *order = &patch->level->order;
    int64_t bytes = 1;
    for (const Placed *item = order->items; item < order->items + order->count; item++)
        if (is_real_number(&patch->nodes[item->node]) && find_opposite(patch, item->node) < 0)
            bytes += (int64_t)type_size(patch->nodes[item->node].type);
    return (int)divide_up(bytes, MOST_REUSED_BYTES);
}

static void name_value(const PatchWriter *patch, NodeId id, int cell, Name name) {
    int place = patch->places[id];
    const Placed *item = &patch->level->order.items[place];
    if (patch->reloads && is_real_number(&patch->nodes[id])) {
        int opposite = find_opposite(patch, id);
        (void)snprintf(name, NAME_BYTES, "(%s(&u%d_%d)[zero])", opposite < 0 ? "" : "-",
                       patch->number, opposite < 0 ? place : opposite);
    } else if (item->is_uniform) {
        (void)snprintf(name, NAME_BYTES, "u%d_%d", patch->number, place);
    } else {
        (void)snprintf(name, NAME_BYTES, "v%d_%d", place, cell);
    }
}

// Starts the statement that gives a value, and returns where it goes on.
static Text *declare(PatchWriter *patch, const char *type, const char *name) {
    if (!patch->guard) {
        text_printf(patch->out, "%s%s %s = ", indent, type, name);
        return patch->out;
    }
    text_printf(patch->out, "%s%s %s = {};\n", indent, type, name);
    text_printf(&patch->branch, "%s    %s = ", indent, name);
    return &patch->branch;
}

static void switch_branch(PatchWriter *patch, NodeId guard) {
    if (guard == patch->guard)
        return;
    for (int cell = 0; patch->guard && cell < patch->cells; cell++) {
        Name name;
        name_value(patch, patch->guard, cell, name);
        text_printf(patch->out, "%s%s%s", cell ? "" : indent, cell ? " | " : "if (", name);
    }
    if (patch->guard)
        text_printf(patch->out, ") {\n%s%s}\n", text_string(&patch->branch), indent);
    text_clear(&patch->branch);
    patch->guard = guard;
}

// The axes on which an access may hold a ghost cell that matters.
static unsigned outside_axes(const PatchWriter *patch, const Access *access) {
    const RingWriter *writer = patch->writer;
    const int *extent = writer->shape->style.patch;
    const Grid *grid = &writer->levels->program->grid;
    unsigned axes = 0;
    for (int axis = 0; axis < AXES; axis++) {
        bool moves = access->offset[axis] != 0 || footprint_reach(&patch->level->outside, axis) > 0;
        bool ragged = axis < ALONG_S && grid->size[ring_axis(grid, axis)] % extent[axis] != 0;
        axes |= (unsigned)(moves || ragged) << axis;
    }
    return writer->interior ? 0 : axes & writer->sources[access->source].walled;
}

static void write_access(PatchWriter *patch, int number) {
    const RingWriter *writer = patch->writer;
    const Access *access = &patch->plan->accesses[number];
    const Source *source = &writer->levels->sources[access->source];
    const SourcePlan *plan = &writer->schedule->source_plans[access->source];
    const SourceTypes *types = &writer->sources[access->source];
    const int32_t *at = access->offset;
    int slice = patch->plan->lead + at[ALONG_S];
    // Within a branch, a patch is loaded for that branch alone.
    Text *out = patch->guard ? &patch->branch : patch->out;
    text_printf(out, "%sconst Patch a%d = ", indent, number);
    if (access->route == FROM_RING)
        text_printf(out, "Ring%d::patch(%d, slot%d, %d, x + %d, r + %d);\n", types->ring,
                    types->start, window_depth(&plan->ring), plan->ring.newest - slice, at[0],
                    at[1]);
    else if (access->route == FROM_QUEUE)
        text_printf(out, "queue%d[%d][%d];\n", access->source, plan->queue.newest - slice, at[1]);
    else
        text_printf(out,
                    "load<Walls%d, Storage%d, %u>(tile, %d, arguments.inputs[%d], grid_x + %d, "
                    "grid_r + %d, grid_s + %d);\n",
                    types->walls, types->storage, outside_axes(patch, access), source->iteration,
                    source->number, at[0], at[1], at[2]);
}

static void write_load(PatchWriter *patch, NodeId id) {
    const RingWriter *writer = patch->writer;
    const Read *read = levels_find_read(patch->level, id);
    int width = writer->shape->style.patch[0];
    for (int cell = 0; cell < patch->cells; cell++) {
        int place, access = schedule_find_access(writer->schedule, patch->number, read,
                                                 (int[]){cell % width, cell / width}, &place);
        bool *loaded = &patch->loaded[2 * access];
        if (!loaded[0] && !loaded[1])
            write_access(patch, access);
        loaded[patch->guard != NO_NODE] = true;
        Name name;
        name_value(patch, id, cell, name);
        text_printf(declare(patch, "real", name), "a%d.at[%d];\n", access, place);
    }
}

static void write_index(const PatchWriter *patch, const Node *node, int cell, Text *out) {
    const Grid *grid = &patch->writer->levels->program->grid;
    int axis = ring_axis(grid, node->slot), width = patch->writer->shape->style.patch[0];
    int moved = axis == ALONG_X ? cell % width : axis == ALONG_R ? cell / width : 0;
    if (grid->periodic[node->slot])
        text_printf(out, "Axis<SIZE_%c, WRAP, WRAP>::map", "XRS"[axis]);
    text_printf(out, "(grid_%c + %d)", "xrs"[axis], moved);
}

static void write_expression(const PatchWriter *patch, const Node *node, int cell, Text *out) {
    Name names[MAX_OPERANDS] = {{0}};
    for (int i = 0; i < MAX_OPERANDS && node->operand[i]; i++)
        name_value(patch, node->operand[i], cell, names[i]);
    if (node->op == OP_INDEX)
        write_index(patch, node, cell, out);
    else if (node->op == OP_STEP || node->op == OP_PASS)
        text_printf(out, "tile.context(%d).%s", patch->level->iteration,
                    node->op == OP_STEP ? "step" : "pass");
    else if (node->op == OP_CLOCK || node->op == OP_SCALAR)
        text_printf(out, "tile.context(%d).%s[%d]", patch->level->iteration,
                    node->op == OP_CLOCK ? "clock" : "scalars", node->slot);
    else
        emit_operation(out, node, (const char *const[]){names[0], names[1], names[2]});
    text_add(out, ";\n");
}

// Writes the quick form of a division or root, and appends what `redo` needs to make it again.
static void write_guess(PatchWriter *patch, NodeId id, int cell, Text *again) {
    const Node *node = &patch->nodes[id], *divisor = &patch->nodes[node->operand[1]];
    const char *type = emit_type(node->type);
    Name own, a, b;
    name_value(patch, id, cell, own);
    name_value(patch, node->operand[0], cell, a);
    Text *out = declare(patch, type, own);
    if (node->op == OP_SQRT) {
        text_printf(out, "guess.root(%s", a);
        text_printf(again, "Root<%s>{%s, %s", type, own, a);
    } else if (is_real_number(divisor) &&
               divisor_invert(node->type, divisor->real, &(Inverse){0})) {
        text_printf(out, "guess.scale(%s", a);
        divisor_emit_inverse(out, node->type, divisor->real);
        text_printf(again, "Scaled<%s>{%s, %s", type, own, a);
        divisor_emit_tiny_inverse(again, node->type, divisor->real);
    } else {
        name_value(patch, node->operand[1], cell, b);
        text_printf(out, "guess.divide(%s, %s", a, b);
        text_printf(again, "Quotient<%s>{%s, %s, %s", type, own, a, b);
    }
    text_add(out, ");\n");
    text_add(again, "}");
}

// The quick forms of some divisions and roots, and one branch to make them again.
static void write_batch(PatchWriter *patch, const Placed *first, int count) {
    Text *out = patch->guard ? &patch->branch : patch->out, again = {0};
    text_printf(out, "%sguess = {};\n", indent);
    for (int i = 0; i < count * patch->cells; i++) {
        text_add(&again, i ? ", " : "");
        write_guess(patch, first[i / patch->cells].node, i % patch->cells, &again);
    }
    text_printf(out, "%sif (guess.failed())\n%s    redo(%s);\n", indent, indent,
                text_string(&again));
    text_free(&again);
}

// Returns how many entries of the order it wrote.
static int write_next(PatchWriter *patch, const Placed *item, Text *prologue) {
    const Node *node = &patch->nodes[item->node];
    Name name;
    if (item->is_uniform) {
        PatchWriter ahead = *patch;
        ahead.reloads = false;
        name_value(&ahead, item->node, 0, name);
        text_printf(prologue, "    const %s %s%s = ", emit_type(node->type),
                    patch->reloads && is_real_number(node) ? "&" : "", name);
        write_expression(&ahead, node, 0, prologue);
        return 1;
    }
    for (int access = 0; item->guard != patch->guard && access < patch->plan->access_count;
         access++)
        patch->loaded[2 * access + 1] = false;
    switch_branch(patch, item->guard);
    const Interior *interior = patch->writer->interior;
    Settled settled =
        interior ? interior->levels[patch->number].values[patch->places[item->node]] : VARIES;
    int count = 1;
    if (settled != VARIES) {
        // The compiler drops what only this needed.
        for (int cell = 0; cell < patch->cells; cell++) {
            name_value(patch, item->node, cell, name);
            text_printf(declare(patch, emit_type(node->type), name), "%d;\n", settled == IS_TRUE);
        }
    } else if (node->op == OP_LOAD) {
        write_load(patch, item->node);
    } else if (order_is_guessed(node)) {
        while (item[count - 1].joins_next)
            count++;
        write_batch(patch, item, count);
    } else {
        for (int cell = 0; cell < patch->cells; cell++) {
            name_value(patch, item->node, cell, name);
            write_expression(patch, node, cell, declare(patch, emit_type(node->type), name));
        }
    }
    return count;
}

void patch_emit(const RingWriter *writer, int level, Text *prologue, Text *out) {
    const Graph *graph = &writer->levels->program->graph;
    const int *extent = writer->shape->style.patch;
    PatchWriter patch = {writer,
                         level,
                         extent[0] * extent[1],
                         &writer->levels->levels[level],
                         &writer->schedule->level_plans[level],
                         graph->nodes,
                         out,
                         .places = memory_new((size_t)graph->count, sizeof(int)),
                         .reloads = has_many_numbers(writer->levels)};
    patch.loaded = memory_new(2 * (size_t)patch.plan->access_count, sizeof(bool));
    const Order *order = &patch.level->order;
    for (int i = 0; i < order->count; i++)
        patch.places[order->items[i].node] = i;
    text_printf(out, "%s[[maybe_unused]] Guess guess;\n", indent);
    for (int pieces = patch.reloads ? count_pieces(&patch) : 1, piece = 0, i = 0; piece < pieces;
         piece++) {
        if (patch.reloads)
            text_printf(out, "%s%szero = (unsigned)(s + (1 << 29) + %d) >> 31;\n", indent,
                        piece ? "" : "unsigned ", piece);
        while (i < order->count * (piece + 1) / pieces)
            i += write_next(&patch, &order->items[i], prologue);
    }
    switch_branch(&patch, NO_NODE);
    for (int i = 0; i < patch.level->output_count * patch.cells; i++) {
        int cell = i % patch.cells;
        Name name;
        name_value(&patch, patch.level->outputs[i / patch.cells], cell, name);
        text_printf(out, "%sout%d[%d].at[%d] = %s;\n", indent, i / patch.cells, cell / extent[0],
                    cell % extent[0], name);
    }
    text_free(&patch.branch);
    free(patch.loaded);
    free(patch.places);
}
