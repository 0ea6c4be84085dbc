#include "model/lower/wall_terms.h"

IndexMap wall_index_map(WallKind kind, bool node_centred) {
    switch (kind) {
    case WALL_PERIODIC: return MAP_WRAP;
    case WALL_NEAREST: return MAP_NEAREST;
    case WALL_MIRROR: return MAP_MIRROR;
    case WALL_REFLECT: return MAP_REFLECT;
    case WALL_VALUE:
    case WALL_GRADIENT: return node_centred ? MAP_MIRROR : MAP_REFLECT;
    default: return MAP_NONE;
    }
}

ExprId wall_distance(Expressions *expressions, int axis, ExprId depth) {
    const Grid *grid = expressions->grid;
    ExprId gap = expression_number(expressions, grid->node_centred ? 0 : 0.5);
    ExprId cells = expression_binary(expressions, OP_SUBTRACT, depth, gap);
    return expression_binary(expressions, OP_MULTIPLY, cells,
                             expression_number(expressions, 2 * grid->spacing[axis]));
}

// alpha and beta for du/dn + h u = g, between a cell and its mirror image `distance` away.
static void robin_terms(Expressions *expressions, const WallFormulas *wall, ExprId distance,
                        ExprId terms[2]) {
    ExprId one = expression_number(expressions, 1);
    ExprId g = wall->g, h = wall->transfer;
    terms[0] = one;
    terms[1] = g ? expression_binary(expressions, OP_MULTIPLY, distance, g)
                 : expression_number(expressions, 0);
    if (!h)
        return;
    ExprId half =
        expression_binary(expressions, OP_MULTIPLY, distance, expression_number(expressions, 0.5));
    ExprId loss = expression_binary(expressions, OP_MULTIPLY, h, half);
    ExprId divisor = expression_binary(expressions, OP_ADD, one, loss);
    terms[0] = expression_binary(expressions, OP_DIVIDE,
                                 expression_binary(expressions, OP_SUBTRACT, one, loss), divisor);
    terms[1] = expression_binary(expressions, OP_DIVIDE, terms[1], divisor);
}

bool wall_terms(Expressions *expressions, const WallFormulas *wall, ExprId distance,
                ExprId terms[2]) {
    bool insulated = wall->kind == WALL_GRADIENT && wall->g == expression_number(expressions, 0);
    if (!wall->transfer && (!wall->g || insulated))
        return false;
    terms[0] = expression_number(expressions, -1);
    terms[1] = wall->g;
    if (wall->kind == WALL_VALUE)
        terms[1] =
            expression_binary(expressions, OP_MULTIPLY, expression_number(expressions, 2), wall->g);
    else if (wall->kind == WALL_GRADIENT)
        robin_terms(expressions, wall, distance, terms);
    return true;
}

bool wall_holds_nodes(const Grid *grid, WallKind kind, int axis) {
    return kind == WALL_VALUE && grid->node_centred && axis < grid->dimensions &&
           grid_has_rim(grid, axis);
}

ExprId wall_is_at(Expressions *expressions, int axis, int side) {
    ExprId index = expression_add(expressions, (Node){.op = OP_INDEX, .slot = axis});
    double edge = side ? (double)expressions->grid->size[axis] - 1 : 0;
    return expression_binary(expressions, OP_EQUAL, index, expression_number(expressions, edge));
}
