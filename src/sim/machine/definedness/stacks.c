#include "sim/machine/definedness/stacks.h"

#include "sim/machine/definedness/bitmap.h"
#include "sim/machine/definedness/definedness.h"

typedef struct WgStackRecord {
    uint32_t size;            // of each stack, as far as it is recorded; the rest is written
    uint64_t *written_by_all; // a bit for each offset; a clear one says nothing
    uint32_t *lanes;          // by warp, then by offset
} WgStackRecord;

static uint32_t *lanes_of(const WgBlock *block, uint32_t warp) {
    return block->stacks->lanes + (size_t)warp * block->stacks->size;
}

// Cuts a range down to what is recorded. False if nothing in it can be unwritten.
static bool may_be_unwritten(const WgBlock *block, uint32_t start, uint32_t *end) {
    const WgStackRecord *record = block->stacks;
    if (!block->follows_definedness || !record)
        return false;
    *end = WG_MIN(*end, record->size);
    return start < *end && !wg_bitmap_covers(record->written_by_all, start, *end);
}

static inline uint32_t unwritten_lanes(const uint32_t *lanes, uint32_t bytes) {
    if (bytes == 4)
        return lanes[0] | lanes[1] | lanes[2] | lanes[3];
    uint32_t any = 0;
    for (uint32_t i = 0; i < bytes; i++)
        any |= lanes[i];
    return any;
}

static inline void write_lanes(uint32_t *lanes, uint32_t bytes, uint32_t writers) {
    typedef uint32_t Word __attribute__((vector_size(16), aligned(4), may_alias));
    if (bytes == 4)
        *(Word *)lanes &= ~writers;
    else
        for (uint32_t i = 0; i < bytes; i++)
            lanes[i] &= ~writers;
}

static void note_written_by_all(WgBlock *block, uint32_t start, uint32_t end) {
    for (uint32_t offset = start; offset < end; offset++) {
        uint32_t warp = 0;
        while (warp < block->warp_count && !lanes_of(block, warp)[offset])
            warp++;
        block->stacks->written_by_all[offset / 64] |= (uint64_t)(warp == block->warp_count) << offset % 64;
    }
}

// ---- One thread, or all at the same offsets ----

bool wg_stack_is_written(const WgBlock *block, uint32_t thread, uint32_t start, uint32_t end) {
    return !may_be_unwritten(block, start, &end) ||
           !(unwritten_lanes(lanes_of(block, thread / WG_WARP_SIZE) + start, end - start) >>
                 thread % WG_WARP_SIZE &
             1);
}

void wg_write_stack(WgBlock *block, uint32_t thread, uint32_t start, uint32_t end) {
    if (may_be_unwritten(block, start, &end))
        write_lanes(lanes_of(block, thread / WG_WARP_SIZE) + start, end - start, 1u << thread % WG_WARP_SIZE);
}

static void write_together(WgBlock *block, const WgMask *threads, uint32_t start, uint32_t end) {
    if (!may_be_unwritten(block, start, &end))
        return;
    WG_EACH_BIT (warp, threads->warps)
        write_lanes(lanes_of(block, warp) + start, end - start, threads->lanes[warp]);
    note_written_by_all(block, start, end);
}

// ---- Spans ----

// One past the highest byte that any thread touches in its own stack. A thread's bytes are aligned, so they
// lie wholly before the end of the record or wholly after it.
static uint32_t span_end(const WgBlock *block, const WgSpan *span) {
    return wg_span_start(span) + wg_span_length(span) - (block->local.size - block->local_stride);
}

static inline uint32_t own_offset(const WgSpan *span, uint32_t stride, uint32_t thread) {
    return wg_span_address(span, thread) - thread * stride;
}

bool wg_stacks_are_written(const WgBlock *block, const WgSpan *span) {
    uint32_t start = wg_span_start(span), end = span_end(block, span), unwritten = 0;
    bool is_uniform = end - start == span->bytes;
    if (!may_be_unwritten(block, start, &end))
        return true;
    WG_EACH_BIT (warp, span->mask->warps) {
        const uint32_t *lanes = lanes_of(block, warp);
        if (is_uniform)
            unwritten |= unwritten_lanes(lanes + start, span->bytes) & span->mask->lanes[warp];
        WG_EACH_BIT (lane, is_uniform ? 0 : span->mask->lanes[warp]) {
            uint32_t offset = own_offset(span, block->local_stride, warp * WG_WARP_SIZE + lane);
            unwritten |= offset < end ? unwritten_lanes(lanes + offset, span->bytes) & 1u << lane : 0;
        }
    }
    return !unwritten;
}

void wg_write_stacks(WgBlock *block, const WgSpan *span) {
    enum { LONGEST_WORTH_A_LOOK = 256 };
    const WgSpan own = *span; // which the stores cannot change
    uint32_t start = wg_span_start(span), end = span_end(block, span), stride = block->local_stride;
    if (end - start == own.bytes) {
        write_together(block, own.mask, start, end);
    } else if (may_be_unwritten(block, start, &end)) {
        WG_EACH_BIT (warp, own.mask->warps) {
            uint32_t *lanes = lanes_of(block, warp);
            WG_EACH_BIT (lane, own.mask->lanes[warp]) {
                uint32_t offset = own_offset(&own, stride, warp * WG_WARP_SIZE + lane);
                if (offset < end)
                    write_lanes(lanes + offset, own.bytes, 1u << lane);
            }
        }
        if (end - start <= LONGEST_WORTH_A_LOOK)
            note_written_by_all(block, start, end);
    }
}

// ---- Frames ----

// False when memory runs out.
static bool reach(WgBlock *block, uint32_t end) {
    const WgStackRecord *old = block->stacks;
    if (old && end <= old->size)
        return true;
    uint32_t size = (uint32_t)wg_align_up(block->local_stride, 64);
    WgStackRecord *grown = wg_block_allocate(block, 1, sizeof *grown);
    uint64_t *written_by_all = wg_block_allocate(block, size / 64, sizeof *written_by_all);
    uint32_t *lanes = wg_block_allocate(block, (size_t)size * block->warp_count, sizeof *lanes);
    if (!grown || !written_by_all || !lanes)
        return false;
    wg_bitmap_cover(written_by_all, 0, size);
    if (old)
        memcpy(written_by_all, old->written_by_all, old->size / 8);
    for (uint32_t warp = 0; old && warp < block->warp_count; warp++)
        memcpy(lanes + (size_t)warp * size, lanes_of(block, warp), old->size * sizeof *lanes);
    *grown = (WgStackRecord){size, written_by_all, lanes};
    block->stacks = grown;
    return true;
}

static void unwrite(WgBlock *block, const WgMask *threads, uint32_t start, uint32_t end) {
    if (!block->follows_definedness || start == end || !reach(block, end))
        return;
    WG_EACH_BIT (warp, threads->warps) {
        uint32_t *lanes = lanes_of(block, warp), entering = threads->lanes[warp];
        for (uint32_t offset = start; offset < end; offset++)
            lanes[offset] |= entering;
    }
    for (uint32_t word = start / 64; word * 64 < end; word++)
        block->stacks->written_by_all[word] &= ~wg_bits_within(word, start, end);
}

// What an earlier call left there is no longer anyone's.
static void forget_taints(WgBlock *block, const WgMask *threads, uint32_t start, uint32_t end) {
    if (block->local.has_taints)
        WG_EACH_THREAD (thread, threads)
            memset(block->local.taints + thread * block->local_stride + start, 0,
                   (end - start) * sizeof *block->local.taints);
}

// Parameters count as written: they get the taints of their arguments.
void wg_start_stack(WgBlock *block, const WgFrame *frame, const WgMask *threads) {
    const WgRoutine *routine = frame->routine;
    uint32_t next = frame->local_start;
    forget_taints(block, threads, frame->local_start, frame->local_end);
    for (uint32_t i = 0; i < routine->local_variable_count; i++) {
        WgLocalArray variable = routine->local_variables[i];
        write_together(block, threads, next, frame->local_start + variable.start);
        next = frame->local_start + variable.end;
        unwrite(block, threads, frame->local_start + variable.start, next);
    }
    write_together(block, threads, next, frame->local_end);
}

void wg_extend_stack(WgBlock *block, uint32_t start, uint32_t end) {
    forget_taints(block, block->mask, start, end);
    unwrite(block, block->mask, start, end);
}
