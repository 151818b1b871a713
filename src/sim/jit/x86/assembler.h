// Instructions to bytes, by Zydis, and the processor's registers as compiled code uses them.
#pragma once

#include "base/bits.h"
#include "sim/jit/plan/dataflow.h"

#include <Zydis/Zydis.h>

// These last through a region. The loop has more, in loop.c.
#define WG_BLOCK_REGISTER ZYDIS_REGISTER_RBX
#define WG_VALUES_REGISTER ZYDIS_REGISTER_R12
#define WG_SCRATCH_REGISTER ZYDIS_REGISTER_R13
#define WG_CONSTANTS_REGISTER ZYDIS_REGISTER_R14

// Zydis takes longer than all the rest of the compiler, so its answers are kept.
typedef struct WgEncodings WgEncodings;
WgEncodings *wg_make_encodings(void); // for free()

typedef struct WgAssembler {
    WG_VEC(uint8_t) code;
    WgEncodings *encodings;
    bool failed; // out of memory, or there is no such instruction
} WgAssembler;

typedef ZydisEncoderOperand WgArgument;

static inline WgArgument wg_register(ZydisRegister name) {
    return (WgArgument){.type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = name};
}

static inline WgArgument wg_immediate(int64_t value) {
    return (WgArgument){.type = ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm.s = value};
}

static inline WgArgument wg_indexed(ZydisRegister base, ZydisRegister index, unsigned scale, int64_t offset,
                                    unsigned bytes) {
    return (WgArgument){.type = ZYDIS_OPERAND_TYPE_MEMORY,
                        .mem = {base, index, (ZyanU8)scale, offset, (ZyanU16)bytes}};
}

static inline WgArgument wg_memory_at(ZydisRegister base, size_t offset, unsigned bytes) {
    return wg_indexed(base, ZYDIS_REGISTER_NONE, 0, (int64_t)offset, bytes);
}

WgArgument wg_cell_argument(WgCell cell, unsigned bytes);

#define WG_X86(NAME) wg_register(ZYDIS_REGISTER_##NAME)
#define WG_ARGUMENTS(...) (const WgArgument[]){__VA_ARGS__}, WG_COUNT(((const WgArgument[]){__VA_ARGS__}))
#define WG_EMIT(assembler, MNEMONIC, ...) \
    wg_emit(assembler, ZYDIS_MNEMONIC_##MNEMONIC, WG_ARGUMENTS(__VA_ARGS__))

// An instruction of AVX-512 has its mask register as its second argument, K0 for none.
void wg_emit(WgAssembler *assembler, ZydisMnemonic mnemonic, const WgArgument *arguments, size_t count);
// The same, clearing the lanes that the mask leaves out.
void wg_emit_zeroing(WgAssembler *assembler, ZydisMnemonic mnemonic, const WgArgument *arguments,
                     size_t count);
// The same with registers alone, and a rounding of its own.
void wg_emit_rounding(WgAssembler *assembler, ZydisMnemonic mnemonic, ZydisRoundingMode rounding,
                      const WgArgument *arguments, size_t count);

static inline size_t wg_here(const WgAssembler *assembler) {
    return assembler->code.count;
}

void wg_jump_to(WgAssembler *assembler, ZydisMnemonic jump, size_t target);
// Gives what wg_land takes, where the jump is to arrive.
size_t wg_jump_ahead(WgAssembler *assembler, ZydisMnemonic jump);
void wg_land(WgAssembler *assembler, size_t jump);

void wg_set_address(WgAssembler *assembler, ZydisRegister name, uintptr_t address);
// Those that a function must leave as it found them.
void wg_save_registers(WgAssembler *assembler);
void wg_restore_registers(WgAssembler *assembler);
