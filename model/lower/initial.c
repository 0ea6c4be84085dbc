#include "model/lower/initial.h"

#include "model/lower/bind.h"
#include "model/lower/expand.h"
#include "model/lower/families.h"
#include "model/lower/inputs.h"
#include "model/lower/settings.h"

#include <limits.h>

// Fields in a row that do not read one another share a stage, which saves compiling.
typedef struct {
    int fields[MOST_FIELDS];
    Root values[MOST_FIELDS];
    int count;
} Batch;

static Status flush(Lowering *lowering, Batch *batch, Stages *stages) {
    int count = batch->count;
    batch->count = 0;
    if (count == 0)
        return STATUS_OK;
    return expand_stores(lowering, &(Context){.type = TYPE_F64}, batch->fields, batch->values,
                         count, stages);
}

static void note_use_of_dt(Lowering *lowering, int field, Root value) {
    ExprId symbolic = lowering->symbolic_initials[field] =
        translate_symbolic(lowering, value.source, value.source->count - 1, value.expression);
    Facts facts = expression_facts(&lowering->expressions, symbolic);
    if (facts.uses & USES_DT || fields_meet(facts.fields, lowering->starts_from_dt))
        fields_add(&lowering->starts_from_dt, field);
}

static Restriction restriction_at_start(const Lowering *lowering, int fields, int series) {
    Restriction restriction = {restriction_step.forbidden, restriction_step.rule, fields, series};
    if (schedule_varies(&lowering->program->schedule)) {
        restriction.forbidden |= USES_DT;
        restriction.rule = "at the start there is neither a sample nor a step yet";
    }
    return restriction;
}

// Those in a row that do not read one another share a stage.
static Status lower_scalars(Lowering *lowering, Stages *stages) {
    const Context context = {.type = TYPE_F64};
    const NamedFormulas *scalars = &lowering->model->scalars;
    Change *changes = arena_new(&lowering->scratch, (size_t)scalars->count, sizeof *changes);
    int first = 0, standard = SERIES_PER_FIELD * lowering->program->state_count;
    for (int i = 0; i < scalars->count; i++) {
        const char *name = scalars->items[i].name;
        Root *value = &changes[i].value;
        changes[i] = (Change){.is_scalar = true, .target = TIME_SCALARS + i};
        TRY(lowering_parse(lowering, &scalars->items[i].value,
                           lowering_string(lowering, "scalars.%s", name), FORM_EXPRESSION,
                           &value->source));
        TRY(bind_names(lowering, value->source));
        Restriction restriction = restriction_at_start(lowering, INT_MAX, standard + i);
        TRY(translate_uniform(lowering, value->source, value->source->count - 1, &restriction,
                              lowering_string(lowering, "the scalar '%.80s'", name),
                              &value->expression));
        lowering_add_root(lowering, *value);
        settings_add_source(lowering, value->source);
        if (expression_facts(&lowering->expressions, value->expression).last_series >
            standard + first) {
            TRY(expand_changes(lowering, &context, changes + first, i - first, stages));
            first = i;
        }
    }
    return expand_changes(lowering, &context, changes + first, scalars->count - first, stages);
}

Status initial_lower(Lowering *lowering, Stages *stages) {
    Batch batch = {0};
    for (int field = 0; field < lowering->program->state_count; field++) {
        const ModelField *named = &lowering->model->fields[field];
        const char *setting = lowering_string(lowering, "fields.%s.initial", named->name);
        if (inputs_given(&named->data)) {
            Stage stage;
            TRY(inputs_field_stage(lowering, field, setting, &stage));
            stages_add(stages, stage);
            continue;
        }
        Restriction restriction = restriction_at_start(lowering, field, 0);
        Root value = {0};
        lowering->bindings = families_bindings(lowering, field);
        TRY(bind_formula(lowering, &named->initial, setting, &restriction, &value));
        lowering_add_root(lowering, value);
        note_use_of_dt(lowering, field, value);
        lowering->bindings = NULL;
        settings_add_source(lowering, value.source);
        if (expression_facts(&lowering->expressions, value.expression).last_field > batch.fields[0])
            TRY(flush(lowering, &batch, stages));
        batch.fields[batch.count] = field;
        batch.values[batch.count++] = value;
    }
    TRY(flush(lowering, &batch, stages));
    return lower_scalars(lowering, stages);
}
