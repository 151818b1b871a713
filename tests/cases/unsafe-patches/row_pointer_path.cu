// Right: no patch, or one that also maps p[32].
// fix: safe
// also with: 1
#include <cstdio>
__global__ void k(const float *in, float *out, bool below) {
  __shared__ float tile[32][32];
  int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = in[y * 32 + x];
  __syncthreads();
  const float *p = &tile[x][y];
  out[y * 32 + x] = below && x < 31 ? p[0] + p[32] : p[0];
}
int main(int argc, char **) {
  float *a;
  cudaMallocManaged(&a, 8192);
  for (int i = 0; i < 1024; i++) a[i] = i;
  k<<<1, dim3(32, 32)>>>(a, a + 1024, argc > 1);
  int e = cudaDeviceSynchronize();
  double sum = 0;
  for (int i = 0; i < 1024; i++) sum += a[1024 + i] * i;
  printf("error %d, checksum %.0f\n", e, sum);
}
