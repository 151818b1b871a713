// Follows the lanes that the executor has rejoined and a GPU has not (sass/reconvergence.h). Each lane gets a
// hash of the ways that it took at such a branch, and only lanes with equal hashes make a request together.
#pragma once

#include "analysis/sass/sass.h"
#include "base/vec.h"
#include "sim/events.h"

typedef struct WgApartLanes {
    const WgSass *sass;
    WgBranchLog *log;
    struct WgLateBranch **branches;     // by instruction id; NULL until a warp diverges there
    WG_VEC(struct WgLateBranch *) open; // those at which some lanes have diverged and not yet met
    uint32_t serial;
    WgArena arena;
} WgApartLanes;

// These two give false when memory runs out.
bool wg_apart_open(WgApartLanes *apart, const WgSass *sass, WgBranchLog *log, uint32_t instruction_count);
bool wg_apart_follow(WgApartLanes *apart, const WgBranch *branch);
void wg_apart_end_cluster(WgApartLanes *apart);
void wg_apart_free(WgApartLanes *apart);

typedef struct WgPartition {
    uint32_t warps; // those whose lanes are apart
    bool is_unsure; // there may be more, or fewer
    uint32_t hashes[WG_MAX_THREADS];
} WgPartition;

void wg_apart_partition(const WgApartLanes *apart, const WgAccess *access, WgPartition *partition);
// Moves from `left` to `group`, for each warp, the lanes that are together with its first.
void wg_take_group(const WgPartition *partition, WgMask *left, WgMask *group);
