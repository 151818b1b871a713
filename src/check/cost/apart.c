#include "check/cost/apart.h"

#include "base/hash.h"
#include "base/sparse.h"
#include "sim/mask.h"

#include <stdlib.h>

// A lane's hash is 0 unless it has passed the branch since it was last rejoined.
typedef struct Ways {
    uint32_t warps;          // those with any other
    uint32_t diverged_again; // of those
    uint32_t hashes[WG_MAX_THREADS];
} Ways;

typedef struct WgLateBranch {
    const WgInstruction *instruction;
    WgReunions reunions;
    Ways *ways[WG_MAX_CLUSTER];
    uint32_t blocks; // those with any warp
} WgLateBranch;

bool wg_apart_open(WgApartLanes *apart, const WgSass *sass, WgBranchLog *log, uint32_t instruction_count) {
    *apart = (WgApartLanes){
        sass, log, .branches = (WgLateBranch **)wg_sparse_alloc(instruction_count, sizeof *apart->branches)};
    return apart->branches;
}

void wg_apart_free(WgApartLanes *apart) {
    wg_sparse_free((void *)apart->branches);
    free((void *)apart->open.items);
    wg_arena_free(&apart->arena);
}

static WgReunion reunion_at(const WgLateBranch *late, const WgInstruction *instruction) {
    if (instruction->function != late->instruction->function)
        return late->reunions.reach_elsewhere ? WG_MAYBE_APART : WG_TOGETHER;
    return late->reunions.of[instruction - instruction->function->instructions];
}

// ---- Branches ----

static WgLateBranch *find_branch(WgApartLanes *apart, const WgInstruction *instruction) {
    WgLateBranch **known = &apart->branches[instruction->id];
    if (*known)
        return *known;
    const WgMachineFlow *flow = wg_sass_flow(apart->sass, instruction->function);
    WgLateBranch *late = wg_arena_alloc(&apart->arena, 1, sizeof *late);
    if (!late || (flow && !wg_find_reunions(flow, instruction, &apart->arena, &late->reunions)))
        return NULL;
    late->instruction = instruction;
    return *known = late;
}

static void forget_lanes(Ways *ways, const WgMask *mask) {
    WG_EACH_BIT (warp, ways->warps & mask->warps) {
        uint32_t *hashes = ways->hashes + (size_t)warp * WG_WARP_SIZE, any = 0;
        WG_EACH_BIT (lane, mask->lanes[warp])
            hashes[lane] = 0;
        for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++)
            any |= hashes[lane];
        ways->warps &= ~((uint32_t)!any << warp);
    }
    ways->diverged_again &= ways->warps;
}

// Lanes that come to a branch beyond the reunion have been rejoined. Gives whether any are still apart.
static bool pass_by(WgLateBranch *late, const WgBranch *branch) {
    if (!(late->blocks >> branch->block & 1))
        return true;
    Ways *ways = late->ways[branch->block];
    if (reunion_at(late, branch->instruction) != WG_PAST_REUNION) {
        ways->diverged_again |= ways->warps & branch->ways[0]->warps & branch->ways[1]->warps;
        return true;
    }
    forget_lanes(ways, branch->ways[0]);
    forget_lanes(ways, branch->ways[1]);
    late->blocks &= ~((uint32_t)!ways->warps << branch->block);
    return late->blocks;
}

static void mark_ways(WgApartLanes *apart, Ways *ways, const WgBranch *branch) {
    ways->warps |= branch->ways[0]->warps & branch->ways[1]->warps;
    for (unsigned way = 0; way < 2; way++) {
        uint32_t serial = ++apart->serial;
        WG_EACH_BIT (warp, ways->warps & branch->ways[way]->warps)
            WG_EACH_BIT (lane, branch->ways[way]->lanes[warp]) {
                uint32_t *hash = &ways->hashes[warp * WG_WARP_SIZE + lane];
                uint64_t seed = (uint64_t)serial << 32 | *hash;
                *hash = (uint32_t)wg_random(&seed) | 1; // one multiplication would let sums collide
            }
    }
}

bool wg_apart_follow(WgApartLanes *apart, const WgBranch *branch) {
    size_t kept = 0;
    for (size_t i = 0; i < apart->open.count; i++)
        if (pass_by(apart->open.items[i], branch))
            apart->open.items[kept++] = apart->open.items[i];
    apart->open.count = kept;
    apart->log->hears_all = kept;
    bool diverges = branch->ways[0]->warps & branch->ways[1]->warps;
    WgLateBranch *late =
        diverges ? find_branch(apart, branch->instruction) : apart->branches[branch->instruction->id];
    if (!late || !late->reunions.any_access_apart || (!diverges && !(late->blocks >> branch->block & 1)))
        return late || !diverges;
    Ways **ways = &late->ways[branch->block];
    if ((!*ways && !(*ways = wg_arena_alloc(&apart->arena, 1, sizeof **ways))) ||
        (!late->blocks && !WG_PUSH(&apart->open, late)))
        return false;
    late->blocks |= 1u << branch->block;
    mark_ways(apart, *ways, branch);
    return apart->log->hears_all = true;
}

void wg_apart_end_cluster(WgApartLanes *apart) {
    for (size_t i = 0; i < apart->open.count; i++) {
        WgLateBranch *late = apart->open.items[i];
        WG_EACH_BIT (block, late->blocks)
            memset(late->ways[block], 0, sizeof(Ways));
        late->blocks = 0;
    }
    apart->open.count = 0;
    apart->log->hears_all = false;
}

// ---- Accesses ----

static uint32_t lanes_like_first(const uint32_t *hashes, uint32_t lanes) {
    uint32_t first = hashes[__builtin_ctz(lanes)], alike = 0;
    for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++)
        alike |= (uint32_t)(hashes[lane] == first) << lane;
    return alike & lanes;
}

// NULL where they have no bearing on the access.
static const uint32_t *hashes_of(const WgLateBranch *late, const WgAccess *access, uint32_t warp) {
    const Ways *ways = late->blocks >> access->block & 1 ? late->ways[access->block] : NULL;
    return ways && ways->warps >> warp & 1 ? ways->hashes + (size_t)warp * WG_WARP_SIZE : NULL;
}

static void sum_hashes(const WgApartLanes *apart, const WgAccess *access, uint32_t warp,
                       const WgLateBranch *but, uint32_t *sums) {
    memset(sums, 0, WG_WARP_SIZE * sizeof *sums);
    for (size_t i = 0; i < apart->open.count; i++) {
        const WgLateBranch *late = apart->open.items[i];
        const uint32_t *hashes = late != but && reunion_at(late, access->instruction) == WG_APART
                                     ? hashes_of(late, access, warp)
                                     : NULL;
        for (uint32_t lane = 0; hashes && lane < WG_WARP_SIZE; lane++)
            sums[lane] += hashes[lane];
    }
}

// Whether lanes that the other branches leave together differ at this one in a way that is not understood.
// Those that never came to it are set apart by an earlier branch, or else it is not known whom they meet.
static bool is_unsure(const WgApartLanes *apart, const WgAccess *access, uint32_t warp,
                      const WgLateBranch *late) {
    WgReunion reunion = reunion_at(late, access->instruction);
    const uint32_t *own =
        reunion == WG_APART || reunion == WG_MAYBE_APART ? hashes_of(late, access, warp) : NULL;
    if (!own)
        return false;
    if (late->reunions.may_merge && late->ways[access->block]->diverged_again >> warp & 1)
        reunion = WG_MAYBE_APART;
    uint32_t others[WG_WARP_SIZE], absent = 0;
    sum_hashes(apart, access, warp, late, others);
    for (uint32_t lane = 0; lane < WG_WARP_SIZE; lane++)
        absent |= (uint32_t)!own[lane] << lane;
    for (uint32_t left = access->mask->lanes[warp], group; left; left &= ~group) {
        group = lanes_like_first(others, left);
        if (reunion == WG_APART ? group & absent && group & ~absent : lanes_like_first(own, group) != group)
            return true;
    }
    return false;
}

void wg_apart_partition(const WgApartLanes *apart, const WgAccess *access, WgPartition *partition) {
    uint32_t warps = 0;
    partition->warps = 0;
    partition->is_unsure = false;
    for (size_t i = 0; i < apart->open.count; i++) {
        const WgLateBranch *late = apart->open.items[i];
        if (late->blocks >> access->block & 1 && reunion_at(late, access->instruction) != WG_TOGETHER)
            warps |= late->ways[access->block]->warps;
    }
    WG_EACH_BIT (warp, warps & access->mask->warps) {
        uint32_t *hashes = partition->hashes + (size_t)warp * WG_WARP_SIZE, lanes = access->mask->lanes[warp];
        sum_hashes(apart, access, warp, NULL, hashes);
        partition->warps |= (uint32_t)(lanes_like_first(hashes, lanes) != lanes) << warp;
        for (size_t i = 0; !partition->is_unsure && i < apart->open.count; i++)
            partition->is_unsure = is_unsure(apart, access, warp, apart->open.items[i]);
    }
}

void wg_take_group(const WgPartition *partition, WgMask *left, WgMask *group) {
    *group = *left;
    WG_EACH_BIT (warp, left->warps & partition->warps)
        group->lanes[warp] =
            lanes_like_first(partition->hashes + (size_t)warp * WG_WARP_SIZE, left->lanes[warp]);
    wg_mask_remove(left, group);
}
