// A taint's source is   op index + 1 : 27 | thread : 10 | address : 19.
// A storage's entry for one byte is the source, then the 8 bits that are undefined; it is 0 for a byte that
// is defined or was never written, which the `defined` bitmap tells apart.
#include "sim/machine/memory/taint.h"

#include "sim/fast/moves.h"
#include "sim/machine/registers/implicit_flow.h"

enum { ADDRESS_BITS = 19, THREAD_BITS = 10 };

static uint64_t make_source(const WgOp *op, uint32_t thread, uint32_t address) {
    return (((uint64_t)op->index + 1) << THREAD_BITS | thread) << ADDRESS_BITS |
           (address & wg_low_bits(ADDRESS_BITS));
}

// The bits of a bitmap's word that lie in [start, end).
static uint64_t bits_within(uint32_t word, uint32_t start, uint32_t end) {
    uint32_t first = word * 64;
    return wg_low_bits(end - first) & ~wg_low_bits(start > first ? start - first : 0);
}

static bool bitmap_covers(const uint64_t *bitmap, uint32_t start, uint32_t end) {
    uint32_t first = start / 64, last = (end - 1) / 64;
    uint64_t missing =
        (bits_within(first, start, end) & ~bitmap[first]) | (bits_within(last, start, end) & ~bitmap[last]);
    for (uint32_t word = first + 1; word < last && !missing; word++)
        missing = ~bitmap[word];
    return !missing;
}

bool wg_range_is_defined(const WgStorage *storage, uint32_t address, uint32_t bytes) {
    if (storage->defined)
        return !bytes || bitmap_covers(storage->defined, address, address + bytes);
    for (uint32_t i = 0; storage->has_taints && i < bytes; i++)
        if (storage->taints[address + i])
            return false;
    return true;
}

// The first two stand for a block's start, with a bitmap and without.
static void change_version(WgStorage *storage) {
    storage->version = 2 + ++storage->versions_given;
}

void wg_define_range(WgStorage *storage, uint32_t address, uint32_t bytes) {
    if (storage->has_taints)
        memset(storage->taints + address, 0, bytes * sizeof *storage->taints);
    if (!storage->defined || !bytes)
        return;
    change_version(storage);
    uint32_t end = address + bytes, first = address / 64, last = (end - 1) / 64;
    storage->defined[first] |= bits_within(first, address, end);
    storage->defined[last] |= bits_within(last, address, end);
    if (last > first + 1)
        memset(storage->defined + first + 1, 0xff, (last - first - 1) * sizeof *storage->defined);
}

static inline uint32_t span_start(const WgSpan *span) {
    return span->base + (uint32_t)span->lowest;
}

static inline uint32_t span_length(const WgSpan *span) {
    return (uint32_t)(span->highest - span->lowest) + span->bytes;
}

// Until something undefined is stored, bytes that were defined stay so.
static inline bool is_remembered(const WgOpMemo *memo, const WgSpan *span) {
    return span->footprint && memo->memory.defined == span->footprint &&
           memo->memory.defined_base == span->base && memo->memory.defined_epoch == span->owner->epoch &&
           !span->storage->has_taints;
}

static inline void remember(WgOpMemo *memo, const WgSpan *span) {
    memo->memory.defined = span->footprint;
    memo->memory.defined_base = span->base;
    memo->memory.defined_epoch = span->owner->epoch;
}

static bool each_thread_is_defined(const WgSpan *span) {
    WG_EACH_THREAD (thread, span->mask)
        if (!wg_range_is_defined(span->storage, wg_span_address(span, thread), span->bytes))
            return false;
    return true;
}

// An aligned access of up to 64 bytes lies in one word of the bitmap.
static bool bitmap_covers_threads(const WgSpan *span) {
    const uint64_t *bitmap = span->storage->defined;
    uint64_t all = UINT64_MAX;
    WG_EACH_THREAD (thread, span->mask) {
        uint32_t address = wg_span_address(span, thread);
        all &= bitmap[address / 64] >> address % 64;
    }
    return !(~all & wg_low_bits(span->bytes));
}

void wg_find_undefined_threads(const WgSpan *span, WgMask *threads) {
    const uint64_t *bitmap = span->bytes <= 64 ? span->storage->defined : NULL;
    uint64_t needed = wg_low_bits(span->bytes);
    threads->warps = 0;
    WG_EACH_BIT (warp, span->mask->warps) {
        uint32_t lanes = 0;
        WG_EACH_BIT (lane, span->mask->lanes[warp]) {
            uint32_t address = wg_span_address(span, warp * WG_WARP_SIZE + lane);
            bool undefined = bitmap ? ~(bitmap[address / 64] >> address % 64) & needed
                                    : !wg_range_is_defined(span->storage, address, span->bytes);
            lanes |= (uint32_t)undefined << lane;
        }
        wg_mask_set_warp(threads, warp, lanes);
    }
}

// Whether all from the span's first byte to its last is defined.
static bool is_solid(const WgSpan *span) {
    WgStorage *storage = span->storage;
    uint32_t start = span_start(span), end = start + span_length(span);
    if (start >= storage->solid_start && end <= storage->solid_end && !storage->has_taints)
        return true;
    if (!bitmap_covers(storage->defined, start, end))
        return false;
    bool joins = start <= storage->solid_end && end >= storage->solid_start;
    storage->solid_start = joins ? WG_MIN(start, storage->solid_start) : start;
    storage->solid_end = joins ? WG_MAX(end, storage->solid_end) : end;
    return true;
}

static bool bitmap_covers_span(const WgBlock *block, const WgSpan *span) {
    const WgFootprint *footprint = span->footprint;
    if (footprint && footprint->map)
        return block->worker->moves->covers(span->storage->defined, span_start(span), footprint);
    if (is_solid(span))
        return true;
    if (footprint && footprint->dense)
        return false;
    return span->bytes <= 64 ? bitmap_covers_threads(span) : each_thread_is_defined(span);
}

bool wg_span_is_defined(WgBlock *block, const WgOp *op, const WgSpan *span) {
    const WgStorage *storage = span->storage;
    if (!storage || wg_is_known_defined(span))
        return true;
    WgOpMemo *memo = &block->memos[op->index];
    if (storage->defined ? !is_remembered(memo, span) && !bitmap_covers_span(block, span)
                         : storage->has_taints && !each_thread_is_defined(span))
        return false;
    if (storage->defined)
        remember(memo, span);
    if (span->definedness) {
        span->definedness->version = storage->has_taints ? 0 : storage->version;
        span->definedness->epoch = span->owner->epoch;
    }
    return true;
}

static void cover_span(const WgBlock *block, const WgSpan *span) {
    WgStorage *storage = span->storage;
    const WgFootprint *footprint = span->footprint;
    if (footprint && footprint->dense) {
        wg_define_range(storage, span_start(span), span_length(span));
    } else if (footprint && footprint->map) {
        change_version(storage);
        block->worker->moves->cover(storage->defined, span_start(span), footprint);
    } else if (!is_solid(span)) {
        change_version(storage);
        WG_EACH_THREAD (thread, span->mask) {
            uint32_t address = wg_span_address(span, thread);
            storage->defined[address / 64] |= wg_low_bits(span->bytes) << address % 64;
        }
    }
}

static void define_repeat(WgBlock *block, const WgOp *op, const WgSpan *span) {
    WgStorage *storage = span->storage;
    WgDefinedness *known = span->definedness;
    uint64_t before = storage->version;
    if (known->before != before && wg_span_is_defined(block, op, span))
        return;
    cover_span(block, span);
    if (known->before == before)
        storage->version = known->after;
    known->before = before;
    known->after = storage->version;
    known->epoch = span->owner->epoch;
}

void wg_define_span(WgBlock *block, const WgOp *op, const WgSpan *span) {
    WgStorage *storage = span->storage;
    if (!storage || (!storage->defined && !storage->has_taints))
        return;
    WgOpMemo *memo = &block->memos[op->index];
    if (storage->has_taints || span->bytes > 64) {
        WG_EACH_THREAD (thread, span->mask)
            wg_define_range(storage, wg_span_address(span, thread), span->bytes);
    } else if (span->definedness) {
        define_repeat(block, op, span);
    } else if (!is_remembered(memo, span)) {
        remember(memo, span);
        cover_span(block, span);
    }
}

WgTaint wg_load_taint(WgBlock *block, const WgOp *op, uint32_t thread, const WgStorage *storage,
                      uint32_t address, uint32_t bytes) {
    WgTaint taint = {0};
    for (uint32_t i = bytes; i--;) {
        uint32_t at = address + i;
        uint64_t entry = storage->has_taints ? storage->taints[at] : 0;
        if (!entry && storage->defined && !(storage->defined[at / 64] >> at % 64 & 1))
            entry = make_source(op, thread, at) << 8 | 0xff;
        taint.bits |= (entry & 0xff) << 8 * i;
        taint.source = entry ? entry >> 8 : taint.source;
    }
    block->tainted |= taint.bits != 0;
    return taint;
}

WgTaint wg_shuffle_taint(WgBlock *block, const WgOp *op, uint32_t thread, uint32_t lane) {
    WgTaint taint = {UINT32_MAX, make_source(op, thread, lane)};
    if (!op->instruction->function->is_kernel)
        wg_report_use(block, op, WG_USE_NONE, thread, 1, taint);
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

void wg_store_taint(WgBlock *block, WgStorage *storage, uint32_t address, uint32_t bytes, WgTaint taint) {
    wg_define_range(storage, address, bytes);
    if (!(taint.bits & wg_low_bits(8 * bytes)) || !start_taints(block, storage))
        return;
    for (uint32_t i = 0, at = address; i < bytes; i++, at++) {
        uint8_t undefined = (uint8_t)(taint.bits >> 8 * i);
        if (!undefined)
            continue;
        storage->taints[at] = taint.source << 8 | undefined;
        if (storage->defined)
            storage->defined[at / 64] &= ~(UINT64_C(1) << at % 64);
    }
}

void wg_set_taint(WgBlock *block, WgValue *value, uint32_t thread, WgTaint taint) {
    uint32_t warp = thread / WG_WARP_SIZE;
    if (!(value->tainted >> warp & 1)) {
        if (!taint.bits)
            return;
        if (!value->taints)
            value->taints = wg_block_allocate(block, block->warp_count * WG_WARP_SIZE, sizeof *value->taints);
        if (!value->taints)
            return;
        memset(value->taints + warp * WG_WARP_SIZE, 0, WG_WARP_SIZE * sizeof *value->taints);
        value->tainted |= 1u << warp;
        block->tainted = true;
    }
    value->taints[thread] = taint;
}

void wg_clear_taints_of(WgValue *value, const WgMask *mask) {
    WG_EACH_BIT (warp, value->tainted & mask->warps) {
        WgTaint *taints = value->taints + warp * WG_WARP_SIZE;
        uint64_t remaining = 0;
        WG_EACH_BIT (lane, ~mask->lanes[warp])
            remaining |= taints[lane].bits;
        if (!remaining)
            value->tainted &= ~(1u << warp);
        else
            WG_EACH_BIT (lane, mask->lanes[warp])
                taints[lane].bits = 0;
    }
}

void wg_report_use(WgBlock *block, const WgOp *op, WgUseKind kind, uint32_t thread, uint32_t count,
                   WgTaint taint) {
    uint64_t load = taint.source >> (ADDRESS_BITS + THREAD_BITS);
    if (!block->observer || !load)
        return;
    block->observer->undefined_use(
        block->observer,
        &(WgUndefinedUse){
            .kind = kind,
            .instruction = op->instruction,
            .block = block->rank,
            .thread = thread,
            .count = count,
            .load = block->worker->program->instruction_of[load - 1],
            .load_thread = (uint32_t)(taint.source >> ADDRESS_BITS & wg_low_bits(THREAD_BITS)),
            .address = (uint32_t)(taint.source & wg_low_bits(ADDRESS_BITS)),
        });
}

// Threads whose values came from different loads are told apart.
void wg_check_use(WgBlock *block, const WgOp *op, WgUseKind kind, const WgValue *value, uint64_t bits,
                  const WgMask *mask) {
    if (!(value->tainted & mask->warps))
        return;
    uint32_t first = 0, count = 0;
    WG_EACH_THREAD (thread, mask) {
        WgTaint taint = wg_taint(value, thread);
        if (!(taint.bits & bits))
            continue;
        if (count && (taint.source ^ value->taints[first].source) >> (ADDRESS_BITS + THREAD_BITS)) {
            wg_report_use(block, op, kind, first, count, value->taints[first]);
            count = 0;
        }
        first = count++ ? first : thread;
    }
    if (count)
        wg_report_use(block, op, kind, first, count, value->taints[first]);
}

void wg_before_tainted(WgBlock *block, const WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        for (unsigned j = 0; instruction->operands[i].kind == WG_OPERAND_ADDRESS && j < op->operands[i].count;
             j++)
            wg_follow_address(block, op, wg_operand(block, op, i, j));
    }
    for (unsigned i = 0; !op->keeps_taints && i < instruction->operand_count; i++)
        for (unsigned j = 0; instruction->operands[i].written && j < op->operands[i].count; j++)
            wg_clear_taints(block, wg_operand(block, op, i, j));
}
