#include "check/cost/tallies.h"

#include "base/sparse.h"

static void settle(WgEventTallies *all, size_t place) {
    const WgTallyPrice *price = &all->prices[place];
    wg_add_sector_cost(price->site, price->cost, price->requests,
                       (uint64_t)price->weight * all->tallies[place].count);
    all->tallies[place].pattern = 0;
}

bool wg_open_tally(WgEventTallies *all, const WgAccess *access, WgTallyPrice price,
                   struct WgCounter *counter) {
    if ((!all->prices && !(all->prices = wg_sparse_alloc(WG_TALLIES, sizeof *all->prices))) ||
        (!all->tallies && !(all->tallies = wg_sparse_alloc(WG_TALLIES, sizeof *all->tallies))))
        return false;
    uint32_t start = access->base % WG_LINE_BYTES;
    size_t place = wg_tally_place(access, start);
    if (all->tallies[place].pattern)
        settle(all, place);
    else if (!WG_PUSH(&all->used, (uint16_t)place))
        return false;
    all->tallies[place] = (WgEventTally){
        access->pattern, access->region->start, access->instruction->id, (uint8_t)start, 0, counter};
    all->prices[place] = price;
    return true;
}

void wg_settle_tallies(WgEventTallies *all) {
    for (size_t i = 0; i < all->used.count; i++)
        settle(all, all->used.items[i]);
    all->used.count = 0;
}

void wg_event_tallies_free(WgEventTallies *all) {
    wg_sparse_free(all->tallies);
    wg_sparse_free(all->prices);
    free(all->used.items);
}
