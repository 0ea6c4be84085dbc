// Moving a rank's share of a grid to and from files, in pieces of bounded size.
#ifndef CUSIM_IO_RESULT_CELLS_H
#define CUSIM_IO_RESULT_CELLS_H

#include "base/error.h"
#include "model/graph.h"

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

enum { PIECE_CELLS = 1 << 19 };

// The pieces of a box in storage order: whole planes, else whole rows, else parts of a row.
typedef struct {
    Box piece;
    void *cells; // room for any piece
    Box whole;
    int64_t most[AXES];
    bool begun;
} Pieces;

// Bytes in a cell of a number type.
static inline size_t cell_size(Type type) {
    return type == TYPE_F32 ? 4 : 8;
}

Pieces pieces_start(const Box *whole, Type type);
bool pieces_next(Pieces *pieces);
void pieces_free(Pieces *pieces);

// Reads the cells of the current piece whose indices are multiples of the stride. `kept` is their
// box in the thinned grid, and may be empty.
MUST_CHECK Status pieces_read_thinned(Pieces *pieces, const CellSource *source, int field,
                                      Type type, const int64_t stride[AXES], Box *kept,
                                      Error *error);

#endif
