// A stack as Python's faulthandler writes it, and the same text as Python source.
#include "host/preload/script.h"
#include "fuzz.h"
#include "results/python/definitions.h"

bool fuzz_target(char *input, size_t size, WgText *result) {
    WgPythonDef def;
    for (uint32_t line = 0; line < size && line < 64; line++)
        if (wg_python_def_at(input, line, &def))
            wg_text_printf(result, "%u: %.*s %d %d\n", line, (int)def.name_length, def.name,
                           wg_python_def_is_decorated(input, &def, "jit"),
                           wg_python_find_name(def.line, def.name, def.name_length) == def.name);
    size_t length;
    if (wg_python_def_at(input, 1, &def) && wg_python_def_parameter(&def, 1, &length))
        wg_text_printf(result, "%zu\n", length);
    WgSourcePlace place = wg_script_place_in(input);
    if (place.file)
        wg_text_printf(result, "%s:%u\n", place.file, place.line);
    return result->count && !result->failed;
}
