#include "kernels/engine/packed.h"

#include "model/spans.h"

#include <stdlib.h>
#include <string.h>

static void copy_stored(const Program *program, int field, const Box *box, char *cells,
                        char *stored, bool expands) {
    size_t cell_bytes = type_size(program->precision);
    Spans spans[AXES];
    for (int axis = 0; axis < AXES; axis++)
        spans[axis] = spans_intersection(program->fields[field].stored[axis],
                                         spans_between(box->begin[axis], box->end[axis]));
    for (int64_t z = box->begin[2]; z < box->end[2]; z++)
        for (int64_t y = box->begin[1]; y < box->end[1]; y++) {
            bool is_stored = spans_hold(spans[1], y) && spans_hold(spans[2], z);
            for (int i = 0; is_stored && i < spans[0].count; i++) {
                char *first = cells + (size_t)(spans[0].begin[i] - box->begin[0]) * cell_bytes;
                size_t bytes = (size_t)(spans[0].end[i] - spans[0].begin[i]) * cell_bytes;
                memcpy(expands ? first : stored, expands ? stored : first, bytes);
                stored += bytes;
            }
            cells += (size_t)box_extent(box, 0) * cell_bytes;
        }
}

static size_t box_bytes(const Program *program, const Box *box) {
    return (size_t)box_cells(box) * type_size(program->precision);
}

void packed_expand(const Program *program, int field, const Box *box, const void *stored,
                   void *cells) {
    memset(cells, 0, box_bytes(program, box));
    copy_stored(program, field, box, cells, (char *)stored, true);
}

bool packed_compress(const Program *program, int field, const Box *box, const void *cells,
                     void *stored) {
    copy_stored(program, field, box, (char *)cells, stored, false);
    void *again = memory_resize(NULL, box_bytes(program, box), 1);
    packed_expand(program, field, box, stored, again);
    bool is_whole = memcmp(again, cells, box_bytes(program, box)) == 0;
    free(again);
    return is_whole;
}
