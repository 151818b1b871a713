// flags: -arch=sm_100a
// prints: 1 8 249 256
// Loads and stores of 256 bits, and a pair of floats of which only one was written.
#include <cstdio>

struct alignas(32) Eight { float at[8]; };

__global__ void increase(const Eight *in, Eight *out) {
  Eight eight = in[threadIdx.x];
  for (float &value : eight.at) value += 1;
  out[threadIdx.x] = eight;
}

__global__ void half_written(float *out) {
  __shared__ float2 pairs[32];
  pairs[threadIdx.x].x = 0.5f;
  __syncthreads();
  float2 pair = pairs[31 - threadIdx.x];
  out[threadIdx.x] *= __fadd2_rn(pair, pair).x;
}

int main() {
  float *in, *out;
  cudaMallocManaged(&in, 1024), cudaMallocManaged(&out, 1024);
  for (int i = 0; i < 256; i++) in[i] = i;
  increase<<<1, 32>>>((Eight *)in, (Eight *)out);
  half_written<<<1, 32>>>(out);
  cudaDeviceSynchronize();
  printf("%g %g %g %g\n", out[0], out[7], out[248], out[255]);
}
