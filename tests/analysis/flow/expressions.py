"""Prints a CUDA program of random floating-point kernels, which prints a hash of the bits that each computes.

usage: expressions.py FIRST_SEED COUNT > PROGRAM.cu

Two kernels in three are PTX, so that they reach the assembler as they are, and the third is C++.
"""

import random
import struct
import sys
from collections.abc import Iterator

# By PTX type: its bits, and the C++ type.
TYPES = {
    "f32": (32, "float"),
    "f64": (64, "double"),
    "f16": (16, "__half"),
    "f16x2": (32, "__half2"),
    "bf16": (16, "__nv_bfloat16"),
    "bf16x2": (32, "__nv_bfloat162"),
}
INPUTS = 5

START = """#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
"""
MAIN = """
constexpr int THREADS = 64, BYTES = THREADS * 1024;

// Numbers of either sign between 1/2 and 2, with random digits.
void fill(unsigned char *bytes, int bits, int exponent_bits) {
    unsigned long long state = 1, digits = bits - 1 - exponent_bits;
    for (int at = 0; at < BYTES; at += bits / 8) {
        state = state * 6364136223846793005ull + 1442695040888963407ull;
        unsigned long long word = state >> (64 - bits) & (1ull << (bits - 1) | ((2ull << digits) - 1));
        word |= ((1ull << (exponent_bits - 1)) - 2) << digits;
        memcpy(bytes + at, &word, bits / 8);
    }
}

int main() {
    static unsigned char bytes[BYTES];
    char *in, *out;
    cudaMalloc(&in, BYTES);
    cudaMalloc(&out, BYTES);
    for (const Kernel &kernel : kernels) {
        fill(bytes, kernel.bits, kernel.exponent_bits);
        cudaMemcpy(in, bytes, BYTES, cudaMemcpyHostToDevice);
        cudaMemset(out, 0, BYTES);
        kernel.entry<<<1, THREADS>>>(in, out, 3);
        if (cudaMemcpy(bytes, out, BYTES, cudaMemcpyDeviceToHost))
            return 1;
        unsigned hash = 0;
        for (unsigned char byte : bytes)
            hash = (hash ^ byte) * 16777619;
        printf("%s %08x\\n", kernel.name, hash);
    }
}
"""


class Kernel:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.name = f"expression_{seed}"
        self.in_ptx = seed % 3 != 0
        self.type = self.random.choice(["f32", "f32", "f32", "f64", *TYPES])
        self.bits, self.cpp_type = TYPES[self.type]
        self.flushes = self.type in ("f32", "f16", "f16x2") and self.chance(0.15)
        self.values = [f"x{i}" for i in range(INPUTS)]
        self.count = INPUTS  # of registers or variables
        self.labels = self.stores = 0

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def value(self) -> str:
        return self.random.choice(self.values[-3:] if self.chance(0.6) else self.values)

    def result(self, overwrites: bool) -> str:
        if overwrites or self.chance(0.15):
            return self.value()
        self.values.append(f"x{self.count}")
        self.count += 1
        return self.values[-1]

    def constant(self) -> float:
        return self.random.choice([1.0, -1.0, 2.0, 0.5, 0.3, 1.7, -3.1, 0.3, 1.7, 0.0])

    # ---- PTX ----

    def operand(self) -> str:
        if self.type not in ("f32", "f64") or not self.chance(0.12):
            return self.value()
        letter = "f" if self.type == "f32" else "d"
        return f"0{letter}{struct.pack(f'>{letter}', self.constant()).hex()}"

    def instruction(self) -> str:
        opcode = self.random.choice([*["mul"] * 8, *["add", "sub"] * 4, "neg", "neg", "mov", "abs", "fma"])
        flushes = self.flushes != (self.type in ("f32", "f16", "f16x2") and self.chance(0.03))
        name = opcode + (".rn" if opcode == "fma" else "")
        if opcode in ("mul", "add", "sub") and self.chance(0.05):
            name += ".rn"
        name += ".ftz" if flushes else ""
        if opcode in ("mul", "add", "sub") and self.type in ("f32", "f16", "f16x2") and self.chance(0.04):
            name += ".sat"
        name = f"mov.b{self.bits}" if opcode == "mov" else f"{name}.{self.type}"
        more = {"neg": 0, "mov": 0, "abs": 0, "fma": 2}.get(opcode, 1)
        inputs = [self.value(), *(self.operand() for _ in range(more))]
        self.random.shuffle(inputs)
        guarded = self.chance(0.04)
        return f"{'@odd ' * guarded}{name} {self.result(guarded)}, {', '.join(inputs)};"

    def ptx_store(self, value: str) -> str:
        self.stores += 1
        return f"st.global.b{self.bits} [out + {8 * self.stores}], {value};"

    def ptx_block(self, length: int, depth: int) -> Iterator[str]:
        for _ in range(length):
            if depth == 2 or not self.chance(0.06):
                yield self.ptx_store(self.value()) if self.chance(0.08) else self.instruction()
                continue
            self.labels += 1
            label, known = self.labels, len(self.values)
            if self.chance(0.5):
                yield f"@{self.random.choice(['odd', 'low'])} bra L{label};"
                yield from self.ptx_block(self.random.randint(1, 4), depth + 1)
                yield self.ptx_store(self.values[-1])
                yield f"L{label}:"
            else:
                yield f"mov.u32 i{depth}, 0;"
                yield f"L{label}:"
                yield from self.ptx_block(self.random.randint(1, 4), depth + 1)
                yield f"mov.b{self.bits} {self.random.choice(self.values[:known])}, {self.values[-1]};"
                yield f"add.u32 i{depth}, i{depth}, 1;"
                yield f"setp.lt.u32 again, i{depth}, {self.random.choice(['n', 'n', '2'])};"
                yield f"@again bra L{label};"
            del self.values[known:]

    def ptx(self) -> Iterator[str]:
        lines = [f"ld.global.b{self.bits} x{i}, [in + {8 * i}];" for i in range(INPUTS)]
        lines += self.ptx_block(self.random.randint(4, 14), 0)
        lines += [self.ptx_store(value) for value in self.values[-self.random.randint(1, 2) :]]
        start = [
            f"{{ .reg .b{self.bits} x<{self.count}>; .reg .b64 in, out; .reg .b32 n, i<2>; .reg .pred odd, low, again;",
            "cvta.to.global.u64 in, %0; cvta.to.global.u64 out, %1; mov.u32 n, %2;",
            "setp.ne.u32 odd, %3, 0; setp.lt.u32 low, %4, 20;",
        ]
        yield "asm volatile("
        yield from (f'    "{line}\\n"' for line in [*start, *lines, "}"])
        yield '    :: "l"(in), "l"(out), "r"(n), "r"(t & 1), "r"(t) : "memory");'

    # ---- C++ ----

    def expression(self, depth: int) -> str:
        if depth == 0 or self.chance(0.15):
            scalar = not self.type.endswith("x2")
            return f"T({self.constant()})" if scalar and self.chance(0.1) else self.value()
        if self.chance(0.08):
            return f"(-{self.expression(depth - 1)})"
        return f"({self.expression(depth - 1)} {self.random.choice('***+--')} {self.expression(depth - 1)})"

    def cpp_block(self, length: int, depth: int) -> Iterator[str]:
        for _ in range(length):
            if depth < 2 and self.chance(0.2):
                known = len(self.values)
                loop = f"for (int i = 0; i < {self.random.choice(['n', 'n + 3', '3'])}; i++) {{"
                yield self.random.choice([loop, "if (t & 1) {", "if (t < 20) {"])
                yield from self.cpp_block(self.random.randint(1, 2), depth + 1)
                yield f"{self.random.choice(self.values[:known])} = {self.values[-1]} - {self.expression(1)};"
                yield "}"
                del self.values[known:]
            else:
                expression, count = self.expression(self.random.randint(1, 3 - depth)), self.count
                result = self.result(False)
                yield f"{'T ' * (self.count > count)}{result} = {expression};"

    def cpp(self) -> Iterator[str]:
        yield f"using T = {self.cpp_type};"
        yield from (f"T x{i} = ((const T *)in)[{i}];" for i in range(INPUTS))
        yield from self.cpp_block(self.random.randint(2, 5), 0)
        for i, value in enumerate(self.values[-3:]):  # the sign of a NaN is not compared
            yield f"((T *)out)[{i}] = {value} == {value} ? {value} : T{{}};"

    def lines(self) -> Iterator[str]:
        yield f'extern "C" __global__ void {self.name}(const char *in, char *out, int n) {{'
        yield "    int t = threadIdx.x;"
        yield "    in += t * 1024, out += t * 1024;"
        yield from (f"    {line}" for line in (self.ptx() if self.in_ptx else self.cpp()))
        yield "}"

    def entry(self) -> str:
        bits, exponent_bits = {"f32": (32, 8), "f64": (64, 11), "f16": (16, 5), "bf1": (16, 8)}[self.type[:3]]
        return f'    {{"{self.name}", {self.name}, {bits}, {exponent_bits}}},'


def program(first_seed: int, count: int) -> str:
    kernels = [Kernel(seed) for seed in range(first_seed, first_seed + count)]
    table = "struct Kernel { const char *name; void (*entry)(const char *, char *, int); int bits, exponent_bits; }"
    lines = [line for kernel in kernels for line in kernel.lines()]
    return "\n".join([START, *lines, f"{table} kernels[] = {{", *(kernel.entry() for kernel in kernels), "};", MAIN])


if __name__ == "__main__":
    print(program(*map(int, sys.argv[1:])), end="")
