#include "kernels/multigrid/host.h"

#include "base/numbers.h"
#include "kernels/multigrid/templates/multigrid_task.h"

#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed" // a loop that stays scalar is only slower
#endif

enum { PART_CELLS = 8192 };

// A part is some whole rows, or a piece of one long row.
typedef struct {
    int64_t rows, rows_each, pieces;
} Cut;

static Cut cut_task(const LevelTask *task) {
    int64_t width = task->end[0] - task->begin[0];
    return (Cut){(int64_t)(task->end[1] - task->begin[1]) * (task->end[2] - task->begin[2]),
                 greatest(1, PART_CELLS / width), divide_up(width, PART_CELLS)};
}

double level_task_cycles(const LevelTask *task) {
    static const double more[LEVEL_ACTIONS] = {
        [LEVEL_RESTRICT] = 7, [LEVEL_COARSEN] = 200, [LEVEL_FINISH] = 8,
        [LEVEL_WEIGH] = 70,   [LEVEL_COLLECT] = 7,   [LEVEL_INTERPOLATE] = 2};
    double each = 1 + more[task->action];
    return (double)cut_task(task).rows * (30 + each * (task->end[0] - task->begin[0]));
}

int64_t level_task_parts(const LevelTask *task) {
    Cut cut = cut_task(task);
    return divide_up(cut.rows, cut.rows_each) * cut.pieces;
}

// The loops vectorise only where the number of axes is a constant.
PORTABLE void run_part(LevelScene scene, int dimensions, const LevelTask *task, int64_t part) {
    scene.dimensions = dimensions;
    Cut cut = cut_task(task);
    int height = task->end[1] - task->begin[1];
    int begin = task->begin[0] + (int)(part % cut.pieces) * PART_CELLS;
    int64_t first = part / cut.pieces * cut.rows_each;
    Stretch cells = {begin, (int)least(begin + PART_CELLS, task->end[0]), .step = 1,
                     .y = task->begin[1] + (int)(first % height),
                     .z = task->begin[2] + (int)(first / height)};
    for (int64_t left = least(cut.rows_each, cut.rows - first); left > 0; left--) {
        level_run(&scene, task, task->action, cells);
        if (++cells.y == task->end[1]) {
            cells.y = task->begin[1];
            cells.z++;
        }
    }
}

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
static void
run_vectors(const LevelScene *scene, const LevelTask *task, int64_t part) {
    if (scene->dimensions == 1)
        run_part(*scene, 1, task, part);
    else if (scene->dimensions == 2)
        run_part(*scene, 2, task, part);
    else
        run_part(*scene, 3, task, part);
}

void level_task_run(const LevelScene *scene, const LevelTask *task, int64_t part) {
    run_vectors(scene, task, part);
}
