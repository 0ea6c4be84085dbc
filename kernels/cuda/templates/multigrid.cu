// Multigrid tasks. The generator has defined DIMENSIONS, and nothing else of the model, so one
// module serves every level of every grid.

PORTABLE void await_earlier_tasks() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// A block takes BATCH * blockDim.x cells of blockDim.y rows.
template <LevelAction ACTION, int BATCH> PORTABLE void run_alone(const LevelLaunch &launch) {
    const LevelTask &task = launch.task;
    const LevelScene scene = {launch.memory, launch.levels, DIMENSIONS, launch.source,
                              launch.target};
    const int first = task.begin[0] + blockIdx.x * blockDim.x * BATCH;
    Stretch cells = {first + (int)threadIdx.x,
                     min(first + (int)blockDim.x * BATCH, task.end[0]),
                     (int)blockDim.x,
                     BATCH,
                     0,
                     0};
    await_earlier_tasks();
    if (cells.begin >= cells.end)
        return;
#pragma unroll 1
    for (cells.z = task.begin[2] + blockIdx.z; cells.z < task.end[2]; cells.z += gridDim.z)
#pragma unroll 1
        for (cells.y = task.begin[1] + blockIdx.y * blockDim.y + threadIdx.y; cells.y < task.end[1];
             cells.y += gridDim.y * blockDim.y)
            level_run(&scene, &task, ACTION, cells);
}

#define LEVEL_KERNEL(name, action, batch)                                                          \
    extern "C" __global__ void name(const __grid_constant__ LevelLaunch launch) {                  \
        run_alone<action, batch>(launch);                                                          \
    }

LEVEL_KERNEL(level_0_narrow, LEVEL_COPY_IN, 1)
LEVEL_KERNEL(level_0_wide, LEVEL_COPY_IN, LARGEST_BATCH)
LEVEL_KERNEL(level_1_narrow, LEVEL_COPY_OUT, 1)
LEVEL_KERNEL(level_2_narrow, LEVEL_DELIVER, 1)
LEVEL_KERNEL(level_2_wide, LEVEL_DELIVER, LARGEST_BATCH)
LEVEL_KERNEL(level_3_narrow, LEVEL_START, 1)
LEVEL_KERNEL(level_4_narrow, LEVEL_RELAX, 1)
LEVEL_KERNEL(level_4_wide, LEVEL_RELAX, LARGEST_BATCH)
LEVEL_KERNEL(level_5_narrow, LEVEL_RESTRICT, 1)
LEVEL_KERNEL(level_5_wide, LEVEL_RESTRICT, LARGEST_BATCH)
LEVEL_KERNEL(level_6_narrow, LEVEL_PROLONG, 1)
LEVEL_KERNEL(level_6_wide, LEVEL_PROLONG, LARGEST_BATCH)
LEVEL_KERNEL(level_7_narrow, LEVEL_COARSEN, 1)
LEVEL_KERNEL(level_8_narrow, LEVEL_FINISH, 1)

// One block runs a list of small tasks, with a barrier after each in place of a launch.
extern "C" __global__ void __launch_bounds__(TAIL_THREADS)
    level_tail(const __grid_constant__ TailLaunch argument) {
    __shared__ TailLaunch launch; // which threads index as they go
    for (unsigned i = threadIdx.x; i < sizeof launch / sizeof(int64_t); i += TAIL_THREADS)
        memcpy((int64_t *)&launch + i, (const int64_t *)&argument + i, sizeof(int64_t));
    __syncthreads();
    const LevelScene scene = {argument.memory, launch.levels, DIMENSIONS, argument.source,
                              argument.target};
    await_earlier_tasks();
#pragma unroll 1
    for (const LevelTask *task = launch.tasks; task < launch.tasks + launch.count; task++) {
        const int height = task->end[1] - task->begin[1];
        const int rows = height * (task->end[2] - task->begin[2]);
        int bits = 0; // of the threads along a row: few enough for all rows to go at once
        while (1 << bits < task->end[0] - task->begin[0] && rows << bits < TAIL_THREADS)
            bits++;
        const int begin = task->begin[0] + (threadIdx.x & ((1 << bits) - 1));
#pragma unroll 1
        for (int row = threadIdx.x >> bits; row < rows && begin < task->end[0];
             row += TAIL_THREADS >> bits) {
            const int z = DIMENSIONS > 2 ? row / height : 0;
            level_run(&scene, task, (LevelAction)task->action,
                      {begin, task->end[0], 1 << bits, 1, task->begin[1] + row - z * height,
                       task->begin[2] + z});
        }
        __syncthreads();
    }
}
