#include "kernels/cpu/product.h"

#include "base/numbers.h"
#include "kernels/cpu/cost.h"

typedef struct {
    const Cpu *cpu;
    ProductBlock whole;
    int64_t rows, across; // in a block; blocks in a row
} Blocks;

static Factor factor_of(const Stage *stage, int which) {
    return which ? stage->matmul.right : stage->matmul.left;
}

Status product_prepare(Cpu *cpu, Product *product, Error *error) {
    const Program *program = cpu->host.setup.program;
    for (int which = 0; which < 2; which++) {
        Factor factor = factor_of(product->stage, which);
        if (factor.is_field)
            continue;
        const Matrix *matrix = &program->matrices[factor.index];
        product->matrices[which] = matrix->values;
        if (program->precision == TYPE_F64)
            continue;
        size_t count = (size_t)(matrix->width * matrix->height);
        void *memory;
        TRY(host_allocate_host(&cpu->host, count * sizeof(float), &memory, error));
        for (size_t i = 0; i < count; i++)
            ((float *)memory)[i] = (float)matrix->values[i];
        product->matrices[which] = memory;
    }
    return STATUS_OK;
}

static void run_block(void *context, int64_t number, int thread) {
    const Blocks *blocks = context;
    int64_t bytes = (int64_t)blocks->cpu->host.cell_bytes;
    int64_t x = number % blocks->across * PRODUCT_COLUMNS;
    int64_t y = number / blocks->across * blocks->rows;
    ProductBlock block = blocks->whole;
    block.left = (const char *)block.left + y * block.left_pitch * bytes;
    block.right = (const char *)block.right + x * bytes;
    block.result = (char *)block.result + (x + y * block.result_pitch) * bytes;
    block.rows = least(block.rows - y, blocks->rows);
    block.columns = least(block.columns - x, PRODUCT_COLUMNS);
    block.packed = blocks->cpu->scratch[thread].bytes;
    blocks->cpu->product(&block);
}

static const void *find_factor(const Host *host, const Product *product, const Launch *launch,
                               int which, int64_t *pitch) {
    Factor factor = factor_of(product->stage, which);
    *pitch =
        factor.is_field ? host->layout.pitch : host->setup.program->matrices[factor.index].width;
    return factor.is_field ? launch->in[factor.index] : product->matrices[which];
}

// The grid is whole, since ranks refuse matmul.
Status product_launch(Cpu *cpu, const Product *product, const Launch *launch, Error *error) {
    const Host *host = &cpu->host;
    const int64_t *size = host->setup.program->grid.size;
    ProductBlock whole = {.result = launch->out[product->stage->matmul.field],
                          .result_pitch = host->layout.pitch,
                          .rows = size[1],
                          .columns = size[0],
                          .inner = product->stage->matmul.inner};
    whole.left = find_factor(host, product, launch, 0, &whole.left_pitch);
    whole.right = find_factor(host, product, launch, 1, &whole.right_pitch);
    double lines = (double)size[0] * (double)size[1] * (double)host->cell_bytes / LINE_BYTES;
    double cycles = lines * (double)whole.inner;
    bool threaded = cost_pays_for_threads(&cpu->machine, cycles);
    int threads = threaded ? cpu->machine.threads : 1;
    int64_t down = round_up(divide_up(size[1], PRODUCT_ROWS), threads);
    Blocks blocks = {cpu, whole, round_up(divide_up(size[1], down), PRODUCT_ROW_UNIT),
                     divide_up(size[0], PRODUCT_COLUMNS)};
    TRY(cpu_reserve(cpu, threaded, (size_t)PRODUCT_ROWS * PRODUCT_INNER * host->cell_bytes, error));
    cpu_run(cpu, threaded ? cycles : 0, blocks.across * divide_up(size[1], blocks.rows), run_block,
            &blocks);
    return STATUS_OK;
}
