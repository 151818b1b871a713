// The ways in which programs declare and reach an array. Each kernel has conflicts that an edit can remove.
#include "../../../cases/harness.cuh"
#include "tiles.cuh"

#include <cassert>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#define WIDTH (1 << 5)
#define CELL(r, c) grid[(r) * WIDTH + (c)]

__global__ void through_macro(const float *in, float *out) {
  __shared__ float grid[WIDTH * WIDTH]; /* row after row */
  CELL(threadIdx.y, threadIdx.x) = in[threadIdx.y * WIDTH + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * WIDTH + threadIdx.x] = CELL(threadIdx.x, threadIdx.y);
}

__global__ void halves(const __half *in, __half *out) {
  __shared__ __align__(4) __half rows[32][64];
  reinterpret_cast<__half2 *>(rows[threadIdx.y])[threadIdx.x] = ((const __half2 *)in)[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = rows[threadIdx.x][threadIdx.y];
}

#define FLOAT4(value) (reinterpret_cast<float4 *>(&(value))[0])

__global__ void vector_macro(float *in, float *out) {
  __shared__ __align__(16) float quads[32 * 32];
  FLOAT4(quads[threadIdx.x * 4]) = FLOAT4(in[threadIdx.x * 4]);
  __syncthreads();
  FLOAT4(out[threadIdx.x * 4]) = FLOAT4(quads[threadIdx.x % 32 * 32 + threadIdx.x / 32 * 4]);
}

__device__ float column_of(const float (*matrix)[32], int row, int column) {
  assert(row < 32);
  return matrix[row][column];
}

__global__ void passed_on(const float *in, float *out) {
  __shared__ float passed[32][32];
  passed[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = column_of(passed, threadIdx.x, threadIdx.y);
}

template <class T> __global__ void from_bytes(const T *in, T *out) {
  extern __shared__ __align__(16) unsigned char bytes[];
  T *sums = reinterpret_cast<T *>(bytes);
  sums[threadIdx.x] = in[threadIdx.x];
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    unsigned at = 2 * step * threadIdx.x;
    if (at < blockDim.x) sums[at] += sums[at + step];
  }
  if (threadIdx.x == 0) *out = sums[0];
}

// Two arrays carved from one allocation, with a row length known only at run time.
__global__ void carved(const float *in, float *out, int side) {
  extern __shared__ float pool[];
  float *first = pool, *second = pool + side * side;
  first[threadIdx.y * side + threadIdx.x] = in[threadIdx.y * side + threadIdx.x];
  second[threadIdx.x * side + threadIdx.y] = in[threadIdx.y * side + threadIdx.x] * 2;
  __syncthreads();
  out[threadIdx.y * side + threadIdx.x] = first[threadIdx.x * side + threadIdx.y] + second[threadIdx.y * side + threadIdx.x];
}

typedef float Square[32][32];

__global__ void through_typedef(const float *in, float *out) {
  __shared__ Square named;
  named[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = named[threadIdx.x][threadIdx.y];
}

__global__ void async_rows(const float4 *in, float4 *out) {
  __shared__ float4 staged[32][8];
  __pipeline_memcpy_async(&staged[threadIdx.x / 8][threadIdx.x % 8], &in[threadIdx.x], sizeof(float4));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  out[threadIdx.x] = staged[threadIdx.x % 32][threadIdx.x / 32];
}

__global__ void matrix_loads(const uint4 *in, uint4 *out) {
  __shared__ __align__(16) __half operand[16][64];
  for (int i = threadIdx.x; i < 128; i += 32) *(uint4 *)&operand[i / 8][i % 8 * 8] = in[i];
  __syncwarp();
  for (int k = 0; k < 4; k++) {
    unsigned address = __cvta_generic_to_shared(&operand[threadIdx.x % 16][k * 16 + threadIdx.x / 16 * 8]);
    uint4 r;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
                 : "r"(address));
    out[k * 32 + threadIdx.x] = r;
  }
}

__global__ void fragments(const __half *in, float *out) {
  using namespace nvcuda;
  __shared__ __align__(32) __half factors[16][64];
  for (int i = threadIdx.x; i < 16 * 64; i += 32) factors[i / 64][i % 64] = in[i];
  __syncwarp();
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::col_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
  wmma::fill_fragment(c, 0);
  wmma::load_matrix_sync(a, &factors[0][0], 64);
  wmma::load_matrix_sync(b, &factors[0][16], 64);
  wmma::mma_sync(c, a, b, c);
  wmma::store_matrix_sync(out, c, 16, wmma::mem_row_major);
}

// Each thread walks its own run of elements through a pointer.
__global__ void own_run(const int *in, int *out) {
  __shared__ int runs[64 * 8];
  for (int i = threadIdx.x; i < 64 * 8; i += 64) runs[i] = in[i];
  __syncthreads();
  volatile int *mine = &runs[threadIdx.x * 8];
  int sum = 0;
  for (int i = 0; i < 8; i++) sum += mine[i] * i;
  out[threadIdx.x] = sum;
}

template <class T> struct SharedMemory {
  __device__ operator T *() {
    extern __shared__ int memory[];
    return (T *)memory;
  }
};

template <class T> __global__ void through_wrapper(const T *in, T *out) {
  T *partial = SharedMemory<T>();
  partial[threadIdx.x] = in[threadIdx.x];
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    unsigned at = 2 * step * threadIdx.x;
    if (at < blockDim.x) partial[at] += partial[at + step];
  }
  if (threadIdx.x == 0) *out = partial[0];
}

// Two arrays that change places must have one layout.
__global__ void ping_pong(const float *in, float *out) {
  __shared__ float ping[256], pong[256];
  float *from = ping, *to = pong;
  int t = threadIdx.x;
  from[t] = in[t], from[t + 128] = in[t + 128];
  for (int span = 1; span < 256; span *= 2) {
    __syncthreads();
    int first = t / span * 2 * span + t % span;
    to[first] = from[t] + from[t + 128];
    to[first + span] = from[t] - from[t + 128];
    float *old = from;
    from = to, to = old;
  }
  __syncthreads();
  out[t] = from[t], out[t + 128] = from[t + 128];
}

__global__ void row_pointers(const float *in, float *out) {
  __shared__ float pair[2][256];
  int t = threadIdx.x, turn = 0;
  pair[0][t] = in[t], pair[0][t + 128] = in[t + 128];
  for (int span = 1; span < 256; span *= 2, turn ^= 1) {
    __syncthreads();
    float *from = pair[turn], *to = turn ? pair[0] : &pair[1][0];
    int first = t / span * 2 * span + t % span;
    to[first] = from[t] + from[t + 128];
    to[first + span] = from[t] - from[t + 128];
  }
  __syncthreads();
  out[t] = pair[turn][t], out[t + 128] = pair[turn][t + 128];
}

__device__ void load_turned(float tile[32][32], const float *in) { tile[threadIdx.x][threadIdx.y] = in[threadIdx.y * 32 + threadIdx.x]; }

__global__ void one_loader(const float *in, float *out) {
  __shared__ float left[32][32], right[32][32];
  load_turned(left, in), load_turned(right, in + 1024);
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = left[threadIdx.y][threadIdx.x] * right[threadIdx.y][threadIdx.x];
}

__global__ void shaped_by_cast(const double *in, double *out) {
  extern __shared__ double shapeless[];
  double (*shaped)[32] = reinterpret_cast<double (*)[32]>(shapeless);
  auto put = [&](int row, int column, double value) { shaped[row][column] = value; };
  put(threadIdx.y, threadIdx.x, in[threadIdx.y * 32 + threadIdx.x]);
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = shaped[threadIdx.x][threadIdx.y];
}

__global__ void two_types(const float *in, float *out) {
  extern __shared__ __align__(4) char space[];
  float *values = (float *)space;
  int *places = (int *)(space + blockDim.x * sizeof(float));
  values[threadIdx.x] = in[threadIdx.x], places[threadIdx.x] = threadIdx.x;
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    unsigned at = 2 * step * threadIdx.x;
    if (at < blockDim.x && values[at + step] > values[at]) values[at] = values[at + step], places[at] = places[at + step];
  }
  if (threadIdx.x == 0) *out = values[0] + places[0];
}

// Tiles that are filled as one run of elements.
__global__ void filled_flat(const float4 *in, float4 *out) {
  __shared__ __align__(16) float filled[32][32];
  ((float4 *)filled)[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = *(float4 *)&filled[threadIdx.x % 32][threadIdx.x / 32 * 4];
}

__global__ void short_rows(const float *in, float *out) {
  __shared__ float small[16][16];
  float *flat = &small[0][0];
  flat[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = small[threadIdx.x % 16][threadIdx.x / 16];
}

// Global memory holds this struct too, so it cannot be padded itself.
struct Body { float x, y, z, mass; };

__global__ void shared_struct(const Body *in, float *out) {
  __shared__ Body bodies[64];
  bodies[threadIdx.x].mass = in[threadIdx.x].mass;
  __syncthreads();
  out[threadIdx.x] = bodies[63 - threadIdx.x].mass;
}

int main() {
  constexpr int COUNT = 2048;
  float *in = input<float>(COUNT, 10), *out = input<float>(COUNT, 1);
  double *wide = input<double>(COUNT, 10), *wide_out = input<double>(COUNT, 1);
  __half *narrow = input<__half>(COUNT, 10);
  dim3 square(32, 32);
  tiles::transpose<float, 32><<<1, square>>>(in, out), print_checksum(out, COUNT);
  tiles::transpose<double, 32><<<1, square>>>(wide, wide_out), print_checksum(wide_out, COUNT);
  through_macro<<<1, square>>>(in, out), print_checksum(out, COUNT);
  halves<<<1, square>>>(narrow, (__half *)out), print_checksum(out, COUNT);
  vector_macro<<<1, 256>>>(in, out), print_checksum(out, COUNT);
  passed_on<<<1, square>>>(in, out), print_checksum(out, COUNT);
  from_bytes<float><<<1, 256, 256 * sizeof(float)>>>(in, out), print_checksum(out, COUNT);
  from_bytes<double><<<1, 128, 128 * sizeof(double)>>>(wide, wide_out), print_checksum(wide_out, COUNT);
  size_t pool_bytes = 2 * 32 * 32 * sizeof(float);
  carved<<<1, square, pool_bytes>>>(in, out, 32), print_checksum(out, COUNT);
  through_typedef<<<1, square>>>(in, out), print_checksum(out, COUNT);
  async_rows<<<1, 256>>>((float4 *)in, (float4 *)out), print_checksum(out, COUNT);
  matrix_loads<<<1, 32>>>((uint4 *)narrow, (uint4 *)out), print_checksum(out, COUNT);
  fragments<<<1, 32>>>(narrow, out), print_checksum(out, COUNT);
  own_run<<<1, 64>>>((int *)in, (int *)out), print_checksum(out, COUNT);
  through_wrapper<float><<<1, 256, 256 * sizeof(float)>>>(in, out), print_checksum(out, COUNT);
  ping_pong<<<1, 128>>>(in, out), print_checksum(out, COUNT);
  row_pointers<<<1, 128>>>(in, out), print_checksum(out, COUNT);
  one_loader<<<1, square>>>(in, out), print_checksum(out, COUNT);
  shaped_by_cast<<<1, square, sizeof(double) * 32 * 32>>>(wide, wide_out), print_checksum(wide_out, COUNT);
  two_types<<<1, 256, 256 * (sizeof(float) + sizeof(int))>>>(in, out), print_checksum(out, COUNT);
  filled_flat<<<1, 256>>>((float4 *)in, (float4 *)out), print_checksum(out, COUNT);
  short_rows<<<1, 256>>>(in, out), print_checksum(out, COUNT);
  shared_struct<<<1, 64>>>((Body *)in, out), print_checksum(out, COUNT);
}
