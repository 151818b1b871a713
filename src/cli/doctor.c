// `warpgrind doctor`: what this machine has of the things that Warpgrind uses, and how to get the rest.
#include "base/bits.h"
#include "base/simd.h"
#include "cli/commands.h"
#include "cli/installation.h"
#include "cli/output.h"
#include "host/blas/openblas/openblas.h"
#include "host/gpu/driver.h"
#include "results/source/libclang.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NAME_COLUMNS = 11, STATE_COLUMNS = 9 };

// What was learnt about one thing. `cure` is empty when it is in order.
typedef struct Diagnosis {
    WgText words, cure;
    const char *trouble; // "missing", "broken"; NULL when it is in order
} Diagnosis;

// ---- NVIDIA's programs ----

static void add_quoted(WgText *text, const char *word) {
    wg_text_add(text, "'");
    for (; *word; word++)
        *word == '\'' ? wg_text_add(text, "'\\''") : wg_text_append(text, word, 1);
    wg_text_add(text, "'");
}

static void advise_fetching(Diagnosis *diagnosis) {
    WgPath script;
    WgError error;
    wg_text_add(&diagnosis->cure, "install a CUDA toolkit, version 12 or 13, and set CUDA_HOME to it");
    if (getenv("WARPGRIND_TOOLS")) {
        wg_text_add(&diagnosis->cure, "; while WARPGRIND_TOOLS is set, only its folders are searched");
    } else if (wg_installed_path("share/warpgrind/fetch_toolkit.py", &script, &error)) {
        wg_text_add(&diagnosis->cure, "; or fetch what is missing into your cache:\npython3 ");
        add_quoted(&diagnosis->cure, script.text);
    }
}

// Each of them prints "Cuda compilation tools, release 13.0, V13.0.88".
static bool ask_release(const WgPath *tool, unsigned *major, unsigned *minor) {
    WgToolResult result;
    WgError error;
    if (!wg_tool_run((const char *[]){tool->text, "--version", NULL}, NULL, 0, &result, &error))
        return false;
    const char *release = strstr(wg_text_string(&result.output), "release ");
    bool answered = result.succeeded && release && sscanf(release, "release %u.%u", major, minor) == 2;
    wg_tool_result_free(&result);
    return answered;
}

// Gives its major release, or 0.
static unsigned examine_tool(const char *name, unsigned oldest, Diagnosis *diagnosis) {
    WgPath tool;
    unsigned major = 0, minor = 0;
    if (!wg_tool_find(name, &tool)) {
        diagnosis->trouble = "missing";
    } else if (!ask_release(&tool, &major, &minor)) {
        diagnosis->trouble = "broken";
        wg_text_printf(&diagnosis->words, "%s does not answer --version", tool.text);
    } else {
        diagnosis->trouble = major < oldest ? "too old" : NULL;
        wg_text_printf(&diagnosis->words, "%u.%u, %s%s", major, minor, tool.text,
                       major * 100 + minor > WG_NEWEST_RELEASE * 100 + WG_NEWEST_MINOR_RELEASE
                           ? " (newer than any that Warpgrind was tested with)"
                           : "");
    }
    if (diagnosis->trouble)
        advise_fetching(diagnosis);
    return major;
}

static void examine_nvcc(Diagnosis *diagnosis) {
    examine_tool("nvcc", WG_OLDEST_RELEASE, diagnosis);
}

static void examine_assembler(Diagnosis *diagnosis) {
    examine_tool("ptxas", WG_OLDEST_RELEASE, diagnosis);
}

// It cannot read what a newer assembler writes.
static void examine_disassembler(Diagnosis *diagnosis) {
    Diagnosis assembler = {0};
    examine_tool("nvdisasm", examine_tool("ptxas", WG_OLDEST_RELEASE, &assembler), diagnosis);
    wg_text_free(&assembler.words);
    wg_text_free(&assembler.cure);
}

// Only nvcc knows which host compiler it will call, and whether it accepts that version.
static void examine_host_compiler(Diagnosis *diagnosis) {
    WgPath nvcc;
    WgToolResult result;
    WgError error;
    if (!wg_tool_find("nvcc", &nvcc) ||
        !wg_tool_run((const char *[]){nvcc.text, "-M", "-x", "cu", "/dev/null", NULL}, NULL, 0, &result,
                     &error)) {
        diagnosis->trouble = "unknown";
        wg_text_add(&diagnosis->words, "there is no nvcc to ask");
        return;
    }
    const char *output = wg_text_string(&result.output), *complaint = strstr(output, "#error ");
    complaint = complaint ? complaint : output;
    if (result.succeeded) {
        wg_text_add(&diagnosis->words, "nvcc accepts the host compiler");
    } else {
        diagnosis->trouble = "broken";
        wg_text_printf(&diagnosis->words, "nvcc says: %.*s", (int)strcspn(complaint, "\n"), complaint);
        wg_text_add(&diagnosis->cure, "`apt install g++`, or name one that nvcc supports in NVCC_CCBIN");
    }
    wg_tool_result_free(&result);
}

// ---- The rest ----

static void examine_installation(Diagnosis *diagnosis) {
    WgPath library;
    WgError error;
    if (wg_installed_path("lib/warpgrind/libcudart.so.13", &library, &error) &&
        (!access(library.text, R_OK) || WG_FAIL(&error, "%s: %s", library.text, strerror(errno)))) {
        wg_text_add(&diagnosis->words, library.text);
        return;
    }
    diagnosis->trouble = "missing";
    wg_text_add(&diagnosis->words, error.message);
    wg_text_add(&diagnosis->cure,
                "install Warpgrind again; move its whole tree or link to the command, but do "
                "not copy the command alone");
}

static void examine_addr2line(Diagnosis *diagnosis) {
    WgPath tool;
    if (wg_tool_find("addr2line", &tool)) {
        wg_text_add(&diagnosis->words, tool.text);
        return;
    }
    diagnosis->trouble = "missing";
    wg_text_add(&diagnosis->cure, "`apt install binutils`");
}

static void examine_libclang(Diagnosis *diagnosis) {
    WgLibclang clang;
    WgError error;
    if (wg_libclang_load(&clang, &error)) {
        wg_text_add(&diagnosis->words, clang.path);
        return;
    }
    diagnosis->trouble = "missing";
    wg_text_add(&diagnosis->cure, error.message);
}

static void examine_openblas(Diagnosis *diagnosis) {
    WgOpenblas openblas;
    WgError error;
    bool found = wg_openblas_load(&openblas, &error);
    wg_text_add(&diagnosis->words, found ? openblas.path : error.message);
    if (!found) {
        diagnosis->trouble = "missing";
        wg_text_add(&diagnosis->cure, WG_OPENBLAS_HELP);
    }
}

static void examine_driver(Diagnosis *diagnosis) {
    WgDriver driver;
    WgError error;
    const WgArch *arch = NULL;
    if (wg_driver_open(WG_DRIVER_LIBRARY, &driver, &error) && wg_driver_start(&driver, &error))
        arch = wg_driver_arch(&driver, &error);
    if (arch) {
        wg_text_printf(&diagnosis->words, "%s (%s), %s", arch->name, arch->family, wg_driver_path(&driver));
        return;
    }
    diagnosis->trouble = "missing";
    wg_text_add(&diagnosis->words, error.message);
    wg_text_add(&diagnosis->cure, "on a machine with an NVIDIA GPU, install its driver");
}

static void examine_processor(Diagnosis *diagnosis) {
    wg_text_printf(&diagnosis->words, "%s%s", wg_simd_name(wg_simd_level()),
                   getenv("WARPGRIND_SIMD") ? " (WARPGRIND_SIMD is set)" : "");
}

// ---- The command ----

typedef struct Subject {
    const char *name;
    void (*examine)(Diagnosis *diagnosis);
    bool required; // for `run` to check a source file with exact costs
    const char *loss;
} Subject;

static const Subject subjects[] = {
    {"runtime", examine_installation, true, "`run` and `fix` cannot start a program"},
    {"nvcc", examine_nvcc, true, ".cu files cannot be compiled; built programs and PTX still run"},
    {"g++", examine_host_compiler, true, NULL},
    {"ptxas", examine_assembler, true, "costs are counted as the PTX is written, and marked as not exact"},
    {"nvdisasm", examine_disassembler, true,
     "costs are counted as the PTX is written, and marked as not exact"},
    {"addr2line", examine_addr2line, false,
     "failed calls, and findings in library kernels, are not placed at a line of the host code"},
    {"libclang", examine_libclang, false, NULL},
    {"OpenBLAS", examine_openblas, false, "a program stops at its first matrix product of cuBLAS"},
    {"driver", examine_driver, false, "only --gpu and `calibrate` need it"},
    {"SIMD", examine_processor, false, NULL},
};

static void show_name(WgTerminal *terminal, WgInk ink, const char *name, size_t columns) {
    wg_terminal_add(terminal, ink, name);
    wg_terminal_spaces(terminal, columns - strlen(name));
}

static void show_diagnosis(WgTerminal *terminal, const Subject *subject, Diagnosis *diagnosis) {
    WgInk ink = !diagnosis->trouble ? WG_INK_HELP : subject->required ? WG_INK_ERROR : WG_INK_WARNING;
    show_name(terminal, WG_INK_BOLD, subject->name, NAME_COLUMNS);
    show_name(terminal, ink, diagnosis->trouble ? diagnosis->trouble : "ok", STATE_COLUMNS);
    WgText *words = &diagnosis->words;
    if (diagnosis->trouble && subject->loss)
        wg_text_printf(words, "%s%s", words->count ? "\n" : "", subject->loss);
    if (diagnosis->cure.count)
        wg_text_printf(words, "%shelp: %s", words->count ? "\n" : "", diagnosis->cure.items);
    wg_terminal_labelled(terminal, "", words);
    wg_text_free(&diagnosis->cure);
}

int wg_doctor_command(int argc, char **argv) {
    static const struct argp parser = {
        .doc =
            "Says which of the things that Warpgrind uses this machine has, and how to get the rest.\vExits "
            "with 1 when `run` cannot check a .cu file with exact costs.",
    };
    if (argp_parse(&parser, argc, argv, 0, NULL, NULL))
        return WG_EXIT_UNCHECKED;
    WgTerminal terminal = wg_terminal_for(stdout, WG_COLOUR_AUTO);
    terminal.columns = 0; // paths and commands stay whole, to be copied
    wg_terminal_paragraph(&terminal, "warpgrind " WG_VERSION);
    wg_terminal_end_line(&terminal);
    bool ready = true;
    for (const Subject *subject = subjects; subject < subjects + WG_COUNT(subjects); subject++) {
        Diagnosis diagnosis = {0};
        subject->examine(&diagnosis);
        ready &= !subject->required || !diagnosis.trouble;
        show_diagnosis(&terminal, subject, &diagnosis);
    }
    wg_terminal_end_line(&terminal);
    wg_terminal_paragraph(&terminal, ready ? "`warpgrind run` has all that it needs."
                                           : "`warpgrind run` lacks something; see above.");
    if (!wg_terminal_flush(&terminal, stdout))
        return wg_command_fail("out of memory");
    return ready ? WG_EXIT_CLEAN : WG_EXIT_FOUND;
}
