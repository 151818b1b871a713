// The kernels that nvcc builds and a run never launches. Only the compiler knows all instances of a template.
#pragma once

#include "advice/fix/build.h"
#include "results/record/record.h"

// Compiles each .cu file to PTX. Sets `is_unknown` if that fails.
void wg_list_idle_kernels(WgBuild build, const WgArch *arch, const WgRecord *run, WgIdleKernels *idle);
