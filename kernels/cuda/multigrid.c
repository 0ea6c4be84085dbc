#include "kernels/cuda/multigrid.h"

#include "kernels/cuda/templates/multigrid_launch.h"
#include "kernels/embedded.h"
#include "kernels/emit.h"

#include <stdlib.h>

// One block is through a level of this many cells sooner than a launch would be.
enum { MOST_TAIL_CELLS = 2048 };
enum { MOST_ROWS = 65535 }; // of a launch, along y or z, since it may have a block for each

// The narrow and the wide kernel of each LevelAction, which may be one, and then the tail.
// clang-format off
static const char *const names[LEVEL_KERNELS] = {
    "copy_in_narrow", "copy_in_wide",
    "copy_out_narrow", "copy_out_narrow",
    "deliver_narrow", "deliver_wide",
    "start_narrow", "start_narrow",
    "relax_narrow", "relax_wide",
    "restrict_narrow", "restrict_wide",
    "prolong_narrow", "prolong_wide",
    "coarsen_narrow", "coarsen_narrow",
    "finish_narrow", "finish_narrow",
    "weigh_narrow", "weigh_narrow",
    "residual_narrow", "residual_wide",
    "collect_narrow", "collect_narrow",
    "interpolate_narrow", "interpolate_wide",
    "level_tail"};
// clang-format on
enum { TAIL_KERNEL = LEVEL_KERNELS - 1 };

static int kernel_number(const LevelTask *task, bool is_wide) {
    return 2 * task->action + is_wide;
}

typedef struct KnownTail {
    LevelTask tasks[TAIL_TASKS];
    TailLaunch launch; // whose memory tells the hierarchy
} KnownTail;

void level_kernels_emit(const Gpu *gpu, Text *source) {
    const char *const templates[] = {
        embedded_multigrid_calls_h,   embedded_multigrid_launch_h,   embedded_multigrid_rows_h,
        embedded_multigrid_relax_h,   embedded_multigrid_transfer_h, embedded_multigrid_coarsen_h,
        embedded_multigrid_weights_h, embedded_multigrid_task_h,     embedded_multigrid_cu};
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

void level_kernels_free(LevelKernels *kernels) {
    text_free(&kernels->module.source);
    free(kernels->tails);
}

static int finest_level(const LevelTask *task) {
    return task->level - (task->action == LEVEL_RESTRICT || task->action == LEVEL_COARSEN ||
                          task->action == LEVEL_COLLECT);
}

static int coarsest_level(const LevelTask *task) {
    return task->level + (task->action == LEVEL_PROLONG || task->action == LEVEL_INTERPOLATE);
}

static int64_t task_cells(const LevelTask *task) {
    int64_t cells = 1;
    for (int axis = 0; axis < AXES; axis++)
        cells *= task->end[axis] - task->begin[axis];
    return cells;
}

// A coarse cell that reads its children costs as much as they do.
static int64_t task_work(const LevelScene *scene, const LevelTask *task) {
    const bool *halves = scene->levels[finest_level(task)].halves;
    return task_cells(task) << (finest_level(task) < task->level ? halves[0] + halves[1] + halves[2]
                                                                 : 0);
}

// A wide kernel needs rows that lie on lines, and pays once the narrow one would fill the GPU.
static bool suits_wide(const Gpu *gpu, const LevelScene *scene, const LevelTask *task) {
    return strcmp(names[kernel_number(task, true)], names[kernel_number(task, false)]) != 0 &&
           task->end[0] - task->begin[0] > LONGEST_LOOSE_ROW &&
           task_work(scene, task) >= (int64_t)gpu->limits.multiprocessors * gpu->limits.threads &&
           (task->action != LEVEL_RESTRICT || scene->levels[task->level - 1].halves[0]);
}

// A block is a warp wide, unless it would lack rows. In 3D it has two planes, which share reads.
static GpuGeometry choose_geometry(const LevelTask *task, int cells_each) {
    int64_t size[AXES] = {divide_up(task->end[0] - (task->begin[0] & -cells_each), cells_each),
                          task->end[1] - task->begin[1], task->end[2] - task->begin[2]};
    unsigned planes = size[2] > 1 ? 2 : 1, across = 1;
    while (across * planes < LEVEL_THREADS && across < size[0] &&
           (across < 32 || across * planes * size[1] < LEVEL_THREADS))
        across *= 2;
    unsigned rows = size[1] > 1 ? LEVEL_THREADS / across / planes : 1;
    GpuGeometry geometry = {.threads = {across, rows, planes}, .starts_early = true};
    for (int axis = 0; axis < AXES; axis++)
        geometry.blocks[axis] = (unsigned)divide_up(size[axis], geometry.threads[axis]);
    return geometry;
}

static Status launch_alone(Gpu *gpu, const LevelKernels *kernels, const LevelScene *scene,
                           const LevelTask *task, Error *error) {
    for (int axis = 1; axis < AXES; axis++) {
        if (task->end[axis] - task->begin[axis] <= MOST_ROWS)
            continue;
        LevelTask first = *task, second = *task;
        first.end[axis] = second.begin[axis] = (task->begin[axis] + task->end[axis]) / 2;
        TRY(launch_alone(gpu, kernels, scene, &first, error));
        return launch_alone(gpu, kernels, scene, &second, error);
    }
    int finest = finest_level(task);
    LevelLaunch launch = {scene->memory, scene->source, scene->target, .task = *task};
    for (int level = finest; level <= coarsest_level(task); level++)
        launch.levels[level - finest] = scene->levels[level];
    launch.task.level = (short)(task->level - finest);
    bool is_wide = suits_wide(gpu, scene, task);
    const GpuGeometry geometry =
        choose_geometry(task, is_wide ? WIDE_CELLS >> (task->action == LEVEL_RESTRICT) : 1);
    return gpu_launch(gpu, &kernels->functions[kernel_number(task, is_wide)], &geometry, &launch,
                      error);
}

// The first tasks that one tail can run, which may be none, and their levels.
typedef struct {
    int count, finest, coarsest;
} TailSpan;

static TailSpan find_tail(const LevelScene *scene, const LevelTask *tasks, int count) {
    TailSpan span = {0, finest_level(tasks), finest_level(tasks)};
    for (const LevelTask *task = tasks; task < tasks + least(count, TAIL_TASKS); task++) {
        TailSpan longer = {span.count + 1, (int)least(span.finest, finest_level(task)),
                           (int)greatest(span.coarsest, coarsest_level(task))};
        if (task_work(scene, task) > MOST_TAIL_CELLS ||
            longer.coarsest - longer.finest >= TAIL_LEVELS)
            break;
        span = longer;
    }
    return span;
}

static Status upload_tail(Gpu *gpu, const LevelScene *scene, const LevelTask *tasks, TailSpan span,
                          TailLaunch *launch, Error *error) {
    Tail tail = {0};
    for (int level = span.finest; level <= span.coarsest; level++)
        tail.levels[level - span.finest] = scene->levels[level];
    for (int i = 0; i < span.count; i++) {
        LevelTask *task = &tail.tasks[i];
        *task = tasks[i];
        task->level = (short)(task->level - span.finest);
        int64_t width = task->end[0] - task->begin[0], rows = task_cells(task) / width;
        while (1 << task->spare < width && rows << task->spare < TAIL_THREADS)
            task->spare++;
    }
    int64_t begin = scene->levels[span.finest].begin, end = scene->levels[span.coarsest].end;
    bool fits = (size_t)(end - begin) * sizeof(float) + sizeof tail <=
                (size_t)gpu->limits.block_shared_bytes;
    void *copy = NULL;
    TRY(gpu_reserve(gpu, sizeof tail, &tail, &copy, error));
    *launch = (TailLaunch){scene->memory, .tail = copy, span.count, begin, fits ? end : begin};
    return STATUS_OK;
}

static Status launch_tail(Gpu *gpu, LevelKernels *kernels, const LevelScene *scene,
                          const LevelTask *tasks, TailSpan span, Error *error) {
    size_t bytes = (size_t)span.count * sizeof *tasks;
    int at = 0;
    while (at < kernels->tail_count && (kernels->tails[at].launch.memory != scene->memory ||
                                        kernels->tails[at].launch.count != span.count ||
                                        memcmp(kernels->tails[at].tasks, tasks, bytes) != 0))
        at++;
    if (at == kernels->tail_count) {
        KnownTail *known = APPEND(kernels->tails, kernels->tail_count);
        memcpy(known->tasks, tasks, bytes);
        TRY(upload_tail(gpu, scene, tasks, span, &known->launch, error));
    }
    TailLaunch launch = kernels->tails[at].launch;
    launch.source = scene->source;
    launch.target = scene->target;
    size_t shared_bytes = sizeof(Tail) + (size_t)(launch.end - launch.begin) * sizeof(float);
    const GpuGeometry geometry = {{1, 1, 1}, {TAIL_THREADS, 1, 1}, (unsigned)shared_bytes, true};
    return gpu_launch(gpu, &kernels->functions[TAIL_KERNEL], &geometry, &launch, error);
}

Status level_kernels_run(Gpu *gpu, LevelKernels *kernels, const LevelScene *scene,
                         const LevelTask *tasks, int count, Error *error) {
    for (int done = 0; done < count;) {
        TailSpan span = find_tail(scene, tasks + done, count - done);
        TRY(span.count > 1 ? launch_tail(gpu, kernels, scene, tasks + done, span, error)
                           : launch_alone(gpu, kernels, scene, &tasks[done], error));
        done += (int)greatest(1, span.count);
    }
    return STATUS_OK;
}
