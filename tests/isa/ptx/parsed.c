#include "parsed.h"

#include "base/text.h"

#include <string.h>

WgModule *try_linking(const char *const *texts, WgError *error) {
    static const char *const names[] = {"a.ptx", "b.ptx", "c.ptx"};
    WgText whole[3] = {0};
    WgPtxSource sources[3] = {0};
    size_t count = 0;
    for (; texts[count]; count++) {
        wg_text_printf(&whole[count], ".version 8.7 .target sm_90a .address_size 64 %s", texts[count]);
        sources[count] =
            (WgPtxSource){.name = names[count], .text = whole[count].items, .size = whole[count].count};
    }
    WgModule *module = wg_module_parse(sources, count, error);
    while (count)
        wg_text_free(&whole[--count]);
    return module;
}

WgModule *link_texts(const char *const *texts) {
    WgError error;
    WgModule *module = try_linking(texts, &error);
    if (!module)
        fail_msg("%s", error.message);
    return module;
}

WgModule *parse(const char *text) {
    return link_texts((const char *[]){text, NULL});
}

void assert_refused(const char *text, const char *expected_in_message) {
    WgError error;
    if (try_linking((const char *[]){text, NULL}, &error))
        fail_msg("accepted: %.200s", text);
    if (!strstr(error.message, expected_in_message))
        fail_msg("for: %.200s\nexpected: %s\nfound: %s", text, expected_in_message, error.message);
}

const WgInstruction *code_of(const WgModule *module) {
    return wg_module_function(module, "k")->instructions;
}
