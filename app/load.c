#include "app/load.h"

#include "app/report.h"
#include "base/ranks.h"
#include "io/config.h"
#include "io/input.h"
#include "model/lower.h"

#include <sys/stat.h>

static Status spare_config(const char *config, const char *output, Error *error) {
    struct stat read, written;
    if (stat(config, &read) == 0 && stat(output, &written) == 0 && read.st_dev == written.st_dev &&
        read.st_ino == written.st_ino)
        return error_set(error, STATUS_INPUT, "the output %s is the config itself", output);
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
    if (status == STATUS_OK)
        status = spare_config(options->path, simulation->output, error);
    return ranks_agree(status, error);
}

void simulation_free(Simulation *simulation) {
    program_free(&simulation->program);
    arena_free(&simulation->model.arena);
}
