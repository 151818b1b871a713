// A function that can fail returns false or NULL and describes the cause in its last argument.
#pragma once

#include <stdbool.h>

typedef struct WgError {
    char message[1024]; // lowercase, with the place first: "app.ptx:12: unknown instruction `foo`"
} WgError;

void wg_error_set(WgError *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Sets the error and gives false, for `return WG_FAIL(error, ...)`.
#define WG_FAIL(error, ...) (wg_error_set(error, __VA_ARGS__), false)

static inline bool wg_out_of_memory(WgError *error) {
    return WG_FAIL(error, "out of memory");
}
