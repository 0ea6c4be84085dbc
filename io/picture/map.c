// A plane in colours, with its colour bar.
#include "io/picture/frame.h"

#include <math.h>

enum { BAR_GAP = 18, BAR_WIDTH = 16, BAR_STEPS = 256 };

static Colour *add_image(Drawing *drawing, int width, int height, Area area) {
    Colour *pixels = arena_new(&drawing->arena, (size_t)width * (size_t)height, sizeof *pixels);
    *APPEND(drawing->images, drawing->image_count) = (ImageMark){pixels, width, height, area};
    return pixels;
}

// Returns whether any cell has no place on the scale.
static bool add_cells(Drawing *drawing, const Area *frame, const Raster *raster,
                      const Scale *scale) {
    Colour *pixel = add_image(drawing, raster->width, raster->height, *frame);
    bool has_nan = false;
    for (int row = raster->height - 1; row >= 0; row--) {
        for (int column = 0; column < raster->width; column++, pixel++) {
            *pixel = colour_of_value(scale, raster->pixels[row * raster->width + column].mean);
            has_nan |= *pixel == COLOUR_OF_NAN;
        }
    }
    return has_nan;
}

static void add_bar(Drawing *drawing, const Area *bar, const Axis *colours) {
    Colour *pixels = add_image(drawing, 1, BAR_STEPS, *bar);
    for (int i = 0; i < BAR_STEPS; i++)
        pixels[i] = colour_of_value(&colours->scale,
                                    scale_value(&colours->scale, 1 - (i + 0.5) / BAR_STEPS));
    frame_outline(drawing, bar);
    frame_right_axis(drawing, bar, colours);
}

// It keeps to room that is there anyway, so that it does not change the size of one frame.
static void add_nan_key(Drawing *drawing, const Area *bar, bool log) {
    double bottom = drawing->height - EDGE, width = drawing->width;
    Area swatch = {bar->left, bottom - BAR_WIDTH, bar->right, bottom};
    *add_image(drawing, 1, 1, swatch) = COLOUR_OF_NAN;
    frame_outline(drawing, &swatch);
    frame_note(drawing, (Point){swatch.right + 6, bottom - BAR_WIDTH / 2.0},
               log ? "NaN, ≤0" : "NaN");
    drawing->width = width;
}

Status picture_map(const char *path, const Figure *figure, const Raster *raster,
                   const Axis *colours, double aspect, Error *error) {
    double side = (double)PICTURE_PIXELS / PIXELS_PER_POINT;
    Drawing drawing = {0};
    Area frame = frame_begin(&drawing, figure, side / fmax(aspect, 1), side * fmin(aspect, 1));
    Area bar = {frame.right + BAR_GAP, frame.top, frame.right + BAR_GAP + BAR_WIDTH, frame.bottom};
    add_bar(&drawing, &bar, colours);
    if (add_cells(&drawing, &frame, raster, &colours->scale))
        add_nan_key(&drawing, &bar, colours->scale.log);
    return frame_finish(&drawing, figure, &frame, path, error);
}
