#include "app/load.h"

#include "app/report.h"
#include "base/ranks.h"
#include "io/config.h"
#include "io/input.h"
#include "io/result/destination.h"
#include "model/lower.h"

#include <sys/stat.h>

static bool is_same_file(const char *a, const char *b) {
    struct stat one, other;
    return a && stat(a, &one) == 0 && stat(b, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

static Status spare_data(const ModelData *data, const Destination *destination, Error *error) {
    if (is_same_file(data->path, destination->result.path) ||
        is_same_file(data->path, destination->checkpoint.path))
        return error_at(error, data->place,
                        "--force would replace %s, which this run reads: choose another output",
                        data->path);
    return STATUS_OK;
}

// Without --force, data is set aside once it has been read.
static Status spare_inputs(const Model *model, const Destination *destination, bool force,
                           Error *error) {
    const char *output = destination->result.path;
    if (is_same_file(model->path, output))
        return error_set(error, STATUS_INPUT, "the output %s is the config itself", output);
    for (const char *const *file = model->config_files; *file; file++)
        if (is_same_file(*file, output))
            return error_set(error, STATUS_INPUT, "the output %s is part of the config", output);
    for (int i = 0; force && i < model->array_count; i++)
        TRY(spare_data(&model->arrays[i].data, destination, error));
    for (int i = 0; force && i < model->field_count; i++)
        TRY(spare_data(&model->fields[i].data, destination, error));
    return STATUS_OK;
}

Status simulation_load(const Options *options, Simulation *simulation, Error *error) {
    *simulation = (Simulation){0};
    Model *model = &simulation->model;
    Status status = config_load(options->path, options->overrides, options->override_count,
                                &report_notes, model, error);
    if (status == STATUS_OK)
        status = model_lower(model, &input_reader, &report_notes, &simulation->program, error);
    simulation->output = options->output ? options->output : model->output.file;
    if (status == STATUS_OK) {
        Destination destination = destination_name(simulation->output);
        status = spare_inputs(model, &destination, options->force, error);
        destination_release(&destination);
    }
    return ranks_agree(status, error);
}

void simulation_free(Simulation *simulation) {
    program_free(&simulation->program);
    arena_free(&simulation->model.arena);
}
