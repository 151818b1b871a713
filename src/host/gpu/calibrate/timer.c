#include "host/gpu/calibrate/timer.h"

#include "base/bits.h"
#include "host/gpu/calibrate/patterns.h"

#include <stdlib.h>

enum { WARPS = 32, UNROLLED = 32, ROUNDS = 16, TRIES = 3, OLDEST_SM = 50 };

#define ALL UINT32_MAX
#define LOAD "ld.volatile.shared"
#define STORE "st.volatile.shared"
#define MATRICES ".sync.aligned.m8n8"

static const WgTimedInstruction instructions[] = {
    {"ld.b32", WG_BANK_LOAD, 4, ALL, OLDEST_SM, LOAD ".u32 a, [at]"},
    {"ld.b8", WG_BANK_LOAD, 1, ALL, OLDEST_SM, LOAD ".u8 a, [at]"},
    {"ld.b16", WG_BANK_LOAD, 2, ALL, OLDEST_SM, LOAD ".u16 a, [at]"},
    {"ld.b64", WG_BANK_LOAD, 8, ALL, OLDEST_SM, LOAD ".v2.u32 {a, b}, [at]"},
    {"ld.b128", WG_BANK_LOAD, 16, ALL, OLDEST_SM, LOAD ".v4.u32 {a, b, c, d}, [at]"},
    {"st.b8", WG_BANK_STORE, 1, ALL, OLDEST_SM, STORE ".u8 [at], v"},
    {"st.b16", WG_BANK_STORE, 2, ALL, OLDEST_SM, STORE ".u16 [at], v"},
    {"st.b32", WG_BANK_STORE, 4, ALL, OLDEST_SM, STORE ".u32 [at], v"},
    {"st.b64", WG_BANK_STORE, 8, ALL, OLDEST_SM, STORE ".v2.u32 [at], {v, v}"},
    {"st.b128", WG_BANK_STORE, 16, ALL, OLDEST_SM, STORE ".v4.u32 [at], {v, v, v, v}"},
    {"ldmatrix.x1", WG_BANK_MATRIX, 16, 0xff, 75, "ldmatrix" MATRICES ".x1.shared.b16 {a}, [at]"},
    {"ldmatrix.x2", WG_BANK_MATRIX, 16, 0xffff, 75, "ldmatrix" MATRICES ".x2.shared.b16 {a, b}, [at]"},
    {"ldmatrix.x4", WG_BANK_MATRIX, 16, ALL, 75, "ldmatrix" MATRICES ".x4.shared.b16 {a, b, c, d}, [at]"},
    {"ldmatrix.x4.trans", WG_BANK_MATRIX, 16, ALL, 75,
     "ldmatrix" MATRICES ".x4.trans.shared.b16 {a, b, c, d}, [at]"},
    {"stmatrix.x1", WG_BANK_MATRIX, 16, 0xff, 90, "stmatrix" MATRICES ".x1.shared.b16 [at], {v}"},
    {"stmatrix.x4", WG_BANK_MATRIX, 16, ALL, 90, "stmatrix" MATRICES ".x4.shared.b16 [at], {v, v, v, v}"},
    {"atom.add.b32", WG_BANK_ATOMIC, 4, ALL, OLDEST_SM, "atom.shared.add.u32 a, [at], v"},
    {"atom.exch.b32", WG_BANK_ATOMIC, 4, ALL, OLDEST_SM, "atom.shared.exch.b32 a, [at], v"},
    {"atom.cas.b32", WG_BANK_COMPARE_SWAP, 4, ALL, OLDEST_SM, "atom.shared.cas.b32 a, [at], v, at"},
    {"red.add1.b32", WG_BANK_INCREMENT, 4, ALL, OLDEST_SM, "red.shared.add.u32 [at], 1"},
};

const WgTimedInstruction *wg_timed_instruction(size_t index) {
    return index < WG_COUNT(instructions) ? &instructions[index] : NULL;
}

// What the kernel reads and writes.
typedef struct Trial {
    uint32_t addresses[WG_WARP_LANES];
    uint32_t active, cycles, sum;
} Trial;

// The assembler cannot know that `zero` is 0, and so cannot fold the accesses. `sum` keeps their results
// alive.
void wg_timer_ptx(const WgTimedInstruction *instruction, WgText *ptx) {
    wg_text_printf(ptx,
                   ".version 7.8\n.target sm_%u\n.address_size 64\n"
                   ".visible .entry timer(.param .u64 trial_address, .param .u32 zero_value) .maxntid %d {\n"
                   ".shared .align 1024 .b8 cells[%d];\n"
                   ".reg .b32 lane, at, zero, v, a, b, c, d, sum, round, start, x;\n"
                   ".reg .b64 trial, wide;\n.reg .pred p;\n",
                   instruction->oldest_sm, WARPS * WG_WARP_LANES, WG_CALIBRATION_BYTES);
    wg_text_printf(ptx,
                   "ld.param.u64 trial, [trial_address];\nld.param.u32 zero, [zero_value];\n"
                   "mov.u32 lane, %%laneid;\nadd.u32 v, lane, 2;\n"
                   "mad.wide.u32 wide, lane, 4, trial;\nld.global.u32 x, [wide];\n"
                   "mov.u32 at, cells;\nadd.u32 at, at, x;\n"
                   "ld.global.u32 x, [trial+%zu];\nbfe.u32 x, x, lane, 1;\nsetp.eq.u32 p, x, 0;\n"
                   "mov.u32 sum, 0;\nmov.u32 round, 0;\n"
                   "bar.red.popc.u32 x, 0, p;\nmov.u32 start, %%clock;\n@p bra DONE;\n"
                   "ROUND:\n.pragma \"nounroll\";\n",
                   offsetof(Trial, active));
    for (int i = 0; i < UNROLLED; i++)
        wg_text_printf(ptx,
                       "mov.u32 a, 0;\nmov.u32 b, 0;\nmov.u32 c, 0;\nmov.u32 d, 0;\n%s;\n"
                       "xor.b32 a, a, b;\nxor.b32 c, c, d;\nxor.b32 a, a, c;\nxor.b32 sum, sum, a;\n"
                       "add.u32 at, at, zero;\n",
                       instruction->ptx);
    wg_text_printf(ptx,
                   "add.u32 round, round, 1;\nsetp.lt.u32 p, round, %d;\n@p bra ROUND;\n"
                   "DONE:\nst.global.u32 [trial+%zu], sum;\nbar.sync 0;\n"
                   "mov.u32 x, %%clock;\nsub.u32 start, x, start;\n"
                   "mov.u32 x, %%tid.x;\nsetp.eq.u32 p, x, 0;\n@p red.global.min.u32 [trial+%zu], start;\n"
                   "ret;\n}\n",
                   ROUNDS, offsetof(Trial, sum), offsetof(Trial, cycles));
}

static bool load_timer(const WgDriver *driver, const WgTimedInstruction *instruction, CUfunction *timer,
                       WgError *error) {
    WgText ptx = {0};
    CUmodule module;
    wg_timer_ptx(instruction, &ptx);
    bool done = (!ptx.failed || wg_out_of_memory(error)) &&
                wg_driver_compile(driver, ptx.items, 0, &module, error) &&
                wg_driver_check(driver, driver->cuModuleGetFunction(timer, module, "timer"),
                                instruction->name, error);
    wg_text_free(&ptx);
    return done;
}

// One block at a time has the multiprocessor to itself. Each trial keeps its shortest time.
static CUresult run_trials(const WgDriver *driver, CUfunction timer, Trial *trials, size_t count) {
    const CUlaunchConfig config = {.gridDimX = 1,
                                   .gridDimY = 1,
                                   .gridDimZ = 1,
                                   .blockDimX = WARPS * WG_WARP_LANES,
                                   .blockDimY = 1,
                                   .blockDimZ = 1};
    CUdeviceptr memory = 0;
    CUresult result = driver->cuMemAlloc(&memory, count * sizeof *trials);
    result = result ? result : driver->cuMemcpyHtoDAsync(memory, trials, count * sizeof *trials, NULL);
    for (size_t i = 0; !result && i < TRIES * count; i++) {
        CUdeviceptr trial = memory + i % count * sizeof *trials;
        uint32_t zero = 0;
        result = driver->cuLaunchKernelEx(&config, timer, (void *[]){&trial, &zero}, NULL);
    }
    result = result ? result : driver->cuMemcpyDtoHAsync(trials, memory, count * sizeof *trials, NULL);
    return result ? result : driver->cuStreamSynchronize(NULL);
}

bool wg_time_accesses(const WgDriver *driver, const WgTimedInstruction *instruction,
                      const WgWarpAccess *accesses, size_t count, double *cycles, WgError *error) {
    Trial *trials = calloc(count, sizeof *trials);
    if (!trials)
        return wg_out_of_memory(error);
    for (size_t i = 0; i < count; i++) {
        trials[i] = (Trial){.active = accesses[i].active, .cycles = UINT32_MAX};
        for (size_t lane = 0; lane < WG_WARP_LANES; lane++)
            trials[i].addresses[lane] = accesses[i].address[lane];
    }
    CUfunction timer;
    bool done =
        load_timer(driver, instruction, &timer, error) &&
        wg_driver_check(driver, run_trials(driver, timer, trials, count), "cannot time accesses", error);
    for (size_t i = 0; done && i < count; i++)
        cycles[i] = (double)trials[i].cycles / (WARPS * ROUNDS * UNROLLED);
    free(trials);
    return done;
}
