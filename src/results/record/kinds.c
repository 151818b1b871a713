#include "results/record/kinds.h"

const WgKindInfo *wg_kind_info(WgFindingKind kind) {
    static const WgKindInfo kinds[] = {
#define WG_KIND(constant, check, ...) {__VA_ARGS__},
#include "results/record/kinds.def"
#undef WG_KIND
    };
    return &kinds[kind];
}

const char *wg_finding_kind_name(WgFindingKind kind) {
    return wg_kind_info(kind)->name;
}

const char *wg_check_name(unsigned bit) {
    return 1u << bit == WG_GLOBAL_CHECKS ? "global" : wg_finding_kind_name(bit);
}

const char *wg_severity_name(WgSeverity severity) {
    static const char *const names[WG_SEVERITY_COUNT] = {"note", "warning", "error"};
    return names[severity];
}

const char *wg_finding_space_name(WgFindingSpace space) {
    static const char *const names[WG_FINDING_SPACE_COUNT] = {"shared", "global", "local"};
    return names[space];
}

const char *wg_cure_name(WgCure cure) {
    static const char *const names[WG_CURE_COUNT] = {"other", "atomic", "warp-barrier", "block-barrier",
                                                     "cluster-barrier"};
    return names[cure];
}

const char *wg_barrier_name(WgCure cure) {
    if (cure == WG_CURE_WARP_BARRIER)
        return "`__syncwarp()` (these threads are in one warp) or `__syncthreads()`";
    return cure == WG_CURE_CLUSTER_BARRIER ? "`cluster.sync()`" : "`__syncthreads()`";
}
