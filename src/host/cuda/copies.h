// The runtime's calls that copy and set memory.
#pragma once

#include "host/cuda/queue/work.h"

// Other forms of wg_work_copy.
cudaError_t wg_work_copy_bytes(WgWork *work, void *to, const void *from, size_t size,
                               enum cudaMemcpyKind kind);
cudaError_t wg_work_copy_to_symbol(WgWork *work, const void *symbol, const void *from, size_t size,
                                   size_t offset, enum cudaMemcpyKind kind);
cudaError_t wg_work_copy_from_symbol(WgWork *work, void *to, const void *symbol, size_t size, size_t offset,
                                     enum cudaMemcpyKind kind);
