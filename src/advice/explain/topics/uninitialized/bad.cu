__global__ void count(int *out) {
  __shared__ int total; // never cleared
  atomicAdd(&total, 1);
  __syncthreads();
  if (threadIdx.x == 0) *out = total;
}

int main() {
  int *out;
  cudaMalloc(&out, 1 * sizeof *out);
  count<<<1, 64>>>(out);
  return cudaDeviceSynchronize() != cudaSuccess;
}
