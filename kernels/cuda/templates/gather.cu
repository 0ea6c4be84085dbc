// Loads what a thread's cells read, as aligned chunks of 16 bytes. All loads are issued together.
// Only a thread next to a wall then mends the cells that lie outside the grid.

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

#define CELL_HELD(at, field, x, y, z) (at)->buffers[slot_##field][place(x, y, z)]
#define CELL_TABLE static __device__ const

PORTABLE int64_t place(Index x, Index y, Index z) {
    return x + y * PITCH + z * PLANE;
}

template <int BUFFERS> PORTABLE Context context_of(const Argument<BUFFERS> &argument) {
    const Work &work = argument.work;
    return {work.step, work.pass, work.clock, work.scalars, argument.buffers};
}

// A thread's first cell, and how many of its rows along the slab axis are wanted.
struct Tile {
    Index x, y, z, rows;
};

// Whether an index of the grid is still in it once moved.
template <int AXIS> PORTABLE bool stays_inside(Index index, int move) {
    constexpr Index SIZE = AXIS == 0 ? NX : AXIS == 1 ? NY : NZ;
    if (move == 0 || (ENDLESS && AXIS == DIMENSIONS - 1))
        return true;
    return move < 0 ? index >= -move : index < SIZE - move;
}

// Chunk NUMBER lies at (DX, DY, DZ) from the tile, and ROW is the first row that reads it. MENDED
// has a bit for each cell that may be outside. As a tile moves on, it takes over chunk SOURCE.
template <int NUMBER, real (*VIEW)(const Context *, Index, Index, Index), int SLOT, int DX, int DY,
          int DZ, int ROW, int MENDED, int SOURCE>
struct Read {
    METHOD bool is_wanted(Tile tile) {
        return ROW == 0 || ROW < tile.rows;
    }

    METHOD bool is_inside(Tile tile, int cell) {
        return stays_inside<0>(tile.x, DX + cell) & stays_inside<1>(tile.y, DY) &
               stays_inside<2>(tile.z, DZ);
    }

    template <bool CARRIED> METHOD void fetch(const Context *at, Tile tile, Chunk *chunks) {
        if constexpr (CARRIED == (SOURCE >= 0)) {
            const real *start = at->buffers[SLOT] + place(tile.x, tile.y, tile.z);
            chunks[NUMBER] = {};
            if (is_wanted(tile) & is_inside(tile, 0))
                chunks[NUMBER] = *(const Chunk *)(start + place(DX, DY, DZ));
        }
    }

    template <bool CARRIED> METHOD void mend(const Context *at, Tile tile, Chunk *chunks) {
        if constexpr (CARRIED == (SOURCE >= 0) && MENDED != 0) {
#pragma unroll
            for (int i = 0; i < VECTOR_CELLS; i++) {
                // In a row of whole chunks, each is all inside or all outside.
                bool inside = is_inside(tile, NX % VECTOR_CELLS == 0 ? 0 : i);
                if ((MENDED >> i & 1) && is_wanted(tile) && !inside)
                    chunks[NUMBER].cells[i] = VIEW(at, tile.x + DX + i, tile.y + DY, tile.z + DZ);
            }
        }
    }

    METHOD void carry(Chunk *chunks) {
        if constexpr (SOURCE >= 0)
            chunks[NUMBER] = chunks[SOURCE];
    }
};

template <bool (*CLEAR_OF_WALLS)(Index, Index, Index), class... Reads> struct Gather {
    static constexpr int CHUNKS = sizeof...(Reads) ? sizeof...(Reads) : 1;

    // Loads the chunks that are carried from tile to tile, or else the rest.
    template <bool CARRIED> METHOD void load(const Context *at, Tile tile, Chunk *chunks) {
        (Reads::template fetch<CARRIED>(at, tile, chunks), ...);
        if (!CLEAR_OF_WALLS(tile.x, tile.y, tile.z))
            (Reads::template mend<CARRIED>(at, tile, chunks), ...);
    }

    METHOD void carry(Chunk *chunks) {
        (Reads::carry(chunks), ...);
    }
};
