// Starts by keeping every value that is wanted at several offsets. Then, as the price of keeping
// rises, it drops those that are cheaper to compute again. Each form is one point on that way.
#include "plan/keep.h"

#include "model/ops.h"
#include "plan/footprint.h"
#include "plan/form.h"
#include "plan/stage.h"

#include <stdlib.h>
#include <string.h>

// In instructions. Reading a neighbour from on-chip memory takes as long as about three additions.
// Keeping a value takes a store, its share of a barrier, and room for each slice that it spans.
enum { LOAD_COST = 3, KEEPING_COST = 4 };

// The searches recurse along chains of operands, and a kernel has room for only so many rings.
enum { DEEPEST_CHAIN = 4000, MOST_KEPT = 48 };

typedef struct {
    const Program *program;
    const Shifts *shifts;
    bool *kept;        // by value
    Shifted **demands; // by value: the offsets at which it is computed, or if it is kept, read
    int *demand_counts;
    int *touched, touched_count; // the values that got a demand in this trial, in order
} Search;

static bool add_demand(Search *search, Shifted at) {
    Shifted **known = &search->demands[at.value];
    int *count = &search->demand_counts[at.value];
    for (int i = 0; i < *count; i++)
        if (memcmp(&(*known)[i], &at, sizeof at) == 0)
            return false;
    *APPEND(*known, *count) = at;
    *APPEND(search->touched, search->touched_count) = at.value;
    return true;
}

static void keep_all_shared(Search *search, int store_count) {
    const Shifts *shifts = search->shifts;
    for (int i = 0; i < store_count; i++)
        add_demand(search, shifts->stores[i]);
    for (int id = shifts->count - 1; id > 0; id--) {
        const ShiftValue *value = &shifts->values[id];
        search->kept[id] = search->demand_counts[id] > 1 && value->loads &&
                           value->node.op != OP_LOAD &&
                           value->node.type == search->program->precision;
        for (int i = 0; i < (search->kept[id] ? 1 : search->demand_counts[id]); i++) {
            Shifted at = search->kept[id] ? (Shifted){.value = id} : search->demands[id][i];
            for (int k = 0; k < MAX_OPERANDS && value->operands[k].value; k++)
                add_demand(search, shifts_operand(shifts, at, k));
        }
    }
}

static double compute_at(Search *search, Shifted at, double allowance);

// What it adds to have a value at one more offset. Gives up once that passes the allowance.
static double demand_at(Search *search, Shifted at, double allowance) {
    const ShiftValue *value = &search->shifts->values[at.value];
    if (!value->axes || !add_demand(search, at))
        return 0;
    if (search->kept[at.value] || value->node.op == OP_LOAD)
        return LOAD_COST;
    return compute_at(search, at, allowance);
}

static double compute_at(Search *search, Shifted at, double allowance) {
    const ShiftValue *value = &search->shifts->values[at.value];
    double cost = op_cost(value->node.op, value->node.type);
    for (int k = 0; k < MAX_OPERANDS && value->operands[k].value && cost <= allowance; k++)
        cost += demand_at(search, shifts_operand(search->shifts, at, k), allowance - cost);
    return cost;
}

// Stops keeping a value if computing it wherever it is read costs less than `scale` times what
// keeping it does.
static bool try_dropping(Search *search, int id, double scale) {
    const Node *node = &search->shifts->values[id].node;
    const Shifted *reads = search->demands[id];
    int count = search->demand_counts[id], axis = grid_slab_axis(&search->program->grid);
    Footprint span = {0};
    for (int i = 0; i < count; i++)
        footprint_add(&span, reads[i].offset);
    double allowance = scale * (KEEPING_COST + span.high[axis] - span.low[axis]) +
                       LOAD_COST * count + op_cost(node->op, node->type);
    search->touched_count = 0;
    for (int i = 0; i < count && allowance >= 0; i++)
        allowance -= compute_at(search, reads[i], allowance);
    search->kept[id] = allowance < 0;
    while (search->kept[id] && search->touched_count > 0)
        search->demand_counts[search->touched[--search->touched_count]]--;
    return !search->kept[id];
}

// Returns how many are still kept.
static int drop_cheap(Search *search, double scale) {
    for (;;) {
        int left = 0, dropped = 0;
        for (int id = search->shifts->count - 1; id > 0; id--)
            if (search->kept[id])
                ++*(try_dropping(search, id, scale) ? &dropped : &left);
        if (dropped == 0)
            return left;
    }
}

static void add_forms(Program *program, Stage *stage, const Shifts *shifts) {
    // The price rises in small steps, so that of two values the one that saves less goes first.
    static const double first_scale = 0.25, form_scales[] = {1, 4, 16};
    size_t count = (size_t)shifts->count;
    Search search = {program, shifts, .kept = memory_new(count, sizeof(bool)),
                     memory_new(count, sizeof(Shifted *)), memory_new(count, sizeof(int))};
    keep_all_shared(&search, stage->map.count);
    Routine forms[COUNT_OF(form_scales)];
    int form_count = 0, before = -1;
    double scale = first_scale;
    for (size_t i = 0; i < COUNT_OF(form_scales); i++) {
        int left = drop_cheap(&search, scale);
        while (scale < form_scales[i])
            left = drop_cheap(&search, scale *= 2);
        if (left > 0 && left <= MOST_KEPT && left != before)
            forms[form_count++] = form_build(program, stage, shifts, search.kept);
        before = left;
    }
    stage->map.forms = arena_copy(&program->arena, forms, (size_t)form_count, sizeof *forms);
    stage->map.form_count = form_count;
    for (size_t id = 0; id < count; id++)
        free(search.demands[id]);
    free(search.touched);
    free(search.demand_counts);
    free(search.demands);
    free(search.kept);
}

static void keep_in_stage(Program *program, Stage *stage) {
    Shifts shifts = shifts_find(program, stage);
    int64_t depth = 0;
    for (int id = 1; id < shifts.count; id++)
        depth = greatest(depth, shifts.values[id].depth);
    if (depth <= DEEPEST_CHAIN)
        add_forms(program, stage, &shifts);
    shifts_free(&shifts);
}

static Routine keep_in_routine(Program *program, Routine routine) {
    Stage *stages =
        arena_copy(&program->arena, routine.stages, (size_t)routine.count, sizeof *stages);
    for (Stage *stage = stages; stage < stages + routine.count; stage++) {
        if (stage->kind == STAGE_REPEAT)
            stage->repeat.body = keep_in_routine(program, stage->repeat.body);
        else if (stage->kind == STAGE_MAP && !stage_has_filter(program, stage))
            keep_in_stage(program, stage);
    }
    return (Routine){stages, routine.count};
}

void keep_values(Program *program) {
    program->step = keep_in_routine(program, program->step);
}
