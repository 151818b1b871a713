// ld, ldu and st, in every space.
#include "sim/ops/memory/load_store.h"

#include "sim/fast/store_order.h"
#include "sim/machine/grid.h"
#include "sim/machine/memory/local.h"
#include "sim/machine/memory/provenance.h"
#include "sim/machine/op.h"
#include "sim/machine/registers/implicit_flow.h"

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

static inline uint64_t extend(uint64_t bits, WgElement element) {
    return element.is_signed ? (uint64_t)wg_sign_extend(bits, 8u * element.bytes) : bits;
}

static inline uint64_t read_element(const uint8_t *bytes, WgElement element) {
    const uint8_t *from = bytes + element.offset;
    uint64_t bits = element.bytes == 4   ? *(const uint32_t *)from
                    : element.bytes == 8 ? *(const uint64_t *)from
                    : element.bytes == 2 ? *(const uint16_t *)from
                                         : *from;
    bits = extend(bits, element);
    return element.wide ? bits : (uint32_t)bits;
}

static __attribute__((noinline)) void load_by_thread(WgBlock *block, const WgMove *move, const WgSpan *span) {
    WG_EACH_THREAD (thread, span->mask) {
        _Alignas(16) uint8_t bytes[WIDEST_ACCESS] = {0};
        if (span->memory)
            copy_indivisibly(bytes, wg_span_bytes(span, thread), span->bytes);
        for (uint32_t i = 0; i < move->count; i++)
            wg_set_lane(&block->values[move->slots[i]], thread, read_element(bytes, move->elements[i]));
    }
}

static void load_lanes(WgBlock *block, const WgMove *move, const WgSpan *span) {
    const WgMoveLoops *moves = block->worker->moves;
    uint32_t *lanes[WG_MOST_ELEMENTS];
    for (uint32_t i = 0; i < move->count; i++)
        lanes[i] = wg_open_lanes(block, &block->values[move->slots[i]]);
    if (!move->vectors || !span->memory || (span->space == WG_GLOBAL && move->transfer.order != WG_WEAK))
        load_by_thread(block, move, span);
    else if (move->is_word_vector)
        moves->load_vectors(lanes, span);
    else
        for (uint32_t i = 0; i < move->count; i++) {
            WgElement element = move->elements[i];
            element.spoils =
                span->pads_offsets && !wg_is_live_in_others(block, &block->values[move->slots[i]]);
            moves->load(lanes[i], span, element);
        }
}

static void load_uniform(WgBlock *block, const WgMove *move, const uint8_t *bytes) {
    for (uint32_t i = 0; i < move->count; i++)
        wg_write_offsets(block, &block->values[move->slots[i]], &wg_uniform,
                         read_element(bytes, move->elements[i]));
}

static __attribute__((noinline)) void load_taints(WgBlock *block, const WgOp *op, const WgSpan *span) {
    const WgMove *move = op->detail;
    WgMask undefined;
    wg_find_undefined_threads(span, &undefined);
    WG_EACH_THREAD (thread, &undefined) {
        uint32_t address = wg_span_address(span, thread);
        for (uint32_t i = 0; i < move->count; i++) {
            WgElement element = move->elements[i];
            WgTaint taint =
                wg_load_taint(block, op, thread, span->storage, address + element.offset, element.bytes);
            taint.bits = extend(taint.bits, element);
            wg_set_taint(block, &block->values[move->slots[i]], thread, taint);
        }
    }
}

// Pointers pass through local memory as arguments, and in code that was not optimised.
static __attribute__((noinline)) void load_provenances(WgBlock *block, const WgMove *move,
                                                       const WgSpan *span) {
    WgProvenance provenances[WG_MAX_THREADS];
    for (uint32_t i = 0; i < move->count; i++) {
        WG_EACH_THREAD (thread, span->mask)
            provenances[thread] =
                span->storage->provenances[(wg_span_address(span, thread) + move->elements[i].offset) / 4];
        wg_set_provenances(block, &block->values[move->slots[i]], provenances);
    }
}

void wg_load_span(WgBlock *block, const WgOp *op, const WgSpan *span, void *context) {
    (void)context;
    const WgMove *move = op->detail;
    bool whole = span->mask == block->mask;
    block->cluster->global_polls += op->polls && span->space == WG_GLOBAL;
    if (whole && move->lane_offsets && span->lowest == span->highest &&
        (span->space == WG_SHARED || move->transfer.order == WG_WEAK))
        load_uniform(block, move, span->memory + span->lowest);
    else
        load_lanes(block, move, span);

    if (span->storage && span->storage->has_provenances && move->elements[0].bytes >= 4 &&
        (whole || wg_mask_equal(span->mask, block->mask)))
        load_provenances(block, move, span);
    else
        for (uint32_t i = 0; i < move->count; i++)
            wg_set_provenance(block, &block->values[move->slots[i]], WG_NO_PROVENANCE);
    if (block->pointers.highest && move->elements[0].bytes == 8)
        wg_load_pointers(block, move, span);
    if (span->storage && !wg_span_is_defined(block, op, span))
        load_taints(block, op, span);
}

void wg_run_load(WgBlock *block, const WgOp *op) {
    const WgMove *move = op->detail;
    WgTransfer transfer = move->transfer;
    transfer.mask = block->mask;
    transfer.address = &block->values[move->address];
    wg_visit_memory(block, op, &transfer, wg_load_span, NULL);
}

// A parameter of the kernel by name, whose bounds decoding has checked.
static void run_load_parameter(WgBlock *block, const WgOp *op) {
    const WgMove *move = op->detail;
    for (uint32_t i = 0; i < move->count; i++)
        wg_set_provenance(block, &block->values[move->slots[i]], WG_NO_PROVENANCE);
    load_uniform(block, move, block->worker->grid->parameters.bytes + move->transfer.offset);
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
            const uint32_t *lanes = (const uint32_t *)wg_input_warp(input, warp) + upper;
            uint32_t *words = room + warp * WG_WARP_SIZE;
            for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++)
                words[lane] = (words[lane] & earlier) | (lanes[lane * step] & bits) << shift;
        }
    }
    return room;
}

static void store_bytes(WgBlock *block, const WgMove *move, const WgSpan *span) {
    if (!move->vectors || (span->space == WG_GLOBAL && move->transfer.order != WG_WEAK)) {
        WG_EACH_STORING_THREAD (thread, span->mask, span->bytes) {
            _Alignas(16) uint8_t bytes[WIDEST_ACCESS] = {0};
            gather_bytes(&(WgStoring){block, move}, thread, bytes);
            copy_indivisibly(wg_span_bytes(span, thread), bytes, span->bytes);
        }
        return;
    }
    WgWarpRun run = {0, wg_warps_end(span->mask->warps)};
    WgWarpsInput sources[WG_MOST_ELEMENTS];
    for (uint32_t i = 0; i < move->count; i++) {
        WgElement element = move->elements[i];
        sources[i] = wg_read_warps(block, &block->values[move->slots[i]], run, element.wide ? 8 : 4);
        if (!move->is_word_vector)
            block->worker->moves->store(sources[i].lanes, sources[i].stride, span, element);
    }
    if (move->is_word_vector)
        block->worker->moves->store_vectors(sources, span);
}

static __attribute__((noinline)) void store_taints(WgBlock *block, const WgOp *op, const WgSpan *span) {
    const WgMove *move = op->detail;
    for (uint32_t i = 0; i < move->count; i++) {
        const WgValue *value = &block->values[move->slots[i]];
        WgElement element = move->elements[i];
        if (!span->storage)
            wg_check_use(block, op, WG_USE_GLOBAL_STORE, value, wg_low_bits(8u * element.bytes), span->mask);
        else if (value->tainted & span->mask->warps || wg_any_undecided(block))
            WG_EACH_STORING_THREAD (thread, span->mask, span->bytes)
                wg_store_taint(block, span->storage, wg_span_address(span, thread) + element.offset,
                               element.bytes, wg_stored_taint(block, value, thread));
    }
}

static __attribute__((noinline)) void store_provenances(WgBlock *block, const WgMove *move,
                                                        const WgSpan *span) {
    for (uint32_t i = 0; i < move->count; i++) {
        const WgValue *value = &block->values[move->slots[i]];
        if (!span->storage->has_provenances && (!value->provenance || !wg_local_start_provenances(block)))
            continue;
        WG_EACH_THREAD (thread, span->mask)
            span->storage->provenances[(wg_span_address(span, thread) + move->elements[i].offset) / 4] =
                wg_provenance(value, thread);
    }
}

void wg_store_span(WgBlock *block, const WgOp *op, const WgSpan *span, void *context) {
    (void)context;
    if (!span->memory)
        return;
    store_bytes(block, op->detail, span);
    if (span->storage)
        wg_define_span(block, op, span);
    if (block->tainted)
        store_taints(block, op, span);
    if (span->space == WG_LOCAL)
        store_provenances(block, op->detail, span);
    else if (((const WgMove *)op->detail)->elements[0].bytes == 8 && block->observer)
        wg_store_pointers(block, op->detail, span);
}

void wg_run_store(WgBlock *block, const WgOp *op) {
    const WgMove *move = op->detail;
    WgStoring storing = {block, move};
    WgTransfer transfer = move->transfer;
    transfer.mask = block->mask;
    transfer.address = &block->values[move->address];
    transfer.stored_context = &storing;
    block->cluster->changes += transfer.order != WG_WEAK;
    wg_visit_memory(block, op, &transfer, wg_store_span, NULL);
}

static bool decode_elements(const WgDecoder *decoder, const WgOp *op, WgSlots data, WgMove *move) {
    WgType type = op->instruction->types[0];
    uint32_t type_bytes = wg_type_bits(type) / 8, bytes = WG_MIN(type_bytes, 8);
    move->transfer.bytes = type_bytes * op->instruction->vector_size;
    move->count = data.count;
    if (!bytes || data.count > WG_MOST_ELEMENTS || data.count * bytes != move->transfer.bytes ||
        move->transfer.bytes > WIDEST_ACCESS)
        return false;
    move->is_word_vector = bytes == 4 && (data.count == 2 || data.count == 4);
    for (uint32_t i = 0; i < data.count; i++) {
        uint32_t slot = move->slots[i] = data.slots[i];
        WgSlotClass slot_class = wg_decoded_class(decoder, slot);
        bool is_literal = slot >= decoder->routine->flow.slot_count && move->transfer.kind == WG_WRITE &&
                          slot_class == WG_SLOT_WIDE;
        bool wide = is_literal ? bytes == 8 : slot_class == WG_SLOT_WIDE;
        if (slot_class == WG_SLOT_PREDICATE || (bytes == 8 && !wide))
            return false;
        move->elements[i] = (WgElement){i * bytes, (uint8_t)bytes, wg_type_is_signed(type), wide, false};
        move->is_word_vector &= !wide;
    }
    return true;
}

// Turns the offset into one from the start of the parameters, if the access is to a named one and within
// them.
static bool names_parameter(const WgDecoder *decoder, WgMove *move) {
    uint32_t first_binding = decoder->routine->flow.slot_count;
    if (move->address < first_binding)
        return false;
    const WgBinding *binding = &decoder->bindings.items[move->address - first_binding];
    uint64_t offset = binding->value + move->transfer.offset,
             size = decoder->routine->function->parameter_bytes;
    if (binding->kind != WG_BIND_PARAMETER || offset % move->transfer.bytes || offset >= size ||
        move->transfer.bytes > size - offset)
        return false;
    move->transfer.offset = offset;
    return true;
}

static WgHandler *choose_handler(const WgDecoder *decoder, WgMove *move) {
    const WgTransfer *transfer = &move->transfer;
    bool stores = transfer->kind == WG_WRITE;
    if (move->lane_offsets && !stores && names_parameter(decoder, move))
        return run_load_parameter;
    WgHandler *fast = move->lane_offsets ? wg_choose_fast_access(move) : NULL;
    return fast ? fast : stores ? wg_run_store : wg_run_load;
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
    move->vectors = decoder->program->fast_paths & WG_FAST_VECTORS;
    move->lane_offsets = decoder->program->fast_paths & WG_FAST_LANE_OFFSETS;
    if (!decode_elements(decoder, op, op->operands[1 - address], move))
        return wg_decode_refuse(decoder, op);
    decoder->program->polls |=
        op->polls && move->transfer.space != WG_SHARED && move->transfer.space != WG_SHARED_CLUSTER;
    op->handler = choose_handler(decoder, move);
    return true;
}
