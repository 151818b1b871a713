// Counts bytes into bins in global memory. The counts come out right whenever the blocks happen to take turns.
#include <cstdio>

__global__ void histogram(const unsigned char *text, int *bins) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  bins[text[i]] += 1;
}

int main() {
  unsigned char *text;
  int *bins;
  cudaMallocManaged(&text, 1024);
  cudaMallocManaged(&bins, 256 * sizeof(int));
  for (int i = 0; i < 1024; i++) text[i] = i % 256;
  cudaMemset(bins, 0, 256 * sizeof(int));

  histogram<<<4, 256>>>(text, bins);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  printf("bin 0 holds %d of 4\n", bins[0]);
}
