// Right (PTX 9.7.13.15.3, .9, .10): init and inval change the mbarrier's bytes, so they race with unordered uses.
// Do not run it on a GPU: the first three can hang.
#include <cstdint>
#include <cstdio>
#define AT(p) "r"((unsigned)__cvta_generic_to_shared(p))
#define INIT(p) asm volatile("mbarrier.init.shared.b64 [%0], 64;" ::AT(p) : "memory")
#define MEET(p) asm volatile("{ .reg .pred q; mbarrier.arrive.shared.b64 _, [%0];" \
  "again: mbarrier.try_wait.parity.shared.b64 q, [%0], 0; @!q bra again; }" ::AT(p) : "memory")
__global__ void init_each_round() {
  __shared__ uint64_t bar;
  for (int round = 0; round < 2; round++) {
    if (threadIdx.x == 0) INIT(&bar); // expect: race
    __syncthreads();
    MEET(&bar); // expect: race
  }
}
__global__ void invalidate_early() {
  __shared__ uint64_t bar;
  if (threadIdx.x == 0) INIT(&bar);
  __syncthreads();
  MEET(&bar); // expect: race
  if (threadIdx.x == 0) asm volatile("mbarrier.inval.shared.b64 [%0];" ::AT(&bar) : "memory"); // expect: race
}
__global__ void overwrite_early() {
  __shared__ uint64_t bar;
  if (threadIdx.x == 0) INIT(&bar);
  __syncthreads();
  MEET(&bar); // expect: race
  if (threadIdx.x == 0) *(volatile uint64_t *)&bar = 7; // expect: race
}
__global__ void init_over_data(uint64_t *out) {
  __shared__ uint64_t pool[64];
  pool[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = pool[63 - threadIdx.x]; // expect: race
  if (threadIdx.x == 0) INIT(pool); // expect: race
}
int main() {
  uint64_t *out;
  cudaMalloc(&out, 512);
  init_each_round<<<1, 64>>>();
  invalidate_early<<<1, 64>>>();
  overwrite_early<<<1, 64>>>();
  init_over_data<<<1, 64>>>(out);
  puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
