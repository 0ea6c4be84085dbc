#include "io/config/include.h"

#include "base/file.h"
#include "io/config/lexer.h"

#include <string.h>
#include <sys/stat.h>

typedef struct {
    Arena *arena;
    Source *source;
    Error *error;
    size_t bytes_read;
} Expansion;

// A file that is being expanded.
typedef struct OpenFile {
    const char *path;
    struct stat identity; // zeroed if the text is not from a file
    const struct OpenFile *includer;
    int depth;
} OpenFile;

static Status expand_file(Expansion *expansion, const OpenFile *file, const char *bytes,
                          size_t length);

static OpenFile identify(const char *path, const OpenFile *includer) {
    OpenFile file = {path, .includer = includer, .depth = includer ? includer->depth + 1 : 0};
    if (stat(path, &file.identity) != 0)
        file.identity = (struct stat){0};
    return file;
}

static bool includes_itself(const OpenFile *file) {
    for (const OpenFile *outer = file->includer; outer; outer = outer->includer)
        if (file->identity.st_ino && outer->identity.st_ino == file->identity.st_ino &&
            outer->identity.st_dev == file->identity.st_dev)
            return true;
    return false;
}

// As in libconfig, only \\ and \" are escapes in the name of an included file.
static const char *included_path(const Token *name, Arena *arena) {
    Text path = {0};
    for (const char *at = name->text + 1; at < name->text + name->length - 1; at++) {
        at += *at == '\\' && (at[1] == '\\' || at[1] == '"');
        text_append(&path, at, 1);
    }
    const char *resolved = source_resolve(name->place, text_string(&path), arena);
    text_free(&path);
    return resolved;
}

static Status include_file(Expansion *expansion, const OpenFile *includer, const Token *name) {
    Error *error = expansion->error;
    OpenFile file = identify(included_path(name, expansion->arena), includer);
    if (includes_itself(&file))
        return error_at(error, name->place, "@include: %s includes itself", file.path);
    if (file.depth > CONFIG_DEPTH_LIMIT)
        return error_at(error, name->place, "@include: files are nested more than %d deep",
                        CONFIG_DEPTH_LIMIT);
    Text bytes = {0};
    Status status = file_read(file.path, CONFIG_SIZE_LIMIT, &bytes, error);
    if (status == STATUS_OK)
        status = expand_file(expansion, &file, text_string(&bytes), bytes.length);
    else
        status = error_at(error, name->place, "@include: %s", error->message);
    text_free(&bytes);
    return status;
}

// Bytes that are not UTF-8 may stand in comments only.
static Status check_encoding(const Source *own, Error *error) {
    Lexer lexer;
    TRY(lexer_start(&lexer, own, error));
    while (lexer.token.kind != TOKEN_END) {
        if (!utf8_is_valid(lexer.token.text, lexer.token.length))
            return error_at(error, lexer.token.place,
                            "this line is in another encoding: save the config as UTF-8");
        TRY(lexer_advance(&lexer));
    }
    return STATUS_OK;
}

// Appends the text with \n line ends and no byte-order mark.
static void add_lines(Text *text, const char *at, const char *end) {
    at += end - at >= 3 && !memcmp(at, "\uFEFF", 3) ? 3 : 0;
    for (const char *stop; (stop = memchr(at, '\r', (size_t)(end - at))); at = stop + 1) {
        text_append(text, at, (size_t)(stop - at));
        text_add(text, stop + 1 < end && stop[1] == '\n' ? "" : "\n");
    }
    text_append(text, at, (size_t)(end - at));
}

static Status repair_comments(Source *own, Error *error) {
    if (utf8_is_valid(own->text.bytes, own->text.length))
        return STATUS_OK;
    TRY(check_encoding(own, error));
    Text repaired = {0};
    utf8_append(&repaired, own->text.bytes, own->text.length);
    text_free(&own->text);
    own->text = repaired;
    return STATUS_OK;
}

static Status expand_directives(Expansion *expansion, const OpenFile *file, const Source *own) {
    Text *expanded = &expansion->source->text;
    SourceCursor cursor = {.source = own};
    const char *rest = own->text.bytes;
    for (Lexer lexer = {0};;) {
        TRY(lexer.error ? lexer_advance(&lexer) : lexer_start(&lexer, own, expansion->error));
        if (lexer.token.kind != TOKEN_END && !token_is(&lexer.token, "@include"))
            continue;
        source_append(expansion->source, rest, (size_t)(lexer.token.text - rest),
                      source_place(&cursor, (size_t)(rest - own->text.bytes)));
        if (lexer.token.kind == TOKEN_END)
            return STATUS_OK;
        Place directive = lexer.token.place;
        TRY(lexer_advance(&lexer));
        if (lexer.token.kind != TOKEN_STRING)
            return error_at(expansion->error, directive,
                            "@include needs a file name in double quotes");
        TRY(include_file(expansion, file, &lexer.token));
        // The file may end in a comment, which must not swallow what follows.
        if (expanded->length && expanded->bytes[expanded->length - 1] != '\n')
            text_add(expanded, "\n");
        rest = lexer.token.text + lexer.token.length;
    }
}

static Status expand_file(Expansion *expansion, const OpenFile *file, const char *bytes,
                          size_t length) {
    expansion->bytes_read += length;
    if (expansion->bytes_read > CONFIG_SIZE_LIMIT)
        return error_at(expansion->error, ((Place){file->path, 0}),
                        "the config, with all that it includes, is larger than the limit of %d MiB",
                        CONFIG_SIZE_LIMIT >> 20);
    Source own = {0};
    source_append(&own, "", 0, (Place){file->path, 1});
    add_lines(&own.text, bytes, bytes + length);
    Status status = repair_comments(&own, expansion->error);
    if (status == STATUS_OK)
        status = expand_directives(expansion, file, &own);
    source_free(&own);
    return status;
}

Status include_expand(const char *path, const char *bytes, size_t length, Arena *arena,
                      Source *source, Error *error) {
    Expansion expansion = {.arena = arena, .source = source, .error = error};
    OpenFile file = identify(path, NULL);
    return expand_file(&expansion, &file, bytes, length);
}
