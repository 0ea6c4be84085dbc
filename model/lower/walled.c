#include "model/lower/walled.h"

#include "base/numbers.h"
#include "model/lower/leaves.h"
#include "model/lower/wall_terms.h"

#include <stdlib.h>

bool walled_reaches(const WalledRead *read) {
    const Grid *grid = &read->lowering->program->grid;
    WallKind kind = read->walls.sides[read->offset > 0].kind;
    return (kind != WALL_VALUE && kind != WALL_GRADIENT) ||
           abs(read->offset) <= grid->size[read->walls.axis] - grid->node_centred;
}

// What the wall gives `depth` cells outside, for the cell with this index.
static NodeId outside_value(const WalledRead *read, int64_t index, int depth) {
    Expressions *expressions = &read->lowering->expressions;
    Typed *typed = &read->lowering->typed;
    const Grid *grid = expressions->grid;
    int axis = read->walls.axis, high = read->offset > 0;
    const WallFormulas *wall = &read->walls.sides[high];
    IndexMap map = wall_index_map(wall->kind, grid->node_centred);
    NodeId inside = typed_number(typed, 0);
    if (map != MAP_NONE) {
        int64_t image = index_map_apply(map, index + read->offset, grid->size[axis]);
        inside = read->fetch(read, read->formula, (int)(image - index), NO_SIDE);
    }
    ExprId terms[2],
        distance = wall_distance(expressions, axis, expression_number(expressions, depth));
    if (!wall_terms(expressions, wall, distance, terms))
        return inside;
    NodeId alpha = read->fetch(read, terms[0], 0, 2 * axis + high);
    NodeId beta = read->fetch(read, terms[1], 0, 2 * axis + high);
    if (!alpha || !beta || !inside)
        return NO_NODE;
    return map == MAP_NONE ? beta : typed_apply(typed, OP_FMA, read->real, alpha, inside, beta);
}

NodeId walled_node(const WalledRead *read) {
    Lowering *lowering = read->lowering;
    int axis = read->walls.axis, high = read->offset > 0, reach = abs(read->offset);
    int64_t size = lowering->program->grid.size[axis];
    NodeId value = read->fetch(read, read->formula, read->offset, NO_SIDE);
    if (read->walls.sides[high].kind == WALL_UNSET)
        return value;
    lowering->work += WORK_PER_VISIT * (int64_t)reach;
    for (int inward = 0; inward < least(reach, size); inward++) {
        int64_t index = high ? size - 1 - inward : inward;
        NodeId outside = outside_value(read, index, reach - inward);
        value = value && outside ? typed_apply(&lowering->typed, OP_SELECT, read->real,
                                               leaves_is_at(lowering, axis, index), outside, value)
                                 : NO_NODE;
    }
    return value;
}
