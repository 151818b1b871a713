// A declaration as JSON, which reports and the compiler's facts share.
#pragma once

#include "results/record/record.h"

#include <jansson.h>

// NULL when memory runs out.
json_t *wg_declaration_json(const WgDeclaration *declaration);

// Gives NULL, or the field that is wrong; "" when memory runs out. A NULL object reads as empty. The strings
// stay the object's.
const char *wg_declaration_read(const json_t *object, WgArena *arena, WgDeclaration *declaration);
