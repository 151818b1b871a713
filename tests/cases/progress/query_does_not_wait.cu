// Right: cudaStreamQuery never blocks, so this prints "cudaErrorNotReady" and then "got 7".
//
// prints: cudaErrorNotReady
// prints: got 7
#include <cstdio>
__global__ void waiter(volatile int *flag, int *out) {
    while (!*flag) {}
    *out = *flag;
}
int main() {
    int *cells;
    cudaHostAlloc(&cells, 2 * sizeof(int), cudaHostAllocMapped);
    cells[0] = cells[1] = 0;
    waiter<<<1, 1>>>(cells, cells + 1);
    puts(cudaGetErrorName(cudaStreamQuery(0)));
    *(volatile int *)cells = 7;
    cudaError_t error = cudaDeviceSynchronize();
    printf("got %d, %s\n", cells[1], cudaGetErrorName(error));
}
