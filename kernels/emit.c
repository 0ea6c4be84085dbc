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

static const char *suffix_of(Type type) {
    return type == TYPE_F32 ? "f" : "";
}

void emit_real(Text *out, Type type, double value) {
    if (isnan(value))
        text_printf(out, "((%s)partial_nan())", emit_type(type));
    else if (isinf(value))
        text_printf(out, "((%s)partial_real(0x%cFF0000000000000ULL))", emit_type(type),
                    value < 0 ? 'F' : '7');
    else
        text_printf(out, "%s(%a%s)", value == 0 ? "" : "NUMBER", value, suffix_of(type));
}

void emit_integer(Text *out, int64_t value) {
    text_printf(out, "%s(%" PRId64 ")", value == 0 ? "" : "NUMBER", value);
}

void emit_derived(Text *out, Type type, double value, const char *role, double divisor) {
    text_printf(out, "NUMBER(%a%s /* %s for %a */)", value, suffix_of(type), role, divisor);
}

void emit_list(Text *out, Type type, const char *name, const double *values, int count) {
    text_printf(out, "NUMBERS(%s, %s", emit_type(type), name);
    for (int i = 0; i < count; i++)
        text_printf(out, ",%s%a%s", i % 4 ? " " : "\n    ", values[i], suffix_of(type));
    text_add(out, ")\n");
}

bool emit_is_number(const Node *node) {
    if (node->op != OP_CONSTANT || node->slot == CONSTANT_LITERAL || node->type == TYPE_BOOL)
        return false;
    return node->type == TYPE_INT ? node->integer != 0 : isfinite(node->real) && node->real != 0;
}

static void emit_constant(Text *out, const Node *node) {
    bool is_apart = node->slot >= CONSTANT_APART && emit_is_number(node);
    if (is_apart && node->type == TYPE_INT)
        text_printf(out, "NUMBER(%" PRId64 " /* %d */)", node->integer, node->slot);
    else if (is_apart)
        text_printf(out, "NUMBER(%a%s /* %d */)", node->real, suffix_of(node->type), node->slot);
    else if (type_is_real(node->type) && node->slot == CONSTANT_LITERAL)
        text_printf(out, "(%a%s)", node->real, suffix_of(node->type));
    else if (type_is_real(node->type))
        emit_real(out, node->type, node->real);
    else if (node->type == TYPE_INT && node->slot != CONSTANT_LITERAL)
        emit_integer(out, node->integer);
    else
        text_printf(out, node->integer < 0 ? "(%" PRId64 ")" : "%" PRId64, node->integer);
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
        case 'f': text_add(out, suffix_of(node->type)); break;
        case 't': text_add(out, emit_type(node->type)); break;
        case 'k': text_printf(out, "NUMBER(0x%" PRIx64 "ULL)", (uint64_t)node->integer); break;
        case 's': text_printf(out, "%d", node->slot); break;
        case 'n': text_printf(out, "%" PRId64, node->integer); break;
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

static void emit_lookups(Text *out, const Graph *graph) {
    Graph declared = {0}; // used as a set
    for (NodeId id = 1; graph && id < graph->count; id++) {
        const Node *node = &graph->nodes[id];
        NodeId known = declared.count;
        if (node->op == OP_LOOKUP && graph_add(&declared, (Node){.slot = node->slot}) >= known)
            text_printf(out, "LOOKUP(%s, lookup_%d, %d, %" PRId64 ")\n", emit_type(node->type),
                        node->slot, node->slot, node->integer);
    }
    graph_free(&declared);
}

void emit_prelude(Text *out, const Graph *graph) {
    text_add(out, embedded_arithmetic_h);
    text_add(out, embedded_partial_h);
    text_add(out, embedded_marks_h);
    emit_lookups(out, graph);
    if (!needs_elementary(graph, TYPE_F32) && !needs_elementary(graph, TYPE_F64))
        return;
    text_add(out, "#ifndef CUSIM_MODEL_ELEMENTARY_H\n#define CUSIM_MODEL_ELEMENTARY_H\n");
    text_add(out, embedded_coefficients_h);
    text_add(out, embedded_support_h);
    emit_elementary(out, graph, TYPE_F32, embedded_scalar_terms_h);
    emit_elementary(out, graph, TYPE_F64, embedded_scalar_terms_h);
    text_add(out, "#endif\n");
}
