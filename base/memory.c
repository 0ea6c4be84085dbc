#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct ArenaBlock {
    struct ArenaBlock *older;
    max_align_t payload[];
};

static void (*exhaustion_handler)(void) = abort;

void memory_on_exhaustion(void (*handler)(void)) {
    exhaustion_handler = handler;
}

static _Noreturn void exhausted(void) {
    exhaustion_handler();
    abort();
}

static size_t byte_count(size_t count, size_t size) {
    if (size && count > SIZE_MAX / 2 / size)
        exhausted();
    return count && size ? count * size : 1;
}

void *memory_new(size_t count, size_t size) {
    void *block = calloc(1, byte_count(count, size));
    if (!block)
        exhausted();
    return block;
}

void *memory_resize(void *old, size_t count, size_t size) {
    void *block = realloc(old, byte_count(count, size));
    if (!block)
        exhausted();
    return block;
}

void *memory_grow(void *items, size_t count, size_t size) {
    if ((count & (count - 1)) == 0)
        items = memory_resize(items, count ? 2 * count : 1, size);
    memset((char *)items + count * size, 0, size);
    return items;
}

void *arena_new(Arena *arena, size_t count, size_t size) {
    struct ArenaBlock *block = memory_new(1, sizeof *block + byte_count(count, size));
    block->older = arena->newest;
    arena->newest = block;
    return block->payload;
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) {
    void *copy = arena_new(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *arena_string(Arena *arena, const char *text, size_t length) {
    return memcpy(arena_new(arena, length + 1, 1), text, length);
}

void arena_free(Arena *arena) {
    while (arena->newest) {
        struct ArenaBlock *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}
