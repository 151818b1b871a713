__global__ void reverse(float *out) {
  extern __shared__ float cell[];
  cell[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = cell[63 - threadIdx.x];
}

int main() {
  float *out;
  cudaMalloc(&out, 64 * sizeof *out);
  reverse<<<1, 64, 64 * sizeof(float)>>>(out);
  return cudaDeviceSynchronize() != cudaSuccess;
}
