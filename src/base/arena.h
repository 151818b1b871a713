// Memory that is freed all at once. Every call gives NULL when memory runs out.
#pragma once

#include <stddef.h>

typedef struct WgArena {
    struct WgArenaChunk *chunks;
    size_t size; // bytes taken from the system, for callers that cap their memory
} WgArena;       // starts as {0}

// Zeroed, and aligned for any type. Blocks of 128 bytes and more start on a cache line.
void *wg_arena_alloc(WgArena *arena, size_t count, size_t item_size);
void *wg_arena_copy(WgArena *arena, const void *items, size_t count, size_t item_size);
char *wg_arena_strndup(WgArena *arena, const char *text, size_t length);
char *wg_arena_strdup(WgArena *arena, const char *text);
char *wg_arena_printf(WgArena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
void wg_arena_free(WgArena *arena);
