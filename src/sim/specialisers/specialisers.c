// Joins the plain executor and its specialisers, which know nothing of one another's being there.
#include "sim/machine/specialiser.h"
#include "sim/translate.h"

#include <stdlib.h>

#ifdef WG_PLAIN_EXECUTOR
static const WgSpecialiser *const specialisers[WG_TIERS];
static WgLaunchInvariance *const hoists;
#else
#include "sim/fast/fast.h"
#include "sim/fast/fixed.h"
#ifdef WG_JIT
#include "sim/jit/jit.h"
#endif

static const WgSpecialiser *const specialisers[WG_TIERS] = {
    [WG_TIER_FAST] = &wg_fast_specialiser,
#ifdef WG_JIT
    [WG_TIER_JIT] = &wg_jit_specialiser,
#endif
};
static WgLaunchInvariance *const hoists = wg_is_launch_invariant;
#endif

WgProgram *wg_program_decode(const WgModule *module, const WgFunction *kernel, const WgPlacement *placement,
                             const WgHost *host, unsigned fast_paths, WgError *error) {
    WgProgram *program =
        wg_translate(module, kernel, placement, host, fast_paths & WG_FAST_HOIST ? hoists : NULL, error);
    for (WgTier tier = 0; program && tier < WG_TIERS; tier++) {
        program->specialisers[tier] = specialisers[tier];
        if (specialisers[tier] && !specialisers[tier]->specialise(program, fast_paths, error)) {
            wg_program_free(program);
            return NULL;
        }
    }
    return program;
}

unsigned wg_fast_paths(void) {
    static const struct {
        const char *name;
        unsigned paths;
    } switches[] = {
        {"vectors", WG_FAST_VECTORS}, {"shapes", WG_FAST_LANE_OFFSETS},
        {"groups", WG_FAST_GROUPS},   {"memo", WG_FAST_MEMO},
        {"cubin", WG_FAST_CUBIN},     {"hoist", WG_FAST_HOIST},
        {"repeats", WG_FAST_REPEATS}, {"jit", WG_FAST_JIT},
        {"tapes", WG_FAST_TAPES},     {"all", WG_FAST_ALL},
    };
    const char *plain = getenv("WARPGRIND_PLAIN");
    unsigned paths = WG_FAST_ALL;
    for (size_t i = 0; plain && i < WG_COUNT(switches); i++)
        if (strstr(plain, switches[i].name))
            paths &= ~switches[i].paths;
    return paths;
}
