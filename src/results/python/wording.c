// Help in each language's own terms, and the warnings that are suppressed by default.
#include "base/bits.h"
#include "base/demangle.h"
#include "results/python/definitions.h"
#include "results/python/languages.h"
#include "results/python/python.h"
#include "results/record/store.h"

#include <stdlib.h>
#include <string.h>

#define BY_DEFAULT "by default: "

// ---- Layouts ----

static void add_numba_advice(WgText *text, const WgSharedVariable *variable) {
    const WgDeclaration *declared = &variable->declaration;
    wg_text_add(text, variable->advice.text);
    uint64_t column_bytes =
        declared->rank == 2 ? (uint64_t)declared->dimensions[0] * declared->element_bytes : 0;
    if (declared->type && column_bytes && !strcmp(variable->advice.layout, "pad"))
        wg_text_printf(text, ": `cuda.shared.array((%u, %u), %s)`", declared->dimensions[0],
                       declared->dimensions[1] + (uint32_t)(variable->advice.extra_bytes / column_bytes),
                       declared->type);
}

// Only in Numba does the user index the array as the search saw it. Elsewhere a layout does.
static bool advise(WgRecord *record, WgLanguage language, WgSharedVariable *variable) {
    static const char *const cures[WG_LANGUAGE_COUNT] = {
        [WG_LANGUAGE_TRITON] =
            "Triton lays out shared memory itself; other block sizes or another `num_warps` "
            "may cure this, and in Gluon you choose the layout",
        [WG_LANGUAGE_GLUON] =
            "give the array another `gl.SwizzledSharedLayout`, or a `gl.PaddedSharedLayout`",
        [WG_LANGUAGE_CUTE] =
            "widen the stride of its `cute.make_layout`, or compose that with `cute.make_swizzle`",
        [WG_LANGUAGE_TILELANG] = "widen the rows of its `T.alloc_shared`, or give it a swizzled layout with "
                                 "`T.annotate_layout`",
    };
    WgAdvice *advice = &variable->advice;
    WgText text = {0};
    if (language == WG_LANGUAGE_TRITON)
        *advice = (WgAdvice){.text = cures[language]};
    else if (language == WG_LANGUAGE_NUMBA && advice->layout)
        add_numba_advice(&text, variable);
    else if (cures[language] && advice->layout)
        wg_text_printf(&text, "%s. In terms of its elements: %s", cures[language], advice->text);
    if (!text.count && !text.failed)
        return true;
    const char *stored = wg_store_text(record, &text);
    advice->text = stored ? stored : advice->text;
    return stored;
}

bool wg_record_advise_in_python(WgRecord *record) {
    for (size_t i = 0; i < record->kernels.count; i++) {
        const WgKernelRecord *kernel = record->kernels.items[i];
        if (!wg_is_python_file(kernel->place.file) && !wg_is_cached_copy(kernel->place.file))
            continue;
        for (size_t j = 0; j < kernel->variables.count; j++) {
            WgSharedVariable *variable = kernel->variables.items[j];
            variable->advice.may_be_edited = false; // `fix` patches only C++ files
            if (variable->advice.text && !advise(record, wg_kernel_language(record, kernel), variable))
                return false;
        }
    }
    return true;
}

// ---- Terms ----

typedef struct Term {
    const char *in_cuda;
    const char *in[WG_LANGUAGE_COUNT]; // NULL where CUDA's will do. CUDA's own is for any script's host code.
} Term;

#define IN(language) [WG_LANGUAGE_##language]

// The longer of two that start alike comes first.
static const Term terms[] = {
    {"guard the access (`if (i < n)`), and check that the allocation's size is in bytes",
     {IN(TRITON) = "give the access a mask (`mask=offsets < n`), and check the tensor's size and strides",
      IN(GLUON) = "give the access a mask (`mask=offsets < n`), and check the tensor's size and strides",
      IN(NUMBA) = "guard the access (`if i < array.size:`)", IN(CUTE) = "guard the access (`if i < n:`)",
      IN(WARP) = "guard the access (`if i < array.shape[0]:`), or launch fewer threads",
      IN(TILELANG) = "guard the access (`if i < n:`), and check the tensor's shape"}},
    {"`__syncwarp()` (these threads are in one warp) or `__syncthreads()`",
     {IN(TRITON) = "`tl.debug_barrier()`", IN(GLUON) = "`gl.thread_barrier()`"}},
    {"__syncthreads()",
     {IN(TRITON) = "tl.debug_barrier()", IN(GLUON) = "gl.thread_barrier()", IN(NUMBA) = "cuda.syncthreads()",
      IN(CUTE) = "cute.arch.sync_threads()", IN(TILELANG) = "T.sync_threads()"}},
    {"__syncwarp()",
     {IN(TRITON) = "tl.debug_barrier()", IN(GLUON) = "gl.thread_barrier()", IN(NUMBA) = "cuda.syncwarp()",
      IN(CUTE) = "cute.arch.sync_warp()", IN(TILELANG) = "T.sync_warp()"}},
    {"__threadfence_block()",
     {IN(NUMBA) = "cuda.threadfence_block()", IN(CUTE) = "cute.arch.fence_acq_rel_cta()"}},
    {"`atomicAdd`, not `atomicAdd_block`; `cuda::thread_scope_device`",
     {IN(TRITON) = "`scope=\"gpu\"`", IN(GLUON) = "`scope=\"gpu\"`", IN(CUTE) = "`scope=\"gpu\"`"}},
    {"`cuda::atomic_ref`",
     {IN(TRITON) = "`tl.atomic_xchg` and its kin", IN(GLUON) = "`gl.atomic_xchg` and its kin",
      IN(NUMBA) = "`cuda.atomic`", IN(WARP) = "`wp.atomic_exch` and its kin"}},
    {"`blockIdx`",
     {IN(TRITON) = "`tl.program_id`", IN(GLUON) = "`gl.program_id`", IN(NUMBA) = "`cuda.blockIdx`",
      IN(CUTE) = "`cute.arch.block_idx()`", IN(WARP) = "`wp.tid()`"}},
    {"give it to cudaStreamWaitEvent in", {IN(CUDA) = "give it to `wait_event` of"}},
    {"a cudaStreamWaitEvent", {IN(CUDA) = "a `wait_stream`"}},
    {"call cudaStreamSynchronize on", {IN(CUDA) = "call `synchronize()` on"}},
    {"`cudaMalloc` does not clear memory", {IN(CUDA) = "`empty` does not clear an array"}},
    {"__threadfence()", {IN(NUMBA) = "cuda.threadfence()", IN(CUTE) = "cute.arch.fence_acq_rel_gpu()"}},
    {"__shfl_down_sync", {IN(NUMBA) = "cuda.shfl_down_sync", IN(CUTE) = "cute.arch.shuffle_sync_down"}},
    {"`cuda::atomic_ref::load`, or `atomicAdd`",
     {IN(TRITON) = "`tl.atomic_add`", IN(GLUON) = "`gl.atomic_add`", IN(NUMBA) = "`cuda.atomic.add`",
      IN(CUTE) = "`cute.arch.atomic_add`", IN(WARP) = "`wp.atomic_add`", IN(TILELANG) = "`T.atomic_add`"}},
    {"atomicAdd",
     {IN(TRITON) = "tl.atomic_add", IN(GLUON) = "gl.atomic_add", IN(NUMBA) = "cuda.atomic.add",
      IN(CUTE) = "cute.arch.atomic_add", IN(WARP) = "wp.atomic_add", IN(TILELANG) = "T.atomic_add"}},
    {"atomicMax",
     {IN(TRITON) = "tl.atomic_max", IN(GLUON) = "gl.atomic_max", IN(NUMBA) = "cuda.atomic.max",
      IN(CUTE) = "cute.arch.atomic_max", IN(WARP) = "wp.atomic_max", IN(TILELANG) = "T.atomic_max"}},
    {"`cudaMemset`",
     {IN(TRITON) = "`torch.zeros`", IN(GLUON) = "`torch.zeros`", IN(NUMBA) = "`cuda.to_device` of zeros",
      IN(CUTE) = "`torch.zeros`", IN(WARP) = "`wp.zeros`", IN(TILELANG) = "`torch.zeros`"}},
    // The compilers' own names for all of a kernel's shared memory.
    {"`global_smem`", {IN(TRITON) = "shared memory", IN(GLUON) = "shared memory"}},
    {"global_smem", {IN(TRITON) = "shared memory", IN(GLUON) = "shared memory"}},
    {"`__dynamic_shmem__0`", {IN(CUTE) = "shared memory"}},
    {"__dynamic_shmem__0", {IN(CUTE) = "shared memory"}},
};

typedef struct Translator {
    WgRecord *record;
    WgLanguage language;
    const char *array; // what the finding's line calls the shared memory that it uses, or NULL
    int array_length;
    const WgKernelRecord *kernel; // or NULL
} Translator;

static const char *in_language(const Translator *translator, const Term *term) {
    return term->in[translator->language] ?: term->in[WG_LANGUAGE_CUDA];
}

// Numba passes an array as five values and two more for each axis, and a number as one. Gives which parameter
// of the function has the kernel's `argument`, counted from 1, or SIZE_MAX after any other type.
static size_t numba_parameter(const char *signature, uint64_t argument) {
    const char *type = strchr(signature, '(');
    for (size_t index = 0; type && argument; index++) {
        type += strspn(type, "(, ");
        bool is_array = !strncmp(type, "Array<", strlen("Array<")) && strchr(type, ',');
        const char *end = type + strcspn(type, is_array ? ">" : ",)");
        if (!*end ||
            memchr(type + is_array * strlen("Array<"), '<',
                   (size_t)(end - type) - is_array * strlen("Array<")) ||
            !strncmp(type, "complex", strlen("complex")) || (!is_array && *type < 'a'))
            break;
        uint64_t values = is_array ? 5 + 2 * strtoull(strchr(type, ',') + 1, NULL, 10) : 1;
        if (argument <= values)
            return index;
        argument -= values;
        type = end + is_array;
    }
    return SIZE_MAX;
}

// Writes the name for "argument 5" and gives where those words end; or NULL.
static const char *name_argument(const Translator *translator, const char *words, WgText *text) {
    static const char before[] = "argument ";
    if (translator->language != WG_LANGUAGE_NUMBA || strncmp(words, before, strlen(before)) != 0)
        return NULL;
    const WgKernelRecord *kernel = translator->kernel;
    const WgSourceFile *source = wg_record_find_source(translator->record, kernel->place.file);
    const char *signature = wg_demangle(kernel->symbol, &translator->record->arena), *name = NULL;
    char *end;
    size_t length,
        index = signature ? numba_parameter(signature, strtoull(words + strlen(before), &end, 10)) : SIZE_MAX;
    WgPythonDef def;
    text->failed |= !signature;
    if (source && index != SIZE_MAX && wg_python_def_at(source->text, kernel->place.line, &def))
        name = wg_python_def_parameter(&def, index, &length);
    if (name)
        wg_text_printf(text, "`%.*s`", (int)length, name);
    return name ? end : NULL;
}

static bool translate(const Translator *translator, const char **words) {
    if (!*words)
        return true;
    WgText text = {0};
    for (const char *at = *words; *at;) {
        const char *after_name = name_argument(translator, at, &text);
        if (after_name) {
            at = after_name;
            continue;
        }
        const Term *term = terms, *end = terms + WG_COUNT(terms);
        while (term < end &&
               !(in_language(translator, term) && !strncmp(at, term->in_cuda, strlen(term->in_cuda))))
            term++;
        if (term == end)
            wg_text_append(&text, at, 1);
        else if (translator->array && *at == '`' && !strcmp(in_language(translator, term), "shared memory"))
            wg_text_printf(&text, "`%.*s`", translator->array_length, translator->array);
        else
            wg_text_add(&text, in_language(translator, term));
        at += term == end ? 1 : strlen(term->in_cuda);
    }
    const char *stored = wg_store_text(translator->record, &text);
    *words = stored ? stored : *words;
    return stored;
}

// Gluon and CuTe carve their arrays from one variable: `tile = gl.allocate_shared_memory(...)`. The line must
// name just one of those that its function has allocated before it.
static void find_array(Translator *translator, WgSourcePlace place) {
    const WgSourceFile *source = place.file ? wg_record_find_source(translator->record, place.file) : NULL;
    WgPythonDef def;
    if (!source || place.line > source->line_count || !wg_python_def_at(source->text, place.line, &def))
        return;
    size_t named = 0;
    for (size_t i = place.line; i-- && source->lines[i] > def.line;) {
        const char *name = source->lines[i] + strspn(source->lines[i], " \t");
        size_t length = strcspn(name, " :=\n"), line_length = strcspn(name, "#\n");
        bool allocates = memmem(name, line_length, ".allocate_", strlen(".allocate_"));
        if (allocates && wg_python_find_name(source->lines[place.line - 1], name, length)) {
            translator->array = named++ ? NULL : name;
            translator->array_length = (int)length;
        }
    }
}

static bool translate_finding(WgRecord *record, WgLanguage language, WgFinding *finding) {
    Translator translator = {.record = record, .language = language, .kernel = finding->kernel};
    if (finding->location_count && (language == WG_LANGUAGE_GLUON || language == WG_LANGUAGE_CUTE))
        find_array(&translator, finding->locations->place);
    bool done = translate(&translator, &finding->message) && translate(&translator, &finding->help);
    for (size_t i = 0; i < WG_MAX_NOTES; i++)
        done = done && translate(&translator, &finding->notes[i]);
    for (size_t i = 0; i < finding->location_count; i++)
        done = done && translate(&translator, &finding->locations[i].label);
    return done;
}

// ---- What no user can act on ----

static const char *default_suppression(WgLanguage language, const WgFinding *finding) {
    if (finding->severity == WG_SEVERITY_ERROR)
        return NULL;
    if (wg_is_framework_kernel(finding->kernel))
        return BY_DEFAULT "the kernel is a framework's own";
    bool is_tritons = language == WG_LANGUAGE_TRITON || language == WG_LANGUAGE_GLUON;
    if (is_tritons && finding->kind == WG_FINDING_RACE && strstr(finding->message, "the same value"))
        return BY_DEFAULT "Triton has several threads store one value";
    return NULL;
}

bool wg_is_suppressed_by_default(const WgFinding *finding) {
    return finding->suppression && !strncmp(finding->suppression, BY_DEFAULT, strlen(BY_DEFAULT));
}

static bool is_in_script(const WgFinding *finding) {
    for (size_t i = 0; i < finding->location_count; i++)
        if (wg_is_python_file(finding->locations[i].place.file))
            return true;
    return false;
}

bool wg_record_word_in_python(WgRecord *record) {
    for (size_t i = 0; i < record->findings.count; i++) {
        WgFinding *finding = record->findings.items[i];
        WgLanguage language = wg_kernel_language(record, finding->kernel);
        if ((language != WG_LANGUAGE_CUDA || is_in_script(finding)) &&
            !translate_finding(record, language, finding))
            return false;
        if (!finding->suppression || wg_is_suppressed_by_default(finding))
            finding->suppression = default_suppression(language, finding);
    }
    return true;
}
