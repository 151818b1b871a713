// Makes a buffer on the device from its description, such as `f32[64,64]=random`. docs/launch.md has the
// forms.
#pragma once

#include "host/device/memory.h"
#include "host/launch/array.h"

typedef struct WgBufferMaker {
    WgMemory *memory;
    uint64_t random_state;
} WgBufferMaker;

bool wg_describes_buffer(const char *description);
// Overwrites parts of `description`.
bool wg_buffer_make(WgBufferMaker *maker, char *description, WgNpyArray *buffer, WgError *error);

// Cuts the first item off a list, at a comma outside brackets, and trims its spaces. NULL when none is left.
char *wg_next_item(char **list);
// What lies between `opener` at the start of `text` and `closer` at its end, which is overwritten; or NULL.
char *wg_between(char *text, const char *opener, char closer);
