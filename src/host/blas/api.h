// NVIDIA's own declarations. Whatever this folder defines of them is exported.
#pragma once

#include "host/cuda/api.h"

#pragma GCC visibility push(default)
#include <cublasLt.h>
#include <curand.h>
#pragma GCC visibility pop
