#include "kernels/cuda/stream/source.h"

#include "base/numbers.h"
#include "kernels/cuda/fused.h"
#include "kernels/cuda/packing.h"
#include "kernels/cuda/stream/body.h"
#include "kernels/cuda/stream/work.h"
#include "kernels/embedded.h"
#include "kernels/emit.h"

enum { BODY_INNER, BODY_SIDE, BODY_END, BODY_COUNT };

// A body that meets fewer walls must save this share of the instructions to be worth compiling.
static const double least_saving = 0.06;

static void emit_constant(Text *out, const char *name, int64_t value) {
    text_printf(out, "constexpr int %s = %lld;\n", name, (long long)value);
}

static void emit_side(Text *out, const StreamJob *job, const StreamShape *shape, int side) {
    const Grid *grid = &job->program->grid;
    bool exists = side < job->sides;
    Tiling tiling = stream_tiling(job, shape, side);
    const struct {
        const char *name;
        int64_t value;
    } constants[] = {{"SIZE", exists ? grid->size[side] : 1},
                     {"PERIODIC", exists && grid->periodic[side]},
                     {"CUT", exists && setup_cuts(job->setup, side)},
                     {"CELLS", shape->cells[side]},
                     {"THREADS", shape->threads[side]},
                     {"FIRST", tiling.first},
                     {"STRIDE", tiling.stride},
                     {"MARGIN", tiling.margin}};
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        text_printf(out, "constexpr int %s_%c = %lld;\n", constants[i].name, "XY"[side],
                    (long long)constants[i].value);
}

static void emit_constants(Text *out, const StreamJob *job, const StreamShape *shape,
                           int result_count, int halo_row_count) {
    const Program *program = job->program;
    int axis = job->axis;
    StreamMemory memory = stream_memory(job, shape, result_count, halo_row_count);
    text_printf(out, "typedef %s real;\n", emit_type(program->precision));
    emit_side(out, job, shape, 0);
    emit_side(out, job, shape, 1);
    emit_constant(out, "DIMENSIONS", program->grid.dimensions);
    emit_constant(out, "FLAT", job->is_flat);
    Layout layout = gpu_layout(job->setup, PLAIN_FIELD, &job->setup->owned);
    emit_constant(out, "PITCH", layout.pitch);
    emit_constant(out, "ROWS", axis == 2 ? layout.plane / layout.pitch : 1);
    emit_constant(out, "CUT_SLICES", axis >= 0 && setup_cuts(job->setup, axis));
    emit_constant(out, "SLOW_PATHS", job->has_slow_paths);
    emit_constant(out, "SHARED_CHUNKS", memory.total);
    emit_constant(out, "SLICES", axis < 0 ? 1 : program->grid.size[axis]);
    emit_constant(out, "PERIODIC_SLICES", axis >= 0 && program->grid.periodic[axis]);
    emit_constant(out, "REACH", axis < 0 ? 0 : job->reach[axis]);
    emit_constant(out, "COUNTS_STEPS", job->sweep->counter == SWEEP_STEPS);
    emit_constant(out, "CLOCK_COLUMNS", program->clock_count);
    emit_constant(out, "INPUTS", job->input_count);
    emit_constant(out, "RESULTS", result_count);
    emit_constant(out, "LEVELS", shape->levels);
    emit_constant(out, "PIPE_STAGES", shape->pipe_stages);
    emit_constant(out, "RING", shape->ring);
    emit_constant(out, "LINE", memory.line);
    emit_constant(out, "SLOT", memory.slot);
    emit_constant(out, "HANDED", memory.handed);
    emit_constant(out, "HALO_ROWS", halo_row_count);
    emit_constant(out, "HALO_ROWS_AT", memory.halo_rows);
    emit_constant(out, "HALO_ROW", memory.halo_row);
    emit_constant(out, "HALO_ROW_PADDING", memory.padding);
}

// The slots are the inputs, and then the results.
static void emit_packing(Text *out, const StreamJob *job, const StreamResults *results) {
    int fields[COUNT_OF(job->inputs) + COUNT_OF(results->fields)];
    memcpy(fields, job->inputs, (size_t)job->input_count * sizeof *fields);
    memcpy(fields + job->input_count, results->fields, (size_t)results->count * sizeof *fields);
    packing_emit(job->setup, fields, job->input_count + results->count, out);
}

// Whether the grid is large enough for some block to get by with this body.
static bool is_ever_enough(const StreamJob *job, const StreamShape *shape, int body) {
    const Grid *grid = &job->program->grid;
    int axis = job->axis;
    if (body == BODY_SIDE)
        return axis < 0 || grid->size[axis] > 4 * (stream_depth(shape) * job->reach[axis] + 1);
    for (int side = 0; side < 2; side++)
        if (stream_side_walls(job) >> side & 1 && stream_tiling(job, shape, side).count <= 2)
            return false;
    return true;
}

// Says which body serves for each, and traces those that may.
static void choose_bodies(const StreamJob *job, const StreamShape *shape,
                          const StreamResults *results, Flow flows[BODY_COUNT],
                          int serving[BODY_COUNT]) {
    const unsigned walls[BODY_COUNT] = {0, stream_side_walls(job), stream_all_walls(job)};
    double instructions = 0;
    for (int body = BODY_END; body >= 0; body--) {
        serving[body] = body == BODY_END ? body : serving[body + 1];
        if (body < BODY_END &&
            (walls[body] == walls[body + 1] || !is_ever_enough(job, shape, body)))
            continue;
        flow_trace(&flows[body], job, shape, results, walls[body]);
        flow_schedule(&flows[body]);
        double mine = work_count(&flows[body], job).instructions;
        if (body == BODY_END || mine < instructions * (1 - least_saving)) {
            serving[body] = body;
            instructions = mine;
        }
    }
}

// Writes the bodies that pay, each as Body<n>. Returns their halo rows.
static int emit_bodies(Text *out, const StreamJob *job, const StreamShape *shape,
                       const StreamResults *results, int serving[BODY_COUNT]) {
    Flow flows[BODY_COUNT] = {0};
    choose_bodies(job, shape, results, flows, serving);
    int halo_row_count = 0;
    for (int body = BODY_END; body >= 0; body--) {
        // Unrolled, a body for the ends alone would spill, and crowd the instruction cache.
        StreamShape own = *shape;
        if (body == BODY_END && serving[BODY_SIDE] != BODY_END)
            own.unroll = 1;
        if (serving[body] == body) {
            halo_row_count = (int)greatest(halo_row_count, flows[body].halo_row_count);
            text_printf(out, "\nstruct Body%d {\n", body);
            body_emit(out, &flows[body], job, &own);
            text_add(out, "};\n");
        }
        flow_free(&flows[body]);
    }
    return halo_row_count;
}

int stream_emit(Text *out, const StreamJob *job, const StreamShape *shape,
                const StreamResults *results) {
    Text bodies = {0};
    int serving[BODY_COUNT];
    int halo_row_count = emit_bodies(&bodies, job, shape, results, serving);
    emit_prelude(out, &job->program->graph);
    emit_constants(out, job, shape, results->count, halo_row_count);
    emit_packing(out, job, results);
    text_add(out, embedded_stream_launch_h);
    text_add(out, embedded_guess_cuh);
    text_add(out, embedded_async_copy_cuh);
    text_add(out, embedded_early_start_cuh);
    text_add(out, embedded_stream_tile_cuh);
    text_add(out, embedded_stream_cuh);
    text_add(out, text_string(&bodies));
    text_printf(out,
                "\nextern \"C\" __global__ void __launch_bounds__(%d, %d)\n"
                "    " FUSED_KERNEL_NAME "(const __grid_constant__ Arguments arguments) {\n"
                "    stream<Body%d, Body%d, Body%d>(arguments);\n}\n",
                stream_block_threads(job, shape), shape->resident, serving[BODY_INNER],
                serving[BODY_SIDE], serving[BODY_END]);
    text_free(&bodies);
    return CHUNK_BYTES * stream_memory(job, shape, results->count, halo_row_count).total;
}
