// Many small kernels in one program, which runs those named as arguments, or all. `// expect: KIND` marks each
// line that an error must name, and `// expect: KIND warning` a warning; nothing else may be found.
#pragma once
#include <cstdio>
#include <cstring>
#include <vector>

using Kernel = void (*)(const int *in, int *out, int n);

struct Case {
  const char *name;
  Kernel kernel;
  int blocks, threads, dynamic_bytes;
};

static std::vector<Case> cases;

// Each kernel gets in[i] = i, as many zeros for results, and n = 4.
constexpr int ELEMENTS = 4096;
#define block_out (out + ELEMENTS / gridDim.x * blockIdx.x)
#define DYNAMIC_CASE(name, blocks, threads, bytes, ...)                                     \
  extern "C" __global__ void __VA_ARGS__ name(const int *in, int *out, int n);              \
  static bool name##_listed = (cases.push_back({#name, name, blocks, threads, bytes}), true); \
  extern "C" __global__ void __VA_ARGS__ name(const int *in, int *out, int n)
#define CASE(name, blocks, threads, ...) DYNAMIC_CASE(name, blocks, threads, 0, __VA_ARGS__)

static void run(const Case &one) {
  std::vector<int> values(ELEMENTS);
  for (int i = 0; i < ELEMENTS; i++) values[i] = i;
  int *in, *out;
  cudaMalloc(&in, ELEMENTS * sizeof(int));
  cudaMalloc(&out, ELEMENTS * sizeof(int));
  cudaMemcpy(in, values.data(), ELEMENTS * sizeof(int), cudaMemcpyHostToDevice);
  cudaMemset(out, 0, ELEMENTS * sizeof(int));
#ifdef FRESH // a __device__ pointer, which gets as many elements that nothing has written
  void *unwritten;
  cudaMalloc(&unwritten, ELEMENTS * sizeof(int));
  cudaMemcpyToSymbol(FRESH, &unwritten, sizeof unwritten);
#endif
  if (strstr(one.name, "after_free")) cudaFree(in);
  one.kernel<<<one.blocks, one.threads, one.dynamic_bytes>>>(in, out, 4);
  cudaDeviceSynchronize();
  cudaDeviceReset();
}

int main(int argc, char **argv) {
  for (const Case &one : cases) {
    bool chosen = argc == 1;
    for (int i = 1; i < argc; i++) chosen |= strcmp(argv[i], one.name) == 0;
    if (chosen) run(one);
  }
}
