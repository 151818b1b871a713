#include "cli/output.h"

#include "advice/layout/advise.h"
#include "base/file.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "results/finish/conflicts.h"
#include "results/finish/finish.h"
#include "results/finish/groups.h"
#include "results/python/python.h"
#include "results/record/json.h"
#include "results/render/html.h"
#include "results/render/sarif.h"
#include "results/render/text.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    KEY_JSON = 0x700,
    KEY_HTML,
    KEY_SARIF,
    KEY_FAIL_ON,
    KEY_SUPPRESSIONS,
    KEY_COLOUR,
    KEY_ALL,
    KEY_NO_TEXT
};
enum { NARROWEST_TERMINAL = 60, WIDEST_PARAGRAPH = 120 };

// ---- Options ----

WgColourChoice wg_accept_colour(const char *word) {
    static const char *const words[] = {"auto", "always", "never"};
    for (WgColourChoice choice = WG_COLOUR_AUTO; choice <= WG_COLOUR_NEVER; choice++)
        if (!strcmp(word, words[choice]))
            return choice;
    exit(wg_command_fail("--color takes auto, always or never, not `%s`", word));
}

WgSeverity wg_accept_severity(const char *word) {
    for (WgSeverity severity = 0; severity < WG_SEVERITY_COUNT; severity++)
        if (!strcmp(word, wg_severity_name(severity)))
            return severity;
    exit(wg_command_fail("--fail-on takes note, warning or error, not `%s`", word));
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

static error_t parse_option(int key, char *argument, struct argp_state *state) {
    WgOutputOptions *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = options;
        options->fail_on = WG_SEVERITY_ERROR;
        return 0;
    case ARGP_KEY_SUCCESS:
        if (wg_destinations_clash(options->json, options->html) ||
            wg_destinations_clash(options->json, options->sarif) ||
            wg_destinations_clash(options->html, options->sarif))
            exit(wg_command_fail("--json, --html and --sarif each need a file of their own"));
        return 0;
    case KEY_JSON: options->json = wg_accept_path(WG_FORMAT_JSON, argument); return 0;
    case KEY_HTML: options->html = wg_accept_path(WG_FORMAT_HTML, argument); return 0;
    case KEY_SARIF: options->sarif = wg_accept_path(WG_FORMAT_SARIF, argument); return 0;
    case KEY_NO_TEXT: options->without_text = true; return 0;
    case KEY_ALL: options->in_full = true; return 0;
    case KEY_FAIL_ON: options->fail_on = wg_accept_severity(argument); return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option option_list[] = {
    {"json", KEY_JSON, "FILE", 0, "Save the whole record, for `report`, `diff` and other programs", 0},
    {"html", KEY_HTML, "FILE", 0, "Write one offline page to explore", 0},
    {"sarif", KEY_SARIF, "FILE", 0, "Write SARIF 2.1.0, for code scanning", 0},
    {"fail-on", KEY_FAIL_ON, "LEVEL", 0,
     "Exit with 1 for a finding of this level: note, warning, or error (the default)", 0},
    {"all", KEY_ALL, NULL, 0,
     "Print every kernel and finding in full, however many, and those that are suppressed by default", 0},
    {"no-text", KEY_NO_TEXT, NULL, 0, "Only write the files above, and print no report", 0},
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

static void do_nothing(int signal) {
    (void)signal;
}

// The write then fails instead. Unlike SIG_IGN, a handler is not inherited by the user's program.
static void survive(int signal) {
    struct sigaction action;
    if (!sigaction(signal, NULL, &action) && action.sa_handler == SIG_DFL)
        sigaction(signal, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL);
}

void wg_output_start(WgRecord *record) {
    survive(SIGPIPE);
    survive(SIGXFSZ);
    static char folder[PATH_MAX];
    record->folder = getcwd(folder, sizeof folder);
}

bool wg_output_prepare(const WgOutputOptions *options, WgRecord *record, WgError *error) {
    record->wants_declarations = options->json || options->html;
    return wg_record_finish(record, error) && wg_layout_advise(record, error) &&
           ((wg_record_advise_in_python(record) && wg_record_apply_advice(record) &&
             wg_record_word_in_python(record)) ||
            wg_out_of_memory(error)) &&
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
    WgText document = {0};
    render(&document, record);
    bool written = document.failed ? wg_out_of_memory(error)
                                   : wg_file_replace(path, document.items, document.count, error);
    wg_text_free(&document);
    return written;
}

// The path is checked again, since the program may have put its own results there.
static bool save(WgFileFormat format, const char *path, const WgRecord *record, WgError *error) {
    if (!path)
        return true;
    if (!wg_destination_check(format, path, error))
        return false;
    if (format == WG_FORMAT_JSON)
        return wg_record_save(record, path, error);
    return write_document(path, format == WG_FORMAT_HTML ? wg_report_html : wg_report_sarif, record, error);
}

static WgExitStatus verdict(const WgOutputOptions *options, const WgRecord *record) {
    if (wg_record_was_refused(record))
        return WG_EXIT_UNCHECKED;
    bool found = false;
    for (WgSeverity severity = options->fail_on; severity < WG_SEVERITY_COUNT; severity++)
        found |= wg_record_count_findings(record, severity) > 0;
    return found || record->program_exit || !wg_record_is_complete(record) ? WG_EXIT_FOUND : WG_EXIT_CLEAN;
}

// The files come first, since the text's reader may never take it all. One failure stops nothing else.
int wg_output_deliver(const WgOutputOptions *options, WgRecord *record, bool with_text) {
    if (!wg_record_group(record))
        return wg_command_fail("out of memory");
    WgError errors[4];
    size_t failures = 0;
    failures += !save(WG_FORMAT_JSON, options->json, record, &errors[failures]);
    failures += !save(WG_FORMAT_SARIF, options->sarif, record, &errors[failures]);
    failures += !save(WG_FORMAT_HTML, options->html, record, &errors[failures]);
    failures += with_text && !print_text(options, record, &errors[failures]);
    for (size_t i = 0; i < failures; i++)
        wg_command_fail("%s", errors[i].message);
    return (int)(failures ? WG_EXIT_UNCHECKED : verdict(options, record));
}

int wg_output_finish(const WgOutputOptions *options, WgRecord *record) {
    WgError error;
    return wg_output_prepare(options, record, &error)
               ? wg_output_deliver(options, record, !options->without_text)
               : wg_command_fail("%s", error.message);
}
