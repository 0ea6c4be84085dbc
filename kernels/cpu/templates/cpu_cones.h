// The loops of kernels/cones/ on a CPU, where one thread runs a tile.

enum { LINE = 64 / sizeof(real) };

#define BARRIER()
#define AWAIT_PASS()
#define UNROLLED
#define FOR_ITEMS(n, count) for (int n = 0; n < (count); n++)
#define FOR_ROWS(box)                                                                              \
    for (int k = (box).begin[2]; k < (box).end[2]; k++)                                            \
        for (int j = (box).begin[1]; j < (box).end[1]; j++)
#define FOR_CELLS(box) FOR_ROWS(box) for (int i = (box).begin[0]; i < (box).end[0]; i++)

// Whole rows are copied quickly enough, and the caches keep the lists.
#define load_plain(...) false
#define store_plain(...) false
#define prefetch_lists(...)

// It runs on to the end of a vector. What it leaves past the box is never used.
#define COMPUTE_CELLS(box, function, ...)                                                          \
    FOR_ROWS(box)                                                                                  \
    for (int first = (box).begin[0]; first < (box).end[0]; first += LINE)                          \
    _Pragma("omp simd") for (int i = first; i < first + LINE; i++) function(__VA_ARGS__, i, j, k)

static void copy_cells(Brick to, Brick from, int width, int height, int depth, bool is_load) {
    (void)is_load;
    for (int k = 0; k < depth; k++)
        for (int j = 0; j < height; j++) {
            real *row = to.first + j * to.pitch + k * to.plane;
            if (from.first)
                __builtin_memcpy(row, from.first + j * from.pitch + k * from.plane,
                                 width * sizeof(real));
            else
                __builtin_memset(row, 0, width * sizeof(real));
        }
}

// Writes `count` values of each point, which has up to `width` cells on an axis.
PORTABLE void sample_points(int sampling, int width, int count, const Context *at,
                            const ConePoint *points, int point_count, double *row, int64_t pitch) {
    for (const ConePoint *point = points; point < points + point_count; point++) {
        double columns[MOST_VALUES * CONE_POINT_WIDTH];
        for (int i = 0; i < count * width; i++)
            columns[i] = 0;
        for (int z = 0; z < point->count[2]; z++)
            for (int y = 0; y < point->count[1]; y++) {
                const double weight = point->weights[2][z] * point->weights[1][y];
                const int i = point->first[0], j = point->first[1] + y, k = point->first[2] + z;
#pragma omp simd
                for (int x = 0; x < width; x++)
                    add_to_columns(sampling, at, i + x, j, k, weight, columns + x, width);
            }
        for (int value = 0; value < count; value++) {
            double sum = 0;
            for (int x = 0; x < point->count[0]; x++)
                sum = fma(point->weights[0][x], columns[value * width + x], sum);
            row[value * pitch + point->number] = plain_nan(sum);
        }
    }
}
