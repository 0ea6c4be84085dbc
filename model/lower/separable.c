#include "model/lower/separable.h"

#include <math.h>

// These decide bits, so they must not change lightly. The searches stop after so many nodes, and a
// shape's bound must lie within this factor of 1: far from 2^127, with room for a loose bound.
enum { MOST_VISITS = 400 };
static const double widest_shape = 0x1p20;

enum { VARIES_IN_SPACE = 1, VARIES_IN_TIME = 2 };

typedef struct {
    double low, high;
    unsigned varies;
} Bounds;

typedef struct {
    Typed *typed;
    int visits;
    NodeId amplitude, shape; // the products of the factors so far, or NO_NODE
    double size;             // a bound on the shape
    unsigned varies;
} Splitter;

static Bounds product_bounds(Bounds a, Bounds b) {
    double corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    Bounds product = {INFINITY, -INFINITY, 0};
    for (int i = 0; i < 4; i++) {
        product.low = fmin(product.low, isnan(corners[i]) ? 0 : corners[i]);
        product.high = fmax(product.high, isnan(corners[i]) ? 0 : corners[i]);
    }
    return product;
}

static Bounds size_bounds(Bounds a) {
    return (Bounds){fmax(0, fmax(a.low, -a.high)), fmax(-a.low, a.high), 0};
}

static Bounds operation_bounds(const Node *node, Bounds a, Bounds b, Bounds c) {
    Op op = node->op;
    switch (op) {
    case OP_CAST: return a;
    case OP_SELECT: return (Bounds){fmin(b.low, c.low), fmax(b.high, c.high), 0};
    case OP_NEGATE: return (Bounds){-a.high, -a.low, 0};
    case OP_ABS: return size_bounds(a);
    case OP_ADD: return (Bounds){a.low + b.low, a.high + b.high, 0};
    case OP_SUBTRACT: return (Bounds){a.low - b.high, a.high - b.low, 0};
    case OP_MULTIPLY:
        return node->operand[0] == node->operand[1] ? product_bounds(size_bounds(a), size_bounds(a))
                                                    : product_bounds(a, b);
    case OP_MIN:
    case OP_MAX: return (Bounds){op_fold(op, a.low, b.low, 0), op_fold(op, a.high, b.high, 0), 0};
    case OP_HYPOT: return (Bounds){0, size_bounds(a).high + size_bounds(b).high, 0};
    case OP_SQRT: return (Bounds){sqrt(fmax(0, a.low)), sqrt(fmax(0, a.high)), 0};
    case OP_EXP: return (Bounds){op_fold(op, a.low, 0, 0), op_fold(op, a.high, 0, 0), 0};
    case OP_COSH: return (Bounds){1, op_fold(op, size_bounds(a).high, 0, 0), 0};
    case OP_SIGN:
    case OP_SIN:
    case OP_COS:
    case OP_TANH:
    case OP_ERF: return (Bounds){-1, 1, 0};
    default: break;
    }
    if (op == OP_DIVIDE && (b.low > 0 || b.high < 0))
        return product_bounds(a, (Bounds){1 / b.high, 1 / b.low, 0});
    return node->type == TYPE_BOOL ? (Bounds){0, 1, 0} : (Bounds){-INFINITY, INFINITY, 0};
}

static Bounds find_bounds(Splitter *splitter, NodeId id) {
    Node node = typed_node(splitter->typed, id);
    Range range = splitter->typed->ranges[id];
    double value;
    if (typed_is_constant(splitter->typed, id, &value))
        return (Bounds){value, value, 0};
    if (node.op == OP_INDEX)
        return (Bounds){range.low, range.high, VARIES_IN_SPACE};
    if (!node.operand[0] || ++splitter->visits > MOST_VISITS)
        return (Bounds){-INFINITY, INFINITY,
                        VARIES_IN_TIME | (node.operand[0] ? VARIES_IN_SPACE : 0)};
    Bounds operands[MAX_OPERANDS] = {{0}};
    for (int i = 0; i < MAX_OPERANDS && node.operand[i]; i++)
        operands[i] = i && node.operand[i] == node.operand[0]
                          ? operands[0]
                          : find_bounds(splitter, node.operand[i]);
    Bounds own = range.whole ? (Bounds){range.low, range.high, 0}
                             : operation_bounds(&node, operands[0], operands[1], operands[2]);
    if (!(own.low <= own.high))
        own = (Bounds){-INFINITY, INFINITY, 0};
    own.varies = operands[0].varies | operands[1].varies | operands[2].varies;
    return own;
}

static void gather(Typed *typed, NodeId *product, Op op, NodeId factor) {
    *product =
        typed_binary(typed, op, TYPE_F64, *product ? *product : typed_number(typed, 1), factor);
}

// Sorts the factors of a product. Returns false if one varies in both space and time.
static bool sort_factors(Splitter *splitter, NodeId id, bool builds) {
    Node node = typed_node(splitter->typed, id);
    splitter->visits = 0;
    Bounds bounds = find_bounds(splitter, id);
    if (bounds.varies == (VARIES_IN_SPACE | VARIES_IN_TIME)) {
        bool divides = node.op == OP_DIVIDE &&
                       !(find_bounds(splitter, node.operand[1]).varies & VARIES_IN_SPACE);
        if (splitter->visits > MOST_VISITS || node.type != TYPE_F64 ||
            (node.op != OP_MULTIPLY && node.op != OP_NEGATE && !divides) ||
            !sort_factors(splitter, node.operand[0], builds))
            return false;
        if (node.op == OP_MULTIPLY)
            return sort_factors(splitter, node.operand[1], builds);
        if (builds)
            gather(splitter->typed, &splitter->amplitude, OP_DIVIDE,
                   divides ? node.operand[1] : typed_number(splitter->typed, -1));
        return true;
    }
    NodeId *product = bounds.varies == VARIES_IN_SPACE ? &splitter->shape : &splitter->amplitude;
    splitter->size *= bounds.varies == VARIES_IN_SPACE ? size_bounds(bounds).high : 1;
    splitter->varies |= bounds.varies;
    if (builds && *product)
        gather(splitter->typed, product, OP_MULTIPLY, id);
    else if (builds)
        *product = id;
    return true;
}

NodeId separable_product(Typed *typed, NodeId id) {
    Splitter splitter = {typed, .size = 1};
    if (!sort_factors(&splitter, id, false) ||
        splitter.varies != (VARIES_IN_SPACE | VARIES_IN_TIME) ||
        !(splitter.size <= widest_shape && splitter.size >= 1 / widest_shape))
        return id;
    sort_factors(&splitter, id, true);
    return typed_binary(typed, OP_MULTIPLY, TYPE_F32, typed_as(typed, splitter.shape, TYPE_F32),
                        typed_as(typed, splitter.amplitude, TYPE_F32));
}
