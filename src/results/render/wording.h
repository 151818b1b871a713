// Phrases that every format says alike.
#pragma once

#include "base/text.h"
#include "results/record/coverage.h"

// "1 launch", "1,024 launches".
void wg_add_quantity(WgText *text, uint64_t count, const char *one, const char *many);
// "file:line:column", as far as they are known.
void wg_add_place(WgText *text, WgSourcePlace place);
// The kernel's name, with template arguments and parameters left out as needed to come near `columns`.
void wg_add_kernel_name(WgText *text, const WgKernelRecord *kernel, size_t columns);
// "32-way conflict reading `tile` in plain(int*)"
void wg_add_headline(WgText *text, const WgFinding *finding);
// "in 4 kernels: k<64>(int*), k<128>(int*) and 2 more"
void wg_add_instances(WgText *text, const WgFinding *finding, size_t most);
// "app.cu:20-24, 31"
void wg_add_lines(WgText *text, const WgFindingLocation *locations, size_t count);
// "2 errors, 1 warning, 3 suppressed"
void wg_add_tally(WgText *text, const WgRecord *record);
// "3 launches of 2 kernels, 96 blocks, for bank conflicts, races..."
void wg_add_checked(WgText *text, const WgRecord *record);
// What no run checks, so that every report ends with it.
const char *wg_never_checked(const WgRecord *record);
// "sm_90 (Hopper), by rules measured on the hardware"
void wg_add_cost_basis(WgText *text, const WgRecord *record);
// "a lower bound, and no prediction: ..."; nothing where no kernel has one.
void wg_add_bound_basis(WgText *text, const WgRecord *record);
// "app.cu:12: this shared store never ran in scale(float*)"
void wg_add_gap(WgText *text, const WgGap *gap);
