#include "kernels/cpu/pass.h"

#include "base/numbers.h"
#include "kernels/cpu/tile.h"
#include "kernels/cpu/walk.h"
#include "kernels/reduction.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DEEPEST = 48, MOST_STEPS = 2048 };

// A stage that needs more scratch than this for each thread walks instead.
static const double most_scratch_bytes = 256 << 20;

static const double cycles_per_second = 3e9;

// The engine launches a few boxes again and again.
typedef struct {
    int depth;
    int64_t begin, end;
    Tiling tiling;
} KnownTiling;

struct Pass {
    Loop **loops;
    int loop_count, depth;
    const Sweep *sweep;               // NULL for one stage
    Pipeline *pipelines[DEEPEST + 1]; // by depth, made when first needed
    KnownTiling *tilings;
    int tiling_count;
};

static const Pipeline *pipeline_at(const Cpu *cpu, Pass *pass, int depth) {
    if (!pass->pipelines[depth])
        pass->pipelines[depth] =
            pipeline_new(cpu->host.setup.program, pass->loops, pass->loop_count, depth,
                         pass->sweep ? pass->sweep->live : NULL);
    return pass->pipelines[depth];
}

static Tiling slab_tiling(const Cpu *cpu, const Pipeline *pipeline) {
    const Setup *setup = &cpu->host.setup;
    return tiling_choose(setup->program, pipeline, &cpu->machine, &setup->owned);
}

static bool is_possible(const Tiling *tiling) {
    return isfinite(tiling->cycles) &&
           (double)tiling->slice_bytes * (double)tiling->slice_count <= most_scratch_bytes;
}

// In 1D the diagonal is the grid, though a sum over it has other runs.
static bool covers_grid(const Grid *grid, const Stage *stage) {
    if (stage->kind == STAGE_MAP || stage->reduce.region == REGION_GRID)
        return true;
    for (int i = 0; i < stage->reduce.count; i++)
        if (stage->reduce.reductions[i].kind == REDUCE_SUM)
            return false;
    return stage->reduce.region == REGION_DIAGONAL && grid->dimensions == 1;
}

// Adds a stage's loop to a pass, and returns the cycles that it would take in a pass of its own.
static double add_loop(const Cpu *cpu, Code *code, Pass *pass, const Stage *stage) {
    const Program *program = cpu->host.setup.program;
    Loop *loop = *APPEND(pass->loops, pass->loop_count) = code_loop(code, program, stage);
    Pipeline *alone = pipeline_new(program, &loop, 1, 1, NULL);
    Tiling tiling = slab_tiling(cpu, alone);
    pipeline_free(alone);
    loop->walks = loop->script || !covers_grid(&program->grid, stage) || !is_possible(&tiling);
    return tiling.cycles;
}

Pass *pass_plan_stage(Cpu *cpu, Code *code, const Stage *stage, Offer *offer) {
    Pass *pass = memory_new(1, sizeof *pass);
    offer->seconds = fmin(add_loop(cpu, code, pass, stage), 1e18) / cycles_per_second;
    pass->depth = 1;
    if (!pass->loops[0]->walks)
        (void)pipeline_at(cpu, pass, 1);
    return pass;
}

// The margins of a pipeline are the same on both sides, so they may be wider than the halos.
static bool stays_in_halos(const Cpu *cpu, Pass *pass, int depth) {
    const Program *program = cpu->host.setup.program;
    int reach[AXES], axis = grid_slab_axis(&program->grid);
    sweep_reach(program, pass->sweep, reach);
    return pipeline_at(cpu, pass, depth)->margin[loop_axis(&program->grid, axis)] <=
           depth * reach[axis];
}

// The depth that takes least time an iteration, or 0 if none takes less than `unfused`.
static int choose_depth(const Cpu *cpu, Pass *pass, int limit, double unfused, double *seconds) {
    static const int depths[] = {1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, DEEPEST};
    int chosen = 0;
    double best = 0.85 * unfused; // the model ignores that a long loop hides its own memory traffic
    for (size_t i = 0; i < COUNT_OF(depths) && (!i || depths[i - 1] < limit); i++) {
        int depth = (int)least(depths[i], limit);
        if (depth > 1 && depth * pass->loop_count > MOST_STEPS)
            break;
        Tiling tiling = slab_tiling(cpu, pipeline_at(cpu, pass, depth));
        double cycles = tiling.cycles / depth;
        if (cpu->host.setup.split && !stays_in_halos(cpu, pass, depth))
            break;
        if (!is_possible(&tiling) || cycles > 1.5 * best)
            break;
        // A gain within the model's error is not worth the wider halos.
        if (cycles < 0.98 * best) {
            best = cycles;
            chosen = depth;
        }
    }
    *seconds = best / cycles_per_second;
    return chosen;
}

Pass *pass_plan_fused(Cpu *cpu, Code *code, const Sweep *sweep, int limit, Offer *offer,
                      Text *why_not) {
    Pass *pass = memory_new(1, sizeof *pass);
    pass->sweep = sweep;
    double unfused = 0;
    bool walks = false;
    for (int i = 0; i < sweep->stage_count; i++) {
        unfused += add_loop(cpu, code, pass, &sweep->stages[i]);
        walks |= pass->loops[i]->walks;
    }
    limit = (int)least(limit, greatest(1, sweep->iterations));
    offer->depth = pass->depth =
        walks ? 0 : choose_depth(cpu, pass, limit, unfused, &offer->seconds);
    if (pass->depth)
        return pass;
    text_add(why_not, walks ? "a statement is too long, or reads too far, for a tile"
                            : "the margins of a deeper pass would cost more than it saves");
    pass_free(pass);
    return NULL;
}

void pass_describe(const Cpu *cpu, const Pass *pass, Text *line) {
    const Setup *setup = &cpu->host.setup;
    if (pass->loops[0]->walks) {
        text_add(line, pass->loops[0]->script ? "interpreted, being too long to compile"
                                              : "cell by cell");
        return;
    }
    Tiling tiling = slab_tiling(cpu, pass->pipelines[pass->depth]);
    Box tile = tiling_tile(&tiling, 0);
    int64_t count = tiling_count(&tiling);
    int threads = tiling.threaded ? cpu->machine.threads : 1;
    text_printf(line, "%s, %" PRId64 " tile%s of ", pass->sweep ? "time-skewed" : "vectorised",
                count, count == 1 ? "" : "s");
    for (int axis = 0; axis < setup->program->grid.dimensions; axis++)
        text_printf(line, "%s%" PRId64, axis ? " x " : "",
                    box_extent(&tile, loop_axis(&setup->program->grid, axis)));
    text_printf(line, " on %d thread%s", threads, threads == 1 ? "" : "s");
}

// Passes of equal depth beat full ones followed by a shallow one.
int pass_fit(const Pass *pass, int64_t remaining) {
    return (int)divide_up(remaining, divide_up(remaining, pass->depth));
}

static const Tiling *find_tiling(const Cpu *cpu, Pass *pass, int depth, const Launch *launch) {
    for (KnownTiling *known = pass->tilings; known < pass->tilings + pass->tiling_count; known++)
        if (known->depth == depth && known->begin == launch->begin && known->end == launch->end)
            return &known->tiling;
    Box cells = cpu_launch_box(cpu, launch);
    KnownTiling *known = APPEND(pass->tilings, pass->tiling_count);
    *known = (KnownTiling){depth, launch->begin, launch->end,
                           tiling_choose(cpu->host.setup.program, pipeline_at(cpu, pass, depth),
                                         &cpu->machine, &cells)};
    return &known->tiling;
}

static Status run_loops(Cpu *cpu, Pass *pass, const Launch *launch, Error *error) {
    if (pass->loops[0]->walks)
        return walk_launch(cpu, pass->loops[0], launch, error);
    int depth = pass->sweep ? launch->depth : 1;
    return tile_launch(cpu, pipeline_at(cpu, pass, depth), find_tiling(cpu, pass, depth, launch),
                       pass->sweep ? pass->sweep->counter : SWEEP_STEPS, launch, error);
}

Status pass_launch(Cpu *cpu, Pass *pass, const Launch *launch, Error *error) {
    const Stage *stage = pass->loops[0]->stage;
    if (stage->kind == STAGE_MAP)
        return run_loops(cpu, pass, launch, error);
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
    if (!pass)
        return;
    for (int depth = 0; depth <= DEEPEST; depth++)
        pipeline_free(pass->pipelines[depth]);
    free(pass->tilings);
    free(pass->loops);
    free(pass);
}
