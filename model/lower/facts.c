#include "model/lower/facts.h"

#include "base/numbers.h"
#include "model/lower/typed.h"

#include <math.h>

double entries_value(const Entries *entries, const double *indices, int count) {
    int64_t number = 0;
    for (int i = 0; i < count; i++) {
        int64_t extent = entries_extent(entries, count, i);
        double index = rint(indices[i]);
        if (!(index >= 0 && index < (double)extent))
            return NAN;
        number = number * extent + (int64_t)index;
    }
    return entries->values[number];
}

static void inherit(Facts *facts, const Facts *operand) {
    for (int axis = 0; axis < AXES && operand->uses & USES_CELL; axis++) {
        bool first = !(facts->uses & USES_CELL);
        facts->low[axis] = first ? operand->low[axis] : least(facts->low[axis], operand->low[axis]);
        facts->high[axis] =
            first ? operand->high[axis] : greatest(facts->high[axis], operand->high[axis]);
    }
    facts->uses |= operand->uses;
    fields_join(&facts->fields, operand->fields);
    facts->scalars |= operand->scalars;
    facts->last_field = greatest(facts->last_field, operand->last_field);
    facts->last_series = greatest(facts->last_series, operand->last_series);
    facts->reduction_depth = greatest(facts->reduction_depth, operand->reduction_depth);
    facts->loop_taps = fmax(facts->loop_taps, operand->loop_taps);
}

static void move(Facts *facts, const int low[AXES], const int high[AXES]) {
    facts->uses |= USES_GRID;
    for (int axis = 0; axis < AXES && facts->uses & USES_CELL; axis++) {
        facts->low[axis] += low[axis];
        facts->high[axis] += high[axis];
    }
}

static void deduce_stencil(Facts *facts, const Stencil *stencil) {
    move(facts, stencil->low, stencil->high);
    facts->uses |= stencil->uses_dt ? USES_DT : 0;
    if (stencil->derivative == 1 && !stencil->staggered && facts->uses & USES_FIELD)
        facts->uses |=
            facts->uses & USES_DDX << stencil->axis ? USES_DECOUPLING : USES_DDX << stencil->axis;
    if (stencil->filter.tap_count > LARGEST_WRITTEN_STENCIL)
        facts->loop_taps = fmax(facts->loop_taps, 1) * stencil->filter.tap_count;
}

static void deduce_walled(const Expressions *expressions, const AxisWalls *walls, Facts *facts) {
    int axis = walls->axis;
    facts->uses |= USES_IX << axis | USES_GRID | USES_WALLED;
    for (const WallFormulas *side = walls->sides; side < walls->sides + 2; side++)
        facts->uses |= expressions->facts[side->g].uses | expressions->facts[side->transfer].uses;
    facts->high[axis] = greatest(facts->high[axis], -facts->low[axis]); // as it may be mirrored
    facts->low[axis] = -facts->high[axis];
}

static void deduce_reduction(Facts *facts) {
    unsigned uses = (facts->uses & ~(USES_GRID - 1U)) | USES_REDUCTION;
    *facts = (Facts){.uses = uses | (uses & USES_PREVIOUS ? USES_PREVIOUS_IN_REDUCTION : 0),
                     .fields = facts->fields,
                     .scalars = facts->scalars,
                     .last_field = facts->last_field,
                     .last_series = facts->last_series,
                     .reduction_depth = facts->reduction_depth + 1};
}

static void deduce_uses(const Expressions *expressions, const Node *node, Facts *facts) {
    const Facts *a = &expressions->facts[node->operand[0]];
    const Facts *b = &expressions->facts[node->operand[1]];
    const Facts *c = &expressions->facts[node->operand[2]];
    facts->is_truth = op_gives_truth(node->op);
    switch ((int)node->op) {
    case OP_INDEX: facts->uses = USES_IX << node->slot; break;
    case EXPR_COORDINATE: facts->uses = USES_COORDINATE | USES_RAW_COORDINATE; break;
    case OP_STEP:
    case EXPR_TIME: facts->uses = USES_TIME; break;
    case EXPR_DT: facts->uses = USES_DT | (node->integer ? USES_TIME : 0); break;
    case EXPR_SCALAR:
        facts->uses = USES_STATE_SCALAR;
        facts->scalars = scalar_bit(node->slot);
        facts->last_series = (int)node->integer;
        break;
    case OP_UNIFORM:
    case OP_NORMAL: facts->uses = USES_NOISE; break;
    case EXPR_POINT: facts->uses = USES_POINT; break;
    case EXPR_INJECT:
        facts->uses = (facts->uses & ~(unsigned)USES_POINT) | USES_NOISE | USES_INJECT;
        break;
    case EXPR_PREVIOUS: facts->uses = USES_PREVIOUS; break;
    case EXPR_FIELD:
        facts->uses = USES_FIELD;
        facts->fields = fields_only(node->slot);
        facts->last_field = facts->only_field = node->slot + 1;
        facts->plain = true;
        break;
    case OP_CONSTANT: facts->plain = true; break;
    case EXPR_SHIFT:
        move(facts, node->offset, node->offset);
        facts->is_truth = a->is_truth;
        break;
    case EXPR_STENCIL: deduce_stencil(facts, &expressions->stencils[node->slot]); break;
    case EXPR_WALLED: deduce_walled(expressions, &expressions->walls[node->slot], facts); break;
    case EXPR_REDUCE: deduce_reduction(facts); break;
    case EXPR_MARK:
        facts->uses |= (unsigned)node->slot;
        facts->last_series = greatest(facts->last_series, node->integer);
        facts->is_truth = a->is_truth;
        break;
    case EXPR_ENTRY: facts->uses &= ~(unsigned)USES_RAW_COORDINATE; break;
    case OP_SELECT: facts->is_truth = b->is_truth && c->is_truth; break;
    default: break;
    }
    if (facts->is_truth || (node->op >= OP_FLOOR && node->op <= OP_SIGN))
        facts->uses &= ~(unsigned)USES_RAW_COORDINATE;
}

static bool vanishes(const Expressions *expressions, const Node *node) {
    bool first = expressions->facts[node->operand[0]].vanishes;
    switch ((int)node->op) {
    case OP_CONSTANT: return node->real == 0;
    case OP_MULTIPLY: return first || expressions->facts[node->operand[1]].vanishes;
    case OP_DIVIDE:
    case OP_NEGATE:
    case EXPR_SHIFT:
    case EXPR_STENCIL: return first;
    default: return false;
    }
}

static bool is_finite_constant(const Expressions *expressions, ExprId id) {
    return expression_is_constant(expressions, id) &&
           isfinite(expression_node(expressions, id).real);
}

static bool is_linear(const Expressions *expressions, const Node *node) {
    ExprId a = node->operand[0], b = node->operand[1];
    switch ((int)node->op) {
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_NEGATE:
    case EXPR_SHIFT: return true;
    case EXPR_STENCIL:
        return expressions->stencils[node->slot].filter.tap_count <= LARGEST_WRITTEN_STENCIL;
    case OP_MULTIPLY:
        return is_finite_constant(expressions, a) || is_finite_constant(expressions, b);
    case OP_DIVIDE:
        return expressions->facts[a].stencils && is_finite_constant(expressions, b) &&
               expression_node(expressions, b).real != 0;
    default: return false;
    }
}

static int copies(const Expressions *expressions, const Node *node) {
    return (int)node->op == EXPR_STENCIL ? expressions->stencils[node->slot].filter.tap_count : 1;
}

bool expression_opens(const Expressions *expressions, ExprId id, ExprId operand) {
    Node node = expression_node(expressions, id);
    const Facts *facts = &expressions->facts[operand];
    if (!facts->linear || !(facts->uses & USES_FIELD) ||
        facts->parts * copies(expressions, &node) > LARGEST_SUM)
        return false;
    switch ((int)node.op) {
    // Copies of a nonlinear expression stay copies, which a kernel can compute once.
    case EXPR_SHIFT:
    case EXPR_STENCIL: return facts->plain && (facts->reads_neighbours || !facts->sum);
    // Multiplying out k * (a - b) saves nothing, and loses digits when a is near b.
    case OP_MULTIPLY:
    case OP_DIVIDE: return facts->reads_neighbours || !facts->sum || facts->only_field;
    default: return true;
    }
}

static void deduce_linear(const Expressions *expressions, ExprId id, Facts *facts) {
    Node node = expression_node(expressions, id);
    bool adds = node.op == OP_ADD || node.op == OP_SUBTRACT;
    bool stencil = (int)node.op == EXPR_STENCIL;
    facts->linear = facts->plain = facts->stencils = true;
    facts->sum = adds || stencil;
    facts->reads_neighbours = (stencil || (int)node.op == EXPR_SHIFT) && facts->uses & USES_FIELD;
    facts->parts = 1;
    for (int i = 0; i < 2 && node.operand[i]; i++) {
        const Facts *operand = &expressions->facts[node.operand[i]];
        bool constant = expression_is_constant(expressions, node.operand[i]);
        if (constant && (node.op == OP_MULTIPLY || node.op == OP_DIVIDE))
            continue;
        bool opens = expression_opens(expressions, id, node.operand[i]);
        facts->parts += copies(expressions, &node) * (opens ? operand->parts : 1);
        facts->reads_neighbours |= opens && operand->reads_neighbours;
        facts->sum |= opens && operand->sum;
        facts->stencils &= stencil || operand->stencils;
        facts->plain &= operand->plain;
        if (!constant && operand->only_field != facts->last_field)
            facts->only_field = -1;
    }
    facts->only_field = facts->plain && facts->only_field == 0 ? facts->last_field : 0;
}

void facts_deduce(Expressions *expressions, ExprId id) {
    Node node = expression_node(expressions, id);
    Facts facts = {0};
    for (int i = 0; i < MAX_OPERANDS && node.operand[i]; i++)
        inherit(&facts, &expressions->facts[node.operand[i]]);
    deduce_uses(expressions, &node, &facts);
    facts.vanishes = vanishes(expressions, &node);
    if (is_linear(expressions, &node))
        deduce_linear(expressions, id, &facts);
    expressions->facts[id] = facts;
}
