#include "model/ops.h"

#include <assert.h>

static const OpInfo ops[OP_COUNT] = {
    [OP_CONSTANT] = {NULL, 0, {0, 0}, {0}, {0}},
    [OP_INDEX] = {NULL, 0, {0, 0}, {0}, {0}},
    [OP_STEP] = {NULL, 0, {0, 0}, {0}, {0}},
    [OP_PASS] = {NULL, 0, {0, 0}, {0}, {0}},
    [OP_CLOCK] = {NULL, 0, {0, 0}, {0}, {0}},
    [OP_SCALAR] = {NULL, 0, {0, 0}, {0}, {0}},
    [OP_INJECT] = {NULL, 0, {1, 1}, {0}, {0}},
    [OP_LOAD] = {NULL, 0, {1, 1}, {0}, {0}},
    [OP_FILTER] = {NULL, 1, {1, 1}, {0}, {0}},
    [OP_LOOKUP] = {NULL, 1, {4, 4}, {"LOOK_UP(lookup_$s, $n, $0)", NULL}, {0}},
    [OP_UNIFORM] = {NULL, 3, {110, 110}, {"cusim_uniform$f($k, $0, $1, $2)", NULL}, {0}},
    [OP_NORMAL] = {NULL, 3, {160, 200}, {"cusim_normal$f($k, $0, $1, $2)", NULL}, {0}},
    [OP_CAST] = {NULL, 1, {1, 1}, {"($t)$0", NULL}, {0}},
    [OP_SELECT] = {NULL, 3, {1, 2}, {"$0 ? $1 : $2", NULL}, {0}},
    [OP_NOT] = {NULL, 1, {1, 1}, {"!$0", NULL}, {0}},
    [OP_AND] = {NULL, 2, {1, 1}, {"$0 & $1", NULL}, {0}},
    [OP_OR] = {NULL, 2, {1, 1}, {"$0 | $1", NULL}, {0}},
    [OP_LESS] = {NULL, 2, {1, 1}, {"$0 < $1", NULL}, {0}},
    [OP_LESS_EQUAL] = {NULL, 2, {1, 1}, {"$0 <= $1", NULL}, {0}},
    [OP_EQUAL] = {NULL, 2, {1, 1}, {"$0 == $1", NULL}, {0}},
    [OP_NOT_EQUAL] = {NULL, 2, {1, 1}, {"$0 != $1", NULL}, {0}},
    [OP_NEGATE] = {NULL, 1, {0, 0}, {"-$0", NULL}, {0}},
    [OP_ABS] = {"abs", 1, {0, 0}, {"fabs$f($0)", "lanes_abs"}, {"$0 < 0 ? -$0 : $0", "ints_abs"}},
    [OP_ADD] = {NULL, 2, {1, 1}, {"$0 + $1", NULL}, {0}},
    [OP_SUBTRACT] = {NULL, 2, {1, 1}, {"$0 - $1", NULL}, {0}},
    [OP_MULTIPLY] = {NULL, 2, {1, 1}, {"$0 * $1", NULL}, {0}},
    [OP_MOD] = {"mod",
                2,
                {40, 40},
                {"cusim_mod$f($0, $1)", "lanes_mod"},
                {"$1 & ($1 - 1) ? $0 % $1 + ($0 % $1 < 0 ? $1 : 0) : $0 & ($1 - 1)", NULL}},
    [OP_MIN] =
        {NULL, 2, {1, 5}, {"cusim_min$f($0, $1)", "lanes_min"}, {"$0 < $1 ? $0 : $1", "ints_min"}},
    [OP_MAX] =
        {NULL, 2, {1, 5}, {"cusim_max$f($0, $1)", "lanes_max"}, {"$0 > $1 ? $0 : $1", "ints_max"}},
    [OP_DIVIDE] = {NULL, 2, {10, 16}, {"$0 / $1", NULL}, {0}},
    [OP_FMA] = {NULL, 3, {1, 1}, {"fma$f($0, $1, $2)", "lanes_fma"}, {0}},
    [OP_SQRT] = {"sqrt", 1, {10, 16}, {"sqrt$f($0)", "lanes_sqrt"}, {0}},
    [OP_FLOOR] = {"floor", 1, {1, 1}, {"floor$f($0)", "lanes_floor"}, {0}},
    [OP_CEIL] = {"ceil", 1, {1, 1}, {"ceil$f($0)", "lanes_ceil"}, {0}},
    [OP_ROUND] = {"round", 1, {1, 1}, {"rint$f($0)", "lanes_round"}, {0}},
    [OP_SIGN] = {"sign", 1, {5, 5}, {"cusim_sign$f($0)", "lanes_sign"}, {0}},
    [OP_EXP] = {"exp", 1, {19, 28}, {"cusim_exp$f($0)", "lanes_exp"}, {0}},
    [OP_LOG] = {"log", 1, {26, 42}, {"cusim_log$f($0)", "lanes_log"}, {0}},
    [OP_LOG10] = {"log10", 1, {28, 44}, {"cusim_log10$f($0)", "lanes_log10"}, {0}},
    [OP_SIN] = {"sin", 1, {24, 32}, {"cusim_sin$f($0)", "lanes_sin"}, {0}},
    [OP_COS] = {"cos", 1, {24, 32}, {"cusim_cos$f($0)", "lanes_cos"}, {0}},
    [OP_TAN] = {"tan", 1, {38, 54}, {"cusim_tan$f($0)", "lanes_tan"}, {0}},
    [OP_ASIN] = {"asin", 1, {32, 48}, {"cusim_asin$f($0)", "lanes_asin"}, {0}},
    [OP_ACOS] = {"acos", 1, {34, 50}, {"cusim_acos$f($0)", "lanes_acos"}, {0}},
    [OP_ATAN] = {"atan", 1, {36, 54}, {"cusim_atan$f($0)", "lanes_atan"}, {0}},
    [OP_SINH] = {"sinh", 1, {40, 60}, {"cusim_sinh$f($0)", "lanes_sinh"}, {0}},
    [OP_COSH] = {"cosh", 1, {30, 46}, {"cusim_cosh$f($0)", "lanes_cosh"}, {0}},
    [OP_TANH] = {"tanh", 1, {36, 56}, {"cusim_tanh$f($0)", "lanes_tanh"}, {0}},
    [OP_ERF] = {"erf", 1, {28, 52}, {"cusim_erf$f($0)", "lanes_erf"}, {0}},
    [OP_ATAN2] = {"atan2", 2, {46, 68}, {"cusim_atan2$f($0, $1)", "lanes_atan2"}, {0}},
    [OP_POW] = {"pow", 2, {90, 120}, {"cusim_pow$f($0, $1)", "lanes_pow"}, {0}},
    [OP_HYPOT] = {"hypot", 2, {26, 42}, {"cusim_hypot$f($0, $1)", "lanes_hypot"}, {0}},
};

const OpInfo *op_info(Op op) {
    assert(op < OP_COUNT);
    return &ops[op];
}

OpForm op_form(Op op, Type type) {
    const OpInfo *info = op_info(op);
    return type == TYPE_INT && info->integer.text ? info->integer : info->form;
}

int op_cost(Op op, Type type) {
    enum { INTEGER_REMAINDER = 6 }; // by a constant, which compilers turn into products
    if (type == TYPE_INT && op == OP_MOD)
        return INTEGER_REMAINDER;
    return op_info(op)->cost[type == TYPE_F64];
}
