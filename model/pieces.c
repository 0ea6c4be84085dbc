#include "model/pieces.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <stdlib.h>

Pieces pieces_start(const Box *whole, Type type) {
    Pieces pieces = {.whole = *whole};
    int64_t cells = 1;
    for (int axis = 0; axis < AXES; axis++) {
        pieces.most[axis] = greatest(1, least(box_extent(whole, axis), PIECE_CELLS / cells));
        cells *= pieces.most[axis];
    }
    pieces.cells = memory_resize(NULL, (size_t)cells, cell_size(type));
    return pieces;
}

bool pieces_next(Pieces *pieces) {
    Box *piece = &pieces->piece;
    const Box *whole = &pieces->whole;
    int rewound = AXES;
    if (pieces->begun) {
        for (rewound = 0; rewound < AXES && piece->end[rewound] == whole->end[rewound];)
            rewound++;
        if (rewound == AXES)
            return false;
        piece->begin[rewound] = piece->end[rewound];
    }
    pieces->begun = true;
    for (int axis = 0; axis < AXES; axis++) {
        if (axis < rewound)
            piece->begin[axis] = whole->begin[axis];
        piece->end[axis] = least(piece->begin[axis] + pieces->most[axis], whole->end[axis]);
    }
    return box_cells(piece) > 0;
}

void pieces_free(Pieces *pieces) {
    free(pieces->cells);
    pieces->cells = NULL;
}
