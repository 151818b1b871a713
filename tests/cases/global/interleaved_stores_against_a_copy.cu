// Three stores that each touch a separate word of every record. A copy in another stream reads a word that the last one
// writes, and then one that none does.
#include <cstdio>

__global__ void fill(int *records) {
  int *record = records + 4 * (blockIdx.x * 256 + threadIdx.x);
  for (int field = 0; field < 3; field++) record[field] = field; // expect: race
}

int main() {
  int *records, *taken;
  cudaMalloc(&records, 4 * 32768 * sizeof(int)), cudaMalloc(&taken, 2 * sizeof(int));
  cudaMemset(records, 0, 4 * 32768 * sizeof(int));
  cudaDeviceSynchronize();
  cudaStream_t first, second;
  cudaStreamCreate(&first), cudaStreamCreate(&second);
  fill<<<128, 256, 0, first>>>(records);
  cudaMemcpyAsync(taken, records + 4 * 20000 + 2, sizeof(int), cudaMemcpyDeviceToDevice, second); // expect: race
  cudaMemcpyAsync(taken + 1, records + 4 * 20000 + 3, sizeof(int), cudaMemcpyDeviceToDevice, second);
  printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
// flags: -Xcompiler=-g1
