// CUDA's side of dialect.cl.
#define DEVICE __device__
#define GLOBAL

template <bool SUMS> __device__ float over_warp(float value) {
  for (int distance = 16; distance > 0; distance /= 2) {
    float other = __shfl_xor_sync(~0u, value, distance);
    value = SUMS ? value + other : fmaxf(value, other);
  }
  return value;
}

// For blocks of 256.
template <bool SUMS> __device__ float over_block(float value, float *scratch) {
  int lane = threadIdx.x % 32;
  value = over_warp<SUMS>(value);
  if (lane == 0) scratch[threadIdx.x / 32] = value;
  __syncthreads();
  value = over_warp<SUMS>(lane < 8 ? scratch[lane] : SUMS ? 0 : -1e30f);
  __syncthreads();
  return value;
}

#define block_sum over_block<true>
#define block_max over_block<false>
