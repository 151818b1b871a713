#include "sim/fast/matrices.h"

#include "isa/tensor/pieces.h"
#include "sim/fast/defined_spans.h"
#include "sim/fast/spans.h"
#include "sim/ops/matrix/transfer.h"

// For the threads of block->mask, which are those that give rows.
static WgRepeat *find_rows(WgBlock *block, const WgOp *op) {
    const WgFragmentOp *form = op->detail;
    const WgValue *address = wg_operand(block, op, form->address_operand, 0);
    WgRepeat *repeat = wg_expected_repeat(block, op, address);
    if (repeat)
        return repeat;
    WgTransfer transfer = {.space = WG_SHARED,
                           .kind = WG_READ,
                           .bytes = WG_PIECE_ROW_BYTES,
                           .offset = op->instruction->operands[form->address_operand].value};
    WgSpan span;
    return wg_shared_span(block, op, &transfer, address, &span)
               ? wg_find_repeat(block, op, &transfer, address, &span)
               : NULL;
}

static WgRepeat *find_defined_rows(WgBlock *block, const WgOp *op) {
    const WgFragmentOp *form = op->detail;
    const WgMask *whole = block->mask;
    WgMask rows = {0};
    uint32_t lanes = UINT32_MAX;
    WG_EACH_BIT (warp, whole->warps) {
        lanes &= whole->lanes[warp];
        wg_mask_set_warp(&rows, warp, form->plan.lanes);
    }
    if (lanes != UINT32_MAX || block->tainted)
        return NULL;
    block->mask = &rows;
    WgRepeat *repeat = find_rows(block, op);
    block->mask = whole;
    if (repeat)
        repeat->span.mask = &repeat->span.footprint->mask;
    return repeat && (wg_is_known_defined(&repeat->span) || wg_footprint_is_defined(block, op, &repeat->span))
               ? repeat
               : NULL;
}

// `transposes` is a constant where this is inlined.
static inline void load_pieces(uint8_t *lanes, uint32_t warps, const uint8_t *memory, const uint32_t *offsets,
                               bool transposes) {
    WG_EACH_BIT (warp, warps) {
        WgPieceRow rows[WG_PIECE_ROWS];
#pragma GCC unroll 8
        for (size_t row = 0; row < WG_PIECE_ROWS; row++)
            memcpy(&rows[row], memory + (int32_t)offsets[warp * WG_WARP_SIZE + row], sizeof *rows);
        if (transposes)
            wg_transpose_piece(rows);
#pragma GCC unroll 8
        for (size_t row = 0; row < WG_PIECE_ROWS; row++)
            memcpy(lanes + warp * WG_PIECE_BYTES + row * sizeof *rows, &rows[row], sizeof *rows);
    }
}

static void run_load(WgBlock *block, const WgOp *op) {
    const WgFragmentOp *form = op->detail;
    const WgRepeat *repeat = find_defined_rows(block, op);
    if (!repeat) {
        wg_run_matrix_transfer(block, op);
        return;
    }
    wg_announce_repeat(block, repeat);
    for (size_t index = 0; index < form->registers.count; index++) {
        uint8_t *lanes = wg_open(block, &block->values[form->registers.slots[index]]);
        const uint32_t *offsets = repeat->span.offsets + index * WG_PIECE_ROWS;
        if (form->plan.shuffle == WG_SHUFFLE_TRANSPOSE)
            load_pieces(lanes, block->mask->warps, repeat->span.memory, offsets, true);
        else
            load_pieces(lanes, block->mask->warps, repeat->span.memory, offsets, false);
    }
}

void wg_specialise_matrix_load(const WgSpecialising *specialising, WgOp *op) {
    const WgFragmentOp *form = op->detail;
    bool suits = specialising->paths.lane_offsets && op->instruction->space == WG_SHARED;
    for (uint32_t index = 0; index < form->registers.count; index++)
        suits &= wg_slot_class(specialising->routine, form->registers.slots[index]) == WG_SLOT_NARROW;
    if (suits)
        wg_set_handler(op, run_load);
}
