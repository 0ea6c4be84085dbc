#include "io/result/coordinates.h"

#include <stdlib.h>

static const char *const axis_names[AXES] = {"x", "y", "z"};
const char *const coordinates_other_names[AXES] = {"_nc4_non_coord_x", "_nc4_non_coord_y",
                                                   "_nc4_non_coord_z"};

static const PointSet *points_of(const Program *program, Table table) {
    const Record *record = layout_record(program, table);
    return record ? record_points(program, record) : NULL;
}

// Whether the table has a coordinate for an axis of the grid, which is no axis of its columns.
static bool is_lone(const Program *program, Table table, int axis) {
    const Record *record = layout_record(program, table);
    return record && axis < program->grid.dimensions &&
           (points_of(program, table) || (!record->keeps[axis] && !record->lattice.averaged[axis]));
}

static Status fill_axis(Hdf5Scope *scope, const Grid *grid, const Lattice *lattice, int axis,
                        hid_t dataset, Pieces *pieces) {
    double *values = pieces->cells;
    hid_t space, memory;
    TRY(hdf5_hold(scope, H5Dget_space(dataset), &space));
    while (pieces_next(pieces)) {
        hsize_t start = (hsize_t)pieces->piece.begin[0], count = (hsize_t)box_cells(&pieces->piece);
        for (hsize_t i = 0; i < count; i++)
            values[i] =
                grid_coordinate(grid, axis, lattice_cell(lattice, axis, (int64_t)(start + i)));
        TRY(hdf5_hold(scope, H5Screate_simple(1, &count, NULL), &memory));
        if (lattice->count[axis] > 1)
            TRY(hdf5_check(scope,
                           H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, NULL, &count, NULL)));
        TRY(hdf5_check(scope,
                       H5Dwrite(dataset, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT, values)));
    }
    return STATUS_OK;
}

// Without a scale, the dataset is a lone number.
static Status write_axis(Hdf5Scope *scope, const Grid *grid, const Lattice *lattice, int axis,
                         hid_t group, hid_t creation, Scale *scale) {
    Box line = {.end = {lattice->count[axis], 1, 1}};
    hid_t space, dataset;
    TRY(hdf5_hold(scope, H5Screate_simple(scale != NULL, &(hsize_t){(hsize_t)line.end[0]}, NULL),
                  &space));
    TRY(hdf5_hold(scope,
                  H5Dcreate2(group, (scale ? axis_names : coordinates_other_names)[axis],
                             H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, creation, H5P_DEFAULT),
                  &dataset));
    if (scale)
        TRY(scale_make(scope, dataset, axis_names[axis], scale));
    Pieces pieces = pieces_start(&line, TYPE_F64);
    Status status = fill_axis(scope, grid, lattice, axis, dataset, &pieces);
    pieces_free(&pieces);
    return status;
}

static Status write_numbers(Hdf5Scope *scope, const PointSet *points, hid_t dataset) {
    int64_t *numbers = memory_new((size_t)points->count, sizeof *numbers);
    for (int64_t i = 0; i < points->count; i++)
        numbers[i] = i;
    herr_t result = H5Dwrite(dataset, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers);
    free(numbers);
    return hdf5_check(scope, result);
}

static Status write_points(Hdf5Scope *scope, const PointSet *points, int dimensions, hid_t group,
                           hid_t creation, Scale *scale) {
    hsize_t count = (hsize_t)points->count, pitch = (hsize_t)dimensions;
    hid_t space, rows, dataset;
    TRY(hdf5_hold(scope, H5Screate_simple(1, &count, NULL), &space));
    TRY(hdf5_hold(scope, H5Screate_simple(1, &(hsize_t){count * pitch}, NULL), &rows));
    TRY(hdf5_hold(
        scope,
        H5Dcreate2(group, "point", H5T_NATIVE_INT64, space, H5P_DEFAULT, creation, H5P_DEFAULT),
        &dataset));
    TRY(scale_make(scope, dataset, "point", scale));
    TRY(write_numbers(scope, points, dataset));
    for (hsize_t axis = 0; axis < pitch && axis < AXES; axis++) {
        TRY(hdf5_hold(scope,
                      H5Dcreate2(group, coordinates_other_names[axis], H5T_NATIVE_DOUBLE, space,
                                 H5P_DEFAULT, creation, H5P_DEFAULT),
                      &dataset));
        TRY(scales_attach(scope, dataset, &scale, 1));
        TRY(hdf5_check(scope,
                       H5Sselect_hyperslab(rows, H5S_SELECT_SET, &axis, &pitch, &count, NULL)));
        TRY(hdf5_check(scope, H5Dwrite(dataset, H5T_NATIVE_DOUBLE, rows, space, H5P_DEFAULT,
                                       points->positions)));
    }
    return STATUS_OK;
}

Status coordinates_write(Hdf5Scope *scope, const Program *program, Table table, hid_t group,
                         hid_t creation, Scale scales[AXES]) {
    if (points_of(program, table))
        return write_points(scope, points_of(program, table), program->grid.dimensions, group,
                            creation, scales);
    Lattice lattice = layout_lattice(program, table);
    int kept = 0;
    for (int axis = 0; axis < AXES; axis++)
        kept += layout_keeps(program, table, axis);
    for (int axis = AXES; axis-- > 0;) {
        Scale *scale = layout_keeps(program, table, axis) ? &scales[--kept] : NULL;
        if (scale || is_lone(program, table, axis))
            TRY(write_axis(scope, &program->grid, &lattice, axis, group, creation, scale));
    }
    return STATUS_OK;
}

Status coordinates_describe(Hdf5Scope *scope, const Program *program, Table table, hid_t dataset) {
    Lattice lattice = layout_lattice(program, table);
    Text lone = {0}, means = {0};
    for (int axis = 0; axis < AXES; axis++) {
        if (is_lone(program, table, axis))
            text_printf(&lone, "%s%s", lone.length ? " " : "", axis_names[axis]);
        if (lattice.averaged[axis])
            text_printf(&means, "%s: ", axis_names[axis]);
    }
    Status status = STATUS_OK;
    if (lone.length)
        TRY_OR_CLEAN(hdf5_write_text(scope, dataset, "coordinates", lone.bytes, H5T_CSET_UTF8));
    if (means.length) {
        text_add(&means, "mean");
        status = hdf5_write_text(scope, dataset, "cell_methods", means.bytes, H5T_CSET_UTF8);
    }
done:
    text_free(&lone);
    text_free(&means);
    return status;
}
