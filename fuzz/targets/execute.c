// Launches a kernel with every check on, and renders the record. It takes two buffers and a tensor map.
#include "fuzz.h"
#include "host/launch/job.h"

#include <stdlib.h>

// For seeds the time only has to be ample. Under libFuzzer, it is counted in looks at the clock.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define SECONDS 0.08
#else
#define SECONDS 60
#endif

bool fuzz_target(char *input, size_t size, WgText *result) {
    static const char *const arguments[] = {"u32[1024]=iota", "u32[1024]=random",
                                            "tensormap(f16[32,64]=random, box=[8,32], swizzle=64)"};
    fuzz_confine_paths(input, size);
    setenv("WARPGRIND_JIT", "eager", 0); // so that the second block runs compiled code
    WgJob job = {.sources = &(WgPtxSource){.name = "fuzz.ptx", .text = input, .size = size},
                 .source_count = 1,
                 .request = {.grid = {2, 1, 1}, .block = {128, 1, 1}, .dynamic_shared_bytes = 4096},
                 .shared_given = true,
                 .arguments = arguments,
                 .argument_count = 3};
    // The input's length picks between whole warps and a ragged block.
    if (size % 4 == 0)
        job.request.block = (WgDim3){7, 3, 2};
    WgError error;
    WgDevice *device = wg_device_open(&(WgSettings){.threads = 1, .timeout = SECONDS}, NULL, &error);
    if (!device)
        return false;
    WgRecord record = {0};
    WgOutcome outcome;
    WgText help = {0};
    bool accepted =
        wg_job_run(&job, device, &record, &outcome, &help, &error) && fuzz_render(&record, result);
    wg_text_free(&help);
    wg_record_free(&record);
    wg_device_close(device);
    return accepted;
}
