// A line or plane of a result, shrunk to the size of a picture in bounded memory. Each pixel stands
// for a block of cells. Of a huge plane, only a part of each block is read.
#ifndef CUSIM_IO_RASTER_H
#define CUSIM_IO_RASTER_H

#include "io/reader.h"
#include "io/scale.h"

// A line or a plane through a field.
typedef struct {
    int field;
    Box box;
    int dimensions; // 1 or 2
    int axes[2];    // across and up. For a line, the second is one along which the box is flat
} Cut;

typedef struct {
    // Not finite if any cell is not. In a plane that varies mostly from cell to cell, such as a
    // checkerboard, means would cancel, so this is then the first cell.
    double mean;
    double first;
    double low, high; // of the finite cells; NaN if there is none
} Pixel;

typedef struct {
    int width, height; // no more than there are cells
    Pixel *pixels;     // from the low corner, row by row; released with free()
    Spread spread;     // of the cells that were read
    bool partial;      // some were not
} Raster;

MUST_CHECK Status raster_of_cut(const Reader *reader, const Cut *cut, int64_t frame, int most_width,
                                int most_height, Raster *raster, Error *error);

// The reader must have a sample.
MUST_CHECK Status raster_of_series(const Reader *reader, int series, int most_width, Raster *raster,
                                   Error *error);

// The scale of coordinates along one of a cut's two axes, from wall to wall.
Scale cut_scale(const Cut *cut, const Grid *grid, int which);

// Height over width for a picture of a plane: true to scale, unless that would be a sliver or one
// axis is time.
double cut_aspect(const Cut *cut, const Reader *reader);

#endif
