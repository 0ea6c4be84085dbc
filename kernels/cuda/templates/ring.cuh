// The ring kernel. A block owns a tile, and marches through its slices: planes in 3D, rows in 2D.
// The axes are x, r (rows; absent in 2D) and s (slices).
//
//     s + 3   ░░░░░░░░░░░░░░   an input, on its way from memory
//     s + 2   ▒▒▒▒▒▒▒▒▒▒▒▒▒▒   ┐
//     s + 1   ▒▒████████████▒▒ │ its ring     █ level 0 computes here: the tile and a halo
//     s       ▒▒▒▒██████▒▒▒▒   ┘              █ level 1 reads level 0's ring, and stores the tile
//
// At each slice, every level computes one slice of its values, some way ahead of the levels that
// read them. What other threads read goes into a ring of slices in shared memory. What a thread
// reads only in its own column may wait in its registers instead.
//
// Rings hold ghost cells, so levels never test for a wall. Generated text supplies `real` and the
// constants before this, and the march after it.

#define INLINE __device__ __forceinline__
#define UNROLLED _Pragma("unroll")

typedef int Index;

template <int COUNT> struct alignas(COUNT * sizeof(real)) Cells { real at[COUNT]; };

// One row of the cells that a thread computes, and what one copy moves.
typedef Cells<PATCH_X> Patch;
constexpr int CHUNK_X = 16 / sizeof(real);
typedef Cells<CHUNK_X> Chunk;

extern __shared__ __align__(16) char shared[];

// Buffers point at where stored cell (-ROOM_X, -ROOM_R, 0) would be, so that no cell of a halo has
// a negative offset. A result that nothing will read has none.
struct Arguments {
    RingLaunch launch;
    real *inputs[INPUTS ? INPUTS : 1], *results[RESULTS];
};

struct Context {
    int64_t step, pass;
    const double *clock, *scalars;
};

struct Tile {
    const RingLaunch &launch;
    int x, r, first, last;
    bool is_interior = false;

    INLINE Tile(const RingLaunch &given) : launch(given) {
        const unsigned across = CUT_X ? launch.tiles_x : TILES_X;
        x = (CUT_X ? launch.begin[0] : 0) + (int)(blockIdx.x % across) * TILE_X;
        r = (CUT_R ? launch.begin[1] : 0) + (int)(blockIdx.x / across) * TILE_R;
        int part = (int)blockIdx.y;
        if (!HAS_INTERIOR) {
            take(launch.begin[2], launch.end[2], part);
            return;
        }
        // The ends are short, and fill the gaps that the other blocks leave.
        const int *begin = launch.inner_begin, *end = launch.inner_end;
        if (take(begin[2], end[2], part))
            is_interior =
                (x >= begin[0]) & (x + TILE_X <= end[0]) & (r >= begin[1]) & (r + TILE_R <= end[1]);
        else if (!take(launch.begin[2], begin[2], part))
            take(end[2], launch.end[2], part);
    }

    // Takes one part of some slices. If they have too few, it counts those off.
    INLINE bool take(int begin, int end, int &part) {
        first = begin + part * launch.span;
        last = min(first + launch.span, end);
        part -= (end - begin + launch.span - 1) / launch.span;
        return part < 0;
    }

    // Whether a slice is one of the block's own, or of those `low` to `high` beyond them.
    INLINE bool covers(int s, int low, int high) const {
        return (s >= first + low) & (s < last + high);
    }

    INLINE Context context(int iteration) const {
        int steps = COUNTS_STEPS ? iteration : 0;
        return {launch.step + steps, launch.pass + (iteration - steps),
                launch.clock + steps * CLOCK_COLUMNS, launch.scalars};
    }
};

// IndexMap of model/program.h.
enum Map { NONE, WRAP, NEAREST, REFLECT, MIRROR, OPEN };

template <int SIZE, Map LOW, Map HIGH> struct Axis {
    static constexpr bool WALLED = LOW != WRAP && LOW != OPEN, BLANK = LOW == NONE && HIGH == NONE;
    // Whether an aligned run of cells lands on such a run, or else is blank from some cell on.
    template <int RUN>
    static constexpr bool KEEPS_RUNS = RUN == 1 || LOW == OPEN ||
                                       (LOW == WRAP ? SIZE % RUN == 0 : BLANK);

    static INLINE bool is_outside(int index) {
        return WALLED && (unsigned)index >= SIZE;
    }

    // Beyond a wall that takes nothing from inside.
    static INLINE bool is_blank(int index) {
        return BLANK ? is_outside(index)
                     : (LOW == NONE && index < 0) | (HIGH == NONE && index >= SIZE);
    }

    template <Map MAP> static INLINE int map_far(int index) {
        return (int)(MAP == WRAP      ? cusim_wrap(index, SIZE)
                     : MAP == REFLECT ? cusim_reflect(index, SIZE)
                     : MAP == MIRROR  ? cusim_mirror(index, SIZE)
                                      : cusim_nearest(index, SIZE));
    }

    // The cell that a read comes from. It is always inside, but right only within WIDEST_HALO.
    static INLINE int map(int index) {
        if (LOW == OPEN)
            return index;
        if (SIZE <= WIDEST_HALO)
            return index < 0 ? map_far<LOW>(index) : map_far<HIGH>(index);
        int below = LOW == WRAP ? index + SIZE : LOW == REFLECT ? -1 - index : -index;
        int above = HIGH == WRAP      ? index - SIZE
                    : HIGH == REFLECT ? 2 * SIZE - 1 - index
                                      : 2 * SIZE - 2 - index;
        if (LOW != NONE && LOW != NEAREST && index < 0)
            index = below;
        else if (HIGH != NONE && HIGH != NEAREST && index >= SIZE)
            index = above;
        return min(max(index, 0), SIZE - 1);
    }

    // The same, for a read that is not made if it is blank.
    static INLINE int source(int index) {
        return BLANK ? index : map(index);
    }

    // Within a ring, a periodic axis just goes on.
    static INLINE int fold(int index) {
        return WALLED ? map(index) : index;
    }
};

// A field's walls. Generated text derives from this, with an `apply` that turns the cell that a
// read came from into the ghost cell. ARITHMETIC is false if that is just a copy, or +0 if blank.
template <class AlongX, class AlongR, class AlongS, bool HAS_ARITHMETIC> struct Walls {
    typedef AlongX X;
    typedef AlongR R;
    typedef AlongS S;
    static constexpr bool ARITHMETIC = HAS_ARITHMETIC;

    // Whether any of `count` cells along x is outside.
    static INLINE bool meets(int x, int count, int r, int s) {
        return X::is_outside(x) | X::is_outside(x + count - 1) | R::is_outside(r) |
               S::is_outside(s);
    }
};

// Which indices of an axis a field's buffers hold: all, or those of two spans.
struct Whole {
    static INLINE bool has(int) {
        return true;
    }

    static INLINE int place(int index) {
        return index;
    }
};

template <int BEGIN, int END, int SECOND_BEGIN, int SECOND_END> struct Packed {
    static INLINE bool has(int index) {
        return ((index >= BEGIN) & (index < END)) |
               ((index >= SECOND_BEGIN) & (index < SECOND_END));
    }

    static INLINE int place(int index) {
        return index - (index < END ? BEGIN : SECOND_BEGIN - (END - BEGIN));
    }
};

template <class AlongX, class AlongR, class AlongS, int PITCH, int64_t SLICE> struct Storage {
    typedef AlongX X;
    typedef AlongR R;
    typedef AlongS S;

    static INLINE int offset(int x, int r) {
        return X::place(x) + ROOM_X + (R::place(r) + ROOM_R) * PITCH;
    }

    static INLINE int64_t slice(int s) {
        return S::place(s) * SLICE;
    }
};

// Where a read comes from. Cells beyond the halos matter to no result.
template <class Along, int AXIS, bool CUT> static INLINE int held(const Tile &tile, int index) {
    index = Along::source(index);
    return CUT ? min(max(index, tile.launch.held_begin[AXIS]), tile.launch.held_end[AXIS] - 1)
               : index;
}

template <class W> static INLINE int held_column(const Tile &tile, int x) {
    return held<typename W::X, 0, CUT_X>(tile, x);
}

template <class W> static INLINE int held_row(const Tile &tile, int r) {
    return held<typename W::R, 1, CUT_R>(tile, r);
}

template <class W> static INLINE int held_slice(const Tile &tile, int s) {
    return held<typename W::S, 2, CUT_S>(tile, s);
}

template <class W>
static INLINE void apply_walls(const Tile &tile, int iteration, Patch &patch, int x, int r, int s) {
    const Context context = tile.context(iteration);
    UNROLLED for (int i = 0; i < PATCH_X; i++) patch.at[i] =
        W::apply(&context, patch.at[i], x + i, r, s);
}

// Reads a patch straight from global memory. Its ghost cells are right on the axes that have a bit
// in OUTSIDE. The load needs no branch, so that many can be in flight.
template <class W, class Store, unsigned OUTSIDE>
static INLINE Patch load(const Tile &tile, int iteration, const real *buffer, int x, int r, int s) {
    constexpr bool ON_X = OUTSIDE & 1, ON_R = OUTSIDE & 2, ON_S = OUTSIDE & 4;
    constexpr bool IN_ONE = W::X::template KEEPS_RUNS<PATCH_X> || (W::X::WALLED && !ON_X);
    constexpr int RUN = IN_ONE ? PATCH_X : 1;
    const int row = held_row<W>(tile, r), slice = held_slice<W>(tile, s);
    const bool has_row =
        !W::R::is_blank(r) & !W::S::is_blank(s) & Store::R::has(row) & Store::S::has(slice);
    buffer += Store::slice(slice);
    Patch patch = {};
    UNROLLED for (int i = 0; i < PATCH_X; i += RUN) {
        const int column = held_column<W>(tile, x + i) & -RUN;
        Cells<RUN> run = {};
        if (has_row & !W::X::is_blank(x + i) & Store::X::has(column))
            run = *(const Cells<RUN> *)(buffer + Store::offset(column, row));
        UNROLLED for (int k = 0; k < RUN; k++) patch.at[i + k] = run.at[k];
    }
    constexpr bool HAS_PADDING = ON_X && W::X::WALLED && SIZE_X % RUN != 0;
    if ((W::ARITHMETIC && OUTSIDE) || HAS_PADDING)
        if ((ON_X && W::X::is_outside(x) | W::X::is_outside(x + PATCH_X - 1)) |
            (ON_R && W::R::is_outside(r)) | (ON_S && W::S::is_outside(s)))
            apply_walls<W>(tile, iteration, patch, x, r, s);
    return patch;
}

// Has the cache fetch what a later load will read. One thread asks for each sector.
template <class W, class Store>
static INLINE void prefetch([[maybe_unused]] const Tile &tile, [[maybe_unused]] const real *buffer,
                            [[maybe_unused]] int x, [[maybe_unused]] int r,
                            [[maybe_unused]] int s) {
#ifdef __CUDA_ARCH__
    const int column = held_column<W>(tile, x), row = held_row<W>(tile, r),
              slice = held_slice<W>(tile, s);
    if (((x & (2 * CHUNK_X - 1)) == 0) & !W::X::is_blank(x) & !W::R::is_blank(r) &
        !W::S::is_blank(s) & Store::X::has(column) & Store::R::has(row) & Store::S::has(slice))
        asm volatile("prefetch.global.L2 [%0];" ::"l"(buffer + Store::slice(slice) +
                                                      Store::offset(column, row)));
#endif
}

// Keeps the compiler from working a value out again at each use.
static INLINE int64_t pinned(int64_t value) {
#ifdef __CUDA_ARCH__
    asm("" : "+l"(value));
#endif
    return value;
}

struct Stored {
    real *buffer;
    const Patch &patch;
};

// For results with one storage. Cells past the end of a row fall in its padding.
template <class Store, int COUNT>
static INLINE void store(int x, int r, int s, const Stored (&results)[COUNT]) {
    if (!(Store::X::has(x) & Store::R::has(r) & Store::S::has(s)))
        return;
    const int64_t bytes = pinned((Store::slice(s) + Store::offset(x, r)) * (int64_t)sizeof(real));
    UNROLLED for (const Stored &result : results) if (result.buffer) *
        (Patch *)((char *)result.buffer + bytes) = result.patch;
}

// DEPTH slices of WIDTH by HEIGHT cells, from (X, R) of the tile on. Several rings may have one
// shape, and start at different cells of shared memory.
template <int FIRST_X, int FIRST_R, int WIDTH_X, int HEIGHT_R, int STRIDE, int SLICES> struct Ring {
    static constexpr int X = FIRST_X, R = FIRST_R, WIDTH = WIDTH_X, HEIGHT = HEIGHT_R;
    static constexpr int DEPTH = SLICES;

    // In the slice that was written `age` slices of the march ago. The newest is in slot `newest`.
    static INLINE real *cell(int start, int newest, int age, int x, int r) {
        constexpr int BYTES = sizeof(real);
        const int slot = DEPTH == 1 ? 0
                         : age == 0 ? newest
                                    : newest - age + (newest < age ? DEPTH : 0);
        return (real *)(shared + (r * WIDTH + x) * BYTES + slot * (STRIDE * BYTES) +
                        (start - R * WIDTH - X) * BYTES);
    }

    static INLINE Patch &patch(int start, int newest, int age, int x, int r) {
        return *(Patch *)cell(start, newest, age, x, r);
    }

    static INLINE bool has(int x, int r) {
        return ((unsigned)(x - X) < WIDTH) & ((unsigned)(r - R) < HEIGHT);
    }
};

// An input, and where its ring starts.
struct Staged {
    const real *buffer;
    int start;
};

// Copies slices of inputs with one shape, walls and storage into their rings. A ghost cell is
// copied from the cell that it comes from, and the same thread applies the wall once it is there.
//
// At the ends of a row, the cells of a chunk may not be side by side in memory. Those loose cells
// are dealt out apart from the chunks, so that few warps go through their code.
template <class Shape, class W, class Store> struct Fetcher {
    static constexpr int ACROSS = Shape::WIDTH / CHUNK_X, CHUNKS = ACROSS * Shape::HEIGHT;
    static constexpr int PASSES = (CHUNKS - 1) / THREADS + 1;

    // Without a halo along x, cells past the end of a row matter to no result.
    static constexpr bool HAS_LOOSE = Shape::WIDTH > TILE_X &&
                                      (!W::X::template KEEPS_RUNS<CHUNK_X> ||
                                       SIZE_X % CHUNK_X != 0);
    static constexpr int LOOSE_BEGIN = SIZE_X & -CHUNK_X;
    static constexpr int LOOSE_END = (SIZE_X + WIDEST_HALO + CHUNK_X - 1) & -CHUNK_X;
    static constexpr int LOOSE_BELOW = Shape::X < 0 ? -Shape::X : 0;
    static constexpr int LOOSE_ACROSS = LOOSE_BELOW + LOOSE_END - LOOSE_BEGIN;
    static constexpr int LOOSE_PASSES =
        HAS_LOOSE ? (LOOSE_ACROSS * Shape::HEIGHT + THREADS - 1) / THREADS : 0;

    // In place of an offset: all zeros, or nothing for this thread to copy.
    enum { BLANK = -1, ABSENT = -2 };

    int offsets[PASSES + LOOSE_PASSES];

    static INLINE bool find_chunk(int pass, int &x, int &r) {
        const unsigned chunk = threadIdx.x + pass * THREADS;
        x = Shape::X + (int)(chunk % ACROSS) * CHUNK_X;
        r = Shape::R + (int)(chunk / ACROSS);
        return (pass + 1) * THREADS <= CHUNKS || chunk < CHUNKS;
    }

    static INLINE void find_loose(const Tile &tile, int pass, int &x, int &r) {
        constexpr unsigned COLUMNS = LOOSE_ACROSS ? LOOSE_ACROSS : 1;
        const unsigned cell = threadIdx.x + pass * THREADS;
        x = (int)(cell % COLUMNS) - LOOSE_BELOW;
        x += (x < 0 ? 0 : LOOSE_BEGIN) - tile.x;
        r = Shape::R + (int)(cell / COLUMNS);
    }

    // For the first cell of a chunk.
    static INLINE bool is_loose(int x) {
        return HAS_LOOSE && ((x < 0) | (x >= LOOSE_BEGIN)) && !W::X::is_blank(x);
    }

    static INLINE int find_cell(const Tile &tile, int x, int r) {
        const int column = held_column<W>(tile, x), row = held_row<W>(tile, r);
        const bool blank =
            W::X::is_blank(x) | W::R::is_blank(r) | !Store::X::has(column) | !Store::R::has(row);
        return blank ? BLANK : Store::offset(column, row);
    }

    INLINE Fetcher(const Tile &tile) {
        int x, r;
        UNROLLED for (int pass = 0; pass < PASSES; pass++) {
            find_chunk(pass, x, r);
            const int offset = find_cell(tile, tile.x + x, tile.r + r);
            offsets[pass] = offset < 0 ? BLANK : offset & -CHUNK_X;
            if (is_loose(tile.x + x) && tile.x + x < LOOSE_END)
                offsets[pass] = ABSENT;
        }
        UNROLLED for (int pass = 0; pass < LOOSE_PASSES; pass++) {
            find_loose(tile, pass, x, r);
            offsets[PASSES + pass] = Shape::has(x, r) && is_loose((tile.x + x) & -CHUNK_X)
                                         ? find_cell(tile, tile.x + x, tile.r + r)
                                         : ABSENT;
        }
    }

    // Whether this thread has a chunk or, in the last passes, a loose cell to copy.
    INLINE bool find_item(const Tile &tile, int pass, int &x, int &r) const {
        if (pass >= PASSES)
            find_loose(tile, pass - PASSES, x, r);
        else if (!find_chunk(pass, x, r))
            return false;
        return !HAS_LOOSE || offsets[pass] != ABSENT;
    }

    template <int COUNT>
    INLINE void start(const Tile &tile, int slot, int s, const Staged (&inputs)[COUNT]) const {
        const int slice = held_slice<W>(tile, s);
        const bool present = !W::S::is_blank(s) & Store::S::has(slice);
        const int64_t first = Store::slice(slice);
        UNROLLED for (int pass = 0; pass < PASSES + LOOSE_PASSES; pass++) {
            int x, r;
            if (!find_item(tile, pass, x, r))
                continue;
            UNROLLED for (const Staged &input : inputs) {
                real *to = Shape::cell(input.start, slot, 0, x, r);
                const real *from = input.buffer + first + max(offsets[pass], 0);
                const bool has_cells = present & (offsets[pass] >= 0);
                if (pass < PASSES)
                    copy_start_or_clear((Chunk *)to, (const Chunk *)from, has_cells);
                else
                    copy_start_or_clear(to, from, has_cells);
            }
        }
    }

    // For slice `s`, whose copies were started AHEAD slices ago and have arrived.
    template <int COUNT>
    INLINE void finish(const Tile &tile, int iteration, int slot, int s,
                       const Staged (&inputs)[COUNT]) const {
        const Context context = tile.context(iteration);
        UNROLLED for (int pass = 0; pass < PASSES + LOOSE_PASSES; pass++) {
            const int cells = pass < PASSES ? CHUNK_X : 1;
            int x, r;
            if (!find_item(tile, pass, x, r) || !W::meets(tile.x + x, cells, tile.r + r, s))
                continue;
            _Pragma("unroll 1") for (int i = x; i < x + cells; i++)
                UNROLLED for (const Staged &input : inputs) {
                real *cell = Shape::cell(input.start, slot, AHEAD, i, r);
                *cell = W::apply(&context, *cell, tile.x + i, tile.r + r, s);
            }
        }
    }
};

// Fills the ghost cells of a computed ring from its cells inside the grid, once slice `newest` is
// there. They are read up to REACH_X and REACH_R cells beyond a side.
template <class Shape, class W, int REACH_X, int REACH_R> struct Ghosts {
    static INLINE bool at_side(const Tile &tile) {
        return (REACH_X && (W::X::is_outside(tile.x + Shape::X) |
                            W::X::is_outside(tile.x + Shape::X + Shape::WIDTH - 1))) |
               (REACH_R && (W::R::is_outside(tile.r + Shape::R) |
                            W::R::is_outside(tile.r + Shape::R + Shape::HEIGHT - 1)));
    }

    static INLINE bool at_end(int newest) {
        return W::S::is_outside(newest) | W::S::is_outside(newest - Shape::DEPTH + 1);
    }

    static INLINE bool are_due(const Tile &tile, int newest) {
        return at_side(tile) | at_end(newest);
    }

    static INLINE void fill_cell(const Tile &tile, int iteration, int start, int slot, int newest,
                                 int x, int r, int s) {
        const int from_x = W::X::fold(tile.x + x) - tile.x,
                  from_r = W::R::fold(tile.r + r) - tile.r;
        if (!Shape::has(x, r) || !Shape::has(from_x, from_r))
            return;
        const Context context = tile.context(iteration);
        const real inside = W::S::is_blank(s)
                                ? 0
                                : *Shape::cell(start, slot, newest - W::S::fold(s), from_x, from_r);
        const bool blank = W::X::is_blank(tile.x + x) | W::R::is_blank(tile.r + r);
        *Shape::cell(start, slot, newest - s, x, r) =
            W::apply(&context, blank ? 0 : inside, tile.x + x, tile.r + r, s);
    }

    // The index of ghost layer `layer`, counting those at the low wall first.
    static INLINE int ghost(int layer, int reach, int size) {
        return layer < reach ? layer - reach : size + layer - reach;
    }

    static INLINE void fill(const Tile &tile, int iteration, int start, int slot, int newest) {
        constexpr int COLUMNS = W::X::WALLED ? 2 * REACH_X * Shape::HEIGHT : 0;
        constexpr int ROWS = W::R::WALLED ? 2 * REACH_R * Shape::WIDTH : 0;
        if (at_side(tile) && !W::S::is_outside(newest))
            for (int i = (int)threadIdx.x; i < COLUMNS + ROWS; i += THREADS) {
                int x = ghost(i / Shape::HEIGHT, REACH_X, SIZE_X) - tile.x;
                int r = Shape::R + i % Shape::HEIGHT;
                if (i >= COLUMNS) {
                    x = Shape::X + (i - COLUMNS) % Shape::WIDTH;
                    r = ghost((i - COLUMNS) / Shape::WIDTH, REACH_R, SIZE_R) - tile.r;
                }
                // A corner is in a ghost row and a ghost column, and is filled once.
                if (i < COLUMNS || !W::X::is_outside(tile.x + x))
                    fill_cell(tile, iteration, start, slot, newest, x, r, newest);
            }
        // A ghost slice is due when the later of it and its source is the newest.
        for (int s = newest; at_end(newest) && s > newest - Shape::DEPTH; s--) {
            const int from = W::S::is_blank(s) ? s : W::S::fold(s);
            if (!W::S::is_outside(s) || max(s, from) != newest || from <= newest - Shape::DEPTH)
                continue;
            for (int i = (int)threadIdx.x; i < Shape::WIDTH * Shape::HEIGHT; i += THREADS)
                fill_cell(tile, iteration, start, slot, newest, Shape::X + i % Shape::WIDTH,
                          Shape::R + i / Shape::WIDTH, s);
        }
    }
};

// A queue holds a thread's own patch of the last few slices, the newest first. What no level fills
// again matters to no result, and the compiler need not keep it.
template <int DEPTH> static INLINE void move_on(Patch (&queue)[DEPTH][PATCH_R]) {
    UNROLLED for (int row = 0; row < PATCH_R; row++) {
        UNROLLED for (int age = DEPTH - 1; age > 0; age--) queue[age][row] = queue[age - 1][row];
        queue[0][row] = {};
    }
}

// Cells that nothing writes matter to no result, but they must not send a division down its slow
// path.
static INLINE void prepare_block(bool leads_cones) {
    Chunk ones;
    UNROLLED for (int i = 0; i < CHUNK_X; i++) ones.at[i] = 1;
    if (SLOW_PATHS)
        for (int at = (int)threadIdx.x; at < SHARED_CELLS / CHUNK_X; at += THREADS)
            ((Chunk *)shared)[at] = ones;
    await_last_launch(leads_cones);
}
