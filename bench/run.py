"""Prints Warpgrind's speed and memory beside their targets. Every result is checked by its checksum.

`make bench` runs all rows; `make bench ROWS="regular threads"` some, and `ROWS="irregular --only scan"` one kernel.
"""

import argparse
import os
import statistics
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial, wraps
from pathlib import Path

import overheads
from measure import PROGRAMS, Workload, least, on_pocl, on_warpgrind, require, timed
from support import frameworks
from support.command import BUILD, CASES, ROOT, USER_CACHE, WARPGRIND, compiled, nvcc

WORKLOADS = CASES / "classic" / "workloads.cu"
SGEMM = Workload("sgemm", 512, "f809daa8", WORKLOADS)
REGULAR = [
    SGEMM,
    Workload("transpose", 2048, "f1c10ce5", WORKLOADS),
    Workload("reduce", 4194304, "cc91c526", WORKLOADS),
]
IRREGULAR = [
    Workload("histogram", 4194304, "295aaa67"),
    Workload("bitonic", 524288, "7d244ff3"),
    Workload("scan", 2097152, "c20140e3"),
    Workload("stencil", 2048, "11eccebb"),
    Workload("sparse", 262144, "2b39ebec"),
]
WIDE = [
    Workload("frontier", 1048576, "5a35b0d7"),
    Workload("pagerank", 262144, "1.9683797e+08"),
    Workload("murmur", 524288, "e594ec36"),
    Workload("cipher", 262144, "306d27a3"),
    Workload("radix", 262144, "f28cd81b"),
    Workload("diagonals", 1024, "8cb86dc5"),
    Workload("bisect", 262144, "da89a62a"),
    Workload("fft", 524288, "8.1976301e+09"),
    Workload("convolve", 768, "f3059ed7"),
    Workload("softmax", 1024, "5.1183965e+05"),
    Workload("layernorm", 2048, "1.0440524e+09"),
    Workload("attention", 1024, "1.1706554e+05"),
    Workload("gelu", 1048576, "2.0805642e+08"),
    Workload("quantised", 2048, "2.1486499e+08"),
    Workload("tiled", 384, "38c2f1d6"),
    Workload("nbody", 2048, "6.8642246e+08"),
    Workload("diffuse", 256, "1172ecc3"),
    Workload("mandelbrot", 512, "6.2428240e+09"),
    Workload("kmeans", 262144, "adc11b08"),
]
TENSOR_GEMM = Workload("tensor_gemm", 512, SGEMM.checksum, PROGRAMS / "tensor_gemm.cu")
HOPPER_GEMM = Workload("hopper_gemm", 512, SGEMM.checksum, PROGRAMS / "hopper_gemm.cu")
# On these the tensor cores must round. The checksum is an H200's.
ROUNDED_GEMMS = [Workload("fractions", 512, "01badbaf", gemm.source) for gemm in (TENSOR_GEMM, HOPPER_GEMM)]
TENFOLD = [
    (IRREGULAR[0], Workload("histogram", 41943040, "12f5bca1")),
    (IRREGULAR[2], Workload("scan", 20971520, "47a362ce")),
]
CHECKS = ["bank-conflict", "race", "misaligned,fragile-alignment", "out-of-bounds", "uninitialized", "barrier"]
SMALL = ROOT / "examples" / "column_read.cu"
MB = 1e6


@dataclass(frozen=True)
class Options:
    repeats: int
    only: list[str]
    baseline: Path | None

    def among(self, workloads: list[Workload]) -> list[Workload]:
        return [workload for workload in workloads if workload.name in self.only] or workloads


def show(what: object, value: float, unit: str = "", detail: str = "", most: float = 0, fewest: float = 0) -> None:
    verdict = ""
    if most or fewest:
        met = value <= most if most else value >= fewest
        verdict = f"{'met' if met else 'MISSED'}: at {'most' if most else 'least'} {most or fewest:g}"
    print(f"  {what!s:<34}{value:>9.3f} {unit:<4}{detail:<30}{verdict}".rstrip(), flush=True)


def show_ratio(what: object, first: float, second: float, most: float = 0, fewest: float = 0) -> None:
    show(what, first / second, "x", f"{1000 * first:.1f} ms / {1000 * second:.1f} ms", most, fewest)


def kernel_time(
    workload: Workload, threads: int = 1, checks: str = "all", command: Path = WARPGRIND
) -> Callable[[], float]:
    return lambda: on_warpgrind(workload, threads, checks, command).kernel_seconds


def wall_time(*command: str | Path) -> Callable[[], float]:
    return lambda: timed(*command)[0]


def own_memory(workload: Workload, threads: int) -> float:
    return int(on_warpgrind(workload, threads).output[1]) / MB


def against_pocl(options: Options, workloads: list[Workload], checks: str, mean: float, each: float = 0) -> None:
    ratios = []
    for workload in options.among(workloads):
        ours, pocl = least(options.repeats, kernel_time(workload, checks=checks), partial(on_pocl, workload))
        show_ratio(workload, ours, pocl, most=each)
        ratios.append(ours / pocl)
    if len(ratios) == len(workloads):
        show("geometric mean", statistics.geometric_mean(ratios), "x", most=mean)


def wide(options: Options) -> None:
    """Everyday kernels with every check on: kernel time over PoCL's, one thread each"""
    has_avx512 = "avx512vl" in Path("/proc/cpuinfo").read_text() and "WARPGRIND_SIMD" not in os.environ
    against_pocl(options, WIDE, "all", mean=0.4 if has_avx512 else 0.5, each=2.5)


def regular(options: Options) -> None:
    """Regular kernels with every check on: kernel time over PoCL's, one thread each"""
    against_pocl(options, REGULAR, "all", mean=0.25, each=1.5)


def costs(options: Options) -> None:
    """The same with costs alone"""
    against_pocl(options, REGULAR, "bank-conflict", mean=1.5)


def irregular(options: Options) -> None:
    """Irregular kernels with every check on: kernel time over PoCL's, one thread each"""
    against_pocl(options, IRREGULAR, "all", mean=0.7)


def tensor(options: Options) -> None:
    """A tensor-core GEMM: kernel time over the plain sgemm's"""
    on_tensor_cores, plain = least(options.repeats, kernel_time(TENSOR_GEMM), kernel_time(SGEMM))
    show_ratio(TENSOR_GEMM, on_tensor_cores, plain, most=1)


def pipelines(options: Options) -> None:
    """cp.async with mma, and tensor copies with wgmma: the kernel time of --baseline over ours"""
    for workload in (TENSOR_GEMM, HOPPER_GEMM, *ROUNDED_GEMMS):
        label = workload if workload.name == workload.source.stem else f"{workload.source.stem} {workload}"
        if options.baseline:
            theirs = kernel_time(workload, command=options.baseline)
            first, second = least(options.repeats, theirs, kernel_time(workload))
            show_ratio(label, first, second, fewest=2)
        else:
            show(label, 2e-9 * workload.size**3 / least(options.repeats, kernel_time(workload))[0], "", "GFLOP/s")


def cliff(name: str, blocks: int, finds: str = "") -> Callable[[], float]:
    return kernel_time(Workload(name, blocks, "1", PROGRAMS / "cliffs.cu", finds=finds))


def faults(options: Options) -> None:
    """The time of a kernel with a race or an unwritten value, over that of its correct version"""
    for faulty, finds, correct, blocks in (
        ("racy_histogram", "race", "atomic", 256),
        ("racy_loop", "race", "meeting", 1),
        ("unwritten", "uninitialized", "written", 256),
    ):
        first, second = least(options.repeats, cliff(faulty, blocks, finds), cliff(correct, blocks))
        show_ratio(faulty, first, second, most=3)


def instructions(options: Options) -> None:
    """The time of rare instructions over a mad's, and of a pair of halves over that of two floats"""
    names = ["call", "add.cc+addc", "tanh", "ex2.f16x2", "cvt.e4m3x2", "match", "redux", "half2", "bfloat162"]
    mad, floats, *times = least(options.repeats, *(cliff(name, 256) for name in ["mad", "two_floats", *names]))
    for name, seconds in zip(names, times, strict=True):
        is_pair = name in ("half2", "bfloat162")
        show_ratio(name, seconds, floats if is_pair else mad, most=1 if is_pair else 20)


def debug(options: Options) -> None:
    """The kernel time of a -G build over that of the optimised one"""
    for workload in options.among([REGULAR[2], IRREGULAR[0], IRREGULAR[3]]):
        unoptimised = kernel_time(replace(workload, flag="-G"))
        first, second = least(min(options.repeats, 2), unoptimised, kernel_time(workload))
        show_ratio(workload, first, second, most=5)


def many_kernels(count: int) -> float:
    seconds, output = uncached_run(compiled(f"-DCOUNT={count}", PROGRAMS / "many_kernels.cu"))
    require("many_kernels", str(count), output)
    return seconds


def growth(options: Options) -> None:
    """Ten times the blocks of a cooperative launch, and the kernels of a file with nothing cached"""
    first, second = least(options.repeats, cliff("cooperative", 1000), cliff("cooperative", 100))
    show_ratio("1,000 blocks", first, second, most=12)
    show_ratio("300 kernels", many_kernels(300), many_kernels(30), most=12)


def side_by_side(workload: Workload) -> float:
    """The mean kernel time of two runs on one thread each, which share nothing but the machine."""
    with ThreadPoolExecutor(2) as pool:
        return statistics.mean(run.kernel_seconds for run in pool.map(on_warpgrind, [workload] * 2))


def threads(options: Options) -> None:
    """Kernel time on one thread over that on two"""
    ratios = []
    for workload in options.among(REGULAR + IRREGULAR):
        one, two = least(options.repeats, kernel_time(workload, 1), kernel_time(workload, 2))
        show_ratio(workload, one, two)
        ratios.append(one / two)
    show("geometric mean", statistics.geometric_mean(ratios), "x", fewest=1.8)
    for _, large in TENFOLD:  # in which a worker's start weighs less
        show_ratio(large, *least(options.repeats, kernel_time(large, 1), kernel_time(large, 2)))
    one, pair = least(options.repeats, kernel_time(SGEMM), partial(side_by_side, SGEMM))
    show_ratio("this machine's limit: two sgemms", 2 * one, pair)


def scaling(options: Options) -> None:
    """Ten times the work: kernel time, and the growth of Warpgrind's own memory"""
    for small, large in TENFOLD:
        after, before = least(options.repeats, kernel_time(large), kernel_time(small))
        show_ratio(large, after, before, most=11)
        after, before = own_memory(large, 1), own_memory(small, 1)
        # Resident sizes differ by a few pages from run to run, and by one huge page for each array.
        show(large, after - before, "MB", f"{after:.1f} MB - {before:.1f} MB", most=5)


def memory(options: Options) -> None:
    """Peak resident memory of the command and the program together, less the program's arrays"""
    for workload in options.among(IRREGULAR):
        for count in (1, 2):
            show(f"{workload}, threads: {count}", own_memory(workload, count), "MB", most=64 + 32 * count)


def length(options: Options) -> None:
    """One block that runs ten times as long, past the size of every memo: the growth of the process's memory"""
    for meeting in ("barriers", "warps", "mbarrier"):
        runs = (Workload(meeting, turns, "1", PROGRAMS / "long_block.cu") for turns in (30_000, 300_000))
        before, after = (int(on_warpgrind(run).output[1]) / MB for run in runs)
        show(meeting, after - before, "MB", f"{after:.1f} MB - {before:.1f} MB", most=5)


def uncached_run(program: Path) -> tuple[float, list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder) / "warpgrind"
        cache.mkdir()
        for tools in ("bin", "cuda"):
            (cache / tools).symlink_to(USER_CACHE / tools)
        return timed(WARPGRIND, "run", program, env={"XDG_CACHE_HOME": folder})


def startup(options: Options) -> None:
    """Whole commands on a small program"""
    with tempfile.TemporaryDirectory() as folder:
        compiler = wall_time(nvcc(), "-arch=sm_90", SMALL, "-o", Path(folder) / "small")
        first, ours, theirs = least(
            options.repeats, lambda: uncached_run(SMALL)[0], wall_time(WARPGRIND, "run", SMALL), compiler
        )
    show_ratio("run from source, over nvcc", ours, theirs, most=1.3)
    show_ratio("the same with no listing cached", first, theirs, most=1.3)
    again = wall_time(WARPGRIND, "run", compiled(SMALL))
    again()
    show("run of the built program, again", least(options.repeats, again)[0], "s", most=0.2)


def many_launches() -> float:
    seconds, output = timed(WARPGRIND, "run", compiled("-O2", PROGRAMS / "launches.cu"), "--", "10000")
    require("launches", "10000", output)
    return seconds


def launches(options: Options) -> None:
    """The whole command on a program that launches a tiny kernel"""
    show("10,000 launches", least(options.repeats, many_launches)[0], "s", most=1)


def checks(options: Options) -> None:
    """Kernel time with one check on, over that with none"""
    for workload in options.among([*REGULAR, IRREGULAR[0], IRREGULAR[1]]):
        names = [*CHECKS, "all"]
        none, *times = least(options.repeats, *(kernel_time(workload, checks=name) for name in ["none", *names]))
        for name, seconds in zip(names, times, strict=True):
            show_ratio(f"{workload.name}, {name.split(',')[0]}", seconds, none)


def unwritten(options: Options) -> None:
    """Kernels that fill fresh memory: kernel time with all checks, over that without the check of unwritten bytes"""
    others = ",".join(name for name in [*CHECKS, "uncoalesced"] if name != "uninitialized")
    for name, most in (("copy", 1.5), ("tiles", 1.5), ("scatter", 3), ("stack", 3)):
        workload = Workload(name, 2048, "0", PROGRAMS / "fresh.cu")
        on, off = least(options.repeats, kernel_time(workload), kernel_time(workload, checks=others))
        show_ratio(name, on, off, most=most)


def banks(options: Options) -> None:
    """The `banks` command, the library and the layout search"""
    command = wall_time(WARPGRIND, "banks", "--block", "32,32", "float t[32][48]; t[threadIdx.x][threadIdx.y]")
    show("an answer from `banks`", 1000 * least(options.repeats, command)[0], "ms", most=20)
    rate = max(float(timed(BUILD / "bench" / "bench_bank_costs")[1][0]) for _ in range(options.repeats))
    show("evaluations a second", rate / 1e6, "M", fewest=10)
    show("the slowest search for a layout", float(timed(BUILD / "bench" / "bench_layout_search")[1][0]), "s", most=1)


def triton_seconds(kernel: str, *runner: str | Path, **env: str) -> float:
    _, output = timed(
        *runner, frameworks.python(), PROGRAMS / "triton_kernels.py", kernel, env=frameworks.environment() | env
    )
    require(f"Triton's {kernel}", "right", output)
    return float(output[1])


def python(options: Options) -> None:
    """Start-up with PyTorch, and Triton's interpreter over Warpgrind with every check on, one thread each"""

    def starting(*runner: str | Path) -> Callable[[], float]:
        return lambda: timed(*runner, frameworks.python(), "-c", "import torch", env=frameworks.environment())[0]

    ours, plain = least(options.repeats, starting(WARPGRIND, "run"), starting())
    show("added to `import torch`", ours - plain, "s", f"{ours:.2f} s - {plain:.2f} s", most=1)
    for kernel in ("softmax", "product"):
        interpreted = partial(triton_seconds, kernel, TRITON_INTERPRET="1", OMP_NUM_THREADS="1")
        checked = partial(triton_seconds, kernel, WARPGRIND, "run", "--threads", "1", OMP_NUM_THREADS="1")
        theirs, ours = least(min(options.repeats, 3), interpreted, checked)
        show_ratio(kernel, theirs, ours, fewest=30)


def over_all_kernels(row: Callable[[int, list[Workload]], Iterator[overheads.Figure]]) -> Callable[[Options], None]:
    @wraps(row)
    def show_figures(options: Options) -> None:
        for figure in row(options.repeats, options.among(REGULAR + IRREGULAR + WIDE)):
            show(*figure)

    return show_figures


ROWS = {
    row.__name__: row
    for row in (
        wide,
        regular,
        costs,
        irregular,
        tensor,
        pipelines,
        faults,
        instructions,
        debug,
        growth,
        threads,
        scaling,
        memory,
        length,
        startup,
        launches,
        checks,
        unwritten,
        *map(over_all_kernels, (overheads.global_time, overheads.global_memory, overheads.counting)),
        banks,
        python,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)} (default: all)")
    parser.add_argument("--only", action="append", default=[], metavar="KERNEL", help="leave out other kernels")
    parser.add_argument("--repeats", type=int, default=3, help="take the best of this many runs (default: 3)")
    parser.add_argument("--baseline", type=Path, metavar="COMMAND", help="an earlier warpgrind, for `pipelines`")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no row is called {unknown.pop()}")
    if unknown := set(arguments.only) - {workload.name for workload in WIDE + REGULAR + IRREGULAR}:
        parser.error(f"no kernel is called {unknown.pop()}")
    for name in arguments.rows or ROWS:
        print(f"{name}: {ROWS[name].__doc__}", flush=True)
        ROWS[name](Options(max(arguments.repeats, 1), arguments.only, arguments.baseline))


if __name__ == "__main__":
    main()
