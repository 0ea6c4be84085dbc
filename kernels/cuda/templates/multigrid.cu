// Multigrid tasks. The generator has defined DIMENSIONS, and nothing else of the model, so one
// module serves every level of every grid.
//
//   narrow  a thread for each cell
//   wide    a thread for WIDE_CELLS cells of a row: side by side in a sweep, else a block apart
//   tail    one block for a list of small tasks, with a barrier after each in place of a launch

extern __shared__ __align__(16) char shared[];

PORTABLE void await_earlier_tasks() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

PORTABLE LevelScene scene_of(const LevelLaunch &launch) {
    return {launch.memory, launch.levels, DIMENSIONS, launch.source, launch.target};
}

// Calls `run` with the y and z of this thread's row, if it has one.
template <class Run> PORTABLE void in_own_row(const LevelTask &task, Run run) {
    const int y = DIMENSIONS > 1 ? task.begin[1] + blockIdx.y * blockDim.y + threadIdx.y : 0;
    const int z = DIMENSIONS > 2 ? task.begin[2] + blockIdx.z * blockDim.z + threadIdx.z : 0;
    await_earlier_tasks();
    if (y < task.end[1] && z < task.end[2])
        run(y, z);
}

template <LevelAction ACTION, int BATCH> PORTABLE void run_stretches(const LevelLaunch &launch) {
    const LevelScene scene = scene_of(launch);
    const int step = blockDim.x, first = launch.task.begin[0] + blockIdx.x * step * BATCH;
    const int begin = first + threadIdx.x, end = min(first + step * BATCH, launch.task.end[0]);
    in_own_row(launch.task, [&](int y, int z) {
        if (begin < end)
            level_run(&scene, &launch.task, ACTION, {begin, end, step, BATCH, y, z});
    });
}

// Four cells of an EquationRow in registers, each array by one load.
struct Quad {
    float right[4], x[6], links[6 * 4], loss[4], inverse[4], south[4], north[4], below[4], above[4];

    static __device__ __forceinline__ void load(float *to, const float *from) {
        const float4 cells = *(const float4 *)from;
        to[0] = cells.x, to[1] = cells.y, to[2] = cells.z, to[3] = cells.w;
    }

    __device__ __forceinline__ EquationRow fill(const EquationRow &row, int first) {
        load(x + 1, row.x + first);
        load(right, row.right + first);
        x[0] = row.x[first - 1];
        x[5] = row.x[first + 4];
        load(south, row.south + first), load(north, row.north + first);
        load(below, row.below + first), load(above, row.above + first);
#pragma unroll
        for (int i = 0; i < 2 * DIMENSIONS; i++)
            load(links + 4 * i, row.links + i * row.step + first);
        load(loss, row.loss + first), load(inverse, row.inverse + first);
        return {right, x + 1, links, loss, inverse, south, north, below, above, 4};
    }
};

// The first of a thread's COUNT cells, which is a multiple of COUNT.
template <int COUNT> PORTABLE int first_cell(const LevelTask &task) {
    return (task.begin[0] & -COUNT) + COUNT * (blockIdx.x * blockDim.x + threadIdx.x);
}

// Stores those that are the task's. `wrapped` is the length of a guess's row that wraps, or 0.
template <int COUNT, class Real>
PORTABLE void store_cells(Real *row, const LevelTask &task, const float *values, int wrapped) {
    struct alignas(sizeof(Real) * COUNT < 16 ? sizeof(Real) * COUNT : 16) Cells {
        Real cells[COUNT];
    } all;
    const int first = first_cell<COUNT>(task);
    const bool is_whole = first >= task.begin[0] && first + COUNT <= task.end[0];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        all.cells[i] = values[i];
        if (!is_whole && first + i >= task.begin[0] && first + i < task.end[0])
            row[first + i] = values[i];
        if (wrapped && first + i == wrapped - 1)
            row[-1] = values[i];
    }
    if (wrapped && first == 0)
        row[wrapped] = values[0];
    if (is_whole)
        *(Cells *)(row + first) = all;
}

PORTABLE int wrapped_length(const GridLevel *level) {
    return level->wraps[0] ? level->size[0] : 0;
}

template <LevelAction ACTION> PORTABLE void sweep_quads(const LevelLaunch &launch) {
    const LevelScene scene = scene_of(launch);
    const LevelTask &task = launch.task;
    const GridLevel *level = launch.levels;
    const int first = first_cell<4>(task);
    in_own_row(task, [&](int y, int z) {
        if (first >= task.end[0])
            return;
        Quad quad;
        const EquationRow row = quad.fill(equation_row(&scene, level, task.from, y, z), first);
        float values[4];
#pragma unroll
        for (int i = 0; i < 4; i++)
            values[i] = ACTION == LEVEL_DELIVER ? delivered_at(&row, DIMENSIONS, task.weight, i)
                        : ACTION == LEVEL_RELAX ? relaxed_at(&row, DIMENSIONS, task.weight, i)
                                                : residual_at(&row, DIMENSIONS, i);
        const int64_t place = strides_place(&scene.target.strides, 0, y, z);
        if (ACTION != LEVEL_DELIVER)
            store_cells<4>(vector_row(&scene, level, task.to, y, z), task, values,
                           wrapped_length(level));
        else if (scene.target.is_double)
            store_cells<4>((double *)scene.target.cells + place, task, values, 0);
        else
            store_cells<4>((float *)scene.target.cells + place, task, values, 0);
    });
}

// As level_restrict where x is halved, and then level_start, for two coarse cells.
PORTABLE void restrict_quads(const LevelLaunch &launch) {
    const LevelScene scene = scene_of(launch);
    const LevelTask &task = launch.task;
    const GridLevel *fine = launch.levels, *coarse = fine + 1;
    const int first = first_cell<2>(task);
    in_own_row(task, [&](int y, int z) {
        if (first >= task.end[0])
            return;
        float sums[2] = {0, 0};
        for (int plane = 0; plane < (DIMENSIONS > 2 ? child_count(fine, 2, z) : 1); plane++)
            for (int line = 0; line < (DIMENSIONS > 1 ? child_count(fine, 1, y) : 1); line++) {
                Quad quad;
                const EquationRow row =
                    quad.fill(equation_row(&scene, fine, task.from, (y << fine->halves[1]) + line,
                                           (z << fine->halves[2]) + plane),
                              2 * first);
#pragma unroll
                for (int i = 0; i < 2; i++)
                    sums[i] += pair_residual(&row, DIMENSIONS, i, first + i < fine->size[0] / 2);
            }
        store_cells<2>(vector_row(&scene, coarse, ARRAY_RIGHT, y, z), task, sums, 0);
        if (task.weight == 0)
            return;
        const float *inverse = coefficient_row(&scene, coarse, ARRAY_INVERSE(DIMENSIONS), y, z);
#pragma unroll
        for (int i = 0; i < 2; i++)
            sums[i] = task.weight * inverse[first + i] * sums[i];
        store_cells<2>(vector_row(&scene, coarse, ARRAY_GUESS, y, z), task, sums,
                       wrapped_length(coarse));
    });
}

#define LEVEL_KERNEL(name, ...)                                                                    \
    extern "C" __global__ void __launch_bounds__(LEVEL_THREADS)                                    \
        name(const __grid_constant__ LevelLaunch launch) {                                         \
        __VA_ARGS__(launch);                                                                       \
    }

LEVEL_KERNEL(copy_in_narrow, run_stretches<LEVEL_COPY_IN, 1>)
LEVEL_KERNEL(copy_in_wide, run_stretches<LEVEL_COPY_IN, WIDE_CELLS>)
LEVEL_KERNEL(copy_out_narrow, run_stretches<LEVEL_COPY_OUT, 1>)
LEVEL_KERNEL(deliver_narrow, run_stretches<LEVEL_DELIVER, 1>)
LEVEL_KERNEL(deliver_wide, sweep_quads<LEVEL_DELIVER>)
LEVEL_KERNEL(start_narrow, run_stretches<LEVEL_START, 1>)
LEVEL_KERNEL(relax_narrow, run_stretches<LEVEL_RELAX, 1>)
LEVEL_KERNEL(relax_wide, sweep_quads<LEVEL_RELAX>)
LEVEL_KERNEL(restrict_narrow, run_stretches<LEVEL_RESTRICT, 1>)
LEVEL_KERNEL(restrict_wide, restrict_quads)
LEVEL_KERNEL(prolong_narrow, run_stretches<LEVEL_PROLONG, 1>)
LEVEL_KERNEL(prolong_wide, run_stretches<LEVEL_PROLONG, WIDE_CELLS>)
LEVEL_KERNEL(coarsen_narrow, run_stretches<LEVEL_COARSEN, 1>)
LEVEL_KERNEL(finish_narrow, run_stretches<LEVEL_FINISH, 1>)
LEVEL_KERNEL(weigh_narrow, run_stretches<LEVEL_WEIGH, 1>)
LEVEL_KERNEL(residual_narrow, run_stretches<LEVEL_RESIDUAL, 1>)
LEVEL_KERNEL(residual_wide, sweep_quads<LEVEL_RESIDUAL>)
LEVEL_KERNEL(collect_narrow, run_stretches<LEVEL_COLLECT, 1>)
LEVEL_KERNEL(interpolate_narrow, run_stretches<LEVEL_INTERPOLATE, 1>)
LEVEL_KERNEL(interpolate_wide, run_stretches<LEVEL_INTERPOLATE, WIDE_CELLS>)

PORTABLE void copy_together(void *to, const void *from, int bytes) {
#pragma unroll 4
    for (int i = threadIdx.x; i < bytes / 16; i += TAIL_THREADS)
        ((float4 *)to)[i] = ((const float4 *)from)[i];
}

extern "C" __global__ void __launch_bounds__(TAIL_THREADS)
    level_tail(const __grid_constant__ TailLaunch launch) {
    static_assert(sizeof(Tail) % 16 == 0);
    const Tail *tail = (const Tail *)shared;
    float *near = (float *)(shared + sizeof(Tail));
    const int bytes = (int)(launch.end - launch.begin) * (int)sizeof(float);
    const LevelScene scene = {bytes ? near - launch.begin : launch.memory, tail->levels, DIMENSIONS,
                              launch.source, launch.target};
    copy_together(shared, launch.tail, sizeof(Tail));
    await_earlier_tasks();
    copy_together(near, launch.memory + launch.begin, bytes);
    __syncthreads();
#pragma unroll 1
    for (const LevelTask *task = tail->tasks; task < tail->tasks + launch.count; task++) {
        const int height = task->end[1] - task->begin[1], bits = task->spare;
        const int rows = DIMENSIONS > 2 ? height * (task->end[2] - task->begin[2]) : height;
        const int begin = task->begin[0] + (threadIdx.x & ((1 << bits) - 1));
#pragma unroll 1
        for (int row = threadIdx.x >> bits; row < rows && begin < task->end[0];
             row += TAIL_THREADS >> bits) {
            const int z = DIMENSIONS > 2 ? row / height : 0;
            level_run(&scene, task, (LevelAction)task->action,
                      {begin, task->end[0], 1 << bits, 1,
                       DIMENSIONS > 1 ? task->begin[1] + row - z * height : 0,
                       DIMENSIONS > 2 ? task->begin[2] + z : 0});
        }
        __syncthreads();
    }
    copy_together(launch.memory + launch.begin, near, bytes);
}
