// Where the library meets the life of the process: the loading of objects, and the exit.
#include "host/cuda/api.h"
#include "host/cuda/refusal.h"
#include "host/cuda/waits.h"
#include "host/preload/compilers.h"
#include "host/preload/guard.h"
#include "host/preload/object.h"
#include "host/preload/redirect.h"

#include <sys/auxv.h>

static void *replacement(const char *name, bool of_cuda12) {
    return (of_cuda12 ? wg_cuda12_function(name) : NULL) ?: wg_own_function(name);
}

static void redirect(const void *address) {
    WgError error;
    wg_wrap_compilers(address);
    if (!wg_redirect_object(address, replacement, &error))
        wg_guard_refuse(error.message, NULL, (WgSourcePlace){0});
}

// Every object calls this before its constructors; see preload/redirect.h.
WG_EXPORT WG_BEFORE_SANITIZERS void __gmon_start__(void) {
    wg_start_sanitizers();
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
