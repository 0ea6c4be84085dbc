#include "model/lower/step_formulas.h"

#include <math.h>
#include <stdlib.h>

// The most multiplications for one wave: a few milliseconds.
static const double most_cost = 4e6;

typedef struct {
    Lowering *lowering;
    StepFormulas *formulas;
    const Stencil *stencils; // the program's copies
    Assignment *updates;
    bool is_uncertain; // of the statements being recorded
} Recording;

static const Stencil *keep_stencils(Lowering *lowering) {
    const Expressions *expressions = &lowering->expressions;
    Arena *arena = &lowering->program->arena;
    Stencil *stencils = arena_copy(arena, expressions->stencils, (size_t)expressions->stencil_count,
                                   sizeof *stencils);
    for (Stencil *stencil = stencils; stencil < stencils + expressions->stencil_count; stencil++)
        stencil->filter.taps =
            arena_copy(arena, stencil->filter.taps, (size_t)stencil->filter.tap_count, sizeof(Tap));
    return stencils;
}

static Tape record(Recording *recording, const ExprId *roots, int count) {
    Lowering *lowering = recording->lowering;
    if (recording->formulas->cost > most_cost)
        count = 0;
    Tape tape = response_record(&lowering->expressions, recording->stencils, roots, count,
                                &lowering->program->arena);
    recording->formulas->cost +=
        (20.0 + 4 * fields_count(lowering->assigned)) * tape.count + 20.0 * tape.tap_count;
    return tape;
}

// A condition that differs between neighbours, as for red and black cells, has no usual value.
static double usual_value(const Program *program, const Tape *condition) {
    Conditions conditions = {.grid = &program->grid, .time = NAN, .step = NAN};
    for (int field = 0; field < program->state_count; field++)
        conditions.fields[field].value = NAN;
    Arena arena = {0};
    double usual = 0;
    for (int moved = -1; moved < program->grid.dimensions; moved++) {
        for (int axis = 0; axis < AXES; axis++) {
            int64_t middle = (program->grid.size[axis] - 1) / 2;
            conditions.cell[axis] = (double)(middle + (axis == moved && middle > 0));
        }
        double value = response_evaluate(condition, &conditions, &arena)[condition->roots[0]].value;
        usual = moved < 0 || value == usual ? value : NAN;
    }
    arena_free(&arena);
    return usual;
}

static Assignment record_statement(Recording *recording, const Statement *statement) {
    Lowering *lowering = recording->lowering;
    ExprId condition = statement->written_condition ? statement->written_condition
                                                    : expression_number(&lowering->expressions, 1);
    Assignment assignment = {.fields = arena_copy(&lowering->program->arena, statement->fields,
                                                  (size_t)statement->count, sizeof(int)),
                             .count = statement->count,
                             .is_unknown = statement->is_matmul || statement->solve ||
                                           recording->is_uncertain};
    assignment.values = record(recording, statement->symbolic, statement->count);
    assignment.condition = record(recording, &condition, 1);
    if (recording->formulas->cost <= most_cost)
        assignment.usual_condition = usual_value(lowering->program, &assignment.condition);
    return assignment;
}

static bool uses_dt(const Lowering *lowering, const Statement *statement) {
    bool found = false;
    for (int i = 0; i < statement->count; i++) {
        Facts facts = expression_facts(&lowering->expressions, statement->symbolic[i]);
        found |=
            facts.uses & USES_DT || fields_meet(facts.fields, lowering_dt_coefficients(lowering));
    }
    return found;
}

static void record_actions(Recording *recording, const Action *actions, int count);

// For statements that do not simply run once in every step.
static void record_uncertain(Recording *recording, const Action *actions, int count) {
    bool outer = recording->is_uncertain;
    recording->is_uncertain = true;
    record_actions(recording, actions, count);
    recording->is_uncertain = outer;
}

static void record_actions(Recording *recording, const Action *actions, int count) {
    StepFormulas *formulas = recording->formulas;
    for (const Action *action = actions; action < actions + count; action++) {
        if (!action->body && action->statement.count == 0)
            continue;
        if (!action->body) {
            formulas->has_dt |= uses_dt(recording->lowering, &action->statement);
            Assignment assignment = record_statement(recording, &action->statement);
            *APPEND(recording->updates, formulas->update_count) = assignment;
        } else if (action->repeat > 0 && action_is_conditional(action)) {
            record_uncertain(recording, action->body, action->body_count);
        } else if (action->repeat > 0) {
            int first = formulas->update_count;
            double before = formulas->cost;
            record_actions(recording, action->body, action->body_count);
            int64_t copies = (formulas->update_count - first) * (action->repeat - 1);
            formulas->cost += (formulas->cost - before) * (double)(action->repeat - 1);
            for (int i = 0; i < copies && formulas->cost <= most_cost; i++) {
                Assignment again = recording->updates[first + i];
                *APPEND(recording->updates, formulas->update_count) = again;
            }
        }
    }
}

void step_formulas_record(Lowering *lowering, const Step *step) {
    Program *program = lowering->program;
    StepFormulas *formulas = arena_new(&program->arena, 1, sizeof *formulas);
    Assignment *rates = arena_new(&program->arena, (size_t)step->rate_count, sizeof *rates);
    *formulas = (StepFormulas){.has_dt = step->rate_count > 0,
                               .order = integrators[lowering->model->time.integrator].stages,
                               .evolving = lowering->assigned,
                               .rates = rates,
                               .rate_count = step->rate_count};
    Recording recording = {lowering, formulas, keep_stencils(lowering), NULL, false};
    for (int i = 0; i < step->rate_count; i++) {
        rates[i] = record_statement(&recording, &step->rates[i]);
        fields_add(&formulas->rated, step->rates[i].fields[0]);
    }
    record_uncertain(&recording, step->actions, step->stage_action_count);
    record_actions(&recording, step->actions + step->stage_action_count,
                   step->action_count - step->stage_action_count);
    for (int field = 0; field < program->state_count; field++)
        if (fields_have(lowering_dt_coefficients(lowering), field))
            formulas->initials[field] = record(&recording, &lowering->symbolic_initials[field], 1);
    formulas->complete = formulas->cost <= most_cost;
    formulas->cost += 20 * pow(fields_count(lowering->assigned), 3);
    formulas->updates = arena_copy(&program->arena, recording.updates,
                                   (size_t)formulas->update_count, sizeof *recording.updates);
    free(recording.updates);
    program->step_formulas = formulas;
}
