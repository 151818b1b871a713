// Kernels whose sectors and limits can be worked out by hand. Each runs 8 blocks of 256 threads, or 64 warps.
#include <cstdint>
#include <mma.h>

constexpr int BLOCKS = 8, THREADS = 256, ELEMENTS = 1 << 20;

struct Particle {
    float x, y, z, mass;
};

__device__ int global_index() { return blockIdx.x * THREADS + threadIdx.y * blockDim.x + threadIdx.x; }

#define KERNEL(name) extern "C" __global__ void name(const float *in, float *out, int rounds)

KERNEL(streaming) { out[global_index()] = in[global_index()]; }

__constant__ int zeros[THREADS];

KERNEL(constant_first) { out[global_index()] = in[global_index() + zeros[3]]; }

KERNEL(constant_last) { out[global_index()] = in[global_index()] * ((const float *)zeros)[threadIdx.x]; }

KERNEL(one_member) { out[global_index()] = ((const Particle *)in)[global_index()].mass; }

KERNEL(stride_beside_a_member) {
    out[global_index()] = in[4 * global_index()] * ((const Particle *)in)->mass;
}

KERNEL(own_rows) {
    float sum = 0;
    for (int i = 0; i < rounds; i++)
        sum += in[global_index() * rounds + i];
    out[global_index()] = sum;
}

KERNEL(swapped_axes) { out[blockIdx.x * 8 + threadIdx.x * 64 + threadIdx.y] = 1; }

KERNEL(scattered_atomics) { atomicAdd(out + global_index() * global_index() % 4096 * 8, 1.0f); }

KERNEL(crowded_atomics) { atomicAdd(out + threadIdx.x % 2 + 8 * (threadIdx.x % 8 / 4), 1.0f); }

KERNEL(doubles) {
    double x = in[threadIdx.x];
#pragma unroll 8
    for (int i = 0; i < rounds; i++)
        x = x * x + 0.25;
    if (x < 0)
        *out = x;
}

KERNEL(special_functions) {
    float x = in[threadIdx.x];
#pragma unroll 8
    for (int i = 0; i < rounds; i++)
        asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    if (x < 0)
        *out = x;
}

KERNEL(products) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> sums[4];
    fill_fragment(a, in[0]), fill_fragment(b, in[1]);
    for (auto &sum : sums)
        fill_fragment(sum, &sum - sums);
    for (int i = 0; i < rounds; i++)
        for (auto &sum : sums)
            mma_sync(sum, a, b, sum);
    for (auto &sum : sums)
        if (sum.x[0] + sum.x[7] < 0)
            *out = 1;
}

// The conflict is real, but the kernel waits for its arithmetic.
KERNEL(busy_elsewhere) {
    __shared__ float tile[2 * THREADS];
    tile[2 * threadIdx.x] = in[threadIdx.x]; // minor
    __syncthreads();
    float x = tile[0];
    for (int i = 0; i < 4 * rounds; i++)
        x = x * x + 0.25f;
    if (x < 0)
        *out = x;
}

// Each block waits for the one before it.
KERNEL(waiting) {
    static __device__ int turn;
    if (threadIdx.x == 0) {
        while (*(volatile int *)&turn != blockIdx.x) {}
        atomicAdd(&turn, 1);
    }
}

// `rounds` lanes make a copy each.
KERNEL(bulk_copies) {
    __shared__ float4 tile[THREADS];
#if __CUDA_ARCH__ >= 900
    if (threadIdx.x < rounds)
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 16;" ::"l"((float4 *)out + global_index()),
                     "r"((uint32_t)__cvta_generic_to_shared(tile + threadIdx.x)));
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
#endif
}

__device__ void put(float *to, float value) { *to = value; }                 // inlined
__device__ __noinline__ void put_apart(float *to, float value) { *to = value; } // not inlined

KERNEL(helpers) {
    __shared__ float tile[34 * THREADS];
    put(tile + threadIdx.x, 1);
    put(tile + THREADS + 32 * threadIdx.x, 2);           // first culprit
    put(tile + THREADS + 5 + 32 * threadIdx.x, 3);       // second culprit
    put_apart(out + global_index(), 4);
    put_apart(out + ELEMENTS / 2 + 8 * global_index(), 5); // third culprit
    __syncthreads();
    if (tile[threadIdx.x] < 0)
        *out = tile[rounds];
}

int main(int argc, char **) {
    float *in, *out;
    cudaMalloc(&in, ELEMENTS * sizeof *in), cudaMemset(in, 0, ELEMENTS * sizeof *in);
    cudaMalloc(&out, ELEMENTS * sizeof *out), cudaMemset(out, 0, ELEMENTS * sizeof *out);
    for (auto kernel : {streaming, streaming, one_member, stride_beside_a_member, own_rows, scattered_atomics, crowded_atomics, doubles, special_functions, products,
                        busy_elsewhere, helpers, constant_first, constant_last})
        kernel<<<BLOCKS, THREADS>>>(in, out, 64);
    bulk_copies<<<BLOCKS, THREADS>>>(in, out, argc > 1 ? 33 : 64);
    if (argc > 1)
        waiting<<<BLOCKS, THREADS>>>(in, out, 64);
    swapped_axes<<<BLOCKS, dim3(32, 8)>>>(in, out, 64);
    return cudaDeviceSynchronize() != cudaSuccess;
}
