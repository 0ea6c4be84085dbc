#include "io/config/settings.h"

#include "base/utf8.h"
#include "io/config/boundary.h"
#include "io/config/data.h"
#include "io/config/keys.h"
#include "io/config/records.h"

#include <string.h>

static const char *name_of(Tree *tree, Entry member) {
    return arena_string(tree->arena, member.key, strlen(member.key));
}

static Status read_formula(Tree *tree, Entry group, const char *key, Formula *formula) {
    return tree_formula(tree, entry_find(group, key), formula);
}

static Status read_formulas(Tree *tree, Entry group, const char *key, Formulas *formulas) {
    return tree_list(tree, entry_find(group, key), tree_formula, formulas);
}

// Text for people. It is stored as UTF-8, which an escape such as \xB0 alone is not.
static Status read_label(Tree *tree, Entry group, const char *key, const char **label) {
    Entry entry = entry_find(group, key);
    TRY(tree_text(tree, entry, label));
    if (*label && !utf8_is_valid(*label, strlen(*label)))
        return error_at(tree->error, entry_place(entry),
                        "the escapes in `%s` are not UTF-8: write the character itself", key);
    return STATUS_OK;
}

static Status read_named_formulas(Tree *tree, Entry group, NamedFormulas *named) {
    TRY(tree_group(tree, group));
    int count = entry_member_count(group);
    NamedFormula *items = arena_new(tree->arena, (size_t)count, sizeof *items);
    *named = (NamedFormulas){items, count};
    for (int i = 0; i < count; i++) {
        Entry member = entry_member(group, i);
        items[i].name = name_of(tree, member);
        TRY(tree_formula(tree, member, &items[i].value));
    }
    return STATUS_OK;
}

static Status read_walled_definition(Tree *tree, Entry entry, Formula *value,
                                     const ModelBoundary **walls) {
    TRY(keys_check(tree, entry, SECTION_DEFINITION));
    if (!entry_find(entry, "value").value)
        return error_at(tree->error, entry_place(entry),
                        "the definition `%s` needs a `value`, as in { value = \"u^2\"; boundary = "
                        "\"no_flux\"; }",
                        entry.key);
    TRY(read_formula(tree, entry, "value", value));
    Entry boundary = entry_find(entry, "boundary");
    if (!boundary.value)
        return STATUS_OK;
    ModelBoundary *own = arena_new(tree->arena, 1, sizeof *own);
    *walls = own;
    return config_boundary(tree, boundary, own);
}

static Status read_definitions(Tree *tree, Entry group, Model *model) {
    TRY(tree_group(tree, group));
    int count = entry_member_count(group);
    NamedFormula *items = arena_new(tree->arena, (size_t)count, sizeof *items);
    const ModelBoundary **walls = arena_new(tree->arena, (size_t)count, sizeof(ModelBoundary *));
    model->definitions = (NamedFormulas){items, count};
    model->definition_walls = walls;
    for (int i = 0; i < count; i++) {
        Entry member = entry_member(group, i);
        items[i].name = name_of(tree, member);
        TRY(entry_is_group(member)
                ? read_walled_definition(tree, member, &items[i].value, &walls[i])
                : tree_formula(tree, member, &items[i].value));
    }
    return STATUS_OK;
}

static Status read_grid(Tree *tree, Entry grid, Model *model) {
    static const char *const centerings[] = {"cell", "node", NULL};
    int centering = 0;
    TRY(keys_check(tree, grid, SECTION_GRID));
    TRY(read_formulas(tree, grid, "size", &model->size));
    TRY(read_formulas(tree, grid, "spacing", &model->spacing));
    TRY(read_formulas(tree, grid, "length", &model->length));
    TRY(read_formulas(tree, grid, "origin", &model->origin));
    TRY(tree_choice(tree, entry_find(grid, "centering"), centerings, &centering));
    model->node_centred = centering == 1;
    return STATUS_OK;
}

static Status read_array(Tree *tree, Entry entry, Section section, ModelArray *array) {
    *array = (ModelArray){.name = name_of(tree, entry), .place = entry.key_place};
    if (!entry_is_group(entry))
        return config_inline_data(tree, entry, &array->data);
    TRY(keys_check(tree, entry, section));
    Entry normalize = entry_find(entry, "normalize");
    TRY(tree_flag(tree, normalize, &array->normalize));
    if (entry_find(entry, "file").value && !entry_find(entry, "value").value)
        return config_file_data(tree, entry, &array->data);
    TRY(read_formulas(tree, entry, "size", &array->size));
    TRY(read_formula(tree, entry, "value", &array->value));
    if (!array->size.place.file || !array->value.place.file ||
        entry_member_count(entry) > 2 + (normalize.value != NULL))
        return error_at(tree->error, entry_place(entry),
                        "the array `%s` needs either `file`, or both `size` and `value`",
                        array->name);
    return STATUS_OK;
}

static Status read_arrays(Tree *tree, Entry group, Model *model) {
    TRY(tree_group(tree, group));
    model->array_count = entry_member_count(group);
    ModelArray *arrays = arena_new(tree->arena, (size_t)model->array_count, sizeof *arrays);
    model->arrays = arrays;
    for (int i = 0; i < model->array_count; i++)
        TRY(read_array(tree, entry_member(group, i), SECTION_ARRAY, &arrays[i]));
    return STATUS_OK;
}

static Status read_field(Tree *tree, Entry entry, ModelField *field) {
    *field = (ModelField){.name = name_of(tree, entry), .place = entry.key_place};
    if (!entry_is_group(entry))
        return tree_refuse(tree, entry, "a group such as { initial = 0; }");
    TRY(keys_check(tree, entry, SECTION_FIELD));
    TRY(read_label(tree, entry, "units", &field->units));
    TRY(read_label(tree, entry, "description", &field->description));
    TRY(config_boundary(tree, entry_find(entry, "boundary"), &field->boundary));
    TRY(tree_list(tree, entry_find(entry, "over"), tree_expression, &field->over));
    Entry initial = entry_find(entry, "initial");
    if (entry_is_list(initial))
        return config_inline_data(tree, initial, &field->data);
    if (!entry_is_group(initial))
        return tree_formula(tree, initial, &field->initial);
    TRY(keys_check(tree, initial, SECTION_FILE));
    return config_file_data(tree, initial, &field->data);
}

static Status read_fields(Tree *tree, Entry group, Model *model) {
    TRY(tree_group(tree, group));
    model->field_count = entry_member_count(group);
    ModelField *fields = arena_new(tree->arena, (size_t)model->field_count, sizeof *fields);
    model->fields = fields;
    for (int i = 0; i < model->field_count; i++)
        TRY(read_field(tree, entry_member(group, i), &fields[i]));
    return STATUS_OK;
}

static Status read_point_set(Tree *tree, Entry entry, ModelPoints *points) {
    static const char *const kinds[] = {
        [INTERPOLATION_LINEAR] = "linear", [INTERPOLATION_SINC] = "sinc", NULL};
    *points = (ModelPoints){.name = name_of(tree, entry), .place = entry.key_place};
    if (!entry_is_group(entry))
        return tree_refuse(tree, entry, "a group such as { at = [0.5, 2]; }");
    TRY(keys_check(tree, entry, SECTION_POINTS));
    int kind = INTERPOLATION_LINEAR;
    TRY(tree_choice(tree, entry_find(entry, "interpolation"), kinds, &kind));
    points->interpolation = (Interpolation)kind;
    TRY(read_formula(tree, entry, "image", &points->image));
    Entry at = entry_find(entry, "at");
    if (!at.value)
        return error_at(tree->error, entry_place(entry),
                        "the points `%.60s` need `at`, with a row for each", points->name);
    TRY(read_array(tree, at, SECTION_POSITIONS, &points->at));
    points->at.data.holds_positions = true;
    return STATUS_OK;
}

static Status read_points(Tree *tree, Entry group, Model *model) {
    TRY(tree_group(tree, group));
    model->point_set_count = entry_member_count(group);
    ModelPoints *sets = arena_new(tree->arena, (size_t)model->point_set_count, sizeof *sets);
    model->points = sets;
    for (int i = 0; i < model->point_set_count; i++)
        TRY(read_point_set(tree, entry_member(group, i), &sets[i]));
    return STATUS_OK;
}

static Status read_solve(Tree *tree, Entry item, ModelStatement *statement) {
    ModelSolve *solve = arena_new(tree->arena, 1, sizeof *solve);
    TRY(keys_check(tree, item, SECTION_SOLVE));
    Entry equation = entry_find(item, "solve"), unknown = entry_find(item, "for");
    if (!equation.value || !unknown.value)
        return error_at(tree->error, entry_place(item),
                        "a solve needs both `solve`, its equation, and `for`, the unknown field");
    TRY(tree_expression(tree, equation, &solve->equation));
    TRY(tree_expression(tree, unknown, &solve->unknown));
    *statement = (ModelStatement){.text = solve->equation, .solve = solve};
    TRY(read_formula(tree, item, "tolerance", &solve->tolerance));
    TRY(read_formula(tree, item, "iterations", &solve->iterations));
    return read_formula(tree, item, "mean", &solve->mean);
}

static Status read_statements(Tree *tree, Entry list, const ModelStatement **result, int *count) {
    *count = entry_item_count(list);
    ModelStatement *statements = arena_new(tree->arena, (size_t)*count, sizeof *statements);
    *result = statements;
    for (int i = 0; i < *count; i++) {
        Entry item = entry_item(list, i);
        if (!entry_is_group(item)) {
            TRY(tree_expression(tree, item, &statements[i].text));
            continue;
        }
        if (entry_find(item, "solve").value || entry_find(item, "for").value) {
            TRY(read_solve(tree, item, &statements[i]));
            continue;
        }
        TRY(keys_check(tree, item, SECTION_REPEAT));
        ModelStatement *loop = &statements[i];
        TRY(read_formula(tree, item, "repeat", &loop->repeat));
        TRY(read_formula(tree, item, "until", &loop->until));
        TRY(read_formula(tree, item, "every", &loop->every));
        if (loop->until.place.file && !loop->repeat.place.file)
            return error_at(tree->error, loop->until.place,
                            "`until` needs `repeat`, the most passes that the loop may make");
        if (!loop->repeat.place.file)
            loop->repeat = (Formula){.number = 1, .place = loop->every.place};
        Entry body = entry_find(item, "update");
        if (!loop->repeat.place.file || !body.value)
            return error_at(tree->error, entry_place(item),
                            "an inner loop needs both `repeat` and `update`, or both `every` and "
                            "`update`");
        TRY(read_statements(tree, body, &statements[i].body, &statements[i].body_count));
    }
    return STATUS_OK;
}

static Status read_time(Tree *tree, Entry time, Model *model) {
    const char *names[INTEGRATOR_COUNT + 1] = {0};
    for (int i = 0; i < INTEGRATOR_COUNT; i++)
        names[i] = integrators[i].name;
    TRY(keys_check(tree, time, SECTION_TIME));
    TRY(read_formula(tree, time, "steps", &model->time.steps));
    TRY(read_formula(tree, time, "end", &model->time.end));
    TRY(read_formula(tree, time, "dt", &model->time.dt));
    TRY(read_formula(tree, time, "dt_every", &model->time.dt_every));
    TRY(read_formula(tree, time, "start", &model->time.start));
    TRY(read_formula(tree, time, "until", &model->time.until));
    TRY(tree_choice(tree, entry_find(time, "integrator"), names, &model->time.integrator));
    TRY(read_statements(tree, entry_find(time, "each_stage"), &model->time.each_stage,
                        &model->time.each_stage_count));
    return tree_flag(tree, entry_find(time, "allow_unstable"), &model->time.allow_unstable);
}

static Status read_output(Tree *tree, Entry output, Model *model) {
    TRY(keys_check(tree, output, SECTION_OUTPUT));
    Entry file = entry_find(output, "file"), fields = entry_find(output, "fields");
    TRY(tree_text(tree, file, &model->output.file));
    if (file.value && !*model->output.file)
        return error_at(tree->error, entry_place(file), "`output.file` is empty");
    TRY(tree_list(tree, fields, tree_expression, &model->output.fields));
    TRY(read_formula(tree, output, "every", &model->output.every));
    TRY(read_formula(tree, output, "interval", &model->output.interval));
    return read_formulas(tree, output, "stride", &model->output.stride);
}

static Status read_diagnostics(Tree *tree, Entry group, Model *model) {
    TRY(keys_check(tree, group, SECTION_DIAGNOSTICS));
    TRY(read_formula(tree, group, "every", &model->diagnostics.every));
    TRY(read_formula(tree, group, "interval", &model->diagnostics.interval));
    TRY(read_named_formulas(tree, entry_find(group, "values"), &model->diagnostics.values));
    return tree_flag(tree, entry_find(group, "allow_nonfinite"),
                     &model->diagnostics.allow_nonfinite);
}

static Status read_checkpoint(Tree *tree, Entry group, Model *model) {
    TRY(keys_check(tree, group, SECTION_CHECKPOINT));
    model->checkpoint.present = group.value != NULL;
    TRY(read_formula(tree, group, "every", &model->checkpoint.every));
    return read_formula(tree, group, "minutes", &model->checkpoint.minutes);
}

static Status read_precision_and_seed(Tree *tree, Entry top, Model *model) {
    static const char *const precisions[] = {"float32", "float64", NULL};
    int precision = 1;
    TRY(tree_choice(tree, entry_find(top, "precision"), precisions, &precision));
    model->single_precision = precision == 0;
    Entry seed = entry_find(top, "seed");
    if (entry_is_rounded(seed))
        return error_at(tree->error, entry_place(seed), "`seed` must be from 0 to 2^53");
    return tree_formula(tree, seed, &model->seed);
}

Status config_settings(Tree *tree, Entry top, Model *model) {
    TRY(keys_check(tree, top, SECTION_TOP));
    TRY(read_label(tree, top, "title", &model->title));
    TRY(read_grid(tree, entry_find(top, "grid"), model));
    TRY(read_precision_and_seed(tree, top, model));
    TRY(read_named_formulas(tree, entry_find(top, "parameters"), &model->parameters));
    TRY(read_definitions(tree, entry_find(top, "definitions"), model));
    TRY(tree_list(tree, entry_find(top, "functions"), tree_expression, &model->functions));
    TRY(read_named_formulas(tree, entry_find(top, "indices"), &model->indices));
    TRY(read_named_formulas(tree, entry_find(top, "scalars"), &model->scalars));
    TRY(read_arrays(tree, entry_find(top, "arrays"), model));
    TRY(read_fields(tree, entry_find(top, "fields"), model));
    TRY(read_points(tree, entry_find(top, "points"), model));
    TRY(config_boundary(tree, entry_find(top, "boundary"), &model->boundary));
    TRY(tree_list(tree, entry_find(top, "equations"), tree_expression, &model->equations));
    TRY(read_statements(tree, entry_find(top, "update"), &model->update, &model->update_count));
    TRY(read_time(tree, entry_find(top, "time"), model));
    TRY(read_output(tree, entry_find(top, "output"), model));
    TRY(config_records(tree, entry_find(top, "records"), model));
    TRY(read_diagnostics(tree, entry_find(top, "diagnostics"), model));
    TRY(read_checkpoint(tree, entry_find(top, "checkpoint"), model));
    return tree_list(tree, entry_find(top, "expect"), tree_expression, &model->expect);
}
