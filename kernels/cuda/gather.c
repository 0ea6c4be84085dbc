#include "kernels/cuda/gather.h"

#include "kernels/cuda/packing.h"
#include "kernels/cuda/price.h"
#include "kernels/cuda/templates/arguments.h"

#include <stdlib.h>

// Several rows are a luxury; one row of chunks is worth nearly all of a thread's registers.
enum { ROWS_REGISTERS = 96, ROW_REGISTERS = 168, ROWS_COST = 1200, ROW_COST = 4000 };
enum { WALL_COST = 24 }; // of all the sides of a view

static void find_inputs(Gather *gather, const Program *program) {
    bool *seen = memory_new((size_t)program->field_count, sizeof *seen);
    int count;
    NodeId *needed =
        graph_needed(&program->graph, gather->roots.nodes, gather->roots.count, true, &count);
    for (int i = 0; i < count; i++) {
        const Node *node = &program->graph.nodes[needed[i]];
        Price price = price_of(&program->graph, node);
        gather->cost += node->op == OP_FILTER ? INFINITY : price.instructions + price.slow_path;
        if (node->op != OP_LOAD)
            continue;
        *APPEND(gather->loads, gather->load_count) = needed[i];
        int field = program->views[node->slot].field;
        if (!seen[field])
            *APPEND(gather->fields, gather->field_count) = field;
        seen[field] = true;
    }
    gather->input_count = gather->field_count;
    free(needed);
    free(seen);
}

void gather_open(Gather *gather, const Program *program, Roots roots) {
    *gather = (Gather){.roots = roots, .width = 1, .rows = 1};
    gather->reach = footprint_of_nodes(program, roots.nodes, roots.count);
    find_inputs(gather, program);
}

void gather_close(Gather *gather) {
    free(gather->roots.nodes);
    free(gather->fields);
    free(gather->loads);
    free(gather->chunks);
}

static int find_chunk(const Gather *gather, const GatherChunk *wanted) {
    for (int i = 0; i < gather->chunk_count; i++)
        if (gather->chunks[i].view == wanted->view &&
            memcmp(gather->chunks[i].offset, wanted->offset, sizeof wanted->offset) == 0)
            return i;
    return -1;
}

// The chunk that holds a load's value for one cell of the tile, and which of its cells that is.
static GatherChunk locate(const Gather *gather, const Program *program, const Node *load, int row,
                          int column, int *cell) {
    int x = column + load->offset[0];
    *cell = (int)cusim_wrap(x, gather->width);
    GatherChunk chunk = {
        load->slot, {x - *cell, load->offset[1], load->offset[2]}, row, .source = -1};
    chunk.offset[grid_slab_axis(&program->grid)] += row;
    return chunk;
}

// A chunk outside the grid is fetched as zeros, which may be right already. But one across the end
// of a row brings its padding.
static bool may_read_ghost(const Gather *gather, const Program *program, const Node *load) {
    for (int axis = 0; axis < AXES; axis++) {
        if (load->offset[axis] == 0)
            continue;
        const Side *wall = &program->views[load->slot].sides[axis][load->offset[axis] > 0];
        const Node *beta = &program->graph.nodes[wall->beta];
        if (wall->map != MAP_NONE || beta->op != OP_CONSTANT || partial_bits(beta->real) != 0)
            return true;
    }
    return load->offset[0] > 0 && program->grid.size[0] % gather->width != 0;
}

static void list_chunks(Gather *gather, const Program *program) {
    for (int row = 0; row < gather->rows; row++) {
        for (int i = 0; i < gather->load_count * gather->width; i++) {
            const Node *load = &program->graph.nodes[gather->loads[i / gather->width]];
            int cell;
            GatherChunk wanted = locate(gather, program, load, row, i % gather->width, &cell);
            int number = find_chunk(gather, &wanted);
            if (number < 0) {
                number = gather->chunk_count;
                *APPEND(gather->chunks, gather->chunk_count) = wanted;
            }
            gather->chunks[number].used |= 1U << cell;
            if (may_read_ghost(gather, program, load))
                gather->chunks[number].ghosts |= 1U << cell;
        }
    }
}

int gather_registers(const Gather *gather, const Program *program) {
    int cells = 0;
    for (int i = 0; i < gather->chunk_count; i++)
        cells += __builtin_popcount(gather->chunks[i].used);
    return cells * (int)(type_size(program->precision) / sizeof(float));
}

bool gather_has_ghosts(const Gather *gather) {
    for (int i = 0; i < gather->chunk_count; i++)
        if (gather->chunks[i].ghosts)
            return true;
    return false;
}

void gather_widen(Gather *gather, const Program *program, int rows) {
    int width = VECTOR_BYTES / (int)type_size(program->precision);
    for (; rows >= 1 && gather->load_count <= ROW_REGISTERS; rows /= 2) {
        if (gather->cost * width * rows > (rows > 1 ? ROWS_COST : ROW_COST))
            continue;
        gather->width = width;
        gather->rows = rows;
        list_chunks(gather, program);
        int results = rows * gather->roots.count * VECTOR_BYTES / (int)sizeof(float);
        int registers = gather_registers(gather, program);
        int busy =
            (int)greatest(registers, results) + (gather_has_ghosts(gather) ? GHOST_REGISTERS : 0);
        if (rows > 1 ? busy <= ROWS_REGISTERS : registers <= ROW_REGISTERS)
            return;
        gather->width = gather->rows = 1;
        gather->chunk_count = 0;
    }
}

// By position along z and then y, so that a chunk comes before the one that it takes over.
static int compare_chunks(const void *first, const void *second) {
    const GatherChunk *a = first, *b = second;
    for (int axis = AXES - 1; axis >= 0; axis--)
        if (a->offset[axis] != b->offset[axis])
            return a->offset[axis] - b->offset[axis];
    return a->view - b->view;
}

void gather_carry(Gather *gather, const Program *program) {
    if (gather->chunk_count == 0)
        return;
    qsort(gather->chunks, (size_t)gather->chunk_count, sizeof *gather->chunks, compare_chunks);
    for (GatherChunk *chunk = gather->chunks; chunk < gather->chunks + gather->chunk_count;
         chunk++) {
        GatherChunk ahead = *chunk;
        ahead.offset[grid_slab_axis(&program->grid)] += gather->rows;
        chunk->source = find_chunk(gather, &ahead);
        if (chunk->source >= 0) {
            gather->chunks[chunk->source].used |= chunk->used;
            gather->chunks[chunk->source].ghosts |= chunk->ghosts;
        }
    }
}

static void load_parameter(Text *out, const Program *program, const Node *load,
                           const char *const cell[AXES], void *context) {
    (void)cell, (void)context;
    text_printf(out, "read%d", (int)(load - program->graph.nodes));
}

static void emit_cell(const Gather *gather, const Program *program, const char *name,
                      CellLoad *load, Text *out) {
    text_printf(out, "PORTABLE void %s(const Context *at, Index x, Index y, Index z, Value *values",
                name);
    for (int i = 0; load == load_parameter && i < gather->load_count; i++)
        text_printf(out, ",%sreal read%d", i % 6 ? " " : "\n    ", gather->loads[i]);
    text_add(out, ") {\n");
    cell_emit_values(out, program, &gather->roots, load, NULL);
    for (int i = 0; i < gather->roots.count; i++)
        text_printf(out, "    values[%d] = v%d;\n", i, gather->roots.nodes[i]);
    text_add(out, "}\n\n");
}

static void emit_calls(const Gather *gather, const Program *program, Text *out) {
    int slab_axis = grid_slab_axis(&program->grid);
    for (int i = 0; i < gather->rows * gather->width; i++) {
        int row = i / gather->width, column = i % gather->width;
        text_printf(out, "        cell(at, x + %d, y + %d, z + %d, values[%d][%d]", column,
                    slab_axis == 1 ? row : 0, slab_axis == 2 ? row : 0, row, column);
        for (int k = 0; k < gather->load_count; k++) {
            int cell;
            GatherChunk wanted = locate(gather, program, &program->graph.nodes[gather->loads[k]],
                                        row, column, &cell);
            text_printf(out, ",%schunks[%d].cells[%d]", k % 4 ? " " : "\n             ",
                        find_chunk(gather, &wanted), cell);
        }
        text_add(out, ");\n");
    }
}

static bool has_long_walls(const Program *program, const View *view) {
    NodeId roots[4 * AXES];
    for (int side = 0; side < 2 * AXES; side++) {
        roots[side] = view->sides[side / 2][side % 2].alpha;
        roots[side + 2 * AXES] = view->sides[side / 2][side % 2].beta;
    }
    int count;
    NodeId *needed = graph_needed(&program->graph, roots, COUNT_OF(roots), false, &count);
    double cost = 0;
    for (int i = 0; i < count; i++)
        cost += price_of(&program->graph, &program->graph.nodes[needed[i]]).instructions;
    free(needed);
    return cost > WALL_COST;
}

static void emit_struct(const Gather *gather, const Program *program, bool walls, Text *out) {
    text_add(out, "struct Cells : Gather<Packing");
    for (int axis = 0; axis < AXES; axis++) {
        int extent = axis == 0                                ? gather->width
                     : axis == grid_slab_axis(&program->grid) ? gather->rows
                                                              : 1;
        text_printf(out, ", Span<%d, %d, %d>", axis, gather->reach.low[axis],
                    gather->reach.high[axis] ? gather->reach.high[axis] + extent - 1 : 0);
    }
    for (int i = 0; i < gather->chunk_count; i++) {
        const GatherChunk *chunk = &gather->chunks[i];
        bool apart = has_long_walls(program, &program->views[chunk->view]);
        text_printf(out,
                    ",\n        Read<Packing, %d, %sview_%d%s, slot_%d, %d, %d, %d, %d, %u, %d>", i,
                    apart ? "apart<" : "", chunk->view, apart ? ">" : "",
                    program->views[chunk->view].field, chunk->offset[0], chunk->offset[1],
                    chunk->offset[2], chunk->row, chunk->ghosts, chunk->source);
    }
    text_printf(out,
                "> {\n    static constexpr int WIDTH = %d, ROWS = %d, INPUTS = %d, VALUES = %d;\n"
                "    METHOD void evaluate(const Context *at, Index x, Index y, Index z,\n"
                "                         const Chunk *chunks, Value (*values)[WIDTH][VALUES]) {\n",
                gather->width, gather->rows, gather->input_count, gather->roots.count);
    if (gather->width > 1)
        emit_calls(gather, program, out);
    else
        text_printf(out, "        %scell(at, x, y, z, values[0][0]);\n",
                    walls ? "if (!is_inside(x, y, z))\n"
                            "            return cell_by_wall(at, x, y, z, values[0][0]);\n        "
                          : "");
    text_add(out, "    }\n};\n");
}

void gather_emit(const Gather *gather, const Setup *setup, const char *name, const char *type,
                 Text *source) {
    const Program *program = setup->program;
    text_printf(source, "\nnamespace %s {\n\ntypedef %s Value;\n", name, type);
    for (int i = 0; i < gather->input_count; i++)
        text_printf(source, "constexpr int slot_%d = %d;\n", gather->fields[i], i);
    packing_emit(setup, gather->fields, gather->field_count, source);
    bool walls = false, nearby = true;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t reach = greatest(-gather->reach.low[axis], gather->reach.high[axis]);
        walls |= reach > 0;
        nearby &= reach + (axis == 0 ? gather->width : 1) <= program->grid.size[axis];
    }
    if (walls && nearby)
        text_add(source,
                 "using nearby::cusim_wrap, nearby::cusim_reflect, nearby::cusim_mirror;\n");
    text_add(source, "\n");
    cell_emit_support(source, program, setup->cut, &gather->roots);
    emit_cell(gather, program, "cell", gather->width > 1 ? load_parameter : cell_load_inside,
              source);
    if (gather->width == 1 && walls)
        emit_cell(gather, program, "cell_by_wall", cell_load_anywhere, source);
    emit_struct(gather, program, walls, source);
    text_add(source, "\n}\n\n");
}
