#include "kernels/cuda/stream/source.h"

#include "base/numbers.h"
#include "kernels/cuda/fused.h"
#include "kernels/cuda/packing.h"
#include "kernels/cuda/stream/rule.h"
#include "kernels/cuda/stream/work.h"
#include "kernels/embedded.h"
#include "kernels/emit.h"

enum { RULE_INNER, RULE_SIDE, RULE_END, RULE_COUNT };

// A rule that meets fewer walls must save this share of the instructions to be worth compiling.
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
                           int result_count, int seam_count) {
    const Program *program = job->program;
    int axis = job->axis;
    StreamMemory memory = stream_memory(job, shape, result_count, seam_count);
    text_printf(out, "typedef %s real;\n", emit_type(program->precision));
    emit_side(out, job, shape, 0);
    emit_side(out, job, shape, 1);
    emit_constant(out, "DIMENSIONS", program->grid.dimensions);
    emit_constant(out, "FLAT", job->is_flat);
    emit_constant(out, "PITCH",
                  gpu_row_bytes(program->grid.size[0], program->precision) /
                      (int64_t)type_size(program->precision));
    emit_constant(out, "SPLIT", job->split);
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
    emit_constant(out, "STATIONS", shape->stations);
    emit_constant(out, "RING", shape->ring);
    emit_constant(out, "LINE", memory.line);
    emit_constant(out, "SLOT", memory.slot);
    emit_constant(out, "HANDED", memory.handed);
    emit_constant(out, "SEAMS", seam_count);
    emit_constant(out, "SEAMS_AT", memory.seams);
    emit_constant(out, "SEAM_PADDING", memory.padding);
}

// The slots are the inputs, and then the results.
static void emit_packing(Text *out, const StreamJob *job, const StreamResults *results) {
    int fields[COUNT_OF(job->inputs) + COUNT_OF(results->fields)];
    memcpy(fields, job->inputs, (size_t)job->input_count * sizeof *fields);
    memcpy(fields + job->input_count, results->fields, (size_t)results->count * sizeof *fields);
    packing_emit(job->program, fields, job->input_count + results->count, out);
}

// Whether the grid is large enough for some block to get by with this rule.
static bool is_ever_enough(const StreamJob *job, const StreamShape *shape, int rule) {
    const Grid *grid = &job->program->grid;
    int axis = job->axis;
    if (rule == RULE_SIDE)
        return axis < 0 || grid->size[axis] > 4 * (stream_depth(shape) * job->reach[axis] + 1);
    for (int side = 0; side < 2; side++)
        if (stream_side_walls(job) >> side & 1 && stream_tiling(job, shape, side).count <= 2)
            return false;
    return true;
}

// Says which rule serves for each, and traces those that may.
static void choose_rules(const StreamJob *job, const StreamShape *shape,
                         const StreamResults *results, Flow flows[RULE_COUNT],
                         int serving[RULE_COUNT]) {
    const unsigned walls[RULE_COUNT] = {0, stream_side_walls(job), stream_all_walls(job)};
    double instructions = 0;
    for (int rule = RULE_END; rule >= 0; rule--) {
        serving[rule] = rule == RULE_END ? rule : serving[rule + 1];
        if (rule < RULE_END &&
            (walls[rule] == walls[rule + 1] || !is_ever_enough(job, shape, rule)))
            continue;
        flow_trace(&flows[rule], job, shape, results, walls[rule]);
        flow_schedule(&flows[rule]);
        double mine = work_count(&flows[rule], job).instructions;
        if (rule == RULE_END || mine < instructions * (1 - least_saving)) {
            serving[rule] = rule;
            instructions = mine;
        }
    }
}

// Writes the rules that pay, each as Rule<n>. Returns their seams.
static int emit_rules(Text *out, const StreamJob *job, const StreamShape *shape,
                      const StreamResults *results, int serving[RULE_COUNT]) {
    Flow flows[RULE_COUNT] = {0};
    choose_rules(job, shape, results, flows, serving);
    int seam_count = 0;
    for (int rule = RULE_END; rule >= 0; rule--) {
        // Unrolled, a rule for the ends alone would spill, and crowd the instruction cache.
        StreamShape own = *shape;
        if (rule == RULE_END && serving[RULE_SIDE] != RULE_END)
            own.unroll = 1;
        if (serving[rule] == rule) {
            seam_count = (int)greatest(seam_count, flows[rule].seam_count);
            text_printf(out, "\nstruct Rule%d {\n", rule);
            rule_emit(out, &flows[rule], job, &own);
            text_add(out, "};\n");
        }
        flow_free(&flows[rule]);
    }
    return seam_count;
}

int stream_emit(Text *out, const StreamJob *job, const StreamShape *shape,
                const StreamResults *results) {
    Text rules = {0};
    int serving[RULE_COUNT];
    int seam_count = emit_rules(&rules, job, shape, results, serving);
    emit_prelude(out, &job->program->graph);
    emit_constants(out, job, shape, results->count, seam_count);
    emit_packing(out, job, results);
    text_add(out, embedded_stream_launch_h);
    text_add(out, embedded_guess_cuh);
    text_add(out, embedded_stream_tile_cuh);
    text_add(out, embedded_stream_cuh);
    text_add(out, text_string(&rules));
    text_printf(out,
                "\nextern \"C\" __global__ void __launch_bounds__(%d, %d)\n"
                "    " FUSED_KERNEL_NAME "(const __grid_constant__ Arguments arguments) {\n"
                "    stream<Rule%d, Rule%d, Rule%d>(arguments);\n}\n",
                stream_block_threads(job, shape), shape->resident, serving[RULE_INNER],
                serving[RULE_SIDE], serving[RULE_END]);
    text_free(&rules);
    return CHUNK_BYTES * stream_memory(job, shape, results->count, seam_count).total;
}
