// Where a streaming block's tile lies, and how its slices move between global memory, shared memory
// and patches. The terms are those of kernels/cuda/stream/shape.h. Generated text supplies `real`
// and the constants before this.

#define UNROLLED _Pragma("unroll")
#define INLINE __device__ __forceinline__

constexpr int CHUNK_CELLS = 16 / sizeof(real), CHUNKS = CELLS_X / CHUNK_CELLS;
constexpr bool TILES_Y = DIMENSIONS == 3 || FLAT, MARCHES = DIMENSIONS > 1 && !FLAT;
constexpr int THREADS = THREADS_X * THREADS_Y;
constexpr int WIDTH = CELLS_X * THREADS_X, HEIGHT = CELLS_Y * THREADS_Y;
constexpr int64_t SLICE_CELLS = MARCHES ? (int64_t)PITCH * ROWS : 0;
constexpr bool HANDS_OVER = PIPE_STAGES > 1 || CHUNKS > 1;
// Along an axis that ranks cut, halos hold the cells that wrap, and a launch takes a part.
constexpr bool WRAPS_X = PERIODIC_X && !CUT_X, WRAPS_Y = PERIODIC_Y && !CUT_Y;
constexpr bool PART_X = CUT_X || DIMENSIONS == 1;
// Where a row is no whole number of chunks, unaligned cells are loaded one by one: those that wrap,
// which are not aligned, and those that share a chunk with padding that might take a slow path.
constexpr int WHOLE_X = SIZE_X - SIZE_X % CHUNK_CELLS;
constexpr bool RAGGED = WHOLE_X < SIZE_X && (WRAPS_X || (SLOW_PATHS && !PART_X));
constexpr int UNALIGNED_MARGIN = WRAPS_X ? MARGIN_X : 0;
constexpr bool WRAPS_SLICES = PERIODIC_SLICES && !CUT_SLICES;

struct __align__(16) Chunk {
    real cell[CHUNK_CELLS];
};

extern __shared__ __align__(16) char shared[];

struct Patch {
    Chunk chunk[CELLS_Y][CHUNKS];
};

// Buffers point at where cell (0, 0, 0) would be. A result that is not to be stored has none.
struct Arguments {
    StreamLaunch launch;
    real *inputs[INPUTS], *results[RESULTS];
};

// What a body knows of its patch and its first level.
struct Context {
    int origin[2];
    int64_t step, pass;
    const double *clock, *scalars;
};

// What a body knows of one slice. Halo rows are the thread's own, those of its neighbours near
// them.
struct March {
    int slice;
    Chunk *publish;
    const Chunk *published;
};

// In global memory, the threads of a row take its chunks in turn, so that accesses coalesce.
// Shared memory sorts them into patches.
struct Tile {
    Context context;
    int pipe_stage, pipe_stages;
    // Where the chunks that this thread moves lie in a slice: the first, and the others from it.
    // Those are constants unless an axis wraps.
    int offset, along_x[CHUNKS], along_y[CELLS_Y];
    unsigned held, owned; // a bit for each chunk: it is in memory; this tile stores it
    int first_x;          // of the first chunk
    // Addresses in shared memory, were a line or a halo row at its start: of the first chunk that
    // this thread moves, of its patch, and of its place in the halo row.
    unsigned moved, patch, halo_row;
    bool at_side, ragged;
};

static INLINE int wrap(int index, int size) {
    int rest = index % size;
    return rest < 0 ? rest + size : rest;
}

static INLINE int wrap_slice(int slice) {
    if (SLICES < PIPE_STAGES * LEVELS * REACH)
        return wrap(slice, SLICES);
    return slice < 0 ? slice + SLICES : slice >= SLICES ? slice - SLICES : slice;
}

// One chunk in nine is padding where a patch's stride would share banks.
static INLINE int padded(int chunk) {
    return LINE > THREADS * CHUNKS ? chunk + chunk / 8 : chunk;
}

// Hides where a value came from. Short of registers, the compiler would else work it out anew in
// every trip, from slow special registers.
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

template <int PENDING> static INLINE void copies_wait() {
    copies_await<PENDING>();
    if (CHUNKS > 1 || RAGGED)
        __syncwarp();
}

static INLINE void block_barrier() {
    if ((PIPE_STAGES > 1 && !FLAT) || (HALO_ROWS > 0 && THREADS > 32))
        __syncthreads();
    else if (HALO_ROWS > 0)
        __syncwarp();
}

// Whether tile `number`, which starts at `origin`, owns an index. A margin at a wall is owned.
static INLINE bool owns(int index, int number, int origin, int width, int stride, int margin,
                        int size, bool periodic) {
    int begin = !periodic && number == 0 ? 0 : origin + margin;
    int end = !periodic && origin + width >= size ? size : min(origin + margin + stride, size);
    return index >= begin && index < end;
}

static INLINE bool holds_row(const StreamLaunch &launch, int y) {
    const StreamSide &side = launch.sides[1];
    return CUT_Y ? y >= side.held_begin && y < side.held_end : PERIODIC_Y || (unsigned)y < SIZE_Y;
}

// What lies beyond a wall or the halos is never used, and so not loaded.
static INLINE void place_chunks(Tile &tile, const StreamLaunch &launch, int column, int left,
                                int top) {
    constexpr bool WRAPS_CHUNKS = WRAPS_X && !RAGGED;
    [[maybe_unused]] const StreamSide *sides = launch.sides;
    int low = CUT_X ? sides[0].held_begin : 0;
    int high = RAGGED ? WHOLE_X : CUT_X ? sides[0].held_end : SIZE_X;
    int first_x = WRAPS_CHUNKS ? wrap(tile.first_x, SIZE_X) : tile.first_x;
    int first_y = WRAPS_Y ? wrap(tile.context.origin[1], SIZE_Y) : tile.context.origin[1];
    tile.offset = first_x + first_y * PITCH;
    tile.held = tile.owned = 0;
    UNROLLED for (int j = 0; j < CELLS_Y; j++) UNROLLED for (int k = 0; k < CHUNKS; k++) {
        int across = k * THREADS_X * CHUNK_CELLS;
        int x = tile.first_x + across, y = tile.context.origin[1] + j;
        tile.along_x[k] = WRAPS_CHUNKS && k ? wrap(x, SIZE_X) - first_x : across;
        tile.along_y[j] = (WRAPS_Y && j ? wrap(y, SIZE_Y) - first_y : j) * PITCH;
        bool held = (WRAPS_CHUNKS || (x >= low && x < high)) && (!TILES_Y || holds_row(launch, y));
        bool owned = owns(x, column, left, WIDTH, STRIDE_X, MARGIN_X, SIZE_X, PERIODIC_X) &&
                     owns(y, blockIdx.y, top, HEIGHT, STRIDE_Y, MARGIN_Y, SIZE_Y, PERIODIC_Y) &&
                     (!PART_X || (x >= sides[0].begin && x < sides[0].end)) &&
                     (!CUT_Y || (y >= sides[1].begin && y < sides[1].end));
        tile.held |= (unsigned)held << (j * CHUNKS + k);
        tile.owned |= (unsigned)owned << (j * CHUNKS + k);
    }
    tile.offset = (int)kept(tile.offset);
    tile.held = WRAPS_CHUNKS && (!TILES_Y || WRAPS_Y) ? ~0U : kept(tile.held);
    tile.owned = kept(tile.owned);
}

static INLINE Tile find_tile(const StreamLaunch &launch) {
    int lane = threadIdx.x % THREADS_X, row = THREADS_Y > 1 ? threadIdx.x / THREADS_X : 0;
    int column = blockIdx.x;
    int left = (PART_X ? launch.sides[0].first : FIRST_X) + column * STRIDE_X;
    int top = (CUT_Y ? launch.sides[1].first : FIRST_Y) + blockIdx.y * STRIDE_Y;
    Tile tile;
    // The shuffle tells the compiler that a warp agrees on its pipeline stage.
    tile.pipe_stage = PIPE_STAGES > 1 && !FLAT ? __shfl_sync(~0U, (int)threadIdx.y, 0) : 0;
    tile.pipe_stages = PIPE_STAGES > 1 ? launch.pipe_stages : 1;
    int steps = COUNTS_STEPS ? tile.pipe_stage * LEVELS : 0;
    tile.context = {
        {(int)kept(left + lane * CELLS_X), TILES_Y ? (int)kept(top + row * CELLS_Y) : 0},
        launch.step + steps,
        launch.pass + (COUNTS_STEPS ? 0 : tile.pipe_stage * LEVELS),
        launch.clock + steps * CLOCK_COLUMNS,
        launch.scalars};
    tile.first_x = left + lane * CHUNK_CELLS;
    tile.halo_row = shared_address(threadIdx.x);
    tile.moved =
        CHUNKS > 1 ? shared_address(padded(row * THREADS_X * CHUNKS + lane)) : tile.halo_row;
    tile.patch = CHUNKS > 1 ? shared_address(padded(threadIdx.x * CHUNKS)) : tile.halo_row;
    tile.at_side = (!PERIODIC_X && (left <= 0 || left + WIDTH >= SIZE_X)) ||
                   (TILES_Y && !PERIODIC_Y && (top <= 0 || top + HEIGHT >= SIZE_Y));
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

// A slice of one of the kernel's buffers, which are numbered as Packing's slots.
struct Slice {
    int number, index;
    real *buffer, *first; // first_chunk, which is of no use if it is packed
};

// For a packed buffer: finds the cell at x in row j of this thread's patch, if it is stored.
static INLINE bool find_packed(const Tile &tile, Slice slice, int x, int j, real **cell) {
    [[maybe_unused]] const int y = tile.context.origin[1] + j;
    const int at[3] = {WRAPS_X ? wrap(x, SIZE_X) : x,
                       !TILES_Y  ? slice.index
                       : WRAPS_Y ? wrap(y, SIZE_Y)
                                 : y,
                       slice.index};
    bool is_stored = true;
    *cell = slice.buffer;
    UNROLLED for (int axis = 0; axis < DIMENSIONS; axis++) {
        is_stored &= Packing::stores(slice.number, axis, at[axis]);
        *cell += Packing::offset(slice.number, axis, at[axis]);
    }
    return is_stored;
}

template <class Item>
static INLINE void fetch_packed(const Tile &tile, Slice slice, int x, int j, Item *to) {
    real *cell;
    if (find_packed(tile, slice, x, j, &cell))
        copy_start(to, (const Item *)cell);
    else
        *to = {};
}

// Starts to load the chunks of one slice that have a bit in `wanted`.
static INLINE void fetch_patch(const Tile &tile, Slice slice, int slot, unsigned wanted) {
    UNROLLED for (int j = 0; j < CELLS_Y; j++) UNROLLED for (int k = 0; k < CHUNKS; k++) {
        Chunk *to = shared_chunks(tile.moved, slot + chunk_slot(0, j) + padded(k * THREADS_X));
        if (!(wanted >> (j * CHUNKS + k) & 1))
            continue;
        if (Packing::is_packed(slice.number))
            fetch_packed(tile, slice, tile.first_x + k * THREADS_X * CHUNK_CELLS, j, to);
        else
            copy_start(to, (const Chunk *)(slice.first + (tile.along_y[j] + tile.along_x[k])));
    }
}

// The threads of a row share out its unaligned cells.
static INLINE void fetch_unaligned(const StreamLaunch &launch, const Tile &tile, Slice slice,
                                   int slot) {
    constexpr int UNALIGNED = 2 * UNALIGNED_MARGIN + SIZE_X - WHOLE_X;
    int lane = threadIdx.x % THREADS_X, row = THREADS_Y > 1 ? threadIdx.x / THREADS_X : 0;
    int left = tile.first_x - lane * CHUNK_CELLS;
    UNROLLED for (int start = 0; start < UNALIGNED; start += THREADS_X) {
        int number = start + lane,
            x = number - UNALIGNED_MARGIN + (number < UNALIGNED_MARGIN ? 0 : WHOLE_X);
        unsigned place = x - left;
        int chunk = slot + padded(row * THREADS_X * CHUNKS + (int)(place / CHUNK_CELLS));
        UNROLLED for (int j = 0; j < CELLS_Y; j++) {
            bool has_row = holds_row(launch, tile.context.origin[1] + j);
            if (!(number < UNALIGNED && place < WIDTH && has_row))
                continue;
            real *to = &((Chunk *)shared)[chunk + chunk_slot(0, j)].cell[place % CHUNK_CELLS];
            if (Packing::is_packed(slice.number))
                fetch_packed(tile, slice, x, j, to);
            else
                copy_start(to, slice.first + (tile.along_y[j] + wrap(x, SIZE_X) - tile.first_x));
        }
    }
}

// Starts to load what the first pipeline stage needs when the march is at `at`.
template <class Body>
static INLINE void fetch(const Arguments &arguments, const Tile &tile, int slot, int at, int begin,
                         int end) {
    UNROLLED for (int input = 0; input < INPUTS; input++) {
        int slice = at - Body::input_lag(input);
        if (!(Body::READS >> input & 1))
            continue;
        const int index = WRAPS_SLICES ? wrap_slice(slice) : slice;
        real *buffer = arguments.inputs[input];
        const Slice from = {input, index, buffer, first_chunk(buffer, tile, index)};
        unsigned wanted = Body::READS_MARGINS >> input & 1 ? tile.held : tile.owned & tile.held;
        int low = begin - tile.pipe_stages * Body::input_halo(input);
        int high = end + tile.pipe_stages * Body::input_halo(input);
        if (MARCHES && !WRAPS_SLICES) {
            low = max(low, arguments.launch.held_begin);
            high = min(high, arguments.launch.held_end);
        }
        bool needed = (unsigned)(slice - low) < (unsigned)(high - low);
        fetch_patch(tile, from, slot + chunk_slot(input, 0), needed ? wanted : 0);
        if (tile.ragged && needed)
            fetch_unaligned(arguments.launch, tile, from, slot + chunk_slot(input, 0));
    }
    copies_close_group();
}

static INLINE void take_patches(const Tile &tile, int slot, Patch *inputs) {
    UNROLLED for (int input = 0; input < INPUTS; input++) UNROLLED for (int j = 0; j < CELLS_Y; j++)
        UNROLLED for (int k = 0; k < CHUNKS; k++) inputs[input]
            .chunk[j][k] = shared_chunks(tile.patch, slot)[chunk_slot(input, j) + k];
}

static INLINE void hand_over(const Tile &tile, int slot, const Patch *results) {
    UNROLLED for (int result = 0; result < RESULTS; result++)
        UNROLLED for (int j = 0; j < CELLS_Y; j++) UNROLLED for (int k = 0; k < CHUNKS; k++)
            shared_chunks(tile.patch, slot)[chunk_slot(result, j) + k] =
                results[result].chunk[j][k];
}

// Stores the results for slices in [begin, end), from `slot` if they were handed over.
template <class Body>
static INLINE void store(const Arguments &arguments, const Tile &tile, const Patch *results,
                         int slot, int at, int begin, int end) {
    if (CHUNKS > 1)
        __syncwarp();
    UNROLLED for (int result = 0; result < RESULTS; result++) {
        int slice = at - Body::result_lag(result);
        bool stores = (PIPE_STAGES == 1 || arguments.results[result]) &&
                      (unsigned)(slice - begin) < (unsigned)(end - begin);
        unsigned wanted = stores ? tile.owned : 0;
        real *cells = first_chunk(arguments.results[result], tile, slice);
        UNROLLED for (int j = 0; j < CELLS_Y; j++) UNROLLED for (int k = 0; k < CHUNKS; k++) {
            int place = slot + chunk_slot(result, j) + padded(k * THREADS_X);
            Chunk chunk =
                CHUNKS > 1 ? *shared_chunks(tile.moved, place) : results[result].chunk[j][k];
            real *to = cells + (tile.along_y[j] + tile.along_x[k]);
            bool is_stored = !Packing::is_packed(INPUTS + result) ||
                             find_packed(tile, {INPUTS + result, slice, arguments.results[result]},
                                         tile.first_x + k * THREADS_X * CHUNK_CELLS, j, &to);
            if ((wanted >> (j * CHUNKS + k) & 1) && is_stored)
                *(Chunk *)to = chunk;
        }
    }
}
