#include "kernels/cuda/ring/types.h"

#include "kernels/cell.h"

#include <inttypes.h>
#include <stdlib.h>

// The definitions of one kind so far, without their names.
typedef struct {
    const char *kind;
    Text *texts;
    int count;
} Catalogue;

// Takes over the text, which follows the name of a struct, and returns its number.
static int define(Catalogue *catalogue, Text text, Text *out) {
    for (int i = 0; i < catalogue->count; i++)
        if (strcmp(text_string(&catalogue->texts[i]), text_string(&text)) == 0) {
            text_free(&text);
            return i;
        }
    text_printf(out, "struct %s%d : %s;\n", catalogue->kind, catalogue->count, text_string(&text));
    *APPEND(catalogue->texts, catalogue->count) = text;
    return catalogue->count - 1;
}

static void free_catalogue(Catalogue *catalogue) {
    for (int i = 0; i < catalogue->count; i++)
        text_free(&catalogue->texts[i]);
    free(catalogue->texts);
}

static bool has_arithmetic(const Program *program, const Side *side) {
    const Node *beta = &program->graph.nodes[side->beta];
    return side->alpha ||
           (side->beta && (beta->op != OP_CONSTANT || partial_bits(beta->real) != 0));
}

// In a wall's formulas, the index is mapped on the later axes, and as it is on the others.
static void write_wall(const Program *program, const Side *wall, int axis, int side, Text *text) {
    static const char *const given[AXES] = {"cell_x", "cell_r", "cell_s"};
    static const char *const mapped[AXES] = {"", "R::map(cell_r)", "S::map(cell_s)"};
    text_printf(text, "        if (%s %s%c) {\n", given[axis], side ? ">= SIZE_" : "< ",
                side ? "XRS"[axis] : '0');
    if (!has_arithmetic(program, wall)) {
        text_add(text, "            value = 0;\n        }\n");
        return;
    }
    for (int own = 0; own < AXES; own++) {
        int other = ring_axis(&program->grid, own);
        text_printf(text, "    [[maybe_unused]] const Index %c = %s;\n", "xyz"[own],
                    other > axis ? mapped[other] : given[other]);
    }
    cell_emit_values(text, program, &(Roots){(NodeId[]){wall->alpha, wall->beta}, 2},
                     cell_load_anywhere, NULL);
    if (wall->map == MAP_NONE)
        text_printf(text, "    value = v%d;\n        }\n", wall->beta);
    else
        text_printf(text, "    value = multiply_add<real>(v%d, value, v%d);\n        }\n",
                    wall->alpha, wall->beta);
}

static Text write_walls(const RingWriter *writer, const Source *source, SourceTypes *types) {
    static const char *const maps[] = {"NONE", "WRAP", "NEAREST", "REFLECT", "MIRROR", "OPEN"};
    const Program *program = writer->levels->program;
    Text text = {0}, body = {0};
    text_add(&text, "Walls<");
    for (int axis = 0; axis < AXES; axis++) {
        Side sides[2];
        levels_sides(writer->levels, source, axis, sides);
        // Across ranks, halos hold the cells that wrap.
        if (sides->map == MAP_WRAP &&
            setup_cuts(&writer->gpu->setup, ring_axis(&program->grid, axis)))
            sides[0].map = sides[1].map = MAP_OPEN;
        text_printf(&text, "Axis<SIZE_%c, %s, %s>, ", "XRS"[axis], maps[sides[0].map],
                    maps[sides[1].map]);
        if (sides->map == MAP_WRAP || sides->map == MAP_OPEN)
            continue;
        if (source->view >= 0 && footprint_reach(&source->outside, axis) > 0)
            types->walled |= 1U << axis;
        for (int side = 0; side < 2; side++) {
            types->has_arithmetic |= has_arithmetic(program, &sides[side]);
            if (sides[side].map == MAP_NONE || sides[side].alpha)
                write_wall(program, &sides[side], axis, side, &body);
        }
    }
    text_printf(&text,
                "%s> {\n    static INLINE real apply(const Context *at, real value, int cell_x, "
                "int cell_r, int cell_s) {\n%s        return value;\n    }\n}",
                types->has_arithmetic ? "true" : "false", text_string(&body));
    text_free(&body);
    return text;
}

static Text write_storage(const Gpu *gpu, int field) {
    const Program *program = gpu->setup.program;
    Layout layout = gpu_field_layout(gpu, field);
    Text text = {0};
    text_add(&text, "Storage<");
    for (int axis = 0; axis < AXES; axis++) {
        int own = ring_axis(&program->grid, axis);
        const Spans *spans = &program->fields[field].stored[own];
        int64_t ends[4] = {0};
        for (int i = 0; i < 4 && spans->count > 0; i++)
            ends[i] = i / 2 < spans->count ? (i % 2 ? spans->end : spans->begin)[i / 2] : ends[1];
        if (field_skips(program, field, own))
            text_printf(&text, "Packed<%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ">, ",
                        ends[0], ends[1], ends[2], ends[3]);
        else
            text_add(&text, "Whole, ");
    }
    text_printf(&text, "%" PRId64 ", %" PRId64 "> {}", layout.pitch,
                program->grid.dimensions == 3 ? layout.plane : layout.pitch);
    return text;
}

static Text write_ring(const RingWriter *writer, int source) {
    const SourcePlan *plan = &writer->schedule->source_plans[source];
    const Margins *margins = &plan->margins;
    Text text = {0};
    text_printf(&text, "Ring<%d, %d, %d, %d, %d, %d> {}", margins->low[0], margins->low[1],
                margins_extent(margins, writer->shape->tile, 0),
                margins_extent(margins, writer->shape->tile, 1),
                shape_ring_stride(writer->shape, writer->schedule, source),
                window_depth(&plan->ring));
    return text;
}

void types_emit(RingWriter *writer, Text *out) {
    const Levels *levels = writer->levels;
    Catalogue walls = {.kind = "Walls"}, storages = {.kind = "Storage"}, rings = {.kind = "Ring"};
    int *starts = memory_new((size_t)levels->source_count, sizeof *starts);
    shape_place_rings(writer->shape, writer->schedule, starts);
    writer->sources = memory_new((size_t)levels->source_count, sizeof *writer->sources);
    writer->result_storages = memory_new((size_t)levels->result_count, sizeof(int));
    for (int i = 0; i < levels->source_count; i++) {
        const Source *source = &levels->sources[i];
        SourceTypes *types = &writer->sources[i];
        types->start = starts[i];
        types->walls = define(&walls, write_walls(writer, source, types), out);
        if (source->level < 0)
            types->storage =
                define(&storages, write_storage(writer->gpu, levels->inputs[source->number]), out);
        if (writer->schedule->source_plans[i].ring.exists)
            types->ring = define(&rings, write_ring(writer, i), out);
    }
    for (int i = 0; i < levels->result_count; i++)
        writer->result_storages[i] =
            define(&storages, write_storage(writer->gpu, levels->results[i].field), out);
    free(starts);
    free_catalogue(&rings);
    free_catalogue(&storages);
    free_catalogue(&walls);
}
