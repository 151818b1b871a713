#include "analysis/sass/match/loops.h"

#include "base/bits.h"

// With a constant trip count, the straight code runs once and the machine loop does the rest. An outer loop
// that was unrolled holds all of that several times.
static WgMatchVerdict weigh_by_trips(const WgCodeVersion *versions, uint32_t count, uint32_t trips) {
    WgCodeVersion total = versions[0], pass = {0};
    for (uint32_t v = 1; v < count; v++)
        wg_version_add_passes(&pass, &versions[v], 1);
    uint32_t all = trips * (count - 1), left = all - WG_MIN(all, total.iterations);
    wg_version_add_passes(&total, &pass, left / pass.iterations);
    total.iterations = WG_MAX(total.iterations, 1);
    return wg_verdict_of(total, left % pass.iterations <= count - 1);
}

// Gives the next shorter versions the iterations of `piece`, which may be several that predicates set apart.
// False if they do not come out even.
static bool deal_remainder(WgCodeVersion piece, WgMatchVerdict *verdict, uint32_t *wanted) {
    while (piece.iterations && *wanted) {
        WgCodeVersion *version = &verdict->versions[verdict->version_count], share = piece;
        uint32_t room = *wanted - version->iterations, passes = 1;
        if (piece.iterations > room) {
            if (!wg_version_divide(&share, piece.iterations))
                return false;
            passes = room;
        }
        wg_version_add_passes(version, &share, passes);
        uint32_t left = piece.iterations - share.iterations * passes;
        piece = (WgCodeVersion){0};
        wg_version_add_passes(&piece, &share, left);
        if (version->iterations == *wanted) {
            verdict->version_count++;
            *wanted /= 2;
        }
    }
    return true;
}

// Of a loop whose trip count it does not know, ptxas makes a long body, and after it code for half as many
// iterations, for a quarter, and so on down to one. False for any other structure.
static bool find_remainders(const WgMatcher *matcher, const WgInstruction *access,
                            const WgCodeRegion *longest, WgMatchVerdict *verdict) {
    const WgGraph *machine = &matcher->listing->graph;
    uint32_t wanted = longest->iterations / 2;
    if (!wanted || longest->iterations & (longest->iterations - 1) || wanted >> (WG_MAX_VERSIONS - 1))
        return false;
    *verdict = (WgMatchVerdict){{wg_version_in(matcher, access, longest)}, .version_count = 1, .exact = true};
    for (const WgCodeBlock *block = longest->part.loop->header;
         wanted && block < machine->blocks + machine->block_count; block++) {
        const WgCodeLoop *loop = wg_machine_loop(&matcher->code, matcher->block->loop, block->first);
        if (loop == longest->part.loop || (loop && block != loop->header))
            continue;
        WgCodeRegion region = {.part = {loop, loop ? NULL : block}};
        region.iterations = wg_part_iterations(&matcher->code, matcher->block, region.part);
        WgCodeVersion piece = wg_version_in(matcher, access, &region);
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
static bool is_repeated(const WgMatcher *matcher, const WgInstruction *access, const WgCodeLoop *loop) {
    WG_EACH_COPY (copy, matcher->code.copies, access)
        if (wg_is_copy_of(matcher, copy, access) && wg_machine_loop(&matcher->code, loop, copy))
            return true;
    return false;
}

static WgMatchVerdict match_hoisted(const WgMatcher *matcher, const WgInstruction *access) {
    const WgCodeLoop *loop = matcher->block->loop;
    WgCodeRegion whole = {.iterations = wg_count_paths(matcher, access)};
    WgMatchVerdict verdict = wg_verdict_of(wg_version_in(matcher, access, &whole), false);
    verdict.hoisted = verdict.versions->iterations == 1 && !holds_a_loop(&matcher->code.graph, loop);
    verdict.exact =
        verdict.hoisted && wg_access_class(access) == WG_LOADS && wg_loop_runs_once(loop, matcher->block);
    return verdict;
}

static WgMatchVerdict match_in_own_loop(const WgMatcher *matcher, const WgInstruction *access) {
    const WgCodeLoop *loop = matcher->block->loop;
    WgCodeVersion versions[WG_MAX_REGIONS] = {0};
    uint32_t count = 0, longest = 0, used = 0;
    const WgCodeRegion *long_body = NULL;
    for (uint32_t r = 0; r < matcher->region_count; r++) {
        versions[count] = wg_version_in(matcher, access, &matcher->regions[r]);
        if (r && versions[count].iterations > (longest ? versions[longest].iterations : 0)) {
            longest = count;
            long_body = &matcher->regions[r];
        }
        if (r && versions[count].form_count && !versions[count].iterations)
            return wg_verdict_of(wg_version_as_written(access), false);
        used += versions[count].iterations || versions[count].form_count;
        count += !r || versions[count].iterations;
    }
    if (matcher->region_count > 1 && !is_repeated(matcher, access, loop))
        return match_hoisted(matcher, access);
    if (!versions[longest].iterations)
        return wg_verdict_of(wg_version_as_written(access), false);
    bool alike = true;
    for (uint32_t v = 0; v < count; v++)
        alike &= (!versions[v].iterations && !versions[v].form_count) ||
                 wg_versions_cost_alike(&versions[v], &versions[longest]);
    if (used == 1 || (alike && wg_loop_is_uniform(matcher->induction, loop)))
        return wg_verdict_of(versions[longest], true);
    uint32_t trips = wg_loop_trips(matcher->induction, loop);
    if (trips && count > 1)
        return weigh_by_trips(versions, count, trips);
    WgMatchVerdict verdict;
    if (long_body && !access->guard && wg_loop_runs_once(loop, matcher->block) &&
        !holds_a_loop(&matcher->code.graph, loop) && find_remainders(matcher, access, long_body, &verdict))
        return verdict;
    verdict = wg_verdict_of(versions[longest].form_count || versions[longest].iterations > 1
                                ? versions[longest]
                                : wg_version_as_written(access),
                            false);
    const WgCodeBlock *exit = wg_loop_only_exit(&matcher->code.graph, loop);
    if (alike && exit)
        verdict.exact_unless_divergent = &access->function->instructions[exit->end - 1];
    return verdict;
}

// An access that was moved out of an outer loop runs once for all that loop's iterations.
static bool left_an_outer_loop(const WgMatcher *matcher, const WgInstruction *access) {
    for (const WgCodeLoop *outer = matcher->block->loop->parent; outer; outer = outer->parent)
        if (wg_loop_is_kept(&matcher->code, outer) && !is_repeated(matcher, access, outer))
            return true;
    return false;
}

void wg_find_regions(WgMatcher *matcher) {
    const WgGraph *machine = &matcher->listing->graph;
    const WgCodeLoop *loop = matcher->block->loop;
    matcher->regions[0].part = (WgCodePart){0};
    matcher->region_count = 1;
    matcher->regions_complete = true;
    for (uint32_t b = 1; loop && b < machine->block_count; b++) {
        if (matcher->code.loop_behind[b] != loop)
            continue;
        matcher->regions_complete = matcher->region_count < WG_MAX_REGIONS;
        if (matcher->regions_complete)
            matcher->regions[matcher->region_count++].part = (WgCodePart){.loop = machine->blocks[b].loop};
    }
    for (uint32_t r = 0; r < matcher->region_count; r++)
        matcher->regions[r].iterations =
            wg_part_iterations(&matcher->code, matcher->block, matcher->regions[r].part);
}

WgMatchVerdict wg_match_in_loop(const WgMatcher *matcher, const WgInstruction *access) {
    WgMatchVerdict verdict = match_in_own_loop(matcher, access);
    if (!matcher->regions_complete || left_an_outer_loop(matcher, access)) {
        verdict.exact = false;
        verdict.exact_unless_divergent = NULL;
    }
    return verdict;
}
