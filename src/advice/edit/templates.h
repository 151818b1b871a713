// The values of a template's parameters: in an instance that ran, and in each that the source asks for.
#pragma once

#include "advice/edit/ranges.h"
#include "results/record/record.h"

// One naming of a function, in one instance of the code around it.
typedef struct WgInstantiation {
    const WgNode *name;
    WgRangeScope scope; // binds the parameters of both
} WgInstantiation;

typedef WG_VEC(WgInstantiation) WgInstantiations;

// Adds them all, also for a function that is no template. False when there may be others, or memory runs out.
bool wg_list_instantiations(const WgSyntax *syntax, const WgNode *function, WgInstantiations *list);

// What one naming of a function gives the integer parameter with that identity; or NULL.
const WgNode *wg_template_argument(const WgNode *function, const WgNode *name, uint64_t identity);

// Binds the values that the kernel's demangled name has.
void wg_bind_template_arguments(WgRangeScope *scope, const WgNode *function, const WgKernelRecord *kernel);
// "<float, 16>" within a demangled name; NULL for a function that is no template.
const char *wg_instance_arguments(const WgNode *function, const char *kernel_name, int *length);
// The size of a variable's elements in the kernel with that demangled name; 0 when it cannot be told.
uint32_t wg_element_bytes_in(const WgNode *variable, const char *kernel_name);
// Whether two scopes give a function's integer parameters the same values, and give them all one.
bool wg_same_instance(const WgNode *function, const WgRangeScope *a, const WgRangeScope *b);
