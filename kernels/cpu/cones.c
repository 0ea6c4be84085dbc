#include "kernels/cpu/cones.h"

#include "kernels/cones/source.h"
#include "kernels/cpu/cost.h"
#include "kernels/embedded.h"
#include "kernels/emit.h"

#include <stdlib.h>

// In nodes. Longer code takes the compiler more time than its few cells could win back.
enum { LONGEST_OPTIMISED = 2500 };

// Tiles are large, since each computes its margins again.
const ConeTraits cpu_cone_traits = {.source_tiles = {{4096}, {256, 96}, {48, 24, 24}},
                                    .point_tiles = {{1024}, {256, 32}, {48, 16, 16}},
                                    .overrun = LINE_BYTES / sizeof(float),
                                    .slowness = 1.5};

static Numbers write_library(CpuCones *own) {
    const Program *program = own->cones->program;
    Text marked = {0}, source = {0};
    emit_prelude(&marked, &program->graph);
    own->nodes = cones_emit(&marked, own->cones, embedded_cpu_cones_h);
    text_add(&marked, "\nvoid tile(const ConeWork *work, real *const *buffers, int number, "
                      "real *cells,\n          const void *const *numbers) {\n"
                      "    run_tile(work, buffers, number, cells + CONE_SLACK, numbers);\n}\n");
    Numbers numbers = numbers_lift(program, &marked);
    for (int i = 0; i < NUMBER_ARRAYS; i++)
        text_printf(&source, "#define %s ((const %s *)at->numbers[%d])\n", numbers.arrays[i].name,
                    numbers.arrays[i].type, i);
    text_add(&source, text_string(&numbers.source));
    text_free(&numbers.source);
    text_free(&marked);
    numbers.source = source;
    return numbers;
}

void cpu_cones_emit(CpuCones *own, Text *text) {
    Numbers numbers = write_library(own);
    text_printf(text, "\n#if 0 // A library of its own, for the cells around points.\n%s#endif\n",
                text_string(&numbers.source));
    numbers_free(&numbers);
}

void cpu_cones_request(CpuCones *own, Code *code) {
    Numbers numbers = write_library(own);
    own->library = code_add_library(code, &numbers, own->nodes > LONGEST_OPTIMISED, own->numbers);
}

Status cpu_cones_link(CpuCones *own, const Code *code, Error *error) {
    return library_find(&code->libraries[own->library], "tile", &own->function, error);
}

typedef struct {
    const Cpu *cpu;
    const CpuCones *own;
    ConeWork work;
    void **buffers;
} Job;

static void run_tile(void *context, int64_t number, int thread) {
    const Job *job = context;
    job->own->function(&job->work, job->buffers, (int)number, job->cpu->scratch[thread].bytes,
                       job->own->numbers);
}

Status cpu_cones_launch(Cpu *cpu, const CpuCones *own, const Launch *launch, Error *error) {
    const Cones *cones = own->cones;
    Job job = {cpu, own, *launch->cones, NULL};
    Context at = cpu_context(cpu, launch);
    job.work.clock = at.clock;
    job.work.scalars = at.scalars;
    // On average a fifth of a window is computed, at about two nodes of a vector in each cycle.
    double cycles = (double)job.work.tile_count * cones_bytes(cones) / (1 + cones->window_count) /
                    LINE_BYTES / 5 * (10 + job.work.depth * own->nodes / 2.0);
    bool threaded = job.work.mode != CONES_COMMIT && cost_pays_for_threads(&cpu->machine, cycles);
    TRY(cpu_reserve(cpu, threaded, (size_t)cones_bytes(cones), error));
    job.buffers = memory_new(2 * (size_t)cones->field_count, sizeof *job.buffers);
    cones_list_buffers(cones, launch->in, launch->out, job.buffers);
    cpu_run(cpu, threaded ? cycles : 0, job.work.tile_count, run_tile, &job);
    free(job.buffers);
    return STATUS_OK;
}
