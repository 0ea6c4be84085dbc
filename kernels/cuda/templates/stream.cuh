// The streaming kernel: several iterations of a sweep in one pass over memory. It follows
// stream_tile.cuh. Generated text comes after it with the loop bodies: what a thread does with one
// slice, in one trip of its loop.
//
// One slice of a block's tile. Each thread keeps a patch, its register tile, at every time level.
// Neighbours along x come by shuffles, and those along y through halo rows in shared memory. The
// margin is as wide as all time levels reach together.
//
//      +--------------------------------------+
//      | margin: loaded, computed, not stored |
//      |    +------+------+------+------+     |
//    y |    |patch |patch |patch |patch |     |
//      |    +======+======+======+======+ <-- |-- halo rows
//      |    |patch |patch |patch |patch |     |
//      |    +------+------+------+------+     |
//      +--------------------------------------+
//                         x
//
// The block marches along the slowest axis. Each time level trails the one before by its reach:
//
//    slices    ... 4   5   6   7   8   9  10
//    level 0               .   .   #   o  o      o loading, in a ring in shared memory
//    level 1           .   .   #                 # new in this trip
//    level 2               #--> stored           . kept in registers
//
// In 2D a slice is a row, and a block may chain several warps as pipeline stages. Each makes LEVELS
// iterations, and passes its slices to the next through shared memory.

constexpr int FIRST_HALO_ROW = HALO_ROWS_AT + HALO_ROW_PADDING,
              HALO_ROW_SET = HALO_ROWS * HALO_ROW + 2 * HALO_ROW_PADDING;

// A bool in a register of its own, with all bits equal. The few predicates cannot hold a patch's
// bools from trip to trip, and packing them into bits costs more than the step.
struct Mask {
    uint32_t bits;

    INLINE Mask(bool value) : bits(value ? ~0U : 0) {
#ifdef __CUDA_ARCH__
        asm("" : "+r"(bits));
#endif
    }

    INLINE operator bool() const {
        return bits != 0;
    }

    template <class T> INLINE T choose(T then, T otherwise) const {
        uint32_t words[2][sizeof(T) / 4];
        memcpy(words[0], &then, sizeof then);
        memcpy(words[1], &otherwise, sizeof then);
        UNROLLED for (unsigned i = 0; i < sizeof(T) / 4; i++) words[0][i] =
            (words[0][i] & bits) | (words[1][i] & ~bits);
        memcpy(&then, words[0], sizeof then);
        return then;
    }
};

// Computes slices [begin, end) of a tile. Until a level has seen enough slices it computes
// nonsense, which reaches no owned cell.
template <class Body>
static INLINE void march(const Arguments &arguments, const Tile &tile, int begin, int end) {
    // How far each pipeline stage is behind the one before it.
    constexpr int DELAY = Body::result_lag(0) - Body::input_lag(0) + 1;
    int first = begin - tile.pipe_stages * LEVELS * REACH;
    int trips = end - first + Body::LAG + (tile.pipe_stages - 1) * DELAY;

    if (tile.pipe_stage == 0)
        for (int ahead = 0; ahead < RING - 1; ahead++)
            fetch<Body>(arguments, tile, ahead * SLOT, first + ahead, begin, end);
    // A later pipeline stage sits out the trips that would bring it only nonsense.
    int trip = 0;
    for (; trip + Body::UNROLL <= tile.pipe_stage * (DELAY + LEVELS * REACH); trip += Body::UNROLL)
        UNROLLED for (int i = 0; i < Body::UNROLL; i++) block_barrier();

    Body body;
    body.start(tile.context);

    int handed = HANDED + 2 * tile.pipe_stage * SLOT;
    int newest = (RING - 1) * SLOT;
    _Pragma("unroll 1") for (; trip < trips; trip += Body::UNROLL) {
        UNROLLED for (int i = 0; i < Body::UNROLL; i++) {
            int parity = Body::UNROLL % 2 ? (trip + i) & 1 : i & 1;
            int at = first + trip + i - tile.pipe_stage * DELAY;
            int source = handed - (1 + parity) * SLOT;
            if (tile.pipe_stage == 0) {
                copies_wait<RING - 2>();
                fetch<Body>(arguments, tile, newest, at + RING - 1, begin, end);
                newest = newest == (RING - 1) * SLOT ? 0 : newest + SLOT;
                source = newest;
            }
            Patch inputs[INPUTS], results[RESULTS];
            take_patches(tile, source, inputs);
            March here = {
                at, shared_chunks(tile.halo_row, FIRST_HALO_ROW + parity * HALO_ROW_SET),
                shared_chunks(tile.halo_row, FIRST_HALO_ROW + (1 - parity) * HALO_ROW_SET)};
            body.advance(tile.context, here, inputs, results);
            int target = handed + (PIPE_STAGES > 1 ? parity * SLOT : 0);
            if (HANDS_OVER)
                hand_over(tile, target, results);
            if (tile.pipe_stage == tile.pipe_stages - 1)
                store<Body>(arguments, tile, results, target, at, begin, end);
            block_barrier();
        }
    }
    copies_wait<0>();
}

// Computes a flat tile. With several pipeline stages, the first results are the inputs.
template <class Body> static INLINE void stay(const Arguments &arguments, const Tile &tile) {
    Patch inputs[INPUTS], results[RESULTS];
    fetch<Body>(arguments, tile, 0, 0, 0, 1);
    fetch_numbers(arguments.launch.pipe_stages);
    copies_wait<0>();
    take_patches(tile, 0, inputs);
    Context context = tile.context;
    int pipe_stage = 0;
    _Pragma("unroll 1") do {
        Chunk *halo_rows =
            shared_chunks(tile.halo_row, FIRST_HALO_ROW + (pipe_stage & 1) * HALO_ROW_SET);
        Body body;
        body.start(context);
        body.advance(context, {0, halo_rows, halo_rows}, inputs, results);
        UNROLLED for (int input = 0; input < INPUTS; input++) inputs[input] = results[input];
        (COUNTS_STEPS ? context.step : context.pass) += LEVELS;
        context.clock += COUNTS_STEPS ? LEVELS * CLOCK_COLUMNS : 0;
    }
    while (++pipe_stage < tile.pipe_stages)
        ;
    if (CHUNKS > 1)
        hand_over(tile, 0, results);
    store<Body>(arguments, tile, results, 0, 0, 0, 1);
}

template <class Body>
static INLINE void compute(const Arguments &arguments, const Tile &tile, int begin, int end) {
    if constexpr (FLAT)
        stay<Body>(arguments, tile);
    else
        march<Body>(arguments, tile, begin, end);
}

// Cells that are never loaded matter to no result, but they must not be rare operands.
static INLINE void fill_shared_with_ones() {
    Chunk ones;
    UNROLLED for (int i = 0; i < CHUNK_CELLS; i++) ones.cell[i] = 1;
    for (unsigned at = threadIdx.x + THREADS * threadIdx.y; at < SHARED_CHUNKS;
         at += THREADS * blockDim.y)
        ((Chunk *)shared)[at] = ones;
    __syncthreads();
}

template <class A, class B> constexpr bool SAME = false;
template <class A> constexpr bool SAME<A, A> = true;

// `Inner` meets no wall, `Side` those beside a tile, and `End` those that the march runs into too.
template <class Inner, class Side, class End>
static INLINE void stream(const Arguments &arguments) {
    const StreamLaunch &launch = arguments.launch;
    Tile tile = find_tile(launch);
    int begin = 0, end = 1;
    if (MARCHES) {
        begin = launch.begin + (int)blockIdx.z * launch.span - launch.lead;
        end = min(begin + launch.span, launch.end);
        begin = max(begin, launch.begin);
    }
    if (SLOW_PATHS)
        fill_shared_with_ones();
    // Starting any earlier would crowd the blocks onto the multiprocessors that have room first.
    await_last_launch(launch.leads_cones);
    // The slower body takes only the slices near a wall, unless a second start would cost more.
    constexpr bool HAS_ENDS = MARCHES && !PERIODIC_SLICES && !SAME<Inner, End>;
    int near = tile.pipe_stages * LEVELS * REACH + 1;
    bool cuts = HAS_ENDS && end - begin > launch.uncut;
    for (int stop; begin < end; begin = stop) {
        stop = end;
        if (cuts && begin < SLICES - near)
            stop = begin < near ? near : min(end, SLICES - near);
        bool at_end = HAS_ENDS && (begin < near || stop > SLICES - near);
        if (SAME<Inner, End> || at_end || (SAME<Side, End> && tile.at_side))
            compute<End>(arguments, tile, begin, stop);
        else if (!SAME<Inner, Side> && !SAME<Side, End> && tile.at_side)
            compute<Side>(arguments, tile, begin, stop);
        else
            compute<Inner>(arguments, tile, begin, stop);
    }
}
