// The workspace is cleared on the default stream, for which the kernel's non-blocking stream does not wait.
#include <cstdio>

__global__ void tally(const int *in, int *work) {
  atomicAdd(&work[threadIdx.x], in[blockIdx.x * 64 + threadIdx.x]); // expect: race
}

int main() {
  static int h[4096];
  for (int i = 0; i < 4096; i++) h[i] = 1 + i * 29 % 101;
  int *in, *out;
  cudaMalloc(&in, sizeof h), cudaMalloc(&out, sizeof h);
  cudaMemcpy(in, h, sizeof h, cudaMemcpyHostToDevice), cudaMemset(out, 0, sizeof h);
  cudaDeviceSynchronize();
  cudaStream_t s;
  cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking);
  cudaMemsetAsync(out, 0, 64 * sizeof(int)); // expect: race
  tally<<<4, 64, 0, s>>>(in, out);
  cudaError_t e = cudaGetLastError();
  if (e == cudaSuccess) e = cudaDeviceSynchronize();
  if (e != cudaSuccess) return printf("error %s\n", cudaGetErrorName(e)), 1;
  cudaMemcpy(h, out, sizeof h, cudaMemcpyDeviceToHost);
  unsigned sum = 0;
  for (int v : h) sum = sum * 31 + v;
  printf("first %d, checksum %08x\n", h[0], sum);
}
// flags: -Xcompiler=-g1
