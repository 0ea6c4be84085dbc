#include "io/config/tree.h"

#include "base/spelling.h"

#include <locale.h>
#include <string.h>
#include <strings.h>

// libconfig's own line for a value is that of whichever token it had looked ahead to.
static void attach_places(config_setting_t *value, Place **next) {
    if (!config_setting_is_group(value))
        config_setting_set_hook(value, (*next)++);
    for (int i = 0; i < config_setting_length(value); i++)
        attach_places(config_setting_get_elem(value, (unsigned)i), next);
}

Status tree_parse(Tree *tree, const Source *source, Arena *arena, Entry *top, Error *error) {
    *tree = (Tree){.arena = arena, .error = error};
    config_init(&tree->config);
    Status mended = mend_config(source, &tree->mended, error);
    locale_t locale = uselocale((locale_t)0);
    bool parsed = config_read_string(&tree->config, text_string(&tree->mended.text));
    uselocale(locale); // libconfig leaves the thread in the global one
    // Of two mistakes the first is reported, as it may be the cause of the second.
    if (!parsed &&
        (mended == STATUS_OK || config_error_line(&tree->config) <= tree->mended.token_count))
        return mend_explain(source, config_error_line(&tree->config), error);
    TRY(mended);
    config_setting_t *value = config_setting_get_elem(config_root_setting(&tree->config), 0);
    Place *next = tree->mended.places;
    attach_places(value, &next);
    *top = (Entry){.value = value, .key = ""};
    return STATUS_OK;
}

void tree_free(Tree *tree) {
    config_destroy(&tree->config);
    mended_free(&tree->mended);
}

Status tree_check(const Source *source, Error *error) {
    Tree tree;
    Entry top;
    Status status = tree_parse(&tree, source, NULL, &top, error);
    tree_free(&tree);
    return status;
}

// As the config has it, before it was mended.
static int type_of(Entry entry) {
    if (!entry.value)
        return CONFIG_TYPE_NONE;
    const config_setting_t *first = config_setting_get_elem(entry.value, 0);
    return first && config_setting_is_group(first) ? CONFIG_TYPE_GROUP
                                                   : config_setting_type(entry.value);
}

bool entry_is_group(Entry entry) {
    return type_of(entry) == CONFIG_TYPE_GROUP;
}

bool entry_is_list(Entry entry) {
    return type_of(entry) == CONFIG_TYPE_LIST;
}

Place entry_place(Entry entry) {
    return entry.value ? *(const Place *)config_setting_get_hook(entry.value) : (Place){0};
}

int entry_member_count(Entry group) {
    return entry_is_group(group) ? config_setting_length(group.value) - 1 : 0;
}

Entry entry_member(Entry group, int index) {
    const config_setting_t *member = config_setting_get_elem(group.value, (unsigned)index + 1);
    Entry key = {.value = config_setting_get_member(member, "key")};
    return (Entry){config_setting_get_member(member, "value"), config_setting_get_string(key.value),
                   entry_place(key)};
}

Entry entry_find(Entry group, const char *key) {
    for (int i = 0; i < entry_member_count(group); i++)
        if (!strcmp(entry_member(group, i).key, key))
            return entry_member(group, i);
    return (Entry){.key = key};
}

int entry_item_count(Entry list) {
    return entry_is_list(list) ? config_setting_length(list.value) : list.value != NULL;
}

Entry entry_item(Entry list, int index) {
    if (entry_is_list(list))
        list.value = config_setting_get_elem(list.value, (unsigned)index);
    return list;
}

bool entry_is_rounded(Entry entry) {
    if (type_of(entry) != CONFIG_TYPE_INT64)
        return false;
    long long whole = config_setting_get_int64(entry.value);
    return (long long)(double)whole != whole;
}

static const char *describe(Entry entry) {
    switch (type_of(entry)) {
    case CONFIG_TYPE_GROUP: return "a group";
    case CONFIG_TYPE_LIST: return "a list";
    case CONFIG_TYPE_STRING: return "a string";
    case CONFIG_TYPE_BOOL: return "true or false";
    default: return "a number";
    }
}

Status tree_refuse(Tree *tree, Entry entry, const char *wanted) {
    return error_at(tree->error, entry_place(entry), "`%.60s` takes %s, not %s", entry.key, wanted,
                    describe(entry));
}

Status tree_group(Tree *tree, Entry entry) {
    if (entry.value && !entry_is_group(entry))
        return tree_refuse(tree, entry, "a group of settings in { }");
    return STATUS_OK;
}

Status tree_text(Tree *tree, Entry entry, const char **text) {
    if (!entry.value)
        return STATUS_OK;
    if (type_of(entry) != CONFIG_TYPE_STRING)
        return tree_refuse(tree, entry, "text in double quotes");
    const char *string = config_setting_get_string(entry.value);
    *text = arena_string(tree->arena, string, strlen(string));
    return STATUS_OK;
}

Status tree_flag(Tree *tree, Entry entry, bool *flag) {
    if (type_of(entry) == CONFIG_TYPE_BOOL)
        *flag = config_setting_get_bool(entry.value);
    else if (entry.value)
        return tree_refuse(tree, entry, "true or false, without quotes");
    return STATUS_OK;
}

Status tree_choice(Tree *tree, Entry entry, const char *const *words, int *choice) {
    if (!entry.value)
        return STATUS_OK;
    const char *word = config_setting_get_string(entry.value);
    int count = 0;
    for (; words[count]; count++)
        if (word && !strcasecmp(word, words[count])) {
            *choice = count;
            return STATUS_OK;
        }
    Text wanted = {0};
    for (int i = 0; i < count; i++)
        text_printf(&wanted, "%s\"%s\"", i == 0 ? "" : i + 1 < count ? ", " : " or ", words[i]);
    const char *nearest = word ? spelling_nearest(word, words, (size_t)count) : NULL;
    Status status;
    if (nearest)
        status = error_at(tree->error, entry_place(entry),
                          "`%s` cannot be \"%.60s\"; did you mean \"%s\"? It takes %s", entry.key,
                          word, nearest, wanted.bytes);
    else if (word)
        status = error_at(tree->error, entry_place(entry), "`%s` cannot be \"%.60s\"; it takes %s",
                          entry.key, word, wanted.bytes);
    else
        status = tree_refuse(tree, entry, wanted.bytes);
    text_free(&wanted);
    return status;
}

Status tree_formula(Tree *tree, Entry entry, Formula *formula) {
    switch (type_of(entry)) {
    case CONFIG_TYPE_NONE: return STATUS_OK;
    case CONFIG_TYPE_STRING: return tree_expression(tree, entry, formula);
    case CONFIG_TYPE_FLOAT: formula->number = config_setting_get_float(entry.value); break;
    case CONFIG_TYPE_INT64: formula->number = (double)config_setting_get_int64(entry.value); break;
    default: return tree_refuse(tree, entry, "a number or an expression in double quotes");
    }
    formula->place = entry_place(entry);
    return STATUS_OK;
}

Status tree_expression(Tree *tree, Entry entry, Formula *formula) {
    formula->place = entry_place(entry);
    return tree_text(tree, entry, &formula->text);
}

Status tree_list(Tree *tree, Entry entry, Status (*read)(Tree *, Entry, Formula *),
                 Formulas *formulas) {
    if (!entry.value)
        return STATUS_OK;
    int count = entry_item_count(entry);
    Formula *items = arena_new(tree->arena, (size_t)count, sizeof *items);
    *formulas = (Formulas){items, count, entry_place(entry)};
    for (int i = 0; i < count; i++)
        TRY(read(tree, entry_item(entry, i), &items[i]));
    return STATUS_OK;
}
