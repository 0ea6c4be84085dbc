#include "io/result/archive.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

static int table_count(const Archive *archive) {
    return layout_table_count(archive->tables.program);
}

// Frames come last: a run resumes from one, and so needs all other entries up to its step.
static Table in_commit_order(const Archive *archive, int turn) {
    if (turn == table_count(archive) - 1)
        return TABLE_FRAMES;
    return turn < TABLE_FRAMES ? turn : turn + 1;
}

static Hdf5Scope begin(const Archive *archive, Error *error) {
    return hdf5_begin("write", archive->held.path, STATUS_MACHINE, error);
}

static Status end(Archive *archive, Hdf5Scope *scope, Status status) {
    hdf5_end_writing(scope, status);
    archive->failed |= status != STATUS_OK;
    watch_note_commit(&archive->watch);
    return status;
}

// Metadata must reach the file only at a flush, and chunks must not be cached at all.
static Status open_file(Archive *archive, const char *path) {
    Hdf5Scope *scope = &archive->held;
    hid_t access;
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    TRY(hdf5_access(scope, &access));
    TRY(hdf5_check(scope, H5Pget_mdc_config(access, &cache)));
    cache.evictions_enabled = false;
    cache.incr_mode = H5C_incr__off;
    cache.flash_incr_mode = H5C_flash_incr__off;
    cache.decr_mode = H5C_decr__off;
    TRY(hdf5_check(scope, H5Pset_mdc_config(access, &cache)));
    TRY(hdf5_check(scope, H5Pset_cache(access, 0, 0, 0, 0)));
    TRY(hdf5_hold(scope, H5Fopen(path, H5F_ACC_RDWR, access), &archive->file));
    TRY(raw_borrow(scope, archive->file, &archive->raw));
    archive->failed = watch_lock(&archive->raw, scope->error) != STATUS_OK;
    if (archive->failed)
        return STATUS_MACHINE;
    TRY(hdf5_hold(scope, H5Gopen2(archive->file, "/timing", H5P_DEFAULT), &archive->timing));
    TRY(hdf5_hold(scope, H5Gopen2(archive->file, "/VTKHDF/Steps", H5P_DEFAULT),
                  &archive->vtk_steps));
    archive->records_failure = H5Aexists(archive->file, "failure") > 0;
    return STATUS_OK;
}

// Whether chunks of this shape follow each other like the cells of one C array.
static bool in_array_order(int rank, const hsize_t *chunk, const hsize_t *extents) {
    int axis = rank - 1;
    while (axis > 0 && chunk[axis] == extents[axis])
        axis--;
    while (axis > 0 && chunk[axis - 1] == 1)
        axis--;
    return axis == 0;
}

// Leaves `capacity` at 0 unless the cells can be found by arithmetic.
static Status locate(Hdf5Scope *scope, hid_t dataset, const Column *column, Placement *placement,
                     int64_t *capacity) {
    hid_t creation, space;
    TRY(hdf5_hold(scope, H5Dget_create_plist(dataset), &creation));
    if (H5Pget_layout(creation) != H5D_CHUNKED)
        return STATUS_OK;
    H5D_chunk_index_t index;
    hsize_t extents[COLUMN_AXES], most[COLUMN_AXES], chunk[COLUMN_AXES];
    TRY(hdf5_check(scope, H5Dget_chunk_index_type(dataset, &index)));
    TRY(hdf5_hold(scope, H5Dget_space(dataset), &space));
    TRY(hdf5_check(scope, H5Sget_simple_extent_dims(space, extents, most)));
    int rank = H5Pget_chunk(creation, COLUMN_AXES, chunk);
    TRY(hdf5_check(scope, rank));
    if (index != H5D_CHUNK_IDX_NONE || !in_array_order(rank, chunk, extents) ||
        memcmp(extents + 1, most + 1, (size_t)(rank - 1) * sizeof *most) != 0)
        return STATUS_OK;
    haddr_t address = HADDR_UNDEF;
    hsize_t first[COLUMN_AXES] = {0}, size;
    TRY(hdf5_check(scope, H5Dget_chunk_info_by_coord(dataset, first, NULL, &address, &size)));
    *placement = column_place(column, chunk, address);
    *capacity = address == HADDR_UNDEF ? 0 : (int64_t)most[0];
    return STATUS_OK;
}

static Status locate_table(Archive *archive, Table table) {
    const Program *program = archive->tables.program;
    int count = layout_column_count(program, table), mark = archive->held.count;
    archive->placements[table] = memory_new((size_t)count, sizeof(Placement));
    archive->capacity.of[table] = INT64_MAX;
    for (int index = 0; index < count; index++) {
        Column column = layout_column(program, table, index);
        int64_t capacity = 0;
        TRY(locate(&archive->held, archive->tables.datasets[table][index], &column,
                   &archive->placements[table][index], &capacity));
        hdf5_release(&archive->held, mark);
        archive->capacity.of[table] = least(archive->capacity.of[table], capacity);
    }
    return STATUS_OK;
}

static void start_watch(Archive *archive) {
    for (Table table = 0; table < table_count(archive); table++)
        for (int index = 0; index < layout_column_count(archive->tables.program, table); index++) {
            const Placement *cells = &archive->placements[table][index];
            uint64_t bytes = (uint64_t)archive->capacity.of[table] * cells->pitch[ENTRY_AXIS];
            if (bytes > 0)
                watch_add_span(&archive->watch, (Span){cells->address, cells->address + bytes});
        }
    watch_start(&archive->watch, &archive->raw);
}

Status archive_open(const char *path, const char *shown, const Program *program, Archive *archive,
                    Error *error) {
    *archive = (Archive){.held = hdf5_begin("write", shown, STATUS_MACHINE, error)};
    TRY(open_file(archive, path));
    TRY(tables_open(&archive->held, archive->file, program, &archive->tables));
    for (Table table = 0; table < table_count(archive); table++)
        TRY(locate_table(archive, table));
    start_watch(archive);
    return STATUS_OK;
}

void archive_close(Archive *archive) {
    hdf5_end_writing(&archive->held, archive->failed ? STATUS_MACHINE : STATUS_OK);
    tables_free(&archive->tables);
    watch_free(&archive->watch);
    for (Table table = 0; table < MOST_TABLES; table++)
        free(archive->placements[table]);
    *archive = (Archive){0};
}

static Status flush(Archive *archive, Hdf5Scope *scope) {
    return hdf5_check(scope, H5Fflush(archive->file, H5F_SCOPE_LOCAL));
}

// Resizes a table's time axis, or else its other columns. A cut goes by way of length 0, which no
// reader sees, or HDF5 would rewrite the chunk that it cuts through.
static Status resize(Archive *archive, Hdf5Scope *scope, Table table, bool axis, int64_t length,
                     bool cut) {
    const Program *program = archive->tables.program;
    int last = layout_column_count(program, table) + COLUMN_TIME;
    for (int index = axis ? last : 0; index < last + axis; index++) {
        Column column = layout_column(program, table, index);
        hid_t dataset = archive->tables.datasets[table][index];
        hsize_t extents[COLUMN_AXES];
        column_order(&column, 0, column.size, extents);
        if (cut)
            TRY(hdf5_check(scope, H5Dset_extent(dataset, extents)));
        extents[0] = (hsize_t)length;
        TRY(hdf5_check(scope, H5Dset_extent(dataset, extents)));
    }
    return STATUS_OK;
}

static Status set_vtk_steps(Archive *archive, Hdf5Scope *scope, const Counts *counts) {
    return hdf5_change_number(scope, archive->vtk_steps, "NSteps", H5T_NATIVE_INT64,
                              &counts->of[TABLE_FRAMES]);
}

static Status set_failure(Archive *archive, Hdf5Scope *scope, const char *failure) {
    return archive->records_failure ? hdf5_change_text(scope, archive->file, "failure", failure)
                                    : STATUS_OK;
}

// The reverse of a commit's order.
static Status take_over(Archive *archive, Hdf5Scope *scope, const Provenance *provenance,
                        const Counts *keep) {
    hid_t file = archive->file;
    archive->status = RUN_RUNNING;
    TRY(hdf5_change_text(scope, file, "status", run_status_names[RUN_RUNNING]));
    TRY(hdf5_change_text(scope, file, "backend", provenance->backend));
    TRY(hdf5_change_text(scope, file, "device", provenance->device));
    TRY(hdf5_change_number(scope, file, "ranks", H5T_NATIVE_INT, &(int){ranks_count()}));
    const Schedule *schedule = &archive->tables.program->schedule;
    TRY(hdf5_change_number(scope, file, "planned_steps", H5T_NATIVE_INT64, &schedule->steps));
    if (schedule_varies(schedule))
        TRY(hdf5_change_number(scope, file, "planned_end", H5T_NATIVE_DOUBLE, &schedule->end));
    TRY(set_vtk_steps(archive, scope, keep));
    TRY(flush(archive, scope));
    TRY(set_failure(archive, scope, ""));
    for (int turn = table_count(archive); turn-- > 0;) {
        Table table = in_commit_order(archive, turn);
        TRY(resize(archive, scope, table, true, keep->of[table], true));
        TRY(flush(archive, scope));
    }
    for (Table table = 0; table < table_count(archive); table++)
        TRY(resize(archive, scope, table, false, keep->of[table], true));
    archive->tables.complete = *keep;
    return flush(archive, scope);
}

Status archive_take_over(Archive *archive, const Provenance *provenance, const Counts *keep,
                         Error *error) {
    Hdf5Scope scope = begin(archive, error);
    return end(archive, &scope, take_over(archive, &scope, provenance, keep));
}

// One flush a stage, as HDF5 writes in the order of addresses. No axis is ever longer than its
// data, and the status comes last.
static Status commit(Archive *archive, Hdf5Scope *scope, const Counts *counts, RunStatus status,
                     const char *failure, const Timing *timing) {
    for (int turn = 0; turn < table_count(archive); turn++) {
        Table table = in_commit_order(archive, turn);
        int64_t length = counts->of[table];
        if (length == archive->tables.complete.of[table])
            continue;
        TRY(resize(archive, scope, table, false, length, false));
        TRY(flush(archive, scope));
        TRY(resize(archive, scope, table, true, length, false));
        TRY(flush(archive, scope));
        archive->tables.complete.of[table] = length;
    }
    TRY(set_vtk_steps(archive, scope, counts));
    for (int kind = 0; kind < TIMINGS; kind++)
        TRY(hdf5_change_number(scope, archive->timing, timing_names[kind], H5T_NATIVE_DOUBLE,
                               &timing->of[kind]));
    if (*failure)
        TRY(set_failure(archive, scope, failure));
    TRY(flush(archive, scope));
    if (status != archive->status) {
        archive->status = status;
        TRY(hdf5_change_text(scope, archive->file, "status", run_status_names[status]));
        TRY(flush(archive, scope));
    }
    return STATUS_OK;
}

Status archive_commit(Archive *archive, const Counts *counts, RunStatus status, const char *failure,
                      const Timing *timing, Error *error) {
    Hdf5Scope scope = begin(archive, error);
    TRY(end(archive, &scope, commit(archive, &scope, counts, status, failure, timing)));
    archive->failed = raw_sync(&archive->raw, error) != STATUS_OK;
    return archive->failed ? STATUS_MACHINE : STATUS_OK;
}

// Small entries go many at a time, and large ones in pieces.
static Status copy_column(Archive *archive, Hdf5Scope *scope, const Tables *from, Table table,
                          int index, int64_t count) {
    Column column = layout_column(from->program, table, index);
    Box entry = column_box(&column);
    int64_t batch = greatest(1, least(count, PIECE_CELLS / box_cells(&entry)));
    Status status = STATUS_OK;
    for (int64_t first = 0; status == STATUS_OK && first < count; first += batch) {
        Pieces pieces = pieces_start(&entry, column.type);
        if (batch > 1)
            pieces.cells = memory_resize(pieces.cells, (size_t)(batch * box_cells(&entry)),
                                         cell_size(column.type));
        while (status == STATUS_OK && pieces_next(&pieces)) {
            Block block = {pieces.piece, first, least(batch, count - first)};
            status = tables_read(scope, from, table, index, &block, pieces.cells);
            if (status == STATUS_OK)
                status = raw_write(&archive->raw, &archive->placements[table][index], &block,
                                   pieces.cells, scope->error);
        }
        pieces_free(&pieces);
    }
    return status;
}

Status archive_copy(Archive *archive, const Tables *from, const Counts *counts, Error *error) {
    Hdf5Scope scope = hdf5_begin("read", archive->held.path, STATUS_MACHINE, error);
    Status status = STATUS_OK;
    for (Table table = 0; table < table_count(archive); table++)
        for (int index = 0; index < layout_column_count(from->program, table); index++)
            TRY_OR_CLEAN(copy_column(archive, &scope, from, table, index, counts->of[table]));
done:
    return end(archive, &scope, status);
}
