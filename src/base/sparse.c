#include "base/sparse.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

// The header has the size.
enum { HEADER_BYTES = 64, LEAST_MAPPED = 16 << 10 };

static void *map(size_t size) {
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

void *wg_sparse_alloc(size_t count, size_t item_size) {
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || __builtin_add_overflow(size, HEADER_BYTES, &size))
        return NULL;
    size_t *header = size < LEAST_MAPPED ? calloc(1, size) : map(size);
    if (!header)
        return NULL;
    *header = size;
    return (uint8_t *)header + HEADER_BYTES;
}

void wg_sparse_free(void *table) {
    size_t *header = table ? (size_t *)((uint8_t *)table - HEADER_BYTES) : NULL;
    if (header && *header >= LEAST_MAPPED)
        munmap(header, *header);
    else
        free(header);
}
