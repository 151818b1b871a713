// Where one finding silences another. An overrun also reads unwritten bytes and races with its neighbour's
// accesses, and a read that is not ordered after its write may find the bytes unwritten.
//
// A check notes the accesses that its finding explains, at any time up to its `finish`. A check that may be
// silenced asks only afterwards, through wg_findings_defer, so the order of the checks does not matter. The
// table in cascades.c decides what silences what within a cluster; results/finish/groups.c has the one case
// across clusters.
#pragma once

#include "base/map.h"
#include "check/cells.h"

typedef enum WgExplanation { WG_STRAYED, WG_CAME_TOO_EARLY, WG_EXPLANATION_COUNT } WgExplanation;

// Of one cluster.
typedef struct WgCascades {
    WgMap cells; // by instruction and explanation
    WgArena arena;
} WgCascades; // starts as {0}

// False when memory runs out.
bool wg_cascades_add(WgCascades *cascades, const WgCheckContext *context, WgExplanation explanation,
                     const WgInstruction *instruction, uint32_t address, uint32_t bytes);
// Whether a finding of this kind, about this access, only follows from another.
bool wg_is_cascade(const WgCascades *cascades, WgFindingKind kind, const WgInstruction *instruction,
                   uint32_t address);
void wg_cascades_clear(WgCascades *cascades);
