#include "kernels/emit.h"

#include "kernels/embedded.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

// $0, $1 and $2 are operands, $f is "f" for float, $t the type and $k the noise key.
static const char *const real_forms[OP_COUNT] = {
    [OP_UNIFORM] = "cusim_uniform$f($k, $0, $1, $2)",
    [OP_NORMAL] = "cusim_normal$f($k, $0, $1, $2)",
    [OP_CAST] = "($t)$0",
    [OP_SELECT] = "$0 ? $1 : $2",
    [OP_NOT] = "!$0",
    [OP_AND] = "$0 & $1",
    [OP_OR] = "$0 | $1",
    [OP_LESS] = "$0 < $1",
    [OP_LESS_EQUAL] = "$0 <= $1",
    [OP_EQUAL] = "$0 == $1",
    [OP_NOT_EQUAL] = "$0 != $1",
    [OP_NEGATE] = "-$0",
    [OP_ABS] = "fabs$f($0)",
    [OP_ADD] = "$0 + $1",
    [OP_SUBTRACT] = "$0 - $1",
    [OP_MULTIPLY] = "$0 * $1",
    [OP_MOD] = "cusim_mod$f($0, $1)",
    [OP_MIN] = "cusim_min$f($0, $1)",
    [OP_MAX] = "cusim_max$f($0, $1)",
    [OP_DIVIDE] = "$0 / $1",
    [OP_FMA] = "fma$f($0, $1, $2)",
    [OP_SQRT] = "sqrt$f($0)",
    [OP_FLOOR] = "floor$f($0)",
    [OP_CEIL] = "ceil$f($0)",
    [OP_ROUND] = "rint$f($0)",
    [OP_SIGN] = "cusim_sign$f($0)",
    [OP_EXP] = "exp$f($0)",
    [OP_LOG] = "log$f($0)",
    [OP_LOG10] = "log10$f($0)",
    [OP_SIN] = "sin$f($0)",
    [OP_COS] = "cos$f($0)",
    [OP_TAN] = "tan$f($0)",
    [OP_ASIN] = "asin$f($0)",
    [OP_ACOS] = "acos$f($0)",
    [OP_ATAN] = "atan$f($0)",
    [OP_SINH] = "sinh$f($0)",
    [OP_COSH] = "cosh$f($0)",
    [OP_TANH] = "tanh$f($0)",
    [OP_ERF] = "erf$f($0)",
    [OP_ATAN2] = "atan2$f($0, $1)",
    [OP_POW] = "pow$f($0, $1)",
    [OP_HYPOT] = "hypot$f($0, $1)",
};

// Where ints differ.
static const char *const integer_forms[OP_COUNT] = {
    [OP_ABS] = "$0 < 0 ? -$0 : $0",
    [OP_MOD] = "$1 & ($1 - 1) ? $0 % $1 + ($0 % $1 < 0 ? $1 : 0) : $0 & ($1 - 1)",
    [OP_MIN] = "$0 < $1 ? $0 : $1",
    [OP_MAX] = "$0 > $1 ? $0 : $1",
};

const char *emit_type(Type type) {
    static const char *const names[] = {"bool", "int64_t", "float", "double"};
    return names[type];
}

void emit_real(Text *out, Type type, double value) {
    const char *suffix = type == TYPE_F32 ? "f" : "";
    if (isnan(value))
        text_printf(out, "((%s)partial_nan())", emit_type(type));
    else if (isinf(value))
        text_printf(out, "((%s)partial_real(0x%cFF0000000000000ULL))", emit_type(type),
                    value < 0 ? 'F' : '7');
    else if (signbit(value))
        text_printf(out, "(%a%s)", value, suffix);
    else
        text_printf(out, "%a%s", value, suffix);
}

static void emit_constant(Text *out, const Node *node) {
    if (type_is_real(node->type))
        emit_real(out, node->type, node->real);
    else if (node->integer < 0)
        text_printf(out, "(%" PRId64 ")", node->integer);
    else
        text_printf(out, "%" PRId64, node->integer);
}

void emit_operation(Text *out, const Node *node, const char *const operands[MAX_OPERANDS]) {
    if (node->op == OP_CONSTANT) {
        emit_constant(out, node);
        return;
    }
    const char *form = node->type == TYPE_INT ? integer_forms[node->op] : NULL;
    form = form ? form : real_forms[node->op];
    assert(form);
    for (; *form; form++) {
        if (*form != '$') {
            text_append(out, form, 1);
            continue;
        }
        switch (*++form) {
        case 'f': text_add(out, node->type == TYPE_F32 ? "f" : ""); break;
        case 't': text_add(out, emit_type(node->type)); break;
        case 'k': text_printf(out, "0x%" PRIx64 "ULL", (uint64_t)node->integer); break;
        default: text_add(out, operands[*form - '0']);
        }
    }
}

void emit_prelude(Text *out) {
    text_add(out, embedded_arithmetic_h);
    text_add(out, embedded_partial_h);
}
