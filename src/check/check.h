// What a check implements, and what it is given. There is one instance for each cluster in flight, so a
// check needs no locks. An instance lives through many clusters and launches.
#pragma once

#include "check/checker.h"

#include <stdlib.h>

// The check of races in global memory marks every cell that a launch touches. Where it runs, the cost check
// takes the distinct sectors from it, and need not mark them again.
typedef struct WgClaimedSectors {
    bool are_counted; // set before any event
    uint64_t count;   // of the launches since the cost check last took it
} WgClaimedSectors;

// Of an access to global memory. Constant memory has a cache of its own, and a tensor map or a format string
// is no data.
static inline bool wg_takes_sectors(const WgInstruction *instruction, bool is_range, WgAsync async) {
    return is_range ? async != WG_SYNCHRONOUS : instruction->space != WG_CONST;
}

static inline bool wg_may_be_global(const WgInstruction *instruction) {
    WgSpace space = instruction->space;
    return space == WG_GENERIC || space == WG_GLOBAL || space == WG_CONST;
}

// The same for every instance. The launch's fields change only between launches.
typedef struct WgCheckContext {
    WgCheckedKernel kernel;
    const bool *reached;               // by function index: the kernel and all that it may call
    const bool *in_library;            // by instruction id: in a library function that was not inlined
    const struct WgKernelFacts *facts; // NULL unless its shared variables may have parts; see parts.h
    const WgMap *inlined_calls;        // with facts, for parts.c
    bool observes;                     // some strong read of global memory has a result that is used

    uint64_t serial;
    WgDim3 grid, block, cluster; // a cluster is 1 x 1 x 1 where there are none
    const void *parameters;
    const uint32_t *part_starts; // with facts: the address of each part, or UINT32_MAX
    uint32_t thread_count;       // of a block
    uint32_t cluster_blocks;     // 1 without clusters
    uint32_t dynamic_bytes;
    uint32_t shared_end; // one past a block's last shared address
    uint32_t bank_bytes;
    bool is_sampled;              // some clusters go unobserved
    bool was_stopped;             // at its end: by a timeout or a signal, so someone is waiting
    WgLaunchFootprint *footprint; // for the check that makes it
    WgClaimedSectors *claimed_sectors;
} WgCheckContext;

// Runs the body with `instruction` at each one that the kernel may reach.
#define WG_EACH_INSTRUCTION(instruction, context)                                                \
    for (const WgInstruction *(instruction) = wg_next_instruction(context, NULL); (instruction); \
         (instruction) = wg_next_instruction(context, instruction))

static inline const WgInstruction *wg_next_instruction(const WgCheckContext *context,
                                                       const WgInstruction *at) {
    if (at && at + 1 < at->function->instructions + at->function->instruction_count)
        return at + 1;
    const WgModule *module = context->kernel.module;
    for (uint32_t f = at ? at->function->index + 1 : 0; f < module->function_count; f++)
        if (context->reached[f] && module->functions[f]->instruction_count)
            return module->functions[f]->instructions;
    return NULL;
}

// A check embeds this first. Unlike other observers, it leaves NULL the events that it does not need. Its
// `access` hears only WG_SHARED_LANES unless `hears` says otherwise.
typedef struct WgCheck WgCheck;
struct WgCheck {
    WgObserver events;
    // Its short way for a group of loads, which finds no fault. If this is NULL, or gives false with nothing
    // done, it hears of each load. `events.loads` is not used.
    bool (*take_loads)(WgCheck *self, const WgLoadGroup *group);
    // Most checks find in a block what they found in another with the same events, and a tape's model had no
    // finding. So only those that take tapes hear of their blocks, and no tape is made where a check forbids
    // it.
    bool takes_tapes, forbids_tapes;
    // For a check that looks across clusters: called for the leader when a launch has ended, with the
    // instances that watched it, the leader first. May be NULL.
    void (*end_launch)(WgCheck *const *instances, size_t count);
    // Adds to the record what it has seen since the last call, and forgets that. May be NULL.
    bool (*gather)(WgCheck *self, WgRecord *record, WgKernelRecord *kernel);
    void (*close)(WgCheck *self);
    WgCheck *leader; // the kernel's first instance, which holds what they all share; set before any event
    uint32_t bit;    // its own, in a note
    bool failed;     // the check sets this when memory runs out in an event
};

// What the checks keep in the slot of an access that comes again.
typedef struct WgAccessNote {
    uint32_t settled; // a bit for each check that need not hear of it again
    uint32_t weight;  // with the next two, the cost check's
    uint64_t *tally, age;
    uint64_t read_number; // the race check's; see WgRaceMemoNode
} WgAccessNote;
_Static_assert(sizeof(WgAccessNote) <= WG_ACCESS_SLOT_BYTES, "a note fits its slot");

// Or NULL.
static inline WgAccessNote *wg_note_of(const WgAccess *access) {
    return access->slot;
}

// The same for a group of loads.
typedef struct WgGroupNote {
    uint32_t settled;
    struct WgGroupTally *tally;      // the cost check's
    struct WgRecordedLoad *recorded; // that of races in global memory
} WgGroupNote;
_Static_assert(sizeof(WgGroupNote) <= WG_ACCESS_SLOT_BYTES, "a note fits its slot");

static inline WgGroupNote *wg_group_note(const WgLoadGroup *group) {
    return group->slot;
}

// The same for a tape.
typedef struct WgTapeNote {
    struct WgTapeClasses *classes; // the cost check's
} WgTapeNote;

static inline WgTapeNote *wg_tape_note(const WgTape *tape) {
    return tape->slot;
}

// Says that the same access, should it come again in this launch, would tell the check nothing new.
static inline void wg_check_settle(const WgCheck *check, const WgAccess *access) {
    if (access->slot)
        wg_note_of(access)->settled |= check->bit;
}

// The `close` of a check that is one allocation.
static inline void wg_check_free(WgCheck *check) {
    free(check);
}

typedef struct WgFindings WgFindings;

// The context and the findings outlive the check. NULL when memory runs out.
typedef WgCheck *WgOpenCheck(const WgCheckContext *context, WgFindings *findings);

// The check of each kind of finding, and those that checker.c adds to them.
#define WG_KIND(constant, check, ...) WgOpenCheck wg_##check##_check_open;
#include "results/record/kinds.def"
#undef WG_KIND
WgOpenCheck wg_global_race_check_open, wg_members_check_open, wg_carved_check_open, wg_arrivals_check_open,
    wg_mbarrier_reuse_check_open, wg_coverage_check_open, wg_touches_check_open;
