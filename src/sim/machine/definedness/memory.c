// Definedness in memory. A storage's entry in `taints` for one byte is the source, then the 8 bits that are
// undefined; it is 0 for a byte that is defined or was never written. In shared memory a byte with an entry
// also loses its bit in `defined`. Global memory keeps no taints, so a byte that was carried there is simply
// unwritten.
#include "sim/machine/definedness/bitmap.h"
#include "sim/machine/definedness/definedness.h"
#include "sim/machine/definedness/stacks.h"
#include "sim/machine/definedness/taints.h"

// ---- One location ----

static bool has_taints(const WgStorage *storage, uint64_t address, uint64_t bytes) {
    for (uint64_t i = 0; storage->has_taints && i < bytes; i++)
        if (storage->taints[address + i])
            return true;
    return false;
}

static bool is_written(const WgBlock *block, WgLocation at, uint64_t bytes) {
    if (at.space == WG_GLOBAL)
        return !block->follows_definedness ||
               wg_written_length(at.region->written, at.address, bytes) == bytes;
    uint32_t address = (uint32_t)at.address;
    if (at.space == WG_SHARED)
        return !at.storage->defined ||
               wg_bitmap_covers(at.storage->defined, address, address + (uint32_t)bytes);
    uint32_t thread = address / block->local_stride, start = address % block->local_stride;
    return wg_stack_is_written(block, thread, start, start + (uint32_t)bytes);
}

bool wg_is_defined(const WgBlock *block, WgLocation at, uint64_t bytes) {
    return !bytes || (is_written(block, at, bytes) &&
                      (at.space != WG_LOCAL || !has_taints(at.storage, at.address, bytes)));
}

void wg_define(WgLocation at, uint64_t bytes) {
    WgStorage *storage = at.storage;
    if (!storage) {
        wg_mark_written(at.region->written, at.address, bytes);
        return;
    }
    uint32_t address = (uint32_t)at.address;
    if (storage->has_taints)
        memset(storage->taints + address, 0, bytes * sizeof *storage->taints);
    if (at.space == WG_LOCAL) {
        uint32_t stride = at.owner->local_stride;
        wg_write_stack(at.owner, address / stride, address % stride, address % stride + (uint32_t)bytes);
    } else if (storage->defined && bytes) {
        wg_change_version(storage);
        wg_bitmap_cover(storage->defined, address, address + (uint32_t)bytes);
    }
}

// Shared memory then counts as written for the rest of the block, which keeps it on the quick paths. Other
// memory must not, since later launches would see a state that depends on which worker ran which block.
static bool is_excused(WgBlock *block, const WgOp *op, WgLocation byte, uint32_t bytes) {
    if (!block->observer->knows_unwritten(block->observer, op->instruction, byte.space,
                                          (uint32_t)byte.address))
        return false;
    if (byte.space == WG_SHARED)
        wg_define(byte, byte.storage->has_taints ? 1 : bytes);
    return true;
}

// The lowest undefined byte gives the source, unless a later one has more to say.
WgTaint wg_load_taint(WgBlock *block, const WgOp *op, uint32_t thread, WgLocation at, uint32_t bytes) {
    WgTaint taint = {0};
    for (uint32_t i = 0; i < bytes; i++) {
        WgLocation byte = wg_location_plus(at, i);
        uint64_t entry = at.storage && at.storage->has_taints ? at.storage->taints[byte.address] : 0;
        if (!entry && (is_written(block, byte, 1) || is_excused(block, op, byte, bytes - i)))
            continue;
        bool has_source = taint.bits && !(taint.source & WG_CARRIED && at.space == WG_SHARED);
        uint64_t source = entry        ? entry >> 8
                          : has_source ? taint.source
                                       : wg_make_source(block, op, thread, byte);
        taint = wg_join_taints(taint, (WgTaint){(entry ? entry & 0xff : 0xff) << 8 * i, source});
    }
    return taint;
}

static bool start_taints(WgBlock *block, WgStorage *storage) {
    if (storage->has_taints)
        return true;
    if (!storage->taints)
        storage->taints = wg_block_allocate(block, storage->capacity, sizeof *storage->taints);
    else
        memset(storage->taints, 0, storage->capacity * sizeof *storage->taints);
    return storage->has_taints = storage->taints != NULL;
}

// A byte that is partly defined, as after a store to a bit field, counts as written.
static void carry_to_global(WgLocation at, uint32_t bytes, WgTaint taint) {
    for (uint32_t start = 0, end; taint.source & WG_CARRIED && start < bytes; start = end + 1) {
        for (end = start; end < bytes && (uint8_t)(taint.bits >> 8 * end) == 0xff;)
            end++;
        if (end > start)
            wg_mark_unwritten(at.region->written, at.address + start, end - start);
    }
}

void wg_store_taint(WgBlock *block, WgLocation at, uint32_t bytes, WgTaint taint) {
    WgStorage *storage = at.storage;
    if (!storage)
        carry_to_global(at, bytes, taint);
    if (!storage || !(taint.bits & wg_low_bits(8 * bytes)) || !start_taints(block, storage))
        return;
    for (uint64_t i = 0, address = at.address; i < bytes; i++, address++) {
        uint8_t undefined = (uint8_t)(taint.bits >> 8 * i);
        if (!undefined)
            continue;
        storage->taints[address] = taint.source << 8 | undefined;
        if (storage->defined)
            storage->defined[address / 64] &= ~(UINT64_C(1) << address % 64);
    }
}

bool wg_copy_taints(WgBlock *block, const WgOp *op, uint32_t thread, WgLocation to, WgLocation from,
                    uint32_t bytes, bool computes) {
    enum { STEP = 4 };
    if (wg_is_defined(block, from, bytes))
        return false;
    for (uint32_t offset = 0; offset < bytes; offset += STEP) {
        uint32_t step = WG_MIN(bytes - offset, (uint32_t)STEP);
        WgTaint taint = wg_load_taint(block, op, thread, wg_location_plus(from, offset), step);
        taint = computes ? wg_computed(taint.bits, taint) : taint;
        if (to.space == WG_GLOBAL && wg_check_taint(block, op, WG_USE_GLOBAL_STORE, thread, taint))
            return true;
        wg_store_taint(block, wg_location_plus(to, offset), step, taint);
    }
    return false;
}

// ---- Spans ----

static bool each_thread_is_defined(const WgBlock *block, const WgSpan *span) {
    WG_EACH_THREAD (thread, span->mask)
        if (!wg_is_defined(block, wg_span_location(span, thread), span->bytes))
            return false;
    return true;
}

static void define_each_thread(const WgSpan *span) {
    WG_EACH_THREAD (thread, span->mask)
        wg_define(wg_span_location(span, thread), span->bytes);
}

// Whether all from the span's first byte of shared memory to its last is defined.
static bool is_solid(const WgSpan *span) {
    WgStorage *storage = span->storage;
    uint32_t start = wg_span_start(span), end = start + wg_span_length(span);
    if (start >= storage->solid_start && end <= storage->solid_end && !storage->has_taints)
        return true;
    if (!wg_bitmap_covers(storage->defined, start, end))
        return false;
    bool joins = start <= storage->solid_end && end >= storage->solid_start;
    storage->solid_start = joins ? WG_MIN(start, storage->solid_start) : start;
    storage->solid_end = joins ? WG_MAX(end, storage->solid_end) : end;
    return true;
}

// A thread's bytes are aligned, and so lie in one word of the bitmap.
static bool shared_span_is_defined(const WgSpan *span) {
    const uint64_t *bitmap = span->storage->defined;
    if (!bitmap || is_solid(span))
        return true;
    uint64_t all = UINT64_MAX;
    WG_EACH_THREAD (thread, span->mask) {
        uint32_t address = wg_span_address(span, thread);
        all &= bitmap[address / 64] >> address % 64;
    }
    return !(~all & wg_low_bits(span->bytes));
}

static void define_shared_span(const WgSpan *span) {
    WgStorage *storage = span->storage;
    if (!storage->defined || is_solid(span))
        return;
    wg_change_version(storage);
    WG_EACH_THREAD (thread, span->mask) {
        uint32_t address = wg_span_address(span, thread);
        storage->defined[address / 64] |= wg_low_bits(span->bytes) << address % 64;
    }
}

// Neighbouring threads mostly touch neighbouring bytes, so the record of global memory is asked a run at a
// time.
typedef struct Runs {
    WgWritten *written;
    uint64_t base;      // of the span's offsets
    int64_t start, end; // of the run so far
    bool marks, all_written;
} Runs;

static void end_run(Runs *runs) {
    uint64_t at = runs->base + (uint64_t)runs->start, bytes = (uint64_t)(runs->end - runs->start);
    if (runs->marks)
        wg_mark_written(runs->written, at, bytes);
    else
        runs->all_written &= wg_written_length(runs->written, at, bytes) == bytes;
}

static inline void add_to_run(Runs *runs, int64_t start, uint32_t bytes) {
    if (start < runs->start || start > runs->end) {
        end_run(runs);
        runs->start = runs->end = start;
    }
    runs->end = WG_MAX(runs->end, start + bytes);
}

enum { HALF_WARP = WG_WARP_SIZE / 2 };

static inline bool is_one_run(const int32_t *offsets, uint32_t bytes) {
    uint32_t differing = 0;
    for (uint32_t lane = 0, expected = (uint32_t)offsets[0]; lane < HALF_WARP; lane++, expected += bytes)
        differing |= (uint32_t)offsets[lane] ^ expected;
    return !differing;
}

static bool go_through_runs(const WgSpan *span, bool marks) {
    const int32_t *offsets = (const int32_t *)span->offsets;
    Runs runs = {span->region->written,
                 (uintptr_t)span->memory - (uintptr_t)span->region->bytes,
                 span->lowest,
                 span->lowest,
                 marks,
                 true};
    WG_EACH_BIT (warp, span->mask->warps) {
        for (uint32_t first = 0; first < WG_WARP_SIZE; first += HALF_WARP) {
            const int32_t *half = offsets + (size_t)warp * WG_WARP_SIZE + first;
            uint32_t lanes = (uint16_t)(span->mask->lanes[warp] >> first);
            if (lanes == UINT16_MAX && (span->halves_are_runs || is_one_run(half, span->bytes)))
                add_to_run(&runs, half[0], HALF_WARP * span->bytes);
            else
                WG_EACH_BIT (lane, lanes)
                    add_to_run(&runs, half[lane], span->bytes);
        }
    }
    end_run(&runs);
    return runs.all_written;
}

// One question about all from its first byte to its last, if that is cheaper than one for each thread.
static bool is_written_throughout(const WgSpan *span) {
    uint64_t length = (uint64_t)((int64_t)span->highest - span->lowest) + span->bytes;
    uint64_t start = (uint64_t)(span->memory + span->lowest - span->region->bytes);
    return length / WG_WRITTEN_CHUNK <= wg_warps_end(span->mask->warps) * (uint64_t)WG_WARP_SIZE &&
           wg_written_length(span->region->written, start, length) == length;
}

bool wg_span_is_defined_by_thread(WgBlock *block, const WgOp *op, const WgSpan *span) {
    (void)op;
    switch (span->space) {
    case WG_SHARED: return shared_span_is_defined(span);
    case WG_LOCAL:
        return span->storage->has_taints ? each_thread_is_defined(block, span)
                                         : wg_stacks_are_written(block, span);
    default:
        return !block->follows_definedness || is_written_throughout(span) || go_through_runs(span, false);
    }
}

void wg_define_span_by_thread(WgBlock *block, const WgOp *op, const WgSpan *span) {
    (void)op;
    if (!span->storage) {
        if (!is_written_throughout(span))
            go_through_runs(span, true);
    } else if (span->storage->has_taints) {
        define_each_thread(span);
    } else if (span->space == WG_SHARED) {
        define_shared_span(span);
    } else {
        wg_write_stacks(block, span);
    }
}
