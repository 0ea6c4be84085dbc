#include "kernels/cpu/traits.h"

#include "kernels/cpu/loop.h"

#include <math.h>

// How far outside the grid an index may be: halos, a filter's reach and the rest of a vector.
static const double index_slack = 1 << 16;

int traits_compare(const int *a, const int *b, int length) {
    for (int i = length - 1; i >= 0; i--)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

static double integer_bound(const Program *program, const Node *node, const Traits *traits) {
    double a = traits[node->operand[0]].bound, b = traits[node->operand[1]].bound;
    switch (node->op) {
    case OP_CONSTANT: return fabs((double)node->integer);
    case OP_INDEX: return (double)program->grid.size[node->slot] + index_slack;
    case OP_STEP:
    case OP_PASS: return 0x1p63;
    case OP_ADD:
    case OP_SUBTRACT: return a + b;
    case OP_MULTIPLY: return a * b;
    case OP_MOD: return b;
    default: return fmax(1, fmax(a, fmax(b, traits[node->operand[2]].bound)));
    }
}

Traits *traits_find(const Program *program) {
    Traits *traits = memory_new((size_t)program->graph.count + 1, sizeof *traits);
    for (NodeId id = 1; id < program->graph.count; id++) {
        const Node *node = &program->graph.nodes[id];
        Traits *own = &traits[id];
        own->loads = node->op == OP_LOAD;
        own->varies = own->loads || node->op == OP_FILTER || (node->op == OP_INDEX && !node->slot);
        own->moves = node->op == OP_INDEX && node->slot;
        for (int axis = 0; axis < AXES; axis++)
            own->last[loop_axis(&program->grid, axis)] = node->offset[axis];
        for (int i = 0; i < MAX_OPERANDS; i++) {
            const Traits *operand = &traits[node->operand[i]];
            own->varies |= operand->varies;
            own->moves |= operand->moves;
            if (operand->varies && operand->depth >= own->depth)
                own->depth = operand->depth + 1;
            if (operand->loads &&
                (!own->loads || traits_compare(operand->last, own->last, AXES) > 0))
                for (int axis = 0; axis < AXES; axis++)
                    own->last[axis] = operand->last[axis];
            own->loads |= operand->loads;
        }
        if (node->type == TYPE_INT)
            own->bound = fmin(0x1p63, integer_bound(program, node, traits));
    }
    return traits;
}

bool traits_index_is_narrow(const Grid *grid) {
    for (int axis = 0; axis < AXES; axis++)
        if ((double)grid->size[axis] + index_slack > INT32_MAX)
            return false;
    return true;
}
