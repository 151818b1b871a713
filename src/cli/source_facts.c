// `warpgrind source-facts`, which Warpgrind runs by itself: see results/source/facts.h.
#include "base/file.h"
#include "base/tools.h"
#include "cli/commands.h"
#include "results/source/clang/reader.h"

int wg_source_facts_command(int argc, char **argv) {
    WgText answer = {0};
    WgError error;
    wg_read_source_facts(argv + 1, (size_t)argc - 1, &answer);
    bool done = answer.failed ? wg_out_of_memory(&error)
                              : wg_file_replace(WG_TOOL_PRODUCT, answer.items, answer.count, &error);
    wg_text_free(&answer);
    return done ? WG_EXIT_CLEAN : wg_command_fail("%s", error.message);
}
