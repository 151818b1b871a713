// The state of matching one function, and what it can tell of an access's copies in the machine code.
#pragma once

#include "analysis/sass/copies.h"
#include "analysis/sass/induction.h"
#include "analysis/sass/match/versions.h"

enum { WG_MAX_REGIONS = 64 };

typedef struct WgCodeRegion {
    WgCodePart part;
    uint32_t iterations;
} WgCodeRegion;

typedef struct WgMatcher {
    WgFunctionCopies code;
    const WgListing *listing;
    WgInduction *induction;
    WgArena *kept;
    bool strays[WG_COPIES + 1]; // by class: some machine access carries a line that has no such access

    // The block at hand.
    const WgCodeBlock *block;
    WgCodeRegion regions[WG_MAX_REGIONS]; // the straight code first
    uint32_t region_count;
    bool regions_complete;
} WgMatcher;

// What an access comes to, before it is stored.
typedef struct WgMatchVerdict {
    WgCodeVersion versions[WG_MAX_VERSIONS];
    uint32_t version_count;
    bool hoisted, exact;
    const WgInstruction *exact_unless_divergent;
} WgMatchVerdict;

WgMatchVerdict wg_verdict_of(WgCodeVersion version, bool exact);

bool wg_is_copy_of(const WgMatcher *matcher, uint32_t copy, const WgInstruction *access);
uint32_t wg_first_copy(const WgMatcher *matcher, const WgInstruction *access); // or WG_NOWHERE
WgCodeVersion wg_version_in(const WgMatcher *matcher, const WgInstruction *access,
                            const WgCodeRegion *region);
// Copies that no other copy precedes are on different paths; the others are pieces of one access.
uint32_t wg_count_paths(const WgMatcher *matcher, const WgInstruction *access);
