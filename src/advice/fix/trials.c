// Builds are slow, so each trial tries the next option of every repair that has one, on top of those already
// accepted. A fault drops the option that is to blame; where several may be, some of them wait for a later
// trial. Options are accepted only from a sound trial, so the last such trial is of the whole patch.
//
// No trial is accepted that raises a kernel's bound. A repair's first option must lower its wavefronts. A
// later one must also lower the bound or, where another unit sets that, the cycles of issue and L1 together.
#include "advice/fix/trials.h"

#include "results/finish/finish.h"

#include <stdlib.h>

enum { MAX_OPTIONS_TRIED = 6 };

// A prediction from sampled patterns is met when it is missed by less than this.
static const double SAMPLING_ERROR = 1.02;

// Instructions grow so much when an edit stops the compiler from unrolling a loop. What is then left to run
// has slow paths that no count sees, as a division does, so each added instruction counts as more than one.
static const double STEEP_GROWTH = 1.75, ADDED_INSTRUCTION = 1.5;

typedef struct Trials {
    WgRepairs *repairs;
    const WgProver *prover;
    bool one_thread;
    WgRecord repeated; // the original again, once `one_thread` is set
    WgRecord accepted; // the last sound trial's, if it has kernels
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

static bool run_patched(const Trials *trials, const WgPatch *patch, Trial *trial) {
    const WgProver *prover = trials->prover;
    WgArena arena = {0};
    WgBuild copy;
    WgRunEnd end = WG_RUN_ABANDONED;
    if (wg_build_copy(prover->build, prover->sources, patch, prover->folder, &arena, &copy, trials->error))
        end = prover->run(prover->context, copy, trials->one_thread, &trial->record, trials->error);
    wg_arena_free(&arena);
    if (end != WG_RUN_DONE)
        return end == WG_RUN_NO_BUILD && add_verdict(trials, trial, (WgVerdict){.fault = WG_PROOF_NO_BUILD});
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

// Where the choice among one repair's options stands.
typedef struct Progress {
    WgRepair *repair;
    size_t next, tries; // the option to try, and how many were
    bool has_best;
    size_t best;
    bool is_tried;   // `next` is in the present trial
    bool is_waiting; // until a trial is sound, or nothing else is left to try
    bool is_judged;  // by a verdict of the present trial
} Progress;

typedef struct Choices {
    Progress *first, *end;
} Choices;

static const WgRepairOption *next_option(const Progress *progress) {
    return &progress->repair->options[progress->next];
}

// After a first success, only options that promise fewer wavefronts than were measured. That includes those
// of which the compiler undid a part, as when a swizzle hides that two loads are adjacent.
static bool find_option_to_try(Progress *progress) {
    const WgRepair *repair = progress->repair;
    while (progress->has_best && progress->next < repair->option_count &&
           (next_option(progress)->wavefronts * SAMPLING_ERROR >= (double)repair->after.wavefronts ||
            next_option(progress)->is_last_resort > repair->options[progress->best].is_last_resort))
        progress->next++;
    return progress->next < repair->option_count && progress->tries < MAX_OPTIONS_TRIED;
}

// Gives how many options are tried.
static size_t choose_options(Choices all) {
    size_t tried = 0;
    for (Progress *progress = all.first; progress < all.end; progress++) {
        progress->is_tried = !progress->is_waiting && find_option_to_try(progress);
        progress->is_judged = false;
        progress->repair->is_chosen = progress->is_tried || progress->has_best;
        progress->repair->choice = progress->is_tried ? progress->next : progress->best;
        tried += progress->is_tried;
    }
    return tried;
}

static void drop_option(const Trials *trials, Progress *progress, const Trial *trial, WgProofFault fault) {
    WgRepair *repair = progress->repair;
    if (!repair->fault) {
        repair->fault = fault;
        repair->dropped = progress->next;
        repair->dropped_limit = wg_repair_limit(repair, trials->prover->original, &trial->record);
    }
    progress->next++;
    progress->tries++;
    progress->is_judged = true;
}

static bool is_suspect(const Progress *progress, const WgVerdict *verdict) {
    return progress->is_tried &&
           (!verdict->kernel || wg_repair_concerns(progress->repair, verdict->kernel, verdict->variable));
}

static size_t count_suspects(Choices all, const WgVerdict *verdict) {
    size_t suspects = 0;
    for (const Progress *progress = all.first; progress < all.end; progress++)
        suspects += is_suspect(progress, verdict);
    return suspects;
}

static bool adds_arithmetic(const Progress *progress) {
    return progress->repair->array && wg_layout_adds_arithmetic(&next_option(progress)->candidate->layout);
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
        else
            progress->is_waiting =
                dear && dear < suspects ? adds_arithmetic(progress) : 2 * seen++ >= suspects;
        progress->is_judged = true;
    }
}

// Gives whether there were any.
static bool drop_useless(const Trials *trials, Choices all, const Trial *trial) {
    bool dropped = false;
    for (Progress *progress = all.first; progress < all.end; progress++) {
        const WgRepair *repair = progress->repair;
        if (!progress->is_tried || (progress->has_best ? wg_repair_costs(repair, &trial->record).wavefronts <
                                                             repair->after.wavefronts
                                                       : wg_repair_gains(repair, &trial->record)))
            continue;
        drop_option(trials, progress, trial, WG_PROOF_NO_GAIN);
        dropped = true;
    }
    return dropped;
}

static double busy_cycles(const WgLimit *limit) {
    return limit->cycles[WG_UNIT_ISSUE] + limit->cycles[WG_UNIT_L1];
}

// The bound knows nothing of latency, which few warps cannot hide. Where one register more or a pad takes a
// large part of those, the kernel is taken to slow down in proportion.
static double slowdown(const WgLaunchTotals *before, const WgLaunchTotals *after) {
    enum { ENOUGH_THREADS = 1024 };
    uint32_t threads = after->resident_blocks * after->block[0] * after->block[1] * after->block[2];
    bool is_large = 4 * after->resident_blocks <= 3 * before->resident_blocks;
    return threads && threads < ENOUGH_THREADS && is_large
               ? (double)before->resident_blocks / after->resident_blocks
               : 1;
}

// An alignment is declared whatever it costs, and a bound that is not known decides nothing.
static WgProofFault weigh_kernel(const WgRecord *accepted, Choices all, const WgRecord *record,
                                 const WgKernelRecord *kernel) {
    const WgKernelRecord *old = wg_matching_kernel(accepted, kernel);
    WgLimit before = old ? wg_kernel_limit(accepted, old) : (WgLimit){0},
            after = wg_kernel_limit(record, wg_matching_kernel(record, kernel));
    bool has_layout = false, has_first = false;
    for (const Progress *progress = all.first; progress < all.end; progress++) {
        if (!progress->repair->array || !is_suspect(progress, &(WgVerdict){.kernel = kernel}))
            continue;
        has_layout = true;
        has_first |= !progress->has_best;
    }
    if (!has_layout || !old || !before.card || !after.card)
        return WG_PROOF_SOUND;
    if (after.bound > before.bound)
        return WG_PROOF_HIGHER_BOUND;
    if (after.bound * slowdown(&old->totals, &kernel->totals) > before.bound)
        return WG_PROOF_FEWER_BLOCKS;
    double issue = before.cycles[WG_UNIT_ISSUE], new_issue = after.cycles[WG_UNIT_ISSUE];
    if (new_issue > STEEP_GROWTH * issue && issue + ADDED_INSTRUCTION * (new_issue - issue) > before.bound)
        return WG_PROOF_TOO_CLOSE;
    return after.bound < before.bound || has_first || busy_cycles(&after) < busy_cycles(&before)
               ? WG_PROOF_SOUND
               : WG_PROOF_TOO_DEAR;
}

static bool weigh(const Trials *trials, Choices all, Trial *trial) {
    const WgRecord *accepted = trials->accepted.kernels.count ? &trials->accepted : trials->prover->original;
    for (size_t i = 0; i < trial->record.kernels.count; i++) {
        const WgKernelRecord *kernel = trial->record.kernels.items[i];
        WgProofFault fault = weigh_kernel(accepted, all, &trial->record, kernel);
        if (fault && !add_verdict(trials, trial, (WgVerdict){fault, kernel, NULL}))
            return false;
    }
    return true;
}

static void accept(Trials *trials, Choices all, Trial *trial) {
    for (Progress *progress = all.first; progress < all.end; progress++) {
        WgRepair *repair = progress->repair;
        repair->after = wg_repair_costs(repair, &trial->record);
        repair->limit_after = wg_repair_limit(repair, trials->prover->original, &trial->record);
        progress->is_waiting = false;
        if (progress->is_tried) {
            progress->has_best = true;
            progress->best = progress->next++;
            progress->tries++;
        }
    }
    wg_record_free(&trials->accepted);
    trials->accepted = trial->record;
    trial->record = (WgRecord){0};
}

static bool judge(Trials *trials, Choices all) {
    Trial trial;
    bool done = run_trial(trials, &trial);
    WgProofFault fault = first_fault(&trial);
    bool has_costs = !fault || fault == WG_PROOF_NEW_FINDING || fault == WG_PROOF_MORE_WAVEFRONTS;
    bool has_useless = done && has_costs && drop_useless(trials, all, &trial);
    done = done && (!has_costs || weigh(trials, all, &trial));
    for (size_t i = 0; done && i < trial.verdicts.count; i++)
        blame(trials, all, &trial, trial.verdicts.items[i]);
    if (done && !has_useless && !trial.verdicts.count)
        accept(trials, all, &trial);
    free_trial(&trial);
    return done;
}

static bool try_all(Trials *trials, Choices all) {
    for (;;) {
        if (!choose_options(all))
            for (Progress *progress = all.first; progress < all.end; progress++)
                progress->is_waiting = false;
        if (!choose_options(all))
            return true;
        if (!judge(trials, all))
            return false;
    }
}

bool wg_repairs_prove(WgRepairs *repairs, const WgProver *prover, WgError *error) {
    Trials trials = {.repairs = repairs, .prover = prover, .error = error};
    Progress *all = calloc(repairs->list.count + 1, sizeof *all);
    if (!all)
        return wg_out_of_memory(error);
    for (size_t i = 0; i < repairs->list.count; i++)
        all[i].repair = &repairs->list.items[i];
    bool done = try_all(&trials, (Choices){all, all + repairs->list.count});
    free(all);
    wg_record_free(&trials.repeated);
    wg_record_free(&trials.accepted);
    return done;
}
