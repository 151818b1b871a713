// A warp stores its own tile and reads it with ldmatrix.sync.aligned, with no __syncwarp. By the memory model this is a race.
#include <cstdio>
__global__ void k(unsigned *out) {
  __shared__ __align__(16) unsigned tile[8][4];
  int t = threadIdx.x;
  tile[t % 8][t / 8] = t;  // expect: race
  unsigned got, row = __cvta_generic_to_shared(tile[t % 8]);
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(got) : "r"(row) : "memory");  // expect: race
  out[t] = got;
}
int main() {
  unsigned *out;
  cudaMallocManaged(&out, 128);
  k<<<1, 32>>>(out);
  cudaDeviceSynchronize();
  printf("%u\n", out[5]);
}
