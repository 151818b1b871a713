// Right: `flags` is never written and reaches global memory. With the #else branch deleted, that is reported.
// The struct under the `#else` has padding where `flags` is.
#include <cstdio>
#define WITH_FLAGS 1
#if WITH_FLAGS
struct __align__(8) Item { short key; short flags; int value; };
#else
struct __align__(8) Item { short key; int value; };
#endif
__global__ void copy_out(Item *out) {
    __shared__ Item items[32];
    items[threadIdx.x].key = threadIdx.x;
    items[threadIdx.x].value = 1;
    __syncthreads();
    out[threadIdx.x] = items[31 - threadIdx.x]; // expect: uninitialized
}
int main() {
    Item *out;
    cudaMallocManaged(&out, 32 * sizeof(Item));
    copy_out<<<1, 32>>>(out);
    cudaDeviceSynchronize();
    printf("%d\n", out[0].key);
}
