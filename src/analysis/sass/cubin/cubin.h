// The fast path of a listing. nvdisasm takes a third of a second to start, and the matcher needs little of
// what it says. This reads that little straight from the machine code of sm_80 to sm_90.
#pragma once

#include "base/text.h"

// Part of the key of a cached listing. Count it up when a listing comes to say more.
#define WG_CUBIN_READER "abridged 2"

// Appends an abridged listing in nvdisasm's form: all that sass/listing.h takes from the full one, with no
// other modifier or operand. False if there is anything that it does not know, or memory runs out; nvdisasm
// must then be asked. libelf wants `bytes` writable, and leaves them as they are.
bool wg_cubin_listing(char *bytes, size_t size, unsigned sm, WgText *listing);
