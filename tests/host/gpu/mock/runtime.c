// NVIDIA's runtime starts only on NVIDIA's driver, so this takes its place in statically linked programs. It
// loads and launches kernels as that one does: through libcuda.so.1, where the interposer is. Calls that name
// no kernel and no variable go straight to Warpgrind's stand-in runtime.
#include "base/map.h"
#include "host/preload/redirect.h"
#include "mock.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <sys/auxv.h>

#define DRIVER(name) ((__typeof__(name) *)driver_function(#name))

typedef struct Binary {
    const void *wrapper;
    CUlibrary library;
} Binary;

typedef struct Symbol {
    Binary *binary;
    const char *name;
} Symbol;

static WgMap symbols; // by their address in host code
static cudaError_t last_error;

// ---- Taking over ----

static void *replacement(const char *name, bool of_cuda12) {
    (void)of_cuda12;
    return dlsym(RTLD_DEFAULT, name);
}

// See preload/redirect.h. Only the program itself is redirected, whose constructors come after these.
__attribute__((constructor)) static void take_over(void) {
    WgError error;
    if (!wg_redirect_object((const void *)getauxval(AT_ENTRY), replacement, &error))
        abort();
}

static void *driver_function(const char *name) {
    __typeof__(cuGetProcAddress) *look_up = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
    void *function = NULL;
    look_up(name, &function, CUDA_VERSION, CU_GET_PROC_ADDRESS_DEFAULT, NULL);
    return function;
}

EXPORT cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                                    unsigned long long flags,
                                                    enum cudaDriverEntryPointQueryResult *status) {
    (void)version, (void)flags;
    *function = driver_function(name);
    if (status)
        *status = cudaDriverEntryPointSuccess;
    return cudaSuccess;
}

// ---- What nvcc's constructors call ----

EXPORT Binary *__cudaRegisterFatBinary(const void *wrapper) {
    __typeof__(cuInit) *start = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit");
    Binary *binary = malloc(sizeof *binary);
    if (!binary || start(0) || cudaFree(NULL))
        abort();
    *binary = (Binary){.wrapper = wrapper};
    return binary;
}

EXPORT void __cudaUnregisterFatBinary(Binary *binary) {
    (void)binary;
}

EXPORT void __cudaRegisterFunction(Binary *binary, const void *stub, const char *unused, const char *name) {
    (void)unused;
    Symbol *symbol = malloc(sizeof *symbol);
    if (!symbol || !wg_map_put(&symbols, (const void *)&stub, sizeof stub, symbol))
        abort();
    *symbol = (Symbol){binary, name};
}

EXPORT void __cudaRegisterVar(Binary *binary, const void *shadow, const char *unused, const char *name) {
    __cudaRegisterFunction(binary, shadow, unused, name);
}

static const Symbol *load(const void *address) {
    const Symbol *symbol = wg_map_get(&symbols, (const void *)&address, sizeof address);
    Binary *binary = symbol ? symbol->binary : NULL;
    if (binary && !binary->library &&
        DRIVER(cuLibraryLoadData)(&binary->library, binary->wrapper, NULL, NULL, 0, NULL, NULL, 0))
        abort();
    return symbol;
}

// `function` is a stub, or a kernel already.
static CUkernel kernel_of(const void *function) {
    const Symbol *symbol = load(function);
    CUkernel kernel = (CUkernel)function;
    if (symbol && DRIVER(cuLibraryGetKernel)(&kernel, symbol->binary->library, symbol->name))
        return NULL;
    return kernel;
}

// ---- Variables ----

static char *address_of(const void *shadow) {
    const Symbol *symbol = load(shadow);
    CUdeviceptr address = 0;
    DRIVER(cuLibraryGetGlobal)(&address, NULL, symbol->binary->library, symbol->name);
    return (char *)address;
}

EXPORT cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset,
                                      enum cudaMemcpyKind kind) {
    return cudaMemcpy(address_of(symbol) + offset, from, size, kind);
}

EXPORT cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset,
                                        enum cudaMemcpyKind kind) {
    return cudaMemcpy(to, address_of(symbol) + offset, size, kind);
}

// ---- Kernels ----

EXPORT cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *function) {
    return STAND_IN(cudaFuncGetAttributes)(attributes, kernel_of(function));
}

EXPORT cudaError_t cudaFuncSetAttribute(const void *function, enum cudaFuncAttribute attribute, int value) {
    return STAND_IN(cudaFuncSetAttribute)(kernel_of(function), attribute, value);
}

EXPORT cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *function,
                                                                          int threads, size_t shared_bytes,
                                                                          unsigned flags) {
    return STAND_IN(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags)(blocks, kernel_of(function),
                                                                            threads, shared_bytes, flags);
}

// The driver's error codes and launch attributes have the runtime's values and layout.
EXPORT cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *given, const void *function,
                                       void **arguments) {
    CUlaunchConfig config = {.gridDimX = given->gridDim.x,
                             .gridDimY = given->gridDim.y,
                             .gridDimZ = given->gridDim.z,
                             .blockDimX = given->blockDim.x,
                             .blockDimY = given->blockDim.y,
                             .blockDimZ = given->blockDim.z,
                             .sharedMemBytes = given->dynamicSmemBytes,
                             .hStream = given->stream,
                             .attrs = (CUlaunchAttribute *)given->attrs,
                             .numAttrs = given->numAttrs};
    CUresult result = DRIVER(cuLaunchKernelEx)(&config, (CUfunction)kernel_of(function), arguments, NULL);
    last_error = result ? (cudaError_t)result : last_error;
    return (cudaError_t)result;
}

EXPORT cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                                    size_t shared_bytes, cudaStream_t stream) {
    return cudaLaunchKernelExC(&(cudaLaunchConfig_t){grid, block, shared_bytes, stream, NULL, 0}, function,
                               arguments);
}

EXPORT cudaError_t cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                                               size_t shared_bytes, cudaStream_t stream) {
    cudaLaunchAttribute cooperative = {.id = cudaLaunchAttributeCooperative, .val.cooperative = 1};
    return cudaLaunchKernelExC(&(cudaLaunchConfig_t){grid, block, shared_bytes, stream, &cooperative, 1},
                               function, arguments);
}

EXPORT cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub) {
    *kernel = kernel_of(stub);
    return cudaSuccess;
}

EXPORT cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                                      size_t shared_bytes, cudaStream_t stream) {
    return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

EXPORT cudaError_t cudaGetLastError(void) {
    cudaError_t own = last_error, other = STAND_IN(cudaGetLastError)();
    last_error = cudaSuccess;
    return own ? own : other;
}
