__global__ void reverse(float *out) {
  __shared__ float cell[64];
  cell[threadIdx.x] = threadIdx.x;
  __syncthreads(); // every write comes before every read
  out[threadIdx.x] = cell[63 - threadIdx.x];
}

int main() {
  float *out;
  cudaMalloc(&out, 64 * sizeof *out);
  reverse<<<1, 64>>>(out);
  return cudaDeviceSynchronize() != cudaSuccess;
}
