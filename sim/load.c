#include "sim/load.h"

#include "base/file.h"
#include "base/ranks.h"
#include "io/config.h"
#include "io/input.h"
#include "io/result/destination.h"
#include "model/lower.h"
#include "sim/inherit.h"

#include <string.h>

// What messages call a config that has no path.
#define CONFIG_UNNAMED "<config>"

static Status spare_data(const ModelData *data, const Destination *destination, Error *error) {
    const char *const outputs[] = {destination->result.path, destination->checkpoint.path};
    for (size_t i = 0; data->path && i < COUNT_OF(outputs); i++) {
        if (file_is_same(data->path, outputs[i]))
            return error_at(error, data->place,
                            "--force would replace %s, which this run reads: choose another output",
                            data->path);
        if (data->dataset && input_lies_in(data->path, data->dataset, outputs[i]))
            return error_at(error, data->place,
                            "--force would replace %s, which this run reads by way of %s: choose "
                            "another output",
                            outputs[i], data->path);
    }
    return STATUS_OK;
}

// Without --force, data is set aside once it has been read.
static Status spare_inputs(const Model *model, const Destination *destination, bool force,
                           Error *error) {
    const char *output = destination->result.path;
    if (file_is_same(model->path, output))
        return error_set(error, STATUS_INPUT, "the output %s is the config itself", output);
    for (const char *const *file = model->config_files; *file; file++)
        if (file_is_same(*file, output))
            return error_set(error, STATUS_INPUT, "the output %s is part of the config", output);
    for (int i = 0; force && i < model->array_count; i++)
        TRY(spare_data(&model->arrays[i].data, destination, error));
    for (int i = 0; force && i < model->point_set_count; i++)
        TRY(spare_data(&model->points[i].at.data, destination, error));
    for (int i = 0; force && i < model->field_count; i++)
        TRY(spare_data(&model->fields[i].data, destination, error));
    return STATUS_OK;
}

static Status check_array(const cusim_array *array, Error *error) {
    if (!array->name || !given_is_name(array->name, strlen(array->name)))
        return error_set(error, STATUS_INPUT, "an array needs a name of letters, digits and _");
    if (array->dimensions < 1 || array->dimensions > AXES)
        return error_set(error, STATUS_INPUT, "the array <%s> has %d axes, but data has 1 to 3",
                         array->name, array->dimensions);
    double cells = array->cells != NULL;
    for (int i = 0; i < array->dimensions; i++)
        cells *= array->shape[i] > 0 ? (double)array->shape[i] : 0;
    if (cells == 0 || cells > 0x1p53)
        return error_set(error, STATUS_INPUT, "the array <%s> is %s", array->name,
                         cells == 0 ? "empty" : "larger than any memory");
    return STATUS_OK;
}

Status load_check_settings(const cusim_settings *settings, Error *error) {
    if (settings->override_count < 0 || settings->array_count < 0 ||
        (settings->array_count > 0 && !settings->arrays))
        return error_set(error, STATUS_INPUT, "the settings have a wrong count");
    for (int i = 0; i < settings->override_count; i++)
        if (!settings->overrides || !settings->overrides[i])
            return error_set(error, STATUS_INPUT, "override %d is NULL", i);
    for (int i = 0; i < settings->array_count; i++) {
        TRY(check_array(&settings->arrays[i], error));
        for (int earlier = 0; earlier < i; earlier++)
            if (!strcmp(settings->arrays[earlier].name, settings->arrays[i].name))
                return error_set(error, STATUS_INPUT, "two arrays are called <%s>",
                                 settings->arrays[i].name);
    }
    return STATUS_OK;
}

static void give_arrays(const cusim_settings *settings, Model *model) {
    GivenArray *given = arena_new(&model->arena, (size_t)settings->array_count, sizeof *given);
    for (int i = 0; i < settings->array_count; i++) {
        const cusim_array *array = &settings->arrays[i];
        given[i] = (GivenArray){
            array->name, {array->dimensions, {1, 1, 1}}, array->cells, array->is_float};
        for (int axis = 0; axis < array->dimensions; axis++)
            shape_prepend(&given[i].shape, array->shape[axis]);
    }
    model->given = given;
    model->given_count = settings->array_count;
}

Status load_model(const cusim_config *config, const Notes *notes, Model *model, Error *error) {
    *model = (Model){0};
    if (!config || (!config->path && !config->text))
        return error_set(error, STATUS_INPUT, "a config needs a path or a text");
    const cusim_settings *settings = &config->settings;
    TRY(load_check_settings(settings, error));
    TRY(config->text ? config_parse(config->path ? config->path : CONFIG_UNNAMED, config->text,
                                    strlen(config->text), settings->overrides,
                                    settings->override_count, notes, model, error)
                     : config_load(config->path, settings->overrides, settings->override_count,
                                   notes, model, error));
    give_arrays(settings, model);
    return STATUS_OK;
}

static Status load_alone(const cusim_config *config, const cusim_run_options *run,
                         const Notes *notes, Loaded *loaded, Error *error) {
    Model *model = &loaded->model;
    TRY(load_model(config, notes, model, error));
    TRY(model_lower(model, &input_reader, notes, &loaded->program, error));
    loaded->output = run->output ? run->output : model->output.file;
    if (!*loaded->output || !strcmp(loaded->output, CONFIG_UNNAMED ".h5"))
        return error_set(error, STATUS_INPUT,
                         "the result needs a name: give `output`, or set output.file");
    Destination destination = destination_name(loaded->output);
    Status status = spare_inputs(model, &destination, run->force, error);
    if (status == STATUS_OK)
        status = inherit_arrays(model, destination.result.path, error);
    destination_release(&destination);
    return status;
}

Status load_run(const cusim_config *config, const cusim_run_options *run, const Notes *notes,
                Loaded *loaded, Error *error) {
    *loaded = (Loaded){0};
    return ranks_agree(load_alone(config, run, notes, loaded, error), error);
}

void loaded_free(Loaded *loaded) {
    program_free(&loaded->program);
    arena_free(&loaded->model.arena);
}

static Status check_count(const char *name, int count, int low, int high, Error *error) {
    if (count < 0 || count > high)
        return error_set(error, STATUS_INPUT, "`%s` needs a whole number from %d to %d, not %d",
                         name, low, high, count);
    return STATUS_OK;
}

static Status load_split(const int split[AXES], EngineOptions *engine, Error *error) {
    engine->ranks = split[0] || split[1] || split[2];
    for (int axis = 0; engine->ranks && axis < AXES; axis++) {
        TRY(check_count("split", split[axis], 1, MOST_RANKS / engine->ranks, error));
        int count = split[axis] ? split[axis] : 1;
        engine->ranks *= count;
        engine->split[axis] = split[1] || split[2] ? count : 0;
    }
    return STATUS_OK;
}

Status load_options(const cusim_options *options, EngineOptions *engine, Error *error) {
    static const cusim_options defaults;
    _Static_assert((int)CUSIM_TUNE_ON == TUNE_ON && (int)CUSIM_TUNE_OFF == TUNE_OFF, "one order");
    options = options ? options : &defaults;
    TRY(check_count("device", options->device, 0, MOST_DEVICE, error));
    TRY(check_count("threads", options->threads, 1, MOST_THREADS, error));
    TRY(check_count("fuse", options->fuse, 1, MOST_FUSED, error));
    TRY(check_count("tune", (int)options->tune, 0, CUSIM_TUNE_OFF, error));
    *engine =
        (EngineOptions){.backend = options->backend ? options->backend : "auto",
                        .device = options->has_device || options->device ? options->device : -1,
                        .threads = options->threads,
                        .fuse = options->fuse,
                        .tune = (Tuning)options->tune};
    return load_split(options->split, engine, error);
}
