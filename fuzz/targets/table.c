// The tables of `banks --table`, on the generations with the most different rules.
#include "banks/table.h"

#include "fuzz.h"

bool fuzz_target(char *input, size_t size, WgText *result) {
    const WgArch *archs[] = {wg_arch_find("sm_13"), wg_arch_find("sm_20"),
                             wg_arch_with_bank_bytes(wg_arch_find("sm_35"), 8)};
    WgError error;
    if (!wg_table_answer(wg_arch_find("sm_90"), "fuzz.tsv", input, size, result, &error))
        return false;
    for (size_t i = 0; i < sizeof archs / sizeof *archs; i++) {
        WgText answers = {0};
        wg_table_answer(archs[i], "fuzz.tsv", input, size, &answers, &error);
        wg_text_free(&answers);
    }
    return true;
}
