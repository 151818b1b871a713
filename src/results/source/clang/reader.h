// The process that reads a source with libclang, and answers with the facts that ../facts.h describes.
//
// reader.c parses the file and finds its kernels, each instance of a template by itself. doubts.c says
// whether the parse can be relied on. walk.c follows a kernel through its calls, with pointers.c to say where
// each pointer leads, and types.c describes what it meets.
#pragma once

#include "base/text.h"

#include <stddef.h>

// The words are FILE SM INSTANCE [FOLDER FLAG...]. INSTANCE is "", or the demangled name of a kernel to
// instantiate. FOLDER is where nvcc ran with those flags; without it they are not known. Appends JSON.
void wg_read_source_facts(char *const *words, size_t count, WgText *answer);
