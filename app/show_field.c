#include "app/show_field.h"

#include "app/report.h"
#include "app/selection.h"
#include "app/sketch.h"
#include "base/numbers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    WIDEST_MATRIX = 16,
    TALLEST_MATRIX = 32,
    LONGEST_ROW = 64,
    MOST_DIGITS = 6,
    FEWEST_DIGITS = 3
};

static int widest_number(const Raster *raster, int digits) {
    int width = 1;
    for (int i = 0; i < raster->width * raster->height; i++)
        width = (int)greatest(width, snprintf(NULL, 0, "%.*g", digits, raster->pixels[i].mean));
    return width;
}

// In the order of NumPy and of inline data: the first row is that of index 0.
static void add_matrix(Text *text, const Raster *raster, const Terminal *terminal) {
    int digits = MOST_DIGITS;
    while (terminal->present && raster->height > 1 && digits > FEWEST_DIGITS &&
           raster->width * (widest_number(raster, digits) + 2) > terminal->columns)
        digits--;
    int width = widest_number(raster, digits) + 2;
    int on_a_line =
        raster->height > 1 ? raster->width : (int)greatest(1, terminal->columns / width);
    int count = raster->width * raster->height;
    for (int i = 0; i < count; i++)
        text_printf(text, "%*.*g%s", width, digits, raster->pixels[i].mean,
                    (i + 1) % on_a_line == 0 || i + 1 == count ? "\n" : "");
}

// The diagonal is no longer than a side of the small cut.
static Status add_diagonal_minimum(const Reader *reader, int field, int64_t frame, Text *text,
                                   Error *error) {
    const Grid *grid = &reader->grid;
    int64_t length = grid->size[0];
    for (int axis = 1; axis < grid->dimensions; axis++)
        length = least(length, grid->size[axis]);
    double minimum = INFINITY;
    for (int64_t i = 0; i < length; i++) {
        double value;
        TRY(reader_cells(reader, field, frame, &(Box){{i, i, i}, {i + 1, i + 1, i + 1}}, &value,
                         error));
        minimum = isnan(value) || value < minimum ? value : minimum;
    }
    text_printf(text, "diagonal minimum%s: %.*g\n", reader->strided ? " of the stored cells" : "",
                MOST_DIGITS, minimum);
    return STATUS_OK;
}

static Status add_numbers(const Reader *reader, const Cut *cut, int64_t frame,
                          const Terminal *terminal, Text *text, Error *error) {
    Raster raster;
    Status status = raster_of_cut(reader, cut, frame, LONGEST_ROW, TALLEST_MATRIX, &raster, error);
    if (status == STATUS_OK)
        add_matrix(text, &raster, terminal);
    free(raster.pixels);
    TRY(status);
    return reader->record ? STATUS_OK
                          : add_diagonal_minimum(reader, cut->field, frame, text, error);
}

static Status add_picture(const Reader *reader, const Options *options, const Cut *cut,
                          int64_t frame, const Terminal *terminal, Text *text, Error *error) {
    Status status = STATUS_OK;
    Sketch sketch = sketch_plan(terminal, cut, reader);
    Raster raster;
    Scale scale;
    TRY_OR_CLEAN(raster_of_cut(reader, cut, frame, sketch.width, sketch.height, &raster, error));
    TRY_OR_CLEAN(selection_scale(options, &raster.spread, &scale, error));
    sketch_draw(&sketch, &raster, &scale, text);
    report_verbatim(text);
    text_clear(text);
    text_printf(text, "min %.*g, max %.*g%s%s\n", MOST_DIGITS, raster.spread.low, MOST_DIGITS,
                raster.spread.high, raster.partial ? ", in an even sample of the cells" : "",
                raster.spread.has_nonfinite ? "; some cells are NaN or infinite" : "");
done:
    free(raster.pixels);
    return status;
}

Status show_field(const Reader *reader, const Options *options, Text *text, Error *error) {
    Cut cut;
    int64_t frame;
    TRY(selection_cut(reader, options, &cut, &frame, error));
    const Field *field = &reader->fields[cut.field];
    text_add(text, field->name);
    if (field->units)
        text_printf(text, " (%s)", field->units);
    text_add(text, reader->shows_time ? " in " : " at ");
    TRY(selection_caption(reader, &cut, frame, text, error));
    text_add(text, "\n");
    report_result(text);
    text_clear(text);

    Terminal terminal = terminal_of(STDOUT_FILENO);
    int64_t width = box_extent(&cut.box, cut.axes[0]), height = box_extent(&cut.box, cut.axes[1]);
    bool small = height <= TALLEST_MATRIX && width <= (height > 1 ? WIDEST_MATRIX : LONGEST_ROW);
    if (small && !options->has_range && !options->log)
        return add_numbers(reader, &cut, frame, &terminal, text, error);
    return add_picture(reader, options, &cut, frame, &terminal, text, error);
}
