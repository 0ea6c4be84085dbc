#include "kernels/cuda/multigrid.h"

#include "kernels/cuda/templates/multigrid_launch.h"
#include "kernels/embedded.h"
#include "kernels/emit.h"

// One block is through a level of this many cells sooner than a launch would be.
enum { MOST_TAIL_CELLS = 2048 };
enum { LEVEL_THREADS = 256, WIDE_BATCH = 4, MOST_BLOCKS = 65535 };

// The narrow kernel of each LevelAction, then the tail, then the wide kernels.
static const char *const names[LEVEL_KERNELS] = {
    "level_0_narrow", "level_1_narrow", "level_2_narrow", "level_3_narrow", "level_4_narrow",
    "level_5_narrow", "level_6_narrow", "level_7_narrow", "level_8_narrow", "level_tail",
    "level_0_wide",   "level_2_wide",   "level_4_wide",   "level_5_wide",   "level_6_wide"};
enum { TAIL_KERNEL = LEVEL_FINISH + 1 };
static const int wide_kernels[TAIL_KERNEL] = {[LEVEL_COPY_IN] = 10,
                                              [LEVEL_DELIVER] = 11,
                                              [LEVEL_RELAX] = 12,
                                              [LEVEL_RESTRICT] = 13,
                                              [LEVEL_PROLONG] = 14};

void level_kernels_emit(const Gpu *gpu, Text *source) {
    const char *const templates[] = {embedded_multigrid_calls_h,    embedded_multigrid_launch_h,
                                     embedded_multigrid_rows_h,     embedded_multigrid_relax_h,
                                     embedded_multigrid_transfer_h, embedded_multigrid_coarsen_h,
                                     embedded_multigrid_task_h,     embedded_multigrid_cu};
    text_printf(source, "\nconstexpr int DIMENSIONS = %d;\n", gpu->setup.program->grid.dimensions);
    for (size_t i = 0; i < COUNT_OF(templates); i++)
        text_printf(source, "%s\n", templates[i]);
}

GpuModule *level_kernels_module(const Gpu *gpu, LevelKernels *kernels) {
    GpuModule *module = &kernels->module;
    if (module->count > 0)
        return module;
    *module = (GpuModule){.names = names, .functions = kernels->functions, .count = LEVEL_KERNELS};
    emit_prelude(&module->source, NULL);
    level_kernels_emit(gpu, &module->source);
    return module;
}

static int finest_level(const LevelTask *task) {
    return task->level - (task->action == LEVEL_RESTRICT || task->action == LEVEL_COARSEN);
}

static int coarsest_level(const LevelTask *task) {
    return task->level + (task->action == LEVEL_PROLONG);
}

static int64_t task_cells(const LevelTask *task) {
    int64_t cells = 1;
    for (int axis = 0; axis < AXES; axis++)
        cells *= task->end[axis] - task->begin[axis];
    return cells;
}

// A coarse cell that reads its children costs as much as they do.
static bool is_small(const LevelScene *scene, const LevelTask *task) {
    const bool *halves = scene->levels[finest_level(task)].halves;
    int doublings = finest_level(task) < task->level ? halves[0] + halves[1] + halves[2] : 0;
    return task_cells(task) << doublings <= MOST_TAIL_CELLS;
}

static Status launch_alone(Gpu *gpu, const LevelKernels *kernels, const LevelScene *scene,
                           const LevelTask *task, Error *error) {
    LevelLaunch launch = {scene->memory, scene->source, scene->target, .task = *task};
    for (int level = finest_level(task); level <= coarsest_level(task); level++)
        launch.levels[level - finest_level(task)] = scene->levels[level];
    launch.task.level -= finest_level(task);

    int64_t width = task->end[0] - task->begin[0], height = task->end[1] - task->begin[1];
    bool fills = task_cells(task) >= (int64_t)gpu->limits.multiprocessors * gpu->limits.threads * 2;
    bool is_wide = wide_kernels[task->action] && fills && width >= 16 * WIDE_BATCH;
    int64_t batch = is_wide ? WIDE_BATCH : 1;
    unsigned across = 1; // a warp at most, unless there are too few rows to fill a block
    while (across < LEVEL_THREADS && across * batch < width &&
           (across < 32 || across * height < LEVEL_THREADS))
        across *= 2;
    const GpuGeometry geometry = {
        {(unsigned)divide_up(width, across * batch),
         (unsigned)least(divide_up(height, LEVEL_THREADS / across), MOST_BLOCKS),
         (unsigned)least(task->end[2] - task->begin[2], MOST_BLOCKS)},
        {across, LEVEL_THREADS / across, 1},
        .starts_early = true};
    return gpu_launch(gpu, &kernels->functions[is_wide ? wide_kernels[task->action] : task->action],
                      &geometry, &launch, error);
}

// Takes as many of the first tasks as one tail can run, which may be none.
static void fill_tail(const LevelScene *scene, const LevelTask *tasks, int count,
                      TailLaunch *launch) {
    int64_t finest = finest_level(tasks), coarsest = finest;
    for (launch->count = 0; launch->count < least(count, TAIL_TASKS); launch->count++) {
        const LevelTask *task = &tasks[launch->count];
        int64_t low = least(finest, finest_level(task));
        int64_t high = greatest(coarsest, coarsest_level(task));
        if (!is_small(scene, task) || high - low >= TAIL_LEVELS)
            break;
        finest = low;
        coarsest = high;
    }
    for (int64_t level = finest; level <= coarsest; level++)
        launch->levels[level - finest] = scene->levels[level];
    for (int i = 0; i < launch->count; i++) {
        launch->tasks[i] = tasks[i];
        launch->tasks[i].level -= finest;
    }
}

Status level_kernels_run(Gpu *gpu, const LevelKernels *kernels, const LevelScene *scene,
                         const LevelTask *tasks, int count, Error *error) {
    static const GpuGeometry one_block = {{1, 1, 1}, {TAIL_THREADS, 1, 1}, .starts_early = true};
    TailLaunch tail = {scene->memory, scene->source, scene->target, .count = 0};
    for (int done = 0; done < count; done += (int)greatest(1, tail.count)) {
        fill_tail(scene, tasks + done, count - done, &tail);
        TRY(tail.count > 1
                ? gpu_launch(gpu, &kernels->functions[TAIL_KERNEL], &one_block, &tail, error)
                : launch_alone(gpu, kernels, scene, &tasks[done], error));
    }
    return STATUS_OK;
}
