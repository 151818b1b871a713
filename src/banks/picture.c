// The terminal picture. Thirty-two banks with room for a lane's number do not fit in 80 columns, so it is
// drawn as panels of 16 banks:
//
//          bank   0   1   2   3
//     A      +0   0!  -!  .   .        phase, byte offset of the row; the lane on each word
//     A    +128   8!  -!  .   .
//     A    ways   2   2
#include "banks/picture.h"

#include "banks/cause.h"
#include "banks/marks.h"
#include "base/bits.h"
#include "base/wrap.h"

#include <inttypes.h>

enum { PANEL_BANKS = 16 };

typedef struct Picture {
    WgText *text;
    const WgBankRule *rule;
    const WgWarpAccess *access;
    const WgPictureStyle *style;
    WgPhases phases;
    const WgPhase *first, *end; // the phases to draw
    WgText shared_words;        // who is on the words drawn so far that have several lanes
    uint32_t marks_used;
    bool has_continued;
} Picture;

static const char *const phase_colours[] = {"\033[1;34m", "\033[1;33m"};

static void paint(const Picture *picture, const char *ansi) {
    if (picture->style->colour)
        wg_text_add(picture->text, ansi);
}

static void end_line(WgText *text) {
    while (text->count && text->items[text->count - 1] == ' ')
        text->count--;
    wg_text_add(text, "\n");
}

static void start_line(const Picture *picture, const WgPhase *phase) {
    size_t number = phase - picture->phases.items;
    wg_text_add(picture->text, picture->style->indent);
    if (picture->phases.count == 1) {
        wg_text_add(picture->text, " ");
        return;
    }
    paint(picture, phase_colours[number % WG_COUNT(phase_colours)]);
    wg_text_printf(picture->text, "%c", (int)('A' + number));
    paint(picture, "\033[0m");
}

static bool in_panel(const Picture *picture, const WgBankWord *word, uint32_t panel) {
    return word->index % picture->rule->banks / PANEL_BANKS == panel;
}

static void draw_word(Picture *picture, const WgPhase *phase, const WgBankWord *word) {
    WgMark mark = wg_word_mark(picture->rule, picture->access->op, phase, word);
    char symbol = wg_mark_styles[mark].symbol;
    int lane = __builtin_ctz(word->lanes);
    paint(picture, wg_mark_styles[mark].ansi);
    if (word->continued)
        wg_text_printf(picture->text, "  -%c", symbol);
    else
        wg_text_printf(picture->text, "%3d%c", lane, symbol);
    paint(picture, "\033[0m");

    picture->marks_used |= 1u << mark;
    picture->has_continued |= word->continued;
    if (!word->continued && __builtin_popcount(word->lanes) > 1) {
        wg_text_add(&picture->shared_words, picture->shared_words.count ? "; " : "lanes on one word: ");
        wg_lanes_text(&picture->shared_words, word->lanes);
    }
}

// Draws the 16 words around `word`, the first of them that is touched.
static void draw_row(Picture *picture, const WgPhase *phase, const WgBankWord *word) {
    uint32_t first = word->index / PANEL_BANKS * PANEL_BANKS;
    start_line(picture, phase);
    wg_text_printf(picture->text, "%+8" PRId64 " ",
                   (int64_t)first * picture->rule->bank_bytes - picture->style->origin);
    for (uint32_t index = first; index < first + PANEL_BANKS; index++)
        if (word < phase->words + phase->word_count && word->index == index)
            draw_word(picture, phase, word++);
        else
            wg_text_add(picture->text, "  . ");
    end_line(picture->text);
}

static void draw_ways(const Picture *picture, const WgPhase *phase, uint32_t panel) {
    start_line(picture, phase);
    wg_text_printf(picture->text, "%8s ", "ways");
    for (uint32_t bank = panel * PANEL_BANKS; bank < (panel + 1) * PANEL_BANKS; bank++)
        wg_text_printf(picture->text, "%3.0u ",
                       phase->bank_ways[bank]); // a precision of 0 prints 0 as nothing
    end_line(picture->text);
}

static bool starts_row(const Picture *picture, const WgPhase *phase, const WgBankWord *word, uint32_t panel) {
    return in_panel(picture, word, panel) &&
           (word == phase->words || word->index / PANEL_BANKS != word[-1].index / PANEL_BANKS);
}

static uint32_t count_rows(const Picture *picture, const WgPhase *phase, uint32_t panel) {
    uint32_t rows = 0;
    for (uint32_t i = 0; i < phase->word_count; i++)
        rows += starts_row(picture, phase, &phase->words[i], panel);
    return rows;
}

static uint32_t busiest_bank(const WgPhase *phase, uint32_t panel) {
    uint32_t busiest = panel * PANEL_BANKS;
    for (uint32_t bank = busiest; bank < (panel + 1) * PANEL_BANKS; bank++)
        busiest = phase->bank_ways[bank] > phase->bank_ways[busiest] ? bank : busiest;
    return busiest;
}

static bool row_touches(const Picture *picture, const WgPhase *phase, const WgBankWord *first,
                        uint32_t bank) {
    for (const WgBankWord *word = first;
         word < phase->words + phase->word_count && word->index / PANEL_BANKS == first->index / PANEL_BANKS;
         word++)
        if (word->index % picture->rule->banks == bank)
            return true;
    return false;
}

// Where not all rows fit, those of the busiest bank are kept.
static void draw_rows(Picture *picture, const WgPhase *phase, uint32_t panel, uint32_t shown) {
    const WgBankWord *end = phase->words + phase->word_count;
    uint32_t bank = busiest_bank(phase, panel), busy = 0;
    for (const WgBankWord *word = phase->words; word < end; word++)
        busy += word->index % picture->rule->banks == bank;
    busy = WG_MIN(busy, shown);
    uint32_t others = shown - busy;
    for (const WgBankWord *word = phase->words; word < end; word++) {
        uint32_t *left = row_touches(picture, phase, word, bank) ? &busy : &others;
        if (starts_row(picture, phase, word, panel) && *left) {
            draw_row(picture, phase, word);
            --*left;
        }
    }
}

static void draw_phase(Picture *picture, const WgPhase *phase, uint32_t panel) {
    uint32_t rows = count_rows(picture, phase, panel), limit = picture->style->max_rows;
    uint32_t shown = limit && rows > limit ? WG_MAX(limit - 1, 1) : rows;
    draw_rows(picture, phase, panel, shown);
    if (shown < rows) {
        start_line(picture, phase);
        wg_text_printf(picture->text, "%8s   %u more rows\n", "...", rows - shown);
    }
    if (rows && phase->ways > 1)
        draw_ways(picture, phase, panel);
}

static void draw_panel(Picture *picture, uint32_t panel) {
    uint32_t rows = 0;
    for (const WgPhase *phase = picture->first; phase < picture->end; phase++)
        rows += count_rows(picture, phase, panel);
    if (!rows)
        return;
    wg_text_add(picture->text, picture->style->indent);
    paint(picture, "\033[1m");
    wg_text_printf(picture->text, "%9s", "bank");
    for (uint32_t bank = panel * PANEL_BANKS; bank < (panel + 1) * PANEL_BANKS; bank++)
        wg_text_printf(picture->text, "%4u", bank);
    paint(picture, "\033[0m");
    wg_text_add(picture->text, "\n");
    for (const WgPhase *phase = picture->first; phase < picture->end; phase++)
        draw_phase(picture, phase, panel);
}

// Appends a paragraph under the panels, and frees it.
static void add_paragraph(const Picture *picture, WgText *paragraph) {
    if (paragraph->count)
        wg_text_wrap(picture->text, picture->style->indent, paragraph->items);
    picture->text->failed |= paragraph->failed;
    wg_text_free(paragraph);
}

static void explain_symbols(const Picture *picture) {
    WgText legend = {0};
    wg_text_add(&legend, "numbers are lanes");
    WG_EACH_BIT (mark, picture->marks_used & ~(1u << WG_MARK_ALONE))
        wg_text_printf(&legend, "; %c %s", wg_mark_styles[mark].symbol, wg_mark_styles[mark].meaning);
    if (picture->has_continued)
        wg_text_add(&legend, "; - the rest of a wide value");
    add_paragraph(picture, &legend);
}

static void explain_phases(const Picture *picture) {
    if (picture->phases.count == 1)
        return;
    WgText legend = {0};
    if (picture->style->worst_phase)
        wg_text_printf(&legend, "the worst of %u phases: ", picture->phases.count);
    else
        wg_text_add(&legend, "phases, served one after another: ");
    for (const WgPhase *phase = picture->first; phase < picture->end; phase++) {
        wg_text_printf(&legend, "%s%c ", phase == picture->first ? "" : "; ",
                       (int)('A' + (phase - picture->phases.items)));
        wg_phase_text(&legend, picture->rule, picture->access, phase);
    }
    add_paragraph(picture, &legend);
}

void wg_picture_text(WgText *text, const WgArch *arch, const WgWarpAccess *access,
                     const WgPictureStyle *style) {
    WgPictureStyle indented = *style;
    indented.indent = style->indent ? style->indent : "";
    Picture picture = {.text = text, .rule = arch->rule, .access = access, .style = &indented};
    wg_bank_phases(arch, access, &picture.phases);
    if (!picture.phases.count)
        return;
    picture.first = style->worst_phase ? wg_worst_phase(&picture.phases) : picture.phases.items;
    picture.end = picture.first + (style->worst_phase ? 1 : picture.phases.count);
    for (uint32_t panel = 0; panel < arch->rule->banks / PANEL_BANKS; panel++)
        draw_panel(&picture, panel);
    explain_symbols(&picture);
    add_paragraph(&picture, &picture.shared_words);
    explain_phases(&picture);
}
