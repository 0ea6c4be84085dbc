
struct ConeArgument {
    ConeWork work;
    real *buffers[2 * FIELDS + 1];
};

extern __shared__ __align__(16) char shared[];

// A launch that follows its pass reads only what that pass reads. So it starts while the pass is
// still running, and waits just before it stores.
extern "C" __global__ void __launch_bounds__(CONE_THREADS, CONE_BLOCKS)
    cones(const __grid_constant__ ConeArgument argument) {
    constexpr int64_t BLOCK_CELLS = (int64_t)WINDOWS * WINDOW_CELLS + 2 * CONE_SLACK;
    const ConeWork *work = &argument.work;
    real *cells = IS_SHARED ? (real *)shared : (real *)work->scratch + blockIdx.x * BLOCK_CELLS;
    if (work->mode != CONES_FOLLOW)
        await_pass();
    for (int tile = blockIdx.x; tile < work->tile_count; tile += gridDim.x) {
        run_tile(work, argument.buffers, tile, cells + CONE_SLACK, nullptr);
        BARRIER();
    }
    // The next launch waits for this one alone, which therefore must not end before the pass.
    if (blockIdx.x == gridDim.x - 1)
        await_pass();
}
