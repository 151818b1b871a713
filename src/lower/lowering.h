// What the assembler made of each shared access of a kernel. Only costs use this.
#pragma once

#include "lower/assembler.h"

typedef struct WgLowering WgLowering;

// Call it once for each kernel that is launched; the module must outlive the result, which is read-only from
// then on. A missing or failing assembler is no error: accesses are then counted as written, and marked
// inexact. NULL only when memory runs out.
WgLowering *wg_lower(const WgModule *module, const WgFunction *kernel, const WgTarget *target, WgError *error);
void wg_lowering_free(WgLowering *lowering);

// Why the assembler could not be asked, as a note for the report; NULL if it was, or was not needed.
const char *wg_lowering_note(const WgLowering *lowering);
