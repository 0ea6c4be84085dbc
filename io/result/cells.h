// Moving a rank's share of a grid to and from files.
#ifndef CUSIM_IO_RESULT_CELLS_H
#define CUSIM_IO_RESULT_CELLS_H

#include "base/error.h"
#include "model/pieces.h"

// Cells are packed, x fastest, in the program's precision.
typedef struct {
    Status (*read)(void *context, int field, const Box *box, void *cells, Error *error);
    void *context;
    Box owned;
} CellSource;

typedef struct {
    Status (*load)(void *context, int field, const Box *box, const void *cells, Error *error);
    void *context;
    Box owned;
} CellSink;

// Reads the cells of the current piece whose indices are multiples of the stride. `kept` is their
// box in the thinned grid, and may be empty.
MUST_CHECK Status cells_read_thinned(Pieces *pieces, const CellSource *source, int field, Type type,
                                     const int64_t stride[AXES], Box *kept, Error *error);

#endif
