// What every call of cuBLAS and cuBLASLt does: it takes the runtime's lock, explains a refusal, and hands its
// task to a stream.
#pragma once

#include "host/blas/task.h"
#include "host/cuda/runtime.h"

struct cublasContext {
    cudaStream_t stream;
    cublasPointerMode_t pointer_mode;
    // Only kept:
    cublasAtomicsMode_t atomics_mode;
    cublasMath_t math_mode;
    int multiprocessors;
    cublasEmulationStrategy_t emulation;
};

// The body of a function that takes a handle of either library: evaluates `answer` if the handle is good.
#define WG_BLAS_CALL(handle, answer) wg_blas_leave(wg_blas_enter(WG_THIS_CALL, handle) ?: (answer))
cublasStatus_t wg_blas_enter(WgApiCall call, const void *handle);
cublasStatus_t wg_blas_leave(cublasStatus_t answer);

// ---- Within a call ----

// Gives `status`, and keeps the reason for the note that the report gets.
cublasStatus_t wg_blas_because(cublasStatus_t status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// CUBLAS_STATUS_INVALID_VALUE, unless the argument is at least, or within, what is given.
cublasStatus_t wg_check_least(const char *name, int64_t value, int64_t least);
cublasStatus_t wg_check_choice(const char *name, int64_t value, int64_t last);
cublasStatus_t wg_check_given(const char *name, const void *pointer);
// Stops the run, for what cuBLAS has and this does not: "complex numbers".
_Noreturn void wg_blas_refuse(const char *what);
// The same if the type is one of those.
void wg_refuse_unserved_type(cudaDataType type);

// The type of alpha and beta for products of these types, if cuBLAS has such products.
cublasStatus_t wg_check_product_types(cudaDataType factors, cudaDataType result, cublasComputeType_t compute,
                                      cudaDataType *scale);
// Alpha or beta for a result of any size. A number on the host is read now.
cublasStatus_t wg_read_factor(const char *name, const void *pointer, cudaDataType type, bool is_on_device,
                              WgFactor *factor);

// Copies the task. If its result is on the host, waits for it too.
cublasStatus_t wg_task_submit(cudaStream_t stream, const WgBlasTask *task);
