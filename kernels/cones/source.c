#include "kernels/cones/source.h"

#include "kernels/cell.h"
#include "kernels/embedded.h"
#include "kernels/emit.h"

#include <inttypes.h>
#include <stdlib.h>

// What a stage or a sampling reads. A window holds the ghost cells of one view, so any other view
// of its field is read through its walls.
typedef struct {
    Roots roots;
    int *views; // by field, or -1 if only the cell itself is read
} Reads;

static bool is_moved(const Node *load) {
    return load->offset[0] || load->offset[1] || load->offset[2];
}

// Takes the malloc'd roots. If they are `anywhere`, even the cell itself may be a ghost cell.
static Reads reads_find(const Program *program, Roots roots, bool anywhere) {
    Reads reads = {roots, memory_new((size_t)program->field_count, sizeof(int))};
    for (int field = 0; field < program->field_count; field++)
        reads.views[field] = -1;
    int count;
    NodeId *nodes = graph_needed(&program->graph, roots.nodes, roots.count, true, &count);
    for (int i = 0; i < count; i++)
        anywhere |= program->graph.nodes[nodes[i]].op == OP_FILTER;
    for (int i = count - 1; i >= 0; i--) {
        const Node *node = &program->graph.nodes[nodes[i]];
        if (node->op == OP_LOAD && (anywhere || is_moved(node)))
            reads.views[program->views[node->slot].field] = node->slot;
    }
    free(nodes);
    return reads;
}

static Reads reads_of_stage(const Program *program, const Stage *stage) {
    Roots roots = {0};
    for (int i = 0; i < stage->map.count; i++)
        *APPEND(roots.nodes, roots.count) = stage->map.stores[i].value;
    return reads_find(program, roots, false);
}

static Reads reads_of_sampling(const Program *program, const Sampling *sampling) {
    Roots roots = {0};
    for (int i = 0; i < sampling->count; i++)
        *APPEND(roots.nodes, roots.count) = sampling->values[i];
    return reads_find(program, roots, true);
}

static void reads_free(Reads *reads) {
    free(reads->roots.nodes);
    free(reads->views);
}

static void load_from_window(Text *out, const Program *program, const Node *load,
                             const char *const cell[AXES], void *context) {
    int filled = ((const Reads *)context)->views[program->views[load->slot].field];
    (filled < 0 || filled == load->slot ? cell_load_inside : cell_load_moved)(out, program, load,
                                                                              cell, NULL);
}

static void emit_offsets(Text *out, const Footprint *footprint) {
    for (int axis = 0; axis < AXES; axis++)
        text_printf(out, "%s%d, %d", axis ? ", " : "", footprint->low[axis], footprint->high[axis]);
}

static void emit_constants(Text *out, const Cones *cones) {
    const Program *program = cones->program;
    const Grid *grid = &program->grid;
    int64_t longest = greatest(grid->size[0], greatest(grid->size[1], grid->size[2])), values = 1;
    text_printf(out, "\ntypedef %s real;\ntypedef %s Index;\n", emit_type(program->precision),
                longest < 1 << 29 ? "int" : "int64_t");
    for (int axis = 0, name = 'X'; axis < AXES; axis++, name++)
        text_printf(
            out, "#define SIZE_%c %" PRId64 "\nenum { WRAPS_%c = %d, WINDOW_%c = %" PRId64 " };\n",
            name, grid->size[axis], name, grid->periodic[axis], name, cones->window[axis]);
    for (int i = 0; i < cones->sampling_count; i++)
        values = greatest(values, program->samplings[cones->samplings[i]].count);
    text_printf(out, "enum { DIMENSIONS = %d, MOST_VALUES = %d };\n", grid->dimensions,
                (int)values);
    text_printf(out, "enum { FIELDS = %d, FIRST_INJECTION = %d, WINDOWS = %d };\n",
                cones->field_count, cones->first_injection, cones->window_count);
    text_printf(out, "enum { COUNTS_STEPS = %d, CLOCK_COLUMNS = %d };\n#define ITERATION_REACH ",
                cones->counter == SWEEP_STEPS, program->clock_count);
    emit_offsets(out, &cones->reach);
    text_add(out, "\n");
    for (int window = 0; window < cones->field_count; window++)
        text_printf(out, "enum { field_%d = %d };\n", cones->fields[window], window);
    for (int i = 0; i < program->injection_count; i++)
        if (cones->injection_windows[i] >= 0)
            text_printf(out, "enum { injection_%d = %d };\n", i, cones->injection_windows[i]);
}

// Declares the views and the filters, and returns how many nodes there are.
static int emit_support(Text *out, const Cones *cones) {
    const Program *program = cones->program;
    Roots all = {0};
    for (const ConeStage *own = cones->stages; own < cones->stages + cones->stage_count; own++)
        for (int i = 0; i < own->stage.map.count; i++)
            *APPEND(all.nodes, all.count) = own->stage.map.stores[i].value;
    for (const int *own = cones->samplings; own < cones->samplings + cones->sampling_count; own++)
        for (int i = 0; i < program->samplings[*own].count; i++)
            *APPEND(all.nodes, all.count) = program->samplings[*own].values[i];
    cell_emit_support(out, program, (1U << AXES) - 1, &all); // as if every axis had halos
    int count;
    free(graph_needed(&program->graph, all.nodes, all.count, true, &count));
    free(all.nodes);
    return count;
}

// Fills the ghost cells among `reached`, if there are any, between two barriers. With `footprints`,
// a field gets only those that `cells` read of it: the images of others may lie outside its window.
static void emit_ghosts(Text *out, const Program *program, const Reads *reads,
                        const Footprint *footprints) {
    Text fills = {0};
    for (int field = 0; field < program->field_count; field++) {
        if (reads->views[field] < 0)
            continue;
        if (footprints) {
            text_add(&fills, "                if (holds_cell(widened(cells, 1, ");
            emit_offsets(&fills, &footprints[field]);
            text_add(&fills, "), i, j, k))\n    ");
        }
        text_printf(&fills, "                CELL_HELD(at, %d, x, y, z) = view_%d(at, x, y, z);\n",
                    field, reads->views[field]);
    }
    if (fills.length > 0)
        text_printf(out,
                    "    if (passes_wall(reached, tile->inside)) {\n"
                    "        BARRIER();\n"
                    "        for (int side = 0; side < 2 * DIMENSIONS; side++) {\n"
                    "            const ConeBox ghosts = ghosts_of(reached, tile->inside, side);\n"
                    "            if (is_empty(ghosts))\n                continue;\n"
                    "            FOR_CELLS(ghosts) {\n"
                    "                ENTER_CELL(tile_at);\n%s"
                    "            }\n        }\n        BARRIER();\n    }\n",
                    text_string(&fills));
    text_free(&fills);
}

static void emit_injection(Text *out, const Program *program, int slot) {
    const Injection *injection = &program->injections[slot];
    text_printf(out, "PORTABLE double amount_%d(const Context *at, int64_t x) {\n", slot);
    cell_emit_values(out, program, &(Roots){(NodeId[]){injection->amount}, 1}, NULL, NULL);
    text_printf(out,
                "    return v%d;\n}\n\n"
                "PORTABLE void inject_%d(const Context *at, const ConeSource *sources, int count,\n"
                "                       const ConeTerm *terms) {\n"
                "    FOR_ITEMS(n, count) {\n"
                "        const ConeSource source = sources[n];\n"
                "        if (source.set != %d)\n            continue;\n"
                "        double sum = 0;\n"
                "        for (int64_t i = source.first; i < source.end; i++)\n"
                "            sum = fma(terms[i].weight, amount_%d(at, terms[i].point), sum);\n"
                "        at->cells[injection_%d * WINDOW_CELLS + source.place] = (real)sum;\n"
                "    }\n}\n\n",
                injection->amount, slot, injection->set, slot, slot);
}

// The window that a store goes to: the second one, if the stage may read a neighbour in the first.
static int target_of(const Cones *cones, const Reads *reads, int field) {
    bool is_second = cones->second_windows[field] >= 0 && reads->views[field] >= 0;
    return (is_second ? cones->second_windows : cones->windows)[field];
}

static void emit_stage(Text *out, const Cones *cones, int number) {
    const Program *program = cones->program;
    const ConeStage *own = &cones->stages[number];
    const Store *stores = own->stage.map.stores;
    Reads reads = reads_of_stage(program, &own->stage);
    text_printf(out,
                "PORTABLE void cell_%d(const Context *tile_at, int i, int j, int k) {\n"
                "    ENTER_CELL(tile_at);\n",
                number);
    cell_emit_values(out, program, &reads.roots, load_from_window, &reads);
    for (int i = 0; i < reads.roots.count; i++)
        text_printf(out, "    CELL_IN(at, at->windows[%d]) = v%d;\n",
                    target_of(cones, &reads, stores[i].field), stores[i].value);
    text_printf(out,
                "}\n\nPORTABLE void stage_%d(const Context *tile_at, int *windows, "
                "const ConeTile *tile, ConeBox wanted) {\n"
                "    const ConeBox cells = clipped(widened(wanted, 1, ",
                number);
    emit_offsets(out, &own->margin);
    text_add(out, "), tile->inside);\n    const ConeBox reached = widened(cells, 1, ");
    Footprint reach = footprint_of_stage(program, &own->stage);
    emit_offsets(out, &reach);
    text_add(out, ");\n");
    Footprint *footprints = footprints_of_stage(program, &own->stage);
    emit_ghosts(out, program, &reads, footprints);
    free(footprints);
    text_printf(out, "    COMPUTE_CELLS(cells, cell_%d, tile_at);\n    BARRIER();\n", number);
    for (int i = 0; i < reads.roots.count; i++) {
        int first = cones->windows[stores[i].field];
        int second = target_of(cones, &reads, stores[i].field);
        if (first != second)
            text_printf(out, "    exchange(&windows[%d], &windows[%d]);\n", first, second);
    }
    text_add(out, "}\n\n");
    reads_free(&reads);
}

static void emit_iteration(Text *out, const Cones *cones) {
    const Program *program = cones->program;
    for (int i = 0; i < program->injection_count; i++)
        if (cones->injection_windows[i] >= 0)
            emit_injection(out, program, i);
    for (int i = 0; i < cones->stage_count; i++)
        emit_stage(out, cones, i);
    text_add(out, "PORTABLE void iterate(const Context *at, int *windows, const ConeTile *tile,\n"
                  "                      const ConeSource *sources, const ConeTerm *terms, "
                  "ConeBox wanted) {\n    if (tile->source_count > 0) {\n");
    for (int i = 0; i < program->injection_count; i++)
        if (cones->injection_windows[i] >= 0)
            text_printf(out, "        inject_%d(at, sources, tile->source_count, terms);\n", i);
    text_add(out, "        BARRIER();\n    }\n");
    for (int i = 0; i < cones->stage_count; i++)
        text_printf(out, "    stage_%d(at, windows, tile, wanted);\n", i);
    text_add(out, "}\n\n");
}

// Whether the first stage changes a window that a sampling reads.
static bool is_overwritten(const Cones *cones, const Reads *sampled) {
    if (cones->stage_count == 0)
        return false;
    const Stage *stage = &cones->stages->stage;
    Reads reads = reads_of_stage(cones->program, stage);
    bool found = false;
    for (int i = 0; i < stage->map.count; i++) {
        int field = stage->map.stores[i].field;
        found |=
            sampled->views[field] >= 0 && target_of(cones, &reads, field) == cones->windows[field];
    }
    reads_free(&reads);
    return found;
}

// Adds a case to each of the functions that emit_samplings writes.
static void emit_sampling(const Cones *cones, int number, Text *columns, Text *entries) {
    const Program *program = cones->program;
    const Sampling *sampling = &program->samplings[number];
    Reads reads = reads_of_sampling(program, sampling);
    text_printf(columns, "    if (sampling == %d) {\n", number);
    cell_emit_values(columns, program, &reads.roots, load_from_window, &reads);
    for (int i = 0; i < sampling->count; i++)
        text_printf(columns, "    columns[%d * stride] = fma(weight, v%d, columns[%d * stride]);\n",
                    i, sampling->values[i], i);
    text_add(columns, "    }\n");

    text_printf(entries, "    if (sampling == %d) {\n", number);
    emit_ghosts(entries, program, &reads, NULL);
    text_printf(entries,
                "    sample_points(%d, %d, %d, tile_at, list->points + tile->first_point, "
                "tile->point_count,\n"
                "                  list->rows + row * list->point_count * %d, list->point_count);\n"
                "%s    }\n",
                number, points_width(&program->points[sampling->set]), sampling->count,
                sampling->count, is_overwritten(cones, &reads) ? "    BARRIER();\n" : "");
    reads_free(&reads);
}

static void emit_samplings(Text *out, const Cones *cones) {
    Text columns = {0}, entries = {0};
    for (int i = 0; i < cones->sampling_count; i++)
        emit_sampling(cones, cones->samplings[i], &columns, &entries);
    text_printf(
        out,
        "PORTABLE void add_to_columns(int sampling, const Context *tile_at, int i, int j, "
        "int k,\n                             double weight, double *columns, int stride) {\n"
        "    ENTER_CELL(tile_at);\n%s}\n\n"
        "PORTABLE void take_entry(int sampling, const Context *tile_at, "
        "const ConeTile *tile,\n                         const ConeList *list, int row) {\n"
        "    const ConeBox reached = tile->wanted;\n%s}\n\n",
        text_string(&columns), text_string(&entries));
    text_free(&entries);
    text_free(&columns);
}

static void emit_set(Text *out, const Cones *cones, const bool *fields) {
    text_add(out, "(false");
    for (int window = 0; window < cones->field_count; window++)
        if (fields[cones->fields[window]])
            text_printf(out, " || field == %d", window);
    text_add(out, ")");
}

static void emit_inputs(Text *out, const Cones *cones) {
    const Program *program = cones->program;
    text_add(out, "PORTABLE bool is_input(int field, int sampling) {\n    return ");
    emit_set(out, cones, cones->is_input);
    for (int i = 0; i < cones->sampling_count; i++) {
        bool *sampled = memory_new((size_t)program->field_count, sizeof *sampled);
        cones_mark_sampled(program, &program->samplings[cones->samplings[i]], sampled);
        text_printf(out, " ||\n           (sampling == %d && ", cones->samplings[i]);
        emit_set(out, cones, sampled);
        text_add(out, ")");
        free(sampled);
    }
    text_add(out, ";\n}\n\n");
}

int cones_emit(Text *out, const Cones *cones, const char *loops) {
    emit_constants(out, cones);
    text_printf(out, "%s\n%s\n%s\n", embedded_cone_work_h, embedded_cone_window_h, loops);
    int nodes = emit_support(out, cones);
    emit_iteration(out, cones);
    emit_samplings(out, cones);
    emit_inputs(out, cones);
    text_add(out, embedded_cone_tile_h);
    return nodes;
}
