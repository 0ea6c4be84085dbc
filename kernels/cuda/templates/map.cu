// One step of a map stage. A thread computes tiles of WIDTH cells by ROWS rows, and if it marches,
// goes on along the slab axis for a segment, with the cache fetching AHEAD tiles further on.

// Cells past the end of a row fall in its padding, but a 1D range must be kept to.
template <class Cells>
PORTABLE void store_row(const Context *at, const Work &work, Tile tile, int row,
                        const real (*values)[Cells::VALUES]) {
    constexpr int WIDTH = Cells::WIDTH;
    typedef typename Cells::Packing Packing;
    const Index x = tile.x, y = tile.y + (DIMENSIONS == 2) * row,
                z = tile.z + (DIMENSIONS == 3) * row;
    const int64_t first = place(x, tile.y, tile.z) + row * (DIMENSIONS == 2 ? PITCH : PLANE);
    bool whole = DIMENSIONS > 1 || (x >= work.begin && x + WIDTH <= work.end);
#pragma unroll
    for (int value = 0; value < Cells::VALUES; value++) {
        const int slot = Cells::INPUTS + value;
        if (!is_stored<Packing>(slot, x, y, z))
            continue;
        real *start = Packing::is_packed(slot) ? cell_of<Packing>(at, slot, x, y, z)
                                               : at->buffers[slot] + first;
        Vector<WIDTH> vector;
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            vector.cells[i] = values[i][value];
            if (!whole && x + i >= work.begin && x + i < work.end)
                start[i] = values[i][value];
        }
        if (whole)
            *(Vector<WIDTH> *)start = vector;
    }
}

// A block has THREADS_X by THREADS_Y threads across the slab axis, and the rest along it.
template <class Cells, int THREADS_X, int THREADS_Y, int AHEAD, int BUFFERS>
PORTABLE void map(const Argument<BUFFERS> &argument) {
    constexpr int WIDTH = Cells::WIDTH, ROWS = Cells::ROWS, ACROSS = THREADS_X * THREADS_Y;
    constexpr bool MARCHES = AHEAD > 0;
    const Work &work = argument.work;
    const Context at = context_of(argument);
    const unsigned block = blockIdx.x, thread = threadIdx.x;
    const unsigned blocks_x = DIMENSIONS > 1 ? Across<0>::count(work, WIDTH * THREADS_X) : 1;
    const unsigned blocks_y = DIMENSIONS > 2 ? Across<1>::count(work, THREADS_Y) : 1;

    Index segment = MARCHES ? (Index)work.segment : DIMENSIONS == 1 ? WIDTH : ROWS;
    Index along =
        (Index)(block / (blocks_x * blocks_y)) * (BLOCK_THREADS / ACROSS) + thread / ACROSS;
    along = along * segment + (Index)(DIMENSIONS == 1 ? work.begin & -WIDTH : work.begin);
    Index x = ((Index)(block % blocks_x) * THREADS_X + thread % THREADS_X) * WIDTH;
    Index y = (Index)(block / blocks_x % blocks_y) * THREADS_Y + thread / THREADS_X % THREADS_Y;
    x += Across<0>::begin(work);
    y += Across<1>::begin(work);
    Tile tile = {DIMENSIONS == 1 ? along : x,
                 DIMENSIONS == 1   ? 0
                 : DIMENSIONS == 2 ? along
                                   : y,
                 DIMENSIONS == 3 ? along : 0, min(segment, (Index)work.end - along)};

    await_previous_kernel();
    if (x >= Across<0>::end(work) || y >= Across<1>::end(work) || tile.rows <= 0)
        return;
    Chunk chunks[Cells::CHUNKS];
#pragma unroll
    for (int ahead = 0; ahead < AHEAD; ahead++)
        Cells::prefetch(&at, tile, ahead * ROWS);
    if (MARCHES)
        Cells::template load<true>(&at, tile, chunks);
#pragma unroll 1
    for (;;) {
        real values[ROWS][WIDTH][Cells::VALUES];
        if (MARCHES)
            Cells::prefetch(&at, tile, AHEAD * ROWS);
        Cells::template load<false>(&at, tile, chunks);
        Cells::evaluate(&at, tile.x, tile.y, tile.z, chunks, values);
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            if (row == 0 || row < tile.rows)
                store_row<Cells>(&at, work, tile, row, values[row]);
        tile.rows -= ROWS;
        if (!MARCHES || tile.rows <= 0)
            return;
        (DIMENSIONS == 2 ? tile.y : tile.z) += ROWS;
        Cells::carry(chunks);
    }
}

template <int BUFFERS> struct BoxArgument : Argument<BUFFERS> { NumberedBox boxes[LAUNCH_BOXES]; };

// A thread for each cell of some boxes.
template <class Cells, int BUFFERS> PORTABLE void map_boxes(const BoxArgument<BUFFERS> &argument) {
    typedef typename Cells::Packing Packing;
    const Context at = context_of(argument);
    const int64_t number = (int64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x;
    await_previous_kernel();
    if (number >= argument.work.end)
        return;
    const NumberedBox *box = argument.boxes;
    while (number >= box->end)
        box++;
    const int64_t own = number - box->first, row = own / box->width;
    const Index x = (Index)(box->origin[0] + own % box->width);
    const Index y = (Index)(box->origin[1] + row % box->height);
    const Index z = (Index)(box->origin[2] + row / box->height);
    real values[1][1][Cells::VALUES];
    Cells::evaluate(&at, x, y, z, nullptr, values);
#pragma unroll
    for (int value = 0; value < Cells::VALUES; value++)
        if (is_stored<Packing>(Cells::INPUTS + value, x, y, z))
            *cell_of<Packing>(&at, Cells::INPUTS + value, x, y, z) = values[0][0][value];
}
