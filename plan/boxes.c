#include "plan/boxes.h"

#include "base/numbers.h"
#include "plan/ranges.h"
#include "plan/stage.h"

#include <stdlib.h>

// Going cell by cell through a box is several times slower than a pass over whole rows.
static const double largest_share = 0.2;

enum { MOST_CONDITIONS = 64 }; // that are looked at for one stage

typedef struct {
    const Program *program;
    Boxes *boxes;
    int condition_count;
} Finder;

static bool overlap(const Box *a, const Box *b) {
    for (int axis = 0; axis < AXES; axis++)
        if (greatest(a->begin[axis], b->begin[axis]) >= least(a->end[axis], b->end[axis]))
            return false;
    return true;
}

// Adds the cells of a box that the boxes from number `first` on lack. These functions return false
// if they give up.
static bool add_box(Boxes *boxes, Box box, int first) {
    while (first < boxes->count && !overlap(&boxes->items[first], &box))
        first++;
    if (first == boxes->count) {
        if (boxes->count == MOST_BOXES)
            return false;
        boxes->items[boxes->count++] = box;
        return true;
    }
    const Box other = boxes->items[first];
    for (int axis = AXES - 1; axis >= 0; axis--) {
        Box below = box, above = box;
        below.end[axis] = box.begin[axis] = greatest(box.begin[axis], other.begin[axis]);
        above.begin[axis] = box.end[axis] = least(box.end[axis], other.end[axis]);
        if ((box_extent(&below, axis) > 0 && !add_box(boxes, below, first + 1)) ||
            (box_extent(&above, axis) > 0 && !add_box(boxes, above, first + 1)))
            return false;
    }
    return true;
}

// Adds the cells where a condition may be `truth`.
static bool add_condition(Finder *finder, NodeId condition, bool truth) {
    const Node *node = &finder->program->graph.nodes[condition];
    if (++finder->condition_count > MOST_CONDITIONS)
        return false;
    if (node->op == OP_NOT)
        return add_condition(finder, node->operand[0], !truth);
    if (node->op == (truth ? OP_OR : OP_AND))
        return add_condition(finder, node->operand[0], truth) &&
               add_condition(finder, node->operand[1], truth);
    Spans spans[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        Range range = range_of_condition(finder->program, condition, axis, 0);
        spans[axis] = truth ? range.holds : range.fails;
    }
    for (int number = 0; number < spans[0].count * spans[1].count * spans[2].count; number++) {
        Box box;
        for (int axis = 0, rest = number; axis < AXES; rest /= spans[axis++].count) {
            box.begin[axis] = spans[axis].begin[rest % spans[axis].count];
            box.end[axis] = spans[axis].end[rest % spans[axis].count];
        }
        if (!add_box(finder->boxes, box, 0))
            return false;
    }
    return true;
}

static bool is_unchanged(const Program *program, int field, NodeId value) {
    return store_renamed(program, &(Store){field, value}) == field;
}

// Adds the cells that a store may change. Merged statements make a chain of selects.
static bool add_store(Finder *finder, const Store *store) {
    const Program *program = finder->program;
    const Node *nodes = program->graph.nodes;
    NodeId last = store->value;
    while (nodes[last].op == OP_SELECT &&
           !is_unchanged(program, store->field, nodes[last].operand[1]))
        last = nodes[last].operand[2];
    if (nodes[last].op != OP_SELECT && !is_unchanged(program, store->field, last))
        return false;
    for (NodeId id = store->value; id != last; id = nodes[id].operand[2])
        if (!add_condition(finder, nodes[id].operand[0], true))
            return false;
    return nodes[last].op != OP_SELECT || add_condition(finder, nodes[last].operand[0], false);
}

// Holds the cells that a load reads from a box. Past a mapped wall they lie inside again.
static Box cells_read(const Program *program, const Node *load, Box box) {
    for (int axis = 0; axis < AXES; axis++) {
        int64_t offset = load->offset[axis], size = program->grid.size[axis];
        const Side *side = &program->views[load->slot].sides[axis][offset > 0];
        box.begin[axis] += offset;
        box.end[axis] += offset;
        if (side->map == MAP_NONE || (box.begin[axis] >= 0 && box.end[axis] <= size))
            continue;
        int64_t depth = side->map == MAP_WRAP ? size : llabs(offset) + 1;
        box.begin[axis] = least(box.begin[axis], offset > 0 ? size - depth : 0);
        box.end[axis] = greatest(box.end[axis], offset > 0 ? size : depth);
    }
    return box;
}

static bool reads_a_change(const Program *program, const Node *load, const Boxes *boxes) {
    if (!load->offset[0] && !load->offset[1] && !load->offset[2])
        return false;
    for (int i = 0; i < boxes->count; i++) {
        Box read = cells_read(program, load, boxes->items[i]);
        for (int k = 0; k < boxes->count; k++)
            if (overlap(&read, &boxes->items[k]))
                return true;
    }
    return false;
}

static bool is_safe_in_place(const Program *program, const Stage *stage, const Boxes *boxes) {
    const Store *stores = stage->map.stores, *end = stores + stage->map.count;
    bool *computed = memory_new((size_t)program->field_count, sizeof *computed), is_safe = true;
    for (const Store *store = stores; store < end; store++)
        computed[store->field] = store_renamed(program, store) < 0;
    for (const Store *store = stores; store < end; store++)
        is_safe &= computed[store->field] || !computed[store_renamed(program, store)];
    int count;
    NodeId *needed = stage_nodes(program, stage, &count);
    for (int i = 0; i < count && is_safe; i++) {
        const Node *node = &program->graph.nodes[needed[i]];
        is_safe = node->op != OP_FILTER &&
                  !(node->op == OP_LOAD && computed[program->views[node->slot].field] &&
                    reads_a_change(program, node, boxes));
    }
    free(needed);
    free(computed);
    return is_safe;
}

bool boxes_find(const Program *program, const Stage *stage, Boxes *boxes) {
    Finder finder = {program, boxes, 0};
    boxes->count = 0;
    for (int i = 0; i < stage->map.count; i++)
        if (store_renamed(program, &stage->map.stores[i]) < 0 &&
            !add_store(&finder, &stage->map.stores[i]))
            return false;
    Box grid = grid_box(&program->grid);
    int64_t cells = 0;
    for (int i = 0; i < boxes->count; i++)
        cells += box_cells(&boxes->items[i]);
    return (double)cells <= largest_share * (double)box_cells(&grid) &&
           is_safe_in_place(program, stage, boxes);
}
