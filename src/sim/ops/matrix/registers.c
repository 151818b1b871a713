// Writes fragments to registers.
#include "sim/ops/matrix/matrix.h"

void wg_write_fragment(WgBlock *block, WgSlots registers, uint32_t warp, unsigned bytes,
                       const void *fragment) {
    uint32_t lanes = block->mask->lanes[warp];
    for (uint32_t index = 0; index < registers.count; index++) {
        WgValue *value = &block->values[registers.slots[index]];
        const uint32_t *narrow = (const uint32_t *)fragment + index * WG_WARP_SIZE;
        const uint64_t *wide = (const uint64_t *)fragment + index * WG_WARP_SIZE;
        if (lanes == UINT32_MAX && bytes == 4 && value->slot_class == WG_SLOT_NARROW)
            memcpy((uint32_t *)value->lanes + warp * WG_WARP_SIZE, narrow, WG_WARP_SIZE * sizeof *narrow);
        else
            WG_EACH_BIT (lane, lanes)
                wg_set_lane(value, warp * WG_WARP_SIZE + lane, bytes == 4 ? narrow[lane] : wide[lane]);
    }
}
