// Reductions, in the order of partial.h. Each block gathers partials in shared memory and merges
// them into the accumulator. The last block to do so finishes them.

constexpr unsigned ALL_LANES = ~0U;
constexpr int BLOCK_WARPS = BLOCK_THREADS / WARP_THREADS;

PORTABLE double extreme_of(double a, double b, bool minimum) {
    return minimum ? cusim_min(a, b) : cusim_max(a, b);
}

PORTABLE float extreme_of(float a, float b, bool minimum) {
#if __CUDA_ARCH__ >= 800
    if (minimum)
        asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    else
        asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#else
    return minimum ? cusim_minf(a, b) : cusim_maxf(a, b);
#endif
}

PORTABLE void add_exactly(Partial *partial, double value, bool shrunk) {
    Term term = partial_term(value, shrunk);
#pragma unroll
    for (int i = 0; i < TERM_WORDS; i++)
        if (term.amount[i])
            atomicAdd(&partial->word[term.first + i], term.amount[i]);
}

// The masks have a bit for each of COUNT reductions. The NARROW ones compare floats.
template <int COUNT, unsigned SUMS, unsigned MINIMA, unsigned NARROW> struct Tally {
    double wide[COUNT];
    float narrow[COUNT];
    Partial *partials; // the block's

    METHOD bool is_sum(int i) {
        return SUMS >> i & 1;
    }

    METHOD bool is_minimum(int i) {
        return MINIMA >> i & 1;
    }

    __device__ __forceinline__ Tally() {
        __shared__ Partial block_partials[COUNT];
        partials = block_partials;
        for (int i = threadIdx.x; i < COUNT * PARTIAL_WORDS; i += BLOCK_THREADS)
            partials[i / PARTIAL_WORDS].word[i % PARTIAL_WORDS] = 0;
        const double infinity = partial_real(0x7FF0000000000000ULL);
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            narrow[i] = (float)(wide[i] = is_minimum(i) ? infinity : -infinity);
        __syncthreads();
    }

    __device__ __forceinline__ void compare(int i, double value) {
        if (NARROW >> i & 1)
            narrow[i] = extreme_of(narrow[i], (float)value, is_minimum(i));
        else
            wide[i] = extreme_of(wide[i], value, is_minimum(i));
    }

    __device__ __forceinline__ void merge_extremes() {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            if (is_sum(i))
                continue;
#pragma unroll
            for (int bit = 1; bit < WARP_THREADS; bit *= 2)
                compare(i, NARROW >> i & 1 ? __shfl_xor_sync(ALL_LANES, narrow[i], bit)
                                           : __shfl_xor_sync(ALL_LANES, wide[i], bit));
            if (threadIdx.x % WARP_THREADS == 0)
                atomicMax(&partials[i].word[0],
                          partial_key(NARROW >> i & 1 ? narrow[i] : wide[i], is_minimum(i)));
        }
        __syncthreads();
    }

    // True in the last block to come, which takes the totals and leaves the accumulator empty.
    __device__ __forceinline__ bool merge_into(Accumulator *accumulator) {
        __shared__ bool last;
        for (int i = threadIdx.x; i < COUNT * PARTIAL_WORDS; i += BLOCK_THREADS) {
            int which = i / PARTIAL_WORDS, word = i % PARTIAL_WORDS;
            uint64_t mine = partials[which].word[word];
            if (mine && is_sum(which))
                atomicAdd(&accumulator->partials[which].word[word], mine);
            else if (mine)
                atomicMax(&accumulator->partials[which].word[word], mine);
        }
        __threadfence();
        __syncthreads();
        if (threadIdx.x == 0)
            last = atomicAdd(&accumulator->finished_blocks, 1U) == gridDim.x - 1;
        __syncthreads();
        if (!last)
            return false;
        __threadfence();
        for (int i = threadIdx.x; i < COUNT * PARTIAL_WORDS; i += BLOCK_THREADS) {
            int which = i / PARTIAL_WORDS, word = i % PARTIAL_WORDS;
            partials[which].word[word] = atomicExch(&accumulator->partials[which].word[word], 0ULL);
        }
        if (threadIdx.x == 0)
            accumulator->finished_blocks = 0;
        __syncthreads();
        return true;
    }

    // By one warp, which finds the few limbs in use so that rounding is short.
    __device__ __forceinline__ void set_scalar(int i, const Work &work) {
        int lane = threadIdx.x % WARP_THREADS, low = LIMBS, high = 0;
        for (int limb = lane; limb < LIMBS; limb += WARP_THREADS) {
            if (partials[i].word[limb]) {
                low = min(low, limb);
                high = limb + 1;
            }
        }
#pragma unroll
        for (int bit = 1; bit < WARP_THREADS; bit *= 2) {
            low = min(low, __shfl_xor_sync(ALL_LANES, low, bit));
            high = max(high, __shfl_xor_sync(ALL_LANES, high, bit));
        }
        __syncwarp();
        if (lane == 0)
            work.scalars[work.targets[i]] =
                is_sum(i) ? partial_sum_of_limbs(&partials[i], low, high, work.factors[i],
                                                 work.divisors[i])
                          : partial_extreme(partials[i].word[0], is_minimum(i));
    }

    __device__ __forceinline__ void finish(const Work &work) {
        merge_extremes();
        if (gridDim.x > 1 && !merge_into(work.accumulator))
            return;
        if (work.results) {
            for (int i = threadIdx.x; i < COUNT * PARTIAL_WORDS; i += BLOCK_THREADS)
                work.results[i / PARTIAL_WORDS].word[i % PARTIAL_WORDS] =
                    partials[i / PARTIAL_WORDS].word[i % PARTIAL_WORDS];
            return;
        }
#pragma unroll 1
        for (int i = threadIdx.x / WARP_THREADS; i < COUNT; i += BLOCK_WARPS)
            set_scalar(i, work);
    }
};

// A warp sums WARP_THREADS * WIDTH of a run's lanes, from the cell at `tile` on. It loads for
// BATCH cells of each lane before it adds any.
template <class Cells, int BATCH, class Tally>
PORTABLE void sum_lanes(const Context *at, Tile tile, Tally &tally, double scale, double *sums) {
    constexpr int WIDTH = Cells::WIDTH, COUNT = Cells::VALUES;
    constexpr int LENGTH = NX < SUM_RUN ? NX : SUM_RUN;
    double lanes[WIDTH][COUNT] = {};
#pragma unroll 1
    for (int done = 0; done < LENGTH; done += BATCH * SUM_LANES) {
        Chunk chunks[BATCH][Cells::CHUNKS] = {};
#pragma unroll
        for (int trip = 0; trip < BATCH; trip++) {
            Index x = tile.x + done + trip * SUM_LANES;
            if (NX % SUM_RUN == 0 || x < NX)
                Cells::template load<false>(at, {x, tile.y, tile.z, 1}, chunks[trip]);
        }
#pragma unroll
        for (int trip = 0; trip < BATCH; trip++) {
            Index x = tile.x + done + trip * SUM_LANES;
            if (NX % SUM_RUN != 0 && x >= NX)
                continue;
            double values[1][WIDTH][COUNT];
            Cells::evaluate(at, x, tile.y, tile.z, chunks[trip], values);
#pragma unroll
            for (int cell = 0; cell < WIDTH; cell++) {
                if (NX % WIDTH != 0 && x + cell >= NX)
                    continue;
#pragma unroll
                for (int i = 0; i < COUNT; i++)
                    if (Tally::is_sum(i))
                        lanes[cell][i] = fma(values[0][cell][i], scale, lanes[cell][i]);
                    else
                        tally.compare(i, values[0][cell][i]);
            }
        }
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        if (!Tally::is_sum(i))
            continue;
        sums[i] = lanes[0][i];
        if constexpr (WIDTH >= 2)
            sums[i] += lanes[1][i];
        if constexpr (WIDTH == 4)
            sums[i] += lanes[2][i] + lanes[3][i];
#pragma unroll
        for (int bit = 1; bit < WARP_THREADS; bit *= 2)
            sums[i] += __shfl_xor_sync(ALL_LANES, sums[i], bit);
    }
}

// Each warp takes whole runs, in one, two or four shares of their lanes.
template <class Cells, class Tally, int BATCH, int BUFFERS>
PORTABLE void reduce_grid(const Argument<BUFFERS> &argument) {
    constexpr int COUNT = Cells::VALUES, SHARE = WARP_THREADS * Cells::WIDTH;
    const Work &work = argument.work;
    const uint64_t row_runs = Across<0>::count(work, SUM_RUN), rows = Across<1>::count(work, 1);
    const Context at = context_of(argument);
    const int lane = threadIdx.x % WARP_THREADS;
    Tally tally;
    await_previous_kernel();
    for (uint64_t run = work.begin + blockIdx.x * BLOCK_WARPS + threadIdx.x / WARP_THREADS;
         run < (uint64_t)work.end; run += gridDim.x * BLOCK_WARPS) {
        uint64_t row = run / row_runs;
        Tile tile = {Across<0>::begin(work) + (Index)(run % row_runs * SUM_RUN) +
                         lane * Cells::WIDTH,
                     Across<1>::begin(work) + (Index)(DIMENSIONS > 2 ? row % rows : row),
                     DIMENSIONS > 2 ? (Index)(row / rows) : 0};
        // A second round adds the sums that overflowed. Every lane has the same totals.
        unsigned pending = ~0U;
#pragma unroll 1
        for (bool shrunk = false; pending; shrunk = true, tile.x -= SUM_LANES) {
            double pair[COUNT] = {}, total[COUNT] = {};
#pragma unroll 1
            for (int share = 0; share < SUM_LANES / SHARE; share++, tile.x += SHARE) {
                double sums[COUNT] = {};
                sum_lanes<Cells, BATCH>(&at, tile, tally, shrunk ? RUN_SHRINK : 1, sums);
#pragma unroll
                for (int i = 0; i < COUNT; i++) {
                    pair[i] = share % 2 ? pair[i] + sums[i] : sums[i];
                    total[i] = share < 2 ? pair[i] : share == 3 ? total[i] + pair[i] : total[i];
                }
            }
            unsigned overflowed = 0;
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                if (!Tally::is_sum(i) || !(pending >> i & 1))
                    continue;
                if (!shrunk && !partial_is_finite(total[i]))
                    overflowed |= 1U << i;
                else if (lane == 0)
                    add_exactly(&tally.partials[i], total[i], shrunk);
            }
            pending = overflowed;
        }
    }
    tally.finish(work);
}

// The diagonal, with a thread for each cell.
template <class Cells, class Tally, int BUFFERS>
PORTABLE void reduce_line(const Argument<BUFFERS> &argument) {
    const Work &work = argument.work;
    const Context at = context_of(argument);
    Tally tally;
    await_previous_kernel();
    for (int64_t point = work.begin + blockIdx.x * BLOCK_THREADS + threadIdx.x; point < work.end;
         point += gridDim.x * BLOCK_THREADS) {
        double values[1][1][Cells::VALUES];
        Cells::evaluate(&at, (Index)point, DIMENSIONS > 1 ? (Index)point : 0,
                        DIMENSIONS > 2 ? (Index)point : 0, nullptr, values);
#pragma unroll
        for (int i = 0; i < Cells::VALUES; i++)
            if (Tally::is_sum(i))
                add_exactly(&tally.partials[i], values[0][0][i], false);
            else
                tally.compare(i, values[0][0][i]);
    }
    tally.finish(work);
}

// One value at some cells, with a thread for each.
template <class Cells, int BUFFERS> PORTABLE void probe_cells(const Argument<BUFFERS> &argument) {
    const Work &work = argument.work;
    const Context at = context_of(argument);
    const int number = blockIdx.x * BLOCK_THREADS + threadIdx.x;
    await_previous_kernel();
    if (number >= work.end)
        return;
    const Probe probe = work.probes[number];
    double values[1][1][Cells::VALUES];
    if (probe.is_owned)
        Cells::evaluate(&at, (Index)probe.cell[0], (Index)probe.cell[1], (Index)probe.cell[2],
                        nullptr, values);
    const uint64_t key = probe.is_owned ? partial_key(values[0][0][0], true) : 0;
    if (work.keys)
        work.keys[number] = key;
    else
        work.scalars[probe.scalar] = partial_extreme(key, true);
}
