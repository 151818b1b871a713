__global__ void transpose(float *out) {
  __shared__ float tile[32][32 + 1]; // each row starts one bank later
  int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = y * 32 + x;
  __syncthreads();
  out[y * 32 + x] = tile[x][y];
}

int main() {
  float *out;
  cudaMalloc(&out, 1024 * sizeof *out);
  transpose<<<1, dim3(32, 32)>>>(out);
  return cudaDeviceSynchronize() != cudaSuccess;
}
