#include "kernels/cpu/interior.h"

#include "model/spans.h"
#include "plan/dependence.h"
#include "plan/guards.h"
#include "plan/ranges.h"

#include <stdlib.h>

// How much of an axis the interior gives up at each wall: little to drop a test, and more to drop
// the work under a guard.
enum { SHARE_FOR_TESTS = 32, SHARE_FOR_GUARDS = 4 };

// The ends of a row are computed apart from its middle, with a row's start-up and no streaming. For
// a loop of many inputs that costs more than the tests do, unless the row is long.
enum { LONG_ROW_LINES = 64, FEW_INPUTS = 3 };

static const int64_t far_away = 1000000000000000;

// Takes `spans` off the interior, if they all lie at the walls and are thin enough.
static bool leave_out(const Program *program, Loop *loop, int axis, Spans spans, int share) {
    int64_t size = program->grid.size[axis], begin = 0, end = size;
    for (int i = 0; i < spans.count; i++) {
        if (spans.end[i] - spans.begin[i] > size / share + 1)
            return false;
        if (spans.begin[i] == 0)
            begin = spans.end[i];
        else if (spans.end[i] == size)
            end = spans.begin[i];
        else
            return false;
    }
    // Along x the interior is made of whole lines.
    int64_t unit = axis ? 1 : LINE_BYTES / (int64_t)type_size(program->precision);
    if (2 * (end / unit * unit - round_up(begin, unit)) < size)
        return false;
    if (axis == 0 && size < LONG_ROW_LINES * unit && loop->input_count > FEW_INPUTS)
        return false;
    int own = loop_axis(&program->grid, axis);
    loop->interior.begin[own] = greatest(loop->interior.begin[own], begin);
    loop->interior.end[own] = least(loop->interior.end[own], end);
    return true;
}

static void settle(const Program *program, Loop *loop, NodeId test, int axis, int share) {
    Range range = range_of_condition(program, test, axis, 0);
    bool holds = leave_out(program, loop, axis, range.fails, share);
    if (holds || leave_out(program, loop, axis, range.holds, share))
        *APPEND(loop->settled, loop->settled_count) = (Settled){test, holds};
}

static void leave_out_packed(const Program *program, Loop *loop, int field) {
    for (int axis = 0; field_is_packed(program, field) && axis < AXES; axis++)
        if (field_skips(program, field, axis) &&
            leave_out(program, loop, axis, program->fields[field].stored[axis], SHARE_FOR_GUARDS))
            return;
}

// Returns whether there are any guards.
static bool discount_guarded(const Program *program, Loop *loop, const NodeId *needed, int count) {
    static const double skipped_share = 0.8;
    NodeId *guards = guards_find(program, loop->outputs, loop->output_count);
    bool found = false;
    for (const NodeId *id = needed; id < needed + count; id++)
        if (guards[*id]) {
            loop->cycles -= skipped_share * loop_operation_cycles(&program->graph.nodes[*id]);
            found = true;
        }
    free(guards);
    return found;
}

static void settle_tests(const Program *program, Loop *loop, const NodeId *needed, int count) {
    Dependence *known = dependences_find(&program->graph, needed, count);
    int share = discount_guarded(program, loop, needed, count) ? SHARE_FOR_GUARDS : SHARE_FOR_TESTS;
    for (const NodeId *id = needed; id < needed + count; id++) {
        const Node *node = &program->graph.nodes[*id];
        bool is_logic = node->op == OP_NOT || node->op == OP_AND || node->op == OP_OR;
        for (int axis = 0; node->type == TYPE_BOOL && !is_logic && axis < AXES; axis++)
            if (!known[*id].changes && known[*id].axes == 1U << axis)
                settle(program, loop, *id, axis, share);
    }
    free(known);
}

void interior_find(const Program *program, Loop *loop) {
    for (int axis = 0; axis < AXES; axis++) {
        loop->interior.begin[axis] = -far_away;
        loop->interior.end[axis] = far_away;
    }
    // What reads no field is seldom repeated, so it is not worth the compiler's time.
    if (!loop->input_count || loop->script)
        return;
    int count;
    NodeId *needed =
        graph_needed(&program->graph, loop->outputs, loop->output_count, false, &count);
    if (loop->has_tests)
        settle_tests(program, loop, needed, count);
    for (int i = 0; i < loop->input_count; i++)
        if (loop_reads_packed(program, loop, i))
            leave_out_packed(program, loop, program->views[loop->inputs[i].view].field);
    for (int i = 0; i < loop->output_count; i++)
        leave_out_packed(program, loop, loop_output_field(loop, i));
    free(needed);
}
