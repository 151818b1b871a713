#include "sim/jit/x86/region.h"

#include "sim/fast/vectors.h"
#include "sim/jit/load_groups.h"
#include "sim/jit/x86/loop.h"
#include "sim/machine/move.h"

#define FIELD(base, Type, field) wg_memory_at(base, offsetof(Type, field), sizeof((Type *)0)->field)
#define VALUE_FIELD(base, slot, field) \
    wg_memory_at(base, (slot) * sizeof(WgValue) + offsetof(WgValue, field), sizeof((WgValue *)0)->field)

typedef struct Emitter {
    WgAssembler *assembler;
    const WgPlan *plan;
    const WgRegionLoads *loads;                // NULL if it has none
    size_t if_registers_differ, if_step_fails; // places in the code
} Emitter;

// The block is the first argument of all that is called.
static void call(WgAssembler *assembler, uintptr_t function) {
    WG_EMIT(assembler, MOV, WG_X86(RDI), wg_register(WG_BLOCK_REGISTER));
    wg_set_address(assembler, ZYDIS_REGISTER_RAX, function);
    WG_EMIT(assembler, CALL, WG_X86(RAX));
}

static void copy_word(WgAssembler *assembler, WgArgument to, WgArgument from) {
    WG_EMIT(assembler, MOV, WG_X86(RAX), from);
    WG_EMIT(assembler, MOV, to, WG_X86(RAX));
}

static void emit_side_exits(Emitter *emitter, WgSideExits exits) {
    WgAssembler *assembler = emitter->assembler;
    emitter->if_step_fails = wg_here(assembler);
    WG_EMIT(assembler, MOV, WG_X86(RDI), wg_register(WG_BLOCK_REGISTER));
    wg_restore_registers(assembler);
    wg_set_address(assembler, ZYDIS_REGISTER_RSI, (uintptr_t)emitter->plan->first_op);
    wg_set_address(assembler, ZYDIS_REGISTER_RAX, (uintptr_t)exits.if_step_fails);
    WG_EMIT(assembler, JMP, WG_X86(RAX));
    emitter->if_registers_differ = wg_here(assembler);
    wg_set_address(assembler, ZYDIS_REGISTER_RAX, (uintptr_t)exits.if_registers_differ);
    WG_EMIT(assembler, JMP, WG_X86(RAX));
}

// ---- The tests at the entry, which leave the arguments in rdi and rsi ----

static WgArgument provenance_of(const WgRegisterPlan *plan) {
    return wg_immediate((int16_t)plan->provenance);
}

static void test_inputs(const Emitter *emitter) {
    WgAssembler *assembler = emitter->assembler;
    WG_EMIT(assembler, MOV, WG_X86(RDX), FIELD(ZYDIS_REGISTER_RDI, WgBlock, values));
    wg_set_address(assembler, ZYDIS_REGISTER_RCX, (uintptr_t)&wg_uniform);
    for (size_t i = 0; i < emitter->plan->inputs.count; i++) {
        const WgRegisterPlan *input = &emitter->plan->inputs.items[i];
        WG_EMIT(assembler, CMP, VALUE_FIELD(ZYDIS_REGISTER_RDX, input->slot, lane_offsets),
                input->holding == WG_HELD_UNIFORM ? WG_X86(RCX) : wg_immediate(0));
        wg_jump_to(assembler, input->holding == WG_HELD_AS_OFFSETS ? ZYDIS_MNEMONIC_JZ : ZYDIS_MNEMONIC_JNZ,
                   emitter->if_registers_differ);
        if (input->slot_class == WG_SLOT_PREDICATE)
            continue;
        WG_EMIT(assembler, CMP, VALUE_FIELD(ZYDIS_REGISTER_RDX, input->slot, provenance),
                provenance_of(input));
        wg_jump_to(assembler, ZYDIS_MNEMONIC_JNZ, emitter->if_registers_differ);
    }
}

// Outputs are in the order of their slots, and are tested 32 at a time.
static void test_others(const Emitter *emitter) {
    WgAssembler *assembler = emitter->assembler;
    const WgRegisterPlan *output = emitter->plan->outputs.items, *end = output + emitter->plan->outputs.count;
    WG_EMIT(assembler, MOV, WG_X86(RDX), FIELD(ZYDIS_REGISTER_RDI, WgBlock, live_in_others));
    while (output < end) {
        uint32_t word = output->slot / 32, written = 0, expected = 0;
        for (; output < end && output->slot / 32 == word; output++) {
            written |= 1u << output->slot % 32;
            expected |= (uint32_t)output->is_live_in_others << output->slot % 32;
        }
        WG_EMIT(assembler, MOV, WG_X86(EAX), wg_memory_at(ZYDIS_REGISTER_RDX, 4 * (size_t)word, 4));
        WG_EMIT(assembler, AND, WG_X86(EAX), wg_immediate((int32_t)written));
        if (expected)
            WG_EMIT(assembler, CMP, WG_X86(EAX), wg_immediate((int32_t)expected));
        wg_jump_to(assembler, ZYDIS_MNEMONIC_JNZ, emitter->if_registers_differ);
    }
}

// The lanes of a whole warp, or of an absent one, are all equal to its last.
static void test_whole_warps(const Emitter *emitter) {
    WgAssembler *assembler = emitter->assembler;
    for (size_t at = 0; at < WG_MAX_WARPS * sizeof(uint32_t); at += 32) {
        WgArgument differing = at ? WG_X86(YMM1) : WG_X86(YMM0);
        WG_EMIT(assembler, VMOVDQU, WG_X86(YMM2),
                wg_memory_at(ZYDIS_REGISTER_RDI, offsetof(WgBlock, running.lanes) + at, 32));
        WG_EMIT(assembler, VPSRAD, differing, WG_X86(YMM2), wg_immediate(31));
        WG_EMIT(assembler, VPXOR, differing, differing, WG_X86(YMM2));
        if (at)
            WG_EMIT(assembler, VPOR, WG_X86(YMM0), WG_X86(YMM0), differing);
    }
    WG_EMIT(assembler, VPTEST, WG_X86(YMM0), WG_X86(YMM0));
    wg_emit(assembler, ZYDIS_MNEMONIC_VZEROUPPER, NULL, 0);
    wg_jump_to(assembler, ZYDIS_MNEMONIC_JNZ, emitter->if_registers_differ);
}

static void emit_tests(const Emitter *emitter) {
    const WgPlan *plan = emitter->plan;
    WG_EMIT(emitter->assembler, CMP, FIELD(ZYDIS_REGISTER_RDI, WgBlock, limit),
            wg_immediate(plan->first + plan->count));
    wg_jump_to(emitter->assembler, ZYDIS_MNEMONIC_JB, emitter->if_registers_differ);
    test_others(emitter);
    test_inputs(emitter);
    if (plan->needs_whole_warps)
        test_whole_warps(emitter);
}

// ---- What is done once for all threads. A narrow cell is extended with zeros, and a predicate is 0 or 1.
// ----

static void read_inputs(const Emitter *emitter) {
    WgAssembler *assembler = emitter->assembler;
    for (size_t i = 0; i < emitter->plan->inputs.count; i++) {
        const WgRegisterPlan *input = &emitter->plan->inputs.items[i];
        if (input->holding == WG_HELD_AS_LANES)
            continue;
        WgArgument base = VALUE_FIELD(WG_VALUES_REGISTER, input->slot, base);
        base.mem.size = input->slot_class == WG_SLOT_WIDE ? 8 : 4;
        WG_EMIT(assembler, MOV, input->slot_class == WG_SLOT_WIDE ? WG_X86(RAX) : WG_X86(EAX), base);
        if (input->slot_class == WG_SLOT_PREDICATE)
            WG_EMIT(assembler, AND, WG_X86(EAX), wg_immediate(1));
        WG_EMIT(assembler, MOV, wg_cell_argument(input->base, 8), WG_X86(RAX));
        if (input->holding == WG_HELD_AS_OFFSETS)
            copy_word(assembler, wg_cell_argument(input->lane_offsets, 8),
                      VALUE_FIELD(WG_VALUES_REGISTER, input->slot, lane_offsets));
    }
}

// This and the next three leave their result in rax.
static void emit_integer(WgAssembler *assembler, const WgScalarStep *step) {
    static const ZydisMnemonic mnemonics[] = {
        [WG_S_ADD] = ZYDIS_MNEMONIC_ADD,    [WG_S_SUB] = ZYDIS_MNEMONIC_SUB, [WG_S_MUL] = ZYDIS_MNEMONIC_IMUL,
        [WG_S_AND] = ZYDIS_MNEMONIC_AND,    [WG_S_OR] = ZYDIS_MNEMONIC_OR,   [WG_S_XOR] = ZYDIS_MNEMONIC_XOR,
        [WG_S_SHL] = ZYDIS_MNEMONIC_SHL,    [WG_S_SHR] = ZYDIS_MNEMONIC_SHR, [WG_S_SAR] = ZYDIS_MNEMONIC_SAR,
        [WG_S_COMPARE] = ZYDIS_MNEMONIC_CMP};
    // By the outcomes that are accepted: unsigned, and signed.
    static const ZydisMnemonic conditions[][2] = {{0},
                                                  {ZYDIS_MNEMONIC_SETB, ZYDIS_MNEMONIC_SETL},
                                                  {ZYDIS_MNEMONIC_SETZ, ZYDIS_MNEMONIC_SETZ},
                                                  {ZYDIS_MNEMONIC_SETBE, ZYDIS_MNEMONIC_SETLE},
                                                  {ZYDIS_MNEMONIC_SETNBE, ZYDIS_MNEMONIC_SETNLE},
                                                  {ZYDIS_MNEMONIC_SETNZ, ZYDIS_MNEMONIC_SETNZ},
                                                  {ZYDIS_MNEMONIC_SETNB, ZYDIS_MNEMONIC_SETNL}};
    unsigned bytes = step->is_wide ? 8 : 4;
    bool shifts = step->kind == WG_S_SHL || step->kind == WG_S_SHR || step->kind == WG_S_SAR;
    WgArgument result = step->is_wide ? WG_X86(RAX) : WG_X86(EAX);
    WG_EMIT(assembler, MOV, result, wg_cell_argument(step->in[0], bytes));
    wg_emit(assembler, mnemonics[step->kind],
            WG_ARGUMENTS(result, shifts ? wg_immediate(step->number) : wg_cell_argument(step->in[1], bytes)));
    if (step->kind == WG_S_COMPARE) {
        wg_emit(assembler, conditions[step->number][step->is_signed], WG_ARGUMENTS(WG_X86(AL)));
        WG_EMIT(assembler, MOVZX, WG_X86(EAX), WG_X86(AL));
    }
}

static void emit_float(WgAssembler *assembler, const WgScalarStep *step) {
    ZydisMnemonic mnemonic = step->kind == WG_S_ADD_F32   ? ZYDIS_MNEMONIC_VADDSS
                             : step->kind == WG_S_SUB_F32 ? ZYDIS_MNEMONIC_VSUBSS
                             : step->kind == WG_S_MUL_F32 ? ZYDIS_MNEMONIC_VMULSS
                                                          : ZYDIS_MNEMONIC_VFMADD231SS;
    if (step->kind == WG_S_FMA_F32)
        WG_EMIT(assembler, VMOVSS, WG_X86(XMM0), wg_cell_argument(step->in[2], 4));
    WG_EMIT(assembler, VMOVSS, WG_X86(XMM1), wg_cell_argument(step->in[0], 4));
    wg_emit(assembler, mnemonic, WG_ARGUMENTS(WG_X86(XMM0), WG_X86(XMM1), wg_cell_argument(step->in[1], 4)));
    WG_EMIT(assembler, VMOVD, WG_X86(EAX), WG_X86(XMM0));
    WG_EMIT(assembler, MOV, WG_X86(ECX), wg_immediate(INT32_MAX)); // a GPU's one NaN
    WG_EMIT(assembler, VUCOMISS, WG_X86(XMM0), WG_X86(XMM0));
    WG_EMIT(assembler, CMOVP, WG_X86(EAX), WG_X86(ECX));
}

static void write_symbolic(WgAssembler *assembler, size_t in_scratch, WgCell lane_offsets, WgCell base) {
    copy_word(assembler, wg_memory_at(WG_SCRATCH_REGISTER, in_scratch, 8), wg_cell_argument(lane_offsets, 8));
    copy_word(assembler, wg_memory_at(WG_SCRATCH_REGISTER, in_scratch + 8, 8), wg_cell_argument(base, 8));
}

static void emit_symbolic(const Emitter *emitter, const WgScalarStep *step) {
    _Static_assert(offsetof(WgSymbolic, base) == 8 && sizeof(WgSymbolic) == 16,
                   "it comes back in rax and rdx");
    WgAssembler *assembler = emitter->assembler;
    for (size_t i = 0; i < step->number; i++)
        write_symbolic(assembler, offsetof(WgScratch, arguments) + i * sizeof(WgSymbolic),
                       step->lane_offsets[i], step->in[i]);
    wg_set_address(assembler, ZYDIS_REGISTER_RSI, (uintptr_t)step->op);
    WG_EMIT(assembler, LEA, WG_X86(RDX),
            wg_memory_at(WG_SCRATCH_REGISTER, offsetof(WgScratch, arguments), 8));
    call(assembler, (uintptr_t)((const WgFastArithmetic *)step->op->detail)->symbolic);
    WG_EMIT(assembler, TEST, WG_X86(RAX), WG_X86(RAX));
    wg_jump_to(assembler, ZYDIS_MNEMONIC_JZ, emitter->if_step_fails);
    WG_EMIT(assembler, MOV, wg_cell_argument((WgCell){step->out.area, step->out.offset + 8}, 8), WG_X86(RAX));
    WG_EMIT(assembler, MOV, WG_X86(RAX), WG_X86(RDX));
}

static void emit_reading(WgAssembler *assembler, const WgScalarStep *step) {
    WgElement element = ((const WgMove *)step->op->detail)->elements[step->number];
    bool extends_sign = element.is_signed && element.bytes < (element.wide ? 8 : 4);
    ZydisMnemonic mnemonic = element.bytes < 4 ? (extends_sign ? ZYDIS_MNEMONIC_MOVSX : ZYDIS_MNEMONIC_MOVZX)
                                               : (extends_sign ? ZYDIS_MNEMONIC_MOVSXD : ZYDIS_MNEMONIC_MOV);
    WgArgument result = element.bytes == 8 || (extends_sign && element.wide) ? WG_X86(RAX) : WG_X86(EAX);
    WG_EMIT(assembler, MOV, WG_X86(RAX), wg_cell_argument(step->in[0], 8));
    wg_emit(assembler, mnemonic,
            WG_ARGUMENTS(result, wg_memory_at(ZYDIS_REGISTER_RAX, (size_t)step->distance + element.offset,
                                              element.bytes)));
}

static void emit_step(const Emitter *emitter, const WgScalarStep *step) {
    WgAssembler *assembler = emitter->assembler;
    switch (step->kind) {
    case WG_S_EXTEND: WG_EMIT(assembler, MOVSXD, WG_X86(RAX), wg_cell_argument(step->in[0], 4)); break;
    case WG_S_ADD_F32:
    case WG_S_SUB_F32:
    case WG_S_MUL_F32:
    case WG_S_FMA_F32: emit_float(assembler, step); break;
    case WG_S_TABLE:
        WG_EMIT(assembler, MOV, WG_X86(RAX), wg_cell_argument(step->in[0], 8));
        WG_EMIT(assembler, MOV, WG_X86(RAX), FIELD(ZYDIS_REGISTER_RAX, WgLaneOffsets, by_thread));
        break;
    case WG_S_SYMBOLIC: emit_symbolic(emitter, step); break;
    case WG_S_READ: emit_reading(assembler, step); break;
    default: emit_integer(assembler, step);
    }
    WG_EMIT(assembler, MOV, wg_cell_argument(step->out, 8), WG_X86(RAX));
}

static void emit_steps(const Emitter *emitter, bool follow_loads) {
    for (size_t i = 0; i < emitter->plan->steps.count; i++)
        if (emitter->plan->steps.items[i].follows_loads == follow_loads)
            emit_step(emitter, &emitter->plan->steps.items[i]);
}

static void emit_preparing(const Emitter *emitter) {
    WgAssembler *assembler = emitter->assembler;
    for (size_t i = 0; i < emitter->plan->bundles.count; i++) {
        const WgBundlePlan *bundle = &emitter->plan->bundles.items[i];
        write_symbolic(assembler, offsetof(WgScratch, addresses) + i * sizeof(WgSymbolic),
                       bundle->lane_offsets, bundle->base);
    }
    wg_set_address(assembler, ZYDIS_REGISTER_RSI, (uintptr_t)emitter->loads);
    call(assembler, (uintptr_t)wg_prepare_loads);
    WG_EMIT(assembler, TEST, WG_X86(AL), WG_X86(AL));
    wg_jump_to(assembler, ZYDIS_MNEMONIC_JZ, emitter->if_step_fails);
}

// ---- Outputs ----

static void call_for_register(WgAssembler *assembler, const WgRegisterPlan *output, uintptr_t function) {
    WG_EMIT(assembler, LEA, WG_X86(RSI), wg_memory_at(WG_VALUES_REGISTER, output->slot * sizeof(WgValue), 8));
    WG_EMIT(assembler, MOV, WG_X86(EDX), wg_immediate(output->provenance));
    call(assembler, function);
}

// Before the loop, which stores the lanes.
static void open_output(WgAssembler *assembler, const WgRegisterPlan *output) {
    WgArgument lane_offsets = VALUE_FIELD(WG_VALUES_REGISTER, output->slot, lane_offsets);
    WgArgument provenance = VALUE_FIELD(WG_VALUES_REGISTER, output->slot, provenance);
    if (!output->is_live_in_others) {
        WG_EMIT(assembler, MOV, lane_offsets, wg_immediate(0));
        WG_EMIT(assembler, MOV, provenance, provenance_of(output));
        return;
    }
    WG_EMIT(assembler, MOVZX, WG_X86(EAX), provenance);
    WG_EMIT(assembler, XOR, WG_X86(EAX), wg_immediate(output->provenance));
    WG_EMIT(assembler, OR, WG_X86(RAX), lane_offsets);
    size_t if_open = wg_jump_ahead(assembler, ZYDIS_MNEMONIC_JZ);
    call_for_register(assembler, output, (uintptr_t)wg_open_blended);
    wg_land(assembler, if_open);
}

// After the loop, which may read the old lanes.
static void write_output(WgAssembler *assembler, const WgRegisterPlan *output) {
    WgArgument lane_offsets = wg_cell_argument(output->lane_offsets, 8),
               base = wg_cell_argument(output->base, 8);
    if (output->is_live_in_others) {
        WG_EMIT(assembler, MOV, WG_X86(RCX), lane_offsets);
        WG_EMIT(assembler, MOV, WG_X86(R8), base);
        call_for_register(assembler, output, (uintptr_t)wg_write_blended);
        return;
    }
    copy_word(assembler, VALUE_FIELD(WG_VALUES_REGISTER, output->slot, lane_offsets), lane_offsets);
    copy_word(assembler, VALUE_FIELD(WG_VALUES_REGISTER, output->slot, base), base);
    WG_EMIT(assembler, MOV, VALUE_FIELD(WG_VALUES_REGISTER, output->slot, filled), wg_immediate(0));
    WG_EMIT(assembler, MOV, VALUE_FIELD(WG_VALUES_REGISTER, output->slot, splat_size), wg_immediate(0));
    WG_EMIT(assembler, MOV, VALUE_FIELD(WG_VALUES_REGISTER, output->slot, provenance), provenance_of(output));
}

// ---- The whole ----

static void emit_effects(const Emitter *emitter, WgCell lane_bits) {
    WgAssembler *assembler = emitter->assembler;
    const WgPlan *plan = emitter->plan;
    WG_EMIT(assembler, MOV, FIELD(WG_BLOCK_REGISTER, WgBlock, pc), wg_immediate(plan->first + plan->count));
    if (emitter->loads) {
        wg_set_address(assembler, ZYDIS_REGISTER_RSI, (uintptr_t)emitter->loads);
        call(assembler, (uintptr_t)wg_announce_loads);
    }
    for (size_t i = 0; i < plan->outputs.count; i++)
        if (plan->outputs.items[i].holding == WG_HELD_AS_LANES)
            open_output(assembler, &plan->outputs.items[i]);
    wg_emit_loop(assembler, plan, lane_bits);
    for (size_t i = 0; i < plan->outputs.count; i++)
        if (plan->outputs.items[i].holding != WG_HELD_AS_LANES)
            write_output(assembler, &plan->outputs.items[i]);
}

size_t wg_emit_region(WgAssembler *assembler, WgPlan *plan, WgSideExits exits, WgArena *arena) {
    WgCell lane_bits;
    const void *constants = wg_keep_constants(plan, arena, &lane_bits);
    Emitter emitter = {.assembler = assembler, .plan = plan};
    if (plan->loads.count)
        emitter.loads = wg_keep_loads(plan->loads.items, (uint32_t)plan->loads.count, arena);
    if (!constants || (plan->loads.count && !emitter.loads)) {
        assembler->failed = true;
        return 0;
    }
    emit_side_exits(&emitter, exits);
    size_t entry = wg_here(assembler);
    wg_emit(assembler, ZYDIS_MNEMONIC_ENDBR64, NULL, 0);
    emit_tests(&emitter);
    wg_save_registers(assembler);
    WG_EMIT(assembler, MOV, wg_register(WG_BLOCK_REGISTER), WG_X86(RDI));
    WG_EMIT(assembler, MOV, wg_register(WG_VALUES_REGISTER), FIELD(WG_BLOCK_REGISTER, WgBlock, values));
    WG_EMIT(assembler, MOV, wg_register(WG_SCRATCH_REGISTER),
            FIELD(WG_BLOCK_REGISTER, WgBlock, tiers[WG_TIER_JIT]));
    wg_set_address(assembler, WG_CONSTANTS_REGISTER, (uintptr_t)constants);
    read_inputs(&emitter);
    emit_steps(&emitter, false);
    if (emitter.loads)
        emit_preparing(&emitter);
    emit_steps(&emitter, true);
    emit_effects(&emitter, lane_bits);
    wg_restore_registers(assembler);
    wg_emit(assembler, ZYDIS_MNEMONIC_RET, NULL, 0);
    return entry;
}
