// The text of a config, pieced together from files and overrides, and where each piece came from.
#ifndef CUSIM_IO_CONFIG_SOURCE_H
#define CUSIM_IO_CONFIG_SOURCE_H

#include "base/memory.h"
#include "base/text.h"

enum { CONFIG_SIZE_LIMIT = 16 << 20, CONFIG_DEPTH_LIMIT = 200 };

typedef struct {
    size_t offset;
    Place place; // of the piece's first byte; line 0 for an override
} SourcePiece;

// A zeroed Source is empty. Anything that reads one needs at least one piece.
typedef struct {
    Text text;
    SourcePiece *pieces;
    int piece_count;
} Source;

// Finds the places of rising offsets in linear time. Start from `{.source = source}`.
typedef struct {
    const Source *source;
    int next_piece;
    size_t offset;
    Place place;
} SourceCursor;

void source_append(Source *source, const char *bytes, size_t length, Place place);
// Replaces the bytes from `begin` up to `end`.
void source_splice(Source *source, size_t begin, size_t end, const Text *text, Place place);
void source_free(Source *source);

Place source_place(SourceCursor *cursor, size_t offset);

// A path that was written at `place`, as it can be opened: relative to the file that names it, or
// for an override to the working directory.
const char *source_resolve(Place place, const char *path, Arena *arena);

#endif
