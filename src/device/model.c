// Sizes are from NVIDIA's data sheets; those that the H100 shares with an H200 are checked in tests/runtime.
#include "device/model.h"

#include "exec/events.h"

typedef struct Card {
    unsigned sm;
    const char *name;
    uint32_t multiprocessors, memory_gib, l2_mib, memory_bus_bits, clock_mhz, memory_clock_mhz;
} Card;

static const Card cards[] = {
    {75, "Tesla T4", 40, 16, 4, 256, 1590, 5001},
    {80, "NVIDIA A100", 108, 40, 40, 5120, 1410, 1215},
    {86, "NVIDIA GeForce RTX 3090", 82, 24, 6, 384, 1695, 9751},
    {89, "NVIDIA GeForce RTX 4090", 128, 24, 72, 384, 2520, 10501},
    {90, "NVIDIA H100", 132, 80, 50, 5120, 1980, 2619},
    {100, "NVIDIA B200", 148, 180, 126, 8192, 1965, 3996},
    {120, "NVIDIA GeForce RTX 5090", 170, 32, 96, 512, 2407, 14001},
};

// Registers are handed to whole warps in units, from a file that is split among four schedulers.
enum { REGISTER_UNIT = 256, SCHEDULERS = 4 };

WgModel wg_model_for(const WgArch *arch) {
    if (arch->sm < WG_OLDEST_SM)
        arch = wg_arch_for_sm(WG_OLDEST_SM);
    const Card *card = cards;
    while (card + 1 < cards + WG_COUNT(cards) && card[1].sm <= arch->sm)
        card++;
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
    return WG_REGISTER_FILE / SCHEDULERS / of_warp * SCHEDULERS;
}

uint32_t wg_model_max_threads(uint32_t registers) {
    return WG_MIN(warps_by_registers(registers) * WG_WARP_SIZE, WG_MAX_THREADS);
}

uint32_t wg_model_occupancy(const WgModel *model, uint32_t threads, uint32_t registers,
                            uint64_t shared_bytes) {
    if (!threads || threads > WG_MAX_THREADS || shared_bytes > wg_model_block_shared_bytes(model))
        return 0;
    uint32_t warps = (threads + WG_WARP_SIZE - 1) / WG_WARP_SIZE;
    uint32_t resident_warps = WG_MIN(model->resident_threads / WG_WARP_SIZE, warps_by_registers(registers));
    uint32_t blocks = WG_MIN(resident_warps / warps, model->resident_blocks);
    uint32_t shared = wg_align_up(shared_bytes + model->reserved_shared_bytes, model->sm < 80 ? 256 : 128);
    return shared ? WG_MIN(blocks, model->shared_bytes / shared) : blocks;
}
