#include "io/result/cells.h"

#include "base/numbers.h"

#include <string.h>

// In place: no cell moves to a later position.
static void thin(char *cells, size_t size, const Box *box, const int64_t stride[AXES]) {
    int64_t width = box_extent(box, 0), height = box_extent(box, 1);
    char *to = cells;
    for (int64_t z = 0; z < box_extent(box, 2); z += stride[2])
        for (int64_t y = 0; y < height; y += stride[1])
            for (int64_t x = 0; x < width; x += stride[0], to += size)
                memmove(to, cells + (size_t)((z * height + y) * width + x) * size, size);
}

Status cells_read_thinned(Pieces *pieces, const CellSource *source, int field, Type type,
                          const int64_t stride[AXES], Box *kept, Error *error) {
    Box hull;
    for (int axis = 0; axis < AXES; axis++) {
        kept->begin[axis] = divide_up(pieces->piece.begin[axis], stride[axis]);
        kept->end[axis] = divide_up(pieces->piece.end[axis], stride[axis]);
        hull.begin[axis] = kept->begin[axis] * stride[axis];
        hull.end[axis] = (kept->end[axis] - 1) * stride[axis] + 1;
    }
    if (box_cells(kept) == 0)
        return STATUS_OK;
    TRY(source->read(source->context, field, &hull, pieces->cells, error));
    if (box_cells(kept) < box_cells(&hull))
        thin(pieces->cells, cell_size(type), &hull, stride);
    return STATUS_OK;
}
