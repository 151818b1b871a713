#include "base/arena.h"

#include "base/bits.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64, FIRST_CHUNK = 4096, LARGEST_SHARED_CHUNK = 1 << 20 };
// From this size on, calloc mostly maps pages that cost nothing until they are touched. Below, it would touch
// all.
enum { LEAST_MAPPED = 128 << 10 };

struct WgArenaChunk {
    struct WgArenaChunk *previous;
    uintptr_t next, end;
    bool is_zeroed;
};

static struct WgArenaChunk *add_chunk(WgArena *arena, size_t needed) {
    size_t usual = WG_MIN(WG_MAX(arena->size, FIRST_CHUNK), LARGEST_SHARED_CHUNK);
    size_t size = sizeof(struct WgArenaChunk) + CACHE_LINE + WG_MAX(usual, needed);
    struct WgArenaChunk *chunk = size >= LEAST_MAPPED ? calloc(1, size) : malloc(size);
    if (!chunk)
        return NULL;
    *chunk = (struct WgArenaChunk){arena->chunks, (uintptr_t)(chunk + 1), (uintptr_t)chunk + size,
                                   size >= LEAST_MAPPED};
    arena->chunks = chunk;
    arena->size += size;
    return chunk;
}

static void *take(WgArena *arena, size_t count, size_t item_size) {
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 2)
        return NULL;
    size_t alignment = size >= 2 * CACHE_LINE ? CACHE_LINE : alignof(max_align_t);
    struct WgArenaChunk *chunk = arena->chunks;
    if (!chunk || wg_align_up(chunk->next, alignment) + size > chunk->end)
        chunk = add_chunk(arena, size);
    if (!chunk)
        return NULL;
    uintptr_t start = wg_align_up(chunk->next, alignment);
    chunk->next = start + size;
    return (void *)start;
}

void *wg_arena_alloc(WgArena *arena, size_t count, size_t item_size) {
    void *bytes = take(arena, count, item_size);
    return bytes && !arena->chunks->is_zeroed ? memset(bytes, 0, count * item_size) : bytes;
}

void *wg_arena_copy(WgArena *arena, const void *items, size_t count, size_t item_size) {
    void *copy = take(arena, count, item_size);
    return copy && count ? memcpy(copy, items, count * item_size) : copy;
}

char *wg_arena_strndup(WgArena *arena, const char *text, size_t length) {
    char *copy = wg_arena_alloc(arena, length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *wg_arena_strdup(WgArena *arena, const char *text) {
    return wg_arena_strndup(arena, text, strlen(text));
}

char *wg_arena_printf(WgArena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    char *kept = wg_arena_strndup(arena, text, (size_t)length);
    free(text);
    return kept;
}

void wg_arena_free(WgArena *arena) {
    while (arena->chunks) {
        struct WgArenaChunk *chunk = arena->chunks;
        arena->chunks = chunk->previous;
        free(chunk);
    }
    arena->size = 0;
}
