#include "model/lattice.h"

#include "base/numbers.h"

int64_t lattice_terms(const Lattice *lattice) {
    int64_t terms = 1;
    for (int axis = 0; axis < AXES; axis++)
        terms *= lattice->averaged[axis] ? lattice->count[axis] : 1;
    return terms;
}

static int64_t count_before(const Lattice *lattice, int axis, int64_t cell) {
    return least(lattice->count[axis],
                 divide_up(greatest(0, cell - lattice->first[axis]), lattice->stride[axis]));
}

Box lattice_within(const Lattice *lattice, const Box *cells) {
    Box part;
    for (int axis = 0; axis < AXES; axis++) {
        part.begin[axis] = count_before(lattice, axis, cells->begin[axis]);
        part.end[axis] = count_before(lattice, axis, cells->end[axis]);
    }
    return box_cells(&part) > 0 ? part : (Box){.end = {0}};
}

Box lattice_collapse(const Lattice *lattice, Box part) {
    for (int axis = 0; axis < AXES; axis++)
        if (lattice->averaged[axis]) {
            part.end[axis] = box_extent(&part, axis) > 0;
            part.begin[axis] = 0;
        }
    return part;
}
