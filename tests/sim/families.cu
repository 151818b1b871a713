// One kernel for each family of instructions that the executor runs itself. Each prints a checksum of results
// that PTX defines; families.txt is what an H200 printed.
#include "../cases/harness.cuh"

#include <cassert>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_fp16.h>

namespace cg = cooperative_groups;
constexpr int THREADS = 96, WORDS = 64;
constexpr unsigned ALL = 0xffffffff;

// Each thread appends its results to a row of its own.
struct Row {
    unsigned *next;
    __device__ explicit Row(unsigned *out) : next(out + (blockIdx.x * blockDim.x + threadIdx.x) * WORDS) {
    }
    template <class T> __device__ Row &operator<<(T value) {
        unsigned words[(sizeof value + 3) / 4] = {};
        memcpy(words, &value, sizeof value);
        for (unsigned word : words)
            *next++ = word;
        return *this;
    }
};

__global__ void shuffles(const int *in, unsigned *out) {
    Row row(out);
    int value = in[threadIdx.x], lane = threadIdx.x % 32;
    for (int width = 2; width <= 32; width *= 4) {
        row << __shfl_sync(ALL, value, value, width) << __shfl_sync(ALL, value, -1, width);
        row << __shfl_up_sync(ALL, value, 3, width) << __shfl_up_sync(ALL, value, lane % 5, width);
        row << __shfl_down_sync(ALL, value, 1, width) << __shfl_down_sync(ALL, value, 37, width);
        row << __shfl_xor_sync(ALL, value, 5, width) << __shfl_xor_sync(ALL, value, 31, width);
    }
    row << __shfl_xor_sync(ALL, value * 0.1, 1) << __shfl_xor_sync(lane < 16 ? 0xffff : 0xffff0000, value, 2);
    int moved, valid;
    asm volatile("{ .reg .pred p; shfl.sync.down.b32 %0|p, %2, 3, 0x181f, -1; selp.s32 %1, 1, 0, p; }"
                 : "=r"(moved), "=r"(valid)
                 : "r"(value));
    row << moved << valid;
}

__global__ void votes(const int *in, unsigned *out) {
    Row row(out);
    int value = in[threadIdx.x], same;
    unsigned half = threadIdx.x % 2 ? 0xaaaaaaaa : 0x55555555;
    row << __ballot_sync(ALL, value & 1) << __all_sync(ALL, value > 20) << __any_sync(ALL, value < 20);
    row << __uni_sync(half, threadIdx.x % 2) << __uni_sync(ALL, value & 1) << __ballot_sync(half, value & 2);
    row << __match_any_sync(ALL, value % 5) << __match_any_sync(half, (long long)(value % 3) << 40);
    row << __match_all_sync(half, threadIdx.x % 2, &same) << same << __match_all_sync(ALL, value, &same)
        << same;
    row << __reduce_add_sync(ALL, value << 21) << __reduce_min_sync(half, value - 500)
        << __reduce_max_sync(ALL, unsigned(value - 500));
    row << __reduce_and_sync(half, value | 0x3f0) << __reduce_or_sync(ALL, value)
        << __reduce_xor_sync(ALL, value);
    int leader, elected;
    asm volatile("{ .reg .pred p; elect.sync %0|p, -1; selp.s32 %1, 1, 0, p; }"
                 : "=r"(leader), "=r"(elected));
    row << leader << elected;
    if (threadIdx.x % 32 >= 20)
        return;
    row << __ballot_sync(ALL, 1) << __all_sync(ALL, 1);
}

__global__ void barriers(const int *in, unsigned *out) {
    __shared__ int box[32];
    Row row(out);
    int value = in[threadIdx.x], warp = threadIdx.x / 32;
    row << __syncthreads_count(value & 1) << __syncthreads_and(value >= 0) << __syncthreads_and(value & 1)
        << __syncthreads_or(value > 5000);
    for (int round = 0; round < 3 && warp < 2; round++) {
        if (warp == 0) {
            box[threadIdx.x] = value + round;
            asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            row << box[63 - threadIdx.x];
            asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
    if (threadIdx.x >= 70)
        return;
    row << __syncthreads_count(1);
}

struct Totals {
    int sum, least, greatest, bits[3];
    unsigned wrapped[2], swapped;
    unsigned long long wide[2];
    float real;
    double precise;
    __half2 pair;
};

__device__ void accumulate(Totals *totals, int value) {
    atomicSub(&totals->sum, value << 20);
    atomicMin(&totals->least, value - 500);
    atomicMax(&totals->greatest, value - 500);
    atomicOr(&totals->bits[0], value);
    atomicXor(&totals->bits[1], value);
    atomicAnd(&totals->bits[0], ~1024);
    atomicInc(&totals->wrapped[0], 6);
    atomicDec(&totals->wrapped[1], 6);
    for (unsigned seen = 0, old; (old = atomicCAS(&totals->swapped, seen, seen + 3)) != seen;)
        seen = old;
    atomicAdd(&totals->wide[0], (unsigned long long)value << 30);
    atomicMax(&totals->wide[1], (unsigned long long)value << 40);
    atomicAdd(&totals->real, float(value));
    atomicAdd(&totals->precise, value * 0.25);
    atomicAdd(&totals->pair, __floats2half2_rn(1, -2));
}

__device__ Totals in_global;

__global__ void atomics(const int *in, unsigned *out) {
    __shared__ Totals in_shared;
    __shared__ int own[THREADS];
    if (threadIdx.x == 0)
        memset(&in_shared, 0, sizeof in_shared);
    own[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    accumulate(&in_shared, in[threadIdx.x]);
    accumulate(&in_global, in[threadIdx.x]);
    __syncthreads();
    Row row(out);
    for (const Totals *totals : {&in_shared, &in_global})
        row << totals->sum << totals->least << totals->greatest << totals->bits[0] << totals->bits[1]
            << totals->wrapped[0] << totals->wrapped[1] << totals->swapped << totals->wide[0]
            << totals->wide[1] << totals->real << totals->precise << totals->pair;
    row << atomicAdd(&own[threadIdx.x], 5) << atomicExch(&own[threadIdx.x], 9)
        << atomicCAS(&own[threadIdx.x], 8, 1) << own[threadIdx.x];
}

__constant__ short table[8] = {3, -1, 4, -1, 5, -9, 2, -6};
__device__ const short *table_pointer = table + 2;

__device__ __noinline__ int read_anywhere(const int *pointer) {
    return *pointer * 16 + __isShared(pointer) * 4 + __isLocal(pointer) * 2 + __isGlobal(pointer);
}

__global__ void spaces(const int *in, unsigned *out) {
    __shared__ int4 cells[THREADS];
    int value = in[threadIdx.x], stack[9];
    for (int i = 0; i < 9; i++)
        stack[i] = value * i;
    cells[threadIdx.x] = make_int4(value, -value, value << 9, ~value);
    __syncthreads();
    const int *choices[] = {in + 5, &cells[THREADS - 1 - threadIdx.x].z, stack + value % 9};
    Row row(out);
    row << read_anywhere(choices[value % 3]) << int(table[value % 8]) << int(table_pointer[value % 4]);
    row << cells[value % THREADS] << (long long)((signed char *)cells)[value]
        << int(((unsigned short *)cells)[value % 700]);
    row << ((char4 *)cells)[value % 300] << ((double2 *)cells)[value % THREADS] << __ldg(in + value % 50)
        << __ldcg((int2 *)in + 3);
}

struct Shape {
    virtual __device__ int area(int side) const = 0;
};
struct Square : Shape {
    __device__ int area(int side) const override {
        return side * side;
    }
};
struct Triangle : Shape {
    __device__ int area(int side) const override {
        return side * side / 2;
    }
};
struct Mixed {
    char tag;
    double weight;
    short counts[5];
};

__device__ __noinline__ int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
__device__ __noinline__ int negate(int n) {
    return -n;
}
__device__ __noinline__ Mixed bump(Mixed mixed, int index) {
    mixed.counts[index] += mixed.tag;
    mixed.weight *= 2;
    return mixed;
}
__device__ int (*functions[])(int) = {fibonacci, negate};

__global__ void calls(const int *in, unsigned *out) {
    Row row(out);
    int value = in[threadIdx.x];
    Square square;
    Triangle triangle;
    const Shape *volatile shape = value & 4 ? (Shape *)&square : &triangle;
    Mixed mixed = bump({char(value % 100), value * 0.5, {1, 2, 3, 4, 5}}, value % 5);
    row << fibonacci(value % 9) << functions[value % 2](value % 7) << shape->area(value) << mixed.weight
        << int(mixed.counts[value % 5]);
    int *heap = (int *)malloc(16);
    heap[3] = value;
    row << read_anywhere(heap + 3);
    free(heap);
    int steps = 0;
    for (int n = value + 1; n != 1; steps++) {
        switch (n % 8) {
        case 0: n /= 8; break;
        case 2: n /= 2; continue;
        case 4: n /= 4; break;
        case 5: steps += 100; [[fallthrough]];
        default: n = n % 2 ? 3 * n + 1 : n / 2;
        }
        if (steps > 900)
            break;
    }
    row << steps;
}

__global__ void groups(const int *in, unsigned *out) {
    cg::grid_group grid = cg::this_grid();
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    int value = in[grid.thread_rank()];
    Row row(out);
    row << cg::reduce(tile, value, cg::plus<int>()) << tile.shfl_up(value, 1) << tile.meta_group_rank();
    auto kind = cg::labeled_partition(cg::tiled_partition<32>(cg::this_thread_block()), value % 3);
    row << kind.size() << kind.thread_rank() << cg::reduce(kind, value, cg::greater<int>());
    grid.sync();
    row << out[(grid.size() - 1 - grid.thread_rank()) * WORDS];
}

__global__ void printing(int value) {
    int count = printf("%d|%5u|%-5x|%#o|%+.3d|%lld|%llX|%hd|%c|%%\n", -value, value, value, value, value,
                       -(1LL << 40), ~0ULL, short(-2), 'w');
    printf("%f|%8.2f|%e|%g|%G|%s|%.2s|%6s|%p|%d\n", 1.5f, -3.14159, 1e-7, 1e10, 2.5e-9, "text", "text", "ab",
           (void *)0x1234, count);
    printf("%f|%f|%lu|%05d|% d\n", __int_as_float(0x7f800000), -0.0, 1UL << 33, value, value);
    assert(value == 42);
}

int main() {
    int *in = input<int>(4 * THREADS, 1000);
    unsigned *out = input<unsigned>(3 * THREADS * WORDS, 1);
    const struct {
        const char *name;
        void (*kernel)(const int *, unsigned *);
        int blocks;
    } families[] = {
        {"shuffles", shuffles, 1}, {"votes", votes, 1},   {"barriers", barriers, 1}, {"atomics", atomics, 1},
        {"spaces", spaces, 1}, {"calls", calls, 1},       {"groups", groups, 3},
    };
    for (auto family : families) {
        void *arguments[] = {&in, &out};
        check(cudaMemset(out, 0, 3 * THREADS * WORDS * sizeof *out));
        check(cudaLaunchCooperativeKernel((void *)family.kernel, family.blocks, THREADS, arguments));
        printf("%s ", family.name);
        print_checksum(out, 3 * THREADS * WORDS);
    }
    printing<<<1, 1>>>(42);
    check(cudaDeviceSynchronize());
}
