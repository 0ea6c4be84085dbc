#include "plan/packing.h"

#include "base/numbers.h"
#include "plan/dependence.h"
#include "plan/ranges.h"
#include "plan/rewrite.h"
#include "plan/stage.h"

#include <stdlib.h>

// A field that keeps growing is spreading, and will fill the axis.
enum { MOST_GROWTHS = 6, MOST_ROUNDS = 64 };

// Functions of one coordinate that are searched for a constant stretch, on each axis.
enum { MOST_PROFILES = 64 };

// An axis on which less than this share would be skipped is not worth its tests.
static const double least_gap = 0.25;

// At indices outside `varies`, a node has the value `rest`.
typedef struct {
    Spans varies;
    Value rest;
} Fact;

// What is worked out at most once for a node, since no field bears on it.
typedef struct {
    bool has_range, has_profile;
    Range range;
} Memo;

// For one axis.
typedef struct {
    const Program *program;
    const NodeId *needed;
    int count;
    const Dependence *known; // by node

    int axis;
    Spans all;
    Fact *facts; // by node
    Memo *memos; // likewise
    int profile_count;
    Spans *supports; // by field: where it may be other than +0
    int *growths;    // likewise
    bool has_grown;
} Search;

static bool is_plus_zero(Value value) {
    return value.integer == 0;
}

static bool keeps_zero(const Program *program, const Side *side) {
    const Node *beta = &program->graph.nodes[side->beta];
    if (side->map != MAP_NONE)
        return !side->alpha;
    return beta->op == OP_CONSTANT && is_plus_zero((Value){.real = beta->real});
}

static Fact fact_of_load(const Search *search, const Node *load) {
    const View *view = &search->program->views[load->slot];
    for (int axis = 0; axis < AXES; axis++)
        if (axis != search->axis && load->offset[axis] &&
            !keeps_zero(search->program, &view->sides[axis][load->offset[axis] > 0]))
            return (Fact){.varies = search->all};
    int64_t offset = load->offset[search->axis], size = search->all.end[0];
    Spans varies = spans_shifted(search->supports[view->field], -offset);
    const Side *side = &view->sides[search->axis][offset > 0];
    if (side->map != MAP_NONE || !keeps_zero(search->program, side))
        varies = spans_union(varies, offset > 0 ? spans_between(size - offset, size)
                                                : spans_between(0, -offset));
    return (Fact){.varies = spans_intersection(varies, search->all)};
}

// Where a select may differ from the rest value of its operand `usual`.
static Fact rest_on(const Search *search, Fact usual, Spans where_usual, Fact other,
                    Spans where_other) {
    if (usual.rest.integer != other.rest.integer)
        other.varies = search->all;
    return (Fact){spans_union(spans_intersection(usual.varies, where_usual),
                              spans_intersection(other.varies, where_other)),
                  usual.rest};
}

// Of two true facts, the one with the lower score is the more useful.
static int64_t score(const Search *search, Fact fact) {
    int64_t length = spans_length(fact.varies), size = search->all.end[0];
    return length + (length == size || !is_plus_zero(fact.rest) ? size : 0);
}

static Fact fact_of_select(Search *search, const Node *node) {
    NodeId condition = node->operand[0];
    Memo *memo = &search->memos[condition];
    if (!memo->has_range) {
        const Dependence *own = &search->known[condition];
        bool may_tell = own->axes >> search->axis & 1 || (!own->axes && !own->changes);
        memo->range = may_tell ? range_of_condition(search->program, condition, search->axis, 0)
                               : (Range){search->all, search->all};
        memo->has_range = true;
    }
    Fact then = search->facts[node->operand[1]], otherwise = search->facts[node->operand[2]];
    Fact first = rest_on(search, otherwise, memo->range.fails, then, memo->range.holds);
    Fact second = rest_on(search, then, memo->range.holds, otherwise, memo->range.fails);
    return score(search, second) < score(search, first) ? second : first;
}

// Gives a real function of this coordinate alone the value of its longest constant stretch.
static void find_profile(Search *search, NodeId id) {
    int64_t size = search->all.end[0], best_begin = 0, best_end = 0;
    const Dependence *own = &search->known[id];
    if (own->changes || own->axes != 1U << search->axis || search->memos[id].has_profile ||
        !type_is_real(search->program->graph.nodes[id].type) || size > LONGEST_EVALUATED_AXIS ||
        search->profile_count == MOST_PROFILES)
        return;
    search->profile_count++;
    double *values = range_values(search->program, id, search->axis, 0, size);
    Value rest = {0};
    for (int64_t begin = 0, end = 1; begin < size; begin = end++) {
        Value first = {.real = values[begin]};
        while (end < size && (Value){.real = values[end]}.integer == first.integer)
            end++;
        if (end - begin > best_end - best_begin) {
            best_begin = begin;
            best_end = end;
            rest = first;
        }
    }
    Spans varies = {0};
    for (int64_t i = 0; i < size; i++)
        if ((Value){.real = values[i]}.integer != rest.integer)
            varies = spans_union(varies, spans_between(i, i + 1));
    free(values);
    search->facts[id] = (Fact){varies, rest};
    search->memos[id].has_profile = true;
}

static Fact fact_of(Search *search, NodeId id) {
    const Node *nodes = search->program->graph.nodes, *node = &nodes[id];
    if (node->op == OP_CONSTANT)
        return (Fact){.rest = type_is_real(node->type) ? (Value){.real = node->real}
                                                       : (Value){.integer = node->integer}};
    if (node->op == OP_LOAD)
        return fact_of_load(search, node);
    if (!node->operand[0] || node->op == OP_FILTER || node->op == OP_LOOKUP)
        return (Fact){.varies = search->all};
    for (int k = 0; search->known[id].changes && k < MAX_OPERANDS; k++)
        find_profile(search, node->operand[k]);
    if (node->op == OP_SELECT)
        return fact_of_select(search, node);
    Fact fact = {0};
    Value operands[MAX_OPERANDS] = {{0}};
    for (int k = 0; k < MAX_OPERANDS && node->operand[k]; k++) {
        fact.varies = spans_union(fact.varies, search->facts[node->operand[k]].varies);
        operands[k] = search->facts[node->operand[k]].rest;
    }
    if (!spans_equal(fact.varies, search->all))
        fact.rest = node_apply(node, nodes[node->operand[0]].type, operands);
    return fact;
}

static void grow(Search *search, int field, Spans more) {
    Spans grown = spans_union(search->supports[field], more);
    if (spans_equal(grown, search->supports[field]))
        return;
    search->supports[field] = ++search->growths[field] > MOST_GROWTHS ? search->all : grown;
    search->has_grown = true;
}

static void follow_stores(const Program *program, const Stage *stage, void *context) {
    Search *search = context;
    for (int i = 0; stage->kind == STAGE_MAP && i < stage->map.count; i++) {
        const Store *store = &stage->map.stores[i];
        find_profile(search, store->value);
        const Fact *fact = &search->facts[store->value];
        grow(search, store->field, is_plus_zero(fact->rest) ? fact->varies : search->all);
        if (store_renamed(program, store) >= 0)
            grow(search, store_renamed(program, store), search->supports[store->field]);
    }
}

// These kernels know only whole buffers.
static void exclude_fields(const Program *program, const Stage *stage, void *context) {
    Search *search = context;
    if (stage_filled_field(stage) >= 0)
        grow(search, stage_filled_field(stage), search->all);
    if (stage->kind == STAGE_MULTIGRID && stage->multigrid.input >= 0)
        grow(search, stage->multigrid.input, search->all);
    if (stage->kind == STAGE_MATMUL && stage->matmul.left.is_field)
        grow(search, stage->matmul.left.index, search->all);
    if (stage->kind == STAGE_MATMUL && stage->matmul.right.is_field)
        grow(search, stage->matmul.right.index, search->all);
    if (stage->kind == STAGE_MAP && stage_has_filter(program, stage))
        for (int i = 0; i < stage->map.count; i++)
            grow(search, stage->map.stores[i].field, search->all);
}

// Gives the supports in a malloc'd array.
static Spans *find_supports(Search search, int axis) {
    const Program *program = search.program;
    size_t nodes = (size_t)program->graph.count + 1, fields = (size_t)program->field_count;
    search.axis = axis;
    search.all = spans_between(0, program->grid.size[axis]);
    search.facts = memory_new(nodes, sizeof(Fact));
    search.memos = memory_new(nodes, sizeof(Memo));
    search.supports = memory_new(fields, sizeof(Spans));
    search.growths = memory_new(fields, sizeof(int));
    stages_visit(program, exclude_fields, &search);
    bool has_gaps = !program->grid.periodic[axis] && program->grid.size[axis] > 1;
    search.has_grown = true;
    for (int round = 0; has_gaps && search.has_grown && round < MOST_ROUNDS; round++) {
        search.has_grown = false;
        for (const NodeId *id = search.needed; id < search.needed + search.count; id++)
            if (!search.memos[*id].has_profile)
                search.facts[*id] = fact_of(&search, *id);
        stages_visit(program, follow_stores, &search);
    }
    for (size_t field = 0; search.has_grown && field < fields; field++)
        search.supports[field] = search.all;
    free(search.growths);
    free(search.memos);
    free(search.facts);
    return search.supports;
}

static Spans choose_stored(const Grid *grid, int axis, Spans support) {
    int64_t unit = axis == 0 ? PACKING_UNIT : 1, size = grid->size[axis];
    Spans stored = {0};
    for (int i = 0; i < support.count; i++)
        stored = spans_union(stored, spans_between(support.begin[i] / unit * unit,
                                                   least(size, round_up(support.end[i], unit))));
    return (double)spans_length(stored) > (1 - least_gap) * (double)size ? spans_between(0, size)
                                                                         : stored;
}

static void list_stores(const Program *program, const Stage *stage, void *context) {
    (void)program;
    for (int i = 0; stage->kind == STAGE_MAP && i < stage->map.count; i++)
        rewrite_list_root(stage->map.stores[i].value, context);
}

void packing_find(Program *program) {
    if (program->grid.dimensions == 1)
        return;
    RootList roots = {0};
    stages_visit(program, list_stores, &roots);
    int count;
    NodeId *needed = graph_needed(&program->graph, roots.nodes, roots.count, false, &count);
    Dependence *known = dependences_find(&program->graph, needed, count);
    Spans *supports[AXES];
    for (int axis = 0; axis < AXES; axis++)
        supports[axis] = find_supports((Search){program, needed, count, .known = known}, axis);
    for (int field = 0; field < program->field_count; field++) {
        Field packed = program->fields[field];
        double share = 1;
        for (int axis = 0; axis < AXES; axis++) {
            packed.stored[axis] = choose_stored(&program->grid, axis, supports[axis][field]);
            share *= (double)spans_length(packed.stored[axis]) / (double)program->grid.size[axis];
        }
        packed.is_packed = share > 0 && share <= 0.5;
        if (packed.is_packed)
            ((Field *)program->fields)[field] = packed; // the copy's own
    }
    for (int axis = 0; axis < AXES; axis++)
        free(supports[axis]);
    free(known);
    free(needed);
    free(roots.nodes);
}
