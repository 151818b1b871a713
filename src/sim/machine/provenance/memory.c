// Provenance where it meets memory: the arrays of a stack frame, and pointers that are stored and loaded.
//
// PTX has one array, the depot, for all of a function's local variables. But the compiler takes the address
// of each by `add.u64 %rd, %SP, OFFSET`, and reaches inside one only by later additions. So those offsets are
// the variables' starts, and each variable ends before the next.
#include "sim/machine/memory/local.h"
#include "sim/machine/provenance/provenance.h"

#include <stdlib.h>

// ---- Local arrays ----

static bool takes_local_address(const WgInstruction *instruction) {
    const WgOperand *operands = instruction->operands;
    if (!wg_instruction_is(instruction, WG_OP_ADD) || operands[1].kind != WG_OPERAND_REGISTER ||
        operands[2].kind != WG_OPERAND_INTEGER)
        return false;
    const char *base = instruction->function->registers[operands[1].index].name;
    return strcmp(base, "%SP") == 0 || strcmp(base, "%SPL") == 0;
}

static const WgVariable *find_depot(const WgModule *module, const WgFunction *function) {
    for (uint32_t i = 0; i < module->variable_count; i++) {
        const WgVariable *variable = module->variables[i];
        if (variable->owner == function && variable->space == WG_LOCAL &&
            strncmp(variable->name, "__local_depot", strlen("__local_depot")) == 0)
            return variable;
    }
    return NULL;
}

static int by_start(const void *left, const void *right) {
    const WgLocalArray *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

bool wg_decode_local_arrays(WgDecoder *decoder) {
    WgRoutine *routine = decoder->routine;
    const WgFunction *function = routine->function;
    uint32_t count = 0;
    for (uint32_t i = 0; i < function->instruction_count; i++)
        count += takes_local_address(&function->instructions[i]);
    const WgVariable *depot = count ? find_depot(decoder->program->module, function) : NULL;
    if (!depot)
        return true;
    WgLocalArray *arrays = wg_arena_alloc(&decoder->program->arena, count, sizeof *arrays);
    if (!arrays)
        return wg_out_of_memory(decoder->error);
    count = 0;
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const WgInstruction *instruction = &function->instructions[i];
        if (takes_local_address(instruction) && instruction->operands[2].value < depot->size)
            arrays[count++].start = depot->offset + (uint32_t)instruction->operands[2].value;
    }
    qsort(arrays, count, sizeof *arrays, by_start);
    uint32_t kept = 0,
             room = WG_AMBIGUOUS_PROVENANCE - WG_FIRST_LOCAL_PROVENANCE - decoder->program->local_array_count;
    for (uint32_t i = 0; i < count; i++)
        if (!kept || arrays[i].start != arrays[kept - 1].start)
            arrays[kept++] = arrays[i];
    for (uint32_t i = 0; i < kept; i++)
        arrays[i].end = i + 1 < kept ? arrays[i + 1].start : depot->offset + (uint32_t)depot->size;
    routine->local_arrays = arrays;
    routine->local_array_count = WG_MIN(kept, room);
    routine->first_local_array = WG_FIRST_LOCAL_PROVENANCE + decoder->program->local_array_count;
    routine->depot_offset = depot->offset;
    decoder->program->local_array_count += routine->local_array_count;
    return true;
}

WgProvenance wg_local_provenance(const WgDecoder *decoder, const WgInstruction *instruction) {
    const WgRoutine *routine = decoder->routine;
    if (!routine->local_array_count || !takes_local_address(instruction))
        return WG_NO_PROVENANCE;
    for (uint32_t i = 0; i < routine->local_array_count; i++)
        if (routine->local_arrays[i].start == routine->depot_offset + instruction->operands[2].value)
            return (WgProvenance)(routine->first_local_array + i);
    return WG_NO_PROVENANCE;
}

// Where an array lies in the threads' stacks. In a recursion it has a place in each frame, and the one
// nearest to `address` counts. Empty when there is no such array, or its function has returned.
static WgLocalArray place_array(const WgBlock *block, WgProvenance provenance, int64_t address) {
    WgLocalArray nearest = {0};
    int64_t least = INT64_MAX;
    for (const WgFrame *frame = block->frame; frame; frame = frame->caller) {
        uint32_t index = provenance - frame->routine->first_local_array;
        if (index >= frame->routine->local_array_count)
            continue;
        const WgLocalArray *array = &frame->routine->local_arrays[index];
        WgLocalArray placed = {frame->local_start + array->start, frame->local_start + array->end};
        int64_t distance = WG_MAX(placed.start - address, address + 1 - placed.end);
        if (distance < least) {
            least = distance;
            nearest = placed;
        }
    }
    return nearest;
}

static bool stays_inside(WgLocalArray array, uint32_t lowest, uint32_t highest, uint32_t bytes) {
    return !array.end || (lowest >= array.start && highest + bytes <= array.end);
}

void wg_check_local_span(WgBlock *block, const WgOp *op, const WgTransfer *transfer, const WgSpan *span) {
    WgProvenance provenance = transfer->address->provenance;
    uint32_t lowest = span->base + (uint32_t)span->lowest, highest = span->base + (uint32_t)span->highest;
    if (provenance != WG_MIXED_PROVENANCE &&
        stays_inside(place_array(block, provenance, lowest), lowest, highest, span->bytes))
        return;
    WgFault fault = {.kind = WG_FAULT_LOCAL_OVERRUN, .space = WG_LOCAL, .access = transfer->kind};
    WG_EACH_THREAD (thread, span->mask) {
        uint32_t address = wg_span_address(span, thread);
        WgLocalArray array = place_array(block, wg_provenance(transfer->address, thread), address);
        if (stays_inside(array, address, address, span->bytes) || fault.count++)
            continue;
        fault.thread = thread;
        fault.address = (uint64_t)address - array.start;
        fault.needed = array.end - array.start;
    }
    fault.bytes = span->bytes;
    fault.variable = WG_NO_VARIABLE;
    if (fault.count)
        wg_block_fault(block, op, fault);
}

// ---- Stored pointers ----

// An entry holds the pointer beneath its provenance. So it counts only while those bits are still there, and
// atomics, copies and other blocks need not know of the table.
enum { POINTER_BITS = 48 };

static bool may_hold_pointers(const WgStoredPointers *pointers, const WgSpan *span) {
    return span->memory && (uintptr_t)(span->memory + span->lowest) <= pointers->highest &&
           (uintptr_t)(span->memory + span->highest) + span->bytes > pointers->lowest;
}

static __attribute__((noinline)) void store_pointers(WgBlock *block, const WgMove *move, const WgSpan *span) {
    WgStoredPointers *pointers = &block->pointers;
    for (uint32_t i = 0; i < move->count; i++) {
        const WgValue *value = &block->values[move->slots[i]];
        if (!value->provenance && !may_hold_pointers(pointers, span))
            continue;
        WG_EACH_THREAD (thread, span->mask) {
            uintptr_t cell = (uintptr_t)wg_span_bytes(span, thread) + move->elements[i].offset;
            uint64_t bits = wg_lane(value, thread), provenance = wg_provenance(value, thread);
            uint64_t entry = provenance && !(bits >> POINTER_BITS) ? provenance << POINTER_BITS | bits : 0;
            if (!entry && !wg_map_get(&pointers->cells, &cell, sizeof cell))
                continue;
            pointers->lowest = pointers->highest ? WG_MIN(pointers->lowest, cell) : cell;
            pointers->highest = WG_MAX(pointers->highest, cell);
            if (!wg_map_put(&pointers->cells, &cell, sizeof cell, (void *)entry))
                wg_block_fail(block, NULL, "out of memory");
        }
    }
}

static __attribute__((noinline)) void load_pointers(WgBlock *block, const WgMove *move, const WgSpan *span) {
    if (!may_hold_pointers(&block->pointers, span) || !wg_mask_equal(span->mask, block->mask))
        return;
    WgProvenance provenances[WG_MAX_THREADS];
    for (uint32_t i = 0; i < move->count; i++) {
        WgValue *value = &block->values[move->slots[i]];
        WG_EACH_THREAD (thread, span->mask) {
            uintptr_t cell = (uintptr_t)wg_span_bytes(span, thread) + move->elements[i].offset;
            uint64_t entry = (uintptr_t)wg_map_get(&block->pointers.cells, &cell, sizeof cell);
            bool is_current = (entry & wg_low_bits(POINTER_BITS)) == wg_lane(value, thread);
            provenances[thread] = is_current ? (WgProvenance)(entry >> POINTER_BITS) : WG_NO_PROVENANCE;
        }
        wg_set_provenances(block, value, provenances);
    }
}

// ---- Loads and stores ----

// Pointers pass through local memory as arguments, and in code that was not optimised.
static __attribute__((noinline)) void load_from_stacks(WgBlock *block, const WgMove *move,
                                                       const WgSpan *span) {
    WgProvenance provenances[WG_MAX_THREADS];
    for (uint32_t i = 0; i < move->count; i++) {
        WG_EACH_THREAD (thread, span->mask)
            provenances[thread] =
                span->storage->provenances[(wg_span_address(span, thread) + move->elements[i].offset) / 4];
        wg_set_provenances(block, &block->values[move->slots[i]], provenances);
    }
}

static __attribute__((noinline)) void store_in_stacks(WgBlock *block, const WgMove *move,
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

void wg_load_provenances(WgBlock *block, const WgMove *move, const WgSpan *span) {
    if (span->storage && span->storage->has_provenances && move->elements[0].bytes >= 4 &&
        wg_mask_equal(span->mask, block->mask))
        load_from_stacks(block, move, span);
    else
        for (uint32_t i = 0; i < move->count; i++)
            wg_set_provenance(block, &block->values[move->slots[i]], WG_NO_PROVENANCE);
    if (block->pointers.highest && move->elements[0].bytes == 8)
        load_pointers(block, move, span);
}

void wg_store_provenances(WgBlock *block, const WgMove *move, const WgSpan *span) {
    if (span->space == WG_LOCAL)
        store_in_stacks(block, move, span);
    else if (move->elements[0].bytes == 8 && block->observer)
        store_pointers(block, move, span);
}

void wg_forget_provenances(WgBlock *block) {
    block->local.has_provenances = false;
    if (block->pointers.cells.count)
        wg_map_free(&block->pointers.cells);
    block->pointers.lowest = block->pointers.highest = 0;
}
