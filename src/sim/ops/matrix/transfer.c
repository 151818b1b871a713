// ldmatrix, stmatrix and movmatrix, and the accesses of wmma's loads and stores.
#include "sim/ops/matrix/transfer.h"

#include "isa/tensor/pieces.h"

static unsigned run_of(const WgFragmentMove *move, uint32_t thread) {
    return move->form->plan.runs[move->access][thread % WG_WARP_SIZE];
}

// `size` is a constant where this is inlined.
static inline void copy_sized(WgFragmentMove *move, const WgSpan *span, size_t size) {
    const uint16_t *runs = move->form->plan.runs[move->access];
    bool stores = move->form->stores;
    WG_EACH_BIT (warp, span->mask->warps) {
        const uint32_t *offsets = span->offsets + warp * WG_WARP_SIZE;
        uint8_t *fragment = move->fragments[warp], *memory = span->memory;
        if (stores)
            WG_EACH_BIT (lane, span->mask->lanes[warp])
                memcpy(memory + (int32_t)offsets[lane], fragment + runs[lane], size);
        else
            WG_EACH_BIT (lane, span->mask->lanes[warp])
                memcpy(fragment + runs[lane], memory + (int32_t)offsets[lane], size);
    }
}

static void copy_runs(WgFragmentMove *move, const WgSpan *span) {
    switch (span->bytes) {
    case 16: copy_sized(move, span, 16); break;
    case 8: copy_sized(move, span, 8); break;
    case 4: copy_sized(move, span, 4); break;
    default: copy_sized(move, span, 1); break;
    }
}

static void load_taints(WgBlock *block, const WgOp *op, const WgFragmentMove *move, const WgSpan *span) {
    const WgFragmentOp *form = move->form;
    WG_EACH_THREAD (thread, span->mask) {
        WgLocation at = wg_span_location(span, thread);
        uint32_t step = WG_MIN(span->bytes, 2u);
        if (wg_is_defined(block, at, span->bytes))
            continue;
        for (uint32_t byte = 0; byte < span->bytes; byte += step) {
            WgTaint loaded = wg_load_taint(block, op, thread, wg_location_plus(at, byte), step);
            WgSpot spot = wg_fragment_spot(&form->plan, run_of(move, thread) + byte);
            uint32_t owner = thread / WG_WARP_SIZE * WG_WARP_SIZE + spot.lane;
            for (uint32_t index = spot.index; loaded.bits && index < form->registers.count;
                 index += form->plan.register_count) {
                WgValue *value = &block->values[form->registers.slots[index]];
                wg_set_taint(block, value, owner,
                             wg_join_taints(wg_taint(value, owner),
                                            (WgTaint){loaded.bits << spot.shift, loaded.source}));
            }
        }
    }
}

static void load_span(WgBlock *block, const WgOp *op, const WgSpan *span, void *context) {
    WgFragmentMove *move = context;
    if (!span->memory) {
        WG_EACH_THREAD (thread, span->mask)
            memset(move->fragments[thread / WG_WARP_SIZE] + run_of(move, thread), 0,
                   move->form->plan.access_bytes);
        return;
    }
    copy_runs(move, span);
    if (!wg_span_is_defined(block, op, span))
        load_taints(block, op, move, span);
}

static void store_taints(WgBlock *block, const WgFragmentMove *move, const WgSpan *span) {
    const WgFragmentOp *form = move->form;
    WG_EACH_THREAD (thread, span->mask) {
        for (uint32_t byte = 0; byte < span->bytes; byte += 2) {
            WgSpot spot = wg_fragment_spot(&form->plan, run_of(move, thread) + byte);
            WgTaint taint = wg_taint(&block->values[form->registers.slots[spot.index]],
                                     thread / WG_WARP_SIZE * WG_WARP_SIZE + spot.lane);
            taint.bits = taint.bits >> spot.shift & UINT16_MAX;
            if (taint.bits)
                wg_store_taint(block, wg_location_plus(wg_span_location(span, thread), byte), 2, taint);
        }
    }
}

static void store_span(WgBlock *block, const WgOp *op, const WgSpan *span, void *context) {
    WgFragmentMove *move = context;
    if (!span->memory)
        return;
    copy_runs(move, span);
    WgSlots registers = move->form->registers;
    uint32_t tainted = 0;
    for (uint32_t index = 0; block->tainted && index < registers.count; index++) {
        const WgValue *value = &block->values[registers.slots[index]];
        tainted |= value->tainted;
        if (!span->storage && move->access == 0)
            wg_check_use(block, op, WG_USE_GLOBAL_STORE, value, UINT64_MAX, span->mask);
    }
    wg_define_span(block, op, span);
    if (tainted & span->mask->warps)
        store_taints(block, move, span);
}

static void show_stored(const WgAccess *access, uint32_t thread, uint8_t *bytes) {
    const WgFragmentMove *move = access->stored_context;
    memcpy(bytes, move->fragments[thread / WG_WARP_SIZE] + run_of(move, thread), access->bytes);
}

void wg_begin_move(WgBlock *block, const WgOp *op, WgFragmentMove *move) {
    const WgFragmentOp *form = move->form = op->detail;
    size_t size = form->plan.register_bytes * WG_WARP_SIZE;
    move->access = 0;
    WG_EACH_BIT (warp, block->mask->warps) {
        if (form->stores) {
            for (uint32_t index = 0; index < form->registers.count; index++)
                memcpy(move->fragments[warp] + index * size,
                       wg_warp_lanes(block, form->registers.slots[index], warp, form->plan.register_bytes),
                       size);
            wg_shuffle_for_store(&form->plan, move->fragments[warp]);
        } else if (block->mask->lanes[warp] != UINT32_MAX) {
            memset(move->fragments[warp], 0, WG_MAX_FRAGMENT_BYTES); // lanes that have exited load nothing
        }
    }
}

void wg_move_access(WgBlock *block, const WgOp *op, WgFragmentMove *move, uint32_t warps,
                    const WgValue *address, uint64_t offset) {
    const WgFragmentOp *form = move->form;
    WgMask mask = {0};
    WG_EACH_BIT (warp, warps)
        wg_mask_set_warp(&mask, warp, block->mask->lanes[warp] & form->plan.lanes);
    WgTransfer transfer = {.space = op->instruction->space,
                           .kind = form->stores ? WG_WRITE : WG_READ,
                           .bytes = form->plan.access_bytes,
                           .mask = &mask,
                           .address = address,
                           .offset = offset,
                           .stored = form->stores ? show_stored : NULL,
                           .stored_context = move};
    if (mask.warps)
        wg_visit_memory(block, op, &transfer, form->stores ? store_span : load_span, move);
}

void wg_finish_move(WgBlock *block, WgFragmentMove *move) {
    const WgFragmentOp *form = move->form;
    if (form->stores)
        return;
    for (uint32_t index = 0; index < form->registers.count; index++)
        wg_open(block, &block->values[form->registers.slots[index]]);
    WG_EACH_BIT (warp, block->mask->warps) {
        wg_shuffle_loaded(&form->plan, move->fragments[warp]);
        for (uint32_t first = 0; first < form->registers.count; first += form->plan.register_count)
            wg_write_fragment(block, (WgSlots){form->registers.slots + first, form->plan.register_count},
                              warp, form->plan.register_bytes, move->fragments[warp]);
    }
}

void wg_run_matrix_transfer(WgBlock *block, const WgOp *op) {
    WgFragmentMove move;
    wg_begin_move(block, op, &move);
    unsigned operand = move.form->address_operand;
    wg_move_access(block, op, &move, block->mask->warps, wg_operand(block, op, operand, 0),
                   op->instruction->operands[operand].value);
    wg_finish_move(block, &move);
}

bool wg_decode_matrix_transfer(WgDecoder *decoder, WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    if (!wg_instruction_has(instruction, WG_MOD_M8N8) || instruction->types[0] != WG_B16)
        return wg_decode_refuse(decoder, op);
    WgFragmentOp *form = wg_decode_detail(decoder, op, sizeof *form);
    if (!form)
        return false;
    unsigned count = wg_instruction_has(instruction, WG_MOD_X4)   ? 4
                     : wg_instruction_has(instruction, WG_MOD_X2) ? 2
                                                                  : 1;
    wg_plan_matrices(&form->plan, count, wg_instruction_has(instruction, WG_MOD_TRANS));
    form->stores = wg_instruction_is(instruction, WG_OP_STMATRIX);
    form->address_operand = !form->stores;
    form->registers = op->operands[form->stores];
    op->kind = form->stores ? WG_KIND_OTHER : WG_KIND_MATRIX_LOAD;
    op->handler = wg_run_matrix_transfer;
    return wg_decode_fragment(decoder, op, form->stores, count, 4);
}

static void transpose_taints(WgBlock *block, const WgOp *op, uint32_t warp) {
    const WgFragmentPlan *plan = op->detail;
    WgTaint results[WG_WARP_SIZE] = {0};
    for (unsigned offset = 0; offset < WG_PIECE_BYTES; offset += 2) {
        WgTaint taint = wg_taint(wg_operand(block, op, 1, 0), warp * WG_WARP_SIZE + offset / 4);
        uint64_t bits = taint.bits >> offset % 4 * 8 & UINT16_MAX;
        WgSpot spot = wg_fragment_spot(plan, offset);
        if (bits)
            results[spot.lane] =
                wg_join_taints(results[spot.lane], (WgTaint){bits << spot.shift, taint.source});
    }
    WG_EACH_BIT (lane, block->mask->lanes[warp])
        wg_set_taint(block, wg_operand(block, op, 0, 0), warp * WG_WARP_SIZE + lane, results[lane]);
}

static void run_movmatrix(WgBlock *block, const WgOp *op) {
    wg_open_fragment(block, op->operands[0]);
    WG_EACH_BIT (warp, block->mask->warps) {
        uint32_t piece[WG_WARP_SIZE];
        memcpy(piece, wg_warp_lanes(block, op->operands[1].slots[0], warp, 4), sizeof piece);
        wg_transpose_piece(piece);
        wg_write_fragment(block, op->operands[0], warp, 4, piece);
        if (block->tainted)
            transpose_taints(block, op, warp);
    }
}

bool wg_decode_movmatrix(WgDecoder *decoder, WgOp *op) {
    WgFragmentPlan *plan = wg_decode_detail(decoder, op, sizeof *plan);
    if (!plan)
        return false;
    wg_plan_matrices(plan, 1, true);
    op->handler = run_movmatrix;
    op->keeps_taints = true;
    return wg_decode_fragment(decoder, op, 0, 1, 4) && wg_decode_fragment(decoder, op, 1, 1, 4);
}
