__global__ void exchange(float *out) {
  __shared__ float cell[64];
  if (threadIdx.x < 32) {
    cell[threadIdx.x] = threadIdx.x;
    __syncthreads(); // half of the block waits here
    out[threadIdx.x] = cell[threadIdx.x + 32];
  } else {
    cell[threadIdx.x] = sqrtf(threadIdx.x);
    __syncthreads(); // and half here
  }
}

int main() {
  float *out;
  cudaMalloc(&out, 32 * sizeof *out);
  exchange<<<1, 64>>>(out);
  return cudaDeviceSynchronize() != cudaSuccess;
}
