#include "host/gpu/count/twin.h"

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

struct WgTwin {
    const WgSubject *subject;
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

static size_t counter_bytes(const WgTwin *twin) {
    return wg_counter_count(&twin->probes) * sizeof(uint64_t);
}

static void discard(WgTwin *twin) {
    wg_probes_free(&twin->probes);
    wg_checker_free(twin->names);
    free((void *)twin->borrowed.items);
    free(twin->addresses.items);
    free(twin->constants.items);
    free(twin->taken);
    free(twin);
}

// ---- Loading ----

// The compiler's own, such as strings and initialisers, never change. So a copy will do for the twin.
static bool is_literal(const WgVariable *variable) {
    return variable->initial_size && (variable->name[0] == '$' || !strncmp(variable->name, "__", 2));
}

static bool find_variables(WgTwin *twin, const WgPendingLaunch *launch, WgError *error) {
    for (size_t i = 0; i < twin->subject->variables.count; i++) {
        const WgVariable *variable = twin->subject->variables.items[i];
        CUdeviceptr address;
        if (launch->driver->cuModuleGetGlobal(&address, NULL, launch->module, variable->name)) {
            if (!is_literal(variable))
                return WG_FAIL(error, "the driver does not know its variable `%s`", variable->name);
        } else if (variable->space == WG_CONST
                       ? !WG_PUSH(&twin->constants, (Constant){variable, address, 0})
                       : !WG_PUSH(&twin->borrowed, variable) || !WG_PUSH(&twin->addresses, address)) {
            return wg_out_of_memory(error);
        }
    }
    return true;
}

// A twin with more registers could have fewer blocks resident, and a kernel may rely on how many are.
static unsigned register_limit(const WgPendingLaunch *launch) {
    int registers = 0;
    launch->driver->cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, launch->function);
    return WG_MIN(wg_align_up(WG_MAX(registers, FREE_REGISTERS), REGISTER_STEP), MOST_REGISTERS);
}

static bool compile(WgTwin *twin, const WgPendingLaunch *launch, WgError *error) {
    const WgSubject *subject = twin->subject;
    WgRewrite rewrite = {.module = subject->facts.module,
                         .kernel = subject->facts.function,
                         .reached = subject->reached,
                         .probes = &twin->probes,
                         .rule = subject->facts.arch->rule,
                         .borrowed = twin->borrowed.items,
                         .borrowed_count = twin->borrowed.count,
                         .most_registers = register_limit(launch)};
    WgText ptx = {0};
    bool done = wg_rewrite(&rewrite, &ptx, error) &&
                wg_driver_compile(launch->driver, ptx.items, rewrite.most_registers, &twin->module, error);
    wg_text_free(&ptx);
    return done;
}

static CUresult connect(WgTwin *twin, const WgPendingLaunch *launch) {
    const WgDriver *driver = launch->driver;
    CUresult result =
        driver->cuModuleGetFunction(&twin->function, twin->module, twin->subject->facts.function->name);
    result =
        result ? result : driver->cuModuleGetGlobal(&twin->counters, NULL, twin->module, WG_COUNTERS_SYMBOL);
    for (Constant *constant = twin->constants.items;
         !result && constant < twin->constants.items + twin->constants.count; constant++)
        result = driver->cuModuleGetGlobal(&constant->copy, NULL, twin->module, constant->variable->name);
    if (result || !twin->borrowed.count)
        return result;
    CUdeviceptr table;
    result = driver->cuModuleGetGlobal(&table, NULL, twin->module, WG_ADDRESSES_SYMBOL);
    result = result ? result
                    : driver->cuMemcpyHtoDAsync(table, twin->addresses.items,
                                                twin->addresses.count * sizeof table, launch->config.hStream);
    return result ? result : driver->cuStreamSynchronize(launch->config.hStream);
}

// If the memory cannot be pinned, copies to it are merely synchronous.
static bool make_copy(WgTwin *twin, const WgDriver *driver, WgError *error) {
    twin->taken = calloc(twin->probes.row_length, sizeof *twin->taken);
    if (!twin->taken)
        return wg_out_of_memory(error);
    twin->copy = mmap(NULL, counter_bytes(twin), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (twin->copy == MAP_FAILED)
        return wg_out_of_memory(error);
    driver->cuMemHostRegister(twin->copy, counter_bytes(twin), 0);
    return true;
}

WgTwin *wg_twin_load(const WgSubject *subject, const WgPendingLaunch *launch, WgError *error) {
    WgTwin *twin = calloc(1, sizeof *twin);
    if (!twin) {
        wg_out_of_memory(error);
        return NULL;
    }
    twin->subject = subject;
    twin->names = wg_checker_create(&subject->facts);
    if ((twin->names || wg_out_of_memory(error)) &&
        wg_probes_plan(subject->facts.module, subject->reached, &subject->placement, subject->lowering,
                       &twin->probes, error) &&
        find_variables(twin, launch, error) && compile(twin, launch, error) &&
        wg_driver_check(launch->driver, connect(twin, launch), "it cannot be loaded", error) &&
        make_copy(twin, launch->driver, error))
        return twin;
    discard(twin);
    return NULL;
}

// ---- Launching ----

// A program can change these between launches. One that a driver does not know is left alone.
static void copy_attributes(const WgTwin *twin, const WgPendingLaunch *launch) {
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
            !driver->cuFuncGetAttribute(&present, attributes[i], twin->function) && wanted != present)
            driver->cuFuncSetAttribute(twin->function, attributes[i], wanted);
    }
}

bool wg_twin_launch(WgTwin *twin, const WgPendingLaunch *launch, WgError *error) {
    const WgDriver *driver = launch->driver;
    CUstream stream = launch->config.hStream;
    CUresult result = CUDA_SUCCESS;
    copy_attributes(twin, launch);
    for (size_t i = 0; !result && i < twin->constants.count; i++) {
        const Constant *constant = &twin->constants.items[i];
        result =
            driver->cuMemcpyDtoDAsync(constant->copy, constant->original, constant->variable->size, stream);
    }
    result =
        result ? result
               : driver->cuLaunchKernelEx(&launch->config, twin->function, launch->parameters, launch->extra);
    if (!wg_driver_check(driver, result, "it cannot be launched", error))
        return false;
    twin->launched_blocks += wg_volume(launch->request.grid);
    // If this fails, the blocks are missing from the count, and the report says so.
    driver->cuMemcpyDtoHAsync(twin->copy, twin->counters, counter_bytes(twin), stream);
    return true;
}

bool wg_twin_is_behind(const WgTwin *twin) {
    const volatile uint64_t *copy = twin->copy;
    uint64_t blocks = 0;
    for (size_t row = 0; row < twin->probes.rows; row++)
        blocks += copy[row * twin->probes.row_length];
    return blocks < twin->launched_blocks;
}

bool wg_twin_harvest(WgTwin *twin, WgRecord *record) {
    return wg_tally(&twin->probes, twin->copy, twin->taken, wg_checker_context(twin->names), record);
}
