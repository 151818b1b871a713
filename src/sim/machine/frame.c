#include "sim/machine/frame.h"

#include "sim/machine/definedness/definedness.h"
#include "sim/machine/grid.h"
#include "sim/machine/memory/local.h"
#include "sim/machine/registers/special.h"

static size_t lane_bytes(const WgBlock *block, WgSlotClass slot_class) {
    size_t lane_count = (size_t)block->warp_count * WG_WARP_SIZE;
    return slot_class == WG_SLOT_PREDICATE ? WG_MAX_WARPS * sizeof(uint32_t)
           : slot_class == WG_SLOT_NARROW  ? lane_count * sizeof(uint32_t)
                                           : lane_count * sizeof(uint64_t);
}

// The splat follows the lanes, which also keeps large registers from falling into the same sets of the cache.
static bool make_value(WgBlock *block, WgValue *value, uint32_t slot, WgSlotClass slot_class,
                       bool has_lanes) {
    size_t lanes = has_lanes ? lane_bytes(block, slot_class) : 0;
    size_t splat = WG_WARP_SIZE * (slot_class == WG_SLOT_WIDE ? 8 : 4);
    uint8_t *bytes = wg_block_allocate(block, lanes + splat, 1);
    *value = (WgValue){
        .lane_offsets = &wg_uniform, .slot = slot, .slot_class = (uint8_t)slot_class, .lanes = bytes};
    value->splat = bytes ? bytes + lanes : NULL;
    return bytes;
}

static WgFrame *make_frame(WgBlock *block, const WgRoutine *routine) {
    uint32_t slot_count = routine->flow.slot_count;
    WgFrame *frame = wg_block_allocate(block, 1, sizeof *frame);
    WgValue *values = wg_block_allocate(block, slot_count + routine->binding_count, sizeof *values);
    if (!frame || !values)
        return NULL;
    *frame = (WgFrame){.values = values, .routine = routine};
    uint32_t own_count =
        slot_count - (block->worker->fixed_values && !block->rank ? routine->flow.fixed_count : 0);
    for (uint32_t slot = 0; slot < own_count; slot++)
        if (!make_value(block, &values[slot], slot, routine->flow.slot_classes[slot], true))
            return NULL;
    for (uint32_t i = 0; i < routine->binding_count; i++) {
        const WgBinding *binding = &routine->bindings[i];
        WgValue *value = &values[slot_count + i];
        bool has_lanes = binding->kind == WG_BIND_SPECIAL || binding->kind == WG_BIND_SINK;
        if (!make_value(block, value, slot_count + i, binding->slot_class, has_lanes))
            return NULL;
        value->provenance = binding->provenance;
        value->base = binding->value;
        if (binding->kind == WG_BIND_PARAMETER)
            value->base += block->worker->grid->parameters.start;
        if (binding->kind == WG_BIND_SHARED_ADDRESS)
            value->base += block->rank << WG_RANK_SHIFT;
    }
    return frame;
}

static WgFrame *take_spare(WgBlock *block, const WgRoutine *routine) {
    for (WgFrame **link = &block->spare_frames; *link; link = &(*link)->caller) {
        WgFrame *frame = *link;
        if (frame->routine == routine) {
            *link = frame->caller;
            return frame;
        }
    }
    return make_frame(block, routine);
}

// A register that is live from the start, as one that nothing writes is, holds 0, whatever ran here before.
static void start_values(WgBlock *block, WgFrame *frame) {
    const WgRoutine *routine = frame->routine;
    for (uint32_t word = 0; word < routine->flow.live_words; word++) {
        for (uint64_t live = routine->flow.steps[0].live[word]; live; live &= live - 1) {
            WgValue *value = &frame->values[word * 64 + (uint32_t)__builtin_ctzll(live)];
            value->lane_offsets = &wg_uniform;
            value->base = value->filled = value->tainted = value->provenance = value->splat_size = 0;
        }
    }
    for (uint32_t i = 0; i < routine->varying_count; i++) {
        const WgBinding *binding = &routine->bindings[routine->varying[i]];
        WgValue *value = &frame->values[routine->flow.slot_count + routine->varying[i]];
        if (binding->kind == WG_BIND_SPECIAL) {
            wg_special_read(block, binding, value);
        } else {
            value->base = frame->local_start + binding->value;
            value->splat_size = 0;
        }
    }
}

WgFrame *wg_frame_enter(WgBlock *block, const WgRoutine *routine, WgFrame *caller, const WgMask *threads) {
    const WgFunction *function = routine->function;
    uint64_t start = caller ? wg_align_up(caller->local_end, WG_MAX(function->frame_alignment, 16)) : 0;
    uint64_t end = start + wg_align_up(function->frame_bytes, 16);
    if (end > WG_MOST_LOCAL_BYTES || (caller && caller->depth == WG_MOST_CALL_DEPTH) ||
        !wg_local_reserve(block, (uint32_t)end))
        return NULL;
    WgFrame *frame = !caller && block->kernel_frame ? block->kernel_frame : take_spare(block, routine);
    if (!frame)
        return NULL;
    frame->caller = caller;
    frame->call_pc = caller ? block->pc - 1 : 0;
    frame->depth = caller ? caller->depth + 1 : 0;
    frame->local_start = (uint32_t)start;
    frame->local_end = (uint32_t)end;
    frame->thread_count = caller ? wg_mask_count(threads) : block->thread_count;
    wg_start_stack(block, frame, threads);
    start_values(block, frame);
    return frame;
}

WgFrame *wg_frame_leave(WgBlock *block, WgFrame *frame, uint32_t thread_count) {
    WgFrame *caller = frame->caller;
    frame->thread_count -= thread_count;
    if (caller && !frame->thread_count) {
        frame->caller = block->spare_frames;
        block->spare_frames = frame;
    }
    return caller;
}
