#include "io/input/positions.h"

#include "base/memory.h"
#include "io/input/conventions.h"
#include "io/input/heading.h"
#include "io/input/table.h"

#include <stdio.h>
#include <stdlib.h>

// A line that names axes, and so may be the header.
typedef struct {
    int64_t line, width; // it has a name for so many columns
    bool is_comment, has_twins;
    int count;
    struct {
        char name[256];
        AxisRole role;
        int64_t column; // from 0, after any labels
    } axes[AXES];       // x first
} Names;

typedef struct {
    int64_t rows, width;
    double *cells;
} Positions;

static void add_name(Names *names, Cell cell) {
    char name[sizeof names->axes->name];
    (void)snprintf(name, sizeof name, "%.*s", (int)(cell.end - cell.begin), cell.begin);
    StoredAxis axis = {0};
    conventions_name_axis(&axis, name);
    int64_t column = names->width++;
    if (axis.role == ROLE_UNKNOWN || axis.role == ROLE_TIME)
        return;
    for (int i = 0; i < names->count; i++)
        if (names->axes[i].role == axis.role) {
            names->has_twins = true;
            return;
        }
    int at = names->count++;
    for (; at > 0 && names->axes[at - 1].role > axis.role; at--)
        names->axes[at] = names->axes[at - 1];
    (void)snprintf(names->axes[at].name, sizeof name, "%s", name);
    names->axes[at].role = axis.role;
    names->axes[at].column = column;
}

// Blanks also set a unit apart, as in "x (m)".
static Names read_names(Cells line, bool is_comment) {
    Names names = {.line = line.line, .is_comment = is_comment};
    for (Cell cell; cells_next(&line, &cell);)
        if (cell.begin < cell.end && cell.end - cell.begin < (int)sizeof names.axes->name &&
            *cell.begin != '(' && *cell.begin != '[')
            add_name(&names, cell);
    return names;
}

// Of the lines above the numbers, the one that names the most axes. A title may mention some too.
static Names find_names(const DataFile *file, const Mapping *mapping) {
    Cells line = cells_start(mapping->bytes, mapping->bytes + mapping->length);
    char declared = heading_declared_separator(line);
    Names best = {0};
    for (bool is_comment; cells_next_line_or_comment(&line, &is_comment);) {
        line.separator = declared ? declared : heading_guess_separator(line);
        Row row = rows_scan(line, WHOLE_ROW);
        if (!is_comment && row.numbers >= file->position_axes && (best.count || !row.wrong.line))
            break;
        Names names = read_names(line, is_comment);
        if (names.count > best.count ||
            (names.count == best.count && (!is_comment || best.is_comment)))
            best = names;
    }
    return best;
}

static Status read_table(const DataFile *file, const Mapping *mapping, Positions *table,
                         Error *error) {
    void *state = memory_new(1, table_format.state_size);
    Stored stored = {0};
    Status status = table_format.open(state, file, mapping, &stored, error);
    if (status == STATUS_OK) {
        Block all = {stored.rank, .count = {stored.axes[0].size, stored.axes[1].size}};
        table->width = stored.axes[1].size;
        table->rows = block_cells(&all) / table->width;
        table->cells = memory_new((size_t)block_cells(&all), sizeof *table->cells);
        status = table_format.read(state, &all, table->cells, error);
    }
    free(state);
    return status;
}

static void copy_column(const Positions *from, int64_t column, Positions *to, int axis) {
    for (int64_t row = 0; row < to->rows; row++)
        to->cells[row * to->width + axis] = from->cells[row * from->width + column];
}

static Positions new_positions(int64_t rows, int dimensions) {
    return (Positions){rows, dimensions, memory_new((size_t)(rows * dimensions), sizeof(double))};
}

static void pick_columns(const Names *names, Positions *table) {
    Positions picked = new_positions(table->rows, names->count);
    for (int axis = 0; axis < names->count; axis++)
        copy_column(table, names->axes[axis].column, &picked, axis);
    free(table->cells);
    *table = picked;
}

// For a table whose other columns hold text, such as the names of stations.
static Status read_by_name(DataFile file, const Mapping *mapping, const Names *names,
                           Positions *positions, Error *error) {
    Status status = STATUS_OK;
    file.has_column = true;
    for (int axis = 0; axis < names->count && status == STATUS_OK; axis++) {
        Positions column = {0};
        file.column_name = names->axes[axis].name;
        status = read_table(&file, mapping, &column, error);
        if (status == STATUS_OK && axis == 0)
            *positions = new_positions(column.rows, names->count);
        if (status == STATUS_OK && column.rows != positions->rows)
            status = error_at(error, rows_place(&file, names->line),
                              "the columns `%s` and `%s` are not of one length",
                              names->axes[0].name, file.column_name);
        if (status == STATUS_OK)
            copy_column(&column, 0, positions, axis);
        free(column.cells);
    }
    return status;
}

// Whether the axes that are named stand where they would without names. The last may be a depth.
static bool is_in_order(const Names *names, int dimensions) {
    bool agrees = names->width == dimensions;
    for (int i = 0; i < names->count; i++)
        agrees &=
            names->axes[i].column ==
            (names->axes[i].role == ROLE_Z ? dimensions - 1 : (int)names->axes[i].role - ROLE_X);
    return agrees;
}

static Status read_positions(const DataFile *file, const Mapping *mapping, Positions *positions,
                             Error *error) {
    static const char *const wanted[] = {"x", "x and y", "x, y and z"};
    Names names = find_names(file, mapping);
    bool names_all = names.count == file->position_axes && !names.has_twins;
    Status status = read_table(file, mapping, positions, error);
    if (status != STATUS_OK && names_all && !positions->cells)
        return read_by_name(*file, mapping, &names, positions, error);
    if (status != STATUS_OK || names.count == 0 || names.width != positions->width)
        return status;
    if (names_all)
        pick_columns(&names, positions);
    else if (!is_in_order(&names, file->position_axes))
        return error_at(error, rows_place(file, names.line),
                        "this header does not tell the points' positions on a %dD grid: name one "
                        "column each for %s, and none for another axis",
                        file->position_axes, wanted[file->position_axes - 1]);
    return STATUS_OK;
}

static Status positions_open(void *state, const DataFile *file, const Mapping *mapping,
                             Stored *stored, Error *error) {
    Positions *positions = state;
    TRY(read_positions(file, mapping, positions, error));
    stored->rank = 2;
    stored->axes[0].size = positions->rows;
    stored->axes[1].size = positions->width;
    return STATUS_OK;
}

static Status positions_read(void *state, const Block *block, double *values, Error *error) {
    (void)error;
    const Positions *positions = state;
    for (int64_t row = block->start[0]; row < block->start[0] + block->count[0]; row++)
        for (int64_t i = 0; i < block->count[1]; i++)
            *values++ = positions->cells[row * positions->width + block->start[1] + i];
    return STATUS_OK;
}

static void positions_close(void *state) {
    free(((Positions *)state)->cells);
}

const Format positions_format = {.state_size = sizeof(Positions),
                                 .open = positions_open,
                                 .read = positions_read,
                                 .close = positions_close};
