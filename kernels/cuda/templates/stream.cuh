// The streaming kernel: several iterations of a sweep in one pass over memory. It follows
// stream_tile.cuh. Generated text comes after it with the rules: what a thread does with one slice.

constexpr int FIRST_SEAM = SEAMS_AT + SEAM_PADDING, SEAM_SET = SEAMS * THREADS + 2 * SEAM_PADDING;

// A bool in a register of its own, with all bits equal. The few predicates cannot hold a patch's
// bools from turn to turn, and packing them into bits costs more than the step.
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
template <class Rule>
static INLINE void walk(const Arguments &arguments, const Tile &tile, int begin, int end) {
    // How far each station is behind the one before it.
    constexpr int DELAY = Rule::result_lag(0) - Rule::input_lag(0) + 1;
    int first = begin - tile.stations * LEVELS * REACH;
    int turns = end - first + Rule::LAG + (tile.stations - 1) * DELAY;

    if (tile.station == 0)
        for (int ahead = 0; ahead < RING - 1; ahead++)
            fetch<Rule>(arguments, tile, ahead * SLOT, first + ahead, begin, end);
    // A later station sits out the turns that would bring it only nonsense.
    int turn = 0;
    for (; turn + Rule::UNROLL <= tile.station * (DELAY + LEVELS * REACH); turn += Rule::UNROLL)
        UNROLLED for (int i = 0; i < Rule::UNROLL; i++) block_barrier();

    Rule rule;
    rule.start(tile.context);

    int handed = HANDED + 2 * tile.station * SLOT;
    int newest = (RING - 1) * SLOT;
    _Pragma("unroll 1") for (; turn < turns; turn += Rule::UNROLL) {
        UNROLLED for (int i = 0; i < Rule::UNROLL; i++) {
            int parity = Rule::UNROLL % 2 ? (turn + i) & 1 : i & 1;
            int at = first + turn + i - tile.station * DELAY;
            int source = handed - (1 + parity) * SLOT;
            if (tile.station == 0) {
                copies_wait<RING - 2>();
                fetch<Rule>(arguments, tile, newest, at + RING - 1, begin, end);
                newest = newest == (RING - 1) * SLOT ? 0 : newest + SLOT;
                source = newest;
            }
            Patch inputs[INPUTS], results[RESULTS];
            take_patches(tile, source, inputs);
            Walk here = {at, shared_chunks(tile.seam, FIRST_SEAM + parity * SEAM_SET),
                         shared_chunks(tile.seam, FIRST_SEAM + (1 - parity) * SEAM_SET)};
            rule.advance(tile.context, here, inputs, results);
            int target = handed + (STATIONS > 1 ? parity * SLOT : 0);
            if (HANDS_OVER)
                hand_over(tile, target, results);
            if (tile.station == tile.stations - 1)
                store<Rule>(arguments, tile, results, target, at, begin, end);
            block_barrier();
        }
    }
    copies_wait<0>();
}

// Computes a flat tile. With several stations, the first results are the inputs.
template <class Rule> static INLINE void stay(const Arguments &arguments, const Tile &tile) {
    Patch inputs[INPUTS], results[RESULTS];
    fetch<Rule>(arguments, tile, 0, 0, 0, 1);
    copies_wait<0>();
    take_patches(tile, 0, inputs);
    Context context = tile.context;
    int station = 0;
    _Pragma("unroll 1") do {
        Chunk *seams = shared_chunks(tile.seam, FIRST_SEAM + (station & 1) * SEAM_SET);
        Rule rule;
        rule.start(context);
        rule.advance(context, {0, seams, seams}, inputs, results);
        UNROLLED for (int input = 0; input < INPUTS; input++) inputs[input] = results[input];
        (COUNTS_STEPS ? context.step : context.pass) += LEVELS;
        context.clock += COUNTS_STEPS ? LEVELS * CLOCK_COLUMNS : 0;
    }
    while (++station < tile.stations)
        ;
    if (CHUNKS > 1)
        hand_over(tile, 0, results);
    store<Rule>(arguments, tile, results, 0, 0, 0, 1);
}

template <class Rule>
static INLINE void compute(const Arguments &arguments, const Tile &tile, int begin, int end) {
    if constexpr (FLAT)
        stay<Rule>(arguments, tile);
    else
        walk<Rule>(arguments, tile, begin, end);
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

// `Inner` meets no wall, `Side` those beside a tile, and `End` those that the walk runs into too.
template <class Inner, class Side, class End>
static INLINE void stream(const Arguments &arguments) {
    const StreamLaunch &launch = arguments.launch;
    Tile tile = find_tile(launch);
    int begin = 0, end = 1;
    if (WALKS) {
        begin = launch.begin + (int)blockIdx.z * launch.span - launch.lead;
        end = min(begin + launch.span, launch.end);
        begin = max(begin, launch.begin);
    }
    if (SLOW_PATHS)
        fill_shared_with_ones();
// This launch overlaps the end of the last. Starting it any earlier would crowd its blocks onto
// the multiprocessors that have room first.
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
    // The slower rule takes only the slices near a wall, unless a second start would cost more.
    constexpr bool HAS_ENDS = WALKS && !PERIODIC_SLICES && !SAME<Inner, End>;
    int near = tile.stations * LEVELS * REACH + 1;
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
