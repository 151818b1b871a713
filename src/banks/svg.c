// The picture as SVG: all banks in one grid, the phases one under another.
#include "banks/cause.h"
#include "banks/marks.h"
#include "banks/picture.h"
#include "base/bits.h"

#include <string.h>

enum {
    CELL_WIDTH = 34,
    LINE_HEIGHT = 26,
    BASELINE = 17,
    MARGIN = 16,
    GRID_LEFT = 84,
    LEAST_WIDTH = 900,
    CHARACTER_WIDTH = 8
};

typedef struct Drawing {
    WgText body;
    const WgBankRule *rule;
    const WgWarpAccess *access;
    unsigned top; // of the next line
    uint32_t marks_used;
    bool has_continued;
} Drawing;

// Anything but printable ASCII becomes a space, so that any bytes make valid XML.
static void add_escaped(WgText *svg, const char *text) {
    for (; *text; text++)
        if (strchr("<>&\"", *text))
            wg_text_printf(svg, "&#%d;", *text);
        else
            wg_text_append(svg, *text >= ' ' && *text <= '~' ? text : " ", 1);
}

static void start_label(Drawing *drawing, unsigned x, const char *class) {
    wg_text_printf(&drawing->body, "<text x=\"%u\" y=\"%u\" class=\"%s\">", x, drawing->top + BASELINE,
                   class);
}

static void draw_box(Drawing *drawing, unsigned x, const char *fill) {
    wg_text_printf(&drawing->body,
                   "<rect x=\"%u\" y=\"%u\" width=\"%d\" height=\"%d\" fill=\"%s\" stroke=\"#c4c4c4\"/>", x,
                   drawing->top, CELL_WIDTH, LINE_HEIGHT, fill);
}

static void draw_word(Drawing *drawing, unsigned x, const WgPhase *phase, const WgBankWord *word) {
    WgText *body = &drawing->body;
    WgMark mark = wg_word_mark(drawing->rule, drawing->access->op, phase, word);
    drawing->marks_used |= 1u << mark;
    drawing->has_continued |= word->continued;
    wg_text_printf(body, "<g><title>word %u: lanes ", word->index);
    wg_lanes_text(body, word->lanes);
    wg_text_add(body, "</title>");
    draw_box(drawing, x, wg_mark_styles[mark].fill);
    start_label(drawing, x + CELL_WIDTH / 2, "cell");
    if (word->continued)
        wg_text_add(body, "-");
    else
        wg_text_printf(body, "%d", __builtin_ctz(word->lanes));
    wg_text_printf(body, "%c</text></g>", wg_mark_styles[mark].symbol);
}

// Draws the row that holds `word`, and gives the first touched word after it.
static const WgBankWord *draw_row(Drawing *drawing, const WgPhase *phase, const WgBankWord *word) {
    uint32_t banks = drawing->rule->banks, first = word->index / banks * banks;
    start_label(drawing, GRID_LEFT - 8, "side");
    wg_text_printf(&drawing->body, "+%u</text>", first * drawing->rule->bank_bytes);
    for (uint32_t bank = 0; bank < banks; bank++)
        if (word < phase->words + phase->word_count && word->index == first + bank)
            draw_word(drawing, GRID_LEFT + bank * CELL_WIDTH, phase, word++);
        else
            draw_box(drawing, GRID_LEFT + bank * CELL_WIDTH, "none");
    wg_text_add(&drawing->body, "\n");
    drawing->top += LINE_HEIGHT;
    return word;
}

// A line of numbers, one for each bank: its own number, or its ways in a phase.
static void draw_numbers(Drawing *drawing, const char *name, const WgPhase *phase) {
    start_label(drawing, GRID_LEFT - 8, "side");
    wg_text_printf(&drawing->body, "%s</text>", name);
    for (uint32_t bank = 0; bank < drawing->rule->banks; bank++) {
        if (phase && !phase->bank_ways[bank])
            continue;
        start_label(drawing, GRID_LEFT + bank * CELL_WIDTH + CELL_WIDTH / 2, "cell strong");
        wg_text_printf(&drawing->body, "%u</text>", phase ? phase->bank_ways[bank] : bank);
    }
    wg_text_add(&drawing->body, "\n");
    drawing->top += LINE_HEIGHT;
}

// A cell has room for one lane only.
static void draw_shared_words(Drawing *drawing, const WgPhase *phase) {
    enum { NOTE_CHARACTERS = 70 };
    WgText *body = &drawing->body;
    size_t line_start = 0;
    for (const WgBankWord *word = phase->words; word < phase->words + phase->word_count; word++) {
        if (word->continued || __builtin_popcount(word->lanes) == 1)
            continue;
        if (line_start && body->count - line_start <= NOTE_CHARACTERS) {
            wg_text_add(body, "; ");
        } else {
            wg_text_add(body, line_start ? "</text>\n" : "");
            start_label(drawing, GRID_LEFT, "note");
            drawing->top += LINE_HEIGHT;
            line_start = body->count;
            wg_text_add(body, "lanes on one word: ");
        }
        wg_lanes_text(body, word->lanes);
    }
    wg_text_add(body, line_start ? "</text>\n" : "");
}

static void draw_phase(Drawing *drawing, const WgPhases *phases, uint32_t number) {
    const WgPhase *phase = &phases->items[number];
    if (phases->count > 1) {
        start_label(drawing, GRID_LEFT, "note");
        wg_text_printf(&drawing->body, "phase %c: ", (int)('A' + number));
        wg_phase_text(&drawing->body, drawing->rule, drawing->access, phase);
        wg_text_add(&drawing->body, "</text>\n");
        drawing->top += LINE_HEIGHT;
    }
    for (const WgBankWord *word = phase->words; word < phase->words + phase->word_count;)
        word = draw_row(drawing, phase, word);
    if (phase->ways > 1)
        draw_numbers(drawing, "ways", phase);
    draw_shared_words(drawing, phase);
}

static void draw_legend(Drawing *drawing) {
    unsigned x = GRID_LEFT;
    drawing->top += MARGIN;
    WG_EACH_BIT (mark, drawing->marks_used) {
        const WgMarkStyle *style = &wg_mark_styles[mark];
        draw_box(drawing, x, style->fill);
        start_label(drawing, x + CELL_WIDTH / 2, "cell");
        wg_text_printf(&drawing->body, "%c</text>", style->symbol);
        start_label(drawing, x + CELL_WIDTH + 6, "note");
        wg_text_printf(&drawing->body, "%s</text>\n", style->meaning);
        x += CELL_WIDTH + MARGIN + strlen(style->meaning) * CHARACTER_WIDTH;
    }
    start_label(drawing, x, "note");
    wg_text_printf(&drawing->body, "numbers are lanes%s</text>\n",
                   drawing->has_continued ? "; - is the rest of a wide value" : "");
    drawing->top += LINE_HEIGHT;
}

void wg_picture_svg(WgText *svg, const WgArch *arch, const WgWarpAccess *access, const char *title) {
    Drawing drawing = {.rule = arch->rule, .access = access, .top = MARGIN};
    WgPhases phases;
    wg_bank_phases(arch, access, &phases);
    start_label(&drawing, MARGIN, "title strong");
    add_escaped(&drawing.body, title);
    wg_text_add(&drawing.body, "</text>\n");
    drawing.top += LINE_HEIGHT + MARGIN / 2;
    draw_numbers(&drawing, "bank", NULL);
    for (uint32_t number = 0; number < phases.count; number++)
        draw_phase(&drawing, &phases, number);
    draw_legend(&drawing);

    unsigned width = WG_MAX(GRID_LEFT + arch->rule->banks * CELL_WIDTH + MARGIN, LEAST_WIDTH),
             height = drawing.top + MARGIN;
    wg_text_printf(
        svg,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\" viewBox=\"0 0 %u %u\" "
        "role=\"img\">\n"
        "<style>text{font:14px sans-serif;fill:#1b1b1b}.title{font-size:17px}.strong{font-weight:bold}"
        ".cell{text-anchor:middle}.side{text-anchor:end}.side,.note{fill:#555}</style>\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n%s</svg>\n",
        width, height, width, height, wg_text_string(&drawing.body));
    svg->failed |= drawing.body.failed;
    wg_text_free(&drawing.body);
}
