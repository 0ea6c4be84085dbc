#include "model/lower/expand.h"

#include "model/lower/algebra.h"
#include "model/lower/linear_sum.h"
#include "model/lower/lookups.h"
#include "model/lower/separable.h"
#include "model/lower/views.h"
#include "model/lower/walled.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MODE_WIDE = 1, // in float64, with nothing fused
    MODE_HOST = 2,
    MODE_IN_FILTER = 4,
    MODE_ROUNDED = 8,   // as MODE_WIDE, for a user in float32
    MODE_INJECTS = 16,  // for a store of a map stage
    MODE_ANYWHERE = 32, // at a cell that may itself be outside the grid
    MODE_ON_WALL = 256, // times 1 + the side: positions across that wall are the wall's
};

// An expression at an offset from the cell.
typedef struct {
    ExprId expression;
    int32_t offset[AXES];
    int mode;
} Demand;

// Expressions nest as deep as the config is long, so there is no recursion. An attempt that lacks
// an operand stacks the demand for it, and is made again later.
typedef struct {
    Lowering *lowering;
    const Context *context;
    Stages *stages;
    Graph demands;   // used as a set: each node is one Demand
    NodeId *results; // by demand
    int result_count;
    NodeId *stack;
    int depth, stack_size;
    Graph sum_keys; // likewise, an expression and a type
    LinearSum *sums;
    int sum_count;
    Pending *pending;
    int pending_count;
    int64_t operations_before; // in the graph
    long double lost_factor;   // a field's constant factor that float32 cannot hold, or 0
    const char *fault;         // why a read past the wall of a definition has no value, or NULL
} Expansion;

// Returns the node that meets a demand, or NO_NODE after stacking it.
static NodeId require(Expansion *expansion, Demand demand) {
    const Expressions *expressions = &expansion->lowering->expressions;
    if (!expression_uses(expressions, demand.expression, USES_CELL)) {
        bool reduction = (int)expression_node(expressions, demand.expression).op == EXPR_REDUCE;
        demand = (Demand){.expression = demand.expression,
                          .mode = MODE_WIDE | (reduction ? 0 : demand.mode & MODE_HOST)};
    }
    // Position, time and constants meet in float64, and the user of the result rounds it once.
    if (expansion->context->type == TYPE_F32 &&
        !expression_uses(expressions, demand.expression, USES_FIELD | USES_NOISE) &&
        expression_node(expressions, demand.expression).operand[0] && !(demand.mode & MODE_WIDE))
        demand.mode |= expression_uses(expressions, demand.expression, USES_TIME | USES_SCALAR)
                           ? MODE_ROUNDED
                           : MODE_WIDE;
    Node key = {.operand = {demand.expression}, .slot = demand.mode};
    memcpy(key.offset, demand.offset, sizeof key.offset);
    NodeId id = graph_add(&expansion->demands, key);
    while (expansion->result_count <= id)
        *APPEND(expansion->results, expansion->result_count) = NO_NODE;
    if (!expansion->results[id]) {
        if (expansion->depth == expansion->stack_size)
            *APPEND(expansion->stack, expansion->stack_size) = NO_NODE;
        expansion->stack[expansion->depth++] = id;
    }
    return expansion->results[id];
}

static NodeId require_moved(Expansion *expansion, Demand demand, ExprId expression,
                            const int32_t offset[AXES]) {
    demand.expression = expression;
    for (int axis = 0; axis < AXES; axis++)
        demand.offset[axis] += offset[axis];
    return require(expansion, demand);
}

static Type real_type(const Expansion *expansion, Demand demand) {
    return demand.mode & MODE_WIDE ? TYPE_F64 : expansion->context->type;
}

// A sum's terms are the same at every offset, so they are collected once.
static LinearSum collected(Expansion *expansion, ExprId expression, Type type) {
    Lowering *lowering = expansion->lowering;
    NodeId id = graph_add(&expansion->sum_keys, (Node){.type = type, .operand = {expression}});
    if (id > expansion->sum_count) {
        linear_sum_collect(&lowering->expressions, expression, type,
                           APPEND(expansion->sums, expansion->sum_count));
        lowering->work += expression_facts(&lowering->expressions, expression).parts;
    }
    return expansion->sums[id - 1];
}

static NodeId attempt_linear_sum(Expansion *expansion, Demand demand) {
    Lowering *lowering = expansion->lowering;
    Type type = real_type(expansion, demand);
    LinearSum linear = collected(expansion, demand.expression, type);
    lowering->work += 2 * (int64_t)linear.count;
    if (linear.lost_weight != 0)
        expansion->lost_factor = linear.lost_weight;
    bool ready = true;
    for (Term *term = linear.terms; term < linear.terms + linear.count; term++) {
        term->value = require_moved(expansion, demand, term->expression, term->offset);
        ready &= term->value != NO_NODE;
    }
    return ready ? linear_sum_emit(&linear, &lowering->typed, type) : NO_NODE;
}

// The program's copy of a stencil, with its weights rounded to `type`.
static int filter_slot(Lowering *lowering, Stencil *stencil, Type type) {
    Program *program = lowering->program;
    int *known = &stencil->filters[type == TYPE_F32];
    if (*known)
        return *known - 1;
    Tap *taps = arena_new(&program->arena, (size_t)stencil->filter.tap_count, sizeof *taps);
    int count = 0;
    for (int i = 0; i < stencil->filter.tap_count; i++) {
        taps[count] = stencil->filter.taps[i];
        taps[count].weight = type == TYPE_F32 ? (float)taps[count].weight : taps[count].weight;
        count += taps[count].weight != 0;
    }
    *APPEND(lowering->filters, program->filter_count) = (Filter){taps, count};
    *known = program->filter_count;
    return *known - 1;
}

static NodeId attempt_filter(Expansion *expansion, Demand demand, const Node *node) {
    Lowering *lowering = expansion->lowering;
    Type type = real_type(expansion, demand);
    demand.mode |= MODE_IN_FILTER;
    NodeId operand = require_moved(expansion, demand, node->operand[0], node->offset);
    if (!operand)
        return NO_NODE;
    Stencil *stencil = &lowering->expressions.stencils[node->slot];
    if (stencil->largest > 1 && type_loses(type, stencil->largest))
        expansion->lost_factor = stencil->largest;
    int slot = filter_slot(lowering, stencil, type);
    if (lowering->filters[slot].tap_count == 0)
        return typed_number(&lowering->typed, 0);
    operand = typed_as(&lowering->typed, operand, type);
    return typed_add(&lowering->typed,
                     (Node){.op = OP_FILTER, .type = type, .operand = {operand}, .slot = slot});
}

static NodeId attempt_reduction(Expansion *expansion, Demand demand, const Node *node) {
    Lowering *lowering = expansion->lowering;
    NodeId value = require(expansion, (Demand){.expression = node->operand[0]});
    if (!value)
        return NO_NODE;
    int scalar = lowering->program->scalar_count++;
    *APPEND(expansion->pending, expansion->pending_count) = (Pending){
        .reduction = {node->offset[0], typed_as(&lowering->typed, value, TYPE_F64), scalar,
                      .factor = node->offset[1] ? 1 : node->real,
                      .divisor = node->offset[1] ? node->real : 1},
        .depth = expression_facts(&lowering->expressions, demand.expression).reduction_depth,
        .region = node->slot,
        .cell = node->integer};
    return typed_add(&lowering->typed, (Node){.op = OP_SCALAR, .type = TYPE_F64, .slot = scalar});
}

// Only a map stage can inject, so any other reads a temporary.
static NodeId store_apart(Expansion *expansion, NodeId value) {
    Lowering *lowering = expansion->lowering;
    Program *program = lowering->program;
    stages_add_reductions(lowering, expansion->stages, expansion->pending,
                          expansion->pending_count);
    expansion->pending_count = 0;
    Store store = {lowering_add_field(lowering, "inject"), value};
    stages_add(expansion->stages,
               (Stage){.kind = STAGE_MAP,
                       .map = {arena_copy(&program->arena, &store, 1, sizeof store), .count = 1}});
    return typed_add(&lowering->typed, (Node){.op = OP_LOAD,
                                              .type = program->precision,
                                              .slot = views_inner(lowering, store.field)});
}

static NodeId attempt_injection(Expansion *expansion, Demand demand, const Node *node) {
    Lowering *lowering = expansion->lowering;
    Program *program = lowering->program;
    NodeId amount = require(expansion, (Demand){.expression = node->operand[0], .mode = MODE_WIDE});
    if (!amount)
        return NO_NODE;
    Injection wanted = {node->slot, typed_as(&lowering->typed, amount, TYPE_F64)};
    int slot = 0;
    while (slot < program->injection_count && (lowering->injections[slot].set != wanted.set ||
                                               lowering->injections[slot].amount != wanted.amount))
        slot++;
    if (slot == program->injection_count)
        *APPEND(lowering->injections, program->injection_count) = wanted;
    lowering->work += slot / WORK_PER_VISIT;
    NodeId value = typed_add(&lowering->typed,
                             (Node){.op = OP_INJECT, .type = program->precision, .slot = slot});
    return demand.mode & MODE_INJECTS ? value : store_apart(expansion, value);
}

static Position position_of(Demand demand) {
    Position position = {.in_filter = demand.mode & (MODE_IN_FILTER | MODE_ANYWHERE)};
    memcpy(position.offset, demand.offset, sizeof position.offset);
    return position;
}

static NodeId attempt_extended(Expansion *expansion, Demand demand, const Node *node) {
    Lowering *lowering = expansion->lowering;
    NodeId outside = leaves_outside(lowering, expansion->context, node->slot, position_of(demand));
    NodeId field = require_moved(expansion, demand, node->operand[0], node->offset);
    if (!outside || !node->operand[1])
        return field;
    NodeId formula = require_moved(expansion, demand, node->operand[1], node->offset);
    if (!field || !formula)
        return NO_NODE;
    return typed_apply(&lowering->typed, OP_SELECT, real_type(expansion, demand), outside, formula,
                       field);
}

typedef struct {
    Expansion *expansion;
    Demand demand;
} Asker;

static NodeId fetch_for_wall(const WalledRead *read, ExprId expression, int offset, int side) {
    const Asker *asker = read->context;
    Demand demand = asker->demand;
    demand.expression = expression;
    demand.offset[read->walls.axis] = offset;
    demand.mode += MODE_ON_WALL * (1 + side);
    return require(asker->expansion, demand);
}

static NodeId attempt_walled(Expansion *expansion, Demand demand, const Node *node) {
    Lowering *lowering = expansion->lowering;
    AxisWalls walls = lowering->expressions.walls[node->slot];
    WalledRead read = {lowering,
                       walls,
                       node->operand[0],
                       demand.offset[walls.axis],
                       real_type(expansion, demand),
                       fetch_for_wall,
                       &(Asker){expansion, demand}};
    if (demand.mode & MODE_IN_FILTER)
        expansion->fault = "a filter of more than 128 weights needs it stored in a field";
    if (!walled_reaches(&read))
        expansion->fault = "a value or gradient boundary has mirror images only up to the far side";
    return walled_node(&read);
}

static NodeId attempt_leaf(Expansion *expansion, Demand demand, const Node *node) {
    Context context = *expansion->context;
    int side = demand.mode / MODE_ON_WALL - 1;
    if (side >= 0) {
        context.on_wall = true;
        context.wall_axis = side / 2;
        context.wall_side = side % 2;
    }
    if ((int)node->op == EXPR_TIME && node->integer)
        context.time_offset = node->real;
    return leaves_node(expansion->lowering, &context, node, position_of(demand),
                       real_type(expansion, demand));
}

static void check_factors(Expansion *expansion, Demand demand, const Node *node) {
    const Expressions *expressions = &expansion->lowering->expressions;
    if ((node->op != OP_MULTIPLY && node->op != OP_DIVIDE) ||
        !expression_uses(expressions, demand.expression, USES_FIELD))
        return;
    for (int i = 0; i < 2; i++) {
        Node factor = expression_node(expressions, node->operand[i]);
        if (factor.op == OP_MULTIPLY && expression_facts(expressions, factor.operand[0]).is_truth)
            factor = expression_node(expressions, factor.operand[1]); // a mask's amplitude
        if (factor.op == OP_CONSTANT && type_loses(real_type(expansion, demand), factor.real))
            expansion->lost_factor = factor.real;
    }
}

static NodeId attempt_arithmetic(Expansion *expansion, Demand demand, const Node *node) {
    Lowering *lowering = expansion->lowering;
    Typed *typed = &lowering->typed;
    NodeId operands[MAX_OPERANDS] = {0};
    bool ready = true;
    for (int i = MAX_OPERANDS - 1; i >= 0; i--) {
        if (node->operand[i])
            operands[i] = require_moved(expansion, demand, node->operand[i], node->offset);
        ready &= operands[i] || !node->operand[i];
    }
    if (!ready)
        return NO_NODE;
    Type real = real_type(expansion, demand);
    if ((int)node->op == EXPR_ENTRY)
        return lookups_node(lowering, node, operands, real,
                            demand.mode & MODE_HOST && !expansion->context->on_host);
    bool sums = node->op == OP_ADD || node->op == OP_SUBTRACT;
    if (sums && expansion->context->fuses && !(demand.mode & MODE_WIDE))
        return algebra_fused_sum(typed, node->op, real, typed_narrow(typed, operands[0], real),
                                 typed_narrow(typed, operands[1], real));
    check_factors(expansion, demand, node);
    if (node->op == OP_POW && !(demand.mode & MODE_HOST))
        return algebra_power(typed, real, operands[0], operands[1]);
    return typed_apply(typed, node->op, real, operands[0], operands[1], operands[2]);
}

static NodeId attempt(Expansion *expansion, Demand demand) {
    Lowering *lowering = expansion->lowering;
    Node node = expression_node(&lowering->expressions, demand.expression);
    Facts facts = expression_facts(&lowering->expressions, demand.expression);
    if (demand.mode & MODE_ROUNDED) {
        demand.mode ^= MODE_ROUNDED | MODE_WIDE;
        NodeId wide = require(expansion, demand);
        return wide ? separable_product(&lowering->typed, wide) : NO_NODE;
    }
    if ((facts.uses & (USES_TIME | USES_CELL | USES_SCALAR)) == USES_TIME &&
        !(demand.mode & MODE_HOST)) {
        demand.mode |= MODE_HOST;
        NodeId function = require(expansion, demand);
        return function ? leaves_clock(lowering, function) : NO_NODE;
    }
    if (!node.operand[0])
        return attempt_leaf(expansion, demand, &node);
    switch ((int)node.op) {
    case EXPR_MARK:
    case EXPR_SHIFT: return require_moved(expansion, demand, node.operand[0], node.offset);
    case EXPR_EXTENDED: return attempt_extended(expansion, demand, &node);
    case EXPR_WALLED: return attempt_walled(expansion, demand, &node);
    case EXPR_INJECT: return attempt_injection(expansion, demand, &node);
    case EXPR_REDUCE: return attempt_reduction(expansion, demand, &node);
    case EXPR_STENCIL:
        return facts.linear ? attempt_linear_sum(expansion, demand)
                            : attempt_filter(expansion, demand, &node);
    default:
        return facts.reads_neighbours ? attempt_linear_sum(expansion, demand)
                                      : attempt_arithmetic(expansion, demand, &node);
    }
}

static Status expand_root(Expansion *expansion, Root root, NodeId *value) {
    Lowering *lowering = expansion->lowering;
    Demand whole = {.expression = root.expression,
                    .mode = (expansion->context->on_host ? MODE_HOST : 0) |
                            (expansion->context->anywhere ? MODE_ANYWHERE : 0)};
    if (expansion->context->in_map &&
        expression_uses(&lowering->expressions, root.expression, USES_INJECT))
        whole.mode |= MODE_INJECTS;
    if (expression_uses(&lowering->expressions, root.expression, USES_POINT))
        return source_error(
            root.source, NOWHERE, lowering->error,
            "ip is the number of a point, which only the e of inject(POINTS, e) has");
    require(expansion, whole);
    while (expansion->depth > 0) {
        NodeId id = expansion->stack[expansion->depth - 1];
        if (expansion->results[id]) {
            expansion->depth--;
            continue;
        }
        TRY(lowering_spend(lowering, root.source, WORK_PER_VISIT));
        // An operation may leave one more behind, as an fma does its product.
        if (lowering->typed.operations - expansion->operations_before > 2 * MOST_OPERATIONS)
            return lowering_too_many_operations(lowering, root.source);
        const Node *key = &expansion->demands.nodes[id];
        Demand demand = {.expression = key->operand[0], .mode = key->slot};
        memcpy(demand.offset, key->offset, sizeof demand.offset);
        NodeId result = attempt(expansion, demand);
        expansion->results[id] = result;
    }
    if (expansion->fault)
        return source_error(root.source, NOWHERE, lowering->error,
                            "this reads a definition past walls of its own, but %s",
                            expansion->fault);
    if (expansion->lost_factor != 0)
        return source_error(root.source, NOWHERE, lowering->error,
                            "a field here has the constant factor or divisor %Lg, which is %s in "
                            "float32: choose units that bring it nearer to 1, or set precision = "
                            "\"float64\"",
                            expansion->lost_factor,
                            fabsl(expansion->lost_factor) < 1 ? "0" : "infinite");
    *value = require(expansion, whole);
    return STATUS_OK;
}

static int64_t count_operations(const Expansion *expansion, const NodeId *values, int count) {
    const Graph *graph = expansion->lowering->typed.graph;
    NodeId *roots = memory_new((size_t)count + (size_t)expansion->pending_count, sizeof *roots);
    memcpy(roots, values, (size_t)count * sizeof *roots);
    for (int i = 0; i < expansion->pending_count; i++)
        roots[count++] = expansion->pending[i].reduction.value;
    NodeId *needed = graph_needed(graph, roots, count, true, &count);
    int64_t operations = expansion->pending_count;
    for (int i = 0; i < count; i++)
        operations += op_is_operation(graph->nodes[needed[i]].op);
    free(needed);
    free(roots);
    return operations;
}

// The roots from `first_scalar` on are float64, whatever `type` is.
static Status expand_together(Lowering *lowering, const Context *context, const Root *roots,
                              int count, int first_scalar, Type type, NodeId *values,
                              Stages *stages) {
    Status status = STATUS_OK;
    Expansion expansion = {.lowering = lowering,
                           .context = context,
                           .stages = stages,
                           .operations_before = lowering->typed.operations};
    int costliest = 0;
    int64_t most_work = 0;
    for (int i = 0; i < count; i++) {
        int64_t work = lowering->work;
        TRY_OR_CLEAN(expand_root(&expansion, roots[i], &values[i]));
        values[i] = typed_as(&lowering->typed, values[i], i < first_scalar ? type : TYPE_F64);
        if (lowering->work - work > most_work) {
            most_work = lowering->work - work;
            costliest = i;
        }
    }
    lowering->operations += count_operations(&expansion, values, count);
    if (lowering->operations > MOST_OPERATIONS)
        TRY_OR_CLEAN(lowering_too_many_operations(lowering, roots[costliest].source));
    stages_add_reductions(lowering, stages, expansion.pending, expansion.pending_count);
done:
    graph_free(&expansion.demands);
    graph_free(&expansion.sum_keys);
    for (int i = 0; i < expansion.sum_count; i++)
        free(expansion.sums[i].terms);
    free(expansion.sums);
    free(expansion.results);
    free(expansion.stack);
    free(expansion.pending);
    return status;
}

Status expand_roots(Lowering *lowering, const Context *context, const Root *roots, int count,
                    Type type, NodeId *values, Stages *stages) {
    return expand_together(lowering, context, roots, count, count, type, values, stages);
}

Status expand_apart(Lowering *lowering, Root root, Program *own, NodeId *value) {
    Typed outer = lowering->typed;
    int64_t operations = lowering->operations;
    lowering->typed = (Typed){.graph = &own->graph};
    lowering->operations = 0;
    Status status = expand_roots(lowering, &(Context){.type = TYPE_F64, .grid = &own->grid}, &root,
                                 1, TYPE_F64, value, NULL);
    own->lookups = lowering->lookups;
    free(lowering->typed.ranges);
    lowering->typed = outer;
    lowering->operations = operations;
    return status;
}

// The fields go first, as they may read the scalars. Scalars read fields only through reductions,
// which precede both.
Status expand_changes(Lowering *lowering, const Context *context, const Change *changes, int count,
                      Stages *stages) {
    Program *program = lowering->program;
    int field_count = 0;
    for (int i = 0; i < count; i++)
        field_count += !changes[i].is_scalar;
    Root *roots = arena_new(&lowering->scratch, (size_t)count, sizeof *roots);
    NodeId *nodes = arena_new(&lowering->scratch, (size_t)count, sizeof *nodes);
    Store *fields = arena_new(&program->arena, (size_t)field_count, sizeof *fields);
    ScalarStore *scalars =
        arena_new(&program->arena, (size_t)(count - field_count), sizeof *scalars);
    for (int i = 0, field = 0, scalar = 0; i < count; i++) {
        roots[changes[i].is_scalar ? field_count + scalar : field] = changes[i].value;
        *(changes[i].is_scalar ? &scalars[scalar++].scalar : &fields[field++].field) =
            changes[i].target;
    }
    Context own = *context;
    own.in_map = true;
    TRY(expand_together(lowering, &own, roots, count, field_count, program->precision, nodes,
                        stages));
    for (int i = 0; i < count; i++)
        *(i < field_count ? &fields[i].value : &scalars[i - field_count].value) = nodes[i];
    if (field_count > 0)
        stages_add(stages, (Stage){.kind = STAGE_MAP, .map = {fields, .count = field_count}});
    if (count > field_count)
        stages_add(stages,
                   (Stage){.kind = STAGE_SCALARS, .scalars = {scalars, count - field_count}});
    return STATUS_OK;
}

Status expand_stores(Lowering *lowering, const Context *context, const int *fields,
                     const Root *values, int count, Stages *stages) {
    Change *changes = arena_new(&lowering->scratch, (size_t)count, sizeof *changes);
    for (int i = 0; i < count; i++)
        changes[i] = (Change){false, fields[i], values[i]};
    return expand_changes(lowering, context, changes, count, stages);
}
