// `warpgrind explain`: what a kind of finding means, and how it is cured.
#include "advice/explain/topics.h"
#include "cli/commands.h"

#include <argp.h>
#include <stdio.h>
#include <string.h>

enum { KEY_EXAMPLE = 256 };

typedef struct Options {
    const char *topic, *example;
} Options;

static error_t parse_option(int key, char *argument, struct argp_state *state) {
    Options *options = state->input;
    if (key == KEY_EXAMPLE && strcmp(argument, "bad") != 0 && strcmp(argument, "corrected") != 0)
        return wg_command_fail("--example takes bad or corrected, not `%s`", argument);
    if (key == KEY_EXAMPLE)
        options->example = argument;
    else if (key == ARGP_KEY_ARG && !options->topic)
        options->topic = argument;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static bool explain(const Options *options, WgText *text, WgError *error) {
    if (!options->topic) {
        wg_topics_list(text);
        return !options->example || WG_FAIL(error, "name the kind of finding whose example you want");
    }
    const WgTopic *topic = wg_topic_find(options->topic, error);
    if (!topic)
        return false;
    if (!options->example) {
        wg_topic_text(text, topic);
        return true;
    }
    const char *program = strcmp(options->example, "bad") == 0 ? topic->bad : topic->corrected;
    if (program)
        wg_text_add(text, program);
    return program || WG_FAIL(error, "`%s` is no kind of finding, and has no example", topic->name);
}

int wg_explain_command(int argc, char **argv) {
    static const struct argp_option option_list[] = {
        {"example", KEY_EXAMPLE, "bad|corrected", 0, "Print only that program, ready for `warpgrind run`", 0},
        {0},
    };
    static const struct argp parser = {
        .options = option_list,
        .parser = parse_option,
        .args_doc = "[KIND]",
        .doc = "Describes a kind of finding, with a bad and a corrected program. `counters` compares "
               "Warpgrind's figures with a profiler's. With no argument, lists the topics.",
    };
    Options options = {0};
    if (argp_parse(&parser, argc, argv, 0, NULL, &options))
        return WG_EXIT_UNCHECKED;
    WgText text = {0};
    WgError error;
    bool done = explain(&options, &text, &error) && (!text.failed || wg_out_of_memory(&error));
    if (done)
        fputs(text.items, stdout);
    wg_text_free(&text);
    return done ? WG_EXIT_CLEAN : wg_command_fail("%s", error.message);
}
