// Small allocations, which do not fail: exhaustion goes to one handler that ends the program.
// Anything as large as a grid is allocated elsewhere and reports a Status.
#ifndef CUSIM_BASE_MEMORY_H
#define CUSIM_BASE_MEMORY_H

#include <stddef.h>

// The handler must not return. The default aborts.
void memory_on_exhaustion(void (*handler)(void));

// Zeroed memory, released with free().
void *memory_new(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *old, size_t count, size_t size) __attribute__((returns_nonnull));

// Returns `items` with room for element `count`, zeroed. The capacity is implied by `count`, so
// the array must have been grown by this function alone, from NULL.
void *memory_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

// Appends a zeroed element to a malloc'd array and evaluates to its address.
#define APPEND(items, count)                                                                       \
    ((items) = memory_grow(items, (size_t)(count), sizeof *(items)), &(items)[(count)++])

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

// Allocations that are all released at once. A zeroed Arena is empty.
typedef struct {
    struct ArenaBlock *newest;
} Arena;

void *arena_new(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_string(Arena *arena, const char *text, size_t length);
void arena_free(Arena *arena);

#endif
