// Where the library meets the life of the process: the loading of objects, the exit, and NVRTC.
#include "host/cuda/api.h"
#include "host/cuda/refusal.h"
#include "host/cuda/waits.h"
#include "host/preload/guard.h"
#include "host/preload/object.h"
#include "host/preload/redirect.h"

#include <sys/auxv.h>

static void *replacement(const char *name, bool of_cuda12) {
    return (of_cuda12 ? wg_cuda12_function(name) : NULL) ?: wg_own_function(name);
}

static void redirect(const void *address) {
    WgError error;
    if (!wg_redirect_object(address, replacement, &error))
        wg_guard_refuse(error.message, NULL, (WgSourcePlace){0});
}

void __asan_init(void);
void __tsan_init(void);

// Every object calls this before its constructors; see preload/redirect.h. The first does so before any
// constructor has run, even a sanitizer's.
WG_EXPORT __attribute__((no_sanitize("address", "thread", "undefined"))) void __gmon_start__(void) {
#if defined(__SANITIZE_ADDRESS__)
    __asan_init();
#elif defined(__SANITIZE_THREAD__)
    __tsan_init();
#endif
    redirect(__builtin_return_address(0));
}

// A program built for gprof has a __gmon_start__ of its own.
__attribute__((constructor)) static void start(void) {
    if (!wg_own_function("__gmon_start__"))
        redirect((const void *)getauxval(AT_ENTRY));
}

__attribute__((destructor)) static void finish(void) {
    wg_finish();
}

// ---- NVRTC ----

// A cubin cannot run here, so a program that asks NVRTC for one gets the PTX, which the driver takes just as
// well.
static int ask_nvrtc(const char *name, void *program, void *result) {
    enum { NVRTC_ERROR_INTERNAL_ERROR = 11 };
    void *library = dlopen("libnvrtc.so.13", RTLD_LAZY | RTLD_NOLOAD)
                        ?: dlopen("libnvrtc.so.12", RTLD_LAZY | RTLD_NOLOAD);
    int (*function)(void *, void *) = (int (*)(void *, void *))dlsym(library ? library : RTLD_DEFAULT, name);
    return function ? function(program, result) : NVRTC_ERROR_INTERNAL_ERROR;
}

WG_EXPORT int nvrtcGetCUBINSize(void *program, size_t *size) {
    return ask_nvrtc("nvrtcGetPTXSize", program, size);
}

WG_EXPORT int nvrtcGetCUBIN(void *program, char *image) {
    return ask_nvrtc("nvrtcGetPTX", program, image);
}
