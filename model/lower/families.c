#include "model/lower/families.h"

#include <string.h>

const Binding *families_bindings(Lowering *lowering, int field) {
    const Families *families = lowering->families;
    for (int own = 0; own < families->count; own++) {
        const Family *family = &families->items[own];
        int number = field - family->first;
        if (number < 0 || number >= family->count)
            continue;
        Binding *bindings = arena_new(&lowering->scratch, (size_t)family->rank, sizeof *bindings);
        for (int i = family->rank - 1; i >= 0; number /= family->sizes[i--])
            bindings[i] = (Binding){family->ranges[i], number % family->sizes[i],
                                    i ? &bindings[i - 1] : NULL};
        return &bindings[family->rank - 1];
    }
    return NULL;
}

Status families_member(const Site *site, int family, ExprId *value) {
    const Family *own = &site->lowering->families->items[family];
    int count = site->item->operand_count - 1, number = 0;
    if (count != own->rank)
        return site_error(site, "the family '%.80s' takes %d %s, not %d", own->name, own->rank,
                          own->rank == 1 ? "index" : "indices", count);
    for (int i = 0; i < count; i++) {
        int64_t index = 0;
        TRY(site_index(site, 1 + i, own->name, own->sizes[i], &index));
        number = number * own->sizes[i] + (int)index;
    }
    *value = expression_field(&site->lowering->expressions, own->first + number);
    return STATUS_OK;
}

static const Family *find(const Families *families, const char *name) {
    for (int i = 0; name && i < families->count; i++)
        if (strcmp(families->items[i].name, name) == 0)
            return &families->items[i];
    return NULL;
}

// A list that names a family again is refused for that, so the members stand in only once.
Formulas families_spell_out(Lowering *lowering, Formulas names) {
    Formula *items =
        arena_new(&lowering->scratch, (size_t)names.count + MOST_FIELDS, sizeof *items);
    int count = 0;
    FieldSet seen = {0};
    for (int written = 0; written < names.count; written++) {
        const Formula *name = &names.items[written];
        const Family *family = find(lowering->families, name->text);
        int members = family && !fields_have(seen, family->first) ? family->count : 1;
        for (int i = 0; i < members; i++) {
            items[count] = *name;
            items[count++].text =
                family ? lowering->model->fields[family->first + i].name : name->text;
        }
        if (family)
            fields_add(&seen, family->first);
    }
    return (Formulas){items, count, names.place};
}

void families_hand_over(Lowering *lowering) {
    Program *program = lowering->program;
    program->family_count = lowering->families->count;
    FamilyShape *shapes = arena_new(&program->arena, (size_t)program->family_count, sizeof *shapes);
    for (int i = 0; i < program->family_count; i++) {
        const Family *own = &lowering->families->items[i];
        shapes[i] = (FamilyShape){lowering_keep(lowering, own->name), own->first, own->count,
                                  .rank = own->rank};
        memcpy(shapes[i].sizes, own->sizes, sizeof own->sizes);
    }
    program->families = shapes;
}
