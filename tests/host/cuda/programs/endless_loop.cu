// Never ends, since an even counter never equals 1. The progress line names the loop and suggests --timeout.
#include <cstdio>
__global__ void k(unsigned *out, unsigned n) {
  __shared__ unsigned s[32];
  s[threadIdx.x] = 0;
  for (unsigned i = n; i != 1; i -= 2) s[threadIdx.x] += out[i & 31];
  out[threadIdx.x] = s[threadIdx.x];
}
int main() {
  unsigned *d;
  cudaMalloc(&d, 128);
  cudaMemset(d, 1, 128);
  k<<<1, 32>>>(d, 8);
  printf("%d\n", cudaDeviceSynchronize());
}
