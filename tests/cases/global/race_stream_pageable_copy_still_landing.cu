// cudaMemcpy from pageable memory may return before the data lands, and a non-blocking stream does not wait for it.
#include <cstdio>

__global__ void tail(const int *big, int *out, int n) {
  out[threadIdx.x] = big[n - 1 - threadIdx.x]; // expect: race
}

int main() {
  static int h[4096];
  for (int i = 0; i < 4096; i++) h[i] = 1 + i * 29 % 101;
  int *in, *out;
  cudaMalloc(&in, sizeof h), cudaMalloc(&out, sizeof h);
  cudaMemcpy(in, h, sizeof h, cudaMemcpyHostToDevice), cudaMemset(out, 0, sizeof h);
  cudaDeviceSynchronize();
  static int source[1 << 19];
  int *big, n = 1 << 19;
  for (int i = 0; i < n; i++) source[i] = i % 1001;
  cudaStream_t s;
  cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking);
  cudaMalloc(&big, sizeof source);
  cudaMemcpy(big, source, sizeof source, cudaMemcpyHostToDevice); // expect: race
  tail<<<1, 64, 0, s>>>(big, out, n);
  cudaError_t e = cudaGetLastError();
  if (e == cudaSuccess) e = cudaDeviceSynchronize();
  if (e != cudaSuccess) return printf("error %s\n", cudaGetErrorName(e)), 1;
  cudaMemcpy(h, out, sizeof h, cudaMemcpyDeviceToHost);
  unsigned sum = 0;
  for (int v : h) sum = sum * 31 + v;
  printf("first %d, checksum %08x\n", h[0], sum);
}
// flags: -Xcompiler=-g1
