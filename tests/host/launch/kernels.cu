// Kernels with no host code, one for each kind of parameter.
#include <cuda.h>
#include <cuda_fp16.h>

__global__ void scale(const float *in, float *out, float factor, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = factor * in[i];
}

struct Span {
    char step;
    long long *items;
    short count;
};

__global__ void count_up(Span span, double start, bool negate) {
    for (int i = 0; i < span.count; i++)
        span.items[i] = (negate ? -1 : 1) * (start + i * span.step);
}

__global__ void widen(__half value, float *out) {
    *out = value;
}

template <int Pad> __global__ void read_column(int *out) {
    __shared__ int tile[32][32 + Pad];
    tile[threadIdx.y][threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[32 * threadIdx.y + threadIdx.x] = tile[threadIdx.x][threadIdx.y]; // the column
}
template __global__ void read_column<0>(int *);
template __global__ void read_column<1>(int *);

__global__ void reverse(int *items) {
    extern __shared__ int staged[];
    staged[threadIdx.x] = items[threadIdx.x];
    __syncthreads();
    items[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

// Stores the numbers 0 to 31 as the box of 4 x 8 at row 2, column 8.
__global__ void store_box(const __grid_constant__ CUtensorMap map) {
    __shared__ __align__(128) int box[32];
    box[threadIdx.x] = threadIdx.x;
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    if (threadIdx.x == 0)
        asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {8, 2}], [%1];"
                     "cp.async.bulk.commit_group;"
                     "cp.async.bulk.wait_group 0;" ::"l"(&map),
                     "r"(unsigned(__cvta_generic_to_shared(box)))
                     : "memory");
}
