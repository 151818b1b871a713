// What the command needs of the table of generations, beyond include/warpgrind.h.
#pragma once

#include "base/error.h"
#include "warpgrind.h"

// As wg_arch_find and wg_arch_with_bank_bytes (0 for the default), with an error that suggests the nearest
// name.
const WgArch *wg_arch_select(const char *name, uint32_t bank_bytes, WgError *error);

// Every family and card that wg_arch_find takes; NULL past the last.
const char *wg_arch_alias_at(size_t index);
