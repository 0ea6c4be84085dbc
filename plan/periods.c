#include "plan/periods.h"

static void add_period(Program *program, int64_t *periods, int64_t period) {
    for (int i = 0; i < program->period_count; i++)
        if (periods[i] == period)
            return;
    periods[program->period_count++] = period;
}

static bool is_periodic(const Stage *stage) {
    return stage->kind == STAGE_REPEAT && stage->repeat.period > 1;
}

// Without its blocks, the step would be all maps, or some maps would come together. Anything else
// is not worth compiling twice.
static bool blocks_are_in_the_way(Routine step) {
    bool all_maps = true, joins = false;
    const Stage *before = NULL;
    for (const Stage *stage = step.stages; stage < step.stages + step.count; stage++) {
        if (is_periodic(stage))
            continue;
        all_maps &= stage->kind == STAGE_MAP;
        joins |=
            before && before + 1 < stage && before->kind == STAGE_MAP && stage->kind == STAGE_MAP;
        before = stage;
    }
    return all_maps || joins;
}

void periods_add_plain_step(Program *program) {
    Routine step = program->step;
    if (!blocks_are_in_the_way(step))
        return;
    size_t room = (size_t)step.count + 1;
    int64_t *periods = arena_new(&program->arena, room, sizeof *periods);
    Stage *plain = arena_new(&program->arena, room, sizeof *plain);
    Stage *both = arena_new(&program->arena, room, sizeof *both);
    int count = 0;
    for (int i = 0; i < step.count; i++) {
        both[i] = step.stages[i];
        if (is_periodic(&both[i]))
            add_period(program, periods, both[i].repeat.period);
        else
            plain[count++] = both[i];
    }
    if (program->period_count == 0)
        return;
    program->periods = periods;
    both[step.count] = (Stage){.kind = STAGE_REPEAT, .repeat = {1, .body = {plain, count}}};
    program->step = (Routine){both, step.count + 1};
}

void periods_split_step(Program *program) {
    if (program->period_count > 0)
        program->plain_step = program->step.stages[--program->step.count].repeat.body;
}
