// Launches every KERNEL once, or those that the arguments name, as one block on the same input.
#include <cstdio>
#include <cstring>
#include <vector>

constexpr int THREADS = 64, ELEMENTS = 4096, BUFFER_ELEMENTS = 65536, UNKNOWN_COUNT = 37;

struct Kernel {
    const char *name;
    void (*entry)(const float *, float *, int);
    dim3 block;
};
static std::vector<Kernel> kernels;

// `t` is threadIdx.x, and `n` a count that the compiler cannot know. The block's size may follow the name.
#define KERNEL(name, ...)                                                                        \
    __device__ __forceinline__ void name##_body(const float *in, float *out, int n, int t);      \
    extern "C" __global__ void name(const float *in, float *out, int n) {                        \
        name##_body(in, out, n, threadIdx.x);                                                    \
    }                                                                                            \
    static bool name##_listed = (kernels.push_back({#name, name, block_of(__VA_ARGS__)}), true); \
    __device__ __forceinline__ void name##_body(const float *in, float *out, int n, int t)

static dim3 block_of(int x = THREADS, int y = 1) {
    return dim3(x, y);
}

template <typename T> __device__ void fill(T *array, int count, const float *in) {
#pragma unroll 1
    for (int i = threadIdx.x; i < count; i += THREADS)
        array[i] = in[i];
    __syncthreads();
}

#define FILLED(Type, array)          \
    __shared__ Type array[ELEMENTS]; \
    fill(array, ELEMENTS, in)

int main(int argc, char **argv) {
    std::vector<float> input(BUFFER_ELEMENTS);
    for (unsigned i = 0; i < BUFFER_ELEMENTS; i++)
        input[i] = (i * 2654435761u >> 20) % 11;
    float *in, *out;
    cudaMalloc(&in, BUFFER_ELEMENTS * sizeof *in);
    cudaMalloc(&out, BUFFER_ELEMENTS * sizeof *out);
    cudaMemcpy(in, input.data(), BUFFER_ELEMENTS * sizeof *in, cudaMemcpyHostToDevice);
    for (const Kernel &kernel : kernels) {
        bool chosen = argc == 1;
        for (int i = 1; i < argc; i++)
            chosen |= !strcmp(argv[i], kernel.name);
        if (chosen)
            kernel.entry<<<1, kernel.block, 4096>>>(in, out, UNKNOWN_COUNT);
        if (cudaError_t error = cudaDeviceSynchronize()) {
            printf("%s: %s\n", kernel.name, cudaGetErrorName(error));
            return 1;
        }
    }
}
