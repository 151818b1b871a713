__global__ void exchange(float *out) {
  __shared__ float cell[64];
  cell[threadIdx.x] = threadIdx.x < 32 ? threadIdx.x : sqrtf(threadIdx.x);
  __syncthreads(); // one barrier, outside any branch
  if (threadIdx.x < 32) out[threadIdx.x] = cell[threadIdx.x + 32];
}

int main() {
  float *out;
  cudaMalloc(&out, 32 * sizeof *out);
  exchange<<<1, 64>>>(out);
  return cudaDeviceSynchronize() != cudaSuccess;
}
