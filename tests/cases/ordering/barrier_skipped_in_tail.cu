// In the last round 8 lanes of warp 1 skip a __syncthreads that the other 24 reach, then go on working and exit.
// Right: at least a warning; NVIDIA ships this shape as synccheck's example.
#include <cstdio>

__global__ void totals(const int *in, int n, int *out) {
  __shared__ int part[64];
  part[threadIdx.x] = 0;
  for (int base = 0; base < n; base += 64)
    if (base + threadIdx.x < n) {
      part[threadIdx.x] += in[base + threadIdx.x];
      __syncthreads(); // expect: barrier
    }
  out[threadIdx.x] = part[threadIdx.x];
}

int main() {
  int *in, *out, n = 248;
  cudaMallocManaged(&in, n * sizeof(int));
  cudaMallocManaged(&out, 64 * sizeof(int));
  for (int i = 0; i < n; i++) in[i] = 1;
  totals<<<1, 64>>>(in, n, out);
  cudaDeviceSynchronize();
  printf("%d %d\n", out[0], out[63]);
}
