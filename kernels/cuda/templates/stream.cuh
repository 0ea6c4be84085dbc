// The streaming kernel: several iterations of a sweep in one pass over memory. The terms are those
// of kernels/cuda/stream/shape.h. Generated text supplies `real` and the constants before this, and
// after it the rules: what a thread does with one slice.

#define UNROLLED _Pragma("unroll")
#define INLINE __device__ __forceinline__

constexpr int CHUNK_CELLS = 16 / sizeof(real), CHUNKS = CELLS_X / CHUNK_CELLS;
constexpr int THREADS = THREADS_X * THREADS_Y;
constexpr int WIDTH = CELLS_X * THREADS_X, HEIGHT = CELLS_Y * THREADS_Y;
constexpr int64_t SLICE_CELLS = DIMENSIONS == 1 ? 0 : (int64_t)PITCH * SIZE_Y;
constexpr bool HANDS_OVER = STATIONS > 1 || CHUNKS > 1;
// Where x wraps at a size that is no whole number of chunks, a wrapped chunk is not aligned.
constexpr bool WRAPS_X = PERIODIC_X && !(DIMENSIONS == 1 && SPLIT);
// At a wall, such a chunk brings the row's padding, which could keep a warp on a slow path.
constexpr bool RAGGED = (WRAPS_X || SLOW_PATHS) && SIZE_X % CHUNK_CELLS != 0;
constexpr bool WRAPS_SLICES = PERIODIC_SLICES && !SPLIT;

struct __align__(16) Chunk {
    real cell[CHUNK_CELLS];
};

extern __shared__ __align__(16) char shared[];

struct Patch {
    Chunk chunk[CELLS_Y][CHUNKS];
};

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

// Buffers point at where cell (0, 0, 0) would be. A result that is not to be stored has none.
struct Arguments {
    StreamLaunch launch;
    real *inputs[INPUTS], *results[RESULTS];
};

// What a rule knows of its patch and its first level.
struct Context {
    int origin[2];
    int64_t step, pass;
    const double *clock, *scalars;
};

// What a rule knows of one slice. Seams are the thread's own, those of its neighbours near them.
struct Walk {
    int slice;
    Chunk *publish;
    const Chunk *published;
};

// In global memory, the threads of a row take its chunks in turn, so that accesses coalesce.
// Shared memory sorts them into patches.
struct Tile {
    Context context;
    int station, stations;
    // Where the chunks that this thread moves lie in a slice: the first, and the others from it.
    // Those are constants unless an axis wraps.
    int offset, along_x[CHUNKS], along_y[CELLS_Y];
    unsigned held, owned; // a bit for each chunk: it is in memory; this tile stores it
    int first_x;          // of the first chunk
    // Addresses in shared memory, were a line or a seam at its start: of the first chunk that this
    // thread moves, of its patch, and of its place in the seam.
    unsigned moved, patch, seam;
    bool at_side, ragged;
};

static INLINE int wrap(int index, int size) {
    int rest = index % size;
    return rest < 0 ? rest + size : rest;
}

static INLINE int wrap_slice(int slice) {
    if (SLICES < STATIONS * LEVELS * REACH)
        return wrap(slice, SLICES);
    return slice < 0 ? slice + SLICES : slice >= SLICES ? slice - SLICES : slice;
}

// One chunk in nine is padding where a patch's stride would share banks.
static INLINE int padded(int chunk) {
    return LINE > THREADS * CHUNKS ? chunk + chunk / 8 : chunk;
}

// Hides where a value came from. Short of registers, the compiler would else work it out anew in
// every turn, from slow special registers.
static INLINE unsigned kept(unsigned value) {
    return __shfl_sync(~0U, value, (int)(threadIdx.x % 32));
}

static INLINE unsigned shared_address(int chunk) {
#ifdef __CUDA_ARCH__
    return kept((unsigned)__cvta_generic_to_shared(shared) + chunk * sizeof(Chunk));
#else
    return chunk * sizeof(Chunk);
#endif
}

static INLINE Chunk *shared_chunks(unsigned address, int chunks_on) {
    address += chunks_on * (int)sizeof(Chunk);
#ifdef __CUDA_ARCH__
    return (Chunk *)__cvta_shared_to_generic(address);
#else
    return (Chunk *)(shared + address);
#endif
}

// Starts a copy to shared memory. Before sm_80 it also finishes it.
template <class Item> static INLINE void copy_start(Item *to, const Item *from) {
#if __CUDA_ARCH__ >= 800
    unsigned address = (unsigned)__cvta_generic_to_shared(to);
    if (sizeof(Item) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from),
                     "n"(sizeof(Item))
                     : "memory");
#else
    *to = *from;
#endif
}

static INLINE void copies_close_group() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

template <int PENDING> static INLINE void copies_wait() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
    if (CHUNKS > 1)
        __syncwarp();
}

static INLINE void block_barrier() {
    if (STATIONS > 1 || (SEAMS > 0 && THREADS > 32))
        __syncthreads();
    else if (SEAMS > 0)
        __syncwarp();
}

// Whether tile `number`, which starts at `origin`, owns an index. A margin at a wall is owned.
static INLINE bool owns(int index, int number, int origin, int width, int stride, int margin,
                        int size, bool periodic) {
    int begin = !periodic && number == 0 ? 0 : origin + margin;
    int end = !periodic && origin + width >= size ? size : min(origin + margin + stride, size);
    return index >= begin && index < end;
}

// What lies beyond a wall is never used, and so not loaded.
static INLINE void place_chunks(Tile &tile, const StreamLaunch &launch, int column, int left,
                                int top) {
    constexpr bool WRAPS_CHUNKS = WRAPS_X && !RAGGED;
    int low = DIMENSIONS == 1 ? launch.held_begin : 0;
    int high = DIMENSIONS == 1 ? launch.held_end : SIZE_X;
    int first_x = WRAPS_CHUNKS ? wrap(tile.first_x, SIZE_X) : tile.first_x;
    int first_y = PERIODIC_Y ? wrap(tile.context.origin[1], SIZE_Y) : tile.context.origin[1];
    tile.offset = first_x + first_y * PITCH;
    tile.held = tile.owned = 0;
    UNROLLED for (int j = 0; j < CELLS_Y; j++) UNROLLED for (int k = 0; k < CHUNKS; k++) {
        int across = k * THREADS_X * CHUNK_CELLS;
        int x = tile.first_x + across, y = tile.context.origin[1] + j;
        tile.along_x[k] = WRAPS_CHUNKS && k ? wrap(x, SIZE_X) - first_x : across;
        tile.along_y[j] = (PERIODIC_Y && j ? wrap(y, SIZE_Y) - first_y : j) * PITCH;
        bool held = (WRAPS_X ? !RAGGED || x < SIZE_X + MARGIN_X : x >= low && x < high) &&
                    (DIMENSIONS < 3 || PERIODIC_Y || (y >= 0 && y < SIZE_Y));
        bool owned = owns(x, column, left, WIDTH, STRIDE_X, MARGIN_X, SIZE_X, PERIODIC_X) &&
                     owns(y, blockIdx.y, top, HEIGHT, STRIDE_Y, MARGIN_Y, SIZE_Y, PERIODIC_Y) &&
                     (DIMENSIONS > 1 || (x + CHUNK_CELLS > launch.begin && x < launch.end));
        tile.held |= (unsigned)held << (j * CHUNKS + k);
        tile.owned |= (unsigned)owned << (j * CHUNKS + k);
    }
    tile.offset = (int)kept(tile.offset);
    tile.held = WRAPS_CHUNKS && (DIMENSIONS < 3 || PERIODIC_Y) ? ~0U : kept(tile.held);
    tile.owned = kept(tile.owned);
}

static INLINE Tile find_tile(const StreamLaunch &launch) {
    int lane = threadIdx.x % THREADS_X, row = THREADS_Y > 1 ? threadIdx.x / THREADS_X : 0;
    int column = (DIMENSIONS == 1 ? launch.first_tile : 0) + blockIdx.x;
    int left = FIRST_X + column * STRIDE_X, top = FIRST_Y + blockIdx.y * STRIDE_Y;
    Tile tile;
    // The shuffle tells the compiler that a warp agrees on its station.
    tile.station = STATIONS > 1 ? __shfl_sync(~0U, (int)threadIdx.y, 0) : 0;
    tile.stations = STATIONS > 1 ? blockDim.y : 1;
    int steps = COUNTS_STEPS ? tile.station * LEVELS : 0;
    tile.context = {
        {(int)kept(left + lane * CELLS_X), DIMENSIONS == 3 ? (int)kept(top + row * CELLS_Y) : 0},
        launch.step + steps,
        launch.pass + (COUNTS_STEPS ? 0 : tile.station * LEVELS),
        launch.clock + steps * CLOCK_COLUMNS,
        launch.scalars};
    tile.first_x = left + lane * CHUNK_CELLS;
    tile.seam = shared_address(threadIdx.x);
    tile.moved = CHUNKS > 1 ? shared_address(padded(row * THREADS_X * CHUNKS + lane)) : tile.seam;
    tile.patch = CHUNKS > 1 ? shared_address(padded(threadIdx.x * CHUNKS)) : tile.seam;
    tile.at_side = (!PERIODIC_X && (left <= 0 || left + WIDTH >= SIZE_X)) ||
                   (DIMENSIONS == 3 && !PERIODIC_Y && (top <= 0 || top + HEIGHT >= SIZE_Y));
    tile.ragged = RAGGED && (left < 0 || left + WIDTH > SIZE_X);
    place_chunks(tile, launch, column, left, top);
    return tile;
}

// Where a thread's first chunk of a slice lies. The compiler is kept from taking the sum apart, so
// that it reaches the other chunks by constant offsets.
static INLINE real *first_chunk(real *buffer, const Tile &tile, int slice) {
    real *cells = buffer + slice * SLICE_CELLS + tile.offset;
#ifdef __CUDA_ARCH__
    asm("" : "+l"(cells));
    __builtin_assume(__isGlobal(cells));
#endif
    return cells;
}

static INLINE int chunk_slot(int patch, int j) {
    return (patch * CELLS_Y + j) * LINE;
}

// Starts to load the chunks of one slice that have a bit in `wanted`.
template <bool UNALIGNED>
static INLINE void fetch_patch(const Tile &tile, const real *first, int slot, unsigned wanted) {
    UNROLLED for (int j = 0; j < CELLS_Y; j++) UNROLLED for (int k = 0; k < CHUNKS; k++) {
        Chunk *to = shared_chunks(tile.moved, slot + chunk_slot(0, j) + padded(k * THREADS_X));
        const real *from = first + (tile.along_y[j] + tile.along_x[k]);
        int x = tile.first_x + tile.along_x[k];
        if (!(wanted >> (j * CHUNKS + k) & 1))
            continue;
        if (UNALIGNED && (x < 0 || x + CHUNK_CELLS > SIZE_X)) {
            int inside = wrap(x, SIZE_X);
            UNROLLED for (int i = 0; i < CHUNK_CELLS; i++) {
                if (WRAPS_X || x + i < SIZE_X)
                    copy_start(&to->cell[i], from + (inside - x));
                inside = inside + 1 == SIZE_X ? 0 : inside + 1;
            }
        } else {
            copy_start(to, (const Chunk *)from);
        }
    }
}

// Starts to load what the first station needs when the walk is at `at`.
template <class Rule>
static INLINE void fetch(const Arguments &arguments, const Tile &tile, int slot, int at, int begin,
                         int end) {
    UNROLLED for (int input = 0; input < INPUTS; input++) {
        int slice = at - Rule::input_lag(input);
        if (!(Rule::READS >> input & 1))
            continue;
        const real *first =
            first_chunk(arguments.inputs[input], tile, WRAPS_SLICES ? wrap_slice(slice) : slice);
        unsigned wanted = Rule::READS_MARGINS >> input & 1 ? tile.held : tile.owned;
        int low = begin - tile.stations * Rule::input_halo(input);
        int high = end + tile.stations * Rule::input_halo(input);
        if (DIMENSIONS > 1 && !WRAPS_SLICES) {
            low = max(low, arguments.launch.held_begin);
            high = min(high, arguments.launch.held_end);
        }
        wanted = (unsigned)(slice - low) < (unsigned)(high - low) ? wanted : 0;
        if (tile.ragged)
            fetch_patch<true>(tile, first, slot + chunk_slot(input, 0), wanted);
        else
            fetch_patch<false>(tile, first, slot + chunk_slot(input, 0), wanted);
    }
    copies_close_group();
}

// Stores the results for slices in [begin, end), from `slot` if they were handed over.
template <class Rule>
static INLINE void store(const Arguments &arguments, const Tile &tile, const Patch *results,
                         int slot, int at, int begin, int end) {
    if (CHUNKS > 1)
        __syncwarp();
    UNROLLED for (int result = 0; result < RESULTS; result++) {
        int slice = at - Rule::result_lag(result);
        bool stores = (STATIONS == 1 || arguments.results[result]) &&
                      (unsigned)(slice - begin) < (unsigned)(end - begin);
        unsigned wanted = stores ? tile.owned : 0;
        real *cells = first_chunk(arguments.results[result], tile, slice);
        UNROLLED for (int j = 0; j < CELLS_Y; j++) UNROLLED for (int k = 0; k < CHUNKS; k++) {
            int place = slot + chunk_slot(result, j) + padded(k * THREADS_X);
            Chunk chunk =
                CHUNKS > 1 ? *shared_chunks(tile.moved, place) : results[result].chunk[j][k];
            if (wanted >> (j * CHUNKS + k) & 1)
                *(Chunk *)(cells + (tile.along_y[j] + tile.along_x[k])) = chunk;
        }
    }
}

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
    constexpr int FIRST_SEAM = SEAMS_AT + SEAM_PADDING,
                  SEAM_SET = SEAMS * THREADS + 2 * SEAM_PADDING;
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
            UNROLLED for (int input = 0; input < INPUTS; input++)
                UNROLLED for (int j = 0; j < CELLS_Y; j++) UNROLLED for (int k = 0; k < CHUNKS; k++)
                    inputs[input]
                        .chunk[j][k] = shared_chunks(tile.patch, source)[chunk_slot(input, j) + k];
            Walk here = {at, shared_chunks(tile.seam, FIRST_SEAM + parity * SEAM_SET),
                         shared_chunks(tile.seam, FIRST_SEAM + (1 - parity) * SEAM_SET)};
            rule.advance(tile.context, here, inputs, results);
            int target = handed + (STATIONS > 1 ? parity * SLOT : 0);
            UNROLLED for (int result = 0; HANDS_OVER && result < RESULTS; result++)
                UNROLLED for (int j = 0; j < CELLS_Y; j++) UNROLLED for (int k = 0; k < CHUNKS; k++)
                    shared_chunks(tile.patch, target)[chunk_slot(result, j) + k] =
                        results[result].chunk[j][k];
            if (tile.station == tile.stations - 1)
                store<Rule>(arguments, tile, results, target, at, begin, end);
            block_barrier();
        }
    }
    copies_wait<0>();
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
    if (DIMENSIONS > 1) {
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
    constexpr bool HAS_ENDS = DIMENSIONS > 1 && !PERIODIC_SLICES && !SAME<Inner, End>;
    int near = tile.stations * LEVELS * REACH + 1;
    bool cuts = HAS_ENDS && end - begin > CUT_RATIO * near;
    for (int stop; begin < end; begin = stop) {
        stop = end;
        if (cuts && begin < SLICES - near)
            stop = begin < near ? near : min(end, SLICES - near);
        bool at_end = HAS_ENDS && (begin < near || stop > SLICES - near);
        if (SAME<Inner, End> || at_end || (SAME<Side, End> && tile.at_side))
            walk<End>(arguments, tile, begin, stop);
        else if (!SAME<Inner, Side> && !SAME<Side, End> && tile.at_side)
            walk<Side>(arguments, tile, begin, stop);
        else
            walk<Inner>(arguments, tile, begin, stop);
    }
}
