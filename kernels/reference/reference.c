// The back end that the others are compared with. It interprets each stage as it is written.
#include "base/numbers.h"
#include "kernels/cpu/cores.h"
#include "kernels/multigrid/host.h"
#include "kernels/reduction.h"
#include "kernels/reference/extract.h"
#include "kernels/reference/points.h"
#include "model/spans.h"
#include "plan/stage.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    SCRATCH_VALUES = 1 << 20, // a large script takes fewer cells at once
    THREAD_WORK = 1 << 19,    // the values that pay for starting a thread
};

typedef struct {
    const Stage *stage;
    NodeId *roots;
    int root_count;
    Script *script;
} Interpreted;

typedef struct {
    Host host;
    int threads;
    Interpreted **kernels;
    int kernel_count;
} Reference;

// One thread's part of a launch: pieces first <= n < end.
typedef struct {
    const Host *host;
    const Interpreted *kernel;
    const Launch *launch;
    int64_t first, end;

    int width; // cells evaluated at once
    Value *scratch;
    double (*lanes)[2][SUM_LANES]; // of each reduction: plain, and shrunk
    Partial *partials;
    pthread_t thread;
    bool has_thread;
} Share;

static Region region_of(const Stage *stage) {
    return stage->kind == STAGE_REDUCE ? stage->reduce.region : REGION_GRID;
}

// The indices at which the diagonal lies within a box.
static Spans find_diagonal(const Grid *grid, const Box *box) {
    int64_t begin = 0, end = INT64_MAX;
    for (int axis = 0; axis < grid->dimensions; axis++) {
        begin = greatest(begin, box->begin[axis]);
        end = least(end, box->end[axis]);
    }
    return spans_between(begin, end);
}

// A launch is cut into pieces, which are the runs of partial.h.
static int64_t count_pieces(const Grid *grid, const Stage *stage, const Launch *launch) {
    Box box = launch->box;
    if (region_of(stage) == REGION_DIAGONAL)
        return spans_length(find_diagonal(grid, &box));
    return divide_up(box_extent(&box, 0), SUM_RUN) * box_extent(&box, 1) * box_extent(&box, 2);
}

static Cells find_piece(const Grid *grid, const Stage *stage, const Launch *launch, int64_t n) {
    Box box = launch->box;
    if (region_of(stage) != REGION_GRID) {
        Cells cell = {.count = 1};
        for (int axis = 0; axis < grid->dimensions; axis++)
            cell.first[axis] = find_diagonal(grid, &box).begin[0] + n;
        return cell;
    }
    int64_t runs = divide_up(box_extent(&box, 0), SUM_RUN), row = n / runs;
    int64_t x = box.begin[0] + n % runs * SUM_RUN;
    return (Cells){
        {x, box.begin[1] + row % box_extent(&box, 1), box.begin[2] + row / box_extent(&box, 1)},
        (int)least(SUM_RUN, box.end[0] - x)};
}

static char *output_row(const Share *share, int field, Cells cells) {
    return host_cell(share->host, share->launch->out[field], cells.first[0], cells.first[1],
                     cells.first[2]);
}

static void store_values(const Share *share, int root, Cells cells, const Value *values) {
    char *row = output_row(share, share->kernel->stage->map.stores[root].field, cells);
    for (int i = 0; i < cells.count; i++)
        cell_set(share->host, row, i, values[i].real);
}

// `done` cells of the piece came before these.
static void reduce_values(const Share *share, int root, int done, Cells cells,
                          const Value *values) {
    ReductionKind kind = share->kernel->stage->reduce.reductions[root].kind;
    uint64_t *best = &share->partials[root].word[0];
    for (int i = 0; i < cells.count; i++) {
        if (kind == REDUCE_SUM) {
            double(*lanes)[SUM_LANES] = share->lanes[root];
            int lane = (done + i) % SUM_LANES;
            lanes[0][lane] += values[i].real;
            lanes[1][lane] = fma(values[i].real, RUN_SHRINK, lanes[1][lane]);
        } else if (partial_key(values[i].real, kind == REDUCE_MIN) > *best) {
            *best = partial_key(values[i].real, kind == REDUCE_MIN);
        }
    }
}

// Adds up the first `used` lanes, and leaves them all zero.
static double take_lanes(double lanes[SUM_LANES], int used) {
    for (int gap = 1; gap < used; gap *= 2)
        for (int i = 0; i + gap < used; i += 2 * gap)
            lanes[i] += lanes[i + gap];
    double sum = lanes[0];
    memset(lanes, 0, (size_t)used * sizeof *lanes);
    return sum;
}

static void add_run(Partial *partial, double lanes[2][SUM_LANES], int used) {
    double plain = take_lanes(lanes[0], used), shrunk = take_lanes(lanes[1], used);
    partial_add(partial, isfinite(plain) ? plain : shrunk, !isfinite(plain));
}

static void interpret_piece(const Share *share, Cells piece) {
    const Interpreted *kernel = share->kernel;
    const Stage *stage = kernel->stage;
    for (int done = 0; done < piece.count; done += share->width) {
        Cells cells = {{piece.first[0] + done, piece.first[1], piece.first[2]},
                       (int)least(share->width, piece.count - done)};
        script_run(kernel->script, share->host, share->launch, cells, share->scratch);
        for (int root = 0; root < kernel->root_count; root++) {
            const Value *values = script_result(kernel->script, root, cells, share->scratch);
            if (stage->kind == STAGE_REDUCE)
                reduce_values(share, root, done, cells, values);
            else if (kernel->roots[root])
                store_values(share, root, cells, values);
        }
    }
    for (int root = 0; stage->kind == STAGE_REDUCE && root < kernel->root_count; root++)
        if (stage->reduce.reductions[root].kind == REDUCE_SUM)
            add_run(&share->partials[root], share->lanes[root], (int)least(piece.count, SUM_LANES));
}

static double factor_at(const Share *share, Factor factor, int64_t x, int64_t y) {
    const Host *host = share->host;
    if (factor.is_field)
        return cell_get(host, host_cell(host, share->launch->in[factor.index], x, y, 0), 0);
    const Matrix *matrix = &host->setup.program->matrices[factor.index];
    return matrix->values[y * matrix->width + x];
}

static void multiply_piece(const Share *share, Cells piece) {
    const Stage *stage = share->kernel->stage;
    double sums[SUM_RUN] = {0};
    for (int64_t k = 0; k < stage->matmul.inner; k++) {
        double left = factor_at(share, stage->matmul.left, k, piece.first[1]);
        for (int i = 0; i < piece.count; i++)
            sums[i] = fma_in(share->host->setup.program->precision, left,
                             factor_at(share, stage->matmul.right, piece.first[0] + i, k), sums[i]);
    }
    for (int i = 0; i < piece.count; i++)
        cell_set(share->host, output_row(share, stage->matmul.field, piece), i, sums[i]);
}

static void *do_share(void *argument) {
    Share *share = argument;
    const Interpreted *kernel = share->kernel;
    const Grid *grid = &share->host->setup.program->grid;
    size_t room = script_room(kernel->script);
    size_t sums = kernel->stage->kind == STAGE_REDUCE ? (size_t)kernel->root_count : 0;
    share->width = (int)greatest(1, least(SCRATCH_VALUES / room, least(grid->size[0], 256)));
    share->scratch = memory_new(room * (size_t)share->width, sizeof(Value));
    share->lanes = memory_new(sums, sizeof *share->lanes);
    share->partials = memory_new(sums, sizeof(Partial));
    for (int64_t n = share->first; n < share->end; n++) {
        Cells piece = find_piece(grid, kernel->stage, share->launch, n);
        (kernel->stage->kind == STAGE_MATMUL ? multiply_piece : interpret_piece)(share, piece);
    }
    free(share->lanes);
    free(share->scratch);
    return NULL;
}

static int count_threads(const Reference *reference, const Interpreted *kernel, int64_t pieces) {
    const Stage *stage = kernel->stage;
    int64_t width = reference->host.setup.program->grid.size[0];
    double cells = (double)pieces * (region_of(stage) == REGION_GRID ? least(width, SUM_RUN) : 1);
    double work = stage->kind == STAGE_MATMUL ? (double)stage->matmul.inner
                                              : (double)script_room(kernel->script);
    return (int)fmax(1, fmin(reference->threads, cells * work / THREAD_WORK));
}

static Status reference_launch(Device *device, Kernel *planned, const Launch *launch,
                               Error *error) {
    (void)error;
    Reference *reference = device;
    const Interpreted *kernel = planned;
    if (launch->cones) {
        reference_take_entry(kernel->script, &reference->host, launch);
        return STATUS_OK;
    }
    const Stage *stage = kernel->stage;
    if (stage->kind == STAGE_EXTRACT) {
        reference_extract(&reference->host, stage, kernel->script, launch);
        return STATUS_OK;
    }
    if (region_of(stage) == REGION_CELL) {
        reference_probe(kernel->script, &reference->host, stage, launch);
        return STATUS_OK;
    }
    int64_t pieces = count_pieces(&reference->host.setup.program->grid, stage, launch);
    int count = count_threads(reference, kernel, pieces);
    Share *shares = memory_new((size_t)count, sizeof *shares);
    for (int i = count - 1; i >= 0; i--) {
        Share *share = &shares[i];
        *share = (Share){.host = &reference->host,
                         .kernel = kernel,
                         .launch = launch,
                         .first = pieces * i / count,
                         .end = pieces * (i + 1) / count};
        share->has_thread = i > 0 && pthread_create(&share->thread, NULL, do_share, share) == 0;
        if (!share->has_thread)
            do_share(share);
    }
    for (int i = 1; i < count; i++) {
        if (shares[i].has_thread)
            (void)pthread_join(shares[i].thread, NULL); // fails only on a bug
        for (int k = 0; stage->kind == STAGE_REDUCE && k < kernel->root_count; k++)
            reduction_merge(stage->reduce.reductions[k].kind, &shares[0].partials[k],
                            &shares[i].partials[k]);
        free(shares[i].partials);
    }
    if (stage->kind == STAGE_REDUCE)
        host_finish_reductions(&reference->host, stage, shares[0].partials, launch);
    free(shares[0].partials);
    free(shares);
    return STATUS_OK;
}

static Status reference_run_levels(Device *device, const LevelScene *scene, const LevelTask *tasks,
                                   int count, Error *error) {
    (void)device, (void)error;
    for (const LevelTask *task = tasks; task < tasks + count; task++)
        for (int64_t part = 0; part < level_task_parts(task); part++)
            level_task_run(scene, task, part);
    return STATUS_OK;
}

static Status reference_list(Text *lines, Error *error) {
    (void)error;
    text_add(lines, "a plain interpreter, for checking the others\n");
    return STATUS_OK;
}

static Status reference_open(const Setup *setup, Device **device, DeviceFacts *facts,
                             Error *error) {
    (void)error;
    Reference *reference = memory_new(1, sizeof *reference);
    host_open(&reference->host, setup, facts);
    reference->threads = setup->threads ? setup->threads : cores_share();
    *device = reference;
    return STATUS_OK;
}

static void reference_close(Device *device) {
    Reference *reference = device;
    for (int i = 0; i < reference->kernel_count; i++) {
        script_free(reference->kernels[i]->script);
        free(reference->kernels[i]->roots);
        free(reference->kernels[i]);
    }
    free(reference->kernels);
    host_close(&reference->host);
    free(reference);
}

static Offer reference_plan_stage(Device *device, const Stage *stage) {
    Reference *reference = device;
    const Program *program = reference->host.setup.program;
    Interpreted *kernel = memory_new(1, sizeof *kernel);
    kernel->stage = stage;
    if (stage->kind != STAGE_MATMUL)
        kernel->roots = stage_roots(program, stage, &kernel->root_count);
    kernel->script = script_new(program, kernel->roots, kernel->root_count);
    *APPEND(reference->kernels, reference->kernel_count) = kernel;
    return (Offer){kernel, .depth = 1};
}

static Kernel *reference_plan_cones(Device *device, const Cones *cones) {
    Reference *reference = device;
    const Sampling *sampling = &cones->program->samplings[cones->samplings[0]];
    Interpreted *kernel = memory_new(1, sizeof *kernel);
    kernel->script = script_new(cones->program, sampling->values, sampling->count);
    return *APPEND(reference->kernels, reference->kernel_count) = kernel;
}

static void reference_describe(Device *device, const Kernel *kernel, Text *line) {
    (void)device, (void)kernel;
    text_add(line, "interpreted");
}

static Status reference_compile(Device *device, Kernel *const *kernels, int count, Error *error) {
    (void)device, (void)kernels, (void)count, (void)error;
    return STATUS_OK;
}

const Backend reference_backend = {
    .name = "reference",
    .list = reference_list,
    .open = reference_open,
    .close = reference_close,
    .plan_stage = reference_plan_stage,
    .plan_cones = reference_plan_cones,
    .describe = reference_describe,
    .compile = reference_compile,
    .launch = reference_launch,
    .run_levels = reference_run_levels,
    .move_parcels = host_move_parcels,
    HOST_BACKEND_MEMBERS,
};
