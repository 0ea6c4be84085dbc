// Labelled figures, as PNG, PDF or SVG files.
#ifndef CUSIM_IO_PICTURE_H
#define CUSIM_IO_PICTURE_H

#include "io/raster.h"

// A raster needs no more pixels than this along the longer side of a figure.
enum { PICTURE_PIXELS = 1024 };

typedef struct {
    const char *label;
    Scale scale;
} Axis;

// The size of a figure depends on its axes alone, so the frames of a film all match.
typedef struct {
    const char *title, *caption; // either may be empty
    Axis across, up;
} Figure;

typedef struct {
    const char *name;
    const Raster *values;    // one row
    const Raster *positions; // as many, or NULL if they divide Figure.across evenly
} Curve;

// Fails for a name with no known extension, or if cairo is missing.
MUST_CHECK Status picture_check(const char *path, Error *error);

// `aspect` is the height of the map over its width.
MUST_CHECK Status picture_map(const char *path, const Figure *figure, const Raster *raster,
                              const Axis *colours, double aspect, Error *error);

MUST_CHECK Status picture_curves(const char *path, const Figure *figure, const Curve *curves,
                                 int count, Error *error);

#endif
