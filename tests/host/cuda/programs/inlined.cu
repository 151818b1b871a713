// Accesses in inlined functions, in a header and in a function that is called. Prints "7 1023".
#include <cstdio>

__device__ const short table[] = {3, 5, 7};

__device__ __forceinline__ void put(int *cells, int i) { cells[i * 32] = i * 32; }

__device__ __forceinline__ void count(int *cells, int i) {
  put(cells, i);
  atomicAdd(&cells[1], i < 31);
}

__device__ __noinline__ int get(const int *cells, int i) { return cells[i] + cells[1]; }

__global__ void column(int *out) {
  __shared__ int cells[32 * 32];
  if (!threadIdx.x) cells[1] = 0; __syncthreads();
  count(cells, threadIdx.x);
  __syncthreads();
  if (threadIdx.x == 31) {
    out[0] = table[out[0]];
    out[1] = get(cells, threadIdx.x * 32);
  }
}

int main() {
  int *out;
  cudaMallocManaged(&out, 2 * sizeof *out);
  out[0] = 2;
  column<<<1, 32>>>(out);
  cudaDeviceSynchronize();
  printf("%d %d\n", out[0], out[1]);
}
