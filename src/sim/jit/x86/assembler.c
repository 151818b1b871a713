#include "sim/jit/x86/assembler.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

WgArgument wg_cell_argument(WgCell cell, unsigned bytes) {
    static const ZydisRegister bases[] = {[WG_AREA_BLOCK] = WG_BLOCK_REGISTER,
                                          [WG_AREA_REGISTERS] = WG_VALUES_REGISTER,
                                          [WG_AREA_SCRATCH] = WG_SCRATCH_REGISTER,
                                          [WG_AREA_CONSTANTS] = WG_CONSTANTS_REGISTER};
    return wg_memory_at(bases[cell.area], cell.offset, bytes);
}

// What an instruction has beyond its mnemonic and its arguments. The roundings are ZydisRoundingMode's.
typedef enum Option { NO_OPTION, ZEROING = ZYDIS_ROUNDING_MODE_MAX_VALUE + 1, NEAR_JUMP } Option;

// Instructions that differ only in a long displacement or in an address share an encoding, which has one of
// these in its place.
enum { ANY_DISPLACEMENT = 0x13579bdf };
#define ANY_ADDRESS INT64_C(0x02468ace02468ace)

typedef struct Encoding {
    uint64_t key[1 + ZYDIS_ENCODER_MAX_OPERANDS];
    uint8_t length, bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
} Encoding;

struct WgEncodings {
    Encoding by_hash[512];
};

WgEncodings *wg_make_encodings(void) {
    return calloc(1, sizeof(WgEncodings));
}

static bool ask_zydis(ZydisMnemonic mnemonic, unsigned option, const WgArgument *arguments, size_t count,
                      Encoding *encoding) {
    ZydisEncoderRequest request = {
        .machine_mode = ZYDIS_MACHINE_MODE_LONG_64, .mnemonic = mnemonic, .operand_count = (ZyanU8)count};
    if (option == NEAR_JUMP) {
        request.branch_type = ZYDIS_BRANCH_TYPE_NEAR;
        request.branch_width = ZYDIS_BRANCH_WIDTH_32;
    } else if (option == ZEROING) {
        request.evex.zeroing_mask = true;
    } else if (option) {
        request.evex.rounding = option;
        request.evex.sae = true;
    }
    for (size_t i = 0; i < count; i++)
        request.operands[i] = arguments[i];
    ZyanUSize length = sizeof encoding->bytes;
    bool exists = ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, encoding->bytes, &length));
    encoding->length = (uint8_t)length;
    return exists;
}

// An immediate that is no ANY_ADDRESS fits 32 bits, signed or not, and a displacement fits them signed.
static uint64_t key_of(const WgArgument *argument) {
    switch (argument->type) {
    case ZYDIS_OPERAND_TYPE_REGISTER:
        return 1 | (uint64_t)argument->reg.is4 << 2 | (uint64_t)argument->reg.value << 3;
    case ZYDIS_OPERAND_TYPE_MEMORY:
        return 2 | (uint64_t)argument->mem.base << 2 | (uint64_t)argument->mem.index << 11 |
               (uint64_t)argument->mem.scale << 20 | (uint64_t)argument->mem.size << 24 |
               (uint64_t)argument->mem.displacement << 32;
    default: return 3 | argument->imm.u << 2;
    }
}

static void fill_in(uint8_t *bytes, size_t length, const void *placeholder, const void *value, size_t size) {
    for (size_t at = length - size + 1; at--;) {
        if (!memcmp(bytes + at, placeholder, size)) {
            memcpy(bytes + at, value, size);
            return;
        }
    }
}

static void encode(WgAssembler *assembler, ZydisMnemonic mnemonic, unsigned option,
                   const WgArgument *arguments, size_t count) {
    _Static_assert(ZYDIS_REGISTER_REQUIRED_BITS <= 9, "keys have room for a register");
    WgArgument general[ZYDIS_ENCODER_MAX_OPERANDS];
    Encoding fresh = {.key = {(uint64_t)mnemonic << 8 | option}};
    int64_t address = 0;
    int32_t displacement = 0;
    uint64_t hash = fresh.key[0];
    for (size_t i = 0; i < count; i++) {
        WgArgument *argument = memcpy(&general[i], &arguments[i], sizeof *argument);
        if (argument->mem.displacement != (int8_t)argument->mem.displacement) {
            displacement = (int32_t)argument->mem.displacement;
            argument->mem.displacement = ANY_DISPLACEMENT;
        } else if (argument->imm.s < INT32_MIN || argument->imm.s > UINT32_MAX) {
            address = argument->imm.s;
            argument->imm.s = ANY_ADDRESS;
        }
        hash = wg_hash_mix(hash, fresh.key[1 + i] = key_of(argument));
    }
    Encoding *known = &assembler->encodings->by_hash[hash % WG_COUNT(assembler->encodings->by_hash)];
    if (memcmp(known->key, fresh.key, sizeof fresh.key) != 0) {
        assembler->failed |= !ask_zydis(mnemonic, option, general, count, &fresh);
        *known = assembler->failed ? (Encoding){0} : fresh;
    }
    assembler->failed |= !WG_RESERVE(&assembler->code, assembler->code.count + sizeof known->bytes);
    if (assembler->failed)
        return;
    uint8_t *bytes = memcpy(assembler->code.items + assembler->code.count, known->bytes, sizeof known->bytes);
    if (displacement)
        fill_in(bytes, known->length, &(int32_t){ANY_DISPLACEMENT}, &displacement, sizeof displacement);
    if (address)
        fill_in(bytes, known->length, &(int64_t){ANY_ADDRESS}, &address, sizeof address);
    assembler->code.count += known->length;
}

void wg_emit(WgAssembler *assembler, ZydisMnemonic mnemonic, const WgArgument *arguments, size_t count) {
    encode(assembler, mnemonic, NO_OPTION, arguments, count);
}

void wg_emit_zeroing(WgAssembler *assembler, ZydisMnemonic mnemonic, const WgArgument *arguments,
                     size_t count) {
    encode(assembler, mnemonic, ZEROING, arguments, count);
}

void wg_emit_rounding(WgAssembler *assembler, ZydisMnemonic mnemonic, ZydisRoundingMode rounding,
                      const WgArgument *arguments, size_t count) {
    encode(assembler, mnemonic, rounding, arguments, count);
}

size_t wg_jump_ahead(WgAssembler *assembler, ZydisMnemonic jump) {
    encode(assembler, jump, NEAR_JUMP, WG_ARGUMENTS(wg_immediate(0)));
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

void wg_set_address(WgAssembler *assembler, ZydisRegister name, uintptr_t address) {
    WG_EMIT(assembler, MOV, wg_register(name), wg_immediate((int64_t)address));
}

static const ZydisRegister saved_registers[] = {ZYDIS_REGISTER_RBX, ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_R12,
                                                ZYDIS_REGISTER_R13, ZYDIS_REGISTER_R14, ZYDIS_REGISTER_R15,
                                                ZYDIS_REGISTER_RAX}; // the last only aligns the stack

void wg_save_registers(WgAssembler *assembler) {
    for (size_t i = 0; i < WG_COUNT(saved_registers); i++)
        WG_EMIT(assembler, PUSH, wg_register(saved_registers[i]));
}

void wg_restore_registers(WgAssembler *assembler) {
    for (size_t i = WG_COUNT(saved_registers); i--;)
        WG_EMIT(assembler, POP, wg_register(saved_registers[i]));
}
