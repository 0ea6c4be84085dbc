#include "kernels/emit.h"

#include "kernels/embedded.h"
#include "model/ops.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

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
    const char *form = op_form(node->op, node->type).text;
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

static bool needs_elementary(const Graph *graph, Type type) {
    for (NodeId id = 1; graph && id < graph->count; id++) {
        const Node *node = &graph->nodes[id];
        if (node->type == type && (op_is_transcendental(node->op) || node->op == OP_NORMAL))
            return true;
    }
    return false;
}

void emit_elementary(Text *out, const Graph *graph, Type type, const char *terms) {
    if (!needs_elementary(graph, type))
        return;
    text_printf(out, "#define BY_TYPE(single, double_) %s\n",
                type == TYPE_F32 ? "single" : "double_");
    text_add(out, terms);
    text_add(out, embedded_exponential_h);
    text_add(out, embedded_circular_h);
    text_add(out, embedded_forget_terms_h);
}

void emit_prelude(Text *out, const Graph *graph) {
    text_add(out, embedded_arithmetic_h);
    text_add(out, embedded_partial_h);
    if (!needs_elementary(graph, TYPE_F32) && !needs_elementary(graph, TYPE_F64))
        return;
    text_add(out, "#ifndef CUSIM_MODEL_ELEMENTARY_H\n#define CUSIM_MODEL_ELEMENTARY_H\n");
    text_add(out, embedded_coefficients_h);
    text_add(out, embedded_support_h);
    emit_elementary(out, graph, TYPE_F32, embedded_scalar_terms_h);
    emit_elementary(out, graph, TYPE_F64, embedded_scalar_terms_h);
    text_add(out, "#endif\n");
}
