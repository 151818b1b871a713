// mma and wmma.mma.
#include "sim/ops/matrix/product.h"

#include "isa/tensor/product.h"

#include <fenv.h>

enum { MAX_REGISTERS = 8 };

void wg_multiply_warp(WgBlock *block, const WgProduct *product, uint32_t warp,
                      const WgMmaOperands *operands) {
    if (product->mma.exact && product->allows_in_place && block->mask->lanes[warp] == UINT32_MAX) {
        void *d[WG_MAX_ACCUMULATORS];
        for (uint32_t index = 0; index < product->d.count; index++)
            d[index] = (uint32_t *)block->values[product->d.slots[index]].lanes + warp * WG_WARP_SIZE;
        if (product->mma.exact(&product->mma, operands, d))
            return;
    }
    wg_mma_run(&product->mma, operands);
    wg_write_fragment(block, product->d, warp, product->register_bytes, operands->d);
}

static void run_product(WgBlock *block, const WgOp *op) {
    const WgProduct *product = op->detail;
    const void *a[MAX_REGISTERS], *b[MAX_REGISTERS], *c[MAX_REGISTERS];
    _Alignas(64) uint64_t d[MAX_REGISTERS * WG_WARP_SIZE / 2];
    WgMmaOperands operands = {.a = a, .b = b, .c = c, .d = d};
    wg_open_fragment(block, product->d);
    WG_EACH_BIT (warp, block->mask->warps) {
        wg_gather_lanes(block, product->a, warp, product->register_bytes, a);
        wg_gather_lanes(block, product->b, warp, product->register_bytes, b);
        wg_gather_lanes(block, product->c, warp, product->register_bytes, c);
        if (product->mma.is_sparse)
            operands.metadata = wg_warp_lanes(block, product->metadata, warp, 4);
        wg_multiply_warp(block, product, warp, &operands);
        if (block->tainted && wg_product_is_tainted(block, product, warp))
            wg_taint_product(block, product, warp, true, &(WgLineTaints){0});
    }
}

static int rounding_of(const WgInstruction *instruction) {
    return wg_instruction_has(instruction, WG_MOD_RZ)   ? FE_TOWARDZERO
           : wg_instruction_has(instruction, WG_MOD_RM) ? FE_DOWNWARD
           : wg_instruction_has(instruction, WG_MOD_RP) ? FE_UPWARD
                                                        : FE_TONEAREST;
}

bool wg_decode_form(WgDecoder *decoder, const WgOp *op, WgMmaKind kind, unsigned last_matrix,
                    WgProduct *product) {
    const WgInstruction *instruction = op->instruction;
    WgMma *mma = &product->mma;
    mma->saturates = wg_instruction_has(instruction, WG_MOD_SATFINITE);
    mma->counts_xor = wg_instruction_has(instruction, WG_MOD_XOR);
    mma->rounding = rounding_of(instruction);
    mma->is_sparse = wg_instruction_has(instruction, WG_MOD_SP) ||
                     wg_instruction_has(instruction, WG_MOD_SP_ORDERED_METADATA);
    if (mma->is_sparse) {
        if (instruction->operand_count < last_matrix + 3 ||
            instruction->operands[last_matrix + 2].kind != WG_OPERAND_INTEGER)
            return wg_instruction_fail(instruction, decoder->error, "needs metadata and a constant selector");
        if (!wg_decode_fragment(decoder, op, last_matrix + 1, 1, 4))
            return false;
        product->metadata = op->operands[last_matrix + 1].slots[0];
        mma->selector = instruction->operands[last_matrix + 2].value;
    }
    if (!wg_instruction_shape(instruction, &mma->m, &mma->n, &mma->k) || !wg_mma_classify(mma, kind) ||
        (mma->saturates && mma->d != WG_S32))
        return wg_decode_refuse(decoder, op);
    product->register_bytes = mma->d == WG_F64 ? 8 : 4;
    return true;
}

static uint32_t count_of(WgSlots registers, uint32_t slot) {
    uint32_t count = 0;
    for (uint32_t index = 0; index < registers.count; index++)
        count += registers.slots[index] == slot;
    return count;
}

void wg_finish_product(WgOp *op, WgProduct *product, WgHandler *handler) {
    product->allows_in_place = product->d.count == product->c.count;
    for (uint32_t index = 0; product->allows_in_place && index < product->d.count; index++) {
        uint32_t slot = product->d.slots[index];
        product->allows_in_place = count_of(product->d, slot) == 1 && !count_of(product->a, slot) &&
                                   !count_of(product->b, slot) &&
                                   count_of(product->c, slot) == (product->c.slots[index] == slot);
    }
    op->kind = WG_KIND_PRODUCT;
    op->handler = handler;
    op->keeps_taints = true;
}

// The first layout that is named is A's and the second is B's.
static void read_layouts(const WgInstruction *instruction, WgMma *mma) {
    mma->a_by_column = wg_instruction_layout_is(instruction, 0, WG_MOD_COL);
    mma->b_by_row = wg_instruction_layout_is(instruction, 1, WG_MOD_ROW);
}

// wmma on f16 names only the accumulators' types, and declares more registers than it reads.
static bool read_types(const WgInstruction *instruction, WgMmaKind kind, WgMma *mma) {
    bool implied = kind == WG_WMMA && instruction->type_count == 2;
    mma->d = instruction->types[0];
    mma->a = implied ? WG_F16 : instruction->types[1];
    mma->b = implied ? WG_F16 : instruction->types[2];
    mma->c = instruction->types[implied ? 1 : 3];
    return implied || instruction->type_count == 4;
}

bool wg_decode_product(WgDecoder *decoder, WgOp *op) {
    WgMmaKind kind = wg_instruction_is(op->instruction, WG_OP_MMA) ? WG_MMA : WG_WMMA;
    WgProduct *product = wg_decode_detail(decoder, op, sizeof *product);
    if (!product)
        return false;
    WgMma *mma = &product->mma;
    unsigned m, n, k;
    if (!read_types(op->instruction, kind, mma) || !wg_instruction_shape(op->instruction, &m, &n, &k))
        return wg_decode_refuse(decoder, op);
    read_layouts(op->instruction, mma);
    if (!wg_decode_form(decoder, op, kind, 3, product))
        return false;

    unsigned a = mma->m == m ? 1 : 2, b = 3 - a, bytes = product->register_bytes;
    WgMmaRegisters counts = wg_mma_registers(mma);
    bool repeats = kind == WG_WMMA && mma->a == WG_F16;
    if (!wg_decode_fragment(decoder, op, 0, counts.d, bytes) ||
        !wg_decode_fragment(decoder, op, a, repeats ? MAX_REGISTERS : counts.a, bytes) ||
        !wg_decode_fragment(decoder, op, b, repeats ? MAX_REGISTERS : counts.b, bytes) ||
        !wg_decode_fragment(decoder, op, 3, counts.c, bytes))
        return false;
    product->d = op->operands[0];
    product->a = (WgSlots){op->operands[a].slots, counts.a};
    product->b = (WgSlots){op->operands[b].slots, counts.b};
    product->c = op->operands[3];
    wg_finish_product(op, product, run_product);
    return true;
}
