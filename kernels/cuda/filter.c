// The one-step kernel for a map stage with large filters, in 2D and 3D. See templates/filter.cu.
#include "kernels/cuda/family.h"

#include "kernels/emit.h"
#include "plan/stage.h"

#include <stdlib.h>

enum { MOST_FILTERS = 8, STAGED_BYTES = 48 << 10 };
enum { TILE_BYTES = FILTER_BYTES * BLOCK_THREADS / WARP_THREADS, TILE_ROWS = WARP_THREADS };

// How a filter's operand lies in shared memory.
typedef struct {
    int low[2], high[2]; // the taps' offsets along x and y
    int line;            // from row to row
    int span;            // how many rows of taps it serves at once; less than 1 if none fits
} Staging;

static int tile_width(const Program *program) {
    return TILE_BYTES / (int)type_size(program->precision);
}

static Staging stage_filter(const Program *program, NodeId id) {
    const Filter *filter = &program->filters[program->graph.nodes[id].slot];
    Staging staging = {.low = {INT32_MAX, INT32_MAX}, .high = {INT32_MIN, INT32_MIN}};
    for (const Tap *tap = filter->taps; tap < filter->taps + filter->tap_count; tap++)
        for (int axis = 0; axis < 2; axis++) {
            staging.low[axis] = (int)least(staging.low[axis], tap->offset[axis]);
            staging.high[axis] = (int)greatest(staging.high[axis], tap->offset[axis]);
        }
    staging.line = (tile_width(program) + staging.high[0] - staging.low[0]) | 1;
    int rows = STAGED_BYTES / (int)type_size(program->precision) / staging.line;
    staging.span = (int)least(rows - TILE_ROWS + 1, staging.high[1] - staging.low[1] + 1);
    return staging;
}

// Those that no other filter holds. Returns MOST_FILTERS + 1 if there are too many.
static int list_filters(const Program *program, const Stage *stage, NodeId filters[MOST_FILTERS]) {
    int root_count, count, found = 0;
    NodeId *roots = stage_roots(program, stage, &root_count);
    NodeId *needed = graph_needed(&program->graph, roots, root_count, false, &count);
    for (int i = 0; i < count && found <= MOST_FILTERS; i++)
        if (program->graph.nodes[needed[i]].op == OP_FILTER && found++ < MOST_FILTERS)
            filters[found - 1] = needed[i];
    free(needed);
    free(roots);
    return found;
}

bool filter_family_suits(const Gpu *gpu, const Stage *stage) {
    const Program *program = gpu->setup.program;
    const int64_t *size = program->grid.size;
    NodeId filters[MOST_FILTERS];
    int count = list_filters(program, stage, filters);
    // Tiles must be mostly inside the grid, and enough to occupy much of the GPU.
    if (count == 0 || count > MOST_FILTERS || size[0] < tile_width(program) / 4 ||
        size[1] < TILE_ROWS / 4 ||
        box_cells(&gpu->setup.owned) / 1024 < gpu->limits.multiprocessors)
        return false;
    for (int i = 0; i < count; i++)
        if (program->graph.nodes[filters[i]].type != program->precision ||
            stage_filter(program, filters[i]).span < 1)
            return false;
    return true;
}

static bool plan(const Gpu *gpu, int index, Part *part) {
    return index == 0 && part_open_map(gpu, part);
}

static void describe(const Gpu *gpu, const Part *part, Text *line) {
    (void)part;
    text_printf(line, "one step a pass, with filters over tiles of %d x %d cells in shared memory",
                tile_width(gpu->setup.program), TILE_ROWS);
}

static void emit_operand(const Program *program, NodeId id, const char *name, CellLoad *load,
                         Text *source) {
    NodeId operand = program->graph.nodes[id].operand[0];
    text_printf(source, "    METHOD real %s(const Context *at, Index x, Index y, Index z) {\n",
                name);
    cell_emit_values(source, program, &(Roots){&operand, 1}, load, NULL);
    text_printf(source, "    return v%d;\n    }\n", operand);
}

// Returns the cells of shared memory that it takes.
static int emit_filter(const Program *program, NodeId id, Text *source) {
    int slot = program->graph.nodes[id].slot;
    const Filter *filter = &program->filters[slot];
    Staging staging = stage_filter(program, id);
    int runs = 0, count = cell_run_length(filter, 0);
    for (int first = 0; first < filter->tap_count; first += cell_run_length(filter, first), runs++)
        count = cell_run_length(filter, first) == count ? count : 0;
    text_printf(source,
                "struct Filter%d {\n"
                "    static constexpr int LOW_X = %d, HIGH_Y = %d, SPAN_X = %d, SPAN_Y = %d;\n"
                "    static constexpr int LINE = %d, RUNS = %d, COUNT = %d;\n"
                "    METHOD TapRun run(int number) { return runs_%d[number]; }\n"
                "    METHOD const real *weights() { return %s_weights_%d; }\n",
                id, staging.low[0], staging.high[1], staging.high[0] - staging.low[0] + 1,
                staging.span, staging.line, runs, count, slot, emit_type(program->precision), slot);
    emit_operand(program, id, "inside", cell_load_inside, source);
    emit_operand(program, id, "by_wall", cell_load_moved, source);
    text_add(source, "};\n\n");
    return staging.line * (TILE_ROWS + staging.span - 1);
}

static void emit(const Gpu *gpu, const Part *part, Text *source) {
    const Program *program = gpu->setup.program;
    const Roots *roots = &part->gather.roots;
    NodeId filters[MOST_FILTERS];
    int count = list_filters(program, part->stage, filters), staged = 0;
    Text more = {0};
    for (int i = 0; i < count; i++)
        staged = (int)greatest(staged, emit_filter(program, filters[i], &more));
    text_add(&more, "PORTABLE void finish(const Context *at, Index x, Index y, Index z, "
                    "const real *sums, real *values) {\n");
    for (int i = 0; i < count; i++)
        text_printf(&more, "    const real v%d = sums[%d * FILTER_CELLS];\n", filters[i], i);
    cell_emit_after_filters(&more, program, roots);
    for (int i = 0; i < roots->count; i++)
        text_printf(&more, "    values[%d] = v%d;\n", i, roots->nodes[i]);
    text_add(&more, "}\n");
    part_emit_cells(gpu, part, "real", text_string(&more), source);
    text_free(&more);
    text_printf(source, "    filter_map<Cells, finish, %d", staged);
    for (int i = 0; i < count; i++)
        text_printf(source, ", Filter%d", filters[i]);
    text_add(source, ">(argument);\n}\n");
}

static Status submit(Resources *resources, const Part *part, const Launch *launch, Error *error) {
    const Program *program = resources->gpu.setup.program;
    const Grid *grid = &program->grid;
    const Box *box = &launch->box;
    int axis = grid_slab_axis(grid);
    int64_t blocks = divide_up(box_extent(box, 0), tile_width(program)) *
                     divide_up(box_extent(box, 1), TILE_ROWS) * box_extent(box, 2);
    const Work work = {.begin = box->begin[axis], .end = box->end[axis]};
    return part_submit_work(&resources->gpu, part, launch, work, NULL, 0, blocks, error);
}

const Family filter_family = {plan, describe, emit, NULL, submit};
