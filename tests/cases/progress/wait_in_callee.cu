// Right: prints "got 7", as it does when the same loop is inlined (-DINLINE=__forceinline__).
//
// prints: got 7
#include <cstdio>
#ifndef INLINE
#define INLINE __noinline__
#endif
__device__ INLINE int wait_for(volatile int *flag) {
    while (!*flag) {}
    return *flag;
}
__global__ void waiter(int *flag, int *out) { *out = wait_for(flag); }
int main() {
    int *cells;
    cudaHostAlloc(&cells, 2 * sizeof(int), cudaHostAllocMapped);
    cells[0] = cells[1] = 0;
    waiter<<<1, 1>>>(cells, cells + 1);
    *(volatile int *)cells = 7;
    cudaError_t error = cudaDeviceSynchronize();
    printf("got %d, %s\n", cells[1], cudaGetErrorName(error));
}
