// One step of a map stage whose filters are loops. A block puts a filter's operand in shared
// memory, for a tile of one plane and its halo. Each thread then slides a window of registers along
// one row, so that a load serves FILTER_CELLS multiply-adds.

constexpr int FILTER_CELLS = FILTER_BYTES / sizeof(real);
constexpr int FILTER_WIDTH = FILTER_CELLS * (BLOCK_THREADS / WARP_THREADS);

// The block's cells are [x, x_end) by [y, y_end) of plane z.
struct FilterTile {
    Index x, y, z, x_end, y_end;
};

// Fills shared memory with the operand, for the rows of taps from (dy, dz) on.
template <class Filter, bool BY_WALL>
PORTABLE void stage_operand(const Context *at, FilterTile tile, int dy, int dz, real *staged) {
    const int columns = (int)(tile.x_end - tile.x) + Filter::SPAN_X - 1;
    const int rows = (int)(tile.y_end - tile.y) + min(Filter::SPAN_Y, Filter::HIGH_Y + 1 - dy) - 1;
#pragma unroll(BY_WALL ? 1 : 8)
    for (int i = threadIdx.x; i < rows * Filter::LINE; i += BLOCK_THREADS) {
        const int row = i / Filter::LINE, column = i % Filter::LINE;
        const Index x = tile.x + Filter::LOW_X + column, y = tile.y + dy + row, z = tile.z + dz;
        if (column < columns)
            staged[i] = BY_WALL ? Filter::by_wall(at, x, y, z) : Filter::inside(at, x, y, z);
    }
}

// The window's cells take turns at being its first, so that none is ever moved.
template <int KNOWN_COUNT>
PORTABLE void add_run(const real *cells, const real *weights, int count, real *sums) {
    real window[FILTER_CELLS];
#pragma unroll
    for (int i = 0; i < FILTER_CELLS - 1; i++)
        window[i] = cells[i];
#pragma unroll(KNOWN_COUNT &&KNOWN_COUNT <= 2 * FILTER_CELLS ? 2 : 1)
    for (int first = 0; first < count; first += FILTER_CELLS) {
#pragma unroll
        for (int tap = 0; tap < FILTER_CELLS; tap++) {
            if (first + tap >= count)
                return;
            window[(tap + FILTER_CELLS - 1) % FILTER_CELLS] = cells[first + tap + FILTER_CELLS - 1];
            const real weight = weights[first + tap];
#pragma unroll
            for (int i = 0; i < FILTER_CELLS; i++)
                sums[i] = multiply_add(weight, window[(tap + i) % FILTER_CELLS], sums[i]);
        }
    }
}

// Lanes take rows, which an odd LINE puts in different banks. The sums come back in the order of
// memory: number i is that of cell i * BLOCK_THREADS + threadIdx.x of the tile.
template <class Filter>
PORTABLE void sum_filter(const Context *at, FilterTile tile, bool by_wall, real *staged,
                         real *results) {
    real *own = staged + threadIdx.x % WARP_THREADS * Filter::LINE +
                threadIdx.x / WARP_THREADS * FILTER_CELLS;
    real sums[FILTER_CELLS];
#pragma unroll
    for (int i = 0; i < FILTER_CELLS; i++)
        sums[i] = -0.0F; // which makes the first fma a plain product
    int staged_y = 0, staged_z = 0;
#pragma unroll 1
    for (int number = 0; number < Filter::RUNS; number++) {
        const auto run = Filter::run(number);
        if (number == 0 || run.z != staged_z || (unsigned)(run.y - staged_y) >= Filter::SPAN_Y) {
            staged_y = run.y;
            staged_z = run.z;
            __syncthreads();
            if (by_wall)
                stage_operand<Filter, true>(at, tile, run.y, run.z, staged);
            else
                stage_operand<Filter, false>(at, tile, run.y, run.z, staged);
            __syncthreads();
        }
        add_run<Filter::COUNT>(own + (run.y - staged_y) * Filter::LINE + run.x - Filter::LOW_X,
                               Filter::weights() + run.first,
                               Filter::COUNT ? Filter::COUNT : run.count, sums);
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < FILTER_CELLS; i++)
        own[i] = sums[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < FILTER_CELLS; i++) {
        const unsigned cell = i * BLOCK_THREADS + threadIdx.x;
        results[i] = staged[cell / FILTER_WIDTH * Filter::LINE + cell % FILTER_WIDTH];
    }
}

// FINISH computes the stage's values at a cell from its sums, which lie FILTER_CELLS apart.
template <class Cells, auto FINISH, int STAGED, class... Filters, int BUFFERS>
PORTABLE void filter_map(const Argument<BUFFERS> &argument) {
    __shared__ real staged[STAGED];
    const Work &work = argument.work;
    const Context at = context_of(argument);
    const unsigned blocks_x = Across<0>::count(work, FILTER_WIDTH);
    const unsigned blocks_y = Across<1>::count(work, WARP_THREADS);
    const unsigned rest = blockIdx.x / blocks_x;
    FilterTile tile;
    tile.x = Across<0>::begin(work) + (Index)(blockIdx.x % blocks_x) * FILTER_WIDTH;
    tile.y = DIMENSIONS == 2 ? (Index)work.begin + (Index)rest * WARP_THREADS
                             : Across<1>::begin(work) + (Index)(rest % blocks_y) * WARP_THREADS;
    tile.z = DIMENSIONS == 2 ? 0 : (Index)work.begin + (Index)(rest / blocks_y);
    tile.x_end = min(tile.x + FILTER_WIDTH, Across<0>::end(work));
    tile.y_end =
        min(tile.y + WARP_THREADS, DIMENSIONS == 2 ? (Index)work.end : Across<1>::end(work));
    const bool by_wall = !Cells::is_inside(tile.x, tile.y, tile.z) ||
                         !Cells::is_inside(tile.x_end - 1, tile.y_end - 1, tile.z);

    await_previous_kernel();
    real sums[sizeof...(Filters) * FILTER_CELLS];
    int filter = 0;
    (sum_filter<Filters>(&at, tile, by_wall, staged, sums + FILTER_CELLS * filter++), ...);
#pragma unroll 4
    for (int i = 0; i < FILTER_CELLS; i++) {
        const unsigned cell = i * BLOCK_THREADS + threadIdx.x;
        const Index x = tile.x + cell % FILTER_WIDTH, y = tile.y + cell / FILTER_WIDTH;
        if (x >= tile.x_end || y >= tile.y_end)
            continue;
        real values[Cells::VALUES];
        FINISH(&at, x, y, tile.z, sums + i, values);
#pragma unroll
        for (int value = 0; value < Cells::VALUES; value++)
            at.buffers[Cells::INPUTS + value][place(x, y, tile.z)] = values[value];
    }
}
