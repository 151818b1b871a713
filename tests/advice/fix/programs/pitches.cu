// Memory that is indexed by arithmetic of the program's own. Each kernel must get longer rows, and no helper.
// With an argument, other sizes and instances run.
#include "../../../cases/harness.cuh"
#include <mma.h>
using namespace nvcuda;

// Three matrices with rows of `depth`, which comes from the input, and one with rows of `count`.
__global__ void attend(const float *in, float *out, int count, int depth) {
  extern __shared__ float pool[];
  int tile_size = count * depth, x = threadIdx.x;
  float *queries = pool;
  float *keys = &pool[tile_size];
  float *scores = &pool[tile_size * 2];
  for (int i = 0; i < depth; i++) {
    queries[x * depth + i] = in[x * depth + i];
    keys[(x * depth) + i] = in[tile_size + x * depth + i];
  }
  __syncthreads();
#pragma unroll 1
  for (int y = 0; y < count; y++) {
    float sum = 0;
#pragma unroll 1
    for (int i = 0; i < depth; i++) sum += queries[x * depth + i] * keys[y * depth + i];
    scores[count * x + y] = sum;
  }
  __syncthreads();
  for (int y = 0; y < count; y++) out[y * count + x] = scores[count * x + y];
}

template <int Stages, int Columns> __global__ void staged(const half *in, unsigned *out) {
  constexpr int Rows = 16;
  __shared__ __align__(16) half ring[Stages][Rows][Columns];
  constexpr int stage_size = Rows * Columns;
  unsigned base = __cvta_generic_to_shared(ring), lane = threadIdx.x, sum = 0;
  for (int stage = 0; stage < Stages; stage++)
    for (int row = lane / 8; row < Rows; row += 4) {
      unsigned to = base + (stage * stage_size + row * Columns + lane % 8 * 8) * sizeof(half);
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(in + stage * 1024 + row * 64 + lane % 8 * 8));
    }
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
#pragma unroll
  for (int step = 0; step < 16 * Stages; step++) {
    unsigned a, b, c, d, from = base + (step % Stages * stage_size + lane % 16 * Columns) * sizeof(half);
    asm volatile("ldmatrix.sync.aligned.x4.m8n8.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                 : "r"(from + lane / 16 * 16 + step / Stages % 4 * 32));
    sum = sum * 3 + (a ^ b) + (c ^ d);
  }
  out[lane] = sum;
}

__global__ void fragments(const half *in, float *out) {
  extern __shared__ __align__(32) half both[];
  half *left = both, *right = both + 16 * 64;
  int lane = threadIdx.x;
  for (int row = 0; row < 16; row++) *(half2 *)&left[row * 64 + lane * 2] = ((const half2 *)in)[row * 32 + lane];
  for (int row = 0; row < 64; row++)
    for (int column = lane * 2; column < 128; column += 64)
      *(half2 *)&right[row * 128 + column] = *(const half2 *)&in[row * 16 + column];
  __syncthreads();
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
  wmma::fill_fragment(c, 0.0f);
  for (int n = 0; n < 128; n += 16)
    for (int k = 0; k < 64; k += 16) {
      wmma::load_matrix_sync(a, left + k, 64);
      wmma::load_matrix_sync(b, right + k * 128 + n, 128);
      wmma::mma_sync(c, a, b, c);
    }
  wmma::store_matrix_sync(out, c, 16, wmma::mem_row_major);
}

#define SIDE 32
__global__ void flat(const float *in, float *out, bool below) {
  __shared__ float cells[SIDE * SIDE];
  int x = threadIdx.x, y = threadIdx.y, own = y * SIDE + x;
  cells[own] = in[own];
  __syncthreads();
  int turned = x * SIDE + y;
  out[own] = below && x < 31 ? cells[(x + 1) * SIDE + y] : cells[turned];
}

// ROWS is as large as a row, until a build says otherwise.
#ifndef ROWS
#define ROWS 32
#endif
constexpr int D = 32;
__global__ void by_macro(const float *in, float *out) {
  extern __shared__ float pair[];
  float *first = pair, *second = pair + D * ROWS;
  int x = threadIdx.x;
#pragma unroll 1
  for (int c = 0; c < D; c++) first[x * D + c] = in[x + c], second[x * D + c] = in[x * c];
  __syncthreads();
  float sum = 0;
#pragma unroll 1
  for (int c = 0; c < D; c++) sum += first[x * D + c] * second[(ROWS - 1 - x) * D + c];
  out[x] = sum;
}

__global__ void per_thread(const float *in, float *out) {
  extern __shared__ float slots[];
  float *mine = slots + threadIdx.x * 16;
#pragma unroll 1
  for (int c = 0; c < 16; c++) mine[c] = in[threadIdx.x + c];
  out[threadIdx.x] = mine[3] + mine[12];
}

// Only a local that nothing else reads, in any build, can take the pad itself.
template <int Columns> __global__ void sized_by_local(const float *in, float *out) {
  extern __shared__ float lines[];
#pragma unroll 1
  for (int c = 0; c < Columns; c++) lines[threadIdx.x * Columns + c] = in[threadIdx.x + c];
  out[threadIdx.x] = lines[threadIdx.x * Columns + 3];
}
template <int Width> void launch_sized_by_local(const float *in, float *out, int threads) {
  const int floats = threads * Width, own_bytes = floats * sizeof(float);
  sized_by_local<Width><<<1, threads, own_bytes>>>(in, out);
  const int logged_bytes = threads * Width * sizeof(float);
  sized_by_local<Width><<<1, threads, logged_bytes>>>(in, out);
#if ROWS > 32
  printf("%d\n", logged_bytes);
#endif
}

// Its size comes from a function.
size_t bytes_for(int threads) { return threads * 16 * sizeof(float); }
__global__ void sized_by_call(const float *in, float *out) {
  extern __shared__ float lots[];
#pragma unroll 1
  for (int c = 0; c < 16; c++) lots[threadIdx.x * 16 + c] = in[threadIdx.x + c];
  out[threadIdx.x] = lots[threadIdx.x * 16 + 3];
}

// Only the size of the block says that y is less than blockDim.x.
__global__ void by_block(const float *in, float *out) {
  extern __shared__ float square[];
  int x = threadIdx.x, y = threadIdx.y;
  square[y * blockDim.x + x] = in[y * blockDim.x + x];
  __syncthreads();
  out[y * blockDim.x + x] = square[x * blockDim.x + y];
}

// The compiler joins four accesses into one, which says nothing about the size of T.
template <class T> __global__ void from_bytes(float *out) {
  extern __shared__ __align__(16) unsigned char raw[];
  T *typed = reinterpret_cast<T *>(raw);
  int x = threadIdx.x;
  for (int c = 0; c < 32; c++) typed[x * 32 + c] = x + c;
  __syncthreads();
  float sum = 0;
  for (int c = 0; c < 32; c++) sum += typed[(31 - x) * 32 + c];
  out[x] = sum;
}
template <class T> void launch_from_bytes(float *out) { from_bytes<T><<<1, 32, 32 * 32 * sizeof(T)>>>(out); }

int main(int argc, char **) {
  float *in = input<float>(16384, 10), *out = input<float>(1024, 1);
  half *halves = input<half>(4096, 7);
  // With an argument this is just 48 KiB, so that the longer rows need an opt-in.
  int depth = atoi(argc > 1 ? "176" : "32");
  attend<<<1, 32, (2 * 32 * depth + 32 * 32) * sizeof(float)>>>(in, out, 32, depth), print_checksum(out, 1024);
  int count = atoi(argc > 1 ? "20" : "32"), threads = atoi(argc > 1 ? "768" : "64");
  size_t bytes = (2 * count * depth + count * count) * sizeof(float);
  attend<<<1, count, bytes>>>(in, out, count, depth), print_checksum(out, 1024);
  printf("%zu\n", bytes);
  by_macro<<<1, ROWS, 2 * ROWS * D * sizeof(float)>>>(in, out), print_checksum(out, ROWS);
  per_thread<<<1, threads, threads * 16 * sizeof(float)>>>(in, out), print_checksum(out, threads);
  launch_sized_by_local<16>(in, out, threads), print_checksum(out, threads);
  sized_by_call<<<1, threads, bytes_for(threads)>>>(in, out), print_checksum(out, threads);
  by_block<<<1, dim3(count, count), count * count * sizeof(float)>>>(in, out), print_checksum(out, 400);
  launch_from_bytes<float>(out), print_checksum(out, 32);
  if (argc > 1)
    staged<3, 64><<<1, 32>>>(halves, (unsigned *)out);
  else
    staged<2, 64><<<1, 32>>>(halves, (unsigned *)out);
  print_checksum((unsigned *)out, 32);
  cudaFuncSetAttribute(fragments, cudaFuncAttributeMaxDynamicSharedMemorySize, 96 * 1024);
  fragments<<<1, 32, (16 * 64 + 64 * 128) * sizeof(half)>>>(halves, out), print_checksum(out, 256);
  flat<<<1, dim3(32, 32)>>>(in, out, argc > 1), print_checksum(out, 1024);
}
