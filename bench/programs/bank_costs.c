// Prints how many accesses a second libwarpgrind costs, for a mix of strided and of random ones.
#include "base/clock.h"
#include "warpgrind.h"

#include <stdio.h>

enum { ACCESSES = 1024, ROUNDS = 2000 };

// Half are strided and half random, in equal parts of 2, 4, 8 and 16 bytes, loads and stores.
static void make_accesses(WgWarpAccess *accesses) {
    uint32_t seed = 1;
    for (uint32_t i = 0; i < ACCESSES; i++) {
        uint32_t bytes = 2U << i % 4, stride = 1 + i / 16 % 33;
        accesses[i] = (WgWarpAccess){i / 4 % 2 ? WG_BANK_STORE : WG_BANK_LOAD, bytes, UINT32_MAX, {0}};
        for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++) {
            seed = seed * 1664525 + 1013904223;
            accesses[i].address[lane] = bytes * (i / 8 % 2 ? seed >> 21 : lane * stride);
        }
    }
}

int main(void) {
    static WgWarpAccess accesses[ACCESSES];
    make_accesses(accesses);
    const WgArch *arch = wg_arch_find("sm_90");
    uint64_t wavefronts = 0;
    double start = wg_seconds();
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < ACCESSES; i++)
            wavefronts += wg_bank_cost(arch, &accesses[i]).wavefronts;
    printf("%.0f\n", ACCESSES * ROUNDS / (wg_seconds() - start));
    return wavefronts < (uint64_t)ACCESSES * ROUNDS;
}
