// Helpers of the asynchronous instructions.
#include "sim/ops/async/async.h"

uint32_t wg_take_alike(WgMask *left, const WgValue *value, WgMask *alike) {
    uint32_t first = wg_mask_first(left);
    if (wg_is_uniform(value)) {
        *alike = *left;
    } else {
        *alike = (WgMask){0};
        WG_EACH_THREAD (thread, left)
            if (wg_lane(value, thread) == wg_lane(value, first))
                wg_mask_add(alike, thread);
    }
    wg_mask_remove(left, alike);
    return first;
}

bool wg_check_leaving(WgBlock *block, const WgOp *op, uint32_t thread, uint32_t address, uint32_t bytes) {
    if (wg_range_is_defined(&block->shared, address, bytes))
        return true;
    while (wg_range_is_defined(&block->shared, address, 1))
        address++;
    WgTaint taint = wg_load_taint(block, op, thread, &block->shared, address, 1);
    if (taint.bits)
        wg_report_use(block, op, WG_USE_GLOBAL_STORE, thread, 1, taint);
    return false;
}
