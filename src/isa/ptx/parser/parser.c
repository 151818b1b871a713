// The parser's entry point, the top level of a text, and the handling of failures.
#include "isa/ptx/parser/parser.h"

#include "isa/ptx/opcodes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void wg_ptx_fail_at(WgParser *p, uint32_t line, const char *format, ...) {
    char cause[600];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    wg_error_set(p->error, "%s:%u: %s", p->source->name, line, cause);
    longjmp(p->failure, 1);
}

void wg_ptx_out_of_memory(WgParser *p) {
    if (p->source)
        wg_ptx_fail_at(p, p->line, "out of memory");
    wg_out_of_memory(p->error);
    longjmp(p->failure, 1);
}

void *wg_ptx_alloc(WgParser *p, WgArena *arena, size_t count, size_t item_size) {
    void *memory = wg_arena_alloc(arena, count, item_size);
    if (!memory)
        wg_ptx_out_of_memory(p);
    return memory;
}

void *wg_ptx_keep(WgParser *p, const void *items, size_t count, size_t item_size) {
    void *copy = wg_arena_copy(&p->module->arena, items, count, item_size);
    if (!copy)
        wg_ptx_out_of_memory(p);
    return copy;
}

void wg_ptx_put(WgParser *p, WgMap *map, const void *key, size_t key_size, const void *value) {
    if (!wg_map_put(map, key, key_size, (void *)value))
        wg_ptx_out_of_memory(p);
}

static char *keep_string(WgParser *p, WgSlice text) {
    char *copy = wg_ptx_alloc(p, &p->module->arena, text.length + 1, 1);
    return text.length ? memcpy(copy, text.start, text.length) : copy;
}

const char *wg_ptx_intern(WgParser *p, WgSlice text) {
    const char *string = wg_map_get(&p->strings, text.start, text.length);
    if (!string) {
        string = keep_string(p, text);
        wg_ptx_put(p, &p->strings, text.start, text.length, string);
    }
    return string;
}

static void parse_target(WgParser *p) {
    uint32_t line = p->token.line;
    do {
        const char *word = wg_ptx_intern(p, wg_ptx_word(p, "a target such as sm_90"));
        if (!strncmp(word, "sm_", 3) || !strncmp(word, "compute_", 8)) {
            p->source->target = word;
            p->source->sm = (unsigned)strtoul(strchr(word, '_') + 1, NULL, 10);
        }
        p->source->debug |= !strcmp(word, "debug");
    } while (wg_ptx_accept(p, ','));
    if (!p->source->sm)
        wg_ptx_fail_at(p, line, "`.target` names no architecture");
}

static void parse_header(WgParser *p) {
    if (!wg_ptx_accept_text(p, ".version"))
        wg_ptx_expected(p, "`.version`, with which PTX starts");
    WgToken version = p->token;
    if (!wg_ptx_accept(p, WG_TOKEN_FLOAT64))
        wg_ptx_expected(p, "a version such as 8.0");
    double number;
    memcpy(&number, &version.value, sizeof number);
    p->is_newer_ptx = number > WG_PTX_VERSION;
    if (!wg_ptx_accept_text(p, ".target"))
        wg_ptx_expected(p, "`.target`");
    parse_target(p);
    if (wg_ptx_accept_text(p, ".address_size") && wg_ptx_integer(p, "an address size", UINT32_MAX) != 64)
        wg_ptx_fail_at(p, p->previous_line, "only `.address_size 64` is supported");
}

static WgLinkage parse_linkage(WgParser *p) {
    if (wg_ptx_accept_text(p, ".extern"))
        return WG_LINK_EXTERN;
    if (wg_ptx_accept_text(p, ".visible"))
        return WG_LINK_VISIBLE;
    if (wg_ptx_accept_text(p, ".weak") || wg_ptx_accept_text(p, ".common"))
        return WG_LINK_WEAK;
    return WG_LINK_NONE;
}

static void parse_declaration(WgParser *p) {
    WgLinkage linkage = parse_linkage(p);
    if (wg_slice_is(p->token.text, ".entry") || wg_slice_is(p->token.text, ".func"))
        wg_ptx_function(p, linkage);
    else if (wg_ptx_at_variable(p))
        wg_ptx_variables(p, linkage);
    else
        wg_ptx_expected(p, "a kernel, a function or a variable");
}

static void parse_top_level(WgParser *p) {
    if (wg_ptx_accept_text(p, ".file"))
        wg_ptx_file(p);
    else if (wg_ptx_accept_text(p, ".section"))
        wg_ptx_section(p);
    else if (wg_ptx_accept_text(p, ".alias"))
        wg_ptx_alias(p);
    else if (wg_ptx_accept_text(p, ".pragma"))
        wg_ptx_skip_past(p, ';');
    else if (wg_ptx_accept_text(p, ".target"))
        parse_target(p);
    else if (!wg_ptx_accept(p, ';'))
        parse_declaration(p);
}

static void parse_source(WgParser *p, const WgPtxSource *given) {
    WgPtxSource copy = {.name = keep_string(p, wg_slice_of(given->name))};
    p->source = wg_ptx_keep(p, &copy, 1, sizeof copy);
    p->line = 1;
    if (given->size > WG_PTX_MAX_TEXT)
        wg_ptx_fail_at(p, 1, "the text is larger than the limit of %d MiB", WG_PTX_MAX_TEXT >> 20);
    // A text from a fat binary is padded with NULs.
    size_t size = given->size;
    while (size && !given->text[size - 1])
        size--;
    p->source->size = size;
    p->source->text = keep_string(p, (WgSlice){given->text, size});
    wg_ptx_start(p);
    wg_ptx_open_scope(p);
    parse_header(p);
    while (p->token.kind != WG_TOKEN_END)
        parse_top_level(p);
    wg_ptx_close_scope(p);
    wg_ptx_finish_places(p);
}

static bool parse_sources(WgParser *p, const WgPtxSource *sources, size_t count) {
    if (setjmp(p->failure))
        return false;
    for (size_t i = 0; i < count; i++)
        parse_source(p, &sources[i]);
    wg_ptx_link(p);
    return true;
}

static void free_parser(WgParser *p) {
    wg_map_free(&p->names);
    wg_map_free(&p->ranges);
    wg_map_free(&p->linked);
    wg_map_free(&p->mnemonics);
    wg_map_free(&p->strings);
    free((void *)p->functions.items);
    free((void *)p->variables.items);
    free(p->items.items);
    free((void *)p->parameters.items);
    free(p->initial.items);
    free(p->relocations.items);
    free(p->body.instructions.items);
    free(p->body.registers.items);
    free(p->body.label_uses.items);
    free(p->body.register_parameters.items);
    wg_map_free(&p->body.labels);
    wg_ptx_free_places(&p->places);
    wg_arena_free(&p->scratch);
}

WgModule *wg_module_parse(const WgPtxSource *sources, size_t count, WgError *error) {
    WgParser parser = {.module = calloc(1, sizeof(WgModule)), .error = error};
    bool parsed = parser.module ? parse_sources(&parser, sources, count) : wg_out_of_memory(error);
    free_parser(&parser);
    if (parsed)
        return parser.module;
    wg_module_free(parser.module);
    return NULL;
}
