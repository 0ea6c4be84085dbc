#include "plan/groups.h"

#include "plan/stage.h"

#include <math.h>
#include <stdlib.h>

// Part of a run is fused only up to this many phases, which keeps the list linear in the run. A
// long run gets fewer choices still, and in it a small stage alone is left to the general kernel.
enum { LONGEST_PART = 4, SHORT_RUN = 16, SMALL_STAGE = 100 };

// Where each phase starts, and then the end.
static int *find_phases(const Program *program, const Sweep *run, int *count) {
    int *starts = memory_new((size_t)run->stage_count + 1, sizeof *starts), computing = 0;
    for (int i = 0; i < run->stage_count; i++)
        if (stage_computes(program, &run->stages[i]) && computing++ > 0)
            starts[computing - 1] = i;
    *count = (int)greatest(1, computing);
    starts[*count] = run->stage_count;
    return starts;
}

static bool is_small(const Program *program, const Sweep *sweep) {
    int total = 0;
    for (int i = 0; i < sweep->stage_count; i++) {
        int count;
        free(stage_nodes(program, &sweep->stages[i], &count));
        total += count;
    }
    return total <= SMALL_STAGE;
}

static bool is_worth_asking(const Program *program, const Group *group, int phase_count) {
    int length = group->end - group->begin;
    if (length == phase_count || (length <= LONGEST_PART && phase_count <= SHORT_RUN))
        return true;
    return length == 1 ? !is_small(program, &group->sweep)
                       : length == LONGEST_PART && group->begin % length == 0;
}

Groups groups_list(const Program *program, const Sweep *run, bool fuses, Arena *arena) {
    Groups groups = {0};
    int *starts = find_phases(program, run, &groups.phase_count), phases = groups.phase_count;
    const bool **live = memory_new((size_t)phases + 1, sizeof *live);
    live[phases] = run->live;
    for (int at = phases - 1; at > 0; at--) {
        bool *before = arena_copy(arena, live[at + 1], (size_t)program->field_count, sizeof(bool));
        stages_step_back(program, run->stages + starts[at], starts[at + 1] - starts[at], before);
        live[at] = before;
    }
    groups.items = arena_new(arena, (size_t)phases * (LONGEST_PART + 1) + 1, sizeof(Group));
    for (int end = 1; end <= phases; end++)
        for (int begin = end - 1; begin >= 0; begin--) {
            Group group = {{run->stages + starts[begin], starts[end] - starts[begin], run->counter,
                            live[end], end - begin == phases ? run->iterations : 1},
                           begin,
                           .end = end};
            if (end - begin == 1)
                groups.items[groups.count++] = group;
            group.fused = true;
            if (fuses && is_worth_asking(program, &group, phases))
                groups.items[groups.count++] = group;
            if (end - begin >= LONGEST_PART && end < phases)
                break;
        }
    free(live);
    free(starts);
    return groups;
}

// The least seconds up to each phase, and the last group of that cover.
static double *cover_forward(const Groups *groups, int *last) {
    double *seconds = memory_new((size_t)groups->phase_count + 1, sizeof *seconds);
    for (int end = 1; end <= groups->phase_count; end++)
        seconds[end] = NAN;
    for (int i = 0; i < groups->count; i++) {
        const Group *group = &groups->items[i];
        double total = seconds[group->begin] + group->seconds;
        if (total >= seconds[group->end])
            continue;
        seconds[group->end] = total;
        if (last)
            last[group->end] = i;
    }
    return seconds;
}

double groups_choose(const Groups *groups, int *chosen, int *chosen_count) {
    int *last = memory_new((size_t)groups->phase_count + 1, sizeof *last);
    double *seconds = cover_forward(groups, last), total = seconds[groups->phase_count];
    *chosen_count = 0;
    for (int end = groups->phase_count; end > 0; end = groups->items[last[end]].begin)
        chosen[(*chosen_count)++] = last[end];
    free(seconds);
    free(last);
    return total;
}

double *groups_rest(const Groups *groups) {
    double *before = cover_forward(groups, NULL);
    double *after = memory_new((size_t)groups->phase_count + 1, sizeof *after);
    double *rest = memory_new((size_t)groups->count, sizeof *rest);
    for (int begin = 0; begin < groups->phase_count; begin++)
        after[begin] = INFINITY;
    for (int i = groups->count - 1; i >= 0; i--) {
        const Group *group = &groups->items[i];
        after[group->begin] = fmin(after[group->begin], group->seconds + after[group->end]);
        rest[i] = before[group->begin] + after[group->end];
    }
    free(after);
    free(before);
    return rest;
}
