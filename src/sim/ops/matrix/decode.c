// What the decoders of matrix instructions share.
#include "sim/ops/matrix/matrix.h"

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
