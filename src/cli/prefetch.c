#include "cli/prefetch.h"

#include "base/bits.h"
#include "base/demangle.h"
#include "cli/executable.h"
#include "device/device.h"
#include "lower/access.h"
#include "preload/image.h"

#include <fcntl.h>
#include <gelf.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_KERNELS = 8, ANY_SM = 999 };

// The process ends when the work does, and frees nothing.
typedef struct Prefetch {
    unsigned sm;
    const char *pattern;
    int kernels_left; // each takes a processor that the program is unlikely to use yet
    WgArena arena;
} Prefetch;

static pid_t fork_to_die_with_parent(void) {
    pid_t process = fork();
    if (!process)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return process;
}

static bool is_wanted(Prefetch *prefetch, const WgModule *module, const WgFunction *function) {
    if (!function->is_kernel || !function->has_body)
        return false;
    const char *name = wg_demangle(function->name, &prefetch->arena);
    bool *reached = wg_arena_alloc(&prefetch->arena, module->function_count, sizeof *reached);
    return name && reached &&
           (!prefetch->pattern || wg_kernel_name_matches(function->name, name, prefetch->pattern)) &&
           wg_module_reach(module, function, reached) && wg_uses_shared_memory(module, reached);
}

static void prefetch_binary(Prefetch *prefetch, const char *bytes, size_t size) {
    WgImage image = {.holder = "", .name = "", .sm = prefetch->sm ? prefetch->sm : ANY_SM};
    WgError ignored;
    const WgModule *module = wg_image_add_bytes(&image, bytes, size, &ignored)
                                 ? wg_module_parse(image.sources.items, image.sources.count, &ignored)
                                 : NULL;
    for (uint32_t f = 0; module && f < module->function_count && prefetch->kernels_left; f++) {
        const WgFunction *kernel = module->functions[f];
        if (!is_wanted(prefetch, module, kernel))
            continue;
        prefetch->kernels_left--;
        WgTarget target = {.sm = prefetch->sm ? prefetch->sm : kernel->source->sm,
                           .ptxas_flags = image.ptxas_flags,
                           .reads_cubin = wg_fast_paths() & WG_FAST_CUBIN};
        if (!fork_to_die_with_parent())
            _exit(wg_assembler_listing(module, kernel, kernel->source, &target, &(WgText){0}, &ignored));
    }
}

// The fat binaries of all files lie one after the other.
static void prefetch_section(Prefetch *prefetch, const Elf_Data *section) {
    const uint32_t magic = WG_FATBIN_MAGIC;
    const char *at = section->d_buf, *end = at + section->d_size;
    for (; prefetch->kernels_left && (at = memmem(at, end - at, &magic, sizeof magic)); at += sizeof magic)
        prefetch_binary(prefetch, at, end - at);
}

static void prefetch_file(Prefetch *prefetch, const char *program) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(open(program, O_RDONLY | O_CLOEXEC), ELF_C_READ_MMAP, NULL);
    for (Elf_Scn *section = NULL; (section = wg_next_fatbin_section(elf, section));) {
        const Elf_Data *data = elf_getdata(section, NULL);
        if (data && data->d_buf)
            prefetch_section(prefetch, data);
    }
}

pid_t wg_prefetch_start(const char *program, unsigned sm, const WgSettings *settings) {
    cpu_set_t processors;
    if (settings->disabled_checks >> WG_FINDING_BANK_CONFLICT & 1 ||
        sched_getaffinity(0, sizeof processors, &processors))
        return -1;
    pid_t process = fork_to_die_with_parent();
    if (process)
        return process;
    Prefetch prefetch = {.sm = sm,
                         .pattern = settings->kernel_pattern,
                         .kernels_left = WG_MIN(CPU_COUNT(&processors) - 1, MOST_KERNELS)};
    prefetch_file(&prefetch, program);
    while (wait(NULL) > 0)
        continue;
    _exit(0);
}

void wg_prefetch_stop(pid_t process) {
    if (process > 0 && !kill(process, SIGKILL))
        waitpid(process, NULL, 0);
}
