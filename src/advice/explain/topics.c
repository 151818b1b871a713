// Finds and prints topics.
#include "advice/explain/topics.h"

#include "banks/nearest.h"
#include "base/bits.h"

#include <string.h>

static const WgTopic topics[] = {
#include "topic_rows.inc"
};

const WgTopic *wg_topic_find(const char *name, WgError *error) {
    WgNearest nearest = {.wrong = name, .length = strlen(name)};
    for (size_t i = 0; i < WG_COUNT(topics); i++) {
        if (strcasecmp(topics[i].name, name) == 0)
            return &topics[i];
        wg_nearest_offer(&nearest, topics[i].name);
    }
    wg_error_set(error, "no topic `%.60s`; did you mean `%s`? `warpgrind explain` lists them", name,
                 nearest.best);
    return NULL;
}

static void add_example(WgText *text, const char *heading, const char *program) {
    wg_text_printf(text, "\n%s:\n\n", heading);
    while (*program) {
        int length = (int)strcspn(program, "\n");
        wg_text_printf(text, "%s%.*s\n", length ? "    " : "", length, program);
        program += length + (program[length] != '\0');
    }
}

void wg_topic_text(WgText *text, const WgTopic *topic) {
    wg_text_printf(text, "%s: %s", topic->name, topic->text);
    if (topic->bad)
        add_example(text, "Bad", topic->bad);
    if (topic->corrected)
        add_example(text, "Corrected", topic->corrected);
}

void wg_topics_list(WgText *text) {
    for (size_t i = 0; i < WG_COUNT(topics); i++)
        wg_text_printf(text, "%-18s %.*s\n", topics[i].name, (int)strcspn(topics[i].text, "\n"),
                       topics[i].text);
}
