"""Seeded kernels that reach a shared array through pointers, rows and paths not taken.

Each kernel has an array of its own, with a conflict, and prints a result of its own. With no argument a program
runs one input, on which wrong edits are hard to see: the data is uniform, `shift` is 0 and no `mode` is on. With
an argument it runs others. Every access stays inside its array, and many leave their row.
"""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass

MAIN = """\
int main(int argc, char **) {
  unsigned *in, *out;
  cudaMallocManaged(&in, 4096 * 4), cudaMallocManaged(&out, 32 * 4);
  for (int input = 0; input < (argc > 1 ? 4 : 1); input++) {
    for (int i = 0; i < 4096; i++) in[i] = input ? (i + input) * 2654435761u >> 8 : 1;
    int mode = input, shift = input * 21, spare = input == 3;
    auto show = [&](const char *name) {
      int error = cudaGetLastError() + cudaDeviceSynchronize();
      unsigned sum = 0;
      for (int i = 0; i < 32; i++) sum = sum * 31 + out[i], out[i] = 0;
      printf("%s, input %d: error %d, %08x\\n", name, input, error, sum);
    };
LAUNCHES  }
}
"""


@dataclass
class Kernel:
    name: str
    definition: str
    launch: str


class Writer:
    """Writes one kernel. `x` is the thread, `r` one of the first rows, and `v` the result."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.name = f"kernel{seed}"
        self.array = f"s{seed}"
        self.columns = self.random.choice([32, 32, 64])
        self.helpers: list[str] = []
        self.crosses = seed % 3 == 0
        # The others are meant to stay in their rows, so that many kernels get a patch.
        self.is_wild = self.random.random() < 0.45

    def pick(self, *choices: str) -> str:
        return self.random.choice(choices)

    def offset(self) -> str:
        """From 0 to 15, or else to 95."""
        if self.is_wild and self.random.random() < 0.6:
            return self.pick("shift", "32", "64", "x + 40", "x * 3", "(mode ? 70 : 1)", "x % 4 + shift", "in[x] % 80")
        return self.pick("1", "7", "x % 16", "x / 2", "(x & 7) + 8", "(mode ? 9 : 1)", "in[x] % 16", "min(x, 15)")

    def helper(self, result: str, parameters: str, body: str) -> str:
        name = f"{self.name}_helper{len(self.helpers)}"
        self.helpers.append(f"__device__ {result} {name}({parameters}) {{ {body} }}")
        return name

    def macro(self, body: str) -> str:
        name = f"{self.name.upper()}_MACRO{len(self.helpers)}"
        self.helpers.append(f"#define {name}(i) {body}")
        return name

    def through_pointer(self, element: str, pointer: str) -> str:
        """A statement that reads near an element, whose address is `pointer`."""
        i, limit = self.offset(), self.pick("8", "16", "48" if self.is_wild else "4", "shift" if self.is_wild else "2")
        forms: list[Callable[[], str]] = [
            lambda: f"const unsigned *p = {pointer}; v += p[{i}];",
            lambda: f"v += *({pointer} + ({i}));",
            lambda: f"auto p = {pointer}; auto q = p + 4; v += q[({i})] + q[-2];",
            lambda: f"const unsigned *p = {pointer}; for (int k = 0; k < {limit}; k += 3) v += p[k] * k;",
            lambda: f"const unsigned *p = {pointer}; int k = {i}; if (k >= 0 && k < {limit}) v += p[k];",
            lambda: f"const unsigned *p = {pointer}; int k = 1; if (mode) k += {i}; v += p[k];",
            lambda: f"const unsigned *p = {pointer}; p += {i}; v += *p;",
            lambda: f"const unsigned &e = {element}; v += (&e)[{i}];",
            lambda: f"v += {self.helper('unsigned', 'const unsigned *p, int i', 'return p[i];')}({pointer}, {i});",
            lambda: f"v += {self.helper('unsigned', 'const unsigned &e, int i', 'return (&e)[i];')}({element}, {i});",
            lambda: f"v += (&{self.helper('unsigned &', 'unsigned &e', 'return e;')}({element}))[{i}];",
            lambda: f"auto at = [&]() -> unsigned & {{ return {element}; }}; v += (&at())[{i}];",
            lambda: f"v += ((const unsigned char *)({pointer}))[({i}) * 4];",
            lambda: f"v += ((const uint2 *)({pointer}))[({i}) / 2].y;",
            lambda: f"v += reinterpret_cast<const uint4 &>({element}).w;",
            lambda: (
                f"unsigned a = __cvta_generic_to_shared({pointer}), w; "
                f'asm volatile("ld.shared.u32 %0, [%1{self.pick("", "+256" if self.is_wild else "")}];" '
                f': "=r"(w) : "r"(a + ({i}) * 4) : "memory"); v += w;'
            ),
        ]
        return self.random.choice(forms)()

    def in_matrix(self, is_taken: bool) -> str:
        s, column = self.array, self.pick("0", "4", "x % 2 * 4")
        forms: list[Callable[[], str]] = [
            lambda: f"v += {s}[0][{self.offset()}];",
            lambda: f"v += {self.macro(f'{s}[1][i]')}({self.offset()});",
            # A subscript that ran is trusted to stay in its row.
            lambda: f"v += {s}[r][{'x' if is_taken else self.offset()}];",
            lambda: f"v += ((unsigned *){s})[x * 7 + {self.offset()}];",
            lambda: f"const unsigned *flat = &{s}[0][0]; v += flat[x * 5 + {self.offset()}];",
            lambda: f"v += (*{s})[{self.offset()}];" if self.is_wild else f"v += {s}[x][1];",
            lambda: f"v += sizeof({s}[0]);" if self.is_wild else f"v += sizeof({s}[0][0]);",
        ]
        if self.random.random() < 0.35:
            return self.random.choice(forms)()
        if self.random.random() < 0.4:
            return self.through_pointer(f"{s}[r][0]", f"{s}[r]")
        return self.through_pointer(f"{s}[r][{column}]", f"&{s}[r][{column}]")

    def in_flat(self) -> str:
        s, start = self.array, f"r * {self.columns}"
        if self.random.random() < 0.6:
            return self.pick(
                f"v += {s}[{start} + {self.offset()}];",
                f"v += *({s} + {start} + {self.offset()});",
                f"const unsigned *p = {s} + {start}; v += p[{self.offset()}];",
                f"v += ((const uint2 *){s})[x + {self.offset()}].y;",
            )
        return self.through_pointer(f"{s}[{start}]", f"&{s}[{start}]")

    def by_pitch(self, matrix: str, pitch: str) -> str:
        """A statement that reads from one of 32 rows of at least 16, or from a few rows past them."""
        i = self.offset()
        row = self.pick("r", "(r + 1)", "x / 2", "(x ^ 1)", *(["(x + mode)", "(r + shift)"] if self.is_wild else []))
        return self.pick(
            f"v += {matrix}[{row} * {pitch} + {i}];",
            f"int at = {pitch} * {row} + {i}; v += {matrix}[at];",
            f"int at = {row} * {pitch}; v += {matrix}[at + {i}] + at;",
            f"int at = {row} * {pitch} + {i}; v += {matrix}[at] + in[at % 4096];",
            f"const unsigned *p = {matrix} + {row} * {pitch}; v += p[{i}] + p[{pitch} + 1];",
            f"const unsigned *p = &{matrix}[{row} * {pitch} + 8]; v += p[{i}] + p[-3];",
            f"const unsigned *p = mode ? {matrix} : in; v += p[{row} * {pitch} + {i}];",
            f"v += {matrix}[{row} * 32 + {i}];",
            f"v += {matrix}[x + {i}];",
            f"v += {self.macro(f'{matrix}[{row} * {pitch} + (i)]')}({i});",
            f"v += {self.helper('unsigned', 'const unsigned *p, int i', 'return p[i];')}"
            f"({matrix} + {row} * {pitch}, {i});",
            f"unsigned base = __cvta_generic_to_shared({matrix}), w; "
            f'asm volatile("ld.shared.u32 %0, [%1];" : "=r"(w) : '
            f'"r"(base + ({row} * {pitch} + {i}) * 4) : "memory"); v += w;',
        )

    def guard(self) -> str:
        return self.pick("", "if (mode == 1) ", "if (mode > 1) ", "if (mode & 1) ", "for (int n = 0; n < mode; n++) ")

    def statement(self, is_flat: bool) -> str:
        guard = self.guard()
        return f"  {guard}{{ {self.in_flat() if is_flat else self.in_matrix(not guard)} }}"

    def carved_statement(self, first_pitch: str) -> str:
        guard = self.guard()
        matrix, pitch = self.random.choice([("a", first_pitch), ("b", "96")])
        code = self.by_pitch(matrix, pitch)
        # To run from `a` into `b` on the first input would be an error, which leaves the whole program unpatched.
        has_last_row = "(x ^ 1)" in code or "(x + mode)" in code
        if not guard and matrix == "a" and has_last_row and (self.is_wild or f"p[{pitch} + 1]" in code):
            guard = "if (mode) "
        return f"  {guard}{{ {code} }}"

    def crossing_statement(self, first_pitch: str) -> str:
        """On other inputs it runs from one carved array into the other, forwards or backwards."""
        return self.pick(
            "  v += b[x * 96 + (x & 7) - shift];",
            "  v += b[(x - mode) * 96 + 1];",
            "  v += b[x * 96 + in[x] % 8 + shift];",
            f"  v += a[x * {first_pitch} + x % 16 + shift * 8];",
            f"  {{ const unsigned *p = b + x * 96; v += p[3 - shift] + a[(x + mode) * {first_pitch} + 2]; }}",
        )

    def carved_kernel(self) -> Kernel:
        """Two matrices in dynamic memory. The first one's pitch may be an argument, and may differ by input."""
        s, pitch = self.array, self.pick("32", "64", "width", "width")
        width = self.pick("32", "mode ? 16 : 64", "32 + mode * 8")
        statements = [self.carved_statement(pitch) for _ in range(self.random.randint(1, 2))]
        lines = [
            *self.helpers,
            f"__global__ void {self.name}(const unsigned *in, unsigned *out, int mode, int shift, int width) {{",
            f"  extern __shared__ unsigned {s}[];",
            f"  [[maybe_unused]] int x = threadIdx.x, r = x % 16 + 1, size = 32 * {pitch};",
            f"  unsigned *a = {s}, *b = {s} + {self.pick('size', f'32 * {pitch}')};",
            "#pragma unroll 1",
            f"  for (int i = 0; i < {pitch}; i++) a[x * {pitch} + i] = in[i * 32 + x];",
            "#pragma unroll 1",
            "  for (int i = x; i < 96 * 96; i += 32) b[i / 96 * 96 + i % 96] = in[i % 4096];",
            "  __syncthreads();",
            "  unsigned v = 0;",
            "#pragma unroll 1",
            "  for (int i = 0; i < 96; i++) v += b[x * 96 + i];",
            *statements,
            "  out[x] = v;",
            "}",
        ]
        size = self.pick("(32 * 64 + 96 * 96) * 4", "spare ? 49152 : 45056", "45056 + spare * 4096")
        if self.crosses:
            lines.insert(-2, self.crossing_statement(pitch))
        launch = f'    {self.name}<<<1, 32, {size}>>>(in, out, mode, shift, {width}), show("{self.name}");\n'
        return Kernel(self.name, "\n".join(lines) + "\n\n", launch)

    def kernel(self) -> Kernel:
        if self.random.random() < 0.3:
            return self.carved_kernel()
        s, columns, size = self.array, self.columns, "0"
        count = 32 * columns
        kind = self.pick("matrix", "matrix", "matrix", "matrix", "template", "flat", "flat", "dynamic")
        if kind in ("matrix", "template"):
            declaration = f"__shared__ __align__(16) unsigned {s}[32][{'Columns' if kind == 'template' else columns}];"
            cell, conflict = f"{s}[i / {columns}][i % {columns}]", f"{s}[x][mode & 3]"
        else:
            declaration = f"__shared__ __align__(16) unsigned {s}[{count}];"
            cell, conflict = f"{s}[i]", f"{s}[x * {columns} + (mode & 3)]"
        statements = [self.statement(kind in ("flat", "dynamic")) for _ in range(self.random.randint(1, 2))]
        if kind == "dynamic":
            declaration = f"extern __shared__ __align__(16) unsigned {s}[];"
            size = self.pick(
                f"{count} * 4", f"spare ? 49152 : {count * 4}", f"{count * 4} + spare * {49152 - count * 4}"
            )
        elif self.random.random() < 0.1:
            size = f"spare * {49152 - count * 4}"
        lines = [
            *self.helpers,
            f"{'template <int Columns> ' if kind == 'template' else ''}"
            f"__global__ void {self.name}(const unsigned *in, unsigned *out, int mode, int shift) {{",
            f"  {declaration}",
            "  [[maybe_unused]] int x = threadIdx.x, r = x % 16 + 1;",
            "#pragma unroll 1",
            f"  for (int i = x; i < {count}; i += 32) {cell} = in[i];",
            "  __syncthreads();",
            f"  unsigned v = {conflict};",
            *statements,
            "  out[x] = v;",
            "}",
        ]
        instance = f"{self.name}<{columns}>" if kind == "template" else self.name
        launch = f'    {instance}<<<1, 32, {size}>>>(in, out, mode, shift), show("{self.name}");\n'
        return Kernel(self.name, "\n".join(lines) + "\n\n", launch)


def program(seeds: Iterable[int]) -> str:
    kernels = [Writer(seed).kernel() for seed in seeds]
    launches = "".join(kernel.launch for kernel in kernels)
    return (
        "#include <cstdio>\n\n" + "".join(kernel.definition for kernel in kernels) + MAIN.replace("LAUNCHES", launches)
    )
