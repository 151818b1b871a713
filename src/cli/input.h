// Gives the same standard input to each of several runs of a program.
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <sys/types.h>

typedef struct WgInput {
    off_t start; // -1 when it cannot be read again

    // While a pipe is being recorded.
    bool is_recording;
    pthread_t recorder;
    int original, copy, relay[2], stop[2];
} WgInput;

// Before the first run.
bool wg_input_keep(WgInput *input, WgError *error);
// Before each later one, and at the end.
void wg_input_rewind(WgInput *input);
