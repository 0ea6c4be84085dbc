#include "model/lower/linear_sum.h"

#include "model/lower/algebra.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// The parts of Term.order. A term waits for the last row or plane that it reads, and there it
// follows the plain fields.
enum { ORDER_SLAB, ORDER_LATE, ORDER_Z, ORDER_Y, ORDER_X, ORDER_WRITTEN, ORDERS };

static void gather(const Expressions *expressions, Term term, LinearSum *linear);

static void gather_operand(const Expressions *expressions, Term term, int operand,
                           LinearSum *linear) {
    ExprId parent = term.expression;
    term.expression = expression_node(expressions, parent).operand[operand];
    if (expression_is_constant(expressions, term.expression)) {
        linear->constant += term.weight * expression_node(expressions, term.expression).real;
    } else if (expression_opens(expressions, parent, term.expression)) {
        gather(expressions, term, linear);
    } else {
        if (!expression_uses(expressions, term.expression, USES_CELL))
            memset(term.offset, 0, sizeof term.offset);
        term.order[ORDER_WRITTEN] = linear->count;
        *APPEND(linear->terms, linear->count) = term;
    }
}

static Term moved(Term term, const int32_t offset[AXES], double weight) {
    for (int axis = 0; axis < AXES; axis++)
        term.offset[axis] += offset[axis];
    term.weight *= weight;
    term.scale *= weight;
    return term;
}

// Facts.parts bounds this recursion.
static void gather(const Expressions *expressions, Term term, LinearSum *linear) {
    Node node = expression_node(expressions, term.expression);
    int varying = expression_is_constant(expressions, node.operand[0]);
    double constant = expression_node(expressions, node.operand[!varying]).real;
    switch ((int)node.op) {
    case EXPR_STENCIL: {
        const Stencil *stencil = &expressions->stencils[node.slot];
        term.derived |= stencil->derivative > 0;
        for (int i = 0; i < stencil->filter.tap_count; i++) {
            const Tap *tap = &stencil->filter.taps[i];
            Term tapped = moved(term, tap->offset, tap->weight);
            if (stencil->derivative == 0)
                tapped.scale = term.scale * fmax(1, stencil->largest);
            gather_operand(expressions, tapped, 0, linear);
        }
        break;
    }
    case EXPR_SHIFT: gather_operand(expressions, moved(term, node.offset, 1), 0, linear); break;
    case OP_NEGATE: gather_operand(expressions, moved(term, node.offset, -1), 0, linear); break;
    case OP_MULTIPLY:
    case OP_DIVIDE:
        term.weight = node.op == OP_DIVIDE ? term.weight / constant : term.weight * constant;
        term.scale = node.op == OP_DIVIDE ? term.scale / constant : term.scale * constant;
        gather_operand(expressions, term, varying, linear);
        break;
    default:
        gather_operand(expressions, term, 0, linear);
        gather_operand(expressions, moved(term, node.offset, node.op == OP_ADD ? 1 : -1), 1,
                       linear);
    }
}

static int compare_ints(const int *a, const int *b, int count) {
    for (int i = 0; i < count; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

static int compare_terms(const Term *a, const Term *b) {
    int order = compare_ints(&a->expression, &b->expression, 1);
    return order ? order : compare_ints(a->offset, b->offset, AXES);
}

static int by_order(const void *a, const void *b) {
    return compare_ints(((const Term *)a)->order, ((const Term *)b)->order, ORDERS);
}

static int by_term(const void *a, const void *b) {
    int order = compare_terms(a, b);
    return order ? order : by_order(a, b);
}

// A term whose weights cancel stays, as 0 * NaN is NaN.
static void merge_like_terms(LinearSum *linear) {
    qsort(linear->terms, (size_t)linear->count, sizeof(Term), by_term);
    int kept = 1;
    for (int i = 1; i < linear->count; i++) {
        Term *last = &linear->terms[kept - 1];
        if (compare_terms(last, &linear->terms[i]) == 0) {
            last->weight += linear->terms[i].weight;
            last->derived = true;
        } else {
            linear->terms[kept++] = linear->terms[i];
        }
    }
    linear->count = kept;
}

// The terms of one expression, at their various offsets.
typedef struct {
    int begin, end;
    int centre;                          // the derived term at offset 0, or -1
    long double sum, magnitude, largest; // of the weights, and the sum and largest of their sizes
} Group;

static Group group_at(const LinearSum *linear, int begin, int limit) {
    static const int origin[AXES] = {0};
    Group group = {.begin = begin, .end = begin, .centre = -1};
    for (; group.end < limit; group.end++) {
        const Term *term = &linear->terms[group.end];
        if (term->expression != linear->terms[begin].expression)
            break;
        group.sum += term->weight;
        group.magnitude += fabsl(term->weight);
        group.largest = fmaxl(group.largest, fabsl(term->weight));
        if (term->derived && compare_ints(term->offset, origin, AXES) == 0)
            group.centre = group.end;
    }
    return group;
}

static bool negligible(long double value, long double scale) {
    return fabsl(value) <= 0x1p-50L * scale;
}

// Takes a common factor out of differences and of plain averages. That costs no operation, and
// keeps a plain difference of a uniform field at exactly 0.
static bool factor_out(LinearSum *linear) {
    long double unit = INFINITY;
    bool balanced = true, level = true;
    for (int i = 0; i < linear->count; i++) {
        unit = fminl(unit, fabsl(linear->terms[i].weight));
        level &= fabsl(linear->terms[i].weight) == fabsl(linear->terms[0].weight);
    }
    for (int begin = 0; begin < linear->count;) {
        Group group = group_at(linear, begin, linear->count);
        balanced &= negligible(group.sum, group.largest);
        level &= group.centre < 0;
        begin = group.end;
    }
    if (!(balanced || level) || linear->constant != 0 || linear->count < 2 || unit == 0)
        return false;
    int first = 0;
    for (int i = 0; i < linear->count; i++) {
        long double ratio = fabsl(linear->terms[i].weight / unit);
        if (!(ratio <= 1024) || !negligible(ratio - roundl(ratio), ratio))
            return false;
        first = by_order(&linear->terms[i], &linear->terms[first]) < 0 ? i : first;
    }
    if (roundl(fabsl(linear->terms[first].weight / unit)) != 1)
        return false;
    for (int i = 0; i < linear->count; i++)
        linear->terms[i].weight = roundl(linear->terms[i].weight / unit);
    linear->factor = unit;
    return true;
}

static long double rounded(long double weight, Type type) {
    return type == TYPE_F32 ? (float)weight : (double)weight;
}

// u + 1e-6 * laplacian(u): merged, the centre's weight would lose most of the small part's digits.
static void split_centre(LinearSum *linear, Group *group) {
    Term whole = linear->terms[group->centre];
    whole.weight = roundl(2 * whole.weight) / 2;
    long double rest = linear->terms[group->centre].weight - whole.weight;
    long double around = group->magnitude - fabsl(linear->terms[group->centre].weight);
    if (rest == 0 || whole.weight == 0 || fabsl(whole.weight) > 2 ||
        fmaxl(fabsl(rest), around) >= 1.0L / 64)
        return;
    linear->terms[group->centre].weight = rest;
    *group = group_at(linear, group->begin, group->end);
    // Terms that follow it are rounded to its size, so very small ones all go first.
    whole.order[ORDER_LATE] = 2;
    whole.order[ORDER_SLAB] = group->largest < 0x1p-12L ? INT32_MAX : whole.order[ORDER_SLAB];
    *APPEND(linear->terms, linear->count) = whole;
}

// Rounds the weights around the centre, to multiples of `quantum` if it is not 0, and returns
// the centre's weight that keeps their sum.
static long double round_around_centre(LinearSum *linear, const Group *group, Type type,
                                       long double quantum) {
    long double centre = group->sum;
    for (int i = group->begin; i < group->end; i++) {
        long double *weight = &linear->terms[i].weight;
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
static void keep_sum(LinearSum *linear, Group *group, Type type) {
    long double target = roundl(2 * group->sum) / 2;
    bool conserves = negligible(group->sum - target, fmaxl(group->largest, 0x1p-10L));
    if (conserves)
        group->sum = target;
    long double centre = round_around_centre(linear, group, type, 0);
    if (conserves && rounded(centre, type) != centre) {
        int exponent = 0;
        (void)frexpl(group->largest * (1 + 0x1p-16L), &exponent);
        int digits = type == TYPE_F32 ? FLT_MANT_DIG : DBL_MANT_DIG;
        centre = round_around_centre(linear, group, type, ldexpl(1, exponent - digits));
    }
    linear->terms[group->centre].weight = centre;
}

static void place_terms(const Expressions *expressions, LinearSum *linear) {
    int slab = grid_slab_axis(expressions->grid);
    for (int i = 0; i < linear->count; i++) {
        Term *term = &linear->terms[i];
        term->order[ORDER_SLAB] =
            term->offset[slab] + expression_facts(expressions, term->expression).high[slab];
        term->order[ORDER_LATE] =
            (int)expression_node(expressions, term->expression).op != EXPR_FIELD;
        for (int axis = 0; axis < AXES; axis++)
            term->order[ORDER_X - axis] = term->offset[axis];
        term->alone = (i == 0 || term[-1].expression != term->expression) &&
                      (i + 1 == linear->count || term[1].expression != term->expression);
    }
}

void linear_sum_collect(const Expressions *expressions, ExprId sum, Type type, LinearSum *linear) {
    *linear = (LinearSum){.factor = 1};
    gather(expressions, (Term){.expression = sum, .weight = 1, .scale = 1}, linear);
    if (linear->count == 0)
        return;
    for (const Term *term = linear->terms; term < linear->terms + linear->count; term++) {
        long double weight = fabsl(term->weight) > 1 ? term->weight : term->scale;
        if (expression_uses(expressions, term->expression, USES_FIELD) &&
            type_loses(type, weight) && type_loses(type, term->weight))
            linear->lost_weight = term->weight;
    }
    merge_like_terms(linear);
    place_terms(expressions, linear);
    int merged = factor_out(linear) ? 0 : linear->count;
    for (int begin = 0; begin < merged;) {
        Group group = group_at(linear, begin, merged);
        if (group.centre >= 0 && isfinite(rounded(group.largest, type))) {
            split_centre(linear, &group);
            if (group.end - group.begin > 1)
                keep_sum(linear, &group, type);
        }
        begin = group.end;
    }
    qsort(linear->terms, (size_t)linear->count, sizeof(Term), by_order);
}

static NodeId add_term(Typed *typed, Type type, NodeId sum, const Term *term) {
    double weight = (double)rounded(term->weight, type);
    NodeId value = typed_as(typed, term->value, type);
    if (fabs(weight) != 1) {
        NodeId factor = typed_number(typed, weight);
        return sum ? typed_apply(typed, OP_FMA, type, factor, value, sum)
                   : typed_binary(typed, OP_MULTIPLY, type, factor, value);
    }
    if (!sum)
        return weight > 0 ? value : typed_unary(typed, OP_NEGATE, type, value);
    Op op = weight > 0 ? OP_ADD : OP_SUBTRACT;
    // Copies of a flux must be rounded alike, so only a product that stands alone is fused.
    if (term->alone && algebra_is_product(typed, type, value))
        return algebra_add_product(typed, op, type, sum, value);
    Node so_far = typed_node(typed, sum);
    if (op == OP_ADD && so_far.op == OP_NEGATE)
        return typed_binary(typed, OP_SUBTRACT, type, value, so_far.operand[0]);
    return typed_binary(typed, op, type, sum, value);
}

NodeId linear_sum_emit(const LinearSum *linear, Typed *typed, Type type) {
    NodeId sum = NO_NODE;
    if (linear->constant != 0 || linear->count == 0)
        sum = typed_number(typed, (double)linear->constant);
    for (int i = 0; i < linear->count; i++)
        sum = add_term(typed, type, sum, &linear->terms[i]);
    return typed_binary(typed, OP_MULTIPLY, type, sum, typed_number(typed, (double)linear->factor));
}
