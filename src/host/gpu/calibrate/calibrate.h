// Holds a generation's rule against the time that accesses take on the present card.
#pragma once

#include "host/gpu/calibrate/timer.h"

enum { WG_CALIBRATION_PATTERNS = 128 }; // of each instruction

typedef struct WgAgreement {
    const char *instruction;
    uint32_t agreeing; // of its patterns
} WgAgreement;

typedef struct WgCalibration {
    WgAgreement rows[32];
    size_t row_count;
    double wavefront_cycles; // by a load whose 32 lanes are all in one bank
    WgText differences;      // rows that `banks --table` reads, with the rule's time and the card's
} WgCalibration;             // starts as {0}

// What the rule says that an access takes, in wavefronts, while the pipe is saturated: idle phases count too.
uint32_t wg_predicted_time(const WgArch *rule, const WgWarpAccess *access);

// In the present context, whose device is a `card`. Free `differences` afterwards.
bool wg_calibrate(const WgDriver *driver, const WgArch *card, const WgArch *rule, WgCalibration *calibration,
                  WgError *error);
