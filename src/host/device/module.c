// Loaded PTX.
#include "host/device/state.h"

WgDeviceModule *wg_device_load(WgDevice *device, const WgPtxSource *sources, size_t count,
                               const char *ptxas_flags, WgError *error) {
    WgModule *ptx = wg_module_parse(sources, count, error);
    if (!ptx)
        return NULL;
    WgArena *arena = &device->arena;
    WgDeviceModule parts = {
        .device = device,
        .ptx = ptx,
        .target = {device->arch->sm, wg_arena_strdup(arena, ptxas_flags ? ptxas_flags : ""),
                   device->fast_paths & WG_FAST_CUBIN},
        .variables = (uint8_t **)wg_arena_alloc(arena, ptx->variable_count + 1, sizeof(uint8_t *)),
        .kernels = (WgKernel **)wg_arena_alloc(arena, ptx->function_count + 1, sizeof(WgKernel *)),
        .sources = wg_checkpoint_start(device, NULL),
    };
    WgDeviceModule *module = wg_arena_copy(arena, &parts, 1, sizeof parts);
    if (module && parts.target.ptxas_flags && parts.variables && parts.kernels &&
        WG_PUSH(&device->modules, module))
        return module;
    wg_module_free(ptx);
    wg_out_of_memory(error);
    return NULL;
}

const WgModule *wg_device_module_ptx(const WgDeviceModule *module) {
    return module->ptx;
}

void wg_module_reset(WgDeviceModule *module) {
    wg_module_reset_variables(module);
    for (uint32_t i = 0; i < module->ptx->function_count; i++)
        if (module->kernels[i])
            wg_kernel_reset(module->kernels[i]);
}

bool wg_device_unload(WgDeviceModule *module, WgError *error) {
    WgDevice *device = module->device;
    pthread_mutex_lock(&device->lock);
    bool ok = true;
    for (uint32_t i = 0; ok && i < module->ptx->function_count; i++)
        if (module->kernels[i])
            ok = wg_kernel_retire(module->kernels[i], error);
    pthread_mutex_unlock(&device->lock);
    for (uint32_t i = 0; i < module->ptx->variable_count; i++) {
        wg_memory_release(device->memory, WG_MEMORY_VARIABLE, (uint64_t)module->variables[i]);
        module->variables[i] = NULL;
    }
    return ok;
}

void wg_module_close(WgDeviceModule *module) {
    for (uint32_t i = 0; i < module->ptx->function_count; i++)
        if (module->kernels[i])
            wg_kernel_close(module->kernels[i]);
    wg_record_free(&module->sources.record);
    wg_module_free(module->ptx);
}
