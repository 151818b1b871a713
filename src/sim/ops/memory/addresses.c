// The instructions that only convert or make addresses.
#include "sim/machine/grid.h"
#include "sim/machine/memory/local.h"
#include "sim/ops/arithmetic.h"

static bool decode_cvta(WgDecoder *decoder, WgOp *op) {
    WgSpace space = op->instruction->space;
    bool in_frame = space == WG_LOCAL || (space == WG_PARAM && !decoder->routine->function->is_kernel);
    uint64_t window = in_frame                                           ? WG_LOCAL_WINDOW
                      : space == WG_SHARED || space == WG_SHARED_CLUSTER ? WG_SHARED_WINDOW
                                                                         : 0;
    return wg_decode_copy(decoder, op, wg_instruction_has(op->instruction, WG_MOD_TO) ? -window : window);
}

typedef uint64_t AddressFunction(WgBlock *block, const WgOp *op, uint64_t address, uint64_t argument);

// Writes operand 0 from operand 1, whose provenance a mapped address keeps, and from the last operand.
static void map_addresses(WgBlock *block, const WgOp *op, AddressFunction *function, bool keeps_provenance) {
    WgValue address = *wg_operand(block, op, 1, 0), *result = wg_operand(block, op, 0, 0);
    WgValue argument = *wg_operand(block, op, op->instruction->operand_count - 1u, 0);
    if (keeps_provenance && address.provenance == WG_MIXED_PROVENANCE)
        wg_set_provenances(block, result, address.provenances);
    else
        wg_set_provenance(block, result, keeps_provenance ? address.provenance : WG_NO_PROVENANCE);
    wg_open_lanes(block, result);
    WG_EACH_THREAD (thread, block->mask)
        wg_set_lane(result, thread,
                    function(block, op, wg_lane(&address, thread), wg_lane(&argument, thread)));
}

static uint64_t rank_of(WgBlock *block, const WgOp *op, uint64_t address, uint64_t unused) {
    (void)block, (void)op, (void)unused;
    return (uint32_t)address >> WG_RANK_SHIFT;
}

static uint64_t map_to_rank(WgBlock *block, const WgOp *op, uint64_t address, uint64_t rank) {
    (void)block;
    uint64_t own = address & wg_low_bits(WG_RANK_SHIFT),
             window = op->instruction->space == WG_GENERIC ? WG_SHARED_WINDOW : 0;
    rank = WG_MIN((uint32_t)rank, WG_MAX_CLUSTER); // a rank past the cluster's last stays out of range
    return window + (rank << WG_RANK_SHIFT | own);
}

static uint64_t is_in_space(WgBlock *block, const WgOp *op, uint64_t address, uint64_t unused) {
    WgSpace asked = op->instruction->space, space = wg_space_of(address);
    const WgHost *host = block->worker->program->host;
    WgRegion region;
    switch (asked) {
    case WG_SHARED: return space == WG_SHARED_CLUSTER && rank_of(block, op, address, unused) == block->rank;
    case WG_PARAM:
        return address - block->worker->grid->parameters.start < block->worker->grid->parameters.size;
    case WG_CONST:
    case WG_GLOBAL:
        return space == WG_GLOBAL &&
               (asked == WG_CONST) ==
                   (host->find_region(host->context, address, &region) && region.read_only && region.name);
    default: return space == asked;
    }
}

static void run_getctarank(WgBlock *block, const WgOp *op) {
    map_addresses(block, op, rank_of, false);
}

static void run_mapa(WgBlock *block, const WgOp *op) {
    map_addresses(block, op, map_to_rank, true);
}

static void run_isspacep(WgBlock *block, const WgOp *op) {
    map_addresses(block, op, is_in_space, false);
}

// The threads of a frame share the top of their stacks, so each gets as much as the greediest asks.
static void run_alloca(WgBlock *block, const WgOp *op) {
    uint64_t bytes = 0,
             alignment = op->instruction->operand_count > 2 ? op->instruction->operands[2].value : 0;
    WG_EACH_THREAD (thread, block->mask)
        bytes = WG_MAX(bytes, wg_lane(wg_operand(block, op, 1, 0), thread));
    uint64_t start = wg_align_up(block->frame->local_end, WG_MIN(WG_MAX(alignment, 16), WG_MOST_LOCAL_BYTES));
    if (bytes > WG_MOST_LOCAL_BYTES || start + bytes > WG_MOST_LOCAL_BYTES)
        wg_block_outcome(block, op, WG_STACK_OVERFLOW);
    else if (wg_local_reserve(block, (uint32_t)(start + bytes)))
        wg_extend_stack(block, (uint32_t)start, block->frame->local_end = (uint32_t)(start + bytes));
    wg_write_uniform(block, wg_operand(block, op, 0, 0), start);
}

static void run_stacksave(WgBlock *block, const WgOp *op) {
    wg_write_uniform(block, wg_operand(block, op, 0, 0), block->frame->local_end);
}

// Only when no other thread of the frame could still need what lies above.
static void run_stackrestore(WgBlock *block, const WgOp *op) {
    WgFrame *frame = block->frame;
    uint64_t top = frame->local_start + frame->routine->function->frame_bytes;
    WG_EACH_THREAD (thread, block->mask)
        top = WG_MAX(top, wg_lane(wg_operand(block, op, 0, 0), thread));
    if (wg_mask_count(block->mask) == frame->thread_count && top < frame->local_end)
        frame->local_end = (uint32_t)top;
}

bool wg_decode_address(WgDecoder *decoder, WgOp *op) {
    switch (op->instruction->opcode->id) {
    case WG_OP_CVTA: return decode_cvta(decoder, op);
    case WG_OP_ISSPACEP: op->handler = run_isspacep; return true;
    case WG_OP_MAPA: op->handler = run_mapa; return true;
    case WG_OP_GETCTARANK: op->handler = run_getctarank; return true;
    case WG_OP_ALLOCA: op->handler = run_alloca; return true;
    case WG_OP_STACKSAVE: op->handler = run_stacksave; return true;
    case WG_OP_STACKRESTORE: op->handler = run_stackrestore; return true;
    default: return wg_decode_refuse(decoder, op);
    }
}
