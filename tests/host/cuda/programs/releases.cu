// Calls of other releases than the one that compiles this, made by their numbers and names.
#include "show.cuh"

#include <cuda.h>
#include <dlfcn.h>

__global__ void touch(int, float) {
  extern __shared__ int cells[];
  cells[threadIdx.x] = 1;
}

// cudaLaunchAttributePortableClusterSizeMode and cudaLaunchAttributeSharedMemoryMode; 1 is portable only, 2 beyond.
cudaError_t launch(int attribute, int mode, unsigned cluster, size_t bytes) {
  cudaLaunchAttribute attributes[2] = {{(cudaLaunchAttributeID)attribute}, {cudaLaunchAttributeClusterDimension}};
  memcpy(&attributes[0].val, &mode, sizeof mode);
  attributes[1].val.clusterDim = {cluster, 1, 1};
  cudaLaunchConfig_t config = {dim3(16), dim3(32), bytes, 0, attributes, 2};
  return cudaLaunchKernelEx(&config, touch, 0, 0.f);
}

void modes() {
  printf("%d %d", launch(18, 0, 1, 100 << 10), launch(18, 2, 1, 100 << 10));
  printf(" %d %d", launch(17, 0, 16, 128), launch(17, 2, 16, 128));
  cudaFuncSetAttribute(touch, cudaFuncAttributeMaxDynamicSharedMemorySize, 100 << 10);
  cudaFuncSetAttribute(touch, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  printf(" %d %d\n", launch(18, 1, 1, 100 << 10), launch(17, 1, 16, 128));
  cudaGetLastError();
}

void later_calls() {
  size_t count = 0;
  printf("%d", ((int (*)(void *, size_t *))dlsym(RTLD_DEFAULT, "cudaFuncGetParamCount"))((void *)touch, &count));
  printf(" %zu\n", count);
  ((void (*)())dlsym(RTLD_DEFAULT, "cudaGreenCtxCreate"))();
}

// In CUDA 12.8 and 12.9, the index of a copy that failed comes before the stream.
void batch_of_cuda12() {
  int *cells;
  cudaMallocManaged(&cells, 8);
  cells[0] = 42, cells[1] = 0;
  void *to = cells + 1, *from = cells;
  size_t size = 4, first = 0, failed, hints[8] = {1};
  auto copy = (int (*)(void **, void **, size_t *, size_t, void *, size_t *, size_t, size_t *, cudaStream_t))dlvsym(
      RTLD_DEFAULT, "cudaMemcpyBatchAsync", "libcudart.so.12");
  int code = copy(&to, &from, &size, 1, hints, &first, 1, &failed, cudaStreamPerThread);
  cudaDeviceSynchronize();
  printf("%d %d\n", code, cells[1]);
}

// For each line "NAME RELEASE" of the input: the symbol that the driver gives, or why it gives none.
void revisions() {
  char name[100], symbol[110];
  for (int release; scanf("%99s %d", name, &release) == 2;) {
    void *function;
    CUdriverProcAddressQueryResult result;
    cuGetProcAddress(name, &function, release, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &result);
    int revision = function ? 1 : 0;
    while (revision && revision < 9 && (sprintf(symbol, revision > 1 ? "%s_v%d" : "%s", name, revision), dlsym(RTLD_DEFAULT, symbol) != function)) revision++;
    function ? printf("%s\n", symbol) : printf("%d\n", result);
  }
}

// As a function of a static runtime that is newer than Warpgrind, which would start the driver.
extern "C" __attribute__((noinline)) int cudaOfTheFuture() {
  const void *table;
  return cuGetExportTable(&table, nullptr) + 1;
}
void future() { cudaOfTheFuture(); }

int main(int argc, char **argv) {
  const Topic topics[] = {{"modes", modes}, {"later_calls", later_calls}, {"batch_of_cuda12", batch_of_cuda12}, {"revisions", revisions}, {"future", future}};
  return ask_topic(topics, argc, argv);
}
