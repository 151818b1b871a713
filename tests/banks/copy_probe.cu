// Makes the cp.async requests that record_copies.py gives on standard input, in one of three ways:
//   counter   a launch for each, for the hardware's counters
//   source    an instruction for each, for the profiler's source page
//   time      prints the cycles that each takes when a whole block repeats it
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

struct Request {
    uint32_t active, target[32], source[32];
};

constexpr int BATCH = 256, SHARED_BYTES = 32768, SOURCE_BYTES = 32768, WARPS = 32;
constexpr int COUNTED_REPEATS = 32, TIMED_REPEATS = 256;

extern __shared__ __align__(1024) char arena[];

// A loop, because the profiler reports nothing for a .cg copy that has a predicate.
template <int BYTES, bool CACHED>
__device__ __forceinline__ void copy(const Request &request, const char *memory, int repeats, bool waits) {
    uint32_t lane = threadIdx.x % 32, target = __cvta_generic_to_shared(arena) + request.target[lane];
    const char *source = memory + threadIdx.x / 32 * SOURCE_BYTES + request.source[lane];
    repeats *= request.active >> lane & 1;
#pragma unroll 1
    for (int i = 0; i < repeats; i++) {
        if (CACHED)
            asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(target), "l"(source), "n"(BYTES));
        else
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(target), "l"(source));
        if (waits)
            asm volatile("cp.async.wait_all;");
    }
    asm volatile("cp.async.wait_all;");
    __syncwarp();
}

template <int BYTES, bool CACHED, bool WAITS>
__global__ void repeat(const Request *request, const char *memory, int repeats, long long *cycles) {
    long long start = clock64();
    copy<BYTES, CACHED>(*request, memory, repeats, WAITS);
    __syncthreads();
    *cycles = clock64() - start;
}

template <int BYTES, bool CACHED> __global__ void each(const Request *requests, const char *memory, int once) {
#pragma unroll
    for (int i = 0; i < BATCH; i++)
        copy<BYTES, CACHED>(requests[i], memory, once, false);
}

template <int BYTES, bool CACHED> void run(const std::string &mode, const std::vector<Request> &list) {
    Request *requests;
    char *memory;
    long long *cycles, taken;
    cudaMalloc(&requests, list.size() * sizeof *requests);
    cudaMalloc(&memory, WARPS * SOURCE_BYTES);
    cudaMalloc(&cycles, sizeof *cycles);
    cudaMemcpy(requests, list.data(), list.size() * sizeof *requests, cudaMemcpyHostToDevice);
    for (size_t i = 0; mode == "source" && i + BATCH <= list.size(); i += BATCH)
        each<BYTES, CACHED><<<1, 32, SHARED_BYTES>>>(requests + i, memory, 1);
    for (size_t i = 0; mode == "counter" && i < list.size(); i++)
        repeat<BYTES, CACHED, true><<<1, 32, SHARED_BYTES>>>(requests + i, memory, COUNTED_REPEATS, cycles);
    for (size_t i = 0; mode == "time" && i < list.size(); i++) {
        for (int warm = 0; warm < 2; warm++)
            repeat<BYTES, CACHED, false>
                <<<1, WARPS * 32, SHARED_BYTES>>>(requests + i, memory, TIMED_REPEATS, cycles);
        cudaMemcpy(&taken, cycles, sizeof taken, cudaMemcpyDeviceToHost);
        std::cout << (double)taken / (WARPS * TIMED_REPEATS) << '\n';
    }
}

int main(int, char **argv) {
    std::string mode = argv[1], op = argv[2];
    std::vector<Request> list;
    for (Request request; std::cin >> request.active; list.push_back(request)) {
        for (uint32_t &target : request.target)
            std::cin >> target;
        for (uint32_t &source : request.source)
            std::cin >> source;
    }
    if (op == "ca.4")
        run<4, true>(mode, list);
    else if (op == "ca.8")
        run<8, true>(mode, list);
    else if (op == "ca.16")
        run<16, true>(mode, list);
    else
        run<16, false>(mode, list);
    return cudaDeviceSynchronize() != cudaSuccess;
}
