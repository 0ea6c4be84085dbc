#include "kernels/cpu/cellwise.h"

#include "base/numbers.h"
#include "kernels/cell.h"
#include "kernels/cpu/cost.h"
#include "kernels/emit.h"

#include <stdlib.h>

enum { SCRIPT_CELLS = 16 }; // interpreted at once

// The work goes a run of cells at a time, along rows or along the diagonal.
typedef struct {
    const Cpu *cpu;
    const Loop *loop;
    const Launch *launch;
    Box box; // on the diagonal, only its x counts
    int64_t runs_in_row;
} Work;

static Region region_of(const Loop *loop) {
    return loop->stage->kind == STAGE_REDUCE ? loop->stage->reduce.region : REGION_GRID;
}

void cellwise_emit(const Program *program, Text *out, const Loop *loop) {
    int diagonal = region_of(loop) == REGION_DIAGONAL ? program->grid.dimensions : 0;
    text_printf(out,
                "PORTABLE void OWN(cell)(const Context *at, Index x, Index y, Index z, int i) {\n");
    cell_emit_values(out, program, &(Roots){loop->outputs, loop->output_count}, cell_load_anywhere,
                     NULL);
    for (int i = 0; i < loop->output_count; i++)
        text_printf(out, "    ((%s *)at->results[%d])[i] = v%d;\n",
                    emit_type(program->graph.nodes[loop->outputs[i]].type), i, loop->outputs[i]);
    text_printf(
        out,
        "}\n\nvoid OWN(entry)(const Context *at) {\n"
        "    for (int i = 0; i < at->end[0] - at->begin[0]; i++)\n"
        "        OWN(cell)(at, at->begin[0] + i, at->begin[1]%s, at->begin[2]%s, i);\n}\n\n",
        diagonal > 1 ? " + i" : "", diagonal > 2 ? " + i" : "");
}

// Where a result's cells are: made by the loop, or else gathered from a field into `room`.
static const char *find_cells(const Work *work, const Context *at, const LoopResult *result,
                              char *room, Type *type) {
    const Host *host = &work->cpu->host;
    const Program *program = host->setup.program;
    if (result->output >= 0) {
        *type = program->graph.nodes[work->loop->outputs[result->output]].type;
        return at->results[result->output];
    }
    *type = program->precision;
    int axes = region_of(work->loop) == REGION_DIAGONAL ? program->grid.dimensions : 1;
    for (int64_t i = 0; i < at->end[0] - at->begin[0]; i++) {
        int64_t cell[AXES];
        for (int axis = 0; axis < AXES; axis++)
            cell[axis] = at->begin[axis] + (axis < axes ? i : 0);
        double value = host_cell_value(host, result->field, at->fields[result->field], cell);
        if (*type == TYPE_F32)
            ((float *)room)[i] = (float)value;
        else
            ((double *)room)[i] = value;
    }
    return room;
}

static void fold_results(const Work *work, const Context *at, char *room, Partial *partials) {
    const Loop *loop = work->loop;
    int count = (int)(at->end[0] - at->begin[0]);
    for (int i = 0; i < loop->result_count; i++) {
        ReductionKind kind = loop->stage->reduce.reductions[i].kind;
        Type type;
        const char *cells = find_cells(work, at, &loop->results[i], room, &type);
        int run = kind == REDUCE_SUM && region_of(loop) != REGION_GRID ? 1 : count;
        for (int first = 0; first < count; first += run) {
            Folded folded = cpu_fold(work->cpu, type, cells + (size_t)first * type_size(type), run);
            cpu_add_folded(kind, &folded, &partials[i]);
        }
    }
}

static void interpret(const Work *work, const Context *at, Value *scratch) {
    const Loop *loop = work->loop;
    const Host *host = &work->cpu->host;
    const Program *program = host->setup.program;
    int diagonal = region_of(loop) == REGION_DIAGONAL ? program->grid.dimensions : 0;
    int64_t count = at->end[0] - at->begin[0];
    for (int64_t done = 0; done < count; done += diagonal ? 1 : SCRIPT_CELLS) {
        Cells cells = {.count = diagonal ? 1 : (int)least(count - done, SCRIPT_CELLS)};
        for (int axis = 0; axis < AXES; axis++)
            cells.first[axis] = at->begin[axis] + (axis == 0 || axis < diagonal ? done : 0);
        script_run(loop->script, host, work->launch, cells, scratch);
        for (int output = 0; output < loop->output_count; output++) {
            const Value *values = script_result(loop->script, output, cells, scratch);
            for (int i = 0; i < cells.count; i++)
                if (program->graph.nodes[loop->outputs[output]].type == TYPE_F32)
                    ((float *)at->results[output])[done + i] = (float)values[i].real;
                else
                    ((double *)at->results[output])[done + i] = values[i].real;
        }
    }
}

static double read_packed(const void *host, int field, const void *buffer, int64_t x, int64_t y,
                          int64_t z) {
    return host_cell_value(host, field, buffer, (int64_t[]){x, y, z});
}

// Moves a run of cells to a packed field, as far as that stores them.
static void store_packed(const Work *work, const Context *at, int field, const char *run) {
    const Host *host = &work->cpu->host;
    for (int64_t x = at->begin[0]; x < at->end[0]; x++, run += host->cell_bytes) {
        char *cell = host_stored_cell(host, field, work->launch->out[field],
                                      (int64_t[]){x, at->begin[1], at->begin[2]});
        if (cell)
            memcpy(cell, run, host->cell_bytes);
    }
}

// A run for each output and one to spare, the outputs' addresses, and what a script needs.
size_t cellwise_scratch_bytes(const Loop *loop) {
    size_t bytes = ((size_t)loop->output_count + 1) * (SUM_RUN * sizeof(double) + sizeof(void *));
    return bytes + (loop->script ? script_room(loop->script) * SCRIPT_CELLS * sizeof(Value) : 0);
}

// Evaluates the cells that `at` names.
static void evaluate(const Work *work, Context *at, void **results) {
    const Loop *loop = work->loop;
    const Layout *layout = &work->cpu->host.layout;
    at->fields = work->launch->in;
    at->results = results;
    at->pitch = layout->pitch;
    at->plane = layout->plane;
    at->origin = -layout->held.begin[0] - layout->held.begin[1] * at->pitch -
                 layout->held.begin[2] * at->plane;
    at->host = &work->cpu->host;
    at->read_packed = read_packed;
    if (loop->script)
        interpret(work, at, (Value *)(results + loop->output_count));
    else if (loop->output_count)
        compiled_call(loop_find_code(loop, (Variant){0})->parts, at);
}

void *const *cellwise_evaluate(const Cpu *cpu, const Loop *loop, const Launch *launch, Cells cells,
                               int thread) {
    double(*runs)[SUM_RUN] = (void *)cpu->scratch[thread].bytes;
    void **results = (void *)runs[loop->output_count + 1];
    for (int i = 0; i < loop->output_count; i++)
        results[i] = runs[i];
    Context at = cpu_context(cpu, launch);
    for (int axis = 0; axis < AXES; axis++)
        at.begin[axis] = cells.first[axis];
    at.end[0] = at.begin[0] + cells.count;
    evaluate(&(Work){cpu, loop, .launch = launch}, &at, results);
    return results;
}

static void run_cells(void *context, int64_t number, int thread) {
    const Work *work = context;
    const Loop *loop = work->loop;
    const Host *host = &work->cpu->host;
    const Scratch *scratch = &work->cpu->scratch[thread];
    double(*runs)[SUM_RUN] = (void *)scratch->bytes;
    void **results = (void *)runs[loop->output_count + 1];

    Context at = cpu_context(work->cpu, work->launch);
    int64_t row = number / work->runs_in_row, rows = box_extent(&work->box, 1);
    at.begin[0] = work->box.begin[0] + number % work->runs_in_row * SUM_RUN;
    at.begin[1] = work->box.begin[1] + row % rows;
    at.begin[2] = work->box.begin[2] + row / rows;
    at.end[0] = least(at.begin[0] + SUM_RUN, work->box.end[0]);
    if (region_of(loop) == REGION_DIAGONAL)
        for (int axis = 1; axis < host->setup.program->grid.dimensions; axis++)
            at.begin[axis] = at.begin[0];

    const Program *program = host->setup.program;
    for (int i = 0; i < loop->output_count; i++) {
        int field = loop_output_field(loop, i);
        results[i] =
            field == PLAIN_FIELD || field_is_packed(program, field)
                ? (void *)runs[i]
                : host_cell(host, work->launch->out[field], at.begin[0], at.begin[1], at.begin[2]);
    }
    evaluate(work, &at, results);
    for (int i = 0; i < loop->output_count; i++)
        if (field_is_packed(program, loop_output_field(loop, i)))
            store_packed(work, &at, loop_output_field(loop, i), results[i]);
    if (loop->stage->kind == STAGE_REDUCE)
        fold_results(work, &at, (char *)runs[loop->output_count], scratch->partials);
}

// Narrows a launch's box to the cells of the loop's region; it may come out empty.
static Box region_box(const Grid *grid, const Loop *loop, Box box) {
    Region region = region_of(loop);
    for (int axis = 1; region == REGION_DIAGONAL && axis < grid->dimensions; axis++) {
        box.begin[0] = greatest(box.begin[0], box.begin[axis]);
        box.end[0] = greatest(box.begin[0], least(box.end[0], box.end[axis]));
        box.end[axis] = box.begin[axis] + 1;
    }
    return box;
}

double cellwise_cycles(const Loop *loop, const Box *box) {
    static const double row_cycles = 150;
    return (double)box_extent(box, 1) * (double)box_extent(box, 2) *
           (row_cycles + (double)box_extent(box, 0) * (4 + 3 * loop->cycles));
}

static Status run_box(Cpu *cpu, const Loop *loop, Box box, const Launch *launch, Error *error) {
    Work work = {cpu, loop, launch, box, divide_up(box_extent(&box, 0), SUM_RUN)};
    int64_t count = work.runs_in_row * box_extent(&box, 1) * box_extent(&box, 2);
    double cycles = cellwise_cycles(loop, &box);
    bool threaded = cost_pays_for_threads(&cpu->machine, cycles);
    TRY(cpu_reserve(cpu, threaded, cellwise_scratch_bytes(loop), error));
    cpu_run(cpu, threaded ? cycles : 0, count, run_cells, &work);
    return STATUS_OK;
}

// A field whose buffer is held for a frame cannot be changed in place.
static void copy_unless_in_place(const Host *host, int field, const Box *cells,
                                 const Launch *launch) {
    Box box = field_stored_box(host->setup.program, field, cells);
    Layout layout = host_field_layout(host, field);
    for (int64_t z = box.begin[2]; launch->out[field] != launch->in[field] && z < box.end[2]; z++)
        for (int64_t y = box.begin[1]; y < box.end[1]; y++)
            memcpy(host_cell_in(host, &layout, launch->out[field], box.begin[0], y, z),
                   host_cell_in(host, &layout, launch->in[field], box.begin[0], y, z),
                   (size_t)box_extent(&box, 0) * host->cell_bytes);
}

Status cellwise_launch(Cpu *cpu, const Loop *loop, const Boxes *boxes, const Launch *launch,
                       Error *error) {
    Box cells = launch->box;
    if (!boxes)
        return run_box(cpu, loop, region_box(&cpu->host.setup.program->grid, loop, cells), launch,
                       error);
    for (int i = 0; i < loop->output_count; i++)
        copy_unless_in_place(&cpu->host, loop_output_field(loop, i), &cells, launch);
    for (int i = 0; i < boxes->count; i++)
        TRY(run_box(cpu, loop, box_overlap(boxes->items[i], &cells), launch, error));
    return STATUS_OK;
}
