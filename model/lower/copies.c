#include "model/lower/copies.h"

#include "model/lower/response.h"

#include <math.h>

static Status record(Lowering *lowering, const Source *source, ExprId formula, Arena *arena,
                     Tape *tape) {
    const Expressions *expressions = &lowering->expressions;
    *tape = response_record(expressions, expressions->stencils, &formula, 1, arena);
    return lowering_spend(lowering, source,
                          WORK_PER_VISIT * (int64_t)tape->count + tape->tap_count);
}

// Every field carries the same uniform wave, so a gain is a sum of weights. But a coefficient such
// as (c * dt)^2 that is kept in a field is 0 too.
static Status fill_fields(Lowering *lowering, const Source *source, int last_field,
                          Conditions *conditions, Arena *arena) {
    double complex *one = arena_new(arena, 1, sizeof *one);
    *one = 1;
    for (int field = 0; field < lowering->program->state_count; field++) {
        Response *own = &conditions->fields[field], start = {.value = NAN};
        if (fields_have(lowering_dt_coefficients(lowering), field) && field < last_field) {
            Tape tape;
            TRY(record(lowering, source, lowering->symbolic_initials[field], arena, &tape));
            start = response_evaluate(&tape, conditions, arena)[tape.roots[0]];
        }
        *own = start.value == 0 ? (Response){0} : (Response){NAN, fields_only(field), one};
    }
    return STATUS_OK;
}

Status copies_find(Lowering *lowering, const Statement *statement, int target,
                   FieldSet *originals) {
    // Weights may depend on position and time, so they are tried at a few.
    static const double fractions[] = {0, 0.37, 1};
    const Program *program = lowering->program;
    ExprId formula = statement->symbolic[target];
    int last_field = expression_facts(&lowering->expressions, formula).last_field;
    FieldSet found = {0};
    Status status = STATUS_OK;
    Arena arena = {0};
    *originals = found;
    Tape tape;
    TRY_OR_CLEAN(record(lowering, statement->source, formula, &arena, &tape));
    for (size_t i = 0; i < COUNT_OF(fractions); i++) {
        double step = 2 + 5 * (double)i;
        Conditions conditions = {.grid = &program->grid,
                                 .time = program->schedule.start + step * program->schedule.dt,
                                 .step = step,
                                 .wave_count = 1};
        for (int axis = 0; axis < AXES; axis++)
            conditions.cell[axis] = round(fractions[i] * (double)(program->grid.size[axis] - 1));
        TRY_OR_CLEAN(fill_fields(lowering, statement->source, last_field, &conditions, &arena));
        Response response = response_evaluate(&tape, &conditions, &arena)[tape.roots[0]];
        // Weights such as 0.333333 and 0.666666 are meant to sum to 1.
        if (!fields_any(response.inputs) ||
            fields_have(response.inputs, statement->fields[target]) ||
            !(cabs(response.gains[0] - 1) < 1e-5))
            goto done;
        fields_join(&found, response.inputs);
    }
    *originals = found;
done:
    arena_free(&arena);
    return status;
}
