// Each feature of C++ runs in 64 threads and on the host, and the answers must be the same.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#define BOTH __host__ __device__
#define CALLED __host__ __device__ __noinline__
using Answer = long long;
constexpr int THREADS = 64;

struct Shape {
    int size;
    BOTH virtual int area() const = 0;
    BOTH virtual ~Shape() {
    }
};
struct Named {
    char letter = 'n';
    BOTH virtual int initial() const {
        return letter;
    }
};
struct Square : Shape {
    BOTH int area() const override {
        return size * size;
    }
};
struct Triangle : Named, Shape {
    BOTH int area() const override {
        return size * size / 2 + initial();
    }
};
CALLED Shape *make_shape(int t) {
    return t % 3 ? static_cast<Shape *>(new Square) : new Triangle;
}
BOTH Answer virtual_calls(int t) {
    Shape *shape = make_shape(t);
    shape->size = t;
    int area = shape->area();
    delete shape;
    return area;
}

CALLED int twice(int x) {
    return 2 * x;
}
CALLED int negated(int x) {
    return -x;
}
__device__ int (*device_table[])(int) = {twice, negated};
struct Counter {
    int count;
    CALLED int up(int by) {
        return count += by;
    }
    CALLED int down(int by) {
        return count -= by;
    }
};
BOTH Answer function_pointers(int t) {
#ifdef __CUDA_ARCH__
    int value = device_table[t % 2](t);
#else
    int value = t % 2 ? negated(t) : twice(t);
#endif
    Counter counter{100};
    return (counter.*(t % 5 ? &Counter::up : &Counter::down))(value);
}

CALLED int ackermann(int m, int n) {
    return !m ? n + 1 : !n ? ackermann(m - 1, 1) : ackermann(m - 1, ackermann(m, n - 1));
}
BOTH Answer recursion(int t) {
    return ackermann(t % 3, t % 4);
}

struct Mixed {
    signed char tiny;
    double wide;
    short halves[3];
    unsigned low : 3;
    int high : 13;
    bool flag;
};
CALLED Mixed changed(Mixed m, signed char by, unsigned short scale, bool flip) {
    m.tiny -= by;
    m.wide *= scale;
    m.halves[m.low % 3] = -by;
    m.high -= 700;
    m.flag ^= flip;
    return m;
}
BOTH Answer structs_by_value(int t) {
    Mixed m = changed({int8_t(t), t + 0.5, {1, 2, 3}, t & 7u, t, true}, -t, 60000, t & 1);
    return m.tiny + Answer(m.wide) + m.halves[0] + 3 * m.halves[1] + 5 * m.halves[2] + m.high * 7 + m.flag;
}

struct __attribute__((packed)) Packed {
    char first;
    long long second;
    short third;
};
BOTH Answer packed_and_copied(int t) {
    char bytes[100];
    memset(bytes, t, sizeof bytes);
    Packed packed{1, -3LL << t % 40, short(t)};
    memcpy(bytes + t % 7, &packed, sizeof packed);
    memcpy(bytes + 50, bytes, 11 + t % 9);
    return reinterpret_cast<Packed *>(bytes + 50 + t % 3)->second;
}

BOTH Answer wide_integers(int t) {
    __int128 big = __int128(0x123456789abcdefLL * (t - 30)) * 0x7654321fedcba9LL;
    unsigned __int128 quotient = static_cast<unsigned __int128>(big) / (uint64_t(t) << 50 | 12345);
    return Answer(big >> (t + 20)) ^ Answer(quotient) ^ Answer(big % 1000003) ^ Answer(double(big) * 0x1p-70);
}

BOTH Answer jumps(int t) {
    int sum = 0;
again:
    switch (t % 11) {
    case 0: sum += 3; [[fallthrough]];
    case 1: sum *= 5; break;
    case 2: sum ^= t; break;
    case 3: return sum - 1;
    case 4: sum -= t * t; break;
    case 6: sum += twice(t); break;
    case 7: t += 3; goto again;
    case 8: sum = sum / 3 + 1; break;
    default: sum++;
    }
    if ((t -= 13) > 0)
        goto again;
    return sum;
}

struct Entry {
    const char *word;
    const int *number;
    double weight;
};
#define TABLES(space, numbers, entries)     \
    space const int numbers[] = {4, -5, 6}; \
    space const Entry entries[] = {{"first", numbers + 2, 0.5}, {"zweite\t\"", &numbers[1], -1e10}};
TABLES(__constant__, device_numbers, device_entries)
TABLES(static, host_numbers, host_entries)
BOTH Answer initial_values(int t) {
#ifdef __CUDA_ARCH__
    const Entry &entry = device_entries[t % 2];
#else
    const Entry &entry = host_entries[t % 2];
#endif
    static const short primes[] = {2, 3, 5, 7, 11};
    return entry.word[t % 5] + *entry.number * primes[t % 5] + Answer(entry.weight * t);
}

BOTH Answer stack_allocation(int t) {
    int count = 1 + t % 9;
    int *items = static_cast<int *>(alloca(count * sizeof(int)));
    for (int i = 0; i < count; i++)
        items[i] = twice(i + t);
    auto pick = [&, items](auto index) { return items[index % count]; };
    return pick(t) * 100 + pick(5u);
}

BOTH Answer conversions(int t) {
    float single = (t - 20) * 0.75f;
    double product = double(single) * (1ULL << 40);
    return int8_t(single) + uint16_t(t * 1500.5f) + Answer(product) / (t - 70) +
           uint64_t(float(1ULL << t % 62)) % 97 + int16_t(t * 3000) % 7 + (uint8_t(t * 9) >> t % 8);
}

template <Answer (*feature)(int)> __global__ void ask(Answer *answers) {
    answers[threadIdx.x] = feature(threadIdx.x);
}

template <Answer (*feature)(int)> void compare(const char *name) {
    Answer *answers;
    cudaMallocManaged(&answers, THREADS * sizeof *answers);
    ask<feature><<<1, THREADS>>>(answers);
    int equal = 0;
    for (int t = 0; cudaDeviceSynchronize() == cudaSuccess && t < THREADS; t++)
        equal += answers[t] == feature(t);
    printf("%s %d\n", name, equal);
}

int main() {
#define COMPARE(feature) compare<feature>(#feature)
    COMPARE(virtual_calls);
    COMPARE(function_pointers);
    COMPARE(recursion);
    COMPARE(structs_by_value);
    COMPARE(packed_and_copied);
    COMPARE(wide_integers);
    COMPARE(jumps);
    COMPARE(initial_values);
    COMPARE(stack_allocation);
    COMPARE(conversions);
}
