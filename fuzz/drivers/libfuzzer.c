// Runs a target under libFuzzer, which must be given absolute paths: the target runs in another folder.
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

// The project's clock in this build. It ticks once each time that it is read, so that a timeout comes at the
// same instruction in every run.
enum { TICKS_A_SECOND = 100 };
static long ticks;

int fuzz_clock(clockid_t clock, struct timespec *now) {
    (void)clock;
    ticks++;
    *now =
        (struct timespec){1 + ticks / TICKS_A_SECOND, ticks % TICKS_A_SECOND * (1000000000 / TICKS_A_SECOND)};
    return 0;
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    fuzz_isolate();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *input = calloc(size + 1, 1);
    if (!input)
        abort();
    ticks = 0;
    WgText result = {0};
    fuzz_target(memcpy(input, data, size), size, &result);
    wg_text_free(&result);
    free(input);
    return 0;
}
