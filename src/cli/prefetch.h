// Asking the assembler about a kernel takes about as long as starting the GPU. So while the program does the
// one, another process does the other for the kernels that it may launch. It only fills the cache: whatever
// goes wrong, the program's own process asks again.
#pragma once

#include "device/settings.h"

#include <sys/types.h>

// `sm` is the card's or, if that is not known, 0: then it is taken to be the one that the PTX names.
pid_t wg_prefetch_start(const char *program, unsigned sm, const WgSettings *settings);
void wg_prefetch_stop(pid_t process);
