// Choosing a generation from what the user typed.
#include "banks/arch.h"

#include "banks/nearest.h"

#include <string.h>

static const char *nearest_name(const char *name) {
    WgNearest nearest = {.wrong = name, .length = strlen(name)};
    // Among equally near names, one that starts the same way is the likelier: sm_90 for sm_91.
    for (size_t i = 0; wg_arch_at(i); i++)
        if (nearest.length > 1 && strncmp(name, wg_arch_at(i)->name, nearest.length - 1) == 0)
            wg_nearest_offer(&nearest, wg_arch_at(i)->name);
    for (size_t i = 0; wg_arch_at(i); i++) {
        wg_nearest_offer(&nearest, wg_arch_at(i)->name);
        wg_nearest_offer(&nearest, wg_arch_at(i)->name + strlen("sm_"));
    }
    for (size_t i = 0; wg_arch_alias_at(i); i++)
        wg_nearest_offer(&nearest, wg_arch_alias_at(i));
    return nearest.best;
}

const WgArch *wg_arch_select(const char *name, uint32_t bank_bytes, WgError *error) {
    const WgArch *arch = wg_arch_find(name);
    if (!arch) {
        wg_error_set(error, "unknown architecture `%.60s`; did you mean `%s`?", name, nearest_name(name));
        return NULL;
    }
    const WgArch *mode = bank_bytes ? wg_arch_with_bank_bytes(arch, bank_bytes) : arch;
    if (!mode && bank_bytes == 8)
        wg_error_set(
            error,
            "%s (%s) has no 8-byte mode: its banks are always 4 bytes wide; only Kepler (3.x) could switch",
            arch->name, arch->family);
    else if (!mode)
        wg_error_set(error, "a bank is 4 bytes wide, or 8 in Kepler's wide mode, never %u", bank_bytes);
    return mode;
}
