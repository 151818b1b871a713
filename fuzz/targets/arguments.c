// The descriptions that follow --arg. The first line is the kernel's demangled name, and each other an
// argument.
#include "host/launch/arguments.h"

#include "base/bits.h"
#include "fuzz.h"

#include <string.h>

static const char kernel[] =
    ".version 8.0 .target sm_90 .entry k(.param .u64 a, .param .u32 b, .param .f32 c,"
    ".param .align 8 .b8 d[24], .param .align 64 .b8 e[128]) { ret; }";

static bool bind_lines(const WgFunction *function, char *lines, WgArguments *arguments, WgText *result) {
    const char *name = strsep(&lines, "\n"), *descriptions[8];
    size_t count = 0;
    while (lines && *lines && count < WG_COUNT(descriptions))
        descriptions[count++] = strsep(&lines, "\n");
    WgSignature signature;
    WgError error;
    if (!wg_signature_of(function, name, &arguments->arena, &signature))
        return false;
    wg_signature_describe(&signature, result);
    if (!wg_arguments_bind(arguments, &signature, descriptions, count, &error))
        return false;
    for (size_t i = 0; i < arguments->buffers.count; i++)
        wg_array_print(&arguments->buffers.items[i].array, result);
    return true;
}

bool fuzz_target(char *input, size_t size, WgText *result) {
    fuzz_confine_paths(input, size);
    WgError error;
    WgModule *module =
        wg_module_parse(&(WgPtxSource){.name = "k.ptx", .text = kernel, .size = strlen(kernel)}, 1, &error);
    WgArguments arguments = {.maker.memory = wg_memory_open(1 << 14)};
    bool accepted =
        module && arguments.maker.memory && bind_lines(module->functions[0], input, &arguments, result);
    if (arguments.maker.memory)
        wg_memory_close(arguments.maker.memory);
    wg_arguments_free(&arguments);
    wg_module_free(module);
    return accepted;
}
