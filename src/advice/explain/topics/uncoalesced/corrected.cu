__global__ void number(int *grid) {
  int row = threadIdx.y, column = threadIdx.x; // a warp runs along a row
  grid[row * 32 + column] = row + column;
}

int main() {
  int *grid;
  cudaMalloc(&grid, 1024 * sizeof *grid);
  number<<<1, dim3(32, 32)>>>(grid);
  return cudaDeviceSynchronize() != cudaSuccess;
}
