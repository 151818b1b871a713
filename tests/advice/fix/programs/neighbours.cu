// Arrays that can be cured, beside something that an edit moves but must not be held up by.
#include "../../../cases/harness.cuh"

// The second index of `ring` names no row, and a macro hides it, so that array only moves.
#define AROUND(i) ring[(i) % 128]
__global__ void beside_a_ring(const float *in, float *out, int shift) {
  extern __shared__ float store[];
  float *square = store, *ring = store + 32 * 32;
  unsigned x = threadIdx.x;
#pragma unroll 1
  for (int i = 0; i < 32; i++) square[x * 32 + i] = in[i * 32 + x];
  ring[x * 4] = in[x];
  __syncthreads();
  for (int i = 0; i < 32; i++) out[i * 32 + x] = square[i * 32 + x] + AROUND(x * 4 + shift * 4 + 8);
}

// The load from global memory is uncoalesced, and with the edit nvcc gives it the other line of its statement.
#define PAIR(first) (reinterpret_cast<float2 *>(&(first))[0])
__global__ void beside_a_load(float *in, float *out) {
  __shared__ __align__(8) float pairs[2][128];
  int x = threadIdx.x, row = x / 64, column = x % 64 * 2;
  PAIR(pairs[row][column]) =
      PAIR(in[x * 16]);
  __syncthreads();
  out[x] = PAIR(pairs[row][x % 32 * 4]).x * PAIR(pairs[1 - row][x % 32 * 4]).y + pairs[0][x % 32 * 4 + 2];
}

// The three need the same helper, which the last cannot see.
#define REVERSED __brev(threadIdx.x) >> 24
namespace first {
__global__ void gather(const float *in, float *out) {
  __shared__ float line[256];
  line[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = line[REVERSED];
}

__global__ void scatter(const float *in, float *out) {
  __shared__ float line[256];
  line[REVERSED] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = line[threadIdx.x];
}
}

__global__ void outside(const float *in, float *out) {
  __shared__ float line[256];
  line[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = line[REVERSED];
}

// Nothing tells the host that the memory has rows of `width`, so it gets a pad for each thread that a block can have.
size_t bytes_for(int threads, int width) { return threads * width * sizeof(float); }
__global__ void unknown_rows(const float *in, float *out, int width) {
  extern __shared__ float rows[];
#pragma unroll 1
  for (int i = 0; i < width; i++) rows[threadIdx.x * width + i] = in[i];
  if (width > 0) out[threadIdx.x] = rows[threadIdx.x * width];
}

// The instance that does not run has room for any static array beside what it opts in to.
template <int Rows> __global__ void beside_dynamic(const float *in, float *out) {
  extern __shared__ float spare[];
  __shared__ float sums[Rows][32];
  sums[threadIdx.y][threadIdx.x] = spare[threadIdx.y * 32 + threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = sums[threadIdx.x][threadIdx.y] + spare[threadIdx.x];
}
template <int Rows> void launch_beside_dynamic(const float *in, float *out) {
  cudaFuncSetAttribute(beside_dynamic<Rows>, cudaFuncAttributeMaxDynamicSharedMemorySize, 96 * 1024);
  beside_dynamic<Rows><<<1, dim3(32, 32), Rows * 1024>>>(in, out);
}

int main(int argc, char **) {
  float *in = input<float>(2048, 10), *out = input<float>(1024, 1);
  beside_a_ring<<<1, 32, (32 * 32 + 128) * sizeof(float)>>>(in, out, argc), print_checksum(out, 1024);
  first::gather<<<1, 256>>>(in, out), print_checksum(out, 256);
  first::scatter<<<1, 256>>>(in, out), print_checksum(out, 256);
  outside<<<1, 256>>>(in, out), print_checksum(out, 256);
  int threads = atoi("32"), width = atoi("32");
  unknown_rows<<<1, threads, bytes_for(threads, width)>>>(in, out, width), print_checksum(out, 32);
  beside_a_load<<<1, 128>>>(in, out), print_checksum(out, 128);
  if (argc > 1) launch_beside_dynamic<64>(in, out);
  launch_beside_dynamic<32>(in, out), print_checksum(out, 1024);
}
