#include "io/config/keys.h"

#include "base/spelling.h"

#include <string.h>

enum { MOST_KEYS = 32 };

#define FILE_KEYS "file", "dataset", "frame", "missing", "column", "header", "type", "order"

static const struct {
    const char *path;
    const char *keys[MOST_KEYS + 1];
} SECTIONS[SECTION_COUNT] = {
    [SECTION_TOP] = {"",
                     {"title",     "grid",    "precision", "seed",   "parameters",  "definitions",
                      "functions", "indices", "scalars",   "arrays", "fields",      "boundary",
                      "equations", "update",  "time",      "output", "diagnostics", "checkpoint",
                      "expect",    "records", "points"}},
    [SECTION_GRID] = {"grid", {"size", "spacing", "length", "origin", "centering"}},
    [SECTION_TIME] = {"time",
                      {"steps", "end", "dt", "dt_every", "start", "integrator", "each_stage",
                       "until", "allow_unstable"}},
    [SECTION_OUTPUT] = {"output", {"file", "every", "interval", "fields", "stride"}},
    [SECTION_DIAGNOSTICS] = {"diagnostics", {"every", "interval", "values", "allow_nonfinite"}},
    [SECTION_CHECKPOINT] = {"checkpoint", {"every", "minutes"}},
    [SECTION_FIELD] = {"fields.NAME", {"initial", "boundary", "units", "description", "over"}},
    [SECTION_DEFINITION] = {"definitions.NAME", {"value", "boundary"}},
    [SECTION_ARRAY] = {"arrays.NAME", {"size", "value", "normalize", FILE_KEYS}},
    [SECTION_FILE] = {"fields.NAME.initial", {FILE_KEYS}},
    [SECTION_POINTS] = {"points.NAME", {"at", "interpolation", "image"}},
    [SECTION_POSITIONS] = {"points.NAME.at", {"size", "value", FILE_KEYS}},
    [SECTION_SIDES] = {"boundary",
                       {"all", "x", "x_min", "x_max", "y", "y_min", "y_max", "z", "z_min",
                        "z_max"}},
    [SECTION_WALL] = {"boundary.SIDE", {"constant", "value", "gradient", "transfer"}},
    [SECTION_REPEAT] = {"update.LOOP", {"repeat", "until", "every", "update"}},
    [SECTION_RECORD] = {"records.NAME",
                        {"fields", "every", "interval", "from", "points", "region", "stride",
                         "mean"}},
    [SECTION_REGION] = {"records.NAME.region", {"ix", "iy", "iz"}},
    [SECTION_SOLVE] = {"update.SOLVE", {"solve", "for", "tolerance", "iterations", "mean"}},
};

static size_t key_count(Section section) {
    size_t count = 0;
    while (SECTIONS[section].keys[count])
        count++;
    return count;
}

static int key_index(Section section, const char *key) {
    for (int i = 0; SECTIONS[section].keys[i]; i++)
        if (!strcmp(SECTIONS[section].keys[i], key))
            return i;
    return -1;
}

bool keys_contain(Section section, const char *key) {
    return key_index(section, key) >= 0;
}

const char *keys_nearest(Section section, const char *word) {
    return spelling_nearest(word, SECTIONS[section].keys, key_count(section));
}

void keys_add_paths(Text *text, const char *key) {
    const char *separator = "";
    for (Section section = 0; section < SECTION_COUNT; section++)
        if (keys_contain(section, key)) {
            text_printf(text, "%s%s%s%s", separator, SECTIONS[section].path,
                        section == SECTION_TOP ? "" : ".", key);
            separator = " or ";
        }
}

static Status refuse_key(Tree *tree, Entry member, Section section) {
    Text advice = {0}, paths = {0};
    keys_add_paths(&paths, member.key);
    const char *nearest = keys_nearest(section, member.key), *dot = strchr(member.key, '.');
    if (paths.length)
        text_printf(&advice, "; it belongs at %s",
                    keys_contain(SECTION_TOP, member.key) ? "the top level" : paths.bytes);
    else if (dot)
        text_printf(&advice, "; write it as a group, %.*s = { %.60s = ...; }",
                    (int)(dot - member.key), member.key, dot + 1);
    if (nearest)
        text_printf(&advice, "; did you mean `%s`?", nearest);
    else
        for (size_t i = 0; i < key_count(section); i++)
            text_printf(&advice, "%s%s",
                        i ? ", " : "\nThe keys here are: ", SECTIONS[section].keys[i]);
    Status status = error_at(
        tree->error, member.key_place, "`%.60s` is not a key of %s%s", member.key,
        section == SECTION_TOP ? "the top level" : SECTIONS[section].path, text_string(&advice));
    text_free(&advice);
    text_free(&paths);
    return status;
}

Status keys_check(Tree *tree, Entry group, Section section) {
    TRY(tree_group(tree, group));
    Place first[MOST_KEYS] = {0};
    for (int i = 0; i < entry_member_count(group); i++) {
        Entry member = entry_member(group, i);
        int index = key_index(section, member.key);
        if (index < 0)
            return refuse_key(tree, member, section);
        if (first[index].file)
            return error_at(tree->error, member.key_place,
                            "`%s` is a duplicate: it is already set at %s:%d", member.key,
                            first[index].file, first[index].line);
        first[index] = member.key_place;
    }
    return STATUS_OK;
}
