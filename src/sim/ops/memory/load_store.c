#include "sim/ops/memory/load_store.h"

#include "sim/machine/memory/store_order.h"
#include "sim/machine/provenance/provenance.h"

enum { WIDEST_ACCESS = 32 };

// Other processor threads may be at the same bytes, and must see them change all at once.
static void copy_indivisibly(void *to, const void *from, uint32_t bytes) {
    typedef uint32_t Quad __attribute__((vector_size(16)));
    switch (bytes) {
    case 1:
        __atomic_store_n((uint8_t *)to, __atomic_load_n((const uint8_t *)from, __ATOMIC_ACQUIRE),
                         __ATOMIC_RELEASE);
        break;
    case 2:
        __atomic_store_n((uint16_t *)to, __atomic_load_n((const uint16_t *)from, __ATOMIC_ACQUIRE),
                         __ATOMIC_RELEASE);
        break;
    case 4:
        __atomic_store_n((uint32_t *)to, __atomic_load_n((const uint32_t *)from, __ATOMIC_ACQUIRE),
                         __ATOMIC_RELEASE);
        break;
    case 8:
        __atomic_store_n((uint64_t *)to, __atomic_load_n((const uint64_t *)from, __ATOMIC_ACQUIRE),
                         __ATOMIC_RELEASE);
        break;
    case 16: *(volatile Quad *)to = *(const volatile Quad *)from; break;
    default: memcpy(to, from, bytes);
    }
}

void wg_load_by_thread(WgBlock *block, const WgMove *move, const WgSpan *span) {
    for (uint32_t i = 0; i < move->count; i++)
        wg_open_lanes(block, &block->values[move->slots[i]]);
    WG_EACH_THREAD (thread, span->mask) {
        _Alignas(16) uint8_t bytes[WIDEST_ACCESS] = {0};
        if (span->memory)
            copy_indivisibly(bytes, wg_span_bytes(span, thread), span->bytes);
        for (uint32_t i = 0; i < move->count; i++)
            wg_set_lane(&block->values[move->slots[i]], thread, wg_read_element(bytes, move->elements[i]));
    }
}

void wg_finish_load(WgBlock *block, const WgOp *op, const WgSpan *span) {
    block->cluster->global_polls += op->polls && span->space == WG_GLOBAL;
    wg_load_provenances(block, op->detail, span);
    if (!wg_span_is_defined(block, op, span))
        wg_load_taints(block, op, span);
}

static void gather_bytes(const WgStoring *storing, uint32_t thread, uint8_t *bytes) {
    const WgMove *move = storing->move;
    for (uint32_t i = 0; i < move->count; i++) {
        uint64_t bits = wg_lane(&storing->block->values[move->slots[i]], thread);
        memcpy(bytes + move->elements[i].offset, &bits, move->elements[i].bytes);
    }
}

static void tell_stored(const WgAccess *access, uint32_t thread, uint8_t *bytes) {
    gather_bytes(access->stored_context, thread, bytes);
}

// Two loops, so that compilers make vector instructions of each.
static void take_halves(uint32_t *restrict words, const uint64_t *restrict lanes, bool upper) {
    if (upper)
        for (size_t lane = 0; lane < WG_WARP_SIZE; lane++)
            words[lane] = (uint32_t)(lanes[lane] >> 32);
    else
        for (size_t lane = 0; lane < WG_WARP_SIZE; lane++)
            words[lane] = (uint32_t)lanes[lane];
}

static const uint32_t *tell_stored_words(const WgAccess *access, uint32_t word, uint32_t *room) {
    const WgStoring *storing = access->stored_context;
    const WgMove *move = storing->move;
    WgWarpRun run = {0, wg_warps_end(access->mask->warps)};
    uint32_t bytes = move->elements[0].bytes, first = 4 * word / bytes;
    for (uint32_t i = first; i < move->count && i * bytes < 4 * word + 4; i++) {
        bool wide = move->elements[i].wide;
        WgWarpsInput input =
            wg_read_warps(storing->block, &storing->block->values[move->slots[i]], run, wide ? 8 : 4);
        if (!wide && input.stride && (bytes == 4 || move->count == 1))
            return input.lanes;
        uint32_t step = wide ? 2 : 1, upper = bytes == 8 && word % 2, shift = 8 * (i * bytes % 4);
        uint32_t bits = (uint32_t)wg_low_bits(8 * bytes), earlier = i == first ? 0 : UINT32_MAX;
        WG_EACH_BIT (warp, access->mask->warps) {
            const uint32_t *lanes = (const uint32_t *)wg_input_warp(input, warp);
            uint32_t *words = room + warp * WG_WARP_SIZE;
            if (bytes == 8)
                take_halves(words, wg_input_warp(input, warp), upper);
            else
                for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++)
                    words[lane] = (words[lane] & earlier) | (lanes[lane * step] & bits) << shift;
        }
    }
    return room;
}

void wg_store_by_thread(WgBlock *block, const WgMove *move, const WgSpan *span) {
    WG_EACH_STORING_THREAD (thread, span->mask, span->bytes) {
        _Alignas(16) uint8_t bytes[WIDEST_ACCESS] = {0};
        gather_bytes(&(WgStoring){block, move}, thread, bytes);
        copy_indivisibly(wg_span_bytes(span, thread), bytes, span->bytes);
    }
}

void wg_finish_store(WgBlock *block, const WgOp *op, const WgSpan *span) {
    wg_define_span(block, op, span);
    if (block->tainted)
        wg_store_taints(block, op, span);
    wg_store_provenances(block, op->detail, span);
}

static void move_span(WgBlock *block, const WgOp *op, const WgSpan *span, void *context) {
    (void)context;
    const WgMove *move = op->detail;
    if (move->transfer.kind == WG_READ) {
        wg_load_by_thread(block, move, span);
        wg_finish_load(block, op, span);
    } else if (span->memory) {
        wg_store_by_thread(block, move, span);
        wg_finish_store(block, op, span);
    }
}

void wg_run_move(WgBlock *block, const WgOp *op, WgSpanVisitor *visitor) {
    WgMoving moving;
    const WgTransfer *transfer = wg_start_move(block, op, &moving);
    block->cluster->changes += transfer->kind == WG_WRITE && transfer->order != WG_WEAK;
    wg_visit_memory(block, op, transfer, visitor, NULL);
}

static void run_move(WgBlock *block, const WgOp *op) {
    wg_run_move(block, op, move_span);
}

static bool decode_elements(const WgDecoder *decoder, const WgOp *op, WgSlots data, WgMove *move) {
    WgType type = op->instruction->types[0];
    uint32_t type_bytes = wg_type_bits(type) / 8, bytes = WG_MIN(type_bytes, 8);
    move->transfer.bytes = type_bytes * op->instruction->vector_size;
    move->count = data.count;
    if (!bytes || data.count > WG_MOST_ELEMENTS || data.count * bytes != move->transfer.bytes ||
        move->transfer.bytes > WIDEST_ACCESS)
        return false;
    for (uint32_t i = 0; i < data.count; i++) {
        uint32_t slot = move->slots[i] = data.slots[i];
        WgSlotClass slot_class = wg_decoded_class(decoder, slot);
        bool is_literal = slot >= decoder->routine->flow.slot_count && move->transfer.kind == WG_WRITE &&
                          slot_class == WG_SLOT_WIDE;
        bool wide = is_literal ? bytes == 8 : slot_class == WG_SLOT_WIDE;
        if (slot_class == WG_SLOT_PREDICATE || (bytes == 8 && !wide))
            return false;
        move->elements[i] = (WgElement){i * bytes, (uint8_t)bytes, wg_type_is_signed(type), wide};
    }
    return true;
}

bool wg_decode_load_store(WgDecoder *decoder, WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    WgMove *move = wg_decode_detail(decoder, op, sizeof *move);
    if (!move)
        return false;
    bool stores = wg_instruction_is(instruction, WG_OP_ST);
    unsigned address = stores ? 0 : 1;
    move->transfer = (WgTransfer){
        .space = wg_decode_space(decoder, op, address),
        .kind = stores ? WG_WRITE : WG_READ,
        .order = instruction->order,
        .scope = instruction->scope,
        .offset = instruction->operands[address].value,
        .stored = stores ? tell_stored : NULL,
        .stored_words = stores ? tell_stored_words : NULL,
    };
    move->address = op->operands[address].slots[0];
    if (!decode_elements(decoder, op, op->operands[1 - address], move))
        return wg_decode_refuse(decoder, op);
    decoder->program->polls |=
        op->polls && move->transfer.space != WG_SHARED && move->transfer.space != WG_SHARED_CLUSTER;
    op->kind = WG_KIND_MOVE;
    op->handler = run_move;
    return true;
}
