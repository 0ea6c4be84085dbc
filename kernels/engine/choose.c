// Which back end runs, and what is tried when the first choice fails.
#include "base/ranks.h"
#include "kernels/engine/state.h"
#include "plan/stage.h"

// In the order that `auto` tries them.
static const Backend *const backends[] = {&cuda_backend, &cpu_backend, &reference_backend};

void engine_list_devices(Text *text) {
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        Text lines = {0};
        Error error;
        if (backends[i]->list(&lines, &error) != STATUS_OK) {
            text_clear(&lines);
            text_printf(&lines, "not available: %s", error.message);
        }
        const char *name = backends[i]->name;
        for (const char *line = text_string(&lines); *line; name = "") {
            size_t length = strcspn(line, "\n");
            text_printf(text, "%-11s%.*s\n", name, (int)length, line);
            line += length + (line[length] == '\n');
        }
        text_free(&lines);
    }
}

static bool lacks_memory(const Attempt *attempt, Status status) {
    return status == STATUS_INPUT && attempt->reached == MILESTONE_BUDGET;
}

// Tables take a buffer each. Fusion takes a second one for every field that changes, which single
// stages may do without.
static Status open_on(Attempt *attempt, Engine **engine, Error *error) {
    attempt->no_tables = false;
    Status status = engine_attempt(attempt, engine, error);
    if (lacks_memory(attempt, status) && attempt->table_count > 0) {
        attempt->no_tables = true;
        status = engine_attempt(attempt, engine, error);
        if (status == STATUS_OK)
            notes_send(attempt->notes, NOTE_WARNING, (Place){0},
                       "too little memory is free to store the functions of position, so this run "
                       "will be slower");
    }
    if (!lacks_memory(attempt, status) || !attempt->backend->plan_fused)
        return status;
    Attempt frugal = *attempt;
    frugal.frugal = true;
    Error second;
    if (engine_attempt(&frugal, engine, &second) == STATUS_OK) {
        notes_send(attempt->notes, NOTE_WARNING, (Place){0},
                   "too little memory is free to fuse steps, so this run will be slower");
        return STATUS_OK;
    }
    attempt->reached = frugal.reached;
    if (frugal.reached != MILESTONE_BUDGET || frugal.buffer_count <= attempt->buffer_count)
        *error = second;
    return error->kind;
}

// A plan alone may be made for a device that is missing, but `auto` must show what would run.
static Status check_presence(const Backend *backend, Error *error) {
    Text lines = {0};
    Status status = backend->list(&lines, error);
    text_free(&lines);
    return ranks_agree(status, error);
}

static Status open_on_first(Attempt *attempt, Engine **engine, Error *error) {
    Text reasons = {0};
    Status status = STATUS_OK;
    uint64_t wasted = false; // hardware that this rank has
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        attempt->backend = backends[i];
        attempt->reached = MILESTONE_DEVICE;
        status = attempt->options->plan_only ? check_presence(backends[i], error) : STATUS_OK;
        if (status == STATUS_OK)
            status = open_on(attempt, engine, error);
        if (status != STATUS_MACHINE ||
            (attempt->reached != MILESTONE_DEVICE && attempt->reached != MILESTONE_KERNELS))
            break;
        wasted |= attempt->reached == MILESTONE_KERNELS ||
                  (backends[i]->is_installed && backends[i]->is_installed());
        text_printf(&reasons, "; not %s: %s", backends[i]->name, error->message);
    }
    if (status == STATUS_OK)
        status = ranks_maximum(&wasted, 1, error);
    if (status == STATUS_OK) {
        bool slow = attempt->backend == &reference_backend;
        notes_send(attempt->notes, slow || wasted ? NOTE_WARNING : NOTE_INFO, (Place){0},
                   "using the %s back end%s%s", attempt->backend->name,
                   slow ? ", which is very slow" : "",
                   reasons.length ? text_string(&reasons) : ", since a GPU is present");
    }
    text_free(&reasons);
    return status;
}

static void note_matmul(const Program *program, const Stage *stage, void *context) {
    (void)program;
    *(bool *)context |= stage->kind == STAGE_MATMUL;
}

// A plan for ranks that are absent is that of the busiest.
static Status cut_grid(const Program *program, const EngineOptions *options, Partition *partition,
                       Error *error) {
    int count = options->ranks ? options->ranks : ranks_count();
    bool absent = options->plan_only && ranks_count() == 1;
    if (count != ranks_count() && !absent)
        return error_set(
            error, STATUS_INPUT,
            "--split is for %d rank%s, but this run has %d: start it with mpirun -n %d", count,
            count == 1 ? "" : "s", ranks_count(), count);
    bool multiplies = false;
    stages_visit(program, note_matmul, &multiplies);
    if (multiplies && count > 1)
        return error_set(error, STATUS_INPUT,
                         "matmul needs the whole grid in one place, so it cannot run on several "
                         "MPI ranks: run this config as one process");
    if (options->split[0])
        TRY(partition_make(program, ranks_self(), options->split, partition, error));
    else
        *partition = partition_choose(program, ranks_self(), count);
    if (absent) {
        partition->rank = partition->busiest;
        partition->owned = partition_block(partition, partition->rank);
    }
    return STATUS_OK;
}

Status engine_open(const Program *program, const EngineOptions *options, const Notes *notes,
                   Engine **engine, Error *error) {
    *engine = NULL;
    Attempt attempt = {.program = program, .options = options, .notes = notes};
    TRY(cut_grid(program, options, &attempt.partition, error));
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (strcmp(options->backend, backends[i]->name) == 0)
            attempt.backend = backends[i];
    if (!attempt.backend && strcmp(options->backend, "auto") != 0)
        return error_set(error, STATUS_INPUT, "there is no back end called '%s'", options->backend);
    TRY(attempt.backend ? open_on(&attempt, engine, error)
                        : open_on_first(&attempt, engine, error));

    int count = (int)greatest(options->ranks, ranks_count());
    if (attempt.partition.count < count)
        notes_send(notes, NOTE_WARNING, (Place){0},
                   "the grid is too thin for %d ranks, so the work goes to %d of them", count,
                   attempt.partition.count);
    return STATUS_OK;
}
