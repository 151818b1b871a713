// The state of the cost check: a counter for each instruction, through which requests reach their sites.
#pragma once

#include "check/cost/apart.h"
#include "check/cost/dram.h"
#include "check/cost/lockstep.h"
#include "check/cost/memo.h"
#include "check/cost/tallies.h"

// A requester with its site. An instruction has few, so they are found in a list.
typedef struct WgAccount {
    WgRequester requester;
    WgCostSite *site;
    struct WgAccount *next;
} WgAccount;

// What one block's warps carry from one execution of an instruction to the next.
typedef struct WgCarried {
    uint32_t owed[WG_MAX_FORMS][WG_MAX_WARPS]; // executions paid for in advance, times the form's count
    WgLoopRun *runs;                           // by warp, if there are several versions
    uint32_t loaded[WG_MAX_WARPS], loaded_in[WG_MAX_WARPS]; // lanes that have made a hoisted load, and when
    uint32_t open_runs;
    WgLockstep lockstep;
    struct WgCounter *counter;
    struct WgCarried *next_in_use;
    bool in_use;
    bool is_unsure; // which lanes met at some execution
} WgCarried;

// Of one instruction, in one space and by one path of calls.
typedef struct WgCounter {
    WgSassAccess assembled;
    WgAccount *accounts;
    const WgInstruction *instruction;
    uint32_t written_bytes; // of its latest execution
    uint32_t row_step;      // likewise; see WgSpreadHints
    bool is_global;
    const WgCallPath *path;
    WgCostSite *range_site; // of its latest range, in `range_variable`; its totals are inexact until they are
                            // gathered
    uint16_t range_variable;
    WgSectorCursor cursor;
    struct WgCounter *next; // of the same instruction
    WgCarried *carried[WG_MAX_CLUSTER];
} WgCounter;

typedef struct WgCostCheck {
    WgCheck check;
    const WgCheckContext *context;
    WgCounter **counters; // by instruction id
    WgCarried *in_use;    // by the present cluster
    WgClusterStart cluster;
    uint32_t weight; // the blocks that the present one stands for
    bool is_taped;   // it is only counted; see tapes.h
    WgBranchLog branches;
    WgApartLanes apart;
    WgIssueCounter *issue_counter; // NULL if instructions are not counted
    WgUnitCounts work;
    bool memoise;
    WgArena arena;
    WgCostSites sites;
    WgCostMemo memo;
    WgSectorCounter sectors;
    WgEventTallies tallies;
    struct WgGroupTally *group_tallies; // of this launch, in `group_arena`
    WgArena group_arena;
    WgDramCounter dram;
    WgSectorMaps sector_maps;           // the leader's serve all
    struct WgPricedCopy *priced_copies; // by hash; NULL until the first cp.async
} WgCostCheck;

// These give NULL when memory runs out, and mark the check as failed.
void *wg_cost_allocate(WgCostCheck *cost, size_t count, size_t size);
WgCounter *wg_find_counter(WgCostCheck *cost, const WgAccess *access);
WgAccount *wg_find_account(WgCostCheck *cost, WgCounter *counter, const WgRequestForm *form,
                           uint16_t variable, bool remote);
WgCarried *wg_carried_by(WgCostCheck *cost, WgCounter *counter, uint32_t block);

// What a tally of global memory leaves to be done for each event.
void wg_hear_tallied(WgCostCheck *cost, WgCounter *counter, const WgAccess *access);

// Of all the sites to which it has counted so far.
void wg_mark_inexact(const WgCounter *counter);

void wg_count_warp(WgCostCheck *cost, const WgAccount *account, const WgWarpLanes *lanes, uint32_t count);
// A request whose lanes differ in their variable goes to the first lane's.
uint16_t wg_request_variable(const WgAccess *access, uint32_t warp);
void wg_count_warps(WgCostCheck *cost, WgCounter *counter, const WgAccess *access, const WgRequestForm *form,
                    uint32_t warps, uint32_t count);
