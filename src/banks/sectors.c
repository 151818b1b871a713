#include "banks/sectors.h"

#include "base/bits.h"

#include <string.h>

enum { HOPPER = 90, LONGEST_STRUCT = 256 };

static uint32_t count_distinct(const WgWarpAccess *access, uint32_t unit) {
    uint32_t count = 0;
    WG_EACH_BIT (lane, access->active) {
        bool is_first = true;
        WG_EACH_BIT (earlier, access->active & (uint32_t)wg_low_bits(lane))
            is_first &= access->address[earlier] / unit != access->address[lane] / unit;
        count += is_first;
    }
    return count;
}

WgSectorCost wg_sector_cost(const WgWarpAccess *access) {
    WgWarpAccess store = *access;
    store.op = WG_BANK_STORE;
    store.bytes = WG_MIN(access->bytes, 16);
    uint32_t bytes = count_distinct(access, access->bytes) * access->bytes;
    return (WgSectorCost){
        .sectors = count_distinct(access, WG_SECTOR_BYTES),
        .ideal_sectors = (bytes + WG_SECTOR_BYTES - 1) / WG_SECTOR_BYTES,
        .lookups = (count_distinct(access, WG_LINE_BYTES) + WG_LINES_A_LOOKUP - 1) / WG_LINES_A_LOOKUP,
        .wavefronts = wg_bank_cost(wg_arch_for_sm(HOPPER), &store).wavefronts,
    };
}

// For each lane, the earlier active ones with the same key. Gives how many active lanes have any.
static uint32_t count_earlier(const uint32_t *restrict keys, uint32_t active, uint32_t *restrict counts) {
    uint32_t repeaters = 0;
    memset(counts, 0, WG_WARP_LANES * sizeof *counts);
    WG_EACH_BIT (earlier, active) {
        repeaters += counts[earlier] != 0;
        for (int lane = 0; lane < WG_WARP_LANES; lane++)
            counts[lane] += (lane > (int)earlier) & (keys[lane] == keys[earlier]);
    }
    return repeaters;
}

uint32_t wg_repeated_sectors(const WgWarpAccess *access) {
    uint32_t keys[WG_WARP_LANES], turns[WG_WARP_LANES], counts[WG_WARP_LANES], falls = 0;
    for (int lane = 1; lane < WG_WARP_LANES; lane++)
        falls |= access->address[lane] <= access->address[lane - 1];
    if (!falls || !count_earlier(access->address, access->active, turns))
        return 0;
    for (int lane = 0; lane < WG_WARP_LANES; lane++)
        keys[lane] = access->address[lane] & -WG_SECTOR_BYTES;
    uint32_t in_earlier_sectors = count_earlier(keys, access->active, counts);
    for (int lane = 0; lane < WG_WARP_LANES; lane++)
        keys[lane] |= turns[lane];
    return in_earlier_sectors - count_earlier(keys, access->active, counts);
}

WgWarpAccess wg_access_in_first_line(const WgWarpAccess *access) {
    WgWarpAccess moved = {.op = access->op, .bytes = access->bytes, .active = access->active};
    uint32_t lowest = access->active ? access->address[__builtin_ctz(access->active)] : 0;
    WG_EACH_BIT (lane, access->active)
        lowest = (int32_t)(access->address[lane] - lowest) < 0 ? access->address[lane] : lowest;
    WG_EACH_BIT (lane, access->active)
        moved.address[lane] =
            (access->address[lane] & -access->bytes) - lowest / WG_LINE_BYTES * WG_LINE_BYTES;
    return moved;
}

// ---- Causes ----

// The distances between neighbouring active lanes that do not share an address. Gives their number.
static uint32_t list_steps(const WgWarpAccess *access, uint32_t *steps) {
    uint32_t count = 0, previous = access->address[__builtin_ctz(access->active)];
    WG_EACH_BIT (lane, access->active) {
        uint32_t address = access->address[lane];
        if (address != previous)
            steps[count++] = WG_MAX(address, previous) - WG_MIN(address, previous);
        previous = address;
    }
    return count;
}

// The one that at least half of them equal, or 0. The smallest wins a tie.
static uint32_t usual_step(const uint32_t *steps, uint32_t count) {
    uint32_t usual = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t equal = 0;
        for (uint32_t j = 0; j < count; j++)
            equal += steps[j] == steps[i];
        if (2 * equal >= count && (!usual || steps[i] < usual))
            usual = steps[i];
    }
    return usual;
}

// A bit reversal takes one step at every other lane, as rows of two lanes do, but its other steps differ.
static bool is_regular(const uint32_t *steps, uint32_t count, uint32_t usual) {
    bool repeats = false, others_agree = true;
    for (uint32_t i = 0, other = 0; i < count; i++) {
        repeats |= i && steps[i] == usual && steps[i - 1] == usual;
        if (steps[i] == usual)
            continue;
        others_agree &= !other || steps[i] == other;
        other = steps[i];
    }
    return repeats || others_agree;
}

static WgSpread spread_of_rows(const WgWarpAccess *access, uint32_t row_bytes, bool is_one_row) {
    uint32_t start = access->address[__builtin_ctz(access->active)];
    bool straddles = start % WG_SECTOR_BYTES + row_bytes > WG_SECTOR_BYTES;
    return is_one_row || row_bytes >= WG_SECTOR_BYTES || straddles ? WG_SPREAD_MISALIGNED
                                                                   : WG_SPREAD_SHORT_ROWS;
}

WgSpreadCause wg_find_spread(const WgWarpAccess *access, WgSpreadHints hints) {
    uint32_t steps[WG_WARP_LANES], count = access->active ? list_steps(access, steps) : 0, run = 0;
    while (run < count && steps[run] == access->bytes)
        run++;
    WgSpreadCause cause = {.step = usual_step(steps, count), .row_bytes = (run + 1) * access->bytes};
    if (cause.step != access->bytes && !is_regular(steps, count, cause.step))
        cause.step = 0;
    if (!cause.step)
        cause.spread = WG_SPREAD_SCATTERED;
    else if (cause.step == access->bytes)
        cause.spread = spread_of_rows(access, cause.row_bytes, run == count);
    else if (hints.names_member && cause.step <= LONGEST_STRUCT)
        cause.spread = WG_SPREAD_STRUCTS;
    else if (hints.row_step == access->bytes ||
             (hints.has_rows && !hints.row_step && cause.step > WG_SECTOR_BYTES))
        cause.spread = WG_SPREAD_AXES;
    else
        cause.spread = WG_SPREAD_STRIDE;
    return cause;
}

static void add_axes(WgText *cause, WgText *cure, WgSpreadHints hints) {
    if (!hints.has_rows) {
        wg_text_add(
            cause, "swapped axes: a warp's lanes run down a column, and the next warp takes the next column");
        wg_text_add(cure, "take the column from `threadIdx.x % n` and the row from `threadIdx.x / n`");
    } else {
        wg_text_printf(cause, "swapped axes: `threadIdx.x` runs down a column, and `threadIdx.y` %s",
                       hints.row_step ? "along the row" : "stays at one address");
        wg_text_add(cure, "swap them, so that `threadIdx.x` picks the column");
    }
    wg_text_add(
        cure, "; if another access needs this order, as in a transpose, pass the tile through shared memory");
}

static void add_stride(WgText *cause, WgText *cure, uint32_t elements, uint32_t step) {
    wg_text_add(cause, "a stride of ");
    wg_text_count(cause, elements);
    if (step > WG_SECTOR_BYTES) {
        wg_text_add(cause, " elements, as where each lane is in a row or a large struct of its own");
        wg_text_add(
            cure, "let a warp share each row, with neighbouring lanes at neighbouring elements; or store the "
                  "array transposed, or read its rows through shared memory");
    } else {
        wg_text_add(cause,
                    " elements, as in an array of structs, or where each thread takes a run of elements");
        wg_text_add(cure, "let neighbouring lanes take neighbouring elements");
        if (step / elements < 4 * sizeof(float))
            wg_text_add(cure, ", or move a thread's run as one aligned vector such as `float4`");
    }
}

void wg_spread_text(WgText *cause_text, WgText *cure_text, const WgWarpAccess *access, WgSpreadHints hints) {
    WgSpreadCause cause = wg_find_spread(access, hints);
    switch (cause.spread) {
    case WG_SPREAD_AXES: add_axes(cause_text, cure_text, hints); break;
    case WG_SPREAD_STRIDE: add_stride(cause_text, cure_text, cause.step / access->bytes, cause.step); break;
    case WG_SPREAD_STRUCTS:
        wg_text_printf(cause_text, "an array of structs: each lane takes %u byte%s of a struct of %u",
                       access->bytes, access->bytes == 1 ? "" : "s", cause.step);
        wg_text_add(cure_text, "keep each member in an array of its own");
        if (cause.step <= 2 * sizeof(uint64_t))
            wg_text_printf(cure_text, ", or declare the struct `alignas(%u)` and copy it whole",
                           cause.step <= 4   ? 4
                           : cause.step <= 8 ? 8
                                             : 16);
        break;
    case WG_SPREAD_SHORT_ROWS:
        wg_text_printf(cause_text, "short rows: neighbouring lanes cover only %u bytes of a sector's 32",
                       cause.row_bytes);
        wg_text_printf(cure_text, "give each row at least %u lanes, or move wider vectors",
                       WG_SECTOR_BYTES / access->bytes);
        break;
    case WG_SPREAD_MISALIGNED:
        wg_text_printf(cause_text, "a misaligned start: runs of %u bytes cross from one sector into the next",
                       cause.row_bytes);
        wg_text_add(cure_text, "start each run at a multiple of 32 bytes: pad the rows, or move the offset");
        break;
    case WG_SPREAD_SCATTERED:
        wg_text_add(cause_text,
                    "scattered addresses, as from an index that is itself data, or has its bits reversed");
        wg_text_add(cure_text,
                    "sort or group the indices so that a warp's lie together, let a warp share each item, or "
                    "reorder them in shared memory");
        break;
    }
}
