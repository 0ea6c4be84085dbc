#include "kernels/cpu/listing.h"

#include "kernels/cpu/cellwise.h"
#include "kernels/cpu/split.h"
#include "kernels/cpu/vector.h"
#include "kernels/embedded.h"
#include "kernels/emit.h"

#include <stdlib.h>
#include <xxhash.h>

// What the compiler spends on any function, in nodes.
enum { FUNCTION_NODES = 50 };

// With more nodes than this to compile, the remaining loops do without code for their interior.
enum { MOST_SPECIALISED_NODES = 12000 };

typedef struct {
    Cpu *cpu;
    const Program *program;
    Listing listing;
    int nodes;
} Collector;

// Takes the text, which is cleared.
static void add_call(Collector *collector, Compiled *compiled, Text *text, int nodes,
                     const Loop *viewer) {
    Listing *listing = &collector->listing;
    Numbers numbers = numbers_lift(collector->program, text);
    text_free(text);
    Function function = {numbers.source, .nodes = FUNCTION_NODES + nodes};
    numbers.source = (Text){0};
    if (viewer)
        function.viewed = (Roots){viewer->outputs, viewer->output_count};
    XXH128_hash_t hash = XXH3_128bits(function.text.bytes, function.text.length);
    Node key = {.integer = (int64_t)hash.low64,
                .slot = (int32_t)hash.high64,
                .offset = {(int32_t)(hash.high64 >> 32)}};
    int number = graph_add(&listing->hashes, key) - 1;
    if (number == listing->function_count) {
        *APPEND(listing->functions, listing->function_count) = function;
        collector->nodes += function.nodes;
    } else {
        text_free(&function.text);
    }
    *APPEND(listing->calls, listing->call_count) = (Call){number, compiled, numbers};
}

static void make_parts(LoopCode *code, int count) {
    if (!code->parts)
        code->parts = memory_new((size_t)count, sizeof *code->parts);
    code->part_count = count;
}

// A node takes about as long to optimise as to compute, unoptimised, for a million cells.
static bool is_seldom_run(const Program *program, const Stage *stage) {
    bool starts = false;
    for (int i = 0; i < program->start.count; i++)
        starts |= stage == &program->start.stages[i];
    Box grid = grid_box(&program->grid);
    return starts && box_cells(&grid) < 1000000;
}

static void add_split(Collector *collector, const Loop *loop, LoopCode *code, const Body *whole) {
    Parts parts = split_body(loop, whole);
    make_parts(code, parts.count);
    code->carried = parts.carried;
    for (int i = 0; i < parts.count; i++) {
        Text text = {0};
        int nodes = vector_emit(&text, loop, code->variant, &parts.bodies[i], NULL);
        add_call(collector, &code->parts[i], &text, nodes, loop->has_filter ? loop : NULL);
        const Call *call = &collector->listing.calls[collector->listing.call_count - 1];
        collector->listing.functions[call->function].is_seldom_run =
            is_seldom_run(collector->program, loop->stage);
        body_free(&parts.bodies[i]);
    }
    free(parts.bodies);
}

static void add_loop(Collector *collector, const Loop *loop, LoopCode *code) {
    const Program *program = collector->program;
    Text text = {0};
    if (loop->is_cellwise) {
        make_parts(code, 1);
        cellwise_emit(program, &text, loop);
        add_call(collector, code->parts, &text, loop->size, loop);
        return;
    }
    Body edge = body_new(program, loop, false);
    if (split_is_needed(&edge)) {
        add_split(collector, loop, code, &edge);
    } else {
        // What reads no field is seldom repeated, so it is not worth the compiler's time.
        bool specialises = loop->input_count > 0 && collector->nodes < MOST_SPECIALISED_NODES;
        Body interior = specialises ? body_new(program, loop, true) : body_start(program);
        make_parts(code, 1);
        int nodes = vector_emit(&text, loop, code->variant, &edge, specialises ? &interior : NULL);
        add_call(collector, code->parts, &text, nodes, loop->has_filter ? loop : NULL);
        body_free(&interior);
    }
    body_free(&edge);
}

// Adds the walls that a loop may read past to `cpu`, and lists their numbers.
static void list_walls(Cpu *cpu, const Loop *loop, int **walls, int *count) {
    const Program *program = cpu->host.setup.program;
    const Grid *grid = &program->grid;
    for (const LoopInput *input = loop->inputs; input < loop->inputs + loop->input_count; input++)
        for (int side = 0; side < 2 * grid->dimensions; side++) {
            const View *view = &program->views[input->view];
            int axis = side / 2, own = loop_axis(grid, axis);
            if ((!footprint_reach(&input->reads, own) && !loop->fills_kept) ||
                (own == ALONG_SLICES && grid->periodic[axis]) ||
                view->sides[axis][side % 2].map == MAP_OPEN)
                continue;
            int wall = walls_add(&cpu->walls, view, axis, side % 2), known = 0;
            while (known < *count && (*walls)[known] != wall)
                known++;
            if (known == *count)
                *APPEND(*walls, *count) = wall;
        }
}

Listing listing_new(Cpu *cpu, const Requests *requests) {
    Collector collector = {cpu, .program = cpu->host.setup.program};
    Graph written = {0}; // the set of the LoopCodes so far
    int *walls = NULL, wall_count = 0;
    for (const Request *at = requests->items; at < requests->items + requests->count; at++) {
        if (!at->loop->output_count || at->loop->script)
            continue;
        LoopCode *code = loop_add_code(at->loop, at->variant);
        NodeId known = written.count;
        if (graph_add(&written, (Node){.integer = (int64_t)(intptr_t)code}) < known)
            continue;
        add_loop(&collector, at->loop, code);
        if (!at->loop->is_cellwise)
            list_walls(cpu, at->loop, &walls, &wall_count);
    }
    for (int i = 0; i < wall_count; i++) {
        WallCode *wall = &cpu->walls.walls[walls[i]];
        Text text = {0};
        walls_emit(wall, collector.program, &text);
        add_call(&collector, &wall->compiled, &text, 0, NULL);
    }
    free(walls);
    graph_free(&written);
    return collector.listing;
}

void listing_free(Listing *listing) {
    for (int i = 0; i < listing->function_count; i++)
        text_free(&listing->functions[i].text);
    for (int i = 0; i < listing->call_count; i++)
        numbers_free(&listing->calls[i].numbers);
    free(listing->functions);
    free(listing->calls);
    graph_free(&listing->hashes);
}

static void write_start(Text *out, const Graph *graph, Type precision, bool narrow) {
    text_printf(out, "#define REAL %s\n#define INDEX %s\n", emit_type(precision),
                narrow ? "int32_t" : "int64_t");
    emit_prelude(out, graph);
    text_add(out, embedded_cpu_calls_h);
    text_add(out, embedded_cpu_prelude_h);
    text_add(out, embedded_cpu_lanes_h);
}

void listing_write_fixed(Text *out, Type precision, const char *template) {
    write_start(out, NULL, precision, true);
    text_add(out, template);
}

// Defines the arrays of numbers, or only those that a function has for itself.
static void define_arrays(Text *out, const Numbers *numbers, bool own) {
    for (int i = 0; i < NUMBER_ARRAYS; i++) {
        const NumberArray *array = &numbers->arrays[i];
        if (!own || !array->is_indexed)
            text_printf(out, "#undef %s\n#define %s ((const %s *)at->numbers[%d])\n", array->name,
                        array->name, array->type, own ? i : NUMBER_ARRAYS + i);
    }
}

Numbers listing_write_library(const Cpu *cpu, const Listing *listing, const int *functions,
                              int count) {
    const Program *program = cpu->host.setup.program;
    Roots viewed = {0};
    for (int i = 0; i < count; i++)
        for (int k = 0; k < listing->functions[functions[i]].viewed.count; k++)
            *APPEND(viewed.nodes, viewed.count) = listing->functions[functions[i]].viewed.nodes[k];
    Text start = {0}, out = {0};
    write_start(&start, &program->graph, program->precision,
                traits_index_is_narrow(&program->grid));
    text_add(&start, embedded_cpu_functions_h);
    emit_elementary(&start, &program->graph, TYPE_F32, embedded_cpu_elementary_h);
    emit_elementary(&start, &program->graph, TYPE_F64, embedded_cpu_elementary_h);
    text_add(&start, "#define IS_PACKED(field) (0");
    for (int field = 0; viewed.count && field < program->field_count; field++)
        if (field_is_packed(program, field))
            text_printf(&start, " || (field) == %d", field);
    text_add(&start, ")\n");
    cell_emit_support(&start, program, cpu->host.setup.cut, &viewed);
    Numbers numbers = numbers_lift(program, &start);
    define_arrays(&out, &numbers, false);
    text_append(&out, numbers.source.bytes, numbers.source.length);
    define_arrays(&out, &numbers, true);
    for (int i = 0; i < count; i++) {
        const Text *text = &listing->functions[functions[i]].text;
        text_printf(&out, "\n#undef OWN\n#define OWN(name) name##_%d\n\n", i);
        text_append(&out, text->bytes, text->length);
    }
    text_free(&numbers.source);
    numbers.source = out;
    text_free(&start);
    free(viewed.nodes);
    return numbers;
}
