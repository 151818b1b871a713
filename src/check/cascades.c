#include "check/cascades.h"

#include "check/naming.h"

static const uint32_t silenced_kinds[WG_EXPLANATION_COUNT] = {
    [WG_STRAYED] = 1 << WG_FINDING_RACE | 1 << WG_FINDING_UNINITIALIZED | 1 << WG_FINDING_BARRIER,
    [WG_CAME_TOO_EARLY] = 1 << WG_FINDING_UNINITIALIZED,
};

bool wg_cascades_add(WgCascades *cascades, const WgCheckContext *context, WgExplanation explanation,
                     const WgInstruction *instruction, uint32_t address, uint32_t bytes) {
    uintptr_t key[] = {wg_identity(instruction), explanation};
    WgCells *cells = wg_map_get(&cascades->cells, key, sizeof key);
    if (!cells) {
        cells = wg_cells_create(context, &cascades->arena);
        if (!cells || !wg_map_put(&cascades->cells, key, sizeof key, cells))
            return false;
    }
    for (uint32_t i = 0; i < bytes && address + i < cells->end; i++)
        wg_cells_add(cells, address + i);
    return true;
}

bool wg_is_cascade(const WgCascades *cascades, WgFindingKind kind, const WgInstruction *instruction,
                   uint32_t address) {
    for (WgExplanation explanation = 0; cascades->cells.count && explanation < WG_EXPLANATION_COUNT;
         explanation++) {
        uintptr_t key[] = {wg_identity(instruction), explanation};
        if (silenced_kinds[explanation] >> kind & 1 &&
            wg_cells_have(wg_map_get(&cascades->cells, key, sizeof key), address))
            return true;
    }
    return false;
}

void wg_cascades_clear(WgCascades *cascades) {
    if (!cascades->cells.count)
        return;
    wg_map_free(&cascades->cells);
    wg_arena_free(&cascades->arena);
}
