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

bool wg_copy_out(WgBlock *block, const WgOp *op, uint32_t thread, WgLocation to, WgLocation from,
                 uint32_t bytes, bool reduces) {
    bool was_used = reduces && wg_copy_taints(block, op, thread, to, to, bytes, true);
    wg_define(to, bytes);
    return was_used || wg_copy_taints(block, op, thread, to, from, bytes, reduces);
}
