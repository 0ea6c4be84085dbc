// Finds the rows of a level's arrays, and loops over them. This text and the rest of its folder are
// both C and CUDA, so that every back end rounds alike.
#ifndef CUSIM_KERNELS_MULTIGRID_ROWS_H
#define CUSIM_KERNELS_MULTIGRID_ROWS_H

#ifndef CUSIM_KERNELS_MULTIGRID_CALLS_H
#include "kernels/multigrid/templates/multigrid_calls.h"
#endif

// The cells of one row that a thread takes: begin, begin + step and so on. A GPU thread loads for
// `batch` of them before it stores any.
typedef struct {
    int begin, end, step, batch;
    int y, z;
} Stretch;

enum { LARGEST_BATCH = 4 };

// STORE_EACH sets row[i] to a value in terms of i, which reads no other cell of that row.
#ifdef __CUDACC_RTC__
#define UNROLLED _Pragma("unroll")
#define STORE_EACH(row, cells, value)                                                              \
    for (int first = (cells).begin; first < (cells).end; first += (cells).batch * (cells).step) {  \
        decltype(+(row)[0]) values[LARGEST_BATCH];                                                 \
        UNROLLED for (int k = 0; k < (cells).batch; k++) {                                         \
            const int i = k ? min(first + k * (cells).step, (cells).end - 1) : first;              \
            values[k] = value;                                                                     \
        }                                                                                          \
        UNROLLED for (int k = 0; k < (cells).batch; k++) {                                         \
            if (first + k * (cells).step < (cells).end)                                            \
                (row)[first + k * (cells).step] = values[k];                                       \
        }                                                                                          \
    }
#else
#define UNROLLED _Pragma("GCC unroll 12")
#define STORE_EACH(row, cells, value)                                                              \
    _Pragma("omp simd") for (int64_t i = (cells).begin; i < (cells).end; i++) {                    \
        (row)[i] = value;                                                                          \
    }
#endif

// The value, or else +0. Unlike a choice, it leaves a compiler no branch to keep a loop scalar for.
PORTABLE float keep_if(bool condition, float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits &= 0U - condition;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

// Cheaper than cusim_wrap for an index that is near the axis.
PORTABLE int wrap_near(int index, int size) {
    while (index < 0)
        index += size;
    while (index >= size)
        index -= size;
    return index;
}

PORTABLE int64_t strides_place(const Strides *strides, int array, int y, int z) {
    return strides->origin + array * strides->step + y * strides->pitch + z * strides->plane;
}

PORTABLE int64_t axis_stride(const Strides *strides, int axis) {
    return axis == 0 ? 1 : axis == 1 ? strides->pitch : strides->plane;
}

PORTABLE float *vector_row(const LevelScene *scene, const GridLevel *level, int array, int y,
                           int z) {
    return scene->memory + strides_place(&level->vectors, array, y, z);
}

PORTABLE float *coefficient_row(const LevelScene *scene, const GridLevel *level, int array, int y,
                                int z) {
    if (level->is_uniform) {
        y = class_of(wrap_near(y, level->size[1]), level->size[1]);
        z = scene->dimensions > 2 ? class_of(wrap_near(z, level->size[2]), level->size[2]) : 0;
    }
    return scene->memory + strides_place(&level->coefficients, array - ARRAY_LINKS, y, z);
}

PORTABLE float *array_row(const LevelScene *scene, const GridLevel *level, int array, int y,
                          int z) {
    return array < ARRAY_LINKS ? vector_row(scene, level, array, y, z)
                               : coefficient_row(scene, level, array, y, z);
}

// Follows every change to a row whose neighbours are read.
PORTABLE void wrap_row(const GridLevel *level, float *row, Stretch cells) {
    const int size = level->size[0];
    if (level->wraps[0] && cells.begin == 0)
        row[size] = row[0];
    if (level->wraps[0] && cells.end == size && ((size - 1 - cells.begin) & (cells.step - 1)) == 0)
        row[-1] = row[size - 1];
}

#endif
