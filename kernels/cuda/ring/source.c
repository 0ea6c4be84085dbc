#include "kernels/cuda/ring/source.h"

#include "kernels/cuda/fused.h"
#include "kernels/cuda/ring/patch.h"
#include "kernels/embedded.h"
#include "kernels/emit.h"

#include <stdlib.h>

// A thread's passes over a level are unrolled up to this many instructions.
enum { UNROLLED_INSTRUCTIONS = 400, PREFETCH_SLICES = 1 };

static bool is_cut(const RingWriter *writer, int axis) {
    return setup_cuts(&writer->gpu->setup, ring_axis(&writer->levels->program->grid, axis));
}

static void emit_constants(const RingWriter *writer, Text *out) {
    const Levels *levels = writer->levels;
    const Program *program = levels->program;
    const Grid *grid = &program->grid;
    const RingShape *shape = writer->shape;
    int64_t halo = 0;
    bool has_slow_paths = false;
    for (int i = 0; i < levels->level_count; i++)
        has_slow_paths |= levels->levels[i].order.has_slow_paths;
    for (int axis = 0; axis < AXES; axis++)
        halo = greatest(halo, levels_halo(levels, axis));
    const struct {
        const char *name;
        int64_t value;
    } constants[] = {{"SIZE_X", grid->size[0]},
                     {"SIZE_R", grid->size[ring_axis(grid, ALONG_R)]},
                     {"SIZE_S", grid->size[ring_axis(grid, ALONG_S)]},
                     {"TILE_X", shape->tile[0]},
                     {"TILE_R", shape->tile[1]},
                     {"TILES_X", shape_tiles(shape, grid, 0)},
                     {"PATCH_X", shape->style.patch[0]},
                     {"PATCH_R", shape->style.patch[1]},
                     {"THREADS", shape->threads},
                     {"AHEAD", shape->style.ahead},
                     {"WIDEST_HALO", halo},
                     {"SHARED_CELLS", shape_place_rings(shape, writer->schedule, NULL)},
                     {"INPUTS", levels->input_count},
                     {"RESULTS", levels->result_count},
                     {"CUT_X", is_cut(writer, ALONG_X)},
                     {"CUT_R", is_cut(writer, ALONG_R)},
                     {"CUT_S", is_cut(writer, ALONG_S)},
                     {"ROOM_X", gpu_halo_room(&writer->gpu->setup, 0)},
                     {"ROOM_R", gpu_halo_room(&writer->gpu->setup, 1)},
                     {"HAS_INTERIOR", shape->has_interior},
                     {"SLOW_PATHS", has_slow_paths},
                     {"COUNTS_STEPS", levels->sweep->counter == SWEEP_STEPS},
                     {"CLOCK_COLUMNS", program->clock_count}};
    text_printf(out, "typedef %s real;\n", emit_type(program->precision));
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        text_printf(out, "constexpr int %s = %lld;\n", constants[i].name,
                    (long long)constants[i].value);
}

static bool is_staged(const RingWriter *writer, int source) {
    return writer->levels->sources[source].level < 0 &&
           writer->schedule->source_plans[source].ring.exists && !writer_omits(writer, source);
}

static bool share_a_fetcher(const RingWriter *writer, int a, int b) {
    const SourceTypes *types = writer->sources;
    const Source *sources = writer->levels->sources;
    const SourcePlan *plans = writer->schedule->source_plans;
    return is_staged(writer, a) && is_staged(writer, b) && types[a].ring == types[b].ring &&
           types[a].walls == types[b].walls && types[a].storage == types[b].storage &&
           plans[a].ring.newest == plans[b].ring.newest &&
           sources[a].iteration == sources[b].iteration &&
           sources[a].region.low[ALONG_S] == sources[b].region.low[ALONG_S] &&
           sources[a].region.high[ALONG_S] == sources[b].region.high[ALONG_S];
}

// `finishes` goes before the slice's first barrier, and `starts` after it.
static void emit_fetchers(const RingWriter *writer, Text *prologue, Text *finishes, Text *starts) {
    const Levels *levels = writer->levels;
    for (int first = 0; first < levels->source_count; first++) {
        int leader = 0;
        while (leader < first && !share_a_fetcher(writer, leader, first))
            leader++;
        if (leader < first || !is_staged(writer, first))
            continue;
        Text inputs = {0};
        for (int i = first; i < levels->source_count; i++)
            if (share_a_fetcher(writer, first, i))
                text_printf(&inputs, "%sStaged{arguments.inputs[%d], %d}", i > first ? ", " : "",
                            levels->sources[i].number, writer->sources[i].start);
        const SourceTypes *types = &writer->sources[first];
        const Source *source = &levels->sources[first];
        int newest = writer->schedule->source_plans[first].ring.newest;
        int depth = window_depth(&writer->schedule->source_plans[first].ring);
        int low = source->region.low[ALONG_S], high = source->region.high[ALONG_S];
        int arrived = newest - writer->shape->style.ahead;
        text_printf(prologue, "    const Fetcher<Ring%d, Walls%d, Storage%d> fetcher%d(tile);\n",
                    types->ring, types->walls, types->storage, first);
        text_printf(starts,
                    "        if (tile.covers(s + %d, %d, %d))\n"
                    "            fetcher%d.start(tile, slot%d, s + %d, {%s});\n",
                    newest, low, high, first, depth, newest, text_string(&inputs));
        if (types->has_arithmetic && !writer->interior)
            text_printf(finishes,
                        "        if (tile.covers(s + %d, %d, %d))\n"
                        "            fetcher%d.finish(tile, %d, slot%d, s + %d, {%s});\n",
                        arrived, low, high, first, source->iteration, depth, arrived,
                        text_string(&inputs));
        text_free(&inputs);
    }
}

// Adds to a condition that a patch of the frame lies within some margins.
static void test_within(const RingShape *shape, const Margins *frame, const Margins *margins,
                        Text *out) {
    for (int axis = 0; axis < 2; axis++) {
        if (margins->low[axis] > frame->low[axis])
            text_printf(out, " & (%c >= %d)", "xr"[axis], margins -> low[axis]);
        if (margins->high[axis] < frame->high[axis])
            text_printf(out, " & (%c < %d)", "xr"[axis],
                        shape -> tile[axis] + margins -> high[axis]);
    }
}

// Adds to a condition that a patch has a cell no farther beyond the grid than `outside`. On a
// periodic axis, only the last tile can go further than it need. Its cells there are ordinary ones,
// and computing them costs less than a branch in every tile.
static void test_near_grid(const RingWriter *writer, const Footprint *region,
                           const Footprint *outside, const Margins *margins, Text *out) {
    const Grid *grid = &writer->levels->program->grid;
    const RingShape *shape = writer->shape;
    for (int axis = 0; axis < AXES; axis++) {
        int own = ring_axis(grid, axis), extent = axis < ALONG_S ? shape->style.patch[axis] : 1;
        const Footprint *beyond = grid->periodic[own] ? region : outside;
        int64_t end = grid->size[own] + beyond->high[axis];
        int64_t first = axis < ALONG_S ? margins->low[axis] : region->low[axis];
        int64_t last = axis < ALONG_S ? shape_tiles(shape, grid, axis) * shape->tile[axis] +
                                            margins->high[axis] - extent
                                      : grid->size[own] + region->high[axis] - 1;
        if (first + extent <= beyond->low[axis])
            text_printf(out, " & (grid_%c > %d)", "xrs"[axis], beyond -> low[axis] - extent);
        if (axis < ALONG_S ? is_cut(writer, axis) || (last >= end && !grid->periodic[own])
                           : last >= end)
            text_printf(out, " & (grid_%c < %lld)", "xrs"[axis], (long long)end);
    }
}

// Adds to a condition that a patch has a cell that the launch needs, where ranks cut x or the rows.
static void test_near_launch(const RingWriter *writer, const Footprint *region, Text *out) {
    for (int axis = 0; axis < ALONG_S; axis++)
        if (is_cut(writer, axis))
            text_printf(out, " & (grid_%c < tile.launch.end[%d] + %d)", axis ? 'r' : 'x', axis,
                        region->high[axis]);
}

// Opens a block in which a thread has its patches of a level's frame in turn.
static void open_frame(const RingWriter *writer, int level, int lead, bool unrolls, Text *out) {
    const RingShape *shape = writer->shape;
    const Margins *frame = &writer->schedule->level_plans[level].frame;
    int across = shape_patches(shape, frame, 0), items = shape_items(shape, frame);
    text_printf(out,
                "        _Pragma(\"unroll%s\") for (unsigned pass = 0; pass < %d; pass++) {\n"
                "            const unsigned item = threadIdx.x + pass * THREADS;\n"
                "            const int x = %d + (int)(item %% %d) * PATCH_X;\n",
                unrolls ? "" : " 1", (int)divide_up(items, shape->threads), frame->low[0], across);
    text_printf(out,
                "            const int r = %d + (int)(item / %d) * PATCH_R;\n"
                "            const int grid_x = tile.x + x, grid_r = tile.r + r, grid_s = s + %d;\n"
                "            const bool has_patch = ",
                frame->low[1], across, lead);
    if (items % shape->threads == 0)
        text_add(out, "true;\n");
    else
        text_printf(out, "item < %d;\n", items);
}

static void emit_queue_load(const RingWriter *writer, int number, Text *out) {
    const Source *source = &writer->levels->sources[number];
    const SourcePlan *plan = &writer->schedule->source_plans[number];
    const SourceTypes *types = &writer->sources[number];
    const Margins *frame = &writer->schedule->level_plans[plan->queue_level].frame;
    const int *patch = writer->shape->style.patch;
    Margins margins = {{0}, {0}};
    for (int axis = 0; axis < 2; axis++) {
        margins.low[axis] = source->region.low[axis] - patch[axis] + 1;
        margins.high[axis] = source->region.high[axis];
    }
    open_frame(writer, plan->queue_level, plan->queue.newest, true, out);
    text_printf(out, "            if (has_patch & tile.covers(grid_s, %d, %d)",
                source->region.low[ALONG_S], source->region.high[ALONG_S]);
    test_within(writer->shape, frame, &margins, out);
    text_printf(
        out,
        ")\n                UNROLLED for (int row = 0; row < PATCH_R; row++) queue%d[0][row] =\n"
        "                    load<Walls%d, Storage%d, %u>(tile, %d, arguments.inputs[%d], grid_x, "
        "grid_r + row, grid_s);\n        }\n",
        number, types->walls, types->storage, types->walled, source->iteration, source->number);
}

static void emit_prefetches(const RingWriter *writer, int level, Text *out) {
    const Levels *levels = writer->levels;
    for (int i = 0; i < levels->source_count; i++) {
        const SourcePlan *plan = &writer->schedule->source_plans[i];
        if (plan->prefetch_level == level && !writer_omits(writer, i))
            text_printf(
                out,
                "                UNROLLED for (int row = 0; row < PATCH_R; row++)\n"
                "                    prefetch<Walls%d, Storage%d>(tile, arguments.inputs[%d], "
                "grid_x, grid_r + row, s + %d);\n",
                writer->sources[i].walls, writer->sources[i].storage, levels->sources[i].number,
                plan->front + PREFETCH_SLICES);
    }
}

// Hands one row of a level's output on to the levels that read it.
static void emit_hand_over(const RingWriter *writer, int number, Text *out) {
    const Source *source = &writer->levels->sources[number];
    const SourcePlan *plan = &writer->schedule->source_plans[number];
    const SourceTypes *types = &writer->sources[number];
    text_printf(out, "                Patch own%d = out%d[row];\n", number, source->number);
    if (types->walled && !source->folds && !writer->interior)
        text_printf(out,
                    "                if (Walls%d::meets(grid_x, PATCH_X, grid_r + row, grid_s))\n"
                    "                    apply_walls<Walls%d>(tile, %d, own%d, grid_x, grid_r + "
                    "row, grid_s);\n",
                    types->walls, types->walls, source->iteration, number);
    if (plan->queue.exists)
        text_printf(out, "                queue%d[0][row] = own%d;\n", number, number);
    if (!plan->ring.exists)
        return;
    const Margins *margins = &writer->schedule->level_plans[source->level].margins;
    bool holds_all = true;
    for (int axis = 0; axis < 2; axis++)
        holds_all &= plan->margins.low[axis] <= margins->low[axis] &&
                     plan->margins.high[axis] >= margins->high[axis];
    if (!holds_all)
        text_printf(out, "                if (Ring%d::has(x, r + row))\n    ", types->ring);
    text_printf(out, "                Ring%d::patch(%d, slot%d, 0, x, r + row) = own%d;\n",
                types->ring, types->start, window_depth(&plan->ring), number);
}

static void emit_stores(const RingWriter *writer, int level, Text *out) {
    const Levels *levels = writer->levels;
    const Grid *grid = &levels->program->grid;
    const RingShape *shape = writer->shape;
    Text stores = {0};
    for (int storage = 0; storage < levels->source_count + levels->result_count; storage++) {
        int count = 0;
        for (int i = 0; i < levels->result_count; i++) {
            if (levels->results[i].level != level || writer->result_storages[i] != storage ||
                (writer->interior && interior_lacks(levels->program, levels->results[i].field)))
                continue;
            if (count++ == 0)
                text_printf(&stores,
                            "                    store<Storage%d>(grid_x, grid_r + row, grid_s, {",
                            storage);
            text_printf(&stores,
                        "%s\n                        Stored{arguments.results[%d], out%d[row]}",
                        count > 1 ? "," : "", i, levels->results[i].number);
        }
        if (count > 0)
            text_add(&stores, "});\n");
    }
    if (stores.length == 0)
        return;
    text_add(out, "                if (tile.covers(grid_s, 0, 0)");
    test_within(shape, &writer->schedule->level_plans[level].margins, &(Margins){{0}, {0}}, out);
    if (is_cut(writer, ALONG_X))
        text_add(out, " & (grid_x < tile.launch.end[0])");
    else if (grid->size[0] % shape->tile[0] != 0)
        text_add(out, " & (grid_x < SIZE_X)");
    if (is_cut(writer, ALONG_R))
        text_add(out, " & (grid_r + row < tile.launch.end[1])");
    else if (grid->size[ring_axis(grid, ALONG_R)] % shape->tile[1] != 0)
        text_add(out, " & (grid_r + row < SIZE_R)");
    text_printf(out, ") {\n%s                }\n", text_string(&stores));
    text_free(&stores);
}

static void emit_ghost_fills(const RingWriter *writer, int level, Text *out) {
    const Levels *levels = writer->levels;
    int lead = writer->schedule->level_plans[level].lead;
    Text due = {0}, fills = {0};
    for (int i = 0; i < levels->source_count; i++) {
        const Source *source = &levels->sources[i];
        const SourceTypes *types = &writer->sources[i];
        if (source->level != level || !source->folds)
            continue;
        Text type = {0};
        text_printf(&type, "Ghosts<Ring%d, Walls%d, %d, %d>", types->ring, types->walls,
                    footprint_reach(&source->outside, ALONG_X),
                    footprint_reach(&source->outside, ALONG_R));
        text_printf(&due, "%s%s::are_due(tile, s + %d)", due.length ? " | " : "",
                    text_string(&type), lead);
        text_printf(&fills, "            %s::fill(tile, %d, %d, slot%d, s + %d);\n",
                    text_string(&type), source->iteration, types->start,
                    window_depth(&writer->schedule->source_plans[i].ring), lead);
        text_free(&type);
    }
    text_printf(
        out,
        "        __syncthreads();\n        if (%s) {\n%s            __syncthreads();\n        }\n",
        text_string(&due), text_string(&fills));
    text_free(&fills);
    text_free(&due);
}

static void emit_level(const RingWriter *writer, int number, Text *prologue, Text *out) {
    const Levels *levels = writer->levels;
    const Level *level = &levels->levels[number];
    const LevelPlan *plan = &writer->schedule->level_plans[number];
    const RingShape *shape = writer->shape;
    double instructions = (level->order.instructions + level->read_count) * shape->style.patch[0] *
                          shape->style.patch[1] *
                          (double)divide_up(shape_items(shape, &plan->frame), shape->threads);
    text_printf(out, "        // Level %d\n%s", number,
                plan->waits ? "        __syncthreads();\n" : "");
    open_frame(writer, number, plan->lead, instructions <= UNROLLED_INSTRUCTIONS, out);
    text_printf(out, "            if (!(has_patch & tile.covers(grid_s, %d, %d)",
                level->region.low[ALONG_S], level->region.high[ALONG_S]);
    test_within(shape, &plan->frame, &plan->margins, out);
    text_add(out, "))\n                continue;\n");
    for (int i = 0; i < level->output_count; i++)
        text_printf(out, "            Patch out%d[PATCH_R] = {};\n", i);
    text_add(out, "            if (true");
    test_near_launch(writer, &level->region, out);
    if (!writer->interior)
        test_near_grid(writer, &level->region, &level->outside, &plan->margins, out);
    text_add(out, ") {\n");
    emit_prefetches(writer, number, out);
    patch_emit(writer, number, prologue, out);
    text_add(out,
             "            }\n            UNROLLED for (int row = 0; row < PATCH_R; row++) {\n");
    emit_stores(writer, number, out);
    for (int i = 0; i < levels->source_count; i++)
        if (levels->sources[i].level == number && !writer_omits(writer, i))
            emit_hand_over(writer, i, out);
    text_add(out, "            }\n        }\n");
    if (plan->folds && writer->interior)
        text_add(out, "        __syncthreads();\n");
    else if (plan->folds)
        emit_ghost_fills(writer, number, out);
}

// Rings of one depth share the number of their newest slot.
static void emit_slots(const RingWriter *writer, Text *prologue, Text *moves) {
    const SourcePlan *plans = writer->schedule->source_plans;
    for (int i = 0; i < writer->levels->source_count; i++) {
        int depth = window_depth(&plans[i].ring), first = 0;
        while (window_depth(&plans[first].ring) != depth)
            first++;
        if (depth == 0 || first < i)
            continue;
        text_printf(prologue, "    int slot%d = 0;\n", depth);
        text_printf(moves, "        slot%d = slot%d < %d ? slot%d + 1 : 0;\n", depth, depth,
                    depth - 1, depth);
    }
}

// Writes the body of the march, and adds what must come before it to the prologue.
static void emit_slice(const RingWriter *writer, Text *prologue, Text *out) {
    const Levels *levels = writer->levels;
    Text finishes = {0}, starts = {0}, moves = {0};
    emit_fetchers(writer, prologue, &finishes, &starts);
    if (starts.length > 0)
        text_printf(out, "        copies_await<AHEAD - 1>();\n%s", text_string(&finishes));
    if (writer->schedule->barriers > 0)
        text_add(out, "        __syncthreads();\n");
    if (starts.length > 0)
        text_printf(out, "%s        copies_close_group();\n", text_string(&starts));
    for (int i = 0; i < levels->source_count; i++) {
        int depth = window_depth(&writer->schedule->source_plans[i].queue);
        if (depth == 0 || writer_omits(writer, i))
            continue;
        text_printf(prologue, "    Patch queue%d[%d][PATCH_R] = {};\n", i, depth);
        text_printf(&moves, "        move_on(queue%d);\n", i);
        if (levels->sources[i].level < 0)
            emit_queue_load(writer, i, out);
    }
    emit_slots(writer, prologue, &moves);
    for (int i = 0; i < levels->level_count; i++)
        emit_level(writer, i, prologue, out);
    text_add(out, text_string(&moves));
    text_free(&moves);
    text_free(&starts);
    text_free(&finishes);
}

static void emit_march(const RingWriter *writer, Text *out) {
    Text slice = {0};
    emit_slice(writer, out, &slice);
    text_printf(out,
                "    _Pragma(\"unroll 1\") for (int s = tile.first - %d; s < tile.last; s++) {\n"
                "%s    }\n",
                writer->schedule->warm_up, text_string(&slice));
    text_free(&slice);
}

void ring_emit(const Gpu *gpu, const RingShape *shape, const RingSchedule *schedule, Text *out) {
    RingWriter writer = {gpu, shape, schedule, .levels = schedule->levels};
    emit_prelude(out, &gpu->setup.program->graph);
    emit_constants(&writer, out);
    const char *const templates[] = {embedded_ring_launch_h,   embedded_stream_launch_h,
                                     embedded_guess_cuh,       embedded_async_copy_cuh,
                                     embedded_early_start_cuh, embedded_ring_cuh};
    for (size_t i = 0; i < COUNT_OF(templates); i++)
        text_printf(out, "%s\n", templates[i]);
    types_emit(&writer, out);
    text_printf(out,
                "\nextern \"C\" __global__ void __launch_bounds__(THREADS, %d)\n"
                "    " FUSED_KERNEL_NAME "(const __grid_constant__ Arguments arguments) {\n"
                "    const Tile tile(arguments.launch);\n    "
                "prepare_block(arguments.launch.leads_cones);\n",
                shape->blocks);
    if (shape->has_interior) {
        RingWriter inner = writer;
        inner.interior = writer.levels->interior;
        text_add(out, "    if (tile.is_interior) {\n");
        emit_march(&inner, out);
        text_add(out, "    return;\n    }\n");
    }
    emit_march(&writer, out);
    text_add(out, "}\n");
    free(writer.result_storages);
    free(writer.sources);
}
