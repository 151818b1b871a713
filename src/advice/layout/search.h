// Finds the layouts that lower an array's wavefronts, over all of its accesses at once.
#pragma once

#include "advice/layout/predict.h"
#include "base/error.h"

enum { WG_MAX_CANDIDATES = 32 };

typedef struct WgCandidate {
    WgLayout layout;
    WgPrediction prediction;
    uint32_t extra_bytes; // in the instance that grows most
} WgCandidate;

typedef struct WgSearchResult {
    WgPrediction before;
    // The best of each sort that helps: by the fewest cycles, for wavefronts and for the instructions that it
    // adds; then by the simplest edit; then by the fewest bytes.
    WgCandidate candidates[WG_MAX_CANDIDATES];
    size_t count;
    WgObstacle obstacle; // why conflicts remain after the first, or why there is none
} WgSearchResult;

bool wg_layout_search(const WgArray *array, WgSearchResult *result, WgError *error);

// Why most of a prediction's conflicts remain.
WgObstacle wg_main_obstacle(const WgPrediction *prediction);
