// Right: n = 12288 (exactly 48 KiB) still launches after the patch.
// fix: safe
// also with: 12288
#include <cstdio>
#include <cstdlib>
__global__ void k(int *v, int n) {
  extern __shared__ int s[];
  for (int i = threadIdx.x; i < n; i += blockDim.x) s[i] = v[i];
  __syncthreads();
  for (int i = threadIdx.x; i < n / 2; i += blockDim.x) v[i] = s[2 * i];
}
int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 1024, *v;
  cudaMallocManaged(&v, n * 4);
  for (int i = 0; i < n; i++) v[i] = i;
  k<<<1, 256, n * sizeof(int)>>>(v, n);
  cudaDeviceSynchronize();
  printf("v[100] = %d\n", v[100]);
}
