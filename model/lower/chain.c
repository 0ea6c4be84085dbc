#include "model/lower/chain.h"

#include "model/lower/algebra.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// The parts of Link.order. A term waits for the last row or plane that it reads, and there it
// follows the plain fields.
enum { ORDER_SLAB, ORDER_LATE, ORDER_Z, ORDER_Y, ORDER_X, ORDER_WRITTEN, ORDERS };

static void gather(const Expressions *expressions, Link link, Chain *chain);

static void gather_operand(const Expressions *expressions, Link link, int operand, Chain *chain) {
    ExprId parent = link.expression;
    link.expression = expression_node(expressions, parent).operand[operand];
    if (expression_is_constant(expressions, link.expression)) {
        chain->constant += link.weight * expression_node(expressions, link.expression).real;
    } else if (expression_opens(expressions, parent, link.expression)) {
        gather(expressions, link, chain);
    } else {
        if (!expression_uses(expressions, link.expression, USES_CELL))
            memset(link.offset, 0, sizeof link.offset);
        link.order[ORDER_WRITTEN] = chain->count;
        *APPEND(chain->links, chain->count) = link;
    }
}

static Link moved(Link link, const int32_t offset[AXES], double weight) {
    for (int axis = 0; axis < AXES; axis++)
        link.offset[axis] += offset[axis];
    link.weight *= weight;
    link.scale *= weight;
    return link;
}

// Facts.parts bounds this recursion.
static void gather(const Expressions *expressions, Link link, Chain *chain) {
    Node node = expression_node(expressions, link.expression);
    int varying = expression_is_constant(expressions, node.operand[0]);
    double constant = expression_node(expressions, node.operand[!varying]).real;
    switch ((int)node.op) {
    case EXPR_STENCIL: {
        const Stencil *stencil = &expressions->stencils[node.slot];
        link.derived |= stencil->derivative > 0;
        for (int i = 0; i < stencil->filter.tap_count; i++) {
            const Tap *tap = &stencil->filter.taps[i];
            Link term = moved(link, tap->offset, tap->weight);
            if (stencil->derivative == 0)
                term.scale = link.scale * fmax(1, stencil->largest);
            gather_operand(expressions, term, 0, chain);
        }
        break;
    }
    case EXPR_SHIFT: gather_operand(expressions, moved(link, node.offset, 1), 0, chain); break;
    case OP_NEGATE: gather_operand(expressions, moved(link, node.offset, -1), 0, chain); break;
    case OP_MULTIPLY:
    case OP_DIVIDE:
        link.weight = node.op == OP_DIVIDE ? link.weight / constant : link.weight * constant;
        link.scale = node.op == OP_DIVIDE ? link.scale / constant : link.scale * constant;
        gather_operand(expressions, link, varying, chain);
        break;
    default:
        gather_operand(expressions, link, 0, chain);
        gather_operand(expressions, moved(link, node.offset, node.op == OP_ADD ? 1 : -1), 1, chain);
    }
}

static int compare_ints(const int *a, const int *b, int count) {
    for (int i = 0; i < count; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

static int compare_terms(const Link *a, const Link *b) {
    int order = compare_ints(&a->expression, &b->expression, 1);
    return order ? order : compare_ints(a->offset, b->offset, AXES);
}

static int by_order(const void *a, const void *b) {
    return compare_ints(((const Link *)a)->order, ((const Link *)b)->order, ORDERS);
}

static int by_term(const void *a, const void *b) {
    int order = compare_terms(a, b);
    return order ? order : by_order(a, b);
}

// A term whose weights cancel stays, as 0 * NaN is NaN.
static void merge_like_terms(Chain *chain) {
    qsort(chain->links, (size_t)chain->count, sizeof(Link), by_term);
    int kept = 1;
    for (int i = 1; i < chain->count; i++) {
        Link *last = &chain->links[kept - 1];
        if (compare_terms(last, &chain->links[i]) == 0) {
            last->weight += chain->links[i].weight;
            last->derived = true;
        } else {
            chain->links[kept++] = chain->links[i];
        }
    }
    chain->count = kept;
}

// The terms of one expression, at their various offsets.
typedef struct {
    int begin, end;
    int centre;                          // the derived term at offset 0, or -1
    long double sum, magnitude, largest; // of the weights, and the sum and largest of their sizes
} Group;

static Group group_at(const Chain *chain, int begin, int limit) {
    static const int origin[AXES] = {0};
    Group group = {.begin = begin, .end = begin, .centre = -1};
    for (; group.end < limit; group.end++) {
        const Link *link = &chain->links[group.end];
        if (link->expression != chain->links[begin].expression)
            break;
        group.sum += link->weight;
        group.magnitude += fabsl(link->weight);
        group.largest = fmaxl(group.largest, fabsl(link->weight));
        if (link->derived && compare_ints(link->offset, origin, AXES) == 0)
            group.centre = group.end;
    }
    return group;
}

static bool negligible(long double value, long double scale) {
    return fabsl(value) <= 0x1p-50L * scale;
}

// Takes a common factor out of differences and of plain averages. That costs no operation, and
// keeps a plain difference of a uniform field at exactly 0.
static bool factor_out(Chain *chain) {
    long double unit = INFINITY;
    bool balanced = true, level = true;
    for (int i = 0; i < chain->count; i++) {
        unit = fminl(unit, fabsl(chain->links[i].weight));
        level &= fabsl(chain->links[i].weight) == fabsl(chain->links[0].weight);
    }
    for (int begin = 0; begin < chain->count;) {
        Group group = group_at(chain, begin, chain->count);
        balanced &= negligible(group.sum, group.largest);
        level &= group.centre < 0;
        begin = group.end;
    }
    if (!(balanced || level) || chain->constant != 0 || chain->count < 2 || unit == 0)
        return false;
    int first = 0;
    for (int i = 0; i < chain->count; i++) {
        long double ratio = fabsl(chain->links[i].weight / unit);
        if (!(ratio <= 1024) || !negligible(ratio - roundl(ratio), ratio))
            return false;
        first = by_order(&chain->links[i], &chain->links[first]) < 0 ? i : first;
    }
    if (roundl(fabsl(chain->links[first].weight / unit)) != 1)
        return false;
    for (int i = 0; i < chain->count; i++)
        chain->links[i].weight = roundl(chain->links[i].weight / unit);
    chain->factor = unit;
    return true;
}

static long double rounded(long double weight, Type type) {
    return type == TYPE_F32 ? (float)weight : (double)weight;
}

// u + 1e-6 * laplacian(u): merged, the centre's weight would lose most of the small part's digits.
static void split_centre(Chain *chain, Group *group) {
    Link whole = chain->links[group->centre];
    whole.weight = roundl(2 * whole.weight) / 2;
    long double rest = chain->links[group->centre].weight - whole.weight;
    long double around = group->magnitude - fabsl(chain->links[group->centre].weight);
    if (rest == 0 || whole.weight == 0 || fabsl(whole.weight) > 2 ||
        fmaxl(fabsl(rest), around) >= 1.0L / 64)
        return;
    chain->links[group->centre].weight = rest;
    *group = group_at(chain, group->begin, group->end);
    // Terms that follow it are rounded to its size, so very small ones all go first.
    whole.order[ORDER_LATE] = 2;
    whole.order[ORDER_SLAB] = group->largest < 0x1p-12L ? INT32_MAX : whole.order[ORDER_SLAB];
    *APPEND(chain->links, chain->count) = whole;
}

// Rounds the weights around the centre, to multiples of `quantum` if it is not 0, and returns
// the centre's weight that keeps their sum.
static long double round_around_centre(Chain *chain, const Group *group, Type type,
                                       long double quantum) {
    long double centre = group->sum;
    for (int i = group->begin; i < group->end; i++) {
        long double *weight = &chain->links[i].weight;
        if (i == group->centre)
            continue;
        bool coarsen = quantum > 0 && fabsl(*weight) >= 256 * quantum;
        *weight = coarsen ? roundl(*weight / quantum) * quantum : rounded(*weight, type);
        centre -= *weight;
    }
    return centre;
}

// Weights that sum to 0 or 1 conserve the field's mean, and must still do so when rounded.
// Multiples of the largest weight's last place add up exactly.
static void keep_sum(Chain *chain, Group *group, Type type) {
    long double target = roundl(2 * group->sum) / 2;
    bool conserves = negligible(group->sum - target, fmaxl(group->largest, 0x1p-10L));
    if (conserves)
        group->sum = target;
    long double centre = round_around_centre(chain, group, type, 0);
    if (conserves && rounded(centre, type) != centre) {
        int exponent = 0;
        (void)frexpl(group->largest * (1 + 0x1p-16L), &exponent);
        int digits = type == TYPE_F32 ? FLT_MANT_DIG : DBL_MANT_DIG;
        centre = round_around_centre(chain, group, type, ldexpl(1, exponent - digits));
    }
    chain->links[group->centre].weight = centre;
}

static void place_links(const Expressions *expressions, Chain *chain) {
    int slab = grid_slab_axis(expressions->grid);
    for (int i = 0; i < chain->count; i++) {
        Link *link = &chain->links[i];
        link->order[ORDER_SLAB] =
            link->offset[slab] + expression_facts(expressions, link->expression).high[slab];
        link->order[ORDER_LATE] =
            (int)expression_node(expressions, link->expression).op != EXPR_FIELD;
        for (int axis = 0; axis < AXES; axis++)
            link->order[ORDER_X - axis] = link->offset[axis];
        link->alone = (i == 0 || link[-1].expression != link->expression) &&
                      (i + 1 == chain->count || link[1].expression != link->expression);
    }
}

void chain_collect(const Expressions *expressions, ExprId sum, Type type, Chain *chain) {
    *chain = (Chain){.factor = 1};
    gather(expressions, (Link){.expression = sum, .weight = 1, .scale = 1}, chain);
    if (chain->count == 0)
        return;
    for (const Link *link = chain->links; link < chain->links + chain->count; link++) {
        long double weight = fabsl(link->weight) > 1 ? link->weight : link->scale;
        if (expression_uses(expressions, link->expression, USES_FIELD) &&
            type_loses(type, weight) && type_loses(type, link->weight))
            chain->lost_weight = link->weight;
    }
    merge_like_terms(chain);
    place_links(expressions, chain);
    int merged = factor_out(chain) ? 0 : chain->count;
    for (int begin = 0; begin < merged;) {
        Group group = group_at(chain, begin, merged);
        if (group.centre >= 0 && isfinite(rounded(group.largest, type))) {
            split_centre(chain, &group);
            if (group.end - group.begin > 1)
                keep_sum(chain, &group, type);
        }
        begin = group.end;
    }
    qsort(chain->links, (size_t)chain->count, sizeof(Link), by_order);
}

static NodeId add_link(Typed *typed, Type type, NodeId sum, const Link *link) {
    double weight = (double)rounded(link->weight, type);
    NodeId value = typed_as(typed, link->value, type);
    if (fabs(weight) != 1) {
        NodeId factor = typed_number(typed, weight);
        return sum ? typed_apply(typed, OP_FMA, type, factor, value, sum)
                   : typed_binary(typed, OP_MULTIPLY, type, factor, value);
    }
    if (!sum)
        return weight > 0 ? value : typed_unary(typed, OP_NEGATE, type, value);
    Op op = weight > 0 ? OP_ADD : OP_SUBTRACT;
    // Copies of a flux must be rounded alike, so only a product that stands alone is fused.
    if (link->alone && algebra_is_product(typed, type, value))
        return algebra_add_product(typed, op, type, sum, value);
    Node so_far = typed_node(typed, sum);
    if (op == OP_ADD && so_far.op == OP_NEGATE)
        return typed_binary(typed, OP_SUBTRACT, type, value, so_far.operand[0]);
    return typed_binary(typed, op, type, sum, value);
}

NodeId chain_emit(const Chain *chain, Typed *typed, Type type) {
    NodeId sum = NO_NODE;
    if (chain->constant != 0 || chain->count == 0)
        sum = typed_number(typed, (double)chain->constant);
    for (int i = 0; i < chain->count; i++)
        sum = add_link(typed, type, sum, &chain->links[i]);
    return typed_binary(typed, OP_MULTIPLY, type, sum, typed_number(typed, (double)chain->factor));
}
