#include "kernels/cuda/stream/body.h"

#include "base/numbers.h"
#include "kernels/cuda/divisor.h"
#include "kernels/cuda/stream/batch.h"
#include "kernels/cuda/stream/work.h"
#include "kernels/emit.h"

#include <stdlib.h>

// Node 7 is v7 in the trip that computes it, and the member v7_2 two trips later. A bool waits as
// a Mask.
typedef struct {
    Text *out;
    const Flow *flow;
    const StreamJob *job;
    const StreamShape *shape;
    Batches batches;
    bool *written; // by node
} Writer;

static const char *type_name(const Flow *flow, NodeId id) {
    Type type = flow->graph.nodes[id].type;
    return type == TYPE_INT && flow_width(flow, id) == 1 ? "int" : emit_type(type);
}

static bool is_preloaded(Op op) {
    return op == OP_CLOCK || op == OP_SCALAR;
}

static void write_operand(const Writer *writer, Text *out, NodeId user, int operand) {
    const Flow *flow = writer->flow;
    const Node *node = &flow->graph.nodes[user];
    NodeId id = node->operand[operand];
    const Node *source = &flow->graph.nodes[id];
    int wait = flow_wait(flow, user, operand);
    if (node->type == TYPE_INT && flow_width(flow, user) == 2 && source->type == TYPE_INT)
        text_add(out, "(int64_t)");
    if (source->op == OP_CONSTANT) {
        emit_operation(out, source, NULL);
    } else if (flow->facts[id].is_slice) {
        bool wraps = source->op == OP_INDEX && writer->job->program->grid.periodic[source->slot];
        text_printf(out, "%s(march.slice - %d)", wraps ? "wrap_slice" : "",
                    flow->facts[user].lag - node->offset[operand]);
    } else if (wait > 0) {
        text_printf(out, "v%d_%d", id, wait);
    } else {
        text_printf(out, "v%d", id);
    }
}

static void write_cell(const Writer *writer, const char *patches, const Node *node) {
    int width = writer->shape->cells[0], chunk = writer->job->chunk_cells;
    int x = (int)node->integer % width, y = (int)node->integer / width;
    text_printf(writer->out, "%s[%d].chunk[%d][%d].cell[%d]", patches, node->slot, y, x / chunk,
                x % chunk);
}

static void write_expression(const Writer *writer, NodeId id) {
    const Node *node = &writer->flow->graph.nodes[id];
    Text *out = writer->out, operands[MAX_OPERANDS] = {0};
    const char *names[MAX_OPERANDS];
    for (int i = 0; i < MAX_OPERANDS; i++) {
        if (node->operand[i])
            write_operand(writer, &operands[i], id, i);
        names[i] = text_string(&operands[i]);
    }
    int number = (int)node->integer;
    if (node->op == FLOW_INPUT) {
        write_cell(writer, "inputs", node);
    } else if (node->op == FLOW_RESULT || node->op == FLOW_PUBLISH) {
        text_add(out, names[0]);
    } else if (node->op == FLOW_SHUFFLE) {
        text_printf(out, "__shfl_%s_sync(~0U, %s, %d)", node->slot < 0 ? "up" : "down", names[0],
                    abs(node->slot));
    } else if (node->op == FLOW_HALO_ROW) {
        const Node *halo_row = &writer->flow->graph.nodes[node->operand[0]];
        text_printf(out, "halo_row%d_%d.cell[%d]", writer->flow->facts[id].leader,
                    node->slot + writer->job->reach[1], (int)halo_row->integer);
    } else if (node->op == OP_INDEX && writer->job->program->grid.periodic[node->slot]) {
        text_printf(out, "wrap(context.origin[%d] + %d, SIZE_%c)", node->slot, number,
                    "XY"[node->slot]);
    } else if (node->op == OP_INDEX || node->op == FLOW_ORIGIN) {
        text_printf(out, "context.origin[%d] + %d", node->slot, number);
    } else if (node->op == OP_STEP || node->op == OP_PASS) {
        text_printf(out, "context.%s + %d", node->op == OP_STEP ? "step" : "pass", number);
    } else if (node->op == OP_SELECT && type_is_real(node->type) &&
               flow_wait(writer->flow, id, 0) > 0) {
        text_printf(out, "%s.choose(%s, %s)", names[0], names[1], names[2]);
    } else {
        emit_operation(out, node, names);
    }
    for (int i = 0; i < MAX_OPERANDS; i++)
        text_free(&operands[i]);
}

// Reads the chunk that a halo row's cell lies in, unless another of its cells has.
static void write_halo_row_read(const Writer *writer, NodeId id) {
    const Flow *flow = writer->flow;
    const Node *nodes = flow->graph.nodes;
    NodeId leader = flow->facts[id].leader;
    for (NodeId other = leader; other < flow->graph.count; other++)
        if (other != id && writer->written[other] && nodes[other].op == FLOW_HALO_ROW &&
            flow->facts[other].leader == leader && nodes[other].slot == nodes[id].slot)
            return;
    text_printf(
        writer->out,
        "        const Chunk halo_row%d_%d = march.published[%d * HALO_ROW + %d * THREADS_X];\n",
        leader, nodes[id].slot + writer->job->reach[1], nodes[leader].slot, nodes[id].slot);
}

// Publishes a halo row once all of its cells that anyone reads are there. They follow its leader.
static void write_halo_row(const Writer *writer, NodeId leader) {
    const Flow *flow = writer->flow;
    NodeId end = leader + writer->job->chunk_cells;
    for (NodeId id = leader; id < end; id++)
        if (flow->facts[id].live && !writer->written[id])
            return;
    text_printf(writer->out, "        march.publish[%d * HALO_ROW] = {{",
                flow->graph.nodes[leader].slot);
    for (NodeId id = leader; id < end; id++)
        if (flow->facts[id].live)
            text_printf(writer->out, "v%d, ", id);
        else
            text_add(writer->out, "0, ");
    text_add(writer->out, "}};\n");
}

static void write_guess(const Writer *writer, NodeId id) {
    const Node *node = &writer->flow->graph.nodes[id];
    const char *form = node->op == FLOW_SCALE ? "scale" : node->op == OP_SQRT ? "root" : "divide";
    text_printf(writer->out, "        %s v%d = guess.%s(", type_name(writer->flow, id), id, form);
    for (int i = 0; i < MAX_OPERANDS && node->operand[i]; i++) {
        text_add(writer->out, i ? ", " : "");
        write_operand(writer, writer->out, id, i);
    }
    if (node->op == FLOW_SCALE)
        divisor_emit_inverse(writer->out, node->type, node->real);
    text_add(writer->out, ");\n");
}

static void write_redo(const Writer *writer, NodeId id) {
    const Node *node = &writer->flow->graph.nodes[id];
    text_printf(writer->out, "%s<%s>{v%d, ",
                node->op == FLOW_SCALE ? "Scaled"
                : node->op == OP_SQRT  ? "Root"
                                       : "Quotient",
                type_name(writer->flow, id), id);
    write_operand(writer, writer->out, id, 0);
    if (node->op == FLOW_SCALE) {
        divisor_emit_tiny_inverse(writer->out, node->type, node->real);
    } else if (node->op == OP_DIVIDE) {
        text_add(writer->out, ", ");
        write_operand(writer, writer->out, id, 1);
    }
    text_add(writer->out, "}");
}

static void write_node(const Writer *writer, NodeId id);

static void write_needs(const Writer *writer, NodeId id) {
    const Node *node = &writer->flow->graph.nodes[id];
    for (int i = 0; i < MAX_OPERANDS && node->op != FLOW_HALO_ROW; i++)
        if (flow_wait(writer->flow, id, i) == 0)
            write_node(writer, node->operand[i]);
}

static void write_batch(const Writer *writer, NodeId first) {
    const NodeId *next = writer->batches.next;
    for (NodeId id = first; id; id = next[id])
        write_needs(writer, id);
    text_add(writer->out, "        guess = {};\n");
    for (NodeId id = first; id; id = next[id]) {
        writer->written[id] = true;
        write_guess(writer, id);
    }
    text_add(writer->out, "        if (guess.failed())\n            redo(");
    for (NodeId id = first; id; id = next[id]) {
        write_redo(writer, id);
        text_add(writer->out, next[id] ? ",\n                 " : ");\n");
    }
}

// Writes a node after what it needs from this trip.
static void write_node(const Writer *writer, NodeId id) {
    const Flow *flow = writer->flow;
    const Node *node = &flow->graph.nodes[id];
    if (!flow->facts[id].live || writer->written[id] || flow->facts[id].is_slice ||
        node->op == OP_CONSTANT || is_preloaded(node->op))
        return;
    if (writer->batches.first[id]) {
        write_batch(writer, writer->batches.first[id]);
        return;
    }
    write_needs(writer, id);
    writer->written[id] = true;
    if (node->op == FLOW_HALO_ROW)
        write_halo_row_read(writer, id);
    if (node->op == FLOW_RESULT) {
        text_add(writer->out, "        ");
        write_cell(writer, "results", node);
    } else {
        text_printf(writer->out, "        const %s v%d", type_name(flow, id), id);
    }
    text_add(writer->out, " = ");
    write_expression(writer, id);
    text_add(writer->out, ";\n");
    if (node->op == FLOW_PUBLISH)
        write_halo_row(writer, flow->facts[id].leader);
}

// The halo rows of a flat shape are read in the stage that publishes them, after one barrier for
// all.
static void write_exchange(const Writer *writer, NodeId begin, NodeId end) {
    bool any = false;
    for (NodeId id = begin; id < end; id++)
        if (writer->flow->graph.nodes[id].op == FLOW_PUBLISH && writer->flow->facts[id].live) {
            write_node(writer, id);
            any = true;
        }
    text_add(writer->out, any ? "        block_barrier();\n" : "");
}

static void write_advance(const Writer *writer) {
    const Flow *flow = writer->flow;
    text_add(writer->out, "    // NOLINTNEXTLINE(readability-function-size)\n"
                          "    INLINE void advance(const Context &context, const March &march,\n"
                          "                        const Patch *inputs, Patch *results) {\n");
    if (writer->batches.count > 0)
        text_add(writer->out, "        Guess guess;\n");
    // Last nodes first: a partial sum is then used up before its successor needs the register.
    for (int stage = 0; stage < flow->stage_end_count; stage++) {
        NodeId begin = stage ? flow->stage_ends[stage - 1] : 1;
        if (writer->job->is_flat)
            write_exchange(writer, begin, flow->stage_ends[stage]);
        for (NodeId id = flow->stage_ends[stage] - 1; id >= begin; id--)
            write_node(writer, id);
    }
    for (NodeId id = 1; id < flow->graph.count; id++) {
        for (int wait = flow->facts[id].wait; wait > 1; wait--)
            text_printf(writer->out, "        v%d_%d = v%d_%d;\n", id, wait, id, wait - 1);
        if (flow->facts[id].wait > 0)
            text_printf(writer->out, "        v%d_1 = v%d;\n", id, id);
    }
    text_add(writer->out, "    }\n");
}

static void write_members(const Writer *writer) {
    const Flow *flow = writer->flow;
    Text loads = {0};
    for (NodeId id = 1; id < flow->graph.count; id++) {
        const Node *node = &flow->graph.nodes[id];
        for (int wait = 1; wait <= flow->facts[id].wait; wait++)
            text_printf(writer->out, "    %s v%d_%d = 1;\n",
                        node->type == TYPE_BOOL ? "Mask" : type_name(flow, id), id, wait);
        if (!flow->facts[id].live || !is_preloaded(node->op))
            continue;
        text_printf(writer->out, "    double v%d;\n", id);
        text_printf(&loads, "        v%d = context.%s[%d * CLOCK_COLUMNS + %d];\n", id,
                    node->op == OP_CLOCK ? "clock" : "scalars", (int)node->integer, node->slot);
    }
    text_printf(writer->out, "    INLINE void start(const Context &context) {\n%s    }\n",
                text_string(&loads));
    text_free(&loads);
}

static void write_lags(const Writer *writer, Op op, const char *name) {
    const Flow *flow = writer->flow;
    text_printf(writer->out, "    static INLINE constexpr int %s(int i) {\n        return ", name);
    for (NodeId id = 1; id < flow->graph.count; id++)
        if (flow->graph.nodes[id].op == op && flow->graph.nodes[id].integer == 0 &&
            flow->facts[id].lag)
            text_printf(writer->out, "i == %d ? %d : ", flow->graph.nodes[id].slot,
                        flow->facts[id].lag);
    text_add(writer->out, "0;\n    }\n");
}

// Which inputs are read at all, and which reach another thread, as bits.
static void write_reads(const Writer *writer) {
    const Flow *flow = writer->flow;
    bool *travels = memory_new((size_t)flow->graph.count, sizeof *travels);
    unsigned long long read = 0, margins = 0;
    for (NodeId id = flow->graph.count - 1; id > 0; id--) {
        const Node *node = &flow->graph.nodes[id];
        if (!flow->facts[id].live)
            continue;
        travels[id] |= node->op == FLOW_SHUFFLE || node->op == FLOW_PUBLISH ||
                       (node->op == FLOW_RESULT && writer->shape->pipe_stages > 1);
        for (int i = 0; i < MAX_OPERANDS; i++)
            travels[node->operand[i]] |= travels[id];
        if (node->op == FLOW_INPUT) {
            read |= 1ULL << node->slot;
            margins |= (unsigned long long)travels[id] << node->slot;
        }
    }
    text_printf(writer->out,
                "    static constexpr uint64_t READS = %#llxULL, READS_MARGINS = %#llxULL;\n", read,
                margins);
    free(travels);
}

// How many slices beyond a result's each input is needed at, either way.
static void write_halos(const Writer *writer) {
    const Flow *flow = writer->flow;
    const StreamJob *job = writer->job;
    struct {
        int64_t low, high;
        bool is_set;
    } *needed = memory_new((size_t)flow->graph.count, sizeof *needed);
    int64_t halos[MAX_STREAM_FIELDS] = {0};
    for (NodeId id = flow->graph.count - 1; id > 0; id--) {
        const Node *node = &flow->graph.nodes[id];
        for (int i = 0; flow->facts[id].live && i < MAX_OPERANDS && node->operand[i]; i++) {
            NodeId source = node->operand[i];
            int64_t low = needed[id].low + node->offset[i],
                    high = needed[id].high + node->offset[i];
            needed[source].low = needed[source].is_set ? least(needed[source].low, low) : low;
            needed[source].high =
                needed[source].is_set ? greatest(needed[source].high, high) : high;
            needed[source].is_set = true;
        }
        if (node->op == FLOW_INPUT)
            halos[node->slot] =
                greatest(halos[node->slot], greatest(-needed[id].low, needed[id].high));
    }
    // Through several pipeline stages, any input may come to reach as far as the farthest.
    int farthest = job->axis < 0 ? 0 : writer->shape->levels * job->reach[job->axis];
    text_add(writer->out, "    static INLINE constexpr int input_halo(int i) {\n        return ");
    for (int i = 0; writer->shape->pipe_stages == 1 && i < job->input_count; i++)
        if (halos[i] < farthest)
            text_printf(writer->out, "i == %d ? %d : ", i, (int)halos[i]);
    text_printf(writer->out, "%d;\n    }\n", farthest);
    free(needed);
}

static void write_timing(const Writer *writer) {
    TripWork work = work_count(writer->flow, writer->job);
    text_printf(writer->out, "    static constexpr int LAG = %d, UNROLL = %d;\n", (int)work.lag,
                writer->shape->unroll ? writer->shape->unroll : work_unroll(&work));
}

void body_emit(Text *out, const Flow *flow, const StreamJob *job, const StreamShape *shape) {
    Writer writer = {out,
                     flow,
                     job,
                     shape,
                     batches_find(flow),
                     memory_new((size_t)flow->graph.count, sizeof(bool))};
    write_timing(&writer);
    write_reads(&writer);
    write_halos(&writer);
    write_lags(&writer, FLOW_INPUT, "input_lag");
    write_lags(&writer, FLOW_RESULT, "result_lag");
    write_members(&writer);
    write_advance(&writer);
    batches_free(&writer.batches);
    free(writer.written);
}
