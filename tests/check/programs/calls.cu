// Calls of a helper that share a line. Each kernel has one warp.
__device__ float get(const float *p, int i) { return p[i]; }
__device__ float both(const float *p, int i, int j) { return get(p, i) + get(p, j); }

extern "C" __global__ void one_statement(const float *in, float *out) {
    int t = threadIdx.x;
    out[t] = get(in, t) + get(in + 4096, t * 2);
}

extern "C" __global__ void two_statements(const float *in, float *out) {
    int t = threadIdx.x;
    float a = get(in, t); float b = get(in + 4096, t * 2);
    out[t] = a + b;
}

extern "C" __global__ void nested(const float *in, float *out) {
    int t = threadIdx.x;
    out[t] = both(in, t, 2 * t) + both(in, 3 * t, 4 * t);
}

// nvcc makes four copies of the body, and a fifth for the rest.
extern "C" __global__ void in_a_loop(const float *in, float *out, int rounds) {
    int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < rounds; k++) sum += get(in + k * 1024, t) * get(in + k * 2048, t * 2);
    out[t] = sum;
}

extern "C" __global__ void one_call_unrolled(const float *in, float *out) {
    float sum = 0;
#pragma unroll
    for (int k = 0; k < 4; k++) sum += get(in + k * 1024, threadIdx.x);
    out[threadIdx.x] = sum;
}

extern "C" __global__ void in_shared(const float *in, float *out) {
    __shared__ float tile[1024];
    int t = threadIdx.x;
    for (int i = t; i < 1024; i += 32) tile[i] = in[i];
    __syncwarp();
    out[t] = get(tile, t) + get(tile, t * 32) + get(tile, t * 4);
}

int main() {
    float *in, *out;
    cudaMalloc(&in, 1 << 16), cudaMalloc(&out, 128), cudaMemset(in, 0, 1 << 16);
    one_statement<<<1, 32>>>(in, out);
    two_statements<<<1, 32>>>(in, out);
    nested<<<1, 32>>>(in, out);
    in_a_loop<<<1, 32>>>(in, out, 7);
    one_call_unrolled<<<1, 32>>>(in, out);
    in_shared<<<1, 32>>>(in, out);
    return cudaDeviceSynchronize();
}
