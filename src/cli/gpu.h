// What `run --gpu` needs to know of this machine before and after the program runs.
#pragma once

#include "results/record/record.h"
#include "warpgrind.h"

// Links NVIDIA's driver into `folder`, under the name by which the interposer depends on it.
bool wg_gpu_link_driver(const char *folder, WgError *error);

// The generation of the first card, which must be the one `asked` for unless that is NULL. It starts the
// driver, which can take as long as a small program runs.
const WgArch *wg_gpu_arch(const char *asked, WgError *error);

// After the run. A record with unchecked kernels and no others is a refusal. If the program never reached the
// card, this asks for it, and fails where there is none.
bool wg_gpu_complete_record(const char *asked, WgRecord *record, WgError *error);
