#include "sim/peak.h"

#include "base/numbers.h"
#include "base/ranks.h"
#include "kernels/partial.h"
#include "model/pieces.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

// Every eighth row or plane is searched first. A window is at least twice as wide.
enum { SLICE_STRIDE = 8 };
static const int64_t window_widths[AXES] = {64, 32, 16};

static double cell_value(const Program *program, const void *cells, int64_t i) {
    return program->precision == TYPE_F32 ? ((const float *)cells)[i] : ((const double *)cells)[i];
}

static void locate_in(const Box *box, int64_t number, int64_t cell[AXES]) {
    cell_locate((int64_t[]){box_extent(box, 0), box_extent(box, 1), box_extent(box, 2)}, number,
                cell);
    for (int axis = 0; axis < AXES; axis++)
        cell[axis] += box->begin[axis];
}

static int64_t number_in(const Box *box, const int64_t cell[AXES]) {
    int64_t number = 0;
    for (int axis = AXES - 1; axis >= 0; axis--)
        number = number * box_extent(box, axis) + cell[axis] - box->begin[axis];
    return number;
}

// The bits of a size are in its order. `earliness` is the complement of the cell's number.
typedef struct {
    uint64_t size, earliness;
} Best;

static Status search_box(const Program *program, Engine *engine, int field, const Box *box,
                         Best *best, Error *error) {
    Box grid = grid_box(&program->grid);
    Pieces pieces = pieces_start(box, program->precision);
    Status status = STATUS_OK;
    while (pieces_next(&pieces)) {
        TRY_OR_CLEAN(engine_read(engine, field, &pieces.piece, pieces.cells, error));
        int64_t first = 0, count = box_cells(&pieces.piece), cell[AXES];
        Best own = {0};
        for (int64_t i = 0; i < count; i++) {
            uint64_t size = partial_bits(fabs(cell_value(program, pieces.cells, i)));
            first = size > own.size ? i : first;
            own.size = size > own.size ? size : own.size;
        }
        locate_in(&pieces.piece, first, cell);
        own.earliness = ~(uint64_t)number_in(&grid, cell);
        if (own.size > best->size || (own.size == best->size && own.earliness > best->earliness))
            *best = own;
    }
done:
    pieces_free(&pieces);
    return status;
}

Status peak_find(const Program *program, Engine *engine, int field, double enough,
                 int64_t cell[AXES], double *size, Error *error) {
    const Box *owned = &engine_facts(engine)->owned;
    int axis = grid_slab_axis(&program->grid);
    int64_t thickness = axis == 0 ? PIECE_CELLS : 1;
    Best best = {0};
    uint64_t largest = 0;
    for (int phase = 0; phase < SLICE_STRIDE && !(phase > 0 && *size >= enough); phase++) {
        Status status = STATUS_OK;
        for (int64_t at = phase * thickness; at < owned->end[axis] && status == STATUS_OK;
             at += SLICE_STRIDE * thickness) {
            Box slice = *owned;
            slice.begin[axis] = at;
            slice.end[axis] = at + thickness;
            slice = box_overlap(slice, owned);
            if (box_cells(&slice) > 0)
                status = search_box(program, engine, field, &slice, &best, error);
        }
        TRY(ranks_agree(status, error));
        largest = best.size;
        TRY(ranks_maximum(&largest, 1, error));
        *size = partial_real(largest);
    }
    uint64_t earliness = best.size == largest ? best.earliness : 0;
    TRY(ranks_maximum(&earliness, 1, error));
    cell_locate(program->grid.size, (int64_t)~earliness, cell);
    return STATUS_OK;
}

// Gives every rank the cells of a small box.
static Status gather(const Program *program, Engine *engine, int field, const Box *box,
                     double *values, Error *error) {
    Box part = box_overlap(*box, &engine_facts(engine)->owned);
    int count = (int)box_cells(box);
    uint64_t *bits = memory_new((size_t)count, sizeof *bits);
    Status status =
        box_cells(&part) > 0 ? engine_read(engine, field, &part, values, error) : STATUS_OK;
    TRY_OR_CLEAN(ranks_agree(status, error));
    for (int64_t i = 0, cell[AXES]; i < box_cells(&part); i++) {
        locate_in(&part, i, cell);
        bits[number_in(box, cell)] = partial_bits(cell_value(program, values, i));
    }
    TRY_OR_CLEAN(ranks_add(bits, count, error));
    for (int i = 0; i < count; i++)
        values[i] = partial_real(bits[i]);
done:
    free(bits);
    return status;
}

static double least_correlation(const Box *window, const double *values) {
    double found = 1;
    for (int64_t axis = 0, stride = 1; axis < AXES; stride *= box_extent(window, (int)axis++)) {
        int64_t extent = box_extent(window, (int)axis);
        double products = 0, squares = 0;
        for (int64_t i = 0; i < box_cells(window); i++) {
            if (i / stride % extent == extent - 1)
                continue;
            products += 2 * values[i] * values[i + stride];
            squares += values[i] * values[i] + values[i + stride] * values[i + stride];
        }
        found = squares > 0 ? fmin(found, products / squares) : found;
    }
    return found;
}

// Replaces the fastest axis of an array by its Fourier transform, which becomes the slowest.
static double complex *transform_axis(double complex *array, int64_t extent, int64_t lines,
                                      int64_t frequencies) {
    double complex *result = memory_new((size_t)(lines * frequencies), sizeof *result);
    for (int64_t frequency = 0; frequency < frequencies; frequency++)
        for (int64_t i = 0; i < extent; i++) {
            double complex phase =
                cexp(-2 * M_PI * I * (double)(frequency * i) / (double)frequencies);
            for (int64_t line = 0; line < lines; line++)
                result[frequency * lines + line] += phase * array[line * extent + i];
        }
    free(array);
    return result;
}

static void find_strongest_wave(const Box *window, const double *values, int64_t width,
                                double wavenumber[AXES]) {
    int64_t count = box_cells(window), frequencies[AXES], strongest = 0, wave[AXES];
    double complex *array = memory_new((size_t)count, sizeof *array);
    for (int64_t i = 0; i < count; i++)
        array[i] = values[i];
    for (int axis = 0; axis < AXES; axis++) {
        int64_t extent = box_extent(window, axis), lines = count / extent;
        frequencies[axis] = extent > 1 ? 2 * width : 1;
        array = transform_axis(array, extent, lines, frequencies[axis]);
        count = lines * frequencies[axis];
    }
    // A lone spike holds all waves alike, and then the longest wins.
    double to_beat = 0;
    for (int64_t i = 0; i < count; i++)
        if (cabs(array[i]) > to_beat) {
            to_beat = cabs(array[i]) * (1 + 1e-9);
            strongest = i;
        }
    free(array);
    cell_locate(frequencies, strongest, wave);
    for (int axis = 0; axis < AXES; axis++)
        wavenumber[axis] = 2 * M_PI * remainder((double)wave[axis] / (double)frequencies[axis], 1);
}

Status peak_examine(const Program *program, Engine *engine, Growth *growth, Error *error) {
    const Grid *grid = &program->grid;
    int64_t width = window_widths[grid->dimensions - 1], peak = 0;
    Box window, one;
    for (int axis = 0; axis < AXES; axis++) {
        window.begin[axis] =
            greatest(0, least(growth->cell[axis] - width / 2, grid->size[axis] - width));
        window.end[axis] = least(window.begin[axis] + width, grid->size[axis]);
    }
    double *values = memory_new((size_t)box_cells(&window), sizeof *values);
    Status status;
    TRY_OR_CLEAN(gather(program, engine, growth->field, &window, values, error));
    for (int64_t i = 0; i < box_cells(&window); i++)
        peak = fabs(values[i]) > fabs(values[peak]) ? i : peak;
    double size = fabs(values[peak]);
    for (int64_t i = 0; i < box_cells(&window); i++)
        values[i] /= size; // so that no square overflows
    growth->correlation = least_correlation(&window, values);
    find_strongest_wave(&window, values, width, growth->wavenumber);
    locate_in(&window, peak, growth->cell);
    for (int axis = 0; axis < AXES; axis++)
        one.end[axis] = 1 + (one.begin[axis] = growth->cell[axis]);
    for (int field = 0; field < program->state_count; field++)
        TRY_OR_CLEAN(gather(program, engine, field, &one, &growth->values[field], error));
done:
    free(values);
    return status;
}
