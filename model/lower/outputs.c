#include "model/lower/outputs.h"

#include "model/lower/bind.h"
#include "model/lower/expand.h"
#include "model/lower/families.h"
#include "model/lower/settings.h"
#include "model/lower/stored.h"
#include "model/lower/symbols.h"

#include <string.h>

static Status bind_condition(Lowering *lowering, const Formula *formula, const char *setting,
                             Condition *condition, Root *root) {
    TRY(bind_formula(lowering, formula, setting, &restriction_sample, root));
    root->expression = expression_holds(&lowering->expressions, root->expression);
    const char *text =
        formula->text ? formula->text : lowering_string(lowering, "%g", formula->number);
    *condition = (Condition){.text = lowering_keep(lowering, text),
                             .place = lowering_keep_place(lowering, formula->place)};
    return STATUS_OK;
}

// `roots` has a place for each series, then each expectation, then `until`.
static Status bind_sample(Lowering *lowering, Condition *expectations, Root *roots) {
    const Model *model = lowering->model;
    Program *program = lowering->program;
    for (int i = 0; i < program->series_count; i++) {
        Symbol *symbol = symbols_named(lowering, lowering->series[i].name);
        TRY(bind_symbol(lowering, symbol));
        Source *standard = arena_new(&lowering->scratch, 1, sizeof *standard);
        *standard = (Source){.setting = symbol->name, .place = symbol->place};
        *roots++ = (Root){.expression = symbol->value,
                          .source = symbol->source ? symbol->source : standard};
    }
    lowering->role = ROLE_SCHEDULE;
    for (int i = 0; i < model->expect.count; i++)
        TRY(bind_condition(lowering, &model->expect.items[i],
                           lowering_string(lowering, "expect[%d]", i), &expectations[i], roots++));
    lowering->role = ROLE_MODEL;
    if (!formula_given(&model->time.until))
        return STATUS_OK;
    if (!model_has_own_samples(model))
        return error_at(
            lowering->error, model->time.until.place,
            "time.until needs an explicit diagnostics.every or diagnostics.interval, as it "
            "is tested at each sample");
    TRY(bind_condition(lowering, &model->time.until, "time.until", &program->until, roots));
    settings_add_source(lowering, roots->source);
    return STATUS_OK;
}

Status outputs_lower_sample(Lowering *lowering, Stages *stages) {
    const Model *model = lowering->model;
    Program *program = lowering->program;
    int count = program->series_count + model->expect.count + formula_given(&model->time.until);
    Root *roots = arena_new(&lowering->scratch, (size_t)count, sizeof *roots);
    NodeId *values = arena_new(&lowering->scratch, (size_t)count + 1, sizeof *values);
    Condition *expectations =
        arena_new(&program->arena, (size_t)model->expect.count, sizeof *expectations);
    TRY(bind_sample(lowering, expectations, roots));
    for (int i = 0; i < count; i++) {
        TRY(stored_rewrite_root(lowering, &roots[i]));
        program->sample_reads_previous |= expression_uses(
            &lowering->expressions, roots[i].expression, USES_PREVIOUS_IN_REDUCTION);
    }
    TRY(expand_roots(lowering, &(Context){.type = TYPE_F64, .on_host = true}, roots, count,
                     TYPE_F64, values, stages));
    for (int i = 0; i < program->series_count; i++)
        lowering->series[i].value = *values++;
    for (int i = 0; i < model->expect.count; i++)
        expectations[i].holds = typed_as(&lowering->typed, *values++, TYPE_BOOL);
    program->until.holds = typed_as(&lowering->typed, *values, TYPE_BOOL);
    program->expectations = expectations;
    program->expectation_count = model->expect.count;
    return STATUS_OK;
}

static Status find_output(Lowering *lowering, const Formula *name, const char *setting,
                          Symbol **found) {
    const char *word = name->text ? name->text : "";
    Symbol *symbol = *found = symbols_named(lowering, word);
    if (!symbol)
        return error_at(
            lowering->error, name->place, "%.200s: unknown field or definition '%.80s'%s", setting,
            word, symbols_suggest(lowering, word, 1U << SYMBOL_FIELD | 1U << SYMBOL_DEFINITION));
    if (symbol->kind != SYMBOL_FIELD && symbol->kind != SYMBOL_DEFINITION)
        return error_at(lowering->error, name->place,
                        "%.200s: '%.80s' is %s, but a field or a definition is needed", setting,
                        word, symbol_kind_words(symbol));
    if (symbol->is_listed)
        return error_at(lowering->error, name->place, "%.200s names '%.80s' twice", setting, word);
    if (expression_uses(&lowering->expressions, symbol->value, USES_PREVIOUS))
        return error_at(
            lowering->error, name->place,
            "%.200s: '%.80s' reads the previous sample, which only the diagnostics have", setting,
            word);
    symbol->is_listed = symbol->decides = true;
    return STATUS_OK;
}

Status outputs_list(Lowering *lowering, const Formulas *names, const char *setting,
                    Symbol ***symbols, int *count) {
    Formulas members = families_spell_out(lowering, *names);
    *count = names->place.file ? members.count : lowering->program->state_count;
    Symbol **found = *symbols = arena_new(&lowering->scratch, (size_t)*count, sizeof *found);
    for (int i = 0; i < *count; i++) {
        if (names->place.file)
            TRY(find_output(lowering, &members.items[i], setting, &found[i]));
        else
            found[i] = symbols_named(lowering, lowering->fields[i].name);
        TRY(bind_symbol(lowering, found[i]));
    }
    for (int i = 0; i < *count; i++)
        found[i]->is_listed = false;
    return STATUS_OK;
}

Status outputs_lower_frame(Lowering *lowering, Stages *stages) {
    const Formulas *names = &lowering->model->output.fields;
    Program *program = lowering->program;
    Symbol **symbols;
    TRY(outputs_list(lowering, names, "output.fields", &symbols, &program->output_count));
    size_t count = (size_t)program->output_count;
    int *outputs = arena_new(&program->arena, count, sizeof *outputs);
    int *temporaries = arena_new(&lowering->scratch, count, sizeof *temporaries);
    Root *values = arena_new(&lowering->scratch, count, sizeof *values);
    int computed = 0;
    for (size_t i = 0; i < count; i++) {
        const Symbol *symbol = symbols[i];
        outputs[i] = symbol->index;
        if (symbol->kind == SYMBOL_FIELD)
            continue;
        if (computed == MOST_FIELDS)
            return error_at(lowering->error, names->place,
                            "output.fields is past the limit of %d definitions", MOST_FIELDS);
        outputs[i] = temporaries[computed] = lowering_add_field(lowering, symbol->name);
        values[computed] = (Root){.expression = symbol->value, .source = symbol->source};
        TRY(stored_rewrite_root(lowering, &values[computed++]));
    }
    program->outputs = outputs;
    if (computed == 0)
        return STATUS_OK;
    return expand_stores(lowering, &(Context){.type = TYPE_F64}, temporaries, values, computed,
                         stages);
}
