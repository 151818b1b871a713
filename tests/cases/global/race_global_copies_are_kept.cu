// As clean_global_copies_are_discarded.cu, but each thread stores the copy that it read, which may be the new value.
#include <cstdio>

__device__ void store_by_owners(int *cell, int value) {
  asm volatile("{ .reg .pred p; setp.eq.b32 p, %2, 0; @p st.global.b32 [%0], %1; }" ::"l"(cell), "r"(value),
               "r"(threadIdx.x & 120));
}

__global__ void subtract_sum(int *cells, int *copies) {
  int *cell = cells + threadIdx.x % 8, value = *cell, sum = value; // expect: race
  for (int distance = 4; distance; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
  copies[threadIdx.x] = value;
  store_by_owners(cell, value - sum);
}

int main() {
  int *cells;
  cudaMallocManaged(&cells, (8 + 128) * sizeof *cells);
  for (int i = 0; i < 8; i++) cells[i] = i;
  subtract_sum<<<1, 128>>>(cells, cells + 8);
  cudaDeviceSynchronize();
  printf("%d\n", cells[7]);
}
