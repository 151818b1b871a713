// Threads that the data chooses store at regular addresses. Each block must end up as a loop on the host does.
#include "../cases/harness.cuh"

constexpr int BLOCKS = 24, THREADS = 96, CELLS = 320, FAR = 1 << 28;

// The last two send many threads outside the array, and those store nothing.
__host__ __device__ int cell_of(int layout, int t) {
  const int interleaved = (t & ~15) | (t & 7) << 1 | (t >> 3 & 1);
  const int cells[] = {t, t ^ 5, 2 * t, 2 * t - (t & 3), interleaved, 3 * t, 319 - t, t + 300, t < 40 ? t - FAR : t};
  return cells[layout];
}

__host__ __device__ bool stores(int value, int cell) { return value % 3 && cell >= 0 && cell < CELLS; }

template <int LAYOUT> __global__ void scatter(const int *in, int *out) {
  __shared__ int cells[CELLS];
  for (int i = threadIdx.x; i < CELLS; i += THREADS) cells[i] = -i;
  __syncthreads();
  int value = in[blockIdx.x * THREADS + threadIdx.x], cell = cell_of(LAYOUT, threadIdx.x);
  if (stores(value, cell)) cells[cell] = value;
  __syncthreads();
  for (int i = threadIdx.x; i < CELLS; i += THREADS) out[blockIdx.x * CELLS + i] = cells[i];
}

int main() {
  int *in, *out, layout = 0, wrong = 0;
  check(cudaMallocManaged(&in, BLOCKS * THREADS * sizeof *in));
  check(cudaMallocManaged(&out, BLOCKS * CELLS * sizeof *out));
  for (int i = 0; i < BLOCKS * THREADS; i++) in[i] = i * 2654435761u >> 12;
  for (auto kernel :
       {scatter<0>, scatter<1>, scatter<2>, scatter<3>, scatter<4>, scatter<5>, scatter<6>, scatter<7>, scatter<8>}) {
    kernel<<<BLOCKS, THREADS>>>(in, out);
    check(cudaDeviceSynchronize());
    for (int block = 0; block < BLOCKS; block++) {
      int expected[CELLS];
      for (int i = 0; i < CELLS; i++) expected[i] = -i;
      for (int t = 0; t < THREADS; t++)
        if (stores(in[block * THREADS + t], cell_of(layout, t))) expected[cell_of(layout, t)] = in[block * THREADS + t];
      for (int i = 0; i < CELLS; i++) wrong += out[block * CELLS + i] != expected[i];
    }
    layout++;
  }
  printf("%d wrong\n", wrong);
}
