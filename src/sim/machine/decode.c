#include "sim/machine/decode.h"

void *wg_decode_allocate(WgDecoder *decoder, size_t count, size_t item_size) {
    void *items = wg_arena_alloc(&decoder->program->arena, count, item_size);
    if (!items)
        wg_out_of_memory(decoder->error);
    return items;
}

void *wg_decode_detail(WgDecoder *decoder, WgOp *op, size_t size) {
    return op->detail = wg_decode_allocate(decoder, 1, size);
}

bool wg_decode_binding(WgDecoder *decoder, WgBinding binding, uint32_t *slot) {
    uintptr_t number = (uintptr_t)wg_map_get(&decoder->binding_slots, &binding, sizeof binding);
    if (!number) {
        number = decoder->bindings.count + 1;
        if (!WG_PUSH(&decoder->bindings, binding) ||
            !wg_map_put(&decoder->binding_slots, &binding, sizeof binding, (void *)number))
            return wg_out_of_memory(decoder->error);
    }
    *slot = decoder->routine->flow.slot_count + (uint32_t)number - 1;
    return true;
}

const WgBinding *wg_decoded_binding(const WgDecoder *decoder, uint32_t slot) {
    uint32_t first = decoder->routine->flow.slot_count;
    return slot < first ? NULL : &decoder->bindings.items[slot - first];
}

WgSlotClass wg_decoded_class(const WgDecoder *decoder, uint32_t slot) {
    const WgBinding *binding = wg_decoded_binding(decoder, slot);
    return binding ? binding->slot_class : decoder->routine->flow.slot_classes[slot];
}

// No other space has accesses of 32 bytes, or vector atomics, even by a generic address.
static bool is_only_for_global(const WgInstruction *access) {
    bool is_atomic = access->opcode->access == WG_UPDATES;
    return access->vector_size > 1 &&
           (is_atomic || access->vector_size * wg_type_bits(access->types[0]) > 128);
}

WgSpace wg_decode_space(const WgDecoder *decoder, const WgOp *op, unsigned address_operand) {
    WgSpace space = op->instruction->space;
    const WgBinding *named = wg_decoded_binding(decoder, op->operands[address_operand].slots[0]);
    if (space == WG_GENERIC && is_only_for_global(op->instruction))
        return WG_GLOBAL;
    if (named && named->kind == WG_BIND_FRAME_ADDRESS)
        return WG_LOCAL;
    if (named && named->kind == WG_BIND_SHARED_ADDRESS && space == WG_GENERIC)
        return WG_SHARED;
    if (space == WG_PARAM)
        return decoder->routine->function->is_kernel ? WG_GLOBAL : WG_LOCAL;
    return space;
}

bool wg_decode_refuse(WgDecoder *decoder, const WgOp *op) {
    return wg_instruction_fail(op->instruction, decoder->error, "this form of `%s` is not supported",
                               op->instruction->opcode->name);
}
