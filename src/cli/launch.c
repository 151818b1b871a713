// `warpgrind launch`: one kernel of a .ptx or .cu file, with no host code.
#include "base/file.h"
#include "cli/commands.h"
#include "cli/compile.h"
#include "cli/destination.h"
#include "cli/output.h"
#include "cli/settings.h"
#include "host/launch/job.h"
#include "isa/ptx/bounds.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { KERNEL = 0x400, GRID, BLOCK, CLUSTER, SHARED, COOPERATIVE, ARGUMENT, SEED, PRINT, SAVE };

typedef struct Options {
    WgSettings settings;
    WgOutputOptions output;
    WgJob job;
    WG_VEC(char *) words; // the files, then nvcc's flags
    size_t file_count;
    WG_VEC(const char *) arguments;
    WG_VEC(WgBufferOutput) outputs;
} Options;

// ---- The command line ----

static const struct argp_option launch_options[] = {
    {"kernel", KERNEL, "NAME", 0, "The kernel, by name or glob; needed if there are several", 0},
    {"grid", GRID, "X[,Y,Z]", 0, "Blocks in the grid (default 1)", 0},
    {"block", BLOCK, "X[,Y,Z]", 0, "Threads in a block (default: the size that the kernel requires)", 0},
    {"cluster", CLUSTER, "X[,Y,Z]", 0, "Blocks in a cluster (default: the kernel's own)", 0},
    {"shared", SHARED, "BYTES", 0, "Dynamic shared memory for each block", 0},
    {"cooperative", COOPERATIVE, NULL, 0, "Let the whole grid synchronise", 0},
    {"arg", ARGUMENT, "VALUE", 0, "The kernel's next argument; see below", 0},
    {"seed", SEED, "N", 0, "Seed for random buffers (default 0)", 0},
    {"print", PRINT, "N", 0,
     "After the run, print the buffer of the Nth argument (from 1), an element a line", 0},
    {"save", SAVE, "N=FILE", 0, "Save that buffer: as NumPy's if FILE ends in .npy, else as bare bytes", 0},
    {0},
};

// Gives what follows the number, or NULL.
static const char *read_number(const char *text, uint64_t most, uint64_t *number) {
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !errno && *number <= most ? end : NULL;
}

static error_t parse_number(const char *option, const char *text, uint64_t *number) {
    const char *rest = read_number(text, UINT64_MAX, number);
    return rest && !*rest ? 0 : wg_command_fail("--%s takes a whole number, not `%s`", option, text);
}

static error_t parse_extents(const char *option, const char *text, WgDim3 *extents) {
    uint64_t values[] = {1, 1, 1};
    const char *rest = read_number(text, UINT32_MAX, &values[0]);
    for (int i = 1; i < 3 && rest && *rest == ','; i++)
        rest = read_number(rest + 1, UINT32_MAX, &values[i]);
    if (!rest || *rest || !values[0] || !values[1] || !values[2])
        return wg_command_fail("--%s takes one to three positive numbers, such as 32,8, not `%s`", option,
                               text);
    *extents = (WgDim3){values[0], values[1], values[2]};
    return 0;
}

static error_t check_pushed(bool pushed) {
    return pushed ? 0 : wg_command_fail("out of memory");
}

static error_t parse_output(Options *options, const char *text, bool saves) {
    uint64_t number;
    const char *rest = read_number(text, UINT32_MAX, &number);
    if (!rest || !number || *rest != (saves ? '=' : '\0'))
        return wg_command_fail("--%s takes an argument's number, from 1%s, not `%s`",
                               saves ? "save" : "print", saves ? ", and a file, as in 2=out.npy" : "", text);
    WgBufferOutput output = {number, saves ? wg_accept_path(WG_FORMAT_BUFFER, rest + 1) : NULL};
    return check_pushed(WG_PUSH(&options->outputs, output));
}

static error_t parse_option(int key, char *text, struct argp_state *state) {
    Options *options = state->input;
    WgLaunchRequest *request = &options->job.request;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->settings;
        state->child_inputs[1] = &options->output;
        return 0;
    case KERNEL: options->job.kernel = text; return 0;
    case GRID: return parse_extents("grid", text, &request->grid);
    case BLOCK: return parse_extents("block", text, &request->block);
    case CLUSTER: return parse_extents("cluster", text, &request->cluster);
    case SHARED:
        options->job.shared_given = true;
        return parse_number("shared", text, &request->dynamic_shared_bytes);
    case COOPERATIVE: request->cooperative = true; return 0;
    case ARGUMENT: return check_pushed(WG_PUSH(&options->arguments, text));
    case SEED: return parse_number("seed", text, &options->job.seed);
    case PRINT:
    case SAVE: return parse_output(options, text, key == SAVE);
    case ARGP_KEY_ARG:
        options->file_count += !state->quoted || !options->file_count;
        return check_pushed(WG_PUSH(&options->words, text));
    case ARGP_KEY_NO_ARGS: argp_error(state, "name a .ptx or .cu file"); return EINVAL;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_child children[] = {
    {&wg_settings_argp, 0, "Running:", 1}, {&wg_output_argp, 0, NULL, 2}, {0}};

static const struct argp parser = {
    .options = launch_options,
    .parser = parse_option,
    .args_doc = "FILE.ptx...\nFILE.cu [-- NVCC FLAG...]",
    .doc = "Runs one kernel on the CPU, with no host code, and reports its bank conflicts and its faults in "
           "shared "
           "memory.\vGive --arg once for each parameter:\n"
           "  256  -1  0.5  f16:0.5   a number; 0 is also a null pointer\n"
           "  'f32[65536]'            a zeroed buffer; 'f32[256,256]' is the same\n"
           "  'f32[256]=random'       seeded, from -1 to 1; integers take any value\n"
           "  'i32[256]=random:0..9'  seeded, in this range\n"
           "  'i32[256]=iota'         0, 1, 2 ...; also '=7' and '={1,2,3}'\n"
           "  @a.npy  'f32[]=@a.bin'  read from a NumPy file, or from bare bytes\n"
           "  '{f32[256], i32:7}'     a struct\n"
           "  'tensormap(f16[256,512], box=[64,32], swizzle=64)'\n"
           "Types: i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64 e4m3 e5m2.\n\n"
           "Exit status: 0 nothing at or above --fail-on; 1 such a finding, or the kernel failed; 2 could "
           "not check.",
    .children = children,
};

// ---- The PTX ----

static bool compile(Options *options, WgPtxSource *source, WgText *text, WgArena *arena, WgError *error) {
    WgCompilation compilation = {.words = options->words.items, .count = options->words.count};
    if (options->file_count > 1)
        return WG_FAIL(error, "`launch` compiles one source; nvcc's flags go after `--`");
    compilation.arch = wg_compile_arch(options->settings.arch, compilation.words, compilation.count, error);
    if (!compilation.arch)
        return false;
    options->settings.arch = compilation.arch->name;
    source->name = wg_arena_printf(arena, "%s.ptx", compilation.words[0]);
    return source->name ? wg_compile_ptx(&compilation, text, error) : wg_out_of_memory(error);
}

static bool read_source(Options *options, size_t index, WgPtxSource *source, WgArena *arena, WgError *error) {
    WgText text = {0};
    source->name = options->words.items[index];
    bool ok;
    if (wg_is_source_file(source->name))
        ok = compile(options, source, &text, arena, error);
    else if (options->words.count > options->file_count)
        ok = WG_FAIL(error, "%s needs no compiling, so nothing can follow `--`", source->name);
    else
        ok = wg_file_read(source->name, WG_PTX_MAX_TEXT, &text, error);
    source->size = text.count;
    source->text = ok ? wg_arena_copy(arena, text.items, text.count, 1) : NULL;
    wg_text_free(&text);
    return ok && (source->text || wg_out_of_memory(error));
}

static bool read_sources(Options *options, WgArena *arena, WgError *error) {
    WgPtxSource *sources = wg_arena_alloc(arena, options->file_count, sizeof *sources);
    if (!sources)
        return wg_out_of_memory(error);
    options->job.sources = sources;
    options->job.source_count = options->file_count;
    for (size_t i = 0; i < options->file_count; i++)
        if (!read_source(options, i, &sources[i], arena, error))
            return false;
    return true;
}

// ---- The run ----

static WgDevice *_Atomic running_device;

static void interrupt(int signal) {
    (void)signal;
    wg_device_interrupt(running_device);
}

// The first Ctrl-C ends the launch and leaves a report; the second ends the command.
static void catch_interrupts(WgDevice *device) {
    running_device = device;
    struct sigaction action = {.sa_handler = device ? interrupt : SIG_DFL, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static int run_job(Options *options, WgDevice *device) {
    WgJob *job = &options->job;
    job->arguments = options->arguments.items;
    job->argument_count = options->arguments.count;
    job->outputs = options->outputs.items;
    job->output_count = options->outputs.count;
    WgRecord record = {0};
    WgOutcome outcome;
    WgText help = {0};
    WgError error;
    wg_output_start(&record);
    catch_interrupts(device);
    bool ran = wg_job_run(job, device, &record, &outcome, &help, &error);
    catch_interrupts(NULL);
    int status =
        ran ? wg_output_finish(&options->output, &record)
            : wg_command_fail("%s%s%s", error.message, help.count ? "\n" : "", wg_text_string(&help));
    wg_text_free(&help);
    wg_record_free(&record);
    return status;
}

static int run_options(Options *options) {
    WgArena arena = {0};
    WgError error;
    WgDevice *device =
        read_sources(options, &arena, &error) ? wg_device_open(&options->settings, NULL, &error) : NULL;
    int status = device ? run_job(options, device) : wg_command_fail("%s", error.message);
    if (device)
        wg_device_close(device);
    wg_arena_free(&arena);
    return status;
}

int wg_launch_command(int argc, char **argv) {
    Options options = {.job.request.grid = {1, 1, 1}};
    int status = argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &options) ? WG_EXIT_UNCHECKED
                                                                                : run_options(&options);
    wg_suppressions_free(&options.output.suppressions);
    free((void *)options.words.items);
    free((void *)options.arguments.items);
    free(options.outputs.items);
    return status;
}
