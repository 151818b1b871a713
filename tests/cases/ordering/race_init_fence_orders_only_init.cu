// Right (PTX 9.7.13.4): fence.mbarrier_init orders only mbarrier.init, so with a relaxed arrival the table races.
#include <cstdint>
#include <cstdio>
__global__ void __cluster_dims__(2) prologue(int *out) {
  __shared__ int table[64];
  __shared__ uint64_t full;
  table[threadIdx.x] = threadIdx.x; // expect: race
  if (threadIdx.x == 0)
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"((unsigned)__cvta_generic_to_shared(&full)) : "memory");
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
  asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
  out[64 * blockIdx.x + threadIdx.x] = table[63 - threadIdx.x]; // expect: race
}
int main() {
  int *out;
  cudaMalloc(&out, 512);
  prologue<<<2, 64>>>(out);
  puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
