// Runs a target under libFuzzer, which must be given absolute paths: the target runs in another folder.
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    fuzz_isolate();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *input = calloc(size + 1, 1);
    if (!input)
        abort();
    WgText result = {0};
    fuzz_target(memcpy(input, data, size), size, &result);
    wg_text_free(&result);
    free(input);
    return 0;
}
