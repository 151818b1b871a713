// Builds are slow, so each trial tries the next option of every repair that has one, on top of those already
// accepted. A fault drops the option that is to blame; where several may be, half of them wait for a later
// trial. Options are accepted only from a sound trial, so the last such trial is of the whole patch.
#include "advice/fix/trials.h"

#include "results/finish/finish.h"

#include <stdlib.h>

enum { MAX_OPTIONS_TRIED = 6 };

// A prediction from sampled patterns is met when it is missed by less than this.
static const double SAMPLING_ERROR = 1.02;

typedef struct Trials {
    WgRepairs *repairs;
    const WgProver *prover;
    bool one_thread;
    WgRecord repeated; // the original again, once `one_thread` is set
    WgError *error;
} Trials;

typedef struct Trial {
    WgVerdict verdict;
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

static bool run_patched(const Trials *trials, const WgPatch *patch, Trial *trial) {
    const WgProver *prover = trials->prover;
    WgArena arena = {0};
    WgBuild copy;
    WgRunEnd end = WG_RUN_ABANDONED;
    if (wg_build_copy(prover->build, prover->sources, patch, prover->folder, &arena, &copy, trials->error))
        end = prover->run(prover->context, copy, trials->one_thread, &trial->record, trials->error);
    wg_arena_free(&arena);
    if (end != WG_RUN_DONE)
        return end == WG_RUN_NO_BUILD;
    if (!wg_record_finish(&trial->record, trials->error))
        return false;
    const WgRecord *before = trials->one_thread ? &trials->repeated : prover->original;
    WgMoves moves = {0};
    bool done = wg_repairs_moves(trials->repairs, &moves) || wg_out_of_memory(trials->error);
    trial->verdict = wg_proof_check(
        &(WgComparison){before, &trial->record, prover->sources, patch, prover->folder, &moves});
    free(moves.items);
    return done;
}

// Tries the repairs that are chosen. Free the trial's record whatever the result.
static bool run_trial(Trials *trials, Trial *trial) {
    *trial = (Trial){.verdict.fault = WG_PROOF_NO_BUILD};
    WgPatch patch = {0};
    wg_repairs_patch(trials->repairs, &patch);
    bool done =
        patch.failed ? wg_out_of_memory(trials->error) : patch.overlaps || run_patched(trials, &patch, trial);
    wg_patch_free(&patch);
    WgProofFault fault = trial->verdict.fault;
    if (done && (fault == WG_PROOF_OTHER_RESULTS || fault == WG_PROOF_OTHER_ELEMENTS) &&
        !trials->one_thread) {
        if (!make_repeatable(trials))
            return false;
        wg_record_free(&trial->record);
        return run_trial(trials, trial);
    }
    return done;
}

// ---- Choosing ----

// Where the choice among one repair's options stands.
typedef struct Progress {
    WgRepair *repair;
    size_t next; // the option to try
    bool has_best;
    size_t best;
    bool is_tried; // `next` is in the present trial
} Progress;

// The compiler may undo part of a gain, as when a swizzle hides that two loads are adjacent. Options that
// promise less than was measured are then tried too.
static bool has_option_to_try(const Progress *progress) {
    const WgRepair *repair = progress->repair;
    if (progress->next >= repair->option_count || progress->next >= MAX_OPTIONS_TRIED)
        return false;
    return !progress->has_best ||
           repair->options[progress->next]->prediction.trusted_wavefronts * SAMPLING_ERROR <
               (double)repair->after.wavefronts;
}

// Gives how many options are tried.
static size_t choose_options(Progress *all, size_t count) {
    size_t tried = 0;
    for (Progress *progress = all; progress < all + count; progress++) {
        progress->repair->is_chosen = progress->is_tried || progress->has_best;
        progress->repair->choice = progress->is_tried ? progress->next : progress->best;
        tried += progress->is_tried;
    }
    return tried;
}

static void drop_option(Progress *progress, WgProofFault fault) {
    if (!progress->repair->fault)
        progress->repair->fault = fault;
    progress->next++;
    progress->is_tried = false;
}

static bool is_suspect(const Progress *progress, const WgVerdict *verdict) {
    return progress->is_tried &&
           (!verdict->kernel || wg_repair_concerns(progress->repair, verdict->kernel, verdict->variable));
}

static size_t count_suspects(const Progress *all, size_t count, const WgVerdict *verdict) {
    size_t suspects = 0;
    for (const Progress *progress = all; progress < all + count; progress++)
        suspects += is_suspect(progress, verdict);
    return suspects;
}

static void blame(Progress *all, size_t count, WgVerdict verdict) {
    // An edit also moves the arrays after it, and a struct's edit reaches other kernels.
    if (!count_suspects(all, count, &verdict))
        verdict.variable = NULL;
    if (!count_suspects(all, count, &verdict))
        verdict.kernel = NULL;
    size_t suspects = count_suspects(all, count, &verdict), seen = 0;
    for (Progress *progress = all; progress < all + count; progress++) {
        if (!is_suspect(progress, &verdict))
            continue;
        if (suspects == 1)
            drop_option(progress, verdict.fault);
        else if (2 * seen++ >= suspects)
            progress->is_tried = false;
    }
}

// Gives whether there were any.
static bool drop_useless(Progress *all, size_t count, const WgRecord *record) {
    bool dropped = false;
    for (Progress *progress = all; progress < all + count; progress++) {
        const WgRepair *repair = progress->repair;
        if (!progress->is_tried ||
            (progress->has_best ? wg_repair_costs(repair, record).wavefronts < repair->after.wavefronts
                                : wg_repair_gains(repair, record)))
            continue;
        drop_option(progress, WG_PROOF_NO_GAIN);
        dropped = true;
    }
    return dropped;
}

static void accept(Progress *all, size_t count, const WgRecord *record) {
    for (Progress *progress = all; progress < all + count; progress++) {
        progress->repair->after = wg_repair_costs(progress->repair, record);
        if (progress->is_tried) {
            progress->has_best = true;
            progress->best = progress->next++;
            progress->is_tried = false;
        }
    }
}

static bool judge(Trials *trials, Progress *all, size_t count) {
    Trial trial;
    bool done = run_trial(trials, &trial);
    bool has_costs =
        !trial.verdict.fault || (trial.verdict.kernel && trial.verdict.fault != WG_PROOF_OTHER_ELEMENTS);
    if (done && !(has_costs && drop_useless(all, count, &trial.record))) {
        if (trial.verdict.fault)
            blame(all, count, trial.verdict);
        else
            accept(all, count, &trial.record);
    }
    wg_record_free(&trial.record);
    return done;
}

static bool try_all(Trials *trials, Progress *all, size_t count) {
    for (;;) {
        if (!choose_options(all, count))
            for (Progress *progress = all; progress < all + count; progress++)
                progress->is_tried = has_option_to_try(progress);
        if (!choose_options(all, count))
            return true;
        if (!judge(trials, all, count))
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
    bool done = try_all(&trials, all, repairs->list.count);
    free(all);
    wg_record_free(&trials.repeated);
    return done;
}
