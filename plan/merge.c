#include "plan/merge.h"

#include "plan/footprint.h"
#include "plan/rewrite.h"
#include "plan/stage.h"

#include <stdlib.h>

// Compilers take more than linear time over a longer function.
enum { MOST_NODES = 3000 };

// The last phases in which these happened to a field. `computed` is of the value that it holds,
// which may have come under another name, and is -1 if that is an input.
typedef struct {
    int stored, computed, read;
} History;

// The stages of one phase so far, as values of the fields from before it.
typedef struct {
    Program *program;
    NodeId *values;       // by field; NO_NODE if it is unchanged
    NodeId *replacements; // by node of the stages as they were
    int *counted_in;      // likewise: the last merged stage whose size includes it
    int number, size, largest;
    Stage *merged;
    int merged_count;
} Merger;

static int place_stage(const Program *program, const Stage *stage, History *fields) {
    const Store *stores = stage->map.stores;
    Footprint *reads = footprints_of_stage(program, stage);
    int *computed = memory_new((size_t)stage->map.count, sizeof *computed);
    int64_t phase = 0;
    for (int i = 0; i < stage->map.count; i++) {
        const History *own = &fields[stores[i].field];
        phase = greatest(phase, greatest(own->stored, own->read));
        if (store_renamed(program, &stores[i]) >= 0)
            reads[store_renamed(program, &stores[i])].read = true;
    }
    for (int field = 0; field < program->field_count; field++) {
        if (reads[field].read)
            phase = greatest(phase, fields[field].stored);
        if (!footprint_is_cell(&reads[field]))
            phase = greatest(phase, fields[field].computed + 1);
    }
    for (int field = 0; field < program->field_count; field++)
        if (reads[field].read)
            fields[field].read = (int)greatest(fields[field].read, phase);
    for (int i = 0; i < stage->map.count; i++) {
        int source = store_renamed(program, &stores[i]);
        computed[i] = source < 0 ? (int)phase : fields[source].computed;
    }
    for (int i = 0; i < stage->map.count; i++)
        fields[stores[i].field] = (History){(int)phase, computed[i], (int)phase};
    free(computed);
    free(reads);
    return (int)phase;
}

static NodeId replace_node(Merger *merger, Node node) {
    Program *program = merger->program;
    for (int i = 0; i < MAX_OPERANDS; i++)
        node.operand[i] = merger->replacements[node.operand[i]];
    NodeId value = node.op == OP_LOAD ? merger->values[program->views[node.slot].field] : NO_NODE;
    if (!value)
        return graph_add(&program->graph, node);
    if (!node.offset[0] && !node.offset[1] && !node.offset[2])
        return value;
    // Within a phase, only a field that is another's new name is read from afar. It has its own
    // walls.
    View view = program->views[node.slot];
    view.field = store_renamed(program, &(Store){.value = value});
    node.slot = rewrite_add_view(program, view);
    return graph_add(&program->graph, node);
}

static void add_stage(Merger *merger, const Store *stores, int count) {
    if (count > 0)
        *APPEND(merger->merged, merger->merged_count) = (Stage){
            .kind = STAGE_MAP,
            .map = {arena_copy(&merger->program->arena, stores, (size_t)count, sizeof *stores),
                    .count = count}};
}

static NodeId load_of(Program *program, int field) {
    NodeId zero = graph_add(&program->graph, (Node){.op = OP_CONSTANT, .type = program->precision});
    int view = rewrite_add_plain_view(program, field, (Side){.beta = zero});
    return graph_add(&program->graph,
                     (Node){.op = OP_LOAD, .type = program->precision, .slot = view});
}

// A value that two fields end with is stored once, and then given the second name.
static void finish_stage(Merger *merger) {
    Program *program = merger->program;
    Store *stores = NULL, *renames = NULL;
    int store_count = 0, rename_count = 0;
    for (int field = 0; field < program->field_count; field++) {
        Store store = {field, merger->values[field]};
        merger->values[field] = NO_NODE;
        if (!store.value || store_renamed(program, &store) == field)
            continue;
        int twin = 0;
        while (twin < store_count && stores[twin].value != store.value)
            twin++;
        if (twin < store_count && store_renamed(program, &store) < 0)
            *APPEND(renames, rename_count) = (Store){field, load_of(program, stores[twin].field)};
        else
            *APPEND(stores, store_count) = store;
    }
    add_stage(merger, stores, store_count);
    add_stage(merger, renames, rename_count);
    free(renames);
    free(stores);
    merger->number++;
    merger->size = merger->largest = 0;
}

// Counts a stage's nodes into the merged stage, after starting another if this one would be too
// long. Statements that share most of their work always stay together.
static void make_room(Merger *merger, const NodeId *nodes, int count) {
    int more = 0;
    for (int i = 0; i < count; i++)
        more += merger->counted_in[nodes[i]] != merger->number;
    merger->largest = (int)greatest(merger->largest, count);
    if (merger->size + more > greatest(MOST_NODES, merger->largest + merger->largest / 4)) {
        finish_stage(merger);
        more = merger->largest = count;
    }
    merger->size += more;
    for (int i = 0; i < count; i++)
        merger->counted_in[nodes[i]] = merger->number;
}

static void absorb_stage(Merger *merger, const Stage *stage) {
    Program *program = merger->program;
    NodeId *roots = memory_new((size_t)stage->map.count, sizeof *roots);
    for (int i = 0; i < stage->map.count; i++)
        roots[i] = stage->map.stores[i].value;
    int count;
    NodeId *nodes = graph_needed(&program->graph, roots, stage->map.count, false, &count);
    // A statement that is repeated has the same nodes each time, but they come out different.
    for (int i = 0; i < count; i++) {
        const Node *node = &program->graph.nodes[nodes[i]];
        bool differs = node->op == OP_LOAD && merger->values[program->views[node->slot].field];
        for (int k = 0; k < MAX_OPERANDS && node->operand[k]; k++)
            differs |= merger->counted_in[node->operand[k]] != merger->number;
        if (differs)
            merger->counted_in[nodes[i]] = 0;
    }
    make_room(merger, nodes, count);
    for (int i = 0; i < count; i++)
        merger->replacements[nodes[i]] = replace_node(merger, program->graph.nodes[nodes[i]]);
    for (int i = 0; i < stage->map.count; i++)
        merger->values[stage->map.stores[i].field] = merger->replacements[roots[i]];
    free(nodes);
    free(roots);
}

typedef struct {
    int phase;
    const Stage *stage;
} Placed;

static int by_phase(const void *first, const void *second) {
    const Placed *a = first, *b = second;
    return a->phase != b->phase ? a->phase - b->phase
                                : (a->stage > b->stage) - (a->stage < b->stage);
}

static void merge_run(Merger *merger, const Stage *stages, int count) {
    const Program *program = merger->program;
    History *fields = memory_new((size_t)program->field_count, sizeof *fields);
    Placed *placed = memory_new((size_t)count, sizeof *placed);
    for (int field = 0; field < program->field_count; field++)
        fields[field].computed = -1;
    for (int i = 0; i < count; i++)
        placed[i] = (Placed){place_stage(program, &stages[i], fields), &stages[i]};
    qsort(placed, (size_t)count, sizeof *placed, by_phase);
    for (int i = 0; i < count; i++) {
        absorb_stage(merger, placed[i].stage);
        if (i + 1 == count || placed[i + 1].phase != placed[i].phase)
            finish_stage(merger);
    }
    free(placed);
    free(fields);
}

// A filter's loop has kernels of its own.
static bool can_merge(const Program *program, const Stage *stage) {
    return stage->kind == STAGE_MAP && !stage_has_filter(program, stage);
}

static Routine merge_routine(Merger *merger, Routine routine) {
    int first = merger->merged_count;
    for (int begin = 0, end; begin < routine.count; begin = end) {
        for (end = begin; end < routine.count && can_merge(merger->program, &routine.stages[end]);)
            end++;
        if (end > begin + 1) {
            merge_run(merger, routine.stages + begin, end - begin);
            continue;
        }
        end = begin + 1;
        Stage stage = routine.stages[begin];
        if (stage.kind == STAGE_REPEAT)
            stage.repeat.body = merge_routine(merger, stage.repeat.body);
        *APPEND(merger->merged, merger->merged_count) = stage;
    }
    int count = merger->merged_count - first;
    merger->merged_count = first;
    if (count == 0)
        return (Routine){0};
    return (Routine){
        arena_copy(&merger->program->arena, merger->merged + first, (size_t)count, sizeof(Stage)),
        count};
}

void merge_stages(Program *program) {
    size_t node_count = (size_t)program->graph.count + 1;
    Merger merger = {.program = program,
                     .values = memory_new((size_t)program->field_count, sizeof(NodeId)),
                     .replacements = memory_new(node_count, sizeof(NodeId)),
                     .counted_in = memory_new(node_count, sizeof(int)),
                     .number = 1};
    program->step = merge_routine(&merger, program->step);
    free(merger.merged);
    free(merger.counted_in);
    free(merger.replacements);
    free(merger.values);
}
