#include "app/sketch.h"

#include "base/numbers.h"
#include "io/colours.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MARGIN = 12, OTHER_LINES = 9, SMALLEST = 8, WIDEST_CURVE = 120, TALLEST_CURVE = 20 };
enum { FOREGROUND = 38, BACKGROUND = 48, BAR_COLUMNS = 48 };

static const char shades[] = " .:-=+*#%@";

Sketch sketch_plan(const Terminal *terminal, const Cut *cut, const Reader *reader) {
    const Grid *grid = &reader->grid;
    Sketch sketch = {
        .terminal = *terminal,
        .is_map = cut->dimensions == 2,
        .across = cut_scale(cut, grid, 0),
        .up = cut_scale(cut, grid, 1),
        .axis_names = {reader->axis_names[cut->axes[0]], reader->axis_names[cut->axes[1]]}};
    int columns = (int)greatest(terminal->columns - MARGIN - 2, SMALLEST);
    int rows = (int)greatest(terminal->rows - OTHER_LINES, SMALLEST);
    if (sketch.is_map) { // a character is twice as high as wide
        double aspect = cut_aspect(cut, reader) / 2;
        sketch.width = sketch.columns = (int)fmax(1, fmin(columns, round(rows / aspect)));
        sketch.rows = (int)fmax(1, fmin(rows, round(columns * aspect)));
        sketch.height = sketch.rows * (terminal->colours && terminal->unicode ? 2 : 1);
    } else { // a Braille character has 2 x 4 dots
        sketch.columns = (int)least(columns, WIDEST_CURVE);
        sketch.rows = (int)least(rows, TALLEST_CURVE);
        sketch.width = sketch.columns * (terminal->unicode ? 2 : 1);
        sketch.height = sketch.rows * (terminal->unicode ? 4 : 1);
    }
    return sketch;
}

static void set_colour(Text *text, const Terminal *terminal, int layer, const Scale *scale,
                       double value) {
    Colour colour = colour_of_value(scale, value);
    if (terminal->colours == COLOURS_TRUE)
        text_printf(text, "\033[%d;2;%d;%d;%dm", layer, colour_channel(colour, 0),
                    colour_channel(colour, 1), colour_channel(colour, 2));
    else
        text_printf(text, "\033[%d;5;%dm", layer, colour_index_of_value(scale, value));
}

// One character for two values, of which the lower shows only where half blocks can be had.
static void add_patch(Text *text, const Terminal *terminal, const Scale *scale, double upper,
                      double lower) {
    if (!terminal->colours) {
        double last = (double)strlen(shades) - 1, fraction = scale_fraction(scale, upper);
        text_append(text,
                    isnan(fraction) ? "?" : &shades[lround(fmin(fmax(fraction, 0), 1) * last)], 1);
        return;
    }
    bool halves = colour_of_value(scale, upper) != colour_of_value(scale, lower);
    set_colour(text, terminal, BACKGROUND, scale, upper);
    if (halves)
        set_colour(text, terminal, FOREGROUND, scale, lower);
    text_add(text, halves ? "▄" : " ");
}

static void end_patches(Text *text, const Terminal *terminal) {
    text_add(text, terminal->colours ? "\033[0m" : "");
}

// To a hundredth of the scale or better, which is as much as a sketch shows.
static void add_end(Text *text, const Scale *scale, bool high, int width) {
    double value = high ? scale->high : scale->low;
    double span = scale->log ? value : fmin(scale->high - scale->low, DBL_MAX);
    double unit = fmax(pow(10, floor(log10(span)) - 2), DBL_TRUE_MIN);
    text_printf(text, "%*.10g", width, round(value / unit) * unit + 0.0); // not -0
}

static void start_row(Text *text, const Sketch *sketch, const Scale *scale, int row) {
    if (row == 0 || row == sketch->rows - 1)
        add_end(text, scale, row == 0, MARGIN - 2);
    else
        text_printf(text, "%*s", MARGIN - 2,
                    sketch->is_map && row == sketch->rows / 2 ? sketch->axis_names[1] : "");
    text_add(text, sketch->is_map && sketch->terminal.colours ? "  "
                   : sketch->terminal.unicode                 ? " │"
                                                              : " |");
}

static void add_bottom_axis(Text *text, const Sketch *sketch) {
    text_printf(text, "%*s", MARGIN, "");
    size_t start = text->length;
    add_end(text, &sketch->across, false, -(sketch->columns / 2 - 1));
    text_printf(text, " %s ", sketch->axis_names[0]);
    add_end(text, &sketch->across, true,
            (int)greatest(0, sketch->columns - (int)(text->length - start)));
    text_add(text, "\n");
}

// `row` counts dots from the top.
static const Pixel *pixel_at(const Sketch *sketch, const Raster *raster, int column, int row) {
    int x = (2 * column + 1) * raster->width / (2 * sketch->width);
    int y = (2 * (sketch->height - row) - 1) * raster->height / (2 * sketch->height);
    return &raster->pixels[y * raster->width + x];
}

static void add_colour_bar(Text *text, const Sketch *sketch, const Scale *values, bool has_nan) {
    const Terminal *terminal = &sketch->terminal;
    int columns = (int)greatest(SMALLEST, least(BAR_COLUMNS, terminal->columns - 3 * MARGIN));
    text_add(text, "\n");
    add_end(text, values, false, MARGIN - 2);
    text_add(text, "  ");
    for (int i = 0; i < columns; i++) {
        double value = scale_value(values, (i + 0.5) / columns);
        add_patch(text, terminal, values, value, value);
    }
    end_patches(text, terminal);
    text_add(text, "  ");
    add_end(text, values, true, 0);
    if (has_nan) {
        text_add(text, "   ");
        add_patch(text, terminal, values, NAN, NAN);
        end_patches(text, terminal);
        text_add(text, " NaN");
    }
    text_add(text, "\n");
}

static void draw_map(const Sketch *sketch, const Raster *raster, const Scale *values, Text *text) {
    int dots = sketch->height / sketch->rows;
    for (int row = 0; row < sketch->rows; row++) {
        start_row(text, sketch, &sketch->up, row);
        for (int column = 0; column < sketch->columns; column++)
            add_patch(text, &sketch->terminal, values,
                      pixel_at(sketch, raster, column, dots * row)->mean,
                      pixel_at(sketch, raster, column, dots * row + dots - 1)->mean);
        end_patches(text, &sketch->terminal);
        text_add(text, "\n");
    }
    add_bottom_axis(text, sketch);
    add_colour_bar(text, sketch, values, raster->spread.has_nonfinite);
}

// Whether the curve passes a dot, within its column or on the way from the one before.
static bool is_inked(const Sketch *sketch, const Raster *raster, const Scale *values, int column,
                     int row) {
    const Pixel *here = pixel_at(sketch, raster, column, 0);
    const Pixel *before = pixel_at(sketch, raster, column - (column > 0), 0);
    double low = scale_fraction(values, fmin(here->low, before->high)) * (sketch->height - 1);
    double high = scale_fraction(values, fmax(here->high, before->low)) * (sketch->height - 1);
    int level = sketch->height - 1 - row;
    return !isnan(here->low) && !(level < round(low)) && level <= round(high);
}

static void draw_curve(const Sketch *sketch, const Raster *raster, const Scale *values,
                       Text *text) {
    static const int braille_bits[2][4] = {{0x01, 0x02, 0x04, 0x40}, {0x08, 0x10, 0x20, 0x80}};
    int across = sketch->width / sketch->columns, down = sketch->height / sketch->rows;
    for (int row = 0; row < sketch->rows; row++) {
        start_row(text, sketch, values, row);
        for (int column = 0; column < sketch->columns; column++) {
            int bits = 0;
            for (int i = 0; i < across; i++)
                for (int j = 0; j < down; j++)
                    if (is_inked(sketch, raster, values, across * column + i, down * row + j))
                        bits |= braille_bits[i][j];
            if (bits && sketch->terminal.unicode) // U+2800 + bits, in UTF-8
                text_printf(text, "\xE2%c%c", 0xA0 | bits >> 6, 0x80 | (bits & 0x3F));
            else
                text_add(text, bits ? "*" : " ");
        }
        text_add(text, "\n");
    }
    add_bottom_axis(text, sketch);
}

void sketch_draw(const Sketch *sketch, const Raster *raster, const Scale *values, Text *text) {
    (sketch->is_map ? draw_map : draw_curve)(sketch, raster, values, text);
}
