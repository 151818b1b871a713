// Stopping a program that asks for what the stand-in cannot do.
#pragma once

#include <stdbool.h>

// Stops the run with this message, at the user's line that made the current call.
_Noreturn void wg_refuse(const char *help, const char *format, ...) __attribute__((format(printf, 2, 3)));
_Noreturn void wg_refuse_call(const char *name);

// The build expands this for every function in the toolkit's headers; a real definition overrides it.
#define WG_REFUSE_UNLESS_DEFINED(name)                                                     \
    __attribute__((weak, visibility("default"), section("wg_refusals"))) void name(void) { \
        wg_refuse_call(#name);                                                             \
    }

// One of this library's exported functions, or NULL.
void *wg_own_function(const char *name);
// The same for those that cuda12.c gives another meaning.
void *wg_cuda12_function(const char *name);
bool wg_is_refusal(const void *function);
