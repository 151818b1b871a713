#include "base/simd.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static WgSimdLevel processor_level(void) {
#if defined(__x86_64__) && !defined(WG_PORTABLE)
    __builtin_cpu_init();
    bool avx2 =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
    bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    if (avx2)
        return avx512 ? WG_SIMD_AVX512 : WG_SIMD_AVX2;
#endif
    return WG_SIMD_PORTABLE;
}

WgSimdLevel wg_simd_level(void) {
    WgSimdLevel best = processor_level();
    const char *asked = getenv("WARPGRIND_SIMD");
    for (WgSimdLevel level = WG_SIMD_PORTABLE; asked && level < best; level++)
        if (!strcmp(asked, wg_simd_name(level)))
            return level;
    return best;
}

const char *wg_simd_name(WgSimdLevel level) {
    static const char *const names[] = {"portable", "avx2", "avx512"};
    return names[level];
}
