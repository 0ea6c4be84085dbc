// The cells and means of a record. See templates/extract.cu.
#include "kernels/cuda/family.h"

#include "kernels/extract.h"

// The values of one kernel. Each mean takes some 16 registers.
enum { MOST_CELLS = 32, MOST_MEANS = 4 };

// A thread of a mean evaluates this many cells at once, unless that would take much code.
enum { BATCH = 4, BATCH_COST = 100 };

// A thread is worth starting for this many cells of a mean, and merges this many shares.
enum { THREAD_CELLS = 32, MERGED_SHARES = 16 };
enum { FEWEST_LANES = 8, WAVES = 2 };

static const Lattice *lattice_of(const Part *part) {
    return part->stage->extract.lattice;
}

static bool plan(const Gpu *gpu, int index, Part *part) {
    const Stage *stage = part->stage;
    int most = lattice_averages(lattice_of(part)) ? MOST_MEANS : MOST_CELLS;
    part->extract.first = index * most;
    Roots roots = {0};
    for (int i = part->extract.first; i < stage->extract.count && roots.count < most; i++)
        *APPEND(roots.nodes, roots.count) = stage->extract.values[i];
    if (roots.count > 0)
        gather_open(&part->gather, gpu->setup.program, roots);
    return roots.count > 0;
}

static void describe(const Gpu *gpu, const Part *part, Text *line) {
    (void)gpu;
    text_add(line, lattice_averages(lattice_of(part))
                       ? "one pass, with threads that share each mean"
                       : "a thread for each cell");
}

static void emit(const Gpu *gpu, const Part *part, Text *source) {
    const bool *averaged = lattice_of(part)->averaged;
    int axes = averaged[0] | averaged[1] << 1 | averaged[2] << 2;
    part_emit_cells(gpu, part, axes ? "double" : "real", "", source);
    if (axes)
        text_printf(source, "    extract_means<Cells, %d, %d>(argument);\n}\n", axes,
                    part->gather.cost <= BATCH_COST ? BATCH : 1);
    else
        text_add(source, "    extract_cells<Cells>(argument);\n}\n");
}

// Neighbours along x read whole sectors of memory together, but must then merge what they have.
static int choose_lanes(int64_t width) {
    int lanes = 1;
    while (lanes < least(width, FEWEST_LANES) ||
           (lanes < WARP_THREADS && (int64_t)2 * lanes * THREAD_CELLS <= width))
        lanes *= 2;
    return lanes;
}

// Cuts each mean into enough shares to fill the GPU, along the slowest axes first.
static void share_means(const Gpu *gpu, const Part *part, Extraction *plan) {
    const bool *averaged = lattice_of(part)->averaged;
    plan->lanes = averaged[0] ? choose_lanes(plan->count[0]) : 1;
    int64_t wanted =
        WAVES * part_resident_blocks(gpu, part) * BLOCK_THREADS / plan->lanes / plan->kept;
    int64_t terms = plan->count[0] * plan->count[1] * plan->count[2] / plan->kept;
    wanted = least(wanted, terms / plan->lanes / THREAD_CELLS);
    for (int axis = AXES - 1; axis >= 0; axis--) {
        if (!averaged[axis])
            continue;
        int lanes = axis == 0 ? plan->lanes : 1;
        int64_t shares = greatest(1, least(wanted / plan->shares, plan->count[axis] / lanes));
        plan->threads[axis] = shares * lanes;
        plan->shares *= shares;
    }
}

static Status reserve_subtotals(Resources *resources, int64_t count, Error *error) {
    if (count <= resources->subtotal_count)
        return STATUS_OK;
    void *memory;
    TRY(gpu_reserve(&resources->gpu, (size_t)count * sizeof(Subtotal), NULL, &memory, error));
    resources->subtotals = memory;
    resources->subtotal_count = count;
    return STATUS_OK;
}

static Status submit_threads(Gpu *gpu, const Part *part, const Launch *launch,
                             const Extraction *plan, int64_t threads, Error *error) {
    return part_submit_work(gpu, part, launch, (Work){0}, plan, sizeof *plan,
                            divide_up(threads, BLOCK_THREADS), error);
}

static Status submit(Resources *resources, const Part *part, const Launch *launch, Error *error) {
    Gpu *gpu = &resources->gpu;
    const Lattice *lattice = lattice_of(part);
    Extract extract = extract_start(&gpu->setup, part->stage, launch);
    Extraction plan = {.kept = box_cells(&extract.kept),
                       .lanes = 1,
                       .shares = 1,
                       .terms = (double)lattice_terms(lattice),
                       .wants_subtotals = launch->wants_subtotals};
    if (plan.kept == 0)
        return STATUS_OK;
    plan.items = (char *)launch->extracted +
                 (size_t)(part->extract.first * plan.kept) *
                     extract_item_bytes(lattice, extract.precision, launch->wants_subtotals);
    for (int axis = 0; axis < AXES; axis++) {
        plan.first[axis] = lattice_cell(lattice, axis, extract.part.begin[axis]);
        plan.stride[axis] = lattice->stride[axis];
        plan.threads[axis] = plan.count[axis] = box_extent(&extract.part, axis);
    }
    if (lattice_averages(lattice))
        share_means(gpu, part, &plan);
    int64_t width = part->gather.roots.count * plan.kept;
    TRY(reserve_subtotals(resources, plan.shares > 1 ? plan.shares * width : 0, error));
    plan.subtotals = resources->subtotals;
    TRY(submit_threads(gpu, part, launch, &plan,
                       plan.threads[0] * plan.threads[1] * plan.threads[2], error));
    while (plan.shares > 1) {
        plan.earlier_shares = plan.shares;
        plan.shares = divide_up(plan.shares, MERGED_SHARES);
        TRY(submit_threads(gpu, part, launch, &plan, plan.shares * width, error));
    }
    return STATUS_OK;
}

const Family extract_family = {plan, describe, emit, NULL, submit};
