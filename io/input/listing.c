#include "io/input/listing.h"

#include "base/utf8.h"

enum { MOST_LISTED = 20 };

void listing_add(Listing *listing, const char *name, size_t length) {
    if (listing->spelling.word)
        spelling_consider(&listing->spelling, arena_string(&listing->arena, name, length));
    if (listing->count < MOST_LISTED) {
        text_add(&listing->names, listing->count ? ", " : "");
        utf8_append(&listing->names, name, (size_t)utf8_excerpt(name, length));
    }
    text_add(&listing->names, listing->count == MOST_LISTED ? ", ..." : "");
    listing->count += listing->count <= MOST_LISTED;
}

Status listing_refuse(Listing *listing, const DataFile *file, const char *key, Error *error) {
    const char *names = listing->count ? text_string(&listing->names) : "none";
    const char *wanted = listing->spelling.word;
    if (!wanted)
        error_fill(error, STATUS_INPUT, file->place, "%s needs %s = \"NAME\"; it has: %s",
                   file->path, key, names);
    else if (listing->spelling.nearest)
        error_fill(error, STATUS_INPUT, file->place, "%s has no %s `%s`; did you mean `%s`?",
                   file->path, key, wanted, listing->spelling.nearest);
    else
        error_fill(error, STATUS_INPUT, file->place, "%s has no %s `%s`; it has: %s", file->path,
                   key, wanted, names);
    text_free(&listing->names);
    arena_free(&listing->arena);
    return STATUS_INPUT;
}
