#include "host/gpu/calibrate/calibrate.h"

#include "banks/phases.h"
#include "base/bits.h"
#include "host/gpu/calibrate/patterns.h"

#include <math.h>

uint32_t wg_predicted_time(const WgArch *rule, const WgWarpAccess *access) {
    WgPhases phases;
    wg_bank_phases(rule, access, &phases);
    uint32_t all_phases = access->op == WG_BANK_MATRIX ? 0 : WG_WARP_LANES / phases.items[0].lane_count;
    return WG_MAX(phases.cost.wavefronts, all_phases);
}

static void add_difference(WgText *table, const char *instruction, const WgWarpAccess *access,
                           uint32_t predicted, double measured) {
    wg_text_printf(table, "%s\t%08x\t", instruction, access->active);
    for (uint32_t lane = 0; lane < WG_WARP_LANES; lane++)
        wg_text_printf(table, "%s%u", lane ? "," : "", access->address[lane]);
    wg_text_printf(table, "\t%u\t%.2f\n", predicted, measured);
}

static bool calibrate_instruction(const WgDriver *driver, const WgTimedInstruction *instruction,
                                  const WgArch *rule, WgCalibration *calibration, WgError *error) {
    WgWarpAccess accesses[WG_CALIBRATION_PATTERNS];
    double cycles[WG_CALIBRATION_PATTERNS];
    for (uint32_t i = 0; i < WG_CALIBRATION_PATTERNS; i++) {
        accesses[i] = (WgWarpAccess){.op = instruction->op, .bytes = instruction->bytes};
        wg_calibration_pattern(&accesses[i], i);
    }
    if (!wg_time_accesses(driver, instruction, accesses, WG_CALIBRATION_PATTERNS, cycles, error))
        return false;
    // The very first access is a load with a stride of 32 words.
    if (!calibration->row_count)
        calibration->wavefront_cycles = cycles[0] / WG_WARP_LANES;
    WgAgreement *row = &calibration->rows[calibration->row_count++];
    row->instruction = instruction->name;
    for (uint32_t i = 0; i < WG_CALIBRATION_PATTERNS; i++) {
        accesses[i].active &= instruction->lanes;
        uint32_t predicted = wg_predicted_time(rule, &accesses[i]);
        double measured = cycles[i] / calibration->wavefront_cycles;
        if (fabs(measured - predicted) < 0.5)
            row->agreeing++;
        else
            add_difference(&calibration->differences, instruction->name, &accesses[i], predicted, measured);
    }
    return !calibration->differences.failed || wg_out_of_memory(error);
}

bool wg_calibrate(const WgDriver *driver, const WgArch *card, const WgArch *rule, WgCalibration *calibration,
                  WgError *error) {
    const WgTimedInstruction *instruction;
    for (size_t i = 0; i < WG_COUNT(calibration->rows) && (instruction = wg_timed_instruction(i)); i++)
        if (card->sm >= instruction->oldest_sm &&
            !calibrate_instruction(driver, instruction, rule, calibration, error))
            return false;
    return true;
}
