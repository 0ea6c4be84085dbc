// Opens, changes, resets and closes a simulation.
#include "sim/simulation.h"

#include "base/numbers.h"
#include "base/ranks.h"
#include "io/input.h"
#include "model/lower.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const int64_t endless = INT64_C(1) << 53; // steps
enum { USUAL_STEPS_IN_A_ROW = 100 };

static atomic_int open_count;

int simulation_count(void) {
    return open_count;
}

void simulation_enter(cusim_sim *sim, Caller *caller) {
    caller_enter(caller, &sim->listener);
}

cusim_status simulation_leave(cusim_sim *sim, Caller *caller, Status status, cusim_error *error) {
    if (sim->instance && sim->instance->engine)
        engine_leave(sim->instance->engine);
    return caller_leave(caller, status, error);
}

static void adapt_model(const cusim_sim *sim, Model *model) {
    Place place = {model->path, 0};
    model->is_driven = true;
    model->own_start = sim->has_own_start ? &sim->own_start : NULL;
    model->output.fields = (Formulas){sim->shown, sim->shown_count, place};
}

// Whether one of the settings lies at this path, above it or below it.
static bool is_touched(const char *path, const cusim_settings *settings) {
    for (int i = 0; settings && i < settings->override_count; i++) {
        const char *line = settings->overrides[i] + strspn(settings->overrides[i], " \t");
        size_t own = strcspn(line, "= \t"), other = strlen(path);
        if (!strncmp(line, path, own < other ? own : other) &&
            (own == other || (own < other ? path[own] : line[other]) == '.'))
            return true;
    }
    return false;
}

// A file that has changed since must not change the model, unless a setting names it again.
static void spare_files(const Program *old, const cusim_settings *settings, Model *model) {
    ReadArray *known = arena_new(&model->arena, (size_t)old->read_array_count, sizeof *known);
    for (int i = 0; i < old->read_array_count; i++)
        if (!is_touched(old->read_arrays[i].setting, settings))
            known[model->known_count++] = old->read_arrays[i];
    model->known = known;
}

// The caller decides where steps are cut, so only previous() makes the schedule matter. Otherwise
// the samples just tell the planner how many steps to expect in a row.
static void adapt_schedule(Program *program) {
    Schedule *schedule = &program->schedule;
    schedule->steps = endless;
    schedule->frames = (Cadence){0};
    schedule->samples_frames = false;
    schedule->checkpoint_every = 0;
    if (!program_uses_previous(program))
        schedule->samples =
            (Cadence){.every = greatest(USUAL_STEPS_IN_A_ROW, schedule->samples.every)};
}

static Status lower_alone(cusim_sim *sim, const Recipe *recipe, const cusim_settings *settings,
                          Loaded *loaded, Error *error) {
    const cusim_config config = recipe_config(recipe);
    TRY(load_model(&config, &caller_notes, &loaded->model, error));
    adapt_model(sim, &loaded->model);
    if (sim->instance)
        spare_files(simulation_program(sim), settings, &loaded->model);
    TRY(model_lower(&loaded->model, &input_reader, &caller_notes, &loaded->program, error));
    // The first engine is tuned as for the config's own run. Later ones take what it has found.
    sim->options.first_step = sim->instance ? endless : endless - loaded->program.schedule.steps;
    adapt_schedule(&loaded->program);
    return sim->instance ? parking_check(simulation_program(sim), &loaded->program, error)
                         : STATUS_OK;
}

// Settings may add series, remove them or change their order.
static void carry_previous(cusim_sim *sim, const Program *program) {
    const Program *old = simulation_program(sim);
    double *previous = memory_new((size_t)program->series_count, sizeof *previous);
    for (int i = 0; i < program->series_count; i++) {
        previous[i] = NAN;
        for (int k = 0; k < old->series_count; k++)
            if (!strcmp(old->series[k].name, program->series[i].name))
                previous[i] = sim->previous[k];
    }
    free(sim->previous);
    sim->previous = previous;
}

// `settings` are those that are new in the recipe, or NULL.
static Status lower(cusim_sim *sim, const Recipe *recipe, const cusim_settings *settings,
                    Error *error) {
    Instance *instance = instance_new();
    Status status =
        ranks_agree(lower_alone(sim, recipe, settings, &instance->loaded, error), error);
    if (status != STATUS_OK) {
        instance_retire(instance);
        return status;
    }
    if (sim->previous)
        carry_previous(sim, &instance->loaded.program);
    if (sim->instance && sim->instance->engine) {
        engine_leave(sim->instance->engine);
        sim->former = sim->instance;
    } else {
        instance_retire(sim->instance);
    }
    sim->instance = instance;
    if (sim->now.step == 0)
        sim->now.time = instance->loaded.program.schedule.start;
    return STATUS_OK;
}

Status simulation_lower_again(cusim_sim *sim, Error *error) {
    return lower(sim, &sim->recipe, NULL, error);
}

// A definition that was once read may be gone, or no longer fit for a frame.
static Status lower_changed(cusim_sim *sim, const Recipe *recipe, const cusim_settings *settings,
                            Error *error) {
    Status status = lower(sim, recipe, settings, error);
    int shown_count = sim->shown_count;
    if (status != STATUS_INPUT || shown_count == 0)
        return status;
    sim->shown_count = 0;
    status = lower(sim, recipe, settings, error);
    sim->shown_count = status == STATUS_OK ? 0 : shown_count;
    return status;
}

Status simulation_change(cusim_sim *sim, const cusim_settings *settings, Error *error) {
    Recipe recipe;
    Status status = ranks_agree(recipe_change(&sim->recipe, settings, &recipe, error), error);
    if (status == STATUS_OK)
        status = lower_changed(sim, &recipe, settings, error);
    if (status != STATUS_OK) {
        recipe_free(&recipe, &sim->recipe);
        return status;
    }
    recipe_pin(&recipe, &sim->instance->loaded.model);
    recipe_free(&sim->recipe, &recipe);
    sim->recipe = recipe;
    sim->is_foreign = true;
    return STATUS_OK;
}

static void retire_former(cusim_sim *sim) {
    instance_retire(sim->former);
    sim->former = NULL;
}

static Status open_engine(cusim_sim *sim, Error *error) {
    Instance *instance = sim->instance;
    const Program *program = simulation_program(sim);
    EngineOptions options = sim->options;
    options.whole_fields |= sim->is_foreign;
    TRY(engine_open(program, &options, &caller_notes, &instance->engine, error));
    const EngineFacts *facts = engine_facts(instance->engine);
    sim->options.backend = facts->backend;
    if (ranks_count() > 1) // so that each keeps its cells
        memcpy(sim->options.split, facts->split, sizeof facts->split);
    sim->gpu = facts->gpu;
    sim->pacer = pacer_start(facts->depth);
    BlowUpWatch watch = sim->monitor.watch;
    monitor_free(&sim->monitor);
    sim->monitor = monitor_start(program, instance->engine, NULL);
    sim->monitor.watch = watch;
    sim->records = (Records){.program = program,
                             .engine = instance->engine,
                             .sink = journal_add,
                             .context = &sim->journal};
    journal_follow(&sim->journal, program);
    return STATUS_OK;
}

// Time is start + step * dt, which would jump with another dt.
static Status keep_time(cusim_sim *sim, Error *error) {
    const Schedule *schedule = &simulation_program(sim)->schedule;
    if (schedule_varies(schedule) || schedule_time(schedule, sim->now.step) == sim->now.time)
        return STATUS_OK;
    sim->has_own_start = true;
    sim->own_start = sim->now.time - (double)sim->now.step * schedule->dt;
    return simulation_lower_again(sim, error);
}

static Status move_state(cusim_sim *sim, Error *error) {
    if (sim->former) {
        Engine *engine = sim->former->engine;
        engine_enter(engine);
        Status status = records_finish(&sim->records, error);
        if (status == STATUS_OK)
            status = parking_fill(&sim->parking, &sim->former->loaded.program, engine, error);
        engine_leave(engine);
        TRY(status);
        retire_former(sim);
    }
    TRY(keep_time(sim, error));
    TRY(open_engine(sim, error));
    Engine **engine = &sim->instance->engine;
    Status status = parking_load(&sim->parking, simulation_program(sim), sim->now, *engine, error);
    if (status != STATUS_OK) {
        engine_close(*engine);
        *engine = NULL;
        return status;
    }
    parking_free(&sim->parking);
    sim->now = engine_now(*engine);
    return STATUS_OK;
}

Status simulation_prepare(cusim_sim *sim, Error *error) {
    if (!sim->has_state)
        return error_set(error, STATUS_INPUT, "the simulation has no state, as its reset failed");
    if (!sim->instance->engine)
        return move_state(sim, error);
    engine_enter(sim->instance->engine);
    return ranks_agree(instance_reclaim(sim->instance, error), error);
}

Status simulation_resume(cusim_sim *sim, int scalar, double value, Error *error) {
    Engine *engine = sim->instance->engine;
    TRY(records_finish(&sim->records, error)); // those on their way would be dropped
    double *saved = memory_new((size_t)simulation_program(sim)->saved_count, sizeof *saved);
    Status status = engine_saved_scalars(engine, saved, error);
    if (scalar >= 0)
        saved[scalar] = value;
    if (status == STATUS_OK)
        engine_resume(engine, sim->now, saved, NULL);
    free(saved);
    return status;
}

static Status reset(cusim_sim *sim, Error *error) {
    bool is_stale = sim->has_own_start || (!sim->has_state && sim->instance->engine);
    sim->has_state = sim->is_foreign = sim->has_own_start = sim->has_entries = false;
    if (is_stale)
        TRY(simulation_lower_again(sim, error));
    retire_former(sim);
    parking_free(&sim->parking);
    free(sim->previous);
    sim->previous = NULL;
    if (!sim->instance->engine)
        TRY(open_engine(sim, error));
    Engine *engine = sim->instance->engine;
    engine_enter(engine);
    TRY(engine_start(engine, error));
    sim->now = engine_now(engine);
    sim->has_state = true;
    return STATUS_OK;
}

static void free_simulation(cusim_sim *sim) {
    retire_former(sim);
    instance_retire(sim->instance);
    heritage_free(&sim->heritage);
    parking_free(&sim->parking);
    monitor_free(&sim->monitor);
    journal_free(&sim->journal);
    recipe_free(&sim->recipe, NULL);
    warnings_free(&sim->warnings);
    arena_free(&sim->arena);
    free(sim->shown);
    free(sim->previous);
    free((void *)sim->series_names);
    free(sim);
    open_count--;
}

static Status open_simulation(cusim_sim *sim, const cusim_config *config,
                              const cusim_options *options, Error *error) {
    TRY(load_options(options, &sim->options, error));
    sim->options.heritage = ranks_count() == 1 ? &sim->heritage : NULL;
    sim->recipe =
        (Recipe){.path = config ? config->path : NULL, .text = config ? config->text : NULL};
    TRY(simulation_change(sim, config ? &config->settings : &(cusim_settings){0}, error));
    return reset(sim, error);
}

cusim_status cusim_open(const cusim_config *config, const cusim_options *options, cusim_sim **sim,
                        cusim_error *error) {
    cusim_sim *own = memory_new(1, sizeof *own);
    open_count++;
    own->listener = (cusim_run_options){.context = &own->warnings, .on_note = warnings_note};
    Caller caller;
    simulation_enter(own, &caller);
    Status status = open_simulation(own, config, options, &caller.error);
    cusim_status outcome = simulation_leave(own, &caller, status, error);
    *sim = status == STATUS_OK ? own : NULL;
    if (status != STATUS_OK)
        free_simulation(own);
    return outcome;
}

void cusim_close(cusim_sim *sim) {
    if (sim)
        free_simulation(sim);
}

cusim_status cusim_set(cusim_sim *sim, const cusim_settings *settings, cusim_error *error) {
    Caller caller;
    simulation_enter(sim, &caller);
    Status status = settings ? simulation_change(sim, settings, &caller.error) : STATUS_OK;
    return simulation_leave(sim, &caller, status, error);
}

cusim_status cusim_reset(cusim_sim *sim, cusim_error *error) {
    Caller caller;
    simulation_enter(sim, &caller);
    return simulation_leave(sim, &caller, reset(sim, &caller.error), error);
}

const char *cusim_take_warning(cusim_sim *sim) {
    return warnings_take(&sim->warnings);
}

const char *cusim_backend(const cusim_sim *sim) {
    return sim->options.backend;
}

int cusim_gpu(const cusim_sim *sim) {
    return sim->gpu;
}

int64_t cusim_steps(const cusim_sim *sim) {
    return sim->now.step;
}

double cusim_time(const cusim_sim *sim) {
    return sim->now.time;
}
