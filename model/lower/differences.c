#include "model/lower/differences.h"

#include <stdlib.h>

enum { MOST_RADIUS = HIGHEST_ORDER / 2 };

// Whole numbers over their least divisor, so that their sum is exactly 0. Weight k belongs to the
// pair of cells k out from the centre. None reaches 2^53.
typedef struct {
    int64_t divisor, weights[1 + MOST_RADIUS];
} Weights;

static int64_t greatest_divisor(int64_t a, int64_t b) {
    return b == 0 ? llabs(a) : greatest_divisor(b, a % b);
}

typedef struct {
    int64_t above, below;
} Fraction;

static Fraction times(Fraction fraction, int64_t above, int64_t below) {
    fraction = (Fraction){fraction.above * above, fraction.below * below};
    int64_t common =
        greatest_divisor(fraction.above, fraction.below) * (fraction.below < 0 ? -1 : 1);
    return (Fraction){fraction.above / common, fraction.below / common};
}

// How far pair k lies from the centre, in half cells.
static int64_t distance(Difference kind, int k) {
    return 2 * k - (kind >= DIFFERENCE_FORWARD);
}

// Richardson's extrapolation: the plain difference over each pair, weighted by Lagrange's
// polynomial in the square of its width, at width 0.
static Fraction pair_weight(Difference kind, int radius, int k) {
    int64_t own = distance(kind, k);
    Fraction weight =
        kind == DIFFERENCE_SECOND ? times((Fraction){4, 1}, 1, own * own) : (Fraction){1, own};
    for (int j = 1; j <= radius; j++) {
        int64_t other = distance(kind, j);
        if (j != k)
            weight = times(weight, other * other, other * other - own * own);
    }
    return weight;
}

static Weights find_weights(Difference kind, int radius) {
    Weights found = {.divisor = 1};
    for (int k = 1; k <= radius; k++) {
        int64_t below = pair_weight(kind, radius, k).below;
        found.divisor *= below / greatest_divisor(below, found.divisor);
    }
    for (int k = 1; k <= radius; k++) {
        Fraction weight = pair_weight(kind, radius, k);
        found.weights[k] = weight.above * (found.divisor / weight.below);
        found.weights[0] -= kind == DIFFERENCE_SECOND ? 2 * found.weights[k] : 0;
    }
    return found;
}

static Stencil make_stencil(Lowering *lowering, Difference kind, int axis, int radius,
                            const Weights *weights) {
    Tap *taps = arena_new(&lowering->scratch, 2 * (size_t)radius + 1, sizeof *taps);
    int count = 0;
    for (int k = -radius; k <= radius; k++) {
        int64_t weight = weights->weights[abs(k)];
        if (weight == 0)
            continue;
        taps[count].offset[axis] =
            k + (kind == DIFFERENCE_FORWARD && k < 0) - (kind == DIFFERENCE_BACKWARD && k > 0);
        taps[count++].weight = (double)(kind != DIFFERENCE_SECOND && k < 0 ? -weight : weight);
    }
    return (Stencil){.filter = {taps, count},
                     .derivative = kind == DIFFERENCE_SECOND ? 2 : 1,
                     .axis = axis,
                     .staggered = kind >= DIFFERENCE_FORWARD};
}

struct KnownDifference {
    int slot;       // of its stencil
    double divisor; // 0 until it is made
};

ExprId differences_apply(Lowering *lowering, Difference kind, int axis, int order, ExprId operand) {
    Expressions *expressions = &lowering->expressions;
    int radius = order / 2;
    if (!lowering->differences)
        lowering->differences = arena_new(&lowering->scratch, AXES * DIFFERENCE_KINDS * MOST_RADIUS,
                                          sizeof(KnownDifference));
    KnownDifference *known =
        &lowering->differences[(axis * DIFFERENCE_KINDS + (int)kind) * MOST_RADIUS + radius - 1];
    if (known->divisor == 0) {
        Weights weights = find_weights(kind, radius);
        known->slot = expression_add_stencil(expressions,
                                             make_stencil(lowering, kind, axis, radius, &weights));
        known->divisor = (double)weights.divisor;
    }
    ExprId sum = expression_stencil(expressions, known->slot, operand);
    double divisor = known->divisor;
    for (int i = 0; i < expressions->stencils[known->slot].derivative; i++)
        divisor *= expressions->grid->spacing[axis];
    return expression_binary(expressions, OP_DIVIDE, sum, expression_number(expressions, divisor));
}
