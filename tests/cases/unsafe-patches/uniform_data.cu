// Right: no patch; p[64] means two rows down.
// fix: safe
// also with: 1
#include <cstdio>
__global__ void k(const float *in, float *out) {
  __shared__ float tile[32][32];
  int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = in[y * 32 + x];
  __syncthreads();
  const float *p = &tile[x][y];
  out[y * 32 + x] = x < 30 && y > 1 ? p[0] + p[64] : p[0];
}
int main(int argc, char **) {
  float *a;
  cudaMallocManaged(&a, 8192);
  for (int i = 0; i < 1024; i++) a[i] = argc > 1 ? i : 1;
  k<<<1, dim3(32, 32)>>>(a, a + 1024);
  cudaDeviceSynchronize();
  double sum = 0;
  for (int i = 0; i < 1024; i++) sum += a[1024 + i] * i;
  printf("checksum %.0f\n", sum);
}
