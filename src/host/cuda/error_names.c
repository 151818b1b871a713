// The names and texts of error codes. Programs print them, so they are CUDA's own, to the letter. Listed are
// the codes that the stand-in gives, and those that programs and header libraries make up themselves.
#include "host/cuda/error_names.h"

#include "base/bits.h"

typedef struct Code {
    cudaError_t code;
    const char *name, *text;
    const char *driver_name; // the driver has the same numbers, where it has the code at all
} Code;

#define CODE(code) code, #code

static const Code codes[] = {
    {CODE(cudaSuccess), "no error", "CUDA_SUCCESS"},
    {CODE(cudaErrorInvalidValue), "invalid argument", "CUDA_ERROR_INVALID_VALUE"},
    {CODE(cudaErrorMemoryAllocation), "out of memory", "CUDA_ERROR_OUT_OF_MEMORY"},
    {CODE(cudaErrorInitializationError), "initialization error", "CUDA_ERROR_NOT_INITIALIZED"},
    {CODE(cudaErrorCudartUnloading), "driver shutting down", "CUDA_ERROR_DEINITIALIZED"},
    {CODE(cudaErrorInvalidConfiguration), "invalid configuration argument", NULL},
    {CODE(cudaErrorInvalidPitchValue), "invalid pitch argument", NULL},
    {CODE(cudaErrorInvalidSymbol), "invalid device symbol", NULL},
    {CODE(cudaErrorInvalidDevicePointer), "invalid device pointer", NULL},
    {CODE(cudaErrorInvalidMemcpyDirection), "invalid copy direction for memcpy", NULL},
    {CODE(cudaErrorInsufficientDriver), "CUDA driver version is insufficient for CUDA runtime version", NULL},
    {CODE(cudaErrorDevicesUnavailable), "CUDA-capable device(s) is/are busy or unavailable",
     "CUDA_ERROR_DEVICE_UNAVAILABLE"},
    {CODE(cudaErrorMissingConfiguration), "__global__ function call is not configured", NULL},
    {CODE(cudaErrorInvalidDeviceFunction), "invalid device function", NULL},
    {CODE(cudaErrorNoDevice), "no CUDA-capable device is detected", "CUDA_ERROR_NO_DEVICE"},
    {CODE(cudaErrorInvalidDevice), "invalid device ordinal", "CUDA_ERROR_INVALID_DEVICE"},
    {CODE(cudaErrorInvalidKernelImage), "device kernel image is invalid", "CUDA_ERROR_INVALID_IMAGE"},
    {CODE(cudaErrorDeviceUninitialized), "invalid device context", "CUDA_ERROR_INVALID_CONTEXT"},
    {CODE(cudaErrorNoKernelImageForDevice), "no kernel image is available for execution on the device",
     "CUDA_ERROR_NO_BINARY_FOR_GPU"},
    {CODE(cudaErrorUnsupportedLimit), "limit is not supported on this architecture",
     "CUDA_ERROR_UNSUPPORTED_LIMIT"},
    {CODE(cudaErrorPeerAccessUnsupported), "peer access is not supported between these two devices",
     "CUDA_ERROR_PEER_ACCESS_UNSUPPORTED"},
    {CODE(cudaErrorInvalidPtx), "a PTX JIT compilation failed", "CUDA_ERROR_INVALID_PTX"},
    {CODE(cudaErrorFileNotFound), "file not found", "CUDA_ERROR_FILE_NOT_FOUND"},
    {CODE(cudaErrorInvalidResourceHandle), "invalid resource handle", "CUDA_ERROR_INVALID_HANDLE"},
    {CODE(cudaErrorIllegalState), "the operation cannot be performed in the present state",
     "CUDA_ERROR_ILLEGAL_STATE"},
    {CODE(cudaErrorSymbolNotFound), "named symbol not found", "CUDA_ERROR_NOT_FOUND"},
    {CODE(cudaErrorNotReady), "device not ready", "CUDA_ERROR_NOT_READY"},
    {CODE(cudaErrorIllegalAddress), "an illegal memory access was encountered", "CUDA_ERROR_ILLEGAL_ADDRESS"},
    {CODE(cudaErrorLaunchOutOfResources), "too many resources requested for launch",
     "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"},
    {CODE(cudaErrorLaunchTimeout), "the launch timed out and was terminated", "CUDA_ERROR_LAUNCH_TIMEOUT"},
    {CODE(cudaErrorPeerAccessAlreadyEnabled), "peer access is already enabled",
     "CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED"},
    {CODE(cudaErrorPeerAccessNotEnabled), "peer access has not been enabled",
     "CUDA_ERROR_PEER_ACCESS_NOT_ENABLED"},
    {CODE(cudaErrorAssert), "device-side assert triggered", "CUDA_ERROR_ASSERT"},
    {CODE(cudaErrorHostMemoryAlreadyRegistered),
     "part or all of the requested memory range is already mapped",
     "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED"},
    {CODE(cudaErrorHostMemoryNotRegistered), "pointer does not correspond to a registered memory region",
     "CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED"},
    {CODE(cudaErrorHardwareStackError), "hardware stack error", "CUDA_ERROR_HARDWARE_STACK_ERROR"},
    {CODE(cudaErrorIllegalInstruction), "an illegal instruction was encountered",
     "CUDA_ERROR_ILLEGAL_INSTRUCTION"},
    {CODE(cudaErrorMisalignedAddress), "misaligned address", "CUDA_ERROR_MISALIGNED_ADDRESS"},
    {CODE(cudaErrorLaunchFailure), "unspecified launch failure", "CUDA_ERROR_LAUNCH_FAILED"},
    {CODE(cudaErrorCooperativeLaunchTooLarge), "too many blocks in cooperative launch",
     "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE"},
    {CODE(cudaErrorNotPermitted), "operation not permitted", "CUDA_ERROR_NOT_PERMITTED"},
    {CODE(cudaErrorNotSupported), "operation not supported", "CUDA_ERROR_NOT_SUPPORTED"},
    {CODE(cudaErrorStreamCaptureUnsupported), "operation not permitted when stream is capturing",
     "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED"},
    {CODE(cudaErrorStreamCaptureInvalidated), "operation failed due to a previous error during capture",
     "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED"},
    {CODE(cudaErrorStreamCaptureMerge), "operation would result in a merge of separate capture sequences",
     "CUDA_ERROR_STREAM_CAPTURE_MERGE"},
    {CODE(cudaErrorStreamCaptureUnmatched), "capture was not ended in the same stream as it began",
     "CUDA_ERROR_STREAM_CAPTURE_UNMATCHED"},
    {CODE(cudaErrorStreamCaptureUnjoined), "capturing stream has unjoined work",
     "CUDA_ERROR_STREAM_CAPTURE_UNJOINED"},
    {CODE(cudaErrorStreamCaptureIsolation), "dependency created on uncaptured work in another stream",
     "CUDA_ERROR_STREAM_CAPTURE_ISOLATION"},
    {CODE(cudaErrorStreamCaptureImplicit),
     "operation would make the legacy stream depend on a capturing blocking stream",
     "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT"},
    {CODE(cudaErrorCapturedEvent), "operation not permitted on an event last recorded in a capturing stream",
     "CUDA_ERROR_CAPTURED_EVENT"},
    {CODE(cudaErrorStreamCaptureWrongThread),
     "attempt to terminate a thread-local capture sequence from another thread",
     "CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD"},
    {CODE(cudaErrorGraphExecUpdateFailure),
     "the graph update was not performed because it included changes which violated constraints specific to "
     "instantiated graph update",
     "CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE"},
    {CODE(cudaErrorInvalidClusterSize), "a kernel launch error has occurred due to cluster misconfiguration",
     "CUDA_ERROR_INVALID_CLUSTER_SIZE"},
    {CODE(cudaErrorUnknown), "unknown error", "CUDA_ERROR_UNKNOWN"},
};

static const Code *find(cudaError_t code) {
    static const Code unknown = {.name = "unrecognized error code", .text = "unrecognized error code"};
    for (size_t i = 0; i < WG_COUNT(codes); i++)
        if (codes[i].code == code)
            return &codes[i];
    return &unknown;
}

const char *wg_error_name(cudaError_t code) {
    return find(code)->name;
}

const char *wg_error_text(cudaError_t code) {
    return find(code)->text;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
    *name = find((cudaError_t)error)->driver_name;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    const Code *code = find((cudaError_t)error);
    *text = code->driver_name ? code->text : NULL;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
