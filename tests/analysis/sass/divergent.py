"""Prints a CUDA program of random kernels whose lanes diverge: nested conditions, loops, switches and jumps.

usage: divergent.py FIRST_SEED COUNT > PROGRAM.cu

No access has a conflict, so the wavefronts are the requests.
"""

import random
import sys
from collections.abc import Iterator
from pathlib import Path

HARNESS = Path(__file__).resolve().with_name("harness.cuh")
DEEPEST = 4


class Kernel:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.name = f"divergent_{seed}"
        self.counters: list[str] = []  # of the loops around the statement at hand
        self.budget = self.random.randint(6, 18)
        self.stores = 0

    def pick(self, *choices: str) -> str:
        return self.random.choice(choices)

    def offset(self) -> str:
        return " + ".join([*self.counters, str(self.random.randrange(200))])

    def test(self) -> str:
        number = self.random.randint
        return self.pick(
            f"t & {1 << number(0, 4)}",
            f"(t + {self.offset()}) % {number(2, 5)} == 0",
            f"in[t + {self.offset()}] > {number(1, 9)}",
            f"in[t + {self.offset()}] > {number(1, 9)}",
            f"(v >> {number(0, 3)} & 3) != 0",
            f"in[{self.offset()}] > (t & 15)",
            f"in[{self.offset()}] > {number(1, 6)}",
        )

    def condition(self) -> str:
        if self.random.random() < 0.8:
            return self.test()
        return f"({self.test()}) {self.pick('&&', '||')} ({self.test()})"

    def action(self) -> str:
        kind = self.random.random()
        if kind < 0.5:
            return f"v += s[(t + v + {self.offset()}) & 31];"
        self.stores += 1
        if kind < 0.65:
            return f"w[{self.stores % 16 * 64} + t] = v;"
        if kind < 0.9:
            return f"out[{self.stores * 64} + t] = v;"
        return f"v = v * {self.random.randrange(3, 99, 2)} + {self.pick('t', 'n / (t + 1)')};"

    def jump(self) -> str:
        return self.pick("break;", "break;", "continue;", "continue;", "return;") if self.counters else "return;"

    def loop(self, depth: int) -> Iterator[str]:
        counter = f"i{len(self.counters)}"
        bound = self.pick("n - 32", "n - 31", "(t & 3) + n - 35", "(t & 7)", "3")
        if self.random.random() < 0.7:
            yield "#pragma unroll 1"
        yield f"for (int {counter} = 0; {counter} < {bound}; {counter}++) {{"
        self.counters.append(counter)
        yield from self.block(depth + 1)
        self.counters.pop()
        yield "}"

    def switch(self, depth: int) -> Iterator[str]:
        cases = self.random.randint(2, 5)
        yield f"switch ((t + {self.offset()}) % {cases + 1}) {{"
        for case in range(cases):
            yield f"case {case}:"
            yield from self.block(depth + 2)
            if self.random.random() < 0.7:
                yield "    break;"
        yield "}"

    def statement(self, depth: int) -> Iterator[str]:
        self.budget -= 1
        kind = self.random.random() if depth < DEEPEST and self.budget > 0 else 1
        if kind < (0.3 if depth == 0 else 0.1) and len(self.counters) < 2:
            yield from self.loop(depth)
        elif kind < 0.55:
            yield f"if ({self.condition()}) {{"
            yield from self.block(depth + 1, may_jump=True)
            if self.random.random() < 0.3:
                yield "} else {"
                yield from self.block(depth + 1, may_jump=True)
            yield "}"
        elif kind < 0.58:
            yield from self.switch(depth)
        else:
            yield self.action()

    def block(self, depth: int, may_jump: bool = False) -> Iterator[str]:
        lines = [line for _ in range(self.random.randint(1, 3)) for line in self.statement(depth)]
        if may_jump and self.random.random() < (0.45 if self.counters else 0.1):
            lines.append(self.jump())
        return (f"    {line}" for line in lines)

    def lines(self) -> Iterator[str]:
        yield f"KERNEL({self.name}) {{"
        yield "    __shared__ int s[32];"
        yield "    extern __shared__ int w[];"
        yield "    if (t < 32) s[t] = t * 7;"
        yield "    __syncthreads();"
        yield "    int v = t;"
        while self.budget > 0 and self.stores < 8:
            yield from self.block(0)
        yield "    v += s[(t + v) & 31];"
        yield "    out[t] = v;"
        yield "}"


def program(first_seed: int, count: int) -> str:
    lines = [line for seed in range(first_seed, first_seed + count) for line in Kernel(seed).lines()]
    return "\n".join([f'#include "{HARNESS}"', *lines, ""])


if __name__ == "__main__":
    print(program(*map(int, sys.argv[1:])), end="")
