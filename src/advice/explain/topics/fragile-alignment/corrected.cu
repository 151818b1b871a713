__global__ void pack(unsigned *out) {
  __shared__ __align__(4) unsigned short halves[64];
  halves[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = ((unsigned *)halves)[threadIdx.x / 2];
}

int main() {
  unsigned *out;
  cudaMalloc(&out, 64 * sizeof *out);
  pack<<<1, 64>>>(out);
  return cudaDeviceSynchronize() != cudaSuccess;
}
