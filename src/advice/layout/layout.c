// What a layout does to one instance of an array.
#include "advice/layout/layout.h"

#include "base/bits.h"

uint32_t wg_instance_columns(const WgArrayInstance *instance) {
    return instance->rank > 1 ? instance->dimensions[instance->rank - 1] : 1;
}

uint32_t wg_instance_narrowest_use(const WgArrayInstance *instance) {
    uint32_t bytes = 16;
    for (size_t i = 0; i < instance->use_count; i++)
        bytes = WG_MIN(bytes, WG_MAX(instance->uses[i].written_bytes, 1));
    return bytes;
}

uint32_t wg_instance_widest_use(const WgArrayInstance *instance) {
    uint32_t bytes = 1;
    for (size_t i = 0; i < instance->use_count; i++)
        bytes = WG_MAX(bytes, instance->uses[i].written_bytes);
    return bytes;
}

uint32_t wg_instance_lane_stride(const WgArch *arch, const WgArrayInstance *instance, uint32_t first,
                                 uint32_t end) {
    enum { MAX_STRIDES = 16 };
    uint32_t strides[MAX_STRIDES] = {0}, best = 0;
    double votes[MAX_STRIDES] = {0};
    for (const WgArrayUse *use = instance->uses; use < instance->uses + instance->use_count; use++) {
        const WgWarpAccess *access = &use->access;
        uint32_t address = access->address[__builtin_ctz(access->active)];
        double conflicts = address >= first && address < end ? wg_bank_cost(arch, access).conflicts : 0;
        WG_EACH_BIT (lane, conflicts > 0 ? access->active & access->active >> 1 : 0) {
            if (access->address[lane + 1] <= access->address[lane] + access->bytes)
                continue;
            uint32_t stride = access->address[lane + 1] - access->address[lane], slot = 0;
            while (slot + 1 < MAX_STRIDES && strides[slot] && strides[slot] != stride)
                slot++;
            if (strides[slot] && strides[slot] != stride)
                continue;
            strides[slot] = stride;
            votes[slot] += conflicts * use->weight;
            best = votes[slot] > votes[best] ? slot : best;
        }
    }
    return strides[best];
}

// At most four lanes share a row, and take less than 32 bytes of it.
uint32_t wg_fragment_stride(const WgArrayUse *use) {
    enum { LANES_IN_A_ROW = 4, SHORTEST_ROW = 32 };
    const uint32_t *address = use->access.address;
    for (uint32_t lane = 1; lane <= LANES_IN_A_ROW; lane++)
        if (address[lane] >= address[0] + SHORTEST_ROW)
            return address[lane] - address[0];
    return 0;
}

static uint32_t matrix_rows(const WgArrayInstance *instance) {
    return instance->dimensions[instance->rank - 2];
}

const char *wg_layout_kind_name(WgLayoutKind kind) {
    static const char *const names[] = {
        [WG_LAYOUT_UNCHANGED] = "unchanged",
        [WG_LAYOUT_PAD_ROWS] = "pad",
        [WG_LAYOUT_PAD_PLANES] = "pad-planes",
        [WG_LAYOUT_PAD_STRUCT] = "pad-struct",
        [WG_LAYOUT_SWAP] = "swap",
        [WG_LAYOUT_SKEW] = "skew",
        [WG_LAYOUT_SWIZZLE] = "swizzle",
    };
    return names[kind];
}

uint32_t wg_layout_term_count(const WgLayout *layout) {
    uint32_t count = 0;
    while (count < WG_MAX_SWIZZLE_TERMS && layout->terms[count].mask)
        count++;
    return count;
}

uint32_t wg_layout_changed_bits(const WgLayout *layout) {
    uint32_t bits = 0;
    for (uint32_t i = 0; i < wg_layout_term_count(layout); i++)
        bits |= layout->terms[i].mask;
    return bits;
}

uint32_t wg_layout_read_bits(const WgLayout *layout) {
    uint32_t bits = 0;
    for (uint32_t i = 0; i < wg_layout_term_count(layout); i++)
        bits |= layout->terms[i].mask << layout->terms[i].shift;
    return bits;
}

uint32_t wg_layout_changeable_bits(const WgLayout *layout, const WgArrayInstance *instance) {
    if (instance->rank <= 1)
        return UINT32_MAX; // a flat array is rounded up instead
    if (layout->moves_rows)
        return (wg_lowest_bit(matrix_rows(instance)) << layout->column_bits) - 1;
    return wg_lowest_bit(wg_instance_columns(instance) + layout->pad) - 1;
}

static void add_terms(WgRemap *remap, const WgLayout *layout, const WgArrayInstance *instance) {
    remap->column_bits = layout->column_bits;
    for (uint32_t i = 0, kept = 0; i < wg_layout_term_count(layout); i++) {
        uint32_t mask = layout->terms[i].mask & wg_layout_changeable_bits(layout, instance);
        if (mask)
            remap->terms[kept++] = (WgSwizzleTerm){layout->terms[i].shift, mask};
    }
}

WgRemap wg_layout_remap(const WgLayout *layout, const WgArrayInstance *instance) {
    uint32_t columns = wg_instance_columns(instance), pad = 0;
    WgRemap remap = {.element_bytes = instance->element_bytes, .new_element_bytes = instance->element_bytes};
    switch (layout->kind) {
    case WG_LAYOUT_UNCHANGED: return (WgRemap){0};
    case WG_LAYOUT_PAD_ROWS:
    case WG_LAYOUT_SWIZZLE: pad = wg_layout_pad(layout, instance->variant); break;
    case WG_LAYOUT_PAD_PLANES:
        pad = layout->pad * columns;
        columns *= matrix_rows(instance);
        break;
    case WG_LAYOUT_PAD_STRUCT: remap.new_element_bytes += layout->pad; break;
    case WG_LAYOUT_SWAP: remap.swapped_rows = matrix_rows(instance); break;
    case WG_LAYOUT_SKEW:
        pad = layout->pad;
        columns = layout->period;
        break;
    }
    remap.columns = columns;
    remap.new_columns = columns + pad;
    remap.column_bits = wg_bits_to_count(columns);
    if (layout->kind == WG_LAYOUT_SWIZZLE)
        add_terms(&remap, layout, instance);
    return remap;
}

uint32_t wg_layout_extra_bytes(const WgLayout *layout, const WgArrayInstance *instance) {
    if (layout->kind == WG_LAYOUT_UNCHANGED)
        return 0;
    WgRemap remap = wg_layout_remap(layout, instance);
    uint64_t elements = instance->bytes / instance->element_bytes;
    uint64_t new_elements = elements + elements / remap.columns * (remap.new_columns - remap.columns);
    if (layout->kind == WG_LAYOUT_SWIZZLE && instance->rank <= 1)
        new_elements = wg_align_up(elements, 1u << wg_bits_to_count(wg_layout_changed_bits(layout) + 1));
    uint64_t extra = new_elements * remap.new_element_bytes - elements * instance->element_bytes;
    return WG_MIN(extra, UINT32_MAX);
}

uint32_t wg_layout_granule(const WgLayout *layout, const WgArrayInstance *instance) {
    WgRemap remap = wg_layout_remap(layout, instance);
    uint32_t steps =
        wg_layout_changed_bits(layout) | (remap.new_columns - remap.columns) | (remap.swapped_rows != 0);
    uint32_t distances =
        wg_lowest_bit(steps) * remap.element_bytes | (remap.new_element_bytes - remap.element_bytes);
    return wg_lowest_bit(distances | 16);
}
