#include "sim/recipe.h"

#include "sim/load.h"

#include <stdlib.h>
#include <string.h>

static const char *keep(Recipe *recipe, const char *text) {
    return text ? arena_string(&recipe->arena, text, strlen(text)) : NULL;
}

// An override replaces all that lies at its path and below. So the list stays short, however many
// trials there are.
static void add_override(Recipe *recipe, const char *line, size_t length) {
    const char *added = arena_string(&recipe->arena, line, length);
    size_t path_length = strcspn(added, "=");
    const char **kept = NULL;
    int count = 0;
    for (int i = 0; i < recipe->override_count; i++) {
        const char *old = recipe->overrides[i];
        if (strncmp(old, added, path_length) != 0 || !strchr("=.", old[path_length]))
            *APPEND(kept, count) = old;
    }
    *APPEND(kept, count) = added;
    free((void *)recipe->overrides);
    recipe->overrides = kept;
    recipe->override_count = count;
}

static Status add_copy(Recipe *recipe, cusim_array array, Error *error) {
    size_t bytes = array.is_float ? sizeof(float) : sizeof(double);
    for (int i = 0; i < array.dimensions; i++)
        bytes *= (size_t)array.shape[i];
    void *cells = malloc(bytes);
    if (!cells)
        return error_set(error, STATUS_MACHINE, "cannot allocate %zu MiB for a copy of <%s>",
                         (bytes >> 20) + 1, array.name);
    array.cells = memcpy(cells, array.cells, bytes);
    array.name = keep(recipe, array.name);
    *APPEND(recipe->arrays, recipe->array_count) = array;
    return STATUS_OK;
}

static bool gives(const cusim_settings *settings, const char *name) {
    for (int i = 0; i < settings->array_count; i++)
        if (!strcmp(settings->arrays[i].name, name))
            return true;
    return false;
}

Status recipe_change(const Recipe *old, const cusim_settings *settings, Recipe *recipe,
                     Error *error) {
    *recipe = (Recipe){0};
    TRY(load_check_settings(settings, error));
    recipe->path = keep(recipe, old->path);
    recipe->text = keep(recipe, old->text);
    for (int i = 0; i < old->override_count; i++)
        *APPEND(recipe->overrides, recipe->override_count) = keep(recipe, old->overrides[i]);
    for (int i = 0; i < settings->override_count; i++)
        add_override(recipe, settings->overrides[i], strlen(settings->overrides[i]));
    for (int i = 0; i < old->array_count; i++) {
        cusim_array array = old->arrays[i];
        array.name = keep(recipe, array.name);
        if (!gives(settings, array.name))
            *APPEND(recipe->arrays, recipe->array_count) = array;
    }
    for (int i = 0; i < settings->array_count; i++)
        TRY(add_copy(recipe, settings->arrays[i], error));
    return STATUS_OK;
}

void recipe_pin(Recipe *recipe, const Model *model) {
    recipe->text = keep(recipe, model->text);
    size_t length;
    for (const char *line = model->inputs; *line; line += length + (line[length] == '\n')) {
        length = strcspn(line, "\n");
        add_override(recipe, line, length);
    }
}

cusim_config recipe_config(const Recipe *recipe) {
    return (cusim_config){
        recipe->path,
        recipe->text,
        {recipe->overrides, recipe->override_count, recipe->arrays, recipe->array_count}};
}

static bool shares(const Recipe *recipe, const void *cells) {
    for (int i = 0; recipe && i < recipe->array_count; i++)
        if (recipe->arrays[i].cells == cells)
            return true;
    return false;
}

void recipe_free(Recipe *recipe, const Recipe *kept) {
    for (int i = 0; i < recipe->array_count; i++)
        if (!shares(kept, recipe->arrays[i].cells))
            free((void *)recipe->arrays[i].cells);
    free(recipe->arrays);
    free((void *)recipe->overrides);
    arena_free(&recipe->arena);
    *recipe = (Recipe){0};
}
