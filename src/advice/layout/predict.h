// What an array's accesses would cost under a layout.
#pragma once

#include "advice/layout/layout.h"
#include "base/error.h"

// Why conflicts remain.
typedef enum WgObstacle {
    WG_OBSTACLE_NONE,
    WG_OBSTACLE_CONTENTION,   // atomics on one word
    WG_OBSTACLE_GENERATION,   // the generation's rule adds them whatever the addresses
    WG_OBSTACLE_SCATTERED,    // indices that look random
    WG_OBSTACLE_STRUCT,       // one field of a struct
    WG_OBSTACLE_VECTORS,      // wide accesses allow only coarse moves, and narrow ones need fine moves
    WG_OBSTACLE_ROOM,         // a layout would help, but does not fit
    WG_OBSTACLE_HARDWARE,     // see WgArray.hardware_layout
    WG_OBSTACLE_WIDE_ROWS,    // likewise, and its rows are longer than any of their swizzles
    WG_OBSTACLE_STRIDE,       // see WgArray.only_pads
    WG_OBSTACLE_DISAGREEMENT, // what suits one access spoils another
    WG_OBSTACLE_COUNT,
} WgObstacle;

typedef struct WgPrediction {
    bool valid;  // every access that the program wrote stays whole and aligned
    bool splits; // some that the assembler joined come apart
    bool spoils; // a site that has no conflict gets some
    double requests, wavefronts, conflicts;
    // Some layout always suits one run's random indices by chance. This leaves such gains out.
    double trusted_wavefronts;
    double remaining[WG_OBSTACLE_COUNT]; // `conflicts`, by why they remain
} WgPrediction;

// What predictions need to know about one use, whatever the layout.
typedef struct WgUseFacts {
    uint32_t chance_wavefronts; // for a scattered use, what any layout can be expected to give; otherwise 0
    uint32_t unavoidable;       // conflicts that it has in any layout
} WgUseFacts;

typedef struct WgWeighedUse {
    const WgArrayUse *use;
    const WgArrayInstance *instance;
    double weight;
    WgUseFacts facts;
} WgWeighedUse;

// All of an array's uses, or a sample that stands for them. Those of one instance are adjacent.
typedef struct WgUses {
    const WgArray *array;
    WgWeighedUse *items;
    size_t count;
} WgUses;

// Lists all of them.
bool wg_uses_list(WgUses *uses, const WgArray *array, WgError *error);
void wg_uses_free(WgUses *uses);
// Those of one instance or, unless it is NULL, of one site in it. They stay `all`'s.
WgUses wg_uses_of(const WgUses *all, const WgArrayInstance *instance, const void *site);

WgPrediction wg_layout_predict(const WgLayout *layout, const WgUses *uses);
