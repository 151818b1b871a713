#include "host/cuda/refusal.h"

#include "host/cuda/api.h"
#include "host/preload/caller.h"
#include "host/preload/guard.h"
#include "host/preload/object.h"
#include "host/preload/redirect.h"

#include <stdarg.h>
#include <stdio.h>

static void *if_own(void *function) {
    if (function && wg_object_at(function) == wg_object_at((const void *)wg_own_function))
        return function;
    dlerror(); // the program must not find our failure there
    return NULL;
}

void *wg_own_function(const char *name) {
    return if_own(dlsym(RTLD_DEFAULT, name));
}

void *wg_cuda12_function(const char *name) {
    return if_own(dlvsym(RTLD_DEFAULT, name, "libcudart.so.12"));
}

void wg_refuse(const char *help, const char *format, ...) {
    WgError text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.message, sizeof text.message, format, arguments);
    va_end(arguments);
    WgCaller caller = wg_caller_here();
    WgArena arena = {0};
    wg_guard_refuse(text.message, help, wg_caller_place(&caller, &arena));
}

void wg_refuse_call(const char *name) {
    wg_refuse(WG_USE_A_GPU, "`%s` calls `%s`, which is not supported on the CPU",
              wg_object_name(wg_caller_here().frames[0]), name);
}

static bool starts_with_any(const char *text, const char *const *starts) {
    for (; *starts; starts++)
        if (!strncmp(text, *starts, strlen(*starts)))
            return true;
    return false;
}

static _Noreturn void refuse_closed(const char *function, const char *library) {
    wg_refuse(WG_USE_A_GPU, "the program calls `%s` of %s, a closed library that cannot run on the CPU",
              function, library);
}

// The usual first calls are caught at the door, since a stack cannot always be unwound from inside.
#define REFUSE_CLOSED(function, library)   \
    WG_EXPORT void function(void) {        \
        refuse_closed(#function, library); \
    }

REFUSE_CLOSED(cudnnCreate, "cuDNN")
REFUSE_CLOSED(cufftPlan1d, "cuFFT")
REFUSE_CLOSED(cufftPlan2d, "cuFFT")
REFUSE_CLOSED(cufftPlan3d, "cuFFT")
REFUSE_CLOSED(cufftPlanMany, "cuFFT")
REFUSE_CLOSED(cusolverDnCreate, "cuSOLVER")
REFUSE_CLOSED(cusparseCreate, "cuSPARSE")

// Only NVIDIA's own code asks for the driver's private tables: its compilers, which manage without, its
// closed libraries, and a static runtime that could not be redirected, or not in the function that was
// called.
CUresult cuGetExportTable(const void **table, const CUuuid *id) {
    static const char *const compilers[] = {"libnvrtc", "libnvJitLink", "libnvvm", "libnvfatbin", NULL};
    // How the id starts that they ask for, which gives away one that is linked statically.
    static const unsigned char compilers_table[] = {0xda, 0x91, 0x51, 0xd3};
    (void)table;
    WgCaller caller = wg_caller_here();
    const char *object = wg_object_name(caller.frames[0]), *entry = wg_caller_entry(&caller);
    if (starts_with_any(object, compilers) || (id && !memcmp(id, compilers_table, sizeof compilers_table)))
        return CUDA_ERROR_NOT_SUPPORTED;
    for (int i = 0; i < caller.count; i++)
        if (wg_unreplaced_function_at(caller.frames[i]))
            wg_refuse_call(wg_unreplaced_function_at(caller.frames[i]));
    if (wg_is_closed_library(object))
        refuse_closed(entry ? entry : "a function", object);
    if (!strncmp(object, "libcudart", strlen("libcudart")))
        wg_refuse("rebuild it with CUDA 12 or 13",
                  "the program uses %s, and Warpgrind stands in for libcudart.so.12 and .13 only", object);
    wg_refuse("run a build that is not stripped, or link it with -cudart shared",
              "`%s` holds a static CUDA runtime whose symbols were stripped, of a version whose code "
              "Warpgrind does not know",
              object);
}

cudaError_t cudaGetExportTable(const void **table, const cudaUUID_t *id) {
    (void)table, (void)id;
    wg_refuse(WG_USE_A_GPU, "`%s` uses a closed library, such as cuDNN, that cannot run on the CPU",
              wg_object_name(wg_caller_here().frames[0]));
}
