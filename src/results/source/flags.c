#include "results/source/flags.h"

#include "base/bits.h"

#include <string.h>

static const WgNvccOption options[] = {
    {"-I", "--include-path", true},      {"-isystem", "--system-include", true},
    {"-include", "--pre-include", true}, {"-D", "--define-macro", false},
    {"-U", "--undefine-macro", false},   {"-std", "--std", false},
};

void wg_words_add(WgWords *words, const char *first, const char *second) {
    char *word = first && second ? wg_arena_printf(words->arena, "%s%s", first, second) : NULL;
    words->failed |= !word || !WG_PUSH(&words->list, word);
}

WgNvccItem wg_nvcc_item(char *const *words, size_t count, size_t *at) {
    const char *word = words[(*at)++];
    for (size_t i = 0; i < 2 * WG_COUNT(options); i++) {
        const char *name = i % 2 ? options[i / 2].long_name : options[i / 2].name;
        size_t length = strlen(name);
        if (strncmp(word, name, length) != 0)
            continue;
        if (!word[length] && *at < count)
            return (WgNvccItem){&options[i / 2], words[(*at)++]};
        if (word[length] == '=' || (word[length] && length == 2))
            return (WgNvccItem){&options[i / 2], word + length + (word[length] == '=')};
    }
    return (WgNvccItem){NULL, word};
}

const char *wg_words_next_value(WgWords *words, const char **list) {
    if (!**list)
        return NULL;
    size_t length = strcspn(*list, ",");
    const char *value = wg_arena_strndup(words->arena, *list, length);
    *list += length + ((*list)[length] == ',');
    words->failed |= !value;
    return value;
}

bool wg_nvcc_item_is_cuda_file(WgNvccItem item) {
    const char *ending = strrchr(item.value, '.');
    return !item.option && item.value[0] != '-' && ending && strcmp(ending, ".cu") == 0;
}

void wg_add_clang_flags(WgWords *flags, char *const *words, size_t count, const char *toolkit, uint32_t sm) {
    enum { OLDEST_SM = 75, HOPPER = 90 };
    static const char *const fixed[] = {"-xcuda", "--cuda-device-only", "-nocudalib", "-std=c++17",
                                        "-w",     "-ferror-limit=0"};
    for (size_t i = 0; i < WG_COUNT(fixed); i++)
        wg_words_add(flags, fixed[i], "");
    // For a toolkit newer than it knows, clang would look for the launch functions of CUDA 9 and drop every
    // launch.
    wg_words_add(flags, "-Xclang", "");
    wg_words_add(flags, "-target-sdk-version=12.0", "");
    wg_words_add(flags, "--cuda-path=", toolkit);
    wg_words_add(flags, wg_arena_printf(flags->arena, "--cuda-gpu-arch=sm_%u", WG_MAX(sm, OLDEST_SM)),
                 sm == HOPPER ? "a" : "");
    for (size_t at = 0; at < count;) {
        WgNvccItem item = wg_nvcc_item(words, count, &at);
        for (const char *value; item.option && (value = wg_words_next_value(flags, &item.value));)
            wg_words_add(flags, strcmp(item.option->name, "-std") == 0 ? "-std=" : item.option->name, value);
    }
    wg_words_add(flags, wg_arena_printf(flags->arena, "-isystem%s", toolkit), "/include");
    wg_words_add(flags, wg_arena_printf(flags->arena, "-isystem%s", toolkit), "/include/cccl");
}

void wg_add_quoted_word(WgText *line, const char *word) {
    wg_text_add(line, " '");
    for (; *word; word++)
        wg_text_append(line, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    wg_text_add(line, "'");
}
