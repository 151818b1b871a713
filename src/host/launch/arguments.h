// Turns the descriptions that follow --arg into a kernel's parameter bytes and the buffers that they point
// to.
#pragma once

#include "base/vec.h"
#include "host/launch/buffer.h"
#include "host/launch/signature.h"

typedef struct WgBoundBuffer {
    uint32_t argument; // from 1 up; a struct may have several
    WgNpyArray array;
} WgBoundBuffer;

typedef struct WgArguments {
    WgBufferMaker maker; // the caller sets this
    uint8_t *bytes;
    WG_VEC(WgBoundBuffer) buffers;
    WgArena arena;
} WgArguments;

bool wg_arguments_bind(WgArguments *arguments, const WgSignature *signature, const char *const *descriptions,
                       size_t count, WgError *error);
// The one buffer of an argument.
const WgNpyArray *wg_arguments_buffer(const WgArguments *arguments, uint32_t argument, WgError *error);
// The buffers stay, with the memory that holds them.
void wg_arguments_free(WgArguments *arguments);
