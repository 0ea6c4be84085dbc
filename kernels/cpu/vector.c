// A function loops over slices, rows, and then vectors of a row. In its text, `i` counts cells from
// `x` along the row, and vN_J is copy J of node N. Inside a filter, its tap has moved the cell by
// `sx`, `srow` and `sslice`; elsewhere these are 0.
#include "kernels/cpu/vector.h"

#include "kernels/cpu/lanes.h"
#include "kernels/cpu/order.h"
#include "kernels/emit.h"
#include "plan/rewrite.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { NAME_BYTES = 48, MOST_HELD_WEIGHTS = 11 };

// A processor foresees the next line of only so many rows at once.
enum { MOST_FORESEEN_ROWS = 32 };

typedef struct {
    Text *out;
    const Loop *loop;
    Variant variant;
    const Body *body;
    const char *name; // of the function being written
    // Whether values are explicit vectors. Compilers make slower code of scalars, but of any.
    bool lanes;
    Unroll unroll;
} Writer;

static const Node *node_at(const Writer *writer, NodeId id) {
    return &writer->body->program.graph.nodes[id];
}

static const Traits *traits_of(const Writer *writer, NodeId id) {
    return &writer->body->traits[id];
}

// Vectors of 64-bit ints are half as long, and most processors cannot convert them to reals.
static const char *type_name(const Writer *writer, NodeId id) {
    Type type = node_at(writer, id)->type;
    return type == TYPE_INT && traits_of(writer, id)->bound <= INT32_MAX ? "int32_t"
                                                                         : emit_type(type);
}

// The first copy of a node that has the same value as this one. No other is written.
static int first_copy(const Writer *writer, NodeId id, int copy) {
    const Traits *traits = traits_of(writer, id);
    return traits->varies ? copy : traits->moves ? copy - copy % writer->unroll.vectors : 0;
}

static void name_value(const Writer *writer, NodeId id, int copy, char name[NAME_BYTES]) {
    (void)snprintf(name, NAME_BYTES, "v%d_%d", id, first_copy(writer, id, copy));
}

static void name_lanes(const Writer *writer, NodeId id, int copy, char name[NAME_BYTES]) {
    if (traits_of(writer, id)->varies)
        name_value(writer, id, copy, name);
    else
        (void)snprintf(name, NAME_BYTES, "%s(v%d_%d)",
                       lanes_spread(&writer->body->program, node_at(writer, id)->type), id,
                       first_copy(writer, id, copy));
}

// Which row pointer a load goes through: its offset in slices, its port and its type. Other rows of
// that slice lie a constant distance away, so that a wide stencil needs few pointers.
static void find_pointer(const Writer *writer, const Item *item, int pointer[3]) {
    pointer[0] = traits_of(writer, item->id)->last[ALONG_SLICES] + item->slice;
    pointer[1] = node_at(writer, item->id)->slot;
    pointer[2] = (int)node_at(writer, item->id)->type;
}

static void emit_pointer_name(Text *out, const int pointer[3]) {
    text_printf(out, "in%d_%c%d", pointer[1], pointer[0] < 0 ? 'm' : 'p', abs(pointer[0]));
}

static const char *column(const Writer *writer, int copy) {
    static const char *const columns[] = {"i", "i + VECTOR", "i + 2 * VECTOR", "i + 3 * VECTOR"};
    return columns[copy % writer->unroll.vectors];
}

static void emit_address(const Writer *writer, const Item *item, int back) {
    int pointer[3];
    const int *offset = traits_of(writer, item->id)->last;
    find_pointer(writer, item, pointer);
    emit_pointer_name(writer->out, pointer);
    text_printf(writer->out, " + %s + %" PRId64, column(writer, item->copy),
                offset[ALONG_X] - back + offset[ALONG_ROWS] * writer->variant.pitch);
}

static int compare_pointers(const void *a, const void *b) {
    return traits_compare(a, b, 2);
}

static void emit_pointers(const Writer *writer, const Order *order, int indent) {
    const Loop *loop = writer->loop;
    int(*pointers)[3] = memory_new((size_t)order->count, sizeof *pointers), count = 0;
    for (int i = 0; i < order->count; i++)
        if (node_at(writer, order->items[i].id)->op == OP_LOAD)
            find_pointer(writer, &order->items[i], pointers[count++]);
    qsort(pointers, (size_t)count, sizeof *pointers, compare_pointers);
    for (int i = 0; i < count; i++) {
        if (i && !compare_pointers(pointers[i], pointers[i - 1]))
            continue;
        int port = pointers[i][1];
        bool is_pitched = writer->variant.pitch && port < loop->input_count &&
                          !footprint_is_cell(&loop->inputs[port].reads);
        const char *type = emit_type((Type)pointers[i][2]);
        text_printf(writer->out, "%*sconst %s *", indent, "", type);
        emit_pointer_name(writer->out, pointers[i]);
        text_printf(writer->out,
                    " = %sROW(%s, at->ports[%d], x + sx, row + srow, slice + sslice + %d",
                    is_pitched ? "PITCHED_" : "", type, port, pointers[i][0]);
        if (is_pitched)
            text_printf(writer->out, ", %" PRId64, writer->variant.pitch);
        text_add(writer->out, ");\n");
    }
    free(pointers);
}

// A tile's halo may lie past the end of a periodic axis. A filter's move is not wrapped.
static void emit_index(const Writer *writer, int axis, int slice) {
    const Grid *grid = &writer->body->program.grid;
    bool wraps = grid->periodic[axis], sliced = loop_axis(grid, axis) == ALONG_SLICES;
    text_add(writer->out, !wraps ? "(" : axis ? "cusim_wrap(" : "wrap_once(");
    if (sliced)
        text_printf(writer->out, "slice + %d", slice);
    else
        text_add(writer->out, axis ? "row" : "(Index)x + i");
    if (wraps)
        text_printf(writer->out, ", %" PRId64, grid->size[axis]);
    text_printf(writer->out, ") + %s", sliced ? "sslice" : axis ? "srow" : "sx");
}

static void emit_computation(const Writer *writer, const Item *item) {
    const Node *node = node_at(writer, item->id);
    bool wide = node->type == TYPE_INT && traits_of(writer, item->id)->bound > INT32_MAX;
    char names[MAX_OPERANDS][NAME_BYTES];
    for (int i = 0; i < MAX_OPERANDS; i++)
        (void)snprintf(names[i], NAME_BYTES, "%sv%d_%d", wide ? "(int64_t)" : "", node->operand[i],
                       first_copy(writer, node->operand[i], item->copy));
    if ((node->op == OP_MIN || node->op == OP_MAX) && type_is_real(node->type))
        text_printf(writer->out, "branchless_%s%s(%s, %s)", node->op == OP_MIN ? "min" : "max",
                    node->type == TYPE_F32 ? "f" : "", names[0], names[1]);
    else
        emit_operation(writer->out, node, (const char *const[]){names[0], names[1], names[2]});
}

static void emit_scalar(const Writer *writer, const Item *item, int indent) {
    Text *out = writer->out;
    const Node *node = node_at(writer, item->id);
    text_printf(out, "%*sconst %s v%d_%d = ", indent, "", type_name(writer, item->id), item->id,
                item->copy);
    switch (node->op) {
    case OP_INDEX: emit_index(writer, node->slot, item->slice); break;
    case OP_STEP: text_add(out, "at->step"); break;
    case OP_PASS: text_add(out, "at->pass"); break;
    case OP_CLOCK: text_printf(out, "at->clock[%d]", node->slot); break;
    case OP_SCALAR: text_printf(out, "at->scalars[%d]", node->slot); break;
    case OP_FILTER: text_printf(out, "sums%d[i]", item->id); break;
    case OP_LOAD:
        text_add(out, "*(");
        emit_address(writer, item, 0);
        text_add(out, ")");
        break;
    default: emit_computation(writer, item);
    }
    text_add(out, ";\n");
}

// Which operand of a node is a weight that the vectors of a slice share, or -1.
static int find_weight(const Writer *writer, const Item *item) {
    const Node *node = node_at(writer, item->id);
    bool shares =
        writer->unroll.vectors > 1 && writer->body->weights > MOST_HELD_WEIGHTS && !item->guard;
    for (int i = 0; shares && node->op == OP_FMA && i < 2; i++)
        if (!traits_of(writer, node->operand[i])->varies)
            return i;
    return -1;
}

static void emit_lookup(const Writer *writer, const Item *item, const char *indices) {
    const Program *program = &writer->body->program;
    const Node *node = node_at(writer, item->id), *index = node_at(writer, node->operand[0]);
    int axis, offset;
    text_printf(writer->out, "LANES_LOOK_UP(%s, lookup_%d, %" PRId64 ", ",
                lanes_type(program, node->type), node->slot, node->integer);
    bool wraps_inside = program->grid.periodic[0] && node->integer > program->grid.size[0];
    if (node_is_index(program, index, &axis, &offset) && !wraps_inside)
        text_printf(writer->out, "x + %s + %d, %s)", column(writer, item->copy), offset, indices);
    else
        text_printf(writer->out, "-1, %s)", indices);
}

// How many cells into its line a load begins, if it is best cut from two whole lines, or else 0.
static int find_shift(const Writer *writer, const Item *item) {
    const Loop *loop = writer->loop;
    int port = node_at(writer, item->id)->slot;
    if (port >= loop->input_count || loop->has_filter)
        return 0;
    const Footprint *reads = &loop->inputs[port].reads;
    int line = LINE_BYTES / (int)type_size(writer->body->program.precision);
    bool are_several = reads->high[ALONG_X] - reads->low[ALONG_X] >= 2;
    return are_several ? traits_of(writer, item->id)->last[ALONG_X] & (line - 1) : 0;
}

static void emit_load(const Writer *writer, const Item *item) {
    int shift = find_shift(writer, item);
    text_add(writer->out, shift ? "LANES_SHIFTED(" : item->shared ? "lanes_shared(" : "CELLS(");
    emit_address(writer, item, shift);
    if (shift)
        text_printf(writer->out, ", %d", shift);
    text_add(writer->out, ")");
}

static void emit_lanes(const Writer *writer, const Item *item, int indent) {
    Text *out = writer->out;
    const Program *program = &writer->body->program;
    const Node *node = node_at(writer, item->id);
    char names[MAX_OPERANDS][NAME_BYTES];
    for (int i = 0; i < MAX_OPERANDS; i++)
        name_lanes(writer, node->operand[i], item->copy, names[i]);
    int weight = find_weight(writer, item);
    if (weight >= 0) {
        name_value(writer, node->operand[weight], item->copy, names[weight]);
        if (item->copy % writer->unroll.vectors == 0)
            text_printf(out, "%*sconst Reals w%d_%d = lanes_weight(%s);\n", indent, "", item->id,
                        item->slice, names[weight]);
        (void)snprintf(names[weight], NAME_BYTES, "w%d_%d", item->id, item->slice);
    }
    text_printf(out, "%*s", indent, "");
    if (!item->guard)
        text_printf(out, "const %s ", lanes_type(program, node->type));
    text_printf(out, "v%d_%d = ", item->id, item->copy);
    if (node->op == OP_LOAD) {
        emit_load(writer, item);
    } else if (node->op == OP_INDEX && program->grid.periodic[0]) {
        text_printf(out, "lanes_wrap_once(lanes_index(x + %s), %" PRId64 ")",
                    column(writer, item->copy), program->grid.size[0]);
    } else if (node->op == OP_INDEX) {
        text_printf(out, "lanes_index(x + %s)", column(writer, item->copy));
    } else if (node->op == OP_LOOKUP) {
        emit_lookup(writer, item, names[0]);
    } else {
        lanes_emit_operation(out, program, writer->body->traits, node,
                             (const char *const[]){names[0], names[1], names[2]});
    }
    text_add(out, ";\n");
}

// The values that are the same along a row, and either change from row to row or do not.
static void emit_invariants(const Writer *writer, const Order *order, bool moving, int indent) {
    for (const Item *item = order->items; item < order->items + order->count; item++) {
        const Traits *traits = traits_of(writer, item->id);
        if (!traits->varies && traits->moves == moving &&
            first_copy(writer, item->id, item->copy) == item->copy)
            emit_scalar(writer, item, indent);
    }
}

// All else that comes before the loop along x.
static void emit_row_start(const Writer *writer, const Order *order, int indent) {
    emit_pointers(writer, order, indent);
    emit_invariants(writer, order, true, indent);
    for (const Item *item = order->items; item < order->items + order->count; item++) {
        if (node_at(writer, item->id)->op != OP_FILTER)
            continue;
        text_printf(writer->out, "%*s%s sums%d[BLOCK];\n", indent, "", type_name(writer, item->id),
                    item->id);
        text_printf(writer->out,
                    "%*sOWN(%s_filter_%d)(at, x, row, slice, sx, srow, sslice, sums%d);\n", indent,
                    "", writer->name, item->id, item->id);
    }
}

// Sums a filter for BLOCK cells. A sum starts at -0, which makes the first fma a plain product.
static void emit_filter(const Writer *writer, NodeId id) {
    Text *out = writer->out;
    const Node *node = node_at(writer, id);
    const char *type = type_name(writer, id);
    bool flat = writer->body->program.grid.dimensions == 2;
    Order order = order_new(writer->body, node->operand, 1, writer->unroll, NULL);
    text_printf(out,
                "static void OWN(%s_filter_%d)(const Context *at, int64_t x, int64_t row,"
                "\n        int64_t slice, int from_x, int from_row, int from_slice, %s *result) {\n"
                "    %s sums[BLOCK];\n"
                "    FOR_I_IN_BLOCK\n"
                "        sums[i] = -0.0F;\n",
                writer->name, id, type, type);
    emit_invariants(writer, &order, false, 4);
    text_printf(out,
                "    for (size_t run = 0; run < sizeof runs_%d / sizeof(TapRun); run++) {\n"
                "        const TapRun taps = runs_%d[run];\n"
                "        const int srow = from_row + taps.%s, sslice = from_slice + taps.%s;\n"
                "        for (int tap = 0; tap < taps.count; tap++) {\n"
                "            const int sx = from_x + taps.x + tap;\n"
                "            const %s weight = %s_weights_%d[taps.first + tap];\n",
                node->slot, node->slot, flat ? "z" : "y", flat ? "y" : "z", type, type, node->slot);
    emit_row_start(writer, &order, 12);
    text_add(out, "            FOR_I_IN_BLOCK {\n");
    for (int i = 0; i < order.count; i++)
        if (traits_of(writer, order.items[i].id)->varies)
            emit_scalar(writer, &order.items[i], 16);
    text_printf(out,
                "                sums[i] = fma%s(weight, v%d_0, sums[i]);\n"
                "            }\n        }\n    }\n"
                "    FOR_I_IN_BLOCK\n"
                "        result[i] = sums[i];\n}\n\n",
                node->type == TYPE_F32 ? "f" : "", node->operand[0]);
    free(order.items);
}

// Returns whether there are any.
static bool emit_filters(const Writer *writer) {
    const Body *body = writer->body;
    int count;
    NodeId *needed =
        graph_needed(&body->program.graph, body->roots, body->root_count, true, &count);
    bool found = false;
    for (int i = 0; i < count; i++)
        if (node_at(writer, needed[i])->op == OP_FILTER) {
            emit_filter(writer, needed[i]);
            found = true;
        }
    free(needed);
    return found;
}

// Starts a statement that runs if a condition holds in any lane.
static void emit_if(const Writer *writer, NodeId condition, int copy, int indent) {
    char name[NAME_BYTES];
    name_value(writer, condition, copy, name);
    text_printf(writer->out, "%*sif (%s(%s))", indent, "",
                traits_of(writer, condition)->varies ? "lanes_any" : "", name);
}

static void emit_store(const Writer *writer, const BodyStore *store, int copy, int indent) {
    Text *out = writer->out;
    int slice = copy / writer->unroll.vectors, output = store->port - writer->loop->input_count;
    char name[NAME_BYTES];
    (writer->lanes ? name_lanes : name_value)(writer, store->value, copy, name);
    if (!writer->lanes) {
        text_printf(out, "%*sout%d_%d[i] = %s;\n", indent, "", output, slice, name);
        return;
    }
    if (store->condition) {
        emit_if(writer, store->condition, copy, indent);
        text_add(out, "\n    ");
    }
    if (writer->variant.bypasses && !store->condition && store->port < BYPASSING_PORTS &&
        output < writer->loop->output_count)
        text_printf(out, "%*slanes_store(out%d_%d + %s, %s, bypass >> %d & 1);\n", indent, "",
                    output, slice, column(writer, copy), name, store->port);
    else
        text_printf(out, "%*sCELLS(out%d_%d + %s) = %s;\n", indent, "", output, slice,
                    column(writer, copy), name);
}

// Writes the items from `first` on that share a branch, and returns how many they are.
static int emit_branch(const Writer *writer, const Item *first, const Item *end, int indent) {
    const Item *item = first;
    for (; item < end && item->guard == first->guard && item->copy == first->copy; item++)
        text_printf(writer->out, "%*s%s v%d_%d = {0};\n", indent, "",
                    lanes_type(&writer->body->program, node_at(writer, item->id)->type), item->id,
                    item->copy);
    int count = (int)(item - first);
    emit_if(writer, first->guard, first->copy, indent);
    text_add(writer->out, " {\n");
    for (int i = 0; i < count; i++)
        emit_lanes(writer, &first[i], indent + 4);
    text_printf(writer->out, "%*s}\n", indent, "");
    return count;
}

// Prefetches the next line of a row, at its first load. `seen` is the set of rows so far.
static void emit_row_prefetch(const Writer *writer, const Item *item, Graph *seen, int indent) {
    Node row = *node_at(writer, item->id);
    row.offset[0] = 0;
    NodeId known = seen->count;
    if (row.op != OP_LOAD || graph_add(seen, row) < known)
        return;
    int pointer[3];
    find_pointer(writer, item, pointer);
    text_printf(writer->out, "%*sprefetch_next_line(", indent, "");
    emit_pointer_name(writer->out, pointer);
    text_printf(writer->out, " + i + %" PRId64 ");\n",
                traits_of(writer, item->id)->last[ALONG_ROWS] * writer->variant.pitch);
}

static bool prefetches_rows(const Writer *writer) {
    int rows = 0;
    for (int i = 0; i < writer->loop->input_count; i++)
        rows += writer->loop->inputs[i].rows;
    return writer->lanes && writer->unroll.slices * writer->unroll.vectors == 1 &&
           rows > MOST_FORESEEN_ROWS;
}

// A slice is stored after its last load, since a field may be updated in place.
static void emit_cells(const Writer *writer, const Order *order, int indent) {
    const Body *body = writer->body;
    const Item *end = order->items + order->count;
    int *left = memory_new((size_t)writer->unroll.slices, sizeof *left);
    int vectors = writer->unroll.vectors;
    for (int i = 0; i < order->count; i++)
        left[order->items[i].slice]++;
    bool foresees = prefetches_rows(writer);
    Graph rows = {0};
    for (const Item *item = order->items; item < end;) {
        int count = 1, slice = item->slice;
        if (foresees && !item->guard)
            emit_row_prefetch(writer, item, &rows, indent);
        if (item->guard)
            count = emit_branch(writer, item, end, indent);
        else if (traits_of(writer, item->id)->varies)
            (writer->lanes ? emit_lanes : emit_scalar)(writer, item, indent);
        item += count;
        left[slice] -= count;
        for (int i = 0; left[slice] == 0 && i < body->store_count * vectors; i++)
            emit_store(writer, &body->stores[i / vectors], slice * vectors + i % vectors, indent);
    }
    graph_free(&rows);
    free(left);
}

static void emit_loop_along_x(const Writer *writer, int indent) {
    Text *out = writer->out;
    int vectors = writer->unroll.vectors;
    if (!writer->lanes) {
        text_printf(out, "%*sVECTORISED for (int i = 0; i < count; i++) {\n", indent, "");
        return;
    }
    text_printf(
        out,
        "            const uintptr_t *streams = row_streams(at, row, slice, %d);\n"
        "            const uintptr_t shift = at->stream_shift + (uintptr_t)x * sizeof(real);\n"
        "            for (int64_t i = 0; i < count; i += %d * VECTOR) {\n"
        "                for (int stream = 0; stream < %s; stream++)\n"
        "                    prefetch_cells(streams[stream] + shift, i, %d);\n",
        writer->loop->unroll, vectors, writer->loop->streams > 1 ? "stream_count" : "1", vectors);
}

// Defines a SpanFunction, and returns the nodes that it wrote.
static int emit_span(const Writer *writer) {
    Text *out = writer->out;
    const Body *body = writer->body;
    bool filters = emit_filters(writer);
    int slices = writer->unroll.slices, indent = filters ? 16 : 12;
    NodeId *guards = writer->lanes ? body_find_guards(body) : NULL;
    Order order = order_new(body, body->roots, body->root_count, writer->unroll, guards);
    text_printf(out,
                "static APART void OWN(%s)(const Context *at, const Span *span) {\n"
                "    const int sx = 0, srow = 0, sslice = 0;\n"
                "    const uint64_t bypass = at->bypass;\n"
                "    const int stream_count = at->stream_count;\n",
                writer->name);
    emit_invariants(writer, &order, false, 4);
    text_printf(out,
                "    for (int64_t slice = span->begin[2]; slice < span->end[2]; slice += %d)\n"
                "        for (int64_t row = span->begin[1]; row < span->end[1]; row++) {\n",
                slices);
    if (filters)
        text_add(out,
                 "            for (int64_t x = span->begin[0]; x < span->end[0]; x += BLOCK) {\n"
                 "                const int count = whole_lines(\n"
                 "                    span->end[0] - x < BLOCK ? span->end[0] - x : BLOCK);\n");
    else
        text_add(out, "            const int64_t x = span->begin[0];\n"
                      "            const int count = whole_lines(span->end[0] - x);\n");
    for (int i = 0; i < body->store_count * slices; i++) {
        const BodyStore *store = &body->stores[i / slices];
        const char *type = type_name(writer, store->value);
        text_printf(out, "%*s%s *out%d_%d = ROW(%s, at->ports[%d], x, row, slice + %d);\n", indent,
                    "", type, store->port - writer->loop->input_count, i % slices, type,
                    store->port, i % slices);
    }
    emit_row_start(writer, &order, indent);
    emit_loop_along_x(writer, indent);
    emit_cells(writer, &order, indent + 4);
    for (; indent >= 8; indent -= 4)
        text_printf(out, "%*s}\n", indent, "");
    text_add(out, "}\n\n");
    free(order.items);
    free(guards);
    return order.count;
}

int vector_emit(Text *out, const Loop *loop, Variant variant, const Body *edge,
                const Body *interior) {
    Writer writer = {out, loop, variant, edge, "edge", lanes_suit(edge), {1, 1}};
    int nodes = emit_span(&writer);
    if (interior) {
        writer = (Writer){
            out, loop, variant, interior, "inner", lanes_suit(interior), {loop->unroll, 1}};
        if (writer.lanes)
            writer.unroll = order_widest_unroll(interior, loop->unroll);
    }
    Unroll unroll = writer.unroll;
    if (unroll.slices * unroll.vectors == 1 && writer.body->size >= edge->size) {
        text_add(out, "void OWN(entry)(const Context *at) {\n"
                      "    const Span all = span_of(at);\n"
                      "    OWN(edge)(at, &all);\n}\n\n");
        return nodes;
    }
    nodes += emit_span(&writer);
    text_printf(out,
                "void OWN(entry)(const Context *at) {\n"
                "    share_cells(at, %d, %d, OWN(inner), OWN(edge));\n}\n\n",
                unroll.slices, unroll.vectors);
    return nodes;
}
