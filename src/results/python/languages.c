#include "results/python/languages.h"

#include "base/bits.h"
#include "base/file.h"
#include "results/python/definitions.h"
#include "results/python/python.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

static bool matches_any(const char *const *globs, size_t count, const char *text) {
    for (size_t i = 0; text && i < count; i++)
        if (!fnmatch(globs[i], text, 0))
            return true;
    return false;
}

bool wg_is_framework_file(const char *path) {
    static const char *const packages[] = {
        "cupy/",     "cupyx/", "numba/",  "numba_cuda/", "nvidia_cutlass_dsl/",
        "tilelang/", "torch/", "triton/", "warp/"};
    const char *installed = strstr(path, "-packages/");
    for (size_t i = 0; installed && i < WG_COUNT(packages); i++)
        if (!strncmp(installed + strlen("-packages/"), packages[i], strlen(packages[i])))
            return true;
    return strstr(path, "warpgrind/frameworks/cupy-kernels/");
}

bool wg_is_cached_copy(const char *path) {
    return path && (strstr(path, "warpgrind/sources/") || strstr(path, "warpgrind/frameworks/"));
}

// Inductor's cache also has copies of the user's own Triton kernels, under their own names.
bool wg_is_framework_kernel(const WgKernelRecord *kernel) {
    static const char *const inductors[] = {"triton_poi_*", "triton_red_*", "triton_per_*",
                                            "triton_tem_*", "triton_for_*", "triton_spl_*",
                                            "triton_unk_*", "triton_mm",    "triton_"};
    return kernel && kernel->place.file &&
           (wg_is_framework_file(kernel->place.file) ||
            (wg_is_cached_copy(kernel->place.file) &&
             matches_any(inductors, WG_COUNT(inductors), kernel->symbol)));
}

static bool is_symbol_of(const char *symbol, const WgPythonDef *def) {
    return memmem(symbol, strlen(symbol), def->name, def->name_length);
}

WgLanguage wg_kernel_language(const WgRecord *record, const WgKernelRecord *kernel) {
    if (!kernel || !kernel->place.file)
        return WG_LANGUAGE_CUDA;
    if (wg_is_cached_copy(kernel->place.file) && !strcmp(basename(kernel->place.file), "tilelang.cu"))
        return WG_LANGUAGE_TILELANG;
    if (!wg_is_python_file(kernel->place.file))
        return WG_LANGUAGE_CUDA;
    if (!fnmatch("_Z*B[0-9]v[0-9]*", kernel->symbol, 0))
        return WG_LANGUAGE_NUMBA;
    if (!fnmatch("kernel_cutlass_*", kernel->symbol, 0))
        return WG_LANGUAGE_CUTE;
    if (!fnmatch("*_cuda_kernel_*ward", kernel->symbol, 0))
        return WG_LANGUAGE_WARP;
    const WgSourceFile *source = wg_record_find_source(record, kernel->place.file);
    WgPythonDef def;
    if (!source) // a kernel that only calls functions of other files
        return WG_LANGUAGE_TRITON;
    if (!wg_python_def_at(source->text, kernel->place.line, &def) || !is_symbol_of(kernel->symbol, &def) ||
        !wg_python_def_is_decorated(source->text, &def, "jit"))
        return WG_LANGUAGE_CUDA;
    return wg_python_def_is_decorated(source->text, &def, "gluon") ? WG_LANGUAGE_GLUON : WG_LANGUAGE_TRITON;
}

// ---- A kernel's name ----

static const char *name_in_script(const char *symbol, const char *name, WgSourcePlace place, WgArena *arena) {
    enum { LARGEST_SCRIPT = 16 << 20 };
    struct stat status;
    WgText text = {0};
    WgError ignored;
    WgPythonDef def;
    const char *tags = strstr(name, "[abi:");
    if (wg_is_python_file(place.file) && !stat(place.file, &status) && S_ISREG(status.st_mode) &&
        wg_file_read(place.file, LARGEST_SCRIPT, &text, &ignored) &&
        wg_python_def_at(wg_text_string(&text), place.line, &def) && is_symbol_of(symbol, &def))
        name = wg_arena_printf(arena, "%.*s%s", (int)def.name_length, def.name,
                               fnmatch("*_cuda_kernel_backward", symbol, 0) ? "" : ".backward");
    else if (tags && !fnmatch("_Z*B[0-9]v[0-9]*", symbol, 0)) // Numba's, of a function with no file
        name = wg_arena_strndup(arena, name, (size_t)(tags - name));
    bool failed = text.failed;
    wg_text_free(&text);
    return failed ? NULL : name;
}

const char *wg_python_kernel_name(const char *symbol, const char *name, WgSourcePlace place, const char *ptx,
                                  WgArena *arena) {
    static const char heading[] = "// configuration: ";
    enum { LONGEST_CONFIGURATION = 400 };
    name = name_in_script(symbol, name, place, arena);
    if (!name || strncmp(ptx, heading, strlen(heading)) != 0)
        return name;
    ptx += strlen(heading);
    return wg_arena_printf(arena, "%s<%.*s>", name, (int)WG_MIN(strcspn(ptx, "\r\n"), LONGEST_CONFIGURATION),
                           ptx);
}
