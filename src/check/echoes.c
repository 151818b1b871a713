#include "check/echoes.h"

#include "check/naming.h"

bool wg_echoes_add(WgEchoes *echoes, const WgCheckContext *context, WgExplanation explanation,
                   const WgInstruction *instruction, uint32_t address, uint32_t bytes) {
    uintptr_t key[] = {wg_identity(instruction), explanation};
    WgCells *cells = wg_map_get(&echoes->cells, key, sizeof key);
    if (!cells) {
        cells = wg_cells_create(context, &echoes->arena);
        if (!cells || !wg_map_put(&echoes->cells, key, sizeof key, cells))
            return false;
    }
    for (uint32_t i = 0; i < bytes && address + i < cells->end; i++)
        wg_cells_add(cells, address + i);
    return true;
}

bool wg_is_echo(const WgEchoes *echoes, WgExplanation explanation, const WgInstruction *instruction,
                uint32_t address) {
    uintptr_t key[] = {wg_identity(instruction), explanation};
    return echoes->cells.count && wg_cells_have(wg_map_get(&echoes->cells, key, sizeof key), address);
}

void wg_echoes_clear(WgEchoes *echoes) {
    if (!echoes->cells.count)
        return;
    wg_map_free(&echoes->cells);
    wg_arena_free(&echoes->arena);
}
