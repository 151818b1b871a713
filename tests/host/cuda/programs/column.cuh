// One warp writes a column of a 32x32 tile and reads it back: two requests of 32 wavefronts each.
#pragma once

static __global__ void column(int *out) {
  __shared__ int tile[32][32];
  tile[threadIdx.x][0] = threadIdx.x;
  __syncwarp();
  out[threadIdx.x] = tile[31 - threadIdx.x][0];
}

// Gives 31.
static int launch_column(cudaStream_t stream = 0) {
  int *out, first = -1;
  cudaMalloc(&out, 32 * sizeof *out);
  column<<<1, 32, 0, stream>>>(out);
  cudaMemcpy(&first, out, sizeof first, cudaMemcpyDeviceToHost);
  cudaFree(out);
  return first;
}
