#include "cli/output.h"

#include "base/file.h"
#include "cli/commands.h"
#include "layout/advise.h"
#include "report/html.h"
#include "report/sarif.h"
#include "report/text.h"
#include "results/conflicts.h"
#include "results/finish.h"
#include "results/json.h"

#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KEY_JSON = 0x700, KEY_HTML, KEY_SARIF, KEY_FAIL_ON, KEY_SUPPRESSIONS, KEY_COLOUR, KEY_ALL };
enum { NARROWEST_TERMINAL = 60, WIDEST_PARAGRAPH = 120 };

// ---- Options ----

// Gives 0 or an errno value. Reports are written beside their path and renamed, so the folder decides. Only
// trying tells: permissions say nothing of /proc, or to root.
static int try_writing(const char *path) {
    struct stat status;
    char target[PATH_MAX], *probe;
    if (!stat(path, &status)) {
        if (S_ISDIR(status.st_mode))
            return EISDIR;
        if (access(path, W_OK))
            return errno;
        if (!S_ISREG(status.st_mode))
            return 0;
        path = realpath(path, target) ? target : path;
    }
    if (!*path || asprintf(&probe, "%s.XXXXXX.draft", path) < 0)
        return *path ? ENOMEM : ENOENT;
    int descriptor = mkstemps(probe, strlen(".draft")), cause = descriptor < 0 ? errno : 0;
    if (descriptor >= 0) {
        close(descriptor);
        unlink(probe);
    }
    free(probe);
    return cause;
}

static bool is_source(const char *path) {
    static const char *const suffixes[] = {".cu", ".cuh", ".ptx", ".cpp", ".h"};
    const char *suffix = strrchr(path, '.');
    for (size_t i = 0; suffix && i < sizeof suffixes / sizeof *suffixes; i++)
        if (!strcmp(suffix, suffixes[i]))
            return true;
    return false;
}

// What an existing file is, if a forgotten argument is likelier than the wish to lose it; otherwise NULL.
static const char *kind_to_keep(const char *path, bool replaces_runs) {
    char start[16] = "";
    struct stat status;
    FILE *file = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "r") : NULL;
    if (!file)
        return NULL;
    size_t size = fread(start, 1, sizeof start - 1, file);
    fclose(file);
    if (size >= SELFMAG && !memcmp(start, ELFMAG, SELFMAG))
        return "a program";
    return !replaces_runs && *start == '{' && strstr(start, "\"format\"") ? "a saved run" : NULL;
}

const char *wg_accept_path(const char *option, const char *path) {
    const char *kind = is_source(path) ? "a source" : kind_to_keep(path, !strcmp(option, "--json"));
    if (kind)
        exit(wg_command_fail("%s takes the file to write, and %s looks like %s", option, path, kind));
    int cause = try_writing(path);
    if (cause)
        exit(wg_command_fail("cannot write %s: %s", path, strerror(cause)));
    return path;
}

WgColourChoice wg_accept_colour(const char *word) {
    static const char *const words[] = {"auto", "always", "never"};
    for (WgColourChoice choice = WG_COLOUR_AUTO; choice <= WG_COLOUR_NEVER; choice++)
        if (!strcmp(word, words[choice]))
            return choice;
    exit(wg_command_fail("--color takes auto, always or never, not `%s`", word));
}

static error_t parse_text_option(int key, char *argument, struct argp_state *state) {
    WgOutputOptions *options = state->input;
    WgError error;
    switch (key) {
    case KEY_COLOUR: options->colour = wg_accept_colour(argument); return 0;
    case KEY_SUPPRESSIONS:
        if (!wg_suppressions_read(&options->suppressions, argument, &error))
            exit(wg_command_fail("%s", error.message));
        return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option text_options[] = {
    {"suppressions", KEY_SUPPRESSIONS, "FILE", 0,
     "Hide the findings that its patterns match; may be repeated", 0},
    {"color", KEY_COLOUR, "WHEN", 0, "Colour the text: auto (the default), always or never", 0},
    {0},
};

const struct argp wg_text_output_argp = {.options = text_options, .parser = parse_text_option};

static bool is_same(const char *path, const char *other) {
    return path && other && !strcmp(path, other) && strcmp(path, "/dev/null") != 0;
}

static error_t parse_option(int key, char *argument, struct argp_state *state) {
    WgOutputOptions *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT: state->child_inputs[0] = options; return 0;
    case ARGP_KEY_SUCCESS:
        if (is_same(options->json, options->html) || is_same(options->json, options->sarif) ||
            is_same(options->html, options->sarif))
            exit(wg_command_fail("--json, --html and --sarif each need a file of their own"));
        return 0;
    case KEY_JSON: options->json = wg_accept_path("--json", argument); return 0;
    case KEY_HTML: options->html = wg_accept_path("--html", argument); return 0;
    case KEY_SARIF: options->sarif = wg_accept_path("--sarif", argument); return 0;
    case KEY_ALL: options->in_full = true; return 0;
    case KEY_FAIL_ON:
        options->fail_on_warning = !strcmp(argument, "warning");
        if (!options->fail_on_warning && strcmp(argument, "error") != 0)
            exit(wg_command_fail("--fail-on takes warning or error, not `%s`", argument));
        return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option option_list[] = {
    {"json", KEY_JSON, "FILE", 0, "Save the whole record, for `report`, `diff` and other programs", 0},
    {"html", KEY_HTML, "FILE", 0, "Write one offline page to explore", 0},
    {"sarif", KEY_SARIF, "FILE", 0, "Write SARIF 2.1.0, for code scanning", 0},
    {"fail-on", KEY_FAIL_ON, "LEVEL", 0,
     "Exit with 1 for a finding of this level: warning, or error (the default)", 0},
    {"all", KEY_ALL, NULL, 0, "Print every kernel and finding in full, however many", 0},
    {0},
};

static const struct argp_child children[] = {{.argp = &wg_text_output_argp}, {0}};
const struct argp wg_output_argp = {.options = option_list, .parser = parse_option, .children = children};

// ---- Reports ----

WgTerminal wg_terminal_for(FILE *stream, WgColourChoice colour) {
    const char *kind = getenv("TERM"), *no_colour = getenv("NO_COLOR");
    bool is_capable =
        isatty(fileno(stream)) && !(kind && !strcmp(kind, "dumb")) && !(no_colour && *no_colour);
    WgTerminal terminal = {.colour = colour == WG_COLOUR_ALWAYS || (colour == WG_COLOUR_AUTO && is_capable)};
    struct winsize size;
    if (!ioctl(fileno(stream), TIOCGWINSZ, &size) && size.ws_col >= NARROWEST_TERMINAL)
        terminal.columns = size.ws_col < WIDEST_PARAGRAPH ? size.ws_col : WIDEST_PARAGRAPH;
    return terminal;
}

bool wg_terminal_flush(WgTerminal *terminal, FILE *stream) {
    bool is_whole = !terminal->text.failed;
    fputs(wg_text_string(&terminal->text), stream);
    fflush(stream);
    wg_text_free(&terminal->text);
    return is_whole;
}

void wg_output_start(WgRecord *record) {
    static char folder[PATH_MAX];
    record->folder = getcwd(folder, sizeof folder);
}

bool wg_output_prepare(const WgOutputOptions *options, WgRecord *record, WgError *error) {
    return wg_record_finish(record, error) && wg_layout_advise(record, error) &&
           (wg_record_apply_advice(record) || wg_out_of_memory(error)) &&
           wg_record_suppress(record, &options->suppressions, error);
}

static bool print_text(const WgOutputOptions *options, const WgRecord *record, WgError *error) {
    WgTerminal terminal = wg_terminal_for(stderr, options->colour);
    wg_terminal_end_line(&terminal);
    wg_report_text(&terminal, record, options->in_full);
    return wg_terminal_flush(&terminal, stderr) || wg_out_of_memory(error);
}

static bool write_document(const char *path, void (*render)(WgText *, const WgRecord *),
                           const WgRecord *record, WgError *error) {
    if (!path)
        return true;
    WgText document = {0};
    render(&document, record);
    bool written = document.failed ? wg_out_of_memory(error)
                                   : wg_file_replace(path, document.items, document.count, error);
    wg_text_free(&document);
    return written;
}

static WgExitStatus verdict(const WgOutputOptions *options, const WgRecord *record) {
    if (wg_record_was_refused(record))
        return WG_EXIT_UNCHECKED;
    bool found = wg_record_count_findings(record, WG_SEVERITY_ERROR) ||
                 (options->fail_on_warning && wg_record_count_findings(record, WG_SEVERITY_WARNING));
    return found || record->program_exit || !wg_record_is_complete(record) ? WG_EXIT_FOUND : WG_EXIT_CLEAN;
}

int wg_output_deliver(const WgOutputOptions *options, const WgRecord *record, bool with_text) {
    WgError error;
    bool done = (!with_text || print_text(options, record, &error)) &&
                (!options->json || wg_record_save(record, options->json, &error)) &&
                write_document(options->sarif, wg_report_sarif, record, &error) &&
                write_document(options->html, wg_report_html, record, &error);
    return done ? (int)verdict(options, record) : wg_command_fail("%s", error.message);
}

int wg_output_finish(const WgOutputOptions *options, WgRecord *record) {
    WgError error;
    return wg_output_prepare(options, record, &error) ? wg_output_deliver(options, record, true)
                                                      : wg_command_fail("%s", error.message);
}
