// The rule of src/banks, done by the lanes of a warp together:
//
//   1. Lanes of one phase that need the same banks form a queue.
//   2. Of the lanes that want one word, only the first queues, unless they are atomic.
//   3. A lane's turn is the number of lanes before it in its queue.
//   4. There is a wavefront for each phase and turn that some lane has. Those past turn 0 are conflicts.
//
// Lanes that are active but take no part go through every step, and are left out by `taking` and `queues`.
#include "host/gpu/count/code.h"

#include "analysis/sass/access.h"
#include "banks/phases.h"
#include "banks/sectors.h"
#include "base/bits.h"
#include "host/gpu/count/copy_code.h"
#include "host/gpu/count/operands.h"

#define OFFSET_BITS "0xffffff" // of a shared address; those above name the block in its cluster

static void open_block(WgText *ptx) {
    wg_text_add(ptx, "{\n"
                     ".reg .b32 wg_active, wg_taking, wg_lane, wg_below, wg_address, wg_word, wg_same;\n"
                     ".reg .b32 wg_phase, wg_queue, wg_turn, wg_wavefronts, wg_conflicts, wg_x, wg_y;\n"
                     ".reg .b64 wg_wide, wg_counter;\n"
                     ".reg .pred wg_takes, wg_queues, wg_p, wg_q;\n");
}

// Points wg_counter at this multiprocessor's row.
static void find_row(WgText *ptx, const WgProbes *probes) {
    wg_text_printf(ptx,
                   "mov.u32 wg_x, %%smid;\n"
                   "and.b32 wg_x, wg_x, %u;\n"
                   "mov.u64 wg_counter, " WG_COUNTERS_SYMBOL ";\n"
                   "mad.wide.u32 wg_counter, wg_x, %zu, wg_counter;\n",
                   probes->rows - 1, probes->row_length * sizeof(uint64_t));
}

void wg_write_counters(WgText *ptx, const WgProbes *probes) {
    wg_text_printf(ptx, ".visible .global .align 8 .u64 " WG_COUNTERS_SYMBOL "[%zu];\n",
                   wg_counter_count(probes));
}

void wg_write_block_count(WgText *ptx, const WgProbes *probes) {
    open_block(ptx);
    find_row(ptx, probes);
    wg_text_add(ptx, "mov.u32 wg_x, %tid.x;\n"
                     "mov.u32 wg_y, %tid.y;\n"
                     "or.b32 wg_x, wg_x, wg_y;\n"
                     "mov.u32 wg_y, %tid.z;\n"
                     "or.b32 wg_x, wg_x, wg_y;\n"
                     "setp.eq.u32 wg_p, wg_x, 0;\n"
                     "@wg_p red.global.add.u64 [wg_counter], 1;\n"
                     "}\n");
}

// ---- Who takes part, and at which address ----

// A generic address, or one in the cluster, takes part only if it is in this block's shared memory.
static void take_address(WgText *ptx, const WgInstruction *instruction) {
    const WgOperand *address = wg_access_address(instruction), *base = address->items;
    wg_write_address(ptx, instruction, address);
    if (instruction->space != WG_SHARED && base->kind != WG_OPERAND_VARIABLE) {
        if (instruction->space == WG_SHARED_CLUSTER)
            wg_text_add(ptx, "cvta.shared::cluster.u64 wg_wide, wg_wide;\n");
        wg_text_add(ptx, "isspacep.shared wg_p, wg_wide;\n"
                         "and.pred wg_takes, wg_takes, wg_p;\n"
                         "cvta.to.shared.u64 wg_wide, wg_wide;\n");
    }
    wg_text_add(ptx, "cvt.u32.u64 wg_address, wg_wide;\n");
}

static void take_global_address(WgText *ptx, const WgCountingProbe *probe) {
    const WgOperand *address = wg_probed_address(probe);
    wg_write_address(ptx, probe->instruction, address);
    if (probe->instruction->space == WG_GENERIC && address->items->kind != WG_OPERAND_VARIABLE)
        wg_text_add(ptx, "isspacep.global wg_p, wg_wide;\n"
                         "and.pred wg_takes, wg_takes, wg_p;\n");
    wg_text_add(ptx, "cvt.u32.u64 wg_address, wg_wide;\n");
}

static void move_within_tile(WgText *ptx, const WgCountingProbe *probe) {
    const WgInstruction *instruction = probe->instruction;
    const WgOperand *stride = instruction->operand_count > 2 ? &instruction->operands[2] : NULL;
    if (stride && stride->kind == WG_OPERAND_REGISTER)
        wg_text_printf(ptx, "mov.b32 wg_y, %s;\n", wg_register_of(instruction, stride)->name);
    else
        wg_text_printf(ptx, "mov.b32 wg_y, %u;\n",
                       stride ? (unsigned)stride->value : probe->fragment->default_stride);
    wg_text_printf(ptx, "mul.lo.u32 wg_y, wg_y, %u;\nshr.u32 wg_y, wg_y, 3;\n",
                   wg_type_bits(instruction->types[0]));
    for (unsigned bit = 0; bit < 5 && probe->lanes >> (1 << bit); bit++) {
        WgTilePlace place = probe->fragment->lane_places[1 << bit];
        wg_text_printf(ptx,
                       "bfe.u32 wg_x, wg_lane, %u, 1;\n"
                       "mad.lo.u32 wg_word, wg_y, %u, %u;\n"
                       "mad.lo.u32 wg_address, wg_x, wg_word, wg_address;\n",
                       bit, place.line, place.byte);
    }
}

void wg_write_flag(WgText *ptx, size_t index) {
    wg_text_printf(ptx, "\n.reg .pred wg_armed_%zu;\n", index);
}

void wg_write_arming(WgText *ptx, size_t index) {
    wg_text_printf(ptx, "setp.eq.u32 wg_armed_%zu, 0, 0;\n", index);
}

static void take_part(WgText *ptx, const WgCountingProbe *probe, size_t index) {
    const WgOperand *guard = probe->instruction->guard;
    wg_text_printf(ptx,
                   "activemask.b32 wg_active;\n"
                   "mov.u32 wg_lane, %%laneid;\n"
                   "mov.u32 wg_below, %%lanemask_lt;\n"
                   "shr.u32 wg_x, 0x%x, wg_lane;\n"
                   "and.b32 wg_x, wg_x, 1;\n"
                   "setp.ne.u32 wg_takes, wg_x, 0;\n",
                   probe->lanes);
    if (guard)
        wg_text_printf(ptx, "%s.pred wg_p, %s;\nand.pred wg_takes, wg_takes, wg_p;\n",
                       guard->negated ? "not" : "mov", wg_register_of(probe->instruction, guard)->name);
    if (probe->armed_at)
        wg_text_printf(ptx,
                       "and.pred wg_takes, wg_takes, wg_armed_%zu;\n"
                       "xor.pred wg_armed_%zu, wg_armed_%zu, wg_takes;\n",
                       index, index, index);
    if (probe->is_global) {
        take_global_address(ptx, probe);
    } else {
        take_address(ptx, probe->instruction);
        if (probe->fragment)
            move_within_tile(ptx, probe);
        wg_text_add(ptx, "and.b32 wg_address, wg_address, " OFFSET_BITS ";\n");
    }
    wg_text_add(ptx, "vote.sync.ballot.b32 wg_taking, wg_takes, wg_active;\n");
}

// ---- The cost ----

// Sets `result` if no lane that takes part differs from the one `distance` away.
static void test_pairs(WgText *ptx, unsigned distance, const char *result) {
    wg_text_printf(ptx,
                   "xor.b32 wg_x, wg_taking, wg_same;\n"
                   "xor.b32 wg_y, wg_lane, %u;\n"
                   "bfe.u32 wg_x, wg_x, wg_y, 1;\n"
                   "setp.ne.and.u32 %s, wg_x, 0, wg_takes;\n"
                   "vote.sync.all.pred %s, !%s, wg_active;\n",
                   distance, result, result, result);
}

// A phase is named by its first lane.
static void find_phase(WgText *ptx, const WgCountingProbe *probe, const WgBankRule *rule) {
    uint32_t lanes = rule->phase_lanes[wg_bank_size_class(WG_MIN(probe->bytes, 16))];
    wg_text_printf(ptx, "and.b32 wg_phase, wg_lane, %u;\n", WG_WARP_LANES - lanes);
    if (probe->op != WG_BANK_LOAD || lanes == WG_WARP_LANES || !rule->pairs_loads)
        return;
    test_pairs(ptx, 1, "wg_p");
    test_pairs(ptx, 2, "wg_q");
    wg_text_printf(ptx, "or.pred wg_p, wg_p, wg_q;\n@wg_p and.b32 wg_phase, wg_lane, %u;\n",
                   WG_WARP_LANES - 2 * lanes);
}

// What wg_same must be for one lane to act for all.
static const char *joined_lanes(const WgCountingProbe *probe) {
    return probe->only_whole_warps ? "0xffffffff" : "wg_taking";
}

static void queue_sharers(WgText *ptx, const WgCountingProbe *probe, const WgBankRule *rule) {
    if (probe->joins_lanes)
        wg_text_printf(ptx, "setp.ne.or.u32 wg_queues, wg_same, %s, wg_queues;\n", joined_lanes(probe));
    else if (wg_bank_lanes_queue(rule, probe->op))
        wg_text_add(ptx, "mov.pred wg_queues, wg_takes;\n");
}

static void find_turns(WgText *ptx, const WgCountingProbe *probe, const WgBankRule *rule) {
    uint32_t word_bytes = WG_MAX(probe->bytes, rule->bank_bytes);
    wg_text_printf(ptx,
                   "shr.u32 wg_word, wg_address, %d;\n"
                   "match.any.sync.b32 wg_same, wg_word, wg_active;\n"
                   "and.b32 wg_same, wg_same, wg_taking;\n",
                   __builtin_ctz(word_bytes));
    find_phase(ptx, probe, rule);
    wg_text_printf(ptx,
                   "and.b32 wg_x, wg_word, %u;\n"
                   "mad.lo.u32 wg_x, wg_phase, %u, wg_x;\n"
                   "match.any.sync.b32 wg_queue, wg_x, wg_active;\n"
                   "and.b32 wg_queue, wg_queue, wg_below;\n"
                   "and.b32 wg_x, wg_queue, wg_same;\n"
                   "setp.eq.u32 wg_queues, wg_x, 0;\n",
                   rule->banks * rule->bank_bytes / word_bytes - 1, rule->banks);
    if (!probe->is_global) // L1 serves every op as it does a store
        queue_sharers(ptx, probe, rule);
    wg_text_add(ptx, "and.pred wg_queues, wg_queues, wg_takes;\n"
                     "vote.sync.ballot.b32 wg_x, wg_queues, wg_active;\n"
                     "and.b32 wg_x, wg_x, wg_queue;\n"
                     "popc.b32 wg_turn, wg_x;\n");
}

// The first lane with each phase and turn stands for its wavefront.
static void count_wavefronts(WgText *ptx) {
    wg_text_add(ptx, "add.u32 wg_x, wg_phase, wg_turn;\n"
                     "selp.u32 wg_x, wg_x, 32, wg_queues;\n"
                     "match.any.sync.b32 wg_x, wg_x, wg_active;\n"
                     "and.b32 wg_x, wg_x, wg_below;\n"
                     "setp.eq.and.u32 wg_p, wg_x, 0, wg_queues;\n"
                     "setp.ne.and.u32 wg_q, wg_turn, 0, wg_p;\n"
                     "vote.sync.ballot.b32 wg_x, wg_p, wg_active;\n"
                     "popc.b32 wg_wavefronts, wg_x;\n"
                     "vote.sync.ballot.b32 wg_x, wg_q, wg_active;\n"
                     "popc.b32 wg_conflicts, wg_x;\n");
}

// ---- Adding up ----

// Moves wg_counter on to the last variable that starts at or before the address.
static void find_variable(WgText *ptx, const WgPlacement *placement) {
    wg_text_printf(ptx, "mov.u32 wg_y, %u;\n", placement->count);
    for (uint32_t v = 0; v < placement->count; v++)
        if (!v || placement->variables[v].offset != placement->variables[v - 1].offset)
            wg_text_printf(ptx, "setp.ge.u32 wg_p, wg_address, %u;\nselp.u32 wg_y, %u, wg_y, wg_p;\n",
                           placement->variables[v].offset, v);
    wg_text_printf(ptx, "mad.wide.u32 wg_counter, wg_y, %zu, wg_counter;\n",
                   WG_COUNT_KINDS * sizeof(uint64_t));
}

// The first lane that takes part does it.
static void add_counts(WgText *ptx, const WgProbes *probes, size_t index) {
    size_t first = wg_counter_index(probes, index, 0);
    find_row(ptx, probes);
    find_variable(ptx, probes->placement);
    wg_text_printf(ptx,
                   "and.b32 wg_x, wg_taking, wg_below;\n"
                   "setp.eq.and.u32 wg_p, wg_x, 0, wg_takes;\n"
                   "setp.ne.and.u32 wg_q, wg_conflicts, 0, wg_p;\n"
                   "@wg_p red.global.add.u64 [wg_counter+%zu], 1;\n"
                   "cvt.u64.u32 wg_wide, wg_wavefronts;\n"
                   "@wg_p red.global.add.u64 [wg_counter+%zu], wg_wide;\n"
                   "cvt.u64.u32 wg_wide, wg_conflicts;\n"
                   "@wg_q red.global.add.u64 [wg_counter+%zu], wg_wide;\n",
                   (first + WG_COUNT_RUNS) * sizeof(uint64_t),
                   (first + WG_COUNT_WAVEFRONTS) * sizeof(uint64_t),
                   (first + WG_COUNT_CONFLICTS) * sizeof(uint64_t));
}

// Follows add_counts.
static void add_copy_counts(WgText *ptx, const WgProbes *probes, size_t index) {
    size_t first = wg_counter_index(probes, index, 0);
    wg_text_printf(ptx,
                   "setp.ne.and.u32 wg_q, wg_global, 0, wg_p;\n"
                   "cvt.u64.u32 wg_wide, wg_global;\n"
                   "@wg_q red.global.add.u64 [wg_counter+%zu], wg_wide;\n"
                   "and.pred wg_q, wg_p, wg_inexact;\n"
                   "@wg_q red.global.add.u64 [wg_counter+%zu], 1;\n",
                   (first + WG_COUNT_GLOBAL_WAVEFRONTS) * sizeof(uint64_t),
                   (first + WG_COUNT_INEXACT_RUNS) * sizeof(uint64_t));
}

// ---- Global memory ----

// Sets wg_y to the number of aligned units that the lanes touch.
static void count_units(WgText *ptx, uint32_t unit_bytes) {
    wg_text_printf(ptx,
                   "shr.u64 wg_unit, wg_wide, %d;\n"
                   "match.any.sync.b64 wg_x, wg_unit, wg_active;\n"
                   "and.b32 wg_x, wg_x, wg_earlier;\n"
                   "setp.eq.and.u32 wg_p, wg_x, 0, wg_takes;\n"
                   "vote.sync.ballot.b32 wg_x, wg_p, wg_active;\n"
                   "popc.b32 wg_y, wg_x;\n",
                   __builtin_ctz(unit_bytes));
}

// Adds `times * value / divisor`, rounded up, to a counter.
static void add_scaled(WgText *ptx, size_t counter, const char *value, uint32_t times, uint32_t divisor) {
    wg_text_printf(ptx,
                   "mad.lo.u32 wg_y, %s, %u, %u;\n"
                   "shr.u32 wg_y, wg_y, %d;\n"
                   "cvt.u64.u32 wg_unit, wg_y;\n"
                   "@wg_q red.global.add.u64 [wg_counter+%zu], wg_unit;\n",
                   value, times, divisor - 1, __builtin_ctz(divisor), counter * sizeof(uint64_t));
}

// Follows the count of sectors in wg_y, and puts each lane's turn into the low bits of its sector's address.
static void add_repeats(WgText *ptx, const WgCountingProbe *probe, size_t first) {
    wg_text_add(ptx, "match.any.sync.b64 wg_same, wg_wide, wg_active;\n"
                     "and.b32 wg_same, wg_same, wg_taking;\n"
                     "and.b32 wg_turn, wg_same, wg_below;\n"
                     "popc.b32 wg_turn, wg_turn;\n"
                     "mov.b32 wg_word, wg_y;\n");
    if (probe->joins_lanes)
        wg_text_printf(ptx, "setp.eq.u32 wg_p, wg_same, %s;\nselp.u32 wg_turn, 0, wg_turn, wg_p;\n",
                       joined_lanes(probe));
    wg_text_printf(ptx, "and.b64 wg_wide, wg_wide, -%d;\nmad.wide.u32 wg_wide, wg_turn, 1, wg_wide;\n",
                   WG_SECTOR_BYTES);
    count_units(ptx, 1);
    wg_text_add(ptx, "sub.u32 wg_word, wg_y, wg_word;\n");
    add_scaled(ptx, first + WG_COUNT_SECTORS, "wg_word", 1, 1);
    add_scaled(ptx, first + WG_COUNT_IDEAL_SECTORS, "wg_word", 1, 1);
}

// The rule of banks/sectors.h. Follows count_wavefronts.
static void add_global_counts(WgText *ptx, const WgProbes *probes, size_t index) {
    size_t first = wg_counter_index(probes, index, probes->placement->count);
    const WgCountingProbe *probe = &probes->probes.items[index];
    find_row(ptx, probes);
    wg_text_add(ptx, ".reg .b64 wg_unit;\n"
                     ".reg .b32 wg_earlier;\n"
                     "and.b32 wg_earlier, wg_taking, wg_below;\n"
                     "setp.eq.and.u32 wg_q, wg_earlier, 0, wg_takes;\n");
    add_scaled(ptx, first + WG_COUNT_RUNS, "1", 1, 1);
    add_scaled(ptx, first + WG_COUNT_WAVEFRONTS, "wg_wavefronts", 1, 1);
    count_units(ptx, probe->bytes);
    add_scaled(ptx, first + WG_COUNT_IDEAL_SECTORS, "wg_y", probe->bytes, WG_SECTOR_BYTES);
    count_units(ptx, WG_LINE_BYTES);
    add_scaled(ptx, first + WG_COUNT_LOOKUPS, "wg_y", 1, WG_LINES_A_LOOKUP);
    count_units(ptx, WG_SECTOR_BYTES);
    add_scaled(ptx, first + WG_COUNT_SECTORS, "wg_y", 1, 1);
    if (probe->op == WG_BANK_ATOMIC)
        add_repeats(ptx, probe, first);
}

void wg_write_probe(WgText *ptx, const WgProbes *probes, size_t index, const WgBankRule *rule) {
    const WgCountingProbe *probe = &probes->probes.items[index];
    open_block(ptx);
    take_part(ptx, probe, index);
    find_turns(ptx, probe, rule);
    count_wavefronts(ptx);
    if (probe->op == WG_BANK_ASYNC_COPY)
        wg_write_copy_cost(ptx, probe);
    (probe->is_global ? add_global_counts : add_counts)(ptx, probes, index);
    if (probe->op == WG_BANK_ASYNC_COPY)
        add_copy_counts(ptx, probes, index);
    wg_text_add(ptx, "}\n");
}
