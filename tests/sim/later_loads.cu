// As later_blocks.cu, for loads that are compiled together, and so are tested and checked as one group.
#include "../cases/harness.cuh"

constexpr int BLOCKS = 600, THREADS = 64, ODD_ONE = 555, N = BLOCKS * THREADS;
#define INDEX (blockIdx.x * THREADS + threadIdx.x)

// Only the second load of the last block leaves the array.
__global__ void runs_off_the_end(const int *in, int *out) {
  int own = in[INDEX];
  out[INDEX] = own * in[INDEX + 32]; // out-of-bounds
}

__global__ void runs_off_the_start(const int *in, int *out) {
  const int *row = in + (BLOCKS - 1 - blockIdx.x) * THREADS + threadIdx.x;
  int own = row[0];
  out[INDEX] = own * row[-32]; // out-of-bounds
}

__global__ void reads_a_hole(const int *in, const int *holed, int *out) {
  int own = in[INDEX];
  out[INDEX] = own * holed[INDEX]; // uninitialized
}

__global__ void reads_another_array(const int *in, const int *holed, int *out) {
  const int *chosen = blockIdx.x == ODD_ONE ? holed : in;
  int own = in[INDEX];
  out[INDEX] = own * chosen[INDEX + 1 - 2 * (threadIdx.x & 1)]; // uninitialized
}

// The odd block writes what its neighbour reads.
__global__ void races_in_global(int *in, int *out) {
  int sum = 0;
  for (int part = 0; part < 2; part++) sum += in[part * N / 2 + INDEX / 2]; // race
  int *to = blockIdx.x == ODD_ONE ? in + N / 2 + 32 : out + INDEX;
  if (threadIdx.x == 0) *to = sum + 7;
}

__global__ void races_in_shared(int *out) {
  __shared__ int cells[2 * THREADS];
  cells[threadIdx.x] = cells[THREADS + threadIdx.x] = 1;
  __syncthreads();
  int sum = cells[threadIdx.x] + cells[THREADS + (threadIdx.x ^ 32)]; // race
  if (blockIdx.x == ODD_ONE) cells[THREADS + threadIdx.x] = sum;
  out[INDEX] = sum;
}

// The odd block starts a word into a sector.
__global__ void misaligns(const int *in, int *out) {
  const int *row = in + threadIdx.x + (blockIdx.x == ODD_ONE);
  out[INDEX] = row[0] * row[THREADS];
}

int main(int, char **argv) {
  int *in = input<int>(N, 2), *out = input<int>(N, 3), *holed;
  cudaMalloc(&holed, N * sizeof(int));
  cudaMemset(holed, 0, ODD_ONE * THREADS * sizeof(int));
  cudaMemset(holed + (ODD_ONE + 1) * THREADS, 0, (BLOCKS - ODD_ONE - 1) * THREADS * sizeof(int));
  misaligns<<<BLOCKS, THREADS>>>(in, out);
  reads_a_hole<<<BLOCKS, THREADS>>>(in, holed, out);
  reads_another_array<<<BLOCKS, THREADS>>>(in, holed, out);
  races_in_global<<<BLOCKS, THREADS>>>(in, out);
  races_in_shared<<<BLOCKS, THREADS>>>(out);
  // The first of these spoils the context, so each has a run of its own.
  (argv[1][0] == 'e' ? runs_off_the_end : runs_off_the_start)<<<BLOCKS, THREADS>>>(in, out);
  cudaDeviceSynchronize();
}
