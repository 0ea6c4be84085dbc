// Rows of the lattice are cut into runs. A task makes the items of one run, or of one mean along x.
// If those are too few for the threads, several tasks share the runs that are averaged into them.
#include "kernels/cpu/extract.h"

#include "base/numbers.h"
#include "kernels/cpu/cellwise.h"
#include "kernels/cpu/cost.h"
#include "kernels/extract.h"

#include <stdlib.h>

// Up to this stride, evaluating the cells in between costs less than a call for each cell.
enum { WIDEST_SPANNED_STRIDE = 8 };
enum { TASKS_PER_THREAD = 4 };

typedef struct {
    Extract extract;
    const Cpu *cpu;
    const Loop *loop;
    const Launch *launch;
    int64_t run_cells;
    int64_t kept_runs[AXES], averaged_runs[AXES]; // on each axis, one of these is 1
    int64_t shares, items;
    Subtotal *subtotals; // by share and then item, if there are several shares
} Work;

typedef struct {
    int64_t index[AXES]; // in the lattice
    int count;
} Run;

static int64_t product(const int64_t counts[AXES]) {
    return counts[0] * counts[1] * counts[2];
}

static Run find_run(const Work *work, int64_t kept, int64_t averaged) {
    const Box *part = &work->extract.part;
    int64_t places[2][AXES];
    cell_locate(work->kept_runs, kept, places[0]);
    cell_locate(work->averaged_runs, averaged, places[1]);
    Run run;
    for (int axis = 0; axis < AXES; axis++)
        run.index[axis] =
            part->begin[axis] + (places[0][axis] + places[1][axis]) * (axis ? 1 : work->run_cells);
    run.count = (int)least(work->run_cells, part->end[0] - run.index[0]);
    return run;
}

// Gives each value's cells from the run's first to its last, those in between included.
static void *const *evaluate(const Work *work, Run run, int thread) {
    const Lattice *lattice = work->extract.lattice;
    Cells cells = {.count = (int)((run.count - 1) * lattice->stride[0] + 1)};
    for (int axis = 0; axis < AXES; axis++)
        cells.first[axis] = lattice_cell(lattice, axis, run.index[axis]);
    return cellwise_evaluate(work->cpu, work->loop, work->launch, cells, thread);
}

static void copy_run(void *context, int64_t number, int thread) {
    const Work *work = context;
    const Extract *extract = &work->extract;
    Run run = find_run(work, number, 0);
    void *const *rows = evaluate(work, run, thread);
    for (int value = 0; value < work->loop->output_count; value++) {
        int64_t item = extract_item(extract, value, run.index);
        for (int i = 0; i < run.count; i++)
            extract_set_cell(
                extract, item + i,
                cell_get(&work->cpu->host, rows[value], i * extract->lattice->stride[0]));
    }
}

static void add_run(const Lattice *lattice, Run run, const double *row, Adder *adders) {
    int64_t stride = lattice->stride[0];
    if (!lattice->averaged[0]) {
        for (int i = 0; i < run.count; i++)
            adder_add(&adders[i], row[i * stride]);
        return;
    }
    Adder own = *adders; // which stays in registers
    for (int i = 0; i < run.count; i++)
        adder_add(&own, row[i * stride]);
    *adders = own;
}

static void average_runs(void *context, int64_t number, int thread) {
    const Work *work = context;
    const Extract *extract = &work->extract;
    int64_t kept = number / work->shares, share = number % work->shares;
    int64_t runs = product(work->averaged_runs);
    Run first = find_run(work, kept, 0);
    int values = work->loop->output_count, width = extract->lattice->averaged[0] ? 1 : first.count;
    Adder *adders =
        (Adder *)(work->cpu->scratch[thread].bytes + cellwise_scratch_bytes(work->loop));
    memset(adders, 0, (size_t)values * (size_t)width * sizeof *adders);
    for (int64_t at = runs * share / work->shares; at < runs * (share + 1) / work->shares; at++) {
        Run run = find_run(work, kept, at);
        void *const *rows = evaluate(work, run, thread);
        for (int value = 0; value < values; value++)
            add_run(extract->lattice, run, rows[value], &adders[value * width]);
    }
    for (int value = 0; value < values; value++) {
        int64_t item = extract_item(extract, value, first.index);
        for (int i = 0; i < width; i++, adders++)
            if (work->subtotals)
                work->subtotals[share * work->items + item + i] = adders->total;
            else
                extract_set_mean(extract, item + i, adders->total);
    }
}

static void average(Cpu *cpu, Work *work, double cycles) {
    int64_t kept = product(work->kept_runs);
    int64_t tasks = cycles > 0 ? TASKS_PER_THREAD * cpu->machine.threads : 1;
    work->shares = least(product(work->averaged_runs), divide_up(tasks, kept));
    work->items = work->loop->output_count * box_cells(&work->extract.kept);
    if (work->shares > 1)
        work->subtotals = memory_new((size_t)(work->shares * work->items), sizeof(Subtotal));
    cpu_run(cpu, cycles, kept * work->shares, average_runs, work);
    for (int64_t item = 0; work->subtotals && item < work->items; item++) {
        Subtotal total = {0};
        for (int64_t share = 0; share < work->shares; share++)
            subtotal_merge(&total, work->subtotals[share * work->items + item]);
        extract_set_mean(&work->extract, item, total);
    }
    free(work->subtotals);
}

Status cpu_extract(Cpu *cpu, const Loop *loop, const Launch *launch, Error *error) {
    Work work = {extract_start(&cpu->host.setup, loop->stage, launch), cpu, loop, .launch = launch};
    const Lattice *lattice = work.extract.lattice;
    const Box *part = &work.extract.part;
    if (box_cells(part) == 0)
        return STATUS_OK;
    work.run_cells = lattice->stride[0] > WIDEST_SPANNED_STRIDE ? 1 : SUM_RUN / lattice->stride[0];
    for (int axis = 0; axis < AXES; axis++) {
        int64_t runs = divide_up(box_extent(part, axis), axis ? 1 : work.run_cells);
        work.kept_runs[axis] = lattice->averaged[axis] ? 1 : runs;
        work.averaged_runs[axis] = lattice->averaged[axis] ? runs : 1;
    }
    double cycles = cellwise_cycles(loop, part);
    bool threaded = cost_pays_for_threads(&cpu->machine, cycles),
         averages = lattice_averages(lattice);
    size_t adders = averages ? (size_t)loop->output_count * SUM_RUN : 0;
    TRY(cpu_reserve(cpu, threaded, cellwise_scratch_bytes(loop) + adders * sizeof(Adder), error));
    if (averages)
        average(cpu, &work, threaded ? cycles : 0);
    else
        cpu_run(cpu, threaded ? cycles : 0, product(work.kept_runs), copy_run, &work);
    return STATUS_OK;
}
