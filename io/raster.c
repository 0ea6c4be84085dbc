#include "io/raster.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

enum { CELLS_AT_ONCE = 1 << 20, CELLS_IN_ALL = 1 << 26, STEEPEST_ASPECT = 8 };

// A table of `size` cells: a cut through a frame, or else a series.
typedef struct {
    const Reader *reader;
    const Cut *cut;
    int64_t frame;
    int series;
    int64_t size[2];
} Source;

static Status read_row(const Source *source, int64_t row, int64_t first, int64_t count,
                       double *cells, Error *error) {
    const Cut *cut = source->cut;
    if (!cut)
        return reader_samples(source->reader, source->series, first, count, cells, error);
    Box box = cut->box;
    box.begin[cut->axes[0]] += first;
    box.end[cut->axes[0]] = box.begin[cut->axes[0]] + count;
    box.begin[cut->axes[1]] += row;
    box.end[cut->axes[1]] = box.begin[cut->axes[1]] + 1;
    return reader_cells(source->reader, cut->field, source->frame, &box, cells, error);
}

// The first cell of a pixel's block.
static int64_t block_start(int64_t cells, int pixels, int pixel) {
    return cells / pixels * pixel + cells % pixels * pixel / pixels;
}

static void add_cells(Raster *raster, Pixel *pixel, const double *cells, int64_t count,
                      double weight) {
    Spread spread = spread_of(cells, count);
    for (int64_t i = 0; i < count; i++)
        pixel->mean += weight * cells[i];
    if (isnan(pixel->low))
        pixel->first = cells[0];
    pixel->low = fmin(pixel->low, spread.low);
    pixel->high = fmax(pixel->high, spread.high);
    spread_merge(&raster->spread, &spread);
}

// Adds one of the `rows` rows that are read for a row of pixels.
static Status add_row(const Source *source, int64_t row, int64_t rows, Raster *raster,
                      Pixel *pixels, double *cells, Error *error) {
    int64_t width = source->size[0], held_begin = 0, held_end = 0;
    int64_t longest =
        least(CELLS_AT_ONCE, greatest(1024, CELLS_IN_ALL / raster->width / raster->height));
    for (int i = 0; i < raster->width; i++) {
        int64_t begin = block_start(width, raster->width, i);
        int64_t whole = block_start(width, raster->width, i + 1) - begin;
        int64_t count = least(whole, longest);
        raster->partial |= count < whole;
        if (begin + count > held_end) {
            held_begin = begin;
            held_end = least(width, begin + (count < whole ? count : CELLS_AT_ONCE));
            TRY(read_row(source, row, held_begin, held_end - held_begin, cells, error));
        }
        add_cells(raster, &pixels[i], cells + (begin - held_begin), count,
                  1 / (double)(count * rows));
    }
    return STATUS_OK;
}

static Status shrink(const Source *source, int most_width, int most_height, Raster *raster,
                     Error *error) {
    int width = (int)least(source->size[0], most_width);
    int height = (int)least(source->size[1], most_height);
    *raster = (Raster){.width = width, .height = height, .spread = spread_of(NULL, 0)};
    raster->pixels = memory_new((size_t)width * (size_t)height, sizeof *raster->pixels);
    for (int i = 0; i < width * height; i++)
        raster->pixels[i] = (Pixel){.low = NAN, .high = NAN};

    Status status = STATUS_OK;
    double *cells = memory_new((size_t)least(source->size[0], CELLS_AT_ONCE), sizeof *cells);
    int64_t most_rows = divide_up(CELLS_IN_ALL / height, source->size[0]);
    for (int j = 0; j < height; j++) {
        int64_t begin = block_start(source->size[1], height, j);
        int64_t whole = block_start(source->size[1], height, j + 1) - begin;
        int64_t rows = least(whole, most_rows);
        raster->partial |= rows < whole;
        for (int64_t k = 0; k < rows; k++)
            TRY_OR_CLEAN(add_row(source, begin + block_start(whole, (int)rows, (int)k), rows,
                                 raster, &raster->pixels[j * width], cells, error));
    }
done:
    free(cells);
    return status;
}

// Whether cells differ more within a typical pixel than pixels do among themselves.
static bool means_cancel(const Raster *raster) {
    int count = raster->width * raster->height;
    double within = 0, low = INFINITY, high = -INFINITY;
    for (const Pixel *pixel = raster->pixels; pixel < raster->pixels + count; pixel++) {
        if (isfinite(pixel->mean)) {
            within += (pixel->high - pixel->low) / count;
            low = fmin(low, pixel->mean);
            high = fmax(high, pixel->mean);
        }
    }
    return within > (high - low) / 2;
}

Status raster_of_cut(const Reader *reader, const Cut *cut, int64_t frame, int most_width,
                     int most_height, Raster *raster, Error *error) {
    Source source = {
        .reader = reader,
        .cut = cut,
        .frame = frame,
        .size = {box_extent(&cut->box, cut->axes[0]), box_extent(&cut->box, cut->axes[1])}};
    TRY(shrink(&source, most_width, most_height, raster, error));
    if (cut->dimensions == 2 && means_cancel(raster))
        for (int i = 0; i < raster->width * raster->height; i++)
            if (isfinite(raster->pixels[i].mean))
                raster->pixels[i].mean = raster->pixels[i].first;
    return STATUS_OK;
}

Status raster_of_series(const Reader *reader, int series, int most_width, Raster *raster,
                        Error *error) {
    Source source = {.reader = reader, .series = series, .size = {reader->sample_count, 1}};
    return shrink(&source, most_width, 1, raster, error);
}

Scale cut_scale(const Cut *cut, const Grid *grid, int which) {
    int axis = cut->axes[which];
    double length = (double)grid->size[axis] * grid->spacing[axis];
    return scale_between(grid->origin[axis], grid->origin[axis] + length, false);
}

double cut_aspect(const Cut *cut, const Reader *reader) {
    if (reader->shows_time)
        return 1;
    const Grid *grid = &reader->grid;
    Scale across = cut_scale(cut, grid, 0), up = cut_scale(cut, grid, 1);
    double aspect = (up.high - up.low) / (across.high - across.low);
    return fmin(fmax(aspect, 1.0 / STEEPEST_ASPECT), STEEPEST_ASPECT);
}
