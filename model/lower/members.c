#include "model/lower/members.h"

#include "model/lower/bind.h"
#include "model/lower/inputs.h"
#include "model/lower/settings.h"

bool members_are_needed(const Model *model) {
    for (int i = 0; i < model->field_count; i++)
        if (model->fields[i].over.place.file)
            return true;
    return false;
}

static Status add_index(Lowering *lowering, const Formula *name, Family *family) {
    Symbol *index = symbols_named(lowering, name->text);
    if (!index || index->kind != SYMBOL_RANGE)
        return error_at(lowering->error, name->place,
                        "fields.%.80s.over: '%.80s' is not among the config's indices%s",
                        family->name, name->text,
                        symbols_suggest(lowering, name->text, 1U << SYMBOL_RANGE));
    for (int i = 0; i < family->rank; i++)
        if (family->ranges[i] == index->index)
            return error_at(
                lowering->error, name->place,
                "fields.%.80s.over names '%.80s' twice: declare a second index of the same size",
                family->name, name->text);
    TRY(bind_symbol(lowering, index));
    double size = expression_node(&lowering->expressions, index->value).real;
    if (family->first + family->count * size > MOST_FIELDS)
        return error_at(lowering->error, family->place,
                        "the members of '%.80s' take the model past the limit of %d fields",
                        family->name, MOST_FIELDS);
    family->ranges[family->rank] = index->index;
    family->sizes[family->rank++] = (int)size;
    family->count *= (int)size;
    return STATUS_OK;
}

static Status measure(Lowering *lowering, const ModelField *field, Family *family) {
    if (field->over.count < 1 || field->over.count > MOST_FAMILY_INDICES)
        return error_at(lowering->error, field->over.place,
                        "fields.%.80s.over takes 1 to %d indices", field->name,
                        MOST_FAMILY_INDICES);
    if (inputs_given(&field->data))
        return error_at(
            lowering->error, field->data.place,
            "fields.%.80s.initial: a family starts from an expression. Give the data as "
            "an array, and look it up, as in start{%.80s, iy, ix}",
            field->name, field->over.items[0].text);
    for (int i = 0; i < field->over.count; i++)
        TRY(add_index(lowering, &field->over.items[i], family));
    return STATUS_OK;
}

static const char *member_name(const Family *family, int number, Arena *arena) {
    Text name = {0};
    text_add(&name, family->name);
    for (int i = 0, stride = family->count; i < family->rank; i++) {
        stride /= family->sizes[i];
        text_printf(&name, "_%d", number / stride % family->sizes[i]);
    }
    const char *kept = arena_string(arena, name.bytes, name.length);
    text_free(&name);
    return kept;
}

Status members_write_out(Lowering *lowering, Members *members) {
    const Model *model = lowering->model;
    Families *families = &members->families;
    ModelField *fields =
        arena_new(&members->arena, (size_t)model->field_count + MOST_FIELDS, sizeof *fields);
    families->items = arena_new(&members->arena, (size_t)model->field_count, sizeof(Family));
    int count = 0;
    for (const ModelField *field = model->fields; field < model->fields + model->field_count;
         field++) {
        if (!field->over.place.file) {
            fields[count++] = *field;
            continue;
        }
        Family *family = &families->items[families->count++];
        *family = (Family){.name = field->name, .place = field->place, .first = count, .count = 1};
        TRY(measure(lowering, field, family));
        for (int i = 0; i < family->count; i++) {
            fields[count] = *field;
            fields[count++].name = member_name(family, i, &members->arena);
        }
    }
    members->model.fields = fields;
    members->model.field_count = count;
    return STATUS_OK;
}

void members_record(Lowering *lowering) {
    for (int i = 0; i < lowering->families->count; i++) {
        const Family *family = &lowering->families->items[i];
        Text names = {0};
        for (int k = 0; k < family->rank; k++) {
            const char *name = lowering->model->indices.items[family->ranges[k]].name;
            text_printf(&names, "%s%s", k ? ", " : "", name);
            symbols_named(lowering, name)->decides = true;
        }
        settings_add(lowering, lowering_string(lowering, "fields.%s.over", family->name),
                     text_string(&names));
        text_free(&names);
    }
}
