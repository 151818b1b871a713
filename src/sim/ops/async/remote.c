// st.async and red.async: a store or a reduction in another block's shared memory that counts its bytes on an
// mbarrier there.
#include "sim/ops/async/async.h"
#include "sim/ops/async/mbarrier.h"

enum { TARGET, VALUE, MBARRIER, MAX_BYTES = 16 };

typedef struct Remote {
    WgReduction reduction;
    WgTensorElement element;
    uint32_t part_bytes, bytes; // of one register, and of them all
} Remote;

typedef struct Source {
    const WgBlock *block;
    const WgOp *op;
} Source;

static void gather(const WgBlock *block, const WgOp *op, uint32_t thread, uint8_t *bytes) {
    const Remote *remote = op->detail;
    for (uint32_t part = 0; part < op->operands[VALUE].count; part++) {
        uint64_t bits = wg_lane(wg_operand(block, op, VALUE, part), thread);
        memcpy(bytes + part * remote->part_bytes, &bits, remote->part_bytes);
    }
}

static void show_stored(const WgAccess *access, uint32_t thread, uint8_t *bytes) {
    const Source *source = access->stored_context;
    gather(source->block, source->op, thread, bytes);
}

static void store_taints(WgBlock *block, const WgOp *op, const WgSpan *span, uint32_t thread) {
    const Remote *remote = op->detail;
    for (uint32_t part = 0; part < op->operands[VALUE].count; part++) {
        WgTaint taint = wg_taint(wg_operand(block, op, VALUE, part), thread);
        wg_store_taint(block, wg_location_plus(wg_span_location(span, thread), part * remote->part_bytes),
                       remote->part_bytes, remote->reduction ? wg_computed(taint.bits, taint) : taint);
    }
}

static void store_span(WgBlock *block, const WgOp *op, const WgSpan *span, void *context) {
    (void)context;
    const Remote *remote = op->detail;
    if (!span->memory)
        return;
    if (!remote->reduction)
        wg_define_span(block, op, span);
    WG_EACH_THREAD (thread, span->mask) {
        uint8_t bytes[MAX_BYTES];
        gather(block, op, thread, bytes);
        wg_reduce(remote->reduction, remote->element, wg_span_bytes(span, thread), bytes, remote->bytes);
        if (block->tainted && span->owner)
            store_taints(block, op, span, thread);
    }
}

static void run_remote(WgBlock *block, const WgOp *op) {
    const Remote *remote = op->detail;
    WgSpace space = op->instruction->space;
    for (WgMask left = *block->mask, threads; left.warps;) {
        uint32_t first = wg_take_alike(&left, wg_operand(block, op, MBARRIER, 0), &threads);
        WgMbarrier mbarrier;
        bool is_valid = wg_mbarrier_find(&mbarrier, block, op, first,
                                         wg_operand_extent(block, op, MBARRIER, first, space, WG_ATOMIC));
        WgTransfer transfer = {.space = space,
                               .kind = remote->reduction ? WG_ATOMIC : WG_WRITE,
                               .order = remote->reduction ? WG_RELAXED : WG_WEAK,
                               .scope = WG_SCOPE_CLUSTER,
                               .async = WG_ASYNC_MBARRIER,
                               .mbarrier = mbarrier.location.address,
                               .mbarrier_block = is_valid ? mbarrier.location.owner->rank : 0,
                               .bytes = remote->bytes,
                               .silent = !is_valid,
                               .mask = &threads,
                               .address = wg_operand(block, op, TARGET, 0),
                               .offset = op->instruction->operands[TARGET].value,
                               .stored = remote->reduction ? NULL : show_stored,
                               .stored_context = &(Source){block, op}};
        wg_visit_memory(block, op, &transfer, store_span, NULL);
        wg_mbarrier_complete(&mbarrier, wg_mask_count(&threads) * remote->bytes);
    }
}

bool wg_decode_remote(WgDecoder *decoder, WgOp *op) {
    Remote *remote = wg_decode_detail(decoder, op, sizeof *remote);
    if (!remote)
        return false;
    WgType type = op->instruction->types[0];
    remote->reduction = wg_decode_reduction(op->instruction);
    remote->element = wg_element_of(type == WG_S64 ? WG_U64 : type);
    remote->part_bytes = WG_MIN(wg_type_bits(type), 64u) / 8;
    remote->bytes = remote->part_bytes * op->operands[VALUE].count;
    op->handler = run_remote;
    return (remote->bytes <= MAX_BYTES && wg_reduction_exists(remote->reduction, remote->element)) ||
           wg_decode_refuse(decoder, op);
}
