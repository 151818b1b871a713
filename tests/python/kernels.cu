// One warp each. `stride` is in words.
extern "C" __global__ void column(int stride) {
  __shared__ volatile int cells[32 * 32];
  cells[threadIdx.x * stride] = 1;
}

extern "C" __global__ void mirror(int waits, int *out) {
  __shared__ int cells[32];
  cells[threadIdx.x] = threadIdx.x;
  if (waits) __syncthreads();
  if (out) out[threadIdx.x] = cells[31 - threadIdx.x];
}
