#include "model/lower/typed.h"

#include "base/memory.h"
#include "model/points.h"

#include <math.h>

// Up to here, ints and float64 agree.
static const double largest_whole = 0x1p53;

// Bounds the search of a tree of selects.
enum { MOST_NESTED_CHOICES = 6 };

double op_fold(Op op, double a, double b, double c) {
    if (op == OP_NOT || op == OP_AND || op == OP_OR) {
        Value truths[MAX_OPERANDS] = {{.integer = a != 0}, {.integer = b != 0}};
        return (double)node_apply(&(Node){.op = op, .type = TYPE_BOOL}, TYPE_BOOL, truths).integer;
    }
    // These two are then correctly rounded, as they are in a kernel.
    if (op == OP_POW && (b == 2 || (b == 0.5 && a > 0)))
        return b == 2 ? a * a : sqrt(a);
    Node node = {.op = op, .type = op_gives_truth(op) ? TYPE_BOOL : TYPE_F64};
    Value value = node_apply(&node, TYPE_F64, (Value[]){{.real = a}, {.real = b}, {.real = c}});
    return op_gives_truth(op) ? (double)value.integer : value.real;
}

static NodeId add_with_range(Typed *typed, Node node, Range range) {
    NodeId id = graph_add(typed->graph, node);
    typed->operations += typed->range_count <= id && op_is_operation(node.op);
    while (typed->range_count <= id)
        *APPEND(typed->ranges, typed->range_count) = (Range){0};
    if (range.whole)
        typed->ranges[id] = range;
    return id;
}

NodeId typed_add(Typed *typed, Node node) {
    return add_with_range(typed, node, (Range){0});
}

NodeId typed_counter(Typed *typed, Op op, int slot, double bound) {
    return add_with_range(typed, (Node){.op = op, .type = TYPE_INT, .slot = slot},
                          (Range){true, op == OP_INDEX ? -bound : 0, bound});
}

NodeId typed_point(Typed *typed) {
    return add_with_range(typed, (Node){.op = OP_INDEX, .type = TYPE_INT, .integer = 1},
                          (Range){true, 0, MOST_POINTS});
}

static NodeId add_constant(Typed *typed, Type type, double value) {
    Node node = {.op = OP_CONSTANT, .type = type};
    if (type_is_real(type))
        node.real = value = isnan(value) ? NAN : type == TYPE_F32 ? (float)value : value;
    else
        node.integer = (int64_t)value;
    bool whole =
        value == floor(value) && fabs(value) < largest_whole && (value != 0 || !signbit(value));
    return add_with_range(typed, node, (Range){whole, value, value});
}

NodeId typed_number(Typed *typed, double value) {
    return add_constant(typed, TYPE_F64, value);
}

bool typed_is_constant(const Typed *typed, NodeId id, double *value) {
    Node node = typed_node(typed, id);
    *value = type_is_real(node.type) ? node.real : (double)node.integer;
    return node.op == OP_CONSTANT;
}

bool type_loses(Type type, long double value) {
    float single = (float)value;
    return type == TYPE_F32 && value != 0 && isfinite(value) && (single == 0 || isinf(single));
}

// Whether a float64 node is an int or a truth of at most this size.
static bool is_small_whole(const Typed *typed, NodeId id, double size) {
    Node node = typed_node(typed, id);
    Range range = typed->ranges[node.operand[0]];
    return node.op == OP_CAST && (typed_node(typed, node.operand[0]).type == TYPE_BOOL ||
                                  (range.whole && fmax(-range.low, range.high) <= size));
}

static bool fits_float32(const Typed *typed, NodeId id) {
    Node node = typed_node(typed, id);
    return id == NO_NODE || is_small_whole(typed, id, 0x1p24) ||
           (node.op == OP_CONSTANT && (float)node.real == node.real);
}

static bool is_amplitude(const Typed *typed, NodeId id) {
    Node node = typed_node(typed, id);
    return node.op == OP_CLOCK || (node.op == OP_CONSTANT && isfinite((float)node.real));
}

// Whether rounding a float64 node's operands and computing in float32 gives its rounded value, and
// leaves a cell nothing to compute in float64. Rounding twice is harmless after one basic
// operation, since float64 has more than twice the digits (Figueroa, 1995).
static bool computes_in_float32(const Typed *typed, NodeId id, int depth) {
    Node node = typed_node(typed, id);
    NodeId a = node.operand[0], b = node.operand[1];
    switch (node.op) {
    case OP_SELECT:
        for (const NodeId *branch = node.operand + 1; branch < node.operand + 3; branch++)
            if (typed_node(typed, *branch).operand[0] && !fits_float32(typed, *branch) &&
                !(depth > 0 && computes_in_float32(typed, *branch, depth - 1)))
                return false;
        return true;
    case OP_MULTIPLY:
        return (is_small_whole(typed, a, 1) && is_amplitude(typed, b)) ||
               (is_small_whole(typed, b, 1) && is_amplitude(typed, a)) ||
               (fits_float32(typed, a) && fits_float32(typed, b));
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_DIVIDE:
    case OP_SQRT: return fits_float32(typed, a) && fits_float32(typed, b);
    default: return false;
    }
}

NodeId typed_narrow(Typed *typed, NodeId id, Type real) {
    return typed_node(typed, id).type == TYPE_F64 ? typed_as(typed, id, real) : id;
}

NodeId typed_as(Typed *typed, NodeId id, Type type) {
    if (id == NO_NODE || typed_node(typed, id).type == type)
        return id;
    Node node = typed_node(typed, id);
    double value = 0;
    if (typed_is_constant(typed, id, &value))
        return add_constant(typed, type, type == TYPE_BOOL ? value != 0 : value);
    if (type == TYPE_BOOL)
        return typed_binary(typed, OP_NOT_EQUAL, node.type, id, typed_number(typed, 0));
    // A cast that lost nothing need not be made first.
    if (node.op == OP_CAST &&
        (node.type != TYPE_F32 || typed_node(typed, node.operand[0]).type == TYPE_BOOL))
        return typed_as(typed, node.operand[0], type);
    if (type == TYPE_F32 && node.type == TYPE_F64 &&
        computes_in_float32(typed, id, MOST_NESTED_CHOICES)) {
        node.type = type;
        for (int i = node.op == OP_SELECT; i < MAX_OPERANDS; i++)
            node.operand[i] = typed_as(typed, node.operand[i], type);
        return typed_add(typed, node);
    }
    return add_with_range(typed, (Node){.op = OP_CAST, .type = type, .operand = {id}},
                          type == TYPE_INT ? typed->ranges[id] : (Range){0});
}

static Range product_range(Range a, Range b) {
    double corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    return (Range){true, fmin(fmin(corners[0], corners[1]), fmin(corners[2], corners[3])),
                   fmax(fmax(corners[0], corners[1]), fmax(corners[2], corners[3]))};
}

// The range of an operation on whole operands; not whole if ints cannot do it.
static Range whole_range(Op op, Range a, Range b) {
    switch (op) {
    case OP_NEGATE: return (Range){true, -a.high, -a.low};
    case OP_ABS: return (Range){true, 0, fmax(-a.low, a.high)};
    case OP_ADD: return (Range){true, a.low + b.low, a.high + b.high};
    case OP_SUBTRACT: return (Range){true, a.low - b.high, a.high - b.low};
    case OP_MULTIPLY: return product_range(a, b);
    case OP_MOD: return (Range){b.low > 0, 0, b.high - 1};
    case OP_MIN: return (Range){true, fmin(a.low, b.low), fmin(a.high, b.high)};
    case OP_MAX: return (Range){true, fmax(a.low, b.low), fmax(a.high, b.high)};
    default: return (Range){op_gives_truth(op), 0, 1};
    }
}

static bool is_whole(const Typed *typed, NodeId id) {
    return id == NO_NODE || typed->ranges[id].whole;
}

static NodeId choose(Typed *typed, Type real, NodeId test, NodeId yes, NodeId no) {
    double value = 0;
    if (typed_is_constant(typed, test, &value))
        return value != 0 ? yes : no;
    test = typed_as(typed, test, TYPE_BOOL);
    Type yes_type = typed_node(typed, yes).type, no_type = typed_node(typed, no).type;
    Range a = typed->ranges[yes], b = typed->ranges[no];
    bool whole = is_whole(typed, test) && a.whole && b.whole;
    Type type = real;
    if (yes_type == TYPE_BOOL && no_type == TYPE_BOOL)
        type = TYPE_BOOL;
    else if (whole && (yes_type == TYPE_INT || no_type == TYPE_INT))
        type = TYPE_INT;
    yes = typed_as(typed, yes, type);
    no = typed_as(typed, no, type);
    return add_with_range(
        typed, (Node){.op = OP_SELECT, .type = type, .operand = {test, yes, no}},
        (Range){whole && !type_is_real(type), fmin(a.low, b.low), fmax(a.high, b.high)});
}

// An int is below a fraction if it is below the next whole number, and so on.
static void round_bound(Typed *typed, Op op, NodeId *left, NodeId *right) {
    double value = 0;
    if (is_whole(typed, *left) && typed_is_constant(typed, *right, &value))
        *right = typed_number(typed, (op == OP_LESS ? ceil(value) : floor(value)) + 0.0);
    else if (is_whole(typed, *right) && typed_is_constant(typed, *left, &value))
        *left = typed_number(typed, (op == OP_LESS ? floor(value) : ceil(value)) + 0.0);
}

// The result where one operand decides it or leaves the other as it is, else NO_NODE.
static NodeId shortcut(Typed *typed, Op op, NodeId a, NodeId b) {
    bool rounds = op == OP_FLOOR || op == OP_CEIL || op == OP_ROUND;
    if (rounds && is_whole(typed, a))
        return a;
    double value = 0;
    bool logic = op == OP_AND || op == OP_OR;
    if (logic && typed_is_constant(typed, a, &value))
        return (value != 0) == (op == OP_AND) ? b : a;
    if (!b || !typed_is_constant(typed, b, &value))
        return NO_NODE;
    if (logic)
        return (value != 0) == (op == OP_AND) ? a : b;
    bool keeps = op == OP_MULTIPLY ? value == 1 : op == OP_ADD && value == 0 && is_whole(typed, a);
    return keeps ? a : NO_NODE;
}

NodeId typed_apply(Typed *typed, Op op, Type real, NodeId a, NodeId b, NodeId c) {
    if (op == OP_SELECT)
        return choose(typed, real, a, b, c);
    double values[MAX_OPERANDS] = {0};
    bool constant_b = typed_is_constant(typed, b, &values[1]);
    if (typed_is_constant(typed, a, &values[0]) && constant_b &&
        typed_is_constant(typed, c, &values[2]))
        return typed_number(typed, op_fold(op, values[0], values[1], values[2]));
    NodeId known = shortcut(typed, op, a, b);
    if (known)
        return known;
    if (op == OP_LESS || op == OP_LESS_EQUAL)
        round_bound(typed, op, &a, &b);

    Range range = {0};
    if (is_whole(typed, a) && is_whole(typed, b) && (op != OP_MOD || constant_b))
        range = whole_range(op, typed->ranges[a], typed->ranges[b]);
    range.whole &= fmax(-range.low, range.high) < largest_whole;
    Type type = range.whole ? TYPE_INT : real;
    if (op == OP_NOT || op == OP_AND || op == OP_OR)
        type = TYPE_BOOL;
    Node node = {.op = op, .type = op_gives_truth(op) ? TYPE_BOOL : type};
    node.operand[0] = typed_as(typed, a, type);
    node.operand[1] = typed_as(typed, b, type);
    node.operand[2] = typed_as(typed, c, type);
    return add_with_range(typed, node, range);
}
