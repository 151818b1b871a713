// Pointers and paths not taken whose indices stay in their rows on any input. Each kernel must get its patch.
#include "../../../cases/harness.cuh"

#define RESULT out[threadIdx.y * 32 + threadIdx.x]
#define FILL(tile) tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x], __syncthreads()

__global__ void edges(const float *in, float *out, int n) {
  __shared__ float guarded[32][32];
  int x = threadIdx.x, y = threadIdx.y;
  if (x < n && y < n)
    guarded[y][x] = in[y * n + x];
  else
    guarded[y][x] = 0;
  __syncthreads();
  RESULT = guarded[x][y];
}

__global__ void neighbours(const float *in, float *out, bool wide) {
  __shared__ float near[32][32];
  FILL(near);
  const float *p = &near[threadIdx.x][0];
  int y = threadIdx.y;
  float sum = p[y];
  if (wide && y > 0) sum += p[y - 1];
  if (y + 1 >= 32) return;
  RESULT = wide ? sum + p[y + 1] : sum;
}

__device__ float sum_of(const float *row, int count) {
  float sum = 0;
  int i;
#pragma unroll 1
  for (i = count - 1; i >= 0; i--) sum += row[i];
  return sum;
}

__global__ void row_to_function(const float *in, float *out) {
  __shared__ float summed[32][32];
  FILL(summed);
  RESULT = sum_of(summed[threadIdx.x], 32);
}

template <class T, int Side> __global__ void row_in_template(const T *in, T *out) {
  __shared__ T walked[Side][Side];
  FILL(walked);
  const T *row = walked[threadIdx.x];
  T sum = 0;
#pragma unroll 1
  for (int k = 0; k < Side; k += 2) sum += row[k] * row[k + 1];
  RESULT = sum;
}

// The lines that did not run read 16 bytes at once, so the pad must keep them aligned.
__global__ void wide_unseen(const float *in, float *out, bool wide) {
  __shared__ __align__(16) float quads[32][32];
  FILL(quads);
  if (wide)
    ((float4 *)out)[threadIdx.x] = *(float4 *)&quads[threadIdx.x][4];
  else
    RESULT = quads[threadIdx.x][threadIdx.y];
}

// Likewise through a reference, whose cast has the type of a value.
__global__ void wide_reference(const float *in, float *out, bool wide) {
  __shared__ __align__(16) float fours[32][32];
  FILL(fours);
  RESULT = fours[threadIdx.x][threadIdx.y];
  if (wide) RESULT += reinterpret_cast<const float4 &>(fours[threadIdx.x][4]).w;
}

// A pad could push the launch past 48 KiB; a swizzle cannot.
__global__ void beside_dynamic(const float *in, float *out) {
  __shared__ float fixed[32][32];
  extern __shared__ float rest[];
  rest[threadIdx.y * 32 + threadIdx.x] = 1;
  fixed[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  RESULT = fixed[threadIdx.x][threadIdx.y] + rest[threadIdx.x];
}

int main(int argc, char **) {
  float *in = input<float>(1024, 100), *out = input<float>(1024, 1);
  dim3 square(32, 32);
  edges<<<1, square>>>(in, out, 33 - argc), print_checksum(out, 1024);
  neighbours<<<1, square>>>(in, out, argc > 1), print_checksum(out, 1024);
  row_to_function<<<1, square>>>(in, out), print_checksum(out, 1024);
  row_in_template<float, 32><<<1, square>>>(in, out), print_checksum(out, 1024);
  wide_unseen<<<1, square>>>(in, out, argc > 1), print_checksum(out, 1024);
  wide_reference<<<1, square>>>(in, out, argc > 1), print_checksum(out, 1024);
  beside_dynamic<<<1, square, argc * 4096>>>(in, out), print_checksum(out, 1024);
}
