#include "sim/jit/store.h"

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
    wg_arena_free(&store->arena);
    pthread_mutex_destroy(&store->lock);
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
