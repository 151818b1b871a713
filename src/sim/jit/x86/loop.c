// Each turn takes 8, 16 or 32 neighbouring threads through the whole graph, and turns with no active thread
// are skipped. Vector registers are given out in one pass: when none is free, the one that is needed last is
// taken. With AVX-512 the result of a comparison stays in a mask register, if one is free, and becomes a
// vector only for what needs one.
#include "sim/jit/x86/loop.h"

#include <stdlib.h>

#define BYTE_OF_MASK ZYDIS_REGISTER_RCX  // the turn's first thread, over 8
#define BYTE_OF_WORDS ZYDIS_REGISTER_RDX // and times 4

typedef enum Shape {
    COMMUTATIVE,
    BINARY,
    UNARY,
    SHIFT,
    WIDENING,
    NARROWING,
    JOINING,
    COMPARISON_32,
    COMPARISON_64,
    SELECTION,
    FUSED,
} Shape;

static const struct {
    Shape shape;
    ZydisMnemonic avx2, avx512;
} encodings[] = {
#define OPERATION(NAME, SHAPE, AVX2, AVX512) \
    [WG_V_##NAME] = {SHAPE, ZYDIS_MNEMONIC_##AVX2, ZYDIS_MNEMONIC_##AVX512},
#include "sim/jit/plan/operations.def"
#undef OPERATION
};

static const ZydisRegister pointer_registers[] = {ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_R8,
                                                  ZYDIS_REGISTER_R9,  ZYDIS_REGISTER_R10, ZYDIS_REGISTER_R11};

enum { MOST_REGISTERS = 32, NEVER = UINT16_MAX };

typedef struct Whereabouts {
    uint8_t in_register; // 1 + its number, or 0
    uint8_t in_mask;     // the number of a mask register, or 0
    bool has_wide_mask;  // a bit for each 64
    bool is_overwritten; // a source that cannot be read again
    uint16_t spill;      // 1 + its number, or 0
    uint16_t next_use;   // a place in the schedule
} Whereabouts;

typedef struct Loop {
    WgAssembler *assembler;
    const WgDataflow *graph;
    bool is_avx512;
    unsigned vector_bytes, register_count;
    WgCell lane_bits;
    Whereabouts *nodes;
    uint16_t (*later_uses)[3]; // for each place in the schedule, the next use of each input
    uint16_t place;
    WgNodeId holders[MOST_REGISTERS];
    uint32_t pinned;     // registers that the present instruction reads
    uint32_t free_masks; // k0 is no mask, and k1 serves within one operation
    bool spill_is_taken[WG_MOST_SPILLS];
    struct {
        uint64_t key, used;
    } pointers[WG_COUNT(pointer_registers)];
    uint64_t pointer_uses;
} Loop;

// ---- Encoding ----

static WgArgument whole(const Loop *loop, unsigned number) {
    return wg_register((loop->is_avx512 ? ZYDIS_REGISTER_ZMM0 : ZYDIS_REGISTER_YMM0) + number);
}

static WgArgument half(const Loop *loop, unsigned number) {
    return wg_register((loop->is_avx512 ? ZYDIS_REGISTER_YMM0 : ZYDIS_REGISTER_XMM0) + number);
}

static WgArgument mask_register(unsigned number) {
    return wg_register(ZYDIS_REGISTER_K0 + number);
}

// Adds the empty mask that AVX-512 wants.
static void emit_vector(Loop *loop, ZydisMnemonic mnemonic, const WgArgument *arguments, size_t count) {
    WgArgument masked[ZYDIS_ENCODER_MAX_OPERANDS] = {arguments[0], WG_X86(K0)};
    for (size_t i = 1; loop->is_avx512 && i < count; i++)
        masked[i + 1] = arguments[i];
    wg_emit(loop->assembler, mnemonic, loop->is_avx512 ? masked : arguments, count + loop->is_avx512);
}

#define EMIT_VECTOR(loop, MNEMONIC, ...) \
    emit_vector(loop, ZYDIS_MNEMONIC_##MNEMONIC, WG_ARGUMENTS(__VA_ARGS__))

// ---- Addresses ----

// Gives a register for `key`, and says whether it holds that already.
static bool find_pointer(Loop *loop, uint64_t key, ZydisRegister *name) {
    size_t chosen = 0;
    for (size_t i = 0; i < WG_COUNT(loop->pointers) && loop->pointers[chosen].key != key; i++)
        if (loop->pointers[i].key == key || loop->pointers[i].used < loop->pointers[chosen].used)
            chosen = i;
    bool is_held = loop->pointers[chosen].key == key;
    loop->pointers[chosen].key = key;
    loop->pointers[chosen].used = ++loop->pointer_uses;
    *name = pointer_registers[chosen];
    return is_held;
}

static uint64_t key_of(WgCell cell, uint64_t variant) {
    return variant << 32 | (uint64_t)cell.area << 28 | cell.offset;
}

static ZydisRegister pointer_in(Loop *loop, WgCell cell) {
    ZydisRegister name;
    if (!find_pointer(loop, key_of(cell, 1), &name))
        WG_EMIT(loop->assembler, MOV, wg_register(name), wg_cell_argument(cell, 8));
    return name;
}

static ZydisRegister lane_offset_in(Loop *loop, WgCell table, unsigned lane) {
    ZydisRegister name;
    if (!find_pointer(loop, key_of(table, 2 + lane), &name)) {
        WG_EMIT(loop->assembler, MOV, wg_register(name), wg_cell_argument(table, 8));
        WG_EMIT(loop->assembler, MOVSXD, wg_register(name), wg_indexed(name, BYTE_OF_WORDS, 1, 4 * lane, 4));
    }
    return name;
}

static WgArgument address_of(Loop *loop, const WgVectorOperation *source, unsigned bytes) {
    if (source->op == WG_V_MEMORY || source->op == WG_V_MASKED_MEMORY || source->op == WG_V_FETCH) {
        ZydisRegister memory = pointer_in(loop, source->cell);
        if (source->is_direct)
            return wg_indexed(memory, source->lane_bytes ? BYTE_OF_WORDS : ZYDIS_REGISTER_NONE,
                              source->lane_bytes / 4,
                              source->displacement + source->lane * source->lane_bytes, bytes);
        return wg_indexed(memory, lane_offset_in(loop, source->table, source->lane), 1, source->displacement,
                          bytes);
    }
    WgArgument at = wg_cell_argument(source->cell, bytes);
    if (source->op != WG_V_LANES && source->op != WG_V_BITS)
        return at;
    if (!source->is_direct)
        at = wg_memory_at(pointer_in(loop, source->cell), 0, bytes);
    if (source->op == WG_V_BITS)
        return wg_indexed(at.mem.base, BYTE_OF_MASK, 1, at.mem.displacement + source->lane / 8, bytes);
    return wg_indexed(at.mem.base, BYTE_OF_WORDS, source->lane_bytes / 4,
                      at.mem.displacement + source->lane * source->lane_bytes, bytes);
}

static WgArgument spill_of(const Loop *loop, WgNodeId id) {
    size_t offset = offsetof(WgScratch, spills) + (size_t)(loop->nodes[id].spill - 1) * loop->vector_bytes;
    return wg_memory_at(WG_SCRATCH_REGISTER, offset, loop->vector_bytes);
}

// ---- Registers ----

static const WgVectorOperation *operation_of(const Loop *loop, WgNodeId id) {
    return &wg_node(loop->graph, id)->operation;
}

static bool can_be_read_again(const Loop *loop, WgNodeId id) {
    return loop->nodes[id].spill || loop->nodes[id].in_mask ||
           (wg_is_source(wg_node(loop->graph, id)) && !loop->nodes[id].is_overwritten);
}

// As it stands, for an instruction to take as its last argument.
static bool lies_in_memory(const Loop *loop, WgNodeId id) {
    const WgVectorOperation *source = operation_of(loop, id);
    return !loop->nodes[id].in_register &&
           (loop->nodes[id].spill || source->op == WG_V_CONSTANT || source->op == WG_V_LANES ||
            (source->op == WG_V_MEMORY && source->immediate == WG_FILL_RUN));
}

static WgArgument memory_of(Loop *loop, WgNodeId id) {
    return loop->nodes[id].spill ? spill_of(loop, id)
                                 : address_of(loop, operation_of(loop, id), loop->vector_bytes);
}

static void vacate(Loop *loop, unsigned number) {
    loop->nodes[loop->holders[number]].in_register = 0;
    loop->holders[number] = 0;
}

static void spill(Loop *loop, unsigned number) {
    WgNodeId id = loop->holders[number];
    uint16_t chosen = 0;
    while (chosen < WG_MOST_SPILLS - 1 && loop->spill_is_taken[chosen])
        chosen++;
    loop->assembler->failed |= loop->spill_is_taken[chosen];
    loop->spill_is_taken[chosen] = true;
    loop->nodes[id].spill = chosen + 1;
    EMIT_VECTOR(loop, VMOVUPS, spill_of(loop, id), whole(loop, number));
}

// Reading again is cheaper than storing first, so it counts as twice as far off.
static unsigned take_register(Loop *loop) {
    unsigned chosen = 0, furthest = 0;
    for (unsigned number = 0; number < loop->register_count; number++) {
        WgNodeId id = loop->holders[number];
        if (loop->pinned >> number & 1)
            continue;
        if (!id)
            return number;
        unsigned distance = (1u + loop->nodes[id].next_use - loop->place) << can_be_read_again(loop, id);
        if (distance > furthest) {
            furthest = distance;
            chosen = number;
        }
    }
    if (!can_be_read_again(loop, loop->holders[chosen]))
        spill(loop, chosen);
    vacate(loop, chosen);
    return chosen;
}

static void hold(Loop *loop, WgNodeId id, unsigned number) {
    loop->holders[number] = id;
    loop->nodes[id].in_register = (uint8_t)(number + 1);
}

static void read_bits(Loop *loop, const WgVectorOperation *source, WgArgument to) {
    WgArgument bits = address_of(loop, source, loop->graph->lanes / 8);
    if (loop->is_avx512) {
        WG_EMIT(loop->assembler, KMOVW, WG_X86(K1), bits);
        WG_EMIT(loop->assembler, VPMOVM2D, to, WG_X86(K1));
        return;
    }
    WgArgument own_bit = wg_cell_argument(loop->lane_bits, loop->vector_bytes);
    WG_EMIT(loop->assembler, VPBROADCASTB, to, bits);
    WG_EMIT(loop->assembler, VPAND, to, to, own_bit);
    WG_EMIT(loop->assembler, VPCMPEQD, to, to, own_bit);
}

static void expand_mask(Loop *loop, WgArgument to, unsigned mask, bool is_wide) {
    wg_emit(loop->assembler, is_wide ? ZYDIS_MNEMONIC_VPMOVM2Q : ZYDIS_MNEMONIC_VPMOVM2D,
            WG_ARGUMENTS(to, mask_register(mask)));
}

static void read_into(Loop *loop, WgNodeId id, unsigned number) {
    static const ZydisMnemonic fillers[] = {
        [WG_FILL_ONE_32] = ZYDIS_MNEMONIC_VBROADCASTSS, [WG_FILL_ONE_64] = ZYDIS_MNEMONIC_VBROADCASTSD,
        [WG_FILL_U8] = ZYDIS_MNEMONIC_VPMOVZXBD,        [WG_FILL_S8] = ZYDIS_MNEMONIC_VPMOVSXBD,
        [WG_FILL_U16] = ZYDIS_MNEMONIC_VPMOVZXWD,       [WG_FILL_S16] = ZYDIS_MNEMONIC_VPMOVSXWD};
    const WgVectorOperation *source = operation_of(loop, id);
    WgArgument to = whole(loop, number);
    if (loop->nodes[id].in_register) {
        EMIT_VECTOR(loop, VMOVAPS, to, whole(loop, loop->nodes[id].in_register - 1u));
    } else if (loop->nodes[id].in_mask) {
        expand_mask(loop, to, loop->nodes[id].in_mask, loop->nodes[id].has_wide_mask);
    } else if (lies_in_memory(loop, id)) {
        EMIT_VECTOR(loop, VMOVUPS, to, memory_of(loop, id));
    } else if (source->op == WG_V_BITS) {
        read_bits(loop, source, to);
    } else {
        WgVectorFill fill = source->op == WG_V_SPLAT_32   ? WG_FILL_ONE_32
                            : source->op == WG_V_SPLAT_64 ? WG_FILL_ONE_64
                                                          : source->immediate;
        unsigned bytes = fill == WG_FILL_ONE_32   ? 4
                         : fill == WG_FILL_ONE_64 ? 8
                                                  : loop->graph->lanes * (fill >= WG_FILL_U16 ? 2 : 1);
        emit_vector(loop, fillers[fill], WG_ARGUMENTS(to, address_of(loop, source, bytes)));
    }
}

// Brings an input into a register, which stays its own through the present instruction.
static unsigned fetch(Loop *loop, WgNodeId id) {
    if (!loop->nodes[id].in_register) {
        unsigned number = take_register(loop);
        read_into(loop, id, number);
        hold(loop, id, number);
    }
    loop->pinned |= 1u << (loop->nodes[id].in_register - 1);
    return loop->nodes[id].in_register - 1u;
}

static bool is_in_narrow_mask(const Loop *loop, WgNodeId id) {
    return loop->nodes[id].in_mask && !loop->nodes[id].has_wide_mask;
}

// The same for a mask register, with a bit for each word. It may be k1, so fetch the other inputs first.
static WgArgument fetch_mask(Loop *loop, WgNodeId id) {
    if (is_in_narrow_mask(loop, id))
        return mask_register(loop->nodes[id].in_mask);
    if (operation_of(loop, id)->op == WG_V_BITS && !loop->nodes[id].is_overwritten)
        WG_EMIT(loop->assembler, KMOVW, WG_X86(K1), address_of(loop, operation_of(loop, id), 2));
    else
        WG_EMIT(loop->assembler, VPMOVD2M, WG_X86(K1), whole(loop, fetch(loop, id)));
    return WG_X86(K1);
}

static uint16_t use_after(const Loop *loop, const WgVectorOperation *operation, WgNodeId id) {
    unsigned i = 0;
    while (operation->in[i] != id)
        i++;
    return loop->later_uses[loop->place][i];
}

// For the last argument, which is left in memory unless it is about to be read again.
static WgArgument fetch_or_address(Loop *loop, const WgVectorOperation *operation, WgNodeId id) {
    enum { SOON = 16 };
    if (lies_in_memory(loop, id) && use_after(loop, operation, id) - loop->place > SOON)
        return memory_of(loop, id);
    return whole(loop, fetch(loop, id));
}

static unsigned input_count(const WgVectorOperation *operation) {
    bool is_store = operation->op == WG_V_STORE_LANES || operation->op == WG_V_STORE_BITS;
    return !operation->in[0] ? 0 : is_store || !operation->in[1] ? 1 : operation->in[2] ? 3 : 2;
}

// Call once the inputs have been fetched. What is needed no more gives up its register, and the result may
// take it.
static void pass_inputs(Loop *loop, const WgVectorOperation *operation) {
    for (unsigned i = 0; i < input_count(operation); i++) {
        Whereabouts *input = &loop->nodes[operation->in[i]];
        input->next_use = loop->later_uses[loop->place][i];
        if (input->next_use == NEVER && input->in_mask)
            loop->free_masks |= 1u << input->in_mask;
        if (input->next_use == NEVER && input->in_register) {
            loop->pinned &= ~(1u << (input->in_register - 1));
            vacate(loop, input->in_register - 1u);
        }
    }
}

// Not before the instruction is complete, as making room for its result must not overwrite an argument.
static void release_spills(Loop *loop, const WgVectorOperation *operation) {
    for (unsigned i = 0; i < input_count(operation); i++) {
        Whereabouts *input = &loop->nodes[operation->in[i]];
        if (input->next_use == NEVER && input->spill) {
            loop->spill_is_taken[input->spill - 1] = false;
            input->spill = 0;
        }
    }
}

static unsigned place_result(Loop *loop, WgNodeId id) {
    pass_inputs(loop, operation_of(loop, id));
    unsigned number = take_register(loop);
    hold(loop, id, number);
    return number;
}

// One must be free.
static WgArgument place_mask(Loop *loop, WgNodeId id, bool is_wide) {
    pass_inputs(loop, operation_of(loop, id));
    loop->nodes[id].in_mask = (uint8_t)__builtin_ctz(loop->free_masks);
    loop->nodes[id].has_wide_mask = is_wide;
    loop->free_masks &= loop->free_masks - 1;
    return mask_register(loop->nodes[id].in_mask);
}

// ---- Operations ----

static ZydisMnemonic mnemonic_of(const Loop *loop, const WgVectorOperation *operation) {
    return loop->is_avx512 ? encodings[operation->op].avx512 : encodings[operation->op].avx2;
}

static void emit_regular(Loop *loop, WgNodeId id) {
    const WgVectorOperation *operation = operation_of(loop, id);
    Shape shape = encodings[operation->op].shape;
    WgNodeId a = operation->in[0], b = operation->in[1];
    bool swaps = shape == COMMUTATIVE && lies_in_memory(loop, a) && !lies_in_memory(loop, b);
    WgArgument arguments[4];
    size_t count = 1;
    if (shape == UNARY)
        arguments[count++] = fetch_or_address(loop, operation, a);
    else
        arguments[count++] = (shape == WIDENING ? half : whole)(loop, fetch(loop, swaps ? b : a));
    if (b)
        arguments[count++] =
            shape == JOINING ? half(loop, fetch(loop, b)) : fetch_or_address(loop, operation, swaps ? a : b);
    if (operation->has_immediate)
        arguments[count++] = wg_immediate(operation->immediate);
    bool gives_mask = loop->is_avx512 && (shape == COMPARISON_32 || shape == COMPARISON_64);
    if (gives_mask && loop->free_masks) {
        arguments[0] = place_mask(loop, id, shape == COMPARISON_64);
        emit_vector(loop, mnemonic_of(loop, operation), arguments, count);
        return;
    }
    WgArgument result = (shape == NARROWING ? half : whole)(loop, place_result(loop, id));
    arguments[0] = gives_mask ? WG_X86(K1) : result;
    emit_vector(loop, mnemonic_of(loop, operation), arguments, count);
    if (gives_mask)
        expand_mask(loop, result, 1, shape == COMPARISON_64);
}

// False, with nothing done, unless it is logic on inputs that are in mask registers.
static bool emit_mask_logic(Loop *loop, WgNodeId id) {
    const WgVectorOperation *operation = operation_of(loop, id);
    WgNodeId a = operation->in[0], b = operation->in[1];
    ZydisMnemonic mnemonic = operation->op == WG_V_AND       ? ZYDIS_MNEMONIC_KANDW
                             : operation->op == WG_V_OR      ? ZYDIS_MNEMONIC_KORW
                             : operation->op == WG_V_XOR     ? ZYDIS_MNEMONIC_KXORW
                             : operation->op == WG_V_AND_NOT ? ZYDIS_MNEMONIC_KANDNW
                                                             : ZYDIS_MNEMONIC_INVALID;
    uint32_t bits;
    bool negates =
        operation->op == WG_V_XOR && wg_is_constant_32(loop->graph, b, &bits) && bits == UINT32_MAX;
    if (!mnemonic || !loop->free_masks || !is_in_narrow_mask(loop, a) ||
        !(negates || is_in_narrow_mask(loop, b)))
        return false;
    WgArgument first = fetch_mask(loop, a), second = fetch_mask(loop, negates ? a : b);
    WgArgument result = place_mask(loop, id, false);
    if (negates)
        WG_EMIT(loop->assembler, KNOTW, result, first);
    else
        wg_emit(loop->assembler, mnemonic, WG_ARGUMENTS(result, first, second));
    return true;
}

static void emit_selection(Loop *loop, WgNodeId id) {
    const WgVectorOperation *operation = operation_of(loop, id);
    const Whereabouts *choice = &loop->nodes[operation->in[0]];
    WgArgument no = whole(loop, fetch(loop, operation->in[2]));
    WgArgument yes = fetch_or_address(loop, operation, operation->in[1]);
    WgArgument mask = !loop->is_avx512  ? whole(loop, fetch(loop, operation->in[0]))
                      : choice->in_mask ? mask_register(choice->in_mask)
                                        : fetch_mask(loop, operation->in[0]);
    WgArgument result = whole(loop, place_result(loop, id));
    if (loop->is_avx512) {
        wg_emit(loop->assembler, choice->has_wide_mask ? ZYDIS_MNEMONIC_VPBLENDMQ : ZYDIS_MNEMONIC_VPBLENDMD,
                WG_ARGUMENTS(result, mask, no, yes));
    } else {
        mask.reg.is4 = true;
        WG_EMIT(loop->assembler, VBLENDVPS, result, no, yes, mask);
    }
}

// A register that holds an input and may be overwritten.
static unsigned fetch_to_overwrite(Loop *loop, const WgVectorOperation *operation, WgNodeId id) {
    if (use_after(loop, operation, id) == NEVER)
        return fetch(loop, id);
    unsigned number = take_register(loop);
    read_into(loop, id, number);
    loop->pinned |= 1u << number;
    return number;
}

// The result takes the place of the addend, or of a factor if only that is needed no more.
static void emit_fused(Loop *loop, WgNodeId id) {
    const WgVectorOperation *operation = operation_of(loop, id);
    WgNodeId a = operation->in[0], b = operation->in[1], c = operation->in[2];
    for (unsigned i = 0; i < 3; i++)
        if (loop->nodes[operation->in[i]].in_register)
            fetch(loop, operation->in[i]);
    bool keeps_addend = use_after(loop, operation, c) != NEVER;
    bool a_ends = use_after(loop, operation, a) == NEVER, b_ends = use_after(loop, operation, b) == NEVER;
    bool replaces_factor = keeps_addend && (a_ends || b_ends);
    if (replaces_factor ? !a_ends : lies_in_memory(loop, a)) {
        a = operation->in[1];
        b = operation->in[0];
    }
    unsigned result = fetch_to_overwrite(loop, operation, replaces_factor ? a : c);
    WgArgument second = whole(loop, fetch(loop, replaces_factor ? b : a));
    WgNodeId last = replaces_factor ? c : b;
    WgArgument third =
        operation->immediate ? whole(loop, fetch(loop, last)) : fetch_or_address(loop, operation, last);
    pass_inputs(loop, operation);
    hold(loop, id, result);
    ZydisMnemonic onto_factor =
        operation->op == WG_V_FMA_F32 ? ZYDIS_MNEMONIC_VFMADD213PS : ZYDIS_MNEMONIC_VFMADD213PD;
    ZydisMnemonic mnemonic = replaces_factor ? onto_factor : mnemonic_of(loop, operation);
    if (operation->immediate)
        wg_emit_rounding(loop->assembler, mnemonic, ZYDIS_ROUNDING_MODE_RN + operation->immediate,
                         WG_ARGUMENTS(whole(loop, result), WG_X86(K0), second, third));
    else
        emit_vector(loop, mnemonic, WG_ARGUMENTS(whole(loop, result), second, third));
}

static void emit_masked_load(Loop *loop, WgNodeId id) {
    const WgVectorOperation *operation = operation_of(loop, id);
    WgArgument mask =
        loop->is_avx512 ? fetch_mask(loop, operation->in[0]) : whole(loop, fetch(loop, operation->in[0]));
    WgArgument result = whole(loop, place_result(loop, id));
    WgArgument memory = address_of(loop, operation, loop->vector_bytes);
    if (loop->is_avx512)
        wg_emit_zeroing(loop->assembler, ZYDIS_MNEMONIC_VMOVUPS, WG_ARGUMENTS(result, mask, memory));
    else
        WG_EMIT(loop->assembler, VMASKMOVPS, result, mask, memory);
}

static void emit_store(Loop *loop, WgNodeId id) {
    const WgVectorOperation *operation = operation_of(loop, id),
                            *target = operation_of(loop, operation->in[1]);
    Whereabouts *old = &loop->nodes[operation->in[1]];
    if (old->next_use != NEVER)
        fetch(loop, operation->in[1]);
    WgArgument value = loop->is_avx512 && operation->op == WG_V_STORE_BITS
                           ? fetch_mask(loop, operation->in[0])
                           : whole(loop, fetch(loop, operation->in[0]));
    old->is_overwritten = true;
    pass_inputs(loop, operation);
    if (operation->op == WG_V_STORE_LANES) {
        EMIT_VECTOR(loop, VMOVUPS, address_of(loop, target, loop->vector_bytes), value);
    } else if (loop->is_avx512) {
        WG_EMIT(loop->assembler, KMOVW, address_of(loop, target, 2), value);
    } else {
        WG_EMIT(loop->assembler, VMOVMSKPS, WG_X86(EAX), value);
        WG_EMIT(loop->assembler, MOV, address_of(loop, target, 1), WG_X86(AL));
    }
}

static void find_uses(Loop *loop, const WgVectorSchedule *schedule) {
    for (size_t id = 0; id < loop->graph->nodes.count; id++)
        loop->nodes[id].next_use = NEVER;
    for (uint32_t place = schedule->count; place--;) {
        const WgVectorOperation *operation = operation_of(loop, schedule->order[place]);
        for (unsigned i = 0; i < input_count(operation); i++)
            loop->later_uses[place][i] = loop->nodes[operation->in[i]].next_use;
        for (unsigned i = 0; i < input_count(operation); i++)
            loop->nodes[operation->in[i]].next_use = (uint16_t)place;
    }
}

static void emit_turn(Loop *loop, const WgVectorSchedule *schedule) {
    find_uses(loop, schedule);
    for (loop->place = 0; loop->place < schedule->count; loop->place++) {
        WgNodeId id = schedule->order[loop->place];
        const WgVectorOperation *operation = operation_of(loop, id);
        loop->pinned = 0;
        if (operation->op == WG_V_FETCH)
            WG_EMIT(loop->assembler, PREFETCHT0, address_of(loop, operation, 1));
        else if (wg_is_store(wg_node(loop->graph, id)))
            emit_store(loop, id);
        else if (operation->op == WG_V_MASKED_MEMORY)
            emit_masked_load(loop, id);
        else if (encodings[operation->op].shape == SELECTION)
            emit_selection(loop, id);
        else if (encodings[operation->op].shape == FUSED)
            emit_fused(loop, id);
        else if (!emit_mask_logic(loop, id))
            emit_regular(loop, id);
        release_spills(loop, operation);
    }
}

// r15 counts the bytes of the mask, 32 at a time, and ebp has a bit for each of those at which a turn is
// still to start.
static void emit_turns(Loop *loop, const WgPlan *plan) {
    static const struct {
        ZydisMnemonic comparison;
        int32_t starts;
    } by_bytes[] = {[1] = {ZYDIS_MNEMONIC_VPCMPEQB, -1},
                    [2] = {ZYDIS_MNEMONIC_VPCMPEQW, 0x55555555},
                    [4] = {ZYDIS_MNEMONIC_VPCMPEQD, 0x11111111}};
    WgAssembler *assembler = loop->assembler;
    uint32_t bytes = plan->parts * plan->graph.lanes / 8;
    WG_EMIT(assembler, XOR, WG_X86(R15D), WG_X86(R15D));
    size_t next_warps = wg_here(assembler);
    WgArgument mask =
        wg_indexed(WG_BLOCK_REGISTER, ZYDIS_REGISTER_R15, 1, plan->mask_offset + offsetof(WgMask, lanes), 32);
    WG_EMIT(assembler, VPXOR, WG_X86(XMM0), WG_X86(XMM0), WG_X86(XMM0));
    wg_emit(assembler, by_bytes[bytes].comparison, WG_ARGUMENTS(WG_X86(YMM0), WG_X86(YMM0), mask));
    WG_EMIT(assembler, VPMOVMSKB, WG_X86(EBP), WG_X86(YMM0));
    WG_EMIT(assembler, NOT, WG_X86(EBP));
    WG_EMIT(assembler, AND, WG_X86(EBP), wg_immediate(by_bytes[bytes].starts));
    size_t if_none = wg_jump_ahead(assembler, ZYDIS_MNEMONIC_JZ), next_turn = wg_here(assembler);
    WG_EMIT(assembler, TZCNT, WG_X86(ECX), WG_X86(EBP));
    WG_EMIT(assembler, ADD, WG_X86(ECX), WG_X86(R15D));
    WG_EMIT(assembler, MOV, WG_X86(EDX), WG_X86(ECX));
    WG_EMIT(assembler, SHL, WG_X86(EDX), wg_immediate(5));
    emit_turn(loop, &plan->schedule);
    WG_EMIT(assembler, BLSR, WG_X86(EBP), WG_X86(EBP));
    wg_jump_to(assembler, ZYDIS_MNEMONIC_JNZ, next_turn);
    wg_land(assembler, if_none);
    WG_EMIT(assembler, ADD, WG_X86(R15D), wg_immediate(32));
    WG_EMIT(assembler, MOV, WG_X86(ECX), WG_X86(R15D));
    WG_EMIT(assembler, SHR, WG_X86(ECX), wg_immediate(2));
    WG_EMIT(assembler, MOV, WG_X86(EAX),
            wg_memory_at(WG_BLOCK_REGISTER, plan->mask_offset + offsetof(WgMask, warps), 4));
    WG_EMIT(assembler, SHR, WG_X86(RAX), WG_X86(CL));
    wg_jump_to(assembler, ZYDIS_MNEMONIC_JNZ, next_warps);
    wg_emit(assembler, ZYDIS_MNEMONIC_VZEROUPPER, NULL, 0);
}

const void *wg_keep_constants(WgPlan *plan, WgArena *arena, WgCell *lane_bits) {
    uint32_t words[WG_MOST_VECTOR_LANES];
    for (uint32_t lane = 0; lane < WG_MOST_VECTOR_LANES; lane++)
        words[lane] = 1u << lane;
    WgDataflow *graph = &plan->graph;
    WgNodeId constant = wg_constant_words(graph, words);
    *lane_bits = wg_node(graph, constant)->operation.cell;
    return graph->failed
               ? NULL
               : wg_arena_copy(arena, graph->constants.items, graph->constants.count, sizeof *words);
}

void wg_emit_loop(WgAssembler *assembler, const WgPlan *plan, WgCell lane_bits) {
    if (!plan->schedule.count)
        return;
    uint32_t lanes = plan->graph.lanes;
    Loop loop = {.assembler = assembler,
                 .graph = &plan->graph,
                 .is_avx512 = wg_has_avx512(&plan->graph),
                 .free_masks = 0xfc,
                 .vector_bytes = 4 * lanes,
                 .register_count = 2 * lanes,
                 .lane_bits = lane_bits,
                 .nodes = calloc(plan->graph.nodes.count, sizeof *loop.nodes),
                 .later_uses = calloc(plan->schedule.count, sizeof *loop.later_uses)};
    if (loop.nodes && loop.later_uses)
        emit_turns(&loop, plan);
    else
        assembler->failed = true;
    free(loop.nodes);
    free(loop.later_uses);
}

size_t wg_emit_pass(WgAssembler *assembler, WgPlan *plan, WgArena *arena) {
    WgCell lane_bits;
    const void *constants = wg_keep_constants(plan, arena, &lane_bits);
    size_t entry = wg_here(assembler);
    assembler->failed |= !constants;
    wg_emit(assembler, ZYDIS_MNEMONIC_ENDBR64, NULL, 0);
    wg_save_registers(assembler);
    WG_EMIT(assembler, MOV, wg_register(WG_BLOCK_REGISTER), WG_X86(RDI));
    WG_EMIT(assembler, MOV, wg_register(WG_VALUES_REGISTER), WG_X86(RSI));
    WG_EMIT(assembler, MOV, wg_register(WG_SCRATCH_REGISTER), WG_X86(RDX));
    wg_set_address(assembler, WG_CONSTANTS_REGISTER, (uintptr_t)constants);
    wg_emit_loop(assembler, plan, lane_bits);
    wg_restore_registers(assembler);
    wg_emit(assembler, ZYDIS_MNEMONIC_RET, NULL, 0);
    return entry;
}
