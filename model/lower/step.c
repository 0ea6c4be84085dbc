#include "model/lower/step.h"

#include "model/lower/bind.h"
#include "model/lower/settings.h"
#include "model/solve/equation.h"

static Status bind_actions(Lowering *lowering, const ModelStatement *written, int count,
                           const char *prefix, double passes, Action *actions);

static Status bind_until(Lowering *lowering, const Formula *formula, const char *setting,
                         Root *until) {
    if (!formula_given(formula))
        return STATUS_OK;
    TRY(lowering_parse(lowering, formula, lowering_string(lowering, "%s.until", setting),
                       FORM_EXPRESSION, &until->source));
    TRY(bind_names(lowering, until->source));
    TRY(translate_uniform(lowering, until->source, until->source->count - 1, &restriction_step,
                          "`until`", &until->expression));
    until->expression = expression_holds(&lowering->expressions, until->expression);
    settings_add_source(lowering, until->source);
    return STATUS_OK;
}

static Status bind_count(Lowering *lowering, const Formula *formula, const char *key, int64_t low,
                         int64_t high, int64_t *count) {
    TRY(bind_whole(lowering, formula, key, low, high, count));
    if (formula_given(formula))
        settings_add(lowering, key, lowering_string(lowering, "%lld", (long long)*count));
    return STATUS_OK;
}

static Status bind_loop(Lowering *lowering, const ModelStatement *written, const char *setting,
                        double passes, Action *loop) {
    TRY(bind_count(lowering, &written->repeat, lowering_string(lowering, "%s.repeat", setting), 0,
                   (int64_t)(MOST_PASSES / passes), &loop->repeat));
    TRY(bind_count(lowering, &written->every, lowering_string(lowering, "%s.every", setting), 1,
                   LARGEST_WHOLE, &loop->every));
    TRY(bind_until(lowering, &written->until, setting, &loop->until));
    loop->body_count = written->body_count;
    loop->body = arena_new(&lowering->scratch, (size_t)loop->body_count, sizeof *loop->body);
    return bind_actions(lowering, written->body, loop->body_count, setting,
                        loop->repeat ? passes * (double)loop->repeat : passes, loop->body);
}

static Status bind_actions(Lowering *lowering, const ModelStatement *written, int count,
                           const char *prefix, double passes, Action *actions) {
    for (int i = 0; i < count; i++) {
        const char *setting = lowering_string(lowering, "%s[%d]", prefix, i);
        if (formula_given(&written[i].repeat))
            TRY(bind_loop(lowering, &written[i], setting, passes, &actions[i]));
        else if (written[i].solve)
            TRY(equation_bind(lowering, written[i].solve, setting, &actions[i].statement));
        else
            TRY(statement_bind(lowering, &written[i].text, setting, FORM_ASSIGNMENT,
                               &actions[i].statement));
    }
    return STATUS_OK;
}

static Status refuse_second_rate(Lowering *lowering, const char *name, const Source *first,
                                 const Source *second) {
    return source_error(second, second->items[0].at, lowering->error,
                        "'%.80s' already has a rate, in %s", name, first->setting);
}

static Status add_scalar_rate(Lowering *lowering, Step *step, ScalarTarget rate) {
    for (int i = 0; i < step->scalar_rate_count; i++)
        if (step->scalar_rates[i].scalar == rate.scalar)
            return refuse_second_rate(lowering, lowering->saved[rate.scalar - TIME_SCALARS].name,
                                      step->scalar_rates[i].value.source, rate.value.source);
    step->scalar_rates[step->scalar_rate_count++] = rate;
    return STATUS_OK;
}

static Status add_rate(Lowering *lowering, Step *step, Statement rate) {
    for (const Statement *earlier = step->rates; earlier < step->rates + step->rate_count;
         earlier++)
        if (earlier->fields[0] == rate.fields[0])
            return refuse_second_rate(lowering, lowering->fields[rate.fields[0]].name,
                                      earlier->source, rate.source);
    step->rates[step->rate_count++] = rate;
    return STATUS_OK;
}

static Status bind_rates(Lowering *lowering, Step *step) {
    const Formulas *equations = &lowering->model->equations;
    for (int i = 0; i < equations->count; i++) {
        Statement rate = {0};
        TRY(statement_bind(lowering, &equations->items[i],
                           lowering_string(lowering, "equations[%d]", i), FORM_RATE, &rate));
        for (int member = 0; member < rate.count; member++)
            TRY(add_rate(lowering, step, statement_member(&rate, member)));
        if (rate.scalar_count > 0)
            TRY(add_scalar_rate(lowering, step, *rate.scalars));
    }
    if (equations->count > 0 && !formula_given(&lowering->model->time.dt))
        return error_at(lowering->error, equations->items[0].place,
                        "equations need an explicit time step: set time.dt");
    return STATUS_OK;
}

Status step_bind(Lowering *lowering, Step *step) {
    const Model *model = lowering->model;
    const ModelStatement *each_stage = model->time.each_stage;
    int staged = model->time.each_stage_count;
    *step = (Step){.action_count = staged + model->update_count, .stage_action_count = staged};
    step->actions = arena_new(&lowering->scratch, (size_t)step->action_count, sizeof(Action));
    TRY(bind_rates(lowering, step));
    if (staged > 0 && model->equations.count == 0)
        return error_at(lowering->error,
                        formula_given(&each_stage->text) ? each_stage->text.place
                                                         : each_stage->repeat.place,
                        "time.each_stage needs equations, whose stages it follows: without them, "
                        "put its statements in update");
    TRY(bind_actions(lowering, each_stage, staged, "time.each_stage", 1, step->actions));
    return bind_actions(lowering, model->update, model->update_count, "update", 1,
                        step->actions + staged);
}
