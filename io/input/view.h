// Which axes of a stored array run along x, y and z, and which frame of it is read.
#ifndef CUSIM_IO_INPUT_VIEW_H
#define CUSIM_IO_INPUT_VIEW_H

#include "io/input/format.h"

typedef struct {
    Shape shape;
    int source[AXES]; // the stored axis, or -1
    int frame_axis;   // or -1
    int64_t frame;
} View;

// The shape is the wanted one if the array fits that.
MUST_CHECK Status view_choose(const DataFile *file, const Stored *stored, View *view, Error *error);

// The stored cells that a box of the view covers.
Block view_block(const View *view, const Stored *stored, const Box *box);

// Whether that block has its cells in the box's order.
bool view_is_direct(const View *view, const Stored *stored);
// Whether it has its axes in another order, so that a thin box lies all over the file.
bool view_is_transposed(const View *view);

// Picks the cells of a box from those of a block that covers it.
void view_gather(const View *view, const Stored *stored, const Block *block, const double *cells,
                 const Box *box, double *values);

#endif
