// What each operation of the graph means.
#include "model/elementary.h"
#include "model/graph.h"

#include <assert.h>

static int64_t apply_integer(Op op, int64_t a, int64_t b) {
    switch (op) {
    case OP_NOT: return !a;
    case OP_AND: return a && b;
    case OP_OR: return a || b;
    case OP_LESS: return a < b;
    case OP_LESS_EQUAL: return a <= b;
    case OP_EQUAL: return a == b;
    case OP_NOT_EQUAL: return a != b;
    case OP_NEGATE: return -a;
    case OP_ABS: return a < 0 ? -a : a;
    case OP_ADD: return a + b;
    case OP_SUBTRACT: return a - b;
    case OP_MULTIPLY: return a * b;
    case OP_MOD: return cusim_wrap(a, b);
    case OP_MIN: return a < b ? a : b;
    case OP_MAX: return a > b ? a : b;
    default: assert(op == OP_CAST); return a;
    }
}

static bool compare_reals(Op op, double a, double b) {
    switch (op) {
    case OP_LESS: return a < b;
    case OP_LESS_EQUAL: return a <= b;
    case OP_EQUAL: return a == b;
    default: assert(op == OP_NOT_EQUAL); return a != b;
    }
}

#define DEFINE_APPLY_REAL(real, f)                                                                 \
    static real apply_real##f(Op op, real a, real b, real c) {                                     \
        switch (op) {                                                                              \
        case OP_NEGATE: return -a;                                                                 \
        case OP_ABS: return fabs##f(a);                                                            \
        case OP_ADD: return a + b;                                                                 \
        case OP_SUBTRACT: return a - b;                                                            \
        case OP_MULTIPLY: return a * b;                                                            \
        case OP_MOD: return cusim_mod##f(a, b);                                                    \
        case OP_MIN: return cusim_min##f(a, b);                                                    \
        case OP_MAX: return cusim_max##f(a, b);                                                    \
        case OP_DIVIDE: return a / b;                                                              \
        case OP_FMA: return fma##f(a, b, c);                                                       \
        case OP_SQRT: return sqrt##f(a);                                                           \
        case OP_FLOOR: return floor##f(a);                                                         \
        case OP_CEIL: return ceil##f(a);                                                           \
        case OP_ROUND: return rint##f(a);                                                          \
        case OP_SIGN: return cusim_sign##f(a);                                                     \
        case OP_EXP: return cusim_exp##f(a);                                                       \
        case OP_LOG: return cusim_log##f(a);                                                       \
        case OP_LOG10: return cusim_log10##f(a);                                                   \
        case OP_SIN: return cusim_sin##f(a);                                                       \
        case OP_COS: return cusim_cos##f(a);                                                       \
        case OP_TAN: return cusim_tan##f(a);                                                       \
        case OP_ASIN: return cusim_asin##f(a);                                                     \
        case OP_ACOS: return cusim_acos##f(a);                                                     \
        case OP_ATAN: return cusim_atan##f(a);                                                     \
        case OP_SINH: return cusim_sinh##f(a);                                                     \
        case OP_COSH: return cusim_cosh##f(a);                                                     \
        case OP_TANH: return cusim_tanh##f(a);                                                     \
        case OP_ERF: return cusim_erf##f(a);                                                       \
        case OP_ATAN2: return cusim_atan2##f(a, b);                                                \
        case OP_POW: return cusim_pow##f(a, b);                                                    \
        case OP_HYPOT: return cusim_hypot##f(a, b);                                                \
        default: assert(op == OP_CAST); return a;                                                  \
        }                                                                                          \
    }

DEFINE_APPLY_REAL(float, f)
DEFINE_APPLY_REAL(double, )

static double draw_noise(const Node *node, int64_t cell, int64_t step, int64_t pass) {
    uint64_t key = (uint64_t)node->integer;
    if (node->type == TYPE_F32)
        return node->op == OP_UNIFORM ? cusim_uniformf(key, cell, step, pass)
                                      : cusim_normalf(key, cell, step, pass);
    return node->op == OP_UNIFORM ? cusim_uniform(key, cell, step, pass)
                                  : cusim_normal(key, cell, step, pass);
}

Value node_apply(const Node *node, Type operand_type, const Value operands[MAX_OPERANDS]) {
    Value a = operands[0], b = operands[1], c = operands[2];
    if (node->op == OP_SELECT)
        return a.integer ? b : c;
    if (node->op == OP_UNIFORM || node->op == OP_NORMAL)
        return (Value){.real = draw_noise(node, a.integer, b.integer, c.integer)};
    if (!type_is_real(node->type))
        return (Value){.integer = type_is_real(operand_type)
                                      ? compare_reals(node->op, a.real, b.real)
                                      : apply_integer(node->op, a.integer, b.integer)};
    if (!type_is_real(operand_type))
        return (Value){.real = node->type == TYPE_F32 ? (float)a.integer : (double)a.integer};
    if (node->type == TYPE_F32)
        return (Value){.real = apply_realf(node->op, (float)a.real, (float)b.real, (float)c.real)};
    return (Value){.real = apply_real(node->op, a.real, b.real, c.real)};
}
