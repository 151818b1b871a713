__global__ void carve(double *out) {
  extern __shared__ __align__(8) char memory[];
  double *sums = (double *)memory; // the widest type first
  int *counts = (int *)(sums + 32);
  counts[threadIdx.x] = 1;
  sums[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = sums[31 - threadIdx.x] / counts[31 - threadIdx.x];
}

int main() {
  double *out;
  cudaMalloc(&out, 32 * sizeof *out);
  carve<<<1, 32, 33 * sizeof(int) + 32 * sizeof(double)>>>(out);
  return cudaDeviceSynchronize() != cudaSuccess;
}
