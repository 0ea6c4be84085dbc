#include "model/lower/equations.h"

#include "model/lower/expand.h"
#include "model/lower/held.h"

typedef struct {
    Lowering *lowering;
    Stages *stages;
    const Statement *rates;
    int count;
    int stage_fields[MOST_FIELDS]; // by state field
    // The stores of the stage being built.
    int fields[2 * MOST_FIELDS];
    Root values[2 * MOST_FIELDS];
    int store_count;
} System;

static void store(System *system, int field, Root value) {
    system->fields[system->store_count] = field;
    system->values[system->store_count++] = value;
}

// Every stage but the first, which is at the start of the step, reads the stage fields.
static Status finish_stage(System *system, double time_offset, Reached reached) {
    for (int i = 0; i < system->store_count; i++)
        for (int field = 0; field < system->lowering->program->state_count; field++)
            if (system->fields[i] == field || system->fields[i] == system->stage_fields[field])
                system->values[i].expression =
                    held_value(system->lowering, field, system->values[i].expression, reached);
    Context context = {.type = system->lowering->program->precision,
                       .fuses = true,
                       .time_offset = time_offset,
                       .stage_fields = time_offset > 0 ? system->stage_fields : NULL};
    int count = system->store_count;
    system->store_count = 0;
    return expand_stores(system->lowering, &context, system->fields, system->values, count,
                         system->stages);
}

static ExprId add_scaled(Expressions *expressions, ExprId base, double scale, ExprId term) {
    ExprId scaled =
        expression_binary(expressions, OP_MULTIPLY, expression_number(expressions, scale), term);
    return expression_binary(expressions, OP_ADD, base, scaled);
}

// A field as it was at the start of the step.
static ExprId start_value(Expressions *expressions, int field) {
    return expression_add(expressions, (Node){.op = (Op)EXPR_FIELD, .slot = field, .integer = 1});
}

static int add_temporary(System *system, int field, const char *role) {
    Lowering *lowering = system->lowering;
    return lowering_add_field(
        lowering, lowering_string(lowering, "%s.%s", lowering->fields[field].name, role));
}

// Stores u + dt * rate in the stage fields, which for Euler's method are the fields themselves.
static Status euler(System *system) {
    Lowering *lowering = system->lowering;
    for (const Statement *rate = system->rates; rate < system->rates + system->count; rate++) {
        ExprId u = expression_field(&lowering->expressions, rate->fields[0]);
        ExprId next =
            add_scaled(&lowering->expressions, u, lowering->program->schedule.dt, rate->values[0]);
        store(system, system->stage_fields[rate->fields[0]],
              statement_choose(lowering, rate, next, u));
    }
    return finish_stage(system, 0,
                        (Reached){1, lowering->model->time.integrator == INTEGRATOR_EULER});
}

// The stage s = u + dt * k1 holds all that is needed of k1, as the result is
// u + (s - u + dt * k2) / 2.
static Status heun(System *system) {
    Lowering *lowering = system->lowering;
    Expressions *expressions = &lowering->expressions;
    TRY(euler(system));
    for (const Statement *rate = system->rates; rate < system->rates + system->count; rate++) {
        ExprId u = start_value(expressions, rate->fields[0]);
        ExprId s = expression_field(expressions, rate->fields[0]);
        ExprId first = expression_binary(expressions, OP_SUBTRACT, s, u);
        ExprId both =
            add_scaled(expressions, first, lowering->program->schedule.dt, rate->values[0]);
        ExprId moved = add_scaled(expressions, u, 0.5, both);
        // Where both rates are 0, s - u would turn an infinity into NaN.
        ExprId held =
            expression_apply(expressions, OP_SELECT, expression_binary(expressions, OP_EQUAL, s, u),
                             u, add_scaled(expressions, u, 0.5, first));
        store(system, rate->fields[0], statement_choose(lowering, rate, moved, held));
    }
    return finish_stage(system, 1, reached_end);
}

// Each field has a stage value, and a running sum of k1 + 2 k2 + 2 k3.
static Status classical(System *system) {
    static const double times[] = {0, 0.5, 0.5, 1};
    Lowering *lowering = system->lowering;
    Expressions *expressions = &lowering->expressions;
    double dt = lowering->program->schedule.dt;
    int sums[MOST_FIELDS];
    for (int i = 0; i < system->count; i++)
        sums[i] = add_temporary(system, system->rates[i].fields[0], "sum");
    for (int stage = 0; stage < 4; stage++) {
        for (int i = 0; i < system->count; i++) {
            const Statement *rate = &system->rates[i];
            int field = rate->fields[0];
            Root k = statement_choose(lowering, rate, rate->values[0],
                                      expression_number(expressions, 0));
            k.expression = expression_mark(expressions, k.expression, 0); // it has two users
            ExprId u = start_value(expressions, field), sum = k.expression;
            if (stage > 0)
                sum = add_scaled(expressions, expression_field(expressions, sums[i]),
                                 stage < 3 ? 2 : 1, k.expression);
            if (stage == 3) {
                store(system, field,
                      (Root){.expression = add_scaled(expressions, u, dt / 6, sum),
                             .source = k.source});
                continue;
            }
            ExprId next = add_scaled(expressions, u, dt * times[stage + 1], k.expression);
            store(system, system->stage_fields[field],
                  (Root){.expression = next, .source = k.source});
            store(system, sums[i], (Root){.expression = sum, .source = k.source});
        }
        TRY(finish_stage(system, times[stage],
                         stage < 3 ? (Reached){times[stage + 1], false} : reached_end));
    }
    return STATUS_OK;
}

Status equations_lower(Lowering *lowering, const Step *step, Stages *stages) {
    if (step->rate_count == 0)
        return STATUS_OK;
    System system = {
        .lowering = lowering, .stages = stages, .rates = step->rates, .count = step->rate_count};
    for (int field = 0; field < lowering->program->state_count; field++)
        system.stage_fields[field] = field;
    Integrator integrator = lowering->model->time.integrator;
    for (int i = 0; i < system.count && integrator != INTEGRATOR_EULER; i++) {
        int field = system.rates[i].fields[0];
        system.stage_fields[field] = add_temporary(&system, field, "stage");
    }
    return integrator == INTEGRATOR_EULER ? euler(&system)
           : integrator == INTEGRATOR_RK2 ? heun(&system)
                                          : classical(&system);
}
