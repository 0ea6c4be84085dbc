#include "io/config/source.h"

#include <stdlib.h>
#include <string.h>

void source_append(Source *source, const char *bytes, size_t length, Place place) {
    *APPEND(source->pieces, source->piece_count) = (SourcePiece){source->text.length, place};
    text_append(&source->text, bytes, length);
}

static void append_range(Source *to, SourceCursor *from, size_t begin, size_t end) {
    const Source *source = from->source;
    do {
        Place place = source_place(from, begin);
        size_t stop = end;
        if (from->next_piece < source->piece_count && source->pieces[from->next_piece].offset < end)
            stop = source->pieces[from->next_piece].offset;
        source_append(to, source->text.bytes + begin, stop - begin, place);
        begin = stop;
    } while (begin < end);
}

void source_splice(Source *source, size_t begin, size_t end, const Text *text, Place place) {
    Source spliced = {0};
    SourceCursor cursor = {.source = source};
    append_range(&spliced, &cursor, 0, begin);
    source_append(&spliced, text_string(text), text->length, place);
    append_range(&spliced, &cursor, end, source->text.length);
    source_free(source);
    *source = spliced;
}

void source_free(Source *source) {
    text_free(&source->text);
    free(source->pieces);
    *source = (Source){0};
}

Place source_place(SourceCursor *cursor, size_t offset) {
    const Source *source = cursor->source;
    while (cursor->next_piece < source->piece_count &&
           source->pieces[cursor->next_piece].offset <= offset) {
        cursor->offset = source->pieces[cursor->next_piece].offset;
        cursor->place = source->pieces[cursor->next_piece++].place;
    }
    for (; cursor->offset < offset; cursor->offset++)
        cursor->place.line += cursor->place.line > 0 && source->text.bytes[cursor->offset] == '\n';
    return cursor->place;
}

const char *source_resolve(Place place, const char *path, Arena *arena) {
    const char *slash = place.line > 0 && *path != '/' ? strrchr(place.file, '/') : NULL;
    Text joined = {0};
    if (slash)
        text_append(&joined, place.file, (size_t)(slash + 1 - place.file));
    text_add(&joined, path);
    const char *resolved = arena_string(arena, joined.bytes, joined.length);
    text_free(&joined);
    return resolved;
}
