// The table of the clock, with a row a step, and the state that its rows are worked out from.
#include "base/numbers.h"
#include "kernels/engine/state.h"

void clock_open(Engine *engine) {
    const Program *program = engine->program;
    ClockTable *clock = &engine->clock;
    Arena *arena = &engine->arena;
    clock->evaluator = evaluator_new(program, program->clock, program->clock_count);
    clock->rows = arena_new(arena, (size_t)program->clock_count * CLOCK_ROWS, sizeof(double));
    clock->has_state = schedule_varies(&program->schedule) || program->ahead_count > 0;
    clock->scalars = arena_new(arena, (size_t)program->scalar_count, sizeof(double));
    clock->dt = evaluator_new(program, &program->dt, 1);
    NodeId *roots = arena_new(arena, (size_t)program->ahead_count, sizeof *roots);
    for (int i = 0; i < program->ahead_count; i++)
        roots[i] = program->ahead[i].value;
    clock->ahead = evaluator_new(program, roots, program->ahead_count);
    clock->next = arena_new(arena, (size_t)program->ahead_count, sizeof(double));
}

void clock_close(ClockTable *clock) {
    evaluator_free(clock->evaluator);
    evaluator_free(clock->dt);
    evaluator_free(clock->ahead);
}

void clock_reset(Engine *engine, double time) {
    ClockTable *clock = &engine->clock;
    memcpy(clock->scalars, engine->scalars, (size_t)engine->program->scalar_count * sizeof(double));
    if (schedule_varies(&engine->program->schedule))
        clock->scalars[SCALAR_TIME] = clock->scalars[SCALAR_NEXT_TIME] = time;
    clock->landing = NAN;
    clock->row_count = 0;
}

void clock_copy_state(const Engine *engine, const double *from, double *to) {
    const Program *program = engine->program;
    if (schedule_varies(&program->schedule))
        memcpy(to, from, TIME_SCALARS * sizeof *to);
    for (int i = 0; i < program->ahead_count; i++)
        to[program->ahead[i].scalar] = from[program->ahead[i].scalar];
}

Instant engine_now(const Engine *engine) {
    const Schedule *schedule = &engine->program->schedule;
    return (Instant){engine->step, schedule_varies(schedule)
                                       ? engine->clock.scalars[SCALAR_TIME]
                                       : schedule_time(schedule, engine->step)};
}

void clock_fill_row(Engine *engine, int row) {
    ClockTable *clock = &engine->clock;
    if (schedule_varies(&engine->program->schedule))
        clock->times[row] = clock->scalars[SCALAR_TIME];
    evaluator_run(clock->evaluator, engine->step + row, clock->scalars,
                  clock->rows + (size_t)row * (size_t)engine->program->clock_count);
}

void clock_hand_over(Engine *engine, int count) {
    ClockTable *clock = &engine->clock;
    clock->first_step = engine->step;
    clock->row_count = count;
    if (count > 0 && engine->program->clock_count > 0)
        ON_DEVICE(engine, set_clock, clock->rows, count);
}

// With a state, steps have had their rows made ahead, so a missing one is for between two steps.
int clock_find_row(Engine *engine, int steps) {
    const Program *program = engine->program;
    const ClockTable *clock = &engine->clock;
    if (program->clock_count == 0)
        return 0;
    int64_t row = engine->step - clock->first_step;
    if (row >= 0 && row + steps <= clock->row_count)
        return (int)row;
    int64_t left = clock->has_state ? 0 : program->schedule.steps - engine->step;
    int count = (int)greatest(steps, least(CLOCK_ROWS - 1, left) + 1);
    for (int i = 0; i < count; i++)
        clock_fill_row(engine, i);
    clock_hand_over(engine, count);
    return 0;
}
