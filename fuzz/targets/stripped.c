// An object in which a stripped CUDA runtime is looked for.
#include "host/preload/stripped.h"
#include "fuzz.h"

#include <stdlib.h>

bool fuzz_target(char *input, size_t size, WgText *result) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(input, size);
    WgFoundFunctions found = {0};
    bool accepted = elf && wg_find_stripped_runtime(elf, &found) && found.count;
    for (size_t i = 0; accepted && i < found.count; i++)
        wg_text_printf(result, "%llx %s\n", (unsigned long long)found.items[i].address, found.items[i].name);
    free(found.items);
    elf_end(elf);
    return accepted;
}
