#include "sim/jit/pages.h"

#include "base/bits.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, LINE_BYTES = 64, MAPPING_BYTES = 256 << 10, MOST_BYTES = 16 << 20 };

static WgCodeMapping *find_room(WgCodePages *pages, size_t size) {
    for (size_t i = pages->mappings.count; i--;)
        if (pages->mappings.items[i].used + size <= pages->mappings.items[i].size)
            return &pages->mappings.items[i];
    WgCodeMapping mapping = {.size = WG_MAX(size, MAPPING_BYTES)};
    mapping.start = mmap(NULL, mapping.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping.start == MAP_FAILED)
        return NULL;
    if (WG_PUSH(&pages->mappings, mapping))
        return &pages->mappings.items[pages->mappings.count - 1];
    munmap(mapping.start, mapping.size);
    return NULL;
}

const uint8_t *wg_install_code(WgCodePages *pages, const uint8_t *code, size_t size) {
    // Pieces that all began their pages would fall into the same sets of the processor's caches.
    size_t taken = wg_align_up(size, PAGE_BYTES);
    size_t skipped = pages->pieces++ * 13 % ((taken - size) / LINE_BYTES + 1) * LINE_BYTES;
    WgCodeMapping *mapping = pages->bytes + taken <= MOST_BYTES ? find_room(pages, taken) : NULL;
    if (!mapping)
        return NULL;
    uint8_t *start = mapping->start + mapping->used;
    mapping->used += taken;
    pages->bytes += taken;
    memcpy(start + skipped, code, size);
    return mprotect(start, taken, PROT_READ | PROT_EXEC) ? NULL : start + skipped;
}

void wg_code_pages_free(WgCodePages *pages) {
    for (size_t i = 0; i < pages->mappings.count; i++)
        munmap(pages->mappings.items[i].start, pages->mappings.items[i].size);
    free(pages->mappings.items);
}
