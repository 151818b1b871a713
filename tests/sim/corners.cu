// Correct kernels that take the executor's rare turns: `corners NAME` prints the launch's status and one result.
#include <cstdio>
#include <cstring>

// Thread 0 has no cell, and its unused address lies 2 GiB from the others'.
__global__ void far_from_the_first(int *out) {
  __shared__ short cells[4096];
  unsigned index = threadIdx.x ? threadIdx.x : 0x40000040;
  if (index < 4096) cells[index] = threadIdx.x;
  __syncthreads();
  if (threadIdx.x) out[threadIdx.x] = cells[threadIdx.x];
}

// Each block waits for the next, so the first waits longest.
__global__ void weak_chain(int *counts) {
  if (threadIdx.x) return;
  int next = 0;
  while (blockIdx.x + 1 < gridDim.x && !next) {
    __threadfence();
    next = __ldcg(counts + blockIdx.x + 1);
  }
  __stcg(counts + blockIdx.x, next + 1);
}

// Lanes leave the loop at different times, and their copies conflict less than their shared side alone.
__global__ void ragged_copies(const int4 *in, int *out) {
  __shared__ int4 cells[1024];
  int end = out[threadIdx.x];
  for (int i = threadIdx.x % 4 * 8 + threadIdx.x / 4; i < end; i += 32)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((unsigned)__cvta_generic_to_shared(cells + i)), "l"(in + i));
  asm volatile("cp.async.wait_all;");
}

int main(int, char **argv) {
  int *data;
  cudaMallocManaged(&data, 1 << 16);
  memset(data, 0, 1 << 16);
  if (!strcmp(argv[1], "far")) far_from_the_first<<<1, 32>>>(data);
  if (!strcmp(argv[1], "chain")) weak_chain<<<20, 32>>>(data);
  if (!strcmp(argv[1], "copies")) {
    const int ends[] = {32, 1024, 160, 480};
    for (int lane = 0; lane < 32; lane++) data[lane] = ends[lane % 4];
    ragged_copies<<<1, 32>>>((int4 *)data, data);
  }
  int status = cudaDeviceSynchronize();
  printf("%d %d\n", status, data[5]);
}
