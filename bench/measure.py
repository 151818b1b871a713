"""Runs one workload on Warpgrind or on PoCL, checks its result, and says how long it took."""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from support.command import BUILD, CASES, ROOT, WARPGRIND, compiled

PROGRAMS = ROOT / "bench" / "programs"
KERNELS = ROOT / "bench" / "kernels"
# No launch is skipped for being like an earlier one.
os.environ["WARPGRIND_PLAIN"] = os.environ.get("WARPGRIND_PLAIN", "") + ",repeats"


@dataclass(frozen=True)
class Workload:
    """The checksums are those of PoCL's output, or for the first three of a GPU's."""

    name: str
    size: int
    checksum: str
    source: Path = PROGRAMS / "kernels.cu"
    flag: str = "-O2"
    finds: str = ""  # the kind of the error that it has

    def __str__(self) -> str:
        return f"{self.name} {self.size}"


@dataclass(frozen=True)
class Run:
    kernel_seconds: float
    output: list[str]


def timed(*command: str | Path, env: Mapping[str, str] | None = None, status: int = 0) -> tuple[float, list[str]]:
    """The wall time of a command that must end with `status`, and the words that it printed."""
    start = time.perf_counter()
    process = subprocess.run(command, env={**os.environ, **(env or {})}, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if process.returncode != status:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{process.stdout}{process.stderr}")
    return seconds, process.stdout.split()


def require(what: object, expected: str, output: list[str]) -> None:
    """A checksum with a decimal point is a sum of rounded values, and need only be near."""
    near = "." in expected and bool(output) and math.isclose(float(output[0]), float(expected), rel_tol=1e-4)
    if output[:1] != [expected] and not near:
        sys.exit(f"{what} printed {output}, not {expected}")


def on_warpgrind(workload: Workload, threads: int = 1, checks: str = "all", command: Path = WARPGRIND) -> Run:
    arguments = [str(workload.size)] if workload.source.stem == workload.name else str(workload).split()
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "run.json"
        options = ["--json", str(saved), "--threads", str(threads), "--checks", checks]
        _, output = timed(
            command,
            "run",
            *options,
            compiled(workload.flag, workload.source),
            "--",
            *arguments,
            status=int(bool(workload.finds)),
        )
        report = json.loads(saved.read_text())
    errors = {finding["kind"] for finding in report["findings"] if finding["severity"] == "error"}
    if errors != {workload.finds} - {""}:
        sys.exit(f"{workload} has the errors {errors}")
    require(workload, workload.checksum, output)
    return Run(sum(kernel["seconds"] for kernel in report["kernels"]), output)


def on_pocl(workload: Workload) -> float:
    regular = workload.source.is_relative_to(CASES)
    sources = [KERNELS / name for name in (["regular.cl"] if regular else ["dialect.cl", "irregular.cuh", "wide.cuh"])]
    one_thread = {"POCL_MAX_PTHREAD_COUNT": "1", "POCL_CPU_MAX_CU_COUNT": "1"}
    _, output = timed(BUILD / "bench" / "bench_opencl", *str(workload).split(), *sources, env=one_thread)
    require(f"{workload} on PoCL", workload.checksum, output)
    return float(output[1])


def least(repeats: int, *measures: Callable[[], float]) -> list[float]:
    """The best of each. They take turns, so that a busy spell falls on all alike."""
    rounds = [[measure() for measure in measures] for _ in range(repeats)]
    return [min(results) for results in zip(*rounds, strict=True)]
