// The tiled matrix product. See templates/matmul.cu.
#include "kernels/cuda/family.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LARGE_TILE = 128, SMALL_TILE = 64, TILE_THREADS = 16 };

static int64_t count_tiles(const Grid *grid, int tile) {
    return divide_up(grid->size[0], tile) * divide_up(grid->size[1], tile);
}

static bool plan(const Gpu *gpu, int index, Part *part) {
    bool fills = count_tiles(&gpu->setup.program->grid, LARGE_TILE) >= gpu->limits.multiprocessors;
    part->matmul.tile = fills ? LARGE_TILE : SMALL_TILE;
    return index == 0;
}

static void describe(const Gpu *gpu, const Part *part, Text *line) {
    text_printf(line, "%" PRId64 " blocks of %d threads, each a tile of %d x %d",
                count_tiles(&gpu->setup.program->grid, part->matmul.tile), BLOCK_THREADS,
                part->matmul.tile, part->matmul.tile);
}

static void emit(const Gpu *gpu, const Part *part, Text *source) {
    Type precision = gpu->setup.program->precision;
    int64_t inner = part->stage->matmul.inner, size = (int64_t)type_size(precision);
    part_emit_head(part, "Factors", precision == TYPE_F32 ? 2 : 1, source);
    text_printf(source, "    Matmul<%" PRId64 ", %" PRId64 ", %" PRId64 ">::run(argument);\n}\n",
                inner, gpu_row_bytes(inner, precision) / size,
                part->matmul.tile * size / TILE_THREADS / VECTOR_BYTES);
}

// A matrix gets the precision and the pitch of a field.
static Status upload(Resources *resources, Factor factor, Error *error) {
    const Program *program = resources->gpu.setup.program;
    if (factor.is_field || resources->matrices[factor.index])
        return STATUS_OK;
    const Matrix *matrix = &program->matrices[factor.index];
    int64_t row_bytes = gpu_row_bytes(matrix->width, program->precision);
    char *cells = calloc((size_t)matrix->height, (size_t)row_bytes);
    if (!cells)
        return error_set(error, STATUS_MACHINE, "out of memory for a matrix");
    const double *value = matrix->values;
    for (char *row = cells; row < cells + matrix->height * row_bytes; row += row_bytes)
        for (int64_t x = 0; x < matrix->width; x++, value++)
            if (program->precision == TYPE_F32)
                ((float *)row)[x] = (float)*value;
            else
                ((double *)row)[x] = *value;
    Status status = gpu_reserve(&resources->gpu, (size_t)(matrix->height * row_bytes), cells,
                                &resources->matrices[factor.index], error);
    free(cells);
    return status;
}

static Status prepare(Resources *resources, Part *part, Error *error) {
    TRY(upload(resources, part->stage->matmul.left, error));
    return upload(resources, part->stage->matmul.right, error);
}

static const void *cells_of(const Resources *resources, const Launch *launch, Factor factor) {
    return factor.is_field ? launch->in[factor.index] : resources->matrices[factor.index];
}

static Status submit(Resources *resources, const Part *part, const Launch *launch, Error *error) {
    const Stage *stage = part->stage;
    const Factors factors = {cells_of(resources, launch, stage->matmul.left),
                             cells_of(resources, launch, stage->matmul.right),
                             launch->out[stage->matmul.field]};
    int64_t blocks = count_tiles(&resources->gpu.setup.program->grid, part->matmul.tile);
    return part_submit(&resources->gpu, &part->function, blocks, &factors, error);
}

const Family matmul_family = {plan, describe, emit, prepare, submit};
