#include "kernels/cpu/lanes.h"

#include "kernels/emit.h"

bool lanes_have_form(const Node *node) {
    switch (node->op) {
    case OP_ABS: return type_is_real(node->type);
    case OP_INDEX:
    case OP_LOAD:
    case OP_DIVIDE:
    case OP_FMA: return true;
    default: return node->op >= OP_CAST && node->op <= OP_MULTIPLY;
    }
}

const char *lanes_type(Type type) {
    return type_is_real(type) ? "Reals" : "Ints";
}

const char *lanes_spread(Type type) {
    return type == TYPE_BOOL ? "all_bools" : type == TYPE_INT ? "all_ints" : "all_reals";
}

void lanes_emit_operation(Text *out, const Node *node, Type operand_type,
                          const char *const operands[MAX_OPERANDS]) {
    const char *type = lanes_type(node->type), *a = operands[0], *b = operands[1], *c = operands[2];
    switch (node->op) {
    case OP_CAST:
        if (operand_type == TYPE_BOOL)
            text_printf(out, "(%s)(%s & (Ints)%s(1))", type, a, lanes_spread(node->type));
        else
            text_printf(out, "__builtin_convertvector(%s, %s)", a, type);
        break;
    case OP_SELECT:
        text_printf(out, "(%s)lanes_select(%s, (Ints)%s, (Ints)%s)", type, a, b, c);
        break;
    case OP_NOT: text_printf(out, "~%s", a); break;
    case OP_ABS: text_printf(out, "lanes_abs(%s)", a); break;
    case OP_FMA: text_printf(out, "lanes_fma(%s, %s, %s)", a, b, c); break;
    default: // one of C's operators
        text_printf(out, "(%s)(", type);
        emit_operation(out, node, operands);
        text_add(out, ")");
    }
}
