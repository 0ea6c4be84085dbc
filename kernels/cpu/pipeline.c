#include "kernels/cpu/pipeline.h"

#include "base/numbers.h"
#include "kernels/cpu/walls.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { NONE = -1 };

// Steps are made from the last to the first, so that only what is needed is made, each window
// knows its readers by the time it gets a writer, and nothing is made earlier than it must be.
typedef struct {
    const Program *program;
    Pipeline *pipeline;
    int *wanted;        // by field: the first of the windows that await its present value, or NONE
    signed char *timed; // by view: whether its walls read the clock; 0 if not yet known
} Builder;

static bool any(const int values[AXES]) {
    return values[0] || values[1] || values[2];
}

static int add_window(Builder *builder, WindowKind kind, int field, Type type) {
    Pipeline *pipeline = builder->pipeline;
    *APPEND(pipeline->windows, pipeline->window_count) = (Window){.kind = kind,
                                                                  .field = field,
                                                                  .type = type,
                                                                  .view = NONE,
                                                                  .iteration = NONE,
                                                                  .trail = INT_MAX,
                                                                  .last_step = NONE,
                                                                  .next = NONE};
    return pipeline->window_count - 1;
}

static Step *add_step(Builder *builder, StepKind kind, int input_count, int output_count) {
    Pipeline *pipeline = builder->pipeline;
    Step *step = APPEND(pipeline->steps, pipeline->step_count);
    *step = (Step){.kind = kind, .input_count = input_count, .output_count = output_count};
    step->windows = arena_new(&pipeline->arena, (size_t)input_count + output_count, sizeof(int));
    return step;
}

// Makes the newest step a user of a window, up to `reach` from its own cells.
static void use(Builder *builder, int position, int number, const int reach[AXES]) {
    Pipeline *pipeline = builder->pipeline;
    Step *step = &pipeline->steps[pipeline->step_count - 1];
    Window *window = &pipeline->windows[number];
    step->windows[position] = number;
    for (int axis = 0; axis < AXES; axis++) {
        window->reach[axis] = (int)greatest(window->reach[axis], reach[axis]);
        window->margin[axis] =
            (int)greatest(window->margin[axis], step->margin[axis] + reach[axis]);
        pipeline->margin[axis] = (int)greatest(pipeline->margin[axis], window->margin[axis]);
    }
    window->trail = (int)least(window->trail, step->margin[ALONG_SLICES] - reach[ALONG_SLICES]);
    if (window->last_step == NONE)
        window->last_step = pipeline->step_count - 1;
}

static const int in_place[AXES];

static void write_to(Builder *builder, Step *step, const int *windows) {
    for (int i = 0; i < step->output_count; i++)
        for (int axis = 0; axis < AXES; axis++)
            step->margin[axis] = (int)greatest(step->margin[axis],
                                               builder->pipeline->windows[windows[i]].margin[axis]);
    for (int i = 0; i < step->output_count; i++)
        use(builder, step->input_count + i, windows[i], in_place);
}

static void add_copy(Builder *builder, int from, int to) {
    write_to(builder, add_step(builder, STEP_COPY, 1, 1), &to);
    use(builder, 0, from, in_place);
}

static int wall_iteration(Builder *builder, int view, int iteration) {
    if (!builder->timed[view])
        builder->timed[view] =
            walls_read_clock(builder->program, &builder->program->views[view]) ? 1 : -1;
    return builder->timed[view] > 0 ? iteration : NONE;
}

static bool walls_suit(const Builder *builder, const Window *window, int view, int iteration) {
    const View *views = builder->program->views;
    return view == NONE || window->view == NONE ||
           (window->iteration == iteration && walls_are_equal(&views[window->view], &views[view]));
}

// A window on a field's present value, with the walls of `view` unless that is NONE.
static int want(Builder *builder, int field, int view, int iteration) {
    iteration = view == NONE ? NONE : wall_iteration(builder, view, iteration);
    Window *windows = builder->pipeline->windows;
    int number = builder->wanted[field];
    while (number != NONE && (windows[number].kind != WINDOW_SCRATCH ||
                              !walls_suit(builder, &windows[number], view, iteration)))
        number = windows[number].next;
    if (number == NONE) {
        number = add_window(builder, WINDOW_SCRATCH, field, builder->program->precision);
        windows = builder->pipeline->windows;
        windows[number].next = builder->wanted[field];
        builder->wanted[field] = number;
    }
    if (view != NONE) {
        windows[number].view = view;
        windows[number].iteration = iteration;
    }
    return number;
}

// Chooses which of the windows on one value its loop writes, and copies that to the others.
static int choose_target(Builder *builder, int first, Type type, bool has_margin) {
    int target = NONE;
    const Window *windows = builder->pipeline->windows;
    for (int number = first; number != NONE; number = windows[number].next)
        if (windows[number].kind == WINDOW_SCRATCH ||
            (!has_margin && number == first && windows[number].next == NONE))
            target = number;
    if (target == NONE)
        target = add_window(builder, WINDOW_SCRATCH, NONE, type);
    for (int number = first; number != NONE; number = builder->pipeline->windows[number].next)
        if (number != target)
            add_copy(builder, target, number);
    return target;
}

// `awaited` holds the first window on each output.
static void add_loop(Builder *builder, const Loop *loop, int iteration, int *awaited) {
    const Program *program = builder->program;
    bool needed = false, has_margin = false;
    for (int i = 0; i < loop->output_count; i++)
        for (int number = awaited[i]; number != NONE;
             number = builder->pipeline->windows[number].next) {
            needed = true;
            has_margin |= any(builder->pipeline->windows[number].margin);
        }
    if (!needed)
        return;
    for (int i = 0; i < loop->output_count; i++)
        awaited[i] = choose_target(builder, awaited[i], program->graph.nodes[loop->outputs[i]].type,
                                   has_margin);
    Step *step = add_step(builder, STEP_LOOP, loop->input_count, loop->output_count);
    step->loop = loop;
    step->iteration = iteration;
    write_to(builder, step, awaited);
    for (int i = 0; i < loop->input_count; i++) {
        const LoopInput *input = &loop->inputs[i];
        int field = program->views[input->view].field;
        use(builder, i, want(builder, field, any(input->reach) ? input->view : NONE, iteration),
            input->reach);
    }
    builder->pipeline->jam = (int)greatest(builder->pipeline->jam, loop->jam);
}

static void join(Builder *builder, int *first, int more) {
    while (*first != NONE)
        first = &builder->pipeline->windows[*first].next;
    *first = more;
}

static void add_map(Builder *builder, const Loop *loop, int iteration) {
    const Store *stores = loop->stage->map.stores;
    int *after = memory_new((size_t)loop->result_count, sizeof *after);
    int *awaited = memory_new((size_t)loop->output_count, sizeof *awaited);
    for (int i = 0; i < loop->result_count; i++) {
        after[i] = builder->wanted[stores[i].field];
        builder->wanted[stores[i].field] = NONE;
    }
    for (int i = 0; i < loop->result_count; i++)
        if (loop->results[i].output >= 0)
            awaited[loop->results[i].output] = after[i];
        else
            join(builder, &builder->wanted[loop->results[i].field], after[i]);
    add_loop(builder, loop, iteration, awaited);
    free(awaited);
    free(after);
}

static void add_reduce(Builder *builder, const Loop *loop) {
    Pipeline *pipeline = builder->pipeline;
    int *awaited = memory_new((size_t)loop->output_count, sizeof *awaited);
    for (int i = 0; i < loop->output_count; i++)
        awaited[i] = add_window(builder, WINDOW_SCRATCH, NONE,
                                builder->program->graph.nodes[loop->outputs[i]].type);
    pipeline->folded = arena_new(&pipeline->arena, (size_t)loop->result_count, sizeof(int));
    for (int i = 0; i < loop->result_count; i++) {
        const LoopResult *result = &loop->results[i];
        int window =
            result->output >= 0 ? awaited[result->output] : want(builder, result->field, NONE, 0);
        pipeline->folded[i] = window;
        if (pipeline->windows[window].last_step == NONE) {
            add_step(builder, STEP_FOLD, 1, 0)->loop = loop;
            use(builder, 0, window, in_place);
        }
    }
    add_loop(builder, loop, 0, awaited);
    free(awaited);
}

// A window can lie in its field's buffer if none of its rows needs a wall or wraps.
static bool can_lend(const Grid *grid, const Window *window) {
    for (int axis = 0; axis < AXES; axis++) {
        int own = loop_axis(grid, axis);
        if (window->reach[own] ||
            (own != ALONG_SLICES && window->margin[own] && grid->periodic[axis]))
            return false;
    }
    return true;
}

// Where nothing is read from afar, a field's output may be the buffer of its input.
static bool is_overwritten_early(const Pipeline *pipeline, const Window *input, int field) {
    for (int i = 0; !any(pipeline->margin) && i < pipeline->window_count; i++) {
        const Window *output = &pipeline->windows[i];
        if (output->kind == WINDOW_OUTPUT && output->field == field)
            return output->last_step > input->last_step; // steps are still in reverse
    }
    return false;
}

// An output that is only an input under another name is the engine's to rename.
static void add_inputs(Builder *builder, int field) {
    Pipeline *pipeline = builder->pipeline;
    for (int number = builder->wanted[field]; number != NONE;
         number = pipeline->windows[number].next) {
        if (pipeline->windows[number].kind == WINDOW_OUTPUT)
            continue;
        int lent = number;
        const Window *window = &pipeline->windows[number];
        if (!can_lend(&builder->program->grid, window) ||
            is_overwritten_early(pipeline, window, field)) {
            lent = add_window(builder, WINDOW_INPUT, field, builder->program->precision);
            add_copy(builder, lent, number);
        }
        pipeline->windows[lent].kind = WINDOW_INPUT;
        pipeline->windows[lent].field = field;
        write_to(builder, add_step(builder, STEP_LEND, 0, 1), &lent);
    }
}

static void reverse_steps(Pipeline *pipeline) {
    int last = pipeline->step_count - 1;
    for (int i = 0; i < last - i; i++) {
        Step step = pipeline->steps[i];
        pipeline->steps[i] = pipeline->steps[last - i];
        pipeline->steps[last - i] = step;
    }
    for (int i = 0; i < pipeline->window_count; i++)
        if (pipeline->windows[i].last_step != NONE)
            pipeline->windows[i].last_step = last - pipeline->windows[i].last_step;
}

Pipeline *pipeline_new(const Program *program, Loop *const *loops, int loop_count, int depth,
                       const bool *kept) {
    Builder builder = {program, memory_new(1, sizeof(Pipeline)),
                       memory_new((size_t)program->field_count, sizeof(int)),
                       memory_new((size_t)program->view_count, 1)};
    builder.pipeline->jam = 1;
    for (int field = 0; field < program->field_count; field++)
        builder.wanted[field] = NONE;
    for (int i = 0; i < loop_count; i++) {
        const Stage *stage = loops[i]->stage;
        for (int store = 0; stage->kind == STAGE_MAP && store < stage->map.count; store++) {
            int field = stage->map.stores[store].field;
            if ((!kept || kept[field]) && builder.wanted[field] == NONE)
                builder.wanted[field] =
                    add_window(&builder, WINDOW_OUTPUT, field, program->precision);
        }
    }
    for (int turn = depth * loop_count - 1; turn >= 0; turn--) {
        const Loop *loop = loops[turn % loop_count];
        if (loop->stage->kind == STAGE_MAP)
            add_map(&builder, loop, turn / loop_count);
        else
            add_reduce(&builder, loop);
    }
    for (int field = 0; field < program->field_count; field++)
        add_inputs(&builder, field);
    reverse_steps(builder.pipeline);
    free(builder.timed);
    free(builder.wanted);
    return builder.pipeline;
}

void pipeline_free(Pipeline *pipeline) {
    if (!pipeline)
        return;
    arena_free(&pipeline->arena);
    free(pipeline->steps);
    free(pipeline->windows);
    free(pipeline);
}
