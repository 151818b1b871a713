// Moves each recorded access to where the layout would put it, and asks the bank rules.
#include "advice/layout/predict.h"

#include "banks/phases.h"
#include "base/bits.h"

#include <stdlib.h>

enum {
    SCATTERED_LANES = 8, // fewer say nothing about a pattern
    CHANCE_WAYS = 4,     // 32 random words in 32 banks are 3.5-way on average, and all but never 8-way
};

// Where `value` is in a list of distinct values, which it joins if it is new.
static uint32_t place_among(uint32_t *values, uint32_t *count, uint32_t value) {
    uint32_t place = 0;
    values[*count] = value;
    while (values[place] != value)
        place++;
    *count += place == *count;
    return place;
}

// Computed indices step from lane to lane in a few ways, even when swizzled or bit-reversed.
static bool is_scattered(const WgWarpAccess *access) {
    uint32_t steps[WG_WARP_LANES], count = 0, lanes = __builtin_popcount(access->active);
    uint32_t previous = access->address[__builtin_ctz(access->active)];
    WG_EACH_BIT (lane, access->active & (access->active - 1)) {
        place_among(steps, &count, access->address[lane] - previous);
        previous = access->address[lane];
    }
    return lanes >= SCATTERED_LANES && 2 * count > lanes;
}

// The access as the best of all layouts would have it: in each phase, its distinct words side by side.
static WgWarpAccess packed(const WgWarpAccess *access, uint32_t phase_lanes) {
    WgWarpAccess result = *access;
    uint32_t word_bytes = WG_MAX(access->bytes, 4), words[WG_WARP_LANES];
    for (uint32_t first = 0; first < WG_WARP_LANES; first += phase_lanes) {
        uint32_t count = 0;
        WG_EACH_BIT (lane, access->active & wg_lane_range(first, phase_lanes)) {
            uint32_t place = place_among(words, &count, access->address[lane] / word_bytes);
            result.address[lane] = (first + place) * word_bytes + access->address[lane] % word_bytes;
        }
    }
    return result;
}

static WgUseFacts facts_of(const WgArch *arch, const WgWarpAccess *access) {
    uint32_t phase_lanes = wg_bank_phase_lanes(arch, access);
    WgWarpAccess best = packed(access, phase_lanes);
    WgUseFacts facts = {.unavoidable = wg_bank_cost(arch, &best).conflicts};
    if (is_scattered(access)) {
        uint32_t now = wg_bank_cost(arch, access).wavefronts;
        uint32_t typical = WG_WARP_LANES / phase_lanes * CHANCE_WAYS;
        facts.chance_wavefronts = now < 2 * typical ? now : typical;
    }
    return facts;
}

bool wg_uses_list(WgUses *uses, const WgArray *array, WgError *error) {
    size_t count = 0;
    for (size_t i = 0; i < array->instance_count; i++)
        count += array->instances[i].use_count;
    *uses = (WgUses){.array = array, .items = calloc(count + 1, sizeof *uses->items)};
    if (!uses->items)
        return wg_out_of_memory(error);
    for (const WgArrayInstance *instance = array->instances; uses->count < count; instance++)
        for (const WgArrayUse *use = instance->uses; use < instance->uses + instance->use_count; use++)
            uses->items[uses->count++] =
                (WgWeighedUse){use, instance, use->weight, facts_of(array->arch, &use->access)};
    return true;
}

void wg_uses_free(WgUses *uses) {
    free(uses->items);
    *uses = (WgUses){0};
}

WgUses wg_uses_of(const WgUses *all, const WgArrayInstance *instance, const void *site) {
    WgUses part = {.array = all->array};
    for (WgWeighedUse *item = all->items; item < all->items + all->count; item++)
        if (item->instance == instance && (!site || item->use->site == site) && part.count++ == 0)
            part.items = item;
    return part;
}

typedef struct Mover {
    const WgArrayInstance *instance;
    WgRemap remap;
    uint32_t granule;
} Mover;

// A widened load may reach past the array; those bytes stay where they are.
static uint32_t move(const Mover *mover, uint32_t address) {
    uint32_t offset = address - mover->instance->address;
    return offset < mover->instance->bytes ? mover->instance->address + wg_remap(&mover->remap, offset)
                                           : address;
}

// The part of an access that starts at `first_byte`. False when the layout would tear or misalign it.
static bool move_part(const Mover *mover, const WgWarpAccess *access, uint32_t first_byte,
                      WgWarpAccess *part) {
    bool within_element = part->bytes <= wg_lowest_bit(mover->remap.element_bytes | mover->instance->address);
    WG_EACH_BIT (lane, access->active) {
        uint32_t address = access->address[lane] + first_byte, last = part->bytes - 1;
        part->address[lane] = move(mover, address);
        if (part->address[lane] % part->bytes != address % part->bytes ||
            (!within_element && move(mover, address + last) != part->address[lane] + last))
            return false;
    }
    return true;
}

static bool cost_in_parts(const WgArch *arch, const Mover *mover, const WgWarpAccess *access,
                          uint32_t part_bytes, WgBankCost *total) {
    *total = (WgBankCost){0};
    WgWarpAccess part = {.op = access->op, .bytes = part_bytes, .active = access->active};
    for (uint32_t byte = 0; byte < access->bytes; byte += part_bytes) {
        if (!move_part(mover, access, byte, &part))
            return false;
        WgBankCost cost = wg_bank_cost(arch, &part);
        total->wavefronts += cost.wavefronts;
        total->conflicts += cost.conflicts;
    }
    return true;
}

// Gives the width in which the access would be issued, or 0 when it cannot be.
static uint32_t cost_moved(const WgArch *arch, const Mover *mover, const WgArrayUse *use, WgBankCost *cost) {
    uint32_t least = WG_MAX(use->written_bytes, 1);
    for (uint32_t bytes = WG_MIN(use->access.bytes, mover->granule); bytes >= least; bytes /= 2)
        if (cost_in_parts(arch, mover, &use->access, bytes, cost))
            return bytes;
    return 0;
}

static WgObstacle obstacle_to(const WgWeighedUse *item, uint32_t widest) {
    if (item->facts.chance_wavefronts)
        return WG_OBSTACLE_SCATTERED;
    if (item->use->access.bytes < item->instance->element_bytes)
        return WG_OBSTACLE_STRUCT;
    return item->use->access.bytes < widest && widest > 4 ? WG_OBSTACLE_VECTORS : WG_OBSTACLE_DISAGREEMENT;
}

static void add_conflicts(WgPrediction *prediction, const WgUses *uses, const WgWeighedUse *item,
                          uint32_t conflicts, uint32_t widest) {
    uint32_t unavoidable = WG_MIN(conflicts, item->facts.unavoidable);
    bool queues = wg_bank_lanes_queue(uses->array->arch->rule, item->use->access.op);
    prediction->conflicts += item->weight * conflicts;
    prediction->remaining[queues ? WG_OBSTACLE_CONTENTION : WG_OBSTACLE_GENERATION] +=
        item->weight * unavoidable;
    prediction->remaining[obstacle_to(item, widest)] += item->weight * (conflicts - unavoidable);
}

WgPrediction wg_layout_predict(const WgLayout *layout, const WgUses *uses) {
    WgPrediction prediction = {.valid = true};
    uint32_t widest = 0;
    for (size_t i = 0; i < uses->count; i++)
        widest = WG_MAX(widest, uses->items[i].use->access.bytes);
    Mover mover = {0};
    for (size_t i = 0; i < uses->count; i++) {
        const WgWeighedUse *item = &uses->items[i];
        if (mover.instance != item->instance)
            mover = (Mover){item->instance, wg_layout_remap(layout, item->instance),
                            wg_layout_granule(layout, item->instance)};
        WgBankCost cost;
        uint32_t bytes = cost_moved(uses->array->arch, &mover, item->use, &cost);
        if (!bytes)
            return (WgPrediction){.valid = false};
        prediction.splits |= bytes < item->use->access.bytes;
        prediction.spoils |= item->use->site_is_free && cost.conflicts;
        prediction.requests += item->weight;
        prediction.wavefronts += item->weight * cost.wavefronts;
        prediction.trusted_wavefronts +=
            item->weight * WG_MAX(cost.wavefronts, item->facts.chance_wavefronts);
        add_conflicts(&prediction, uses, item, cost.conflicts, widest);
    }
    // One of a few dozen plain layouts does not clear every scattered access by chance; a solved swizzle may.
    if (layout->kind != WG_LAYOUT_SWIZZLE && prediction.remaining[WG_OBSTACLE_SCATTERED] == 0)
        prediction.trusted_wavefronts = prediction.wavefronts;
    return prediction;
}
