#include "io/result/settings.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_CHANGES = 8 };

typedef struct {
    Setting *items; // sorted by path
    int count;
} Settings;

void settings_write(const Program *program, Text *text) {
    for (int i = 0; i < program->setting_count; i++)
        text_printf(text, "%s=%s\n", program->settings[i].path, program->settings[i].value);
}

static int by_path(const void *a, const void *b) {
    const Setting *left = a, *right = b;
    int order = strcmp(left->path, right->path);
    return order ? order : strcmp(left->value, right->value);
}

// Cuts the text up in place.
static Settings parse(char *text) {
    Settings settings = {0};
    for (char *line; (line = strsep(&text, "\n"));) {
        const char *path = strsep(&line, "=");
        if (line)
            *APPEND(settings.items, settings.count) = (Setting){path, line};
    }
    if (settings.count)
        qsort(settings.items, (size_t)settings.count, sizeof(Setting), by_path);
    return settings;
}

static void describe(const Setting *old, const Setting *new, Text *changes) {
    if (!changes->length)
        text_add(changes, "the model has changed");
    if (old && new)
        text_printf(changes, "\n  %.99s was %.150s, and is now %.150s", old->path, old->value,
                    new->value);
    else if (old)
        text_printf(changes, "\n  %.99s was %.150s, and is now absent", old->path, old->value);
    else
        text_printf(changes, "\n  %.99s is new", new->path);
}

void settings_compare(const char *stored, const Program *program, Text *changes) {
    Text old_text = {0}, new_text = {0};
    text_add(&old_text, stored);
    settings_write(program, &new_text);
    Settings old = parse(old_text.bytes), new = parse(new_text.bytes);
    for (int i = 0, j = 0, found = 0; found < MOST_CHANGES && (i < old.count || j < new.count);) {
        int order = i == old.count   ? 1
                    : j == new.count ? -1
                                     : strcmp(old.items[i].path, new.items[j].path);
        const Setting *was = order <= 0 ? &old.items[i++] : NULL;
        const Setting *is = order >= 0 ? &new.items[j++] : NULL;
        if (!was || !is || strcmp(was->value, is->value) != 0) {
            describe(was, is, changes);
            found++;
        }
    }
    free(old.items);
    free(new.items);
    text_free(&old_text);
    text_free(&new_text);
}
