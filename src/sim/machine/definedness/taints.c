// A taint's source is   site : 26 | thread : 10 | address : 19 | carried : 1,   where the address counts from
// the site's window. Sites are numbered from 1, by each worker for itself.
#include "sim/machine/definedness/taints.h"

#include "sim/machine/definedness/definedness.h"

#include <stdlib.h>

enum {
    ADDRESS_SHIFT = 1,
    ADDRESS_BITS = 19,
    THREAD_SHIFT = 20,
    THREAD_BITS = 10,
    SITE_SHIFT = 30,
    SITE_BITS = 26
};

// An instruction, and a window of the memory in which it found unwritten bytes.
typedef struct SiteKey {
    const WgInstruction *instruction;
    uint64_t space, region_start, window;
} SiteKey;

typedef struct Site {
    SiteKey key;
    WgRegion region;
} Site;

typedef struct WgTaintSites {
    WG_VEC(Site *) list;
    WgMap numbers;
    SiteKey latest;
    uint64_t latest_number;
} WgTaintSites;

// 0 when memory runs out.
static uint64_t number_site(WgBlock *block, const SiteKey *key, const WgRegion *region) {
    WgTaintSites *sites = block->worker->taint_sites;
    uintptr_t number = (uintptr_t)wg_map_get(&sites->numbers, key, sizeof *key);
    if (number)
        return number;
    Site *site = wg_block_allocate(block, 1, sizeof *site);
    number = sites->list.count + 1;
    if (!site || number >> SITE_BITS || !WG_PUSH(&sites->list, site) ||
        !wg_map_put(&sites->numbers, key, sizeof *key, (void *)number)) {
        wg_block_fail(block, NULL, "out of memory");
        return 0;
    }
    *site = (Site){*key, region ? *region : (WgRegion){0}};
    return number;
}

uint64_t wg_make_source(WgBlock *block, const WgOp *op, uint32_t thread, WgLocation at) {
    WgWorker *worker = block->worker;
    if (!worker->taint_sites && !(worker->taint_sites = wg_block_allocate(block, 1, sizeof(WgTaintSites))))
        return 0;
    WgTaintSites *sites = worker->taint_sites;
    uint64_t address = at.space == WG_LOCAL ? at.address % block->local_stride : at.address;
    uint64_t within = address & wg_low_bits(ADDRESS_BITS);
    SiteKey key = {op->instruction, at.space, at.region ? at.region->start : 0, address - within};
    if (memcmp(&key, &sites->latest, sizeof key) != 0) {
        sites->latest = key;
        sites->latest_number = number_site(block, &key, at.region);
    }
    uint64_t source = sites->latest_number << SITE_SHIFT | thread << THREAD_SHIFT | within << ADDRESS_SHIFT |
                      (at.space == WG_SHARED ? 0 : WG_CARRIED);
    // Loads of shared memory have events of their own, in which to ask for their callers.
    if (!op->instruction->function->is_kernel && (at.space != WG_SHARED || op->kind == WG_KIND_WARP))
        wg_report_use(block, op, WG_USE_NONE, thread, 1, (WgTaint){1, source});
    return source;
}

// NULL only after memory has run out.
static const Site *site_of(const WgBlock *block, WgTaint taint) {
    uint64_t number = taint.source >> SITE_SHIFT;
    return number ? block->worker->taint_sites->list.items[number - 1] : NULL;
}

static uint64_t address_of(const Site *site, WgTaint taint) {
    return site->key.window + (taint.source >> ADDRESS_SHIFT & wg_low_bits(ADDRESS_BITS));
}

bool wg_is_from_elsewhere(const WgBlock *block, WgTaint taint, WgLocation at) {
    const Site *site = site_of(block, taint);
    return site && site->key.space == WG_GLOBAL &&
           (site->region.start != at.region->start || address_of(site, taint) / 8 != at.address / 8);
}

void wg_end_definedness(WgWorker *worker) {
    if (!worker->taint_sites)
        return;
    free(worker->taint_sites->list.items);
    wg_map_free(&worker->taint_sites->numbers);
}

WgTaint wg_shuffle_taint(WgBlock *block, const WgOp *op, uint32_t thread, uint32_t lane) {
    return (WgTaint){UINT32_MAX,
                     wg_make_source(block, op, thread, (WgLocation){.space = WG_SHARED, .address = lane})};
}

// ---- Registers ----

void wg_set_taint(WgBlock *block, WgValue *value, uint32_t thread, WgTaint taint) {
    uint32_t warp = thread / WG_WARP_SIZE;
    if (!(value->tainted >> warp & 1)) {
        if (!taint.bits)
            return;
        if (!value->taints)
            value->taints = wg_block_allocate(block, block->warp_count * WG_WARP_SIZE, sizeof *value->taints);
        if (!value->taints)
            return;
        memset(value->taints + warp * WG_WARP_SIZE, 0, WG_WARP_SIZE * sizeof *value->taints);
        value->tainted |= 1u << warp;
        block->tainted = true;
    }
    value->taints[thread] = taint;
}

void wg_clear_taints(WgValue *value, const WgMask *mask) {
    WG_EACH_BIT (warp, value->tainted & mask->warps) {
        WgTaint *taints = value->taints + warp * WG_WARP_SIZE;
        uint64_t remaining = 0;
        WG_EACH_BIT (lane, ~mask->lanes[warp])
            remaining |= taints[lane].bits;
        if (!remaining)
            value->tainted &= ~(1u << warp);
        else
            WG_EACH_BIT (lane, mask->lanes[warp])
                taints[lane].bits = 0;
    }
}

// ---- Uses ----

void wg_report_use(WgBlock *block, const WgOp *op, WgUseKind kind, uint32_t thread, uint32_t count,
                   WgTaint taint) {
    const Site *site = site_of(block, taint);
    if (!block->observer || !site)
        return;
    WgUndefinedUse use = {
        .kind = kind,
        .instruction = op->instruction,
        .block = block->rank,
        .thread = thread,
        .count = count,
        .load = site->key.instruction,
        .load_thread = (uint32_t)(taint.source >> THREAD_SHIFT & wg_low_bits(THREAD_BITS)),
        .space = (WgSpace)site->key.space,
        .region = site->key.space == WG_GLOBAL ? &site->region : NULL,
        .address = address_of(site, taint),
    };
    block->observer->undefined_use(block->observer, &use);
}

static bool is_use(WgUseKind kind, WgTaint taint) {
    return taint.bits && !(kind == WG_USE_GLOBAL_STORE && taint.source & WG_CARRIED);
}

bool wg_check_taint(WgBlock *block, const WgOp *op, WgUseKind kind, uint32_t thread, WgTaint taint) {
    if (is_use(kind, taint))
        wg_report_use(block, op, kind, thread, 1, taint);
    return is_use(kind, taint);
}

// Threads whose values came from different sites are told apart.
void wg_check_use(WgBlock *block, const WgOp *op, WgUseKind kind, const WgValue *value, uint64_t bits,
                  const WgMask *mask) {
    if (!(value->tainted & mask->warps))
        return;
    uint32_t first = 0, count = 0;
    WG_EACH_THREAD (thread, mask) {
        WgTaint taint = wg_taint(value, thread);
        if (!is_use(kind, (WgTaint){taint.bits & bits, taint.source}))
            continue;
        if (count && (taint.source ^ value->taints[first].source) >> SITE_SHIFT) {
            wg_report_use(block, op, kind, first, count, value->taints[first]);
            count = 0;
        }
        first = count++ ? first : thread;
    }
    if (count)
        wg_report_use(block, op, kind, first, count, value->taints[first]);
}
