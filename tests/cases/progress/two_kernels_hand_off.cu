// Right: two small kernels in two streams overlap on a GPU (with eager loading), and print 42.
// prints: 42
#include <cstdio>
__global__ void side(volatile int *f, int *out, int consumer) {
  if (consumer) { while (!*f) {} *out = 42; }
  else *f = 1;
}
int main() {
  int *d, h = 0;
  cudaMalloc(&d, 8);
  cudaMemset(d, 0, 8);
  cudaDeviceSynchronize();
  cudaStream_t a, b;
  cudaStreamCreateWithFlags(&a, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&b, cudaStreamNonBlocking);
  side<<<1, 1, 0, a>>>(d, d + 1, 1);
  side<<<1, 1, 0, b>>>(d, d + 1, 0);
  cudaError_t e = cudaDeviceSynchronize();
  cudaMemcpy(&h, d + 1, 4, cudaMemcpyDeviceToHost);
  printf("%s %d\n", cudaGetErrorName(e), h);
}
