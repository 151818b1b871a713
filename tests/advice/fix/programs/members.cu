// Arrays in shared structs, and instances of a template that need different pads.
#include "../../../cases/harness.cuh"

#define OWN (threadIdx.y * 32 + threadIdx.x)

struct Tiles {
  float left[32][32];
  int count;
  float right[32][32];
};

__device__ float turned(const Tiles &tiles) { return tiles.right[threadIdx.x][threadIdx.y]; }

__global__ void two_members(const float *in, float *out) {
  __shared__ Tiles tiles;
  tiles.left[threadIdx.y][threadIdx.x] = in[OWN];
  tiles.right[threadIdx.y][threadIdx.x] = in[1023 - OWN];
  if (!OWN) tiles.count = 3;
  __syncthreads();
  out[OWN] = tiles.left[threadIdx.x][threadIdx.y] * tiles.count + turned(tiles);
}

template <class T, int Side> struct Storage {
  T square[Side][Side];
  T sums[Side];
};

template <class T, int Side> __global__ void in_a_template(const T *in, T *out) {
  __shared__ Storage<T, Side> storage;
  storage.square[threadIdx.y][threadIdx.x] = in[OWN];
  if (!threadIdx.y) storage.sums[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[OWN] = storage.square[threadIdx.x][threadIdx.y] + storage.sums[threadIdx.x];
}

// Global memory has this struct too, so it must keep its layout.
struct Saved {
  float grid[32][32];
};

__global__ void saved_whole(const float *in, float *out, Saved *copy) {
  __shared__ Saved saved;
  saved.grid[threadIdx.y][threadIdx.x] = in[OWN];
  __syncthreads();
  out[OWN] = saved.grid[threadIdx.x][threadIdx.y];
  if (copy) copy->grid[threadIdx.y][threadIdx.x] = out[OWN];
}

// Rows of 32 need a pad of one, which would give rows of 31 the conflict.
template <int Columns> __global__ void widths(const float *in, float *out) {
  __shared__ float wide[32][Columns];
  if (threadIdx.x < Columns) wide[threadIdx.y][threadIdx.x] = in[OWN];
  __syncthreads();
  out[OWN] = wide[threadIdx.x][threadIdx.y % 16];
}

struct Overlay {
  float upper[128][64];
  float lower[128][64];
};

__global__ void laid_over(const float *in, float *out) {
  extern __shared__ char bytes[];
  Overlay &both = *reinterpret_cast<Overlay *>(bytes);
  int x = threadIdx.x;
  for (int row = 0; row < 128; row++) both.upper[row][x] = both.lower[row][x] = in[row + x];
  __syncthreads();
  float sum = 0;
#pragma unroll 1
  for (int c = 0; c < 64; c++) sum += both.upper[x][c] * both.lower[x + 64][c];
  out[x] = sum;
}

// With 384 rows, which do not run, it has all of the 48 KiB that static memory may take.
template <int Rows> __global__ void tall(const float *in, float *out) {
  __shared__ float full[Rows][32];
  for (int row = 0; row < Rows; row++) full[row][threadIdx.x] = in[row + threadIdx.x];
  __syncthreads();
  float sum = 0;
#pragma unroll 1
  for (int c = 0; c < 32; c++) sum += full[threadIdx.x][c] * c;
  out[threadIdx.x] = sum;
}

int main(int argc, char **) {
  float *in = input<float>(1024, 100), *out = input<float>(1024, 1);
  dim3 square(32, 32);
  two_members<<<1, square>>>(in, out), print_checksum(out, 1024);
  in_a_template<float, 32><<<1, square>>>(in, out), print_checksum(out, 1024);
  saved_whole<<<1, square>>>(in, out, nullptr), print_checksum(out, 1024);
  cudaFuncSetAttribute(laid_over, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Overlay));
  laid_over<<<1, 64, sizeof(Overlay)>>>(in, out), print_checksum(out, 64);
  if (argc > 1) tall<384><<<1, 32>>>(in, out);
  tall<32><<<1, 32>>>(in, out), print_checksum(out, 32);
  widths<30><<<1, square>>>(in, out), print_checksum(out, 1024);
  widths<31><<<1, square>>>(in, out), print_checksum(out, 1024);
  widths<32><<<1, square>>>(in, out), print_checksum(out, 1024);
}
