#include "io/config/override.h"

#include "base/spelling.h"
#include "io/config/argument.h"
#include "io/config/keys.h"
#include "io/config/lexer.h"
#include "io/config/literal.h"

#include <ctype.h>
#include <string.h>

enum { MOST_PARTS = 8 };

typedef struct {
    Source *source;
    Arena *arena;
    Error *error;
    Place place;
    const char *parts[MOST_PARTS]; // of the path
    int part_count;
    bool is_bare; // a parameter's name, without `parameters.`
    Text value;
} Override;

static bool is_name(const char *begin, const char *end) {
    for (const char *at = begin; at < end; at++)
        if (!isalnum((unsigned char)*at) && *at != '_' && *at != '-')
            return false;
    return begin < end && !isdigit((unsigned char)*begin);
}

static Status split_path(Override *override, const char *begin, const char *end) {
    while (begin < end && *begin == ' ')
        begin++;
    while (begin < end && end[-1] == ' ')
        end--;
    do {
        const char *stop = memchr(begin, '.', (size_t)(end - begin));
        stop = stop ? stop : end;
        if (!is_name(begin, stop) || override->part_count == MOST_PARTS)
            return error_at(override->error, override->place,
                            "a path is a parameter, or names joined by dots, as in time.steps");
        override->parts[override->part_count++] =
            arena_string(override->arena, begin, (size_t)(stop - begin));
        begin = stop + 1;
    } while (begin <= end);
    return STATUS_OK;
}

// Whether the second part of the path is a name that the config must have given. Were a misspelt
// one added instead, the run would go on without the change.
static bool names_a_declaration(const Override *override) {
    static const char *const groups[] = {"parameters", "definitions", "indices", "scalars",
                                         "arrays",     "fields",      "points"};
    for (size_t i = 0; override->part_count > 1 && i < COUNT_OF(groups); i++)
        if (!strcmp(override->parts[0], groups[i]))
            return true;
    return override->part_count > 2 && !strcmp(override->parts[0], "records");
}

static bool takes_text(const Override *override) {
    int last = override->part_count - 1;
    bool is_users_name = (last == 1 && names_a_declaration(override)) ||
                         (last == 2 && !strcmp(override->parts[0], "diagnostics"));
    return !is_users_name &&
           literal_key_takes_text(override->parts[last], strlen(override->parts[last]));
}

static Status refuse_name(const Override *override, const char *nearest) {
    const char *name = override->parts[1];
    Text advice = {0};
    if (override->is_bare)
        keys_add_paths(&advice, name);
    if (override->is_bare && !nearest)
        nearest = keys_nearest(SECTION_TOP, name);
    if (advice.length)
        error_fill(override->error, STATUS_INPUT, override->place,
                   "`%s` is not a parameter; did you mean %s?", name, advice.bytes);
    else if (nearest)
        error_fill(override->error, STATUS_INPUT, override->place,
                   "`%s` is not among the config's %s; did you mean `%s`?", name,
                   override->parts[0], nearest);
    else
        error_fill(override->error, STATUS_INPUT, override->place,
                   "`%s` is not among the config's %s%s", name, override->parts[0],
                   override->is_bare ? "; anything else needs its whole path" : "");
    text_free(&advice);
    return STATUS_INPUT;
}

// From the first member of a group, moves to the value of `spelling->word` or to the group's end.
static Status find_member(const Override *override, Lexer *lexer, Spelling *spelling, bool *found) {
    for (*found = false; !*found && lexer->token.kind != TOKEN_END && lexer->token.kind != '}';) {
        Token key = lexer->token;
        TRY(lexer_advance(lexer));
        if (key.kind != TOKEN_WORD)
            continue;
        TRY(lexer_advance(lexer));
        *found = token_is(&key, spelling->word);
        if (!*found) {
            spelling_consider(spelling, arena_string(override->arena, key.text, key.length));
            TRY(lexer_skip_value(lexer));
        }
    }
    return STATUS_OK;
}

static Status find_parameter(const Override *override, const char *name, bool *found) {
    Lexer lexer;
    TRY(lexer_start(&lexer, override->source, override->error));
    TRY(find_member(override, &lexer, &(Spelling){.word = "parameters"}, found));
    *found = *found && lexer.token.kind == '{';
    if (!*found)
        return STATUS_OK;
    TRY(lexer_advance(&lexer));
    return find_member(override, &lexer, &(Spelling){.word = name}, found);
}

// A parameter may have the name of a top-level key, and then wins.
static Status complete_bare_name(Override *override) {
    if (override->part_count > 1)
        return STATUS_OK;
    override->is_bare = true;
    if (keys_contain(SECTION_TOP, override->parts[0]))
        TRY(find_parameter(override, override->parts[0], &override->is_bare));
    if (override->is_bare) {
        override->parts[override->part_count++] = override->parts[0];
        override->parts[0] = "parameters";
    }
    return STATUS_OK;
}

// Appends `b = { c = VALUE; };` for the path a.b.c and part 1.
static void add_setting(const Override *override, int part, Text *text) {
    for (int i = part; i < override->part_count; i++)
        text_printf(text, "%s = %s", override->parts[i], i + 1 < override->part_count ? "{ " : "");
    text_printf(text, "%s;", override->value.bytes);
    for (int i = part + 1; i < override->part_count; i++)
        text_add(text, " };");
}

static void splice(Override *override, const char *begin, const char *end, Text *text) {
    const char *start = override->source->text.bytes;
    source_splice(override->source, (size_t)(begin - start), (size_t)(end - start), text,
                  override->place);
    text_free(text);
}

// Adds the rest of the path where a group ends.
static void insert(Override *override, const Token *closer, int part) {
    bool is_top = closer->kind == TOKEN_END;
    const char *gap = is_top ? "\n" : " ";
    Text text = {0};
    if (closer->text > override->source->text.bytes && closer->text[-1] != *gap)
        text_add(&text, gap);
    add_setting(override, part, &text);
    text_add(&text, gap);
    splice(override, closer->text, closer->text, &text);
}

// Replaces the value at the lexer by the rest of the path. With `keep_as_default`, the old value
// stays for the sides of a boundary that the path does not name.
static Status replace(Override *override, Lexer *lexer, int part, bool keep_as_default) {
    const char *begin = lexer->token.text;
    TRY(lexer_skip_value(lexer));
    Text text = {0};
    if (part == override->part_count) {
        text_add(&text, override->value.bytes);
    } else {
        text_add(&text, "{ ");
        if (keep_as_default)
            text_printf(&text, "all = %.*s; ", (int)(lexer->previous_end - begin), begin);
        add_setting(override, part, &text);
        text_add(&text, " }");
    }
    // The next name may have touched the closing quote or bracket of the old value.
    text_add(&text, strchr(" \n;,}", *lexer->previous_end) ? "" : " ");
    splice(override, begin, lexer->previous_end, &text);
    return STATUS_OK;
}

// Whether the path goes on to one side of a boundary that has one kind for all sides so far.
static bool narrows_boundary(const Override *override, int part, const Token *value,
                             const Token *first_key) {
    if (strcmp(override->parts[part - 1], "boundary") != 0 ||
        !keys_contain(SECTION_SIDES, override->parts[part]))
        return false;
    return value->kind != '{' ||
           keys_contain(SECTION_WALL,
                        arena_string(override->arena, first_key->text, first_key->length));
}

static Status edit(Override *override) {
    Lexer lexer;
    TRY(lexer_start(&lexer, override->source, override->error));
    for (int part = 0;;) {
        Spelling spelling = {.word = override->parts[part]};
        bool found;
        TRY(find_member(override, &lexer, &spelling, &found));
        if (!found && part < 2 && names_a_declaration(override))
            return refuse_name(override, part == 1 ? spelling.nearest : NULL);
        if (!found) {
            insert(override, &lexer.token, part);
            return STATUS_OK;
        }
        if (++part == override->part_count)
            return replace(override, &lexer, part, false);
        Lexer value = lexer;
        TRY(lexer_advance(&lexer));
        bool narrows = narrows_boundary(override, part, &value.token, &lexer.token);
        if (narrows || value.token.kind != '{')
            return replace(override, &value, part,
                           narrows && strcmp(override->parts[part], "all") != 0);
    }
}

static Status apply_line(Override *override, const char *line) {
    const char *equals = strchr(line, '=');
    if (!equals)
        return error_at(override->error, override->place, "expected PATH=VALUE");
    TRY(split_path(override, line, equals));
    TRY(complete_bare_name(override));
    TRY(argument_to_value(equals + 1, takes_text(override), override->place, &override->value,
                          override->error));
    return edit(override);
}

Status override_apply(Source *source, const char *lines, Arena *arena, Error *error) {
    if (*lines)
        TRY(tree_check(source, error));
    for (size_t length; *lines; lines += length + (lines[length] == '\n')) {
        length = strcspn(lines, "\n");
        Text name = {0};
        text_printf(&name, "--set %.*s", utf8_excerpt(lines, length), lines);
        Override override = {.source = source, .arena = arena, .error = error};
        override.place.file = arena_string(arena, name.bytes, name.length);
        text_free(&name);
        Status status = apply_line(&override, arena_string(arena, lines, length));
        text_free(&override.value);
        TRY(status);
    }
    return STATUS_OK;
}
