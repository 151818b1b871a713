// Writing for a terminal: colour, paragraphs, and users' text made harmless.
#pragma once

#include "base/text.h"

typedef struct WgTerminal {
    WgText text;
    bool colour;
    size_t columns; // paragraphs are broken to fit; 0 leaves each on one line
} WgTerminal;

typedef enum WgInk {
    WG_INK_PLAIN,
    WG_INK_BOLD,
    WG_INK_ERROR,
    WG_INK_WARNING,
    WG_INK_FRAME,
    WG_INK_HELP
} WgInk;

// Appends the bytes with every control character spelt out, line ends and tabs included: "\x1b".
void wg_add_harmless(WgText *text, const char *bytes, size_t size);
// Of text that has been made harmless.
size_t wg_display_width(const char *bytes, size_t size);

// Appends the string, made harmless.
void wg_terminal_add(WgTerminal *terminal, WgInk ink, const char *string);
// The same for text that this frees.
void wg_terminal_take(WgTerminal *terminal, WgInk ink, WgText *text);
void wg_terminal_spaces(WgTerminal *terminal, size_t count);
void wg_terminal_end_line(WgTerminal *terminal);
// Ends the line begun with the words. Further lines, which "\n" also starts, begin in the present column.
void wg_terminal_paragraph(WgTerminal *terminal, const char *words);
// A paragraph after a bold label, of text that this frees.
void wg_terminal_labelled(WgTerminal *terminal, const char *label, WgText *words);
