// `warpgrind banks`: the cost of an index expression, of a list of words, or of a table of accesses.
#include "advice/query/answer.h"
#include "banks/picture.h"
#include "banks/table.h"
#include "base/file.h"
#include "cli/banks_options.h"
#include "cli/commands.h"
#include "results/record/json_write.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TABLE_BYTES = 1 << 30, MAX_GENERATIONS = 16, TITLE_EXPRESSION = 64 };

// Frees the text. "-" is standard output.
static bool deliver(const char *path, WgText *text, WgError *error) {
    bool done;
    if (text->failed)
        done = wg_out_of_memory(error);
    else if (strcmp(path, "-") != 0)
        done = wg_file_replace(path, text->items, text->count, error);
    else
        done = (fputs(wg_text_string(text), stdout) >= 0 && fflush(stdout) == 0) ||
               WG_FAIL(error, "standard output: %s", strerror(errno));
    wg_text_free(text);
    return done;
}

static bool deliver_json(const char *path, json_t *document, WgError *error) {
    WgText text = {0};
    wg_json_dump(&text, document, JSON_COMPACT);
    wg_text_add(&text, "\n");
    return deliver(path, &text, error);
}

static bool is_standard_output(const char *path) {
    return path && strcmp(path, "-") == 0;
}

static bool wants_text(const WgBanksOptions *options) {
    return !is_standard_output(options->json) && !is_standard_output(options->svg);
}

static bool answer_table(const WgBanksOptions *options, WgError *error) {
    WgText table = {0}, answers = {0};
    const char *path = strcmp(options->table, "-") == 0 ? "/dev/stdin" : options->table;
    bool done = wg_file_read(path, MAX_TABLE_BYTES, &table, error) &&
                wg_table_answer(options->arch, options->table, wg_text_string(&table), table.count, &answers,
                                error) &&
                deliver("-", &answers, error);
    wg_text_free(&table);
    wg_text_free(&answers);
    return done;
}

// ---- One answer ----

static bool draw_svg(const WgBanksOptions *options, const WgAnswer *answer, WgError *error) {
    const char *asked = options->query.expression ? options->query.expression : options->query.words;
    size_t length = strlen(asked), skipped = length > TITLE_EXPRESSION ? length - TITLE_EXPRESSION : 0;
    WgText title = {0}, svg = {0};
    wg_text_printf(&title, "%s%s on %s: ",
                   skipped                ? "..."
                   : options->query.words ? "words "
                                          : "",
                   asked + skipped, answer->arch->name);
    wg_answer_verdict_text(&title, answer);
    wg_picture_svg(&svg, answer->arch, &answer->accesses->array.uses[answer->worst].access,
                   wg_text_string(&title));
    svg.failed |= title.failed;
    wg_text_free(&title);
    return deliver(options->svg, &svg, error);
}

static bool show_answer(const WgBanksOptions *options, const WgAnswer *answer, WgError *error) {
    WgRemedies remedies;
    if (!wg_answer_remedies(answer, &remedies, error) ||
        (options->svg && !draw_svg(options, answer, error)) ||
        (options->json && !deliver_json(options->json, wg_answer_json(answer, &remedies), error)))
        return false;
    WgText text = {0};
    if (wants_text(options))
        wg_answer_text(&text, answer, &remedies, wg_terminal_for(stdout, options->colour).colour);
    return deliver("-", &text, error);
}

static bool answer_once(const WgBanksOptions *options, WgQueryError *error) {
    WgQueryAccesses accesses;
    bool done = wg_query_evaluate(&options->query, &accesses, error);
    if (done) {
        WgAnswer answer = wg_answer(options->arch, &accesses);
        done = show_answer(options, &answer, &error->error);
    }
    wg_arena_free(&accesses.arena);
    return done;
}

// ---- Many ----

// The first compute capability of each major version that has the operation, and Kepler's wide mode.
static size_t list_generations(const WgQueryOp *op, const WgArch *archs[MAX_GENERATIONS]) {
    size_t count = 0;
    for (size_t i = 0; wg_arch_at(i) && count + 2 <= MAX_GENERATIONS; i++) {
        const WgArch *arch = wg_arch_at(i), *wide = wg_arch_with_bank_bytes(arch, 8);
        if (arch->sm < op->first_sm || (count && archs[count - 1]->sm / 10 == arch->sm / 10))
            continue;
        archs[count++] = arch;
        if (wide)
            archs[count++] = wide;
    }
    return count;
}

// Keeps the description of the accesses and their costs, but not the requests.
static bool answer_value(const WgBanksOptions *options, const WgArch *const *archs, size_t arch_count,
                         WgQueryAccesses *accesses, WgAnswer *answers, WgQueryError *error) {
    bool done = wg_query_evaluate(&options->query, accesses, error);
    for (size_t i = 0; done && i < arch_count; i++)
        answers[i] = wg_answer(archs[i], accesses);
    wg_arena_free(&accesses->arena);
    if (!done && options->swept) {
        WgError cause = error->error;
        wg_error_set(&error->error, "with %s = %d: %s", options->swept->name, options->swept->value,
                     cause.message);
    }
    return done;
}

static bool show_sweep(const WgBanksOptions *options, const WgSweep *sweep, WgError *error) {
    if (options->json && !deliver_json(options->json, wg_sweep_json(sweep), error))
        return false;
    WgText text = {0};
    if (wants_text(options))
        wg_sweep_text(&text, sweep);
    return deliver("-", &text, error);
}

static bool answer_sweep(WgBanksOptions *options, WgQueryError *error) {
    const WgArch *archs[MAX_GENERATIONS] = {options->arch};
    WgQueryConstant *swept = options->swept;
    WgSweep sweep = {.name = swept ? swept->name : NULL,
                     .first_value = swept ? swept->value : 0,
                     .value_count = options->value_count,
                     .arch_count = options->arch ? 1 : list_generations(options->query.op, archs)};
    WgQueryAccesses *accesses = calloc(sweep.value_count, sizeof *accesses);
    WgAnswer *answers = calloc(sweep.value_count * MAX_GENERATIONS, sizeof *answers);
    bool done = (accesses && answers) || wg_out_of_memory(&error->error);
    for (size_t i = 0; done && i < sweep.value_count; i++) {
        if (swept)
            swept->value = sweep.first_value + (int32_t)i;
        done = answer_value(options, archs, sweep.arch_count, &accesses[i], &answers[i * sweep.arch_count],
                            error);
    }
    sweep.answers = answers;
    done = done && show_sweep(options, &sweep, &error->error);
    free(accesses);
    free(answers);
    return done;
}

int wg_banks_command(int argc, char **argv) {
    WgBanksOptions options;
    if (!wg_banks_parse_options(argc, argv, &options))
        return WG_EXIT_UNCHECKED;
    WgQueryError error = {0};
    bool done;
    if (options.table)
        done = answer_table(&options, &error.error);
    else if (options.swept || !options.arch)
        done = answer_sweep(&options, &error);
    else
        done = answer_once(&options, &error);
    return done ? WG_EXIT_CLEAN : wg_banks_fail(&error);
}
