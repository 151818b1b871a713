// What the claims of all the workers come to, when a launch has ended. What gives a bool gives false when
// memory runs out.
#pragma once

#include "check/global/claims.h"

// A page of one set of claims.
typedef struct WgClaimedPage {
    uint64_t number;
    const uint64_t *words;
    WgClaim claim;
    bool is_full;
    bool is_covered; // see WG_COVERED
    bool is_priced;  // its accesses take sectors
} WgClaimedPage;

// By number, and of those with one number first the writes.
typedef WG_VEC(WgClaimedPage) WgClaimedPages;

bool wg_list_claimed_pages(WgClaims *const *workers, size_t count, WgClaimedPages *pages);
bool wg_find_suspects(WgClaims *const *workers, size_t count, const WgClaimedPages *pages,
                      WgBitSet *suspects);
// The distinct sectors that were read, and those that were written.
uint64_t wg_count_claimed_sectors(const WgKernelSurvey *survey, const WgClaimedPages *pages);
// Takes the cells out of the claims.
bool wg_take_footprint(WgClaims *const *workers, size_t count, WgLaunchFootprint *footprint);
