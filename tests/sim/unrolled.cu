// Loops of unknown length, which threads leave together, by warp, or one by one.
#include "../cases/harness.cuh"

__global__ void rows(const int *lengths, int *out, int spread, int stride) {
    __shared__ int table[2048];
    for (int i = threadIdx.x; i < 2048; i += blockDim.x)
        table[i] = i;
    __syncthreads();
    int sum = 0;
#pragma unroll 1
    for (int round = 0; round < 6; round++) {
        int length = lengths[round * 128 + threadIdx.x / spread];
        if (round % 2 == 0 || threadIdx.x % 64 < 40)
            for (int i = 0; i < length; i++)
                sum += table[threadIdx.x * stride + i];
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

int main() {
    int *lengths = input<int>(6 * 128, 45), *out = input<int>(3 * 128, 1);
    for (int spread : {128, 32, 8, 1}) {
        for (int stride : {1, 4, 6})
            rows<<<3, 128>>>(lengths, out, spread, stride);
        print_checksum(out, 3 * 128);
    }
}
