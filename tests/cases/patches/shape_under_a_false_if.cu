// Right: tile is float[16][64]; lanes read tile[0][0], tile[1][0] ..., and a pad of one float costs 64 bytes.
//
// fix: patch
#include <cstdio>
#define WIDE 1
#if WIDE
#define ROWS 16
#define COLUMNS 64
#else
#define ROWS 64
#define COLUMNS 16
#endif
__global__ void columns(float *out) {
    __shared__ float tile[ROWS][COLUMNS];
    int t = threadIdx.x;
    tile[t / COLUMNS][t % COLUMNS] = t;
    __syncthreads();
    out[t] = tile[t % ROWS][t / ROWS]; // expect: bank-conflict
}
int main() {
    float *out;
    cudaMallocManaged(&out, 1024 * sizeof(float));
    columns<<<1, 1024>>>(out);
    cudaDeviceSynchronize();
    printf("%g\n", out[1]);
}
