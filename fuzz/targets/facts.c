// What is read of a source without a compiler, and the formulas in a compiler's answer.
#include "base/file.h"
#include "fuzz.h"
#include "results/source/database.h"
#include "results/source/formula.h"
#include "results/source/plain.h"

static const void *parameter(const void *context, uint64_t index, uint64_t offset, uint64_t bytes) {
    return !index && offset <= 8 && bytes <= 8 - offset ? (const char *)context + offset : NULL;
}

// The answers only choose whether to ask, and how, so they may change when memory runs out.
bool fuzz_target(char *input, size_t size, WgText *result) {
    (void)result;
    fuzz_confine_paths(input, size);
    const char *file = "fuzz.cuh";
    if (!wg_file_replace(file, input, size, &(WgError){0}))
        return false;
    wg_is_plain_variable("s", true, &file, 1);

    WgCompileCommands commands = {0};
    wg_database_commands(file, file, &commands);
    wg_compile_commands_free(&commands);

    json_t *formula = json_loadb(input, size, 0, NULL);
    WgFormulaInputs inputs = {
        .builtins = {1, 2, 3}, .variable = 1024, .parameter = parameter, .context = "12345678"};
    wg_formula_value(formula, &inputs, &(int64_t){0});
    wg_formula_is_uniform(formula);
    json_decref(formula);
    return true;
}
