// Opens the enabled checks for each cluster in flight, and hands every event to those that want it.
#include "check/findings.h"
#include "check/race/uses.h"

#include <stdlib.h>

// A check runs, once, if one of the kinds of any of its rows is enabled. Their order does not matter.
static const struct {
    WgOpenCheck *open;
    uint32_t kinds;
    bool is_global; // it does not run under `--no-check global`
} all_checks[] = {
#define WG_KIND(constant, check, ...) {wg_##check##_check_open, .kinds = 1 << WG_FINDING_##constant},
#include "results/record/kinds.def"
#undef WG_KIND
    // Further checks for some kinds.
    {wg_global_race_check_open, .kinds = 1 << WG_FINDING_RACE, .is_global = true},
    {wg_members_check_open, .kinds = 1 << WG_FINDING_OUT_OF_BOUNDS},
    {wg_carved_check_open, .kinds = 1 << WG_FINDING_OUT_OF_BOUNDS},
    {wg_arrivals_check_open, .kinds = 1 << WG_FINDING_BARRIER},
    {wg_mbarrier_reuse_check_open, .kinds = 1 << WG_FINDING_BARRIER},
    {wg_coverage_check_open, .kinds = UINT32_MAX},
    {wg_touches_check_open, .kinds = 0}, // only on request
};

// All the checks, as one observer.
typedef struct Panel {
    WgObserver observer;
    WgCheck *checks[WG_COUNT(all_checks) + 1]; // ends with NULL
    uint32_t all, take_tapes, watching;        // by their bits; the last watch the present cluster
    bool forbids_tapes;
    // Those that have the most frequent events, by their bits.
    uint32_t hear_access[WG_ACCESS_SORTS], hear_sync, take_loads;
    WgObserver *hears_branches; // only one check can have a log of them
    WgFindings findings;
    uint64_t clusters; // that have started in this launch
} Panel;

struct WgChecker {
    WgCheckContext context;
    WG_VEC(Panel *) panels;
    WG_VEC(WgCheck *) instances; // room for one of each panel
    size_t panels_in_use;        // in the current launch
    uint32_t most_dynamic_bytes;
    WgLaunchFootprint footprint;
    WgClaimedSectors claimed_sectors;
    uint32_t *part_starts, *earlier_starts;
    WgMap inlined_calls;
    bool *part_moves, has_launched;
    WgArena arena;
};

// ---- Events ----

#define TELL_CHECKS(panel, event, ...)        \
    WG_EACH_BIT (i, (panel)->watching)        \
        if ((panel)->checks[i]->events.event) \
    (panel)->checks[i]->events.event(&(panel)->checks[i]->events, ##__VA_ARGS__)

static void on_start(WgObserver *self, const WgClusterStart *start) {
    Panel *panel = (Panel *)self;
    panel->clusters++;
    panel->watching = start->tape ? panel->take_tapes : panel->all;
    if (!start->tape)
        wg_findings_start(&panel->findings, start);
    TELL_CHECKS(panel, start, start);
}

static inline uint32_t hearers_of(const Panel *panel, const WgAccess *access) {
    return access->slot ? panel->hear_access[WG_SHARED_LANES] & ~wg_note_of(access)->settled
                        : panel->hear_access[wg_access_sort(access)] & panel->watching;
}

static inline void tell_access(const Panel *panel, uint32_t hearers, const WgAccess *access) {
    WG_EACH_BIT (i, hearers)
        panel->checks[i]->events.access(&panel->checks[i]->events, access);
}

static void on_access(WgObserver *self, const WgAccess *access) {
    tell_access((Panel *)self, hearers_of((Panel *)self, access), access);
}

static __attribute__((noinline)) void tell_each_load(const Panel *panel, uint32_t hearers,
                                                     const WgLoadGroup *group) {
    uint32_t settled = hearers;
    for (uint32_t i = 0; i < group->count; i++) {
        const WgAccess *first = group->loads[i].first;
        uint32_t own = hearers & hearers_of(panel, first);
        WgAccess room;
        if (own)
            tell_access(panel, own, wg_grouped_load(group, i, &room));
        settled &= ~own;
    }
    wg_group_note(group)->settled |= settled;
}

static void on_loads(WgObserver *self, const WgLoadGroup *group) {
    Panel *panel = (Panel *)self;
    uint32_t hearers = 0;
    WG_EACH_BIT (sort, group->sorts)
        hearers |= panel->hear_access[sort];
    hearers &= ~wg_group_note(group)->settled;
    WG_EACH_BIT (i, hearers & panel->take_loads)
        if (panel->checks[i]->take_loads(panel->checks[i], group))
            hearers &= ~(1u << i);
    if (hearers)
        tell_each_load(panel, hearers, group);
}

static void on_landed(WgObserver *self) {
    Panel *panel = (Panel *)self;
    WG_EACH_BIT (i, panel->hear_access[WG_STRONG_GLOBAL])
        if (panel->checks[i]->events.landed)
            panel->checks[i]->events.landed(&panel->checks[i]->events);
}

static void on_sync(WgObserver *self, const WgSync *sync) {
    Panel *panel = (Panel *)self;
    WG_EACH_BIT (i, panel->hear_sync)
        panel->checks[i]->events.sync(&panel->checks[i]->events, sync);
}

static void on_fault(WgObserver *self, const WgFault *fault) {
    TELL_CHECKS((Panel *)self, fault, fault);
}

static void on_undefined_use(WgObserver *self, const WgUndefinedUse *use) {
    TELL_CHECKS((Panel *)self, undefined_use, use);
}

static bool knows_unwritten(WgObserver *self, const WgInstruction *load, WgSpace space, uint32_t address) {
    for (WgCheck **check = ((Panel *)self)->checks; *check; check++)
        if ((*check)->events.knows_unwritten)
            return (*check)->events.knows_unwritten(&(*check)->events, load, space, address);
    return false;
}

static void on_stall(WgObserver *self, const WgStall *stall) {
    TELL_CHECKS((Panel *)self, stall, stall);
}

static void on_finish(WgObserver *self) {
    TELL_CHECKS((Panel *)self, finish);
    wg_findings_finish(&((Panel *)self)->findings);
}

static void on_branch(WgObserver *self, const WgBranch *branch) {
    WgObserver *check = ((Panel *)self)->hears_branches;
    check->branch(check, branch);
}

static bool accepts_model(WgObserver *self) {
    const Panel *panel = (Panel *)self;
    return panel->findings.is_clean && !panel->forbids_tapes;
}

static void retire(WgObserver *self, const WgTape *tape) {
    Panel *panel = (Panel *)self;
    panel->watching = panel->take_tapes;
    TELL_CHECKS(panel, retire, tape);
}

// ---- Panels ----

static void close_panel(Panel *panel) {
    for (WgCheck **check = panel->checks; *check; check++)
        (*check)->close(*check);
    wg_findings_free(&panel->findings);
    free(panel);
}

static void subscribe(Panel *panel, WgCheck *check) {
    uint32_t sorts = !check->events.access ? 0
                     : check->events.hears ? check->events.hears
                                           : 1 << WG_SHARED_LANES;
    panel->observer.hears |= sorts;
    WG_EACH_BIT (sort, sorts)
        panel->hear_access[sort] |= check->bit;
    panel->all |= check->bit;
    panel->take_tapes |= check->takes_tapes ? check->bit : 0;
    panel->forbids_tapes |= check->forbids_tapes;
    panel->hear_sync |= check->events.sync ? check->bit : 0;
    panel->take_loads |= check->take_loads ? check->bit : 0;
    if (check->events.branches) {
        panel->observer.branches = check->events.branches;
        panel->hears_branches = &check->events;
    }
}

static bool is_enabled(const WgCheckContext *context, size_t row) {
    return all_checks[row].kinds ? all_checks[row].kinds & ~context->kernel.disabled_checks
                                 : context->kernel.records_touches;
}

static bool opens_check(const WgCheckContext *context, size_t row) {
    for (size_t i = 0; i < row; i++)
        if (all_checks[i].open == all_checks[row].open && is_enabled(context, i))
            return false;
    return is_enabled(context, row);
}

// `first` is NULL for the first panel.
static Panel *open_panel(const WgCheckContext *context, const Panel *first) {
    Panel *panel = calloc(1, sizeof *panel);
    if (!panel)
        return NULL;
    panel->observer = (WgObserver){.start = on_start,
                                   .access = on_access,
                                   .loads = on_loads,
                                   .landed = on_landed,
                                   .sync = on_sync,
                                   .fault = on_fault,
                                   .undefined_use = on_undefined_use,
                                   .knows_unwritten = knows_unwritten,
                                   .stall = on_stall,
                                   .finish = on_finish,
                                   .branch = on_branch,
                                   .accepts_model = accepts_model,
                                   .retire = retire};
    panel->findings.context = context;
    panel->forbids_tapes = !(context->kernel.fast_paths & WG_FAST_MEMO);
    WgCheck **next = panel->checks;
    for (size_t i = 0; i < WG_COUNT(all_checks); i++) {
        if (!opens_check(context, i))
            continue;
        if (all_checks[i].is_global && context->kernel.disabled_checks & WG_GLOBAL_CHECKS)
            continue;
        WgCheck *check = *next = all_checks[i].open(context, &panel->findings);
        if (!check) {
            close_panel(panel);
            return NULL;
        }
        check->leader = first ? first->checks[next - panel->checks] : check;
        check->bit = 1u << (next++ - panel->checks);
        subscribe(panel, check);
    }
    return panel;
}

static bool gather_panel(Panel *panel, WgRecord *record, WgKernelRecord *kernel, WgError *error) {
    for (WgCheck **check = panel->checks; *check; check++)
        if ((*check)->failed || ((*check)->gather && !(*check)->gather(*check, record, kernel)))
            return wg_out_of_memory(error);
    return wg_findings_gather(&panel->findings, record, error);
}

// ---- The checker ----

static bool may_poll_global(const WgInstruction *instruction) {
    return instruction->opcode->access && wg_polls(instruction) && wg_may_be_global(instruction);
}

static bool observes(const WgInstruction *instruction) {
    return may_poll_global(instruction) && wg_result_is_used(instruction);
}

static bool replaces_a_value(const WgInstruction *instruction) {
    return may_poll_global(instruction) &&
           (wg_instruction_has(instruction, WG_MOD_EXCH) || wg_instruction_has(instruction, WG_MOD_CAS));
}

bool wg_needs_one_thread(const WgModule *module, const WgFunction *kernel, uint32_t disabled_checks) {
    if (disabled_checks & (WG_GLOBAL_CHECKS | 1 << WG_FINDING_RACE))
        return false;
    bool *reached = calloc(module->function_count, sizeof *reached);
    bool needs_one = !reached || !wg_module_reach(module, kernel, reached); // which is always right
    WgCheckContext context = {.kernel.module = module, .reached = reached};
    for (const WgInstruction *at = NULL; !needs_one && (at = wg_next_instruction(&context, at));)
        needs_one = replaces_a_value(at) || observes(at);
    free(reached);
    return needs_one;
}

static bool survey_code(WgChecker *checker) {
    const WgModule *module = checker->context.kernel.module;
    bool *reached = wg_arena_alloc(&checker->arena, module->function_count, sizeof(bool));
    bool *in_library = wg_arena_alloc(&checker->arena, module->instruction_count, sizeof(bool));
    if (!reached || !in_library || !wg_module_reach(module, checker->context.kernel.function, reached))
        return false;
    checker->context.reached = reached;
    checker->context.in_library = in_library;
    // In a debug build the compiler's own functions are called, and they alone have no places.
    bool has_lines = false;
    WG_EACH_INSTRUCTION (instruction, &checker->context)
        has_lines |= instruction->function->is_kernel && instruction->place;
    WG_EACH_INSTRUCTION (instruction, &checker->context)
        in_library[instruction->id] = !instruction->function->is_kernel &&
                                      (instruction->place || has_lines) && !wg_own_place(instruction);
    WG_EACH_INSTRUCTION (instruction, &checker->context)
        checker->context.observes = checker->context.observes || observes(instruction);
    return true;
}

static bool learn_parts(WgChecker *checker) {
    WgCheckContext *context = &checker->context;
    if (!wg_facts_if_parts(context, &context->facts))
        return false;
    if (context->facts && !wg_list_inlined_calls(context, &checker->inlined_calls, &checker->arena))
        return false;
    context->inlined_calls = &checker->inlined_calls;
    size_t count = context->facts ? context->facts->part_count + 1 : 1;
    context->part_starts = checker->part_starts = wg_arena_alloc(&checker->arena, count, sizeof(uint32_t));
    checker->earlier_starts = wg_arena_alloc(&checker->arena, count, sizeof(uint32_t));
    checker->part_moves = wg_arena_alloc(&checker->arena, count, sizeof(bool));
    return checker->part_starts && checker->earlier_starts && checker->part_moves;
}

static void place_parts(WgChecker *checker) {
    const WgKernelFacts *facts = checker->context.facts;
    wg_part_starts(&checker->context, facts, checker->part_starts);
    for (size_t i = 0; i < facts->part_count; i++) {
        checker->part_moves[i] |=
            checker->has_launched && checker->part_starts[i] != checker->earlier_starts[i];
        checker->earlier_starts[i] = checker->part_starts[i];
    }
    checker->has_launched = true;
}

static bool gather_parts(const WgChecker *checker, WgRecord *record, WgKernelRecord *kernel) {
    const WgCheckContext *context = &checker->context;
    if (!context->facts || !checker->has_launched)
        return true;
    if (!context->facts->doubt)
        return wg_name_sites(context, checker->part_moves, record, kernel);
    return context->kernel.disabled_checks >> WG_FINDING_OUT_OF_BOUNDS & 1 ||
           !wg_may_have_parts(context->facts) || wg_facts_remark(context->facts, record);
}

WgChecker *wg_checker_create(const WgCheckedKernel *kernel) {
    WgChecker *checker = calloc(1, sizeof *checker);
    if (!checker)
        return NULL;
    checker->context.kernel = *kernel;
    checker->context.footprint = &checker->footprint;
    checker->context.claimed_sectors = &checker->claimed_sectors;
    if (survey_code(checker) && learn_parts(checker))
        return checker;
    wg_checker_free(checker);
    return NULL;
}

void wg_checker_free(WgChecker *checker) {
    if (!checker)
        return;
    for (size_t i = 0; i < checker->panels.count; i++)
        close_panel(checker->panels.items[i]);
    free(checker->panels.items);
    free(checker->instances.items);
    wg_launch_footprint_clear(&checker->footprint);
    free(checker->footprint.uses.items);
    wg_map_free(&checker->inlined_calls);
    wg_arena_free(&checker->arena);
    free(checker);
}

static uint32_t shared_end(const WgPlacement *placement, uint32_t dynamic_bytes) {
    uint32_t dynamic_offset = placement->dynamic_offset;
    for (uint32_t i = 0; i < placement->count; i++)
        if (placement->variables[i].is_dynamic)
            dynamic_offset = WG_MAX(dynamic_offset, placement->variables[i].offset);
    return dynamic_offset + dynamic_bytes;
}

void wg_checker_begin(WgChecker *checker, WgLaunch *launch, uint32_t bank_bytes, bool is_sampled) {
    WgCheckContext *context = &checker->context;
    context->serial = launch->serial;
    context->grid = launch->grid;
    context->block = launch->block;
    context->cluster = launch->cluster.x ? launch->cluster : (WgDim3){1, 1, 1};
    context->parameters = launch->parameters;
    context->thread_count = launch->block.x * launch->block.y * launch->block.z;
    context->cluster_blocks = WG_MAX(1, launch->cluster.x * launch->cluster.y * launch->cluster.z);
    context->dynamic_bytes = launch->dynamic_shared_bytes;
    context->shared_end = shared_end(context->kernel.placement, launch->dynamic_shared_bytes);
    context->bank_bytes = bank_bytes;
    context->is_sampled = is_sampled;
    checker->most_dynamic_bytes = WG_MAX(checker->most_dynamic_bytes, context->dynamic_bytes);
    if (context->facts)
        place_parts(checker);
    checker->panels_in_use = 0;
    wg_launch_footprint_clear(&checker->footprint);
    launch->track_undefined = !(context->kernel.disabled_checks >> WG_FINDING_UNINITIALIZED & 1);
    launch->is_library_file = wg_is_library_file;
}

const WgCheckContext *wg_checker_context(const WgChecker *checker) {
    return &checker->context;
}

WgObserver *wg_checker_open_observer(WgChecker *checker) {
    if (checker->panels_in_use == checker->panels.count) {
        if (!WG_RESERVE(&checker->panels, checker->panels.count + 1) ||
            !WG_RESERVE(&checker->instances, checker->panels.count + 1))
            return NULL;
        Panel *panel = open_panel(&checker->context, checker->panels.count ? checker->panels.items[0] : NULL);
        if (!panel)
            return NULL;
        checker->panels.items[checker->panels.count++] = panel;
    }
    Panel *panel = checker->panels.items[checker->panels_in_use++];
    panel->clusters = 0;
    return &panel->observer;
}

uint64_t wg_checker_started_blocks(const WgChecker *checker) {
    uint64_t clusters = 0;
    for (size_t i = 0; i < checker->panels_in_use; i++)
        clusters += checker->panels.items[i]->clusters;
    return clusters * checker->context.cluster_blocks;
}

WgLaunchFootprint *wg_checker_end(WgChecker *checker, bool was_stopped) {
    checker->context.was_stopped = was_stopped;
    Panel *const *panels = checker->panels.items;
    for (size_t i = 0; checker->panels_in_use && panels[0]->checks[i]; i++) {
        if (!panels[0]->checks[i]->end_launch)
            continue;
        for (size_t panel = 0; panel < checker->panels_in_use; panel++)
            checker->instances.items[panel] = panels[panel]->checks[i];
        panels[0]->checks[i]->end_launch(checker->instances.items, checker->panels_in_use);
    }
    return &checker->footprint;
}

static bool gather_variables(const WgChecker *checker, WgRecord *record, WgKernelRecord *kernel) {
    WgCheckContext largest = checker->context;
    largest.dynamic_bytes = checker->most_dynamic_bytes;
    for (uint32_t i = 0; i < largest.kernel.placement->count; i++)
        if (!wg_variable_entry(&largest, i, record, kernel))
            return false;
    return true;
}

bool wg_checker_gather(WgChecker *checker, WgRecord *record, WgError *error) {
    WgKernelRecord *kernel = wg_kernel_entry(record, checker->context.kernel.function);
    if (!kernel || !gather_variables(checker, record, kernel))
        return wg_out_of_memory(error);
    for (size_t i = 0; i < checker->panels.count; i++)
        if (!gather_panel(checker->panels.items[i], record, kernel, error))
            return false;
    return gather_parts(checker, record, kernel) || wg_out_of_memory(error);
}
