// error[race]: the headline in kernel(int*)
//   --> app.cu:9:3
//    |
//  9 |   tile[i] = x;
//    |   ^ a label
//    |
//    = a note
//    = help: the cure
#include "results/render/text/finding.h"

#include "banks/picture.h"
#include "base/bits.h"
#include "results/finish/finish.h"
#include "results/record/store.h"
#include "results/render/wording.h"
#include "results/source/files.h"

#include <stdio.h>
#include <string.h>

enum {
    TAB_COLUMNS = 4,
    MAX_LINE_BYTES = 240,
    MAX_LOCATIONS = 16,
    MAX_LINKS = 3,
    MAX_INSTANCES = 6,
    PICTURE_ROWS = 5
};

typedef struct Diagnostic {
    WgTerminal *terminal;
    const WgRecord *record;
    WgInk ink;
    int gutter; // columns of a line number
    bool in_full;
} Diagnostic;

static void frame(const Diagnostic *diagnostic, const char *mark) {
    wg_terminal_spaces(diagnostic->terminal, (size_t)diagnostic->gutter);
    wg_terminal_add(diagnostic->terminal, WG_INK_FRAME, mark);
}

static void empty_row(const Diagnostic *diagnostic) {
    frame(diagnostic, " |");
    wg_terminal_end_line(diagnostic->terminal);
}

static void show_place(const Diagnostic *diagnostic, const char *arrow, WgSourcePlace place) {
    WgText text = {0};
    wg_add_place(&text, place);
    frame(diagnostic, arrow);
    wg_terminal_take(diagnostic->terminal, WG_INK_PLAIN, &text);
    wg_terminal_end_line(diagnostic->terminal);
}

// ---- Source lines ----

// The part of a line that is shown, and the byte in it that a label points at.
typedef struct Excerpt {
    const char *start, *focus, *end;
    bool cut_before, cut_after;
} Excerpt;

static const char *character_start(const char *at) {
    while ((*at & 0xc0) == 0x80)
        at--;
    return at;
}

static Excerpt choose_excerpt(const char *line, size_t length, uint32_t column) {
    size_t indent = WG_MIN(strspn(line, " \t"), length);
    size_t focus = column > indent && column <= length ? column - 1 : indent;
    size_t start = length > MAX_LINE_BYTES && focus > MAX_LINE_BYTES / 2 ? focus - MAX_LINE_BYTES / 2 : 0;
    size_t end = WG_MIN(length, start + MAX_LINE_BYTES);
    return (Excerpt){character_start(line + start), character_start(line + focus),
                     character_start(line + end), start > 0, end < length};
}

static void add_code(WgText *text, const char *start, const char *end) {
    for (const char *tab; (tab = memchr(start, '\t', (size_t)(end - start))); start = tab + 1) {
        wg_add_harmless(text, start, (size_t)(tab - start));
        wg_text_printf(text, "%*s", TAB_COLUMNS, "");
    }
    wg_add_harmless(text, start, (size_t)(end - start));
}

// Gives the column of the place in what is shown.
static size_t lay_out_line(WgText *shown, const WgRecord *record, WgSourcePlace place) {
    size_t length;
    const char *line = wg_record_line(record, place, &length);
    if (!line)
        return 0;
    Excerpt excerpt = choose_excerpt(line, length, place.column);
    wg_text_add(shown, excerpt.cut_before ? "..." : "");
    add_code(shown, excerpt.start, excerpt.focus);
    size_t column = wg_display_width(wg_text_string(shown), shown->count);
    add_code(shown, excerpt.focus, excerpt.end);
    wg_text_add(shown, excerpt.cut_after ? "..." : "");
    return column;
}

static void show_label(const Diagnostic *diagnostic, size_t column, WgInk ink, const char *mark,
                       const char *label) {
    frame(diagnostic, " | ");
    wg_terminal_spaces(diagnostic->terminal, column);
    wg_terminal_add(diagnostic->terminal, ink, mark);
    wg_terminal_add(diagnostic->terminal, ink, label);
    wg_terminal_end_line(diagnostic->terminal);
}

// The compiler may have put the calls in another order than the text has.
static void add_call_number(WgText *text, uint32_t number) {
    if (number)
        wg_text_printf(text, " (call %u by this path, as compiled)", number);
}

// `words` introduce the first place, and the others stand beneath it.
static void show_chain_link(const Diagnostic *diagnostic, size_t column, const char *words, bool is_first,
                            WgSourcePlace place, uint32_t call_number) {
    WgText text = {0};
    wg_text_printf(&text, "%*s", (int)strlen(words), is_first ? words : "");
    wg_add_place(&text, place);
    add_call_number(&text, call_number);
    frame(diagnostic, " | ");
    wg_terminal_spaces(diagnostic->terminal, column + 2);
    wg_terminal_take(diagnostic->terminal, WG_INK_PLAIN, &text);
    wg_terminal_end_line(diagnostic->terminal);
}

static bool are_same_places(const WgSourcePlace *a, size_t count, const WgSourcePlace *b, size_t b_count) {
    for (size_t i = 0; count == b_count && i < count; i++)
        if (wg_compare_places(a[i], b[i]))
            return false;
    return count == b_count;
}

// Of a long chain, the function that the user called and the one that makes the access.
static void show_library_code(const Diagnostic *diagnostic, size_t column, WgInlineChain chain) {
    bool is_long = chain.count > MAX_LINKS && !diagnostic->in_full;
    for (size_t i = chain.count; i-- > 0;) {
        bool is_first = i + 1 == chain.count;
        if (is_first || !is_long)
            show_chain_link(diagnostic, column, "through ", is_first, chain.places[i], 0);
        else if (i == 0)
            show_chain_link(diagnostic, column, "    ... ", true, chain.places[i], 0);
    }
}

// Library code that the location above already showed is left out.
static void show_chain(const Diagnostic *diagnostic, size_t column, WgInlineChain chain,
                       WgInlineChain above) {
    if (!are_same_places(chain.places, chain.count, above.places, above.count))
        show_library_code(diagnostic, column, chain);
    for (size_t i = 0; i < chain.caller_count; i++)
        show_chain_link(diagnostic, column, "called from ", i == 0, chain.callers[i],
                        i + 1 == chain.caller_count ? chain.call_number : 0);
}

static void show_location(const Diagnostic *diagnostic, const WgFindingLocation *location,
                          const WgFindingLocation *previous, bool is_main) {
    WgSourcePlace place = location->place;
    WgText shown = {0};
    size_t column = lay_out_line(&shown, diagnostic->record, place);
    bool same_file = previous && !wg_compare_strings(previous->place.file, place.file);
    if (previous && !same_file) {
        empty_row(diagnostic);
        show_place(diagnostic, "::: ", place);
        empty_row(diagnostic);
    } else if (previous && place.line > previous->place.line + 1) {
        wg_terminal_add(diagnostic->terminal, WG_INK_FRAME, "...");
        wg_terminal_end_line(diagnostic->terminal);
    }
    if ((!same_file || place.line != previous->place.line) &&
        (shown.count || (location->label && place.line))) {
        char number[32];
        snprintf(number, sizeof number, "%*u |", diagnostic->gutter, place.line);
        wg_terminal_add(diagnostic->terminal, WG_INK_FRAME, number);
        wg_text_printf(&diagnostic->terminal->text, "%s%s\n", shown.count ? " " : "", wg_text_string(&shown));
    }
    if (location->label)
        show_label(diagnostic, column, is_main ? diagnostic->ink : WG_INK_FRAME, is_main ? "^ " : "- ",
                   location->label);
    show_chain(diagnostic, column, location->inlined, previous ? previous->inlined : (WgInlineChain){0});
    diagnostic->terminal->text.failed |= shown.failed;
    wg_text_free(&shown);
}

// The main location's file comes first, and within a file the lines are in order.
static bool comes_before(WgSourcePlace a, WgSourcePlace b, const char *main_file) {
    bool a_elsewhere = wg_compare_strings(a.file, main_file),
         b_elsewhere = wg_compare_strings(b.file, main_file);
    a.column = b.column = 0;
    return a_elsewhere != b_elsewhere ? b_elsewhere : wg_compare_places(a, b) < 0;
}

static void show_locations(Diagnostic *diagnostic, const WgFindingLocation *locations, size_t count) {
    const WgFindingLocation *sorted[MAX_LOCATIONS];
    count = WG_MIN(count, MAX_LOCATIONS);
    for (size_t i = 0; i < count; i++) {
        size_t at = i;
        for (; at && comes_before(locations[i].place, sorted[at - 1]->place, locations->place.file); at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = &locations[i];
        diagnostic->gutter = WG_MAX(diagnostic->gutter, snprintf(NULL, 0, "%u", locations[i].place.line));
    }
    if (!count || !locations->place.file)
        return;
    show_place(diagnostic, "--> ", locations->place);
    size_t length;
    if (count == 1 && !locations->label && !locations->inlined.count && !locations->inlined.caller_count &&
        !wg_record_line(diagnostic->record, locations->place, &length))
        return;
    empty_row(diagnostic);
    for (size_t i = 0; i < count; i++)
        show_location(diagnostic, sorted[i], i ? sorted[i - 1] : NULL, sorted[i] == locations);
    empty_row(diagnostic);
}

// ---- Beneath the source ----

static void show_note(const Diagnostic *diagnostic, const char *label, const char *words) {
    if (!words)
        return;
    frame(diagnostic, " = ");
    if (label)
        wg_terminal_add(diagnostic->terminal, WG_INK_HELP, label);
    wg_terminal_paragraph(diagnostic->terminal, words);
}

static void show_ptx(const Diagnostic *diagnostic, const char *ptx) {
    for (size_t length; ptx && *ptx; ptx += length + (ptx[length] == '\n')) {
        length = strcspn(ptx, "\n");
        wg_terminal_spaces(diagnostic->terminal, (size_t)diagnostic->gutter + 7);
        add_code(&diagnostic->terminal->text, ptx, ptx + length);
        wg_terminal_end_line(diagnostic->terminal);
    }
}

static void show_others(const Diagnostic *diagnostic, const WgFinding *finding) {
    WgText lines = {0}, instances = {0};
    if (finding->location_count > MAX_LOCATIONS) {
        wg_text_add(&lines, "and on ");
        wg_add_quantity(&lines, finding->location_count - MAX_LOCATIONS, "more line: ", "more lines: ");
        wg_add_lines(&lines, finding->locations + MAX_LOCATIONS, finding->location_count - MAX_LOCATIONS);
        show_note(diagnostic, NULL, wg_text_string(&lines));
    }
    if (finding->other_count) {
        wg_add_instances(&instances, finding, diagnostic->in_full ? SIZE_MAX : MAX_INSTANCES);
        show_note(diagnostic, NULL, wg_text_string(&instances));
    }
    diagnostic->terminal->text.failed |= lines.failed || instances.failed;
    wg_text_free(&lines);
    wg_text_free(&instances);
}

static void show_count(const Diagnostic *diagnostic, const WgFinding *finding) {
    if (wg_kind_info(finding->kind)->is_cost || finding->count < 2)
        return;
    WgText text = {0};
    wg_text_add(&text, "seen ");
    wg_add_quantity(&text, finding->count, "time", "times");
    unsigned most = wg_kind_info(finding->kind)->most_count;
    if (most && finding->count >= most)
        wg_text_add(&text, " or more");
    frame(diagnostic, " = ");
    wg_terminal_take(diagnostic->terminal, WG_INK_PLAIN, &text);
    wg_terminal_end_line(diagnostic->terminal);
}

static void show_picture(const Diagnostic *diagnostic, const WgFinding *finding) {
    const WgArch *arch = finding->site ? wg_record_arch(diagnostic->record, finding->kernel) : NULL;
    if (!arch || !wg_bank_cost(arch, &finding->site->patterns.worst.access).conflicts)
        return;
    WgPictureStyle style = {.indent = "    ",
                            .colour = diagnostic->terminal->colour,
                            .worst_phase = true,
                            .max_rows = PICTURE_ROWS,
                            .origin = finding->variable ? finding->variable->offset : 0};
    wg_terminal_end_line(diagnostic->terminal);
    wg_picture_text(&diagnostic->terminal->text, arch, &finding->site->patterns.worst.access, &style);
}

static WgInk show_kind(WgTerminal *terminal, const WgFinding *finding) {
    static const WgInk inks[WG_SEVERITY_COUNT] = {WG_INK_FRAME, WG_INK_WARNING, WG_INK_ERROR};
    WgInk ink = inks[finding->severity];
    WgText text = {0};
    wg_text_printf(&text, "%s[%s]", wg_severity_name(finding->severity), wg_finding_kind_name(finding->kind));
    wg_terminal_take(terminal, ink, &text);
    return ink;
}

static void show_headline(WgTerminal *terminal, WgInk ink, const WgFinding *finding) {
    WgText text = {0};
    wg_text_add(&text, ": ");
    wg_add_headline(&text, finding);
    wg_terminal_take(terminal, ink, &text);
}

void wg_show_finding(WgTerminal *terminal, const WgRecord *record, const WgFinding *finding,
                     bool with_picture, bool in_full) {
    Diagnostic diagnostic = {terminal, record, show_kind(terminal, finding), 1, in_full};
    show_headline(terminal, WG_INK_BOLD, finding);
    wg_terminal_end_line(terminal);
    show_locations(&diagnostic, finding->locations, finding->location_count);
    show_others(&diagnostic, finding);
    for (size_t i = 0; i < WG_MAX_NOTES; i++)
        show_note(&diagnostic, NULL, finding->notes[i]);
    show_ptx(&diagnostic, finding->ptx);
    show_count(&diagnostic, finding);
    show_note(&diagnostic, "help: ", finding->help);
    show_note(&diagnostic, "suppressed ", finding->suppression);
    if (with_picture)
        show_picture(&diagnostic, finding);
    wg_terminal_end_line(terminal);
}

void wg_show_finding_briefly(WgTerminal *terminal, const WgFinding *finding) {
    WgText text = {0};
    wg_add_place(&text, wg_finding_place(finding));
    wg_text_add(&text, ": ");
    wg_terminal_take(terminal, WG_INK_BOLD, &text);
    show_kind(terminal, finding);
    show_headline(terminal, WG_INK_PLAIN, finding);
    if (finding->site) {
        wg_text_add(&text, " (");
        wg_add_quantity(&text, finding->site->conflicts, "conflict)", "conflicts)");
    }
    if (wg_kind_info(finding->kind)->is_cost && finding->locations->inlined.caller_count) {
        wg_text_add(&text, ", called from ");
        wg_add_place(&text, finding->locations->inlined.callers[0]);
        add_call_number(&text, finding->locations->inlined.call_number);
    }
    wg_terminal_take(terminal, WG_INK_PLAIN, &text);
    wg_terminal_end_line(terminal);
}

void wg_show_remark(WgTerminal *terminal, const WgRecord *record, const WgRemark *remark) {
    static const struct {
        const char *label;
        WgInk ink;
    } styles[WG_REMARK_KIND_COUNT] = {
        [WG_REMARK_NOTE] = {"note: ", WG_INK_FRAME},
        [WG_REMARK_UNCHECKED] = {"not checked: ", WG_INK_WARNING},
        [WG_REMARK_STOPPED] = {"stopped: ", WG_INK_ERROR},
        [WG_REMARK_REFUSED] = {"error: ", WG_INK_ERROR},
    };
    Diagnostic diagnostic = {terminal, record, styles[remark->kind].ink, 1, false};
    WgText text = {0};
    wg_text_add(&text, remark->message);
    if (remark->count > 1) {
        wg_text_add(&text, " (");
        wg_add_quantity(&text, remark->count, "time)", "times)");
    }
    wg_terminal_add(terminal, diagnostic.ink, styles[remark->kind].label);
    wg_terminal_labelled(terminal, "", &text);
    show_locations(&diagnostic, &(WgFindingLocation){.place = remark->place}, 1);
    show_note(&diagnostic, "help: ", remark->help);
    wg_terminal_end_line(terminal);
}
