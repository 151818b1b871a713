#include "host/gpu/count/instrumented.h"

#include "host/device/sample.h"
#include "host/gpu/count/rewrite.h"
#include "host/gpu/count/tally.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// Registers are handed out in eights, and up to 32 never limit how many blocks are resident.
enum { REGISTER_STEP = 8, FREE_REGISTERS = 32, MOST_REGISTERS = 255 };

typedef struct Constant {
    const WgVariable *variable;
    CUdeviceptr original, copy;
} Constant;

struct WgInstrumented {
    const WgGpuKernel *gpu_kernel;
    WgProbes probes;
    WgChecker *names; // never observes: it knows the kernel's places and variables
    WG_VEC(const WgVariable *) borrowed;
    WG_VEC(CUdeviceptr) addresses; // of those
    WG_VEC(Constant) constants;
    CUmodule module;
    CUfunction function;
    CUdeviceptr counters;
    uint64_t *copy, *taken;
    _Atomic uint64_t launched_blocks;
};

static size_t counter_bytes(const WgInstrumented *instrumented) {
    return wg_counter_count(&instrumented->probes) * sizeof(uint64_t);
}

static void discard(WgInstrumented *instrumented) {
    wg_probes_free(&instrumented->probes);
    wg_checker_free(instrumented->names);
    free((void *)instrumented->borrowed.items);
    free(instrumented->addresses.items);
    free(instrumented->constants.items);
    free(instrumented->taken);
    free(instrumented);
}

// ---- Loading ----

// The compiler's own, such as strings and initialisers, never change. So a copy will do for the instrumented
// kernel.
static bool is_literal(const WgVariable *variable) {
    return variable->initial_size && (variable->name[0] == '$' || !strncmp(variable->name, "__", 2));
}

static bool find_variables(WgInstrumented *instrumented, const WgPendingLaunch *launch, WgError *error) {
    for (size_t i = 0; i < instrumented->gpu_kernel->variables.count; i++) {
        const WgVariable *variable = instrumented->gpu_kernel->variables.items[i];
        CUdeviceptr address;
        if (launch->driver->cuModuleGetGlobal(&address, NULL, launch->module, variable->name)) {
            if (!is_literal(variable))
                return WG_FAIL(error, "the driver does not know its variable `%s`", variable->name);
        } else if (variable->space == WG_CONST
                       ? !WG_PUSH(&instrumented->constants, (Constant){variable, address, 0})
                       : !WG_PUSH(&instrumented->borrowed, variable) ||
                             !WG_PUSH(&instrumented->addresses, address)) {
            return wg_out_of_memory(error);
        }
    }
    return true;
}

// An instrumented kernel with more registers could have fewer blocks resident, and a kernel may rely on how
// many are.
static unsigned register_limit(const WgPendingLaunch *launch) {
    int registers = 0;
    launch->driver->cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, launch->function);
    return WG_MIN(wg_align_up(WG_MAX(registers, FREE_REGISTERS), REGISTER_STEP), MOST_REGISTERS);
}

static bool compile(WgInstrumented *instrumented, const WgPendingLaunch *launch, WgError *error) {
    const WgGpuKernel *gpu_kernel = instrumented->gpu_kernel;
    WgRewrite rewrite = {.module = gpu_kernel->facts.module,
                         .kernel = gpu_kernel->facts.function,
                         .reached = gpu_kernel->reached,
                         .probes = &instrumented->probes,
                         .rule = gpu_kernel->facts.arch->rule,
                         .borrowed = instrumented->borrowed.items,
                         .borrowed_count = instrumented->borrowed.count,
                         .most_registers = register_limit(launch)};
    WgText ptx = {0};
    bool done =
        wg_rewrite(&rewrite, &ptx, error) &&
        wg_driver_compile(launch->driver, ptx.items, rewrite.most_registers, &instrumented->module, error);
    wg_text_free(&ptx);
    return done;
}

static CUresult connect(WgInstrumented *instrumented, const WgPendingLaunch *launch) {
    const WgDriver *driver = launch->driver;
    CUresult result = driver->cuModuleGetFunction(&instrumented->function, instrumented->module,
                                                  instrumented->gpu_kernel->facts.function->name);
    result = result ? result
                    : driver->cuModuleGetGlobal(&instrumented->counters, NULL, instrumented->module,
                                                WG_COUNTERS_SYMBOL);
    for (Constant *constant = instrumented->constants.items;
         !result && constant < instrumented->constants.items + instrumented->constants.count; constant++)
        result =
            driver->cuModuleGetGlobal(&constant->copy, NULL, instrumented->module, constant->variable->name);
    if (result || !instrumented->borrowed.count)
        return result;
    CUdeviceptr table;
    result = driver->cuModuleGetGlobal(&table, NULL, instrumented->module, WG_ADDRESSES_SYMBOL);
    result = result ? result
                    : driver->cuMemcpyHtoDAsync(table, instrumented->addresses.items,
                                                instrumented->addresses.count * sizeof table,
                                                launch->config.hStream);
    return result ? result : driver->cuStreamSynchronize(launch->config.hStream);
}

// If the memory cannot be pinned, copies to it are merely synchronous.
static bool make_copy(WgInstrumented *instrumented, const WgDriver *driver, WgError *error) {
    instrumented->taken = calloc(instrumented->probes.row_length, sizeof *instrumented->taken);
    if (!instrumented->taken)
        return wg_out_of_memory(error);
    instrumented->copy =
        mmap(NULL, counter_bytes(instrumented), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (instrumented->copy == MAP_FAILED)
        return wg_out_of_memory(error);
    driver->cuMemHostRegister(instrumented->copy, counter_bytes(instrumented), 0);
    return true;
}

WgInstrumented *wg_instrumented_load(const WgGpuKernel *gpu_kernel, const WgPendingLaunch *launch,
                                     WgError *error) {
    WgInstrumented *instrumented = calloc(1, sizeof *instrumented);
    if (!instrumented) {
        wg_out_of_memory(error);
        return NULL;
    }
    instrumented->gpu_kernel = gpu_kernel;
    instrumented->names = wg_checker_create(&gpu_kernel->facts);
    if ((instrumented->names || wg_out_of_memory(error)) &&
        wg_probes_plan(gpu_kernel->facts.module, gpu_kernel->reached, &gpu_kernel->placement,
                       gpu_kernel->sass, !(gpu_kernel->facts.disabled_checks >> WG_FINDING_BANK_CONFLICT & 1),
                       &instrumented->probes, error) &&
        find_variables(instrumented, launch, error) && compile(instrumented, launch, error) &&
        wg_driver_check(launch->driver, connect(instrumented, launch), "it cannot be loaded", error) &&
        make_copy(instrumented, launch->driver, error))
        return instrumented;
    discard(instrumented);
    return NULL;
}

// ---- Launching ----

// A program can change these between launches. One that a driver does not know is left alone.
static void copy_attributes(const WgInstrumented *instrumented, const WgPendingLaunch *launch) {
    static const CUfunction_attribute attributes[] = {
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
    };
    const WgDriver *driver = launch->driver;
    for (size_t i = 0; i < WG_COUNT(attributes); i++) {
        int wanted, present;
        if (!driver->cuFuncGetAttribute(&wanted, attributes[i], launch->function) &&
            !driver->cuFuncGetAttribute(&present, attributes[i], instrumented->function) && wanted != present)
            driver->cuFuncSetAttribute(instrumented->function, attributes[i], wanted);
    }
}

bool wg_instrumented_launch(WgInstrumented *instrumented, const WgPendingLaunch *launch, WgError *error) {
    const WgDriver *driver = launch->driver;
    CUstream stream = launch->config.hStream;
    CUresult result = CUDA_SUCCESS;
    copy_attributes(instrumented, launch);
    for (size_t i = 0; !result && i < instrumented->constants.count; i++) {
        const Constant *constant = &instrumented->constants.items[i];
        result =
            driver->cuMemcpyDtoDAsync(constant->copy, constant->original, constant->variable->size, stream);
    }
    result = result ? result
                    : driver->cuLaunchKernelEx(&launch->config, instrumented->function, launch->parameters,
                                               launch->extra);
    if (!wg_driver_check(driver, result, "it cannot be launched", error))
        return false;
    instrumented->launched_blocks += wg_volume(launch->request.grid);
    // If this fails, the blocks are missing from the count, and the report says so.
    driver->cuMemcpyDtoHAsync(instrumented->copy, instrumented->counters, counter_bytes(instrumented),
                              stream);
    return true;
}

bool wg_instrumented_is_behind(const WgInstrumented *instrumented) {
    const volatile uint64_t *copy = instrumented->copy;
    uint64_t blocks = 0;
    for (size_t row = 0; row < instrumented->probes.rows; row++)
        blocks += copy[row * instrumented->probes.row_length];
    return blocks < instrumented->launched_blocks;
}

bool wg_instrumented_harvest(WgInstrumented *instrumented, WgRecord *record) {
    return wg_tally(&instrumented->probes, instrumented->copy, instrumented->taken,
                    wg_checker_context(instrumented->names), record);
}
