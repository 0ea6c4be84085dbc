#include "kernels/cpu/pipeline.h"

#include "kernels/cpu/walls.h"
#include "plan/stage.h"

#include <limits.h>
#include <stdlib.h>

enum { NONE = -1 };

static const Footprint in_place = {.read = true};

// Stages are made from the last to the first, so that only what is needed is made, each window
// knows its readers by the time it gets a writer, and nothing is made earlier than it must be.
typedef struct {
    const Program *program;
    Pipeline *pipeline;
    int *wanted;        // by field: the first of the windows that await its present value, or NONE
    signed char *timed; // by view: whether its walls read the clock; 0 if not yet known
    bool cuts_rows;     // so a buffer lacks rows that lie within the grid

    // For a form of several loops: the halo of its own stores, and by field, what they read. The
    // loops' footprints can add up to more, but then they give values that nothing uses.
    Footprint form_halo, *form_reads;
} Builder;

static Window *window_at(const Builder *builder, int number) {
    return &builder->pipeline->windows[number];
}

static int add_window(Builder *builder, WindowKind kind, int field, Type type, int packing) {
    Pipeline *pipeline = builder->pipeline;
    *APPEND(pipeline->windows, pipeline->window_count) = (Window){.kind = kind,
                                                                  .field = field,
                                                                  .type = type,
                                                                  .packing = packing,
                                                                  .view = NONE,
                                                                  .iteration = NONE,
                                                                  .ghosts = in_place,
                                                                  .halo = in_place,
                                                                  .oldest = INT_MAX,
                                                                  .last_user = NONE,
                                                                  .next = NONE};
    return pipeline->window_count - 1;
}

static int packing_of(const Builder *builder, int field) {
    return field_is_packed(builder->program, field) ? field : PLAIN_FIELD;
}

static int add_buffer(Builder *builder, WindowKind kind, int field) {
    return add_window(builder, kind, field, builder->program->precision,
                      packing_of(builder, field));
}

static PipeStage *add_stage(Builder *builder, PipeKind kind, int input_count, int output_count) {
    Pipeline *pipeline = builder->pipeline;
    PipeStage *stage = APPEND(pipeline->stages, pipeline->stage_count);
    *stage = (PipeStage){.kind = kind,
                         .input_count = input_count,
                         .output_count = output_count,
                         .halo = in_place,
                         .beyond = in_place};
    stage->windows = arena_new(&pipeline->arena, (size_t)input_count + output_count, sizeof(int));
    return stage;
}

static bool slices_fold(const Builder *builder, int view, int side) {
    const Program *program = builder->program;
    return view != NONE && program->grid.dimensions > 1 &&
           side_folds(&program->views[view].sides[grid_slab_axis(&program->grid)][side]);
}

// Makes the newest stage a user of a window, at the offsets `reads` from its own cells.
static void schedule_use(Builder *builder, int position, int number, const Footprint *reads) {
    Pipeline *pipeline = builder->pipeline;
    PipeStage *stage = &pipeline->stages[pipeline->stage_count - 1];
    Window *window = window_at(builder, number);
    stage->windows[position] = number;
    int low = reads->low[ALONG_SLICES], ahead = reads->high[ALONG_SLICES];
    // A ghost slice before the first is made from the slice as far inside.
    if (position < stage->input_count && slices_fold(builder, window->view, 0))
        ahead = (int)greatest(ahead, -low - 2 * stage->beyond.low[ALONG_SLICES]);
    window->lead = (int)greatest(window->lead, stage->lead + ahead);
    window->oldest = (int)least(window->oldest, stage->lead + low);
    if (window->last_user == NONE)
        window->last_user = pipeline->stage_count - 1;
}

// Widens a window to what the newest stage reads of it. `view` is NONE for a read in place.
static void read_from(Builder *builder, int position, int number, int view,
                      const Footprint *reads) {
    const Program *program = builder->program;
    const Grid *grid = &program->grid;
    Pipeline *pipeline = builder->pipeline;
    const PipeStage *stage = &pipeline->stages[pipeline->stage_count - 1];
    Window *window = window_at(builder, number);
    Footprint folded = loop_footprint(grid, reads); // on the grid's axes, since they only swap
    if (view != NONE)
        footprint_fold(&folded, &program->views[view]);
    folded = loop_footprint(grid, &folded);
    Footprint halo = footprint_sum(&stage->halo, &folded);
    Footprint ghosts = footprint_sum(&stage->beyond, reads);
    footprint_join(&pipeline->halo, &halo);
    footprint_join(&pipeline->ghosts, &ghosts);
    for (int axis = 0; axis < AXES; axis++) {
        int own = loop_axis(grid, axis);
        bool wraps = own != ALONG_SLICES && grid->periodic[axis] && footprint_reach(&halo, own);
        window->needs_copy |= wraps || footprint_reach(&ghosts, own);
    }
    if (stage->kind == PIPE_LOOP && builder->form_reads) {
        int field = program->views[stage->loop->inputs[position].view].field;
        Footprint used = loop_footprint(grid, &builder->form_reads[field]);
        used = program->fields[field].is_kept ? halo : footprint_sum(&builder->form_halo, &used);
        for (int axis = ALONG_X; axis <= (builder->cuts_rows ? ALONG_ROWS : ALONG_X); axis++)
            window->needs_copy |=
                halo.low[axis] < used.low[axis] || halo.high[axis] > used.high[axis];
        halo = used;
        footprint_join(&pipeline->halo, &halo);
    }
    footprint_join(&window->halo, &halo);
    footprint_join(&window->ghosts, &ghosts);
    schedule_use(builder, position, number, reads);
}

static bool is_kept(const Builder *builder, const Window *window) {
    const Program *program = builder->program;
    return window->view != NONE && program->fields[program->views[window->view].field].is_kept;
}

static void write_to(Builder *builder, PipeStage *stage, const int *windows) {
    const Grid *grid = &builder->program->grid;
    for (int i = 0; i < stage->output_count; i++) {
        const Window *window = window_at(builder, windows[i]);
        footprint_join(&stage->halo, &window->halo);
        if (is_kept(builder, window))
            footprint_join(&stage->beyond, &window->ghosts);
        stage->lead = (int)greatest(stage->lead, window->lead);
    }
    for (int axis = 0; axis < AXES; axis++)
        if (grid->periodic[axis])
            stage->beyond.low[loop_axis(grid, axis)] = stage->beyond.high[loop_axis(grid, axis)] =
                0;
    for (int i = 0; i < stage->output_count; i++) {
        Window *window = window_at(builder, windows[i]);
        schedule_use(builder, stage->input_count + i, windows[i], &in_place);
        // The ghost slices after the last are made from as many before it.
        if (slices_fold(builder, window->view, 1))
            window->oldest =
                (int)least(window->oldest, stage->lead - window->ghosts.high[ALONG_SLICES]);
    }
}

static void add_copy(Builder *builder, int from, int to) {
    write_to(builder, add_stage(builder, PIPE_COPY, 1, 1), &to);
    read_from(builder, 0, from, NONE, &in_place);
}

static int wall_iteration(Builder *builder, int view, int iteration) {
    if (!builder->timed[view])
        builder->timed[view] =
            walls_read_clock(builder->program, &builder->program->views[view]) ? 1 : -1;
    return builder->timed[view] > 0 ? iteration : NONE;
}

static bool suits(const Builder *builder, const Window *window, int view, int iteration,
                  int packing) {
    const View *views = builder->program->views;
    if (window->kind != WINDOW_SCRATCH || window->packing != packing)
        return false;
    if (view == NONE || window->view == NONE)
        return true;
    return window->iteration == iteration && walls_are_equal(&views[window->view], &views[view]);
}

// A window on a field's present value, with the walls of `view` unless that is NONE.
static int want(Builder *builder, int field, int view, int iteration, int packing) {
    iteration = view == NONE ? NONE : wall_iteration(builder, view, iteration);
    int number = builder->wanted[field];
    while (number != NONE && !suits(builder, window_at(builder, number), view, iteration, packing))
        number = window_at(builder, number)->next;
    if (number == NONE) {
        number = add_window(builder, WINDOW_SCRATCH, field, builder->program->precision, packing);
        window_at(builder, number)->next = builder->wanted[field];
        builder->wanted[field] = number;
    }
    if (view != NONE) {
        window_at(builder, number)->view = view;
        window_at(builder, number)->iteration = iteration;
    }
    return number;
}

// Chooses which of the windows on one output its loop writes, and copies that to the others.
// Only a loop that covers just its tile can write a buffer.
static int choose_target(Builder *builder, const Loop *loop, int output, int first,
                         bool covers_more) {
    int target = NONE, packing = packing_of(builder, loop_output_field(loop, output));
    for (int number = first; number != NONE; number = window_at(builder, number)->next) {
        const Window *window = window_at(builder, number);
        bool is_alone = number == first && window->next == NONE;
        if (window->packing != packing ||
            (loop->fills_kept && window->view != NONE && !is_kept(builder, window)))
            continue;
        if (window->kind == WINDOW_SCRATCH || (is_alone && !covers_more && packing == PLAIN_FIELD))
            target = number;
        if (target == number && is_kept(builder, window))
            break;
    }
    if (target == NONE)
        target = add_window(builder, WINDOW_SCRATCH, NONE,
                            builder->program->graph.nodes[loop->outputs[output]].type, packing);
    for (int number = first; number != NONE; number = window_at(builder, number)->next)
        if (number != target)
            add_copy(builder, target, number);
    return target;
}

// `awaited` holds the first window on each output.
static void add_loop(Builder *builder, const Loop *loop, int iteration, int *awaited) {
    const Program *program = builder->program;
    bool needed = false, covers_more = loop->fills_kept;
    for (int i = 0; i < loop->output_count; i++)
        for (int number = awaited[i]; number != NONE; number = window_at(builder, number)->next) {
            const Window *window = window_at(builder, number);
            needed = true;
            covers_more |= !footprint_is_cell(&window->halo) || window->lead > 0;
        }
    if (!needed)
        return;
    for (int i = 0; i < loop->output_count; i++)
        awaited[i] = choose_target(builder, loop, i, awaited[i], covers_more);
    PipeStage *stage = add_stage(builder, PIPE_LOOP, loop->input_count, loop->output_count);
    stage->loop = loop;
    stage->iteration = iteration;
    write_to(builder, stage, awaited);
    for (int i = 0; i < loop->input_count; i++) {
        const LoopInput *input = &loop->inputs[i];
        int field = program->views[input->view].field;
        bool leaves_grid = !footprint_is_cell(&input->reads) || !footprint_is_cell(&stage->beyond);
        int view = leaves_grid ? input->view : NONE;
        int packing = loop_reads_packed(program, loop, i) ? field : PLAIN_FIELD;
        read_from(builder, i, want(builder, field, view, iteration, packing), view, &input->reads);
    }
    builder->pipeline->unroll = (int)greatest(builder->pipeline->unroll, loop->unroll);
}

static void join(Builder *builder, int *first, int more) {
    while (*first != NONE)
        first = &window_at(builder, *first)->next;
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

static void add_form(Builder *builder, const Form *form, int iteration) {
    const Program *program = builder->program;
    const Stage *stage = form->stage;
    builder->form_halo = in_place;
    builder->form_reads = form->loop_count > 1 ? footprints_of_stage(program, stage) : NULL;
    for (int i = 0; builder->form_reads && i < stage->map.count; i++)
        for (int number = builder->wanted[stage->map.stores[i].field];
             number != NONE && store_renamed(program, &stage->map.stores[i]) < 0;
             number = window_at(builder, number)->next)
            footprint_join(&builder->form_halo, &window_at(builder, number)->halo);
    for (int i = form->loop_count - 1; i >= 0; i--)
        add_map(builder, form->loops[i], iteration);
    free(builder->form_reads);
    builder->form_reads = NULL;
}

static void add_reduce(Builder *builder, const Loop *loop) {
    Pipeline *pipeline = builder->pipeline;
    int *awaited = memory_new((size_t)loop->output_count, sizeof *awaited);
    for (int i = 0; i < loop->output_count; i++)
        awaited[i] = add_window(builder, WINDOW_SCRATCH, NONE,
                                builder->program->graph.nodes[loop->outputs[i]].type, PLAIN_FIELD);
    pipeline->folded = arena_new(&pipeline->arena, (size_t)loop->result_count, sizeof(int));
    for (int i = 0; i < loop->result_count; i++) {
        const LoopResult *result = &loop->results[i];
        int window = result->output >= 0 ? awaited[result->output]
                                         : want(builder, result->field, NONE, 0, PLAIN_FIELD);
        pipeline->folded[i] = window;
        if (!window_is_used(window_at(builder, window))) {
            add_stage(builder, PIPE_FOLD, 1, 0)->loop = loop;
            read_from(builder, 0, window, NONE, &in_place);
        }
    }
    add_loop(builder, loop, 0, awaited);
    free(awaited);
}

// A field that is read only in place may have one buffer as both its input and its output.
static bool is_overwritten_early(const Pipeline *pipeline, const Window *input, int field) {
    for (int i = 0; footprint_is_cell(&input->halo) && i < pipeline->window_count; i++) {
        const Window *output = &pipeline->windows[i];
        if (output->kind == WINDOW_OUTPUT && output->field == field)
            return output->last_user > input->last_user; // stages are still in reverse
    }
    return false;
}

// An output that is only an input under another name is the engine's to rename.
static void add_inputs(Builder *builder, int field) {
    for (int number = builder->wanted[field]; number != NONE;
         number = window_at(builder, number)->next) {
        const Window *window = window_at(builder, number);
        if (window->kind == WINDOW_OUTPUT)
            continue;
        int input = number;
        if (window->needs_copy || window->packing != PLAIN_FIELD ||
            field_is_packed(builder->program, field) ||
            is_overwritten_early(builder->pipeline, window, field)) {
            input = add_buffer(builder, WINDOW_INPUT, field);
            add_copy(builder, input, number);
        }
        window_at(builder, input)->kind = WINDOW_INPUT;
        window_at(builder, input)->field = field;
        write_to(builder, add_stage(builder, PIPE_INPUT, 0, 1), &input);
    }
}

static void reverse_stages(Pipeline *pipeline) {
    int last = pipeline->stage_count - 1;
    for (int i = 0; i < last - i; i++) {
        PipeStage stage = pipeline->stages[i];
        pipeline->stages[i] = pipeline->stages[last - i];
        pipeline->stages[last - i] = stage;
    }
    for (int i = 0; i < pipeline->window_count; i++)
        if (window_is_used(&pipeline->windows[i]))
            pipeline->windows[i].last_user = last - pipeline->windows[i].last_user;
}

Pipeline *pipeline_new(const Setup *setup, const Form *forms, int form_count, int depth,
                       const bool *wanted) {
    const Program *program = setup->program;
    Builder builder = {program, memory_new(1, sizeof(Pipeline)),
                       memory_new((size_t)program->field_count, sizeof(int)),
                       .timed = memory_new((size_t)program->view_count, 1),
                       .cuts_rows = setup_cuts(setup, loop_axis(&program->grid, ALONG_ROWS))};
    builder.pipeline->unroll = 1;
    for (int field = 0; field < program->field_count; field++)
        builder.wanted[field] = NONE;
    for (int i = 0; i < form_count; i++) {
        const Stage *stage = forms[i].stage;
        for (int store = 0; stage->kind == STAGE_MAP && store < stage->map.count; store++) {
            int field = stage->map.stores[store].field;
            if ((!wanted || wanted[field]) && builder.wanted[field] == NONE)
                builder.wanted[field] = add_buffer(&builder, WINDOW_OUTPUT, field);
        }
    }
    for (int i = depth * form_count - 1; i >= 0; i--) {
        const Form *form = &forms[i % form_count];
        if (form->stage->kind == STAGE_MAP)
            add_form(&builder, form, i / form_count);
        else
            add_reduce(&builder, form->loops[0]);
    }
    for (int field = 0; field < program->field_count; field++)
        add_inputs(&builder, field);
    reverse_stages(builder.pipeline);
    free(builder.timed);
    free(builder.wanted);
    return builder.pipeline;
}

void pipeline_free(Pipeline *pipeline) {
    if (!pipeline)
        return;
    arena_free(&pipeline->arena);
    free(pipeline->stages);
    free(pipeline->windows);
    free(pipeline);
}
