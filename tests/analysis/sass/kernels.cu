// Kernels whose machine code differs from their PTX.
#include "harness.cuh"

// ---- Joining and widening ----

KERNEL(four_neighbours) {
    FILLED(float, s);
    out[t] = s[4 * t] + s[4 * t + 1] + s[4 * t + 2] + s[4 * t + 3];
}
KERNEL(neighbours_on_four_lines) {
    FILLED(float, s);
    float a = s[8 * t + 2];
    float b = s[8 * t];
    float c = s[8 * t + 3];
    float d = s[8 * t + 1];
    out[t] = a * b + c * d;
}
KERNEL(three_of_four) {
    FILLED(float, s);
    out[t] = s[4 * t] * s[4 * t + 1] + s[4 * t + 3];
}
KERNEL(two_apart) {
    FILLED(float, s);
    out[t] = s[8 * t] * s[8 * t + 2] + s[8 * t + 5] * s[8 * t + 7];
}
KERNEL(pairs_of_unknown_alignment) {
    FILLED(float, s);
    out[t] = s[2 * t + n] * s[2 * t + n + 1];
}
KERNEL(row_that_starts_off_a_boundary) {
    FILLED(float, s);
    float sum = 0;
#pragma unroll
    for (int k = 1; k < 12; k++)
        sum += s[16 * t + k];
    out[t] = sum;
}
KERNEL(neighbouring_stores) {
    FILLED(float, s);
    s[8 * t] = in[t];
    s[8 * t + 1] = in[t + 1];
    s[8 * t + 2] = in[t + 2];
    s[8 * t + 3] = in[t + 3];
    s[8 * t + 4] = in[t + 4];
    s[8 * t + 5] = in[t + 5];
    s[8 * t + 7] = in[t + 6];
    __syncthreads();
    out[t] = s[t];
}
KERNEL(neighbouring_bytes) {
    FILLED(unsigned char, s);
    out[t] = s[8 * t] + s[8 * t + 1] * 3 + s[8 * t + 2] * 5 + s[8 * t + 3] * 7 + s[8 * t + 6];
}
KERNEL(neighbouring_shorts) {
    FILLED(short, s);
    int sum = 0;
#pragma unroll
    for (int k = 0; k < 8; k++)
        sum += s[16 * t + k] * k;
    out[t] = sum;
}
KERNEL(neighbouring_doubles) {
    FILLED(double, s);
    out[t] = s[4 * t] * s[4 * t + 1] + s[4 * t + 3];
}
KERNEL(fields_of_a_struct) {
    struct Particle {
        float x, y, z, mass;
        int kind, spare;
    };
    __shared__ Particle s[THREADS];
    s[t] = {in[t], in[t + 1], in[t + 2], in[t + 3], t, n};
    __syncthreads();
    const Particle &other = s[t ^ 5];
    out[t] = other.x * other.y + other.z * other.mass + other.kind;
}
KERNEL(vector_partly_used) {
    FILLED(float, s);
    float4 first = reinterpret_cast<float4 *>(s)[t];
    float4 second = reinterpret_cast<float4 *>(s)[2 * t + 64];
    out[t] = first.x + second.z * second.w;
}
KERNEL(volatile_neighbours) {
    FILLED(float, s);
    volatile float *v = s;
    out[t] = v[4 * t] + v[4 * t + 1] + v[4 * t + 2] + v[4 * t + 3];
}
KERNEL(two_variables_side_by_side) {
    __shared__ float low, high;
    if (t == 0) {
        low = in[0];
        high = in[1];
    }
    __syncthreads();
    out[t] = low + high * t;
}
KERNEL(dynamic_neighbours) {
    extern __shared__ float dynamic[];
    fill(dynamic, 1024, in);
    out[t] = dynamic[4 * t] * dynamic[4 * t + 1] + dynamic[4 * t + 2] * dynamic[4 * t + 3];
}
KERNEL(inline_assembly) {
    FILLED(float, s);
    unsigned at = __cvta_generic_to_shared(s + 4 * t);
    float a, b, c;
    asm volatile("ld.shared.f32 %0, [%2]; ld.shared.f32 %1, [%2+4];" : "=f"(a), "=f"(b) : "r"(at));
    asm volatile("ld.shared.f32 %0, [%1+2048];" : "=f"(c) : "r"(at));
    out[t] = a * b;
}
KERNEL(load_repeated_in_assembly) {
    FILLED(float, s);
    unsigned at = __cvta_generic_to_shared(s + 2 * t);
    float a, b;
    asm volatile("ld.shared.f32 %0, [%1];" : "=f"(a) : "r"(at));
    asm volatile("ld.shared.f32 %0, [%1];" : "=f"(b) : "r"(at));
    out[t] = a * b;
}

// ---- Loops ----

KERNEL(row_sum_of_unknown_length) {
    FILLED(float, s);
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += s[48 * t + k];
    out[t] = sum;
}
KERNEL(row_sum_of_integers) {
    FILLED(int, s);
    int sum = 0;
    for (int k = 0; k < n; k++)
        sum = sum * 3 ^ s[48 * t + k];
    out[t] = sum;
}
KERNEL(row_sum_by_lane) {
    FILLED(float, s);
    float sum = 0;
    for (int k = 0; k < t % 45; k++)
        sum += s[48 * t + k];
    out[t] = sum;
}
KERNEL(triangle) {
    FILLED(float, s);
    float sum = 0;
    for (int k = t; k < THREADS; k++)
        sum += s[k];
    out[t] = sum;
}
KERNEL(long_constant_loop) {
    FILLED(float, s);
    float sum = 0;
    for (int k = 0; k < 1003; k++)
        sum += s[8 * t + k] * in[k % 7];
    out[t] = sum;
}
KERNEL(loop_kept_rolled) {
    FILLED(float, s);
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < n; k++)
        sum += s[4 * t + 2 * k] * s[4 * t + 2 * k + 1];
    out[t] = sum;
}
KERNEL(block_stride_fill) {
    __shared__ float s[4096];
    for (int i = t; i < 50 * n; i += blockDim.x)
        s[2 * i] = 1;
    __syncthreads();
    out[t] = s[2 * t];
}
KERNEL(constant_stride_fill) {
    __shared__ float s[4096];
    for (int i = t; i < 50 * n; i += THREADS)
        s[2 * i] = in[i];
    __syncthreads();
    out[t] = s[2 * t];
}
KERNEL(row_fill) {
    __shared__ int s[4096];
    for (int k = 0; k < n; k++)
        s[48 * t + k] = k;
    __syncthreads();
    out[t] = s[t % 32];
}
KERNEL(backwards) {
    FILLED(float, s);
    float sum = 0;
    for (int k = n; k >= 0; k--)
        sum = sum * 0.5f + s[40 * t + k];
    out[t] = sum;
}
KERNEL(search_with_break) {
    FILLED(int, s);
    int k = 0;
    for (; k < 40; k++)
        if (s[40 * t + k] == t % 7)
            break;
    out[t] = k;
}
KERNEL(binary_search) {
    FILLED(int, s);
    int low = 0;
    for (int step = n * 20; step; step /= 2)
        if (s[low + step] < t % 9)
            low += step;
    out[t] = low;
}
KERNEL(tiled_product) {
    __shared__ float a[8][8], b[8][8];
    int x = t % 8, y = t / 8;
    float sum = 0;
    for (int tile = 0; tile < n; tile++) {
        a[y][x] = in[tile + t];
        b[y][x] = in[2 * tile + t];
        __syncthreads();
        for (int k = 0; k < 8; k++)
            sum += a[y][k] * b[k][x];
        __syncthreads();
    }
    out[t] = sum;
}
KERNEL(register_tile) {
    FILLED(float, s);
    float sums[4][4] = {};
    for (int k = 0; k < 48; k++)
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++)
                sums[i][j] += s[(t / 8 * 4 + i) * 48 + k] * s[2048 + k * 32 + t % 8 * 4 + j];
    for (int i = 0; i < 16; i++)
        out[16 * t + i] = sums[i / 4][i % 4];
}
KERNEL(invariant_load) {
    FILLED(float, s);
    for (int k = 0; k < n; k++)
        out[THREADS * k + t] = s[2 * t] * k;
}
KERNEL(invariant_inner_loop) {
    FILLED(float, s);
    float sum = 0;
    for (int round = 0; round < n; round++)
        for (int k = 0; k < 70; k++)
            sum = sum * 0.5f + s[4 * t + k];
    out[t] = sum;
}
KERNEL(sliding_window) {
    FILLED(float, s);
    for (int k = 0; k < n; k++)
        out[THREADS * k + t] = s[40 * t + k] + s[40 * t + k + 1] * s[40 * t + k + 2];
}
KERNEL(update_in_place) {
    FILLED(float, s);
    for (int k = 0; k < n; k++)
        s[2 * t] += in[k];
    for (int k = 1; k < n; k++)
        s[40 * t + k + 128] += s[40 * t + k + 127];
    __syncthreads();
    out[t] = s[t];
}
KERNEL(tree_reduction) {
    FILLED(float, s);
    for (int step = 1; step < blockDim.x; step *= 2) {
        if (2 * step * t < blockDim.x)
            s[2 * step * t] += s[2 * step * t + step];
        __syncthreads();
    }
    out[t] = s[0];
}
KERNEL(bitonic_steps) {
    FILLED(int, s);
    for (int size = 2; size <= 2 * THREADS; size *= 2)
        for (int step = size / 2; step; step /= 2) {
            int low = 2 * t - (t & (step - 1));
            int a = s[low], b = s[low + step];
            if ((a > b) == !(t & size / 2)) {
                s[low] = b;
                s[low + step] = a;
            }
            __syncthreads();
        }
    out[t] = s[t];
}

KERNEL(load_hoisted_by_the_assembler) {
    FILLED(float, s);
    unsigned at = __cvta_generic_to_shared(s + 2 * t);
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < n; k++) {
        float value;
        asm volatile("ld.shared.f32 %0, [%1];" : "=f"(value) : "r"(at));
        sum = sum * 0.5f + value;
    }
    out[t] = sum;
}
KERNEL(short_ragged_fill) {
    __shared__ float s[4096];
    for (unsigned i = t; i < THREADS; i += 7)
        s[32 * t + i] = in[t + i];
    __syncthreads();
    out[t] = s[33 * t];
}
KERNEL(ragged_rows_end_to_end) {
    FILLED(float, s);
    float sum = 0;
    const float *next = s + 32 * t;
    for (int row = 0; row < n / 9; row++)
        for (int k = 0; k < 20 + t % 16; k++)
            sum = sum * 0.5f + *next++;
    out[t] = sum;
}
KERNEL(condition_in_a_block_stride_loop) {
    __shared__ float s[4096];
    s[2 * t] = 0;
    for (int i = t; i < 32 * n; i += THREADS)
        if (in[i] > 3)
            s[2 * i] = 1;
    __syncthreads();
    out[t] = s[2 * t];
}

// ---- Conditions ----

KERNEL(either_or) {
    FILLED(float, s);
    float value;
    if (t % 3)
        value = s[2 * t] * 2;
    else
        value = s[4 * t + 1] + in[t];
    out[t] = value;
}
KERNEL(guarded_neighbours) {
    FILLED(float, s);
    float sum = s[4 * t];
    if (t < n)
        sum += s[4 * t + 1];
    if (t % 2)
        sum *= s[4 * t + 2] + s[4 * t + 3];
    out[t] = sum;
}
KERNEL(load_needed_by_few) {
    FILLED(float, s);
    float value = s[32 * t];
    out[t] = t % 8 ? in[t] : value;
}
KERNEL(load_before_early_exit) {
    FILLED(float, s);
    float value = s[16 * t];
    __syncwarp();
    if (t % 4)
        return;
    out[t] = value;
}
KERNEL(same_store_on_both_sides) {
    FILLED(float, s);
    if (t % 2) {
        s[8 * t] = sinf(in[t]);
    } else {
        out[t + THREADS] = 1;
        s[8 * t] = 2;
    }
    __syncthreads();
    out[t] = s[t];
}
KERNEL(condition_in_a_ragged_loop) {
    FILLED(float, s);
    float sum = 0;
    for (int k = 0; k < t % 23; k++)
        sum += k != t % 8 ? s[t + 32 * k] : 0;
    out[t] = sum;
}
KERNEL(condition_in_a_loop) {
    FILLED(float, s);
    float sum = 0;
    for (int k = 0; k < n; k++)
        if ((k + t) % 3 == 0)
            sum += s[40 * t + k];
    out[t] = sum;
}
KERNEL(uniform_condition_in_a_loop) {
    FILLED(float, s);
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += n > 5 ? s[40 * t + k] : s[t + 64 * k];
    out[t] = sum;
}
KERNEL(cases_of_a_switch) {
    FILLED(float, s);
    switch (t % 5) {
    case 0: out[t] = s[2 * t]; break;
    case 1: out[t] = s[4 * t] + s[4 * t + 1]; break;
    case 2: out[t + THREADS] = s[32 * t]; break;
    case 3: s[3000 + t] = 1; break;
    }
    out[t + 2 * THREADS] = s[8 * t + 3];
}

// ---- Generic addresses and calls ----

__device__ __noinline__ float sum_of_four(const float *p) {
    return p[0] + p[1] + p[2] + p[3];
}
__device__ __noinline__ float sum_of_many(const float *p, int count) {
    float sum = 0;
    for (int k = 0; k < count; k++)
        sum += p[k];
    return sum;
}
__device__ __noinline__ void put_pair(float *p, float value) {
    p[0] = value;
    p[1] = -value;
}
KERNEL(generic_or_global) {
    FILLED(float, s);
    const float *p = n > 3 ? s : in;
    out[t] = p[4 * t] + p[4 * t + 1];
}
KERNEL(generic_by_lane) {
    FILLED(float, s);
    const float *p = t % 2 ? s : in;
    out[t] = p[4 * t];
}
KERNEL(generic_vector) {
    FILLED(float, s);
    float4 value = reinterpret_cast<const float4 *>(n > 3 ? s : in)[2 * t];
    out[t] = value.x * value.y + value.z * value.w;
}
KERNEL(called_with_both_spaces) {
    FILLED(float, s);
    out[t] = sum_of_four(s + 4 * t) + sum_of_four(in + t) + sum_of_many(s + 40 * t, n) + sum_of_many(in, t);
}
KERNEL(called_to_store) {
    FILLED(float, s);
    put_pair(s + 4 * t, in[t]);
    put_pair(s + 4 * t + 2, in[t + 1]);
    __syncthreads();
    out[t] = s[t];
}
KERNEL(buffers_swapped) {
    FILLED(float, s);
    float *buffers[] = {s, s + 2048};
    for (int k = 0; k < n; k++) {
        buffers[k & 1][2 * t] = buffers[~k & 1][2 * t + 2] + buffers[~k & 1][2 * t + 3];
        __syncthreads();
    }
    out[t] = s[t];
}

// ---- Atomics ----

KERNEL(count_by_one) {
    FILLED(int, s);
    atomicAdd(&s[t % 4 * 32], 1);
    __syncthreads();
    out[t] = s[t];
}
KERNEL(count_and_keep_the_rank) {
    FILLED(int, s);
    out[t] = atomicAdd(&s[t % 4 * 32], 1) > 1000;
}
KERNEL(add_to_one_address) {
    FILLED(int, s);
    atomicAdd(&s[0], t);
    atomicAdd(&s[1], 1);
    atomicAdd(&s[n], 2);
    atomicMax(&s[2], t);
    atomicOr(&s[3], t);
    atomicExch(&s[4], t);
    out[t] = atomicAdd(&s[5], 1) > 1000;
    out[t + THREADS] = atomicAdd(&s[6], t) > 10000;
}
KERNEL(other_atomics) {
    FILLED(unsigned, s);
    atomicMin(&s[t % 8], t);
    atomicInc(&s[64 + t / 2], 100);
    atomicXor(&s[128 + 2 * t], t);
    atomicCAS(&s[512 + 4 * t], 1, 2);
    atomicSub(&s[1024 + t % 2], 1);
    __syncthreads();
    out[t] = s[t];
}
KERNEL(wide_atomics) {
    FILLED(unsigned long long, s);
    atomicExch(&s[2 * t], t);
    atomicCAS(&s[512 + t], 1, 2);
    __syncthreads();
    out[t] = s[t];
}
KERNEL(histogram_in_a_loop) {
    FILLED(int, s);
    for (int k = t; k < 20 * n; k += THREADS)
        atomicAdd(&s[(int)in[k] * 16], 1);
    __syncthreads();
    out[t] = s[t];
}
KERNEL(float_atomic_without_rivals) {
    FILLED(float, s);
    atomicAdd(&s[2 * t], in[t]);
    __syncthreads();
    out[t] = s[t];
}

// ---- Accesses that look like matrix loads ----

KERNEL(fragment_by_hand) {
    FILLED(unsigned, s);
    int lane = t % 32;
    const unsigned *p = s + lane / 4 * 16 + lane % 4;
    unsigned b0 = s[2048 + lane / 4 * 8 + lane % 4], b1 = s[2052 + lane / 4 * 8 + lane % 4];
    float c[4] = {};
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(p[0]), "r"(p[128]), "r"(p[4]), "r"(p[132]), "r"(b0), "r"(b1));
    out[t] = c[0] + c[1] + c[2] + c[3];
}
