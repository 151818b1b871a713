// Parses small texts for the tests. Each gets a header on its first line, and is named a.ptx, b.ptx ...
#pragma once

#include "isa/ptx/module.h"
#include "support/unit.h"

// Registers that most tests want, on one line.
#define REGISTERS ".reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<9>; .reg .b64 %rd<4>; "
#define KERNEL(body) ".entry k() { " REGISTERS body " }"

// `texts` ends with NULL.
WgModule *try_linking(const char *const *texts, WgError *error);
WgModule *link_texts(const char *const *texts);
WgModule *parse(const char *text);
void assert_refused(const char *text, const char *expected_in_message);

// The instructions of the kernel `k`.
const WgInstruction *code_of(const WgModule *module);
