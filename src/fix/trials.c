// Usually every repair's best option works, and one trial proves them all. Otherwise the repairs join one at
// a time, each trying its options on top of those already accepted, so that the last sound trial is of the
// whole patch.
#include "fix/trials.h"

#include "results/finish.h"

#include <stdlib.h>

enum { MAX_OPTIONS_TRIED = 4 };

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
    WgProofFault fault;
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
             "the program leaves other bytes in global memory each time it runs, so no patch can be proved; "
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
    trial->fault =
        wg_proof_check(&(WgComparison){before, &trial->record, prover->sources, patch, prover->folder});
    return true;
}

// Tries the repairs that are chosen. Free the trial's record whatever the result.
static bool run_trial(Trials *trials, Trial *trial) {
    *trial = (Trial){.fault = WG_PROOF_NO_BUILD};
    WgPatch patch = {0};
    wg_repairs_patch(trials->repairs, &patch);
    bool done =
        patch.failed ? wg_out_of_memory(trials->error) : patch.overlaps || run_patched(trials, &patch, trial);
    wg_patch_free(&patch);
    if (done && trial->fault == WG_PROOF_OTHER_RESULTS && !trials->one_thread) {
        if (!make_repeatable(trials))
            return false;
        wg_record_free(&trial->record);
        return run_trial(trials, trial);
    }
    for (size_t i = 0; done && !trial->fault && i < trials->repairs->list.count; i++) {
        const WgRepair *repair = &trials->repairs->list.items[i];
        if (repair->is_chosen && !wg_repair_gains(repair, &trial->record))
            trial->fault = WG_PROOF_NO_GAIN;
    }
    return done;
}

static void accept(WgRepairs *repairs, const Trial *trial) {
    for (size_t i = 0; i < repairs->list.count; i++)
        repairs->list.items[i].after = wg_repair_costs(&repairs->list.items[i], &trial->record);
}

// Whether the option after the chosen one promises less than was measured. The compiler may have undone part
// of a gain, as when a swizzle hides that two loads are adjacent.
static bool may_do_better(const WgRepair *repair, size_t next) {
    return next < repair->option_count && next < MAX_OPTIONS_TRIED &&
           repair->options[next]->prediction.trusted_wavefronts * SAMPLING_ERROR <
               (double)repair->after.wavefronts;
}

static bool try_together(Trials *trials, bool *is_settled) {
    WgRepair *first = trials->repairs->list.items, *end = first + trials->repairs->list.count;
    for (WgRepair *repair = first; repair < end; repair++)
        repair->is_chosen = repair->option_count > 0;
    Trial trial;
    bool done = run_trial(trials, &trial);
    *is_settled = done && !trial.fault;
    accept(trials->repairs, &trial);
    for (WgRepair *repair = first; repair < end; repair++)
        *is_settled &= !may_do_better(repair, 1);
    for (WgRepair *repair = first; repair < end; repair++)
        repair->is_chosen &= *is_settled;
    wg_record_free(&trial.record);
    return done;
}

static bool try_options(Trials *trials, WgRepair *repair) {
    bool has_best = false, done = true;
    size_t best = 0;
    for (size_t next = 0; done && (has_best ? may_do_better(repair, next)
                                            : next < repair->option_count && next < MAX_OPTIONS_TRIED);
         next++) {
        repair->is_chosen = true;
        repair->choice = next;
        Trial trial;
        done = run_trial(trials, &trial);
        if (trial.fault && !repair->fault)
            repair->fault = trial.fault;
        if (done && !trial.fault &&
            (!has_best || wg_repair_costs(repair, &trial.record).wavefronts < repair->after.wavefronts)) {
            accept(trials->repairs, &trial);
            has_best = true;
            best = next;
        }
        wg_record_free(&trial.record);
    }
    repair->is_chosen = has_best;
    repair->choice = best;
    return done;
}

bool wg_repairs_prove(WgRepairs *repairs, const WgProver *prover, WgError *error) {
    Trials trials = {.repairs = repairs, .prover = prover, .error = error};
    size_t possible = 0;
    for (size_t i = 0; i < repairs->list.count; i++)
        possible += repairs->list.items[i].option_count > 0;
    bool is_settled = false, done = possible < 2 || try_together(&trials, &is_settled);
    for (size_t i = 0; done && !is_settled && i < repairs->list.count; i++)
        done = try_options(&trials, &repairs->list.items[i]);
    wg_record_free(&trials.repeated);
    return done;
}
