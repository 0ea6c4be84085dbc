// Reductions: up to MOST_REDUCTIONS in one pass. See templates/reduce.cu.
#include "kernels/cuda/family.h"

#include "kernels/cuda/runtime.h"

enum { BATCH_REGISTERS = 48, BATCH_COST = 600, BLOCK_WARPS = BLOCK_THREADS / WARP_THREADS };

static const Reduction *reductions_of(const Part *part) {
    return part->stage->reduce.reductions + part->reduce.first;
}

// How many cells of a lane are loaded before any is added.
static int plan_batch(const Gather *gather, const Program *program) {
    int batch = gather->width > 1 ? SUM_RUN / SUM_LANES : 1;
    while (batch > 1 && (batch * gather_registers(gather, program) > BATCH_REGISTERS ||
                         batch * gather->width * gather->cost > BATCH_COST))
        batch /= 2;
    return (int)least(batch, divide_up(program->grid.size[0], SUM_LANES));
}

static bool plan(const Gpu *gpu, int index, Part *part) {
    const Program *program = gpu->setup.program;
    const Stage *stage = part->stage;
    part->reduce.first = index * MOST_REDUCTIONS;
    Roots roots = {0};
    bool sums = false;
    for (int i = 0; i < least(stage->reduce.count - part->reduce.first, MOST_REDUCTIONS); i++) {
        *APPEND(roots.nodes, roots.count) = reductions_of(part)[i].value;
        sums |= reductions_of(part)[i].kind == REDUCE_SUM;
    }
    if (roots.count == 0)
        return false;
    gather_open(&part->gather, program, roots);
    // In 1D the diagonal is the grid, and only the order of a sum tells them apart.
    bool whole = stage->reduce.region == REGION_DIAGONAL && program->grid.dimensions == 1 && !sums;
    part->reduce.region = whole ? REGION_GRID : stage->reduce.region;
    if (part->reduce.region == REGION_GRID) {
        gather_widen(&part->gather, program, 1);
        part->reduce.batch = plan_batch(&part->gather, program);
    }
    return true;
}

static void describe(const Gpu *gpu, const Part *part, Text *line) {
    (void)gpu;
    text_printf(line, "one pass, with a %s",
                part->reduce.region == REGION_GRID ? "warp for each run" : "thread for each cell");
}

static void emit(const Gpu *gpu, const Part *part, Text *source) {
    const Node *nodes = gpu->setup.program->graph.nodes;
    unsigned sums = 0, minima = 0, narrow = 0;
    for (int i = 0; i < part->gather.roots.count; i++) {
        const Reduction *reduction = &reductions_of(part)[i];
        const Node *value = &nodes[reduction->value];
        sums |= (unsigned)(reduction->kind == REDUCE_SUM) << i;
        minima |= (unsigned)(reduction->kind == REDUCE_MIN) << i;
        narrow |= (unsigned)(value->op == OP_CAST && nodes[value->operand[0]].type == TYPE_F32)
                  << i;
    }
    part_emit_cells(gpu, part, "double", "", source);
    text_printf(source, "    typedef Tally<Cells::VALUES, %#x, %#x, %#x> Kinds;\n", sums, minima,
                narrow);
    if (part->reduce.region == REGION_GRID)
        text_printf(source, "    reduce_grid<Cells, Kinds, %d>(argument);\n}\n",
                    part->reduce.batch);
    else
        text_add(source, "    reduce_line<Cells, Kinds>(argument);\n}\n");
}

static Status prepare(Resources *resources, Part *part, Error *error) {
    (void)part;
    if (resources->accumulator)
        return STATUS_OK;
    void *memory;
    TRY(gpu_reserve(&resources->gpu, sizeof(Accumulator), NULL, &memory, error));
    resources->accumulator = memory;
    return STATUS_OK;
}

// Sets the range of runs or points, which may be empty, and returns how many a block takes at once.
static int64_t choose_range(const Grid *grid, const Part *part, const Launch *launch, Work *work) {
    int slab_axis = grid_slab_axis(grid);
    const Box *box = &launch->box;
    if (part->reduce.region == REGION_GRID && slab_axis == 0) {
        work->begin = box->begin[0] / SUM_RUN;
        work->end = divide_up(box->end[0], SUM_RUN);
    } else if (part->reduce.region == REGION_GRID) {
        int64_t runs =
            divide_up(box_extent(box, 0), SUM_RUN) * (slab_axis == 2 ? box_extent(box, 1) : 1);
        work->begin = box->begin[slab_axis] * runs;
        work->end = box->end[slab_axis] * runs;
    } else {
        work->end = INT64_MAX;
        for (int axis = 0; axis < grid->dimensions; axis++) {
            work->begin = greatest(work->begin, box->begin[axis]);
            work->end = least(work->end, box->end[axis]);
        }
    }
    return part->reduce.region == REGION_GRID ? BLOCK_WARPS : BLOCK_THREADS;
}

static Status submit(Resources *resources, const Part *part, const Launch *launch, Error *error) {
    Gpu *gpu = &resources->gpu;
    int count = part->gather.roots.count;
    if (launch->partials && !resources->results) {
        void *memory;
        TRY(gpu_allocate_host(gpu, MOST_REDUCTIONS * sizeof(Partial), &memory, error));
        resources->results = memory;
    }
    Work work = {.accumulator = resources->accumulator,
                 .results = launch->partials ? resources->results : NULL};
    for (int i = 0; i < count; i++) {
        work.targets[i] = reductions_of(part)[i].scalar;
        work.factors[i] = reductions_of(part)[i].factor;
        work.divisors[i] = reductions_of(part)[i].divisor;
    }
    int64_t each = choose_range(&gpu->setup.program->grid, part, launch, &work);
    int64_t blocks = divide_up(greatest(1, work.end - work.begin), each);
    TRY(part_submit_work(gpu, part, launch, work, NULL, 0,
                         least(blocks, part_resident_blocks(gpu, part)), error));
    if (launch->partials) {
        TRY(gpu_wait(gpu, error));
        memcpy(launch->partials + part->reduce.first, resources->results,
               (size_t)count * sizeof(Partial));
    }
    return STATUS_OK;
}

const Family reduce_family = {plan, describe, emit, prepare, submit};
