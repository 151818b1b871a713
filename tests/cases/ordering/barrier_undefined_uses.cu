// Right: the PTX manual makes each of these undefined (sections beside them). Do not run it on a GPU.
#include <cstdio>
#define PTX(text) asm volatile(text ::: "memory")
__global__ void masks_differ(int *out) { // 9.7.13.2: all named lanes must give the same mask
  __shared__ int cells[32];
  cells[threadIdx.x] = threadIdx.x;
  __syncwarp(threadIdx.x == 0 ? ~0u : 1u << threadIdx.x); // expect: barrier
  out[threadIdx.x] = cells[threadIdx.x];
}
__global__ void half_warp_ldmatrix(int *out) { // ldmatrix, likewise mma and wmma: the whole warp, none exited
  __shared__ __align__(16) int cells[32];
  cells[threadIdx.x] = threadIdx.x;
  __syncwarp();
  if (threadIdx.x >= 16) return;
  unsigned row = __cvta_generic_to_shared(cells + threadIdx.x % 8 * 4);
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(out[threadIdx.x]) : "r"(row)); // expect: barrier
}
__global__ void shuffle_from_absent_lane(int *out) { // shfl.sync: the source lane must be in the mask
  if (threadIdx.x < 20) out[threadIdx.x] = __shfl_down_sync(0xfffff, threadIdx.x + 1, 16); // expect: uninitialized
}
__global__ void arrives_twice() { // 9.7.13.1: no second arrival of a warp before the barrier resets
  if (threadIdx.x < 32) {
    PTX("bar.arrive 1, 64;");
    PTX("bar.arrive 1, 64;"); // expect: barrier
  } else {
    PTX("bar.sync 1, 64;");
    PTX("bar.sync 1, 64;");
  }
}
__global__ void __cluster_dims__(2) arrives_twice_in_cluster() { // 9.7.13.3: once for each phase
  PTX("barrier.cluster.arrive;");
  PTX("barrier.cluster.arrive;"); // expect: barrier
  PTX("barrier.cluster.wait;");
}
int main(int count, char **) {
  int *out;
  cudaMalloc(&out, 256);
  masks_differ<<<1, 32>>>(out);
  half_warp_ldmatrix<<<1, 32>>>(out);
  shuffle_from_absent_lane<<<1, 32>>>(out);
  arrives_twice_in_cluster<<<2, 64>>>();
  arrives_twice<<<1, 64>>>();
  puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
