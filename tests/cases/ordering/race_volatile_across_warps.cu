// Right: errors and exit 1; different warps race, and the count ends at 1, not 128.
// exit: 1
#include <cstdio>
__global__ void k(int *out) {
  __shared__ volatile int count, s[256];
  int t = threadIdx.x;
  if (t == 0) count = 0;
  s[t] = s[t + 128] = 1;
  __syncthreads();
  count = count + 1;  // expect: race
  if (t < 128) s[t] += s[t + 128];
  if (t < 64) s[t] += s[t + 64];  // expect: race
  __syncthreads();
  if (t == 0) out[0] = count, out[1] = s[0];
}
int main() {
  int *d, h[2];
  cudaMalloc(&d, 8);
  k<<<1, 128>>>(d);
  cudaMemcpy(h, d, 8, cudaMemcpyDeviceToHost);
  printf("%d %d\n", h[0], h[1]);
}
