#include "cli/idle.h"

#include "analysis/placement/placement.h"
#include "base/demangle.h"
#include "cli/compile.h"
#include "results/source/flags.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

// By name, since a symbol may change with the file's path.
static bool was_checked(const WgRecord *run, const char *name) {
    for (size_t i = 0; i < run->kernels.count; i++)
        if (run->kernels.items[i]->totals.counted_blocks && strcmp(run->kernels.items[i]->name, name) == 0)
            return true;
    return false;
}

static bool add_kernel(const WgModule *module, const WgFunction *function, const WgArch *arch,
                       const WgRecord *run, WgIdleKernels *idle) {
    WgIdleKernel kernel = {wg_demangle(function->name, &idle->arena), NULL, "", 0};
    if (!kernel.name || was_checked(run, kernel.name))
        return kernel.name;
    WgPlacement placement;
    WgError ignored;
    if (!wg_place_shared(module, function, arch->sm, &idle->arena, &placement, &ignored))
        return false;
    kernel.name = wg_arena_strdup(&idle->arena, kernel.name);
    kernel.symbol = wg_arena_strdup(&idle->arena, function->name);
    kernel.static_bytes = placement.static_bytes;
    for (uint32_t i = 0; kernel.variables && i < placement.count; i++)
        kernel.variables =
            wg_arena_printf(&idle->arena, "%s %s", kernel.variables, placement.variables[i].variable->name);
    return kernel.name && kernel.symbol && kernel.variables && WG_PUSH(&idle->list, kernel);
}

static bool is_input_file(const char *word) {
    return *word != '-' && (wg_is_source_file(word) || !fnmatch("*.@(a|so)", word, FNM_EXTMATCH));
}

// nvcc makes the PTX of only one file at a time.
static bool compile_alone(WgBuild build, const char *file, const WgArch *arch, WgText *ptx) {
    WG_VEC(char *) words = {0};
    bool done = WG_PUSH(&words, (char *)file);
    for (size_t at = 0; done && at < build.count;) {
        size_t first = at;
        WgNvccItem item = wg_nvcc_item(build.words, build.count, &at);
        for (; done && first < at && (item.option || !is_input_file(item.value)); first++)
            done = WG_PUSH(&words, build.words[first]);
    }
    WgError ignored;
    done =
        done && wg_compile_ptx(&(WgCompilation){words.items, words.count, arch, true, false}, ptx, &ignored);
    free((void *)words.items);
    return done;
}

static bool add_file(WgBuild build, const char *file, const WgArch *arch, const WgRecord *run,
                     WgIdleKernels *idle) {
    WgText ptx = {0};
    WgModule *module = NULL;
    WgError ignored;
    if (compile_alone(build, file, arch, &ptx))
        module = wg_module_parse(
            &(WgPtxSource){.name = file, .text = wg_text_string(&ptx), .size = ptx.count}, 1, &ignored);
    wg_text_free(&ptx);
    if (!module)
        return false;
    bool done = true;
    for (uint32_t i = 0; done && i < module->function_count; i++)
        if (module->functions[i]->is_kernel && module->functions[i]->has_body)
            done = add_kernel(module, module->functions[i], arch, run, idle);
    wg_module_free(module);
    return done;
}

void wg_list_idle_kernels(WgBuild build, const WgArch *arch, const WgRecord *run, WgIdleKernels *idle) {
    for (size_t at = 0; !idle->is_unknown && at < build.count;) {
        WgNvccItem item = wg_nvcc_item(build.words, build.count, &at);
        idle->is_unknown = wg_nvcc_item_is_cuda_file(item) && !add_file(build, item.value, arch, run, idle);
    }
}
