#include "sim/names.h"

#include "base/spelling.h"

#include <string.h>

typedef struct {
    Spelling spelling;
    Named *named;
    bool found, suggests;
} Search;

// Returns whether this is the first match.
static bool offer(Search *search, const char *name, cusim_kind kind, int index, int field_count) {
    if (search->found)
        return false;
    if (search->suggests)
        spelling_consider(&search->spelling, name);
    search->found = !strcmp(name, search->spelling.word);
    if (search->found)
        *search->named = (Named){{.kind = kind}, index, field_count};
    return search->found;
}

_Static_assert(MOST_FAMILY_INDICES + AXES <= CUSIM_MOST_AXES, "cusim_info holds a family");

static int find_output(const Program *program, const char *name) {
    for (int i = 0; i < program->output_count; i++)
        if (!strcmp(program->fields[program->outputs[i]].name, name))
            return program->outputs[i];
    return -1;
}

static void search_all(Search *search, const Loaded *loaded) {
    const Program *program = &loaded->program;
    const NamedFormulas *definitions = &loaded->model.definitions;
    cusim_info *info = &search->named->info;
    for (int i = 0; i < program->state_count; i++)
        offer(search, program->fields[i].name, CUSIM_FIELD, i, 1);
    for (int i = 0; i < program->family_count; i++) {
        const FamilyShape *family = &program->families[i];
        if (offer(search, family->name, CUSIM_FAMILY, family->first, family->count))
            for (; info->dimensions < family->rank; info->dimensions++)
                info->shape[info->dimensions] = family->sizes[info->dimensions];
    }
    for (int i = 0; i < definitions->count; i++)
        if (offer(search, definitions->items[i].name, CUSIM_DEFINITION, -1, 1))
            search->named->index = find_output(program, definitions->items[i].name);
    for (int i = 0; i < program->user_scalar_count; i++)
        offer(search, program->saved[i].name, CUSIM_SCALAR, i, 0);
    for (int i = 0; i < program->parameter_count; i++)
        offer(search, program->parameters[i].name, CUSIM_PARAMETER, i, 0);
    for (int i = 0; i < program->array_count; i++) {
        const Shape *shape = &program->arrays[i].shape;
        if (offer(search, program->arrays[i].name, CUSIM_ARRAY, i, 0))
            for (int axis = shape->dimensions; axis-- > 0;)
                info->shape[info->dimensions++] = shape->size[axis];
    }
}

Status names_find(const Loaded *loaded, const char *name, Named *named, Error *error) {
    Search search = {.spelling.word = name ? name : "", .named = named};
    search_all(&search, loaded);
    if (search.found)
        return STATUS_OK;
    search.suggests = true;
    search_all(&search, loaded);
    const char *nearest = search.spelling.nearest;
    return error_set(error, STATUS_INPUT,
                     "there is no field, definition, scalar, array or parameter '%.80s'%s%.80s%s",
                     search.spelling.word, nearest ? "; did you mean '" : "",
                     nearest ? nearest : "", nearest ? "'?" : "");
}

const char *names_kind(cusim_kind kind) {
    static const char *const words[] = {
        [CUSIM_FIELD] = "a field",           [CUSIM_FAMILY] = "a family",
        [CUSIM_DEFINITION] = "a definition", [CUSIM_SCALAR] = "a scalar",
        [CUSIM_ARRAY] = "an array",          [CUSIM_PARAMETER] = "a parameter"};
    return words[kind];
}
