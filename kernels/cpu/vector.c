// In the text, `i` counts cells from `x` along a row, and vN_J is node N on slice `slice + J`.
// Inside a filter, its tap has moved the cell by `sx`, `srow` and `sslice`; elsewhere these are 0.
#include "kernels/cpu/vector.h"

#include "kernels/cpu/lanes.h"
#include "kernels/emit.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { NAME_BYTES = 48 };

// How far outside the grid an index may be: margins, a filter's reach and the rest of a vector.
static const double index_slack = 1 << 16;

typedef struct {
    bool varies; // along x
    bool loads;  // if so, `last` is the offset of its last load in memory, on a tile's axes
    int last[AXES];
    double bound; // of an int's magnitude
} Facts;

struct Vectoriser {
    const Program *program;
    Facts *facts; // by node
};

typedef struct {
    const Program *program;
    const Facts *facts;
    Text *out;
    const Loop *loop;
    int number;
    // Whether values are explicit vectors. Compilers make slower code of scalars, but of any.
    bool lanes;
} Writer;

// One node on one of the jammed slices.
typedef struct {
    int ready[AXES + 1]; // the order in which to compute it, most significant last
    NodeId id;
    int slice;
} Item;

typedef struct {
    Item *items;
    int count;
} Items;

static int compare_tuples(const int *a, const int *b, int length) {
    for (int i = length - 1; i >= 0; i--)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

static double integer_bound(const Program *program, const Node *node, const Facts *facts) {
    double a = facts[node->operand[0]].bound, b = facts[node->operand[1]].bound;
    switch (node->op) {
    case OP_CONSTANT: return fabs((double)node->integer);
    case OP_INDEX: return (double)program->grid.size[node->slot] + index_slack;
    case OP_STEP:
    case OP_PASS: return 0x1p63;
    case OP_ADD:
    case OP_SUBTRACT: return a + b;
    case OP_MULTIPLY: return a * b;
    case OP_MOD: return b;
    default: return fmax(1, fmax(a, fmax(b, facts[node->operand[2]].bound)));
    }
}

Vectoriser *vector_new(const Program *program) {
    Facts *facts = memory_new((size_t)program->graph.count + 1, sizeof *facts);
    for (NodeId id = 1; id < program->graph.count; id++) {
        const Node *node = &program->graph.nodes[id];
        Facts *own = &facts[id];
        own->loads = node->op == OP_LOAD;
        own->varies = own->loads || node->op == OP_FILTER || (node->op == OP_INDEX && !node->slot);
        for (int axis = 0; axis < AXES; axis++)
            own->last[loop_axis(&program->grid, axis)] = node->offset[axis];
        for (int i = 0; i < MAX_OPERANDS; i++) {
            const Facts *operand = &facts[node->operand[i]];
            own->varies |= operand->varies;
            if (operand->loads &&
                (!own->loads || compare_tuples(operand->last, own->last, AXES) > 0))
                for (int axis = 0; axis < AXES; axis++)
                    own->last[axis] = operand->last[axis];
            own->loads |= operand->loads;
        }
        if (node->type == TYPE_INT)
            own->bound = fmin(0x1p63, integer_bound(program, node, facts));
    }
    Vectoriser *vectoriser = memory_new(1, sizeof *vectoriser);
    *vectoriser = (Vectoriser){program, facts};
    return vectoriser;
}

void vector_free(Vectoriser *vectoriser) {
    free(vectoriser->facts);
    free(vectoriser);
}

bool vector_has_narrow_index(const Grid *grid) {
    for (int axis = 0; axis < AXES; axis++)
        if ((double)grid->size[axis] + index_slack > INT32_MAX)
            return false;
    return true;
}

static const Node *node_at(const Writer *writer, NodeId id) {
    return &writer->program->graph.nodes[id];
}

// Vectors of 64-bit ints are half as long, and most processors cannot convert them to reals.
static const char *type_name(const Writer *writer, NodeId id) {
    Type type = node_at(writer, id)->type;
    return type == TYPE_INT && writer->facts[id].bound <= INT32_MAX ? "int32_t" : emit_type(type);
}

static int compare_items(const void *first, const void *second) {
    const Item *a = first, *b = second;
    int order = compare_tuples(a->ready, b->ready, AXES + 1);
    return order ? order : a->id != b->id ? a->id - b->id : a->slice - b->slice;
}

// Jammed slices take each load once, in memory order, and do at once all that it allows. So only
// partial results are live, not a window of cells.
static Items order_items(const Writer *writer, const NodeId *roots, int root_count, int jam) {
    int count;
    NodeId *needed = graph_needed(&writer->program->graph, roots, root_count, false, &count);
    Items order = {memory_new((size_t)count * (size_t)jam, sizeof(Item)), count * jam};
    for (int i = 0; i < order.count; i++) {
        Item *item = &order.items[i];
        *item = (Item){.id = needed[i / jam], .slice = i % jam};
        const Facts *facts = &writer->facts[item->id];
        if (jam > 1 && facts->loads)
            *item = (Item){{facts->last[0], facts->last[1], facts->last[2] + item->slice, 1},
                           item->id,
                           item->slice};
    }
    qsort(order.items, (size_t)order.count, sizeof(Item), compare_items);
    free(needed);
    return order;
}

// Which row a load reads: its input, and its offsets in rows and slices.
static void find_row(const Writer *writer, const Item *item, int row[3]) {
    row[0] = writer->facts[item->id].last[ALONG_ROWS];
    row[1] = writer->facts[item->id].last[ALONG_SLICES] + item->slice;
    row[2] = loop_input(writer->loop, node_at(writer, item->id)->slot);
}

static void emit_row_name(Text *out, const int row[3]) {
    text_printf(out, "in%d_%c%d%c%d", row[2], row[0] < 0 ? 'm' : 'p', abs(row[0]),
                row[1] < 0 ? 'm' : 'p', abs(row[1]));
}

static void emit_address(const Writer *writer, const Item *item) {
    int row[3];
    find_row(writer, item, row);
    emit_row_name(writer->out, row);
    text_printf(writer->out, " + i + %d", node_at(writer, item->id)->offset[0]);
}

static int compare_rows(const void *a, const void *b) {
    return compare_tuples(a, b, 3);
}

static void emit_rows(const Writer *writer, const Items *order, int indent) {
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
    bool wide = node->type == TYPE_INT && writer->facts[item->id].bound > INT32_MAX;
    char names[MAX_OPERANDS][NAME_BYTES];
    for (int i = 0; i < MAX_OPERANDS; i++)
        (void)snprintf(names[i], NAME_BYTES, "%sv%d_%d", wide ? "(int64_t)" : "", node->operand[i],
                       item->slice);
    emit_operation(writer->out, node, (const char *const[]){names[0], names[1], names[2]});
}

static void name_lanes(const Writer *writer, NodeId id, int slice, char name[NAME_BYTES]) {
    if (writer->facts[id].varies)
        (void)snprintf(name, NAME_BYTES, "v%d_%d", id, slice);
    else
        (void)snprintf(name, NAME_BYTES, "%s(v%d_%d)", lanes_spread(node_at(writer, id)->type), id,
                       slice);
}

static void emit_lanes(const Writer *writer, const Item *item, int indent) {
    Text *out = writer->out;
    const Node *node = node_at(writer, item->id);
    const Grid *grid = &writer->program->grid;
    text_printf(out, "%*sconst %s v%d_%d = ", indent, "", lanes_type(node->type), item->id,
                item->slice);
    if (node->op == OP_LOAD) {
        text_add(out, "CELLS(");
        emit_address(writer, item);
        text_add(out, ")");
    } else if (node->op == OP_INDEX && grid->periodic[0]) {
        text_printf(out, "lanes_wrap_once(lanes_index(x + i), %" PRId64 ")", grid->size[0]);
    } else if (node->op == OP_INDEX) {
        text_add(out, "lanes_index(x + i)");
    } else {
        char names[MAX_OPERANDS][NAME_BYTES];
        for (int i = 0; i < MAX_OPERANDS; i++)
            name_lanes(writer, node->operand[i], item->slice, names[i]);
        lanes_emit_operation(out, node, node_at(writer, node->operand[0])->type,
                             (const char *const[]){names[0], names[1], names[2]});
    }
    text_add(out, ";\n");
}

static void emit_item(const Writer *writer, const Item *item, int indent) {
    Text *out = writer->out;
    const Node *node = node_at(writer, item->id);
    if (writer->lanes && writer->facts[item->id].varies) {
        emit_lanes(writer, item, indent);
        return;
    }
    text_printf(out, "%*sconst %s v%d_%d = ", indent, "", type_name(writer, item->id), item->id,
                item->slice);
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
static void emit_invariants(const Writer *writer, const Items *order, int indent) {
    emit_rows(writer, order, indent);
    for (const Item *item = order->items; item < order->items + order->count; item++) {
        if (!writer->facts[item->id].varies)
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
                "    UNROLLED for (int i = 0; i < BLOCK; i++)\n"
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
    Items order = order_items(writer, node->operand, 1, 1);
    emit_invariants(writer, &order, 12);
    text_add(out, "            UNROLLED for (int i = 0; i < BLOCK; i++) {\n");
    for (int i = 0; i < order.count; i++)
        if (writer->facts[order.items[i].id].varies)
            emit_item(writer, &order.items[i], 16);
    text_printf(out,
                "                sums[i] = fma%s(weight, v%d_0, sums[i]);\n"
                "            }\n        }\n    }\n"
                "    UNROLLED for (int i = 0; i < BLOCK; i++)\n"
                "        result[i] = sums[i];\n}\n\n",
                node->type == TYPE_F32 ? "f" : "", node->operand[0]);
    free(order.items);
}

static void emit_stores(const Writer *writer, int slice, int indent) {
    for (int i = 0; i < writer->loop->output_count; i++) {
        NodeId value = writer->loop->outputs[i];
        char name[NAME_BYTES];
        name_lanes(writer, value, slice, name);
        if (writer->lanes)
            text_printf(writer->out, "%*sCELLS(out%d_%d + i) = %s;\n", indent, "", i, slice, name);
        else
            text_printf(writer->out, "%*sout%d_%d[i] = v%d_%d;\n", indent, "", i, slice, value,
                        slice);
    }
}

// A slice is stored after its last load, since a field may be updated in place.
static void emit_cells(const Writer *writer, const Items *order, int jam, int indent) {
    int *left = memory_new((size_t)jam, sizeof *left);
    for (int i = 0; i < order->count; i++)
        left[order->items[i].slice]++;
    for (const Item *item = order->items; item < order->items + order->count; item++) {
        if (writer->facts[item->id].varies)
            emit_item(writer, item, indent);
        if (--left[item->slice] == 0)
            emit_stores(writer, item->slice, indent);
    }
    free(left);
}

static void emit_slices(const Writer *writer, int jam, bool filters) {
    Text *out = writer->out;
    const Loop *loop = writer->loop;
    text_printf(out,
                "    for (; slice + %d <= at->end[2]; slice += %d)\n"
                "        for (int64_t row = at->begin[1]; row < at->end[1]; row++) {\n",
                jam, jam);
    int indent = filters ? 16 : 12;
    if (filters)
        text_add(out, "            for (int64_t x = at->begin[0]; x < at->end[0]; x += BLOCK) {\n"
                      "                const int count = whole_lines(\n"
                      "                    at->end[0] - x < BLOCK ? at->end[0] - x : BLOCK);\n");
    else
        text_add(out, "            const int64_t x = at->begin[0];\n"
                      "            const int count = whole_lines(at->end[0] - x);\n");
    for (int i = 0; i < loop->output_count * jam; i++) {
        const char *type = type_name(writer, loop->outputs[i / jam]);
        text_printf(out, "%*s%s *out%d_%d = ROW(%s, at->ports[%d], x, row, slice + %d);\n", indent,
                    "", type, i / jam, i % jam, type, loop->input_count + i / jam, i % jam);
    }
    Items order = order_items(writer, loop->outputs, loop->output_count, jam);
    emit_invariants(writer, &order, indent);
    if (writer->lanes)
        text_add(out, "            const uintptr_t ahead = row_ahead(at, x, row, slice);\n"
                      "            for (int64_t i = 0; i < count; i += VECTOR) {\n"
                      "                fetch_ahead(ahead, i);\n");
    else
        text_printf(out, "%*sVECTORISED for (int i = 0; i < count; i++) {\n", indent, "");
    emit_cells(writer, &order, jam, indent + 4);
    for (; indent >= 8; indent -= 4)
        text_printf(out, "%*s}\n", indent, "");
    free(order.items);
}

static bool fits_lanes(const Writer *writer, NodeId id) {
    Type type = node_at(writer, id)->type, precision = writer->program->precision;
    if (type == TYPE_INT)
        return precision == TYPE_F64 || writer->facts[id].bound <= INT32_MAX;
    return type == TYPE_BOOL || type == precision;
}

static bool suits_lanes(const Writer *writer, const NodeId *needed, int count) {
    bool suits = true;
    for (int i = 0; i < writer->loop->output_count; i++)
        suits &= fits_lanes(writer, writer->loop->outputs[i]);
    for (int i = 0; i < count; i++) {
        const Node *node = node_at(writer, needed[i]);
        if (!writer->facts[needed[i]].varies)
            continue;
        suits &= lanes_have_form(node) && fits_lanes(writer, needed[i]);
        for (int j = 0; j < MAX_OPERANDS; j++)
            suits &= fits_lanes(writer, node->operand[j]);
    }
    return suits;
}

void vector_emit(const Vectoriser *vectoriser, Text *out, const Loop *loop, int number) {
    Writer writer = {vectoriser->program, vectoriser->facts, out, loop, number, false};
    int count;
    NodeId *needed =
        graph_needed(&writer.program->graph, loop->outputs, loop->output_count, true, &count);
    bool filters = false;
    for (int i = 0; i < count; i++)
        if (node_at(&writer, needed[i])->op == OP_FILTER) {
            emit_filter(&writer, needed[i]);
            filters = true;
        }
    writer.lanes = suits_lanes(&writer, needed, count);
    free(needed);
    text_printf(out,
                "void loop_%d(const Context *at) {\n"
                "    const int sx = 0, srow = 0, sslice = 0;\n"
                "    int64_t slice = at->begin[2];\n",
                number);
    if (loop->jam > 1 && !filters)
        emit_slices(&writer, loop->jam, false);
    emit_slices(&writer, 1, filters);
    text_add(out, "}\n\n");
}
