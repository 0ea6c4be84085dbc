// What all figures share: headings, a frame, ticks and labels.
#ifndef CUSIM_IO_PICTURE_FRAME_H
#define CUSIM_IO_PICTURE_FRAME_H

#include "io/picture.h"
#include "io/picture/drawing.h"

enum { TEXT_SIZE = 14, EDGE = 12 };

// Starts an empty drawing with a frame of the given size, and returns where that is.
Area frame_begin(Drawing *drawing, const Figure *figure, double width, double height);

// Adds the headings, writes the file and frees the drawing.
MUST_CHECK Status frame_finish(Drawing *drawing, const Figure *figure, const Area *frame,
                               const char *path, Error *error);

void frame_outline(Drawing *drawing, const Area *area);

// Labels the right side of an area, and widens the drawing to hold that.
void frame_right_axis(Drawing *drawing, const Area *area, const Axis *axis);

// Text that starts at a point, or is shrunk to fit if it is very long. Widens the drawing too.
void frame_note(Drawing *drawing, Point at, const char *text);

#endif
