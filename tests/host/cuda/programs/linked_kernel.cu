// With linked_function.cu: device code that needs -rdc=true.
#include <cstdio>

extern __device__ int bias;
extern __device__ int read_back(int *cells);

__global__ void linked(int *out) {
  __shared__ int cells[32 * 32];
  cells[32 * threadIdx.x] = threadIdx.x;
  __syncwarp();
  out[threadIdx.x] = read_back(cells);
}

int main() {
  int *out, hundred = 100;
  cudaMallocManaged(&out, 32 * sizeof *out);
  cudaMemcpyToSymbol(bias, &hundred, sizeof hundred);
  linked<<<1, 32>>>(out);
  cudaDeviceSynchronize();
  printf("%d\n", out[0]);
}
