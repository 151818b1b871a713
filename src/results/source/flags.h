// nvcc's command line, as far as it says what a source means, and the same for libclang.
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "base/vec.h"

#include <stdint.h>

typedef struct WgNvccOption {
    const char *name, *long_name; // clang knows the first
    bool is_path;
} WgNvccOption;

// One word of a command line, or an option with its value.
typedef struct WgNvccItem {
    const WgNvccOption *option; // NULL for any other word
    const char *value;          // or the word
} WgNvccItem;

// Reads the item at `*at` and steps past it: "-I dir", "-I=dir" and "-Idir" are alike.
WgNvccItem wg_nvcc_item(char *const *words, size_t count, size_t *at);
bool wg_nvcc_item_is_cuda_file(WgNvccItem item);

typedef struct WgWords {
    WG_VEC(char *) list; // the caller frees its items
    WgArena *arena;
    bool failed; // memory ran out
} WgWords;

// Adds the two, joined, as one word. NULL for either counts as a failure.
void wg_words_add(WgWords *words, const char *first, const char *second);
// nvcc takes lists between commas. Gives the next value of one, or NULL at its end.
const char *wg_words_next_value(WgWords *words, const char **list);

// Adds what makes libclang read a source as nvcc's device pass does with these words.
void wg_add_clang_flags(WgWords *flags, char *const *words, size_t count, const char *toolkit, uint32_t sm);

// Appends a space and the word, quoted as for a shell.
void wg_add_quoted_word(WgText *line, const char *word);
