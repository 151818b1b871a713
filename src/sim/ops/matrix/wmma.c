// wmma.load and wmma.store: from a tile's address and stride to the address of each lane's accesses.
#include "sim/ops/matrix/transfer.h"

enum { STRIDE_OPERAND = 2, REPEATED_REGISTERS = 8 };

static void move_tiles(WgBlock *block, const WgOp *op, WgFragmentMove *move, uint32_t warps,
                       int32_t elements) {
    const WgFragmentOp *form = move->form;
    int64_t stride = (int64_t)elements * form->element_bits / 8;
    const WgValue *tiles = wg_operand(block, op, form->address_operand, 0);
    _Alignas(64) uint64_t lanes[WG_MAX_THREADS];
    WgValue address = {.base = tiles->base,
                       .lanes = lanes,
                       .provenance = tiles->provenance,
                       .provenances = tiles->provenances,
                       .slot_class = tiles->slot_class};
    if (tiles->lane_offsets && form->address_offsets)
        address.lane_offsets = form->address_offsets(block, op, tiles->lane_offsets, stride);
    WG_EACH_BIT (warp, address.lane_offsets ? 0 : warps) {
        for (uint32_t lane = 0, thread = warp * WG_WARP_SIZE; lane < WG_WARP_SIZE; lane++, thread++)
            wg_set_lane(&address, thread,
                        wg_lane(tiles, thread) + wg_tile_distance(form->plan.lane_places[lane], stride));
    }
    uint64_t offset = op->instruction->operands[form->address_operand].value;
    for (move->access = 0; move->access < form->plan.access_count; move->access++)
        wg_move_access(block, op, move, warps, &address,
                       offset + wg_tile_distance(form->plan.access_places[move->access], stride));
}

static void run_wmma_transfer(WgBlock *block, const WgOp *op) {
    WgFragmentMove move;
    wg_begin_move(block, op, &move);
    const WgMask *mask = block->mask;
    const WgValue *stride =
        op->instruction->operand_count > STRIDE_OPERAND ? wg_operand(block, op, STRIDE_OPERAND, 0) : NULL;
    if (!stride)
        move_tiles(block, op, &move, mask->warps, (int32_t)move.form->plan.default_stride);
    else if (wg_is_uniform(stride))
        move_tiles(block, op, &move, mask->warps, (int32_t)stride->base);
    else
        WG_EACH_BIT (warp, mask->warps)
            move_tiles(block, op, &move, 1u << warp,
                       (int32_t)wg_lane(stride, warp * WG_WARP_SIZE + __builtin_ctz(mask->lanes[warp])));
    wg_finish_move(block, &move);
}

bool wg_plan_wmma_transfer(const WgInstruction *instruction, WgFragmentPlan *plan) {
    WgWmmaTile tile = {.role = wg_instruction_has(instruction, WG_MOD_A)   ? WG_ROLE_A
                               : wg_instruction_has(instruction, WG_MOD_B) ? WG_ROLE_B
                                                                           : WG_ROLE_C,
                       .type = instruction->types[0],
                       .by_column = wg_instruction_has(instruction, WG_MOD_COL),
                       .is_shared = instruction->space == WG_SHARED};
    return wg_instruction_shape(instruction, &tile.m, &tile.n, &tile.k) && wg_plan_wmma(plan, &tile);
}

bool wg_decode_wmma_transfer(WgDecoder *decoder, WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    WgFragmentOp *form = wg_decode_detail(decoder, op, sizeof *form);
    if (!form)
        return false;
    if (!wg_plan_wmma_transfer(instruction, &form->plan))
        return wg_decode_refuse(decoder, op);
    form->stores = wg_instruction_is(instruction, WG_OP_WMMA_STORE);
    form->address_operand = !form->stores;
    form->registers = op->operands[form->stores];
    form->element_bits = wg_type_bits(instruction->types[0]);
    op->kind = WG_KIND_TILE;
    op->handler = run_wmma_transfer;
    bool is_operand = wg_instruction_has(instruction, WG_MOD_A) || wg_instruction_has(instruction, WG_MOD_B);
    bool repeats = is_operand && instruction->types[0] == WG_F16;
    if (form->stores && is_operand)
        return wg_decode_refuse(decoder, op);
    return wg_decode_fragment(decoder, op, form->stores,
                              repeats ? REPEATED_REGISTERS : form->plan.register_count,
                              form->plan.register_bytes) &&
           (instruction->operand_count <= STRIDE_OPERAND ||
            wg_decode_fragment(decoder, op, STRIDE_OPERAND, 1, 4));
}
