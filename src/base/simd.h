// One binary for every processor. A file named *.simd.c is compiled once for each instruction set and
// gives its one exported object or function a name that says which: `const Table WG_SIMD_NAME(wg_table)`.
// Others declare it with `WG_SIMD_DECLARE(const Table, wg_table)` and take `WG_SIMD_BEST(wg_table)`.
#pragma once

typedef enum WgSimdLevel { WG_SIMD_PORTABLE, WG_SIMD_AVX2, WG_SIMD_AVX512 } WgSimdLevel;

// The best that this processor has, or what WARPGRIND_SIMD names if that is lower.
WgSimdLevel wg_simd_level(void);
const char *wg_simd_name(WgSimdLevel level);

#define WG_SIMD_PASTE(name, suffix) name##_##suffix
#define WG_SIMD_EXPAND(name, suffix) WG_SIMD_PASTE(name, suffix)
#define WG_SIMD_NAME(name) WG_SIMD_EXPAND(name, WG_SIMD_SUFFIX)

#if defined(__x86_64__) && !defined(WG_PORTABLE)
#define WG_SIMD_DECLARE(Type, name) extern Type name##_portable, name##_avx2, name##_avx512
#define WG_SIMD_AT(name, level) \
    ((level) == WG_SIMD_AVX512 ? &name##_avx512 : (level) == WG_SIMD_AVX2 ? &name##_avx2 : &name##_portable)
#else
#define WG_SIMD_DECLARE(Type, name) extern Type name##_portable
#define WG_SIMD_AT(name, level) ((void)(level), &name##_portable)
#endif
#define WG_SIMD_BEST(name) WG_SIMD_AT(name, wg_simd_level())
