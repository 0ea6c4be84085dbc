#include "io/checkpoint.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static const char *const count_names[TABLE_RECORDS] = {"samples", "frames"};

CheckpointHeader checkpoint_header(Instant at, const Counts *counts, const char *run_id) {
    CheckpointHeader header = {at.step, at.time,
                               .counts = {counts->of[TABLE_SAMPLES], counts->of[TABLE_FRAMES]}};
    for (Table table = TABLE_RECORDS; table < MOST_TABLES; table++)
        header.entries += counts->of[table];
    (void)snprintf(header.run_id, sizeof header.run_id, "%s", run_id);
    return header;
}

bool checkpoint_follows(const CheckpointHeader *header, const Counts *counts) {
    CheckpointHeader held = checkpoint_header((Instant){0}, counts, "");
    return held.counts[TABLE_SAMPLES] >= header->counts[TABLE_SAMPLES] &&
           held.counts[TABLE_FRAMES] >= header->counts[TABLE_FRAMES] &&
           held.entries >= header->entries;
}

static Column state_column(const Program *program, int field) {
    Column column = {.name = program->fields[field].name,
                     .type = program->precision,
                     .dimensions = program->grid.dimensions};
    memcpy(column.size, program->grid.size, sizeof column.size);
    return column;
}

// The checksum is a sum over cells, so that it does not depend on how ranks cut the grid. A cell's
// hash is seeded by its position among all cells of all fields.
static uint64_t hash_piece(const Program *program, int field, const Pieces *pieces) {
    const Box *box = &pieces->piece;
    const int64_t *size = program->grid.size;
    const char *cell = pieces->cells;
    uint64_t sum = 0, width = (uint64_t)box_extent(box, 0);
    for (int64_t z = box->begin[2]; z < box->end[2]; z++)
        for (int64_t y = box->begin[1]; y < box->end[1]; y++) {
            uint64_t first =
                (uint64_t)(((field * size[2] + z) * size[1] + y) * size[0] + box->begin[0]);
            if (program->precision == TYPE_F32)
                for (uint64_t x = 0; x < width; x++, cell += sizeof(float))
                    sum += XXH3_64bits_withSeed(cell, sizeof(float), first + x);
            else
                for (uint64_t x = 0; x < width; x++, cell += sizeof(double))
                    sum += XXH3_64bits_withSeed(cell, sizeof(double), first + x);
        }
    return sum;
}

// Adds up the ranks' sums, and those of the header and the scalars.
static Status finish_checksum(const Program *program, const CheckpointHeader *header,
                              const double *saved, uint64_t *sum, Error *error) {
    TRY(ranks_add(sum, 1, error));
    const int64_t numbers[] = {header->step, header->counts[TABLE_SAMPLES],
                               header->counts[TABLE_FRAMES]};
    *sum += XXH3_64bits(numbers, sizeof numbers) + (uint64_t)header->entries;
    if (program->saved_count > 0)
        *sum += XXH3_64bits(saved, (size_t)program->saved_count * sizeof *saved);
    if (schedule_varies(&program->schedule))
        *sum += XXH3_64bits(&header->time, sizeof header->time);
    return STATUS_OK;
}

typedef struct {
    Hdf5Scope scope;
    const Program *program;
    const double *saved;
    hid_t file;          // on rank 0
    RawFile own, shared; // rank 0's, and every rank's
    uint64_t *addresses; // by field
    uint64_t checksum;
} Writer;

static Status write_header(Writer *writer, const CheckpointHeader *header) {
    Hdf5Scope *scope = &writer->scope;
    hid_t file = writer->file, integer = H5T_NATIVE_INT64;
    TRY(hdf5_write_numbers(scope, file, "format_version", integer, &(int64_t){FORMAT_VERSION}, 1));
    TRY(hdf5_write_text(scope, file, "cusim_version", CUSIM_VERSION, H5T_CSET_UTF8));
    TRY(hdf5_write_text(scope, file, "run_id", header->run_id, H5T_CSET_UTF8));
    TRY(hdf5_write_numbers(scope, file, "step", integer, &header->step, 1));
    for (Table table = 0; table < TABLE_RECORDS; table++)
        TRY(hdf5_write_numbers(scope, file, count_names[table], integer, &header->counts[table],
                               1));
    if (header->entries > 0)
        TRY(hdf5_write_numbers(scope, file, "entries", integer, &header->entries, 1));
    if (schedule_varies(&writer->program->schedule))
        TRY(hdf5_write_numbers(scope, file, "time", H5T_NATIVE_DOUBLE, &header->time, 1));
    if (writer->program->saved_count > 0)
        TRY(hdf5_write_numbers(scope, file, "scalars", H5T_NATIVE_DOUBLE, writer->saved,
                               writer->program->saved_count));
    return hdf5_write_numbers(scope, file, "checksum", H5T_NATIVE_UINT64, &writer->checksum, 1);
}

static Status create_field(Writer *writer, int field, hid_t creation) {
    Hdf5Scope *scope = &writer->scope;
    Column column = state_column(writer->program, field);
    hsize_t extents[COLUMN_AXES];
    int rank = column_order(&column, 1, column.size, extents);
    hid_t space, dataset;
    TRY(hdf5_hold(scope, H5Screate_simple(rank, extents, NULL), &space));
    TRY(hdf5_hold(scope,
                  H5Dcreate2(writer->file, column.name, column_number_type(&column), space,
                             H5P_DEFAULT, creation, H5P_DEFAULT),
                  &dataset));
    writer->addresses[field] = H5Dget_offset(dataset);
    return hdf5_check(scope, writer->addresses[field] == HADDR_UNDEF ? -1 : 0);
}

static Status create_draft(Writer *writer, const DraftName *name, const CheckpointHeader *header) {
    Hdf5Scope *scope = &writer->scope;
    const Program *program = writer->program;
    Column column = state_column(program, 0);
    hid_t access, creation;
    TRY(hdf5_access(scope, &access));
    // From this version on, HDF5 checks its own metadata.
    TRY(hdf5_check(scope, H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18)));
    TRY(draft_create(scope, name, column_entry_bytes(&column) * program->state_count, H5P_DEFAULT,
                     access, &writer->file));
    TRY(write_header(writer, header));
    TRY(hdf5_hold(scope, H5Pcreate(H5P_DATASET_CREATE), &creation));
    TRY(hdf5_check(scope, H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY)));
    TRY(hdf5_check(scope, H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER)));
    for (int field = 0; field < program->state_count; field++)
        TRY(create_field(writer, field, creation));
    return draft_reserve(scope, writer->file, &writer->own);
}

static Status write_field(Writer *writer, int field, const CellSource *source, Error *error) {
    Column column = state_column(writer->program, field);
    Placement placement = column_place(&column, NULL, writer->addresses[field]);
    Pieces pieces = pieces_start(&source->owned, column.type);
    Status status = STATUS_OK;
    while (pieces_next(&pieces)) {
        TRY_OR_CLEAN(source->read(source->context, field, &pieces.piece, pieces.cells, error));
        writer->checksum += hash_piece(writer->program, field, &pieces);
        TRY_OR_CLEAN(raw_write(&writer->shared, &placement, &(Block){pieces.piece, 0, 1},
                               pieces.cells, error));
    }
done:
    pieces_free(&pieces);
    return status;
}

static Status write_fields(Writer *writer, const char *draft, const CellSource *source,
                           Error *error) {
    int count = writer->program->state_count;
    TRY(ranks_broadcast(writer->addresses, (size_t)count * sizeof(uint64_t), error));
    TRY(raw_share(&writer->own, draft, &writer->shared, error));
    Status status = STATUS_OK;
    for (int field = 0; status == STATUS_OK && field < count; field++)
        status = write_field(writer, field, source, error);
    status = ranks_agree(status, error);
    if (status == STATUS_OK && writer->shared.shared)
        status = raw_sync(&writer->shared, error);
    Error second;
    Status closed = raw_close(&writer->shared, status == STATUS_OK ? error : &second);
    return status == STATUS_OK ? closed : status;
}

static Status seal(Writer *writer, const DraftName *name) {
    Hdf5Scope *scope = &writer->scope;
    TRY(hdf5_change_number(scope, writer->file, "checksum", H5T_NATIVE_UINT64, &writer->checksum));
    TRY(hdf5_check(scope, H5Fflush(writer->file, H5F_SCOPE_LOCAL)));
    TRY(hdf5_close(scope, 0));
    TRY(draft_sync(name, scope->error));
    return draft_publish(name, scope->error);
}

Status checkpoint_write(const DraftName *name, const Program *program,
                        const CheckpointHeader *header, const double *saved,
                        const CellSource *source, Error *error) {
    Writer writer = {.scope = hdf5_begin("write", name->path, STATUS_MACHINE, error),
                     .program = program,
                     .saved = saved,
                     .addresses = memory_new((size_t)program->state_count, sizeof(uint64_t))};
    bool first = ranks_self() == 0;
    Status status;
    TRY_OR_CLEAN(ranks_agree(first ? create_draft(&writer, name, header) : STATUS_OK, error));
    TRY_OR_CLEAN(write_fields(&writer, name->draft, source, error));
    TRY_OR_CLEAN(finish_checksum(program, header, saved, &writer.checksum, error));
    status = ranks_agree(first ? seal(&writer, name) : STATUS_OK, error);
done:
    hdf5_end_writing(&writer.scope, status);
    free(writer.addresses);
    return status;
}

static Status read_header(Hdf5Scope *scope, CheckpointHeader *header, Text *run_id) {
    hid_t file, integer = H5T_NATIVE_INT64;
    int64_t version;
    TRY(hdf5_open(scope, &file));
    TRY(hdf5_read_numbers(scope, file, "format_version", integer, &version, 1));
    if (version != FORMAT_VERSION)
        return error_set(scope->error, STATUS_INPUT, "%s has the unknown format %lld", scope->path,
                         (long long)version);
    TRY(hdf5_read_numbers(scope, file, "step", integer, &header->step, 1));
    for (Table table = 0; table < TABLE_RECORDS; table++)
        TRY(hdf5_read_numbers(scope, file, count_names[table], integer, &header->counts[table], 1));
    header->time = 0;
    if (H5Aexists(file, "time") > 0)
        TRY(hdf5_read_numbers(scope, file, "time", H5T_NATIVE_DOUBLE, &header->time, 1));
    header->entries = 0;
    if (H5Aexists(file, "entries") > 0)
        TRY(hdf5_read_numbers(scope, file, "entries", integer, &header->entries, 1));
    TRY(hdf5_read_numbers(scope, file, "checksum", H5T_NATIVE_UINT64, &header->checksum, 1));
    return hdf5_read_text(scope, file, "run_id", run_id);
}

Status checkpoint_read_header(const char *path, CheckpointHeader *header, Error *error) {
    Hdf5Scope scope = hdf5_begin("read", path, STATUS_INPUT, error);
    Text run_id = {0};
    Status status = read_header(&scope, header, &run_id);
    (void)snprintf(header->run_id, sizeof header->run_id, "%s", text_string(&run_id));
    text_free(&run_id);
    hdf5_end(&scope);
    return status;
}

static Status load_field(Hdf5Scope *scope, hid_t file, const Program *program, int field,
                         const CellSink *sink, uint64_t *checksum) {
    Column column = state_column(program, field);
    hid_t dataset;
    int64_t entries;
    TRY(column_open(scope, file, &column, &dataset, &entries));
    Pieces pieces = pieces_start(&sink->owned, column.type);
    Status status = STATUS_OK;
    while (pieces_next(&pieces)) {
        TRY_OR_CLEAN(
            column_read(scope, dataset, &column, &(Block){pieces.piece, 0, 1}, pieces.cells));
        *checksum += hash_piece(program, field, &pieces);
        TRY_OR_CLEAN(sink->load(sink->context, field, &pieces.piece, pieces.cells, scope->error));
    }
done:
    pieces_free(&pieces);
    return status;
}

Status checkpoint_load(const char *path, const Program *program, const CheckpointHeader *header,
                       const CellSink *sink, double *saved, Error *error) {
    Hdf5Scope scope = hdf5_begin("read", path, STATUS_INPUT, error);
    uint64_t checksum = 0;
    hid_t file;
    Status status = hdf5_open(&scope, &file);
    if (status == STATUS_OK && program->saved_count > 0)
        status = hdf5_read_numbers(&scope, file, "scalars", H5T_NATIVE_DOUBLE, saved,
                                   program->saved_count);
    for (int field = 0; status == STATUS_OK && field < program->state_count; field++)
        status = load_field(&scope, file, program, field, sink, &checksum);
    hdf5_end(&scope);
    TRY(ranks_agree(status, error));
    TRY(finish_checksum(program, header, saved, &checksum, error));
    if (checksum != header->checksum)
        return error_set(error, STATUS_INPUT, "%s is damaged: its checksum does not match", path);
    return STATUS_OK;
}
