// What `warpgrind explain` knows. A topic is a folder of topics/ that holds text.txt and, for a kind of
// finding, the programs bad.cu and corrected.cu, which the tests run.
#pragma once

#include "base/error.h"
#include "base/text.h"

typedef struct WgTopic {
    const char *name;
    const char *text;            // its first line is a summary
    const char *bad, *corrected; // or NULL
} WgTopic;

// NULL, with the nearest name in the error, when there is none.
const WgTopic *wg_topic_find(const char *name, WgError *error);

void wg_topic_text(WgText *text, const WgTopic *topic);
// A line for each topic.
void wg_topics_list(WgText *text);
