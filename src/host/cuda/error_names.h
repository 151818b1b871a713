#pragma once

#include "host/cuda/api.h"

// "cudaErrorInvalidValue", and "invalid argument"
const char *wg_error_name(cudaError_t code);
const char *wg_error_text(cudaError_t code);
