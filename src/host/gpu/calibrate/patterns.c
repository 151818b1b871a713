#include "host/gpu/calibrate/patterns.h"

#include "base/bits.h"
#include "base/hash.h"

typedef uint32_t Elements[WG_WARP_LANES];

static const uint32_t strides[] = {32, 1, 0, 2, 3, 4, 5, 6, 8, 12, 16, 17, 24, 31, 33, 64};

static uint32_t below(uint64_t *random, uint32_t limit) {
    return (uint32_t)(wg_random(random) % limit);
}

static void draw_scattered(uint64_t *random, Elements elements) {
    uint32_t span = 2u << below(random, 10);
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
        elements[lane] = below(random, span);
}

// Each bit of the lane's number flips some bits of the element: every swizzle and broadcast is of this kind.
static void draw_swizzled(uint64_t *random, Elements elements) {
    elements[0] = 0;
    for (uint32_t known = 1; known < WG_WARP_LANES; known *= 2) {
        uint32_t kind = below(random, 3);
        uint32_t flip = kind == 0 ? 0 : kind == 1 ? 1u << below(random, 8) : below(random, 256);
        for (uint32_t lane = 0; lane < known; lane++)
            elements[known + lane] = elements[lane] ^ flip;
    }
}

static void draw_tile(uint64_t *random, Elements elements) {
    uint32_t columns = 2u << below(random, 4), pitch = 8 + below(random, 30), start = below(random, 8);
    bool by_row = below(random, 2);
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
        elements[lane] = start + (by_row ? lane / columns * pitch + lane % columns
                                         : lane % columns * pitch + lane / columns);
}

// Neighbours share an element, which may let wide loads go in pairs; sometimes one lane spoils it.
static void draw_paired(uint64_t *random, Elements elements) {
    draw_scattered(random, elements);
    uint32_t distance = 1u << below(random, 3);
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
        elements[lane] = elements[lane & ~distance];
    if (!below(random, 4))
        elements[below(random, WG_WARP_LANES)]++;
}

static uint32_t draw_lanes(uint64_t *random) {
    static const uint32_t regular[] = {0xffff,     0xffff0000, 0xff,      0xff00ff,
                                       0x55555555, 0x33333333, 0x0f0f0f0f};
    switch (below(random, 6)) {
    case 0: return regular[below(random, WG_COUNT(regular))];
    case 1: return (uint32_t)wg_random(random) | 1;
    default: return UINT32_MAX;
    }
}

void wg_calibration_pattern(WgWarpAccess *access, uint32_t number) {
    static void (*const draws[])(uint64_t *, Elements) = {draw_scattered, draw_swizzled, draw_tile,
                                                          draw_paired};
    uint64_t random = wg_hash_mix(number, (uint64_t)access->op << 8 | access->bytes);
    Elements elements;
    bool is_stride = number < WG_COUNT(strides);
    for (uint32_t lane = 0; is_stride && lane < WG_WARP_LANES; lane++)
        elements[lane] = lane * strides[number];
    if (!is_stride)
        draws[number % WG_COUNT(draws)](&random, elements);
    access->active = is_stride || access->op == WG_BANK_MATRIX ? UINT32_MAX : draw_lanes(&random);
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
        access->address[lane] = elements[lane] * access->bytes % WG_CALIBRATION_BYTES;
}
