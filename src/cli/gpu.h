// What `run --gpu` needs to know of this machine before and after the program runs.
#pragma once

#include "base/error.h"
#include "warpgrind.h"

// Links NVIDIA's driver into `folder`, under the name by which the interposer depends on it.
bool wg_gpu_link_driver(const char *folder, WgError *error);

// The generation of the first card. It starts the driver, which can take as long as a small program runs.
const WgArch *wg_gpu_arch(WgError *error);
