#include "io/result/column.h"

#include "base/numbers.h"

#include <string.h>

enum { CHUNK_BYTES = 4 << 20, CELLS_PER_PADDING_CELL = 64 };

hid_t column_number_type(const Column *column) {
    if (column->type == TYPE_INT)
        return H5T_NATIVE_INT64;
    return column->type == TYPE_F32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
}

Box column_box(const Column *column) {
    return (Box){.end = {column->size[0], column->size[1], column->size[2]}};
}

double column_entry_bytes(const Column *column) {
    return (double)cell_size(column->type) * (double)column->size[0] * (double)column->size[1] *
           (double)column->size[2];
}

int column_order(const Column *column, int64_t entries, const int64_t cells[AXES],
                 hsize_t ordered[COLUMN_AXES]) {
    int rank = 0;
    if (column->has_time)
        ordered[rank++] = (hsize_t)entries;
    for (int axis = column->dimensions; axis-- > 0;)
        ordered[rank++] = (hsize_t)cells[axis];
    return rank;
}

// The longest cut of at most `most` whose last piece wastes little.
static int64_t choose_cut(int64_t extent, int64_t most) {
    for (int64_t pieces = divide_up(extent, most);; pieces++) {
        int64_t cut = divide_up(extent, pieces);
        if (round_up(extent, cut) - extent <= extent / CELLS_PER_PADDING_CELL)
            return cut;
    }
}

void column_choose_chunk(const Column *column, int64_t capacity, hsize_t chunk[COLUMN_AXES]) {
    Box entry = column_box(column);
    int64_t cells = box_cells(&entry) * capacity;
    int64_t room = least(CHUNK_BYTES / (int64_t)cell_size(column->type), cells / 2);
    int64_t cut[COLUMN_AXES];
    for (int axis = 0; axis < COLUMN_AXES; axis++) {
        int64_t extent = axis == ENTRY_AXIS ? capacity : column->size[axis];
        cut[axis] = choose_cut(extent, room);
        room = cut[axis] == extent ? room / extent : 1;
    }
    column_order(column, cut[ENTRY_AXIS], cut, chunk);
}

Placement column_place(const Column *column, const hsize_t *chunk, uint64_t address) {
    Placement placement = {address, {cell_size(column->type)}};
    for (int axis = 0; axis < AXES; axis++) {
        int64_t padded = column->size[axis];
        if (chunk && axis < column->dimensions)
            padded = round_up(padded, (int64_t)chunk[column->dimensions - axis]);
        placement.pitch[axis + 1] = placement.pitch[axis] * (uint64_t)padded;
    }
    return placement;
}

static Status misfit(const Hdf5Scope *scope, const Column *column, const char *fault) {
    return error_set(scope->error, scope->kind, "cannot %s %s: its dataset '%s' %s", scope->verb,
                     scope->path, column->name, fault);
}

Status column_open(Hdf5Scope *scope, hid_t group, const Column *column, hid_t *dataset,
                   int64_t *entries) {
    *dataset = H5I_INVALID_HID;
    *entries = 0;
    htri_t exists = H5Lexists(group, column->name, H5P_DEFAULT);
    TRY(hdf5_check(scope, exists));
    if (!exists)
        return misfit(scope, column, "is missing");
    TRY(hdf5_hold(scope, H5Dopen2(group, column->name, H5P_DEFAULT), dataset));
    int mark = scope->count, rank;
    hid_t type;
    hsize_t found[H5S_MAX_RANK] = {0}, wanted[COLUMN_AXES];
    TRY(hdf5_hold(scope, H5Dget_type(*dataset), &type));
    TRY(hdf5_extents(scope, *dataset, &rank, found));
    *entries = column->has_time ? (int64_t)found[0] : 1;
    if (H5Tequal(type, column_number_type(column)) <= 0 || *entries < 0 ||
        rank != column_order(column, *entries, column->size, wanted) ||
        memcmp(found, wanted, (size_t)rank * sizeof *found) != 0)
        return misfit(scope, column, "has another shape or type than the config gives it");
    hdf5_release(scope, mark);
    return STATUS_OK;
}

Status column_read(Hdf5Scope *scope, hid_t dataset, const Column *column, const Block *block,
                   void *cells) {
    const Box *box = &block->box;
    const int64_t extent[AXES] = {box_extent(box, 0), box_extent(box, 1), box_extent(box, 2)};
    hsize_t start[COLUMN_AXES], count[COLUMN_AXES];
    column_order(column, block->first, box->begin, start);
    column_order(column, block->count, extent, count);
    return hdf5_read_block(scope, dataset, start, NULL, count, column_number_type(column), cells);
}
