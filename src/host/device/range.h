// The global memory that an operation other than a kernel touches. Python mirrors these types, so they hold
// nothing but numbers and strings.
#pragma once

#include "base/byte_set.h"

typedef enum WgRangeUse {
    WG_RANGE_READ,    // its result is computed from all of these bytes, so an unwritten one is a finding
    WG_RANGE_MOVED,   // read too, but it may only pass bytes on or leave some out, as a copy or a gather does
    WG_RANGE_WRITTEN, // all of it
    WG_RANGE_UPDATED, // READ, then WRITTEN
} WgRangeUse;

enum { WG_RANGE_RANK = 8 };

// `bytes` at each `address + i[0] * strides[0] + i[1] * strides[1] ...` with `i[d] < counts[d]`.
typedef struct WgStridedRange {
    const char *name; // for findings: "A", "the source"; may be NULL
    WgRangeUse use;
    uint32_t rank;
    uint64_t address, bytes;
    uint64_t counts[WG_RANGE_RANK];
    int64_t strides[WG_RANGE_RANK]; // in bytes; any order and any sign
} WgStridedRange;

// From its lowest byte to its highest: empty if it has none, and up to UINT64_MAX if it leaves the address
// space.
WgByteRun wg_range_hull(const WgStridedRange *range);
// How many runs wg_range_add_to would add.
uint64_t wg_range_run_count(const WgStridedRange *range);
// Calls `visit` for each of those; false from it ends the walk, and is the result.
bool wg_range_visit(const WgStridedRange *range, bool (*visit)(void *context, WgByteRun run), void *context);
// As wg_byte_set_add.
bool wg_range_add_to(const WgStridedRange *range, WgByteSet *set);

// A result that may share no byte with the operands from which it is computed. All go by their ranges' names.
typedef struct WgSeparateResult {
    const char *name, *operands[2];
    uint64_t bytes; // that it has if no two of its own ranges overlap
} WgSeparateResult;
