// Loads what a thread's cells read, as aligned chunks of 16 bytes. All loads are issued together.
// Only a thread next to a wall then fills in the ghost cells, which lie outside the grid.

template <int BUFFERS> struct Argument {
    Work work;
    real *buffers[BUFFERS];
};

// What kernels/cell.h asks for.
struct Context {
    int64_t step, pass;
    const double *clock, *scalars;
    real *const *buffers;
};

#define CELL_HELD(at, field, x, y, z) held_cell<Packing>(at, slot_##field, x, y, z)
#define CELL_TABLE static __device__ const

PORTABLE int64_t place(Index x, Index y, Index z) {
    return x + y * PITCH + z * PLANE;
}

// Packing is described in kernels/cuda/packing.h.
template <class Packing> PORTABLE bool is_stored(int slot, Index x, Index y, Index z) {
    return Packing::stores(slot, 0, x) & Packing::stores(slot, 1, y) & Packing::stores(slot, 2, z);
}

template <class Packing>
PORTABLE real *cell_of(const Context *at, int slot, Index x, Index y, Index z) {
    if (!Packing::is_packed(slot))
        return at->buffers[slot] + place(x, y, z);
    return at->buffers[slot] + (Packing::offset(slot, 0, x) + Packing::offset(slot, 1, y) +
                                Packing::offset(slot, 2, z));
}

template <class Packing>
PORTABLE real held_cell(const Context *at, int slot, Index x, Index y, Index z) {
    return is_stored<Packing>(slot, x, y, z) ? *cell_of<Packing>(at, slot, x, y, z) : 0;
}

PORTABLE void fetch_into_cache([[maybe_unused]] const real *cell) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(cell));
#endif
}

// The maps of model/arithmetic.h with no division, for an index less than a grid's length outside.
namespace nearby {
PORTABLE Index cusim_wrap(Index index, Index size) {
    return index < 0 ? index + size : index - size;
}

PORTABLE Index cusim_reflect(Index index, Index size) {
    return index < 0 ? -1 - index : 2 * size - 1 - index;
}

PORTABLE Index cusim_mirror(Index index, Index size) {
    return index < 0 ? -index : 2 * size - 2 - index;
}
} // namespace nearby

template <int BUFFERS> PORTABLE Context context_of(const Argument<BUFFERS> &argument) {
    const Work &work = argument.work;
    return {work.step, work.pass, work.clock, work.scalars, argument.buffers};
}

// A thread's first cell, and how many of its rows along the slab axis are wanted.
struct Tile {
    Index x, y, z, rows;
};

template <int AXIS> constexpr Index SIZE = AXIS == 0 ? NX : AXIS == 1 ? NY : NZ;
template <int AXIS> constexpr bool WALLED = AXIS < DIMENSIONS && !(ENDLESS >> AXIS & 1);

// A launch's cells along x or y, unless that is the slab axis. They are all, if it is not cut.
template <int AXIS> struct Across {
    static constexpr bool IS_PART = AXIS < DIMENSIONS - 1 && CUT >> AXIS & 1;

    METHOD Index begin(const Work &work) {
        return IS_PART ? (Index)work.across[AXIS][0] : 0;
    }

    METHOD Index end(const Work &work) {
        return IS_PART ? (Index)work.across[AXIS][1] : SIZE<AXIS>;
    }

    // How many stretches of a length cover them.
    METHOD Index count(const Work &work, int length) {
        return (end(work) - begin(work) - 1) / length + 1;
    }
};

// Whether an index of the grid is still in it once moved.
template <int AXIS> PORTABLE bool stays_inside(Index index, int move) {
    if (move == 0 || !WALLED<AXIS>)
        return true;
    return move < 0 ? index >= -move : index < SIZE<AXIS> - move;
}

template <int AXIS> PORTABLE void assume_inside(Index index) {
    if (WALLED<AXIS> && (index < 0 || index >= SIZE<AXIS>))
        __builtin_unreachable();
}

// A view with long formulas for its walls is called. Written out for every cell that may need it,
// it would take the registers of all the other cells.
template <auto VIEW>
static __device__ __noinline__ real call(Context at, Index x, Index y, Index z) {
    return VIEW(&at, x, y, z);
}

template <auto VIEW> PORTABLE real apart(const Context *at, Index x, Index y, Index z) {
    return call<VIEW>(*at, x, y, z);
}

// Chunk NUMBER lies at (DX, DY, DZ) from the tile, and ROW is the first row that reads it. GHOSTS
// has a bit for each cell that may be outside. As a tile moves on, it takes over chunk SOURCE.
template <class Packing, int NUMBER, real (*VIEW)(const Context *, Index, Index, Index), int SLOT,
          int DX, int DY, int DZ, int ROW, int GHOSTS, int SOURCE>
struct Read {
    METHOD bool is_wanted(Tile tile) {
        return ROW == 0 || ROW < tile.rows;
    }

    METHOD bool row_is_inside(Tile tile) {
        return stays_inside<1>(tile.y, DY) & stays_inside<2>(tile.z, DZ);
    }

    template <bool CARRIED> METHOD void fetch(const Context *at, Tile tile, Chunk *chunks) {
        if constexpr (CARRIED == (SOURCE >= 0)) {
            const Index x = tile.x + DX, y = tile.y + DY, z = tile.z + DZ;
            const real *start = at->buffers[SLOT] + place(tile.x, tile.y, tile.z);
            const real *first = Packing::is_packed(SLOT) ? cell_of<Packing>(at, SLOT, x, y, z)
                                                         : start + place(DX, DY, DZ);
            chunks[NUMBER] = {};
            if (is_wanted(tile) & stays_inside<0>(tile.x, DX) & row_is_inside(tile) &
                is_stored<Packing>(SLOT, x, y, z))
                chunks[NUMBER] = *(const Chunk *)first;
        }
    }

    // Has the cache fetch what this will read `ahead` rows on. Other threads see to the halos.
    METHOD void prefetch(const Context *at, Tile tile, int ahead) {
        if constexpr (SOURCE < 0 && DX == 0 && (DIMENSIONS == 2 || DY == 0) &&
                      !Packing::is_packed(SLOT)) {
            const real *start = at->buffers[SLOT] + place(tile.x, tile.y, tile.z);
            const int dy = DY + (DIMENSIONS == 2) * ahead, dz = DZ + (DIMENSIONS == 3) * ahead;
            if ((ROW + ahead < tile.rows) & stays_inside<1>(tile.y, dy) &
                stays_inside<2>(tile.z, dz))
                fetch_into_cache(start + place(0, dy, dz));
        }
    }

    // The threads at the ends of rows are many, so they get code for that case alone.
    template <bool CARRIED, bool ROW_INSIDE>
    METHOD void fill_ghosts(const Context *at, Tile tile, Chunk *chunks) {
        constexpr bool RAGGED = NX % VECTOR_CELLS != 0; // else a chunk is all inside or all outside
        if constexpr (CARRIED == (SOURCE >= 0) && GHOSTS && (!ROW_INSIDE || DX != 0 || RAGGED)) {
#pragma unroll
            for (int i = 0; i < VECTOR_CELLS; i++) {
                bool inside = stays_inside<0>(tile.x, RAGGED ? DX + i : DX) &
                              (ROW_INSIDE || row_is_inside(tile));
                if (!(GHOSTS >> i & 1) || inside || !is_wanted(tile))
                    continue;
                const Index y = tile.y + DY, z = tile.z + DZ;
                if (ROW_INSIDE) {
                    assume_inside<1>(y);
                    assume_inside<2>(z);
                }
                chunks[NUMBER].cells[i] = VIEW(at, tile.x + DX + i, y, z);
            }
        }
    }

    METHOD void carry(Chunk *chunks) {
        if constexpr (SOURCE >= 0)
            chunks[NUMBER] = chunks[SOURCE];
    }
};

// The least and greatest offsets that a tile reads on an axis.
template <int AXIS, int LOW, int HIGH> struct Span {
    METHOD bool is_inside(Index index) {
        return stays_inside<AXIS>(index, LOW) & stays_inside<AXIS>(index, HIGH);
    }
};

template <class Storage, class X, class Y, class Z, class... Reads> struct Gather {
    typedef Storage Packing;
    static constexpr int CHUNKS = sizeof...(Reads) ? sizeof...(Reads) : 1;

    METHOD bool is_inside(Index x, Index y, Index z) {
        return X::is_inside(x) & Y::is_inside(y) & Z::is_inside(z);
    }

    // Loads the chunks that are carried from tile to tile, or else the rest.
    template <bool CARRIED> METHOD void load(const Context *at, Tile tile, Chunk *chunks) {
        (Reads::template fetch<CARRIED>(at, tile, chunks), ...);
        if (!(Y::is_inside(tile.y) & Z::is_inside(tile.z)))
            (Reads::template fill_ghosts<CARRIED, false>(at, tile, chunks), ...);
        else if (!X::is_inside(tile.x))
            (Reads::template fill_ghosts<CARRIED, true>(at, tile, chunks), ...);
    }

    METHOD void prefetch(const Context *at, Tile tile, int ahead) {
        (Reads::prefetch(at, tile, ahead), ...);
    }

    METHOD void carry(Chunk *chunks) {
        (Reads::carry(chunks), ...);
    }
};
