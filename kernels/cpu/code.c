#include "kernels/cpu/code.h"

#include "kernels/cell.h"
#include "kernels/cpu/vector.h"
#include "kernels/cpu/walk.h"
#include "kernels/embedded.h"
#include "kernels/emit.h"

#include <stdio.h>
#include <stdlib.h>

enum { ALL_LIBRARIES = -1 };

enum { LONGEST_OPTIMISED = 3000, MOST_OPTIMISED = 150 }; // nodes, and loops

Loop *code_loop(Code *code, const Program *program, const Stage *stage) {
    // A sweep may hold a copy of a stage, but not of its stores.
    for (int i = 0; stage->kind == STAGE_MAP && i < code->loop_count; i++) {
        const Stage *known = code->loops[i]->stage;
        if (known->kind == STAGE_MAP && known->map.stores == stage->map.stores &&
            known->map.count == stage->map.count)
            return code->loops[i];
    }
    code->folds |= stage->kind == STAGE_REDUCE;
    return *APPEND(code->loops, code->loop_count) = loop_new(program, stage);
}

static void emit_start(Text *source, const Graph *graph, Type precision, bool narrow) {
    text_printf(source, "#define REAL %s\n#define INDEX %s\n", emit_type(precision),
                narrow ? "int32_t" : "int64_t");
    emit_prelude(source, graph);
    text_add(source, embedded_cpu_calls_h);
    text_add(source, embedded_cpu_prelude_h);
    text_add(source, embedded_cpu_lanes_h);
}

static void emit_fixed(Library *library, Type precision, const char *template) {
    emit_start(&library->source, NULL, precision, true);
    text_add(&library->source, template);
}

static void add_walls(Walls *walls, const Program *program, const Loop *loop) {
    const Grid *grid = &program->grid;
    for (const LoopInput *input = loop->inputs; input < loop->inputs + loop->input_count; input++)
        for (int axis = 0; axis < grid->dimensions; axis++) {
            int own = loop_axis(grid, axis);
            if (!input->reach[own] || (own == ALONG_SLICES && grid->periodic[axis]))
                continue;
            walls_add(walls, &program->views[input->view], axis, 0);
            walls_add(walls, &program->views[input->view], axis, 1);
        }
}

// An optimising compiler takes time that grows with the square of a function's size. So loops
// that are very long, or very many, go into a library that is optimised less.
static int library_of(const Code *code, int number) {
    return code->loops[number]->size > LONGEST_OPTIMISED || number >= MOST_OPTIMISED
               ? LIBRARY_BULK
               : LIBRARY_LOOPS;
}

// Writes the loops of one library, or of all.
static void emit_loops(const Code *code, Cpu *cpu, int library, Text *source) {
    const Program *program = cpu->host.setup.program;
    Roots roots = {0};
    Text functions = {0};
    Traits *traits = traits_find(program);
    for (int i = 0; i < code->loop_count; i++) {
        const Loop *loop = code->loops[i];
        if (!loop->walks)
            add_walls(&cpu->walls, program, loop);
        if (!loop_is_compiled(loop) || (library != ALL_LIBRARIES && library != library_of(code, i)))
            continue;
        for (int output = 0; output < loop->output_count; output++)
            *APPEND(roots.nodes, roots.count) = loop->outputs[output];
        if (loop->walks)
            walk_emit(program, &functions, loop, i);
        else
            vector_emit(program, traits, &functions, loop, i);
    }
    if (library != LIBRARY_BULK)
        walls_emit(&cpu->walls, program, &functions);
    if (functions.length) {
        emit_start(source, &program->graph, program->precision,
                   traits_index_is_narrow(&program->grid));
        text_add(source, embedded_cpu_functions_h);
        emit_elementary(source, &program->graph, TYPE_F32, embedded_cpu_elementary_h);
        emit_elementary(source, &program->graph, TYPE_F64, embedded_cpu_elementary_h);
        cell_emit_support(source, program, cpu->host.setup.split, &roots);
        text_append(source, functions.bytes, functions.length);
    }
    free(traits);
    text_free(&functions);
    free(roots.nodes);
}

void code_emit(const Code *code, Cpu *cpu, Text *source) {
    text_add(source, "// The loops and walls of this model.\n");
    emit_loops(code, cpu, ALL_LIBRARIES, source);
}

static Status find_numbered(const Library *library, const char *kind, int number,
                            CellFunction **function, Error *error) {
    char name[32];
    (void)snprintf(name, sizeof name, "%s_%d", kind, number);
    return library_find(library, name, function, error);
}

// OpenMP reads these as it loads. Its own choice is to spin for milliseconds after each launch,
// which starves the thread that it waits for when jobs share cores.
static void limit_spinning(void) {
    if (getenv("OMP_WAIT_POLICY"))
        return;
    (void)setenv("GOMP_SPINCOUNT", "1000", 0); // without them, only speed is lost
    (void)setenv("KMP_BLOCKTIME", "0", 0);
}

static void find_team(const Library *library, Cpu *cpu) {
    Error error;
    if (cpu->machine.threads == 1 || library_find(library, "team", &cpu->team, &error) == STATUS_OK)
        return;
    notes_send(cpu->host.setup.notes, NOTE_WARNING, (Place){0},
               "running on one thread, because OpenMP is not available: %s", error.message);
    cpu->machine.threads = 1;
}

Status code_compile(Code *code, Cpu *cpu, Error *error) {
    Library *libraries = code->libraries;
    emit_loops(code, cpu, LIBRARY_LOOPS, &libraries[LIBRARY_LOOPS].source);
    emit_loops(code, cpu, LIBRARY_BULK, &libraries[LIBRARY_BULK].source);
    libraries[LIBRARY_BULK].hasty = true;
    Type precision = cpu->host.setup.program->precision;
    if (code->folds && precision == TYPE_F32)
        emit_fixed(&libraries[LIBRARY_FOLD_FLOAT], TYPE_F32, embedded_cpu_fold_c);
    if (code->folds)
        emit_fixed(&libraries[LIBRARY_FOLD_DOUBLE], TYPE_F64, embedded_cpu_fold_c);
    if (code->multiplies)
        emit_fixed(&libraries[LIBRARY_PRODUCT], precision, embedded_cpu_product_c);
    if (cpu->machine.threads > 1) {
        text_add(&libraries[LIBRARY_TEAM].source, embedded_cpu_calls_h);
        text_add(&libraries[LIBRARY_TEAM].source, embedded_cpu_team_c);
        libraries[LIBRARY_TEAM].openmp = true;
        limit_spinning();
    }
    TRY(compiler_build(&code->compiler, libraries, LIBRARY_COUNT, error));

    for (int i = 0; i < code->loop_count; i++)
        if (loop_is_compiled(code->loops[i]))
            TRY(find_numbered(&libraries[library_of(code, i)], "loop", i, &code->loops[i]->function,
                              error));
    for (int i = 0; i < cpu->walls.count; i++)
        TRY(find_numbered(&libraries[LIBRARY_LOOPS], "wall", i, &cpu->walls.walls[i].function,
                          error));
    if (code->folds && precision == TYPE_F32)
        TRY(library_find(&libraries[LIBRARY_FOLD_FLOAT], "fold", &cpu->fold_float, error));
    if (code->folds)
        TRY(library_find(&libraries[LIBRARY_FOLD_DOUBLE], "fold", &cpu->fold_double, error));
    if (code->multiplies)
        TRY(library_find(&libraries[LIBRARY_PRODUCT], "product", &cpu->product, error));
    find_team(&libraries[LIBRARY_TEAM], cpu);
    return STATUS_OK;
}

void code_free(Code *code) {
    for (int i = 0; i < LIBRARY_COUNT; i++)
        library_free(&code->libraries[i]);
    for (int i = 0; i < code->loop_count; i++)
        loop_free(code->loops[i]);
    free(code->loops);
    compiler_free(&code->compiler);
}
