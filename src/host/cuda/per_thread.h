// Programs built with --default-stream per-thread call functions whose names end in _ptsz or _ptds, where
// stream 0 is the calling thread's own.
#pragma once

#include <stdint.h>

// During such a call, the address that it returns to; otherwise NULL.
extern _Thread_local const void *wg_per_thread_caller;

// The arguments of all these functions are integers, pointers and structs of them, which both processors that
// CUDA runs on pass as words in registers and then on the stack. So one signature with enough words forwards
// any.
#define WG_WORDS(each)                                                                                  \
    each(0), each(1), each(2), each(3), each(4), each(5), each(6), each(7), each(8), each(9), each(10), \
        each(11), each(12), each(13)
#define WG_WORD_PARAMETER(number) uint64_t word##number
#define WG_WORD_ARGUMENT(number) word##number

// The build expands this for each function that the toolkit's headers rename so; a real definition overrides
// it.
#define WG_PER_THREAD_VERSION(version, name)                                                \
    int plain_##version(WG_WORDS(WG_WORD_PARAMETER)) __asm__(#name);                        \
    __attribute__((weak, visibility("default"))) int version(WG_WORDS(WG_WORD_PARAMETER)) { \
        wg_per_thread_caller = __builtin_return_address(0);                                 \
        int answer = plain_##version(WG_WORDS(WG_WORD_ARGUMENT));                           \
        wg_per_thread_caller = 0;                                                           \
        return answer;                                                                      \
    }
