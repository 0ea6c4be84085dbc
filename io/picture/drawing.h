// A figure as a list of marks, which only render.c turns into cairo calls. Lengths are in points,
// and y runs down.
#ifndef CUSIM_IO_PICTURE_DRAWING_H
#define CUSIM_IO_PICTURE_DRAWING_H

#include "base/error.h"
#include "base/memory.h"
#include "io/colours.h"

enum { PIXELS_PER_POINT = 2 }; // in a PNG

typedef struct {
    double x, y;
} Point;

typedef struct {
    double left, top, right, bottom;
} Area;

typedef struct {
    const Point *points; // one that is NaN breaks the line
    int count;
    Colour colour;
    double width;
    bool dashed;
    const Area *clip; // or NULL
} LineMark;

typedef struct {
    const char *text, *raised; // `raised` follows as a superscript, or is NULL
    Point at;                  // halfway up the digits
    double anchor;             // which part is there: 0 for its start to 1 for its end
    double size, room;         // longer text is shrunk to `room`, unless that is 0
    bool upward;
} TextMark;

typedef struct {
    const Colour *pixels; // top row first
    int width, height;
    Area area;
} ImageMark;

// Images are drawn first, then lines, then text. A zeroed Drawing is empty.
typedef struct {
    double width, height;
    Arena arena; // for what the marks point to
    ImageMark *images;
    LineMark *lines;
    TextMark *texts;
    int image_count, line_count, text_count;
} Drawing;

// Writes the file, whole or not at all, in the format that its extension names.
MUST_CHECK Status drawing_render(const Drawing *drawing, const char *path, Error *error);

#endif
