#include "kernels/cpu/walls.h"

#include "kernels/cell.h"

#include <inttypes.h>
#include <stdlib.h>

static bool sides_are_equal(const Side *a, const Side *b) {
    return a->map == b->map && a->alpha == b->alpha && a->beta == b->beta;
}

bool walls_are_equal(const View *a, const View *b) {
    for (int i = 0; i < 2 * AXES; i++)
        if (!sides_are_equal(&a->sides[i / 2][i % 2], &b->sides[i / 2][i % 2]))
            return false;
    return true;
}

bool walls_read_clock(const Program *program, const View *view) {
    NodeId roots[2 * AXES][2];
    for (int i = 0; i < 2 * AXES; i++) {
        roots[i][0] = view->sides[i / 2][i % 2].alpha;
        roots[i][1] = view->sides[i / 2][i % 2].beta;
    }
    int count;
    NodeId *needed = graph_needed(&program->graph, (NodeId *)roots, 4 * AXES, false, &count);
    bool found = false;
    for (int i = 0; i < count; i++)
        found |= program->graph.nodes[needed[i]].op == OP_CLOCK;
    free(needed);
    return found;
}

int walls_find(const Walls *walls, const View *view, int axis, int side) {
    for (int i = 0; i < walls->count; i++)
        if (walls->walls[i].axis == axis &&
            sides_are_equal(&walls->walls[i].side, &view->sides[axis][side]))
            return i;
    return -1;
}

int walls_add(Walls *walls, const View *view, int axis, int side) {
    int known = walls_find(walls, view, axis, side);
    if (known >= 0)
        return known;
    *APPEND(walls->walls, walls->count) = (WallCode){.axis = axis, .side = view->sides[axis][side]};
    return walls->count - 1;
}

void walls_emit(const WallCode *wall, const Program *program, Text *out) {
    static const char *const maps[] = {"unmapped", "wrap", "nearest", "reflect", "mirror"};
    const Side *side = &wall->side;
    bool flat = program->grid.dimensions == 2;
    text_printf(out, "PORTABLE real OWN(outside)(const Context *at, real inside, Index x, %s) {\n",
                flat ? "Index z, Index y" : "Index y, Index z");
    cell_emit_values(out, program, &(Roots){(NodeId[]){side->alpha, side->beta}, 2},
                     cell_load_inside, NULL);
    if (side->map == MAP_NONE)
        text_printf(out, "    return v%d;\n", side->beta);
    else if (side->alpha)
        text_printf(out, "    return fma%s(v%d, inside, v%d);\n",
                    program->precision == TYPE_F32 ? "f" : "", side->alpha, side->beta);
    else
        text_add(out, "    return inside;\n");
    text_printf(out,
                "}\n\nvoid OWN(entry)(const Context *at) {\n"
                "    extend(at, %d, %" PRId64 ", cusim_%s, OWN(outside));\n}\n\n",
                flat ? 2 * wall->axis : wall->axis, program->grid.size[wall->axis],
                maps[side->map]);
}
