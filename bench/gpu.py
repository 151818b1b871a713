"""Times whole processes on a real GPU: natively, under `run --gpu`, under Nsight Compute and under racecheck.

`make bench-gpu` runs it. An argument gives the seconds that one run may take.
"""

import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from support.command import CASES, USER_CACHE, WARPGRIND, compiled

FLAGS = ("-std=c++17", "-gencode=arch=compute_90a,code=[sm_90a,compute_90a]", "-lineinfo")
REPEATS = 3
Words = list[str | Path]


def seconds(words: Words, limit: float, env: dict[str, str] | None = None) -> float:
    """Infinite if it takes longer than `limit`."""
    start = time.perf_counter()
    with subprocess.Popen(
        words, env=os.environ | (env or {}), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
    ) as process:
        try:
            output = process.communicate(timeout=limit)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return float("inf")
    if process.returncode:
        raise RuntimeError(f"{words[0]} failed:\n{output.decode()}")
    return time.perf_counter() - start


def with_empty_caches(words: Words, limit: float) -> float:
    """Neither Warpgrind nor the driver has seen the kernel before."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "warpgrind").mkdir()
        for fetched in ("bin", "cuda"):
            Path(folder, "warpgrind", fetched).symlink_to(USER_CACHE / fetched)
        return seconds(words, limit, {"XDG_CACHE_HOME": folder, "CUDA_CACHE_PATH": folder})


def measure(program: Path, size: int, limit: float) -> None:
    native: Words = [program, "sgemm", str(size)]
    ours: Words = [WARPGRIND, "run", "--gpu", program, "--", *native[1:]]
    quick: dict[str, Callable[[], float]] = {
        "native": lambda: seconds(native, limit),
        "warpgrind, first run": lambda: with_empty_caches(ours, limit),
        "warpgrind, later runs": lambda: seconds(ours, limit),
    }
    seconds(ours, limit)
    rounds = [{name: timed() for name, timed in quick.items()} for _ in range(REPEATS)]
    times = {name: statistics.median(taken[name] for taken in rounds) for name in quick}
    times["Nsight Compute"] = seconds(["ncu", "--section", "SourceCounters", *native], limit)
    times["racecheck"] = seconds(["compute-sanitizer", "--tool", "racecheck", *native], limit)
    for name, taken in times.items():
        figures = f"{taken:6.2f} s {taken / times['native']:6.2f} x" if taken <= limit else f"over {limit:g} s"
        print(f"sgemm {size}  {name:22} {figures}", flush=True)


def main() -> None:
    program = compiled(CASES / "classic" / "workloads.cu", flags=FLAGS)
    for size in (1024, 4096):
        measure(program, size, float(sys.argv[1]) if len(sys.argv) > 1 else 60)


if __name__ == "__main__":
    main()
