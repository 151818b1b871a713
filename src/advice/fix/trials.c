// Builds are slow, so each trial tries the next option of every repair that has one, on top of those already
// accepted. A fault drops the option that is to blame; where several may be, some of them wait for a later
// trial. Repairs that share a kernel form a group, and a fault in one group's costs does not hold up the
// others. Only a trial without any fault proves a patch, so the last may have to try nothing new.
//
// No trial is accepted that raises a kernel's bound. A repair's first option must lower its wavefronts. A
// later one must also lower the bound or, where another unit sets that, the cycles of issue and L1 together.
#include "advice/fix/trials.h"

#include "base/bits.h"
#include "results/finish/finish.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_OPTIONS_TRIED = 6 };
_Static_assert(WG_COUNT((WgRepair){0}.options) <= 64, "each option has a bit");

// A prediction from sampled patterns is met when it is missed by less than this.
static const double SAMPLING_ERROR = 1.02;

// Instructions grow so much when an edit stops the compiler from unrolling a loop. What is then left to run
// has slow paths that no count sees, as a division does, so each added instruction counts as more than one.
static const double STEEP_GROWTH = 1.75, ADDED_INSTRUCTION = 1.5;

// A kernel with the options that were accepted so far.
typedef struct Standing {
    WgLimit limit;
    uint32_t resident_blocks;
} Standing;

typedef struct Trials {
    WgRepairs *repairs;
    const WgProver *prover;
    bool one_thread;
    WgRecord repeated;   // the original again, once `one_thread` is set
    Standing *standings; // for each kernel of the original
    bool is_proved;      // all that was accepted has been in one sound trial
    WgError *error;
} Trials;

typedef struct Trial {
    WgVerdicts verdicts;
    WgRecord record;
} Trial;

static bool run_original(const Trials *trials, WgRecord *record) {
    const WgProver *prover = trials->prover;
    return prover->run(prover->context, prover->build, true, record, trials->error) == WG_RUN_DONE &&
           wg_record_finish(record, trials->error);
}

// Floating-point atomics make results depend on the order of blocks, which is fixed only on one thread.
static bool make_repeatable(Trials *trials) {
    trials->one_thread = true;
    if (!run_original(trials, &trials->repeated))
        return false;
    if (wg_same_results(trials->prover->original, &trials->repeated))
        return true;
    WgRecord again = {0};
    bool same =
        run_original(trials, &again) &&
        (wg_same_results(&trials->repeated, &again) ||
         WG_FAIL(
             trials->error,
             "the program's kernels leave other bytes or print other text each time it runs, so no patch can "
             "be proved; "
             "give it fixed inputs (a constant seed, no clock), or follow the advice of `warpgrind run`"));
    wg_record_free(&again);
    return same;
}

static bool add_verdict(const Trials *trials, Trial *trial, WgVerdict verdict) {
    return WG_PUSH(&trial->verdicts, verdict) || wg_out_of_memory(trials->error);
}

static void free_trial(Trial *trial) {
    free(trial->verdicts.items);
    wg_record_free(&trial->record);
}

// Some targets allow more than 48 KiB, which a kernel can be taken to use only if it did before.
static bool has_outgrown(const WgProver *prover, const WgIdleKernel *kernel) {
    for (size_t i = 0; i < prover->idle->list.count; i++) {
        const WgIdleKernel *old = &prover->idle->list.items[i];
        uint32_t limit = old->static_bytes > WG_DEFAULT_BLOCK_BYTES ? prover->arch->block_kib * 1024
                                                                    : WG_DEFAULT_BLOCK_BYTES;
        if (strcmp(old->name, kernel->name) == 0 && kernel->static_bytes > WG_MAX(limit, old->static_bytes))
            return true;
    }
    return false;
}

// Another instance of its template, whose edit is then to blame; or NULL.
static const WgKernelRecord *sibling_that_ran(const WgRecord *record, const WgIdleKernel *kernel) {
    size_t length = strcspn(kernel->name, "<") + 1;
    for (size_t i = 0; i < record->kernels.count; i++)
        if (strncmp(record->kernels.items[i]->name, kernel->name, length) == 0)
            return record->kernels.items[i];
    return NULL;
}

// A trial's build stops at PTX, so no assembler refuses a kernel that has grown too large.
static WgVerdict check_idle_kernels(const WgProver *prover, WgBuild copy) {
    bool has_static = false;
    for (size_t i = 0; i < prover->idle->list.count; i++)
        has_static |= prover->idle->list.items[i].static_bytes > 0;
    WgIdleKernels idle = {0};
    if (has_static && !prover->idle->is_unknown)
        prover->list_idle(copy, prover->arch, prover->original, &idle);
    WgVerdict verdict = {.fault = idle.is_unknown ? WG_PROOF_NO_BUILD : WG_PROOF_SOUND};
    for (size_t i = 0; !verdict.fault && i < idle.list.count; i++)
        if (has_outgrown(prover, &idle.list.items[i]))
            verdict =
                (WgVerdict){WG_PROOF_NO_ROOM, sibling_that_ran(prover->original, &idle.list.items[i]), NULL};
    wg_idle_kernels_free(&idle);
    return verdict;
}

static bool run_patched(const Trials *trials, const WgPatch *patch, Trial *trial) {
    const WgProver *prover = trials->prover;
    WgArena arena = {0};
    WgBuild copy;
    WgRunEnd end = WG_RUN_ABANDONED;
    WgVerdict idle = {0};
    if (wg_build_copy(prover->build, prover->sources, patch, prover->folder, &arena, &copy, trials->error)) {
        // First, since a run's findings are read with the flags of the last compilation.
        idle = check_idle_kernels(prover, copy);
        end = prover->run(prover->context, copy, trials->one_thread, &trial->record, trials->error);
    }
    wg_arena_free(&arena);
    if (end == WG_RUN_ABANDONED)
        return false;
    if (end == WG_RUN_NO_BUILD || idle.fault)
        return add_verdict(trials, trial, idle.fault ? idle : (WgVerdict){.fault = WG_PROOF_NO_BUILD});
    if (!wg_record_finish(&trial->record, trials->error))
        return false;
    const WgRecord *before = trials->one_thread ? &trials->repeated : prover->original;
    WgMoves moves = {0};
    WgComparison comparison = {before, &trial->record, prover->sources, patch, prover->folder, &moves};
    bool done =
        (wg_repairs_moves(trials->repairs, &moves) && wg_proof_check(&comparison, &trial->verdicts)) ||
        wg_out_of_memory(trials->error);
    free(moves.items);
    return done;
}

static WgProofFault first_fault(const Trial *trial) {
    return trial->verdicts.count ? trial->verdicts.items->fault : WG_PROOF_SOUND;
}

// Tries the repairs that are chosen. Free the trial whatever the result.
static bool run_trial(Trials *trials, Trial *trial) {
    *trial = (Trial){0};
    WgPatch patch = {0};
    wg_repairs_patch(trials->repairs, &patch);
    bool done = patch.failed     ? wg_out_of_memory(trials->error)
                : patch.overlaps ? add_verdict(trials, trial, (WgVerdict){.fault = WG_PROOF_NO_BUILD})
                                 : run_patched(trials, &patch, trial);
    wg_patch_free(&patch);
    WgProofFault fault = first_fault(trial);
    if (done && (fault == WG_PROOF_OTHER_RESULTS || fault == WG_PROOF_OTHER_ELEMENTS) &&
        !trials->one_thread) {
        if (!make_repeatable(trials))
            return false;
        if (wg_same_results(trials->prover->original, &trials->repeated) && fault == WG_PROOF_OTHER_ELEMENTS)
            return true;
        free_trial(trial);
        return run_trial(trials, trial);
    }
    return done;
}

// ---- Choosing ----

// An option that was accepted, and what it gave.
typedef struct Best {
    bool is_found;
    size_t option;
    WgCostTotals costs;
    WgLimit limit;
    int64_t launch_growth;
} Best;

// Until those have had their options accepted, or have nothing left to try.
typedef enum Wait { FOR_NONE, FOR_ITS_GROUP, FOR_ALL } Wait;

// Where the choice among one repair's options stands.
typedef struct Progress {
    WgRepair *repair;
    size_t group;
    size_t next, tries; // the option to try, and how many were
    Best best, proved;  // the second as of the last sound trial
    uint64_t too_dear;  // a bit for each option whose instructions outweighed its gain
    Wait wait;
    bool is_tried;  // `next` is in the present trial
    bool is_judged; // by a verdict of the present trial
} Progress;

typedef struct Choices {
    Progress *first, *end;
} Choices;

static const WgRepairOption *next_option(const Progress *progress) {
    return &progress->repair->options[progress->next];
}

static void form_groups(Choices all, const WgRecord *original) {
    for (Progress *progress = all.first; progress < all.end; progress++)
        progress->group = progress - all.first;
    for (size_t i = 0; i < original->kernels.count; i++) {
        const Progress *first = NULL;
        for (const Progress *progress = all.first; progress < all.end; progress++) {
            if (!wg_repair_concerns(progress->repair, original->kernels.items[i], NULL))
                continue;
            first = first ?: progress;
            size_t joined = progress->group;
            for (Progress *other = all.first; other < all.end; other++)
                other->group = other->group == joined ? first->group : other->group;
        }
    }
}

// Whether an option would take the same sort of instructions as another, and no fewer, to save no more.
static bool is_no_better(const WgRepairOption *option, const WgRepairOption *other) {
    const WgCandidate *own = option->candidate, *theirs = other->candidate;
    return wg_layout_adds_arithmetic(&own->layout) && own->layout.kind == theirs->layout.kind &&
           own->prediction.splits == theirs->prediction.splits &&
           wg_layout_term_count(&own->layout) >= wg_layout_term_count(&theirs->layout) &&
           option->wavefronts >= other->wavefronts;
}

// After a first success, only options that promise fewer wavefronts than were measured. That includes those
// of which the compiler undid a part, as when a swizzle hides that two loads are adjacent.
static bool is_promising(const Progress *progress) {
    const WgRepairOption *option = next_option(progress);
    const Best *best = &progress->best;
    for (size_t i = 0; i < progress->next; i++)
        if (progress->too_dear >> i & 1 && is_no_better(option, &progress->repair->options[i]))
            return false;
    return !best->is_found ||
           (option->wavefronts * SAMPLING_ERROR < (double)best->costs.wavefronts &&
            option->is_last_resort <= progress->repair->options[best->option].is_last_resort);
}

static bool find_option_to_try(Progress *progress) {
    while (progress->next < progress->repair->option_count && !is_promising(progress))
        progress->next++;
    return progress->next < progress->repair->option_count && progress->tries < MAX_OPTIONS_TRIED;
}

static bool has_someone_to_wait_for(Choices all, const Progress *waiting) {
    for (Progress *other = all.first; other < all.end; other++)
        if (other->is_tried && (waiting->wait == FOR_ALL || other->group == waiting->group))
            return true;
    return false;
}

// Gives how many options are tried.
static size_t choose_options(Choices all) {
    for (Progress *progress = all.first; progress < all.end; progress++)
        progress->is_tried = !progress->wait && find_option_to_try(progress);
    for (Progress *progress = all.first; progress < all.end; progress++)
        if (progress->wait && !has_someone_to_wait_for(all, progress))
            progress->wait = FOR_NONE;
    size_t tried = 0;
    for (Progress *progress = all.first; progress < all.end; progress++) {
        progress->is_tried = !progress->wait && find_option_to_try(progress);
        progress->is_judged = false;
        progress->repair->is_chosen = progress->is_tried || progress->best.is_found;
        progress->repair->choice = progress->is_tried ? progress->next : progress->best.option;
        tried += progress->is_tried;
    }
    return tried;
}

static void drop_option(const Trials *trials, Progress *progress, const Trial *trial, WgProofFault fault) {
    WgRepair *repair = progress->repair;
    if (!repair->fault || (repair->fault == WG_PROOF_NO_GAIN && fault > WG_PROOF_NO_GAIN)) {
        repair->fault = fault;
        repair->dropped = progress->next;
        repair->dropped_limit = wg_repair_limit(repair, trials->prover->original, &trial->record);
    }
    if (repair->array && (fault == WG_PROOF_HIGHER_BOUND || fault == WG_PROOF_TOO_DEAR))
        progress->too_dear |= UINT64_C(1) << progress->next;
    progress->next++;
    progress->tries++;
    progress->is_judged = true;
}

// Only layouts are weighed.
static bool is_suspect(const Progress *progress, const WgVerdict *verdict) {
    return progress->is_tried && (progress->repair->array || verdict->fault < WG_PROOF_HIGHER_BOUND) &&
           (!verdict->kernel || wg_repair_concerns(progress->repair, verdict->kernel, verdict->variable));
}

static size_t count_suspects(Choices all, const WgVerdict *verdict) {
    size_t suspects = 0;
    for (const Progress *progress = all.first; progress < all.end; progress++)
        suspects += is_suspect(progress, verdict);
    return suspects;
}

static bool adds_arithmetic(const Progress *progress) {
    return progress->repair->array && wg_option_adds_arithmetic(next_option(progress));
}

// Of several suspects, those that add arithmetic wait if there are others, or else the later half.
static void blame(const Trials *trials, Choices all, const Trial *trial, WgVerdict verdict) {
    // An edit also moves the arrays after it, and a struct's edit reaches other kernels.
    if (!count_suspects(all, &verdict))
        verdict.variable = NULL;
    if (!count_suspects(all, &verdict))
        verdict.kernel = NULL;
    size_t suspects = count_suspects(all, &verdict), dear = 0, seen = 0;
    for (const Progress *progress = all.first; progress < all.end; progress++) {
        if (is_suspect(progress, &verdict) && progress->is_judged)
            return;
        dear += is_suspect(progress, &verdict) && adds_arithmetic(progress);
    }
    for (Progress *progress = all.first; progress < all.end; progress++) {
        if (!is_suspect(progress, &verdict))
            continue;
        if (suspects == 1)
            drop_option(trials, progress, trial, verdict.fault);
        else if (dear && dear < suspects ? adds_arithmetic(progress) : 2 * seen++ >= suspects)
            progress->wait = verdict.kernel ? FOR_ITS_GROUP : FOR_ALL;
        progress->is_judged = true;
    }
}

static void drop_useless(const Trials *trials, Choices all, const Trial *trial) {
    for (Progress *progress = all.first; progress < all.end; progress++) {
        const WgRepair *repair = progress->repair;
        bool gains = progress->best.is_found
                         ? wg_repair_costs(trials->repairs, repair, &trial->record).wavefronts <
                               progress->best.costs.wavefronts
                         : wg_repair_gains(trials->repairs, repair, &trial->record);
        if (progress->is_tried && !gains)
            drop_option(trials, progress, trial, WG_PROOF_NO_GAIN);
    }
}

// ---- Weighing ----

static double busy_cycles(const WgLimit *limit) {
    return limit->cycles[WG_UNIT_ISSUE] + limit->cycles[WG_UNIT_L1];
}

// The bound knows nothing of latency, which few warps cannot hide. Where one register more or a pad takes a
// large part of those, the kernel is taken to slow down in proportion.
static double slowdown(const Standing *before, const WgLaunchTotals *after) {
    enum { ENOUGH_THREADS = 1024 };
    uint32_t threads = after->resident_blocks * after->block[0] * after->block[1] * after->block[2];
    bool is_large = 4 * after->resident_blocks <= 3 * before->resident_blocks;
    return threads && threads < ENOUGH_THREADS && is_large
               ? (double)before->resident_blocks / after->resident_blocks
               : 1;
}

// An alignment is declared whatever it costs, and a bound that is not known decides nothing.
static WgProofFault weigh_kernel(const Standing *old, Choices all, const WgRecord *record,
                                 const WgKernelRecord *kernel) {
    WgLimit before = old->limit, after = wg_kernel_limit(record, kernel);
    bool has_layout = false, has_first = false;
    for (const Progress *progress = all.first; progress < all.end; progress++) {
        if (!progress->repair->array || !is_suspect(progress, &(WgVerdict){.kernel = kernel}))
            continue;
        has_layout = true;
        has_first |= !progress->best.is_found;
    }
    if (!has_layout || !before.card || !after.card)
        return WG_PROOF_SOUND;
    if (after.bound > before.bound)
        return WG_PROOF_HIGHER_BOUND;
    if (after.bound * slowdown(old, &kernel->totals) > before.bound)
        return WG_PROOF_FEWER_BLOCKS;
    double issue = before.cycles[WG_UNIT_ISSUE], new_issue = after.cycles[WG_UNIT_ISSUE];
    if (new_issue > STEEP_GROWTH * issue && issue + ADDED_INSTRUCTION * (new_issue - issue) > before.bound)
        return WG_PROOF_TOO_CLOSE;
    return after.bound < before.bound || has_first || busy_cycles(&after) < busy_cycles(&before)
               ? WG_PROOF_SOUND
               : WG_PROOF_TOO_DEAR;
}

static bool weigh(const Trials *trials, Choices all, Trial *trial) {
    const WgRecord *original = trials->prover->original;
    for (size_t i = 0; i < original->kernels.count; i++) {
        const WgKernelRecord *kernel = wg_matching_kernel(&trial->record, original->kernels.items[i]);
        WgProofFault fault =
            kernel ? weigh_kernel(&trials->standings[i], all, &trial->record, kernel) : WG_PROOF_SOUND;
        if (fault && !add_verdict(trials, trial, (WgVerdict){fault, kernel, NULL}))
            return false;
    }
    return true;
}

// ---- Accepting ----

static Standing standing_in(const WgRecord *record, const WgKernelRecord *kernel) {
    kernel = wg_matching_kernel(record, kernel);
    return kernel ? (Standing){wg_kernel_limit(record, kernel), kernel->totals.resident_blocks}
                  : (Standing){0};
}

static bool is_group_judged(Choices all, size_t group) {
    for (const Progress *progress = all.first; progress < all.end; progress++)
        if (progress->group == group && progress->is_judged)
            return true;
    return false;
}

// Whether each fault is in a kernel with an option to blame for it.
static bool are_faults_local(Choices all, const Trial *trial) {
    for (size_t i = 0; i < trial->verdicts.count; i++) {
        const WgKernelRecord *kernel = trial->verdicts.items[i].kernel;
        if (!kernel || !count_suspects(all, &(WgVerdict){.kernel = kernel}))
            return false;
    }
    return true;
}

static void accept(Trials *trials, Progress *progress, const WgRecord *record) {
    const WgRecord *original = trials->prover->original;
    for (size_t i = 0; i < original->kernels.count; i++)
        if (wg_repair_concerns(progress->repair, original->kernels.items[i], NULL))
            trials->standings[i] = standing_in(record, original->kernels.items[i]);
    progress->best.costs = wg_repair_costs(trials->repairs, progress->repair, record);
    progress->best.limit = wg_repair_limit(progress->repair, original, record);
    const WgKernelRecord *before = progress->repair->origin.kernel,
                         *after = wg_matching_kernel(record, before);
    progress->best.launch_growth =
        after ? (int64_t)after->totals.dynamic_bytes - before->totals.dynamic_bytes : 0;
    if (progress->wait == FOR_ITS_GROUP)
        progress->wait = FOR_NONE;
    if (progress->is_tried) {
        progress->best.is_found = true;
        progress->best.option = progress->next++;
        progress->tries++;
        trials->is_proved = false;
    }
}

static void accept_sound_groups(Trials *trials, Choices all, const Trial *trial) {
    bool is_sound = true;
    for (Progress *progress = all.first; progress < all.end; progress++) {
        if (is_group_judged(all, progress->group))
            is_sound = false;
        else
            accept(trials, progress, &trial->record);
    }
    trials->is_proved |= is_sound;
    for (Progress *progress = all.first; is_sound && progress < all.end; progress++) {
        progress->proved = progress->best;
        progress->wait = FOR_NONE;
    }
}

// Options that were sound apart have failed together.
static void go_back_to_proved(Trials *trials, Choices all, WgProofFault fault) {
    for (Progress *progress = all.first; progress < all.end; progress++) {
        if (progress->best.is_found && !progress->proved.is_found) {
            progress->repair->fault = fault;
            progress->repair->dropped = progress->best.option;
        }
        progress->best = progress->proved;
        progress->tries = MAX_OPTIONS_TRIED;
    }
    trials->is_proved = true;
}

static bool judge(Trials *trials, Choices all) {
    Trial trial;
    bool done = run_trial(trials, &trial);
    WgProofFault fault = first_fault(&trial);
    bool has_costs = !fault || fault == WG_PROOF_NEW_FINDING || fault == WG_PROOF_MORE_WAVEFRONTS;
    if (done && has_costs) {
        drop_useless(trials, all, &trial);
        done = weigh(trials, all, &trial);
    }
    for (size_t i = 0; done && i < trial.verdicts.count; i++)
        blame(trials, all, &trial, trial.verdicts.items[i]);
    if (done && has_costs && are_faults_local(all, &trial))
        accept_sound_groups(trials, all, &trial);
    else if (done && !count_suspects(all, &(WgVerdict){0}))
        go_back_to_proved(trials, all, fault);
    free_trial(&trial);
    return done;
}

static bool try_all(Trials *trials, Choices all) {
    form_groups(all, trials->prover->original);
    while (choose_options(all) || !trials->is_proved)
        if (!judge(trials, all))
            return false;
    for (const Progress *progress = all.first; progress < all.end; progress++) {
        progress->repair->after = progress->best.costs;
        progress->repair->limit_after = progress->best.limit;
        progress->repair->launch_growth = progress->best.launch_growth;
    }
    return true;
}

bool wg_repairs_prove(WgRepairs *repairs, const WgProver *prover, WgError *error) {
    const WgRecord *original = prover->original;
    Trials trials = {.repairs = repairs, .prover = prover, .is_proved = true, .error = error};
    trials.standings = calloc(original->kernels.count + 1, sizeof *trials.standings);
    Progress *all = calloc(repairs->list.count + 1, sizeof *all);
    for (size_t i = 0; trials.standings && i < original->kernels.count; i++)
        trials.standings[i] = standing_in(original, original->kernels.items[i]);
    for (size_t i = 0; all && i < repairs->list.count; i++)
        all[i].repair = &repairs->list.items[i];
    bool done = all && trials.standings ? try_all(&trials, (Choices){all, all + repairs->list.count})
                                        : wg_out_of_memory(error);
    free(all);
    free(trials.standings);
    wg_record_free(&trials.repeated);
    return done;
}
