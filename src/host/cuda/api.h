// CUDA's own declarations. Whatever this folder defines of them is exported.
#pragma once

#pragma GCC visibility push(default)
#define CUDA_ENABLE_DEPRECATED
#include <cuda.h>
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

// For functions that those headers declare only to nvcc, or not at all.
#define WG_EXPORT __attribute__((visibility("default")))
