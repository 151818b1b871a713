// The cost check: turns each access, as the PTX has it, into the requests that the machine code makes of it,
// and counts what else the GPU's units must do.
//
//     access ─▶ apart ─▶ counters ─▶ unrolled ─┬─▶ memo ────┬─▶ sites      branches ─▶ sass/issue ─┬─▶ work
//       │      (which    (forms of   (loops)   │ (banks)    │                                      │
//       │       lanes)    request)             └─▶ sectors ─┘                                      │
//       └─▶ dram ──────────────────────────────────────────────────────────────────────────────────┘
//
// A global access that comes again goes straight to its tally, and scattered ones are priced in batches of
// gathers.
#include "base/sparse.h"
#include "check/cost/copies.h"
#include "check/cost/load_groups.h"
#include "check/cost/tapes.h"
#include "check/cost/unrolled.h"
#include "sim/mask.h"

#include <stdlib.h>

enum { WAVEFRONT_BYTES = 128 };

static WgPriceTaped price_taped;

// A program can change Kepler's bank width from one launch to the next.
static void on_start(WgObserver *self, const WgClusterStart *start) {
    WgCostCheck *cost = (WgCostCheck *)self;
    cost->is_taped = start->tape;
    if (start->tape) {
        wg_count_taped_block(cost, start->tape, price_taped);
        return;
    }
    cost->cluster = *start;
    cost->dram.maps = &((WgCostCheck *)cost->check.leader)->sector_maps;
    cost->dram.marks = !cost->context->claimed_sectors->are_counted;
    cost->sectors.has_rows = cost->context->block.y > 1;
    cost->memo.has_high_addresses |= cost->context->shared_end >= WG_BATCH_ADDRESS_LIMIT;
    uint32_t bank_bytes = cost->context->bank_bytes;
    const WgArch *arch = cost->sites.arch;
    if (bank_bytes == arch->rule->bank_bytes || !(arch = wg_arch_with_bank_bytes(arch, bank_bytes)))
        return;
    cost->check.failed |= !wg_memo_flush(&cost->memo);
    cost->sites.arch = arch;
}

// After the event has been counted.
static void open_tally(WgCostCheck *cost, WgCounter *counter, const WgAccess *access) {
    const WgRequestForm *form = counter->assembled.versions->forms;
    const WgAccount *account = wg_find_account(cost, counter, form, WG_NO_VARIABLE, false);
    if (!account)
        return;
    WgTallyPrice price = {account->site, cost->sectors.latest,
                          (uint32_t)__builtin_popcount(access->mask->warps), form->count};
    bool must_hear = cost->dram.marks || counter->assembled.exact_unless_divergent;
    cost->check.failed |= !wg_open_tally(&cost->tallies, access, price, must_hear ? counter : NULL);
}

// Where an access always makes the same requests, its note comes to point at their count.
static void count_plainly(WgCostCheck *cost, WgCounter *counter, const WgAccess *access) {
    const WgCodeVersion *version = counter->assembled.versions;
    for (uint32_t f = 0; f < version->form_count; f++)
        wg_count_warps(cost, counter, access, &version->forms[f], access->mask->warps,
                       version->forms[f].count);
    if (counter->is_global && cost->memoise && access->pattern && version->form_count == 1 &&
        counter->instruction->function->is_kernel)
        open_tally(cost, counter, access);
    if (!access->slot || !cost->memoise || counter->path || counter->is_global || version->form_count > 1 ||
        counter->assembled.exact_unless_divergent)
        return;
    if (!version->form_count) {
        wg_check_settle(&cost->check, access);
    } else if (!cost->check.failed) {
        wg_note_of(access)->tally = cost->memo.latest_tally;
        wg_note_of(access)->age = cost->memo.age;
        wg_note_of(access)->weight = version->forms->count;
    }
}

static void count_together(WgCostCheck *cost, WgCounter *counter, const WgAccess *access) {
    const WgCodeVersion *version = counter->assembled.versions;
    counter->written_bytes = access->bytes;
    if (counter->assembled.exact_unless_divergent)
        wg_carried_by(cost, counter, access->block); // so that the end of the cluster looks at it
    if (access->copy)
        wg_count_copies(cost, counter, access);
    else if (counter->assembled.hoisted)
        wg_count_hoisted(cost, counter, access);
    else if (counter->assembled.version_count > 1 && access->target == access->block)
        wg_follow_versions(cost, counter, access);
    else if (version->iterations > 1)
        wg_count_fractions(cost, counter, access);
    else
        count_plainly(cost, counter, access);
}

// What holds back or spreads an access's executions cannot follow lanes that are apart.
static __attribute__((noinline)) void count_apart(WgCostCheck *cost, WgCounter *counter,
                                                  const WgAccess *access) {
    const WgSassAccess *assembled = &counter->assembled;
    bool can_split =
        !assembled->hoisted && assembled->version_count == 1 && assembled->versions->iterations == 1;
    WgPartition partition;
    wg_apart_partition(&cost->apart, access, &partition);
    if (partition.warps && can_split) {
        WgMask left = *access->mask, group;
        WgAccess part = *access;
        part.mask = &group;
        part.pattern = 0;
        part.slot = NULL;
        while (left.warps) {
            wg_take_group(&partition, &left, &group);
            count_together(cost, counter, &part);
        }
    } else {
        count_together(cost, counter, access);
    }
    WgCarried *carried =
        partition.is_unsure || (partition.warps && (!can_split || cost->context->kernel.is_replay))
            ? wg_carried_by(cost, counter, access->block)
            : NULL;
    if (carried)
        carried->is_unsure = true;
}

static void count_lanes(WgCostCheck *cost, WgCounter *counter, const WgAccess *access) {
    (cost->branches.hears_all ? count_apart : count_together)(cost, counter, access);
}

static uint32_t touched_bytes(const WgAccess *range) {
    uint32_t chunks = 0;
    for (size_t i = 0; i < wg_chunk_words(range); i++)
        chunks += (uint32_t)__builtin_popcountll(range->chunks[i]);
    return range->chunks ? chunks * WG_RANGE_CHUNK : range->bytes;
}

// Bulk copies and wgmma are taken to move whole rows of banks, with no conflict.
static void count_range(WgCostCheck *cost, WgCounter *counter, const WgAccess *range) {
    if (!counter->range_site || counter->range_variable != range->variable ||
        !counter->range_site->totals.inexact)
        counter->range_site = wg_cost_range_site(&cost->sites, range, counter->path);
    counter->range_variable = range->variable;
    WgCostSite *site = counter->range_site;
    if (!site) {
        cost->check.failed = true;
    } else if (counter->is_global) {
        wg_count_range_sectors(site, range);
    } else {
        site->totals.requests++;
        if (cost->issue_counter)
            cost->work.instructions += wg_instructions_a_lane(cost->issue_counter, range->instruction);
        site->totals.wavefronts += wg_align_up(touched_bytes(range), WAVEFRONT_BYTES) / WAVEFRONT_BYTES;
    }
}

static uint32_t find_row_step(const WgCheckContext *context, const WgAccess *access) {
    uint32_t first = wg_mask_first(access->mask),
             next = first + (context->block.y > 1 ? context->block.x : WG_WARP_SIZE);
    if (next >= context->thread_count || !(access->mask->warps >> next / WG_WARP_SIZE & 1) ||
        !wg_mask_has(access->mask, next))
        return WG_UNKNOWN_STEP;
    uint32_t step = access->offsets[next] - access->offsets[first];
    return WG_MIN(step, -step);
}

static void count_global(WgCostCheck *cost, WgCounter *counter, const WgAccess *access) {
    cost->check.failed |= !wg_dram_mark(&cost->dram, &counter->cursor, access);
    if (access->is_range) {
        count_range(cost, counter, access);
        return;
    }
    WgAccess absolute = *access;
    absolute.base += (uint32_t)(access->region->start + access->window);
    absolute.target = access->block;
    counter->row_step = find_row_step(cost->context, access);
    count_lanes(cost, counter, &absolute);
}

static bool is_priced(const WgAccess *access) {
    return access->space != WG_GLOBAL ||
           wg_takes_sectors(access->instruction, access->is_range, access->async);
}

static __attribute__((noinline)) void count_access(WgCostCheck *cost, const WgAccess *access) {
    WgCounter *counter = is_priced(access) ? wg_find_counter(cost, access) : NULL;
    if (!counter)
        return;
    if (counter->is_global)
        count_global(cost, counter, access);
    else if (access->is_range)
        count_range(cost, counter, access);
    else
        count_lanes(cost, counter, access);
}

static __attribute__((noinline)) void count_global_pattern(WgCostCheck *cost, const WgAccess *access) {
    const WgEventTally *tally = wg_tally_event(&cost->tallies, access);
    if (!tally)
        count_access(cost, access);
    else if (tally->counter)
        wg_hear_tallied(cost, tally->counter, access);
}

static void on_access(WgObserver *self, const WgAccess *access) {
    WgCostCheck *cost = (WgCostCheck *)self;
    const WgAccessNote *note = wg_note_of(access);
    if (cost->is_taped)
        return;
    if (note && note->tally && note->age == cost->memo.age && !cost->branches.hears_all)
        *note->tally += note->weight;
    else if (access->space == WG_GLOBAL && access->pattern && !cost->branches.hears_all)
        count_global_pattern(cost, access);
    else
        count_access(cost, access);
}

static void on_branch(WgObserver *self, const WgBranch *branch) {
    WgCostCheck *cost = (WgCostCheck *)self;
    cost->check.failed |= !wg_apart_follow(&cost->apart, branch);
}

static void count_instructions(WgCostCheck *cost) {
    uint64_t warps =
        wg_align_up(cost->context->thread_count, WG_WARP_SIZE) / WG_WARP_SIZE * cost->cluster.block_count;
    WgIssued issued = wg_count_issued(cost->issue_counter, cost->branches.counts, warps);
    wg_add_work(&cost->work, &(WgUnitCounts){.instructions = issued.instructions * cost->weight,
                                             .fp64_instructions = issued.fp64 * cost->weight,
                                             .sfu_instructions = issued.sfu * cost->weight,
                                             .tensor_fmas = issued.tensor_fmas * cost->weight,
                                             .as_written = wg_sass_note(cost->context->kernel.sass)});
}

static void end_cluster(WgCostCheck *cost) {
    for (WgCarried *carried; (carried = cost->in_use); cost->in_use = carried->next_in_use) {
        const WgInstruction *branch = carried->counter->assembled.exact_unless_divergent;
        carried->in_use = false;
        wg_end_loops(cost, carried);
        if (carried->is_unsure || (branch && cost->branches.counts[branch->id].split))
            wg_mark_inexact(carried->counter);
    }
    wg_apart_end_cluster(&cost->apart);
    if (cost->issue_counter)
        count_instructions(cost);
}

static void on_finish(WgObserver *self) {
    if (!((WgCostCheck *)self)->is_taped)
        end_cluster((WgCostCheck *)self);
}

static void price_taped(WgCostCheck *cost, const WgTape *tape, const uint64_t *shifts, uint32_t blocks) {
    cost->weight = blocks;
    for (const struct WgTapedEvent *event = tape->events; event < tape->events + tape->event_count; event++) {
        if (event->access && cost->check.events.hears >> wg_access_sort(event->access) & 1) {
            WgAccess access = wg_taped_access(event, shifts);
            count_access(cost, &access);
        } else if (event->branch) {
            on_branch(&cost->check.events, event->branch);
        }
    }
    for (const struct WgTapedCount *taped = tape->branch_counts;
         taped < tape->branch_counts + tape->branch_count; taped++) {
        WgBranchCount *count = &cost->branches.counts[taped->instruction];
        count->fallen += taped->count.fallen;
        count->taken += taped->count.taken;
        count->split += taped->count.split;
    }
    end_cluster(cost);
    cost->weight = 1;
}

static void retire(WgObserver *self, const WgTape *tape) {
    wg_price_taped_blocks((WgCostCheck *)self, tape, price_taped);
}

static void end_launch(WgCheck *const *instances, size_t count) {
    for (size_t i = 0; i < count; i++) {
        wg_price_gathers(&((WgCostCheck *)instances[i])->sectors);
        wg_settle_tallies(&((WgCostCheck *)instances[i])->tallies);
        wg_settle_load_groups((WgCostCheck *)instances[i]);
        wg_dram_end_launch(&((WgCostCheck *)instances[i])->dram);
    }
    wg_sector_maps_trim(&((WgCostCheck *)instances[0])->sector_maps);
}

// A bound that left shared memory out would name the wrong unit.
static bool gather(WgCheck *self, WgRecord *record, WgKernelRecord *kernel) {
    WgCostCheck *cost = (WgCostCheck *)self;
    cost->work.dram_sectors = cost->dram.sectors + cost->context->claimed_sectors->count;
    cost->context->claimed_sectors->count = 0;
    cost->work.allocated_sectors = cost->dram.allocated;
    if (self->events.hears & WG_HEAR_SHARED)
        wg_add_work(&kernel->work, &cost->work);
    cost->work = (WgUnitCounts){0};
    cost->dram.sectors = cost->dram.allocated = 0;
    return wg_memo_flush(&cost->memo) && wg_cost_sites_gather(&cost->sites, cost->context, record, kernel);
}

static void close_check(WgCheck *self) {
    WgCostCheck *cost = (WgCostCheck *)self;
    wg_memo_free(&cost->memo);
    wg_cost_sites_free(&cost->sites);
    wg_arena_free(&cost->arena);
    wg_arena_free(&cost->group_arena);
    wg_sparse_free((void *)cost->counters);
    wg_apart_free(&cost->apart);
    wg_sector_counter_free(&cost->sectors);
    wg_event_tallies_free(&cost->tallies);
    wg_dram_counter_free(&cost->dram);
    wg_sector_maps_free(&cost->sector_maps);
    wg_sparse_free(cost->branches.counts);
    wg_sparse_free(cost);
}

WgCheck *wg_cost_check_open(const WgCheckContext *context, WgFindings *findings) {
    (void)findings;
    WgCostCheck *cost = wg_sparse_alloc(1, sizeof *cost);
    if (!cost)
        return NULL;
    const WgCheckedKernel *kernel = &context->kernel;
    bool counts_conflicts = !(kernel->disabled_checks >> WG_FINDING_BANK_CONFLICT & 1);
    cost->check = (WgCheck){
        .events = {.start = on_start,
                   .access = on_access,
                   .hears = WG_HEAR_GLOBAL | (counts_conflicts ? WG_HEAR_SHARED : 0),
                   .finish = on_finish,
                   .branches = &cost->branches,
                   .branch = on_branch,
                   .retire = retire},
        .takes_tapes = true,
        .take_loads = wg_count_load_group,
        .end_launch = end_launch,
        .gather = gather,
        .close = close_check,
    };
    cost->context = context;
    cost->weight = 1;
    cost->memoise = context->kernel.fast_paths & WG_FAST_MEMO;
    cost->sites.arch = context->kernel.arch;
    cost->memo.sites = &cost->sites;
    WgSimdLevel level = context->kernel.fast_paths & WG_FAST_VECTORS ? wg_simd_level() : WG_SIMD_PORTABLE;
    cost->memo.loops = WG_SIMD_AT(wg_cost_loops, level);
    cost->sectors.loops = cost->memoise ? WG_SIMD_AT(wg_sector_loops, level) : NULL;
    cost->sectors.gather_loops = WG_SIMD_AT(wg_gather_loops, level);
    cost->dram.memoise = cost->memoise;
    cost->sector_maps.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    uint32_t count = kernel->module->instruction_count;
    cost->counters = (WgCounter **)wg_sparse_alloc(count, sizeof *cost->counters);
    cost->branches.counts = wg_sparse_alloc(count, sizeof *cost->branches.counts);
    if (kernel->sass)
        cost->issue_counter = wg_issue_counter_create(wg_sass_issue_model(kernel->sass), &cost->arena);
    if (cost->counters && cost->branches.counts && (cost->issue_counter || !kernel->sass) &&
        wg_apart_open(&cost->apart, kernel->sass, &cost->branches, count))
        return &cost->check;
    close_check(&cost->check);
    return NULL;
}
