// Reads and checks the options of `warpgrind banks`.
#include "cli/banks_options.h"

#include "banks/arch.h"
#include "banks/nearest.h"
#include "cli/commands.h"
#include "cli/destination.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEY_ARCH = 256,
    KEY_BANK_BYTES,
    KEY_OP,
    KEY_TYPE,
    KEY_BLOCK,
    KEY_LET,
    KEY_WORDS,
    KEY_TABLE,
    KEY_JSON,
    KEY_SVG,
    KEY_COLOUR
};

typedef struct Parser {
    WgBanksOptions *options;
    const char *arch_name;
    uint32_t bank_bytes;
    const char *after_json; // the argument that follows --json: a file, or else the expression
    int json_position;
} Parser;

int wg_banks_fail(const WgQueryError *error) {
    WgText text = {0};
    wg_query_error_text(&text, error);
    int status = wg_command_fail("%s", text.failed ? error->error.message : text.items);
    wg_text_free(&text);
    return status;
}

// Reports `error` with a caret under the rest of an argument.
static error_t refuse(WgError error, const char *argument, const char *place) {
    return wg_banks_fail(&(WgQueryError){error, argument, place - argument, strlen(place)});
}

static bool read_integer(const char **cursor, long least, long most, long *number) {
    char *end;
    errno = 0;
    *number = strtol(*cursor, &end, 10);
    if (end == *cursor || errno || *number < least || *number > most)
        return false;
    *cursor = end;
    return true;
}

static error_t parse_block(const char *argument, uint32_t block[3]) {
    const char *at = argument;
    long threads = 1, size;
    block[1] = block[2] = 1;
    for (unsigned axis = 0; axis < 3 && read_integer(&at, 1, WG_QUERY_MAX_THREADS / threads, &size); axis++) {
        block[axis] = size;
        threads *= size;
        if (!*at)
            return 0;
        at += *at == ',' || *at == 'x';
    }
    return refuse((WgError){"--block takes X, X,Y or X,Y,Z, with 1 to 1024 threads in all"}, argument, at);
}

static error_t parse_let(char *argument, WgBanksOptions *options) {
    char *equals = argument;
    while (isalpha((unsigned char)*equals) || *equals == '_' ||
           (equals > argument && isdigit((unsigned char)*equals)))
        equals++;
    bool is_named = equals > argument && *equals == '=';
    const char *at = equals + is_named;
    long first = 0, last = 0;
    bool valid = is_named && read_integer(&at, INT32_MIN, INT32_MAX, &first);
    bool is_range = valid && strncmp(at, "..", 2) == 0;
    if (is_range) {
        at += 2;
        valid = read_integer(&at, first, INT32_MAX, &last) && last - first < WG_MAX_SWEEP;
    }
    if (!valid || *at)
        return refuse(
            (WgError){"--let takes NAME=VALUE, or NAME=FIRST..LAST rising through at most 1024 values"},
            argument, at);
    if (options->query.constant_count == WG_MAX_LETS || (is_range && options->swept))
        return wg_command_fail("--let may be given %d times, and only once with a range", WG_MAX_LETS);
    *equals = '\0';
    WgQueryConstant *constant = &options->constants[options->query.constant_count++];
    *constant = (WgQueryConstant){argument, (int32_t)first};
    if (is_range) {
        options->swept = constant;
        options->value_count = last - first + 1;
    }
    return 0;
}

static error_t parse_op(const char *argument, WgQuery *query) {
    WgNearest nearest = {.wrong = argument, .length = strlen(argument)};
    for (size_t i = 0; (query->op = wg_query_op_at(i)); i++) {
        if (strcasecmp(query->op->name, argument) == 0)
            return 0;
        wg_nearest_offer(&nearest, query->op->name);
    }
    WgError error;
    wg_error_set(&error, "unknown operation `%.40s`; did you mean `%s`?", argument, nearest.best);
    return refuse(error, argument, argument);
}

static error_t choose_arch(const Parser *parser) {
    WgBanksOptions *options = parser->options;
    if (strcasecmp(parser->arch_name, "all") == 0)
        return parser->bank_bytes
                   ? wg_command_fail(
                         "--arch all already shows both of Kepler's modes; leave --bank-bytes out")
                   : 0;
    WgError error;
    options->arch = wg_arch_select(parser->arch_name, parser->bank_bytes, &error);
    if (!options->arch)
        return refuse(error, parser->arch_name, parser->arch_name);
    if (options->arch->sm < options->query.op->first_sm)
        return wg_command_fail("%s has no %s in shared memory: it came with sm_%u", options->arch->name,
                               options->query.op->name, options->query.op->first_sm);
    return 0;
}

static bool is_file(const char *path) {
    return path && strcmp(path, "-") != 0;
}

static error_t finish(const Parser *parser) {
    WgBanksOptions *options = parser->options;
    WgQuery *query = &options->query;
    if (parser->after_json && (query->expression || query->words || options->table))
        options->json = parser->after_json;
    else if (parser->after_json)
        query->expression = parser->after_json;
    if (!!query->expression + !!query->words + !!options->table != 1)
        return wg_command_fail(
            "give one of an expression, --words and --table; `warpgrind banks --help` has examples");
    error_t failure = choose_arch(parser);
    if (failure)
        return failure;
    bool is_sweep = !options->arch || options->swept;
    if (options->table && (is_sweep || options->json || options->svg))
        return wg_command_fail("--table answers for one generation, in tab-separated text");
    if (is_file(options->json))
        wg_accept_path(WG_FORMAT_ANSWER, options->json);
    if (is_file(options->svg))
        wg_accept_path(WG_FORMAT_SVG, options->svg);
    if (is_file(options->json) && wg_destinations_clash(options->json, options->svg))
        return wg_command_fail("--json and --svg each need a file of their own");
    return options->svg && is_sweep
               ? wg_command_fail("--svg draws one answer: choose one generation and one value")
               : 0;
}

static error_t parse_argument(const char *argument, Parser *parser, const struct argp_state *state) {
    if (state->next - 1 == parser->json_position)
        parser->after_json = argument;
    else if (parser->options->query.expression)
        return wg_command_fail("more than one expression; put it in quotes, as in '2 * tid'");
    else
        parser->options->query.expression = argument;
    return 0;
}

static error_t parse_option(int key, char *argument, struct argp_state *state) {
    Parser *parser = state->input;
    WgBanksOptions *options = parser->options;
    switch (key) {
    case KEY_ARCH: parser->arch_name = argument; return 0;
    case KEY_BANK_BYTES:
        parser->bank_bytes = strcmp(argument, "4") == 0 ? 4 : strcmp(argument, "8") == 0 ? 8 : 0;
        return parser->bank_bytes ? 0
                                  : refuse((WgError){"--bank-bytes takes 4, or 8 for Kepler's wide mode"},
                                           argument, argument);
    case KEY_OP: return parse_op(argument, &options->query);
    case KEY_TYPE: options->query.type = argument; return 0;
    case KEY_BLOCK: return parse_block(argument, options->query.block);
    case KEY_LET: return parse_let(argument, options);
    case KEY_WORDS: options->query.words = argument; return 0;
    case KEY_TABLE: options->table = argument; return 0;
    case KEY_JSON:
        options->json = argument ? argument : "-";
        parser->json_position = argument ? 0 : state->next;
        return 0;
    case KEY_SVG: options->svg = argument; return 0;
    case KEY_COLOUR: options->colour = wg_accept_colour(argument); return 0;
    case ARGP_KEY_ARG: return parse_argument(argument, parser, state);
    case ARGP_KEY_END: return finish(parser);
    default: return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option option_list[] = {
    {"arch", KEY_ARCH, "GPU", 0, "sm_86, 8.6, a family (Kepler), a card (H100), or all; the default is sm_90",
     0},
    {"bank-bytes", KEY_BANK_BYTES, "4|8", 0, "8 is Kepler's wide mode", 0},
    {"op", KEY_OP, "OP", 0,
     "load (the default), store, atomic, compare-swap, increment, async-copy, ldmatrix or stmatrix; the last "
     "two may end in .x1, .x2 or .x4",
     0},
    {"type", KEY_TYPE, "TYPE", 0,
     "What each thread reads or writes; the default is float, or what is declared", 0},
    {"block", KEY_BLOCK, "X[,Y[,Z]]", 0, "The block's size; the default is one warp", 0},
    {"let", KEY_LET, "NAME=N[..M]", 0, "Give a name a value, or sweep it through a range", 0},
    {"words", KEY_WORDS, "LIST", 0,
     "Instead of an expression, the 4-byte word of each lane: 0,96,128 or 0-3,16", 0},
    {"table", KEY_TABLE, "FILE", 0,
     "Print wavefronts, conflicts and ways for each row of a table of accesses", 0},
    {"json", KEY_JSON, "FILE", OPTION_ARG_OPTIONAL,
     "Give the answer as JSON, on standard output unless a file is named", 0},
    {"svg", KEY_SVG, "FILE", 0, "Also draw the picture as SVG", 0},
    {"color", KEY_COLOUR, "WHEN", 0, "Colour the picture: auto (the default), always or never", 0},
    {0},
};

// There are no short options, so '-tid + 31' is an expression; argp would read it as -t -i -d.
static void take_negative_expression(int *argc, char **argv, WgQuery *query) {
    for (int i = 1; i < *argc; i++) {
        const char *argument = argv[i], *previous = argv[i - 1];
        bool is_value =
            strncmp(previous, "--", 2) == 0 && !strchr(previous, '=') && strcmp(previous, "--json") != 0;
        if (argument[0] == '-' && !strchr("-?V", argument[1]) && strcmp(argument, "-h") != 0 && !is_value) {
            query->expression = argument;
            memmove(&argv[i], &argv[i + 1], ((*argc)-- - i) * sizeof *argv);
            return;
        }
    }
}

bool wg_banks_parse_options(int argc, char **argv, WgBanksOptions *options) {
    static const struct argp argp = {
        .options = option_list,
        .parser = parse_option,
        .args_doc = "EXPRESSION\n--words LIST\n--table FILE",
        .doc = "Says whether an index into shared memory conflicts, why, and what would cure it.\v"
               "EXPRESSION is C, over tid, lane, warp, threadIdx and blockDim, after any declarations. It "
               "may nest 64 deep.\n\n"
               "  warpgrind banks '2*tid'\n"
               "  warpgrind banks --type short --op store 'tid ^ (tid >> 3)'\n"
               "  warpgrind banks --block 32,8 'float t[32][48]; t[threadIdx.x][threadIdx.y]'\n"
               "  warpgrind banks 'struct { float re, im; } z[64]; z[tid].re'\n"
               "  warpgrind banks --let stride=1..33 --arch all 'stride * tid'\n"
               "  warpgrind banks --arch Kepler --bank-bytes 8 --words 0,96,128",
    };
    *options = (WgBanksOptions){
        .query = {.op = wg_query_op_at(0), .block = {WG_WARP_LANES, 1, 1}, .constants = options->constants},
        .value_count = 1};
    take_negative_expression(&argc, argv, &options->query);
    Parser parser = {.options = options, .arch_name = "sm_90"};
    return argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &parser) == 0;
}
