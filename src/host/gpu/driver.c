#include "host/gpu/driver.h"

#include "base/bits.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#define QUOTED(name) #name
#define ROW(name) {QUOTED(name), offsetof(WgDriver, name)},

static const struct {
    const char *name;
    size_t offset;
} functions[] = {WG_DRIVER_FUNCTIONS(ROW)};

bool wg_driver_open(const char *library, WgDriver *driver, WgError *error) {
    driver->library = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    if (!driver->library)
        return WG_FAIL(error, "the NVIDIA driver is missing (%s)", dlerror());
    for (size_t i = 0; i < WG_COUNT(functions); i++) {
        void *function = dlsym(driver->library, functions[i].name);
        if (!function)
            return WG_FAIL(error, "the NVIDIA driver is missing, or older than CUDA 12: %s has no %s",
                           library, functions[i].name);
        memcpy((char *)driver + functions[i].offset, (const void *)&function, sizeof function);
    }
    return true;
}

const char *wg_driver_path(const WgDriver *driver) {
    Dl_info info = {0};
    dladdr((const void *)driver->cuInit, &info);
    return info.dli_fname;
}

bool wg_driver_check(const WgDriver *driver, CUresult result, const char *what, WgError *error) {
    const char *words = NULL;
    if (result == CUDA_SUCCESS)
        return true;
    if (driver->cuGetErrorString(result, &words) != CUDA_SUCCESS || !words)
        return WG_FAIL(error, "%s: error %d", what, (int)result);
    return WG_FAIL(error, "%s: %s", what, words);
}

bool wg_driver_start(const WgDriver *driver, WgError *error) {
    CUresult result = driver->cuInit(0);
    return wg_driver_check(driver, result,
                           result == CUDA_ERROR_NO_DEVICE
                               ? "the NVIDIA device is missing"
                               : "the NVIDIA driver or device is missing or unusable",
                           error);
}

const WgArch *wg_driver_arch(const WgDriver *driver, WgError *error) {
    CUdevice device;
    int major = 0, minor = 0;
    CUresult result = driver->cuCtxGetDevice(&device);
    result = result ? driver->cuDeviceGet(&device, 0) : result;
    result = result
                 ? result
                 : driver->cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    result = result
                 ? result
                 : driver->cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    if (!wg_driver_check(driver, result, "the NVIDIA device is missing", error))
        return NULL;
    const WgArch *arch = wg_arch_for_sm((uint32_t)(10 * major + minor));
    if (!arch)
        wg_error_set(error, "this GPU has compute capability %d.%d, for which there is no rule yet", major,
                     minor);
    return arch;
}

int wg_driver_attribute(const WgDriver *driver, CUdevice_attribute attribute) {
    CUdevice device;
    int value;
    return driver->cuCtxGetDevice(&device) || driver->cuDeviceGetAttribute(&value, attribute, device) ? 0
                                                                                                      : value;
}

bool wg_card_suits(const WgArch *card, const char *asked, WgError *error) {
    return !asked || !strcmp(asked, card->name) ||
           WG_FAIL(error, "this GPU is %s, so --gpu cannot count the costs of %s; leave out --arch or --gpu",
                   card->name, asked);
}

bool wg_driver_compile(const WgDriver *driver, const char *ptx, unsigned most_registers, CUmodule *module,
                       WgError *error) {
    char log[512] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                              CU_JIT_MAX_REGISTERS};
    void *values[] = {log, (void *)(sizeof log - 1), (void *)(uintptr_t)most_registers};
    CUresult result =
        driver->cuModuleLoadDataEx(module, ptx, WG_COUNT(options) - !most_registers, options, values);
    if (result != CUDA_SUCCESS && *log)
        return WG_FAIL(error, "the driver cannot compile it: %.*s", (int)strcspn(log, "\n"), log);
    return wg_driver_check(driver, result, "the driver cannot compile it", error);
}
