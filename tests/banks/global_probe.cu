// Makes one warp's request to global memory again and again, for each row of a table: op, active lanes, and the byte
// offset of each lane. There is one launch for each row, so that a profiler's counters give each row's cost.
// Prints the cycles that a request takes when 16 warps make it and every load hits L1.
#include <cstdint>
#include <cstdio>
#include <cstring>

struct Request {
    uint32_t active, offset[32];
};

static const char *const OPS[] = {"ld.b8",        "ld.b16",        "ld.b32",      "ld.b64",      "ld.b128",
                                  "st.b8",        "st.b16",        "st.b32",      "st.b64",      "st.b128",
                                  "atom.add.b32", "atom.exch.b64", "red.add.f32", "atom.cas.b32"};
constexpr int OP_COUNT = sizeof OPS / sizeof *OPS, WARPS = 16, REPEATS = 256, BYTES = 1 << 20;

#define ACCESS(text) asm volatile(text : "+r"(a), "+r"(b), "+r"(c), "+r"(d) : "l"(at), "r"(threadIdx.x + 2) : "memory")

template <int OP> __device__ uint32_t access(char *at) {
    uint32_t a = 0, b = 0, c = 0, d = 0;
    if (OP == 0) ACCESS("ld.global.u8 %0, [%4];");
    if (OP == 1) ACCESS("ld.global.u16 %0, [%4];");
    if (OP == 2) ACCESS("ld.global.u32 %0, [%4];");
    if (OP == 3) ACCESS("ld.global.v2.u32 {%0, %1}, [%4];");
    if (OP == 4) ACCESS("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];");
    if (OP == 5) ACCESS("st.global.u8 [%4], %5;");
    if (OP == 6) ACCESS("st.global.u16 [%4], %5;");
    if (OP == 7) ACCESS("st.global.u32 [%4], %5;");
    if (OP == 8) ACCESS("st.global.v2.u32 [%4], {%5, %5};");
    if (OP == 9) ACCESS("st.global.v4.u32 [%4], {%5, %5, %5, %5};");
    if (OP == 10) ACCESS("atom.global.add.u32 %0, [%4], %5;");
    if (OP == 11) ACCESS("{.reg .b64 t; mov.b64 t, {%5, %5}; atom.global.exch.b64 t, [%4], t; mov.b64 {%0, %1}, t;}");
    if (OP == 12) ACCESS("red.global.add.f32 [%4], %5;");
    if (OP == 13) ACCESS("atom.global.cas.b32 %0, [%4], %5, %5;");
    return a ^ b ^ c ^ d;
}

// `zero` keeps the assembler from taking the accesses for one.
template <int OP> __global__ void repeat(const __grid_constant__ Request request, char *memory, int zero, int *cycles) {
    char *at = memory + request.offset[threadIdx.x % 32];
    uint32_t sum = 0;
    __syncthreads();
    int start = clock();
    if (request.active >> threadIdx.x % 32 & 1) {
#pragma unroll 8
        for (int i = 0; i < REPEATS; i++)
            sum ^= access<OP>(at + i * zero);
    }
    if (__syncthreads_or(sum == 0xfffffff1 + zero) && zero)
        __trap();
    if (!threadIdx.x)
        *cycles = clock() - start;
}

template <int OP = 0> void launch(const char *name, const Request &request, char *memory, int *cycles) {
    if (!strcmp(name, OPS[OP]))
        repeat<OP><<<1, 32 * WARPS>>>(request, memory, 0, cycles);
    if constexpr (OP + 1 < OP_COUNT)
        launch<OP + 1>(name, request, memory, cycles);
}

int main(int, char **argv) {
    char *memory, name[64];
    int *cycles, taken;
    cudaMalloc(&memory, BYTES), cudaMemset(memory, 0, BYTES), cudaMalloc(&cycles, sizeof taken);
    FILE *file = fopen(argv[1], "r");
    for (Request request; fscanf(file, "%63s %x", name, &request.active) == 2;) {
        for (uint32_t &offset : request.offset)
            if (fscanf(file, "%u,", &offset) != 1)
                return 2;
        launch(name, request, memory, cycles);
        if (cudaMemcpy(&taken, cycles, sizeof taken, cudaMemcpyDeviceToHost))
            return 1;
        printf("%.2f\n", (double)taken / (WARPS * REPEATS));
    }
}
