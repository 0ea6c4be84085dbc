#include "model/lower/step.h"

#include "model/lower/bind.h"
#include "model/lower/settings.h"

static Status bind_actions(Lowering *lowering, const ModelStatement *written, int count,
                           const char *prefix, double passes, Action **actions) {
    *actions = arena_new(&lowering->scratch, (size_t)count, sizeof **actions);
    for (int i = 0; i < count; i++) {
        Action *action = &(*actions)[i];
        const char *setting = lowering_string(lowering, "%s[%d]", prefix, i);
        if (!formula_given(&written[i].repeat)) {
            TRY(statement_bind(lowering, &written[i].text, setting, FORM_ASSIGNMENT,
                               &action->statement));
            continue;
        }
        const char *key = lowering_string(lowering, "%s.repeat", setting);
        TRY(bind_whole(lowering, &written[i].repeat, key, 0, (int64_t)(MOST_PASSES / passes),
                       &action->repeat));
        settings_add(lowering, key, lowering_string(lowering, "%lld", (long long)action->repeat));
        action->body_count = written[i].body_count;
        TRY(bind_actions(lowering, written[i].body, action->body_count, setting,
                         action->repeat ? passes * (double)action->repeat : passes, &action->body));
    }
    return STATUS_OK;
}

static Status add_rate(Lowering *lowering, Step *step, Statement rate) {
    for (const Statement *earlier = step->rates; earlier < step->rates + step->rate_count;
         earlier++)
        if (earlier->fields[0] == rate.fields[0])
            return source_error(rate.source, rate.source->items[0].at, lowering->error,
                                "'%.80s' already has a rate, in %s",
                                lowering->fields[rate.fields[0]].name, earlier->source->setting);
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
    }
    if (equations->count > 0 && !formula_given(&lowering->model->time.dt))
        return error_at(lowering->error, equations->items[0].place,
                        "equations need an explicit time step: set time.dt");
    return STATUS_OK;
}

Status step_bind(Lowering *lowering, Step *step) {
    const Model *model = lowering->model;
    *step = (Step){.action_count = model->update_count};
    TRY(bind_rates(lowering, step));
    return bind_actions(lowering, model->update, model->update_count, "update", 1, &step->actions);
}
