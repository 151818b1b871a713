// Stopping a program that asks for what the stand-in cannot do.
#pragma once

#define WG_USE_A_GPU "on a machine with a GPU, `warpgrind run --gpu` uses the real runtime and libraries"

// Stops the run with this message, at the user's line that made the current call.
_Noreturn void wg_refuse(const char *help, const char *format, ...) __attribute__((format(printf, 2, 3)));
_Noreturn void wg_refuse_call(const char *name);

// The build expands this for every function in the toolkit's headers; a real definition overrides it.
// The section tells the page of supported calls which are these.
#define WG_REFUSE_UNLESS_DEFINED(name)                                                     \
    __attribute__((weak, visibility("default"), section("wg_refusals"))) void name(void) { \
        wg_refuse_call(#name);                                                             \
    }

// One of this library's exported functions, or NULL.
void *wg_own_function(const char *name);
// The same for those that cuda12.c gives another meaning.
void *wg_cuda12_function(const char *name);
