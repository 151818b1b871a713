"""What the checks of global memory, and the counts behind the bound, add to a run."""

import json
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from measure import Workload, least, require, timed
from support.command import WARPGRIND, compiled, kept_source

COSTS = "bank-conflict,uncoalesced"
# Their addresses in global memory follow the data.
SCATTERED = {"sparse", "frontier", "pagerank", "bisect"}
WORDS = 1 << 22
MB = 1e6

TOUCHES = r"""// usage: touches KERNEL WORDS LAUNCHES
// Prints how many results are wrong, and the most bytes that were resident when the launches had ended.
#include <cstdio>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#define INDEX (blockIdx.x * 256 + threadIdx.x)
// One to one, for a power of two.
__host__ __device__ unsigned mixed(unsigned i, unsigned n) { return (i ^ i >> 7) * 2654435761u % n; }
__host__ __device__ unsigned value(unsigned i) { return (i ^ i >> 11) * 2246822519u + 1; }

__global__ void fill(unsigned *in) { in[INDEX] = value(INDEX); }
__global__ void copy(unsigned *in, unsigned *out, unsigned) { out[INDEX] = in[INDEX]; }
__global__ void tiles(unsigned *in, unsigned *out, unsigned) {
  unsigned i = (blockIdx.x / 64 * 16 + threadIdx.x / 16) * 1024 + blockIdx.x % 64 * 16 + threadIdx.x % 16;
  out[i] = in[i];
}
__global__ void update(unsigned *in, unsigned *out, unsigned) { out[INDEX] = in[INDEX]++; }
__global__ void gather(unsigned *in, unsigned *out, unsigned n) { out[INDEX] = in[mixed(INDEX, n)]; }
__global__ void scatter(unsigned *in, unsigned *out, unsigned n) { out[mixed(INDEX, n)] = in[INDEX]; }
__global__ void invert(unsigned *in, unsigned *out, unsigned n) { out[mixed(INDEX, n)] = INDEX; }

int main(int, char **argv) {
  const std::map<std::string, decltype(&copy)> kernels = {
      {"copy", copy},     {"tiles", tiles},   {"update", update},
      {"gather", gather}, {"invert", invert}, {"scatter", scatter}};
  auto kernel = kernels.at(argv[1]);
  unsigned n = std::stoi(argv[2]), launches = std::stoi(argv[3]), *in, *out, wrong = 0;
  cudaMalloc(&in, 4 * n);
  cudaMalloc(&out, 4 * n);
  fill<<<n / 256, 256>>>(in);
  for (unsigned i = 0; i < launches; i++) kernel<<<n / 256, 256>>>(in, out, n);
  cudaDeviceSynchronize();
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  status >> word;
  std::vector<unsigned> results(n);
  cudaMemcpy(results.data(), out, 4 * n, cudaMemcpyDeviceToHost);
  for (unsigned i = 0; i < n; i++) {
    unsigned expected = kernel == invert ? i : value(kernel == gather ? mixed(i, n) : i);
    if (kernel == update) expected += launches - 1;
    wrong += results[kernel == scatter || kernel == invert ? mixed(i, n) : i] != expected;
  }
  printf("%u %ld\n", wrong, std::stol(word) * 1024);
}
"""


class Figure(NamedTuple):
    what: object
    value: float
    unit: str
    detail: str = ""
    most: float = 0


def seconds_without(checks: str, workload: Workload) -> float:
    program = compiled(workload.flag, workload.source)
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "run.json"
        options = ["--json", str(saved), "--threads", "1", "--no-check", checks]
        _, output = timed(WARPGRIND, "run", *options, program, "--", *str(workload).split())
        report = json.loads(saved.read_text())
    require(workload, workload.checksum, output)
    return sum(kernel["seconds"] for kernel in report["kernels"])


def time_ratios(repeats: int, workloads: list[Workload], fewer: str, more: str, mean: Figure) -> Iterator[Figure]:
    """The kernel time with `fewer` checks left out, over that with `more`; and then their mean."""
    ratios = []
    for workload in workloads:
        on, off = least(repeats, *(partial(seconds_without, checks, workload) for checks in (fewer, more)))
        ratios.append(on / off)
        yield Figure(workload, on / off, "x", f"{1000 * on:.1f} ms / {1000 * off:.1f} ms")
    if ratios:
        yield mean._replace(value=statistics.geometric_mean(ratios))


def global_time(repeats: int, workloads: list[Workload]) -> Iterator[Figure]:
    """Kernel time with the checks of global memory, over that with `--no-check global`.
    Costs are off on both sides, so that the marking of cells, which serves them too, counts here.
    The row `unwritten` has fresh memory and stacks"""
    for is_scattered, kind, most in ((False, "regular", 1.5), (True, "scattered", 2)):
        kernels = [workload for workload in workloads if (workload.name in SCATTERED) == is_scattered]
        mean = Figure(f"{kind}, geometric mean", 0, "x", most=most)
        yield from time_ratios(repeats, kernels, COSTS, f"{COSTS},global", mean)


def counting(repeats: int, workloads: list[Workload]) -> Iterator[Figure]:
    """Kernel time with sectors, instructions and the bound counted, over that without.
    Bank conflicts are off on both sides, as they would turn the counting on. All other checks are on"""
    return time_ratios(repeats, workloads, "bank-conflict", COSTS, Figure("geometric mean", 0, "x", most=1.15))


def peak_bytes(kernel: str, words: int, launches: int, *options: str) -> float:
    program = compiled("-O2", kept_source("touches.cu", TOUCHES))
    _, output = timed(WARPGRIND, "run", "--threads", "1", *options, program, "--", kernel, str(words), str(launches))
    require(kernel, "0", output)
    return int(output[1])


def global_memory(repeats: int, _: list[Workload]) -> Iterator[Figure]:
    """Peak resident memory with every check on, less that with `--no-check global`.
    It is given over the bytes that a regular kernel touches, and for each word that is gathered or scattered.
    The output is fresh from cudaMalloc. `invert` scatters indices, and `scatter` words of 32 random bits"""
    regular = ("copy", "tiles", "update")
    for kernel in (*regular, "gather", "invert", "scatter"):
        run = partial(peak_bytes, kernel, WORDS, 1)
        on, off = least(repeats, run, partial(run, "--no-check", "global"))
        detail = f"{on / MB:.1f} MB - {off / MB:.1f} MB"
        if kernel in regular:
            yield Figure(kernel, (on - off) / (2 * 4 * WORDS), "x", detail, most=0.25)
        else:
            yield Figure(kernel, (on - off) / WORDS, "B", detail, most=8)
    for kernel in ("update", "scatter"):
        many, few = least(repeats, *(partial(peak_bytes, kernel, WORDS // 16, launches) for launches in (100, 10)))
        # Resident sizes differ by a few pages from run to run.
        detail = f"{many / MB:.1f} MB - {few / MB:.1f} MB"
        yield Figure(f"{kernel}, 100 launches less 10", (many - few) / MB, "MB", detail, most=1)
