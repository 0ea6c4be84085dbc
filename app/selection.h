// The part of a result that a command line asks for, in `show` and `plot`.
#ifndef CUSIM_APP_SELECTION_H
#define CUSIM_APP_SELECTION_H

#include "app/options.h"
#include "io/raster.h"

// Opens the result, at the record if one is named. One of single numbers is drawn against time, and
// so is one at points, unless a frame is named. The caller closes the reader either way.
MUST_CHECK Status selection_open(const Options *options, Reader *reader, Error *error);

// By default the first field, its last frame, and in 3D the middle z.
MUST_CHECK Status selection_cut(const Reader *reader, const Options *options, Cut *cut,
                                int64_t *frame, Error *error);

MUST_CHECK Status selection_series(const Reader *reader, const char *name, int *series,
                                   Error *error);

// The scale that was asked for, or else the one that fits the values. Warns of what it leaves out.
MUST_CHECK Status selection_scale(const Options *options, const Spread *spread, Scale *scale,
                                  Error *error);

// Appends "t = 2.5, step 100", or the record's name if time is an axis, and where the cut lies.
MUST_CHECK Status selection_caption(const Reader *reader, const Cut *cut, int64_t frame,
                                    Text *caption, Error *error);

#endif
