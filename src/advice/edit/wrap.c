// Breaks the lines that a patch makes longer than those of their file, as a formatter would: comments at a
// word, and code at the outermost operator or comma that fits.
#include "advice/edit/patch.h"
#include "base/bits.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { NARROWEST = 80, WIDEST = 160, LONG_LINES_IN_100 = 2, CONTINUATION = 4 };

// All but a few of the file's lines are no longer.
static size_t width_of(const WgSource *source) {
    size_t counts[WIDEST + 1] = {0}, lines = 0, width = WIDEST;
    for (const char *at = source->text; *at; lines++) {
        counts[WG_MIN(strcspn(at, "\r\n"), WIDEST)]++;
        at += strcspn(at, "\n");
        at += *at != '\0';
    }
    for (size_t longer = counts[width]; width > NARROWEST && longer <= lines * LONG_LINES_IN_100 / 100;)
        longer += counts[--width];
    return width;
}

typedef struct Wrapper {
    WgText *text;
    size_t width;
    const char *ending;
    bool is_directive;
} Wrapper;

static void add_comment(const Wrapper *wrapper, const char *indent, size_t margin, const char *words) {
    do {
        size_t length = strlen(words),
               room = WG_MAX(wrapper->width, margin + NARROWEST / 2) - margin - strlen("// ");
        for (size_t cut = room; length > room && cut; cut--)
            length = words[cut] == ' ' ? cut : length;
        wg_text_printf(wrapper->text, "%.*s// %.*s", (int)margin, indent, (int)length, words);
        words += length + (words[length] == ' ');
        wg_text_add(wrapper->text, *words ? wrapper->ending : "");
    } while (*words);
}

// Each character of `==` is a token.
static bool ends_comparison(const WgSourceToken *token) {
    return wg_source_is(token, "=") && strchr("=!<>", token->text[-1]);
}

// How gladly a line breaks after a token; 0 for not at all.
static int rank_of(const WgSourceToken *token, int depth) {
    enum { FOR_EACH_LEVEL = 4, OUTERMOST = 1000 };
    int rank = wg_source_is_any(token, "; {")                                                        ? 6
               : ends_comparison(token)                                                              ? 2
               : !depth && wg_source_is_any(token, ", )") && !ispunct((unsigned char)token->text[2]) ? 5
               : wg_source_is_any(token, "=")                                                        ? 4
               : wg_source_is_any(token, ", ? : & |")                                                ? 3
               : wg_source_is_any(token, "+ - ^")                                                    ? 2
                                                  : wg_source_is_any(token, "* / % ( ) >");
    return rank ? OUTERMOST - FOR_EACH_LEVEL * depth + rank : 0;
}

typedef struct Break {
    const char *at; // NULL for none
    int indent;     // of what follows, past the line's margin
} Break;

// By how much the token nests what follows. A launch's <<<...>>> binds tighter than its arguments.
static int nesting_of(const WgSourceToken *token) {
    return wg_source_is_any(token, "( [") - wg_source_is_any(token, ") ]") +
           2 * (!strncmp(token->text, "<<<", 3) - !strncmp(token->text, ">>>", 3));
}

static bool opens_arguments(const WgSourceToken *token) {
    char before = token->text[-1];
    return wg_source_is(token, "(") && token->text[1] != ')' &&
           (isalnum((unsigned char)before) || before == '_' || before == '>');
}

// A break is best if the rest then fits too. Within the parenthesis that starts a line, the rest aligns to
// it.
static Break find_break(const char *code, size_t room, size_t next_room) {
    enum { SHORTEST = 8, SHORTEST_REST = 4, IF_THE_REST_FITS = 12 };
    WgSourceLexer lexer = {.cursor = code, .line = 1};
    Break best = {0};
    int depth = 0, best_rank = 0;
    bool is_aligned = *code == '(';
    for (WgSourceToken token;
         (token = wg_source_next(&lexer)).kind != WG_SOURCE_END && token.kind != WG_SOURCE_COMMENT;) {
        const char *after = token.text + token.length;
        depth += nesting_of(&token);
        is_aligned &= depth > 0;
        bool fits = strlen(after) <= next_room;
        if (after - code < SHORTEST || strlen(after) < SHORTEST_REST ||
            strncmp(after + strspn(after, " "), "//", 2) == 0 ||
            (*after != ' ' && !(fits && opens_arguments(&token))))
            continue;
        int rank = rank_of(&token, depth);
        if (rank && fits)
            rank += IF_THE_REST_FITS;
        if (rank && rank >= best_rank && ((size_t)(after - code) <= room || !best.at)) {
            best = (Break){after, is_aligned && depth == 1 ? 1 : CONTINUATION};
            best_rank = rank;
        }
    }
    return best;
}

static void add_code(const Wrapper *wrapper, const char *line, size_t margin) {
    size_t width = wrapper->width - (wrapper->is_directive ? strlen(" \\") : 0), used = margin;
    const char *rest = line + margin;
    wg_text_append(wrapper->text, line, margin);
    while (used + strlen(rest) > wrapper->width && margin + CONTINUATION < width) {
        Break next = find_break(rest, width - used, width - margin - CONTINUATION);
        if (!next.at)
            break;
        int indent = used == margin ? next.indent : CONTINUATION;
        wg_text_printf(wrapper->text, "%.*s%s%s%.*s%*s", (int)(next.at - rest), rest,
                       wrapper->is_directive ? " \\" : "", wrapper->ending, (int)margin, line, indent, "");
        rest = next.at + strspn(next.at, " ");
        used = margin + indent;
    }
    wg_text_add(wrapper->text, rest);
}

// The blank before a comment that an edit put after a declaration, or NULL.
static char *find_remark(char *line) {
    WgSourceLexer lexer = {.cursor = line, .line = 1};
    WgSourceToken token = wg_source_next(&lexer);
    while (token.kind != WG_SOURCE_END && token.kind != WG_SOURCE_COMMENT)
        token = wg_source_next(&lexer);
    if (token.kind != WG_SOURCE_COMMENT || token.text - line < 2)
        return NULL;
    char *blank = line + (token.text - line) - 1;
    return strncmp(blank - 1, "; // ", strlen("; // ")) == 0 && strstr(blank, "to avoid bank conflicts")
               ? blank
               : NULL;
}

// `line` has no line end, and is used up.
static void add_line(const Wrapper *wrapper, char *line) {
    size_t margin = strspn(line, " \t"), length = strlen(line);
    // The blanks that align a macro's backslash give way first.
    while (length > wrapper->width && length > 3 && strcmp(line + length - 3, "  \\") == 0)
        memcpy(line + --length - 1, "\\", 2);
    char *remark = find_remark(line);
    if (length <= wrapper->width) {
        wg_text_add(wrapper->text, line);
    } else if (strncmp(line + margin, "// ", 3) == 0) {
        add_comment(wrapper, line, margin, line + margin + 3);
    } else if (remark && !wrapper->is_directive) {
        add_comment(wrapper, line, margin, remark + strlen(" // "));
        wg_text_add(wrapper->text, wrapper->ending);
        *remark = '\0';
        add_code(wrapper, line, margin);
    } else {
        add_code(wrapper, line, margin);
    }
}

static void add_lines(Wrapper *wrapper, char *lines) {
    for (char *line = lines; line;) {
        char *end = line + strcspn(line, "\r\n"), *next = *end ? end + strcspn(end, "\n") + 1 : NULL;
        *end = '\0';
        add_line(wrapper, line);
        wg_text_add(wrapper->text, next ? wrapper->ending : "");
        line = next;
    }
}

// Adds the changes from `first` on that share lines, and gives how many they are.
static size_t wrap_lines(const WgSourceChange *first, const WgSourceChange *end, WgPatch *wrapped) {
    const WgSource *source = first->source;
    WgSourceSpot start = wg_line_start((WgSourceSpot){source, first->start}), stop = start;
    WgText plain = {0}, text = {0};
    const WgSourceChange *change = first;
    uint32_t copied = start.offset;
    for (; change < end && change->source == source && (change == first || change->start <= stop.offset);
         change++) {
        wg_text_printf(&plain, "%.*s%s", (int)(change->start - copied), source->text + copied, change->text);
        copied = change->end;
        stop = wg_line_end((WgSourceSpot){source, copied});
    }
    wg_text_append(&plain, source->text + copied, stop.offset - copied);
    Wrapper wrapper = {&text, WG_MAX(width_of(source), wg_line_end(start).offset - start.offset),
                       wg_line_ending(start), wg_spot_token(start)->directive != 0};
    char *lines = plain.failed ? NULL : strdup(wg_text_string(&plain));
    if (lines)
        add_lines(&wrapper, lines);
    wrapped->failed |= !lines || text.failed;
    // Lines that are only put before an old one leave that as it is.
    const char *new = wg_text_string(&text), *old = source->text + start.offset;
    size_t old_size = stop.offset - start.offset;
    if (text.count > old_size && new[text.count - old_size - 1] == '\n' &&
        memcmp(new + text.count - old_size, old, old_size) == 0)
        wg_patch_replace(wrapped, start, start, "%.*s", (int)(text.count - old_size), new);
    else
        wg_patch_replace(wrapped, start, stop, "%s", new);
    free(lines);
    wg_text_free(&plain);
    wg_text_free(&text);
    return change - first;
}

void wg_patch_wrap(WgPatch *patch) {
    WgPatch wrapped = {.failed = patch->failed, .overlaps = patch->overlaps};
    const WgSourceChange *change = patch->changes.items, *end = change + patch->changes.count;
    while (change < end && !patch->overlaps)
        change += wrap_lines(change, end, &wrapped);
    wg_patch_free(patch);
    *patch = wrapped;
}
