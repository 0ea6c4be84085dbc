#include "sim/recheck.h"

#include "sim/caller.h"
#include "sim/monitor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_previous(const Program *program, int scalar) {
    for (int i = 0; i < program->series_count; i++)
        if (program->series[i].previous_scalar == scalar)
            return true;
    return false;
}

// Puts the stored series in place of their formulas. Returns false if an expectation has a
// reduction of its own, which takes the fields.
static bool judge_by_series(const double *previous, Monitor *last, Arena *arena) {
    Program program = *last->program;
    Graph *graph = &program.graph;
    graph->nodes = arena_copy(arena, graph->nodes, (size_t)graph->count, sizeof(Node));
    double *scalars = arena_new(arena, (size_t)program.scalar_count, sizeof *scalars);
    for (int i = 0; i < program.series_count; i++) {
        const Series *series = &program.series[i];
        graph->nodes[series->value] =
            (Node){.op = OP_CONSTANT, .type = TYPE_F64, .real = last->series[i]};
        if (series->previous_scalar >= 0)
            scalars[series->previous_scalar] = last->step > 0 ? previous[i] : NAN;
    }
    int count = program.expectation_count, needed_count;
    NodeId *roots = arena_new(arena, (size_t)count, sizeof *roots);
    for (int i = 0; i < count; i++)
        roots[i] = program.expectations[i].holds;
    NodeId *needed = graph_needed(graph, roots, count, false, &needed_count);
    bool known = true;
    for (int i = 0; i < needed_count; i++) {
        const Node *node = &graph->nodes[needed[i]];
        known &= node->op != OP_SCALAR || is_previous(&program, node->slot);
    }
    free(needed);
    double *holds = arena_new(arena, (size_t)count, sizeof *holds);
    Evaluator *evaluator = evaluator_new(&program, roots, count);
    evaluator_run(evaluator, last->step, scalars, holds);
    evaluator_free(evaluator);
    for (int i = 0; i < count; i++)
        last->expectation_holds[i] = holds[i] != 0;
    return known;
}

static Status judge_by_state(Resume *resume, const Destination *destination,
                             const EngineOptions *options, Monitor *last, Error *error) {
    Engine *engine = NULL;
    const Sample *sample;
    Status status;
    TRY_OR_CLEAN(engine_open(last->program, options, &caller_notes, &engine, error));
    TRY_OR_CLEAN(resume_load_last(resume, destination, last->program, options, &engine, error));
    TRY_OR_CLEAN(engine_sample(engine, error));
    TRY_OR_CLEAN(engine_collect(engine, true, &sample, error));
    memcpy(last->expectation_holds, sample->expectation_holds,
           (size_t)last->program->expectation_count * sizeof(bool));
done:
    engine_close(engine);
    return status;
}

static Status judge(Resume *resume, const Destination *destination, const EngineOptions *options,
                    Monitor *last, Arena *arena, Error *error) {
    const Program *program = last->program;
    const History *history = &resume->history;
    const char *path = destination->result.path;
    double *previous = arena_new(arena, (size_t)program->series_count, sizeof *previous);
    TRY(ranks_agree(history_seek(path, program, last->step, &resume->end, previous, error), error));
    TRY(ranks_agree(history_sample(path, program, -1, &(int64_t){0}, last->series, error), error));
    if (judge_by_series(previous, last, arena))
        return monitor_check_expectations(last, error);
    bool unedited = history->same_label[LABEL_CONFIG] && history->same_label[LABEL_OVERRIDES];
    if (unedited && history->records_failure) {
        error_fill(error, STATUS_NUMBERS, program->expectations[0].place, "%s", history->failure);
        return *history->failure ? STATUS_NUMBERS : STATUS_OK;
    }
    if (resume->has_checkpoint || history_frames_are_full(program)) {
        TRY(judge_by_state(resume, destination, options, last, error));
        return monitor_check_expectations(last, error);
    }
    (void)error_at(error, program->expectations[0].place,
                   "cannot tell whether %s meets `expect`: it has reductions of its own, and the "
                   "run left no full state",
                   path);
    if (unedited) // cusim 0.1.0 recorded no verdict, and scripts rely on its exit code
        caller_warning("%s", error->message);
    return unedited ? STATUS_OK : STATUS_INPUT;
}

Status recheck_expectations(Resume *resume, const Destination *destination, const Program *program,
                            const EngineOptions *options, Error *error) {
    if (program->expectation_count == 0)
        return STATUS_OK;
    Arena arena = {0};
    Monitor last = {.program = program,
                    .step = resume->step,
                    .series = arena_new(&arena, (size_t)program->series_count, sizeof(double)),
                    .expectation_holds =
                        arena_new(&arena, (size_t)program->expectation_count, sizeof(bool))};
    Status status = judge(resume, destination, options, &last, &arena, error);
    arena_free(&arena);
    return status;
}
