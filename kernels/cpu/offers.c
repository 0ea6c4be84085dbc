#include "kernels/cpu/offers.h"

#include "kernels/cpu/cellwise.h"
#include "kernels/cpu/cost.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEEPEST = 48, MOST_LOOPS = 2048, MOST_SHAPES = 6 };

// Stores past the caches take a test each, which a deeper pass would not earn back.
enum { DEEPEST_BYPASSING = 8 };

static const double cycles_per_second = 3e9;

// A gain within the model's error is not worth a deeper pass, with its wider halos.
static const double depth_penalty = 1.003;

// The tuner should try other forms and depths before other shapes, on which the model errs less.
static const double shape_penalty = 1.04;

typedef struct {
    const Cpu *cpu;
    Code *code;
    const Sweep *sweep;
    const Exchange *exchange;
    Choice *choices;
    int count;
} Chooser;

// In 1D the diagonal is the grid, though a sum over it has other runs.
static bool covers_grid(const Grid *grid, const Stage *stage) {
    if (stage->kind == STAGE_MAP || stage->reduce.region == REGION_GRID)
        return true;
    for (int i = 0; i < stage->reduce.count; i++)
        if (stage->reduce.reductions[i].kind == REDUCE_SUM)
            return false;
    return stage->reduce.region == REGION_DIAGONAL && grid->dimensions == 1;
}

static void take_tiling(const Cpu *cpu, Pass *pass, const Tiling *tiling) {
    pass->shape = tiling_shape(tiling);
    pass->variant = (Variant){cpu->host.setup.program->grid.dimensions == 3 ? tiling->pitch : 0,
                              tiling->from_memory && pass->depth <= DEEPEST_BYPASSING};
}

// Turns a general kernel into one for the few cells that its stage changes, if that is quicker.
// Ranks must agree on what is written in place, so this goes by the whole grid.
static void try_boxes(const Cpu *cpu, Code *code, const Stage *stage, Choice *choice) {
    static const double line_cycles = 6;
    const Program *program = cpu->host.setup.program;
    const Loop *loop = choice->pass.forms->loops[0];
    Boxes boxes;
    if (stage->kind != STAGE_MAP || !loop->has_tests || !boxes_find(program, stage, &boxes))
        return;
    Box grid = grid_box(&program->grid);
    double cycles = 0, lines = (double)box_cells(&grid) * (double)cpu->host.cell_bytes / LINE_BYTES;
    for (int i = 0; i < boxes.count; i++)
        cycles += cellwise_cycles(loop, &boxes.items[i]);
    if (cycles > lines * (line_cycles + loop->cycles))
        return;
    // With stores of its own, it gets another loop than the one that fused kernels share.
    Stage *own = arena_copy(&code->arena, stage, 1, sizeof *own);
    own->map.stores =
        arena_copy(&code->arena, stage->map.stores, (size_t)stage->map.count, sizeof(Store));
    Form form = code_form(code, program, own, 0);
    form.loops[0]->is_cellwise = true;
    choice->pass.forms = arena_copy(&code->arena, &form, 1, sizeof form);
    choice->pass.boxes = arena_copy(&code->arena, &boxes, 1, sizeof boxes);
    choice->offer.seconds = cycles / cycles_per_second;
    choice->offer.writes_in_place = true;
}

Choice offers_for_stage(const Cpu *cpu, Code *code, const Stage *stage) {
    const Setup *setup = &cpu->host.setup;
    Form form = code_form(code, setup->program, stage, 0);
    Choice choice = {{.forms = arena_copy(&code->arena, &form, 1, sizeof form), 1, .depth = 1},
                     {.depth = 1, .name = "general"}};
    Loop *loop = form.loops[0];
    if (stage->kind == STAGE_EXTRACT) {
        loop->is_cellwise = true;
        return choice;
    }
    Pipeline *pipeline = pipeline_new(setup, &form, 1, 1, NULL);
    Tiling tiling;
    loop->is_cellwise =
        loop->script || !covers_grid(&setup->program->grid, stage) ||
        !cost_rank_shapes(setup->program, pipeline, &cpu->machine, &setup->owned, &tiling, 1);
    pipeline_free(pipeline);
    if (loop->is_cellwise)
        tiling.cycles = cellwise_cycles(loop, &setup->owned);
    else
        take_tiling(cpu, &choice.pass, &tiling);
    choice.offer.seconds = tiling.cycles / cycles_per_second;
    try_boxes(cpu, code, stage, &choice);
    return choice;
}

// Returns false if some loop of the form cannot run on tiles.
static bool start_pass(const Chooser *chooser, int number, Pass *pass, int *loop_count) {
    const Sweep *sweep = chooser->sweep;
    Form *forms = arena_new(&chooser->code->arena, (size_t)sweep->stage_count, sizeof *forms);
    *pass = (Pass){sweep, forms, .form_count = sweep->stage_count};
    *loop_count = 0;
    for (int i = 0; i < sweep->stage_count; i++) {
        forms[i] =
            code_form(chooser->code, chooser->cpu->host.setup.program, &sweep->stages[i], number);
        *loop_count += forms[i].loop_count;
        for (int k = 0; k < forms[i].loop_count; k++)
            if (forms[i].loops[k]->script || forms[i].loops[k]->is_cellwise)
                return false;
    }
    return true;
}

static Pipeline *pipeline_of(const Chooser *chooser, const Pass *pass) {
    return pipeline_new(&chooser->cpu->host.setup, pass->forms, pass->form_count, pass->depth,
                        chooser->sweep->live);
}

#define NAME_FORMAT(number) "form %d, depth %d, %" number " x %" number " x %d"

static double pass_seconds(const Chooser *chooser, const Tiling *tiling, int depth) {
    return tiling->cycles / cycles_per_second + exchange_seconds(chooser->exchange, depth);
}

static void add_choice(Chooser *chooser, Pass pass, int form, const Tiling *tiling,
                       double penalty) {
    take_tiling(chooser->cpu, &pass, tiling);
    Choice *choice = APPEND(chooser->choices, chooser->count);
    *choice = (Choice){pass,
                       {.depth = pass.depth,
                        .seconds = penalty * pass_seconds(chooser, tiling, pass.depth) *
                                   sweep_passes_each(chooser->sweep, pass.depth),
                        .writes_in_place = pass.depth == 1,
                        .form = form}};
    (void)snprintf(choice->offer.name, sizeof choice->offer.name, NAME_FORMAT(PRId64), form,
                   pass.depth, pass.shape.width, pass.shape.rows, pass.shape.batch);
}

static void add_named(Chooser *chooser, const char *name, int limit) {
    const Setup *setup = &chooser->cpu->host.setup;
    int form, depth, loop_count;
    TileShape shape = {0};
    Pass pass;
    // NOLINTNEXTLINE(cert-err34-c): the numbers are checked below
    if (sscanf(name, NAME_FORMAT(SCNd64), &form, &depth, &shape.width, &shape.rows, &shape.batch) !=
            5 ||
        form < 0 || depth < 1 || depth > limit || shape.width < 1 || shape.rows < 1 ||
        shape.batch < 1 || !start_pass(chooser, form, &pass, &loop_count))
        return;
    pass.depth = depth;
    Pipeline *pipeline = pipeline_of(chooser, &pass);
    Tiling tiling =
        cost_fit_shape(setup->program, pipeline, &chooser->cpu->machine, &setup->owned, shape);
    pipeline_free(pipeline);
    if (isfinite(tiling.cycles))
        add_choice(chooser, pass, form, &tiling, 1);
}

// Goes deeper until that is far slower than the best.
static void add_form(Chooser *chooser, int form, int limit, int shapes) {
    static const int depths[] = {1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, DEEPEST};
    const Setup *setup = &chooser->cpu->host.setup;
    Pass pass;
    int loop_count;
    if (!start_pass(chooser, form, &pass, &loop_count))
        return;
    double best = INFINITY, penalty = 1;
    for (size_t i = 0; i < COUNT_OF(depths) && (!i || depths[i - 1] < limit); i++) {
        pass.depth = (int)least(depths[i], limit);
        if (pass.depth > 1 && pass.depth * loop_count > MOST_LOOPS)
            break;
        Pipeline *pipeline = pipeline_of(chooser, &pass);
        Tiling tilings[MOST_SHAPES];
        int count = cost_rank_shapes(setup->program, pipeline, &chooser->cpu->machine,
                                     &setup->owned, tilings, shapes);
        pipeline_free(pipeline);
        if (count == 0 || pass_seconds(chooser, tilings, pass.depth) / pass.depth > 1.5 * best)
            break;
        best = fmin(best, pass_seconds(chooser, tilings, pass.depth) / pass.depth);
        for (int k = 0; k < count; k++)
            add_choice(chooser, pass, form, &tilings[k], penalty * pow(shape_penalty, k));
        penalty *= depth_penalty;
    }
}

static int by_seconds(const void *first, const void *second) {
    const Offer *a = &((const Choice *)first)->offer, *b = &((const Choice *)second)->offer;
    return a->seconds != b->seconds ? (a->seconds < b->seconds ? -1 : 1) : strcmp(a->name, b->name);
}

Choice *offers_for_sweep(const Cpu *cpu, Code *code, const Sweep *sweep, const Wish *wish,
                         int *count, Text *why_not) {
    Chooser chooser = {cpu, code, .sweep = sweep, .exchange = &wish->exchange};
    int limit = (int)least(least(wish->limit, DEEPEST), greatest(1, sweep->iterations)), forms = 0;
    if (wish->name)
        add_named(&chooser, wish->name, limit);
    for (int i = 0; chooser.count == 0 && i < sweep->stage_count; i++)
        forms = (int)greatest(forms, sweep->stages[i].map.form_count + 1);
    for (int form = 0; form < forms; form++)
        add_form(&chooser, form, limit, (int)least(wish->count, MOST_SHAPES));
    if (chooser.count > 0)
        qsort(chooser.choices, (size_t)chooser.count, sizeof(Choice), by_seconds);
    if (chooser.count == 0)
        text_add(why_not, "a statement is too long, or reads too far, for a tile");
    else if (chooser.choices->pass.depth == 1)
        text_add(why_not, "the halos of a deeper pass would cost more than it saves");
    *count = (int)least(chooser.count, wish->count);
    return chooser.choices;
}
