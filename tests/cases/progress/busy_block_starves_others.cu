// Persistent blocks: each does its own job, then looks under a lock for more work until no job is left anywhere.
// Right: all 8 blocks fit on any GPU at once, so it prints "0 8".
// prints: 0 8
#include <cstdio>

__device__ int lock_of[8];

__global__ void workers(int *jobs_left, int *done) {
  int *lock = &lock_of[blockIdx.x];
  bool mine = true;
  do {
    if (threadIdx.x == 0) {
      while (atomicCAS(lock, 0, 1)) {}
      if (mine) atomicAdd(done, 1), atomicSub(jobs_left, 1);
      mine = false;
      atomicExch(lock, 0);
    }
  } while (__syncthreads_or(threadIdx.x == 0 && atomicAdd(jobs_left, 0) > 0));
}

int main() {
  int *v;
  cudaMallocManaged(&v, 2 * sizeof(int));
  v[0] = 8, v[1] = 0;
  workers<<<8, 64>>>(v, v + 1);
  cudaDeviceSynchronize();
  printf("%d %d\n", v[0], v[1]);
}
