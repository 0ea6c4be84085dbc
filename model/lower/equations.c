#include "model/lower/equations.h"

#include "model/lower/expand.h"
#include "model/lower/held.h"
#include "model/lower/symbols.h"
#include "model/lower/update.h"

#include <math.h>

// A field or scalar that has a rate.
typedef struct {
    bool is_scalar;
    int own, stage, sum; // where its state, its stage values and the sum of its rates are kept
    Root rate;
    ExprId condition; // or NO_NODE
} Unknown;

typedef struct {
    Lowering *lowering;
    Expressions *expressions;
    const Integrator *method;
    ExprId dt;
    Unknown *unknowns;
    int count;
    int stage_fields[MOST_FIELDS], stage_scalars[TIME_SCALARS + MOST_SCALARS];
    Change *changes; // of the stage being built
    int change_count;
} System;

static ExprId times(System *system, ExprId factor, ExprId term) {
    return expression_binary(system->expressions, OP_MULTIPLY, factor, term);
}

static ExprId number(System *system, double value) {
    return expression_number(system->expressions, value);
}

static ExprId add_scaled(System *system, ExprId base, ExprId factor, ExprId term) {
    return expression_binary(system->expressions, OP_ADD, base, times(system, factor, term));
}

// What a field or scalar holds, with no stage standing in for it.
static ExprId kept_in(System *system, const Unknown *unknown, int place) {
    return expression_add(system->expressions,
                          unknown->is_scalar
                              ? (Node){.op = (Op)EXPR_SCALAR, .slot = place}
                              : (Node){.op = (Op)EXPR_FIELD, .slot = place, .integer = 1});
}

// What the last stage produced, or else the value at the start.
static ExprId stage_value(System *system, const Unknown *unknown, int stage) {
    return unknown->is_scalar ? kept_in(system, unknown, stage ? unknown->stage : unknown->own)
                              : expression_field(system->expressions, unknown->own);
}

static ExprId where_rated(System *system, const Unknown *unknown, ExprId value, ExprId otherwise) {
    if (!unknown->condition)
        return value;
    return expression_apply(system->expressions, OP_SELECT, unknown->condition, value, otherwise);
}

static void store(System *system, const Unknown *unknown, int place, ExprId value) {
    system->changes[system->change_count++] =
        (Change){unknown->is_scalar, place, {.expression = value, .source = unknown->rate.source}};
}

static bool is_last(const System *system, int stage) {
    return stage + 1 == system->method->stages;
}

static void produce(System *system, const Unknown *unknown, int stage, ExprId value) {
    Reached reached = {system->method->times[stage + 1], is_last(system, stage)};
    if (!unknown->is_scalar)
        value = held_value(system->lowering, unknown->own, value, reached);
    store(system, unknown, is_last(system, stage) ? unknown->own : unknown->stage, value);
}

static void blend(System *system, const Unknown *unknown, int stage) {
    Expressions *expressions = system->expressions;
    ExprId s = stage_value(system, unknown, stage), k = unknown->rate.expression;
    if (stage == 0) {
        produce(system, unknown, stage,
                where_rated(system, unknown, add_scaled(system, s, system->dt, k), s));
        return;
    }
    double weight = system->method->blends[stage];
    ExprId u = kept_in(system, unknown, unknown->own);
    ExprId so_far = expression_binary(expressions, OP_SUBTRACT, s, u);
    ExprId change = add_scaled(system, so_far, system->dt, k);
    // Multiplied out, the rounded weights of u and s would not sum to 1, and a mean would drift.
    if (frexp(weight, &(int){0}) != 0.5)
        change = expression_mark(expressions, change, 0);
    ExprId moved = add_scaled(system, u, number(system, weight), change);
    // Where all rates are 0, s - u would turn an infinity into NaN.
    ExprId held =
        expression_apply(expressions, OP_SELECT, expression_binary(expressions, OP_EQUAL, s, u), u,
                         add_scaled(system, u, number(system, weight), so_far));
    produce(system, unknown, stage, where_rated(system, unknown, moved, held));
}

static void sum_rates(System *system, const Unknown *unknown, int stage) {
    const Integrator *method = system->method;
    ExprId k = where_rated(system, unknown, unknown->rate.expression, number(system, 0));
    k = expression_mark(system->expressions, k, 0); // it has two users
    ExprId u = kept_in(system, unknown, unknown->own);
    ExprId weight = number(system, method->weights[stage]);
    ExprId sum = stage > 0 ? add_scaled(system, kept_in(system, unknown, unknown->sum), weight, k)
                           : times(system, weight, k);
    if (is_last(system, stage)) {
        ExprId share = expression_binary(system->expressions, OP_DIVIDE, system->dt,
                                         number(system, method->divisor));
        produce(system, unknown, stage, add_scaled(system, u, share, sum));
        return;
    }
    ExprId part = times(system, system->dt, number(system, method->times[stage + 1]));
    produce(system, unknown, stage, add_scaled(system, u, part, k));
    store(system, unknown, unknown->sum, sum);
}

static int add_temporary(System *system, const Unknown *unknown, bool is_sum) {
    Lowering *lowering = system->lowering;
    if (unknown->is_scalar)
        return unknown->own + (is_sum ? 2 : 1) * lowering->program->user_scalar_count;
    return lowering_add_field(lowering, lowering_string(lowering, "%s.%s",
                                                        lowering->fields[unknown->own].name,
                                                        is_sum ? "sum" : "stage"));
}

static void list_unknowns(System *system, const Step *step, bool sums) {
    Arena *scratch = &system->lowering->scratch;
    size_t count = (size_t)step->rate_count + (size_t)step->scalar_rate_count;
    system->unknowns = arena_new(scratch, count, sizeof(Unknown));
    system->changes = arena_new(scratch, 2 * count, sizeof(Change));
    for (const Statement *rate = step->rates; rate < step->rates + step->rate_count; rate++)
        system->unknowns[system->count++] =
            (Unknown){.own = rate->fields[0],
                      .rate = {.expression = rate->values[0], .source = rate->source},
                      .condition = rate->condition};
    for (int i = 0; i < step->scalar_rate_count; i++)
        system->unknowns[system->count++] = (Unknown){true, .own = step->scalar_rates[i].scalar,
                                                      .rate = step->scalar_rates[i].value};
    for (size_t i = 0; i < COUNT_OF(system->stage_fields); i++)
        system->stage_fields[i] = (int)i;
    for (size_t i = 0; i < COUNT_OF(system->stage_scalars); i++)
        system->stage_scalars[i] = (int)i;
    for (Unknown *each = system->unknowns; each < system->unknowns + count; each++) {
        each->stage = system->method->stages > 1 ? add_temporary(system, each, false) : each->own;
        (each->is_scalar ? system->stage_scalars : system->stage_fields)[each->own] = each->stage;
    }
    for (Unknown *each = system->unknowns; sums && each < system->unknowns + count; each++)
        each->sum = add_temporary(system, each, true);
}

// In which names stand for the values that `stages` stages produce.
static Context context_after(const System *system, int stages) {
    bool is_state = stages == 0 || stages == system->method->stages;
    return (Context){.type = system->lowering->program->precision,
                     .fuses = true,
                     .time_offset = system->method->times[stages],
                     .stage_fields = is_state ? NULL : system->stage_fields,
                     .stage_scalars = is_state ? NULL : system->stage_scalars};
}

Status equations_lower(Lowering *lowering, const Step *step, Stages *stages) {
    if (lowering->model->equations.count == 0)
        return STATUS_OK;
    const Integrator *method = &integrators[lowering->model->time.integrator];
    System system = {lowering, &lowering->expressions, method,
                     .dt = symbols_named(lowering, "dt")->value};
    // Blending would carry what time.each_stage changes into the result.
    bool sums = method->divisor > 0 && (method->blends[0] == 0 || step->stage_action_count > 0);
    list_unknowns(&system, step, sums);
    for (int stage = 0; stage < method->stages; stage++) {
        system.change_count = 0;
        for (int i = 0; i < system.count; i++)
            (sums ? sum_rates : blend)(&system, &system.unknowns[i], stage);
        Context before = context_after(&system, stage), after = context_after(&system, stage + 1);
        TRY(expand_changes(lowering, &before, system.changes, system.change_count, stages));
        TRY(update_lower_stage(lowering, step, &after, stages));
    }
    return STATUS_OK;
}
