// compile_commands.json, which CMake and other build systems write: how each source of a program was
// compiled.
#pragma once

#include "base/tools.h"
#include "base/vec.h"

typedef struct WgCompileCommand {
    WgText line; // as a shell would take it, with the flags from any --options-file appended
    WgText folder;
} WgCompileCommand;

typedef WG_VEC(WgCompileCommand) WgCompileCommands; // starts as {0}

// The one in the program's folder or a few above it.
bool wg_database_find(const char *program, WgPath *path);

// The command that compiles `file`; none if there are several, as it is not known which made the program. For
// a header, the first few commands that compile CUDA. Whatever goes wrong gives fewer.
void wg_database_commands(const char *path, const char *file, WgCompileCommands *commands);
void wg_compile_commands_free(WgCompileCommands *commands);
