// What the assembler made of a kernel. Only costs use this. assembler.h gets the listing, listing.h parses
// it, and copies.h ties its instructions to those of the PTX. Three things are read off that: the requests of
// each shared or global access (match/), the number of instructions that run (issue.h), and where lanes that
// have diverged are rejoined (reconvergence.h).
#pragma once

#include "analysis/sass/assembler.h"
#include "analysis/sass/issue.h"
#include "analysis/sass/reconvergence.h"
#include "analysis/sass/requests.h"

typedef struct WgSass WgSass;

// Call it once for each kernel that is launched; the module must outlive the result, which is read-only from
// then on. A missing or failing assembler is no error: accesses are then counted as written, and marked
// inexact. NULL when ptxas rejects the PTX for its own target, or memory runs out.
WgSass *wg_sass_open(const WgModule *module, const WgFunction *kernel, const WgTarget *target,
                     WgError *error);
void wg_sass_free(WgSass *sass);

// Why the assembler could not be asked, as a note for the report; NULL if it was.
const char *wg_sass_note(const WgSass *sass);

// NULL where the assembler has not said, and for a NULL `sass`: count it as written, and as inexact.
const WgSassAccess *wg_sass_access(const WgSass *sass, const WgInstruction *instruction);
const WgIssueModel *wg_sass_issue_model(const WgSass *sass);
// NULL for a function with no listing.
const WgMachineFlow *wg_sass_flow(const WgSass *sass, const WgFunction *function);
