// Which back end runs.
#include "base/ranks.h"
#include "kernels/engine/state.h"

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

// Succeeds on every rank or on none.
static Status try_backend(Engine *engine, const Backend *backend, const Setup *setup,
                          Error *error) {
    Device *device = NULL;
    Status mine = backend->open(setup, &device, &engine->device_facts, error);
    Status status = ranks_agree(mine, error);
    if (status == STATUS_OK) {
        engine->backend = backend;
        engine->device = device;
    } else if (mine == STATUS_OK) {
        backend->close(device);
    }
    return status;
}

// A plan alone may be made for a device that is missing, but `auto` must show what would run.
static Status check_presence(const Backend *backend, Error *error) {
    Text lines = {0};
    Status status = backend->list(&lines, error);
    text_free(&lines);
    return ranks_agree(status, error);
}

static Status choose_first(Engine *engine, const Setup *setup, Error *error) {
    Text reasons = {0};
    Status status = STATUS_MACHINE;
    for (size_t i = 0; status != STATUS_OK && i < COUNT_OF(backends); i++) {
        status = setup->plan_only ? check_presence(backends[i], error) : STATUS_OK;
        if (status == STATUS_OK)
            status = try_backend(engine, backends[i], setup, error);
        if (status == STATUS_INPUT) // such as a --device that does not exist
            break;
        if (status != STATUS_OK)
            text_printf(&reasons, "; not %s: %s", backends[i]->name, error->message);
    }
    if (status == STATUS_OK) {
        bool slow = engine->backend == &reference_backend;
        notes_send(setup->notes, slow ? NOTE_WARNING : NOTE_INFO, (Place){0},
                   "using the %s back end%s%s", engine->backend->name,
                   slow ? ", which is very slow" : "",
                   reasons.length ? text_string(&reasons) : ", since a GPU is present");
    }
    text_free(&reasons);
    return status;
}

Status choose_backend(Engine *engine, const EngineOptions *options, const Notes *notes,
                      Error *error) {
    Setup setup = {.program = engine->program,
                   .notes = notes,
                   .device = options->device,
                   .threads = options->threads,
                   .plan_only = options->plan_only,
                   .owned = engine->slab.owned,
                   .split = engine->slab.count > 1};
    if (strcmp(options->backend, "auto") == 0)
        return choose_first(engine, &setup, error);
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (strcmp(options->backend, backends[i]->name) == 0)
            return try_backend(engine, backends[i], &setup, error);
    return error_set(error, STATUS_INPUT, "there is no back end called '%s'", options->backend);
}
