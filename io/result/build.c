#include "io/result/build.h"

#include "base/numbers.h"
#include "io/result/coordinates.h"
#include "io/result/extras.h"
#include "io/result/given.h"
#include "io/result/scales.h"
#include "io/result/settings.h"

#include <stdlib.h>
#include <string.h>

// A kill can tear a write that crosses a page, so whatever a commit rewrites must lie within one.
// Every block starts a page, and long attributes are kept out of the headers of datasets.
enum { PAGE_BYTES = 4096, SHORT_TEXT = 1024 };

enum { COLUMNS_PER_OPENING = 128, PARAMETERS_PER_OPENING = 4096 };
enum { STATUS_WIDTH = 11, BACKEND_WIDTH = 16, DEVICE_WIDTH = 128 };

static const unsigned creation_order = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;

typedef struct {
    Hdf5Scope scope;
    const Program *program;
    const DraftName *name;
    hid_t file, access, group_creation;
    int file_mark;             // the scope's count before the file
    Scale scales[COLUMN_AXES]; // of the table being built, by the axes of its columns
} Builder;

// netCDF cannot append without the creation order.
static Status new_properties(Hdf5Scope *scope, hid_t class, bool attributes_apart,
                             hid_t *properties) {
    TRY(hdf5_hold(scope, H5Pcreate(class), properties));
    TRY(hdf5_check(scope, H5Pset_attr_creation_order(*properties, creation_order)));
    TRY(hdf5_check(scope, H5Pset_obj_track_times(*properties, false)));
    if (attributes_apart)
        TRY(hdf5_check(scope, H5Pset_attr_phase_change(*properties, 0, 0)));
    if (class != H5P_DATASET_CREATE)
        TRY(hdf5_check(scope, H5Pset_link_creation_order(*properties, creation_order)));
    return STATUS_OK;
}

// Not at creation, so that the superblock stays at version 0. Later ones have an "open for writing"
// flag, which a kill would leave set.
static Status raise_version(Builder *builder) {
    return hdf5_check(&builder->scope,
                      H5Fset_libver_bounds(builder->file, H5F_LIBVER_V110, H5F_LIBVER_V110));
}

static Status create_file(Builder *builder, double bytes) {
    Hdf5Scope *scope = &builder->scope;
    hid_t creation;
    TRY(new_properties(scope, H5P_FILE_CREATE, true, &creation));
    TRY(new_properties(scope, H5P_GROUP_CREATE, false, &builder->group_creation));
    TRY(hdf5_access(scope, &builder->access));
    TRY(hdf5_check(scope, H5Pset_alignment(builder->access, 1, PAGE_BYTES)));
    builder->file_mark = scope->count;
    TRY(draft_create(scope, builder->name, bytes, creation, builder->access, &builder->file));
    return raise_version(builder);
}

// At each allocation, HDF5 searches all the gaps that alignment has left. Closing the file makes it
// forget them. Of all that was open in the file, only the group at `path` is open afterwards.
static Status reopen(Builder *builder, const char *path, hid_t *group) {
    Hdf5Scope *scope = &builder->scope;
    TRY(hdf5_check(scope, H5Fflush(builder->file, H5F_SCOPE_LOCAL)));
    TRY(hdf5_close(scope, builder->file_mark));
    TRY(hdf5_hold(scope, H5Fopen(builder->name->draft, H5F_ACC_RDWR, builder->access),
                  &builder->file));
    TRY(raise_version(builder));
    return hdf5_hold(scope, H5Gopen2(builder->file, path, H5P_DEFAULT), group);
}

static Status create_group(Builder *builder, const char *path, hid_t *group) {
    return hdf5_hold(
        &builder->scope,
        H5Gcreate2(builder->file, path, H5P_DEFAULT, builder->group_creation, H5P_DEFAULT), group);
}

static Status write_text(Builder *builder, hid_t object, const char *name, const char *text) {
    return hdf5_write_text(&builder->scope, object, name, text ? text : "", H5T_CSET_UTF8);
}

// Makes room for text that is set when the file is opened for appending.
static Status write_blank(Builder *builder, const char *name, int width) {
    char blank[FAILURE_SIZE] = {0};
    memset(blank, ' ', (size_t)width);
    return write_text(builder, builder->file, name, blank);
}

static Status write_integer(Builder *builder, hid_t object, const char *name, int64_t value) {
    return hdf5_write_numbers(&builder->scope, object, name, H5T_NATIVE_INT64, &value, 1);
}

static Status write_reals(Builder *builder, hid_t object, const char *name, const double *values,
                          int count) {
    return hdf5_write_numbers(&builder->scope, object, name, H5T_NATIVE_DOUBLE, values, count);
}

// Those that change come first, which puts them in the first and smallest blocks of the heap.
static Status write_root_attributes(Builder *builder, const Provenance *provenance) {
    hid_t file = builder->file;
    TRY(write_integer(builder, file, "format_version", FORMAT_VERSION));
    TRY(write_blank(builder, "status", STATUS_WIDTH));
    TRY(write_blank(builder, "backend", BACKEND_WIDTH));
    TRY(write_blank(builder, "device", DEVICE_WIDTH));
    TRY(write_integer(builder, file, "ranks", 0));
    TRY(write_integer(builder, file, "planned_steps", 0));
    if (schedule_varies(&builder->program->schedule))
        TRY(write_reals(builder, file, "planned_end", &(double){0}, 1));
    TRY(write_blank(builder, "failure", FAILURE_SIZE - 1));
    TRY(write_text(builder, file, "run_id", provenance->run_id));
    for (int label = 0; label < LABELS; label++)
        TRY(write_text(builder, file, label_names[label], provenance->labels[label]));
    Text settings = {0};
    settings_write(builder->program, &settings);
    Status status = write_text(builder, file, "settings", text_string(&settings));
    text_free(&settings);
    return status;
}

static Status write_parameters_and_timing(Builder *builder) {
    const Program *program = builder->program;
    hid_t group;
    // HDF5 counts the order of attributes in 16 bits.
    hid_t creation = program->parameter_count < UINT16_MAX ? builder->group_creation : H5P_DEFAULT;
    TRY(hdf5_hold(&builder->scope,
                  H5Gcreate2(builder->file, "/parameters", H5P_DEFAULT, creation, H5P_DEFAULT),
                  &group));
    for (int i = 0; i < program->parameter_count; i++) {
        if ((i + 1) % PARAMETERS_PER_OPENING == 0)
            TRY(reopen(builder, "/parameters", &group));
        const Parameter *parameter = &program->parameters[i];
        TRY(write_reals(builder, group, parameter->name, &parameter->value, 1));
    }
    TRY(create_group(builder, "/timing", &group));
    for (int kind = 0; kind < TIMINGS; kind++)
        TRY(write_reals(builder, group, timing_names[kind], &(double){0}, 1));
    return STATUS_OK;
}

// With a fixed maximum size and early allocation, chunks need no index: growing the visible length
// then changes one header and nothing else.
static Status create_column(Builder *builder, hid_t group, const Column *column, int64_t capacity,
                            bool attributes_apart, hid_t *dataset) {
    Hdf5Scope *scope = &builder->scope;
    Box entry = column_box(column);
    // A dataset of one chunk cannot grow again.
    capacity = greatest(capacity, box_cells(&entry) == 1 ? 2 : 1);
    hsize_t extents[COLUMN_AXES], chunk[COLUMN_AXES];
    int rank = column_order(column, capacity, column->size, extents);
    column_choose_chunk(column, capacity, chunk);
    hid_t creation, space;
    TRY(new_properties(scope, H5P_DATASET_CREATE, attributes_apart, &creation));
    TRY(hdf5_check(scope, H5Pset_chunk(creation, rank, chunk)));
    TRY(hdf5_check(scope, H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY)));
    TRY(hdf5_check(scope, H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER)));
    TRY(hdf5_hold(scope, H5Screate_simple(rank, extents, extents), &space));
    return hdf5_hold(scope,
                     H5Dcreate2(group, column->name, column_number_type(column), space, H5P_DEFAULT,
                                creation, H5P_DEFAULT),
                     dataset);
}

static size_t length_of(const char *text) {
    return text ? strlen(text) : 0;
}

static Status create_data_column(Builder *builder, Table table, int index, hid_t group,
                                 int64_t capacity) {
    Hdf5Scope *scope = &builder->scope;
    const Program *program = builder->program;
    Column column = layout_column(program, table, index);
    const Field *own = layout_field(program, table, index);
    Field field = own ? *own : (Field){0};
    bool long_text = length_of(field.units) + length_of(field.description) > SHORT_TEXT;
    int mark = scope->count;
    hid_t dataset;
    TRY(create_column(builder, group, &column, capacity, long_text, &dataset));
    if (field.units)
        TRY(write_text(builder, dataset, "units", field.units));
    if (field.description)
        TRY(write_text(builder, dataset, "long_name", field.description));
    if (own)
        TRY(coordinates_describe(scope, program, table, dataset));
    Scale *scales[COLUMN_AXES] = {&builder->scales[ENTRY_AXIS]};
    for (int axis = 0; axis < column.dimensions; axis++)
        scales[column.dimensions - axis] = &builder->scales[axis];
    TRY(scales_attach(scope, dataset, scales, 1 + column.dimensions));
    hdf5_release(scope, mark);
    return STATUS_OK;
}

static Status create_table(Builder *builder, Table table, hid_t group, int64_t capacity) {
    Column axis = layout_column(builder->program, table, COLUMN_TIME);
    hid_t time, creation;
    TRY(new_properties(&builder->scope, H5P_DATASET_CREATE, true, &creation));
    TRY(coordinates_write(&builder->scope, builder->program, table, group, creation,
                          builder->scales));
    TRY(create_column(builder, group, &axis, capacity, true, &time));
    TRY(scale_make(&builder->scope, time, axis.name, &builder->scales[ENTRY_AXIS]));
    // The model's time has no stated unit, so ParaView needs `axis` to know it for time.
    TRY(write_text(builder, time, "units", "1"));
    TRY(write_text(builder, time, "axis", "T"));
    int count = layout_column_count(builder->program, table) + COLUMN_TIME;
    for (int index = 0; index < count; index++) {
        if ((index + 1) % COLUMNS_PER_OPENING == 0)
            TRY(reopen(builder, layout_group(builder->program, table), &group));
        TRY(create_data_column(builder, table, index, group, capacity));
    }
    for (int i = 0; i < COLUMN_AXES; i++) {
        TRY(scale_finish(&builder->scope, builder->file, &builder->scales[i]));
        scale_free(&builder->scales[i]);
    }
    return STATUS_OK;
}

static Status write_vtk_geometry(Builder *builder, hid_t group) {
    Hdf5Scope *scope = &builder->scope;
    const Program *program = builder->program;
    int64_t extent[AXES][2] = {{0}};
    double origin[AXES] = {0}, spacing[AXES] = {1, 1, 1};
    Lattice lattice = layout_lattice(program, TABLE_FRAMES);
    for (int axis = 0; axis < program->grid.dimensions; axis++) {
        extent[axis][1] = lattice.count[axis] - 1;
        origin[axis] = grid_coordinate(&program->grid, axis, 0);
        spacing[axis] = program->grid.spacing[axis] * (double)program->stride[axis];
    }
    TRY(hdf5_write_text(scope, group, "Type", "ImageData", H5T_CSET_ASCII));
    TRY(hdf5_write_numbers(scope, group, "Version", H5T_NATIVE_INT64, (int64_t[]){2, 0}, 2));
    TRY(hdf5_write_numbers(scope, group, "WholeExtent", H5T_NATIVE_INT64, extent, 2 * AXES));
    TRY(write_reals(builder, group, "Origin", origin, AXES));
    TRY(write_reals(builder, group, "Spacing", spacing, AXES));
    return write_reals(builder, group, "Direction", (double[]){1, 0, 0, 0, 1, 0, 0, 0, 1},
                       AXES * AXES);
}

static Status link_to(Builder *builder, const char *target, hid_t group, const char *name) {
    Text path = {0};
    text_printf(&path, "/%s", target);
    Status status = hdf5_check(
        &builder->scope, H5Lcreate_soft(text_string(&path), group, name, H5P_DEFAULT, H5P_DEFAULT));
    text_free(&path);
    return status;
}

static Status write_vtk_links(Builder *builder) {
    const Program *program = builder->program;
    hid_t group;
    TRY(create_group(builder, "/VTKHDF", &group));
    TRY(write_vtk_geometry(builder, group));
    TRY(create_group(builder, "/VTKHDF/PointData", &group));
    for (int i = 0; i < program->output_count; i++) {
        const char *name = program->fields[program->outputs[i]].name;
        TRY(link_to(builder, name, group, name));
    }
    TRY(create_group(builder, "/VTKHDF/Steps", &group));
    TRY(write_integer(builder, group, "NSteps", 0));
    return link_to(builder, "time", group, "Values");
}

static Status build(Builder *builder, const Provenance *provenance, const Counts *capacity,
                    hid_t earlier) {
    const Program *program = builder->program;
    TRY(create_file(builder, layout_bytes(program, capacity) + given_bytes(provenance)));
    TRY(write_root_attributes(builder, provenance));
    TRY(create_table(builder, TABLE_FRAMES, builder->file, capacity->of[TABLE_FRAMES]));
    for (Table table = 0; table < layout_table_count(program); table++) {
        hid_t group;
        if (table == TABLE_FRAMES)
            continue;
        if (table >= TABLE_RECORDS)
            TRY(reopen(builder, "/", &group));
        TRY(create_group(builder, layout_group(program, table), &group));
        TRY(create_table(builder, table, group, capacity->of[table]));
    }
    TRY(write_parameters_and_timing(builder));
    TRY(write_vtk_links(builder));
    TRY(given_write(&builder->scope, builder->file, builder->group_creation, provenance));
    if (earlier != H5I_INVALID_HID)
        TRY(extras_copy(&builder->scope, earlier, builder->file, builder->group_creation));
    RawFile raw;
    TRY(draft_reserve(&builder->scope, builder->file, &raw));
    return hdf5_close(&builder->scope, 0);
}

Status build_result(const DraftName *name, const Program *program, const Provenance *provenance,
                    const Counts *capacity, hid_t earlier, Error *error) {
    Builder builder = {.scope = hdf5_begin("write", name->path, STATUS_MACHINE, error),
                       .program = program,
                       .name = name};
    Status status = build(&builder, provenance, capacity, earlier);
    hdf5_end_writing(&builder.scope, status);
    for (int axis = 0; axis < COLUMN_AXES; axis++)
        scale_free(&builder.scales[axis]);
    return status;
}
