#include "kernels/cpu/pass.h"

#include "kernels/cpu/cellwise.h"
#include "kernels/cpu/cost.h"
#include "kernels/cpu/extract.h"
#include "kernels/cpu/tile.h"
#include "kernels/reduction.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct KnownLaunch {
    int depth;
    Box box;
    const bool *spared;
    Pipeline *pipeline;
    Tiling tiling;
} KnownLaunch;

static const Loop *first_loop(const Pass *pass) {
    return pass->forms->loops[0];
}

static Pipeline *make_pipeline(const Cpu *cpu, const Pass *pass, int depth, const bool *spared) {
    const Program *program = cpu->host.setup.program;
    bool *wanted = memory_new((size_t)program->field_count, sizeof *wanted);
    for (int field = 0; field < program->field_count; field++)
        wanted[field] = (!pass->sweep || pass->sweep->live[field]) && !(spared && spared[field]);
    Pipeline *pipeline =
        pipeline_new(&cpu->host.setup, pass->forms, pass->form_count, depth, wanted);
    free(wanted);
    return pipeline;
}

void pass_request(const Pass *pass, Requests *requests) {
    for (int form = 0; form < pass->form_count; form++)
        for (int i = 0; i < pass->forms[form].loop_count; i++)
            *APPEND(requests->items, requests->count) =
                (Request){pass->forms[form].loops[i], pass->variant};
}

void pass_describe(const Cpu *cpu, const Pass *pass, Text *line) {
    const Setup *setup = &cpu->host.setup;
    const Grid *grid = &setup->program->grid;
    if (pass->boxes) {
        text_printf(line, "in place, on %d box%s", pass->boxes->count,
                    pass->boxes->count == 1 ? "" : "es");
        return;
    }
    if (first_loop(pass)->is_cellwise) {
        text_add(line, first_loop(pass)->script ? "interpreted, being too long to compile"
                                                : "cell by cell");
        return;
    }
    Pipeline *pipeline = make_pipeline(cpu, pass, pass->depth, NULL);
    Tiling tiling =
        cost_fit_shape(setup->program, pipeline, &cpu->machine, &setup->owned, pass->shape);
    pipeline_free(pipeline);
    int64_t count = tiling_count(&tiling);
    int threads = tiling.threaded ? cpu->machine.threads : 1, kept = 0;
    for (const Form *form = pass->forms; form < pass->forms + pass->form_count; form++)
        for (int i = 0; i < form->loop_count - 1; i++)
            kept += form->loops[i]->result_count;
    text_add(line, pass->depth * pass->form_count > 1 ? "time-skewed, " : "vectorised, ");
    if (kept)
        text_printf(line, "%d kept value%s, ", kept, kept == 1 ? "" : "s");
    text_printf(line, "%" PRId64 " tile%s of ", count, count == 1 ? "" : "s");
    for (int axis = 0; axis < grid->dimensions; axis++)
        text_printf(line, "%s%" PRId64, axis ? " x " : "",
                    tiling_extent(&tiling, loop_axis(grid, axis)));
    text_printf(line, " on %d thread%s", threads, threads == 1 ? "" : "s");
}

// Passes of equal depth beat full ones followed by a shallow one.
int pass_fit(const Pass *pass, int64_t remaining) {
    return (int)divide_up(remaining, divide_up(remaining, pass->depth));
}

static const KnownLaunch *find_launch(const Cpu *cpu, Pass *pass, const Launch *launch) {
    int depth = pass->sweep ? launch->depth : 1;
    for (KnownLaunch *known = pass->launches; known < pass->launches + pass->launch_count; known++)
        if (known->depth == depth && !memcmp(&known->box, &launch->box, sizeof(Box)) &&
            known->spared == launch->spared)
            return known;
    Pipeline *pipeline = make_pipeline(cpu, pass, depth, launch->spared);
    KnownLaunch *known = APPEND(pass->launches, pass->launch_count);
    *known = (KnownLaunch){depth, launch->box, launch->spared, pipeline,
                           cost_fit_shape(cpu->host.setup.program, pipeline, &cpu->machine,
                                          &launch->box, pass->shape)};
    return known;
}

static Status run_loops(Cpu *cpu, Pass *pass, const Launch *launch, Error *error) {
    if (first_loop(pass)->is_cellwise)
        return cellwise_launch(cpu, first_loop(pass), pass->boxes, launch, error);
    const KnownLaunch *known = find_launch(cpu, pass, launch);
    return tile_launch(cpu, known->pipeline, &known->tiling, pass->variant,
                       pass->sweep ? pass->sweep->counter : SWEEP_STEPS, launch, error);
}

Status pass_launch(Cpu *cpu, Pass *pass, const Launch *launch, Error *error) {
    const Stage *stage = pass->forms->stage;
    if (stage->kind == STAGE_MAP)
        return run_loops(cpu, pass, launch, error);
    if (stage->kind == STAGE_EXTRACT)
        return cpu_extract(cpu, first_loop(pass), launch, error);
    // The spare partial keeps threads off each other's lines.
    int count = stage->reduce.count, threads = cpu->machine.threads;
    Partial *partials = memory_new((size_t)threads * ((size_t)count + 1), sizeof *partials);
    for (int thread = 0; thread < threads; thread++)
        cpu->scratch[thread].partials = partials + thread * (count + 1);
    Status status = run_loops(cpu, pass, launch, error);
    for (int thread = 1; thread < threads; thread++)
        for (int i = 0; i < count; i++)
            reduction_merge(stage->reduce.reductions[i].kind, &partials[i],
                            &cpu->scratch[thread].partials[i]);
    host_finish_reductions(&cpu->host, stage, partials, launch);
    free(partials);
    return status;
}

void pass_free(Pass *pass) {
    for (int i = 0; i < pass->launch_count; i++)
        pipeline_free(pass->launches[i].pipeline);
    free(pass->launches);
}
