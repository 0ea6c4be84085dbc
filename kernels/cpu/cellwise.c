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
    int64_t stride = 1 + (axes > 1 ? at->pitch : 0) + (axes > 2 ? at->plane : 0);
    const void *first =
        host_cell(host, at->fields[result->field], at->begin[0], at->begin[1], at->begin[2]);
    for (int64_t i = 0; i < at->end[0] - at->begin[0]; i++)
        if (*type == TYPE_F32)
            ((float *)room)[i] = ((const float *)first)[i * stride];
        else
            ((double *)room)[i] = ((const double *)first)[i * stride];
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

static void run_cells(void *context, int64_t number, int thread) {
    const Work *work = context;
    const Loop *loop = work->loop;
    const Host *host = &work->cpu->host;
    const Layout *layout = &host->layout;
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
    at.fields = work->launch->in;
    at.results = results;
    at.pitch = layout->pitch;
    at.plane = layout->plane;
    at.origin = -layout->held.begin[0] - layout->held.begin[1] * at.pitch -
                layout->held.begin[2] * at.plane;

    bool maps = loop->stage->kind == STAGE_MAP;
    for (int i = 0; i < loop->result_count; i++) {
        int output = loop->results[i].output;
        if (output >= 0)
            results[output] =
                maps ? host_cell(host, work->launch->out[loop->stage->map.stores[i].field],
                                 at.begin[0], at.begin[1], at.begin[2])
                     : (void *)runs[output];
    }
    if (loop->script)
        interpret(work, &at, (Value *)(results + loop->output_count));
    else if (loop->output_count)
        compiled_call(loop_find_code(loop, (Variant){0})->parts, &at);
    if (!maps)
        fold_results(work, &at, (char *)runs[loop->output_count], scratch->partials);
}

// Narrows a launch's box to the cells of the loop's region; it may come out empty.
static Box region_box(const Grid *grid, const Loop *loop, Box box) {
    Region region = region_of(loop);
    for (int axis = 0; region == REGION_CELL && axis < AXES; axis++) {
        box.begin[axis] = greatest(box.begin[axis], loop->stage->reduce.cell[axis]);
        box.end[axis] =
            greatest(box.begin[axis], least(box.end[axis], loop->stage->reduce.cell[axis] + 1));
    }
    for (int axis = 1; region == REGION_DIAGONAL && axis < grid->dimensions; axis++) {
        box.begin[0] = greatest(box.begin[0], box.begin[axis]);
        box.end[0] = greatest(box.begin[0], least(box.end[0], box.end[axis]));
        box.end[axis] = box.begin[axis] + 1;
    }
    return box;
}

Status cellwise_launch(Cpu *cpu, const Loop *loop, const Launch *launch, Error *error) {
    Box box = region_box(&cpu->host.setup.program->grid, loop, cpu_launch_box(cpu, launch));
    Work work = {cpu, loop, launch, box, divide_up(box_extent(&box, 0), SUM_RUN)};
    int64_t count = work.runs_in_row * box_extent(&box, 1) * box_extent(&box, 2);
    double cycles = (double)box_cells(&box) * (2 + loop->cycles);
    bool threaded = cost_pays_for_threads(&cpu->machine, cycles);
    size_t bytes = ((size_t)loop->output_count + 1) * (SUM_RUN * sizeof(double) + sizeof(void *));
    if (loop->script)
        bytes += script_room(loop->script) * SCRIPT_CELLS * sizeof(Value);
    TRY(cpu_reserve(cpu, threaded, bytes, error));
    cpu_run(cpu, threaded ? cycles : 0, count, run_cells, &work);
    return STATUS_OK;
}
