// Most blocks repeat the first, and one late block does not. What was remembered of the others must not hide it.
#include "../cases/harness.cuh"

constexpr int BLOCKS = 600, THREADS = 64, ODD_ONE = 555;

__global__ void skips_a_store(int *out) {
  __shared__ int cells[2 * THREADS];
  cells[2 * threadIdx.x] = 1;
  if (blockIdx.x != ODD_ONE) cells[2 * threadIdx.x + 1] = 2;
  __syncthreads();
  out[blockIdx.x * THREADS + threadIdx.x] = cells[threadIdx.x]; // uninitialized
}

__global__ void stores_elsewhere(int *out) {
  __shared__ int cells[2 * THREADS];
  cells[threadIdx.x + (blockIdx.x == ODD_ONE ? THREADS : 0)] = 1;
  __syncthreads();
  out[blockIdx.x * THREADS + threadIdx.x] = cells[threadIdx.x]; // uninitialized
}

__global__ void overruns(int *out) {
  __shared__ int cells[THREADS], after[THREADS];
  after[threadIdx.x] = 1;
  __syncthreads();
  cells[threadIdx.x + (blockIdx.x == ODD_ONE)] = 2; // out-of-bounds
  __syncthreads();
  out[blockIdx.x * THREADS + threadIdx.x] = cells[1 + threadIdx.x / 2] + after[1 + threadIdx.x / 2];
}

// The thread that overruns is neither the first nor the last of those that the data chooses.
__global__ void overruns_among_the_chosen(int *out) {
  __shared__ int cells[THREADS], after[THREADS];
  cells[threadIdx.x] = after[threadIdx.x] = 1;
  __syncthreads();
  int *own = &out[blockIdx.x * THREADS + threadIdx.x], index = (threadIdx.x ^ 5) + (blockIdx.x == ODD_ONE);
  if (*own % 2 || threadIdx.x >= 56) cells[index] = threadIdx.x; // out-of-bounds
  __syncthreads();
  *own = cells[threadIdx.x] + after[threadIdx.x];
}

__global__ void conflicts(int *out) {
  __shared__ int cells[2 * THREADS];
  int index = threadIdx.x << (blockIdx.x == ODD_ONE);
  cells[index] = 1;
  __syncthreads();
  out[blockIdx.x * THREADS + threadIdx.x] = cells[index];
}

int main() {
  int *out = input<int>(BLOCKS * THREADS, 2);
  for (auto kernel : {overruns_among_the_chosen, skips_a_store, stores_elsewhere, overruns, conflicts})
    kernel<<<BLOCKS, THREADS>>>(out);
  print_checksum(out, BLOCKS * THREADS);
}
