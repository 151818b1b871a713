// An array as the search sees it, and the layouts that it can be given.
//
// One declaration may have several instances: in each instance of a template, and in each kernel that calls
// the function that holds it. They share one edit, so a layout is stated as the source would state it, in
// elements, and is turned into a WgRemap for each instance.
#pragma once

#include "banks/remap.h"
#include "warpgrind.h"

enum { WG_LAYOUT_MAX_RANK = 6, WG_MAX_VARIANTS = 8 };

typedef struct WgArrayUse {
    WgWarpAccess access;    // of a valid size, with a lane active
    uint32_t written_bytes; // the program's own width, which must stay whole; the assembler joined the rest
    double weight;          // requests that it stands for
    const void *site;       // where it came from, for the caller; the uses of one site are adjacent
    bool site_is_free;      // of conflicts
    bool is_wmma;
} WgArrayUse;

typedef struct WgArrayInstance {
    uint32_t address, bytes;
    uint32_t element_bytes;
    uint32_t rank;                           // 0 or 1 for a flat array, whose dimension is not used
    uint32_t dimensions[WG_LAYOUT_MAX_RANK]; // outermost first
    uint32_t room;                           // bytes by which it may grow
    uint32_t block_threads, block_bytes;     // to tell when growing costs a resident block
    uint32_t partner_bytes; // what other arrays of its kernel gain by the same edit, for its description
    uint32_t variant;       // instances of one variant get the same pad
    const char *part;       // "`As`", where it is only a part of its variable; or NULL
    WgArrayUse *uses;
    size_t use_count;
} WgArrayInstance;

typedef struct WgArray {
    const WgArch *arch;
    const char *type; // of an element, or NULL
    bool is_struct;
    bool is_raw;                // a struct or plain bytes, taken as elements of the size that is accessed
    bool hardware_layout;       // bulk copies or wgmma reach it, by addresses of their own
    bool only_pads;             // the code states the distance between rows, and can follow nothing else
    uint32_t granule;           // bytes that must stay together for accesses that did not run; or 0
    uint32_t growth_multiple;   // of the bytes that it may gain, so that what follows stays aligned; or 0
    WgArrayInstance *instances; // at least one, all of one rank
    size_t instance_count;
} WgArray;

// From the simplest edit to the hardest.
typedef enum WgLayoutKind {
    WG_LAYOUT_UNCHANGED,
    WG_LAYOUT_PAD_ROWS,   // `pad` more elements in the last dimension
    WG_LAYOUT_PAD_PLANES, // `pad` more rows in the dimension before it
    WG_LAYOUT_PAD_STRUCT, // `pad` more bytes in each element
    WG_LAYOUT_SWAP,       // the last two dimensions
    WG_LAYOUT_SKEW,       // i + i / period * pad
    WG_LAYOUT_SWIZZLE,    // `terms`, on rows that were first padded by `pad` elements
} WgLayoutKind;

typedef struct WgLayout {
    WgLayoutKind kind;
    uint32_t pad, period;
    uint32_t column_bits; // as in WgRemap; 0 for a flat array
    bool moves_rows;      // the terms may change the row as well as the column
    WgSwizzleTerm terms[WG_MAX_SWIZZLE_TERMS];
    bool pads_vary; // each variant's rows get their own pad, of which `pad` is the largest:
    uint16_t pads[WG_MAX_VARIANTS];
} WgLayout;

static inline uint32_t wg_layout_pad(const WgLayout *layout, uint32_t variant) {
    return layout->pads_vary ? layout->pads[variant] : layout->pad;
}

// Whether each access then takes more instructions.
static inline bool wg_layout_adds_arithmetic(const WgLayout *layout) {
    return layout->kind >= WG_LAYOUT_SKEW;
}

static inline uint32_t wg_lowest_bit(uint32_t value) {
    return value & -value;
}

// The bits needed to number `count` things.
static inline uint32_t wg_bits_to_count(uint32_t count) {
    return count > 1 ? 32 - __builtin_clz(count - 1) : 0;
}

// 1 for a flat array.
uint32_t wg_instance_columns(const WgArrayInstance *instance);

// In bytes, as the program wrote it; at most 16.
uint32_t wg_instance_narrowest_use(const WgArrayInstance *instance);
uint32_t wg_instance_widest_use(const WgArrayInstance *instance);

// The commonest distance in bytes from one lane to the next, past their own bytes, in the uses that have
// conflicts and start within a range of addresses. Rows lie so far apart, or a fraction of it. 0 for none.
uint32_t wg_instance_lane_stride(const WgArch *arch, const WgArrayInstance *instance, uint32_t first,
                                 uint32_t end);
// The bytes between the rows of a wmma fragment.
uint32_t wg_fragment_stride(const WgArrayUse *use);

// "pad", "swizzle"...
const char *wg_layout_kind_name(WgLayoutKind kind);
uint32_t wg_layout_term_count(const WgLayout *layout);
// The bits of a position that the terms change.
uint32_t wg_layout_changed_bits(const WgLayout *layout);
// And those that they read.
uint32_t wg_layout_read_bits(const WgLayout *layout);
// The bits that a swizzle can change without leaving the instance: they stay below a power of two that
// divides the dimension.
uint32_t wg_layout_changeable_bits(const WgLayout *layout, const WgArrayInstance *instance);

WgRemap wg_layout_remap(const WgLayout *layout, const WgArrayInstance *instance);
uint32_t wg_layout_extra_bytes(const WgLayout *layout, const WgArrayInstance *instance);
// The layout moves whole aligned runs of this many bytes, up to 16.
uint32_t wg_layout_granule(const WgLayout *layout, const WgArrayInstance *instance);
