#include "io/config.h"

#include "base/file.h"
#include "io/config/include.h"
#include "io/config/lexer.h"
#include "io/config/override.h"
#include "io/config/settings.h"

#include <stdlib.h>
#include <string.h>

// Moves the text into the arena.
static const char *keep(Arena *arena, Text *text) {
    const char *kept = arena_string(arena, text_string(text), text->length);
    text_free(text);
    return kept;
}

static const char *default_output(const char *path, Arena *arena) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    Text output = {0};
    text_append(&output, name, dot && dot > name ? (size_t)(dot - name) : strlen(name));
    text_add(&output, ".h5");
    return keep(arena, &output);
}

static const char *join_overrides(const char *const *overrides, int count, Arena *arena) {
    Text lines = {0};
    for (int i = 0; i < count; i++) {
        text_add(&lines, i ? "\n" : "");
        size_t start = lines.length;
        text_add(&lines, overrides[i]);
        for (char *at = lines.bytes + start; (at = strpbrk(at, "\r\n"));)
            *at = ' ';
    }
    return keep(arena, &lines);
}

// A file that is missing is left out here; reading it will fail.
static void add_input(Text *lines, const char *group, const char *name, const char *key,
                      const ModelData *data) {
    char *path = data->path ? realpath(data->path, NULL) : NULL;
    if (!path)
        return;
    text_printf(lines, "%s.%s.%s=", group, name, key);
    token_quote(lines, path, strlen(path));
    text_add(lines, "\n");
    free(path);
}

static const char *list_inputs(Model *model) {
    Text lines = {0};
    for (int i = 0; i < model->array_count; i++)
        add_input(&lines, "arrays", model->arrays[i].name, "file", &model->arrays[i].data);
    for (int i = 0; i < model->field_count; i++)
        add_input(&lines, "fields", model->fields[i].name, "initial.file", &model->fields[i].data);
    for (int i = 0; i < model->point_set_count; i++)
        add_input(&lines, "points", model->points[i].name, "at.file", &model->points[i].at.data);
    return keep(&model->arena, &lines);
}

static const char *const *list_files(const Source *source, Arena *arena) {
    const char **files = arena_new(arena, (size_t)source->piece_count + 1, sizeof *files);
    for (int i = 0; i < source->piece_count; i++)
        files[i] = source->pieces[i].place.file;
    return files;
}

static Status check_commas(const Mended *mended, const Notes *notes, Error *error) {
    static const char advice[] =
        "a comma between digits separates two numbers here: if one was meant, write a decimal "
        "point and no thousands separator; if two, add a space";
    if (mended->wrong_comma.file)
        return error_at(error, mended->wrong_comma, "%s", advice);
    if (mended->suspect_comma.file)
        notes_send(notes, NOTE_WARNING, mended->suspect_comma, "%s", advice);
    return STATUS_OK;
}

static Status read_source(const Source *source, const Notes *notes, Model *model, Error *error) {
    Tree tree;
    Entry top;
    Status status = tree_parse(&tree, source, &model->arena, &top, error);
    if (status == STATUS_OK)
        status = check_commas(&tree.mended, notes, error);
    if (status == STATUS_OK)
        status = config_settings(&tree, top, model);
    tree_free(&tree);
    return status;
}

Status config_parse(const char *path, const char *bytes, size_t length,
                    const char *const *overrides, int override_count, const Notes *notes,
                    Model *model, Error *error) {
    *model = (Model){0};
    Arena *arena = &model->arena;
    model->path = arena_string(arena, path, strlen(path));
    model->output.file = default_output(path, arena);
    model->overrides = join_overrides(overrides, override_count, arena);
    if (!utf8_is_valid(model->overrides, strlen(model->overrides)))
        return error_at(error, ((Place){"--set", 0}), "an override must be in UTF-8");
    Status status;
    Source source = {0};
    TRY_OR_CLEAN(include_expand(model->path, bytes, length, arena, &source, error));
    model->text = arena_string(arena, source.text.bytes, source.text.length);
    model->config_files = list_files(&source, arena);
    TRY_OR_CLEAN(override_apply(&source, model->overrides, arena, error));
    TRY_OR_CLEAN(read_source(&source, notes, model, error));
    model->inputs = list_inputs(model);
done:
    source_free(&source);
    return status;
}

Status config_load(const char *path, const char *const *overrides, int override_count,
                   const Notes *notes, Model *model, Error *error) {
    *model = (Model){0};
    Text bytes = {0};
    Status status = file_read(path, CONFIG_SIZE_LIMIT, &bytes, error);
    if (status == STATUS_OK)
        status = config_parse(path, text_string(&bytes), bytes.length, overrides, override_count,
                              notes, model, error);
    text_free(&bytes);
    return status;
}

// Whether a token is "<NAME>". The paths of files have been made absolute by now.
static bool names_given_array(const Token *token) {
    return token->kind == TOKEN_STRING && token->length > 4 && token->text[1] == '<' &&
           token->text[token->length - 2] == '>' &&
           given_is_name(token->text + 2, token->length - 4);
}

// Appends the source, with the result's copy in place of each array that was given in memory.
static Status point_to_result(const Source *source, const char *result, Text *config,
                              Error *error) {
    const char *copied = source->text.bytes;
    Token before[2] = {{0}};
    Lexer lexer;
    TRY(lexer_start(&lexer, source, error));
    for (const Token *token = &lexer.token; token->kind != TOKEN_END;) {
        if (token_is(&before[0], "file") && before[1].kind == '=' && names_given_array(token)) {
            text_append(config, copied, (size_t)(token->text - copied));
            token_quote(config, result, strlen(result));
            text_printf(config, "; dataset = \"" GIVEN_GROUP "/%.*s\"", (int)token->length - 4,
                        token->text + 2);
            copied = token->text + token->length;
        }
        before[0] = before[1];
        before[1] = *token;
        TRY(lexer_advance(&lexer));
    }
    text_add(config, copied);
    return STATUS_OK;
}

Status config_repeat(const char *text, const char *overrides, const char *inputs,
                     const char *result, Text *config, Error *error) {
    Status status;
    Arena arena = {0};
    Source source = {0};
    source_append(&source, text, strlen(text), (Place){"the stored config", 1});
    TRY_OR_CLEAN(override_apply(&source, overrides, &arena, error));
    TRY_OR_CLEAN(override_apply(&source, inputs, &arena, error));
    status = point_to_result(&source, result, config, error);
done:
    source_free(&source);
    arena_free(&arena);
    return status;
}
