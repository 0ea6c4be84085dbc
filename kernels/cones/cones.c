#include "kernels/cones/cones.h"

#include "plan/stage.h"

#include <stdlib.h>

int cones_sampling_reach(const Program *program, const Sampling *sampling, int axis) {
    if (axis >= program->grid.dimensions)
        return 0;
    Footprint reads = footprint_of_nodes(program, sampling->values, sampling->count);
    return points_width(&program->points[sampling->set]) / 2 + footprint_reach(&reads, axis);
}

void cones_mark_sampled(const Program *program, const Sampling *sampling, bool *fields) {
    int count;
    NodeId *nodes = graph_needed(&program->graph, sampling->values, sampling->count, true, &count);
    for (int i = 0; i < count; i++)
        if (program->graph.nodes[nodes[i]].op == OP_LOAD)
            fields[program->views[program->graph.nodes[nodes[i]].slot].field] = true;
    free(nodes);
}

// A field's ghost cells are filled through one of its views, as far as any is read. So its window
// must hold their images under each. The first round may widen what the second folds.
static Footprint *find_reads(const Program *program, const Stage *stage) {
    Footprint *reads = footprints_of_stage(program, stage);
    for (int i = 0; i < 2 * program->view_count; i++) {
        const View *view = &program->views[i % program->view_count];
        footprint_fold(&reads[view->field], view);
    }
    return reads;
}

// Goes back through an iteration. In a window a change of name is a copy, like any other store.
static void find_margins(Cones *cones, ConeStage *stages) {
    const Program *program = cones->program;
    Footprint *wanted = memory_new((size_t)program->field_count, sizeof *wanted);
    cones->reach = cones->spread = (Footprint){.read = true};
    for (ConeStage *own = stages + cones->stage_count; own-- > stages;) {
        const Stage *stage = &own->stage;
        Footprint *reads = find_reads(program, stage);
        own->margin = (Footprint){.read = true};
        for (const Store *store = stage->map.stores; store < stage->map.stores + stage->map.count;
             store++) {
            footprint_join(&own->margin, &wanted[store->field]);
            wanted[store->field] = (Footprint){0};
            if (store_renamed(program, store) >= 0)
                reads[store_renamed(program, store)].read = true;
        }
        for (int field = 0; field < program->field_count; field++) {
            Footprint cells = footprint_sum(&own->margin, &reads[field]);
            footprint_join(&wanted[field], &cells);
            footprint_join(&cones->reach, &cells);
        }
        if (stage->map.injecting)
            footprint_join(&cones->spread, &own->margin);
        free(reads);
    }
    free(wanted);
}

// Windows are numbered once it is known which there are.
typedef struct {
    bool *used, *doubled; // by field
    bool *injected;       // by injection
} Census;

static void count_stage(const Program *program, const Stage *stage, const Census *census) {
    Footprint *reads = footprints_of_stage(program, stage);
    for (int i = 0; i < stage->map.count; i++) {
        int field = stage->map.stores[i].field;
        census->used[field] = true;
        census->doubled[field] |= !footprint_is_cell(&reads[field]);
    }
    int count;
    NodeId *nodes = stage_nodes(program, stage, &count);
    for (int i = 0; i < count; i++)
        if (program->graph.nodes[nodes[i]].op == OP_INJECT)
            census->injected[program->graph.nodes[nodes[i]].slot] = true;
    free(nodes);
    free(reads);
}

static const int *number_windows(Cones *cones, const bool *wanted, int count, Arena *arena) {
    int *windows = arena_new(arena, (size_t)count, sizeof *windows);
    for (int i = 0; i < count; i++)
        windows[i] = wanted[i] ? cones->window_count++ : -1;
    return windows;
}

static void find_windows(Cones *cones, Arena *arena) {
    const Program *program = cones->program;
    size_t fields = (size_t)program->field_count;
    Census census = {arena_copy(arena, cones->is_input, fields, sizeof(bool)),
                     arena_new(arena, fields, sizeof(bool)),
                     arena_new(arena, (size_t)program->injection_count, sizeof(bool))};
    for (int i = 0; i < cones->stage_count; i++)
        count_stage(program, &cones->stages[i].stage, &census);
    for (int i = 0; i < cones->sampling_count; i++)
        cones_mark_sampled(program, &program->samplings[cones->samplings[i]], census.used);
    cones->windows = number_windows(cones, census.used, program->field_count, arena);
    cones->field_count = cones->window_count;
    cones->second_windows = number_windows(cones, census.doubled, program->field_count, arena);
    cones->first_injection = cones->window_count;
    cones->injection_windows =
        number_windows(cones, census.injected, program->injection_count, arena);
    int *by_window = arena_new(arena, (size_t)cones->field_count, sizeof *by_window);
    for (int field = 0; field < program->field_count; field++)
        if (census.used[field])
            by_window[cones->windows[field]] = field;
    cones->fields = by_window;
}

static void find_sizes(Cones *cones, const ConeTraits *traits) {
    const Program *program = cones->program;
    const Grid *grid = &program->grid;
    for (int axis = 0; axis < AXES; axis++) {
        const int row = grid->dimensions - 1;
        int64_t size = grid->size[axis];
        int64_t span = (int64_t)cones->reach.high[axis] - cones->reach.low[axis];
        cones->source_tile[axis] = greatest(1, least(size, traits->source_tiles[row][axis]));
        cones->point_tile[axis] = greatest(1, least(size, traits->point_tiles[row][axis]));
        int64_t window = cones->injects ? cones->source_tile[axis] + cones->depth * span : 1;
        for (int i = 0; i < cones->sampling_count; i++) {
            int64_t reach =
                cones_sampling_reach(program, &program->samplings[cones->samplings[i]], axis);
            window = greatest(window, cones->point_tile[axis] + 2 * reach +
                                          greatest(0, cones->depth - 1) * span);
        }
        cones->window[axis] = window + (axis == 0 ? traits->overrun : 0);
    }
}

Cones cones_of_sweep(const Program *program, const ConeTraits *traits, const Sweep *sweep,
                     int depth, Arena *arena) {
    Cones cones = {.program = program, .counter = sweep->counter, .depth = depth};
    int *samplings = arena_new(arena, (size_t)program->sampling_count, sizeof *samplings);
    for (int i = 0; depth > 1 && sweep->counter == SWEEP_STEPS && i < program->sampling_count; i++)
        if (cones_can_sample(&program->samplings[i]))
            samplings[cones.sampling_count++] = i;
    cones.samplings = samplings;
    ConeStage *stages = arena_new(arena, (size_t)sweep->stage_count, sizeof *stages);
    for (int i = 0; i < sweep->stage_count; i++) {
        Stage *stage = &stages[i].stage;
        *stage = sweep->stages[i];
        cones.injects |= stage->map.injecting != NULL;
        stage->map.stores = stage->map.injecting ? stage->map.injecting : stage->map.stores;
    }
    cones.stages = stages;
    cones.stage_count = sweep->stage_count;
    if (!cones_are_needed(&cones))
        return cones;
    bool *is_input = arena_new(arena, (size_t)program->field_count, sizeof *is_input);
    stages_step_back(program, sweep->stages, sweep->stage_count, is_input);
    cones.is_input = is_input;
    find_margins(&cones, stages);
    find_windows(&cones, arena);
    find_sizes(&cones, traits);
    return cones;
}

Cones cones_of_sampling(const Program *program, const ConeTraits *traits, int sampling,
                        Arena *arena) {
    Cones cones = {.program = program,
                   .samplings = arena_copy(arena, &sampling, 1, sizeof sampling),
                   .sampling_count = 1,
                   .is_input = arena_new(arena, (size_t)program->field_count, sizeof(bool))};
    find_windows(&cones, arena);
    find_sizes(&cones, traits ? traits : &(ConeTraits){0});
    return cones;
}

double cones_bytes(const Cones *cones) {
    double cells = (double)cones->window[0] * (double)cones->window[1] * (double)cones->window[2];
    return (cells * cones->window_count + 2 * CONE_SLACK) *
           (double)type_size(cones->program->precision);
}

void cones_list_buffers(const Cones *cones, void *const *in, void *const *out, void **buffers) {
    for (int i = 0; i < cones->field_count; i++) {
        buffers[i] = in[cones->fields[i]];
        buffers[cones->field_count + i] = out[cones->fields[i]];
    }
}

void cones_describe(const Cones *cones, Text *line) {
    text_printf(line, "%d window%s of ", cones->window_count, cones->window_count == 1 ? "" : "s");
    for (int axis = 0; axis < cones->program->grid.dimensions; axis++)
        text_printf(line, "%s%lld", axis ? " x " : "", (long long)cones->window[axis]);
    text_add(line, " cells");
}
