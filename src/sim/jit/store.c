#include "sim/jit/store.h"

#include "sim/jit/plan/slices.h"

#include <stdlib.h>
#include <string.h>

WgJitTotals *wg_running_totals(void) {
    static WgJitTotals totals;
    return &totals;
}

void wg_code_store_open(WgCodeStore *store) {
    const char *asked = getenv("WARPGRIND_JIT");
    store->level = wg_simd_level();
    store->is_eager = asked && !strcmp(asked, "eager");
    pthread_mutex_init(&store->lock, NULL);
}

void wg_code_store_close(WgCodeStore *store) {
    wg_code_pages_free(&store->pages);
    free(store->encodings);
    wg_map_free(&store->bit_uses);
    wg_arena_free(&store->arena);
    pthread_mutex_destroy(&store->lock);
}

const bool *wg_bit_uses(WgCodeStore *store, const WgRoutine *routine) {
    const uint32_t *key = &routine->function->index;
    const bool **known = wg_map_get(&store->bit_uses, key, sizeof *key);
    if (known)
        return *known;
    const bool *uses = wg_find_bit_uses(routine, &store->arena);
    known = wg_arena_copy(&store->arena, (const void *)&uses, 1, sizeof uses);
    return known && wg_map_put(&store->bit_uses, key, sizeof *key, (void *)known) ? uses : NULL;
}

bool wg_start_code(WgCodeStore *store, WgAssembler *assembler) {
    if (!store->encodings)
        store->encodings = wg_make_encodings();
    *assembler = (WgAssembler){.encodings = store->encodings};
    return store->encodings;
}

const uint8_t *wg_finish_code(WgCodeStore *store, WgAssembler *assembler) {
    const uint8_t *code = assembler->failed
                              ? NULL
                              : wg_install_code(&store->pages, assembler->code.items, assembler->code.count);
    free(assembler->code.items);
    wg_running_totals()->failures += !code;
    return code;
}
