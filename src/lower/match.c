// A machine access carries the PTX line of one of the accesses that it serves. So an access costs what the
// copies of its line cost, divided by the number of its executions that the machine code writes out; and an
// access whose line has no copy costs nothing.
#include "lower/match.h"

#include "base/bits.h"
#include "lower/induction.h"

#include <string.h>

enum { MAX_REGIONS = 64 };

typedef struct Region {
    WgCodePart part;
    uint32_t iterations;
} Region;

typedef struct Matcher {
    WgFunctionCopies code;
    const WgListing *listing;
    WgInduction *induction;
    WgArena *kept;
    bool strays[WG_COPIES + 1]; // by class: some machine access carries a line that has no such access

    // The block at hand.
    const WgCodeBlock *block;
    Region regions[MAX_REGIONS]; // the straight code first
    uint32_t region_count;
    bool regions_complete;
} Matcher;

// What an access comes to, before it is stored.
typedef struct Verdict {
    WgCodeVersion versions[WG_MAX_VERSIONS];
    uint32_t version_count;
    bool hoisted, exact;
    const WgInstruction *exact_unless_parted;
} Verdict;

// ---- Versions ----

static bool same_request(const WgRequestForm *a, const WgRequestForm *b) {
    return a->op == b->op && a->bytes == b->bytes && a->matrices == b->matrices;
}

// There are five widths, so a form can be lost only where a line also mixes plain and matrix loads.
static void add_form(WgCodeVersion *version, WgRequestForm form) {
    for (uint32_t i = 0; i < version->form_count; i++)
        if (same_request(&version->forms[i], &form)) {
            version->forms[i].count += form.count;
            return;
        }
    if (version->form_count < WG_MAX_FORMS)
        version->forms[version->form_count++] = form;
}

static void add_passes(WgCodeVersion *total, const WgCodeVersion *version, uint32_t passes) {
    total->iterations += version->iterations * passes;
    for (uint32_t i = 0; passes && i < version->form_count; i++) {
        WgRequestForm form = version->forms[i];
        form.count *= passes;
        add_form(total, form);
    }
}

static bool costs_alike(const WgCodeVersion *a, const WgCodeVersion *b) {
    uint32_t equal = 0;
    for (uint32_t i = 0; i < a->form_count; i++)
        for (uint32_t j = 0; j < b->form_count; j++)
            equal +=
                same_request(&a->forms[i], &b->forms[j]) &&
                (uint64_t)a->forms[i].count * b->iterations == (uint64_t)b->forms[j].count * a->iterations;
    return equal == a->form_count && equal == b->form_count;
}

// Divides the iterations and every count, if that leaves whole numbers.
static bool divide(WgCodeVersion *version, uint32_t divisor) {
    for (uint32_t i = 0; i < version->form_count; i++)
        if (version->forms[i].count % divisor)
            return false;
    if (version->iterations % divisor)
        return false;
    version->iterations /= divisor;
    for (uint32_t i = 0; i < version->form_count; i++)
        version->forms[i].count /= divisor;
    return true;
}

static Verdict single(WgCodeVersion version, bool exact) {
    divide(&version, version.iterations);
    return (Verdict){.versions = {version}, .version_count = 1, .exact = exact};
}

// ---- Copies ----

static bool is_copy_of(const Matcher *matcher, uint32_t copy, const WgInstruction *access) {
    return wg_machine_class(&matcher->listing->instructions[copy]) == wg_access_class(access);
}

static uint32_t first_copy(const Matcher *matcher, const WgInstruction *access) {
    WG_EACH_COPY (copy, matcher->code.copies, access)
        if (is_copy_of(matcher, copy, access))
            return copy;
    return WG_NOWHERE;
}

static WgCodeVersion version_in(const Matcher *matcher, const WgInstruction *access, const Region *region) {
    WgCodeVersion version = {.iterations = region->iterations};
    WG_EACH_COPY (copy, matcher->code.copies, access)
        if (is_copy_of(matcher, copy, access) &&
            wg_part_holds(&matcher->code, matcher->block->loop, region->part, copy))
            add_form(&version, wg_machine_form(&matcher->listing->instructions[copy], access));
    return version;
}

// Copies that no other copy precedes are on different paths; the others are pieces of one access.
static uint32_t count_paths(const Matcher *matcher, const WgInstruction *access) {
    WgCodeBlock *const *block_of = matcher->listing->graph.block_of;
    uint32_t paths = 0;
    WG_EACH_COPY (copy, matcher->code.copies, access) {
        bool leads = is_copy_of(matcher, copy, access);
        WG_EACH_COPY (other, matcher->code.copies, access)
            if (leads && other != copy && is_copy_of(matcher, other, access))
                leads = block_of[other] == block_of[copy]
                            ? other > copy
                            : !wg_block_dominates(block_of[other], block_of[copy]);
        paths += leads;
    }
    return paths;
}

// ---- Atomics and fragments, which are never joined ----

// The instruction that last set a copy's guard; NULL if there is none.
static const WgMachineInstruction *guard_setter(const Matcher *matcher, uint32_t copy) {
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
static void read_election(const Matcher *matcher, uint32_t copy, WgRequestForm *form) {
    const WgMachineInstruction *setter = guard_setter(matcher, copy);
    const WgInstruction *origin =
        setter ? matcher->code.copies->origin[setter - matcher->listing->instructions] : NULL;
    if (!origin || wg_access_class(origin) != WG_UPDATES)
        return;
    form->joins_lanes = true;
    form->only_whole_warps |= strstr(setter->operands, " -0x1,") != NULL;
}

static Verdict match_whole(const Matcher *matcher, const WgInstruction *access) {
    WgCodeVersion version = {.iterations = 1, .form_count = 1};
    // A generic atomic has a copy for each space, and that for shared memory may be a compare-and-swap loop.
    WG_EACH_COPY (copy, matcher->code.copies, access)
        if (is_copy_of(matcher, copy, access) && version.forms[0].op != WG_BANK_COMPARE_SWAP)
            version.forms[0] = wg_machine_form(&matcher->listing->instructions[copy], access);
    WG_EACH_COPY (copy, matcher->code.copies, access)
        if (is_copy_of(matcher, copy, access) && wg_access_class(access) == WG_UPDATES)
            read_election(matcher, copy, version.forms);
    // Such a loop goes round as often as other warps interfere.
    return single(version, version.forms[0].op != WG_BANK_COMPARE_SWAP || wg_instruction_has(access, "cas"));
}

// ---- Loops ----

// With a constant trip count, the straight code runs once and the machine loop does the rest. An outer loop
// that was unrolled holds all of that several times.
static Verdict weigh_by_trips(const WgCodeVersion *versions, uint32_t count, uint32_t trips) {
    WgCodeVersion total = versions[0], pass = {0};
    for (uint32_t v = 1; v < count; v++)
        add_passes(&pass, &versions[v], 1);
    uint32_t all = trips * (count - 1), left = all - WG_MIN(all, total.iterations);
    add_passes(&total, &pass, left / pass.iterations);
    total.iterations = WG_MAX(total.iterations, 1);
    return single(total, left % pass.iterations <= count - 1);
}

// Gives the next shorter versions the iterations of `piece`, which may be several that predicates set apart.
// False if they do not come out even.
static bool deal_remainder(WgCodeVersion piece, Verdict *verdict, uint32_t *wanted) {
    while (piece.iterations && *wanted) {
        WgCodeVersion *version = &verdict->versions[verdict->version_count], share = piece;
        uint32_t room = *wanted - version->iterations, passes = 1;
        if (piece.iterations > room) {
            if (!divide(&share, piece.iterations))
                return false;
            passes = room;
        }
        add_passes(version, &share, passes);
        uint32_t left = piece.iterations - share.iterations * passes;
        piece = (WgCodeVersion){0};
        add_passes(&piece, &share, left);
        if (version->iterations == *wanted) {
            verdict->version_count++;
            *wanted /= 2;
        }
    }
    return true;
}

// Of a loop whose trip count it does not know, ptxas makes a long body, and after it code for half as many
// iterations, for a quarter, and so on down to one. False for any other structure.
static bool find_remainders(const Matcher *matcher, const WgInstruction *access, const Region *longest,
                            Verdict *verdict) {
    const WgGraph *machine = &matcher->listing->graph;
    uint32_t wanted = longest->iterations / 2;
    if (!wanted || longest->iterations & (longest->iterations - 1) || wanted >> (WG_MAX_VERSIONS - 1))
        return false;
    *verdict = (Verdict){{version_in(matcher, access, longest)}, .version_count = 1, .exact = true};
    for (const WgCodeBlock *block = longest->part.loop->header;
         wanted && block < machine->blocks + machine->block_count; block++) {
        const WgCodeLoop *loop = wg_machine_loop(&matcher->code, matcher->block->loop, block->first);
        if (loop == longest->part.loop || (loop && block != loop->header))
            continue;
        Region region = {.part = {loop, loop ? NULL : block}};
        region.iterations = wg_part_iterations(&matcher->code, matcher->block, region.part);
        WgCodeVersion piece = version_in(matcher, access, &region);
        if ((piece.form_count && !piece.iterations) || !deal_remainder(piece, verdict, &wanted))
            return false;
    }
    return !wanted;
}

static bool holds_a_loop(const WgGraph *graph, const WgCodeLoop *loop) {
    for (uint32_t b = 1; b < graph->block_count; b++)
        if (graph->blocks[b].loop && graph->blocks[b].loop->parent == loop)
            return true;
    return false;
}

// Whether some copy of the access lies in a machine loop that goes round `loop`.
static bool is_repeated(const Matcher *matcher, const WgInstruction *access, const WgCodeLoop *loop) {
    WG_EACH_COPY (copy, matcher->code.copies, access)
        if (is_copy_of(matcher, copy, access) && wg_machine_loop(&matcher->code, loop, copy))
            return true;
    return false;
}

static Verdict match_hoisted(const Matcher *matcher, const WgInstruction *access) {
    const WgCodeLoop *loop = matcher->block->loop;
    Region whole = {.iterations = count_paths(matcher, access)};
    Verdict verdict = single(version_in(matcher, access, &whole), false);
    verdict.hoisted = verdict.versions->iterations == 1 && !holds_a_loop(&matcher->code.graph, loop);
    verdict.exact =
        verdict.hoisted && wg_access_class(access) == WG_LOADS && wg_loop_runs_once(loop, matcher->block);
    return verdict;
}

static Verdict match_in_loop(const Matcher *matcher, const WgInstruction *access) {
    const WgCodeLoop *loop = matcher->block->loop;
    WgCodeVersion versions[MAX_REGIONS] = {0};
    uint32_t count = 0, longest = 0, used = 0;
    const Region *long_body = NULL;
    for (uint32_t r = 0; r < matcher->region_count; r++) {
        versions[count] = version_in(matcher, access, &matcher->regions[r]);
        if (r && versions[count].iterations > (longest ? versions[longest].iterations : 0)) {
            longest = count;
            long_body = &matcher->regions[r];
        }
        if (r && versions[count].form_count && !versions[count].iterations)
            return single(wg_version_as_written(access), false);
        used += versions[count].iterations || versions[count].form_count;
        count += !r || versions[count].iterations;
    }
    if (matcher->region_count > 1 && !is_repeated(matcher, access, loop))
        return match_hoisted(matcher, access);
    if (!versions[longest].iterations)
        return single(wg_version_as_written(access), false);
    bool alike = true;
    for (uint32_t v = 0; v < count; v++)
        alike &= (!versions[v].iterations && !versions[v].form_count) ||
                 costs_alike(&versions[v], &versions[longest]);
    if (used == 1 || (alike && wg_loop_is_uniform(matcher->induction, loop)))
        return single(versions[longest], true);
    uint32_t trips = wg_loop_trips(matcher->induction, loop);
    if (trips && count > 1)
        return weigh_by_trips(versions, count, trips);
    Verdict verdict;
    if (long_body && !access->guard && wg_loop_runs_once(loop, matcher->block) &&
        !holds_a_loop(&matcher->code.graph, loop) && find_remainders(matcher, access, long_body, &verdict))
        return verdict;
    verdict = single(versions[longest].form_count || versions[longest].iterations > 1
                         ? versions[longest]
                         : wg_version_as_written(access),
                     false);
    const WgCodeBlock *exit = wg_loop_only_exit(&matcher->code.graph, loop);
    if (alike && exit)
        verdict.exact_unless_parted = &access->function->instructions[exit->end - 1];
    return verdict;
}

// An access that was moved out of an outer loop runs once for all that loop's iterations.
static bool left_an_outer_loop(const Matcher *matcher, const WgInstruction *access) {
    for (const WgCodeLoop *outer = matcher->block->loop->parent; outer; outer = outer->parent)
        if (wg_loop_is_kept(&matcher->code, outer) && !is_repeated(matcher, access, outer))
            return true;
    return false;
}

static void find_regions(Matcher *matcher) {
    const WgGraph *machine = &matcher->listing->graph;
    const WgCodeLoop *loop = matcher->block->loop;
    matcher->regions[0].part = (WgCodePart){0};
    matcher->region_count = 1;
    matcher->regions_complete = true;
    for (uint32_t b = 1; loop && b < machine->block_count; b++) {
        if (matcher->code.loop_behind[b] != loop)
            continue;
        matcher->regions_complete = matcher->region_count < MAX_REGIONS;
        if (matcher->regions_complete)
            matcher->regions[matcher->region_count++].part = (WgCodePart){.loop = machine->blocks[b].loop};
    }
    for (uint32_t r = 0; r < matcher->region_count; r++)
        matcher->regions[r].iterations =
            wg_part_iterations(&matcher->code, matcher->block, matcher->regions[r].part);
}

// ---- Accesses ----

// How many accesses of this one's class its line holds, as inline assembly may.
static uint32_t count_on_line(const WgInstruction *access) {
    const WgInstruction *first = access, *start = access->function->instructions;
    const WgInstruction *end = start + access->function->instruction_count;
    while (first > start && first[-1].ptx_line == access->ptx_line)
        first--;
    uint32_t count = 0;
    for (; first < end && first->ptx_line == access->ptx_line; first++)
        count += wg_access_class(first) == wg_access_class(access);
    return count;
}

// Accesses that share a line cannot be told apart, so they are known only if nothing happened to them.
static Verdict share_line(const WgInstruction *access, Verdict verdict, uint32_t sharers) {
    const WgCodeVersion *version = verdict.versions;
    bool untouched = verdict.version_count == 1 && version->form_count == 1 &&
                     version->forms[0].count == sharers * version->iterations &&
                     (!wg_access_is_plain(access) || version->forms[0].bytes == wg_access_bytes(access));
    return single(wg_version_as_written(access), verdict.exact && untouched);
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
static bool is_joined_across_branch(const Matcher *matcher, const WgInstruction *access) {
    bool has_copy = first_copy(matcher, access) != WG_NOWHERE;
    const WgGraph *graph = &matcher->code.graph;
    const WgCodeBlock *own = matcher->block;
    if (own->previous_count != 1)
        return false;
    for (const WgCodeBlock *other = graph->blocks + 1; other < graph->blocks + graph->block_count; other++) {
        if (other->previous_count != 1 || fork_above(other) != fork_above(own) ||
            wg_block_dominates(other, own) || wg_block_dominates(own, other))
            continue;
        for (const WgInstruction *twin = access->function->instructions + other->first;
             twin < access->function->instructions + other->end; twin++)
            if (is_same_access(access, twin) && has_copy != (first_copy(matcher, twin) != WG_NOWHERE))
                return true;
    }
    return false;
}

static Verdict match_access(Matcher *matcher, const WgInstruction *access) {
    WgAccessClass class = wg_access_class(access);
    if (is_joined_across_branch(matcher, access))
        return single(wg_version_as_written(access), false);
    if (first_copy(matcher, access) == WG_NOWHERE)
        return matcher->strays[class] || class == WG_UPDATES ? single(wg_version_as_written(access), false)
                                                             : single((WgCodeVersion){.iterations = 1}, true);
    if (class == WG_UPDATES || !wg_access_bytes(access))
        return match_whole(matcher, access);
    Verdict verdict;
    if (matcher->block->loop) {
        verdict = match_in_loop(matcher, access);
        if (!matcher->regions_complete || left_an_outer_loop(matcher, access)) {
            verdict.exact = false;
            verdict.exact_unless_parted = NULL;
        }
    } else {
        // A callee may have been inlined more than once, one copy after another.
        uint32_t inlined = access->function->is_kernel ? 0 : matcher->regions[0].iterations;
        Region whole = {.iterations = WG_MAX(inlined, count_paths(matcher, access))};
        verdict = single(version_in(matcher, access, &whole), true);
    }
    uint32_t sharers = count_on_line(access);
    return sharers > 1 ? share_line(access, verdict, sharers) : verdict;
}

static bool match_block(Matcher *matcher, WgLoweredAccess *accesses) {
    matcher->region_count = 0;
    for (uint32_t i = matcher->block->first; i < matcher->block->end; i++) {
        const WgInstruction *access = &matcher->code.function->instructions[i];
        if (!wg_access_class(access))
            continue;
        if (!matcher->region_count && (matcher->block->loop || !access->function->is_kernel))
            find_regions(matcher);
        Verdict verdict = match_access(matcher, access);
        accesses[i] = (WgLoweredAccess){
            wg_arena_copy(matcher->kept, verdict.versions, verdict.version_count, sizeof *verdict.versions),
            verdict.version_count, verdict.hoisted, verdict.exact, verdict.exact_unless_parted};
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

static void find_strays(Matcher *matcher) {
    for (uint32_t i = 0; i < matcher->listing->count; i++) {
        const WgMachineInstruction *machine = &matcher->listing->instructions[i];
        const WgInstruction *origin = matcher->code.copies->origin[i];
        bool shared = wg_machine_is(machine, "LDS") || wg_machine_is(machine, "STS");
        if (shared && matcher->listing->graph.block_of[i]->order != WG_NOWHERE &&
            (!origin || (origin->function == matcher->code.function && !line_touches_memory(origin))))
            matcher->strays[wg_machine_class(machine)] = true;
    }
}

bool wg_match_function(const WgCopies *copies, const WgFunction *function, WgArena *scratch, WgArena *kept,
                       WgLoweredAccess *accesses) {
    Matcher matcher = {.listing = copies->listing, .kept = kept};
    if (!wg_copies_of_function(copies, function, scratch, &matcher.code) ||
        !(matcher.induction = wg_induction_create(function, &matcher.code.graph, scratch)))
        return false;
    find_strays(&matcher);
    for (uint32_t b = 1; b < matcher.code.graph.block_count; b++) {
        matcher.block = &matcher.code.graph.blocks[b];
        if (!match_block(&matcher, accesses))
            return false;
    }
    return true;
}
