#include "io/result/settings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CHANGES = 8 };

// It decides where `until` ends a run. cusim 0.1.0 did not record it.
static const char sampling_path[] = "diagnostics.every";

typedef struct {
    Setting *items; // sorted by path
    int count;
} Settings;

void settings_write(const Program *program, Text *text) {
    for (int i = 0; i < program->setting_count; i++)
        text_printf(text, "%s=%s\n", program->settings[i].path, program->settings[i].value);
    if (program->until.holds != NO_NODE && program->schedule.samples.every > 0)
        text_printf(text, "%s=%" PRId64 "\n", sampling_path, program->schedule.samples.every);
}

// Either side may be NULL.
typedef struct {
    const Setting *old, *now;
} Change;

// For settings cut from one text.
static int by_position(const Setting *left, const Setting *right) {
    return (left->path > right->path) - (left->path < right->path);
}

// A program lists causes before their effects. What it has dropped comes last.
static int by_program_order(const void *a, const void *b) {
    const Change *left = a, *right = b;
    if (!left->now != !right->now)
        return left->now ? -1 : 1;
    return left->now ? by_position(left->now, right->now) : by_position(left->old, right->old);
}

static int by_path(const void *a, const void *b) {
    const Setting *left = a, *right = b;
    int order = strcmp(left->path, right->path);
    return order ? order : by_position(left, right);
}

// Cuts the text up in place.
static Settings parse(char *text) {
    Settings settings = {0};
    for (char *line; (line = strsep(&text, "\n"));) {
        const char *path = strsep(&line, "=");
        if (line)
            *APPEND(settings.items, settings.count) = (Setting){.path = path, .value = line};
    }
    if (settings.count)
        qsort(settings.items, (size_t)settings.count, sizeof(Setting), by_path);
    return settings;
}

static void describe(const Setting *old, const Setting *now, Text *changes) {
    if (!changes->length)
        text_add(changes, "the model has changed");
    if (old && now)
        text_printf(changes, "\n  %.99s was %.150s, and is now %.150s", old->path, old->value,
                    now->value);
    else if (old)
        text_printf(changes, "\n  %.99s was %.150s, and is now absent", old->path, old->value);
    else
        text_printf(changes, "\n  %.99s is new", now->path);
}

// Either every setting has one, or none does.
static bool is_libm_value(const Program *program, const Setting *old) {
    for (int i = 0; i < program->setting_count && program->settings[i].libm_value; i++)
        if (strcmp(program->settings[i].path, old->path) == 0)
            return strcmp(program->settings[i].libm_value, old->value) == 0;
    return false;
}

void settings_compare(const char *stored, const Program *program, Text *changes) {
    Text old_text = {0}, now_text = {0};
    text_add(&old_text, stored);
    settings_write(program, &now_text);
    Settings old = parse(old_text.bytes), now = parse(now_text.bytes);
    Change *found = NULL;
    int count = 0;
    for (int i = 0, j = 0; i < old.count || j < now.count;) {
        int order = i == old.count   ? 1
                    : j == now.count ? -1
                                     : strcmp(old.items[i].path, now.items[j].path);
        Change change = {order <= 0 ? &old.items[i++] : NULL, order >= 0 ? &now.items[j++] : NULL};
        if (order > 0 && strcmp(change.now->path, sampling_path) == 0)
            continue;
        if (order != 0 || (strcmp(change.old->value, change.now->value) != 0 &&
                           !is_libm_value(program, change.old)))
            *APPEND(found, count) = change;
    }
    if (count)
        qsort(found, (size_t)count, sizeof *found, by_program_order);
    for (int i = 0; i < count && i < MOST_CHANGES; i++)
        describe(found[i].old, found[i].now, changes);
    free(found);
    free(old.items);
    free(now.items);
    text_free(&old_text);
    text_free(&now_text);
}
