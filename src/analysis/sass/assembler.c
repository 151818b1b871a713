#include "analysis/sass/assembler.h"

#include "analysis/sass/cubin/cubin.h"
#include "base/bits.h"
#include "base/cache.h"
#include "base/tools.h"
#include "base/vec.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { VOLTA = 70 };

// One run of ptxas.
typedef struct Job {
    WgArena arena;
    const WgModule *module;
    const WgPtxSource *source;
    WgPath ptxas;
    WG_VEC(const char *) arguments;
    WgText ptx;
    WgCacheKey key; // of all the above
    unsigned sm;
    bool reads_cubin;
    bool failed; // memory ran out
} Job;

static void add_argument(Job *job, const char *argument) {
    job->failed |= !argument || !WG_PUSH(&job->arguments, argument);
}

static bool is_one_of(const char *flag, const char *const *names, size_t count) {
    size_t length = strcspn(flag, "=");
    for (size_t i = 0; i < count; i++)
        if (strlen(names[i]) == length && !strncmp(flag, names[i], length))
            return true;
    return false;
}

static void add_user_flags(Job *job, const char *flags) {
    static const char *const ours_with_value[] = {"-arch", "--gpu-name", "-o",    "--output-file",
                                                  "-e",    "--entry",    "-optf", "--options-file"};
    static const char *const unwanted[] = {"-Werror", "--warning-as-error", "-suppress-debug-info",
                                           "--suppress-debug-info"};
    char *copy = wg_arena_strdup(&job->arena, flags ? flags : ""), *rest = NULL;
    job->failed |= !copy;
    for (char *flag = copy ? strtok_r(copy, " ", &rest) : NULL; flag; flag = strtok_r(NULL, " ", &rest)) {
        if (!is_one_of(flag, ours_with_value, WG_COUNT(ours_with_value))) {
            if (!is_one_of(flag, unwanted, WG_COUNT(unwanted)))
                add_argument(job, flag);
        } else if (!strchr(flag, '=')) {
            strtok_r(NULL, " ", &rest);
        }
    }
}

static const char *find_target_name(const WgPtxSource *source) {
    const char *at = source->text, *end = source->text + source->size;
    while ((at = memmem(at, (size_t)(end - at), ".target", strlen(".target")))) {
        at += strlen(".target");
        while (at < end && (*at == ' ' || *at == '\t'))
            at++;
        if ((size_t)(end - at) >= strlen(source->target) &&
            !memcmp(at, source->target, strlen(source->target)))
            return at;
    }
    return NULL;
}

// ptxas reads all kernels even when asked for one, which in a large text takes most of its time. Debug
// sections name labels in their bodies.
static bool may_empty_others(const WgPtxSource *source) {
    enum { LARGE_TEXT = 64 << 10 };
    return source->size > LARGE_TEXT && !source->debug &&
           !memmem(source->text, source->size, ".debug_info", strlen(".debug_info"));
}

// Copies the text from `rest` to the end of the last other kernel, without their bodies but with all line
// ends. Gives what is left.
static const char *copy_without_others(Job *job, const WgFunction *kernel, const char *rest) {
    const char *text = job->source->text;
    for (uint32_t f = 0; f < job->module->function_count; f++) {
        const WgFunction *other = job->module->functions[f];
        if (other == kernel || !other->is_kernel || !other->has_body || other->source != job->source ||
            text + other->body.start < rest)
            continue;
        wg_text_append(&job->ptx, rest, (size_t)(text + other->body.start - rest));
        wg_text_add(&job->ptx, "{ ret; }");
        rest = text + other->body.end;
        for (const char *at = text + other->body.start; (at = memchr(at, '\n', (size_t)(rest - at))); at++)
            wg_text_add(&job->ptx, "\n");
    }
    return rest;
}

// ptxas refuses PTX that names a later target, or another generation's own features (sm_90a), even where it
// uses none of them. Such PTX is given the name of the target; its lines stay where they are. Without a
// `kernel`, all are wanted.
static void copy_ptx(Job *job, const WgPtxSource *source, const WgFunction *kernel) {
    bool specific =
        strchr(source->target, 'a') || (strchr(source->target, 'f') && source->sm / 10 != job->sm / 10);
    const char *name =
        source->sm > job->sm || (specific && source->sm != job->sm) ? find_target_name(source) : NULL;
    const char *rest = source->text;
    if (name) {
        wg_text_append(&job->ptx, source->text, (size_t)(name - source->text));
        wg_text_printf(&job->ptx, "sm_%u", WG_MIN(job->sm, source->sm));
        rest = name + strlen(source->target);
    }
    if (kernel && may_empty_others(source))
        rest = copy_without_others(job, kernel, rest);
    wg_text_append(&job->ptx, rest, source->size - (size_t)(rest - source->text));
    job->failed |= job->ptx.failed;
    // ptxas takes only ASCII, even in comments and file names, which is where the parser allows anything
    // else.
    for (size_t i = 0; i < job->ptx.count; i++)
        if ((unsigned char)job->ptx.items[i] > '~')
            job->ptx.items[i] = ' ';
}

static WgAssemblerAnswer missing(const char *tool, WgError *error) {
    wg_error_set(error, "%s was not found (`warpgrind doctor` says how to get it)", tool);
    return WG_NO_ANSWER;
}

static WgAssemblerAnswer end_arguments(Job *job) {
    add_argument(job, WG_TOOL_INPUT);
    if (job->failed || !WG_PUSH(&job->arguments, NULL))
        return WG_ANSWER_OUT_OF_MEMORY;
    for (const char **argument = job->arguments.items; *argument; argument++)
        wg_cache_key_add(&job->key, *argument, strlen(*argument));
    wg_cache_key_add(&job->key, job->ptx.items, job->ptx.count);
    wg_cache_key_add_program(&job->key, job->ptxas.text);
    return WG_ANSWERED;
}

static WgAssemblerAnswer prepare(Job *job, const WgModule *module, const WgFunction *kernel,
                                 const WgPtxSource *source, const WgTarget *target, WgError *error) {
    if (!wg_tool_find("ptxas", &job->ptxas))
        return missing("ptxas", error);
    job->module = module;
    job->source = source;
    job->sm = target->sm;
    job->reads_cubin = target->reads_cubin;
    copy_ptx(job, source, kernel);
    add_argument(job, job->ptxas.text);
    add_user_flags(job, target->ptxas_flags);
    add_argument(job, source->sm == target->sm ? wg_arena_printf(&job->arena, "-arch=%s", source->target)
                                               : wg_arena_printf(&job->arena, "-arch=sm_%u", target->sm));
    add_argument(job, source->debug ? "-g" : "-lineinfo");
    if (wg_module_is_linked(module))
        add_argument(job, "-c");
    if (source == kernel->source)
        add_argument(job, wg_arena_printf(&job->arena, "--entry=%s", kernel->name));
    add_argument(job, "-v");
    add_argument(job, "--output-file=" WG_TOOL_PRODUCT);
    return end_arguments(job);
}

static void free_job(Job *job) {
    wg_arena_free(&job->arena);
    free((void *)job->arguments.items);
    wg_text_free(&job->ptx);
}

// The first complaint in a tool's output.
static WgAssemblerAnswer refused(const char *tool, const WgText *output, WgError *error) {
    const char *text = wg_text_string(output), *complaint = strstr(text, "error  ");
    complaint = complaint ? complaint : strstr(text, "fatal");
    complaint = complaint ? complaint : strstr(text, "error");
    complaint = complaint ? complaint + strcspn(complaint, ":\n") : "it gave no reason";
    complaint += strspn(complaint, ": ");
    wg_error_set(error, "%s failed: %.*s", tool, (int)strcspn(complaint, "\n"), complaint);
    return WG_NO_ANSWER;
}

// The start of the first line in which ptxas blames the PTX itself, rather than its version, its target, our
// options or a function that another text defines; or NULL.
//     ptxas FILE, line 12; error   : Vector type too large
//     ptxas FILE, line 12; fatal   : Parsing error near ...
//     ptxas error   : Entry function 'k' uses too much shared data
static const char *find_rejection(const char *output) {
    if (strstr(output, "Unsupported .version") || strstr(output, "Unsupported .target"))
        return NULL;
    const char *found = strstr(output, " error   : ");
    found = found ? found : strstr(output, "; fatal   : Parsing error");
    while (found && found > output && found[-1] != '\n')
        found--;
    return found;
}

static const WgInstruction *instruction_at(const WgModule *module, const WgPtxSource *source, uint32_t line) {
    const WgInstruction *found = NULL;
    for (uint32_t f = 0; f < module->function_count; f++) {
        const WgFunction *function = module->functions[f];
        for (uint32_t i = 0; function->source == source && i < function->instruction_count; i++) {
            const WgInstruction *instruction = &function->instructions[i];
            if (instruction->ptx_line != line || !instruction->range.end)
                continue;
            if (found)
                return NULL; // ptxas does not say which of them
            found = instruction;
        }
    }
    return found;
}

static WgAssemblerAnswer rejected(const Job *job, const char *rejection, WgError *error) {
    static const char before_line[] = "ptxas " WG_TOOL_INPUT ", line ";
    const char *cause = strstr(rejection, " : ") + strlen(" : "), *name = job->source->name;
    int length = (int)strcspn(cause, "\n");
    bool has_line = !strncmp(rejection, before_line, strlen(before_line));
    uint32_t line = has_line ? (uint32_t)strtoul(rejection + strlen(before_line), NULL, 10) : 0;
    const WgInstruction *instruction = instruction_at(job->module, job->source, line);
    if (instruction)
        wg_instruction_fail(instruction, error, "ptxas refuses this PTX: %.*s", length, cause);
    else if (line)
        wg_error_set(error, "%s:%u: ptxas refuses this PTX: %.*s", name, line, length, cause);
    else
        wg_error_set(error, "%s: ptxas refuses this PTX: %.*s", name, length, cause);
    return WG_PTX_REJECTED;
}

// ptxas refuses PTX of a later version even where it uses nothing new. Such PTX is tried again under the
// version that ptxas names. `versions` then says which they are.
static bool run_ptxas(const Job *job, WgToolResult *result, WgError *versions, WgError *error) {
    char theirs[8], own[8];
    versions->message[0] = '\0';
    if (!wg_tool_run(job->arguments.items, job->ptx.items, job->ptx.count, result, error))
        return false;
    const char *complaint = strstr(wg_text_string(&result->output), "Unsupported .version");
    if (!complaint ||
        sscanf(complaint, "Unsupported .version %7[0-9.]; current version is '%7[0-9.]", own, theirs) != 2)
        return true;
    wg_error_set(versions, "the PTX is of version %s, and the installed ptxas knows only %s", own, theirs);
    const char *rest = job->ptx.items;
    WgText older = {0};
    for (const char *at; (at = strstr(rest, ".version")); rest = at) {
        at += strlen(".version") + strspn(at + strlen(".version"), " \t");
        wg_text_append(&older, rest, (size_t)(at - rest));
        if (!strncmp(at, own, strlen(own))) {
            wg_text_add(&older, theirs);
            at += strlen(own);
        }
    }
    wg_text_add(&older, rest);
    wg_tool_result_free(result);
    bool ran = older.failed ? wg_out_of_memory(error)
                            : wg_tool_run(job->arguments.items, older.items, older.count, result, error);
    wg_text_free(&older);
    return ran;
}

// The product is the machine code, and the output says what it needs.
static WgAssemblerAnswer assemble(const Job *job, WgToolResult *result, WgError *error) {
    WgError versions, cause;
    if (!run_ptxas(job, result, &versions, error))
        return WG_NO_ANSWER;
    if (result->succeeded && result->product.count) {
        wg_cache_put(job->key, &result->output);
        return WG_ANSWERED;
    }
    if (*versions.message) {
        refused("ptxas", &result->output, &cause);
        wg_error_set(error, "%.200s, so install a newer toolkit (%.600s)", versions.message, cause.message);
        return WG_NO_ANSWER;
    }
    const char *rejection = find_rejection(wg_text_string(&result->output));
    if (rejection && job->source->sm == job->sm)
        return rejected(job, rejection, error);
    if (!strstr(wg_text_string(&result->output), "gpu-name"))
        return refused("ptxas", &result->output, error);
    wg_error_set(error, "the installed ptxas does not know sm_%u", job->sm);
    return WG_NO_ANSWER;
}

// Most of a listing is padding.
static void squeeze_spaces(WgText *text) {
    size_t kept = 0;
    for (size_t i = 0; i < text->count; i++)
        if (text->items[i] != ' ' || !kept || text->items[kept - 1] != ' ')
            text->items[kept++] = text->items[i];
    text->items[text->count = kept] = '\0';
}

// nvdisasm's analysis of the flow takes a third of its time. From Volta on, it only adds the targets of jumps
// through tables.
static bool run_nvdisasm(const WgPath *nvdisasm, unsigned sm, const WgText *code, WgToolResult *result,
                         WgError *error) {
    const char *const quick[] = {nvdisasm->text, "-c", "-gp", "--no-dataflow", WG_TOOL_INPUT, NULL};
    const char *const full[] = {nvdisasm->text, "-c", "-gp", WG_TOOL_INPUT, NULL};
    if (sm >= VOLTA) {
        if (!wg_tool_run(quick, code->items, code->count, result, error))
            return false;
        const char *listing = wg_text_string(&result->output);
        if (!strstr(listing, "BRX") && !strstr(listing, "JMX"))
            return true;
        wg_tool_result_free(result);
    }
    return wg_tool_run(full, code->items, code->count, result, error);
}

static WgAssemblerAnswer disassemble(const WgPath *nvdisasm, unsigned sm, const WgText *code, WgText *listing,
                                     WgError *error) {
    WgToolResult result;
    if (!run_nvdisasm(nvdisasm, sm, code, &result, error))
        return WG_NO_ANSWER;
    WgAssemblerAnswer answer = WG_ANSWERED;
    if (result.succeeded && strstr(wg_text_string(&result.output), "//## File")) {
        squeeze_spaces(&result.output);
        *listing = result.output;
        result.output = (WgText){0};
    } else {
        answer = refused("nvdisasm", &result.output, error);
    }
    wg_tool_result_free(&result);
    return answer;
}

static WgAssemblerAnswer make_listing(const Job *job, const WgPath *nvdisasm, WgCacheKey key, WgText *listing,
                                      WgError *error) {
    WgToolResult assembled;
    WgAssemblerAnswer answer = assemble(job, &assembled, error);
    bool is_read = answer == WG_ANSWERED && job->reads_cubin &&
                   wg_cubin_listing(assembled.product.items, assembled.product.count, job->sm, listing);
    if (answer == WG_ANSWERED && !is_read)
        answer = disassemble(nvdisasm, job->sm, &assembled.product, listing, error);
    if (answer == WG_ANSWERED)
        wg_cache_put(key, listing);
    wg_tool_result_free(&assembled);
    return answer;
}

// nvdisasm is required even where it will not run, so that exactness does not hang on a kernel's
// instructions.
static WgAssemblerAnswer list(const Job *job, WgText *listing, WgError *error) {
    WgPath nvdisasm;
    if (!wg_tool_find("nvdisasm", &nvdisasm))
        return missing("nvdisasm", error);
    WgCacheKey key = job->key;
    wg_cache_key_add_program(&key, nvdisasm.text);
    if (job->reads_cubin)
        wg_cache_key_add(&key, WG_CUBIN_READER, sizeof WG_CUBIN_READER);
    if (wg_cache_get(key, listing))
        return WG_ANSWERED;
    int lock = wg_cache_lock(key);
    WgAssemblerAnswer answer =
        wg_cache_get(key, listing) ? WG_ANSWERED : make_listing(job, &nvdisasm, key, listing, error);
    wg_cache_unlock(lock);
    return answer;
}

WgAssemblerAnswer wg_assembler_listing(const WgModule *module, const WgFunction *kernel,
                                       const WgPtxSource *source, const WgTarget *target, WgText *listing,
                                       WgError *error) {
    Job job = {0};
    WgAssemblerAnswer answer = prepare(&job, module, kernel, source, target, error);
    if (answer == WG_ANSWERED)
        answer = list(&job, listing, error);
    free_job(&job);
    return answer;
}

// The number just before the first `words` of the text, or 0.
static uint32_t number_before(const char *text, const char *words) {
    const char *start = strstr(text, words);
    if (!start)
        return 0;
    while (start > text && start[-1] >= '0' && start[-1] <= '9')
        start--;
    return (uint32_t)strtoul(start, NULL, 10);
}

// "0 bytes stack frame, 0 bytes spill stores ... Used 17 registers, used 1 barriers, 8 bytes cumulative stack
// size"
static WgResources read_resources(const char *report) {
    const char *entry = strstr(report, "Compiling entry function");
    if (!entry)
        return (WgResources){0};
    uint32_t frame = number_before(entry, " bytes stack frame");
    uint32_t stack = number_before(entry, " bytes cumulative stack size");
    return (WgResources){true, number_before(entry, " registers"), WG_MAX(frame, stack),
                         number_before(entry, " barriers")};
}

bool wg_kernel_resources(const WgModule *module, const WgFunction *kernel, const WgTarget *target,
                         WgResources *resources, WgError *error) {
    Job job = {0};
    WgToolResult result = {0};
    WgAssemblerAnswer answer = prepare(&job, module, kernel, kernel->source, target, error);
    if (answer == WG_ANSWERED && !wg_cache_get(job.key, &result.output))
        answer = assemble(&job, &result, error);
    *resources = answer == WG_ANSWERED ? read_resources(wg_text_string(&result.output)) : (WgResources){0};
    wg_tool_result_free(&result);
    free_job(&job);
    return answer != WG_ANSWER_OUT_OF_MEMORY || wg_out_of_memory(error);
}

// A virtual architecture makes ptxas stop after its checks.
static WgAssemblerAnswer verify(Job *job, WgError *error) {
    if (!wg_tool_find("ptxas", &job->ptxas))
        return WG_NO_ANSWER;
    copy_ptx(job, job->source, NULL);
    add_argument(job, job->ptxas.text);
    add_argument(job, wg_arena_printf(&job->arena, "-arch=compute%s", strchr(job->source->target, '_')));
    WgAssemblerAnswer answer = end_arguments(job);
    WgToolResult result = {0};
    if (answer == WG_ANSWERED && !wg_cache_get(job->key, &result.output) &&
        wg_tool_run(job->arguments.items, job->ptx.items, job->ptx.count, &result, error)) {
        const char *rejection = find_rejection(wg_text_string(&result.output));
        if (result.succeeded) {
            wg_text_add(&result.output, "valid\n");
            wg_cache_put(job->key, &result.output);
        } else if (rejection) {
            answer = rejected(job, rejection, error);
        }
    }
    wg_tool_result_free(&result);
    return answer;
}

bool wg_assembler_verify(const WgModule *module, WgError *error) {
    const WgPtxSource *source = NULL;
    for (uint32_t f = 0; f < module->function_count; f++) {
        const WgFunction *function = module->functions[f];
        if (!function->has_body || function->source == source)
            continue;
        source = function->source;
        Job job = {.module = module, .source = source, .sm = source->sm};
        WgAssemblerAnswer answer = verify(&job, error);
        free_job(&job);
        if (answer == WG_ANSWER_OUT_OF_MEMORY)
            return wg_out_of_memory(error);
        if (answer == WG_PTX_REJECTED)
            return false;
    }
    return true;
}
