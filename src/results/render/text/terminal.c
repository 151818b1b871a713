#include "results/render/text/terminal.h"

#include "results/record/unicode.h"

#include <string.h>

// C0 and C1 codes drive the terminal; the others reorder or break lines.
static bool is_control(uint32_t c) {
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

void wg_add_harmless(WgText *text, const char *bytes, size_t size) {
    for (const char *end = bytes + size; bytes < end;) {
        uint32_t character = wg_unicode_next(&bytes, end);
        if (is_control(character))
            wg_text_printf(text, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
        else
            wg_unicode_add(text, character);
    }
}

// The only escape sequences in harmless text are our own colours.
size_t wg_display_width(const char *bytes, size_t size) {
    size_t width = 0;
    bool in_escape = false;
    for (size_t i = 0; i < size; i++) {
        in_escape |= bytes[i] == '\033';
        width += !in_escape && (bytes[i] & 0xc0) != 0x80;
        in_escape &= bytes[i] != 'm';
    }
    return width;
}

void wg_terminal_add(WgTerminal *terminal, WgInk ink, const char *string) {
    static const char *const codes[] = {
        [WG_INK_BOLD] = "1",     [WG_INK_ERROR] = "1;31", [WG_INK_WARNING] = "1;33",
        [WG_INK_FRAME] = "1;34", [WG_INK_HELP] = "1;32",
    };
    bool is_painted = terminal->colour && ink != WG_INK_PLAIN;
    if (is_painted)
        wg_text_printf(&terminal->text, "\033[%sm", codes[ink]);
    wg_add_harmless(&terminal->text, string, strlen(string));
    if (is_painted)
        wg_text_add(&terminal->text, "\033[0m");
}

void wg_terminal_take(WgTerminal *terminal, WgInk ink, WgText *text) {
    wg_terminal_add(terminal, ink, wg_text_string(text));
    terminal->text.failed |= text->failed;
    wg_text_free(text);
}

void wg_terminal_spaces(WgTerminal *terminal, size_t count) {
    wg_text_printf(&terminal->text, "%*s", (int)count, "");
}

void wg_terminal_end_line(WgTerminal *terminal) {
    wg_text_add(&terminal->text, "\n");
}

static size_t present_column(const WgTerminal *terminal) {
    const char *text = wg_text_string(&terminal->text), *line = memrchr(text, '\n', terminal->text.count);
    line = line ? line + 1 : text;
    return wg_display_width(line, terminal->text.count - (size_t)(line - text));
}

void wg_terminal_paragraph(WgTerminal *terminal, const char *words) {
    size_t margin = present_column(terminal), column = margin;
    while (*words) {
        size_t spaces = strspn(words, " "), length = spaces + strcspn(words + spaces, " \n");
        size_t width = wg_display_width(words, length);
        bool overflows = terminal->columns && column > margin && column + width > terminal->columns;
        if (overflows || *words == '\n') {
            words += *words == '\n' ? 1 : spaces;
            if (*words)
                wg_text_printf(&terminal->text, "\n%*s", (int)margin, "");
            column = margin;
            continue;
        }
        wg_add_harmless(&terminal->text, words, length);
        column += width;
        words += length;
    }
    wg_terminal_end_line(terminal);
}

void wg_terminal_labelled(WgTerminal *terminal, const char *label, WgText *words) {
    wg_terminal_add(terminal, WG_INK_BOLD, label);
    wg_terminal_paragraph(terminal, wg_text_string(words));
    terminal->text.failed |= words->failed;
    wg_text_free(words);
}
