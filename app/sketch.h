// Pictures made of characters.
#ifndef CUSIM_APP_SKETCH_H
#define CUSIM_APP_SKETCH_H

#include "app/terminal.h"
#include "base/text.h"
#include "io/raster.h"

typedef struct {
    Terminal terminal;
    bool is_map;       // or else a curve
    int columns, rows; // of characters, without the labels
    int width, height; // of dots
    Scale across, up;  // coordinates; `up` is not used for a curve
    const char *axis_names[2];
} Sketch;

// The largest picture of a cut that fits the terminal.
Sketch sketch_plan(const Terminal *terminal, const Cut *cut, const Reader *reader);

// The raster has at most as many pixels as the sketch has dots.
void sketch_draw(const Sketch *sketch, const Raster *raster, const Scale *values, Text *text);

#endif
