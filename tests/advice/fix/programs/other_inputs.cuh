#pragma once

#define CELL(i) cells[i]

__device__ inline float entry(const float (*matrix)[32], int row, int column) { return matrix[row][column]; }

__global__ void in_header(const float *in, float *out) {
  extern __shared__ float sized[];
  sized[threadIdx.y * 32 + threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = sized[threadIdx.x * 32 + threadIdx.y];
}
