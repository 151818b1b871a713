// Definedness from a block's start, through each of its ops.
#include "sim/machine/definedness/arithmetic.h"
#include "sim/machine/definedness/definedness.h"
#include "sim/machine/definedness/implicit_flow.h"
#include "sim/machine/definedness/taints.h"
#include "sim/machine/memory/store_order.h"
#include "sim/machine/move.h"

static void clear_frame(const WgFrame *frame) {
    for (uint32_t slot = 0; slot < frame->routine->flow.slot_count + frame->routine->binding_count; slot++)
        frame->values[slot].tainted = 0;
}

// What the system keeps at the start of shared memory counts as written.
static void start_shared(WgBlock *block) {
    WgStorage *shared = &block->shared;
    size_t words = (shared->capacity + WG_SHARED_SLACK) / 64 + 1;
    if (block->follows_definedness && !block->defined_bitmap)
        block->defined_bitmap = wg_block_allocate(block, words, sizeof *block->defined_bitmap);
    shared->defined = block->follows_definedness ? block->defined_bitmap : NULL;
    if (shared->defined) {
        memset(shared->defined, 0, words * sizeof *shared->defined);
        wg_define(wg_shared_location(block, 0),
                  WG_MIN(block->worker->program->placement->first_offset, shared->size));
    }
    shared->version = shared->defined ? 1 : 2;
    shared->solid_start = shared->solid_end = 0;
}

void wg_start_definedness(WgBlock *block) {
    block->follows_definedness = block->observer && block->worker->launch->track_undefined;
    block->shared.has_taints = block->local.has_taints = false;
    start_shared(block);
    if (!block->tainted)
        return;
    block->tainted = false;
    if (block->kernel_frame)
        clear_frame(block->kernel_frame);
    for (const WgFrame *frame = block->spare_frames; frame; frame = frame->caller)
        clear_frame(frame);
}

void wg_follow_operands(WgBlock *block, const WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    if (op->kind == WG_KIND_ARITHMETIC) {
        wg_pass_taints(block, op);
        return;
    }
    for (unsigned i = 0; instruction && i < instruction->operand_count; i++)
        for (unsigned j = 0; instruction->operands[i].kind == WG_OPERAND_ADDRESS && j < op->operands[i].count;
             j++)
            wg_follow_address(block, op, wg_operand(block, op, i, j));
    for (unsigned i = 0; instruction && !op->keeps_taints && i < instruction->operand_count; i++)
        for (unsigned j = 0; instruction->operands[i].written && j < op->operands[i].count; j++)
            wg_clear_taints(wg_operand(block, op, i, j), block->mask);
}

// ---- Loads and stores ----

static bool is_defined_in_shared(const WgSpan *span, uint32_t thread) {
    uint32_t address = wg_span_address(span, thread);
    return !(~(span->storage->defined[address / 64] >> address % 64) & wg_low_bits(span->bytes));
}

void wg_load_taints(WgBlock *block, const WgOp *op, const WgSpan *span) {
    const WgMove *move = op->detail;
    bool has_taints = span->storage && span->storage->has_taints,
         is_shared = span->storage && span->space == WG_SHARED;
    if (!is_shared && !has_taints &&
        block->observer->knows_unwritten(block->observer, op->instruction, span->space, 0))
        return;
    bool is_first = true;
    WG_EACH_THREAD (thread, span->mask) {
        if (is_shared && is_defined_in_shared(span, thread))
            continue;
        WgLocation at = wg_span_location(span, thread);
        if (!is_shared && wg_is_defined(block, at, span->bytes))
            continue;
        for (uint32_t i = 0; i < move->count; i++) {
            WgElement element = move->elements[i];
            WgTaint taint =
                wg_load_taint(block, op, thread, wg_location_plus(at, element.offset), element.bytes);
            taint.bits = wg_extend_element(taint.bits, element);
            wg_set_taint(block, &block->values[move->slots[i]], thread, taint);
        }
        // Bytes that the observer has heard enough of are now defined, and are often the span's only others.
        if (is_first && is_shared && wg_span_is_defined(block, op, span))
            return;
        is_first = false;
    }
}

// Only a bit field is set by masking bytes and putting them back where they were. Elsewhere, that is a
// result.
static void check_masked(WgBlock *block, const WgOp *op, uint32_t thread, WgLocation at, WgTaint taint) {
    if (taint.source & WG_CARRIED && !wg_are_whole_bytes(taint.bits) &&
        wg_is_from_elsewhere(block, taint, at))
        wg_report_use(block, op, WG_USE_GLOBAL_STORE, thread, 1, taint);
}

void wg_store_taints(WgBlock *block, const WgOp *op, const WgSpan *span) {
    const WgMove *move = op->detail;
    for (uint32_t i = 0; i < move->count; i++) {
        const WgValue *value = &block->values[move->slots[i]];
        WgElement element = move->elements[i];
        uint64_t bits = wg_low_bits(8u * element.bytes);
        if (!(value->tainted & span->mask->warps) && !wg_any_undecided(block))
            continue;
        if (span->space == WG_GLOBAL)
            wg_check_use(block, op, WG_USE_GLOBAL_STORE, value, bits, span->mask);
        WG_EACH_STORING_THREAD (thread, span->mask, span->bytes) {
            WgLocation at = wg_location_plus(wg_span_location(span, thread), element.offset);
            WgTaint taint = wg_stored_taint(block, value, thread);
            if (span->space == WG_GLOBAL)
                check_masked(block, op, thread, at, (WgTaint){taint.bits & bits, taint.source});
            else
                wg_define(at, element.bytes); // where threads collide, the last one's taint stays
            wg_store_taint(block, at, element.bytes, taint);
        }
    }
}
