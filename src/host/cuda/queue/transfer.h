// Copies and fills. Every copy is a box of bytes, and every fill a rectangle of elements. All of this needs
// the lock.
#pragma once

#include "host/cuda/queue/ranges.h"
#include "host/cuda/queue/work.h"

// These check their arguments as CUDA does. On success the work must be submitted or freed.
cudaError_t wg_work_copy(WgWork *work, const struct cudaMemcpy3DParms *copy);
cudaError_t wg_work_fill(WgWork *work, const struct cudaMemsetParams *fill);

WgHostWait wg_work_waits(const WgWork *work, bool is_async);
// For a copy that will run after its call has returned, when CUDA is done with a pageable source.
void wg_copy_stage(WgWork *work);
void wg_copy_list(const struct cudaMemcpy3DParms *copy, WgDeclared *declared);
void wg_copy_run(const struct cudaMemcpy3DParms *copy, WgDeclared *declared);
void wg_fill_run(const struct cudaMemsetParams *fill, WgDeclared *declared);
