// cp.async: each thread copies 4, 8 or 16 bytes from global to shared memory, or fewer and then zeros.
#include "sim/ops/async/async.h"

enum { TARGET, SOURCE, SIZE, SOURCE_SIZE, MAX_BYTES = 16 };

typedef struct Copy {
    uint32_t bytes;
    bool has_source_size; // a count of bytes, or a predicate that is true for none
    bool bypasses_l1;
} Copy;

typedef struct Staged {
    _Alignas(64) uint8_t bytes[WG_MAX_THREADS][MAX_BYTES];
    WgMask tainted; // the threads that have read unwritten bytes
    WgTaint taints[WG_MAX_THREADS][MAX_BYTES / 8];
} Staged;

static void stage_taints(WgBlock *block, const WgOp *op, Staged *staged, uint32_t thread, WgLocation at,
                         uint32_t size) {
    if (wg_is_defined(block, at, size))
        return;
    wg_mask_add(&staged->tainted, thread);
    for (uint32_t offset = 0; offset < MAX_BYTES; offset += 8)
        staged->taints[thread][offset / 8] =
            offset < size
                ? wg_load_taint(block, op, thread, wg_location_plus(at, offset), WG_MIN(size - offset, 8))
                : (WgTaint){0};
}

// `size` is a constant where this is inlined.
static inline void move_sized(Staged *staged, const WgSpan *span, size_t size, bool stores) {
    const WgSpan own = *span; // which the copies cannot change
    WG_EACH_THREAD (thread, own.mask) {
        if (stores)
            memcpy(wg_span_bytes(&own, thread), staged->bytes[thread], size);
        else
            memcpy(staged->bytes[thread], wg_span_bytes(&own, thread), size);
    }
}

static inline void move(Staged *staged, const WgSpan *span, bool stores) {
    switch (span->bytes) {
    case 16: move_sized(staged, span, 16, stores); break;
    case 8: move_sized(staged, span, 8, stores); break;
    default: move_sized(staged, span, 4, stores); break;
    }
}

static void read_span(WgBlock *block, const WgOp *op, const WgSpan *span, void *context) {
    Staged *staged = context;
    if (span->memory)
        move(staged, span, false);
    else
        WG_EACH_THREAD (thread, span->mask)
            memset(staged->bytes[thread], 0, MAX_BYTES);
    if (!wg_span_is_defined(block, op, span))
        WG_EACH_THREAD (thread, span->mask)
            stage_taints(block, op, staged, thread, wg_span_location(span, thread), span->bytes);
}

static void write_span(WgBlock *block, const WgOp *op, const WgSpan *span, void *context) {
    if (!span->memory)
        return;
    Staged *staged = context;
    move(staged, span, true);
    wg_define_span(block, op, span);
    WG_EACH_THREAD (thread, &staged->tainted)
        for (uint32_t offset = 0; wg_mask_has(span->mask, thread) && offset < span->bytes; offset += 8)
            wg_store_taint(block, wg_location_plus(wg_span_location(span, thread), offset),
                           WG_MIN(span->bytes, 8), staged->taints[thread][offset / 8]);
}

static void show_stored(const WgAccess *access, uint32_t thread, uint8_t *bytes) {
    const Staged *staged = access->stored_context;
    memcpy(bytes, staged->bytes[thread], access->bytes);
}

typedef struct Source {
    WgCopySource shown;
    const WgTransfer *read;
} Source;

static void show_sources(const WgCopySource *shown, uint32_t warp, uint64_t *restrict addresses) {
    const WgTransfer *read = ((const Source *)shown)->read;
    for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++)
        addresses[lane] = wg_lane(read->address, warp * WG_WARP_SIZE + lane) + read->offset;
}

// A thread that reads nothing may give any address, and one that reads part needs only that part to exist.
static void read_part(WgBlock *block, const WgOp *op, uint32_t thread, uint32_t size, Staged *staged) {
    const Copy *copy = op->detail;
    uint8_t *bytes = staged->bytes[thread];
    memset(bytes, 0, MAX_BYTES);
    if (size == 0)
        return;
    WgExtent extent = wg_operand_extent(block, op, SOURCE, thread, WG_GLOBAL, WG_READ);
    extent.bytes = size;
    extent.alignment = copy->bytes;
    extent.async = WG_ASYNC_COPY;
    if (size > copy->bytes) {
        wg_block_fault(
            block, op,
            (WgFault){.kind = WG_FAULT_COPY,
                      .thread = thread,
                      .count = 1,
                      .space = WG_GLOBAL,
                      .address = extent.address,
                      .bytes = size,
                      .variable = WG_NO_VARIABLE,
                      .detail = "the source size of a cp.async is more than the size of the copy"});
        return;
    }
    WgLocation source = wg_locate(block, op, thread, extent);
    if (!source.memory)
        return;
    memcpy(bytes, source.memory, size);
    stage_taints(block, op, staged, thread, source, size);
}

// Serves the threads that read less than the whole, and takes them out of `whole`.
static void read_parts(WgBlock *block, const WgOp *op, Staged *staged, WgMask *whole) {
    const Copy *copy = op->detail;
    const WgValue *limit = wg_operand(block, op, SOURCE_SIZE, 0);
    bool is_predicate = limit->slot_class == WG_SLOT_PREDICATE;
    if (block->tainted)
        wg_check_use(block, op, WG_USE_ADDRESS, limit, UINT32_MAX, block->mask);
    if (wg_is_uniform(limit) && (uint32_t)wg_lane(limit, 0) == (is_predicate ? 0 : copy->bytes))
        return;
    WG_EACH_THREAD (thread, block->mask) {
        uint32_t value = wg_lane(limit, thread), size = !is_predicate ? value : value ? 0 : copy->bytes;
        if (size == copy->bytes)
            continue;
        uint32_t warp = thread / WG_WARP_SIZE;
        wg_mask_set_warp(whole, warp, whole->lanes[warp] & ~(1u << thread % WG_WARP_SIZE));
        read_part(block, op, thread, size, staged);
    }
}

static void run_copy(WgBlock *block, const WgOp *op) {
    const Copy *copy = op->detail;
    const WgOperand *operands = op->instruction->operands;
    Staged staged;
    staged.tainted = (WgMask){0};
    WgMask whole = *block->mask;
    if (copy->has_source_size)
        read_parts(block, op, &staged, &whole);
    WgTransfer read = {.space = WG_GLOBAL,
                       .kind = WG_READ,
                       .async = WG_ASYNC_COPY,
                       .bytes = copy->bytes,
                       .mask = &whole,
                       .address = wg_operand(block, op, SOURCE, 0),
                       .offset = operands[SOURCE].value};
    if (whole.warps)
        wg_visit_memory(block, op, &read, read_span, &staged);
    const WgLaneOffsets *lane_offsets = read.address->lane_offsets;
    Source source = {{show_sources, &whole, lane_offsets ? lane_offsets->number : 0,
                      read.address->base + read.offset, copy->bypasses_l1},
                     &read};
    WgTransfer write = {.space = WG_SHARED,
                        .kind = WG_WRITE,
                        .async = WG_ASYNC_COPY,
                        .bytes = copy->bytes,
                        .mask = block->mask,
                        .address = wg_operand(block, op, TARGET, 0),
                        .offset = operands[TARGET].value,
                        .stored = show_stored,
                        .stored_context = &staged,
                        .copy = &source.shown};
    wg_visit_memory(block, op, &write, write_span, &staged);
}

bool wg_decode_async_copy(WgDecoder *decoder, WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    uint64_t bytes = instruction->operands[SIZE].value;
    if (bytes != 4 && bytes != 8 && bytes != MAX_BYTES)
        return wg_instruction_fail(instruction, decoder->error, "the size must be 4, 8 or 16");
    Copy *copy = wg_decode_detail(decoder, op, sizeof *copy);
    if (!copy)
        return false;
    copy->bytes = bytes;
    copy->bypasses_l1 = wg_instruction_has(instruction, WG_MOD_CG);
    copy->has_source_size =
        instruction->operand_count > SOURCE_SIZE + wg_instruction_has(instruction, WG_MOD_L2_CACHE_HINT);
    op->handler = run_copy;
    return true;
}
