// Runs multigrid stages: sets a hierarchy's coefficients up, and makes V-cycles on it.
#include "kernels/engine/levels.h"

#include "kernels/multigrid/templates/multigrid_rows.h"

// The reciprocals of Chebyshev's nodes on [0.35, 2], where the eigenvalues of D^-1 A lie that a
// coarser level cannot see. The finest level does better with [0.5, 2], since the norm of the
// residual weighs the shortest waves most. A flow's eigenvalues are complex, and these would
// amplify them.
static const float chebyshev_weights[2][LEVEL_SWEEPS] = {{1.6653F, 0.8F, 0.5264F},
                                                         {2.1714F, 0.8511F, 0.5292F}};
static const float damped_weights[LEVEL_SWEEPS] = {0.9F, 0.9F, 0.7F};

static Levels *levels_of(const Engine *engine, int number) {
    return &engine->levels[number];
}

void multigrid_plan(Engine *engine) {
    const Program *program = engine->program;
    engine->levels = arena_new(&engine->arena, (size_t)program->multigrid_count, sizeof(Levels));
    for (int i = 0; i < program->multigrid_count; i++) {
        Levels *levels = levels_of(engine, i);
        levels->engine = engine;
        levels->multigrid = &program->multigrids[i];
        levels->hierarchy = hierarchy_new(&program->grid, levels->multigrid, &engine->facts.owned,
                                          partition_cut(&engine->partition), &engine->arena);
    }
}

double multigrid_bytes(const Engine *engine) {
    double bytes = 0;
    for (int i = 0; i < engine->program->multigrid_count; i++)
        bytes += (double)levels_of(engine, i)->hierarchy.floats * sizeof(float);
    return bytes;
}

void multigrid_open(Engine *engine) {
    int count = MULTIGRID_COEFFICIENTS(engine->program->grid.dimensions);
    for (int i = 0; i < engine->program->multigrid_count; i++) {
        Levels *levels = levels_of(engine, i);
        Box classes = hierarchy_classes(&levels->hierarchy, 0);
        if (levels->hierarchy.levels->is_uniform)
            levels->evaluator = evaluator_new(engine->program, levels->multigrid->uniform, count);
        levels_allocate(levels, levels->evaluator ? box_cells(&classes) * count : 0);
    }
}

void multigrid_close(Engine *engine) {
    for (int i = 0; engine->levels && i < engine->program->multigrid_count; i++)
        evaluator_free(levels_of(engine, i)->evaluator);
}

void multigrid_forget(Engine *engine) {
    for (int i = 0; i < engine->program->multigrid_count; i++)
        levels_of(engine, i)->is_ready = false;
}

bool multigrid_is_ready(const Engine *engine, int number) {
    return levels_of(engine, number)->is_ready;
}

void multigrid_describe(const Engine *engine, Text *text) {
    for (int i = 0; i < engine->program->multigrid_count; i++) {
        text_printf(text, "multigrid for %s: ", levels_of(engine, i)->multigrid->name);
        hierarchy_describe(&levels_of(engine, i)->hierarchy, text);
        text_add(text, "\n");
    }
}

static Box owned_cells(const Levels *levels, int level) {
    return hierarchy_owned(&levels->hierarchy, level, &levels->hierarchy.block);
}

static Box held_cells(const Levels *levels, int level, int margin) {
    return hierarchy_held(&levels->hierarchy, level, &levels->hierarchy.block, margin);
}

// The cells that this rank works out from the level above.
static Box restricted_cells(const Levels *levels, int level) {
    return levels_are_shared(levels, level, true) ? owned_cells(levels, level)
                                                  : held_cells(levels, level, 0);
}

// Evaluates one cell of each class into the staging, and repeats the middle one along x.
static void evaluate_classes(Levels *levels, const Box *classes, int count) {
    Engine *engine = levels->engine;
    const int *size = levels->hierarchy.levels->size;
    float *cells = levels->staging;
    for (int z = 0; z < classes->end[2]; z++)
        for (int y = 0; y < classes->end[1]; y++) {
            double values[CLASSES][MULTIGRID_COEFFICIENTS(AXES)];
            for (int x = 0; x < CLASSES && x < size[0]; x++)
                evaluator_run_in_cell(levels->evaluator,
                                      (int64_t[]){class_member(x, size[0]),
                                                  class_member(y, size[1]),
                                                  class_member(z, size[2])},
                                      engine->step, engine->scalars, values[x]);
            for (int x = (int)classes->begin[0]; x < classes->end[0]; x++, cells++)
                for (int i = 0; i < count; i++)
                    cells[i * box_cells(classes)] =
                        (float)values[class_of(wrap_near(x, size[0]), size[0])][i];
        }
}

static void coarsen_classes(Levels *levels, int count) {
    const Hierarchy *hierarchy = &levels->hierarchy;
    Box classes = hierarchy_classes(hierarchy, 0);
    scalars_fetch(levels->engine);
    levels_finish(levels);
    evaluate_classes(levels, &classes, count);
    levels->scene.source = levels_dense(levels->staging, &classes);
    for (int level = 0; level < hierarchy->count; level++) {
        LevelTask task = {.action = level ? LEVEL_COARSEN : LEVEL_COPY_IN,
                          .level = level,
                          .from = count,
                          .to = ARRAY_LINKS,
                          .by_class = true};
        levels_queue(levels, task, hierarchy_classes(hierarchy, level));
        task.action = LEVEL_FINISH;
        levels_queue(levels, task, hierarchy_classes(hierarchy, level));
    }
}

static void coarsen_cells(Levels *levels, int count) {
    for (int level = 0; level < levels->hierarchy.count; level++) {
        if (level > 0) {
            levels_queue(levels, (LevelTask){.action = LEVEL_COARSEN, .level = level},
                         restricted_cells(levels, level));
            levels_queue(levels, (LevelTask){.action = LEVEL_WEIGH, .level = level - 1},
                         held_cells(levels, level - 1, COLLECTED_MARGIN));
        }
        if (levels_are_shared(levels, level, true))
            levels_share(levels, level, ARRAY_LINKS, count);
        levels_queue(levels, (LevelTask){.action = LEVEL_FINISH, .level = level},
                     held_cells(levels, level, LEVEL_HALO));
    }
}

// On the last level, of one cell, a full sweep is exact.
static float sweep_weight(const Levels *levels, int level, int sweep) {
    if (level == levels->hierarchy.count - 1)
        return 1;
    return (levels->multigrid->is_symmetric ? chebyshev_weights[level > 0] : damped_weights)[sweep];
}

// Queues a task that sets a level's right side, and the first sweep from zero.
static void start_level(Levels *levels, LevelTask task) {
    float weight = sweep_weight(levels, task.level, 0);
    bool is_shared = levels_are_shared(levels, task.level, true);
    task.weight = is_shared ? 0 : weight;
    levels_queue(levels, task, restricted_cells(levels, task.level));
    if (!is_shared)
        return;
    levels_share(levels, task.level, ARRAY_RIGHT, 1);
    levels_queue(levels, (LevelTask){.action = LEVEL_START, .level = task.level, .weight = weight},
                 held_cells(levels, task.level, LEVEL_HALO));
}

static int other_guess(int guess) {
    return ARRAY_GUESS + ARRAY_OTHER_GUESS - guess;
}

static void restrict_residual(Levels *levels, int level, int guess) {
    if (levels->hierarchy.levels->is_uniform) {
        start_level(levels,
                    (LevelTask){.action = LEVEL_RESTRICT, .level = level + 1, .from = guess});
        return;
    }
    int residual = other_guess(guess);
    levels_queue(
        levels,
        (LevelTask){.action = LEVEL_RESIDUAL, .level = level, .from = guess, .to = residual},
        held_cells(levels, level, COLLECTED_MARGIN));
    start_level(levels, (LevelTask){.action = LEVEL_COLLECT, .level = level + 1, .from = residual});
}

// Each sweep leaves one cell less of the halo right. Returns the array that has the result.
static int relax(Levels *levels, int level, int guess, int first_sweep, int end) {
    for (int sweep = first_sweep, margin = LEVEL_HALO - 1; sweep < end; sweep++) {
        int other = other_guess(guess);
        levels_queue(levels,
                     (LevelTask){.action = LEVEL_RELAX,
                                 .level = level,
                                 .from = guess,
                                 .to = other,
                                 .weight = sweep_weight(levels, level, sweep)},
                     held_cells(levels, level, margin--));
        guess = other;
    }
    return guess;
}

static void share_guess(Levels *levels, int level, int guess) {
    if (levels_are_shared(levels, level, false))
        levels_share(levels, level, guess, 1);
}

// Improves a guess that has had its first sweep, and returns the array that has the result.
static int cycle(Levels *levels, int level, int guess, int last_sweeps) {
    if (level == levels->hierarchy.count - 1)
        return guess;
    guess = relax(levels, level, guess, 1, LEVEL_SWEEPS);
    restrict_residual(levels, level, guess);
    int correction = cycle(levels, level + 1, ARRAY_GUESS, LEVEL_SWEEPS);
    levels_queue(levels,
                 (LevelTask){.action = levels->hierarchy.levels->is_uniform ? LEVEL_PROLONG
                                                                            : LEVEL_INTERPOLATE,
                             .level = level,
                             .from = correction,
                             .to = guess},
                 held_cells(levels, level, 0));
    share_guess(levels, level, guess);
    return relax(levels, level, guess, 0, last_sweeps);
}

static Outside field_cells(const Engine *engine, void *buffer) {
    const Layout *layout = engine->layouts;
    const int64_t *first = layout->held.begin;
    int64_t origin = -first[0] - first[1] * layout->pitch - first[2] * layout->plane;
    return (Outside){
        buffer, {origin, 0, layout->pitch, layout->plane}, engine->program->precision == TYPE_F64};
}

// The last sweep of all goes straight to the field.
static void run_cycles(Levels *levels) {
    start_level(levels, (LevelTask){.action = LEVEL_COPY_IN, .from = 1, .to = ARRAY_RIGHT});
    int guess = ARRAY_GUESS;
    for (int left = levels->multigrid->cycles; left > 1; left--) {
        guess = cycle(levels, 0, guess, LEVEL_SWEEPS);
        share_guess(levels, 0, guess);
    }
    guess = cycle(levels, 0, guess, LEVEL_SWEEPS - 1);
    levels_queue(levels,
                 (LevelTask){.action = LEVEL_DELIVER,
                             .from = guess,
                             .weight = sweep_weight(levels, 0, LEVEL_SWEEPS - 1)},
                 levels->hierarchy.block);
}

void multigrid_run(Engine *engine, const Stage *stage) {
    Levels *levels = levels_of(engine, stage->multigrid.number);
    int count = MULTIGRID_COEFFICIENTS(engine->program->grid.dimensions);
    if (stage->multigrid.action != MULTIGRID_COARSEN)
        levels->scene.source = field_cells(engine, engine->in[stage->multigrid.input]);
    switch (stage->multigrid.action) {
    case MULTIGRID_TAKE:
        levels_queue(levels,
                     (LevelTask){.action = LEVEL_COPY_IN,
                                 .from = 1,
                                 .to = ARRAY_LINKS + stage->multigrid.coefficient},
                     levels->hierarchy.block);
        break;
    case MULTIGRID_COARSEN:
        (levels->evaluator ? coarsen_classes : coarsen_cells)(levels, count);
        levels->is_ready = true;
        break;
    case MULTIGRID_CYCLE:
        levels->scene.target = field_cells(engine, engine->out[stage->multigrid.output]);
        run_cycles(levels);
        break;
    }
    levels_submit(levels);
}
