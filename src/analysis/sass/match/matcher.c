#include "analysis/sass/match/matcher.h"

WgMatchVerdict wg_verdict_of(WgCodeVersion version, bool exact) {
    wg_version_divide(&version, version.iterations);
    return (WgMatchVerdict){.versions = {version}, .version_count = 1, .exact = exact};
}

bool wg_is_copy_of(const WgMatcher *matcher, uint32_t copy, const WgInstruction *access) {
    return wg_may_serve(&matcher->listing->instructions[copy], access);
}

uint32_t wg_first_copy(const WgMatcher *matcher, const WgInstruction *access) {
    WG_EACH_COPY (copy, matcher->code.copies, access)
        if (wg_is_copy_of(matcher, copy, access))
            return copy;
    return WG_NOWHERE;
}

WgCodeVersion wg_version_in(const WgMatcher *matcher, const WgInstruction *access,
                            const WgCodeRegion *region) {
    WgCodeVersion version = {.iterations = region->iterations};
    WG_EACH_COPY (copy, matcher->code.copies, access)
        if (wg_is_copy_of(matcher, copy, access) &&
            wg_part_holds(&matcher->code, matcher->block->loop, region->part, copy))
            wg_version_add_form(&version, wg_machine_form(&matcher->listing->instructions[copy], access));
    return version;
}

uint32_t wg_count_paths(const WgMatcher *matcher, const WgInstruction *access) {
    WgCodeBlock *const *block_of = matcher->listing->graph.block_of;
    uint32_t paths = 0;
    WG_EACH_COPY (copy, matcher->code.copies, access) {
        bool leads = wg_is_copy_of(matcher, copy, access);
        WG_EACH_COPY (other, matcher->code.copies, access)
            if (leads && other != copy && wg_is_copy_of(matcher, other, access))
                leads = block_of[other] == block_of[copy]
                            ? other > copy
                            : !wg_block_dominates(block_of[other], block_of[copy]);
        paths += leads;
    }
    return paths;
}
