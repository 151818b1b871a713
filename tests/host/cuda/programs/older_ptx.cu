// Correct up to sm_75, and racy from sm_80 on.
__global__ void reverse(int *out) {
  __shared__ int cells[64];
  cells[threadIdx.x] = threadIdx.x;
#if __CUDA_ARCH__ < 800
  __syncthreads();
#endif
  out[threadIdx.x] = cells[63 - threadIdx.x];
}

int main() {
  int *out;
  cudaMalloc(&out, 256);
  reverse<<<1, 64>>>(out);
  return cudaDeviceSynchronize();
}
