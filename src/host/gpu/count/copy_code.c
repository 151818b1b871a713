#include "host/gpu/count/copy_code.h"

#include "host/gpu/count/operands.h"

enum { SOURCE = 1, SOURCE_SIZE = 3, LINE_BYTES = 128 };

// Sets wg_total to the number of distinct values of `key` among the lanes that take part.
static void count_distinct(WgText *ptx, unsigned bits, const char *key) {
    wg_text_printf(ptx,
                   "match.any.sync.b%u wg_x, %s, wg_active;\n"
                   "and.b32 wg_x, wg_x, wg_earlier;\n"
                   "setp.eq.and.u32 wg_p, wg_x, 0, wg_takes;\n"
                   "vote.sync.ballot.b32 wg_x, wg_p, wg_active;\n"
                   "popc.b32 wg_total, wg_x;\n",
                   bits, key);
}

// Of the lanes in wg_queue, finds the last earlier one, and a step of 1; or this lane, and a step of 0.
static void find_predecessor(WgText *ptx, const char *side) {
    wg_text_printf(ptx,
                   ".reg .b32 wg_%s_lane, wg_%s_step;\n"
                   "and.b32 wg_x, wg_queue, wg_earlier;\n"
                   "setp.ne.u32 wg_p, wg_x, 0;\n"
                   "bfind.u32 wg_x, wg_x;\n"
                   "selp.u32 wg_%s_lane, wg_x, wg_lane, wg_p;\n"
                   "selp.u32 wg_%s_step, 1, 0, wg_p;\n",
                   side, side, side, side);
}

// A lane's turn is the longest chain of predecessors, and each round follows the chains one link further.
static void count_through_l1(WgText *ptx, const WgCountingProbe *probe) {
    find_predecessor(ptx, "target");
    wg_text_printf(ptx,
                   "and.b32 wg_x, wg_source, %u;\n"
                   "mad.lo.u32 wg_x, wg_phase, %u, wg_x;\n"
                   "match.any.sync.b32 wg_queue, wg_x, wg_active;\n",
                   LINE_BYTES - 1, LINE_BYTES);
    find_predecessor(ptx, "source");
    wg_text_add(ptx, "mov.u32 wg_turn, 0;\n");
    for (uint32_t round = 1; round < LINE_BYTES / probe->bytes; round++)
        wg_text_add(ptx, "shfl.sync.idx.b32 wg_x, wg_turn, wg_target_lane, 31, wg_active;\n"
                         "shfl.sync.idx.b32 wg_y, wg_turn, wg_source_lane, 31, wg_active;\n"
                         "add.u32 wg_x, wg_x, wg_target_step;\n"
                         "add.u32 wg_y, wg_y, wg_source_step;\n"
                         "max.u32 wg_turn, wg_x, wg_y;\n");
    wg_text_add(ptx, "add.u32 wg_turn, wg_turn, wg_phase;\n");
    count_distinct(ptx, 32, "wg_turn");
}

// Sets wg_key to both addresses without their low `shift` bits, above the four bits of wg_y. A shared
// address has 18 bits.
static void make_key(WgText *ptx, unsigned shift) {
    wg_text_printf(ptx,
                   "shr.u32 wg_x, wg_address, %u;\n"
                   "mad.lo.u32 wg_x, wg_x, 16, wg_y;\n"
                   "cvt.u64.u32 wg_key, wg_x;\n"
                   "shr.u64 wg_shifted, wg_wide, %u;\n"
                   "mad.lo.u64 wg_key, wg_shifted, 0x100000, wg_key;\n",
                   shift, shift);
}

static void count_past_l1(WgText *ptx) {
    wg_text_add(ptx, ".reg .b64 wg_key, wg_shifted;\n"
                     "match.any.sync.b64 wg_x, wg_wide, wg_active;\n"
                     "or.b32 wg_x, wg_x, wg_same;\n"
                     "and.b32 wg_x, wg_x, wg_earlier;\n"
                     "setp.ne.and.u32 wg_p, wg_x, 0, wg_takes;\n"
                     "vote.sync.any.pred wg_inexact, wg_p, wg_active;\n"
                     "xor.b32 wg_y, wg_source, wg_address;\n"
                     "bfe.u32 wg_y, wg_y, 4, 2;\n");
    make_key(ptx, 5);
    // wg_same becomes the lanes that copy this sector, and wg_y gains which of its halves they take.
    wg_text_add(ptx, "match.any.sync.b64 wg_same, wg_key, wg_active;\n"
                     "and.b32 wg_same, wg_same, wg_taking;\n"
                     "and.b32 wg_x, wg_source, 16;\n"
                     "setp.ne.u32 wg_p, wg_x, 0;\n"
                     "vote.sync.ballot.b32 wg_x, wg_p, wg_active;\n"
                     "and.b32 wg_x, wg_x, wg_same;\n"
                     "setp.ne.u32 wg_p, wg_x, 0;\n"
                     "setp.ne.u32 wg_q, wg_x, wg_same;\n"
                     "@wg_p or.b32 wg_y, wg_y, 8;\n"
                     "@wg_q or.b32 wg_y, wg_y, 4;\n");
    make_key(ptx, 7);
    count_distinct(ptx, 64, "wg_key");
}

// Sets wg_q if some lane reads less than it writes.
static void find_partial(WgText *ptx, const WgCountingProbe *probe) {
    const WgInstruction *instruction = probe->instruction;
    const WgOperand *size = &instruction->operands[SOURCE_SIZE];
    if (instruction->operand_count <= SOURCE_SIZE + wg_instruction_has(instruction, WG_MOD_L2_CACHE_HINT))
        wg_text_add(ptx, "setp.ne.u32 wg_q, 0, 0;\n");
    else if (size->kind != WG_OPERAND_REGISTER)
        wg_text_printf(ptx, "setp.ne.u32 wg_q, %u, %u;\n", (unsigned)size->value, probe->bytes);
    else if (wg_register_of(instruction, size)->type == WG_PRED)
        wg_text_printf(ptx, "%s.pred wg_q, %s;\n", size->negated ? "not" : "mov",
                       wg_register_of(instruction, size)->name);
    else
        wg_text_printf(ptx, "setp.ne.b32 wg_q, %s, %u;\n", wg_register_of(instruction, size)->name,
                       probe->bytes);
    wg_text_add(ptx, "and.pred wg_q, wg_q, wg_takes;\n"
                     "vote.sync.any.pred wg_q, wg_q, wg_active;\n");
}

void wg_write_copy_cost(WgText *ptx, const WgCountingProbe *probe) {
    wg_text_add(ptx, ".reg .b32 wg_source, wg_earlier, wg_total, wg_global;\n"
                     ".reg .pred wg_inexact;\n"
                     "setp.ne.u32 wg_inexact, 0, 0;\n"
                     "and.b32 wg_earlier, wg_taking, wg_below;\n");
    wg_write_address(ptx, probe->instruction, &probe->instruction->operands[SOURCE]);
    wg_text_add(ptx, "cvt.u32.u64 wg_source, wg_wide;\n");
    if (wg_instruction_has(probe->instruction, WG_MOD_CG))
        count_past_l1(ptx);
    else
        count_through_l1(ptx, probe);
    find_partial(ptx, probe);
    wg_text_add(ptx, "or.pred wg_inexact, wg_inexact, wg_q;\n"
                     "sub.u32 wg_x, wg_wavefronts, wg_conflicts;\n"
                     "@!wg_q mov.u32 wg_wavefronts, wg_total;\n"
                     "sub.s32 wg_x, wg_wavefronts, wg_x;\n"
                     "max.s32 wg_x, wg_x, 0;\n"
                     "min.u32 wg_conflicts, wg_conflicts, wg_x;\n"
                     "sub.u32 wg_global, wg_x, wg_conflicts;\n");
}
