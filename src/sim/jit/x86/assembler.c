#include "sim/jit/x86/assembler.h"

#include <string.h>

WgArgument wg_cell_argument(WgCell cell, unsigned bytes) {
    static const ZydisRegister bases[] = {[WG_AREA_BLOCK] = WG_BLOCK_REGISTER,
                                          [WG_AREA_REGISTERS] = WG_VALUES_REGISTER,
                                          [WG_AREA_SCRATCH] = WG_SCRATCH_REGISTER,
                                          [WG_AREA_CONSTANTS] = WG_CONSTANTS_REGISTER};
    return wg_memory_at(bases[cell.area], cell.offset, bytes);
}

static void encode(WgAssembler *assembler, ZydisEncoderRequest *request, const WgArgument *arguments,
                   size_t count) {
    ZyanUSize length = ZYDIS_MAX_INSTRUCTION_LENGTH;
    request->machine_mode = ZYDIS_MACHINE_MODE_LONG_64;
    request->operand_count = (ZyanU8)count;
    for (size_t i = 0; i < count; i++)
        request->operands[i] = arguments[i];
    if (WG_RESERVE(&assembler->code, assembler->code.count + length) &&
        ZYAN_SUCCESS(
            ZydisEncoderEncodeInstruction(request, assembler->code.items + assembler->code.count, &length)))
        assembler->code.count += length;
    else
        assembler->failed = true;
}

void wg_emit(WgAssembler *assembler, ZydisMnemonic mnemonic, const WgArgument *arguments, size_t count) {
    encode(assembler, &(ZydisEncoderRequest){.mnemonic = mnemonic}, arguments, count);
}

void wg_emit_zeroing(WgAssembler *assembler, ZydisMnemonic mnemonic, const WgArgument *arguments,
                     size_t count) {
    encode(assembler, &(ZydisEncoderRequest){.mnemonic = mnemonic, .evex.zeroing_mask = true}, arguments,
           count);
}

size_t wg_jump_ahead(WgAssembler *assembler, ZydisMnemonic jump) {
    encode(assembler,
           &(ZydisEncoderRequest){.mnemonic = jump,
                                  .branch_type = ZYDIS_BRANCH_TYPE_NEAR,
                                  .branch_width = ZYDIS_BRANCH_WIDTH_32},
           WG_ARGUMENTS(wg_immediate(0)));
    return wg_here(assembler);
}

// A jump's distance is its last four bytes, and counts from its end.
static void aim(WgAssembler *assembler, size_t jump, size_t target) {
    int32_t distance = (int32_t)(target - jump);
    if (!assembler->failed)
        memcpy(assembler->code.items + jump - sizeof distance, &distance, sizeof distance);
}

void wg_jump_to(WgAssembler *assembler, ZydisMnemonic jump, size_t target) {
    aim(assembler, wg_jump_ahead(assembler, jump), target);
}

void wg_land(WgAssembler *assembler, size_t jump) {
    aim(assembler, jump, wg_here(assembler));
}
