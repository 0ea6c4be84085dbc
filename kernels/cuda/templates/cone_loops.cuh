// The loops of kernels/cones/ on a GPU, where a block of CONE_THREADS runs a tile.

PORTABLE void await_pass() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// For a number up to the threads of a block, it comes out exact in floats.
PORTABLE int small_quotient(int number, int divisor) {
#ifdef __CUDA_ARCH__
    return (int)__fdividef(number + 0.5F, (float)divisor);
#else
    return number / divisor;
#endif
}

// A thread's place among the cells of a box, which are dealt out in storage order. It moves on with
// no division.
struct Walk {
    int i, j, k;
    int di, dj, dk;
    int width, height, depth;

    __device__ __forceinline__ Walk(int width_, int height_, int depth_)
        : width(width_), height(height_), depth(depth_) {
        if (width <= 0 || height <= 0)
            width = height = 1, depth = 0;
        split(threadIdx.x, i, j, k);
        split(CONE_THREADS, di, dj, dk);
    }

    __device__ __forceinline__ void split(int number, int &x, int &y, int &z) const {
        const int row = small_quotient(number, width);
        x = number - row * width;
        z = DIMENSIONS == 3 ? small_quotient(row, height) : 0;
        y = row - z * height;
    }

    __device__ __forceinline__ bool goes_on() const {
        return k < depth && (DIMENSIONS == 3 || j < height);
    }

    __device__ __forceinline__ void advance() {
        i += di, j += dj, k += dk;
        if (i >= width)
            i -= width, j++;
        if (DIMENSIONS == 3 && j >= height)
            j -= height, k++;
    }
};

#define BARRIER() __syncthreads()
#define AWAIT_PASS() await_pass()
#define UNROLLED _Pragma("unroll")
#define FOR_ITEMS(n, count) for (int n = threadIdx.x; n < (count); n += CONE_THREADS)
#define FOR_CELLS(box)                                                                             \
    for (Walk walk((box).end[0] - (box).begin[0], (box).end[1] - (box).begin[1],                   \
                   (box).end[2] - (box).begin[2]);                                                 \
         walk.goes_on(); walk.advance())                                                           \
        if (const int i = (box).begin[0] + walk.i, j = (box).begin[1] + walk.j,                    \
            k = (box).begin[2] + walk.k;                                                           \
            true)
#define COMPUTE_CELLS(box, function, ...) FOR_CELLS(box) function(__VA_ARGS__, i, j, k)

// The kernel may have started before the pass ahead of it ended, so a load of a field goes past
// this multiprocessor's own cache.
PORTABLE real load_cell(const real *cell, [[maybe_unused]] bool is_load) {
#ifdef __CUDA_ARCH__
    if (is_load)
        return __ldcg(cell);
#endif
    return *cell;
}

PORTABLE void copy_cells(Brick to, Brick from, int width, int height, int depth, bool is_load) {
    constexpr int BATCH = 2;
    for (Walk walk(width, height, depth); walk.goes_on();) {
        real values[BATCH];
        Walk ahead = walk;
#pragma unroll
        for (int n = 0; n < BATCH; n++, ahead.advance())
            values[n] = from.first && ahead.goes_on()
                            ? load_cell(from.first +
                                            (ahead.i + ahead.j * from.pitch + ahead.k * from.plane),
                                        is_load)
                            : 0;
#pragma unroll
        for (int n = 0; n < BATCH; n++, walk.advance())
            if (walk.goes_on())
                to.first[walk.i + walk.j * to.pitch + walk.k * to.plane] = values[n];
    }
}

// A tile is short, so what counts is how many loads from memory wait for each other. Here those of
// all fields and several cells are in flight at once.
PORTABLE bool load_plain(const ConeWork *work, real *const *inputs, const ConeTile *tile,
                         int sampling, ConeBox box, real *cells) {
    constexpr int WORDS = (FIELDS + !FIELDS) * sizeof(real) / 4, BATCH = WORDS <= 4   ? 6
                                                                         : WORDS <= 8 ? 3
                                                                                      : 1;
    if (!tile->is_plain)
        return false;
    for (Walk walk(box.end[0] - box.begin[0], box.end[1] - box.begin[1], box.end[2] - box.begin[2]);
         walk.goes_on();) {
        real values[BATCH][FIELDS + 1];
        int places[BATCH];
#pragma unroll
        for (int n = 0; n < BATCH; n++, walk.advance()) {
            const int i = box.begin[0] + walk.i, j = box.begin[1] + walk.j,
                      k = DIMENSIONS == 3 ? box.begin[2] + walk.k : 0;
            const int64_t place = tile->place + i + j * work->pitch + k * work->plane;
            places[n] = walk.goes_on() ? window_place(i, j, k) : -1;
#pragma unroll
            for (int field = 0; field < FIELDS; field++)
                values[n][field] = places[n] >= 0 && is_input(field, sampling)
                                       ? load_cell(inputs[field] + place, true)
                                       : 0;
        }
#pragma unroll
        for (int n = 0; n < BATCH; n++)
#pragma unroll
            for (int window = 0; window < WINDOWS; window++)
                if (places[n] >= 0 && (window < FIELDS || window >= FIRST_INJECTION))
                    cells[window * WINDOW_CELLS + places[n]] =
                        window < FIELDS ? values[n][window] : 0;
    }
    return true;
}

// As store_windows.
PORTABLE bool store_plain(const ConeWork *work, real *const *outputs, const ConeTile *tile,
                          real *cells, const int *windows) {
    if (!tile->is_plain)
        return false;
    const ConeBox box = tile->wanted;
    const int width = box.end[0] - box.begin[0], height = box.end[1] - box.begin[1],
              count = width * height * (box.end[2] - box.begin[2]);
    real *kept = (real *)work->results + tile->first_result * FIELDS + threadIdx.x;
    FOR_CELLS(box) {
        const int64_t place = tile->place + i + j * work->pitch + k * work->plane;
        real values[FIELDS + 1];
#pragma unroll
        for (int field = 0; field < FIELDS; field++)
            if (outputs[field])
                values[field] =
                    windows ? cells[windows[field] + window_place(i, j, k)] : kept[field * count];
#pragma unroll
        for (int field = 0; field < FIELDS; field++)
            if (outputs[field])
                *(work->mode == CONES_PRECEDE ? kept + field * count : outputs[field] + place) =
                    values[field];
        kept += CONE_THREADS;
    }
    return true;
}

PORTABLE void prefetch_bytes([[maybe_unused]] const void *first, [[maybe_unused]] int bytes) {
#ifdef __CUDA_ARCH__
    for (int at = threadIdx.x * 128; at < bytes; at += CONE_THREADS * 128)
        asm volatile("prefetch.global.L2 [%0];" ::"l"((const char *)first + at));
#endif
}

// The pass has swept them out of the cache.
PORTABLE void prefetch_lists(const ConeWork *work, const ConeList *list, const ConeTile *tile) {
    prefetch_bytes(list->points + tile->first_point, tile->point_count * sizeof(ConePoint));
    prefetch_bytes(list->sources + tile->first_source, tile->source_count * sizeof(ConeSource));
    prefetch_bytes(work->terms + tile->first_term, tile->source_count * sizeof(ConeTerm));
}

// Writes `count` values of each point, which has a lane for each of `width` columns. The last warps
// take the first points, since they have the fewest cells to compute.
PORTABLE void sample_points(int sampling, int width, int count, const Context *at,
                            const ConePoint *points, int point_count, double *row, int64_t pitch) {
    const int lane = threadIdx.x % 32, x = lane % width;
    for (int first = CONE_THREADS - 32 - (threadIdx.x - lane); first < point_count * width;
         first += CONE_THREADS) {
        const int number = (first + lane) / width;
        const ConePoint *point = points + lesser(number, point_count - 1);
        const bool is_used = x < point->count[0];
        const int i = point->first[0] + (is_used ? x : 0), rows = point->count[1];
        double columns[MOST_VALUES] = {};
        for (int z = 0; z < (DIMENSIONS == 3 ? point->count[2] : 1); z++)
#pragma unroll
            for (int y = 0; y < (DIMENSIONS > 1 ? width : 1); y++)
                if (y < rows)
                    add_to_columns(sampling, at, i, point->first[1] + y, point->first[2] + z,
                                   point->weights[2][z] * point->weights[1][y], columns, 1);
#pragma unroll
        for (int value = 0; value < count; value++) {
            double sum = 0;
#pragma unroll
            for (int other = 0; other < width; other++) {
                const double column = __shfl_sync(~0U, columns[value], lane - x + other);
                if (other < point->count[0])
                    sum = fma(point->weights[0][other], column, sum);
            }
            if (x == 0 && number < point_count)
                row[value * pitch + point->number] = plain_nan(sum);
        }
    }
}
