// What the command needs to know of a built program before it starts it.
#pragma once

#include <libelf.h>
#include <stdbool.h>

// The next section that holds fat binaries, or the first after NULL. NULL past the last, or if `elf` is.
Elf_Scn *wg_next_fatbin_section(Elf *elf, Elf_Scn *section);

// Whether it holds kernels and has no dynamic loader, so that nothing can be preloaded into it. False for a
// file that cannot be read as ELF.
bool wg_is_static_cuda_program(const char *path);
