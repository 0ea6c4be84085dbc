#include "kernels/cpu/lanes.h"

#include "kernels/emit.h"
#include "model/ops.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

// In a model of floats, coordinates are doubles. They take two registers.
static bool is_wide(const Program *program, Type type) {
    return type == TYPE_F64 && program->precision == TYPE_F32;
}

static bool fits(const Program *program, const Traits *traits, NodeId id) {
    Type type = program->graph.nodes[id].type;
    if (type == TYPE_INT)
        return program->precision == TYPE_F64 || traits[id].bound <= INT32_MAX;
    return type == TYPE_BOOL || type == program->precision;
}

static bool has_form(const Program *program, const Traits *traits, NodeId id) {
    const Node *node = &program->graph.nodes[id];
    Op op = node->op;
    if (op == OP_LOOKUP)
        return node->type == program->precision || is_wide(program, node->type);
    bool found = op == OP_INDEX || op == OP_LOAD || op >= OP_CAST;
    bool widens = op == OP_CAST ? program->graph.nodes[node->operand[0]].type != TYPE_BOOL
                                : (op >= OP_ADD && op <= OP_MULTIPLY) || op == OP_NEGATE ||
                                      op == OP_DIVIDE || op_is_transcendental(op);
    for (int i = -1; i < MAX_OPERANDS; i++) {
        NodeId value = i < 0 ? id : node->operand[i];
        found &= fits(program, traits, value) ||
                 (widens && is_wide(program, program->graph.nodes[value].type));
    }
    return found;
}

bool lanes_suit(const Body *body) {
    const Program *program = &body->program;
    const Traits *traits = body->traits;
    int count;
    NodeId *needed = graph_needed(&program->graph, body->roots, body->root_count, false, &count);
    bool suits = true;
    for (int i = 0; i < body->root_count; i++)
        suits &= fits(program, traits, body->roots[i]);
    for (int i = 0; i < count; i++)
        suits &= !traits[needed[i]].varies || has_form(program, traits, needed[i]);
    free(needed);
    return suits;
}

const char *lanes_type(const Program *program, Type type) {
    return is_wide(program, type) ? "Doubles" : type_is_real(type) ? "Reals" : "Ints";
}

const char *lanes_spread(const Program *program, Type type) {
    if (type_is_real(type))
        return is_wide(program, type) ? "ALL_DOUBLES" : "all_reals";
    return type == TYPE_BOOL ? "all_bools" : "all_ints";
}

// Which operand of a minimum or maximum is a constant that needs no care, or -1.
static int find_limit(const Graph *graph, const Node *node) {
    for (int i = 0; (node->op == OP_MIN || node->op == OP_MAX) && i < 2; i++) {
        const Node *limit = &graph->nodes[node->operand[i]];
        if (limit->op == OP_CONSTANT && type_is_real(limit->type) &&
            (limit->real < 0 || (limit->real >= 0 && !signbit(limit->real))))
            return i;
    }
    return -1;
}

void lanes_emit_operation(Text *out, const Program *program, const Traits *traits, const Node *node,
                          const char *const operands[MAX_OPERANDS]) {
    const Node *nodes = program->graph.nodes;
    const char *type = lanes_type(program, node->type), *a = operands[0];
    const char *function = op_form(node->op, node->type).vector;
    Type from = nodes[node->operand[0]].type;
    bool narrow = traits[node->operand[0]].bound <= INT32_MAX;
    int limit = find_limit(&program->graph, node);
    if (limit >= 0) {
        text_printf(out, "lanes_at_%s(%s, %s)", node->op == OP_MIN ? "most" : "least",
                    operands[!limit], operands[limit]);
    } else if (function && is_wide(program, node->type)) {
        text_printf(out, "IN_HALVES(%s(first%s), %s, %s)", function,
                    node->operand[1] ? ", second" : "", a, operands[node->operand[1] != NO_NODE]);
    } else if (function) {
        bool single = op_is_transcendental(node->op) && node->type == TYPE_F32;
        text_printf(out, "%s%s(%s", function, single ? "f" : "", a);
        for (int i = 1; i < MAX_OPERANDS && node->operand[i]; i++)
            text_printf(out, ", %s", operands[i]);
        text_add(out, ")");
    } else if (node->op == OP_CAST && from == TYPE_BOOL) {
        text_printf(out, "(%s)(%s & (Ints)%s(1))", type, a, lanes_spread(program, node->type));
    } else if (node->op == OP_CAST && from == TYPE_INT && program->precision == TYPE_F64 &&
               narrow) {
        text_printf(out, "narrow_to_doubles(%s)", a);
    } else if (node->op == OP_CAST) {
        text_printf(out, "__builtin_convertvector(%s, %s)", a, type);
    } else if (node->op == OP_SELECT) {
        text_printf(out, "(%s)lanes_select(%s, (Ints)%s, (Ints)%s)", type, a, operands[1],
                    operands[2]);
    } else if (node->op == OP_NOT) {
        text_printf(out, "~%s", a);
    } else if (node->op == OP_MOD) {
        text_printf(out, "ints_mod(%s, %" PRId64 ", %d)", a, nodes[node->operand[1]].integer,
                    narrow);
    } else { // one of C's operators
        text_printf(out, "(%s)(", type);
        emit_operation(out, node, operands);
        text_add(out, ")");
    }
}
