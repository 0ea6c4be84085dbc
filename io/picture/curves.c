// Curves on common axes, with a key.
#include "io/picture/frame.h"

#include <math.h>

enum { WIDTH = 512, HEIGHT = 330, KEY_GAP = 16, KEY_LENGTH = 24, KEY_PITCH = 22 };
static const double THICKNESS = 1.8;
static const double FAR_OUTSIDE = 100; // frames; cairo's coordinates are fixed-point

// Masataka Okabe and Kei Ito's colours, which colour-blind readers can tell apart.
static const Colour palette[] = {0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7,
                                 0xE69F00, 0x56B4E9, 0x000000};

static LineMark *add_stroke(Drawing *drawing, int ordinal, const Point *points, int count) {
    LineMark *line = APPEND(drawing->lines, drawing->line_count);
    *line = (LineMark){.points = points,
                       .count = count,
                       .colour = palette[(size_t)ordinal % COUNT_OF(palette)],
                       .width = THICKNESS,
                       .dashed = (size_t)ordinal / COUNT_OF(palette) % 2};
    return line;
}

static Point place(const Area *frame, double across, double up) {
    if (isnan(across) || isnan(up))
        return (Point){NAN, NAN};
    return (Point){frame->left + WIDTH * across,
                   frame->bottom - HEIGHT * fmin(fmax(up, -FAR_OUTSIDE), FAR_OUTSIDE)};
}

// The line visits the extremes of each pixel, the nearer first, so that no spike is lost.
static void add_curve(Drawing *drawing, const Area *frame, const Figure *figure, const Curve *curve,
                      int ordinal) {
    int count = curve->values->width, drawn = 0;
    Point *points = arena_new(&drawing->arena, 2 * (size_t)count, sizeof *points);
    for (int i = 0; i < count; i++) {
        const Pixel *pixel = &curve->values->pixels[i];
        double across = curve->positions ? scale_fraction(&figure->across.scale,
                                                          curve->positions->pixels[i].mean)
                                         : (i + 0.5) / count;
        bool falling = i > 0 && pixel[-1].mean > pixel->mean;
        points[2 * i + falling] =
            place(frame, across, scale_fraction(&figure->up.scale, pixel->low));
        points[2 * i + !falling] =
            place(frame, across, scale_fraction(&figure->up.scale, pixel->high));
        drawn += !isnan(points[2 * i].y);
    }
    LineMark *line = add_stroke(drawing, ordinal, points, 2 * count);
    line->clip = frame;
    line->width *= drawn == 1 ? 6 : 1; // a lone dot
}

static void add_key(Drawing *drawing, const Area *frame, const char *name, int ordinal) {
    double x = frame->right + KEY_GAP, y = frame->top + KEY_PITCH * (ordinal + 0.5);
    const Point ends[] = {{x, y}, {x + KEY_LENGTH, y}};
    add_stroke(drawing, ordinal, arena_copy(&drawing->arena, ends, 2, sizeof *ends), 2);
    frame_note(drawing, (Point){x + KEY_LENGTH + 8, y}, name);
    drawing->height = fmax(drawing->height, y + KEY_PITCH);
}

Status picture_curves(const char *path, const Figure *figure, const Curve *curves, int count,
                      Error *error) {
    Drawing drawing = {0};
    Area frame = frame_begin(&drawing, figure, WIDTH, HEIGHT);
    for (int i = 0; i < count; i++) {
        add_curve(&drawing, &frame, figure, &curves[i], i);
        if (count > 1)
            add_key(&drawing, &frame, curves[i].name, i);
    }
    return frame_finish(&drawing, figure, &frame, path, error);
}
