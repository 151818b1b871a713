#include "sim/ops/control/warp.h"

#include "sim/machine/groups.h"

// The lanes that stand at one instruction.
typedef struct Party {
    const WgOp *at;
    const WgWarpOp *op;
    WgValue inputs[WG_WARP_INPUTS]; // copies, which keep their lane offsets when the results are opened
    WgValue *result, *truth;
} Party;

static WgValue constant(uint32_t bits) {
    return (WgValue){.lane_offsets = &wg_uniform, .base = bits, .slot_class = WG_SLOT_NARROW};
}

// Opens the results for block->mask.
static void start_party(WgBlock *block, const WgOp *at, WgValue *values, Party *party) {
    const WgWarpOp *op = party->op = at->detail;
    party->at = at;
    for (unsigned i = 0; i < WG_WARP_INPUTS; i++)
        party->inputs[i] = op->inputs[i] == WG_NO_SLOT ? constant(UINT32_MAX) : values[op->inputs[i]];
    party->result = op->result == WG_NO_SLOT ? NULL : &values[op->result];
    party->truth = op->truth == WG_NO_SLOT ? NULL : &values[op->truth];
    if (party->result)
        wg_open(block, party->result);
    if (party->truth)
        wg_open(block, party->truth);
}

// Whom a thread names. One that leaves itself out has been told of, and goes on alone.
static uint32_t members_of(const WgValue *members, uint32_t thread) {
    uint32_t named = (uint32_t)wg_lane(members, thread), own = 1u << thread % WG_WARP_SIZE;
    return named & own ? named : own;
}

// redux on floats is one on integers that have their order. A NaN wins under .NaN, and otherwise loses.
static int64_t float_key(const Party *party, uint32_t bits) {
    const WgInstruction *instruction = party->at->instruction;
    int64_t magnitude = bits & INT32_MAX;
    if (magnitude > 0x7f800000)
        return wg_instruction_has(instruction, WG_MOD_NAN) == (party->op->kind == WG_REDUCE_MAX) ? INT32_MAX
                                                                                                 : INT32_MIN;
    return bits >> 31 && !wg_instruction_has(instruction, WG_MOD_ABS) ? ~magnitude : magnitude;
}

static uint32_t float_of_key(int32_t key) {
    return key == INT32_MIN ? INT32_MAX : key < 0 ? (uint32_t)key ^ INT32_MAX : (uint32_t)key;
}

static void contribute(const Party *party, uint32_t warp, uint32_t lanes, WgExchange *exchange) {
    unsigned bits = wg_type_bits(party->op->type);
    bool is_signed = wg_type_is_signed(party->op->type);
    WG_EACH_BIT (lane, lanes) {
        uint32_t thread = warp * WG_WARP_SIZE + lane;
        uint64_t value = (wg_lane(&party->inputs[WG_VALUE], thread) ^ party->op->negated) & wg_low_bits(bits);
        exchange->members[lane] = members_of(&party->inputs[WG_MEMBERS], thread) & exchange->lanes;
        exchange->unnamed |= ~(uint32_t)wg_lane(&party->inputs[WG_MEMBERS], thread) & 1u << lane;
        exchange->values[lane] = party->op->type == WG_F32 ? float_key(party, (uint32_t)value)
                                 : is_signed               ? wg_sign_extend(value, bits)
                                                           : (int64_t)value;
        exchange->distances[lane] = (uint32_t)wg_lane(&party->inputs[WG_DISTANCE], thread);
        exchange->bounds[lane] = (uint32_t)wg_lane(&party->inputs[WG_BOUNDS], thread);
        if (exchange->tainted) {
            exchange->taints[lane] = wg_taint(&party->inputs[WG_VALUE], thread);
            exchange->taints[lane].bits &= wg_low_bits(bits);
        }
    }
}

static void collect(WgBlock *block, const Party *party, uint32_t warp, uint32_t lanes,
                    const WgExchange *exchange) {
    WG_EACH_BIT (lane, lanes) {
        uint32_t thread = warp * WG_WARP_SIZE + lane;
        if (party->result)
            wg_set_lane(party->result, thread,
                        party->op->type == WG_F32 ? float_of_key((int32_t)exchange->results[lane])
                                                  : exchange->results[lane]);
        if (party->truth)
            wg_set_lane(party->truth, thread, exchange->truth >> lane);
        if (!exchange->tainted)
            continue;
        WgTaint taint = exchange->result_taints[lane],
                distance = wg_taint(&party->inputs[WG_DISTANCE], thread);
        if (party->result)
            wg_set_taint(block, party->result, thread,
                         distance.bits & 31 ? wg_computed(UINT32_MAX, distance) : taint);
        if (party->truth)
            wg_set_taint(block, party->truth, thread, exchange->kind == WG_MATCH_ALL ? taint : (WgTaint){0});
    }
    WG_EACH_BIT (lane, party->result && block->follows_definedness ? lanes & exchange->strays : 0) {
        uint32_t thread = warp * WG_WARP_SIZE + lane;
        wg_set_taint(block, party->result, thread,
                     wg_shuffle_taint(block, party->at, thread, exchange->sources[lane]));
    }
}

// Tells of each set of lanes that has met, with those that it names and have ended.
static void tell_warp_syncs(WgBlock *block, const WgOp *op, WgMask left, const WgValue *members) {
    while (left.warps) {
        WgMask met = {0};
        WG_EACH_BIT (warp, left.warps) {
            uint32_t named =
                members_of(members, warp * WG_WARP_SIZE + (uint32_t)__builtin_ctz(left.lanes[warp]));
            uint32_t ended = block->worker->all_threads.lanes[warp] & ~block->live.lanes[warp];
            wg_mask_set_warp(&met, warp, named & (left.lanes[warp] | ended));
        }
        wg_block_sync(block, (WgSync){.kind = WG_SYNC_WARP, .instruction = op->instruction, .mask = &met});
        wg_mask_remove(&left, &met);
    }
}

static uint32_t waiting_lanes(const WgGroup *group, uint32_t warp) {
    return group->state == WG_AT_WARP_SYNC ? group->mask.lanes[warp] : 0;
}

static const WgOp *op_of(const WgGroup *group) {
    return &group->frame->routine->ops[group->pc];
}

// The waiting lanes of a warp that can now meet, and whom they name; 0 if there are none.
static uint32_t find_complete_sync(const WgBlock *block, uint32_t warp, uint32_t *named) {
    uint32_t waiting = 0, members[WG_WARP_SIZE] = {0}, live = block->live.lanes[warp];
    WgCollective kinds[WG_WARP_SIZE] = {0};
    for (size_t i = 0; i < block->groups.count; i++) {
        const WgGroup *group = &block->groups.items[i];
        WG_EACH_BIT (lane, waiting_lanes(group, warp)) {
            const WgWarpOp *op = op_of(group)->detail;
            members[lane] =
                members_of(&group->frame->values[op->inputs[WG_MEMBERS]], warp * WG_WARP_SIZE + lane);
            kinds[lane] = op->kind;
            waiting |= 1u << lane;
        }
    }
    WG_EACH_BIT (lane, waiting) {
        uint32_t needed = members[lane] & live, agreeing = 0;
        WG_EACH_BIT (other, needed & ~waiting ? 0 : needed)
            agreeing |= (uint32_t)(kinds[other] == kinds[lane] && (members[other] & live) == needed) << other;
        *named = members[lane];
        if (agreeing == needed)
            return needed;
    }
    return 0;
}

static void complete_warp_sync(WgBlock *block, uint32_t warp, uint32_t lanes, uint32_t named) {
    WgGroup groups[WG_WARP_SIZE];
    Party parties[WG_WARP_SIZE];
    WgExchange exchange = {.lanes = lanes, .tainted = block->tainted};
    uint32_t count = 0;
    block->live_in_others = block->worker->all_slots;
    for (size_t i = block->groups.count; i--;) {
        WgGroup *waiting = &block->groups.items[i];
        if (!(waiting_lanes(waiting, warp) & lanes))
            continue;
        WgGroup *group = &groups[count];
        *group = (WgGroup){.pc = waiting->pc, .frame = waiting->frame};
        wg_mask_set_warp(&group->mask, warp, waiting->mask.lanes[warp] & lanes);
        wg_mask_remove(&waiting->mask, &group->mask);
        if (!waiting->mask.warps)
            wg_remove_group(block, i);
        block->mask = &group->mask;
        start_party(block, op_of(group), group->frame->values, &parties[count]);
        contribute(&parties[count], warp, group->mask.lanes[warp], &exchange);
        exchange.kind = parties[count++].op->kind;
    }
    block->mask = &block->running;
    block->live_in_others = block->live_in_suspended;
    if (exchange.kind != WG_WARP_SYNC)
        wg_exchange(&exchange);
    WgMask met = {0};
    for (uint32_t i = 0; i < count; i++) {
        wg_suspend(block, &groups[i].mask, groups[i].frame, groups[i].pc + 1, WG_READY, 0);
        collect(block, &parties[i], warp, groups[i].mask.lanes[warp], &exchange);
        wg_mask_join(&met, &groups[i].mask);
    }
    WgValue members = constant(named);
    if (count && exchange.kind == WG_WARP_SYNC)
        tell_warp_syncs(block, op_of(groups), met, &members);
    wg_reschedule(block);
}

void wg_complete_warp_syncs(WgBlock *block, uint32_t warps) {
    bool any_waits = false;
    for (size_t i = 0; warps && i < block->groups.count; i++)
        any_waits |= block->groups.items[i].state == WG_AT_WARP_SYNC;
    WG_EACH_BIT (warp, any_waits ? warps : 0)
        for (uint32_t named, lanes; (lanes = find_complete_sync(block, warp, &named));)
            complete_warp_sync(block, warp, lanes, named);
}

// Tells of running threads that name one another, but do not pass the same mask.
static void check_masks_agree(WgBlock *block, const WgOp *op, const WgValue *members) {
    WgFault fault = {.kind = WG_FAULT_MASKS_DIFFER};
    WG_EACH_BIT (warp, block->running.warps) {
        uint32_t first = warp * WG_WARP_SIZE, masks[WG_WARP_SIZE], named = 0;
        WG_EACH_BIT (lane, block->running.lanes[warp]) {
            masks[lane] = (uint32_t)wg_lane(members, first + lane);
            named |= masks[lane] & 1u << lane;
        }
        for (uint32_t left = named, lane; left; left &= ~masks[lane]) {
            lane = (uint32_t)__builtin_ctz(left);
            WG_EACH_BIT (other, masks[lane] & named) {
                if ((masks[other] ^ masks[lane]) & block->live.lanes[warp] && !fault.count++) {
                    fault.thread = first + lane;
                    fault.needed = masks[lane];
                    fault.other_thread = first + other;
                    fault.address = masks[other];
                }
            }
        }
    }
    if (fault.count)
        wg_block_fault(block, op, fault);
}

// Suspends the running threads that must wait, and gives their warps. Tells of those that do not name
// themselves.
static uint32_t suspend_early(WgBlock *block, const WgOp *op) {
    const WgWarpOp *decoded = op->detail;
    const WgValue *members = &block->values[decoded->inputs[WG_MEMBERS]];
    wg_check_use(block, op, WG_USE_BRANCH, members, UINT32_MAX, block->mask);
    if (!block->groups.count && wg_is_uniform(members) && (uint32_t)members->base == UINT32_MAX)
        return 0;
    if (block->observer && !wg_is_uniform(members))
        check_masks_agree(block, op, members);
    WgFault fault = {.kind = WG_FAULT_NOT_IN_MASK};
    WgMask early = {0};
    WG_EACH_BIT (warp, block->running.warps) {
        uint32_t present = block->running.lanes[warp], absent = block->live.lanes[warp] & ~present,
                 waiting = 0;
        if (wg_is_uniform(members) && !(present & ~members->base)) {
            wg_mask_set_warp(&early, warp, members->base & absent ? present : 0);
            continue;
        }
        WG_EACH_BIT (lane, present) {
            uint32_t thread = warp * WG_WARP_SIZE + lane, named = (uint32_t)wg_lane(members, thread);
            if (named >> lane & 1) {
                waiting |= (uint32_t)((named & absent) != 0) << lane;
            } else if (!fault.count++) {
                fault.thread = thread;
                fault.needed = named;
            }
        }
        wg_mask_set_warp(&early, warp, waiting);
    }
    if (fault.count)
        wg_block_fault(block, op, fault);
    wg_mask_remove(&block->running, &early);
    wg_suspend_here(block, &early, block->pc - 1, WG_AT_WARP_SYNC);
    return early.warps;
}

void wg_exchange_by_thread(WgBlock *block, const WgOp *op) {
    Party party;
    start_party(block, op, block->values, &party);
    WG_EACH_BIT (warp, block->running.warps) {
        WgExchange exchange;
        exchange.kind = party.op->kind;
        exchange.unnamed = 0;
        exchange.lanes = block->running.lanes[warp];
        exchange.tainted = block->tainted;
        contribute(&party, warp, exchange.lanes, &exchange);
        wg_exchange(&exchange);
        collect(block, &party, warp, exchange.lanes, &exchange);
    }
}

// Libraries pass an address through a shuffle to tell the compiler that it is the same in all lanes.
static void exchange_running(WgBlock *block, const WgOp *op, WgHandler *exchange) {
    const WgWarpOp *decoded = op->detail;
    WgProvenance provenance =
        wg_is_shuffle(decoded->kind) ? block->values[decoded->inputs[WG_VALUE]].provenance : WG_NO_PROVENANCE;
    exchange(block, op);
    if (provenance && provenance != WG_MIXED_PROVENANCE)
        wg_set_provenance(block, &block->values[decoded->result], provenance);
}

// The old forms, which name no members, take whoever is there.
void wg_run_warp_op(WgBlock *block, const WgOp *op, WgHandler *exchange) {
    const WgWarpOp *decoded = op->detail;
    uint32_t early = decoded->inputs[WG_MEMBERS] == WG_NO_SLOT ? 0 : suspend_early(block, op);
    if (!block->running.warps)
        wg_stop_running(block);
    else if (decoded->kind == WG_WARP_SYNC && block->observer)
        tell_warp_syncs(block, op, block->running, &block->values[decoded->inputs[WG_MEMBERS]]);
    else if (decoded->kind != WG_WARP_SYNC)
        exchange_running(block, op, exchange);
    wg_complete_warp_syncs(block, early);
}

static void run_warp_op(WgBlock *block, const WgOp *op) {
    wg_run_warp_op(block, op, wg_exchange_by_thread);
}

// Only wgmma's fence, commit and wait may do without lanes that have exited.
static bool needs_every_lane(const WgOp *op) {
    const WgOpcode *opcode = op->instruction->opcode;
    return opcode->family == WG_FAMILY_MATRIX && (op->collective_warps > 1 || opcode->async != WG_ASYNC_MMA);
}

void wg_check_whole_warps(WgBlock *block, const WgOp *op) {
    WgMask passing, failing;
    const WgMask *mask = &block->running;
    if (op->instruction->guard && mask->warps) {
        wg_split_by(block, &block->values[op->guard], op->guard_negated, mask, &passing, &failing);
        mask = &passing;
    }
    WgFault fault = {.kind = WG_FAULT_PARTIAL_WARP, .needed = op->collective_warps * WG_WARP_SIZE};
    WG_EACH_BIT (warp, mask->warps) {
        uint32_t other = warp & -(uint32_t)op->collective_warps, end = other + op->collective_warps;
        while (other < end && mask->lanes[other] == UINT32_MAX)
            other++;
        if (other < end && !fault.count++) {
            fault.thread = warp * WG_WARP_SIZE + (uint32_t)__builtin_ctz(mask->lanes[warp]);
            fault.other_thread = other * WG_WARP_SIZE + (uint32_t)__builtin_ctz(~mask->lanes[other]);
        }
    }
    if (fault.count && needs_every_lane(op))
        wg_block_fault(block, op, fault);
}

static void run_activemask(WgBlock *block, const WgOp *op) {
    WgValue *result = wg_operand(block, op, 0, 0);
    if (wg_mask_equal(block->mask, &block->worker->all_lanes)) {
        wg_write_uniform(block, result, UINT32_MAX);
        return;
    }
    wg_open(block, result);
    WG_EACH_THREAD (thread, block->mask)
        wg_set_lane(result, thread, block->mask->lanes[thread / WG_WARP_SIZE]);
}

static bool find_kind(const WgInstruction *instruction, WgCollective *kind) {
    static const struct {
        WgOpcodeId opcode;
        WgModifier modifier; // that tells its kinds apart
    } names[] = {
        [WG_WARP_SYNC] = {WG_OP_BAR_WARP_SYNC, WG_MOD_SYNC},
        [WG_SHUFFLE_UP] = {WG_OP_SHFL, WG_MOD_UP},
        [WG_SHUFFLE_DOWN] = {WG_OP_SHFL, WG_MOD_DOWN},
        [WG_SHUFFLE_XOR] = {WG_OP_SHFL, WG_MOD_BFLY},
        [WG_SHUFFLE_INDEX] = {WG_OP_SHFL, WG_MOD_IDX},
        [WG_VOTE_ALL] = {WG_OP_VOTE, WG_MOD_ALL},
        [WG_VOTE_ANY] = {WG_OP_VOTE, WG_MOD_ANY},
        [WG_VOTE_SAME] = {WG_OP_VOTE, WG_MOD_UNI},
        [WG_BALLOT] = {WG_OP_VOTE, WG_MOD_BALLOT},
        [WG_MATCH_ANY] = {WG_OP_MATCH, WG_MOD_ANY},
        [WG_MATCH_ALL] = {WG_OP_MATCH, WG_MOD_ALL},
        [WG_REDUCE_ADD] = {WG_OP_REDUX, WG_MOD_ADD},
        [WG_REDUCE_AND] = {WG_OP_REDUX, WG_MOD_AND},
        [WG_REDUCE_OR] = {WG_OP_REDUX, WG_MOD_OR},
        [WG_REDUCE_XOR] = {WG_OP_REDUX, WG_MOD_XOR},
        [WG_REDUCE_MIN] = {WG_OP_REDUX, WG_MOD_MIN},
        [WG_REDUCE_MAX] = {WG_OP_REDUX, WG_MOD_MAX},
        [WG_ELECT] = {WG_OP_ELECT, WG_MOD_SYNC},
    };
    for (*kind = 0; *kind < WG_COUNT(names); ++*kind)
        if (wg_instruction_is(instruction, names[*kind].opcode) &&
            (*kind == WG_WARP_SYNC || wg_instruction_has(instruction, names[*kind].modifier)))
            return true;
    return false;
}

bool wg_decode_warp(WgDecoder *decoder, WgOp *op) {
    const WgInstruction *instruction = op->instruction;
    if (wg_instruction_is(instruction, WG_OP_ACTIVEMASK)) {
        op->handler = run_activemask;
        return true;
    }
    WgWarpOp *decoded = wg_decode_detail(decoder, op, sizeof *decoded);
    if (!decoded)
        return false;
    *decoded = (WgWarpOp){.inputs = {WG_NO_SLOT, WG_NO_SLOT, WG_NO_SLOT, WG_NO_SLOT},
                          .result = WG_NO_SLOT,
                          .truth = WG_NO_SLOT,
                          .type = WG_B32};
    if (!find_kind(instruction, &decoded->kind))
        return wg_decode_refuse(decoder, op);
    unsigned end = instruction->operand_count;
    if (decoded->kind == WG_WARP_SYNC || wg_instruction_has(instruction, WG_MOD_SYNC))
        decoded->inputs[WG_MEMBERS] = op->operands[--end].slots[0];
    for (unsigned i = 1; i < end && i <= WG_MEMBERS; i++)
        decoded->inputs[i - 1] = op->operands[i].slots[0];
    if (end) {
        decoded->result = op->operands[0].slots[0];
        decoded->truth = op->operands[0].count > 1 ? op->operands[0].slots[1] : WG_NO_SLOT;
    }
    if (end > 1) {
        decoded->type = wg_instruction_is(instruction, WG_OP_VOTE) ? WG_PRED : instruction->types[0];
        decoded->negated = instruction->operands[1].negated;
    }
    if (decoded->type == WG_F32 && decoded->kind != WG_REDUCE_MIN && decoded->kind != WG_REDUCE_MAX)
        return wg_decode_refuse(decoder, op);
    op->kind = WG_KIND_WARP;
    op->handler = run_warp_op;
    op->steers = op->keeps_taints = true;
    return true;
}
