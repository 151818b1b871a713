#include "check/global/layout.h"

#include "sim/mask.h"

#include <string.h>

enum { WIDEST_ACCESS = 32 };

size_t wg_layout_room(const WgAccess *access, uint32_t value_words) {
    size_t threads = (size_t)wg_warps_end(access->mask->warps) * WG_WARP_SIZE;
    return sizeof(WgLaneLayout) / sizeof(uint32_t) + WG_MAX_WARPS + threads * (5 + value_words);
}

void wg_layout_make(const WgTraceLoops *loops, WgLaneLayout *layout, const WgAccess *access,
                    uint32_t value_words) {
    const WgMask *mask = access->mask;
    uint32_t *word = layout->words;
    WG_EACH_BIT (warp, mask->warps)
        *word++ = mask->lanes[warp];
    uint32_t threads = loops->pack(word, mask, access->offsets, access->base - access->lowest, UINT32_MAX);
    *layout = (WgLaneLayout){.warps = mask->warps,
                             .warp_count = (uint16_t)(word - layout->words),
                             .threads = (uint16_t)threads,
                             .bytes = access->bytes,
                             .extent = access->highest - access->lowest + access->bytes,
                             .value_words = (uint16_t)value_words};
}

static int compare_words(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

// There are no more than there are threads, whose cells each fit in one.
static void find_patches(WgLaneLayout *layout, const uint32_t *sorted, uint32_t cell_shift) {
    WgCellPatch *patches = (WgCellPatch *)wg_layout_patches(layout);
    uint32_t width = layout->bytes >> cell_shift, count = 0;
    if (layout->run_count < 2 || layout->bytes > WIDEST_ACCESS || layout->bytes % (1u << cell_shift))
        return;
    for (uint32_t i = 0; i < layout->threads; i++) {
        uint32_t cell = sorted[i] >> cell_shift;
        if (sorted[i] % (1u << cell_shift))
            return;
        if (!count || cell + width - patches[count - 1].first > 32)
            patches[count++] = (WgCellPatch){cell, 0};
        patches[count - 1].cells |= (uint32_t)wg_low_bits(width) << (cell - patches[count - 1].first);
    }
    layout->patch_count = (uint16_t)count;
}

void wg_layout_find_runs(WgLaneLayout *layout, uint32_t cell_shift) {
    uint32_t sorted[WG_MAX_THREADS], *runs = (uint32_t *)wg_layout_runs(layout), end = 0;
    memcpy(sorted, wg_layout_offsets(layout), layout->threads * sizeof *sorted);
    bool ascend = true;
    for (uint32_t i = 1; i < layout->threads; i++)
        ascend &= sorted[i - 1] <= sorted[i];
    if (!ascend)
        qsort(sorted, layout->threads, sizeof *sorted, compare_words);
    for (uint32_t i = 0; i < layout->threads; i++) {
        if (!i || sorted[i] > end)
            runs[2 * (size_t)layout->run_count++] = sorted[i];
        layout->collides |= sorted[i] < end;
        end = sorted[i] + layout->bytes;
        uint32_t *run = &runs[2 * (size_t)(layout->run_count - 1)];
        run[1] = end - run[0];
    }
    find_patches(layout, sorted, cell_shift);
}

// ---- Values ----

const uint32_t *wg_stored_words(const WgAccess *access, uint32_t word, uint32_t room[WG_MAX_THREADS]) {
    if (access->stored_words)
        return access->stored_words(access, word, room);
    WG_EACH_THREAD (thread, access->mask) {
        uint8_t bytes[WIDEST_ACCESS] = {0};
        access->stored(access, thread, bytes);
        memcpy(&room[thread], bytes + 4 * word, sizeof *room);
    }
    return room;
}

void wg_layout_keep_values(const WgTraceLoops *loops, WgLaneLayout *layout, const WgAccess *access) {
    uint32_t room[WG_MAX_THREADS], bits = (uint32_t)wg_low_bits(8 * access->bytes),
                                   step = layout->value_words;
    for (uint32_t word = 0; word < WG_MIN(step, wg_words_of(access->bytes)); word++) {
        const uint32_t *stored = wg_stored_words(access, word, room);
        uint32_t *value = (uint32_t *)wg_layout_values(layout) + word;
        if (step == 1) {
            loops->pack(value, access->mask, stored, 0, bits);
            return;
        }
        WG_EACH_THREAD (thread, access->mask) {
            *value = stored[thread] & bits;
            value += step;
        }
    }
}

bool wg_stores_one_value(const WgAccess *access) {
    uint32_t room[WG_MAX_THREADS], differing = 0, first = wg_mask_first(access->mask);
    for (uint32_t word = 0; word < wg_words_of(access->bytes); word++) {
        const uint32_t *stored = wg_stored_words(access, word, room);
        WG_EACH_THREAD (thread, access->mask)
            differing |= stored[thread] ^ stored[first];
    }
    return !(differing & wg_low_bits(8 * access->bytes));
}
