// One block of a matrix product. Each cell takes its terms in rising order, one fma each, so the
// blocking does not change a bit.
#ifndef REAL
#include "kernels/cpu/templates/cpu_prelude.h"
#endif

// A register tile is a block of the result that stays in registers.
enum { TILE_ROWS = PRODUCT_ROW_UNIT / (VECTOR_BYTES == 64 ? 1 : 2), TILE_COLUMNS = 2 * VECTOR };

typedef real RegisterTile[TILE_ROWS][TILE_COLUMNS];

PORTABLE int64_t at_most(int64_t count, int64_t limit) {
    return count < limit ? count : limit;
}

static __attribute__((noinline)) void add_terms(RegisterTile tile, const real *restrict left,
                                                const real *restrict right, int64_t inner) {
    RegisterTile sums;
    memcpy(sums, tile, sizeof sums);
    for (int64_t k = 0; k < inner; k++, left += TILE_ROWS, right += TILE_COLUMNS)
#pragma GCC unroll 12
        for (int row = 0; row < TILE_ROWS; row++)
#pragma omp simd
            for (int x = 0; x < TILE_COLUMNS; x++)
                sums[row][x] = REAL_FMA(left[row], right[x], sums[row][x]);
    memcpy(tile, sums, sizeof sums);
}

// Copies part of a tile's row. The usual, whole row is a few moves.
PORTABLE void copy_columns(real *to, const real *from, int64_t count) {
    if (count == TILE_COLUMNS)
        memcpy(to, from, TILE_COLUMNS * sizeof(real));
    else
        memcpy(to, from, (size_t)count * sizeof(real));
}

// Lays out the left factor in the order that add_terms reads it.
static void pack_left(const ProductBlock *block, int64_t first, int64_t inner) {
    real *packed = block->packed;
    for (int64_t top = 0; top < block->rows; top += TILE_ROWS, packed += TILE_ROWS * inner)
        for (int row = 0; row < TILE_ROWS; row++) {
            const real *from = (const real *)block->left + first +
                               at_most(top + row, block->rows - 1) * block->left_pitch;
            for (int64_t k = 0; k < inner; k++)
                packed[k * TILE_ROWS + row] = from[k];
        }
}

static void add_strip(const ProductBlock *block, int64_t first, int64_t inner, int64_t x) {
    int64_t columns = at_most(block->columns - x, TILE_COLUMNS);
    _Alignas(LINE_BYTES) real right[PRODUCT_INNER * TILE_COLUMNS];
    if (columns < TILE_COLUMNS)
        memset(right, 0, sizeof right);
    for (int64_t k = 0; k < inner; k++)
        copy_columns(right + k * TILE_COLUMNS,
                     (const real *)block->right + (first + k) * block->right_pitch + x, columns);
    for (int64_t top = 0; top < block->rows; top += TILE_ROWS) {
        real *result = (real *)block->result + top * block->result_pitch + x;
        int64_t rows = at_most(block->rows - top, TILE_ROWS);
        _Alignas(LINE_BYTES) RegisterTile tile = {{0}};
        for (int64_t row = 0; first > 0 && row < rows; row++)
            copy_columns(tile[row], result + row * block->result_pitch, columns);
        add_terms(tile, (const real *)block->packed + top * inner, right, inner);
        for (int64_t row = 0; row < rows; row++)
            copy_columns(result + row * block->result_pitch, tile[row], columns);
    }
}

void product(const ProductBlock *block) {
    for (int64_t first = 0; first < block->inner; first += PRODUCT_INNER) {
        int64_t inner = at_most(block->inner - first, PRODUCT_INNER);
        pack_left(block, first, inner);
        for (int64_t x = 0; x < block->columns; x += TILE_COLUMNS)
            add_strip(block, first, inner, x);
    }
}
