// Right: four findings.
#include <cooperative_groups.h>
#include <cstdio>
__global__ void stored_pointer(int *out) {
  __shared__ int a[32], b[32], c[32], *table[3];
  int t = threadIdx.x;
  a[t] = b[t] = c[t] = t;
  if (t < 3) table[t] = t == 0 ? a : t == 1 ? b : c;
  __syncthreads();
  out[t] = table[1][t + 1];  // expect: out-of-bounds
}
__global__ void __cluster_dims__(2) early_remote(int *out) {
  __shared__ int s;
  auto cluster = cooperative_groups::this_cluster();
  *cluster.map_shared_rank(&s, cluster.block_rank() ^ 1) = 1;  // expect: race
  cluster.sync();
  out[blockIdx.x] = s;
}
__global__ void __cluster_dims__(2) narrow_fence(int *out) {
  __shared__ int data, flag;
  auto cluster = cooperative_groups::this_cluster();
  data = flag = 0;
  cluster.sync();
  if (blockIdx.x == 0) {
    *cluster.map_shared_rank(&data, 1) = 5;
    __threadfence_block();
    atomicExch(cluster.map_shared_rank(&flag, 1), 1);
  } else {
    while (!atomicAdd(&flag, 0)) {}
    __threadfence_block();
    out[0] = data;  // expect: race
  }
  cluster.sync();
}
__global__ void global_race(int *out) { out[0] += threadIdx.x; }  // expect: race
int main() {
  int *d;
  cudaMalloc(&d, 128);
  stored_pointer<<<1, 32>>>(d);
  early_remote<<<2, 1>>>(d);
  narrow_fence<<<2, 1>>>(d);
  global_race<<<2, 64>>>(d);
  printf("%d\n", cudaDeviceSynchronize());
}
