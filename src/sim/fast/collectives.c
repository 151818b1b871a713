#include "sim/fast/collectives.h"

#include "sim/ops/control/warp.h"

static void write_truth(WgBlock *block, WgValue *predicate, const uint32_t *truth) {
    uint32_t *words = wg_open(block, predicate);
    WG_EACH_BIT (warp, block->mask->warps)
        words[warp] ^= (words[warp] ^ truth[warp]) & block->mask->lanes[warp];
}

// Whether every lane reads one that is present, and that it names. Otherwise the result is undefined.
static bool reads_only_members(const WgBlock *block, const WgWarpOp *op, uint32_t bounds) {
    const WgValue *members =
        op->inputs[WG_MEMBERS] == WG_NO_SLOT ? NULL : &block->values[op->inputs[WG_MEMBERS]];
    if ((!members || (wg_is_uniform(members) && (uint32_t)members->base == UINT32_MAX)) &&
        !wg_fast_worker(block)->loops->partial_warps(block->mask))
        return true;
    const WgValue *distances = &block->values[op->inputs[WG_DISTANCE]];
    WG_EACH_THREAD (thread, block->mask) {
        uint32_t source, named = members ? (uint32_t)wg_lane(members, thread) : UINT32_MAX;
        wg_shuffle_source(op->kind, thread % WG_WARP_SIZE, (uint32_t)wg_lane(distances, thread), bounds,
                          &source);
        if (!((named & block->mask->lanes[thread / WG_WARP_SIZE]) >> source & 1))
            return false;
    }
    return true;
}

static bool try_shuffle(WgBlock *block, const WgWarpOp *op) {
    WgValue *values = block->values, *result = &values[op->result];
    const WgValue *bounds = &values[op->inputs[WG_BOUNDS]];
    if (!wg_is_uniform(bounds) || result->slot_class != WG_SLOT_NARROW ||
        (block->follows_definedness && !reads_only_members(block, op, (uint32_t)bounds->base)))
        return false;
    WgWarpsInput in[2];
    for (unsigned i = WG_VALUE; i <= WG_DISTANCE; i++) {
        WgValue *input = &values[op->inputs[i]];
        if (input->slot_class != WG_SLOT_NARROW && !wg_is_uniform(input))
            return false;
        in[i] = wg_read_warps(block, input, (WgWarpRun){0, block->warp_count}, 4);
    }
    const WgVectorLoops *loops = wg_fast_worker(block)->loops;
    _Alignas(64) uint32_t buffer[WG_MAX_THREADS], truth[WG_MAX_WARPS];
    uint32_t limits = (uint32_t)bounds->base, *lanes = wg_open(block, result);
    bool blends = wg_is_live_in_others(block, result) && loops->partial_warps(block->mask);
    loops->shuffle(blends ? buffer : lanes, truth, op->kind, in, limits, block->mask);
    if (blends)
        loops->blend(lanes, false, buffer, 0, block->mask);
    if (op->truth != WG_NO_SLOT)
        write_truth(block, &values[op->truth], truth);
    return true;
}

static bool names_all_present(const WgBlock *block, const WgWarpOp *op) {
    if (op->inputs[WG_MEMBERS] == WG_NO_SLOT)
        return true;
    const WgValue *members = &block->values[op->inputs[WG_MEMBERS]];
    uint32_t present = 0;
    WG_EACH_BIT (warp, block->mask->warps)
        present |= block->mask->lanes[warp];
    return wg_is_uniform(members) && !(present & ~members->base);
}

static bool try_vote(WgBlock *block, const WgWarpOp *op) {
    const WgValue *predicate = &block->values[op->inputs[WG_VALUE]];
    WgValue *result = &block->values[op->result];
    if (predicate->slot_class != WG_SLOT_PREDICATE || !names_all_present(block, op) ||
        result->slot_class != (op->kind == WG_BALLOT ? WG_SLOT_NARROW : WG_SLOT_PREDICATE))
        return false;
    uint32_t answers[WG_MAX_WARPS];
    WG_EACH_BIT (warp, block->mask->warps) {
        uint32_t present = block->mask->lanes[warp];
        uint32_t yes = (wg_truth(predicate, warp) ^ -(uint32_t)op->negated) & present;
        bool holds =
            op->kind == WG_VOTE_ANY ? yes != 0 : yes == present || (op->kind == WG_VOTE_SAME && !yes);
        answers[warp] = op->kind == WG_BALLOT ? yes : -(uint32_t)holds;
    }
    if (op->kind == WG_BALLOT)
        wg_fast_worker(block)->loops->spread(wg_open(block, result), answers, block->mask);
    else
        write_truth(block, result, answers);
    return true;
}

static bool is_reduction(WgCollective kind) {
    return kind >= WG_REDUCE_ADD && kind <= WG_REDUCE_MAX;
}

static bool try_reduction_or_match(WgBlock *block, const WgWarpOp *op) {
    WgValue *value = &block->values[op->inputs[WG_VALUE]], *result = &block->values[op->result];
    if (value->slot_class != WG_SLOT_NARROW || result->slot_class != WG_SLOT_NARROW ||
        wg_type_bits(op->type) != 32 || wg_type_is_float(op->type) || op->truth != WG_NO_SLOT ||
        !names_all_present(block, op))
        return false;
    const WgVectorLoops *loops = wg_fast_worker(block)->loops;
    WgWarpsInput values = wg_read_warps(block, value, (WgWarpRun){0, block->warp_count}, 4);
    uint32_t *lanes = wg_open(block, result), answers[WG_MAX_WARPS];
    WG_EACH_BIT (warp, block->mask->warps) {
        uint32_t active = block->mask->lanes[warp];
        if (op->kind == WG_MATCH_ANY)
            loops->match(lanes + (size_t)warp * WG_WARP_SIZE, wg_input_warp(values, warp), active);
        else
            answers[warp] =
                loops->reduce(wg_input_warp(values, warp), active, op->kind, wg_type_is_signed(op->type));
    }
    if (op->kind != WG_MATCH_ANY)
        loops->spread(lanes, answers, block->mask);
    return true;
}

static bool try_warps(WgBlock *block, const WgWarpOp *op) {
    if (wg_is_shuffle(op->kind))
        return try_shuffle(block, op);
    return op->kind <= WG_BALLOT ? try_vote(block, op) : try_reduction_or_match(block, op);
}

static void exchange_warps(WgBlock *block, const WgOp *op) {
    const WgWarpOp *decoded = op->detail;
    if (block->tainted || !try_warps(block, decoded))
        wg_exchange_by_thread(block, op);
}

static void run_warp_op(WgBlock *block, const WgOp *op) {
    wg_run_warp_op(block, op, exchange_warps);
}

void wg_specialise_warp_op(const WgSpecialising *specialising, WgOp *op) {
    WgCollective kind = ((const WgWarpOp *)op->detail)->kind;
    if (specialising->paths.vectors &&
        ((kind >= WG_SHUFFLE_UP && kind <= WG_MATCH_ANY) || is_reduction(kind)))
        wg_set_handler(op, run_warp_op);
}
