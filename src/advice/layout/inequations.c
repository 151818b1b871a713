// Finds the pairs of lanes that some swizzle could put in one bank.
#include "advice/layout/inequations.h"

#include "banks/phases.h"
#include "base/bits.h"
#include "base/hash.h"

#include <stdlib.h>

// How the bits of an element's index, for one width of access, decide its bank.
typedef struct BankBits {
    uint32_t ignored; // the same word, or the same wide value
    uint32_t fixed;   // part of the bank, and out of a swizzle's reach: lanes that differ there never meet
    uint32_t free;
} BankBits;

typedef struct Point {
    uint32_t position, index;
    uint32_t word; // within the element
} Point;

static uint32_t bits_below(uint32_t bytes, uint32_t element_step) {
    return bytes > element_step ? bytes / element_step - 1 : 0;
}

// An element of 12 bytes steps through the banks as one of 4 does, in another order: only the power of two
// counts.
static BankBits bank_bits_of(const WgLayout *layout, uint32_t granule, const WgBankRule *rule,
                             const WgWeighedUse *item) {
    uint32_t step = wg_lowest_bit(item->instance->element_bytes);
    uint32_t width = WG_MIN(item->use->access.bytes, granule);
    uint32_t all = bits_below(rule->banks * rule->bank_bytes, step);
    BankBits bits = {.ignored = bits_below(WG_MAX(width, rule->bank_bytes), step)};
    bits.free =
        all & ~bits.ignored & ~bits_below(granule, step) & wg_layout_changeable_bits(layout, item->instance);
    bits.fixed = all & ~bits.ignored & ~bits.free;
    return bits;
}

static void add_inequation(WgInequations *inequations, WgInequation added) {
    size_t slot = wg_hash_mix(added.bank_bits, added.difference) % WG_INEQUATION_SLOTS;
    for (;; slot = (slot + 1) % WG_INEQUATION_SLOTS) {
        WgInequation *item = &inequations->items[slot];
        if (item->difference == added.difference && item->bank_bits == added.bank_bits) {
            item->weight += added.weight;
            return;
        }
        if (item->difference)
            continue;
        if (inequations->count < WG_INEQUATION_SLOTS / 2) {
            *item = added;
            inequations->count++;
            inequations->bank_bits |= added.bank_bits;
        }
        return;
    }
}

// The distinct places that some lanes touch.
static uint32_t find_points(const WgLayout *layout, const WgWeighedUse *item, uint32_t lanes, BankBits bits,
                            Point *points) {
    const WgArrayInstance *instance = item->instance;
    uint32_t columns = wg_instance_columns(instance), count = 0;
    WG_EACH_BIT (lane, lanes) {
        uint32_t offset = item->use->access.address[lane] - instance->address;
        if (offset >= instance->bytes)
            continue;
        uint32_t element = offset / instance->element_bytes, row = element / columns,
                 column = element % columns;
        Point point = {.position = (row << layout->column_bits | column) & ~bits.ignored,
                       .index = row * (columns + layout->pad) + column,
                       .word = offset % instance->element_bytes / 4};
        uint32_t seen = 0;
        while (seen < count && (points[seen].position != point.position || points[seen].word != point.word))
            seen++;
        if (seen == count)
            points[count++] = point;
    }
    return count;
}

static void add_pairs(WgInequations *inequations, const Point *points, uint32_t count, BankBits bits,
                      double weight) {
    for (const Point *a = points; a < points + count; a++)
        for (const Point *b = points; b < a; b++) {
            uint32_t difference = a->position ^ b->position;
            if (a->word == b->word && !((a->index ^ b->index) & bits.fixed) &&
                difference > (bits.free | (bits.free - 1)))
                add_inequation(inequations, (WgInequation){difference, bits.free, weight});
        }
}

static int compare_inequations(const void *left, const void *right) {
    const WgInequation *a = left, *b = right;
    if (a->difference != b->difference)
        return a->difference < b->difference ? -1 : 1;
    return (a->bank_bits > b->bank_bits) - (a->bank_bits < b->bank_bits);
}

void wg_inequations_collect(WgInequations *inequations, const WgLayout *layout, uint32_t least_granule,
                            const WgUses *uses) {
    const WgArch *arch = uses->array->arch;
    uint32_t granule = 0;
    for (const WgWeighedUse *item = uses->items; item < uses->items + uses->count; item++) {
        if (item == uses->items || item->instance != item[-1].instance)
            granule = WG_MAX(least_granule, wg_instance_widest_use(item->instance));
        BankBits bits = bank_bits_of(layout, granule, arch->rule, item);
        WgWarpAccess part = item->use->access;
        part.bytes = WG_MIN(part.bytes, granule);
        uint32_t phase_lanes = wg_bank_phase_lanes(arch, &part);
        for (uint32_t first = 0; bits.free && first < WG_WARP_LANES; first += phase_lanes) {
            Point points[WG_WARP_LANES];
            uint32_t count =
                find_points(layout, item, part.active & wg_lane_range(first, phase_lanes), bits, points);
            add_pairs(inequations, points, count, bits, item->weight * item->use->access.bytes / part.bytes);
        }
    }
    size_t kept = 0;
    for (size_t slot = 0; kept < inequations->count; slot++)
        if (inequations->items[slot].difference)
            inequations->items[kept++] = inequations->items[slot];
    qsort(inequations->items, kept, sizeof *inequations->items, compare_inequations);
}
