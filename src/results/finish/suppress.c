// Matches patterns, and comments in the sources, against findings.
#include "results/finish/suppress.h"

#include "banks/nearest.h"
#include "results/record/store.h"
#include "results/source/tokens.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

static const char tool[] = "warpgrind", marker[] = "warpgrind:", verb[] = "ignore";

// A glob may leave out leading folders.
static bool matches_file(const char *glob, const char *file) {
    for (; file; file = strchr(file, '/'), file += file != NULL)
        if (!fnmatch(glob, file, 0) || !strcmp(glob, file))
            return true;
    return false;
}

// "scale" matches "void scale<4>(float*)", and so does "scale<4>".
static bool matches_kernel(const char *glob, const WgKernelRecord *kernel) {
    const char *name = kernel->name + (strncmp(kernel->name, "void ", 5) ? 0 : 5);
    char start[1024];
    for (size_t i = 1; i < sizeof start && name[i - 1]; i++) {
        start[i - 1] = name[i - 1];
        start[i] = '\0';
        if ((name[i] == '(' || name[i] == '<') && !fnmatch(glob, start, 0))
            return true;
    }
    return !fnmatch(glob, name, 0) || !fnmatch(glob, kernel->name, 0) || !fnmatch(glob, kernel->symbol, 0);
}

static bool matches_kernels(const char *glob, const WgFinding *finding) {
    for (size_t i = 0; i < finding->other_count; i++)
        if (!matches_kernel(glob, finding->others[i]))
            return false;
    return finding->kernel && matches_kernel(glob, finding->kernel);
}

// A comment has no glob, and holds for the file that it is in.
static bool matches_place(const WgSuppression *suppression, bool is_comment, WgSourcePlace place) {
    if (suppression->line && suppression->line != place.line)
        return false;
    if (is_comment)
        return !wg_compare_strings(suppression->origin.file, place.file);
    return !suppression->file || matches_file(suppression->file, place.file);
}

// Or the member or carved array by which the report calls it.
static bool matches_variable(const char *glob, const WgFinding *finding) {
    const char *part = finding->site && finding->site->part ? finding->site->part->name
                       : finding->location_count            ? finding->locations->touch.part
                                                            : NULL;
    return (finding->variable && !fnmatch(glob, finding->variable->name, 0)) ||
           (part && !fnmatch(glob, part, 0));
}

static bool matches(const WgSuppression *suppression, bool is_comment, const WgFinding *finding) {
    if (!(suppression->kinds >> finding->kind & 1) ||
        (suppression->spaces && !(suppression->spaces >> finding->space & 1)))
        return false;
    bool placed = !suppression->file && !suppression->line;
    for (size_t i = 0; !placed && i < finding->location_count; i++) {
        const WgFindingLocation *location = &finding->locations[i];
        placed = matches_place(suppression, is_comment, location->place);
        for (size_t j = 0; !placed && j < location->inlined.count; j++)
            placed = matches_place(suppression, is_comment, location->inlined.places[j]);
    }
    return placed &&
           (!suppression->fingerprint || wg_finding_has_fingerprint(finding, suppression->fingerprint)) &&
           (!suppression->kernel || matches_kernels(suppression->kernel, finding)) &&
           (!suppression->variable || matches_variable(suppression->variable, finding));
}

static bool list_as_unused(WgRecord *record, const WgSuppression *suppression, const char *help) {
    WgRemark remark = {.message = suppression->text, .help = help, .place = suppression->origin, .count = 1};
    return wg_store_string(record, &remark.message) && wg_store_string(record, &remark.help) &&
           wg_store_place(record, &remark.place) && WG_PUSH(&record->unused_suppressions, remark);
}

// The rest of its launch never ran, which must not pass for a clean run.
static bool is_deadlock(const WgFinding *finding) {
    return !wg_compare_strings(finding->cause, "deadlock");
}

static bool apply(WgRecord *record, const WgSuppression *suppression, bool is_comment) {
    const char *label = NULL;
    for (size_t i = 0; i < record->findings.count; i++) {
        WgFinding *finding = record->findings.items[i];
        if (is_deadlock(finding) || !matches(suppression, is_comment, finding))
            continue;
        if (!label) {
            label = wg_arena_printf(&record->arena, "%s:%u: %s", suppression->origin.file,
                                    suppression->origin.line, suppression->text);
            if (!label || !wg_store_string(record, &label))
                return false;
        }
        bool is_narrow = (suppression->kernel || suppression->variable) && !suppression->fingerprint;
        finding->is_singled_out = is_narrow && (!finding->suppression || finding->is_singled_out);
        finding->suppression = label;
    }
    return label || list_as_unused(record, suppression, NULL);
}

// ---- Comments ----

static size_t word_length(const char *text) {
    return strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_");
}

static const char *skip(const char *text, const char *characters) {
    return text + strspn(text, characters);
}

// The kind that the word at `text` is, misspells or begins; otherwise NULL.
static const char *kind_meant(const char *text) {
    enum { SHORTEST = 4, LONGEST = 40, MOST_SLIPS = 2 };
    WgNearest nearest = {.wrong = text, .length = word_length(text)};
    if (nearest.length < SHORTEST || nearest.length > LONGEST)
        return NULL;
    for (WgFindingKind kind = 0; kind < WG_FINDING_KIND_COUNT; kind++) {
        if (!strncasecmp(wg_finding_kind_name(kind), text, nearest.length))
            return wg_finding_kind_name(kind);
        wg_nearest_offer(&nearest, wg_finding_kind_name(kind));
    }
    return nearest.distance <= MOST_SLIPS ? nearest.best : NULL;
}

// The forms are "ignore race, barrier: any words" and, for every kind, "ignore", "ignore -- any words" and
// "ignore *: any words". Gives 0 for any other. `*end` becomes where the kinds end, or else what is wrong.
static uint32_t parse_kinds(const char *comment, const char **end) {
    *end = comment;
    if (strncmp(comment, marker, strlen(marker)) != 0)
        return 0;
    const char *word = skip(comment + strlen(marker), " \t");
    if (word_length(word) != strlen(verb) || strncmp(word, verb, strlen(verb)) != 0)
        return 0;
    *end = word + strlen(verb);
    word = skip(*end, " \t");
    if (!*word || (!strncmp(word, "-- ", 3) && !kind_meant(skip(word, "- "))))
        return UINT32_MAX;
    if (*word == '*' && strchr(" \t:", word[1])) {
        *end = word + 1;
        return UINT32_MAX;
    }
    uint32_t kinds = 0;
    while (word = skip(*end, " \t,"), wg_suppression_kinds(word, word_length(word))) {
        kinds |= wg_suppression_kinds(word, word_length(word));
        *end = word + word_length(word);
    }
    bool is_in_list = strchr(",:", *skip(word + word_length(word), " \t"));
    return is_in_list && kind_meant(word) ? 0 : kinds;
}

static bool list_as_not_understood(WgRecord *record, const WgSuppression *suppression, const char *wrong) {
    const char *kind = NULL;
    for (const char *at = wrong; *at && !kind; at += word_length(at) ? word_length(at) : 1)
        kind = kind_meant(at);
    const char *help = wg_arena_printf(
        &record->arena, "it was not understood and hides nothing; write `warpgrind: ignore %s%s",
        kind ? kind : "KIND", kind ? "`" : ", KIND: why`, with * for every kind");
    return help && list_as_unused(record, suppression, help);
}

static bool apply_comment(WgRecord *record, WgSourcePlace origin, uint32_t line, char *comment) {
    const char *end;
    WgSuppression suppression = {
        .kinds = parse_kinds(comment, &end), .line = line, .origin = origin, .text = comment};
    if (!suppression.kinds)
        return list_as_not_understood(record, &suppression, end);
    comment[end - comment] = '\0';
    return apply(record, &suppression, true);
}

// Where the comment starts to address Warpgrind, rightly or not; NULL if it at most speaks of it.
static char *find_request(char *comment) {
    for (char *at = comment; (at = strcasestr(at, tool)); at++) {
        const char *next = skip(at + strlen(tool), " \t:-_");
        if ((!strncasecmp(next, verb, strlen(verb)) && !isalpha((unsigned char)next[strlen(verb)])) ||
            (at == skip(comment, "/*#! \t") && !strncmp(at, marker, strlen(marker))))
            return at;
    }
    return NULL;
}

// A comment with a line to itself holds for the next line. `comment` is the part of one that is on this line.
static bool apply_line(WgRecord *record, const WgSourceFile *source, uint32_t line, const char *comment,
                       size_t length) {
    const char *start = source->lines[line - 1], *after = skip(comment + length, " \t");
    bool stands_alone = skip(start, " \t") >= comment && (*after == '\n' || !*after);
    if (length >= 2 && !memcmp(comment + length - 2, "*/", 2))
        length -= 2;
    while (length && isblank((unsigned char)comment[length - 1]))
        length--;
    char *copy = wg_arena_strndup(&record->arena, comment, length),
         *request = copy ? find_request(copy) : NULL;
    return request
               ? apply_comment(record, (WgSourcePlace){source->file, line, 0}, line + stands_alone, request)
               : copy != NULL;
}

static bool apply_cpp_comments(WgRecord *record, const WgSourceFile *source) {
    WgSourceLexer lexer = {.cursor = source->text, .line = 1};
    for (WgSourceToken token; (token = wg_source_next(&lexer)).kind != WG_SOURCE_END;) {
        const char *end = token.text + token.length;
        for (const char *part = token.text; token.kind == WG_SOURCE_COMMENT && part < end; token.line++) {
            const char *line_end = memchr(part, '\n', (size_t)(end - part));
            if (!apply_line(record, source, token.line, part, (size_t)((line_end ? line_end : end) - part)))
                return false;
            part = line_end ? line_end + 1 : end;
        }
    }
    return true;
}

// Kernels are placed in Python files too, where a string of CUDA has comments of its own kind.
static bool apply_python_comments(WgRecord *record, const WgSourceFile *source) {
    for (size_t i = 0; i < source->line_count; i++) {
        const char *comment = source->lines[i] + strcspn(source->lines[i], "#\n");
        const char *slashes = memmem(source->lines[i], (size_t)(comment - source->lines[i]), "//", 2);
        comment = *comment != '#' && slashes ? slashes : comment;
        if (!apply_line(record, source, (uint32_t)i + 1, comment, strcspn(comment, "\n")))
            return false;
    }
    return true;
}

bool wg_record_suppress(WgRecord *record, const WgSuppressions *patterns, WgError *error) {
    bool done = true;
    for (size_t i = 0; done && i < record->sources.count; i++) {
        const WgSourceFile *source = record->sources.items[i];
        if (strcasestr(source->text, tool))
            done = fnmatch("*.py", source->file, 0) ? apply_cpp_comments(record, source)
                                                    : apply_python_comments(record, source);
    }
    for (size_t i = 0; done && i < patterns->list.count; i++)
        done = apply(record, &patterns->list.items[i], false);
    return done || wg_out_of_memory(error);
}
