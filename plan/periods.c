#include "plan/periods.h"

static void add_period(Program *program, int64_t *periods, int64_t period) {
    for (int i = 0; i < program->period_count; i++)
        if (periods[i] == period)
            return;
    periods[program->period_count++] = period;
}

void periods_add_plain_step(Program *program) {
    Routine step = program->step;
    size_t room = (size_t)step.count + 1;
    int64_t *periods = arena_new(&program->arena, room, sizeof *periods);
    Stage *plain = arena_new(&program->arena, room, sizeof *plain);
    Stage *both = arena_new(&program->arena, room, sizeof *both);
    int count = 0;
    for (int i = 0; i < step.count; i++) {
        both[i] = step.stages[i];
        if (both[i].kind == STAGE_REPEAT && both[i].repeat.period > 1)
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
