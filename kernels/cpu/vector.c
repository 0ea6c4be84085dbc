// In the text, `i` counts cells from `x` along a row, and vN_J is copy J of node N.
// Inside a filter, its tap has moved the cell by `sx`, `srow` and `sslice`; elsewhere these are 0.
#include "kernels/cpu/vector.h"

#include "kernels/cpu/lanes.h"
#include "kernels/cpu/order.h"
#include "kernels/emit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { NAME_BYTES = 48, MOST_HELD_WEIGHTS = 11 };

typedef struct {
    const Program *program;
    const Traits *traits;
    Text *out;
    const Loop *loop;
    int number;
    // Whether values are explicit vectors. Compilers make slower code of scalars, but of any.
    bool lanes;
    Patch patch; // of the function being written
} Writer;

static const Node *node_at(const Writer *writer, NodeId id) {
    return &writer->program->graph.nodes[id];
}

// Vectors of 64-bit ints are half as long, and most processors cannot convert them to reals.
static const char *type_name(const Writer *writer, NodeId id) {
    Type type = node_at(writer, id)->type;
    return type == TYPE_INT && writer->traits[id].bound <= INT32_MAX ? "int32_t" : emit_type(type);
}

static Order order_items(const Writer *writer, const NodeId *roots, int root_count) {
    return order_new(writer->program, writer->traits, roots, root_count, writer->patch);
}

// Only the cells away from the walls are computed in patches of several vectors.
static bool is_calm(const Writer *writer) {
    return writer->patch.slices * writer->patch.vectors > 1;
}

// Which row a load reads: its input, and its offsets in rows and slices.
static void find_row(const Writer *writer, const Item *item, int row[3]) {
    row[0] = writer->traits[item->id].last[ALONG_ROWS];
    row[1] = writer->traits[item->id].last[ALONG_SLICES] + item->slice;
    row[2] = loop_input(writer->loop, node_at(writer, item->id)->slot);
}

static void emit_row_name(Text *out, const int row[3]) {
    text_printf(out, "in%d_%c%d%c%d", row[2], row[0] < 0 ? 'm' : 'p', abs(row[0]),
                row[1] < 0 ? 'm' : 'p', abs(row[1]));
}

static const char *column(const Writer *writer, int copy) {
    static const char *const columns[] = {"i", "i + VECTOR", "i + 2 * VECTOR", "i + 3 * VECTOR"};
    return columns[copy % writer->patch.vectors];
}

static void emit_address(const Writer *writer, const Item *item) {
    int row[3];
    find_row(writer, item, row);
    emit_row_name(writer->out, row);
    text_printf(writer->out, " + %s + %d", column(writer, item->copy),
                node_at(writer, item->id)->offset[0]);
}

static int compare_rows(const void *a, const void *b) {
    return traits_compare(a, b, 3);
}

static void emit_rows(const Writer *writer, const Order *order, int indent) {
    int(*rows)[3] = memory_new((size_t)order->count, sizeof *rows), count = 0;
    for (int i = 0; i < order->count; i++)
        if (node_at(writer, order->items[i].id)->op == OP_LOAD)
            find_row(writer, &order->items[i], rows[count++]);
    qsort(rows, (size_t)count, sizeof *rows, compare_rows);
    for (int i = 0; i < count; i++) {
        if (i && !compare_rows(rows[i], rows[i - 1]))
            continue;
        text_printf(writer->out, "%*sconst real *", indent, "");
        emit_row_name(writer->out, rows[i]);
        text_printf(writer->out,
                    " = ROW(real, at->ports[%d], x + sx, row + srow + %d, slice + sslice + %d);\n",
                    rows[i][2], rows[i][0], rows[i][1]);
    }
    free(rows);
}

// A tile's margin may lie past the end of a periodic axis. A filter's move is not wrapped.
static void emit_index(const Writer *writer, int axis, int slice) {
    const Grid *grid = &writer->program->grid;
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
    bool wide = node->type == TYPE_INT && writer->traits[item->id].bound > INT32_MAX;
    char names[MAX_OPERANDS][NAME_BYTES];
    for (int i = 0; i < MAX_OPERANDS; i++)
        (void)snprintf(names[i], NAME_BYTES, "%sv%d_%d", wide ? "(int64_t)" : "", node->operand[i],
                       item->copy);
    if ((node->op == OP_MIN || node->op == OP_MAX) && type_is_real(node->type))
        text_printf(writer->out, "branchless_%s%s(%s, %s)", node->op == OP_MIN ? "min" : "max",
                    node->type == TYPE_F32 ? "f" : "", names[0], names[1]);
    else
        emit_operation(writer->out, node, (const char *const[]){names[0], names[1], names[2]});
}

static void name_lanes(const Writer *writer, NodeId id, int copy, char name[NAME_BYTES]) {
    if (writer->traits[id].varies)
        (void)snprintf(name, NAME_BYTES, "v%d_%d", id, copy);
    else
        (void)snprintf(name, NAME_BYTES, "%s(v%d_%d)",
                       lanes_spread(writer->program, node_at(writer, id)->type), id, copy);
}

// Which operand of a node is a weight that the vectors of a slice share, or -1.
static int find_weight(const Writer *writer, const Node *node) {
    bool shares = writer->patch.vectors > 1 && writer->loop->weights > MOST_HELD_WEIGHTS;
    for (int i = 0; shares && node->op == OP_FMA && i < 2; i++)
        if (!writer->traits[node->operand[i]].varies)
            return i;
    return -1;
}

static void emit_lanes(const Writer *writer, const Item *item, int indent) {
    Text *out = writer->out;
    const Node *node = node_at(writer, item->id);
    const Grid *grid = &writer->program->grid;
    int weight = find_weight(writer, node);
    if (weight >= 0 && item->copy % writer->patch.vectors == 0)
        text_printf(out, "%*sconst Reals w%d_%d = lanes_weight(v%d_%d);\n", indent, "", item->id,
                    item->slice, node->operand[weight], item->copy);
    text_printf(out, "%*sconst %s v%d_%d = ", indent, "", lanes_type(writer->program, node->type),
                item->id, item->copy);
    if (node->op == OP_LOAD) {
        text_add(out, item->shared ? "lanes_shared(" : "CELLS(");
        emit_address(writer, item);
        text_add(out, ")");
    } else if (node->op == OP_INDEX && grid->periodic[0]) {
        text_printf(out, "lanes_wrap_once(lanes_index(x + %s), %" PRId64 ")",
                    column(writer, item->copy), grid->size[0]);
    } else if (node->op == OP_INDEX) {
        text_printf(out, "lanes_index(x + %s)", column(writer, item->copy));
    } else {
        char names[MAX_OPERANDS][NAME_BYTES];
        for (int i = 0; i < MAX_OPERANDS; i++)
            name_lanes(writer, node->operand[i], item->copy, names[i]);
        if (weight >= 0)
            (void)snprintf(names[weight], NAME_BYTES, "w%d_%d", item->id, item->slice);
        lanes_emit_operation(out, writer->program, writer->traits, node,
                             (const char *const[]){names[0], names[1], names[2]});
    }
    text_add(out, ";\n");
}

static void emit_item(const Writer *writer, const Item *item, int indent) {
    Text *out = writer->out;
    const Node *node = node_at(writer, item->id);
    bool lanes = writer->lanes && writer->traits[item->id].varies, outcome;
    if (is_calm(writer) && loop_is_settled(writer->program, node, &outcome)) {
        text_printf(out, "%*sconst %s v%d_%d = %s(%d);\n", indent, "", lanes ? "Ints" : "bool",
                    item->id, item->copy, lanes ? "all_bools" : "", outcome);
        return;
    }
    if (lanes) {
        emit_lanes(writer, item, indent);
        return;
    }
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
        emit_address(writer, item);
        text_add(out, ")");
        break;
    default: emit_computation(writer, item);
    }
    text_add(out, ";\n");
}

// All that comes before the loop along x: filters, rows, and values that are the same along them.
static void emit_invariants(const Writer *writer, const Order *order, int indent) {
    emit_rows(writer, order, indent);
    for (const Item *item = order->items; item < order->items + order->count; item++) {
        if (!writer->traits[item->id].varies)
            emit_item(writer, item, indent);
        if (node_at(writer, item->id)->op != OP_FILTER)
            continue;
        text_printf(writer->out, "%*s%s sums%d[BLOCK];\n", indent, "", type_name(writer, item->id),
                    item->id);
        text_printf(writer->out, "%*sfilter_%d_%d(at, x, row, slice, sx, srow, sslice, sums%d);\n",
                    indent, "", writer->number, item->id, item->id);
    }
}

// Sums a filter for BLOCK cells. A sum starts at -0, which makes the first fma a plain product.
static void emit_filter(const Writer *writer, NodeId id) {
    Text *out = writer->out;
    const Node *node = node_at(writer, id);
    const char *type = type_name(writer, id);
    bool flat = writer->program->grid.dimensions == 2;
    text_printf(out,
                "static void filter_%d_%d(const Context *at, int64_t x, int64_t row, int64_t slice,"
                "\n        int from_x, int from_row, int from_slice, %s *result) {\n"
                "    %s sums[BLOCK];\n"
                "    FOR_I_IN_BLOCK\n"
                "        sums[i] = -0.0F;\n",
                writer->number, id, type, type);
    text_printf(out,
                "    for (size_t run = 0; run < sizeof runs_%d / sizeof(TapRun); run++) {\n"
                "        const TapRun taps = runs_%d[run];\n"
                "        const int srow = from_row + taps.%s, sslice = from_slice + taps.%s;\n"
                "        for (int tap = 0; tap < taps.count; tap++) {\n"
                "            const int sx = from_x + taps.x + tap;\n"
                "            const %s weight = %s_weights_%d[taps.first + tap];\n",
                node->slot, node->slot, flat ? "z" : "y", flat ? "y" : "z", type, type, node->slot);
    Order order = order_items(writer, node->operand, 1);
    emit_invariants(writer, &order, 12);
    text_add(out, "            FOR_I_IN_BLOCK {\n");
    for (int i = 0; i < order.count; i++)
        if (writer->traits[order.items[i].id].varies)
            emit_item(writer, &order.items[i], 16);
    text_printf(out,
                "                sums[i] = fma%s(weight, v%d_0, sums[i]);\n"
                "            }\n        }\n    }\n"
                "    FOR_I_IN_BLOCK\n"
                "        result[i] = sums[i];\n}\n\n",
                node->type == TYPE_F32 ? "f" : "", node->operand[0]);
    free(order.items);
}

static void emit_stores(const Writer *writer, int slice, int indent) {
    int vectors = writer->patch.vectors;
    for (int i = 0; i < writer->loop->output_count * vectors; i++) {
        int output = i / vectors, copy = slice * vectors + i % vectors;
        NodeId value = writer->loop->outputs[output];
        char name[NAME_BYTES];
        name_lanes(writer, value, copy, name);
        if (writer->lanes)
            text_printf(writer->out, "%*sCELLS(out%d_%d + %s) = %s;\n", indent, "", output, slice,
                        column(writer, copy), name);
        else
            text_printf(writer->out, "%*sout%d_%d[i] = v%d_%d;\n", indent, "", output, slice, value,
                        copy);
    }
}

// A slice is stored after its last load, since a field may be updated in place.
static void emit_cells(const Writer *writer, const Order *order, int indent) {
    int *left = memory_new((size_t)writer->patch.slices, sizeof *left);
    for (int i = 0; i < order->count; i++)
        left[order->items[i].slice]++;
    for (const Item *item = order->items; item < order->items + order->count; item++) {
        if (writer->traits[item->id].varies)
            emit_item(writer, item, indent);
        if (--left[item->slice] == 0)
            emit_stores(writer, item->slice, indent);
    }
    free(left);
}

// Defines a SpanFunction.
static void emit_span(const Writer *writer, const char *name, bool filters) {
    Text *out = writer->out;
    const Loop *loop = writer->loop;
    int jam = writer->patch.slices, indent = filters ? 16 : 12;
    text_printf(out,
                "static APART void %s_%d(const Context *at, const Span *span) {\n"
                "    const int sx = 0, srow = 0, sslice = 0;\n"
                "    for (int64_t slice = span->begin[2]; slice < span->end[2]; slice += %d)\n"
                "        for (int64_t row = span->begin[1]; row < span->end[1]; row++) {\n",
                name, writer->number, jam);
    if (filters)
        text_add(out,
                 "            for (int64_t x = span->begin[0]; x < span->end[0]; x += BLOCK) {\n"
                 "                const int count = whole_lines(\n"
                 "                    span->end[0] - x < BLOCK ? span->end[0] - x : BLOCK);\n");
    else
        text_add(out, "            const int64_t x = span->begin[0];\n"
                      "            const int count = whole_lines(span->end[0] - x);\n");
    for (int i = 0; i < loop->output_count * jam; i++) {
        const char *type = type_name(writer, loop->outputs[i / jam]);
        text_printf(out, "%*s%s *out%d_%d = ROW(%s, at->ports[%d], x, row, slice + %d);\n", indent,
                    "", type, i / jam, i % jam, type, loop->input_count + i / jam, i % jam);
    }
    Order order = order_items(writer, loop->outputs, loop->output_count);
    emit_invariants(writer, &order, indent);
    if (writer->lanes)
        text_printf(out,
                    "            const uintptr_t ahead = row_ahead(at, x, row, slice);\n"
                    "            for (int64_t i = 0; i < count; i += %d * VECTOR) {\n"
                    "                fetch_ahead(at, %s, ahead, i, %d);\n",
                    writer->patch.vectors, loop->streams > 1 ? "at->stream_count" : "1",
                    writer->patch.vectors);
    else
        text_printf(out, "%*sVECTORISED for (int i = 0; i < count; i++) {\n", indent, "");
    emit_cells(writer, &order, indent + 4);
    for (; indent >= 8; indent -= 4)
        text_printf(out, "%*s}\n", indent, "");
    text_add(out, "}\n\n");
    free(order.items);
}

static void emit_entry(const Writer *writer) {
    Text *out = writer->out;
    int number = writer->number;
    text_printf(out, "void loop_%d(const Context *at) {\n", number);
    if (!is_calm(writer)) {
        text_printf(out, "    const Span all = span_of(at);\n    plain_%d(at, &all);\n}\n\n",
                    number);
        return;
    }
    const Box *calm = &writer->loop->calm;
    text_add(out, "    const Span calm = {");
    for (int end = 0; end < 2; end++) {
        const int64_t *cell = end ? calm->end : calm->begin;
        text_printf(out, "{%" PRId64 ", %" PRId64 ", %" PRId64 "}%s", cell[0], cell[1], cell[2],
                    end ? "};\n" : ", ");
    }
    text_printf(out, "    share_cells(at, calm, %d, %d, jammed_%d, plain_%d);\n}\n\n",
                writer->patch.slices, writer->patch.vectors, number, number);
}

void vector_emit(const Program *program, const Traits *traits, Text *out, const Loop *loop,
                 int number) {
    Writer writer = {program, traits, out, loop, number, .patch = {1, 1}};
    int count;
    NodeId *needed = graph_needed(&program->graph, loop->outputs, loop->output_count, true, &count);
    bool filters = false;
    for (int i = 0; i < count; i++)
        if (node_at(&writer, needed[i])->op == OP_FILTER) {
            emit_filter(&writer, needed[i]);
            filters = true;
        }
    writer.lanes = lanes_suit(program, traits, loop);
    free(needed);
    emit_span(&writer, "plain", filters);
    writer.patch = writer.lanes ? order_widest_patch(program, traits, loop) : (Patch){loop->jam, 1};
    if (is_calm(&writer))
        emit_span(&writer, "jammed", false);
    emit_entry(&writer);
}
