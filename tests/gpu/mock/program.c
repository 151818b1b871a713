// A CUDA program that needs only the mock's few calls. It launches kernels that take (in, out, n), and prints
// a checksum of what each leaves in `out`.
//
//     program FILE.ptx BLOCKS THREADS N KERNEL...
#include "base/file.h"
#include "base/hash.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORDS = 1 << 18 };

static void check(CUresult result) {
    if (result == CUDA_SUCCESS)
        return;
    printf("error %d\n", (int)result);
    exit(1);
}

static CUdeviceptr upload(uint32_t *words, uint64_t seed) {
    for (size_t i = 0; i < WORDS; i++)
        words[i] = (uint32_t)(wg_random(&seed) % 9);
    CUdeviceptr address;
    check(cuMemAlloc(&address, WORDS * sizeof *words));
    check(cuMemcpyHtoDAsync(address, words, WORDS * sizeof *words, NULL));
    check(cuStreamSynchronize(NULL));
    return address;
}

static CUmodule load(const char *path) {
    WgText ptx = {0};
    WgError error;
    CUcontext context;
    CUmodule module;
    check(wg_file_read(path, SIZE_MAX, &ptx, &error) ? CUDA_SUCCESS : CUDA_ERROR_FILE_NOT_FOUND);
    check(cuInit(0));
    check(cuDevicePrimaryCtxRetain(&context, 0));
    check(cuCtxSetCurrent(context));
    check(cuModuleLoadDataEx(&module, ptx.items, 0, NULL, NULL));
    wg_text_free(&ptx);
    return module;
}

int main(int argc, char **argv) {
    static uint32_t words[WORDS];
    check(argc > 5 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    CUmodule module = load(argv[1]);
    CUlaunchConfig config = {strtoul(argv[2], NULL, 10), 1, 1, strtoul(argv[3], NULL, 10), 1, 1, 0, NULL, NULL, 0};
    uint32_t n = strtoul(argv[4], NULL, 10);
    CUdeviceptr in = upload(words, 1), out = upload(words, 2);
    for (int i = 5; i < argc; i++) {
        CUfunction kernel;
        check(cuModuleGetFunction(&kernel, module, argv[i]));
        check(cuLaunchKernelEx(&config, kernel, (void *[]){&in, &out, &n}, NULL));
        check(cuMemcpyDtoHAsync(words, out, sizeof words, NULL));
        check(cuStreamSynchronize(NULL));
        printf("%016llx\n", (unsigned long long)wg_hash_bytes(0, words, sizeof words));
    }
    return 0;
}
