// Chooses the handler of a matrix instruction.
#include "sim/ops/async/groups.h"
#include "sim/ops/matrix/matrix.h"

#include <ctype.h>
#include <stdlib.h>

// Takes a letter and a number of up to three digits from the front of `text`.
static bool take_size(const char **text, char letter, unsigned *size) {
    if (**text != letter || !isdigit((unsigned char)(*text)[1]))
        return false;
    char *end;
    unsigned long number = strtoul(*text + 1, &end, 10);
    *text = end;
    *size = number;
    return number < 1000;
}

bool wg_decode_shape(const WgInstruction *instruction, unsigned *m, unsigned *n, unsigned *k) {
    for (unsigned index = 0; index < instruction->modifier_count; index++) {
        const char *text = instruction->modifiers[index];
        *k = 0;
        if (take_size(&text, 'm', m) && take_size(&text, 'n', n) && (!*text || take_size(&text, 'k', k)))
            return true;
    }
    return false;
}

bool wg_decode_fragment(WgDecoder *decoder, const WgOp *op, unsigned operand, unsigned count,
                        unsigned bytes) {
    const WgOperand *whole = &op->instruction->operands[operand];
    bool fits = op->operands[operand].count == count;
    for (unsigned index = 0; fits && index < count; index++) {
        const WgOperand *item = whole->kind == WG_OPERAND_VECTOR ? &whole->items[index] : whole;
        WgSlotClass class = wg_decoded_class(decoder, op->operands[operand].slots[index]);
        fits = item->kind != WG_OPERAND_REGISTER || class == (bytes == 8 ? WG_SLOT_WIDE : WG_SLOT_NARROW);
    }
    return fits ||
           wg_instruction_fail(op->instruction, decoder->error, "operand %u must be %u register%s of %u bits",
                               operand + 1, count, count == 1 ? "" : "s", 8 * bytes);
}

bool wg_decode_matrix(WgDecoder *decoder, WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    op->collective_warps = 1;
    if (wg_instruction_is(instruction, "mma"))
        return wg_decode_product(decoder, op, WG_MMA);
    if (wg_instruction_is(instruction, "wmma.mma"))
        return wg_decode_product(decoder, op, WG_WMMA);
    if (wg_instruction_is(instruction, "wgmma.mma_async"))
        return wg_decode_wgmma(decoder, op);
    if (wg_instruction_is(instruction, "ldmatrix") || wg_instruction_is(instruction, "stmatrix"))
        return wg_decode_matrix_transfer(decoder, op);
    if (wg_instruction_is(instruction, "movmatrix"))
        return wg_decode_movmatrix(decoder, op);
    if (wg_instruction_is(instruction, "wmma.load") || wg_instruction_is(instruction, "wmma.store"))
        return wg_decode_wmma_transfer(decoder, op);
    if (wg_instruction_is(instruction, "wgmma.commit_group"))
        return wg_decode_commit(decoder, op, WG_ASYNC_MMA);
    if (wg_instruction_is(instruction, "wgmma.wait_group"))
        return wg_decode_wait(decoder, op, WG_ASYNC_MMA);
    if (wg_instruction_is(instruction, "wgmma.fence"))
        return wg_decode_no_effect(op);
    return wg_decode_refuse(decoder, op);
}
