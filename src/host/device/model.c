#include "host/device/model.h"

#include "banks/cards.h"
#include "sim/events.h"

// Registers are handed to whole warps in units, from a file that is split among four schedulers.
enum { REGISTER_UNIT = 256 };

WgModel wg_model_for(const WgArch *arch) {
    if (arch->sm < WG_OLDEST_SM)
        arch = wg_arch_for_sm(WG_OLDEST_SM);
    const WgCard *card = wg_card_for(arch->sm);
    return (WgModel){
        .sm = arch->sm,
        .name = card->sm == arch->sm ? card->name : arch->family,
        .multiprocessors = card->multiprocessors,
        .resident_threads = arch->resident_threads,
        .resident_blocks = arch->resident_blocks,
        .shared_bytes = arch->multiprocessor_kib << 10,
        .reserved_shared_bytes = arch->reserved_bytes,
        .l2_bytes = card->l2_mib << 20,
        .memory_bus_bits = card->memory_bus_bits,
        .clock_khz = card->clock_mhz * 1000,
        .memory_clock_khz = card->memory_clock_mhz * 1000,
        .memory_bytes = (uint64_t)card->memory_gib << 30,
    };
}

static uint32_t warps_by_registers(uint32_t registers) {
    uint32_t of_warp = wg_align_up(WG_MAX(registers, 1) * WG_WARP_SIZE, REGISTER_UNIT);
    return WG_REGISTER_FILE / WG_SCHEDULERS / of_warp * WG_SCHEDULERS;
}

uint32_t wg_model_max_threads(uint32_t registers) {
    return WG_MIN(warps_by_registers(registers) * WG_WARP_SIZE, WG_MAX_THREADS);
}

// Shared memory is carved out of L1 in a few sizes. A preference gives way where not even one block would
// fit.
static uint32_t carved_bytes(const WgModel *model, int carveout, uint32_t block_bytes) {
    static const uint32_t sizes_kib[] = {8, 16, 32, 64, 100, 132, 164, 196};
    uint32_t least = WG_MAX(model->shared_bytes * (uint32_t)carveout / 100, block_bytes);
    least = WG_MAX(least, model->sm < 80 ? 32u << 10 : 0);
    for (size_t i = 0; i < WG_COUNT(sizes_kib); i++)
        if (sizes_kib[i] << 10 >= least)
            return WG_MIN(sizes_kib[i] << 10, model->shared_bytes);
    return model->shared_bytes;
}

// From Hopper on, the blocks of a multiprocessor draw their barriers from one pool.
static uint32_t blocks_by_barriers(const WgModel *model, uint32_t barriers) {
    if (model->sm < 90 || !barriers)
        return model->resident_blocks;
    bool has_two_each = model->sm < 110 && model->sm != 101;
    return model->resident_blocks * (has_two_each ? 2 : 1) / barriers;
}

// The rules are those of the toolkit's cuda_occupancy.h.
uint32_t wg_model_occupancy(const WgModel *model, WgBlockNeeds needs) {
    if (!needs.threads || needs.threads > WG_MAX_THREADS ||
        needs.shared_bytes > wg_model_block_shared_bytes(model))
        return 0;
    uint32_t warps = (needs.threads + WG_WARP_SIZE - 1) / WG_WARP_SIZE;
    uint32_t resident_warps =
        WG_MIN(model->resident_threads / WG_WARP_SIZE, warps_by_registers(needs.registers));
    uint32_t blocks = WG_MIN(resident_warps / warps, model->resident_blocks);
    blocks = WG_MIN(blocks, blocks_by_barriers(model, needs.barriers));
    uint32_t shared =
        wg_align_up(needs.shared_bytes + model->reserved_shared_bytes, model->sm < 80 ? 256 : 128);
    return shared ? WG_MIN(blocks, carved_bytes(model, needs.carveout, shared) / shared) : blocks;
}
