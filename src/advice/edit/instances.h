// The instances of a template that did not run. They get the same edit as those that did.
#pragma once

#include "advice/edit/launches.h"

#define WG_OTHER_SIZE "an instance of the template that did not run may have elements of another size"

// False when each kernel of the source is known to have run, without asking nvcc.
bool wg_may_have_idle_kernels(const WgSyntax *syntax, const WgRecord *run);
// Whether an idle kernel is that function, in some instance.
bool wg_is_idle_instance(const WgIdleKernel *idle, const WgNode *kernel);

// Whether the array may be in code that did not run: in another instance, or one that this build lacks.
bool wg_has_unseen_instances(const WgUsage *usage, const WgRecordedArray *recorded);
// Whether its elements may have another size there.
bool wg_has_unseen_sizes(const WgUsage *usage, const WgRecordedArray *recorded);
// Whether it is declared or used in a template.
bool wg_is_in_template(const WgUsage *usage, const WgRecordedArray *recorded);

// Gives a scope for each instance that did not run, and one that knows nothing if there may be more.
// `position` starts as 0.
bool wg_next_unseen_instance(const WgUsage *usage, const WgRecordedArray *recorded, size_t *position,
                             WgRangeScope *scope);
