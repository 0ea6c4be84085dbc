#include "app/load.h"

#include "app/report.h"
#include "base/ranks.h"
#include "io/config.h"
#include "io/input.h"
#include "model/lower.h"

Status simulation_load(const Options *options, Simulation *simulation, Error *error) {
    *simulation = (Simulation){0};
    Model *model = &simulation->model;
    Status status = config_load(options->path, options->overrides, options->override_count,
                                &report_notes, model, error);
    if (status == STATUS_OK)
        status = model_lower(model, &input_reader, &report_notes, &simulation->program, error);
    simulation->output = options->output ? options->output : model->output.file;
    return ranks_agree(status, error);
}

void simulation_free(Simulation *simulation) {
    program_free(&simulation->program);
    arena_free(&simulation->model.arena);
}
