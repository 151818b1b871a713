// A machine access carries the PTX line of one of the accesses that it serves. So an access costs what the
// copies of its line cost, divided by the number of its executions that the machine code writes out; and an
// access whose line has no copy costs nothing.
#include "analysis/sass/match/match.h"

#include "analysis/sass/match/loops.h"
#include "base/bits.h"

#include <string.h>

// ---- Atomics and fragments, which are never joined ----

// The instruction that last set a copy's guard; NULL if there is none.
static const WgMachineInstruction *guard_setter(const WgMatcher *matcher, uint32_t copy) {
    const char *guard = matcher->listing->instructions[copy].guard;
    for (uint32_t i = copy; guard && i--;) {
        const char *result = matcher->listing->instructions[i].operands;
        if (!strncmp(result, guard, strlen(guard)) && result[strlen(guard)] == ',')
            return &matcher->listing->instructions[i];
    }
    return NULL;
}

// ptxas elects the lane that acts for the warp in code that carries an atomic's line. Where it needs a scan
// of all 32 lanes for that, it first compares the active mask with -1, and has a plain copy for other masks.
static void read_election(const WgMatcher *matcher, uint32_t copy, WgRequestForm *form) {
    const WgMachineInstruction *setter = guard_setter(matcher, copy);
    const WgInstruction *origin =
        setter ? matcher->code.copies->origin[setter - matcher->listing->instructions] : NULL;
    if (!origin || wg_access_class(origin) != WG_UPDATES)
        return;
    form->joins_lanes = true;
    form->only_whole_warps |= strstr(setter->operands, " -0x1,") != NULL;
}

static WgMatchVerdict match_whole(const WgMatcher *matcher, const WgInstruction *access) {
    WgCodeVersion version = {.iterations = 1, .form_count = 1};
    // A generic atomic has a copy for each space, and that for shared memory may be a compare-and-swap loop.
    WG_EACH_COPY (copy, matcher->code.copies, access)
        if (wg_is_copy_of(matcher, copy, access) && version.forms[0].op != WG_BANK_COMPARE_SWAP)
            version.forms[0] = wg_machine_form(&matcher->listing->instructions[copy], access);
    WG_EACH_COPY (copy, matcher->code.copies, access)
        if (wg_is_copy_of(matcher, copy, access) && wg_access_class(access) == WG_UPDATES)
            read_election(matcher, copy, version.forms);
    // Such a loop goes round as often as other warps interfere.
    return wg_verdict_of(version, version.forms[0].op != WG_BANK_COMPARE_SWAP ||
                                      wg_instruction_has(access, WG_MOD_CAS));
}

// ---- Accesses ----

static bool may_share_space(const WgInstruction *a, const WgInstruction *b) {
    return a->space == WG_GENERIC || b->space == WG_GENERIC ||
           (a->space == WG_GLOBAL) == (b->space == WG_GLOBAL);
}

// How many accesses of this one's class its line holds, as inline assembly may.
static uint32_t count_on_line(const WgInstruction *access) {
    const WgInstruction *first = access, *start = access->function->instructions;
    const WgInstruction *end = start + access->function->instruction_count;
    while (first > start && first[-1].ptx_line == access->ptx_line)
        first--;
    uint32_t count = 0;
    for (; first < end && first->ptx_line == access->ptx_line; first++)
        count += wg_access_class(first) == wg_access_class(access) && may_share_space(first, access);
    return count;
}

// Accesses that share a line cannot be told apart, so they are known only if nothing happened to them.
static WgMatchVerdict share_line(const WgInstruction *access, WgMatchVerdict verdict, uint32_t sharers) {
    const WgCodeVersion *version = verdict.versions;
    bool untouched = verdict.version_count == 1 && version->form_count == 1 &&
                     version->forms[0].count == sharers * version->iterations &&
                     (!wg_access_is_plain(access) || version->forms[0].bytes == wg_access_bytes(access));
    return wg_verdict_of(wg_version_as_written(access), verdict.exact && untouched);
}

static bool is_same_access(const WgInstruction *a, const WgInstruction *b) {
    if (wg_access_class(a) != wg_access_class(b) || wg_access_bytes(a) != wg_access_bytes(b))
        return false;
    const WgOperand *left = wg_access_address(a), *right = wg_access_address(b);
    return left->value == right->value && left->items->kind == right->items->kind &&
           left->items->index == right->items->index &&
           (left->items->kind != WG_OPERAND_VARIABLE || left->items->variable == right->items->variable);
}

// The nearest block with a choice of ways that leads to this one.
static const WgCodeBlock *fork_above(const WgCodeBlock *block) {
    do
        block = block->dominator;
    while (block && block->next_count < 2);
    return block;
}

// ptxas makes one instruction of an access that both sides of a branch have, for the lanes of both.
static bool is_joined_across_branch(const WgMatcher *matcher, const WgInstruction *access) {
    bool has_copy = wg_first_copy(matcher, access) != WG_NOWHERE;
    const WgGraph *graph = &matcher->code.graph;
    const WgCodeBlock *own = matcher->block;
    if (own->previous_count != 1)
        return false;
    for (const WgCodeBlock *other = graph->blocks + 1; other < graph->blocks + graph->block_count; other++) {
        if (other->previous_count != 1 || fork_above(other) != fork_above(own) ||
            wg_block_dominates(other, own) || wg_block_dominates(own, other))
            continue;
        for (const WgInstruction *sibling = access->function->instructions + other->first;
             sibling < access->function->instructions + other->end; sibling++)
            if (is_same_access(access, sibling) &&
                has_copy != (wg_first_copy(matcher, sibling) != WG_NOWHERE))
                return true;
    }
    return false;
}

// The PTX block whose branch a machine branch or exit stands for, or NULL.
static const WgCodeBlock *fork_behind(const WgMatcher *matcher, uint32_t copy) {
    const WgMachineInstruction *instruction = &matcher->listing->instructions[copy];
    const WgCodeBlock *block = matcher->listing->graph.block_of[copy];
    const WgInstruction *origin = matcher->code.copies->origin[copy];
    bool forks = (wg_machine_is(instruction, "EXIT") && instruction->guard) ||
                 (copy + 1 == block->end && block->next_count > 1);
    if (!forks || !origin || origin->function != matcher->code.function ||
        !wg_instruction_does(origin, WG_JUMPS))
        return NULL;
    return matcher->code.graph.block_of[origin - origin->function->instructions];
}

// Whether only one way of the fork leads to the block.
static bool depends_on(const WgCodeBlock *block, const WgCodeBlock *fork) {
    while (block && block->dominator != fork)
        block = block->dominator;
    return block && block->previous_count == 1 && fork->next_count > 1;
}

// ptxas may put a load after a branch that skips its uses, or before one that would skip it. With several
// copies or iterations, a branch may be another iteration's.
static bool was_moved_across_branch(const WgMatcher *matcher, const WgInstruction *load) {
    uint32_t copy = wg_first_copy(matcher, load), count = 0;
    WG_EACH_COPY (other, matcher->code.copies, load)
        count += wg_is_copy_of(matcher, other, load);
    if (count != 1 || wg_access_class(load) != WG_LOADS)
        return false;
    const WgCodeBlock *own = matcher->block, *block = matcher->listing->graph.block_of[copy];
    const WgCodeBlock *above =
        block->first && block->previous_count == 1 && block->previous[0]->end ? block->previous[0] : NULL;
    for (uint32_t i = above ? block->first - 1 : block->first; i != block->end; i++) {
        const WgCodeBlock *fork = fork_behind(matcher, i + 1 == block->first ? above->end - 1 : i);
        if (fork && fork->loop == own->loop &&
            (i < copy ? wg_block_dominates(own, fork)
                      : !matcher->listing->instructions[copy].guard && depends_on(own, fork)))
            return true;
    }
    return false;
}

enum { MOST_FOLLOWED = 32 };

typedef struct Followed {
    uint32_t registers[MOST_FOLLOWED], count;
} Followed;

static bool reads_any(const WgOperand *operand, const Followed *followed) {
    bool reads = false;
    for (uint32_t i = 0; operand->kind == WG_OPERAND_REGISTER && i < followed->count; i++)
        reads |= !operand->written && operand->index == followed->registers[i];
    for (uint32_t i = 0; operand->kind == WG_OPERAND_VECTOR && i < operand->count; i++)
        reads |= reads_any(&operand->items[i], followed);
    return reads;
}

static void follow(const WgOperand *operand, Followed *followed) {
    if (operand->kind == WG_OPERAND_REGISTER && operand->written && followed->count < MOST_FOLLOWED)
        followed->registers[followed->count++] = operand->index;
    for (uint32_t i = 0; operand->kind == WG_OPERAND_VECTOR && i < operand->count; i++)
        follow(&operand->items[i], followed);
}

// Whether what it reads from other threads decides when its loop ends, so that its count is up to timing.
static bool waits(const WgMatcher *matcher, const WgInstruction *access) {
    const WgFunction *function = access->function;
    const WgCodeLoop *loop = matcher->block->loop;
    Followed followed = {0};
    for (uint32_t at = (uint32_t)(access - function->instructions);
         loop && wg_polls(access) && at < function->instruction_count; at++) {
        const WgInstruction *instruction = &function->instructions[at];
        const WgCodeBlock *block = matcher->code.graph.block_of[at];
        if (!wg_loop_holds(loop, block))
            continue;
        bool depends =
            instruction == access || (instruction->guard && reads_any(instruction->guard, &followed));
        for (uint32_t i = 0; i < instruction->operand_count; i++)
            depends |= reads_any(&instruction->operands[i], &followed);
        for (uint32_t i = 0; depends && i < instruction->operand_count; i++)
            follow(&instruction->operands[i], &followed);
        for (uint32_t i = 0; depends && wg_instruction_does(instruction, WG_JUMPS) && i < block->next_count;
             i++)
            if (!wg_loop_holds(loop, block->next[i]))
                return true;
    }
    return false;
}

static void doubt(WgMatchVerdict *verdict) {
    verdict->exact = false;
    verdict->exact_unless_divergent = NULL;
}

static WgMatchVerdict match_access(WgMatcher *matcher, const WgInstruction *access) {
    WgAccessClass class = wg_access_class(access);
    if (is_joined_across_branch(matcher, access))
        return wg_verdict_of(wg_version_as_written(access), false);
    if (wg_first_copy(matcher, access) == WG_NOWHERE)
        return matcher->strays[class] || class == WG_UPDATES
                   ? wg_verdict_of(wg_version_as_written(access), false)
                   : wg_verdict_of((WgCodeVersion){.iterations = 1}, true);
    if (class == WG_UPDATES || !wg_access_bytes(access))
        return match_whole(matcher, access);
    WgMatchVerdict verdict;
    if (matcher->block->loop) {
        verdict = wg_match_in_loop(matcher, access);
    } else {
        // A callee may have been inlined more than once, one copy after another.
        uint32_t inlined = access->function->is_kernel ? 0 : matcher->regions[0].iterations;
        WgCodeRegion whole = {.iterations = WG_MAX(inlined, wg_count_paths(matcher, access))};
        verdict = wg_verdict_of(wg_version_in(matcher, access, &whole), true);
    }
    if (verdict.versions[0].iterations <= 1 && was_moved_across_branch(matcher, access))
        doubt(&verdict);
    uint32_t sharers = count_on_line(access);
    return sharers > 1 ? share_line(access, verdict, sharers) : verdict;
}

static bool match_block(WgMatcher *matcher, WgSassAccess *accesses) {
    matcher->region_count = 0;
    for (uint32_t i = matcher->block->first; i < matcher->block->end; i++) {
        const WgInstruction *access = &matcher->code.function->instructions[i];
        if (!wg_access_class(access))
            continue;
        if (!matcher->region_count && (matcher->block->loop || !access->function->is_kernel))
            wg_find_regions(matcher);
        WgMatchVerdict verdict = match_access(matcher, access);
        if (waits(matcher, access))
            doubt(&verdict);
        accesses[i] = (WgSassAccess){
            wg_arena_copy(matcher->kept, verdict.versions, verdict.version_count, sizeof *verdict.versions),
            verdict.version_count, verdict.hoisted, verdict.exact, verdict.exact_unless_divergent};
        if (!accesses[i].versions)
            return false;
    }
    return true;
}

static bool line_touches_memory(const WgInstruction *first) {
    const WgInstruction *end = first->function->instructions + first->function->instruction_count;
    for (const WgInstruction *at = first; at < end && at->ptx_line == first->ptx_line; at++)
        if (wg_access_class(at) || at->opcode->family == WG_FAMILY_ASYNC)
            return true;
    return false;
}

static void find_strays(WgMatcher *matcher) {
    for (uint32_t i = 0; i < matcher->listing->count; i++) {
        const WgMachineInstruction *machine = &matcher->listing->instructions[i];
        const WgInstruction *origin = matcher->code.copies->origin[i];
        bool is_plain = wg_machine_is(machine, "LDS") || wg_machine_is(machine, "STS") ||
                        wg_machine_is(machine, "LDG") || wg_machine_is(machine, "STG");
        if (is_plain && matcher->listing->graph.block_of[i]->order != WG_NOWHERE &&
            (!origin || (origin->function == matcher->code.function && !line_touches_memory(origin))))
            matcher->strays[wg_machine_class(machine)] = true;
    }
}

bool wg_match_function(const WgFunctionCopies *code, WgArena *scratch, WgArena *kept,
                       WgSassAccess *accesses) {
    WgMatcher matcher = {.code = *code, .listing = code->copies->listing, .kept = kept};
    if (!(matcher.induction = wg_induction_create(code->function, &matcher.code.graph, scratch)))
        return false;
    find_strays(&matcher);
    for (uint32_t b = 1; b < matcher.code.graph.block_count; b++) {
        matcher.block = &matcher.code.graph.blocks[b];
        if (!match_block(&matcher, accesses))
            return false;
    }
    return true;
}
