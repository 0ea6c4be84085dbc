// The one-step kernel for any map stage. See templates/map.cu.
#include "kernels/cuda/family.h"

// Threads march only while there are this many waves of blocks, so that the last costs little.
enum { MOST_ROWS = 4, WAVES = 6 };

// Threads for `count` items: a power of two, up to `most`.
static int threads_for(int64_t count, int most) {
    int threads = 1;
    while (threads < most && threads < count)
        threads *= 2;
    return threads;
}

static bool runs_once(const Program *program, const Stage *stage) {
    for (int i = 0; i < program->start.count; i++)
        if (stage == &program->start.stages[i])
            return true;
    return false;
}

// Tiles that are all in flight at once share their halos through the caches. Marching pays when
// the halo is deep, or when the planes between two that share one would flood the cache.
static int64_t plan_segment(const Gpu *gpu, const Gather *gather) {
    const Program *program = gpu->setup.program;
    const Grid *grid = &program->grid;
    int slab_axis = grid_slab_axis(grid),
        halo = gather->reach.high[slab_axis] - gather->reach.low[slab_axis];
    if (slab_axis == 0 || gather->width == 1 || halo == 0)
        return 0;
    double slice_bytes =
        (double)gpu_row_bytes(box_extent(&gpu->setup.typical, 0), program->precision) *
        (double)(slab_axis == 2 ? box_extent(&gpu->setup.typical, 1) : 1);
    double live_slices = gather->rows * (gather->input_count + gather->roots.count) + halo;
    bool is_lone = gather->input_count == 1;
    bool shallow =
        slab_axis == 2 ? halo <= gather->rows / 2 : halo <= 2 * (is_lone ? 1 : gather->rows);
    if (shallow && live_slices * slice_bytes <= gpu->limits.cache_bytes / 4)
        return 0;
    // Blocks that march for longer drift apart, and share less.
    if (slab_axis == 1)
        return least(greatest(8, 3 * halo / 2), 128);
    if (halo > 4)
        return least(6 * (int64_t)halo, 128);
    return !is_lone ? 8 : gather->rows > 1 ? 12 : 16;
}

// How many tiles ahead a marching thread has the cache fetch. Its own loads wait in registers, too
// few at a time to keep the memory busy, but what is fetched too early is lost again.
static int tiles_ahead(const Gather *gather) {
    return gather->input_count == 1 ? MOST_ROWS / gather->rows : 1;
}

static bool plan(const Gpu *gpu, int index, Part *part) {
    const Program *program = gpu->setup.program;
    const Grid *grid = &program->grid;
    const Stage *stage = part->stage;
    Gather *gather = &part->gather;
    if (index > 0 || !part_open_map(gpu, part))
        return false;

    // A small grid needs a thread for each cell to fill the GPU.
    int64_t cells_each = box_cells(&gpu->setup.owned) / gpu->limits.multiprocessors / 1024;
    if (cells_each >= 2 && !runs_once(program, stage))
        gather_widen(gather, program,
                     grid->dimensions > 1 ? threads_for(cells_each / 4, MOST_ROWS) : 1);
    part->map.segment = plan_segment(gpu, gather);
    if (part->map.segment)
        gather_carry(gather, program);

    // A deep halo in y wants a taller block.
    bool tall = grid->dimensions == 3 && gather->width > 1 &&
                gather->reach.high[1] - gather->reach.low[1] >= 4;
    int columns = threads_for(divide_up(grid->size[0], gather->width), WARP_THREADS >> tall);
    part->map.threads_x = grid->dimensions > 1 ? columns : 1;
    part->map.threads_y =
        grid->dimensions > 2 ? threads_for(grid->size[1], BLOCK_THREADS / columns) : 1;
    return true;
}

static void describe(const Gpu *gpu, const Part *part, Text *line) {
    const Gather *gather = &part->gather;
    int dimensions = gpu->setup.program->grid.dimensions;
    int along = BLOCK_THREADS / part->map.threads_x / part->map.threads_y;
    text_add(line, "one step a pass, in blocks of ");
    if (dimensions > 1)
        text_printf(line, "%d x ", part->map.threads_x);
    if (dimensions > 2)
        text_printf(line, "%d x ", part->map.threads_y);
    int cells = gather->width * gather->rows;
    text_printf(line, "%d threads with %d cell%s each", along, cells, cells > 1 ? "s" : "");
    if (part->map.segment)
        text_printf(line, ", marching along %c", "xyz"[dimensions - 1]);
}

static void emit(const Gpu *gpu, const Part *part, Text *source) {
    part_emit_cells(gpu, part, "real", "", source);
    text_printf(source, "    map<Cells, %d, %d, %d>(argument);\n}\n", part->map.threads_x,
                part->map.threads_y, part->map.segment ? tiles_ahead(&part->gather) : 0);
}

static Status submit(Resources *resources, const Part *part, const Launch *launch, Error *error) {
    Gpu *gpu = &resources->gpu;
    const Grid *grid = &gpu->setup.program->grid;
    const Gather *gather = &part->gather;
    const Box *box = &launch->box;
    int axis = grid_slab_axis(grid);
    int64_t length = box_extent(box, axis), segment = gather->rows, across = 1;
    int64_t along = BLOCK_THREADS / part->map.threads_x / part->map.threads_y;
    if (grid->dimensions == 1) {
        segment = gather->width;
        length += box->begin[0] % gather->width;
    } else {
        across = divide_up(box_extent(box, 0), (int64_t)gather->width * part->map.threads_x) *
                 (grid->dimensions == 3 ? divide_up(box_extent(box, 1), part->map.threads_y) : 1);
    }
    if (part->map.segment) {
        int64_t layers = greatest(divide_up(length, along * part->map.segment),
                                  divide_up(WAVES * part_resident_blocks(gpu, part), across));
        segment = round_up(divide_up(length, along * layers), gather->rows);
    }
    const Work work = {.begin = box->begin[axis], .end = box->end[axis], .segment = segment};
    return part_submit_work(gpu, part, launch, work, NULL, 0,
                            across * divide_up(length, along * segment), error);
}

const Family map_family = {plan, describe, emit, NULL, submit};
