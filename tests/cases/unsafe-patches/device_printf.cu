// Right: no patch; the result is only printed, and the pad changes it.
// fix: safe
#include <cstdio>
__global__ void k(int m) {
  __shared__ int tile[32][32];
  int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = x * 32 + y;
  __syncthreads();
  if (x == 0 && y == 0) printf("%d\n", tile[0][m]);
}
int main() {
  k<<<1, dim3(32, 32)>>>(69);
  cudaDeviceSynchronize();
}
