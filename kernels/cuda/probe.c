// The kernel for the probes of one value, with a thread for each. See probe_cells in
// templates/reduce.cu.
#include "kernels/cuda/family.h"

#include "kernels/cuda/runtime.h"

#include <stdlib.h>

static bool plan(const Gpu *gpu, int index, Part *part) {
    if (index > 0)
        return false;
    Roots roots = {0};
    *APPEND(roots.nodes, roots.count) = part->stage->reduce.reductions->value;
    gather_open(&part->gather, gpu->setup.program, roots);
    return true;
}

static void describe(const Gpu *gpu, const Part *part, Text *line) {
    (void)gpu, (void)part;
    text_add(line, "a thread for each");
}

static void emit(const Gpu *gpu, const Part *part, Text *source) {
    part_emit_cells(gpu, part, "double", "", source);
    text_add(source, "    probe_cells<Cells>(argument);\n}\n");
}

static Status prepare(Resources *resources, Part *part, Error *error) {
    Gpu *gpu = &resources->gpu;
    const Stage *stage = part->stage;
    size_t count = (size_t)stage->reduce.count;
    Probe *probes = memory_new(count, sizeof *probes);
    for (size_t i = 0; i < count; i++) {
        const int64_t *cell = stage->reduce.cells[i];
        probes[i] = (Probe){{cell[0], cell[1], cell[2]},
                            stage->reduce.reductions[i].scalar,
                            box_holds(&gpu->setup.owned, cell)};
    }
    Status status = gpu_reserve(gpu, count * sizeof *probes, probes, &part->probe.table, error);
    free(probes);
    return status;
}

static Status submit(Resources *resources, const Part *part, const Launch *launch, Error *error) {
    Gpu *gpu = &resources->gpu;
    int count = part->stage->reduce.count;
    if (launch->partials && count > resources->key_count) {
        void *memory;
        TRY(gpu_allocate_host(gpu, (size_t)count * sizeof(uint64_t), &memory, error));
        resources->keys = memory;
        resources->key_count = count;
    }
    const Work work = {.end = count,
                       .probes = part->probe.table,
                       .keys = launch->partials ? resources->keys : NULL};
    TRY(part_submit_work(gpu, part, launch, work, NULL, 0, divide_up(count, BLOCK_THREADS), error));
    if (!launch->partials)
        return STATUS_OK;
    TRY(gpu_wait(gpu, error));
    for (int i = 0; i < count; i++)
        launch->partials[i].word[0] = resources->keys[i];
    return STATUS_OK;
}

const Family probe_family = {plan, describe, emit, prepare, submit};
