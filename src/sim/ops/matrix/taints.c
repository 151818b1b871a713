// Definedness through a matrix product, element by element: the unwritten rows of a partial tile spoil only
// the rows of the result that the kernel then drops.
#include "sim/ops/matrix/product.h"

static bool any_tainted(const WgBlock *block, WgSlots registers, uint32_t warp) {
    uint32_t warps = 0;
    for (uint32_t index = 0; index < registers.count; index++)
        warps |= block->values[registers.slots[index]].tainted;
    return warps >> warp & 1;
}

bool wg_product_is_tainted(const WgBlock *block, const WgProduct *product, uint32_t warp) {
    return any_tainted(block, product->a, warp) || any_tainted(block, product->b, warp) ||
           any_tainted(block, product->c, warp) || any_tainted(block, product->d, warp);
}

static WgTaint taint_at(const WgBlock *block, WgSlots registers, uint32_t warp, WgSpot spot) {
    WgTaint taint = wg_taint(&block->values[registers.slots[spot.index]], warp * WG_WARP_SIZE + spot.lane);
    taint.bits &= wg_low_bits(spot.bits) << spot.shift;
    return taint;
}

// Lines are numbered on from one product to the next.
static void taint_lines(const WgBlock *block, const WgProduct *product, WgRole role, uint32_t warp,
                        WgTaint *lines) {
    const WgMma *mma = &product->mma;
    WgSlots registers = role == WG_ROLE_A ? product->a : product->b;
    if (!any_tainted(block, registers, warp))
        return;
    unsigned count = role == WG_ROLE_A ? mma->m : mma->n,
             length = role == WG_ROLE_A ? wg_mma_stored(mma) : mma->k;
    for (unsigned line = 0; line < wg_mma_products(mma) * count; line++)
        for (unsigned position = 0; position < length && !lines[line].bits; position++)
            lines[line] = taint_at(block, registers, warp,
                                   wg_mma_spot(mma, role, line / count, line % count, position));
}

void wg_taint_product(WgBlock *block, const WgProduct *product, uint32_t warp, bool adds_c,
                      WgLineTaints *lines) {
    const WgMma *mma = &product->mma;
    taint_lines(block, product, WG_ROLE_A, warp, lines->rows);
    taint_lines(block, product, WG_ROLE_B, warp, lines->columns);

    WgTaint results[WG_MAX_ACCUMULATORS][WG_WARP_SIZE]; // D may be any of the registers of C
    memset(results, 0, product->d.count * sizeof *results);
    for (unsigned line = 0; line < wg_mma_products(mma) * mma->m; line++) {
        unsigned number = line / mma->m, row = line % mma->m;
        for (unsigned column = 0; column < mma->n; column++) {
            WgTaint cause =
                lines->rows[line].bits ? lines->rows[line] : lines->columns[number * mma->n + column];
            if (!cause.bits && adds_c)
                cause = taint_at(block, product->c, warp, wg_mma_spot(mma, WG_ROLE_C, number, row, column));
            if (!cause.bits)
                continue;
            WgSpot spot = wg_mma_spot(mma, WG_ROLE_D, number, row, column);
            WgTaint *result = &results[spot.index][spot.lane];
            *result = wg_computed(result->bits | wg_low_bits(spot.bits) << spot.shift, cause);
        }
    }
    for (uint32_t index = 0; index < product->d.count; index++)
        WG_EACH_BIT (lane, block->mask->lanes[warp])
            wg_set_taint(block, &block->values[product->d.slots[index]], warp * WG_WARP_SIZE + lane,
                         results[index][lane]);
}
