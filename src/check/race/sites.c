#include "check/race/sites.h"

#include "base/text.h"
#include "check/race/uses.h"

#include <string.h>

// A number for the user's file and line; 0 when memory runs out.
static uint32_t line_number(WgRaceSites *sites, WgCallSite call_site) {
    WgSourcePlace place;
    WgInlineChain inlined;
    if (!wg_call_site_place(sites->context, call_site, &sites->arena, &place, &inlined))
        return 0;
    WgText key = {0};
    wg_text_printf(&key, "%s:%u", place.file, place.line);
    uintptr_t number = key.failed ? 0 : (uintptr_t)wg_map_get(&sites->lines, key.items, key.count);
    if (!key.failed && !number &&
        wg_map_put(&sites->lines, key.items, key.count, (void *)(sites->lines.count + 1)))
        number = sites->lines.count;
    wg_text_free(&key);
    return (uint32_t)number;
}

// `cuda::memcpy_async` picks a bulk copy by itself, and asks no more of its caller than for a cp.async.
static bool is_memcpy_async(const WgInstruction *instruction) {
    for (const WgPlace *place = instruction->place; place; place = place->inlined_at)
        if (strstr(place->file, "cuda/__memcpy_async/") && !strstr(place->file, "memcpy_async_tx"))
            return true;
    return false;
}

const WgRaceSite *wg_race_site(WgRaceSites *sites, const WgRaceSite *description) {
    const WgInstruction *instruction = description->call_site.instruction;
    uintptr_t key[] = {
        wg_identity(instruction),
        wg_identity(description->call_site.call),
        (uintptr_t)instruction->opcode,
        instruction->space == WG_CONST, // which has no sectors
        description->kind | description->order << 4 | description->scope << 8 | description->async << 12 |
            description->bytes << 16 | description->role << 24,
    };
    WgRaceSite *site = wg_map_get(&sites->by_identity, key, sizeof key);
    if (site)
        return site;
    site = wg_arena_copy(&sites->arena, description, 1, sizeof *site);
    if (!site)
        return NULL;
    site->line = line_number(sites, site->call_site);
    site->observes = !site->role && wg_polls(instruction);
    site->awaited = site->observes && wg_is_awaited(sites->context, instruction);
    site->needs_no_proxy_fence = site->async_proxy && is_memcpy_async(instruction);
    return site->line && wg_map_put(&sites->by_identity, key, sizeof key, site) ? site : NULL;
}

void wg_race_sites_free(WgRaceSites *sites) {
    wg_map_free(&sites->by_identity);
    wg_map_free(&sites->lines);
    wg_arena_free(&sites->arena);
}
