// The memory that a copy, a fill, an allocation or served work touches, declared range by range before it
// does. All of this needs the lock.
#pragma once

#include "host/device/pending.h"
#include "host/device/range.h"

typedef struct WgDeclared {
    WgOperationTag tag; // whose `call` is a WgHostCall
    WgAccesses accesses;
    bool changed_nothing;
    bool is_noted; // the device knows of its writes
} WgDeclared;

// Only adds it to the accesses.
void wg_list_range(WgDeclared *declared, const WgStridedRange *range);
// For a range that is known to be in bounds, or else the host's own. Gives where its `address` lies in this
// process.
uint8_t *wg_declare_range(WgDeclared *declared, const WgStridedRange *range);
// For served work: also checks its bounds and its unwritten bytes, and marks what it writes. NULL, with the
// device failed, when it must not be touched.
uint8_t *wg_declare_served_range(WgDeclared *declared, const WgStridedRange *range);
// Call it after the last range.
void wg_declared_sort(WgDeclared *declared);
void wg_declared_require_apart(WgDeclared *declared, const WgSeparateResult *result);
// Once all is declared: whether work of this description has run, and the bytes that it touched still stand.
bool wg_declared_is_repeat(WgDeclared *declared, const void *description, size_t size);
