// Goes through a box in pieces of bounded size, so that no copy of a whole grid is ever needed.
#ifndef CUSIM_MODEL_PIECES_H
#define CUSIM_MODEL_PIECES_H

#include "model/graph.h"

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

#endif
