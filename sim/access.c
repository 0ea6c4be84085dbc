// Reads, writes and lends what a simulation holds, by name.
#include "base/ranks.h"
#include "sim/names.h"
#include "sim/simulation.h"

#include <stdlib.h>
#include <string.h>

// A definition gets a kernel and a buffer only once somebody wants it.
static Status show_definition(cusim_sim *sim, const char *name, Error *error) {
    const char *kept = arena_string(&sim->arena, name, strlen(name));
    *APPEND(sim->shown, sim->shown_count) = (Formula){.text = kept, .place.file = kept};
    Status status = simulation_lower_again(sim, error);
    sim->shown_count -= status != STATUS_OK;
    return status;
}

static void add_grid_axes(const cusim_sim *sim, cusim_info *info) {
    const Program *program = simulation_program(sim);
    const Box *owned = &engine_facts(sim->instance->engine)->owned;
    info->is_float = program->precision == TYPE_F32;
    for (int axis = program->grid.dimensions; axis-- > 0;) {
        info->start[info->dimensions] = owned->begin[axis];
        info->shape[info->dimensions++] = box_extent(owned, axis);
    }
}

// Prepares the simulation too, if the name is of its state or computed from that.
static Status find(cusim_sim *sim, const char *name, Named *named, Error *error) {
    TRY(names_find(&sim->instance->loaded, name, named, error));
    if (named->index < 0) {
        TRY(show_definition(sim, name, error));
        TRY(names_find(&sim->instance->loaded, name, named, error));
    }
    cusim_info *info = &named->info;
    if (named->field_count > 0 || info->kind == CUSIM_SCALAR)
        TRY(simulation_prepare(sim, error));
    if (named->field_count > 0)
        add_grid_axes(sim, info);
    info->bytes = info->is_float ? sizeof(float) : sizeof(double);
    for (int i = 0; i < info->dimensions; i++)
        info->bytes *= (size_t)info->shape[i];
    return STATUS_OK;
}

static Status find_sized(cusim_sim *sim, const char *name, size_t bytes, Named *named,
                         Error *error) {
    TRY(find(sim, name, named, error));
    Status status = STATUS_OK;
    if (bytes != named->info.bytes)
        status = error_set(error, STATUS_INPUT, "'%.80s' has %zu bytes of %s, not %zu", name,
                           named->info.bytes, named->info.is_float ? "floats" : "doubles", bytes);
    return ranks_agree(status, error);
}

static Status refuse(const char *name, const Named *named, const char *why, Error *error) {
    return error_set(error, STATUS_INPUT, "'%.80s' is %s, %s", name, names_kind(named->info.kind),
                     why);
}

// Packing rests on a proof from the initial values, which knows nothing of the caller's.
static Status unpack(cusim_sim *sim, Error *error) {
    sim->options.whole_fields = true;
    if (!engine_packs(sim->instance->engine))
        return STATUS_OK;
    TRY(simulation_lower_again(sim, error));
    return simulation_prepare(sim, error);
}

static Status read_scalar(cusim_sim *sim, int index, double *value, Error *error) {
    double *saved = memory_new((size_t)simulation_program(sim)->saved_count, sizeof *saved);
    Status status = engine_saved_scalars(sim->instance->engine, saved, error);
    *value = saved[index];
    free(saved);
    return status;
}

static Status read_fields(Engine *engine, const Named *named, char *cells, Error *error) {
    bool is_computed = named->info.kind == CUSIM_DEFINITION;
    Status status = engine_snapshot(engine, is_computed ? SNAPSHOT_FRAME : SNAPSHOT_STATE, error);
    for (int i = 0; status == STATUS_OK && i < named->field_count; i++)
        status =
            engine_read(engine, named->index + i, &engine_facts(engine)->owned,
                        cells + named->info.bytes / (size_t)named->field_count * (size_t)i, error);
    engine_release(engine);
    return ranks_agree(status, error);
}

static Status read_cells(cusim_sim *sim, const char *name, void *cells, size_t bytes,
                         Error *error) {
    Named named;
    TRY(find_sized(sim, name, bytes, &named, error));
    switch (named.info.kind) {
    case CUSIM_ARRAY: return refuse(name, &named, "which can be set but not read", error);
    case CUSIM_SCALAR: return read_scalar(sim, named.index, cells, error);
    case CUSIM_PARAMETER:
        *(double *)cells = simulation_program(sim)->parameters[named.index].value;
        return STATUS_OK;
    default: return read_fields(sim->instance->engine, &named, cells, error);
    }
}

static Status write_array(cusim_sim *sim, const Named *named, const void *cells, Error *error) {
    const ModelArray *old = &sim->instance->loaded.model.arrays[named->index];
    Text name = {0}, line = {0};
    text_printf(&name, "arrays_%s", old->name);
    text_printf(&line, "arrays.%s={ file = \"<%s>\";%s }", old->name, name.bytes,
                old->normalize ? " normalize = true;" : "");
    cusim_array array = {.name = name.bytes, .cells = cells, .dimensions = named->info.dimensions};
    memcpy(array.shape, named->info.shape, sizeof array.shape);
    const char *override = line.bytes;
    Status status = simulation_change(sim, &(cusim_settings){&override, 1, &array, 1}, error);
    text_free(&name);
    text_free(&line);
    return status;
}

// Growth counts anew, as in a field that starts at 0.
static Status adopt_fields(cusim_sim *sim, const Named *named, Error *error) {
    for (int field = named->index; field < named->index + named->field_count; field++) {
        sim->monitor.watch.fields[field] = (FieldSize){0};
        TRY(engine_hold_nodes(sim->instance->engine, field, error));
    }
    return STATUS_OK;
}

static Status write_fields(cusim_sim *sim, const Named *named, const char *cells, Error *error) {
    TRY(unpack(sim, error));
    Engine *engine = sim->instance->engine;
    Status status = STATUS_OK;
    for (int i = 0; status == STATUS_OK && i < named->field_count; i++)
        status =
            engine_load(engine, named->index + i, &engine_facts(engine)->owned,
                        cells + named->info.bytes / (size_t)named->field_count * (size_t)i, error);
    TRY(ranks_agree(status, error));
    return adopt_fields(sim, named, error);
}

static Status write_cells(cusim_sim *sim, const char *name, const void *cells, size_t bytes,
                          Error *error) {
    Named named;
    TRY(find_sized(sim, name, bytes, &named, error));
    switch (named.info.kind) {
    case CUSIM_DEFINITION:
    case CUSIM_PARAMETER: return refuse(name, &named, "so only the settings can change it", error);
    case CUSIM_ARRAY: return write_array(sim, &named, cells, error);
    case CUSIM_SCALAR: return simulation_resume(sim, named.index, *(const double *)cells, error);
    default: return write_fields(sim, &named, cells, error);
    }
}

static Status check_tensor(const cusim_sim *sim, const char *name, const cusim_info *info,
                           const cusim_tensor *tensor, Error *error) {
    if (tensor->memory != CUSIM_CUDA_MEMORY || tensor->device != sim->gpu)
        return error_set(error, STATUS_INPUT, "the tensor is not on the simulation's GPU");
    bool is_whole = tensor->type == CUSIM_SIGNED || tensor->type == CUSIM_UNSIGNED;
    bool is_known = tensor->bits == 32 || tensor->bits == 64
                        ? is_whole || tensor->type == CUSIM_FLOAT
                    : tensor->bits == 8 ? is_whole || tensor->type == CUSIM_BOOL
                                        : is_whole && tensor->bits == 16;
    if (!is_known || tensor->lanes != 1)
        return error_set(
            error, STATUS_INPUT,
            "a tensor on the GPU must hold float32, float64, integers or truth values");
    if (tensor->dimensions != info->dimensions ||
        memcmp(tensor->shape, info->shape, (size_t)info->dimensions * sizeof(int64_t)) != 0)
        return error_set(error, STATUS_INPUT, "the tensor's shape is not that of '%.80s'", name);
    return STATUS_OK;
}

// The cells of one member of a family, whose indices are the axes before the grid's.
static Strided find_member(const cusim_tensor *tensor, int grid_axes, int64_t member) {
    Strided cells = {.kind = tensor->type == CUSIM_FLOAT    ? NUMBER_FLOAT
                             : tensor->type == CUSIM_SIGNED ? NUMBER_SIGNED
                                                            : NUMBER_UNSIGNED,
                     .bytes = tensor->bits / 8};
    int64_t dense = 1, first = 0;
    for (int axis = 0; axis < tensor->dimensions; axis++) {
        int i = tensor->dimensions - 1 - axis;
        int64_t stride = tensor->strides ? tensor->strides[i] : dense;
        dense *= tensor->shape[i];
        if (axis < grid_axes) {
            cells.stride[axis] = stride;
        } else {
            first += member % tensor->shape[i] * stride;
            member /= tensor->shape[i];
        }
    }
    cells.first = (char *)tensor->data + tensor->byte_offset + first * cells.bytes;
    return cells;
}

static Status write_tensor(cusim_sim *sim, const char *name, const cusim_tensor *tensor,
                           Error *error) {
    Named named;
    TRY(find(sim, name, &named, error));
    if (named.info.kind != CUSIM_FIELD && named.info.kind != CUSIM_FAMILY)
        return refuse(name, &named, "so it cannot be set from the GPU's memory", error);
    TRY(ranks_agree(check_tensor(sim, name, &named.info, tensor, error), error));
    TRY(unpack(sim, error));
    for (int i = 0; i < named.field_count; i++) {
        Strided cells = find_member(tensor, simulation_program(sim)->grid.dimensions, i);
        TRY(engine_load_strided(sim->instance->engine, named.index + i, &cells, error));
    }
    return adopt_fields(sim, &named, error);
}

static Status lend(cusim_sim *sim, const char *name, bool compact, cusim_view **view,
                   Error *error) {
    Named named;
    *view = NULL;
    TRY(find(sim, name, &named, error));
    if (named.info.kind != CUSIM_FIELD)
        return refuse(name, &named, "but a view is of one field", error);
    if (engine_packs_field(sim->instance->engine, named.index))
        TRY(unpack(sim, error));
    return instance_lend(sim->instance, named.index, compact, view, error);
}

cusim_status cusim_describe(cusim_sim *sim, const char *name, cusim_info *info,
                            cusim_error *error) {
    Caller caller;
    simulation_enter(sim, &caller);
    Named named = {0};
    Status status = find(sim, name, &named, &caller.error);
    *info = named.info;
    return simulation_leave(sim, &caller, status, error);
}

cusim_status cusim_read(cusim_sim *sim, const char *name, void *cells, size_t bytes,
                        cusim_error *error) {
    Caller caller;
    simulation_enter(sim, &caller);
    return simulation_leave(sim, &caller, read_cells(sim, name, cells, bytes, &caller.error),
                            error);
}

cusim_status cusim_write(cusim_sim *sim, const char *name, const void *cells, size_t bytes,
                         cusim_error *error) {
    Caller caller;
    simulation_enter(sim, &caller);
    return simulation_leave(sim, &caller, write_cells(sim, name, cells, bytes, &caller.error),
                            error);
}

cusim_status cusim_write_tensor(cusim_sim *sim, const char *name, const cusim_tensor *tensor,
                                cusim_error *error) {
    Caller caller;
    simulation_enter(sim, &caller);
    return simulation_leave(sim, &caller, write_tensor(sim, name, tensor, &caller.error), error);
}

cusim_status cusim_lend(cusim_sim *sim, const char *name, bool compact, cusim_view **view,
                        cusim_error *error) {
    Caller caller;
    simulation_enter(sim, &caller);
    return simulation_leave(sim, &caller, lend(sim, name, compact, view, &caller.error), error);
}
